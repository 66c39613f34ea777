//! Sparse matrices and samplers against sets, sprs and exact frequencies. The training kernels are held to
//! their references by the conformance suite of `gnn-models`.

use std::collections::BTreeSet;

use gnn_graph::{Csr, Pattern, Seed, draw_distinct_untaken, draw_untaken, normalised_bipartite};
use gnn_kernels::{Rows, propagate, propagate_back};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

fn pairs() -> impl Strategy<Value = Vec<(u32, u32)>> {
    prop::collection::vec((0..12u32, 0..9u32), 0..80)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn parts_are_taken_exactly_if_each_row_rises_within_the_width(
        rows in prop::collection::vec(prop::collection::vec(0..9u32, 0..3), 0..5)
    ) {
        let offsets = Vec::from_iter((0..=rows.len()).map(|row| rows[..row].concat().len()));
        let is_valid = rows.iter().all(|row| row.is_sorted_by(|a, b| a < b) && !row.contains(&8));
        let values = vec![(); offsets[rows.len()]];
        prop_assert_eq!(Pattern::from_parts((rows.len(), 8), offsets, rows.concat(), values).is_ok(), is_valid);
    }

    #[test]
    fn a_pattern_is_the_sorted_set_of_its_pairs(pairs in pairs()) {
        let pattern = Pattern::from_pairs((12, 9), pairs.iter().copied()).unwrap();
        prop_assert!(pattern.pairs().eq(BTreeSet::from_iter(pairs.iter().copied())));
        prop_assert!(pattern.transposed().pairs().eq(BTreeSet::from_iter(pairs.iter().map(|&(row, column)| (column, row)))));
    }

    #[test]
    fn the_product_matches_a_dense_one(pairs in pairs(), width in 1..150usize) {
        let graph = normalised_bipartite(&Pattern::from_pairs((12, 9), pairs.into_iter()).unwrap()).unwrap();
        let mut random = Seed::new(1).random();
        let table: Vec<f32> = (0..21 * width).map(|_| random.random()).collect();
        for (at, found) in graph.multiply(&table, width).unwrap().into_iter().enumerate() {
            let term = |inner| graph.as_sprs().get(at / width, inner).unwrap_or(&0.0) * table[inner * width + at % width];
            prop_assert!((found - (0..21).map(term).sum::<f32>()).abs() < 1e-5);
        }
    }

    /// D^-1/2 A D^-1/2 is symmetric, and has the roots of the degrees as an eigenvector of value 1.
    #[test]
    fn normalisation_keeps_the_roots_of_the_degrees(pairs in pairs()) {
        let graph = normalised_bipartite(&Pattern::from_pairs((12, 9), pairs.into_iter()).unwrap()).unwrap();
        prop_assert_eq!(&graph, &graph.transposed());
        let roots: Vec<f32> = (0..21).map(|node| (graph.row(node).len() as f32).sqrt()).collect();
        for (found, root) in graph.multiply(&roots, 1).unwrap().into_iter().zip(&roots) {
            prop_assert!((found - root).abs() < 1e-5);
        }
    }

    #[test]
    fn distinct_draws_are_free_and_as_many_as_can_be(taken in prop::collection::btree_set(0..20u32, 0..=20), amount in 0..25usize) {
        let drawn = draw_distinct_untaken(20, &Vec::from_iter(taken.iter().copied()), amount, &mut Seed::new(1).random());
        let distinct = BTreeSet::from_iter(drawn.iter().copied());
        prop_assert_eq!((drawn.len(), distinct.len()), (amount.min(20 - taken.len()), drawn.len()));
        prop_assert!(distinct.is_disjoint(&taken) && distinct.iter().all(|&value| value < 20));
    }
}

/// Tables this wide outgrow the caches, which changes how they are read. Each of their columns is the narrow table.
#[test]
fn a_very_large_table_is_propagated_as_a_small_one() {
    let (users, items, mut random) = (4000, 500, Seed::new(1).random());
    let pairs =
        Vec::from_iter((0..9000).map(|_| (random.random_range(0..users), random.random_range(0..items))));
    let seen = Pattern::from_pairs((users as usize, items as usize), pairs.into_iter()).unwrap();
    let graph = normalised_bipartite(&seen).unwrap();
    let rows = Rows::collect(graph.rows(), (0..users + items).filter(|row| row % 20 != 0));
    let narrow = Vec::from_iter((0..graph.rows()).map(|_| random.random::<f32>()));
    let there_and_back = |width: usize| {
        let table = narrow.iter().map(|&value| vec![value; width]).collect::<Vec<_>>().concat();
        let mut vectors = vec![0.0; rows.members().len() * width];
        propagate(&graph, &[0.25; 4], &table, width, &rows, &mut vectors);
        propagate_back(&graph, &[0.25; 4], &vectors, width, &rows)
    };
    for (row, expected) in there_and_back(4080).chunks(4080).zip(there_and_back(1).iter()) {
        assert!(row.iter().all(|found| (found - expected).abs() < 1e-5));
    }
    // With a multiple of 32 columns, the layers in between have 16 bits.
    for (row, expected) in there_and_back(512).chunks(512).zip(there_and_back(1).iter()) {
        assert!(row.iter().all(|found| (found - expected).abs() <= 0.01 * expected));
    }
}

#[test]
fn draws_are_uniform_over_what_is_free() {
    let (mut counts, mut random) = ([0; 8], Seed::new(1).random());
    (0..40_000).for_each(|_| counts[draw_untaken(8, &[0, 3, 4, 7], &mut random).unwrap() as usize] += 1);
    assert_eq!([0, 3, 4, 7].map(|taken| counts[taken]), [0; 4]);
    assert!([1, 2, 5, 6].iter().all(|&free| (9_650..10_350).contains(&counts[free])), "{counts:?}");
    assert_eq!(draw_untaken(2, &[0, 1], &mut random), None);
}

#[test]
fn rows_that_are_built_on_all_threads_are_those_built_in_turn() {
    let row =
        |row: usize| (0..row as u32 % 7 * (row as u32 % 3)).map(move |at| (2 * at, (row as u32 + at) as f32));
    for rows in [0, 1, 5000] {
        let expected = Csr::from_rows(30, (0..rows).map(row));
        assert_eq!(Csr::from_fn((rows, 30), row), expected);
        assert_eq!(Csr::from_lists(30, (0..rows).map(|at| row(at).collect()).collect()), expected);
    }
}

#[test]
fn malformed_matrices_are_errors() {
    assert!(Pattern::from_pairs((2, 2), [(0, 2)].into_iter()).is_err());
    for (offsets, columns) in
        [(vec![0, 2], vec![1, 0]), (vec![0, 2], vec![0, 5]), (vec![1, 3], vec![0, 1]), (vec![], vec![0, 1])]
    {
        assert!(Csr::from_parts((1, 2), offsets, columns, vec![1.0; 2]).is_err());
    }
    assert!(Csr::from_parts((1, 2), vec![0, 1], vec![1], vec![1.0]).unwrap().multiply(&[1.0; 3], 2).is_err());
}
