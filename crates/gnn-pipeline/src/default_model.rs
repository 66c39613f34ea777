//! The model of a job that names none.

use gnn_data::{Dataset, Interactions, SplitMethod};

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
    /// The same job with `auto`, if it leaves the model open and that suits the data.
    pub(crate) fn with_default_model(&self, training_set: &TrainingSet) -> Result<Self, Error> {
        let (auto, all) = (Self { kind: ModelKind::for_ranking("auto")?, ..self.clone() }, &training_set.all);
        // Single pairs without a split are the papers' protocol, which is a random one.
        let is_random =
            auto.splitting().0 == SplitMethod::Random || (self.cuts_orders && self.split.is_none());
        let may_suit = self.picks_model
            && self.relations.is_empty()
            && !is_random
            && all.is_sequential()
            && all.len() <= MOST_ROWS
            && self.valid.iter().chain(&self.test).all(|file| is_later(file, training_set));
        let validation = || Partition::new(&auto, training_set, self.seed, 0).ok()?.validation(&auto).ok()?;
        let suits = may_suit && validation().is_some_and(|rows| rows.cases().count() >= FEWEST_USERS);
        Ok(if suits { auto } else { self.clone() })
    }
}

/// Whether most of a file's rows are among the newest tenth of the data's, or after them. A random sample's are not.
fn is_later(file: &Dataset, training_set: &TrainingSet) -> bool {
    let quantile = |rows: &Interactions, share: f64| {
        let mut times = rows.times().filter(|times| !times.is_empty())?.to_vec();
        let place = (share * times.len() as f64) as usize;
        Some(*times.select_nth_unstable(place).1)
    };
    let data = training_set.files.as_ref().map_or(&training_set.all, |[own, _]| own);
    quantile(file.interactions(), 0.5) >= quantile(data, 0.9)
}
