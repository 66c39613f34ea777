//! The contrastive term of SimGCL and XSimGCL (Yu et al., 2022 and 2023).

use burn::tensor::{Device, Tensor};
use gnn_graph::Seed;
use gnn_kernels::{Buffer, Contrast, Rows, normalise_rows};
use rand::RngExt;
use rayon::prelude::*;

use crate::ops::{self, softmax_loss};

/// The term takes the users and items of at most so many of a batch's examples.
const MOST_EXAMPLES: usize = 8192;
/// So many of them are told from each other, which keeps the cost linear.
const GROUP: usize = 1024;

/// Uniform numbers from 0 to 1, or with a `length` rows of those that are scaled to it.
pub(super) fn uniform_table(
    [rows, width]: [usize; 2],
    length: Option<f32>,
    seed: Seed,
    device: &Device,
) -> Tensor<2> {
    let mut values = Buffer::scratch(rows * width);
    values.par_chunks_mut(256 * width).enumerate().for_each(|(chunk, values)| {
        let mut random = seed.at(chunk as u64).random();
        values.fill_with(|| random.random());
        if let Some(length) = length {
            normalise_rows(values, width);
            values.iter_mut().for_each(|value| *value *= length);
        }
    });
    ops::tensor(values, [rows, width], device)
}

/// Each row moved by `size`, in a random direction that keeps every sign.
pub(crate) fn perturbed(table: Tensor<2>, size: f32, seed: Seed) -> Tensor<2> {
    uniform_table(table.dims(), Some(size), seed, &table.device()) * table.clone().detach().sign() + table
}

/// InfoNCE over the distinct users of `pairs`, plus the same over their distinct items: each one's first view has to pick
/// out its second by cosine.
pub(crate) fn loss(views: &[Tensor<2>; 2], pairs: &[[u32; 2]], temperature: f32) -> Tensor<1> {
    let [of_users, of_items] = [0, 1].map(|side| {
        let nodes =
            Rows::collect(views[0].dims()[0], pairs.iter().take(MOST_EXAMPLES).map(|pair| pair[side]));
        let (count, both) = (
            nodes.members().len(),
            views.clone().map(|view| ops::select(view, nodes.members().iter().copied())),
        );
        let pairs = Vec::from_iter((0..count as u32).map(|at| [at, count as u32 + at]));
        // The last group is filled up from the first.
        let negatives =
            (0..count.div_ceil(GROUP) * count.min(GROUP)).map(|at| (count + at % count) as u32).collect();
        softmax_loss(
            Tensor::cat(both.into(), 0),
            Contrast::new(2 * count, count, &pairs, GROUP, negatives),
            temperature,
        )
    });
    of_users + of_items
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_term_has_its_worked_value() {
        let view = |rows: [[f32; 2]; 4]| Tensor::from_data(rows, &Device::flex());
        let views = [
            view([[2.0, 0.0], [0.0, 1.0], [1.0, 1.0], [5.0, 5.0]]),
            view([[1.0, 0.0], [3.0, 4.0], [1.0, 0.0], [1.0, 7.0]]),
        ];
        let found: f32 = loss(&views, &[[0, 2], [1, 2], [0, 2]], 0.5).into_scalar();
        // The users' cosines are 1 and 0.6, and 0 and 0.8. A single item has no rival.
        let expected = ((-0.8f32).exp().ln_1p() + (-1.6f32).exp().ln_1p()) / 2.0;
        assert!((found - expected).abs() < 1e-5, "{found}, not {expected}");
    }

    #[test]
    fn noise_has_its_size_and_keeps_the_signs() {
        let table = Tensor::<2>::from_data([[1.0, -2.0]], &Device::flex());
        let moved = (perturbed(table.clone(), 0.2, Seed::new(1)) - table).into_data();
        let &[x, y] = moved.as_slice::<f32>().unwrap() else { panic!("there is one row") };
        assert!(x > 0.0 && y < 0.0 && (x.hypot(y) - 0.2).abs() < 1e-6, "{x}, {y}");
    }
}
