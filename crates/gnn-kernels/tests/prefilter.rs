//! The 8-bit screen against scoring every item.

use gnn_kernels::{DotScorer, QuantizedPrefilter, TopK};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const ITEMS: usize = 6001;

type Lists = Vec<Vec<(u32, f32)>>;

fn hidden(query: usize, item: u32) -> bool {
    (query + item as usize).is_multiple_of(7)
}

fn is_barred(item: usize) -> bool {
    item % 13 == 4
}

fn in_full(queries: &[&[f32]], table: &[f32], bias: &[f32], k: usize) -> Lists {
    let mut all = vec![Vec::new(); queries.len()];
    DotScorer::new(queries.iter().copied(), queries[0].len()).scan(table, bias, &mut |tile| {
        for (item, scores) in (tile.first_item as u32..).zip(tile.scores.chunks(tile.lanes)) {
            for (query, list) in all.iter_mut().enumerate() {
                if !hidden(query, item) && !is_barred(item as usize) && scores[query] > f32::NEG_INFINITY {
                    list.push((item, scores[query]));
                }
            }
        }
    });
    for list in &mut all {
        list.sort_by(TopK::best_first);
        list.truncate(k);
    }
    all
}

/// Whether the screen answered; if it did, its lists are checked. Processors without it count as answering.
fn answers(queries: &[f32], table: &[f32], bias: &[f32], k: usize) -> bool {
    let width = table.len() / ITEMS;
    let queries: Vec<&[f32]> = queries.chunks(width).collect();
    let Some(prefilter) = QuantizedPrefilter::new(table, bias, width) else {
        return QuantizedPrefilter::new(&[0.0; 16 * ITEMS], &[0.0; ITEMS], 16).is_none();
    };
    let barred = Vec::from_iter((0..ITEMS).map(is_barred));
    let answer = |queries: &[&[f32]]| {
        let lists = prefilter.top_k((table, bias), queries, k, &barred, hidden).map(TopK::finish);
        lists.map(|lists| assert!(lists == in_full(queries, table, bias, k), "width {width}, k {k}"))
    };
    // A single query has a kernel of its own.
    answer(&queries).and(answer(&queries[..1])).is_some()
}

fn uniform(seed: u64, count: usize) -> Vec<f32> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| random.random_range(-1.0..1.0)).collect()
}

#[test]
fn any_width_length_of_vectors_and_bias() {
    for (seed, (width, k)) in (0..).zip([(16, 1), (17, 5), (64, 10), (131, 4), (256, 3), (64, 0)]) {
        for (unit, bias_unit) in [(1.0, 0.0), (1.0, 2.0), (1e-6, 1e-12), (1e6, 1e14)] {
            let scaled = |seed, rows: usize| {
                let lengths = uniform(seed + 100, rows);
                let values = uniform(seed, rows * width).into_iter().enumerate();
                Vec::from_iter(values.map(|(at, value)| unit * value * (2.0 * lengths[at / width]).exp()))
            };
            let mut bias = Vec::from_iter(uniform(seed + 200, ITEMS).iter().map(|bias| bias * bias_unit));
            bias.iter_mut().step_by(11).for_each(|bias| *bias = f32::NEG_INFINITY);
            (bias[5], bias[ITEMS - 1]) = (f32::NAN, 3.0 * bias_unit);
            assert!(answers(&scaled(seed + 300, 13), &scaled(seed, ITEMS), &bias, k), "{width} {unit}");
        }
    }
}

/// Items that point along a query have the largest sums of codes, and the errors of their codes add up.
#[test]
fn items_that_differ_by_less_than_a_code() {
    for width in [16, 64, 256] {
        let signs = uniform(1, width).into_iter().map(f32::signum);
        let spike = (0..width).map(|column| f32::from(column < 2));
        let queries = Vec::from_iter(signs.chain(spike).chain(vec![1.0; width]).chain(uniform(2, width)));
        let mut table = uniform(3, ITEMS * width);
        for (item, row) in table.chunks_mut(width).enumerate().step_by(25) {
            for (value, along) in row.iter_mut().zip(&queries[item % 4 * width..]) {
                *value = 8.0 * along + 1e-4 * *value;
            }
        }
        assert!(answers(&queries, &table, &[0.0; ITEMS], 5), "{width}");
    }
}

#[test]
fn equal_scores_go_to_the_first_item() {
    let whole = |seed, count| Vec::from_iter(uniform(seed, count).iter().map(|value| (2.0 * value).round()));
    assert!(answers(&whole(1, 64 * 16), &whole(2, ITEMS * 16), &[1.0; ITEMS], 10));
}

#[test]
fn what_cannot_be_screened_is_left_to_full_scoring() {
    let (queries, mut table) = (uniform(1, 4 * 16), vec![0.5; ITEMS * 16]);
    let prefilter = QuantizedPrefilter::new(&table, &[0.0; ITEMS], 16);
    let lists = |prefilter: QuantizedPrefilter| {
        prefilter.top_k((&table, &[0.0; ITEMS]), &[&queries[..16]; 16], 5, &[], hidden)
    };
    assert!(prefilter.and_then(lists).is_none());
    for wild in [f32::NAN, f32::INFINITY, 1e30] {
        table[777] = wild;
        assert!(QuantizedPrefilter::new(&table, &[0.0; ITEMS], 16).is_none());
    }
}

#[test]
fn each_query_gets_the_best_of_its_own_spans() {
    let (table, bias, queries) = (uniform(1, 32 * ITEMS), uniform(2, ITEMS), uniform(3, 32 * 9));
    let order = Vec::from_iter((0..ITEMS as u32).rev().filter(|&item| !is_barred(item as usize)));
    // They overlap between queries, come in no order, and start and end within strips.
    let spans =
        |query: usize| (0..query).map(move |at| (5 * at + query) % 11 * 500).map(|at| at + 7..at + 490);
    let queries = Vec::from_iter(queries.chunks(32));
    let asked = Vec::from_iter((0..9).map(|query| (queries[query], Vec::from_iter(spans(query)))));
    let mut expected = in_full(&queries, &table, &bias, ITEMS);
    for (query, list) in expected.iter_mut().enumerate() {
        list.retain(|(item, _)| spans(query).any(|span| order[span].contains(item)));
        list.truncate(5);
    }
    match QuantizedPrefilter::in_order(&table, &bias, 32, &order) {
        Some(prefilter) => {
            let found = prefilter.top_k_within((&table, &bias), &asked, 5, hidden);
            assert_eq!(found, Vec::from_iter(expected.into_iter().map(Some)));
        }
        None => assert!(QuantizedPrefilter::new(&[0.0; 16 * ITEMS], &[0.0; ITEMS], 16).is_none()),
    }
}
