//! Cross-validation, for a job whose own validation rows are too few to choose by.

use gnn_data::{Grouping, Holdout, Interactions, Part};
use gnn_recommend::HeldOut;

use crate::session::Session;
use crate::validation::Validation;

const FOLDS: usize = 10;
/// With fewer held-out rows in all folds together, the best score is mostly luck.
const FEWEST_ROWS: usize = 50;
/// No further fold is made after so many.
const ENOUGH_ROWS: usize = 1000;
const MOST_USERS: usize = 3000;

/// Folds of the rows that the session is about to fit; none if even those are too few.
pub(crate) fn folds(session: &Session) -> Vec<Validation> {
    let Some(rows) = &session.values else { return Vec::new() };
    // Where hardly anyone orders twice, parts of orders are all there is to choose by.
    let groupings = [session.job.cuts_orders, true]
        .map(|cuts_orders| Grouping { repeat: session.job.repeat, cuts_orders });
    groupings.into_iter().find_map(|grouping| dealt(session, rows, grouping)).unwrap_or_default()
}

fn dealt(session: &Session, rows: &Interactions, grouping: Grouping) -> Option<Vec<Validation>> {
    let (job, seed) = (session.job, session.seed.named("cross-validation"));
    let (mut folds, mut count) = (Vec::new(), 0);
    for fold in 0..FOLDS {
        let mut holdout = Holdout::new(rows);
        holdout.deal_fold(FOLDS, fold, grouping, seed).ok()?;
        let [train, held] =
            [Part::Train, Part::Test].map(|part| holdout.select(part..=part, job.reads_sequences()));
        let held =
            HeldOut::new_with(held.pattern(), train.pattern(), &session.training_set.described(), job.repeat);
        let held = held.hiding(train.disliked()).sample(MOST_USERS, seed);
        let rankable: usize = held.rankable().map(|(_, items)| items.len()).sum();
        folds.extend((rankable > 0).then(|| Validation::new(train, vec![held.into()], job)));
        count += rankable;
        if count >= ENOUGH_ROWS {
            break;
        }
    }
    (count >= FEWEST_ROWS).then_some(folds)
}

/// Lets `work` fit a fold's training rows.
pub(crate) fn on_fold<T>(
    session: &mut Session,
    fold: &Validation,
    work: impl FnOnce(&mut Session) -> T,
) -> T {
    let whole = std::mem::replace(&mut session.values, fold.values());
    let result = work(session);
    session.values = whole;
    result
}
