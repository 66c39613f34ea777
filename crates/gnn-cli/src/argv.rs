//! A flag of several values takes all that follows it, as in `gnn recommend --user 17 shop.gnn`. This gives the files back.

use std::cell::LazyCell;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command, CommandFactory};
use gnn_data::PublicSet;

use crate::{Cli, UsageError};

/// Endings that make a word a file's name even if there is no such file.
const ENDINGS: [&str; 10] = ["csv", "tsv", "txt", "dat", "json", "jsonl", "ndjson", "parquet", "xlsx", "gz"];

/// The call as it was meant. Fails, with a tip, if a flag may have taken a file and none of its values is one.
pub fn give_back(mut call: Vec<OsString>) -> Result<Vec<OsString>, clap::Error> {
    let runs = Vec::from_iter(runs_of_values(&call).filter(|run| run.len() > 1));
    if runs.is_empty() {
        return Ok(call);
    }
    let mut root = Cli::command();
    let Some(mut error) = root.try_get_matches_from_mut(&call).err().filter(may_lack_a_file) else {
        return Ok(call);
    };
    let Some(command) = call.iter().skip(1).find_map(|word| root.find_subcommand(word)) else {
        return Ok(call);
    };
    let runs = Vec::from_iter(runs.into_iter().filter(|run| takes_several(command, &call[run.start - 1])));
    let Some(last) = runs.last() else { return Ok(call) };

    let is_file = |word: &&OsString| {
        *word == "-" || word.as_encoded_bytes().starts_with(b"@") || Path::new(word).is_file()
    };
    let files_in = |run: &Range<usize>| {
        call[run.start + 1..run.end]
            .iter()
            .rev()
            .take(command.get_positionals().count())
            .take_while(is_file)
            .count()
    };
    let Some((run, files)) = runs.iter().map(|run| (run, files_in(run))).rfind(|&(_, files)| files > 0)
    else {
        let (flag, word) = (call[last.start - 1].display(), &call[last.end - 1]);
        let tip = format!(
            "{flag} takes every value after it, and there is no file {word:?}; put files before {flag}"
        );
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        return Err(error);
    };
    // In the form `--user=17`, a flag takes nothing more.
    let flag = &call[run.start - 1];
    let attach = |value: &OsString| OsString::from_iter([&**flag, OsStr::new("="), value]);
    let attached = Vec::from_iter(call[run.start..run.end - files].iter().map(attach));
    call.splice(run.start - 1..run.end - files, attached);
    Ok(call)
}

/// Where a file is optional nothing shows that a flag took it, and an id and a file of its name cannot be told apart.
pub fn refuse_files_among_ids(call: &[OsString]) -> Result<(), UsageError> {
    let is_named_as_file = |word: &OsString| {
        Path::new(word)
            .extension()
            .is_some_and(|end| ENDINGS.iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    let is_source = |word: &OsString| {
        let set = word.to_str().and_then(|word| word.strip_prefix('@')?.split('/').next());
        *word == "-"
            || Path::new(word).metadata().is_ok_and(|file| !file.is_dir())
            || set.is_some_and(|name| ["shop", "karate"].contains(&name) || PublicSet::find(name).is_ok())
    };
    // Built only when needed, since most calls have no such word.
    let root = LazyCell::new(Cli::command);
    for run in runs_of_values(call) {
        // The first value is surely meant for the flag, so it takes more to doubt it.
        let is_file = |&at: &usize| is_named_as_file(&call[at]) || (at > run.start && is_source(&call[at]));
        let Some(at) = run.clone().find(is_file) else { continue };
        let (flag, word) = (&call[run.start - 1], call[at].display());
        let command = call.iter().skip(1).find_map(|word| root.find_subcommand(word));
        let has_optional = |command: &Command| command.get_positionals().any(|file| !file.is_required_set());
        if command.is_some_and(|command| has_optional(command) && takes_several(command, flag)) {
            return Err(UsageError(format!(
                "{0} would take {word} for an id; put a file before {0}, or write an id as {0}={word}",
                flag.display()
            )));
        }
    }
    Ok(())
}

/// The places of the values that follow each flag.
fn runs_of_values(call: &[OsString]) -> impl Iterator<Item = Range<usize>> {
    let is_flag =
        |word: &OsString| matches!(word.as_encoded_bytes(), [b'-', next, ..] if !next.is_ascii_digit());
    let run = move |flag: usize| {
        flag + 1..flag + 1 + call[flag + 1..].iter().take_while(|word| !is_flag(word)).count()
    };
    (0..call.len()).filter(move |&at| is_flag(&call[at])).map(run)
}

fn takes_several(command: &Command, word: &OsStr) -> bool {
    let is_named = |flag: &Arg| {
        flag.get_long().is_some_and(|long| *word == *format!("--{long}"))
            || flag.get_short().is_some_and(|short| *word == *format!("-{short}"))
    };
    command
        .get_arguments()
        .any(|flag| is_named(flag) && flag.get_num_args().is_some_and(|n| n.max_values() > 1))
}

/// Whether a positional argument is missing, or a flag of several values cannot parse one.
fn may_lack_a_file(error: &clap::Error) -> bool {
    match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::MissingRequiredArgument, Some(ContextValue::Strings(names))) => {
            names.iter().any(|name| !name.contains("--"))
        }
        (ErrorKind::ValueValidation, Some(ContextValue::String(name))) => name.ends_with("..."),
        _ => false,
    }
}
