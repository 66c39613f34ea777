//! How near the kernels of the default training step come to this machine's limits, on a random graph of Gowalla's size.
//!
//! `cargo bench --bench roofline`. A kernel's bound is the time that the machine needs for its unavoidable reads and products alone.

use std::hint::black_box;
use std::time::Instant;

use gnn_graph::{Pattern, Seed, normalised_bipartite};
use gnn_kernels::{
    AdamStep, Buffer, BufferReuse, Contrast, DotScorer, Rows, adam, prefetch, propagate, softmax,
    with_best_instructions,
};
use rand::RngExt;
use rayon::prelude::*;

const USERS: usize = 30_000;
const ITEMS: usize = 40_000;
const NODES: usize = USERS + ITEMS;
const ROWS: usize = 800_000;
const WIDTH: usize = 128;
const NEGATIVES: usize = 1024;
/// The users who share their negatives, and the negatives that each draws for the gradient.
const GROUP: usize = 1024;
const DRAWS: usize = 32;

/// What all threads together do in a second.
struct Limits {
    multiply_adds: f64,
    /// Bytes that are read or written in order.
    streamed: f64,
    /// Bytes of rows that are read in random order, from a table of the embeddings' size in 16 bits and in 32.
    gathered: [f64; 2],
}

fn main() {
    let _reuse = BufferReuse::start();
    let limits = Limits {
        multiply_adds: multiply_adds(),
        streamed: streamed(),
        gathered: [gathered::<{ WIDTH / 2 }>(), gathered::<WIDTH>()],
    };
    println!(
        "{:.0} G multiply-adds/s, {:.0} GB/s in order, {:.0} and {:.0} GB/s for random rows of 16 and 32 bits\n",
        limits.multiply_adds / 1e9,
        limits.streamed / 1e9,
        limits.gathered[0] / 1e9,
        limits.gathered[1] / 1e9
    );
    println!("| Kernel | Time | Bound | Bound / time |\n| --- | --- | --- | --- |");
    for (name, time, bound) in kernels(&limits) {
        println!("| {name} | {:.1} ms | {:.1} ms | {:.0}% |", 1e3 * time, 1e3 * bound, 100.0 * bound / time);
    }
}

/// Each one's name, time and bound.
fn kernels(limits: &Limits) -> [(&'static str, f64, f64); 4] {
    let mut random = Seed::new(1).random();
    let mut draw = |below: usize| random.random_range(0..below as u32);
    let pairs = Vec::from_iter((0..ROWS).map(|_| (draw(USERS), draw(ITEMS))));
    let graph =
        normalised_bipartite(&Pattern::from_pairs((USERS, ITEMS), pairs.iter().copied()).unwrap()).unwrap();
    let [mut table, mut means, mut squares, mut out] = [(); 4].map(|()| Buffer::zeros(NODES * WIDTH));
    table.fill_with(|| draw(2001) as f32 / 1e4 - 0.1);
    let pass = size_of_val(&*table) as f64 / limits.streamed;

    let all = Rows::collect(NODES, 0..NODES as u32);
    let layers = best_time(|| propagate(&graph, &[0.25; 4], &table, WIDTH, &all, &mut out));
    let layers_bound = (3 * graph.entries() * 2 * WIDTH) as f64 / limits.gathered[0] + 2.0 * pass;

    let batch = Vec::from_iter(pairs.iter().step_by(2).map(|&(user, item)| [user, USERS as u32 + item]));
    let negatives = (0..USERS.div_ceil(GROUP) * NEGATIVES).map(|_| USERS as u32 + draw(ITEMS)).collect();
    let contrast = Contrast::new(NODES, USERS, &batch, GROUP, negatives);
    let loss = best_time(|| _ = softmax(&mut table, WIDTH, &contrast, 0.1, &mut out));
    // Four products of 8 bits cost as much as one of 32 at best.
    let products = (USERS * (NEGATIVES / 4 + 2 * DRAWS) * WIDTH) as f64 / limits.multiply_adds;
    let loss_bound = products + (2 * batch.len() * 4 * WIDTH) as f64 / limits.gathered[1] + 2.0 * pass;

    let step = AdamStep::new(0.05, AdamStep::USUAL_DECAYS, 1);
    let update = best_time(|| adam(step, &mut table, &mut means, &mut squares, &out));

    let ((users, items), bias) = (table.split_at(USERS * WIDTH), vec![0.0; ITEMS]);
    let scan = |block: &[f32]| {
        DotScorer::new(block.chunks(WIDTH), WIDTH).scan(items, &bias, &mut |tile| _ = black_box(tile))
    };
    let scores = best_time(|| users[..1024 * WIDTH].par_chunks(64 * WIDTH).for_each(scan));
    [
        ("three layers of propagation", layers, layers_bound),
        ("the softmax with its gradient", loss, loss_bound),
        ("Adam", update, 7.0 * pass),
        (
            "all scores of 1,024 users, for a test",
            scores,
            (1024 * ITEMS * WIDTH) as f64 / limits.multiply_adds,
        ),
    ]
}

fn multiply_adds() -> f64 {
    const ROUNDS: usize = 1 << 22;
    /// `LANES` must fill enough registers to hide the latency, and no more than there are.
    fn rate<const LANES: usize>() -> f64 {
        let chains = |_: rayon::BroadcastContext| {
            let (mut sums, factor) = (black_box([1.0_f32; LANES]), black_box(0.5));
            with_best_instructions(
                #[inline(always)]
                move || {
                    for _ in 0..ROUNDS {
                        for sum in &mut sums {
                            *sum = sum.mul_add(factor, factor);
                        }
                    }
                    sums
                },
            )
        };
        (rayon::current_num_threads() * ROUNDS * LANES) as f64
            / best_time(|| _ = black_box(rayon::broadcast(chains)))
    }
    rate::<96>().max(rate::<192>())
}

fn streamed() -> f64 {
    const CHUNK: usize = 1 << 15;
    let [mut one, mut other] = [(); 2].map(|()| Buffer::zeros(2 * NODES * WIDTH));
    let swap = |(one, other): (&mut [f32], &mut [f32])| one.swap_with_slice(other);
    let time = best_time(|| one.par_chunks_mut(CHUNK).zip(other.par_chunks_mut(CHUNK)).for_each(swap));
    (4 * size_of_val(&*one)) as f64 / time
}

/// For rows of so many words, from one side of the graph at a time.
fn gathered<const WORDS: usize>() -> f64 {
    const AHEAD: usize = 24;
    let (table, mut random) = (Buffer::zeros(NODES / 2 * WORDS), Seed::new(2).random());
    let (rows, order) = (
        table.as_chunks::<WORDS>().0,
        Vec::from_iter((0..2 * ROWS).map(|_| random.random_range(0..NODES / 2))),
    );
    let sum = |order: &[usize]| {
        with_best_instructions(
            #[inline(always)]
            || {
                let mut sums = [0.0; WORDS];
                for (at, &row) in order.iter().enumerate() {
                    prefetch(&rows[order[(at + AHEAD).min(order.len() - 1)]]);
                    for word in 0..WORDS {
                        sums[word] += rows[row][word];
                    }
                }
                black_box(sums);
            },
        );
    };
    (order.len() * 4 * WORDS) as f64 / best_time(|| order.par_chunks(1 << 14).for_each(sum))
}

fn best_time(mut work: impl FnMut()) -> f64 {
    let time = |_| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64()
    };
    (0..15).map(time).fold(f64::INFINITY, f64::min)
}
