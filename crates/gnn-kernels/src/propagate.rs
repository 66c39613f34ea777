//! Several layers of linear propagation, Σ wₖ Aᵏ X, for the rows of one batch.

use super::half_propagate::{suits, sum_of_powers};
use super::product::{CACHED, Entries, entries_and_rows, for_row_runs, sum_rows};
use super::simd::{add_scaled, prefetch, vectorised};
use super::{Buffer, Rows};
use crate::Csr;

/// `out` = the given rows of Σ `weights[k]` · `graph`ᵏ · `table`. The last layer is computed for those rows only.
/// For most rows of a large table, the layers in between are kept in 16 bits.
pub fn propagate(graph: &Csr, weights: &[f32], table: &[f32], width: usize, rows: &Rows, out: &mut [f32]) {
    let members = rows.members();
    assert_eq!((graph.rows(), graph.columns()), (rows.slots().len(), rows.slots().len()));
    assert_eq!((table.len(), out.len()), (graph.rows() * width, members.len() * width));
    if suits(graph.rows(), width, weights, members.len()) {
        return sum_of_powers(
            graph,
            weights,
            width,
            |row| &table[row * width..][..width],
            Some(members),
            out,
        );
    }
    let (&last_weight, earlier_weights) = weights.split_last().expect("layer 0 has a weight");
    let entries = Entries::of(graph);
    // The mean degree of a run's range of rows stands in for that of its members.
    let cost = |run: std::ops::Range<usize>| {
        let range = members[run.start] as usize..members[run.end - 1] as usize + 1;
        run.len() * entries_and_rows(entries.offsets)(range.clone()).div_ceil(range.len())
    };

    let mut hidden: Option<Buffer> = None;
    let mut add_layer = |layer: usize, own_weight: f32, next_weight: Option<f32>, input: &[f32]| {
        for_row_runs(out, width, &cost, &|run, out| {
            let mut next = vec![0.0; width];
            vectorised!(|simd| for (&row, out) in members[run].iter().zip(out.chunks_exact_mut(width)) {
                if layer == 0 {
                    out.fill(0.0);
                }
                add_scaled(simd, out, own_weight, &input[row as usize * width..][..width]);
                if let Some(weight) = next_weight {
                    entries.multiply_row(simd, row as usize, input, 0, &mut next);
                    add_scaled(simd, out, weight, &next);
                }
            })
        });
    };
    if earlier_weights.is_empty() {
        return add_layer(0, last_weight, None, table);
    }
    let product = Layer::of(graph, width);
    for (layer, &weight) in earlier_weights.iter().enumerate() {
        let is_last_whole_layer = layer + 1 == earlier_weights.len();
        add_layer(
            layer,
            weight,
            is_last_whole_layer.then_some(last_weight),
            hidden.as_deref().unwrap_or(table),
        );
        if !is_last_whole_layer {
            hidden = Some(match hidden {
                Some(earlier) => product.after(earlier),
                None => product.fresh(Source::Table { first: 0, table }),
            });
        }
    }
}

/// Σ `weights[k]` · `graph`ᵏ · G, where G is `gradient` at the given rows and zero elsewhere. For a symmetric
/// graph this is the backward pass of [`propagate`]. By Horner's rule, the first product reads those rows only.
pub fn propagate_back(graph: &Csr, weights: &[f32], gradient: &[f32], width: usize, rows: &Rows) -> Buffer {
    let slots = rows.slots();
    assert_eq!((graph.rows(), graph.columns()), (slots.len(), slots.len()));
    assert_eq!(gradient.len(), rows.members().len() * width);
    if suits(graph.rows(), width, weights, rows.members().len()) {
        let source = |row: usize| match slots[row] {
            Rows::ABSENT => &[][..],
            slot => &gradient[slot as usize * width..][..width],
        };
        let mut result = Buffer::scratch(graph.rows() * width);
        sum_of_powers(graph, weights, width, source, None, &mut result);
        return result;
    }
    let (&last_weight, earlier_weights) = weights.split_last().expect("layer 0 has a weight");
    let (product, batch) = (Layer::of(graph, width), |weight| Batch { weight, gradient, slots });
    let layer = |weight| Layer { added: Some(batch(weight)), ..product };
    match earlier_weights.split_last() {
        None => layer(last_weight).fresh(Source::Nothing),
        Some((&weight, rest)) => {
            let first = layer(weight).fresh(Source::Batch(batch(last_weight)));
            rest.iter().rfold(first, |sum, &weight| layer(weight).after(sum))
        }
    }
}

/// A multiple of a table that is zero outside a batch's rows.
#[derive(Clone, Copy)]
struct Batch<'a> {
    weight: f32,
    gradient: &'a [f32],
    slots: &'a [u32],
}

/// What a layer multiplies the graph with.
#[derive(Clone, Copy)]
enum Source<'a> {
    Nothing,
    Batch(Batch<'a>),
    /// The rows of a table from `first` on.
    Table {
        first: u32,
        table: &'a [f32],
    },
}

/// The graph times a table, plus any batch.
#[derive(Clone, Copy)]
struct Layer<'a> {
    entries: Entries<'a>,
    width: usize,
    added: Option<Batch<'a>>,
    nodes: usize,
    /// So many of the first nodes have no edge among them, as users have none.
    apart: usize,
}

impl<'a> Layer<'a> {
    fn of(graph: &'a Csr, width: usize) -> Self {
        let (entries, nodes) = (Entries::of(graph), graph.rows());
        let mut lowest = nodes;
        let apart = (0..nodes).position(|node| {
            lowest = entries.row(node).next().map_or(lowest, |(first, _)| lowest.min(first as usize));
            lowest <= node
        });
        Self { entries, width, added: None, nodes, apart: apart.unwrap_or(nodes) }
    }

    fn fresh(self, source: Source) -> Buffer {
        let mut result = Buffer::scratch(self.nodes * self.width);
        self.fill(0, source, &mut result);
        result
    }

    /// Where most nodes are apart, their rows are overwritten, which saves a table for the price of copying the others.
    fn after(self, mut table: Buffer) -> Buffer {
        if 4 * self.apart < 3 * self.nodes {
            return self.fresh(Source::Table { first: 0, table: &table });
        }
        let mut new_rest = Buffer::scratch((self.nodes - self.apart) * self.width);
        self.fill(self.apart, Source::Table { first: 0, table: &table }, &mut new_rest);
        let (apart, rest) = table.split_at_mut(self.apart * self.width);
        self.fill(0, Source::Table { first: self.apart as u32, table: rest }, apart);
        rest.copy_from_slice(&new_rest);
        table
    }

    /// Writes the result's rows from `start` on.
    fn fill(self, start: usize, source: Source, out: &mut [f32]) {
        let Self { entries, width, added, .. } = self;
        for_row_runs(out, width, &entries_and_rows(&entries.offsets[start..]), &|run, out| {
            let (rows, mut present) = (start + run.start..start + run.end, Vec::new());
            vectorised!(|simd| for (row, out) in rows.zip(out.chunks_exact_mut(width)) {
                match source {
                    Source::Nothing => out.fill(0.0),
                    Source::Table { first, table } => entries.multiply_row(simd, row, table, first, out),
                    Source::Batch(Batch { weight, gradient, slots }) if gradient.len() > CACHED => {
                        let fetch = |column: u32| prefetch(&slots[column as usize..][..1]);
                        let terms = keep_members(entries.row_announcing(row, fetch), slots, &mut present);
                        sum_rows(simd, out, weight, terms.iter().copied(), gradient);
                    }
                    Source::Batch(Batch { weight, gradient, slots }) => {
                        let terms = keep_members(entries.row(row), slots, &mut present);
                        sum_rows(simd, out, weight, terms.iter().copied(), gradient);
                    }
                }
                if let Some(Batch { weight, gradient, slots }) = added
                    && slots[row] != Rows::ABSENT
                {
                    add_scaled(simd, out, weight, &gradient[slots[row] as usize * width..][..width]);
                }
            })
        });
    }
}

/// The terms whose row has a slot, renumbered. It has no branch, because membership is unpredictable.
#[inline(always)]
fn keep_members<'a>(
    terms: impl ExactSizeIterator<Item = (u32, f32)>,
    slots: &[u32],
    kept: &'a mut Vec<(u32, f32)>,
) -> &'a [(u32, f32)] {
    if kept.len() < terms.len() {
        kept.resize(terms.len(), (0, 0.0));
    }
    let (kept, mut count) = (kept.as_mut_slice(), 0);
    for (row, weight) in terms {
        let slot = slots[row as usize];
        kept[count] = (slot, weight);
        count += usize::from(slot != Rows::ABSENT);
    }
    &kept[..count]
}
