//! The libraries name a setting as `min_rating` or `split=time`, in backticks. This spells it as a flag.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use clap::{Command, CommandFactory};

use crate::Cli;

/// The flag of each setting.
static FLAGS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let flags = flags_of(&Cli::command()).into_iter();
    flags.map(|flag| (flag.trim_start_matches('-').replace('-', "_"), flag)).collect()
});

fn flags_of(command: &Command) -> Vec<String> {
    let own = command.get_arguments().filter_map(|flag| {
        flag.get_long().map(|long| format!("--{long}")).or(flag.get_short().map(|short| format!("-{short}")))
    });
    own.chain(command.get_subcommands().flat_map(flags_of)).collect()
}

pub fn with_flags(message: &str) -> String {
    let (mut spelled, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('`') {
        spelled += before;
        // A value from a file stands in double quotes, and stays as it is.
        let named = after.split_once('`').filter(|_| !before.ends_with('"'));
        let (text, left) =
            named.and_then(|(name, left)| Some((flag(name)?, left))).unwrap_or(("`".into(), after));
        spelled += &text;
        rest = left;
    }
    spelled + rest
}

fn flag(setting: &str) -> Option<String> {
    match setting.split_once('=') {
        Some((name, value)) => FLAGS.get(name).map(|flag| format!("{flag} {value}")),
        None => FLAGS.get(setting).cloned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_become_flags() {
        for (message, spelled) in [
            ("`min_rating` needs `split=time`", "--min-rating needs --split time"),
            ("lower `k`, or raise `timeout`", "lower -k, or raise --timeout"),
            ("train `mf`, or lower `dim`", "train `mf`, or lower --dim"),
            ("\"`user`\" and \"it`s\": pass `user_column`", "\"`user`\" and \"it`s\": pass --user-column"),
        ] {
            assert_eq!(with_flags(message), spelled);
        }
    }
}
