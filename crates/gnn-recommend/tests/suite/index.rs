//! Approximate search, on synthetic embeddings that lie around a hundred centres.

use gnn_data::{IdMap, Interactions};
use gnn_graph::{Item, Pattern, Seed, User};
use gnn_recommend::{DotProduct, Filter, List, Model, Table};
use rand::RngExt;
use safetensors::SafeTensors;

const USERS: usize = 400;
const ITEMS: usize = 20_000;
const WIDTH: usize = 16;

/// The items come in equal pairs, so that scores tie. Item 0 cannot be listed.
fn indexed(noise: f32) -> Model {
    let mut random = Seed::new(1).random();
    let mut values = |count: usize| Vec::from_iter((0..count).map(|_| random.random_range(-1.0_f32..1.0)));
    let centres = values(100 * WIDTH);
    let mut around = |rows: usize| {
        let offsets = values(rows * WIDTH).into_iter().zip(centres.iter().cycle());
        Vec::from_iter(offsets.map(|(offset, centre)| centre + noise * offset))
    };
    let users = Table::new(around(USERS), USERS, WIDTH).unwrap();
    let items = Table::new(around(ITEMS / 2).repeat(2), ITEMS, WIDTH).unwrap();
    let mut bias = values(ITEMS / 2).repeat(2);
    bias[0] = f32::NEG_INFINITY;
    let [user_ids, item_ids] = [USERS, ITEMS].map(|count| {
        let mut ids = IdMap::new();
        (0..count).try_for_each(|id| ids.intern(&id.to_string()).map(drop)).unwrap();
        ids
    });
    let pairs = (0..ITEMS as u32).map(|item| (item % USERS as u32, item));
    let rows = Interactions::new(Pattern::from_pairs((USERS, ITEMS), pairs).unwrap());
    let model = Model::new("mf", user_ids, item_ids, rows, DotProduct::new(users, items, bias).unwrap());
    model.unwrap().with_index(Seed::new(2)).unwrap()
}

fn lists(model: &Model, users: std::ops::Range<u32>, k: usize, filter: &Filter) -> Vec<List> {
    model.recommend(&Vec::from_iter(users.map(User)), k, filter).unwrap()
}

#[test]
fn it_misses_a_few_items_and_nothing_else_differs() {
    let model = indexed(0.5);
    // It closes every other cluster.
    let odd = Filter::new().allow((1..ITEMS as u32).step_by(2).map(Item));
    for (case, (k, filter)) in
        [(20, Filter::new()), (40, Filter::new().include_seen(true)), (20, odd)].into_iter().enumerate()
    {
        let found = lists(&model, 0..400, k, &filter.clone().approximate(true));
        let (exact, longer) = (lists(&model, 0..400, k, &filter), lists(&model, 0..400, 2000, &filter));
        let mut hits = 0;
        for ((found, exact), longer) in found.iter().zip(exact).zip(longer) {
            let in_order = Vec::from_iter(longer.into_iter().filter(|item| found.contains(item)));
            assert!(found.len() == k && *found == in_order);
            hits += exact.iter().filter(|item| found.contains(item)).count();
        }
        let recall = hits as f64 / (400 * k) as f64;
        assert!(recall >= 0.94, "case {case}: {recall}");
        assert!(
            case > 0 || (recall < 1.0 && (recall - model.index_recall().unwrap()).abs() < 0.04),
            "{recall}"
        );
    }
}

#[test]
fn a_saved_index_gives_the_same_lists_before_and_after_its_rounding() {
    let (model, folder) = (indexed(0.5), tempfile::tempdir().unwrap());
    let (path, filter) = (folder.path().join("model.gnn"), Filter::new().approximate(true));
    model.save(&path).unwrap();
    let loaded = Model::load(&path).unwrap();
    let singly = Vec::from_iter((0..200).flat_map(|user| lists(&loaded, user..user + 1, 19, &filter)));
    assert_eq!(singly, lists(&model, 0..200, 19, &filter));

    // Under a valid checksum, a cluster's first item becomes one that cannot be listed.
    let mut bytes = std::fs::read(&path).unwrap();
    let (length, tensors) = SafeTensors::read_metadata(&bytes).unwrap();
    bytes[8 + length + tensors.info("index.items").unwrap().data_offsets.0..][..4].fill(0);
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    std::fs::write(&path, bytes).unwrap();
    assert!(Model::load(&path).unwrap_err().to_string().contains("each item once"));
}

#[test]
fn embeddings_without_clusters_are_searched_exactly() {
    let model = indexed(100.0);
    assert!(model.index_recall() > Some(0.95));
    let long = |approximate| lists(&model, 0..50, 200, &Filter::new().approximate(approximate));
    assert_eq!(long(true), long(false));
}
