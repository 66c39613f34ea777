//! Cross-validation, for a job whose own validation rows are too few to choose by.

use std::sync::Arc;

use gnn_data::Interactions;
use gnn_graph::Pattern;
use gnn_recommend::HeldOut;

use crate::session::Session;
use crate::validation::Validation;

const FOLDS: u64 = 10;
/// With fewer held-out rows in all folds together, the best score is mostly luck.
const FEWEST_ROWS: usize = 50;
/// No further fold is made after so many.
const ENOUGH_ROWS: usize = 1000;
const MOST_USERS: usize = 3000;

/// Folds of the rows that the session is about to fit; none if even those are too few.
pub(crate) fn folds(session: &Session, rows: &Pattern) -> Vec<Validation> {
    let (repeat, seed) = (session.job.repeat, session.seed.named("cross-validation"));
    let all = session.values.clone().unwrap_or_else(|| Arc::new(Interactions::new(rows.clone())));
    // Repeats are dealt out by occasion, and what a user touched at one time stays together.
    let fold_of = |user: usize, entry: usize, nth: usize| {
        let of_pair = seed.at(entry as u64);
        let place = match repeat.then(|| all.times_of(entry).nth(nth)) {
            None => of_pair,
            Some(Some(time)) => seed.at(user as u64).at(time as u64),
            Some(None) => of_pair.at(nth as u64),
        };
        place.value() % FOLDS
    };
    let (mut folds, mut count) = (Vec::new(), 0);
    for fold in 0..FOLDS {
        let [train, held] = [false, true].map(|is_held| {
            all.select_occasions(|user, entry, nth| (fold_of(user, entry, nth) == fold) == is_held)
        });
        let held = HeldOut::new_with(held.pattern(), train.pattern(), &session.pool.described(), repeat);
        let validation = Validation::new(train.pattern().clone(), held, repeat).sample(MOST_USERS, seed);
        let rankable: usize = validation.cases().map(|(_, items)| items.len()).sum();
        if rankable > 0 {
            folds.push(Validation { values: session.values.is_some().then(|| train.into()), ..validation });
        }
        count += rankable;
        if count >= ENOUGH_ROWS {
            break;
        }
    }
    if count < FEWEST_ROWS { Vec::new() } else { folds }
}

/// Lets `work` fit a fold's training rows.
pub(crate) fn on_fold<T>(
    session: &mut Session,
    fold: &Validation,
    work: impl FnOnce(&mut Session) -> T,
) -> T {
    let whole = std::mem::replace(&mut session.values, fold.values.clone());
    let result = work(session);
    session.values = whole;
    result
}
