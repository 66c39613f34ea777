//! Takes rows one at a time or in blocks, and numbers their ids in batches, on the pool's threads while the next batch is read.

use std::iter::zip;
use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use gnn_kernels::{both, map_parts};
use rayon::Yield;

use super::numbering::Numbering;
use super::rows::Rows;
use crate::Error;
use crate::id_map::{Ids, Strings, check_id};

/// The rows that one thread looks up at a time.
const BLOCK: usize = 1 << 12;
const BATCH: usize = 1 << 17;

/// The users and the items of some rows, or the two ends of some edges.
type Block = [Ids; 2];

#[derive(Default)]
pub(crate) struct Collector {
    batch: Vec<Block>,
    /// The rows in all its blocks but the last, which may still grow.
    waiting: usize,
    /// Empty while the pool has it.
    numbered: Numbered,
    pending: Option<Receiver<thread::Result<Result<Numbered, Error>>>>,
}

#[derive(Default)]
struct Numbered {
    /// Of the users and of the items.
    numberings: [Numbering; 2],
    /// Whether the first serves both sides, as for nodes.
    is_shared: bool,
    pairs: Vec<(u32, u32)>,
    /// Those of the last batch, which are added while the next is looked up.
    latest: Vec<Vec<(u32, u32)>>,
}

impl Collector {
    /// For edges. Both ends are numbered together, and [`finish`](Self::finish) gives the nodes as the users.
    pub fn of_nodes() -> Self {
        Self { numbered: Numbered { is_shared: true, ..Numbered::default() }, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, user: &str, item: &str) -> Result<(), Error> {
        check_id(user)?;
        check_id(item)?;
        match self.batch.last_mut() {
            Some([Ids::Texts(users), Ids::Texts(items)]) if users.len() < BLOCK => {
                users.push(user);
                items.push(item);
                Ok(())
            }
            _ => self.push_block([user, item].map(|id| Ids::Texts(Strings::from_iter([id])))),
        }
    }

    /// The same with the digits of a user and an item.
    #[inline]
    pub fn push_integers(&mut self, [user, item]: [i64; 2]) -> Result<(), Error> {
        match self.batch.last_mut() {
            Some([Ids::Integers(users), Ids::Integers(items)]) if users.len() < BLOCK => {
                users.push(user);
                items.push(item);
                Ok(())
            }
            _ => self.push_block([user, item].map(|id| Ids::Integers(vec![id]))),
        }
    }

    /// The same for many rows, whose ids have been checked.
    pub fn push_block(&mut self, block: Block) -> Result<(), Error> {
        self.waiting += self.batch.last().map_or(0, |last| last[0].len());
        if self.waiting >= BATCH {
            self.hand_over()?;
        }
        self.batch.push(block);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Rows, Error> {
        let Numbered { numberings: [users, items], is_shared, mut pairs, latest } =
            self.take_back()?.with(self.batch)?;
        pairs.extend(latest.into_iter().flatten());
        let ((users, user_at), (items, item_at)) =
            both(pairs.len() > BLOCK, || users.into_map(), || items.into_map());
        let item_at = if is_shared { user_at.clone() } else { item_at };
        user_at.inspect(|at| pairs.iter_mut().for_each(|pair| pair.0 = at[pair.0 as usize]));
        item_at.inspect(|at| pairs.iter_mut().for_each(|pair| pair.1 = at[pair.1 as usize]));
        Ok(Rows { users, items, pairs, values: Default::default() })
    }

    fn hand_over(&mut self) -> Result<(), Error> {
        let (numbered, batch) = (self.take_back()?, take(&mut self.batch));
        self.waiting = 0;
        if rayon::current_num_threads() > 1 {
            let (sender, receiver) = channel();
            rayon::spawn(move || _ = sender.send(catch_unwind(AssertUnwindSafe(|| numbered.with(batch)))));
            self.pending = Some(receiver);
        } else {
            self.numbered = numbered.with(batch)?;
        }
        Ok(())
    }

    fn take_back(&mut self) -> Result<Numbered, Error> {
        let Some(receiver) = self.pending.take() else { return Ok(take(&mut self.numbered)) };
        let result = loop {
            match receiver.try_recv() {
                Ok(result) => break result,
                // A thread of the pool must work while it can, since the task may be in its own queue.
                Err(_) if rayon::yield_now() == Some(Yield::Executed) => {}
                Err(_) => break receiver.recv().expect("the task sends its result"),
            }
        };
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Numbered {
    fn with(mut self, batch: Vec<Block>) -> Result<Self, Error> {
        let Self { numberings, is_shared, pairs, latest } = &mut self;
        let earlier = take(latest);
        let add_earlier = || earlier.into_iter().for_each(|block| pairs.extend(block));
        let is_large = batch.len() > 1;
        let number =
            || if *is_shared { together(&mut numberings[0], batch) } else { apart(numberings, batch) };
        *latest = both(is_large, number, add_earlier).0?;
        Ok(self)
    }
}

/// Each block's pairs, where users and items have numbers of their own.
fn apart(numberings: &mut [Numbering; 2], batch: Vec<Block>) -> Result<Vec<Vec<(u32, u32)>>, Error> {
    let look_up = |[users, items]: Block| (numberings[0].look_up(users), numberings[1].look_up(items));
    let (mut users, mut items): (Vec<_>, Vec<_>) = map_parts(batch, look_up).into_iter().unzip();
    let [of_users, of_items] = numberings;
    let results = both(users.len() > 1, || of_users.complete(&mut users), || of_items.complete(&mut items));
    results.0.and(results.1)?;
    Ok(map_parts(zip(users, items).collect(), |(users, items)| zip(users.indices, items.indices).collect()))
}

/// The same where all ids are numbered together, row by row.
fn together(numbering: &mut Numbering, batch: Vec<Block>) -> Result<Vec<Vec<(u32, u32)>>, Error> {
    let look_up = |block: Block| {
        let mut ids = Strings::default();
        (0..block[0].len()).for_each(|row| block.iter().for_each(|side| side.spell(row, &mut ids)));
        numbering.look_up(Ids::Texts(ids))
    };
    let mut lookups = map_parts(batch, look_up);
    numbering.complete(&mut lookups)?;
    Ok(map_parts(lookups, |ends| ends.indices.as_chunks().0.iter().map(|&[from, to]| (from, to)).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::IdMap;

    #[test]
    fn rows_are_numbered_as_by_a_plain_map_on_any_threads() {
        // Users come in runs, and are small integers. Items are also large and negative ones. Every other stretch of rows is text.
        let item = |row: i64| [row * row % 9973, row * 7919 % 400_009, row % 999 * 1_000_000_007, -(row % 5)];
        let rows = Vec::from_iter(
            (0..3 * BATCH as i64).map(|row| [row / 3 * 7 % 70_001, item(row)[row as usize % 4]]),
        );
        let [mut users, mut items] = [IdMap::new(), IdMap::new()];
        let number = |[user, item]: [String; 2]| (users.intern(&user).unwrap(), items.intern(&item).unwrap());
        let pairs = Vec::from_iter(rows.iter().map(|ids| ids.map(|id| id.to_string())).map(number));
        let collect = || {
            let mut collector = Collector::default();
            for (row, &[user, item]) in rows.iter().enumerate() {
                match row / 50_000 % 2 {
                    0 => collector.push_integers([user, item]).unwrap(),
                    _ => collector.push(&user.to_string(), &item.to_string()).unwrap(),
                }
            }
            collector.finish().unwrap()
        };
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for found in [collect(), pool(1).install(collect), pool(3).install(collect)] {
            assert!((&found.users, &found.items, &found.pairs) == (&users, &items, &pairs));
        }
    }

    #[test]
    fn both_ends_of_edges_share_their_numbers() {
        // `7.0` is a spelling of `7`.
        let ends = |row: usize| [format!("{}.0", row / 3 * 7 % 70_001), (row * 7919 % 200_003).to_string()];
        let (mut nodes, mut collector, mut pairs) = (IdMap::new(), Collector::of_nodes(), Vec::new());
        for [from, to] in (0..2 * BATCH + 9).map(ends) {
            pairs.push((nodes.intern(&from).unwrap(), nodes.intern(&to).unwrap()));
            collector.push(&from, &to).unwrap();
        }
        let found = collector.finish().unwrap();
        assert!((found.users, found.pairs) == (nodes, pairs));
    }
}
