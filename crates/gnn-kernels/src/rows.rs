use rayon::prelude::*;

use super::product::for_row_runs;
use super::simd::{add_scaled, vectorised};
use crate::memory::scattered_zeros;

/// The distinct rows of a table that one batch touches.
#[derive(Clone, Debug)]
pub struct Rows {
    members: Vec<u32>,
    uses: Vec<f32>,
    slots: Vec<u32>,
}

impl Rows {
    /// The slot of a row that is not a member.
    pub const ABSENT: u32 = u32::MAX;

    /// The rows named by `used`, in a table of `table_rows`.
    pub fn collect(table_rows: usize, used: impl IntoIterator<Item = u32>) -> Self {
        let mut slots = scattered_zeros::<u32>(table_rows);
        used.into_iter().for_each(|row| slots[row as usize] += 1);
        let (mut members, mut uses) = (Vec::new(), Vec::new());
        for (row, slot) in slots.iter_mut().enumerate() {
            let count = std::mem::replace(slot, Self::ABSENT);
            if count > 0 {
                *slot = members.len() as u32;
                members.push(row as u32);
                uses.push(count as f32);
            }
        }
        Self { members, uses, slots }
    }

    /// The rows, ascending.
    pub fn members(&self) -> &[u32] {
        &self.members
    }

    /// How often each member was named.
    pub fn uses(&self) -> &[f32] {
        &self.uses
    }

    /// For every row of the table, its position among the members, or [`Self::ABSENT`].
    pub fn slots(&self) -> &[u32] {
        &self.slots
    }

    /// Replaces each of these members by its position among the members.
    pub fn renumber(&self, members: &mut [u32]) {
        members.par_iter_mut().with_min_len(1 << 16).for_each(|row| *row = self.slots[*row as usize]);
    }
}

/// `to[row] += scale · uses(row) · from[row]` for each member: the gradient of an L2 penalty on a batch.
pub fn add_scaled_rows(to: &mut [f32], scale: f32, from: &[f32], rows: &Rows, width: usize) {
    assert_eq!((to.len(), from.len()), (rows.slots.len() * width, to.len()));
    for_row_runs(to, width, &|run| run.len(), &|run, to| {
        vectorised!(|simd| {
            let first = rows.members.partition_point(|&row| (row as usize) < run.start);
            let last = rows.members.partition_point(|&row| (row as usize) < run.end);
            for slot in first..last {
                let row = rows.members[slot] as usize;
                let to = &mut to[(row - run.start) * width..][..width];
                add_scaled(simd, to, scale * rows.uses[slot], &from[row * width..][..width]);
            }
        })
    });
}
