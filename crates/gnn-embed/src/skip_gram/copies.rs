//! Private copies of a table's rows, and adding their changes back in a fixed order.

use foldhash::HashMap;
use gnn_graph::kernels::{Buffer, with_best_instructions};
use rayon::prelude::*;

use crate::Dense;

/// A row takes the sum of up to this many walks' changes in a round, and of more, this many times their mean.
/// They all start from the same point, so the sum of many would overshoot.
const MOST_CHANGES: f32 = 4.0;

/// The rows that one walk touches.
pub(super) struct Copies {
    slots: HashMap<u32, u32>,
    rows: Vec<u32>,
    values: Buffer,
}

impl Default for Copies {
    fn default() -> Self {
        Self { slots: HashMap::default(), rows: Vec::new(), values: Buffer::zeros(0) }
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
        let slots = rows.map(slot).collect();
        let width = Self::padded(table.width());
        if self.values.len() < self.rows.len() * width {
            self.values = Buffer::zeros(self.rows.len() * width);
        }
        for (copy, &row) in self.values.chunks_exact_mut(width).zip(&self.rows) {
            copy[..table.width()].copy_from_slice(table.row(row as usize));
        }
        slots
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
    /// For each row, the walks of this round that touch it; zero between rounds.
    touches: Vec<u8>,
    learnt: Vec<bool>,
}

impl Shared {
    pub fn new(table: Dense) -> Self {
        Self { touches: vec![0; table.rows()], learnt: vec![false; table.rows()], table }
    }

    pub fn table(&self) -> &Dense {
        &self.table
    }

    /// Adds a round's changes. Threads share out the rows, and each row takes its changes in the walks' order.
    pub fn merge(&mut self, changes: &[&Copies]) {
        let touched = || changes.iter().flat_map(|copies| &copies.rows).map(|&row| row as usize);
        touched().for_each(|row| self.touches[row] += 1);
        let (width, touches) = (self.table.width(), &self.touches);
        let part = self.table.rows().div_ceil(rayon::current_num_threads().min(changes.len()));
        self.table.values_mut().par_chunks_mut(part * width).enumerate().for_each(|(index, values)| {
            with_best_instructions(
                #[inline(always)]
                || {
                    for copies in changes {
                        for (&row, change) in
                            copies.rows.iter().zip(copies.values.chunks_exact(Copies::padded(width)))
                        {
                            let place = (row as usize).wrapping_sub(index * part);
                            if place < part {
                                let share = (MOST_CHANGES / f32::from(touches[row as usize])).min(1.0);
                                let values = values[place * width..][..width].iter_mut();
                                values.zip(change).for_each(|(value, change)| *value += share * change);
                            }
                        }
                    }
                },
            );
        });
        touched().for_each(|row| (self.touches[row], self.learnt[row]) = (0, true));
    }

    /// The table, with zeros for the random start of rows that no walk touched.
    pub fn into_learnt(mut self) -> Dense {
        (0..self.table.rows())
            .filter(|&row| !self.learnt[row])
            .for_each(|row| self.table.row_mut(row).fill(0.0));
        self.table
    }
}
