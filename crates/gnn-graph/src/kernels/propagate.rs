//! Several layers of linear propagation, Σ wₖ Aᵏ X, for the rows of one batch.

use super::product::{Entries, entries_and_rows, for_row_runs, sum_rows};
use super::simd::{add_scaled, vectorised};
use super::{Buffer, Rows, sparse_product};
use crate::Csr;

/// `out` = the given rows of Σ `weights[k]` · `graph`ᵏ · `table`. The last layer is computed for those rows only.
pub fn propagate(graph: &Csr, weights: &[f32], table: &[f32], width: usize, rows: &Rows, out: &mut [f32]) {
    let members = rows.members();
    assert_eq!((graph.rows(), graph.columns()), (rows.slots().len(), rows.slots().len()));
    assert_eq!((table.len(), out.len()), (graph.rows() * width, members.len() * width));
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
                    sum_rows(simd, &mut next, 1.0, entries.row(row as usize), input);
                    add_scaled(simd, out, weight, &next);
                }
            })
        });
    };
    if earlier_weights.is_empty() {
        return add_layer(0, last_weight, None, table);
    }
    for (layer, &weight) in earlier_weights.iter().enumerate() {
        let input = hidden.as_deref().unwrap_or(table);
        let is_last_whole_layer = layer + 1 == earlier_weights.len();
        add_layer(layer, weight, is_last_whole_layer.then_some(last_weight), input);
        if !is_last_whole_layer {
            let mut next = Buffer::scratch(table.len());
            sparse_product(graph, input, width, &mut next);
            hidden = Some(next);
        }
    }
}

/// Σ `weights[k]` · `graph`ᵏ · G, where G is `gradient` at the given rows and zero elsewhere. For a symmetric
/// graph this is the backward pass of [`propagate`]. By Horner's rule, the first product reads those rows only.
pub fn propagate_back(graph: &Csr, weights: &[f32], gradient: &[f32], width: usize, rows: &Rows) -> Buffer {
    let slots = rows.slots();
    assert_eq!((graph.rows(), graph.columns()), (slots.len(), slots.len()));
    assert_eq!(gradient.len(), rows.members().len() * width);
    let (&last_weight, earlier_weights) = weights.split_last().expect("layer 0 has a weight");
    let entries = Entries::of(graph);

    let layer = |weight: f32, source: Source| {
        let mut result = Buffer::scratch(slots.len() * width);
        for_row_runs(&mut result, width, &entries_and_rows(entries.offsets), &|run, out| {
            let mut present = Vec::new();
            vectorised!(|simd| for (row, out) in run.zip(out.chunks_exact_mut(width)) {
                match source {
                    Source::Nothing => out.fill(0.0),
                    Source::Whole(table) => sum_rows(simd, out, 1.0, entries.row(row), table),
                    Source::Batch => {
                        let terms = keep_members(entries.row(row), slots, &mut present);
                        sum_rows(simd, out, last_weight, terms.iter().copied(), gradient);
                    }
                }
                if slots[row] != Rows::ABSENT {
                    add_scaled(simd, out, weight, &gradient[slots[row] as usize * width..][..width]);
                }
            })
        });
        result
    };
    match earlier_weights.split_last() {
        None => layer(last_weight, Source::Nothing),
        Some((&weight, rest)) => {
            rest.iter().rfold(layer(weight, Source::Batch), |sum, &weight| layer(weight, Source::Whole(&sum)))
        }
    }
}

/// What a backward layer multiplies the graph with.
#[derive(Clone, Copy)]
enum Source<'a> {
    Nothing,
    Batch,
    Whole(&'a [f32]),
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
