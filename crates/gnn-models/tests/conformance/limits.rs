//! Sizes at which an adapter's limits matter.

use gnn_graph::{Csr, Pattern, Seed};
use gnn_kernels::Buffer;
use gnn_models::ops::{self, SparseMatrix};
use gnn_models::{Backend, Error, Settings, Trainer};

use crate::cases::devices;

/// Five million edges both ways. Its product has more workgroups than one dimension allows (65,535), and its
/// first row is longer than one thread may loop on software Vulkan.
#[test]
fn a_graph_of_five_million_edges() {
    const ROWS: usize = 500_000;
    const WIDTH: usize = 9;
    let row =
        |row: usize| if row == 0 { 0..ROWS as u32 } else { (row % 999) as u32..(row % 999 + 20) as u32 };
    let offsets = Vec::from_iter([0].into_iter().chain((0..ROWS).map(|row| ROWS + 20 * row)));
    let columns = Vec::from_iter((0..ROWS).flat_map(row));
    let graph = Csr::from_parts((ROWS, ROWS), offsets, columns, vec![1.0; ROWS + 20 * (ROWS - 1)]).unwrap();
    // Whole numbers keep every sum exact.
    let table = Vec::from_iter((0..ROWS * WIDTH).map(|at| (at % 7) as f32));
    // Only the forward product runs, so the transpose is never read.
    let graph = SparseMatrix::symmetric(graph);
    for (backend, device) in devices() {
        let input = ops::tensor(Buffer::from_slice(&table), [ROWS, WIDTH], &device);
        let product = ops::sparse_product(&graph, input).into_data();
        let product: &[f32] = product.as_slice().unwrap();
        for at in (0..ROWS * WIDTH).step_by(1009).chain([ROWS * WIDTH - 1]) {
            let expected: f32 =
                row(at / WIDTH).map(|column| table[column as usize * WIDTH + at % WIDTH]).sum();
            assert_eq!(product[at], expected, "{backend}, number {at}");
        }
    }
}

#[test]
fn a_table_past_128_mib_trains_or_is_refused_with_the_limit() {
    let seen =
        Pattern::from_pairs((530_000, 10), (0..530_000).step_by(1000).map(|user| (user, user / 1000 % 10)))
            .unwrap();
    for &backend in Backend::ALL {
        match Trainer::new(&Settings::default().layers(1).batch(1000), &seen, Seed::new(1), backend) {
            Ok(mut trainer) => {
                trainer.step().unwrap();
                assert!(trainer.loss().is_some_and(|loss| loss > 0.0), "{backend}");
            }
            Err(Error::Backend(why)) if backend.adapter().unwrap().is_some() => {
                assert!(
                    why.contains("would take 130 MiB") && why.contains("max_storage_buffer_binding_size"),
                    "{why}"
                );
            }
            Err(other) => panic!("{backend}: {other}"),
        }
    }
}
