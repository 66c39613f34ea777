use std::collections::BTreeSet;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, Command, CommandFactory};
use clap_complete::{Shell, generate};
use gnn_embed::Method;
use gnn_pipeline::ModelKind;

use crate::Cli;
use crate::flags::Common;

/// Print a script with which a shell completes commands and flags
#[derive(Args)]
#[command(after_help = "Example:  gnn completions bash >> ~/.bash_completion")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(&self, common: &Common) -> Result<()> {
        // `generate` panics if a write fails, as on a closed pipe.
        let mut script = Vec::new();
        generate(self.shell, &mut with_names(Cli::command()), "gnn", &mut script);
        let script = String::from_utf8(script)?;
        match common.json {
            true => common.console().print_json(&serde_json::json!({ "script": script })),
            false => Ok(common.console().print(script.trim_end())?),
        }
    }
}

/// The library checks these flags' values, so the parser does not know them.
fn with_names(gnn: Command) -> Command {
    let kinds = ModelKind::ALL.iter().chain(ModelKind::FOR_RATINGS);
    let models = BTreeSet::from_iter(kinds.map(|kind| kind.name().to_owned()));
    let methods = Method::all().map(|method| method.to_string()).collect();
    let flags = [
        ("train", "model", &models),
        ("tune", "model", &models),
        ("compare", "models", &models),
        ("embed", "method", &methods),
    ];
    flags.into_iter().fold(gnn, |gnn, (name, flag, values)| {
        let values = PossibleValuesParser::new(values.iter().cloned());
        gnn.mut_subcommand(name, |command| command.mut_arg(flag, |flag| flag.value_parser(values)))
    })
}
