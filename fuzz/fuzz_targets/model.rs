//! Any bytes as a model file, with a checksum that holds. What opens must also answer.
#![no_main]

use gnn_graph::{Item, User};
use gnn_recommend::{Filter, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let contents = &bytes[..bytes.len().saturating_sub(4)];
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [contents, &crc32fast::hash(contents).to_le_bytes()].concat()).unwrap();
    let Ok(model) = Model::load(&file) else { return };

    let (users, filter) = (Vec::from_iter(model.known_users()), Filter::new());
    let _ = model.recommend(&users, 3, &filter);
    let _ = model.export_items(true);
    if !model.users().is_empty() && !model.items().is_empty() {
        let _ = model.predict(model.users().id(0), model.items().id(0), Some(1_700_000_000));
        let _ = model.similar_items(Item(0), 3);
        let _ = model.bought_together(Item(0), 3, &filter);
        let _ = model.explain(User(0), Item(0), 3);
        let _ = model.newcomers(&[vec![Item(0)]]).map(|new| new.recommend(&[User(0)], 3, &filter));
    }
});
