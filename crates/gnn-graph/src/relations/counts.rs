//! How many instances of a meta-path or a meta-graph join two nodes.
//!
//! The full matrices can be quadratic: one large category joins all its items. So every product keeps only the strongest
//! entries of each row, and among equals the first. Within the limits here the counts are exact, and past them too low.

use rayon::prelude::*;

use super::meta_path::Stage;
use super::{MetaGraph, MetaPath, RelationGraph};
use crate::Csr;
use crate::kernels::TopK;

/// The nodes that a row keeps on the way, unless more are wanted at the end.
const ON_THE_WAY: usize = 512;
/// A node leads on to at most so many others, which bounds the time that a hub takes.
const FAN: usize = 2048;

/// Leaves the `keep` largest, in the order of their columns.
fn keep_strongest(entries: &mut Vec<(u32, f32)>, keep: usize) {
    if entries.len() > keep {
        entries.select_nth_unstable_by(keep, TopK::best_first);
        entries.truncate(keep);
    }
    entries.sort_unstable_by_key(|entry| entry.0);
}

/// The matrix of the strongest entries that `fill` gives for each row. `scratch` makes what a thread works in.
fn of_strongest<S>(
    [rows, columns]: [usize; 2],
    keep: usize,
    scratch: impl Fn() -> S + Sync + Send,
    fill: impl Fn(&mut S, usize, &mut Vec<(u32, f32)>) + Sync + Send,
) -> Csr {
    let of_row = |(scratch, entries): &mut (S, Vec<(u32, f32)>), row: usize| {
        entries.clear();
        fill(scratch, row, entries);
        keep_strongest(entries, keep);
        entries.clone()
    };
    let start = || (scratch(), Vec::new());
    let lists: Vec<_> = (0..rows).into_par_iter().with_min_len(64).map_init(start, of_row).collect();
    Csr::from_rows(columns, lists.into_iter().map(Vec::into_iter))
}

impl Csr {
    /// The `keep` largest entries of each row.
    pub(super) fn strongest(&self, keep: usize) -> Self {
        let copy = |_: &mut (), row, entries: &mut Vec<_>| entries.extend(self.row_entries(row));
        of_strongest([self.rows(), self.columns()], keep, || (), copy)
    }

    /// The `keep` largest entries in each row of the product with `right`, after `rescale(row, column, value)`. All
    /// values must be above 0. Time is the products of two entries that meet, and memory the result.
    #[doc(hidden)]
    pub fn strongest_product(
        &self,
        right: &Self,
        keep: usize,
        rescale: impl Fn(usize, u32, f32) -> f32 + Sync,
    ) -> Self {
        let fill = |(sums, met): &mut (Vec<f32>, Vec<u32>), row: usize, entries: &mut Vec<_>| {
            let (sums, met, mut count) = (&mut sums[..], &mut met[..], 0);
            let terms = self.row_entries(row).flat_map(|(middle, weight)| {
                right
                    .row_entries(middle as usize)
                    .map(move |(column, its)| (column, weight * its + f32::MIN_POSITIVE))
            });
            // Without a branch, because whether a column is new is unpredictable.
            let mut meet = |column: u32, is_new: bool| {
                met[count] = column;
                count += usize::from(is_new);
            };
            if self.row(row).iter().map(|&middle| right.span(middle as usize).len()).sum::<usize>()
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
        of_strongest([self.rows(), right.columns()], keep, scratch, fill)
    }
}

impl Stage {
    fn counts(&self, graph: &RelationGraph, keep: usize) -> Csr {
        let ones = |at: usize| Csr::on(&graph.ties()[at].pairs, None);
        let branches = match self {
            &Self::Step(at) => return ones(at).strongest(keep),
            Self::Fork(branches) => branches,
        };
        // The branch with the fewest instances proposes the pairs, and the others are counted for those alone.
        let instances = |&[first, second]: &[usize; 2]| -> usize {
            let onward = |&middle: &u32| graph.ties()[second].pairs.row(middle as usize).len();
            graph.ties()[first].pairs.indices().iter().map(onward).sum()
        };
        let [first, second] =
            *branches.iter().min_by_key(|branch| instances(branch)).expect("a fork has two");
        let through = |&[first, second]: &[usize; 2], from: usize, to: u32| {
            let (near, far) =
                (graph.ties()[first].pairs.row(from), &graph.ties()[graph.reverse(second)].pairs);
            near.iter().filter(|&&middle| far.contains(to, middle)).count() as f32
        };
        let all = |from, to, _| branches.iter().map(|branch| through(branch, from, to)).product();
        let counts = ones(first).strongest(FAN).strongest_product(&ones(second).strongest(FAN), keep, all);
        let joined = |row| counts.row_entries(row).filter(|entry| entry.1 > 0.0);
        Csr::from_rows(counts.columns(), (0..counts.rows()).map(joined))
    }
}

impl MetaGraph {
    /// For each node at its start, the `keep` nodes at its end that most instances lead to, with their number.
    pub fn counts(&self, graph: &RelationGraph, keep: usize) -> Csr {
        let kept_after = |at: usize| if at + 1 == self.stages.len() { keep } else { keep.max(ON_THE_WAY) };
        let first = self.stages[0].counts(graph, kept_after(0));
        self.stages.iter().enumerate().skip(1).fold(first, |counts, (at, stage)| {
            counts.strongest_product(&stage.counts(graph, keep.max(FAN)), kept_after(at), |_, _, count| count)
        })
    }
}

impl MetaPath {
    /// For each node, the `keep` with the largest PathSim (Sun et al., 2011): 2 Mₐᵦ / (Mₐₐ + Mᵦᵦ) of the counts M. The
    /// path must be [symmetric](Self::is_symmetric).
    pub fn path_sim(&self, graph: &RelationGraph, keep: usize) -> Csr {
        let half = Self { steps: self.steps[..self.steps.len() / 2].to_vec() };
        let half = MetaGraph::from(&half).counts(graph, ON_THE_WAY);
        let square = |node| half.row_entries(node).map(|(_, count)| count * count).sum::<f32>();
        let own = Vec::from_iter((0..half.rows()).map(square));
        let similarity = |one: usize, other: u32, count: f32| 2.0 * count / (own[one] + own[other as usize]);
        half.strongest_product(&half.transposed().strongest(keep.max(FAN)), keep, similarity)
    }
}
