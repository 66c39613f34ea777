//! Sizes at which an adapter's limits matter.

use burn::nn::BatchNormConfig;
use burn::tensor::{Device, Tensor};
use gnn_graph::{Csr, Pattern, Seed};
use gnn_kernels::Buffer;
use gnn_models::layers::pair_norm;
use gnn_models::ops::{self, SparseMatrix};
use gnn_models::{Backend, Error, LayerWeights, Settings, Trainer};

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

/// More rows than one thread may loop over on software Vulkan.
const TALL: usize = 70_000;

/// Two columns, whose last seventh is 7 and whose rest is 0. Each has the mean 1 and the variance 6.
fn tall_table(device: &Device) -> Tensor<2> {
    let values = Vec::from_iter((0..2 * TALL).map(|at| if at < 2 * 60_000 { 0.0 } else { 7.0 }));
    ops::tensor(Buffer::from_slice(&values), [TALL, 2], device)
}

#[track_caller]
fn assert_all<const D: usize>(found: Tensor<D>, expected: f64, backend: Backend) {
    for &value in found.into_data().as_slice::<f32>().unwrap() {
        assert!((f64::from(value) / expected - 1.0).abs() < 2e-3, "{backend}: {value} is not {expected}");
    }
}

#[test]
fn sums_and_their_gradients_take_in_every_row_of_a_tall_table() {
    for (backend, device) in devices() {
        let device = device.autodiff();
        let table = tall_table(&device).require_grad();
        let [scales, shifts] = [3.0, 2.0].map(|value| Tensor::full([1, 2], value, &device).require_grad());
        let sums =
            ops::column_sums(ops::add_row(ops::times_row(table.clone(), scales.clone()), shifts.clone()));
        let gradients = sums.clone().sum().backward();
        assert_all(sums, 5.0 * TALL as f64, backend);
        for (input, expected) in [(table, 3.0), (scales, TALL as f64), (shifts, TALL as f64)] {
            assert_all(input.grad(&gradients).unwrap(), expected, backend);
        }
    }
}

#[test]
fn each_of_a_stack_of_tall_tables_gets_its_own_row() {
    for (backend, device) in devices() {
        let device = device.autodiff();
        let tables = Tensor::stack::<3>(vec![tall_table(&device), tall_table(&device) * 2.0], 0);
        let rows = Tensor::<3>::from_data([[[1.0, 1.0]], [[5.0, 5.0]]], &device).require_grad();
        let sums = ops::add_rows(tables.clone(), rows.clone());
        let gradients = rows.grad(&(sums.clone() * tables).sum().backward()).unwrap();
        for (at, (last, gradient)) in [(8.0, TALL), (19.0, 2 * TALL)].into_iter().enumerate() {
            assert_all(sums.clone().narrow(0, at, 1).narrow(1, TALL - 1, 1), last, backend);
            assert_all(gradients.clone().narrow(0, at, 1), gradient as f64, backend);
        }
    }
}

#[test]
fn a_tall_table_is_normalised_by_all_its_rows() {
    for (backend, device) in devices() {
        let device = device.autodiff();
        let (table, norm) = (tall_table(&device), BatchNormConfig::new(2).init(&device));
        let last = |table: Tensor<2>| table.narrow(0, TALL - 1, 1);
        assert_all(last(pair_norm(table.clone())), 6.0 / 12_f64.sqrt(), backend);
        let normalised = ops::batch_norm(&norm, table.clone());
        assert_all(last(normalised.clone()), 6.0 / 6_f64.sqrt(), backend);
        assert_all(norm.running_var.value_sync(), 0.9 + 0.1 * 6.0, backend);
        let gradients = ops::column_sums(normalised * table).sum().backward();
        assert_all(norm.beta.grad(&gradients).unwrap(), TALL as f64, backend);
        assert_all(norm.gamma.grad(&gradients).unwrap(), TALL as f64 * 6_f64.sqrt(), backend);
    }
}

#[test]
fn a_job_is_refused_if_it_passes_the_adapters_memory() {
    // Each table is below 128 MiB, and two for each layer make about 14 GB.
    let seen = Pattern::from_pairs((400_000, 10), (0..1000).map(|user| (user, user % 10))).unwrap();
    let settings = Settings::default().dim(64).layers(64).layer_weights(LayerWeights::Learnt);
    let needed = Trainer::footprint(&settings, &seen, None, Backend::Flex).unwrap().total;
    assert!(needed > 13 << 30, "{needed}");
    for &backend in Backend::ALL {
        let adapter = backend.adapter().unwrap();
        assert!(
            adapter.iter().all(|adapter| adapter.api != "vulkan" || adapter.memory.is_some()),
            "{adapter:?}"
        );
        let is_too_small = adapter.and_then(|adapter| adapter.memory).is_some_and(|memory| memory < needed);
        let refusal = Trainer::footprint(&settings, &seen, None, backend).err();
        assert_eq!(
            refusal.map(|why| why.to_string().contains("MiB of memory")),
            is_too_small.then_some(true)
        );
    }
}
