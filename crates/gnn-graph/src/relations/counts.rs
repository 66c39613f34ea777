//! How many instances of a meta-path or a meta-graph join two nodes.
//!
//! The full matrices can be quadratic: one large category joins all its items. So every product keeps only the strongest
//! entries of each row. Within the limits here the counts are exact, and past them too low.

use std::ops::Range;

use gnn_kernels::falling_key;
use rayon::prelude::*;

use super::meta_path::Stage;
use super::{MetaGraph, MetaPath, RelationGraph};
use crate::Csr;

/// The nodes that a row keeps on the way, unless more are wanted at the end.
const ON_THE_WAY: usize = 512;
/// A node leads on to at most so many others, which bounds the time that a hub takes.
const FAN: usize = 2048;
/// Parts of 2³² whose multiples spread evenly, alone and together: one over the golden ratio, the plastic ratio, and its square.
const TURNS: [u32; 3] = [0x9E37_79B9, 0xC13F_A9A9, 0x91E1_0DA5];

/// Which of equally strong entries a row keeps.
#[derive(Clone, Copy)]
enum Equals {
    /// So that like rows stay alike.
    First,
    /// Others in each row, so that no column is always left out.
    Scattered,
}

impl Equals {
    /// Lower places stay.
    #[inline]
    fn place(self, row: usize, column: u32) -> u32 {
        match self {
            Self::First => column,
            Self::Scattered => column.wrapping_mul(TURNS[0]).wrapping_add(TURNS[1].wrapping_mul(row as u32)),
        }
    }

    /// At most `most` of these positions, from a start that depends on the row and round to the first.
    fn window(self, row: usize, all: Range<usize>, most: usize) -> [Range<usize>; 2] {
        if all.len() <= most {
            return [all, 0..0];
        }
        let share = if matches!(self, Self::First) { 0 } else { TURNS[2].wrapping_mul(row as u32) };
        let start = all.start + ((u64::from(share) * all.len() as u64) >> 32) as usize;
        [start..all.end.min(start + most), all.start..all.start + (start + most).saturating_sub(all.end)]
    }
}

/// What each row of a matrix keeps: its `keep` largest entries.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    keep: usize,
    equals: Equals,
}

impl Cut {
    /// Of equally strong entries, the first stay.
    pub fn to(keep: usize) -> Self {
        Self { keep, equals: Equals::First }
    }

    fn keeping(self, keep: usize) -> Self {
        Self { keep, ..self }
    }

    /// What is kept of a matrix.
    pub fn of(self, matrix: &Csr) -> Csr {
        let copy = |_: &mut (), row, entries: &mut Vec<_>| entries.extend(matrix.row_entries(row));
        self.of_rows(matrix.rows(), matrix.columns(), || (), copy)
    }

    /// The same for a product after `rescale`, which takes only `fan` entries of each row of `right` at a time.
    fn of_product(
        self,
        left: &Csr,
        right: &Csr,
        fan: usize,
        rescale: impl Fn(usize, u32, f32) -> f32 + Sync,
    ) -> Csr {
        let fill = |(sums, met): &mut (Vec<f32>, Vec<u32>), row: usize, entries: &mut Vec<_>| {
            let (sums, met, mut count) = (&mut sums[..], &mut met[..], 0);
            let terms = left.row_entries(row).flat_map(|(middle, weight)| {
                (self.equals.window(row, right.span(middle as usize), fan).into_iter())
                    .flat_map(|span| right.indices()[span.clone()].iter().zip(&right.values()[span]))
                    .map(move |(&column, its)| (column, weight * its + f32::MIN_POSITIVE))
            });
            // Without a branch, because whether a column is new is unpredictable.
            let mut meet = |column: u32, is_new: bool| {
                met[count] = column;
                count += usize::from(is_new);
            };
            if left.row(row).iter().map(|&middle| right.span(middle as usize).len().min(fan)).sum::<usize>()
                > sums.len()
            {
                terms.for_each(|(column, term)| sums[column as usize] += term);
                (0..).zip(&*sums).for_each(|(column, &sum)| meet(column, sum > 0.0));
            } else {
                terms.for_each(|(column, term)| {
                    meet(column, sums[column as usize] == 0.0);
                    sums[column as usize] += term;
                });
            }
            let entry = |&at: &u32| (at, rescale(row, at, std::mem::take(&mut sums[at as usize])));
            entries.extend(met[..count].iter().map(entry));
        };
        let scratch = || (vec![0.0; right.columns()], vec![0; right.columns() + 1]);
        self.of_rows(left.rows(), right.columns(), scratch, fill)
    }

    /// The same for the entries that `fill` gives for each row. `scratch` makes what a thread works in.
    fn of_rows<S>(
        self,
        rows: usize,
        columns: usize,
        scratch: impl Fn() -> S + Sync + Send,
        fill: impl Fn(&mut S, usize, &mut Vec<(u32, f32)>) + Sync + Send,
    ) -> Csr {
        let of_row = |(scratch, entries): &mut (S, Vec<(u32, f32)>), row: usize| {
            entries.clear();
            fill(scratch, row, entries);
            if entries.len() > self.keep {
                entries.select_nth_unstable_by_key(self.keep, |&(column, value)| {
                    falling_key(value, self.equals.place(row, column))
                });
                entries.truncate(self.keep);
            }
            entries.sort_unstable_by_key(|entry| entry.0);
            entries.clone()
        };
        let start = || (scratch(), Vec::new());
        let lists: Vec<_> = (0..rows).into_par_iter().with_min_len(64).map_init(start, of_row).collect();
        Csr::from_lists(columns, lists)
    }
}

/// The `keep` largest entries in each row of `left` · `right`, after `rescale(row, column, value)`. All values must be above 0.
/// Time is the products of two entries that meet, and memory the result.
pub fn strongest_product(
    left: &Csr,
    right: &Csr,
    keep: usize,
    rescale: impl Fn(usize, u32, f32) -> f32 + Sync,
) -> Csr {
    Cut::to(keep).of_product(left, right, usize::MAX, rescale)
}

impl Stage {
    /// A step's are all its edges; only a fork's are cut.
    fn counts(&self, graph: &RelationGraph, cut: Cut) -> Csr {
        let edges =
            |at: usize| Csr::on(&graph.edge_types()[at].pairs, graph.weights(at).map(<[f32]>::to_vec));
        let branches = match self {
            &Self::Step(at) => return edges(at),
            Self::Fork(branches) => branches,
        };
        // The branch with the fewest instances proposes the pairs, and the others are counted for those alone.
        let instances = |&[first, second]: &[usize; 2]| -> usize {
            let onward = |&middle: &u32| graph.edge_types()[second].pairs.row(middle as usize).len();
            graph.edge_types()[first].pairs.indices().iter().map(onward).sum()
        };
        let [first, second] =
            *branches.iter().min_by_key(|branch| instances(branch)).expect("a fork has two");
        let through = |&[first, second]: &[usize; 2], from: usize, to: u32| {
            let (near, far) =
                (graph.edge_types()[first].pairs.row(from), &graph.edge_types()[graph.reverse(second)].pairs);
            near.iter().filter(|&&middle| far.contains(to, middle)).count() as f32
        };
        let all = |from, to, _| branches.iter().map(|branch| through(branch, from, to)).product();
        let counts = cut.of_product(&cut.keeping(FAN).of(&edges(first)), &edges(second), FAN, all);
        let joined = |row| counts.row_entries(row).filter(|entry| entry.1 > 0.0);
        Csr::from_rows(counts.columns(), (0..counts.rows()).map(joined))
    }
}

impl MetaGraph {
    /// For each node at its start, the `keep` nodes at its end that most instances lead to, with their number. Outside
    /// forks, an instance counts as the product of its edges' weights.
    pub fn counts(&self, graph: &RelationGraph, keep: usize) -> Csr {
        self.cut_counts(graph, Cut { keep, equals: Equals::Scattered })
    }

    fn cut_counts(&self, graph: &RelationGraph, last: Cut) -> Csr {
        let on_the_way = last.keeping(last.keep.max(ON_THE_WAY));
        let after = |at: usize| if at + 1 == self.stages.len() { last } else { on_the_way };
        let first = after(0).of(&self.stages[0].counts(graph, after(0)));
        self.stages.iter().enumerate().skip(1).fold(first, |counts, (at, stage)| {
            let onward = stage.counts(graph, on_the_way);
            after(at).of_product(&counts, &onward, last.keep.max(FAN), |_, _, count| count)
        })
    }
}

impl MetaPath {
    /// For each node, the `keep` with the largest PathSim (Sun et al., 2011): 2 Mₐᵦ / (Mₐₐ + Mᵦᵦ) of the counts M. The
    /// path must be [symmetric](Self::is_symmetric).
    pub fn path_sim(&self, graph: &RelationGraph, keep: usize) -> Csr {
        let half = Self { steps: self.steps[..self.steps.len() / 2].to_vec() };
        let half = MetaGraph::from(&half).cut_counts(graph, Cut::to(ON_THE_WAY));
        let square = |node| half.row_entries(node).map(|(_, count)| count * count).sum::<f32>();
        let own = Vec::from_iter((0..half.rows()).map(square));
        let similarity = |one: usize, other: u32, count: f32| 2.0 * count / (own[one] + own[other as usize]);
        strongest_product(&half, &Cut::to(keep.max(FAN)).of(&half.transposed()), keep, similarity)
    }
}
