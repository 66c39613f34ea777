//! The kernels on CubeCL, for the wgpu backend.
//!
//! Each sum is taken by one thread in a fixed order, so nothing needs the optional float atomics. No kernel
//! binds more than [`adapter::BINDINGS`] buffers, which is what every WebGPU adapter offers.

// Kernels have no iterators.
#![allow(clippy::needless_range_loop)]

pub(crate) mod adapter;
mod bpr;
mod cross_entropy;
mod edge_sums;
mod edges;
mod elementwise;
mod launch;
mod pointwise;
pub(crate) mod resident;
mod softmax;
mod sums;
pub(crate) mod top_k;

use std::sync::Arc;

use burn_cubecl::CubeBackend;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use gnn_kernels::{AdamStep, Rows};

use super::kernels::Kernels;
use super::matrix::Stored;
use super::{Objective, Propagation, SparseMatrix};
pub(super) use edge_sums::DeviceEdges;
use launch::Gpu;
pub(super) use sums::DeviceRows;
use sums::Sum;

impl Stored {
    /// Uploaded at the first use, and kept. A process opens one adapter, so one copy serves.
    fn on(&self, gpu: &Gpu) -> &DeviceRows {
        self.on_device.get_or_init(|| DeviceRows::of_matrix(gpu, &self.csr))
    }
}

/// Σ `weights[k]` · `graph`ᵏ · `table` by Horner's rule, with the last product for the `picked` rows only.
fn layers(graph: &Stored, weights: &[f32], table: CubeTensor, picked: Option<&CubeTensor>) -> CubeTensor {
    let (&last, earlier) = weights.split_last().expect("layer 0 has a weight");
    let (mut sum, mut scale) = (table.clone(), last);
    for (layer, &weight) in earlier.iter().enumerate().rev() {
        let picked = picked.filter(|_| layer == 0);
        sum = graph.on(&Gpu::of(&table)).sum(Sum { scale, plus: Some((weight, &table)), picked }, &sum);
        scale = 1.0;
    }
    sum
}

impl super::interact::InteractKernels for CubeBackend {}
impl super::normalise::NormKernels for CubeBackend {}
impl super::products::ProductKernels for CubeBackend {}

impl Kernels for CubeBackend {
    fn sparse_product(matrix: &SparseMatrix, table: CubeTensor) -> CubeTensor {
        matrix.stored().on(&Gpu::of(&table)).sum(Sum::times(1.0), &into_contiguous(table))
    }

    fn propagate(plan: &Propagation, table: CubeTensor) -> CubeTensor {
        let (members, table) = (Gpu::of(&table).upload(plan.rows.members()), into_contiguous(table));
        match plan.weights[..] {
            [weight] => elementwise::gather(&table, &members, weight),
            _ => layers(plan.graph.stored(), &plan.weights, table, Some(&members)),
        }
    }

    fn propagate_back(plan: &Propagation, gradient: CubeTensor) -> CubeTensor {
        let (members, gradient) = (Gpu::of(&gradient).upload(plan.rows.members()), into_contiguous(gradient));
        let scatter = |weight| elementwise::scatter(&gradient, &members, weight, plan.rows.slots().len());
        match plan.weights[..] {
            [weight] => scatter(weight),
            _ => layers(plan.graph.transposed().stored(), &plan.weights, scatter(1.0), None),
        }
    }

    fn add_scaled_rows(to: CubeTensor, scale: f32, from: CubeTensor, rows: &Arc<Rows>) -> CubeTensor {
        elementwise::add_scaled_rows(writable(to), scale, &into_contiguous(from), rows)
    }

    fn ranking_loss(objective: &Objective, vectors: CubeTensor) -> (CubeTensor, CubeTensor) {
        let vectors = into_contiguous(vectors);
        match objective {
            Objective::Bpr(batch) => bpr::loss_and_gradient(&vectors, batch),
            Objective::Softmax { batch, temperature } => {
                softmax::loss_and_gradient(&vectors, batch, *temperature)
            }
        }
    }

    fn cross_entropy(logits: CubeTensor, truth: CubeTensor) -> (CubeTensor, CubeTensor) {
        cross_entropy::loss_and_gradient(&into_contiguous(logits), &into_contiguous(truth))
    }

    fn scale(table: CubeTensor, factor: CubeTensor) -> CubeTensor {
        elementwise::scaled(&into_contiguous(table), &into_contiguous(factor))
    }

    fn adam(state: [CubeTensor; 3], gradient: CubeTensor, step: AdamStep) -> [CubeTensor; 3] {
        elementwise::adam(state.map(writable), &into_contiguous(gradient), step)
    }
}

/// The same numbers, row-major, in memory that nothing else sees.
fn writable(tensor: CubeTensor) -> CubeTensor {
    let tensor = into_contiguous(tensor);
    if tensor.can_mut() { tensor } else { tensor.copy() }
}
