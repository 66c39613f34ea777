//! The order in which items join the graphs.
//!
//! Building a graph waits on memory for most of its time. When like items follow each other, what one insertion visits is still in
//! the cache for the next.

use gnn_graph::{Random, Seed};
use gnn_kernels::inner_product;
use rand::seq::{IndexedRandom, SliceRandom};

use crate::Table;

/// Groups of this size are not split further.
const GROUP: usize = 32;
/// A split's direction is found on so many of its items.
const SAMPLE: usize = 128;
/// One item in so many comes first, so that the graph has its long links before the rest fills in.
const SKELETON: usize = 32;

/// Sorts items so that neighbours in the list tend to be near each other, and so do all of one half.
pub(super) fn by_locality(items: &mut [u32], vectors: &Table, seed: Seed) {
    if items.len() <= GROUP {
        return;
    }
    let direction = widest_direction(items, vectors, &mut seed.random());
    let mut placed = Vec::from_iter(
        items.iter().map(|&item| (inner_product(vectors.row(item as usize), &direction), item)),
    );
    placed.select_nth_unstable_by(items.len() / 2, |one, other| {
        one.0.total_cmp(&other.0).then(one.1.cmp(&other.1))
    });
    items.iter_mut().zip(placed).for_each(|(item, placed)| *item = placed.1);
    let (first, second) = items.split_at_mut(items.len() / 2);
    rayon::join(|| by_locality(first, vectors, seed.at(0)), || by_locality(second, vectors, seed.at(1)));
}

/// About the first principal axis of a sample, by power iteration.
fn widest_direction(items: &[u32], vectors: &Table, random: &mut Random) -> Vec<f32> {
    let rows = Vec::from_iter(
        items.sample(random, SAMPLE.min(items.len() / 2)).map(|&item| vectors.row(item as usize)),
    );
    let mut direction = Vec::from_iter(rows[0].iter().zip(rows[1]).map(|(one, other)| one - other));
    for _ in 0..4 {
        let places = Vec::from_iter(rows.iter().map(|row| inner_product(row, &direction)));
        let mean = places.iter().sum::<f32>() / rows.len() as f32;
        let reach = places.iter().map(|place| (place - mean).abs()).sum::<f32>().max(1e-20);
        direction.fill(0.0);
        for (row, place) in rows.iter().zip(places) {
            direction.iter_mut().zip(*row).for_each(|(sum, value)| *sum += (place - mean) / reach * value);
        }
    }
    direction
}

/// One graph's items: its most used ones at random, and then the rest in the order given.
pub(super) fn skeleton_first(items: &[u32], users: &[u32], seed: Seed) -> Vec<u32> {
    let mut skeleton = items.to_vec();
    skeleton.shuffle(&mut seed.random());
    skeleton.sort_by_key(|&item| std::cmp::Reverse(users[item as usize]));
    skeleton.truncate((items.len() / SKELETON).max(2048));
    let mut is_early = vec![false; users.len()];
    skeleton.iter().for_each(|&item| is_early[item as usize] = true);
    skeleton.shuffle(&mut seed.random());
    skeleton.extend(items.iter().filter(|&&item| !is_early[item as usize]));
    skeleton
}
