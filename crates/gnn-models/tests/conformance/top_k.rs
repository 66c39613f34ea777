//! Each backend's lists against a full sort.

use gnn_graph::{Item, Pattern, Seed, User};
use gnn_models::Backend;
use gnn_recommend::{DotProduct, Table};
use rand::RngExt;

use crate::cases::long_tailed;

/// Small whole numbers make every score exact, and ties common.
fn check(users: usize, items: usize, width: usize, k: usize, bias: impl Fn(usize) -> f32) {
    let mut random = Seed::new(5).random();
    let mut table = |rows| {
        Table::new(Vec::from_iter((0..rows * width).map(|_| random.random_range(-2..=2) as f32)), rows, width)
    };
    let (left, right) = (table(users).unwrap(), table(items).unwrap());
    let model = DotProduct::new(left.clone(), right.clone(), (0..items).map(&bias).collect()).unwrap();
    let touched = long_tailed(70, 3000);
    let touched = touched.pairs().filter(|&(user, item)| (user as usize) < users && (item as usize) < items);
    let seen = Pattern::from_pairs((users, items), touched).unwrap();

    let asked = Vec::from_iter((0..users as u32).rev().map(User));
    let sorted = |user: &User| {
        let dot = |item| left.row(user.index()).iter().zip(right.row(item)).map(|(a, b)| a * b).sum::<f32>();
        let mut all = Vec::from_iter((0..items).map(|item| (Item(item as u32), bias(item) + dot(item))));
        all.retain(|(item, score)| score.is_finite() && !seen.contains(user.0, item.0));
        all.sort_by(|left, right| right.1.partial_cmp(&left.1).unwrap());
        all.truncate(k);
        all
    };
    let expected = Vec::from_iter(asked.iter().map(sorted));
    for backend in Backend::ALL {
        assert!(
            backend.top_k(&model, &seen, &asked, k).unwrap() == expected,
            "{backend}, width {width}, k {k}"
        );
    }
}

#[test]
fn lists_with_ties_seen_items_and_items_that_are_never_listed() {
    for (width, k) in [(0, 20), (3, 1), (17, 20), (64, 300)] {
        check(70, 3000, width, k, |item| if item % 11 == 0 { f32::NEG_INFINITY } else { (item % 3) as f32 });
    }
}

#[test]
fn every_item_beats_the_last() {
    check(9, 3000, 0, 100, |item| item as f32);
}

#[test]
fn one_item_and_lists_that_cannot_be_filled() {
    for k in [0, 1, 5] {
        check(2, 1, 3, k, |_| 0.0);
    }
}
