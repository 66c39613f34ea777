//! Learners on tables, and the tables of graphs.

use gnn_embed::Dense;
use gnn_embed::tabular::{Boosted, Linear, pooled, with_neighbour_means};
use gnn_graph::{Examples, FeatureMatrix, Pattern, Seed, Targets};

use crate::graph;

#[test]
fn ridge_regression_has_its_closed_form() {
    // The feature has the variance 1 already, so the slope is Σxy / (Σx² + penalty) = 12 / (4 + 2), about the mean 5.
    let table = FeatureMatrix::Dense(Dense::new(vec![9.0, 9.0, 11.0, 11.0], 1).unwrap());
    let labels = Pattern::from_pairs((4, 4), (0..4).map(|row| (row, row))).unwrap();
    let examples = Examples {
        numbers: &[1.0, 3.0, 7.0, 9.0],
        ..Examples::new(&labels, Targets::Numeric, &[0, 1, 2, 3])
    };
    let outputs = Linear::fit(&table, &examples, Some(2.0), Seed::new(1), Default::default())
        .learner
        .outputs(&table, &[0, 3]);
    assert!((outputs[0] - 3.0).abs() + (outputs[1] - 7.0).abs() < 0.01, "{outputs:?}");
}

#[test]
fn trees_learn_an_exclusive_or_and_come_back_from_their_table() {
    let (rows, columns) = (
        Vec::from_iter(0..400),
        [0, 1].map(|bit| Vec::from_iter((0..400).map(|row| (row >> bit & 1) as f32))),
    );
    let labels = Pattern::from_pairs((400, 2), rows.iter().map(|&row| (row, (row ^ row >> 1) & 1))).unwrap();
    let examples = Examples::new(&labels, Targets::Single, &rows);
    let trees = Boosted::fit(&columns, &examples, 40, Seed::new(1), Default::default()).unwrap().learner;
    let outputs = trees.outputs(&columns, &rows);
    assert_eq!(examples.score(&rows, &outputs)[1], 1.0);
    assert_eq!(Boosted::from_table(trees.to_table().values(), 2).unwrap().outputs(&columns, &rows), outputs);
}

#[test]
fn a_path_has_these_means_and_equal_graphs_pool_alike() {
    let columns =
        with_neighbour_means(vec![vec![2.0, 0.0, 8.0]], &graph(0, [(0, 1, 1.0), (1, 2, 3.0)]), None);
    assert_eq!(columns[..3], [[2.0, 0.0, 8.0], [1.0, 2.0, 1.0], [0.0, 6.5, 0.0]]);
    assert_eq!(columns[4], [6.5, 0.0, 6.5]);

    // Two paths whose nodes are numbered differently, and a triangle.
    let union =
        graph(0, [(0, 1), (1, 2), (3, 5), (5, 4), (6, 7), (7, 8), (8, 6)].map(|(from, to)| (from, to, 1.0)));
    let members = Pattern::from_pairs((3, 9), (0..9).map(|node| (node / 3, node))).unwrap();
    let table =
        pooled(&union, &members, &FeatureMatrix::Dense(Dense::new(vec![1.0; 9], 1).unwrap()), &[true]);
    assert!(table.row(0).eq(table.row(1)) && table.row(0).ne(table.row(2)));
}
