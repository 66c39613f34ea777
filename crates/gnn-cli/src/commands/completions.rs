use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::{Shell, generate};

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
        generate(self.shell, &mut Cli::command(), "gnn", &mut script);
        let script = String::from_utf8(script)?;
        match common.json {
            true => common.console().print_json(&serde_json::json!({ "script": script })),
            false => Ok(common.console().print(script.trim_end())?),
        }
    }
}
