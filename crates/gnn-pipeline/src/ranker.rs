//! The trees of `auto`. Their labels come from held-out rows, which are later than those of their features if there are times.

use std::sync::Arc;

use gnn_data::ItemTable;
use gnn_embed::boosting::{self, Case};
use gnn_eval::mean_and_interval;
use gnn_graph::{Deadline, Item, Seed, User};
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
/// Without times nothing drifts, so further users and trees still help.
const ENOUGH_WITHOUT_TIMES: usize = 16_000;
/// Lists for more users would tell little more about how much each item is recommended.
const MOST_USERS: usize = 50_000;
/// Under a budget, the ranker may have lists for so many times the users of a test.
const USERS_PER_TESTED: usize = 3;
const USERS_PER_TREE: usize = 20;
/// One user in so many is held out, to compare the trees with the blend.
const FOLDS: u64 = 4;
/// Finding candidates may take this share of the time for a fit, and the trees the rest.
const CANDIDATES_SHARE: f64 = 0.6;
pub(crate) const NO_TIME: &str = "auto: `budget` leaves no time for a ranker, so this is a blend";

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
    let structure = boosted.reads_structure.then(|| users_for_ranker(session.job, items.len()));
    Ok(Ranker::new(blend, rows, &Vec::from_iter(columns), boosted.trees.clone(), structure)?.into())
}

/// The most users whose lists a ranker without times draws on.
pub(crate) fn users_for_ranker(job: &Job, items: usize) -> usize {
    job.affordable_users(items).saturating_mul(USERS_PER_TESTED).min(MOST_USERS)
}

/// Trees, and the cases that they were fitted to, unless they come from a saved model.
#[derive(Default)]
pub(crate) struct Boosted {
    pub trees: Trees,
    reads_structure: bool,
    /// Whether the rows have no times, though perhaps an order.
    is_untimed: bool,
    cases: Vec<Case>,
}

/// A user with a hit among their candidates.
struct Example<'a> {
    /// Their place in a random order.
    draw: u64,
    case: Case,
    /// All their candidates and their held-out items, if they are among the users who judge the trees.
    judged: Option<(Candidates, &'a [Item])>,
}

impl Boosted {
    pub fn stored(ranker: &Ranker) -> Self {
        Self { trees: ranker.trees().clone(), reads_structure: ranker.reads_structure(), ..Self::default() }
    }

    /// No trees yet, with the features that suit the job's data.
    pub fn untrained(job: &Job) -> Self {
        Self {
            reads_structure: job.timing == Timing::None,
            is_untimed: job.ranks_without_times(),
            ..Self::default()
        }
    }

    /// For a first stage that has learnt from the rows before `later`. It has no trees if the blend alone is better, and a note says
    /// which. A deadline leaves it fewer users and trees.
    pub fn fit(
        session: &mut Session,
        first_stage: Trained,
        later: &[Cohort],
        deadline: Deadline,
    ) -> Result<Self, Error> {
        let (seed, untrained) = (session.seed.named("ranker"), Self::untrained(session.job));
        let to_list = deadline.share(CANDIDATES_SHARE);
        let examples = examples(first_stage, later, untrained.wanted(0), to_list, seed)?;
        if examples.len() < FEWEST_USERS {
            let few_users = "auto: too few users come back to fit a ranker, so this is a blend";
            let asked_of = if untrained.is_untimed { users_for_ranker } else { Job::affordable_users };
            let is_sample = session.job.budget.is_some()
                && asked_of(session.job, session.training_set.items.len()) < later[0].size;
            session.observer.note(if is_sample || to_list.has_passed() { NO_TIME } else { few_users });
            return Ok(Self::default());
        }
        let (cases, judged): (Vec<_>, Vec<_>) =
            examples.into_iter().map(|own| (own.case, own.judged)).unzip();
        let judged = Vec::from_iter(judged.into_iter().flatten());
        let fit = |cases: &[Case], deadline| untrained.boost(first_stage, cases, deadline, seed);
        // One thread does the two in turn, so the trial may not take all the time.
        let halfway = deadline.share(0.5);
        // The trial nearly always passes, and one fit alone keeps only a few threads busy.
        let (trial, trees) = rayon::join(|| fit(&cases[judged.len()..], halfway), || fit(&cases, deadline));
        if trial.0.is_empty() || trees.0.is_empty() {
            session.observer.note(NO_TIME);
            return Ok(Self::default());
        }
        let gains: Vec<f64> =
            judged.par_iter().map(|(candidates, held)| gain(&trial, candidates, held)).collect();
        let (gain, interval) = mean_and_interval(&gains);
        // The blend's weights were chosen on these very users, so only a clear loss speaks against the trees.
        if gain + interval < 0.0 {
            session
                .observer
                .note("auto: a ranker does worse than the blend on held-out users, so this is a blend");
            return Ok(Self::default());
        }
        session.observer.note(&format!("auto: a ranker has learnt from {} users", cases.len()));
        // A further cut would have even less time, for more cases.
        Ok(Self { trees, cases: if deadline.has_passed() { Vec::new() } else { cases }, ..untrained })
    }

    /// Learns from one more cut too, unless it has enough. What makes a hit drifts, so the latest cut tells most about the next.
    pub fn add_cut(
        &mut self,
        first_stage: Trained,
        later: &[Cohort],
        deadline: Deadline,
        seed: Seed,
    ) -> Result<(), Error> {
        let (mut cases, seed) = (std::mem::take(&mut self.cases), seed.named("ranker"));
        if (1..ENOUGH_WITHOUT_TIMES).contains(&cases.len()) {
            cases.extend(
                examples(
                    first_stage,
                    later,
                    self.wanted(cases.len()),
                    deadline.share(CANDIDATES_SHARE),
                    seed,
                )?
                .into_iter()
                .map(|own| own.case),
            );
            let trees = self.boost(first_stage, &cases, deadline, seed);
            if trees.0.len() >= self.trees.0.len() {
                self.trees = trees;
            }
        }
        Ok(())
    }

    /// The most cases to take from each cohort of a cut, after so many `earlier` ones.
    fn wanted(&self, earlier: usize) -> [usize; 2] {
        if self.is_untimed { [ENOUGH_WITHOUT_TIMES - earlier, 0] } else { ENOUGH_USERS }
    }

    fn boost(&self, first_stage: Trained, cases: &[Case], deadline: Deadline, seed: Seed) -> Trees {
        let directions = first_stage.scorer.downcast().map(Ranker::directions).unwrap_or_default();
        let more = if self.is_untimed { cases.len() / USERS_PER_TREE } else { 0 };
        boosting::fit(cases, &directions, |grown| grown < TREES.max(more) && !deadline.has_passed(), seed)
    }
}

impl<'a> Example<'a> {
    /// `None` without a hit.
    fn new(user: User, candidates: Candidates, held: &'a [Item], seed: Seed) -> Option<Self> {
        let hits = Vec::from_iter(candidates.items.iter().map(|item| held.contains(item)));
        // Each hit counts as it does in the user's NDCG.
        let ideal: f32 = (2..2 + held.len().min(CUTOFF)).map(|place| (place as f32).log2().recip()).sum();
        let weight = hits.iter().filter(|&&hit| hit).count() as f32 / ideal;
        let draw = seed.at(user.0.into()).value();
        hits.contains(&true).then(|| Self {
            draw,
            case: Case::new(&candidates.features, &hits, user.index(), weight),
            judged: (draw < u64::MAX / FOLDS).then_some((candidates, held)),
        })
    }
}

/// The validation score of the trees' list, less that of the blend's.
fn gain(trees: &Trees, candidates: &Candidates, held: &[Item]) -> f64 {
    let items = &candidates.items;
    let mut list = Vec::from_iter(items.iter().map(|item| item.0).zip(candidates.scores(trees)));
    list.sort_unstable_by(TopK::best_first);
    let of_trees = list_score(list.into_iter().take(CUTOFF).map(|best| Item(best.0)), held);
    of_trees - list_score(items.iter().copied().take(CUTOFF), held)
}

/// In random order, in which those who judge the trees come first. At most so many are `wanted` of each cohort.
fn examples<'a>(
    first_stage: Trained,
    later: &'a [Cohort],
    wanted: [usize; 2],
    deadline: Deadline,
    seed: Seed,
) -> Result<Vec<Example<'a>>, Error> {
    const AT_ONCE: usize = 512;
    let (mut all, draw) = (Vec::new(), |user: User| seed.at(user.0.into()).value());
    for (cohort, enough) in later.iter().zip(wanted) {
        let mut users = Vec::from_iter(cohort.held_out.rankable());
        users.sort_by_key(|case| draw(case.0));
        users.truncate(4 * enough);
        first_stage.for_cohort(cohort, |scores: CohortScores| {
            let of_chunk = |chunk: &[(User, &'a [Item])]| {
                let candidates = scores.candidates(&Vec::from_iter(chunk.iter().map(|case| case.0)));
                let example = |(&(user, held), candidates)| Example::new(user, candidates, held, seed.at(1));
                chunk.par_iter().zip(candidates).filter_map(example).collect::<Vec<_>>()
            };
            let in_time =
                users.chunks(AT_ONCE).enumerate().take_while(|chunk| chunk.0 == 0 || !deadline.has_passed());
            all.extend(in_time.flat_map(|chunk| of_chunk(chunk.1)).take(enough));
        })?;
    }
    all.sort_by_key(|example| example.draw);
    Ok(all)
}
