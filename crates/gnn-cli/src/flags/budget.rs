use std::time::Duration;

use anyhow::Result;
use clap::Args;
use gnn_graph::Deadline;

use super::Common;
use crate::UsageError;

/// The limit on the time of a command on a graph.
#[derive(Args)]
pub struct BudgetFlag {
    /// Shorten the training to take at most about this long in all, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    budget: Option<Duration>,
}

impl BudgetFlag {
    /// Runs a command from its reading to its writing, and warns if it was late.
    pub fn within(&self, common: &Common, command: impl FnOnce(Deadline) -> Result<()>) -> Result<()> {
        if self.budget.is_some_and(|budget| budget.is_zero()) {
            return Err(UsageError("--budget must be above 0".into()).into());
        }
        let deadline = self.budget.map(Deadline::after).unwrap_or_default();
        command(deadline)?;
        deadline.overrun().inspect(|warning| common.console().warn(warning));
        Ok(())
    }
}

pub fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse::<jiff::SignedDuration>().ok().and_then(|time| time.try_into().ok());
    time.ok_or("expected a time with its unit, such as 90s, 10m or 2h")
}
