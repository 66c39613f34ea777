//! Sparse products, propagation, gathering and the row penalty.

use std::sync::Arc;

use gnn_graph::{Csr, Pattern, normalised_bipartite};
use gnn_kernels::Rows;
use gnn_models::ops::{self, SparseMatrix};

use crate::cases::{WIDTHS, devices, long_tailed, tiny_graphs};
use crate::compare::{assert_close, check};
use crate::dense::Dense;

const NODES: u32 = 150;
const LAYER_WEIGHTS: [f32; 5] = [0.5, -0.75, 0.375, 1.25, 0.625];
/// With repeats, hubs and empty rows.
const BATCH: [u32; 10] = [149, 1, 0, 5, 1, 77, 9, 2, 1, 77];

pub fn product(matrix: &Csr, table: &Dense) -> Dense {
    let mut product = Dense::zeros(matrix.rows(), table.width);
    for ((row, column), &value) in matrix.pairs().zip(matrix.values()) {
        product.add_to_row(row, value.into(), table.row(column));
    }
    product
}

fn sum_of_layers(graph: &Csr, weights: &[f32], table: &Dense) -> Dense {
    let (mut sum, mut layer) = (table.clone().times(weights[0].into()), table.clone());
    for &weight in &weights[1..] {
        layer = product(graph, &layer);
        sum = sum.plus(weight.into(), &layer);
    }
    sum
}

fn pick(table: &Dense, rows: &Rows) -> Dense {
    let values = rows.members().iter().flat_map(|&row| table.row(row)).copied().collect();
    Dense { width: table.width, values }
}

fn spread(picked: &Dense, rows: &Rows) -> Dense {
    let mut table = Dense::zeros(rows.slots().len(), picked.width);
    (0..).zip(rows.members()).for_each(|(slot, &row)| table.add_to_row(row, 1.0, picked.row(slot)));
    table
}

fn check_product(case: &str, matrix: &Csr, width: usize) {
    let sparse = SparseMatrix::new(matrix.clone());
    check(
        case,
        &Dense::random(matrix.columns(), width, "table"),
        |table| ops::sparse_product(&sparse, table),
        |table| product(matrix, table),
        |incoming| product(&matrix.transposed(), incoming),
    );
}

fn check_propagation(case: &str, graph: (&Csr, &SparseMatrix), layers: usize, used: &[u32], width: usize) {
    let ((graph, sparse), weights) = (graph, &LAYER_WEIGHTS[..=layers]);
    let rows = Arc::new(Rows::collect(graph.rows(), used.iter().copied()));
    check(
        &format!("{case}, {layers} layers, {} rows", rows.members().len()),
        &Dense::random(graph.rows(), width, "table"),
        |table| ops::propagate(sparse, weights, table, &rows),
        |table| pick(&sum_of_layers(graph, weights, table), &rows),
        |incoming| sum_of_layers(&graph.transposed(), weights, &spread(incoming, &rows)),
    );
}

#[test]
fn sparse_product_with_hubs_and_empty_rows() {
    for width in WIDTHS {
        check_product("long tail", &long_tailed(110, 700), width);
    }
}

#[test]
fn sparse_product_of_tiny_graphs() {
    for (case, graph) in tiny_graphs() {
        for width in [1, 64] {
            check_product(case, &graph, width);
        }
    }
}

#[test]
fn propagation_at_every_depth() {
    let graph = long_tailed(NODES, NODES);
    let (sparse, all) = (SparseMatrix::new(graph.clone()), Vec::from_iter(0..NODES));
    for layers in 0..=4 {
        for (used, width) in [(&BATCH[..], 8), (&all, 3), (&[1], 4)] {
            check_propagation("long tail", (&graph, &sparse), layers, used, width);
        }
    }
}

#[test]
fn propagation_over_mostly_users() {
    let graph = normalised_bipartite(&Pattern::from_pairs((130, 20), long_tailed(130, 20).pairs()).unwrap());
    let graph = graph.unwrap();
    let sparse = SparseMatrix::symmetric(graph.clone());
    for (layers, width) in [(2, 3), (3, 17), (4, 64)] {
        check_propagation("mostly users", (&graph, &sparse), layers, &BATCH, width);
    }
}

#[test]
fn propagation_at_every_width() {
    let graph = normalised_bipartite(&Pattern::from_pairs((20, 130), long_tailed(20, 130).pairs()).unwrap());
    let graph = graph.unwrap();
    let sparse = SparseMatrix::symmetric(graph.clone());
    for width in WIDTHS {
        check_propagation("bipartite", (&graph, &sparse), 3, &BATCH, width);
    }
}

#[test]
fn propagation_on_tiny_graphs() {
    for (case, graph) in tiny_graphs() {
        for layers in 0..=2 {
            check_propagation(case, (&graph, &SparseMatrix::new(graph.clone())), layers, &[0], 3);
        }
    }
}

#[test]
fn gather_picks_rows() {
    let graph = SparseMatrix::new(long_tailed(NODES, NODES));
    let rows = Arc::new(Rows::collect(NODES as usize, BATCH));
    for width in WIDTHS {
        check(
            "gather",
            &Dense::random(NODES as usize, width, "table"),
            |table| ops::gather(&graph, table, &rows),
            |table| pick(table, &rows),
            |incoming| spread(incoming, &rows),
        );
    }
}

#[test]
fn the_penalty_changes_only_the_gradient_once_for_each_use() {
    let rows = Arc::new(Rows::collect(NODES as usize, BATCH));
    for width in WIDTHS {
        let [table, incoming] = ["table", "incoming"].map(|name| Dense::random(NODES as usize, width, name));
        let mut expected = incoming.clone();
        BATCH.iter().for_each(|&row| expected.add_to_row(row, 0.25, table.row(row)));
        for (backend, device) in devices() {
            let (what, device) = (format!("{backend}, width {width}"), device.autodiff());
            let leaf = table.tensor(&device).require_grad();
            let output = ops::penalise_rows(leaf.clone(), &rows, 0.25);
            assert_eq!(Dense::read(output.clone().inner()).values, table.values, "{what}");
            let gradients = (output.transpose() * incoming.transposed().tensor(&device)).backward();
            assert_close(&Dense::read(leaf.grad(&gradients).unwrap()), &expected, &what);
        }
    }
}

#[test]
fn the_penalty_leaves_a_shared_gradient_alone() {
    let rows = Arc::new(Rows::collect(NODES as usize, BATCH));
    let [table, incoming] = ["table", "incoming"].map(|name| Dense::random(NODES as usize, 4, name));
    for (backend, device) in devices() {
        let device = device.autodiff();
        let [penalised, other] = [(); 2].map(|()| table.tensor(&device).require_grad());
        // A sum hands the same memory to both of its terms as their gradient.
        let sum = ops::penalise_rows(penalised, &rows, 0.25) + other.clone();
        let gradients = (sum * incoming.tensor(&device)).backward();
        assert_eq!(Dense::read(other.grad(&gradients).unwrap()).values, incoming.values, "{backend}");
    }
}
