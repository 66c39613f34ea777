//! Makes interactions from each user's rows.

use std::ops::Range;

use gnn_graph::Pattern;
use gnn_kernels::map_blocks;

use super::entry::{Entry, Shape};
use super::log::{Log, put};
use super::row::{Kind, Row, sort_history};
use super::settle::Settlement;
use super::{Interactions, Repeat, repeats_of};

/// A thread settles about so many rows at a time, of at most so many users.
const BLOCK_ROWS: usize = 8192;
const BLOCK_USERS: usize = 512;
/// So many blocks wait to be joined.
const BLOCKS: usize = 32;

/// One user's rows, for [`Interactions::of_histories`].
#[derive(Default)]
pub(crate) struct History {
    /// In [their stored order](Shape::sort).
    pub rows: Vec<Row>,
    /// For each row, whether it may become an interaction. The others only act on those. Empty if all may.
    pub wanted: Vec<bool>,
}

/// What some users' rows came to.
#[derive(Default)]
struct Block {
    entries: Vec<Entry>,
    repeats: Vec<Repeat>,
    disliked: Vec<u32>,
    logged: Vec<Row>,
    /// Where each user's entries, disliked items and logged rows end.
    ends: Vec<[usize; 3]>,
}

impl Interactions {
    /// The interactions of the rows that `fill` gives for each user. They have a log if they are to `keep_rows`.
    pub(crate) fn of_histories(
        shape: Shape,
        keep_rows: bool,
        fill: impl Fn(usize, &mut History) + Sync,
    ) -> Self {
        let settle = |users: Range<usize>| {
            let (mut block, mut history, mut settlement, mut spare) = Default::default();
            for user in users {
                let History { rows, wanted } = &mut history;
                rows.clear();
                wanted.clear();
                fill(user, &mut history);
                Block::push(&mut block, &history, &mut settlement, &shape, keep_rows.then_some(&mut spare));
            }
            block
        };
        let mut builder = Builder::new(shape);
        let mut log = Log::default();
        let mut join = |blocks: &[Block]| blocks.iter().for_each(|block| builder.push_block(block, &mut log));
        let (mut waiting, mut users) = (Vec::new(), 0..0);
        // A small job is one block, which starts no threads.
        let mut size = if shape.users <= BLOCK_USERS { BLOCK_USERS } else { BLOCK_USERS / BLOCKS };
        while users.end < shape.users {
            users = users.end..shape.users.min(users.end + BLOCKS * size);
            let settled = || map_blocks(users.clone(), size, settle);
            waiting = if waiting.is_empty() { settled() } else { rayon::join(|| join(&waiting), settled).1 };
            // The next users are taken to have as many rows as these.
            let rows: usize = waiting.iter().map(|block| block.entries.len() + block.logged.len()).sum();
            size = (BLOCK_ROWS * users.len() / rows.max(1)).clamp(1, BLOCK_USERS);
        }
        join(&waiting);
        Self { log: keep_rows.then(|| log.into()), ..builder.finish() }
    }
}

impl Block {
    /// With a `spare` buffer, the user's rows are logged. Those of liked items are left out if they all follow from the entries.
    fn push(
        &mut self,
        History { rows, wanted }: &History,
        settlement: &mut Settlement,
        shape: &Shape,
        spare: Option<&mut Vec<Row>>,
    ) {
        settlement.settle(rows, &shape.feedback);
        let (first, is_wanted) = (self.entries.len(), |at: usize| wanted.get(at) != Some(&false));
        for pair in settlement.pairs() {
            let likes = pair.filter(|&at| settlement.left[at] > 0.0 && is_wanted(at));
            let likes = likes.map(|at| (&rows[at], settlement.left[at]));
            let entry = Entry::of_rows(likes, shape, self.entries.len(), &mut self.repeats);
            self.entries.extend(entry);
        }
        self.disliked.extend(&settlement.disliked);
        if let Some(expanded) = spare {
            let own = (0..rows.len()).filter(|&at| is_wanted(at)).map(|at| rows[at]);
            let entries = &self.entries[first..];
            let unliked = own
                .clone()
                .filter(|row| entries.binary_search_by_key(&row.item, |entry| entry.item).is_err());
            expanded.clear();
            if rows.iter().all(|row| row.order == 0) {
                for (at, entry) in (first..).zip(entries) {
                    entry.expand(repeats_of(&self.repeats, at), Kind::Like, &shape.feedback, expanded);
                }
                expanded.extend(unliked.clone());
                sort_history(expanded, shape.earliest.is_some());
            }
            if own.clone().eq(expanded.iter().copied()) {
                self.logged.extend(unliked);
            } else {
                self.logged.extend(own);
            }
        }
        self.ends.push([self.entries.len(), self.disliked.len(), self.logged.len()]);
    }
}

/// Collects entries, user by user and in item order.
pub(super) struct Builder {
    shape: Shape,
    offsets: Vec<usize>,
    items: Vec<u32>,
    times: Vec<i64>,
    ratings: Vec<f32>,
    counts: Vec<u32>,
    /// NaN stands for the usual amount.
    amounts: Vec<f32>,
    repeats: Vec<Repeat>,
    disliked_offsets: Vec<usize>,
    disliked: Vec<u32>,
}

impl Builder {
    pub fn new(shape: Shape) -> Self {
        let (items, times, ratings, counts, amounts, repeats, disliked) = Default::default();
        let (offsets, disliked_offsets) = (vec![0], vec![0]);
        Self { shape, offsets, items, times, ratings, counts, amounts, repeats, disliked_offsets, disliked }
    }

    #[inline]
    pub fn push(&mut self, Entry { item, time, rating, count, amount }: Entry, later: &[Repeat]) {
        let at = self.items.len();
        self.items.push(item);
        self.times.extend(time.filter(|_| self.shape.earliest.is_some()));
        self.ratings.extend(rating.filter(|_| self.shape.is_rated));
        put(&mut self.counts, at, (count != 1).then_some(count), 1);
        let usual = Entry::usual_amount(rating, count);
        put(&mut self.amounts, at, (amount != usual).then_some(amount), f32::NAN);
        if self.shape.earliest.is_some() {
            self.repeats.extend(later.iter().map(|&(_, time, amount)| (at, time, amount)));
        }
    }

    /// The `disliked` items rise.
    pub fn end_user(&mut self, disliked: impl Iterator<Item = u32>) {
        self.disliked.extend(disliked);
        self.disliked_offsets.push(self.disliked.len());
        self.offsets.push(self.items.len());
    }

    fn push_block(&mut self, block: &Block, log: &mut Log) {
        let (mut starts, mut later) = ([0; 3], &block.repeats[..]);
        for &ends in &block.ends {
            let [entries, disliked, logged] = [0, 1, 2].map(|list| starts[list]..ends[list]);
            for at in entries {
                let own;
                (own, later) = later.split_at(later.iter().take_while(|repeat| repeat.0 == at).count());
                self.push(block.entries[at], own);
            }
            log.push(self.offsets.len() - 1, &block.logged[logged]);
            self.end_user(block.disliked[disliked].iter().copied());
            starts = ends;
        }
    }

    pub fn finish(self) -> Interactions {
        let Self {
            shape,
            offsets,
            items,
            times,
            ratings,
            mut counts,
            mut amounts,
            repeats,
            disliked_offsets,
            disliked,
        } = self;
        let (size, entries) = ((shape.users, shape.items), items.len());
        counts.resize(if counts.is_empty() { 0 } else { entries }, 1);
        amounts.resize(if amounts.is_empty() { 0 } else { entries }, f32::NAN);
        for (at, amount) in amounts.iter_mut().enumerate().filter(|(_, amount)| amount.is_nan()) {
            *amount = Entry::usual_amount(ratings.get(at).copied(), counts.get(at).copied().unwrap_or(1));
        }
        let pattern = |offsets, items: Vec<u32>| {
            let values = vec![(); items.len()];
            Pattern::from_parts(size, offsets, items, values).expect("items rise in a row")
        };
        Interactions {
            pattern: pattern(offsets, items),
            times: shape.earliest.map(|_| times),
            ratings: shape.is_rated.then_some(ratings),
            counts: (!counts.is_empty()).then_some(counts),
            amounts: (!amounts.is_empty()).then_some(amounts),
            repeats,
            disliked: (!disliked.is_empty()).then(|| pattern(disliked_offsets, disliked)),
            feedback: shape.feedback,
            log: None,
        }
    }
}
