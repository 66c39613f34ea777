use clap::Args;
use gnn_graph::Seed;
use gnn_recommend::Protocol;

use crate::WrongCall;

#[derive(Args)]
#[command(next_help_heading = "Evaluation")]
pub struct Judging {
    /// List lengths to report, as in `-k 10 20` or `-k 10,20`
    #[arg(short, value_name = "N", num_args = 1.., value_delimiter = ',', default_value = "20")]
    k: Vec<usize>,
    /// Rank a user's test items among this many sampled ones, instead of among all
    #[arg(long, value_name = "N")]
    negatives: Option<usize>,
    /// The number of ranks over which the rank score halves
    #[arg(long, value_name = "X", default_value_t = 10.0)]
    half_life: f64,
}

impl Judging {
    pub fn protocol(&self, seed: Seed) -> Result<Protocol, WrongCall> {
        let mut protocol = Protocol::default().cutoffs(self.k.iter().copied()).half_life(self.half_life);
        if let Some(count) = self.negatives {
            protocol = protocol.negatives(count, seed.named("test negatives"));
        }
        protocol.check().map_err(|error| WrongCall(error.to_string()))?;
        Ok(protocol)
    }

    /// What the test items were ranked among.
    pub fn describe(&self) -> String {
        match self.negatives {
            Some(count) => {
                format!("Ranked among {count} sampled items, which gives higher figures than among all.")
            }
            None => "Ranked among all items that the user had not touched.".into(),
        }
    }
}
