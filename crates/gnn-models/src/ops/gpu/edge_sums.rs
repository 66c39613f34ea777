//! Reductions over the entries of each row, in two rounds: pieces of a row, then the row's pieces.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::tensor::CubeTensor;
use gnn_graph::Csr;
use gnn_kernels::Mask;

use super::launch::{Gpu, bind, group, shape};
use super::pointwise::mask_factor;
use super::sums::PIECE;
use crate::ops::SparseMatrix;

/// A sparse matrix on the device, for kernels that work by entry or by piece.
#[derive(Debug)]
pub(crate) struct DeviceEdges {
    /// Each entry's row, column and the bits of its value.
    pub(super) entries: CubeTensor,
    /// Each piece's first entry, and last the end.
    pieces: CubeTensor,
    /// Each row's first piece, and last the end.
    starts: CubeTensor,
}

/// What an entry contributes to a column of its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// Its edge value.
    Value,
    /// Its edge value, of which only the row's largest counts.
    Largest,
    /// Its edge value times that of a second table of edge values.
    Product,
    /// Its edge value for the column's head, times its source's row of a table.
    Weighted,
    /// The matrix's own value under a mask, times its source's row of a table.
    Masked,
}

impl DeviceEdges {
    fn new(gpu: &Gpu, matrix: &Csr) -> Self {
        let entries = matrix.triplets().map(|(row, column, value)| [row, column, value.to_bits()]);
        let (mut pieces, mut starts) = (Vec::new(), vec![0]);
        for row in 0..matrix.rows() {
            pieces.extend(matrix.span(row).step_by(PIECE).map(|first| first as u32));
            starts.push(pieces.len() as u32);
        }
        pieces.push(matrix.entries() as u32);
        Self {
            entries: gpu.upload(&Vec::from_iter(entries)),
            pieces: gpu.upload(&pieces),
            starts: gpu.upload(&starts),
        }
    }

    /// Uploaded at the first use, and kept.
    pub(super) fn of<'a>(matrix: &'a SparseMatrix, gpu: &Gpu) -> &'a Self {
        matrix.stored().edges_on_device.get_or_init(|| Self::new(gpu, matrix.csr()))
    }
}

/// A table with a row for each of the matrix's, and the width of `table`. A term that reads only one of `values` and
/// `table` is given that tensor for both.
pub(super) fn reduce(
    matrix: &SparseMatrix,
    term: Term,
    (mask, heads): (Option<Mask>, usize),
    values: &CubeTensor,
    table: &CubeTensor,
) -> CubeTensor {
    let (gpu, width) = (Gpu::of(table), shape(table).1);
    let (edges, mask) = (DeviceEdges::of(matrix, &gpu), mask.unwrap_or(Mask::new(0.0, 0)));
    let order = (term != Term::Masked).then(|| matrix.order()).flatten();
    let order = order.map(|order| order.on_device.get_or_init(|| gpu.upload(order.positions.targets())));
    let count = edges.pieces.meta.num_elements() - 1;
    let partial = gpu.table(count.max(1), width);
    reduce_pieces::launch(
        &gpu.client,
        gpu.groups((count * width).max(1)),
        group(),
        bind(&edges.pieces),
        bind(&edges.entries),
        bind(order.unwrap_or(&edges.pieces)),
        bind(values),
        bind(table),
        bind(&partial),
        count * width,
        width,
        heads,
        mask.key,
        mask.threshold,
        mask.scale,
        term,
        matrix.is_transposed,
    );
    let (out, threads) = (gpu.table(matrix.csr().rows(), width), matrix.csr().rows() * width);
    let [starts, partial, sums] = [&edges.starts, &partial, &out].map(bind);
    let largest = term == Term::Largest;
    reduce_rows::launch(
        &gpu.client,
        gpu.groups(threads),
        group(),
        starts,
        partial,
        sums,
        threads,
        width,
        largest,
    );
    out
}

#[cube(launch)]
fn reduce_pieces(
    pieces: &[u32],
    entries: &[u32],
    order: &[u32],
    values: &[f32],
    table: &[f32],
    out: &mut [f32],
    threads: usize,
    width: usize,
    heads: usize,
    key: u32,
    threshold: u32,
    scale: f32,
    #[comptime] term: Term,
    #[comptime] is_transposed: bool,
) {
    if ABSOLUTE_POS < threads {
        let (piece, column) = (ABSOLUTE_POS / width, ABSOLUTE_POS % width);
        let (first, head) = (pieces[piece] as usize, column % heads);
        let mut result = 0.0f32;
        for entry in first..pieces[piece + 1] as usize {
            let (row, source) = (entries[3 * entry], entries[3 * entry + 1]);
            let mut value = f32::reinterpret(entries[3 * entry + 2]);
            if comptime!(term == Term::Masked) {
                if is_transposed {
                    value *= mask_factor(source, row * heads as u32 + head as u32, key, threshold, scale);
                } else {
                    value *= mask_factor(row, source * heads as u32 + head as u32, key, threshold, scale);
                }
            } else if is_transposed {
                value = values[order[entry] as usize * heads + head];
            } else {
                value = values[entry * heads + head];
            }
            if comptime!(term == Term::Masked || term == Term::Weighted) {
                value *= table[source as usize * width + column];
            } else if comptime!(term == Term::Product) {
                value *= table[entry * width + column];
            }
            result = combine(result, value, entry == first, comptime!(term == Term::Largest));
        }
        out[ABSOLUTE_POS] = result;
    }
}

#[cube(launch)]
fn reduce_rows(
    starts: &[u32],
    partial: &[f32],
    out: &mut [f32],
    threads: usize,
    width: usize,
    #[comptime] largest: bool,
) {
    if ABSOLUTE_POS < threads {
        let (row, column) = (ABSOLUTE_POS / width, ABSOLUTE_POS % width);
        let first = starts[row] as usize;
        let mut result = 0.0f32;
        for piece in first..starts[row + 1] as usize {
            result = combine(result, partial[piece * width + column], piece == first, largest);
        }
        out[ABSOLUTE_POS] = result;
    }
}

#[cube]
fn combine(so_far: f32, value: f32, is_first: bool, #[comptime] largest: bool) -> f32 {
    if largest { select(is_first || value > so_far, value, so_far) } else { so_far + value }
}
