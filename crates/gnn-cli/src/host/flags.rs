//! The commands' flags as data, from which a host makes its own keywords.

use clap::builder::ValueParser;
use clap::{Arg, ArgAction, Command};
use serde_json::{Value, json};

/// For each command's name, such as `train` or `tune link`, an object for each of its flags and positional arguments.
pub fn describe_flags() -> Value {
    let mut root = super::parser();
    root.build();
    let of_command = |name: String, command: &Command| {
        let flags =
            command.get_arguments().filter(|flag| !["help", "json"].contains(&flag.get_id().as_str()));
        (name, Value::from_iter(flags.map(describe)))
    };
    let tune = root.find_subcommand("tune").into_iter().flat_map(Command::get_subcommands);
    let nested = tune.map(|command| of_command(format!("tune {}", command.get_name()), command));
    root.get_subcommands()
        .map(|command| of_command(command.get_name().into(), command))
        .chain(nested)
        .collect()
}

fn describe(flag: &Arg) -> Value {
    let short = || flag.get_short().map(|short| format!("-{short}"));
    let takes_values = flag.get_action().takes_values();
    json!({
        "id": flag.get_id().as_str(),
        "spelling": flag.get_long().map(|long| format!("--{long}")).or_else(short),
        "help": flag.get_help().map(ToString::to_string).unwrap_or_default(),
        "value": takes_values.then(|| flag.get_value_names().map_or("", |names| names[0].as_str())),
        "default": flag.get_default_values().first().filter(|_| takes_values).map(|text| text.to_string_lossy()),
        "is_path": flag.get_value_parser().type_id() == ValueParser::path_buf().type_id(),
        "repeats": matches!(flag.get_action(), ArgAction::Append),
        "may_be_empty": takes_values && flag.get_num_args().is_some_and(|count| count.min_values() == 0),
    })
}
