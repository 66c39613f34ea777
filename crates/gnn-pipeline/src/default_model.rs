//! The model of a job that names none.

use gnn_data::{Interactions, SplitMethod};

use crate::partition::Partition;
use crate::training_set::TrainingSet;
use crate::{Error, Job, ModelKind};

/// With fewer users who come back after the cut, it says too little about the future.
const FEWEST_USERS: usize = 20;
/// Past so many interactions, the default is the model that needs less memory.
const MOST_ROWS: usize = 5_000_000;

/// The job of `gnn train` without `--model`: `auto` where the data can be judged on its latest rows, and otherwise `lightgcn`. Any
/// setting, a number of epochs, a checkpoint or a relation also selects `lightgcn`.
impl Default for Job {
    fn default() -> Self {
        Self { picks_model: true, ..Self::of_kind(ModelKind::ALL[0]) }
    }
}

impl Job {
    /// The same job with `auto`, if it leaves the model open and that suits the data. A model that uses times where it has them is
    /// then judged by time.
    pub(crate) fn with_default_model(&self, training_set: &TrainingSet) -> Result<Self, Error> {
        let all = &training_set.all;
        let timed = if self.picks_model && self.relations.is_empty() && all.len() <= MOST_ROWS {
            Self { kind: ModelKind::for_ranking("auto")?, ..self.clone() }
        } else if self.reads_sequences() && !self.follows_time() {
            Self { prefers_time: true, ..self.clone() }
        } else {
            return Ok(self.clone());
        };
        // Single pairs without a split are the papers' protocol, which is a random one.
        let is_random =
            timed.splitting().0 == SplitMethod::Random || (self.cuts_orders && self.split.is_none());
        let may_suit = !is_random
            && all.is_sequential()
            && self.valid.iter().chain(&self.test).all(|file| {
                is_later(file.interactions(), training_set.files.as_ref().map_or(all, |[own, _]| own))
            });
        let validation =
            || Partition::new(&timed, training_set, self.seed, 0).ok()?.validation(&timed).ok()?;
        let suits = may_suit && validation().is_some_and(|rows| rows.cases().count() >= FEWEST_USERS);
        Ok(if suits { timed } else { self.clone() })
    }
}

/// Whether most of a file's rows are among the newest tenth of the data's, or after them. A random sample's are not.
pub(crate) fn is_later(file: &Interactions, data: &Interactions) -> bool {
    let quantile = |rows: &Interactions, share: f64| {
        let mut times = rows.times().filter(|times| !times.is_empty())?.to_vec();
        let place = (share * times.len() as f64) as usize;
        Some(*times.select_nth_unstable(place).1)
    };
    quantile(file, 0.5) >= quantile(data, 0.9)
}
