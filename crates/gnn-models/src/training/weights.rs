//! Weights outside burn: seeded starting values, and named tables for files.

use std::collections::BTreeMap;

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Tensor, TensorData};
use gnn_graph::Seed;
use gnn_kernels::Buffer;
use gnn_recommend::Table;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::{Error, ops};

/// A model's trainable weights, by name.
pub type Weights = BTreeMap<String, Table>;

/// A table drawn from N(0, `spread`²). burn's own generator is shared by the whole process, so it is not used.
pub(crate) fn normal_table(rows: usize, width: usize, spread: f32, seed: Seed, device: &Device) -> Tensor<2> {
    let mut values = Buffer::scratch(rows * width);
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(chunk, values)| {
        let mut random = seed.at(chunk as u64).random();
        values.fill_with(|| spread * random.sample::<f32, _>(StandardNormal));
    });
    ops::tensor(values, [rows, width], device)
}

struct Floats(TensorData);

impl AsRef<[f32]> for Floats {
    fn as_ref(&self) -> &[f32] {
        bytemuck::cast_slice(self.0.as_bytes())
    }
}

/// A tensor's numbers, with its last dimension as the columns.
pub(crate) fn to_table<const D: usize>(tensor: Tensor<D>) -> Result<Table, Error> {
    let (count, width) = (tensor.shape().num_elements(), tensor.dims()[D - 1]);
    let data = tensor.try_into_data().map_err(|cause| Error::Backend(cause.to_string()))?;
    Ok(Table::new(Floats(data), count / width, width)?)
}

/// The same, but a GPU keeps the numbers until they are read.
pub(crate) fn to_lazy_table<const D: usize>(tensor: Tensor<D>) -> Result<Table, Error> {
    #[cfg(feature = "wgpu")]
    if ops::is_on_gpu(&tensor.device()) {
        let (count, width) = (tensor.shape().num_elements(), tensor.dims()[D - 1]);
        return Ok(ops::gpu::resident::table(tensor.reshape([count / width, width])));
    }
    to_table(tensor)
}

/// The rows of such a table, while the GPU has them.
#[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
pub(crate) fn on_device(table: &Table) -> Option<Tensor<2>> {
    cfg_select! {
        feature = "wgpu" => ops::gpu::resident::tensor(table),
        _ => None,
    }
}

/// Whether the magnitude of every number is below `limit`.
pub(super) fn stays_below(table: &Table, limit: f32) -> Result<bool, Error> {
    let Some(tensor) = on_device(table) else {
        return Ok(table.values().par_chunks(1 << 16).all(|part| part.iter().all(|own| own.abs() < limit)));
    };
    let beyond = to_table(ops::column_sums(tensor.abs().lower_elem(limit).bool_not().float()))?;
    Ok(beyond.values().iter().all(|&count| count == 0.0))
}

/// The table called `name`, which must have the shape of `like`.
pub(super) fn table_like<'a, const D: usize>(
    tables: &'a Weights,
    name: &str,
    like: &Tensor<D>,
) -> Result<&'a Table, Error> {
    let fits = |table: &&Table| {
        (table.rows() * table.width(), table.width()) == (like.shape().num_elements(), like.dims()[D - 1])
    };
    tables.get(name).filter(fits).ok_or_else(|| Error::WeightsDiffer(name.into()))
}

/// A table's numbers in the shape of `like`, and on its device.
fn tensor_like<const D: usize>(table: &Table, like: &Tensor<D>) -> Tensor<D> {
    match on_device(table).filter(|_| ops::is_on_gpu(&like.device())) {
        Some(tensor) if like.device().is_autodiff() => Tensor::from_inner(tensor.reshape(like.dims())),
        Some(tensor) => tensor.reshape(like.dims()),
        None => ops::tensor(Buffer::from_slice(table.values()), like.dims(), &like.device()),
    }
}

/// Copies a module's weights out, named by the fields that lead to them.
pub(crate) fn export(module: &impl Module) -> Result<Weights, Error> {
    let mut export = Export { path: Vec::new(), tables: Vec::new() };
    module.visit(&mut export);
    export.tables.into_iter().collect()
}

/// The module with these weights in place of its own.
pub(crate) fn import<M: Module>(module: M, tables: &Weights) -> Result<M, Error> {
    let mut import = Import { path: Vec::new(), tables, error: None };
    let module = module.map(&mut import);
    import.error.map_or(Ok(module), Err)
}

struct Export {
    path: Vec<String>,
    tables: Vec<Result<(String, Table), Error>>,
}

impl ModuleVisitor for Export {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, weights: &Param<Tensor<D>>) {
        self.tables
            .push(to_lazy_table(ops::unshared(weights.val())).map(|table| (self.path.join("."), table)));
    }
}

struct Import<'a> {
    path: Vec<String>,
    tables: &'a Weights,
    error: Option<Error>,
}

impl ModuleMapper for Import<'_> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, weights: Param<Tensor<D>>) -> Param<Tensor<D>> {
        weights.map(|old| match table_like(self.tables, &self.path.join("."), &old) {
            Ok(new) => tensor_like(new, &old).set_require_grad(old.is_require_grad()),
            Err(error) => {
                self.error = Some(error);
                old
            }
        })
    }
}
