//! Sparse × dense products, with long rows shared among threads.
//!
//! A thread sums one vector of columns of one row, so neighbouring threads read neighbouring memory. Degrees
//! are long-tailed, so a row of more than [`PIECE`] entries is first summed in pieces, each by threads of its own.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::tensor::CubeTensor;
use gnn_graph::Csr;
use gnn_kernels::Links;

use super::launch::{Gpu, bind, group, shape, vectors_in};

pub(super) const PIECE: usize = 128;

/// A sparse matrix on the device.
#[derive(Debug)]
pub(crate) struct DeviceRows {
    rows: usize,
    /// For each row, and once more at the end: its first entry and its first piece.
    starts: CubeTensor,
    /// For each piece, its first entry and its end; `None` if no row is long.
    pieces: Option<CubeTensor>,
    /// Each entry's column, followed by the bits of its value if `weighted`.
    entries: CubeTensor,
    weighted: bool,
}

/// `scale` · matrix · table + `plus.0` · `plus.1`, for all rows or for the `picked` ones.
pub(super) struct Sum<'a> {
    pub scale: f32,
    pub plus: Option<(f32, &'a CubeTensor)>,
    pub picked: Option<&'a CubeTensor>,
}

impl Sum<'_> {
    pub fn times(scale: f32) -> Self {
        Self { scale, plus: None, picked: None }
    }
}

impl DeviceRows {
    pub(super) fn of_matrix(gpu: &Gpu, matrix: &Csr) -> Self {
        let entries =
            matrix.indices().iter().zip(matrix.values()).map(|(&column, value)| [column, value.to_bits()]);
        Self::new(gpu, matrix.offsets(), gpu.upload(&Vec::from_iter(entries)), true)
    }

    /// The matrix with a 1 for each link.
    pub(super) fn of_links(gpu: &Gpu, links: &Links) -> Self {
        Self::new(gpu, links.offsets(), gpu.upload(links.targets()), false)
    }

    pub(super) fn new(gpu: &Gpu, offsets: &[usize], entries: CubeTensor, weighted: bool) -> Self {
        let (mut starts, mut pieces) = (Vec::with_capacity(offsets.len()), Vec::new());
        for (row, &start) in offsets.iter().enumerate() {
            starts.push([start as u32, pieces.len() as u32]);
            let end = offsets.get(row + 1).copied().unwrap_or(start);
            if end - start > PIECE {
                pieces.extend(
                    (start..end).step_by(PIECE).map(|first| [first as u32, end.min(first + PIECE) as u32]),
                );
            }
        }
        let pieces = (!pieces.is_empty()).then(|| gpu.upload(&pieces));
        Self { rows: offsets.len() - 1, starts: gpu.upload(&starts), pieces, entries, weighted }
    }

    pub(super) fn sum(&self, sum: Sum, table: &CubeTensor) -> CubeTensor {
        let (gpu, width) = (Gpu::of(table), shape(table).1);
        let (lanes, vectors) = vectors_in(width);
        let partial = self.pieces.as_ref().map(|pieces| {
            let count = pieces.meta.num_elements() / 2;
            let (partial, threads) = (gpu.table(count, width), count * vectors);
            let [pieces, entries, table, out] = [pieces, &self.entries, table, &partial].map(bind);
            sum_pieces::launch(
                &gpu.client,
                gpu.groups(threads),
                group(),
                lanes,
                pieces,
                entries,
                table,
                out,
                threads,
                vectors,
                self.weighted,
            );
            partial
        });

        let rows = sum.picked.map_or(self.rows, |picked| picked.meta.num_elements());
        let (out, threads) = (gpu.table(rows, width), rows * vectors);
        // A buffer that the kernel will not read still has to be bound, so another stands in for it.
        let (own_scale, own) = sum.plus.unwrap_or((0.0, table));
        sum_rows::launch(
            &gpu.client,
            gpu.groups(threads),
            group(),
            lanes,
            bind(&self.starts),
            bind(&self.entries),
            bind(table),
            bind(partial.as_ref().unwrap_or(table)),
            bind(own),
            bind(sum.picked.unwrap_or(&self.starts)),
            bind(&out),
            threads,
            vectors,
            sum.scale,
            own_scale,
            self.weighted,
            sum.plus.is_some(),
            sum.picked.is_some(),
        );
        out
    }
}

#[cube]
fn sum_entries<N: Size>(
    entries: &[u32],
    table: &[Vector<f32, N>],
    start: u32,
    end: u32,
    column: usize,
    vectors: usize,
    #[comptime] weighted: bool,
) -> Vector<f32, N> {
    let mut sum = Vector::<f32, N>::new(0.0);
    for entry in start as usize..end as usize {
        if weighted {
            let weight = Vector::<f32, N>::new(f32::reinterpret(entries[2 * entry + 1]));
            sum += weight * table[entries[2 * entry] as usize * vectors + column];
        } else {
            sum += table[entries[entry] as usize * vectors + column];
        }
    }
    sum
}

#[cube(launch)]
fn sum_pieces<N: Size>(
    pieces: &[u32],
    entries: &[u32],
    table: &[Vector<f32, N>],
    out: &mut [Vector<f32, N>],
    threads: usize,
    vectors: usize,
    #[comptime] weighted: bool,
) {
    if ABSOLUTE_POS < threads {
        let (piece, column) = (ABSOLUTE_POS / vectors, ABSOLUTE_POS % vectors);
        out[ABSOLUTE_POS] =
            sum_entries(entries, table, pieces[2 * piece], pieces[2 * piece + 1], column, vectors, weighted);
    }
}

#[cube(launch)]
fn sum_rows<N: Size>(
    starts: &[u32],
    entries: &[u32],
    table: &[Vector<f32, N>],
    partial: &[Vector<f32, N>],
    own: &[Vector<f32, N>],
    picked: &[u32],
    out: &mut [Vector<f32, N>],
    threads: usize,
    vectors: usize,
    scale: f32,
    own_scale: f32,
    #[comptime] weighted: bool,
    #[comptime] adds_own: bool,
    #[comptime] picks: bool,
) {
    if ABSOLUTE_POS < threads {
        let column = ABSOLUTE_POS % vectors;
        let mut row = ABSOLUTE_POS / vectors;
        if picks {
            row = picked[row] as usize;
        }
        let (first_piece, end_piece) = (starts[2 * row + 1], starts[2 * row + 3]);
        let mut sum = Vector::<f32, N>::new(0.0);
        if first_piece == end_piece {
            sum =
                sum_entries(entries, table, starts[2 * row], starts[2 * row + 2], column, vectors, weighted);
        }
        for piece in first_piece as usize..end_piece as usize {
            sum += partial[piece * vectors + column];
        }
        sum *= Vector::new(scale);
        if adds_own {
            sum += Vector::new(own_scale) * own[row * vectors + column];
        }
        out[ABSOLUTE_POS] = sum;
    }
}
