//! From the rows of a file, in its order, to a dataset.

use std::ops::Range;

use gnn_graph::Pattern;
use gnn_kernels::{SparseError, both, map_blocks, map_parts};

use super::collector::Collector;
use super::id_notes::crowd_note;
use super::sorted::{SORTED_TIES, has_sorted_ties, shuffle_ties};
use super::summary::SetAside;
use super::{ReadRules, id_notes, null_note};
use crate::error::counted;
use crate::interactions::{Feedback, Kind, Log, RowValues, Settlement, Shape, Verdict};
use crate::provenance::{Provenance, hash_of, hashes_of};
use crate::{Baskets, Dataset, Error, IdMap, Interactions, Pairs, ReadOptions, ReadSummary};

/// Fewer rows are not worth a second thread.
const LARGE: usize = 1 << 18;

/// The rows that say anything, in the order of the file.
pub(crate) struct Rows {
    pub users: IdMap,
    pub items: IdMap,
    pub pairs: Vec<(u32, u32)>,
    pub values: RowValues,
}

impl Rows {
    /// The rows as they stand.
    pub fn in_order(self, mut summary: ReadSummary) -> Result<Pairs, Error> {
        (summary.users, summary.items) = (self.users.len(), self.items.len());
        (summary.interactions, summary.rows) = (self.pairs.len(), self.pairs.len() + summary.set_aside());
        summary.require_rows(!self.pairs.is_empty())?;
        let Self { users, items, pairs, values } = self;
        summary.notes.extend(notes_on(&users, &items, &summary).0);
        // A row without a time is about the present.
        let latest = values.seconds.iter().copied().max();
        let time = |row: usize| values.seconds.get(row).copied().filter(|&time| time != i64::MIN).or(latest);
        let times = (0..pairs.len()).map(time).collect();
        Ok(Pairs { users, items, pairs, times, summary })
    }

    /// Settles each user's rows. `feedback` has no scale yet.
    pub fn into_dataset(
        mut self,
        feedback: Feedback,
        mut rules: ReadRules,
        options: &ReadOptions,
        mut summary: ReadSummary,
    ) -> Result<Dataset, Error> {
        summary.rows = self.pairs.len() + summary.set_aside();
        let own =
            Feedback { is_ordered: options.ordered, ..feedback }.scaled(self.values.ratings.iter().copied());
        let earlier = options.earlier.as_ref().and_then(|rules| rules.middle_rating);
        let feedback = Feedback { middle: earlier.filter(|_| own.may_have_scale()).or(own.middle), ..own };
        let likes = self.count_kinds(&feedback, &mut summary);
        if options.as_format_1 {
            self = self.surviving(&feedback)?;
        }
        // One time on all rows, such as that of the export, says less than their order.
        if options.ordered && options.earlier.is_none() && self.values.seconds.is_sorted_by(i64::eq) {
            (self.values.seconds, self.values.nanos) = Default::default();
        }
        (rules.middle_rating, rules.has_times) = (feedback.middle, !self.values.seconds.is_empty());
        let beginnings =
            if options.follows_earlier && !rules.has_times { self.running_digests() } else { Vec::new() };

        let ending = self.ending().filter(|_| !rules.has_times);

        let Self { users, items, pairs, values } = self;
        let (is_large, shape) = (pairs.len() >= LARGE, (users.len(), items.len()));
        let keeps_ties = options.ordered || options.every_row || options.as_format_1;
        let settle = || settled(shape, pairs, values, feedback, Some(&items).filter(|_| !keeps_ties));
        let (settled, (notes, has_null_user)) = both(is_large, settle, || notes_on(&users, &items, &summary));
        let (interactions, is_shuffled) = settled.map_err(|error| Error::in_file(&summary.source, error))?;
        let crowd = crowd_note(&users, interactions.pattern()).filter(|_| !has_null_user);
        summary.notes.extend(notes.into_iter().chain(crowd).chain(is_shuffled.then(|| SORTED_TIES.into())));

        let (liked, counts) = (interactions.pattern(), interactions.counts().unwrap_or_default());
        summary.duplicates = counts.iter().map(|&count| count as usize - 1).sum();
        summary.set_aside.returned = likes - interactions.len() - summary.duplicates;
        summary.interactions = interactions.len();
        summary.users = (0..liked.rows()).filter(|&user| !liked.row(user).is_empty()).count();
        summary.items = match summary.set_aside() {
            0 => items.len(),
            _ => liked.column_counts().into_iter().filter(|&count| count > 0).count(),
        };
        // A day's export may have only returns, or nothing at all.
        summary.require_rows(options.follows_earlier || !interactions.is_empty())?;
        let provenance = Provenance { rules, ending, ..Provenance::default() };
        Ok(Dataset {
            users,
            items,
            interactions,
            summary,
            catalogue: None,
            provenance,
            is_one_file: true,
            beginnings,
        })
    }

    /// Counts the rows that are no likes by themselves, and gives the number of the others.
    fn count_kinds(&self, feedback: &Feedback, summary: &mut ReadSummary) -> usize {
        let count = |rows: Range<usize>| {
            let mut aside = SetAside::default();
            for row in rows.map(|at| self.values.row(at, 0)) {
                *match (row.kind, feedback.verdict(&row)) {
                    (Kind::Return | Kind::Against, _) => &mut aside.returns,
                    (Kind::Cancelled | Kind::Undo, _) => &mut aside.cancelled,
                    (Kind::Dislike, _) => &mut aside.disliked,
                    (_, Verdict::Low) if feedback.min_rating.is_some() => &mut aside.below_min_rating,
                    (_, Verdict::Low) => &mut aside.rated_low,
                    (_, Verdict::Neutral) => &mut aside.not_taken,
                    (_, Verdict::Liked | Verdict::Unrated) => continue,
                } += 1;
            }
            aside
        };
        let (rows, earlier) = (self.values.kinds.len().max(self.values.ratings.len()), summary.set_aside());
        map_blocks(0..rows, LARGE, count).into_iter().for_each(|more| summary.set_aside.add(more));
        self.pairs.len() - (summary.set_aside() - earlier)
    }

    /// The digest of the last two rows.
    fn ending(&self) -> Option<u64> {
        let digest = |at: usize| {
            let (user, item) = self.pairs[at];
            self.values.row(at, item).digest(hash_of(self.users.id(user)), hash_of(self.items.id(item)))
        };
        let first = self.pairs.len().checked_sub(2)?;
        Some(digest(first).wrapping_add(digest(first + 1)))
    }

    /// For each row, the digest of the file up to it.
    fn running_digests(&self) -> Vec<u64> {
        let (users, items) = (hashes_of(&self.users), hashes_of(&self.items));
        let add = |sum: &mut u64, (at, &(user, item)): (usize, &(u32, u32))| {
            *sum = sum
                .wrapping_add(self.values.row(at, item).digest(users[user as usize], items[item as usize]));
            Some(*sum)
        };
        self.pairs.iter().enumerate().scan(0, add).collect()
    }

    /// Only the rows that are left with an `amount` above 0, and their ids.
    pub fn renumbered(self, amount: impl Fn(usize, f32) -> f32) -> Result<Self, Error> {
        let (mut ids, mut values, mut kept) = (Collector::default(), RowValues::default(), 0);
        for (at, &(user, item)) in self.pairs.iter().enumerate() {
            let mut row = self.values.row(at, item);
            row.amount = amount(at, row.amount);
            if row.amount > 0.0 {
                ids.push(self.users.id(user), self.items.id(item))?;
                values.put(kept, &row);
                kept += 1;
            }
        }
        Ok(Self { values, ..ids.finish()? })
    }

    /// The rows that a checkpoint of format 1 has learnt from. Its weights have no place for the ids of any others.
    fn surviving(self, feedback: &Feedback) -> Result<Self, Error> {
        let row = |at: usize| self.values.row(at, self.pairs[at].1);
        let counts = |&at: &usize| row(at).kind.is_return() || feedback.likes(&row(at));
        let mut order = Vec::from_iter((0..self.pairs.len()).filter(counts));
        order.sort_by_key(|&at| (self.pairs[at].0, row(at).time));
        let (mut left, mut settlement) = (vec![0.0; self.pairs.len()], Settlement::default());
        for own in order.chunk_by(|&one, &other| self.pairs[one].0 == self.pairs[other].0) {
            settlement.settle(&Vec::from_iter(own.iter().map(|&at| row(at))), feedback);
            own.iter().zip(&settlement.left).for_each(|(&at, &amount)| left[at] = amount);
        }
        self.renumbered(|at, _| left[at])
    }
}

/// The interactions of some rows among so many users and items, and whether their ties were shuffled for following these `ids`.
fn settled(
    (users, items): (usize, usize),
    pairs: Vec<(u32, u32)>,
    values: RowValues,
    feedback: Feedback,
    ids: Option<&IdMap>,
) -> Result<(Interactions, bool), SparseError> {
    if values.is_empty() && !feedback.is_ordered {
        let (pattern, counts) = Pattern::counted((users, items), pairs)?;
        let log = Some(Default::default());
        return Ok((Interactions { counts, feedback, log, ..Interactions::new(pattern) }, false));
    }
    let earliest_in = |times: &[i64]| times.iter().copied().filter(|&time| time != i64::MIN).min();
    let earliest = map_parts(values.seconds.chunks(LARGE).collect(), earliest_in).into_iter().flatten().min();
    let shape = Shape { users, items, earliest, is_rated: !values.ratings.is_empty(), feedback };
    let log = Log::grouped(users, pairs, values);
    let shuffles = earliest.and(ids).is_some_and(|ids| has_sorted_ties(&log, users, ids));
    let interactions = Interactions::of_histories(shape, true, |user, history| {
        history.rows.extend(log.rows(user));
        shape.sort(&mut history.rows);
        if shuffles {
            shuffle_ties(user, &mut history.rows);
        }
    });
    Ok((interactions, shuffles))
}

/// The notes on the ids, and whether one is about a user that may stand for all unknown ones.
fn notes_on(users: &IdMap, items: &IdMap, summary: &ReadSummary) -> (Vec<String>, bool) {
    let mut notes = Vec::new();
    if summary.columns.order.is_some() {
        let guests = users.iter().filter(|id| id.starts_with(Baskets::GUEST)).count();
        let note = format!("{} of guests, with a user for each", counted(guests, "order"));
        notes.extend((guests > 0).then_some(note));
    }
    notes.extend(id_notes(&[users, items]));
    let null_user = null_note(users, "user", "name it with `guest`");
    notes.extend(null_user.iter().cloned().chain(null_note(items, "item", "leave its rows out")));
    (notes, null_user.is_some())
}
