//! The backends, widths and matrices that the tests run over.

use burn::tensor::Device;
use gnn_graph::{Csr, Pattern, Seed};
use gnn_models::Backend;
use rand::RngExt;

use crate::dense::Dense;

/// Below, at and between the multiples of every vector and tile size in use.
pub const WIDTHS: [usize; 6] = [1, 3, 17, 64, 100, 130];

pub fn devices() -> impl Iterator<Item = (Backend, Device)> {
    let open = |backend: Backend| backend.device().unwrap_or_else(|error| panic!("{backend}: {error}"));
    Backend::ALL.iter().map(move |&backend| (backend, open(backend)))
}

/// A matrix with random values at these places.
pub fn matrix(shape: (usize, usize), places: &[(u32, u32)]) -> Csr {
    let pattern = Pattern::from_pairs(shape, places.iter().copied()).unwrap();
    let values = Dense::random(pattern.entries(), 1, "entries").times(0.25).floats();
    Csr::from_parts(shape, pattern.offsets().to_vec(), pattern.indices().to_vec(), values).unwrap()
}

/// A matrix that is not symmetric. It has a full row, a nearly full column, rows of about 64 and 128 entries,
/// and empty rows, the first and the last among them.
pub fn long_tailed(rows: u32, columns: u32) -> Csr {
    let mut random = Seed::new(2).random();
    let mut places = Vec::new();
    for (row, length) in (1..).zip([columns, 63, 64, 65, 128, 129]) {
        places.extend((0..length.min(columns)).map(|column| (row, column)));
    }
    for row in (7..rows - 1).filter(|row| row % 9 != 0) {
        places.push((row, 2));
        places.extend((0..row % 5).map(|_| (row, random.random_range(0..columns))));
    }
    matrix((rows as usize, columns as usize), &places)
}

/// Square matrices at the edges of what can be.
pub fn tiny_graphs() -> [(&'static str, Csr); 3] {
    [
        ("one node", matrix((1, 1), &[])),
        ("one node with a loop", matrix((1, 1), &[(0, 0)])),
        ("no edges", matrix((5, 5), &[])),
    ]
}
