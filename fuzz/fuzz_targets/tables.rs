//! Any bytes, through every reader of tables.
#![no_main]

use gnn_data::{
    Dataset, Features, GraphData, GraphOptions, ItemOptions, ItemTable, Labels, Need, Pairs, ReadOptions,
    Relation, Source, TableOptions, Vectors, read_ids,
};

/// libFuzzer's hook aborts at any panic, also at those of the parquet crate that the reader turns into errors.
fn let_parquet_unwind() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|place| place.file().contains("parquet-")) {
            abort(panic);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: let_parquet_unwind(), |bytes: &[u8]| {
    let (source, rows, table) =
        (&Source::bytes("table", bytes.to_vec()), ReadOptions::default, &TableOptions::default());
    // A refusal is as good as a result.
    let _ = Dataset::read(source, &rows());
    let _ = Dataset::read(source, &rows().lists(true));
    let _ = Dataset::read(source, &rows().ratings(Need::Required).times(Need::Required));
    let _ = Pairs::read(source, &rows());
    let _ = GraphData::read(source, &GraphOptions::default());
    let _ = GraphData::read(source, &GraphOptions::default().typed(true).directed(true));
    for name in ["graph.gml", "graph.net"] {
        let _ = GraphData::read(&Source::bytes(name, bytes.to_vec()), &GraphOptions::default());
    }
    let _ = Labels::read(source, table);
    let _ = Features::read(source, table);
    let _ = Relation::read("item:brand:brand".parse().unwrap(), source, table);
    let _ = ItemTable::read(source, &ItemOptions::default());
    let _ = Vectors::read(source, None);
    let _ = read_ids(source, None);
});
