//! The trees of `auto`. Their labels come from held-out rows, which are later than those of their features if there are times.

use std::sync::Arc;

use gnn_data::ItemTable;
use gnn_embed::boosting::{self, Case};
use gnn_eval::mean_and_interval;
use gnn_graph::{Item, Seed, User};
use gnn_kernels::TopK;
use gnn_recommend::{Blend, Candidates, Cohort, CohortScores, Ranker, Scorer, Trained, Trees};
use rayon::prelude::*;

use crate::job::Timing;
use crate::session::Session;
use crate::validation::{CUTOFF, list_score};
use crate::{Error, Job};

/// On a later cut of four public sets, twice as many ranked no better.
const TREES: usize = 300;
/// With fewer users who have a hit among their candidates, trees learn mostly noise.
const FEWEST_USERS: usize = 50;
/// No further users are taken from a cut's first and second cohort after so many, which bounds the work.
const ENOUGH_USERS: [usize; 2] = [3000, 1000];
/// One user in so many is held out, to compare the trees with the blend.
const FOLDS: usize = 4;

/// The columns of an item table that the trees see.
#[derive(Clone, Debug)]
pub(crate) struct Attributes {
    table: Arc<ItemTable>,
    pub columns: Vec<String>,
}

impl Attributes {
    /// `None` without any column.
    pub fn new(table: &ItemTable, columns: Vec<String>) -> Option<Self> {
        (!columns.is_empty()).then(|| Self { table: table.clone().into(), columns })
    }
}

/// The trees on top of a blend that has learnt from the session's rows.
pub(crate) fn ranker(session: &Session, blend: Blend, boosted: &Boosted) -> Result<Scorer, Error> {
    let (rows, items) =
        (session.values.as_ref().expect("a ranker reads the rows"), &session.training_set.items);
    let columns = session
        .job
        .attributes
        .iter()
        .flat_map(|own| own.columns.iter().map(|name| own.table.groups(name, items)));
    Ok(Ranker::new(blend, rows, &Vec::from_iter(columns), boosted.trees.clone(), boosted.has_similarities)?
        .into())
}

/// Trees, and the cases that they were fitted to, unless they come from a saved model.
#[derive(Default)]
pub(crate) struct Boosted {
    pub trees: Trees,
    has_similarities: bool,
    cases: Vec<Case>,
}

/// A user with a hit among their candidates.
struct Example<'a> {
    user: User,
    candidates: Candidates,
    held: &'a [Item],
}

impl Boosted {
    pub fn stored(ranker: &Ranker) -> Self {
        Self { trees: ranker.trees().clone(), has_similarities: ranker.has_similarities(), cases: Vec::new() }
    }

    /// No trees yet, with the features that suit the job's data.
    pub fn untrained(job: &Job) -> Self {
        Self { has_similarities: job.timing == Timing::None, ..Self::default() }
    }

    /// For a first stage that has learnt from the rows before `later`. It has no trees if the blend alone is better, and a note says
    /// which.
    pub fn fit(session: &mut Session, first_stage: Trained, later: &[Cohort]) -> Result<Self, Error> {
        let seed = session.seed.named("ranker");
        let examples = examples(first_stage, later, seed)?;
        if examples.len() < FEWEST_USERS {
            session.observer.note("auto: too few users come back to fit a ranker, so this is a blend");
            return Ok(Self::default());
        }
        let cases: Vec<Case> = examples.par_iter().map(Example::case).collect();
        let held_out = examples.len() / FOLDS;
        let fit = |cases: &[Case]| boosting::fit(cases, &directions(first_stage), TREES, seed);
        let trial = fit(&cases[held_out..]);
        let gains: Vec<f64> = examples[..held_out].par_iter().map(|example| example.gain(&trial)).collect();
        let (gain, interval) = mean_and_interval(&gains);
        // The blend's weights were chosen on these very users, so only a clear loss speaks against the trees.
        if gain + interval < 0.0 {
            session
                .observer
                .note("auto: a ranker does worse than the blend on held-out users, so this is a blend");
            return Ok(Self::default());
        }
        session.observer.note(&format!("auto: a ranker has learnt from {} users", cases.len()));
        Ok(Self { trees: fit(&cases), cases, ..Self::untrained(session.job) })
    }

    /// Learns from one more cut too. What makes a hit drifts, so the latest cut tells most about the next.
    pub fn add_cut(&mut self, first_stage: Trained, later: &[Cohort], seed: Seed) -> Result<(), Error> {
        if !self.cases.is_empty() {
            let seed = seed.named("ranker");
            self.cases.par_extend(examples(first_stage, later, seed)?.par_iter().map(Example::case));
            self.trees =
                boosting::fit(&std::mem::take(&mut self.cases), &directions(first_stage), TREES, seed);
        }
        Ok(())
    }
}

impl Example<'_> {
    fn has_hit(&self) -> bool {
        self.candidates.items.iter().any(|item| self.held.contains(item))
    }

    fn case(&self) -> Case {
        let hits = Vec::from_iter(self.candidates.items.iter().map(|item| self.held.contains(item)));
        // Each hit counts as it does in the user's NDCG.
        let ideal: f32 =
            (2..2 + self.held.len().min(CUTOFF)).map(|place| (place as f32).log2().recip()).sum();
        let weight = hits.iter().filter(|&&hit| hit).count() as f32 / ideal;
        Case::new(&self.candidates.features, &hits, self.user.index(), weight)
    }

    /// The validation score of the trees' list, less that of the blend's.
    fn gain(&self, trees: &Trees) -> f64 {
        let items = &self.candidates.items;
        let mut list = Vec::from_iter(items.iter().map(|item| item.0).zip(self.candidates.scores(trees)));
        list.sort_unstable_by(TopK::best_first);
        let of_trees = list_score(list.into_iter().take(CUTOFF).map(|best| Item(best.0)), self.held);
        of_trees - list_score(items.iter().copied().take(CUTOFF), self.held)
    }
}

fn directions(first_stage: Trained) -> Vec<i8> {
    first_stage.scorer.downcast().map(Ranker::directions).unwrap_or_default()
}

/// In random order.
fn examples<'a>(first_stage: Trained, later: &'a [Cohort], seed: Seed) -> Result<Vec<Example<'a>>, Error> {
    const AT_ONCE: usize = 512;
    let (mut all, draw) = (Vec::new(), |user: User| seed.at(user.0.into()).value());
    for (cohort, enough) in later.iter().zip(ENOUGH_USERS) {
        let mut users = Vec::from_iter(cohort.held_out.rankable());
        users.sort_by_key(|case| draw(case.0));
        users.truncate(4 * enough);
        first_stage.for_cohort(cohort, |scores: CohortScores| {
            let of_chunk = |chunk: &[(User, &'a [Item])]| {
                let candidates = scores.candidates(&Vec::from_iter(chunk.iter().map(|case| case.0)));
                Vec::from_iter(chunk.iter().zip(candidates).map(|(&(user, held), candidates)| Example {
                    user,
                    candidates,
                    held,
                }))
            };
            all.extend(users.chunks(AT_ONCE).flat_map(of_chunk).filter(Example::has_hit).take(enough));
        })?;
    }
    all.sort_by_key(|example| seed.at(1).at(example.user.0.into()).value());
    Ok(all)
}
