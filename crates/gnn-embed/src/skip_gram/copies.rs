//! Private copies of a table's rows, and adding their changes back in a fixed order.

use foldhash::HashMap;
use gnn_kernels::{Buffer, prefetch, with_best_instructions};
use rayon::prelude::*;

use crate::Dense;

/// The walks of a round start from the same point, so the sum of many changes to a row would overshoot. A row
/// takes the sum for up to this many uses; past that, a share of it that falls to the mean of the walks' changes.
const MOST_USES: f32 = 4.0;
/// How many rows ahead memory is asked for.
const AHEAD: usize = 4;

/// The rows that one walk touches.
pub(super) struct Copies {
    slots: HashMap<u32, u32>,
    rows: Vec<u32>,
    /// How often each was asked for.
    uses: Vec<u32>,
    values: Buffer,
}

impl Default for Copies {
    fn default() -> Self {
        Self { slots: HashMap::default(), rows: Vec::new(), uses: Vec::new(), values: Buffer::zeros(0) }
    }
}

impl Copies {
    /// The width of a copy, whose extra columns stay zero.
    pub fn padded(width: usize) -> usize {
        width.next_multiple_of(16)
    }

    /// Copies each distinct row once, and returns where each of `rows` now stands.
    pub fn copy(&mut self, table: &Dense, rows: impl Iterator<Item = u32>) -> Vec<u32> {
        self.slots.clear();
        self.rows.clear();
        let slot = |row| {
            *self.slots.entry(row).or_insert_with(|| {
                self.rows.push(row);
                self.rows.len() as u32 - 1
            })
        };
        let slots: Vec<u32> = rows.map(slot).collect();
        self.uses = vec![0; self.rows.len()];
        slots.iter().for_each(|&slot| self.uses[slot as usize] += 1);
        let width = Self::padded(table.width());
        if self.values.len() < self.rows.len() * width {
            self.values = Buffer::zeros(self.rows.len() * width);
        }
        for (slot, (copy, &row)) in self.values.chunks_exact_mut(width).zip(&self.rows).enumerate() {
            self.rows.get(slot + AHEAD).inspect(|&&next| prefetch(table.row(next as usize)));
            copy[..table.width()].copy_from_slice(table.row(row as usize));
        }
        slots
    }

    /// The uses of the row that has most.
    pub fn most_uses(&self) -> u32 {
        self.uses.iter().copied().max().unwrap_or(0)
    }

    pub fn values(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Turns each copy into its difference from the table.
    pub fn keep_changes(&mut self, table: &Dense) {
        let copies = self.values.chunks_exact_mut(Self::padded(table.width())).zip(&self.rows);
        with_best_instructions(
            #[inline(always)]
            || {
                for (copy, &row) in copies {
                    copy.iter_mut().zip(table.row(row as usize)).for_each(|(copy, old)| *copy -= old);
                }
            },
        );
    }
}

/// A table that many walks change.
pub(super) struct Shared {
    table: Dense,
    /// For each row, the walks of this round that touch it and their uses of it; zero between rounds.
    touches: Vec<(u8, u16)>,
    learnt: Vec<bool>,
}

impl Shared {
    pub fn new(table: Dense) -> Self {
        Self { touches: vec![(0, 0); table.rows()], learnt: vec![false; table.rows()], table }
    }

    pub fn table(&self) -> &Dense {
        &self.table
    }

    /// Adds a round's changes. Threads share out the rows, and each row takes its changes in the walks' order.
    pub fn merge(&mut self, changes: &[&Copies]) {
        let touched = || changes.iter().flat_map(|copies| copies.rows.iter().zip(&copies.uses));
        for (&row, &uses) in touched() {
            let (walks, sum) = &mut self.touches[row as usize];
            (*walks, *sum) = (*walks + 1, sum.saturating_add(uses.min(u16::MAX.into()) as u16));
        }
        let (width, touches) = (self.table.width(), &self.touches);
        let part = self.table.rows().div_ceil(rayon::current_num_threads().min(changes.len()));
        self.table.values_mut().par_chunks_mut(part * width).enumerate().for_each(|(index, values)| {
            let all = changes
                .iter()
                .flat_map(|copies| copies.rows.iter().zip(copies.values.chunks_exact(Copies::padded(width))));
            let places = all.map(|(&row, change)| ((row as usize).wrapping_sub(index * part), change));
            let own: Vec<(usize, &[f32])> = places.filter(|&(place, _)| place < part).collect();
            with_best_instructions(
                #[inline(always)]
                || {
                    for (at, &(place, change)) in own.iter().enumerate() {
                        if let Some(&(next, change)) = own.get(at + AHEAD) {
                            prefetch(&values[next * width..][..width]);
                            prefetch(change);
                        }
                        let (walks, uses) = touches[index * part + place];
                        let share = (MOST_USES / f32::from(uses)).clamp(f32::from(walks).recip(), 1.0);
                        let values = values[place * width..][..width].iter_mut();
                        values.zip(change).for_each(|(value, change)| *value += share * change);
                    }
                },
            );
        });
        touched()
            .for_each(|(&row, _)| (self.touches[row as usize], self.learnt[row as usize]) = ((0, 0), true));
    }

    /// The table, with zeros for the random start of rows that no walk touched.
    pub fn into_learnt(mut self) -> Dense {
        (0..self.table.rows())
            .filter(|&row| !self.learnt[row])
            .for_each(|row| self.table.row_mut(row).fill(0.0));
        self.table
    }
}
