//! Numbers the ids of many rows. With millions of ids, the cost of that is waiting for memory.
//!
//! An [`IdMap`] is small, and a lookup in it waits for four places in turn. This table holds a short id in its slot, so a lookup
//! reads one place, which can be asked for some rows ahead.

use std::hash::BuildHasher;
use std::mem::replace;

use foldhash::fast::RandomState;
use gnn_kernels::{prefetch, scattered_zeros};

use crate::id_map::{Strings, canonical};
use crate::{Error, IdMap};

const AHEAD: usize = 16;
/// A key has twelve bytes, the last of which is the length.
const LONGEST_IN_A_KEY: usize = 11;
/// The end of a key that holds only a hash of its id.
const HASHED: u32 = u32::MAX;

/// No id is empty, so only a free slot has zeros.
#[derive(Clone, Copy, Default, Hash, PartialEq, Eq)]
#[repr(C, packed(4))]
struct Key(u64, u32);

#[derive(Default)]
pub(super) struct Numbering {
    ids: Strings,
    /// Their number is a power of two, and at most five eighths are taken.
    slots: Vec<(Key, u32)>,
    hasher: RandomState,
    /// For each small integer, one more than the index of its digits, or 0 if it has not been looked up yet.
    of_integers: Vec<u32>,
    /// How many integers have been numbered, with repeats.
    integers: usize,
}

impl Numbering {
    /// The index of each id, in order of first appearance. None may be empty.
    pub fn number(&mut self, ids: &Strings) -> Result<Vec<u32>, Error> {
        self.reserve(ids.len());
        let keys = Vec::from_iter(ids.iter().map(|id| self.key(id)));
        let homes = Vec::from_iter(keys.iter().map(|&key| self.home(key)));
        let mut indices = Vec::with_capacity(ids.len());
        for (row, (&key, &home)) in keys.iter().zip(&homes).enumerate() {
            if let Some(&later) = homes.get(row + AHEAD) {
                prefetch(&self.slots[later..=later]);
            }
            let is_same = |index: u32| key.1 != HASHED || self.ids.get(index as usize) == ids.get(row);
            let at = self.probe(home, |(other, index)| other == key && is_same(index));
            if self.slots[at].0 == Key::default() {
                self.slots[at] = (key, self.ids.push_id(ids.get(row))?);
            }
            indices.push(self.slots[at].1);
        }
        Ok(indices)
    }

    /// The same for the digits of each integer. Most tables count their ids from 1, and such an id is spelt out only once.
    pub fn number_integers(&mut self, ids: &[i64]) -> Result<Vec<u32>, Error> {
        let place = |id: i64| usize::try_from(id).unwrap_or(usize::MAX);
        let table = &self.of_integers[..];
        let known = |&id: &i64| table.get(place(id)).map_or(u32::MAX, |next| next.wrapping_sub(1));
        let (mut indices, mut missed) = (Vec::from_iter(ids.iter().map(known)), Vec::new());
        for (row, &index) in indices.iter().enumerate() {
            if index == u32::MAX {
                missed.push(row);
            }
        }
        // The table stays in proportion to the rows.
        self.integers += ids.len();
        let largest = missed.iter().map(|&row| place(ids[row])).filter(|&at| at < 2 * self.integers).max();
        if let Some(largest) = largest.filter(|&largest| largest >= self.of_integers.len()) {
            let old = replace(&mut self.of_integers, scattered_zeros((largest + 1).next_power_of_two()));
            self.of_integers[..old.len()].copy_from_slice(&old);
        }
        let mut digits = Strings::default();
        missed.iter().for_each(|&row| digits.push(itoa::Buffer::new().format(ids[row])));
        for (&row, index) in missed.iter().zip(self.number(&digits)?) {
            indices[row] = index;
            if let Some(next) = self.of_integers.get_mut(place(ids[row])) {
                *next = index + 1;
            }
        }
        Ok(indices)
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
    #[inline]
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
            for slot in old.into_iter().filter(|slot| slot.0 != Key::default()) {
                let at = self.probe(self.home(slot.0), |_| false);
                self.slots[at] = slot;
            }
        }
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
        for _ in ["new", "known"] {
            assert_eq!(numbering.number(&ids).unwrap(), in_order);
        }
    }
}
