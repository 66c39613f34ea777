//! Numbers the ids of many rows. With millions of ids, the cost of that is waiting for memory.
//!
//! An [`IdMap`] is small, and a lookup in it waits for four places in turn. This table holds a short id in its slot, so a lookup
//! reads one place, which can be asked for some rows ahead. Many threads look ids up at once, and one then adds those that are new.

use std::hash::BuildHasher;
use std::iter::zip;
use std::mem::replace;
use std::ops::Range;

use foldhash::fast::RandomState;
use gnn_kernels::{prefetch, scattered_zeros};

use crate::id_map::{Ids, Strings, canonical};
use crate::{Error, IdMap};

const AHEAD: usize = 16;
/// A key has twelve bytes, the last of which is the length.
const LONGEST_IN_A_KEY: usize = 11;
/// The end of a key that holds only a hash of its id.
const HASHED: u32 = u32::MAX;
/// In place of the index of a new id.
const NEW: u32 = u32::MAX;

/// No id is empty, so only a free slot has zeros.
#[derive(Clone, Copy, Default, Hash, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Key(u64, u32);

#[derive(Default)]
pub(super) struct Numbering {
    ids: Strings,
    /// Their number is a power of two, and at most five eighths are taken.
    slots: Vec<(Key, u32)>,
    /// The ids that have a slot. All later ones are small integers.
    slotted: usize,
    hasher: RandomState,
    /// For each small integer, one more than the index of its digits, or 0 if it has not been looked up yet.
    of_integers: Vec<u32>,
    /// How many rows have been numbered.
    rows: usize,
}

/// The indices of some rows' ids.
pub(super) struct Lookup {
    pub indices: Vec<u32>,
    /// The rows that have none yet, in runs of one id.
    missed: Vec<Range<usize>>,
    /// The id of each run, and for integers its value.
    new: Strings,
    integers: Vec<i64>,
}

impl Numbering {
    /// The index of each id that it has. None may be empty.
    pub fn look_up(&self, ids: Ids) -> Lookup {
        let mut indices = match &ids {
            Ids::Texts(ids) => self.find(ids),
            Ids::Integers(ids) => self.find_small(ids),
        };
        let mut rows = Vec::from_iter((0..indices.len()).filter(|&row| indices[row] == NEW));
        if let Ids::Integers(integers) = &ids {
            let large =
                Vec::from_iter(rows.iter().copied().filter(|&row| self.place(integers[row]).is_none()));
            let mut digits = Strings::default();
            large.iter().for_each(|&row| ids.spell(row, &mut digits));
            zip(large, self.find(&digits)).for_each(|(row, index)| indices[row] = index);
            rows.retain(|&row| indices[row] == NEW);
        }
        let (mut missed, mut new) = (Vec::<Range<usize>>::new(), Strings::default());
        for row in rows {
            match missed.last_mut() {
                Some(run) if run.end == row && ids.repeats_at(row) => run.end += 1,
                _ => {
                    missed.push(row..row + 1);
                    ids.spell(row, &mut new);
                }
            }
        }
        let integers = match ids {
            Ids::Integers(ids) => missed.iter().map(|run| ids[run.start]).collect(),
            Ids::Texts(_) => Vec::new(),
        };
        Lookup { indices, missed, new, integers }
    }

    /// Gives an index to the ids that these lookups missed, in order of first appearance.
    pub fn complete(&mut self, lookups: &mut [Lookup]) -> Result<(), Error> {
        lookups.iter_mut().try_for_each(|lookup| self.complete_one(lookup))
    }

    fn complete_one(&mut self, lookup: &mut Lookup) -> Result<(), Error> {
        let places =
            Vec::from_iter((0..lookup.missed.len()).map(|nth| self.place(*lookup.integers.get(nth)?)));
        if let Some(&last) = places.iter().flatten().max().filter(|&&last| last >= self.of_integers.len()) {
            let old = replace(&mut self.of_integers, scattered_zeros((last + 1).next_power_of_two()));
            self.of_integers[..old.len()].copy_from_slice(&old);
        }
        // Small integers need no slots, unless other ids come between them.
        let indices = if places.contains(&None) { self.add(&lookup.new)? } else { self.find(&lookup.new) };
        places.iter().flatten().for_each(|&at| prefetch(&self.of_integers[at..=at]));
        for (nth, (mut index, place)) in zip(indices, places).enumerate() {
            if let Some(next) = place.map(|at| &mut self.of_integers[at]) {
                if *next == 0 {
                    *next = 1 + if index == NEW { self.ids.push_id(lookup.new.get(nth))? } else { index };
                }
                index = *next - 1;
            }
            lookup.indices[lookup.missed[nth].clone()].fill(index);
        }
        self.rows += lookup.indices.len();
        Ok(())
    }

    /// The ids and, if some are spellings of one, the index there of each number given out.
    pub fn into_map(self) -> (IdMap, Option<Vec<u32>>) {
        drop((self.slots, self.of_integers));
        if self.ids.iter().all(|id| canonical(id) == id) {
            return (IdMap::of_distinct(self.ids), None);
        }
        let mut map = IdMap::new();
        let indices = self.ids.iter().map(|id| map.intern(id).expect("each id has been checked")).collect();
        (map, Some(indices))
    }

    fn find(&self, ids: &Strings) -> Vec<u32> {
        if self.slots.is_empty() {
            return vec![NEW; ids.len()];
        }
        let keys = self.keys(ids);
        let index = |row| match self.slots[self.slot_of(ids, &keys, row)] {
            (key, _) if key == Key::default() => NEW,
            (_, index) => index,
        };
        (0..ids.len()).map(index).collect()
    }

    /// Most tables count their ids from 1, and such an id is spelt out only once.
    fn find_small(&self, ids: &[i64]) -> Vec<u32> {
        let (table, mut indices) = (&self.of_integers[..], vec![NEW; ids.len()]);
        let entry = |id: i64| table.get(usize::try_from(id).ok()?);
        for (row, (index, &id)) in zip(&mut indices, ids).enumerate() {
            if let Some(later) = ids.get(row + 4 * AHEAD).and_then(|&later| entry(later)) {
                prefetch(std::slice::from_ref(later));
            }
            *index = entry(id).map_or(NEW, |next| next.wrapping_sub(1));
        }
        indices
    }

    /// Where an integer belongs in their table, if it is small enough to keep that in proportion to the rows.
    #[inline]
    fn place(&self, id: i64) -> Option<usize> {
        usize::try_from(id).ok().filter(|&at| at < (64 * self.rows).min(1 << 24).max(2 * self.rows))
    }

    /// The index of each id, which is added if it is new.
    fn add(&mut self, ids: &Strings) -> Result<Vec<u32>, Error> {
        self.reserve(ids.len());
        for index in self.slotted..self.ids.len() {
            self.insert((self.key(self.ids.get(index)), index as u32));
        }
        let keys = self.keys(ids);
        let index = |row| {
            let at = self.slot_of(ids, &keys, row);
            if self.slots[at].0 == Key::default() {
                self.slots[at] = (keys[row].0, self.ids.push_id(ids.get(row))?);
            }
            Ok(self.slots[at].1)
        };
        let indices = (0..ids.len()).map(index).collect();
        self.slotted = self.ids.len();
        indices
    }

    /// Each id's key and home.
    fn keys(&self, ids: &Strings) -> Vec<(Key, usize)> {
        ids.iter().map(|id| self.key(id)).map(|key| (key, self.home(key))).collect()
    }

    /// The slot that has this row's id, or else is free for it.
    #[inline(always)]
    fn slot_of(&self, ids: &Strings, keys: &[(Key, usize)], row: usize) -> usize {
        if let Some(&(_, later)) = keys.get(row + AHEAD) {
            prefetch(&self.slots[later..=later]);
        }
        let (key, home) = keys[row];
        let is_same = |index: u32| key.1 != HASHED || self.ids.get(index as usize) == ids.get(row);
        self.probe(home, |(other, index)| other == key && is_same(index))
    }

    #[inline]
    fn key(&self, id: &str) -> Key {
        let (bytes, length) = (id.as_bytes(), (id.len() as u32) << 24);
        // Words from the two ends overlap, but with the length they tell ids apart.
        let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().expect("four bytes"));
        let words = |first: usize, second: usize| u64::from(word(first)) << 32 | u64::from(word(second));
        match bytes.len() {
            0..4 => Key(bytes.iter().fold(0, |packed, &byte| packed << 8 | u64::from(byte)), length),
            end @ 4..8 => Key(words(0, end - 4), length),
            end @ 8..=LONGEST_IN_A_KEY => Key(words(0, 4), word(end - 4) >> 8 | length),
            _ => Key(self.hasher.hash_one(id), HASHED),
        }
    }

    #[inline]
    fn home(&self, key: Key) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    /// The first slot from `at` on that is free or wanted.
    #[inline(always)]
    fn probe(&self, mut at: usize, is_wanted: impl Fn((Key, u32)) -> bool) -> usize {
        while !is_wanted(self.slots[at]) && self.slots[at].0 != Key::default() {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    fn reserve(&mut self, more: usize) {
        let needed = (self.ids.len() + more) * 8 / 5 + 1;
        if needed > self.slots.len() {
            let old = replace(&mut self.slots, scattered_zeros(needed.next_power_of_two()));
            old.into_iter().filter(|slot| slot.0 != Key::default()).for_each(|slot| self.insert(slot));
        }
    }

    /// Of an id that has no slot yet.
    #[inline]
    fn insert(&mut self, slot: (Key, u32)) {
        let at = self.probe(self.home(slot.0), |_| false);
        self.slots[at] = slot;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_differ_in_one_byte_or_in_length_get_numbers_of_their_own() {
        let mut ids = Strings::default();
        for length in 1..=LONGEST_IN_A_KEY + 3 {
            ids.push(&"a".repeat(length));
            (0..length)
                .for_each(|at| ids.push(&format!("{}b{}", "a".repeat(at), "a".repeat(length - at - 1))));
        }
        let (mut numbering, in_order) = (Numbering::default(), Vec::from_iter(0..ids.len() as u32));
        assert_eq!(numbering.add(&ids).unwrap(), in_order);
        assert_eq!(numbering.find(&ids), in_order);
    }
}
