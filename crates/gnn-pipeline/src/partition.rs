//! Which rows each stage of a job may see.

use std::borrow::Cow;

use gnn_data::{Grouping, Holdout, Interactions, Part, Shares, SplitMethod};
use gnn_graph::Seed;
use gnn_recommend::{Cohort, HeldOut};

use crate::job::Timing;
use crate::ranker::users_for_ranker;
use crate::training_set::TrainingSet;
use crate::validation::Validation;
use crate::{Error, Job};

/// Validation ranks every item for this many users at most, which keeps its cost well below training's.
const VALIDATION_USERS: usize = 8000;
/// With fewer rows than this, the best validation score is mostly luck.
const FEWEST_VALIDATION_ROWS: usize = 100;
/// Past this many scores, a job's own test split is ranked for a sample of its users.
const MOST_TEST_SCORES: usize = 20_000_000_000;
const FEWEST_SAMPLED_TEST_USERS: usize = 10_000;
/// With so many times as many new users as known ones after a cut, the users are sessions.
const SESSIONS: usize = 4;

/// The part of each row of a training set, in one run or fold.
pub(crate) struct Partition<'a> {
    training_set: &'a TrainingSet,
    holdout: Holdout<'a>,
    /// The rows of the validation file, which are not dealt out, apart from any that are test rows too.
    given: Option<Cow<'a, Interactions>>,
    seed: Seed,
    /// Whether selections keep their rows, which tell the order within one time.
    keeps_rows: bool,
    /// Whether it is one cut in time, after which there may be new users.
    is_cut: bool,
}

impl<'a> Partition<'a> {
    pub fn new(job: &Job, training_set: &'a TrainingSet, seed: Seed, fold: usize) -> Result<Self, Error> {
        let ((method, shares), grouping) = (job.splitting(), grouping_of(job));
        let (own, given) =
            training_set.files.as_ref().map_or((&training_set.all, None), |[own, valid]| (own, Some(valid)));
        let mut holdout = Holdout::new(own);
        if let Some(count) = job.folds {
            holdout.deal_fold(count, fold, grouping, seed.named("folds"))?;
        }

        let valid = if given.is_some() { 0.0 } else { shares.valid() };
        let test = if job.test.is_some() || job.folds.is_some() { 0.0 } else { shares.test() };
        if valid + test > 0.0 {
            holdout.deal(
                method,
                Shares::new(1.0 - valid - test, valid, test)?,
                grouping,
                seed.named("split"),
            )?;
        }
        if given.is_none() && job.epochs.is_none() {
            let method = if method == SplitMethod::Time { SplitMethod::TimePerUser } else { method };
            let (shares, seed) = (Shares::new(0.9, 0.1, 0.0)?, seed.named("validation"));
            // Shares such as 80,20 say nothing of validation, whose rows then come out of the training share.
            if valid == 0.0 {
                holdout.deal(method, shares, grouping, seed)?;
            }
            // Where hardly anyone orders twice, parts of orders are all there is to choose settings by. No figure comes from them.
            if own.has_orders()
                && !grouping.cuts_orders
                && holdout.count(Part::Valid) < FEWEST_VALIDATION_ROWS
            {
                holdout.forget_validation();
                holdout.deal(method, shares, Grouping { cuts_orders: true, ..grouping }, seed)?;
            }
        }
        let given = given.map(|given| match holdout.count(Part::Test) {
            0 => Cow::Borrowed(given),
            _ => Cow::Owned(given.without(&holdout.select(Part::Test..=Part::Test, false), job.repeat)),
        });
        let keeps_rows = job.reads_sequences() || job.timing == Timing::Order;
        Ok(Self { training_set, holdout, given, seed, keeps_rows, is_cut: method == SplitMethod::Time })
    }

    /// With the newest tenth of all rows as the test rows, and none for validation.
    pub fn by_newest(job: &Job, training_set: &'a TrainingSet) -> Result<Self, Error> {
        let mut holdout = Holdout::new(&training_set.all);
        holdout.deal(SplitMethod::Time, Shares::new(0.9, 0.0, 0.1)?, grouping_of(job), job.seed)?;
        Ok(Self {
            training_set,
            holdout,
            given: None,
            seed: job.seed,
            keeps_rows: job.reads_sequences(),
            is_cut: true,
        })
    }

    pub fn part(&self, wanted: Part) -> Interactions {
        match self.given.as_deref() {
            Some(given) if wanted == Part::Valid => given.clone(),
            _ => self
                .holdout
                .select(wanted..=wanted, if wanted == Part::Train { self.keeps_rows } else { self.is_cut }),
        }
    }

    pub fn has_test_rows(&self) -> bool {
        self.holdout.count(Part::Test) > 0
    }

    /// Every row but the test rows.
    pub fn learnable(&self) -> Interactions {
        if self.given.is_some() {
            self.tested_rows()
        } else {
            self.holdout.select(Part::Train..=Part::Valid, self.keeps_rows)
        }
    }

    /// The same with all that a saved model keeps of them.
    pub fn tested_rows(&self) -> Interactions {
        let own = self.holdout.select(Part::Train..=Part::Valid, true);
        match (self.given.as_deref(), self.test_start()) {
            (Some(given), Some(cut)) => own.with_more(&given.keeping(|_| i64::MIN..=cut - 1)),
            (Some(given), None) => own.with_more(given),
            (None, _) => own,
        }
    }

    /// Under one cut in time, the time of the earliest test row.
    pub fn test_start(&self) -> Option<i64> {
        self.holdout.test_start()
    }

    /// The users of a part, for a model that has `learnt` from earlier ones. The first cohort counts most.
    fn cohorts(&self, job: &Job, part: Part, learnt: &Interactions) -> Vec<Cohort> {
        let (rows, seen) = (self.part(part), learnt.pattern());
        let known = HeldOut::new_with(rows.pattern(), seen, &self.training_set.described(), job.repeat);
        let known = known.hiding(learnt.disliked());
        // New users have figures of their own, but a split that was asked for also counts them as misses.
        let is_own_cut = job.split.is_none() && job.splitting().0 == SplitMethod::Time;
        let known = if is_own_cut && part == Part::Test { known.of_known_users() } else { known };
        by_weight(known, self.is_cut.then(|| Cohort::of_new_users(&rows, seen, grouping_of(job))).flatten())
    }

    /// `None` if there are too few rows to choose by.
    pub fn validation(&self, job: &Job) -> Result<Option<Validation>, Error> {
        let (train, seed) = (self.part(Part::Train), self.seed.named("validation users"));
        let mut cohorts = self.cohorts(job, Part::Valid, &train);
        for cohort in cohorts.iter_mut().filter(|_| self.is_cut) {
            cohort.held_out = cohort.held_out.clone().of_known_users();
        }
        let sample = |users: usize| Vec::from_iter(cohorts.iter().map(|cohort| cohort.sample(users, seed)));
        let items = self.training_set.items.len();
        let wider = job.ranks_without_times().then(|| sample(users_for_ranker(job, items)));
        let cohorts = sample(job.affordable_users(items).min(VALIDATION_USERS));
        let rankable: usize = cohorts[0].held_out.rankable().map(|(_, items)| items.len()).sum();
        if rankable == 0 && job.valid.is_some() {
            let why = "no row of `valid` can be ranked: each is a training row too, or has a user or item without one";
            return Err(gnn_recommend::Error::NothingHeldOut(why.into()).into());
        }
        Ok((rankable >= FEWEST_VALIDATION_ROWS).then(|| Validation::new(train, cohorts, job).widened(wider)))
    }

    /// The test rows of a model that has `learnt` from some, and whether they are those of a sample of users.
    pub fn test(&self, job: &Job, learnt: &Interactions) -> Result<(Vec<Cohort>, bool), Error> {
        let Some(test) = &job.test else { return Ok(self.own_test(job, learnt)) };
        let TrainingSet { users, items, .. } = self.training_set;
        let held_out = HeldOut::by_id(
            test,
            users,
            items,
            learnt.pattern(),
            &self.training_set.described(),
            job.repeat.then_some(&self.training_set.all),
        );
        if job.repeat && self.training_set.provenance.has_file(test) {
            let why = "the test file has just the rows of a training file; test on later rows";
            return Err(gnn_recommend::Error::NothingHeldOut(why.into()).into());
        }
        let held_out = held_out.hiding(learnt.disliked());
        held_out.check()?;
        let is_later = job.splitting().0 != SplitMethod::Random;
        let new =
            is_later.then(|| Cohort::of_new_ids(test, [users, items], learnt.pattern(), grouping_of(job)));
        Ok(self.sampled(job, by_weight(held_out, new.flatten()), usize::MAX))
    }

    /// The same, whatever file the job has.
    pub fn own_test(&self, job: &Job, learnt: &Interactions) -> (Vec<Cohort>, bool) {
        let most_users = (MOST_TEST_SCORES / self.training_set.items.len()).max(FEWEST_SAMPLED_TEST_USERS);
        self.sampled(job, self.cohorts(job, Part::Test, learnt), most_users)
    }

    /// With at most so many users, or fewer if the job's budget needs that, and whether that has left any out.
    fn sampled(&self, job: &Job, cohorts: Vec<Cohort>, most_users: usize) -> (Vec<Cohort>, bool) {
        let most_users = most_users.min(job.affordable_users(self.training_set.items.len()));
        let sample = |cohort: &Cohort| cohort.sample(most_users, self.seed.named("test users"));
        (cohorts.iter().map(sample).collect(), cohorts[0].held_out.counts().users > most_users)
    }
}

/// The known users first, unless hardly any come back.
fn by_weight(known: HeldOut, new: Option<Cohort>) -> Vec<Cohort> {
    let mut cohorts = Vec::from_iter([known.into()].into_iter().chain(new));
    if are_sessions(&cohorts) {
        cohorts.reverse();
    }
    cohorts
}

/// `cohorts` are the known users, and then any new ones.
pub(crate) fn are_sessions(cohorts: &[Cohort]) -> bool {
    cohorts.get(1).is_some_and(|new| new.size > SESSIONS * cohorts[0].size)
}

fn grouping_of(job: &Job) -> Grouping {
    Grouping { repeat: job.repeat, cuts_orders: job.cuts_orders }
}
