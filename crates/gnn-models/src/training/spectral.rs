//! First embeddings from the graph's spectrum. Training spends its early steps on finding about the same.

use burn::tensor::{Device, Tensor};
use gnn_graph::algebra::{principal_axes, random_table};
use gnn_graph::{Csr, Dense, Seed};
use gnn_kernels::{Buffer, Rows, normalise_rows, propagate};
use rayon::prelude::*;

use super::to_table;
use crate::Error;
use crate::ops::{self, SparseMatrix};

/// More rounds come nearer to the eigenvectors, which lie mostly on a few small communities and train no better.
const ROUNDS: usize = 4;
/// (Â + ½)², which also damps the eigenvalues near −1 of a bipartite graph.
const FILTER: [f32; 3] = [0.25, 1.0, 1.0];
/// A GPU sums the products of so many rows in one thread and in 32 bits.
const RUN: usize = 1 << 14;

/// A vector of this `length` for each node, by subspace iteration with the normalised adjacency.
pub(super) fn vectors(graph: &Csr, width: usize, length: f32, seed: Seed) -> Result<Dense, Error> {
    let all = Rows::collect(graph.rows(), 0..graph.rows() as u32);
    let (mut table, mut next) =
        (random_table(graph.rows(), width, 1.0, seed), Dense::zeros(graph.rows(), width));
    for _ in 0..ROUNDS {
        propagate(graph, &FILTER, table.values(), width, &all, next.values_mut());
        std::mem::swap(&mut table, &mut next);
        // Otherwise hubs would decide the axes.
        normalise_rows(table.values_mut(), width);
        principal_axes(&mut table, 0.0)?;
    }
    normalise_rows(table.values_mut(), width);
    table.values_mut().par_iter_mut().with_min_len(1 << 16).for_each(|value| *value *= length);
    Ok(table)
}

/// The same on a GPU, which hands the CPU only the columns' inner products.
pub(super) fn tensor(
    graph: &SparseMatrix,
    width: usize,
    length: f32,
    seed: Seed,
    device: &Device,
) -> Result<Tensor<2>, Error> {
    let rows = graph.csr().rows();
    let upload = |own: Dense| ops::tensor(Buffer::from_slice(own.values()), [own.rows(), width], device);
    let all = Rows::collect(rows, 0..rows as u32).into();
    let mut table = upload(random_table(rows, width, 1.0, seed));
    for _ in 0..ROUNDS {
        table = ops::unit_rows(ops::propagate(graph, &FILTER, table, &all));
        let runs = (0..rows).step_by(RUN).map(|first| table.clone().narrow(0, first, RUN.min(rows - first)));
        let products = runs.map(|run| run.clone().transpose().matmul(run)).reduce(Tensor::add);
        let mut axes = Dense::new(to_table(products.expect("there is a node"))?.values().to_vec(), width)?;
        // For a table UΣVᵀ, this turns VΣ²Vᵀ into VΣ⁻¹.
        principal_axes(&mut axes, -0.5)?;
        table = table.matmul(upload(axes));
    }
    Ok(ops::unit_rows(table) * length)
}

#[cfg(test)]
mod tests {
    use gnn_graph::{Pattern, normalised_bipartite};
    use gnn_kernels::inner_product;

    use super::*;

    #[test]
    fn users_lie_near_the_items_of_their_own_community() {
        // Eight communities of 20 users and 10 items, and a last item without users.
        let pairs =
            (0..160).flat_map(|user| (0..5).map(move |nth| (user, user / 20 * 10 + (user + nth * nth) % 10)));
        let graph = normalised_bipartite(&Pattern::from_pairs((160, 81), pairs).unwrap()).unwrap();
        let table = vectors(&graph, 8, 1.0, Seed::new(1)).unwrap();
        assert!(table.iter().all(|row| (inner_product(row, row) - 1.0).abs() < 1e-4));
        for (user, item) in (0..160).flat_map(|user| (0..80).map(move |item| (user, item))) {
            let cosine = inner_product(table.row(user), table.row(160 + item));
            assert_eq!(cosine > 0.5, user / 20 == item / 10, "{user}, {item}: {cosine}");
        }
    }
}
