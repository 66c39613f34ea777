//! Kernels in which a thread handles one vector of numbers, and the sum of a list.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::ops::numeric::zeros;
use burn_cubecl::tensor::CubeTensor;
use gnn_kernels::{AdamStep, Rows};

use super::launch::{Gpu, bind, group, shape, vectors_in};

/// The numbers that one thread adds up.
const RUN: usize = 128;

/// `scale` times the `members` rows of `table`.
pub(super) fn gather(table: &CubeTensor, members: &CubeTensor, scale: f32) -> CubeTensor {
    let out = Gpu::of(table).table(members.meta.num_elements(), shape(table).1);
    move_rows(table, &out, members, scale, false);
    out
}

/// A table of `rows` that is zero but for `scale` times `picked` at the `members` rows.
pub(super) fn scatter(picked: &CubeTensor, members: &CubeTensor, scale: f32, rows: usize) -> CubeTensor {
    let out = zeros(picked.device.clone(), [rows, shape(picked).1].into(), picked.dtype);
    move_rows(picked, &out, members, scale, true);
    out
}

fn move_rows(from: &CubeTensor, to: &CubeTensor, members: &CubeTensor, scale: f32, scatters: bool) {
    let (gpu, (lanes, vectors)) = (Gpu::of(from), vectors_in(shape(from).1));
    let threads = members.meta.num_elements() * vectors;
    let [from, members, to] = [from, members, to].map(bind);
    move_rows_kernel::launch(
        &gpu.client,
        gpu.groups(threads),
        group(),
        lanes,
        from,
        members,
        to,
        threads,
        vectors,
        scale,
        scatters,
    );
}

#[cube(launch)]
fn move_rows_kernel<N: Size>(
    from: &[Vector<f32, N>],
    members: &[u32],
    to: &mut [Vector<f32, N>],
    threads: usize,
    vectors: usize,
    scale: f32,
    #[comptime] scatters: bool,
) {
    if ABSOLUTE_POS < threads {
        let in_table = members[ABSOLUTE_POS / vectors] as usize * vectors + ABSOLUTE_POS % vectors;
        if scatters {
            to[in_table] = Vector::new(scale) * from[ABSOLUTE_POS];
        } else {
            to[ABSOLUTE_POS] = Vector::new(scale) * from[in_table];
        }
    }
}

pub(super) fn add_scaled_rows(to: CubeTensor, scale: f32, from: &CubeTensor, rows: &Rows) -> CubeTensor {
    let (gpu, (lanes, vectors)) = (Gpu::of(from), vectors_in(shape(from).1));
    let threads = rows.members().len() * vectors;
    let [from, members, uses, out] =
        [from, &gpu.upload(rows.members()), &gpu.upload(rows.uses()), &to].map(bind);
    add_scaled_rows_kernel::launch(
        &gpu.client,
        gpu.groups(threads),
        group(),
        lanes,
        from,
        members,
        uses,
        out,
        threads,
        vectors,
        scale,
    );
    to
}

#[cube(launch)]
fn add_scaled_rows_kernel<N: Size>(
    from: &[Vector<f32, N>],
    members: &[u32],
    uses: &[f32],
    to: &mut [Vector<f32, N>],
    threads: usize,
    vectors: usize,
    scale: f32,
) {
    if ABSOLUTE_POS < threads {
        let slot = ABSOLUTE_POS / vectors;
        let at = members[slot] as usize * vectors + ABSOLUTE_POS % vectors;
        to[at] += Vector::new(scale * uses[slot]) * from[at];
    }
}

/// `table` times the single number in `factor`, which stays on the device.
pub(super) fn scaled(table: &CubeTensor, factor: &CubeTensor) -> CubeTensor {
    let (gpu, (rows, width)) = (Gpu::of(table), shape(table));
    let (out, (lanes, threads)) = (gpu.table(rows, width), vectors_in(rows * width));
    scaled_kernel::launch(
        &gpu.client,
        gpu.groups(threads),
        group(),
        lanes,
        bind(table),
        bind(factor),
        bind(&out),
        threads,
    );
    out
}

#[cube(launch)]
fn scaled_kernel<N: Size>(
    table: &[Vector<f32, N>],
    factor: &[f32],
    out: &mut [Vector<f32, N>],
    threads: usize,
) {
    if ABSOLUTE_POS < threads {
        out[ABSOLUTE_POS] = Vector::new(factor[0]) * table[ABSOLUTE_POS];
    }
}

pub(super) fn adam(state: [CubeTensor; 3], gradient: &CubeTensor, step: AdamStep) -> [CubeTensor; 3] {
    let (gpu, (lanes, threads)) = (Gpu::of(gradient), vectors_in(gradient.meta.num_elements()));
    let [weights, means, squares] = state.each_ref().map(bind);
    adam_kernel::launch(
        &gpu.client,
        gpu.groups(threads),
        group(),
        lanes,
        bind(gradient),
        weights,
        means,
        squares,
        threads,
        step.rate,
        step.spread_correction,
        step.decays[0],
        step.decays[1],
        AdamStep::EPSILON,
        step.l2,
    );
    state
}

#[cube(launch)]
fn adam_kernel<N: Size>(
    gradient: &[Vector<f32, N>],
    weights: &mut [Vector<f32, N>],
    means: &mut [Vector<f32, N>],
    squares: &mut [Vector<f32, N>],
    threads: usize,
    rate: f32,
    spread_correction: f32,
    mean_decay: f32,
    square_decay: f32,
    epsilon: f32,
    l2: f32,
) {
    if ABSOLUTE_POS < threads {
        let slope = gradient[ABSOLUTE_POS] + Vector::new(l2) * weights[ABSOLUTE_POS];
        let mean = Vector::new(mean_decay) * means[ABSOLUTE_POS] + Vector::new(1.0 - mean_decay) * slope;
        let square = Vector::new(square_decay) * squares[ABSOLUTE_POS]
            + Vector::new(1.0 - square_decay) * slope * slope;
        means[ABSOLUTE_POS] = mean;
        squares[ABSOLUTE_POS] = square;
        weights[ABSOLUTE_POS] -= Vector::new(rate) * mean
            / (square.sqrt() * Vector::new(spread_correction) + Vector::new(epsilon));
    }
}

/// `scale` times the sum of a list, as a list of one number. Each round shortens the list by a factor of `RUN`.
pub(super) fn total(mut list: CubeTensor, mut scale: f32) -> CubeTensor {
    loop {
        let (gpu, length) = (Gpu::of(&list), list.meta.num_elements());
        let sums = gpu.list(length.div_ceil(RUN));
        sum_runs::launch(
            &gpu.client,
            gpu.groups(length.div_ceil(RUN)),
            group(),
            bind(&list),
            bind(&sums),
            length,
            scale,
        );
        if length <= RUN {
            return sums;
        }
        (list, scale) = (sums, 1.0);
    }
}

#[cube(launch)]
fn sum_runs(list: &[f32], sums: &mut [f32], length: usize, scale: f32) {
    let start = ABSOLUTE_POS * RUN;
    if start < length {
        let mut sum = 0.0f32;
        for at in start..length.min(start + RUN) {
            sum += list[at];
        }
        sums[ABSOLUTE_POS] = scale * sum;
    }
}
