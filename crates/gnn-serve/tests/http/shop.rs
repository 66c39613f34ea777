use std::path::PathBuf;
use std::time::Duration;

use gnn_data::{IdMap, Interactions, ItemTable};
use gnn_graph::Pattern;
use gnn_recommend::{DotProduct, Model, Table};
use gnn_serve::{Running, Server};
use tempfile::TempDir;

use crate::client::Client;

/// A folder with `shop.gnn`, in which user `ann` has item `a` and ranks the rest `e d c b`.
pub struct Shop(TempDir);

pub fn ids(ids: impl IntoIterator<Item = impl AsRef<str>>) -> IdMap {
    let mut map = IdMap::new();
    for id in ids {
        map.intern(id.as_ref()).unwrap();
    }
    map
}

/// With a `sign` of -1, every ranking is the reverse.
pub fn model(sign: f32) -> Model {
    let (users, items) = (ids(["ann", "a/b?c&d=é #", "7"]), ids(["a", "b", "c", "d", "e"]));
    let seen =
        Pattern::from_pairs((3, 5), [(0, 0), (1, 1), (1, 2), (2, 2), (2, 3), (2, 4)].into_iter()).unwrap();
    let user_vectors = Table::new([sign, 0.0, -sign, 0.5, sign, 1.0], 3, 2).unwrap();
    let item_vectors = Table::new([1.0, 1.0, 2.0, 1.0, 3.0, 1.0, 4.0, 1.0, 5.0, 1.0], 5, 2).unwrap();
    let scorer = DotProduct::new(user_vectors, item_vectors, vec![0.0; 5]).unwrap();
    let mut table = ItemTable::new(vec!["title".into(), "color".into()]);
    for (id, cells) in [("b", ["Blue mug", "blue"]), ("c", ["<b>Cup</b>", "red"]), ("e", ["Egg cup", "red"])]
    {
        table.push(id, &cells).unwrap();
    }
    Model::new("mf", users, items, Interactions::new(seen), scorer).unwrap().with_catalogue(table)
}

impl Shop {
    pub fn new() -> Self {
        let shop = Self(tempfile::tempdir().unwrap());
        model(1.0).save(shop.path("shop.gnn")).unwrap();
        shop
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Overwrites a file in place.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn server(&self) -> Server {
        let server = Server::new(self.path("shop.gnn")).address(([127, 0, 0, 1], 0).into());
        server.threads(2).settle(Duration::from_millis(10))
    }
}

pub fn start(server: Server) -> (Running, Client) {
    let running = server.start().unwrap();
    let client = Client::new(running.address());
    (running, client)
}
