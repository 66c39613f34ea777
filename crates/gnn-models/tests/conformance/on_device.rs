//! What a GPU does without handing over its tables, against the same work in main memory.

use gnn_graph::{Pattern, Seed, User};
use gnn_kernels::inner_product;
use gnn_models::{Backend, Loss, Settings};
use gnn_recommend::{DotProduct, HeldOut, Protocol, Table, evaluate};
use rand::RngExt;

use crate::training::trained;

/// User u has u % `most` + 1 draws. There are more items than one launch passes, and many have no user.
fn rows(most: u32, seed: u64) -> Pattern {
    let mut random = Seed::new(seed).random();
    let users = (0..40).flat_map(|user| (0..=user % most).map(move |_| user));
    let pairs = Vec::from_iter(users.map(|user| (user, 41 * random.random_range(0..200))));
    Pattern::from_pairs((40, 8200), pairs.into_iter()).unwrap()
}

fn is_on_device(model: &DotProduct) -> bool {
    model.item_vectors().device_memory().is_some_and(|(memory, _)| memory.rank(model, None, &[], 1).is_some())
}

fn in_main_memory(model: &DotProduct) -> DotProduct {
    let copy = |table: &Table| Table::new(table.values().to_vec(), table.rows(), table.width()).unwrap();
    DotProduct::new(copy(model.user_vectors()), copy(model.item_vectors()), model.bias().to_vec()).unwrap()
}

#[test]
fn validation_and_the_test_leave_the_embeddings_on_the_device() {
    let (seen, users) = (rows(40, 1), Vec::from_iter((0..40).map(User)));
    let held_out = HeldOut::new(&rows(20, 2), &seen);
    for &backend in Backend::ALL {
        for (loss, repeat) in [(Loss::Softmax, false), (Loss::Bpr, true)] {
            let model =
                trained(&Settings::default().dim(8).loss(loss), &seen, backend, 2).recommender().unwrap();
            let judge = |model: &DotProduct| {
                let result = evaluate(model, &seen, &held_out, &Protocol::default().repeat(repeat)).unwrap();
                let ranks = Vec::from_iter(result.per_user().map(|user| user.1.ranks().to_vec()));
                let lists = backend.top_k(model, &seen, &users, 5).unwrap();
                (ranks, result.found().to_vec(), Vec::from_iter(lists.concat().iter().map(|own| own.0)))
            };
            let found = judge(&model);
            assert!(found.0.iter().any(|ranks| ranks.len() > 8));
            assert_eq!(is_on_device(&model), backend.adapter().unwrap().is_some(), "{backend}");
            assert_eq!(found, judge(&in_main_memory(&model)), "{backend}, {loss:?}");
            assert!(!is_on_device(&model), "{backend}");
        }
    }
}

/// The axes may be turned, so the vectors are compared by their inner products.
#[test]
fn the_spectral_start_is_the_same_everywhere() {
    let mut random = Seed::new(3).random();
    let pairs = Vec::from_iter((0..60_000).map(|at| (at % 12_000, random.random_range(0..5000))));
    let seen = Pattern::from_pairs((12_000, 5000), pairs.into_iter()).unwrap();
    let products = |backend| {
        let mut trainer = trained(&Settings::default().dim(8), &seen, backend, 0);
        trainer.restore(&trainer.spectral_start().unwrap()).unwrap();
        let table = &trainer.weights().unwrap()["table"];
        Vec::from_iter((0..table.rows()).map(|row| inner_product(table.row(row), table.row(row / 2))))
    };
    let expected = products(Backend::Flex);
    for &backend in Backend::ALL {
        let worst = products(backend).iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(worst < 1e-3 * expected[0], "{backend}: {worst} of {}", expected[0]);
    }
}
