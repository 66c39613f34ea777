use std::fs;

use gnn_data::{Dataset, Interactions, ItemTable, Provenance, ReadOptions, ReadRules, Source};
use gnn_graph::Item;
use gnn_recommend::{DotProduct, Filter, Model, Protocol, Table};

/// A model with every optional part, and ids that are easy to mangle.
fn model() -> Model {
    model_with(|rows| rows)
}

fn model_with(change: fn(Interactions) -> Interactions) -> Model {
    let rows = "user,item,rating,time\n007,a,4.5,1700000000\n007,a,3,1700000100\n7,\"b, 2\",1,1700000200\nNA,é,5,1700000300\n";
    let data =
        Dataset::read(&Source::bytes("rows.csv", rows.into()), &ReadOptions::default().every_row(true))
            .unwrap();
    let (users, items, interactions) = data.into_parts();
    let table = |values: [f32; 6]| Table::new(values, 3, 2).unwrap();
    let (left, right) = (table([1.0, 0.0, 0.0, 1.0, 0.6, 0.8]), table([2.0, 0.0, 0.0, 1.0, 3.0, 4.0]));
    let mut catalogue = ItemTable::new(vec!["title".into(), "brand".into()]);
    catalogue.push("é", &["Éclair", ""]).unwrap();
    Model::new(
        "mf",
        users,
        items,
        change(interactions),
        DotProduct::new(left, right, vec![0.0, 0.5, -1.0]).unwrap(),
    )
    .unwrap()
    .with_settings([("dim".to_owned(), 2.into())].into_iter().collect())
    .with_weights([("table".into(), table([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]))].into())
    .with_catalogue(catalogue)
}

fn saved() -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gnn");
    model().save(&path).unwrap();
    (folder, path)
}

#[test]
fn a_saved_model_comes_back_whole() {
    let (_folder, path) = saved();
    let opened = [Model::load(&path).unwrap(), Model::map(&path).unwrap()];
    // Neither depends on the file any longer.
    std::fs::write(&path, "cut short in place").unwrap();
    assert_eq!(opened, [model(), model()]);
}

/// The fixture must never be written again: it stands for the files that users have.
#[test]
fn format_1_opens() {
    let stored = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.gnn")).unwrap();
    // The times of repeats are optional, and this file has none.
    let expected = model_with(|rows| rows.with_repeats(Vec::new()).unwrap().without_log());
    let provenance =
        Provenance { rules: ReadRules::from_settings(expected.settings(), true), ..Provenance::default() };
    assert_eq!(stored, expected.with_provenance(provenance));
}

#[test]
fn every_truncation_and_every_changed_byte_is_one_line_that_names_the_file() {
    let (_folder, path) = saved();
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x11;
        for bytes in [&whole[..at], &changed] {
            fs::write(&path, bytes).unwrap();
            let message = Model::load(&path).unwrap_err().to_string();
            assert!(message.contains("model.gnn") && !message.contains('\n'), "byte {at}: {message}");
        }
    }
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let (_folder, path) = saved();
    let mut bytes = fs::read(&path).unwrap();
    let key = br#"version\":2"#;
    let at = bytes.windows(key.len()).position(|window| window == key).unwrap();
    bytes[at + key.len() - 1] = b'9';
    let (contents, checksum) = bytes.split_last_chunk_mut::<4>().unwrap();
    *checksum = crc32fast::hash(contents).to_le_bytes();
    fs::write(&path, bytes).unwrap();
    assert!(Model::load(&path).unwrap_err().to_string().contains("format 9 is newer"));
}

#[test]
fn lists_and_neighbours_by_hand() {
    let model = model();
    let user = model.user("007").unwrap();
    assert_eq!(model.recommend(&[user], 9, &Filter::new()).unwrap(), [[(Item(2), 2.0), (Item(1), 0.5)]]);
    assert_eq!(model.recommend(&[user], 1, &Filter::new().include_seen(true)).unwrap(), [[(Item(0), 2.0)]]);
    let nearest = model.similar_items(model.item("é").unwrap(), 9).unwrap();
    assert_eq!(
        Vec::from_iter(nearest.iter().map(|&(item, cosine)| (item.0, (10.0 * cosine).round()))),
        [(1, 8.0), (0, 6.0)]
    );
}

#[test]
fn unknown_ids_are_misses_and_are_also_left_out() {
    let test = Dataset::from_pairs([("007", "é"), ("007", "new"), ("stranger", "a"), ("7", "b, 2")]).unwrap();
    let evaluation = model().evaluate(&test, &Protocol::default().cutoffs([1])).unwrap();
    let counts = evaluation.counts();
    assert_eq!(
        (counts.users, counts.unknown_user_rows, counts.unknown_item_rows, counts.already_seen_rows),
        (2, 1, 1, 1)
    );
    assert_eq!(evaluation.metrics().get("recall@1"), Some(0.25));
    assert_eq!(evaluation.known_metrics().get("recall@1"), Some(1.0));
}
