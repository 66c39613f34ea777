//! `--config FILE.toml`: each key stands for the flag of that name, and the command line has the last word.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory, FromArgMatches};
use gnn_data::{AtomicFile, Existing};
use toml::{Table, Value};

use crate::{Cli, UsageError, argv};

pub fn parse(call: Vec<OsString>) -> Result<Cli> {
    let mut call = argv::give_back(call).unwrap_or_else(|error| error.exit());
    argv::refuse_files_among_ids(&call)?;
    // A required flag may stand in the file, so the first pass asks only what the command line has.
    let given = Cli::command().ignore_errors(true).try_get_matches_from(&call).unwrap_or_default();
    let Ok(Some(path)) = given.try_get_one::<std::path::PathBuf>("config") else {
        return Ok(Cli::from_arg_matches(&Cli::command().get_matches_from(call))?);
    };
    add_flags(&mut call, path, &given)?;
    match Cli::command().try_get_matches_from(call) {
        Ok(matches) => Ok(Cli::from_arg_matches(&matches)?),
        Err(error) if error.use_stderr() => {
            Err(UsageError(format!("{} (with the settings of {})", problem(&error), path.display())).into())
        }
        Err(help) => help.exit(),
    }
}

/// The error on one line, without its advice on usage.
pub fn problem(error: &clap::Error) -> String {
    let message = error.to_string();
    let lines: Vec<_> = message.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
    lines.join(" ").replacen("error: ", "", 1)
}

/// Adds the file's flags to a call, but for those that it has `given`.
pub fn add_flags(call: &mut Vec<OsString>, path: &Path, given: &ArgMatches) -> Result<()> {
    let end_of_flags = call.iter().position(|argument| argument == "--").unwrap_or(call.len());
    call.splice(end_of_flags..end_of_flags, flags_in(path, given)?);
    Ok(())
}

fn flags_in(path: &Path, mut given: &ArgMatches) -> Result<Vec<OsString>> {
    let mut root = Cli::command();
    root.build();
    let mut command = &root;
    while let Some((name, matches)) = given.subcommand() {
        (command, given) = (command.find_subcommand(name).context("the command is unknown")?, matches);
    }

    let mut flags = Vec::new();
    for (key, value) in read(path)? {
        let wrong = |problem: &str| UsageError(format!("{}: {key:?} {problem}", path.display()));
        let flag = flag_named(command, &key).filter(|flag| flag.get_id() != "config");
        let flag = flag.ok_or_else(|| wrong(&format!("is not a flag of `gnn {}`", command.get_name())))?;
        if given.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine) {
            continue;
        }
        let name = flag.get_long().map_or(format!("-{key}"), |long| format!("--{long}"));
        let value = match value {
            // One value that is a list, such as `shares = [80, 10, 10]`.
            Value::Array(parts) if matches!(flag.get_action(), ArgAction::Set) => {
                let text = |part: &Value| part.as_str().map_or_else(|| part.to_string(), String::from);
                Value::String(Vec::from_iter(parts.iter().map(text)).join(","))
            }
            other => other,
        };
        for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            match value {
                Value::Boolean(is_on) if !flag.get_action().takes_values() => {
                    flags.extend(is_on.then(|| name.clone().into()))
                }
                Value::Boolean(is_on) if flag.is_require_equals_set() => {
                    flags.push(format!("{name}={is_on}").into())
                }
                Value::String(text) => flags.push(format!("{name}={text}").into()),
                Value::Integer(_) | Value::Float(_) => flags.push(format!("{name}={value}").into()),
                _ => return Err(wrong("needs a number or a text in quotes").into()),
            }
        }
    }
    Ok(flags)
}

fn flag_named<'a>(command: &'a Command, key: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| {
        let mut names = flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default());
        names.any(|name| name == key.replace('_', "-"))
            || flag.get_short().is_some_and(|short| key == short.to_string())
    })
}

/// Fails as [`save`] would. Settings replace only an empty file, or TOML whose keys are flags of training.
pub fn check_save(path: &Path) -> Result<()> {
    AtomicFile::check(path)?;
    let mut root = Cli::command();
    root.build();
    let commands = ["train", "tune", "compare", "classify", "link", "classify-graphs"]
        .map(|name| root.find_subcommand(name));
    let is_flag = |key: &String| commands.iter().flatten().any(|command| flag_named(command, key).is_some());
    let are_settings = |keys: Table| !keys.is_empty() && keys.keys().all(is_flag);
    Ok(Existing::require(path, "file of settings", |_| read(path).is_ok_and(are_settings))?)
}

pub fn save(path: &Path, text: &str) -> Result<()> {
    check_save(path)?;
    let mut file = AtomicFile::create(path)?;
    file.write_all(text.as_bytes()).map_err(|cause| gnn_data::Error::writing(path.display(), cause))?;
    Ok(file.commit()?)
}

fn read(path: &Path) -> Result<Table> {
    let bytes = std::fs::read(path).map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))?;
    // A byte-order mark, as PowerShell writes, overrides this encoding.
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_damaged, "cannot read {}: it is not UTF-8; save it as that", path.display());
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow!("{}, line {}: {}", path.display(), 1 + before.matches('\n').count(), error.message())
    })
}
