//! BPR: a slope for each triple, then the gradient as a sparse product whose entries are those slopes.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::tensor::CubeTensor;
use gnn_kernels::Triples;

use super::elementwise::total;
use super::launch::{Gpu, bind, group, shape, vectors_in};
use super::sums::{DeviceRows, Sum};

pub(super) fn loss_and_gradient(table: &CubeTensor, batch: &Triples) -> (CubeTensor, CubeTensor) {
    let (gpu, count, (lanes, vectors)) = (Gpu::of(table), batch.triples().len(), vectors_in(shape(table).1));
    let mut places = vec![0_u32; 4 * count];
    (0..).zip(batch.terms().targets()).for_each(|(place, &term)| places[term as usize] = place);

    let (losses, entries) = (gpu.list(count), gpu.list(8 * count));
    let [rows, triples, places, loss_list, entry_list] =
        [table, &gpu.upload(batch.triples()), &gpu.upload(&places), &losses, &entries].map(bind);
    judge_triples::launch(
        &gpu.client,
        gpu.groups(count),
        group(),
        lanes,
        rows,
        triples,
        places,
        loss_list,
        entry_list,
        count,
        vectors,
    );
    let share = 1.0 / count as f32;
    (
        total(losses, share),
        DeviceRows::new(&gpu, batch.terms().offsets(), entries, true).sum(Sum::times(share), table),
    )
}

/// Writes each triple's loss, and its [`Triples::TERMS`] as matrix entries at their `places`.
#[cube(launch)]
fn judge_triples<N: Size>(
    table: &[Vector<f32, N>],
    triples: &[u32],
    places: &[u32],
    losses: &mut [f32],
    entries: &mut [u32],
    count: usize,
    vectors: usize,
) {
    if ABSOLUTE_POS < count {
        let user = triples[3 * ABSOLUTE_POS] as usize * vectors;
        let liked = triples[3 * ABSOLUTE_POS + 1] as usize * vectors;
        let other = triples[3 * ABSOLUTE_POS + 2] as usize * vectors;
        let mut gaps = Vector::<f32, N>::new(0.0);
        for column in 0..vectors {
            gaps += table[user + column] * (table[other + column] - table[liked + column]);
        }
        let gap = gaps.vector_sum();
        let small = (-gap.abs()).exp();
        losses[ABSOLUTE_POS] = gap.max(0.0) + (1.0 + small).ln();
        let slope = select(gap > 0.0, 1.0, small) / (1.0 + small);

        #[unroll]
        for term in 0..4usize {
            let giver = comptime![Triples::TERMS[term].1];
            let sign = comptime![Triples::TERMS[term].2];
            let place = places[4 * ABSOLUTE_POS + term] as usize;
            entries[2 * place] = triples[3 * ABSOLUTE_POS + giver];
            entries[2 * place + 1] = u32::reinterpret(slope * sign);
        }
    }
}
