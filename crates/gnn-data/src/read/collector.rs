//! Takes rows one at a time, and numbers their ids in batches, on another thread while the next batch is read.

use std::iter::zip;
use std::mem::take;
use std::panic::resume_unwind;
use std::thread::{self, JoinHandle};

use super::numbering::Numbering;
use super::rows::Rows;
use crate::Error;
use crate::id_map::{Strings, check_id};

const BATCH: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Collector {
    batch: Batch,
    /// Empty while the worker has it.
    numbered: Numbered,
    worker: Option<JoinHandle<Result<Numbered, Error>>>,
}

/// The users and items of the rows that wait. Those with texts came first.
#[derive(Default)]
struct Batch {
    texts: [Strings; 2],
    integers: [Vec<i64>; 2],
}

#[derive(Default)]
struct Numbered {
    users: Numbering,
    items: Numbering,
    pairs: Vec<(u32, u32)>,
}

impl Collector {
    #[inline]
    pub fn push(&mut self, user: &str, item: &str) -> Result<(), Error> {
        check_id(user)?;
        check_id(item)?;
        let [users, items] = self.texts()?;
        users.push(user);
        items.push(item);
        Ok(())
    }

    /// The same for many rows, whose ids have been checked.
    pub fn push_texts(&mut self, ids: [&Strings; 2]) -> Result<(), Error> {
        zip(self.texts()?, ids).for_each(|(waiting, ids)| waiting.append(ids));
        Ok(())
    }

    /// The same as [`push`](Self::push) with the digits of each user and item.
    #[inline]
    pub fn push_integers(&mut self, [users, items]: [&[i64]; 2]) -> Result<(), Error> {
        if self.batch.integers[0].len() >= BATCH {
            self.hand_over()?;
        }
        self.batch.integers[0].extend_from_slice(users);
        self.batch.integers[1].extend_from_slice(items);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Rows, Error> {
        let Numbered { users, items, mut pairs } = self.take_back()?.with(&self.batch)?;
        let [(users, user_at), (items, item_at)] = [users, items].map(Numbering::into_map);
        user_at.inspect(|at| pairs.iter_mut().for_each(|pair| pair.0 = at[pair.0 as usize]));
        item_at.inspect(|at| pairs.iter_mut().for_each(|pair| pair.1 = at[pair.1 as usize]));
        Ok(Rows { users, items, pairs, values: Default::default() })
    }

    /// Where the next rows of text go.
    #[inline]
    fn texts(&mut self) -> Result<&mut [Strings; 2], Error> {
        if self.batch.texts[0].len() >= BATCH || !self.batch.integers[0].is_empty() {
            self.hand_over()?;
        }
        Ok(&mut self.batch.texts)
    }

    fn hand_over(&mut self) -> Result<(), Error> {
        let (numbered, batch) = (self.take_back()?, take(&mut self.batch));
        if rayon::current_num_threads() > 1 {
            // Not a task of the pool, whose threads may all be waiting here.
            self.worker = Some(thread::spawn(move || numbered.with(&batch)));
        } else {
            self.numbered = numbered.with(&batch)?;
        }
        Ok(())
    }

    fn take_back(&mut self) -> Result<Numbered, Error> {
        match self.worker.take() {
            Some(worker) => worker.join().unwrap_or_else(|panic| resume_unwind(panic)),
            None => Ok(take(&mut self.numbered)),
        }
    }
}

impl Numbered {
    fn with(mut self, Batch { texts, integers }: &Batch) -> Result<Self, Error> {
        let Self { users, items, pairs } = &mut self;
        pairs.extend(zip(users.number(&texts[0])?, items.number(&texts[1])?));
        pairs.extend(zip(users.number_integers(&integers[0])?, items.number_integers(&integers[1])?));
        Ok(self)
    }
}
