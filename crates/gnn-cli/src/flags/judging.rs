use clap::Args;
use gnn_graph::Seed;
use gnn_recommend::{HeldOutCounts, Protocol};

use crate::{UsageError, tables};

#[derive(Args)]
#[command(next_help_heading = "Evaluation")]
pub struct EvalArgs {
    /// List lengths to report, as in `-k 10 20` or `-k 10,20` (default: 20)
    #[arg(short, value_name = "N", num_args = 1.., value_delimiter = ',')]
    k: Vec<usize>,
    /// Rank a user's test items among this many sampled ones, instead of among all
    #[arg(long, value_name = "N")]
    negatives: Option<usize>,
    /// The number of ranks over which the rank score halves (default: 10)
    #[arg(long, value_name = "X")]
    half_life: Option<f64>,
}

impl EvalArgs {
    pub fn protocol(&self, seed: Seed) -> Result<Protocol, UsageError> {
        let mut protocol = self.half_life.into_iter().fold(Protocol::default(), Protocol::half_life);
        if !self.k.is_empty() {
            protocol = protocol.cutoffs(self.k.iter().copied());
        }
        if let Some(count) = self.negatives {
            protocol = protocol.negatives(count, seed.named("test negatives"));
        }
        protocol.check().map_err(|error| UsageError(error.to_string()))?;
        Ok(protocol)
    }

    pub fn is_given(&self) -> bool {
        !self.k.is_empty() || self.negatives.is_some() || self.half_life.is_some()
    }

    /// What the figures of a model of ratings, or else of a ranking, rest on.
    pub fn footnote(&self, held_out: HeldOutCounts, of_ratings: bool, repeat: bool) -> String {
        if of_ratings {
            tables::rated(held_out)
        } else {
            format!("{}\n{}", self.describe(repeat), tables::held_out(held_out))
        }
    }

    /// What the test items were ranked among.
    pub fn describe(&self, repeat: bool) -> String {
        match self.negatives {
            Some(count) => {
                format!("Ranked among {count} sampled items, which gives higher figures than among all.")
            }
            None if repeat => "Ranked among all items, the user's own too.".into(),
            None => "Ranked among all items that the user had not touched.".into(),
        }
    }
}
