use std::sync::Arc;

use gnn_data::{Dataset, IdMap, Interactions};
use gnn_graph::{Item, Pattern, Seed, User};
use serde::Serialize;

use crate::Error;

/// Rows to judge a recommender by, sorted by whether it could have ranked them.
#[derive(Clone, Debug)]
pub struct HeldOut {
    pub(crate) cases: Vec<Case>,
    already_seen: usize,
    /// What the users disliked in the training rows.
    pub(crate) disliked: Option<Arc<Pattern>>,
}

/// One user's held-out rows.
#[derive(Clone, Debug)]
pub(crate) struct Case {
    /// The user's row among the held-out rows, whose ids may not be the recommender's.
    pub row: u32,
    /// `None` if the recommender has not learnt about the user.
    pub user: Option<User>,
    /// The items that can be ranked, ascending.
    pub items: Vec<Item>,
    /// The rows that cannot, because the user or the item is unknown.
    pub unknown: usize,
}

/// How many held-out rows there are of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldOutCounts {
    /// The users that the metrics average over: those with a held-out row.
    pub users: usize,
    /// The rows judged, those with unknown ids included.
    pub rows: usize,
    /// Users without a training row.
    pub unknown_users: usize,
    /// The rows of those users. In a ranking they count as misses.
    pub unknown_user_rows: usize,
    /// Known users' rows whose item has no training row, nor attributes that the job learns from. In a ranking they count as misses.
    pub unknown_item_rows: usize,
    /// Rows left out because they are training rows too. With repeats, only the very same rows are.
    pub already_seen_rows: usize,
}

impl HeldOut {
    /// Held-out rows with the indices of `seen`, the training rows. A user or item without one is unknown.
    pub fn new(rows: &Pattern, seen: &Pattern) -> Self {
        Self::new_with(rows, seen, &[], false)
    }

    /// The same, where the items that are `described` can be ranked without a training row, and with `repeat` a training
    /// row can be held out too.
    pub fn new_with(rows: &Pattern, seen: &Pattern, described: &[bool], repeat: bool) -> Self {
        Self::translated(rows, seen, described, Some, Some, |_, _| move |_| repeat)
    }

    /// Held-out rows with ids of their own, matched by text to the ids of the training rows. With `repeats_of`, which are those
    /// rows in full, a pair can be held out again, unless each of its rows is one of them by its time or order.
    pub fn by_id(
        data: &Dataset,
        users: &IdMap,
        items: &IdMap,
        seen: &Pattern,
        described: &[bool],
        repeats_of: Option<&Interactions>,
    ) -> Self {
        let item_indices: Vec<_> =
            (0..data.items().len() as u32).map(|at| items.index(data.items().id(at))).collect();
        let user_index = |row| users.index(data.users().id(row));
        let (rows, item_index) = (data.interactions(), |column: u32| item_indices[column as usize]);
        Self::translated(rows.pattern(), seen, described, user_index, item_index, |row, user| {
            let again =
                repeats_of.map(|stored| rows.items_beyond(User(row), (stored, User(user)), item_index));
            move |column| again.as_ref().is_some_and(|again| again.binary_search(&column).is_ok())
        })
    }

    /// `repeats` gives, for a row and its user, whether a column is a new repeat.
    pub(crate) fn translated<F: Fn(u32) -> bool>(
        rows: &Pattern,
        seen: &Pattern,
        described: &[bool],
        user_index: impl Fn(u32) -> Option<u32>,
        item_index: impl Fn(u32) -> Option<u32>,
        repeats: impl Fn(u32, u32) -> F,
    ) -> Self {
        let popularity = seen.column_counts();
        let is_known_item = |item: &u32| {
            popularity.get(*item as usize).is_some_and(|&count| count > 0)
                || described.get(*item as usize) == Some(&true)
        };
        let mut held_out = Self { cases: Vec::new(), already_seen: 0, disliked: None };
        for row in 0..rows.rows() as u32 {
            let user = user_index(row).filter(|&user| !seen.row(user as usize).is_empty());
            let mut case = Case { row, user: user.map(User), items: Vec::new(), unknown: 0 };
            let is_repeat = user.map(|user| repeats(row, user));
            let is_repeat = |column| is_repeat.as_ref().is_some_and(|is_repeat| is_repeat(column));
            for &column in rows.row(row as usize) {
                match user.zip(item_index(column).filter(is_known_item)) {
                    Some((user, item)) if seen.contains(user, item) && !is_repeat(column) => {
                        held_out.already_seen += 1
                    }
                    Some((_, item)) => case.items.push(Item(item)),
                    None => case.unknown += 1,
                }
            }
            case.items.sort_unstable();
            if case.items.len() + case.unknown > 0 {
                held_out.cases.push(case);
            }
        }
        held_out
    }

    /// Leaves the pairs that were [disliked](gnn_data::Interactions::disliked) in the training rows out of every ranking, as lists do.
    #[must_use]
    pub fn hiding(mut self, disliked: Option<&Pattern>) -> Self {
        let Some(disliked) = disliked else { return self };
        for Case { user, items, .. } in &mut self.cases {
            let is_hidden = |item: &mut Item| user.is_some_and(|user| disliked.contains(user.0, item.0));
            self.already_seen += items.extract_if(.., is_hidden).count();
        }
        self.cases.retain(|case| case.items.len() + case.unknown > 0);
        Self { disliked: Some(disliked.clone().into()), ..self }
    }

    /// Without the rows of unknown users.
    #[must_use]
    pub fn of_known_users(mut self) -> Self {
        self.cases.retain(|case| case.user.is_some());
        self
    }

    /// The rows of at most `users` users, drawn uniformly.
    #[must_use]
    pub fn sample(&self, users: usize, seed: Seed) -> Self {
        let all = self.cases.len();
        let mut chosen = rand::seq::index::sample(&mut seed.random(), all, users.min(all)).into_vec();
        chosen.sort_unstable();
        let cases = chosen.into_iter().map(|case| self.cases[case].clone()).collect();
        Self { cases, disliked: self.disliked.clone(), ..*self }
    }

    /// Each known user with the held-out items that can be ranked, if there are any.
    pub fn rankable(&self) -> impl Iterator<Item = (User, &[Item])> {
        self.cases
            .iter()
            .filter(|case| !case.items.is_empty())
            .filter_map(|case| Some((case.user?, &*case.items)))
    }

    /// Whether there is anything to judge; [`evaluate`](crate::evaluate) asks too, but a caller may want to
    /// know before training.
    pub fn check(&self) -> Result<(), Error> {
        let reason = match (self.cases.is_empty(), self.already_seen) {
            (false, _) => return Ok(()),
            (true, 0) => "no rows are held out".into(),
            (true, rows) => format!(
                "all {rows} test rows are training rows too; test on rows that the model has not seen (later repeats count under `repeat`)"
            ),
        };
        Err(Error::NothingHeldOut(reason))
    }

    /// The number of rows of each kind.
    pub fn counts(&self) -> HeldOutCounts {
        let mut counts = HeldOutCounts {
            users: self.cases.len(),
            already_seen_rows: self.already_seen,
            ..Default::default()
        };
        for case in &self.cases {
            counts.rows += case.items.len() + case.unknown;
            if case.user.is_some() {
                counts.unknown_item_rows += case.unknown;
            } else {
                counts.unknown_users += 1;
                counts.unknown_user_rows += case.unknown;
            }
        }
        counts
    }
}
