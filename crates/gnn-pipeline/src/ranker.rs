//! The trees of `auto`. Their features come from before a cut in time, and their labels from after it.

use gnn_embed::boosting::{self, Case};
use gnn_graph::{Item, Seed, User};
use gnn_kernels::TopK;
use gnn_recommend::{Candidates, HeldOut, Ranker, Trees};

use crate::comparison_row::mean_and_interval;
use crate::session::Session;
use crate::validation::{CUTOFF, list_score};

/// On a later cut of four public sets, 100 to 400 trees ranked about alike.
const TREES: usize = 150;
/// With fewer users who have a hit among their candidates, trees learn mostly noise.
const FEWEST_USERS: usize = 50;
/// No further users are taken from a cut after so many, which bounds the work.
const ENOUGH_USERS: usize = 3000;
/// One user in so many is held out, to compare the trees with the blend.
const FOLDS: usize = 4;

/// Trees, and the cases that they were fitted to, unless they come from a saved model.
#[derive(Default)]
pub(crate) struct Boosted {
    pub trees: Trees,
    cases: Vec<Case>,
}

/// A user with a hit among their candidates.
struct Example<'a> {
    user: User,
    candidates: Candidates,
    held: &'a [Item],
}

impl Boosted {
    pub fn stored(trees: Trees) -> Self {
        Self { trees, cases: Vec::new() }
    }

    /// For a first stage that has learnt from the rows before `later`. It has no trees if the blend alone is better, and a note says
    /// which.
    pub fn fit(session: &mut Session, first_stage: &Ranker, later: &HeldOut) -> Self {
        let seed = session.seed.named("ranker");
        let examples = Vec::from_iter(examples(first_stage, later, seed));
        if examples.len() < FEWEST_USERS {
            session.observer.note("auto: too few users come back to fit a ranker, so this is a blend");
            return Self::default();
        }
        let cases = Vec::from_iter(examples.iter().map(Example::case));
        let held_out = examples.len() / FOLDS;
        let trial = boosting::fit(&cases[held_out..], TREES, seed);
        let (gain, interval) = mean_and_interval(&Vec::from_iter(
            examples[..held_out].iter().map(|example| example.gain(&trial)),
        ));
        // The blend's weights were chosen on these very users, so a tie speaks for the trees.
        if gain + interval / 2.0 < 0.0 {
            session
                .observer
                .note("auto: a ranker does worse than the blend on held-out users, so this is a blend");
            return Self::default();
        }
        session.observer.note(&format!("auto: a ranker has learnt from {} users", cases.len()));
        Self { trees: boosting::fit(&cases, TREES, seed), cases }
    }

    /// Learns from one more cut too. What makes a hit drifts, so the latest cut tells most about the next.
    pub fn add_cut(&mut self, first_stage: &Ranker, later: &HeldOut, seed: Seed) {
        if !self.cases.is_empty() {
            let seed = seed.named("ranker");
            self.cases.extend(examples(first_stage, later, seed).map(|example| example.case()));
            self.trees = boosting::fit(&std::mem::take(&mut self.cases), TREES, seed);
        }
    }
}

impl Example<'_> {
    fn case(&self) -> Case {
        let hits = Vec::from_iter(self.candidates.items.iter().map(|item| self.held.contains(item)));
        Case::new(&self.candidates.features, &hits, self.user.index())
    }

    /// The validation score of the trees' list, less that of the blend's.
    fn gain(&self, trees: &Trees) -> f64 {
        let Candidates { items, features, .. } = &self.candidates;
        let mut list = Vec::from_iter(items.iter().map(|item| item.0).zip(trees.predict(features)));
        list.sort_unstable_by(TopK::best_first);
        let of_trees = list_score(list.into_iter().take(CUTOFF).map(|best| Item(best.0)), self.held);
        of_trees - list_score(items.iter().copied().take(CUTOFF), self.held)
    }
}

/// In random order.
fn examples<'a>(ranker: &Ranker, later: &'a HeldOut, seed: Seed) -> impl Iterator<Item = Example<'a>> {
    const AT_ONCE: usize = 1024;
    let mut users = Vec::from_iter(later.rankable());
    users.sort_by_key(|(user, _)| seed.at(user.0.into()).value());
    users.truncate(4 * ENOUGH_USERS);
    let starts = (0..users.len()).step_by(AT_ONCE);
    let from = move |start: usize| {
        let (chunk, held): (Vec<User>, Vec<&[Item]>) = users[start..].iter().take(AT_ONCE).copied().unzip();
        let all = ranker.candidates(&chunk).into_iter().zip(chunk).zip(held);
        all.map(|((candidates, user), held)| Example { user, candidates, held })
    };
    let has_hit = |example: &Example| example.candidates.items.iter().any(|item| example.held.contains(item));
    starts.flat_map(from).filter(has_hit).take(ENOUGH_USERS)
}
