//! Buffers and launch shapes.

use burn::backend::{DType, TensorMetadata};
use burn::cubecl::calculate_cube_count_elemwise;
use burn::cubecl::client::Client;
use burn::cubecl::prelude::*;
use burn_cubecl::CubeDevice;
use burn_cubecl::tensor::CubeTensor;

use crate::Error;

/// Threads in a workgroup.
pub(super) const GROUP: usize = 64;

/// Four numbers that are read at once.
pub(super) type Quad = Vector<f32, Const<4>>;

#[derive(Clone)]
pub(super) struct Gpu {
    pub client: Client,
    device: CubeDevice,
}

impl Gpu {
    pub fn new(device: &CubeDevice) -> Self {
        Self { client: device.client(), device: device.clone() }
    }

    pub fn of(tensor: &CubeTensor) -> Self {
        Self { client: tensor.client.clone(), device: tensor.device.clone() }
    }

    /// A table with unspecified contents.
    pub fn table(&self, rows: usize, width: usize) -> CubeTensor {
        self.wrap(self.client.empty(4 * rows * width), [rows, width])
    }

    /// A list with unspecified contents. A buffer cannot be empty, so it has at least one place.
    pub fn list(&self, length: usize) -> CubeTensor {
        self.wrap(self.client.empty(4 * length.max(1)), [length.max(1)])
    }

    /// A list of 32-bit numbers. Kernels declare the type of each argument, so the tensor's own is nominal.
    pub fn upload<T: bytemuck::Pod>(&self, values: &[T]) -> CubeTensor {
        let words: &[u32] = bytemuck::cast_slice(values);
        if words.is_empty() {
            return self.list(0);
        }
        self.wrap(self.client.create_from_slice(bytemuck::cast_slice(words)), [words.len()])
    }

    /// Such a list, once the work before it is done.
    pub fn download<T: bytemuck::Pod>(&self, list: CubeTensor) -> Result<Vec<T>, Error> {
        let read = self.client.read(vec![list.handle]).map_err(|cause| Error::Backend(cause.to_string()))?;
        Ok(bytemuck::cast_slice(&read[0]).to_vec())
    }

    fn wrap<const D: usize>(&self, memory: burn::cubecl::server::Handle, shape: [usize; D]) -> CubeTensor {
        CubeTensor::new_contiguous(self.client.clone(), self.device.clone(), shape.into(), memory, DType::F32)
    }

    /// Workgroups for at least this many threads, over as many dimensions as the adapter's limit asks for.
    pub fn groups(&self, threads: usize) -> CubeCount {
        calculate_cube_count_elemwise(&self.client, threads, group())
    }
}

pub(super) fn group() -> CubeDim {
    CubeDim::new_1d(GROUP as u32)
}

pub(super) fn bind(tensor: &CubeTensor) -> BufferArg {
    tensor.clone().into_buffer_arg()
}

pub(super) fn shape(table: &CubeTensor) -> (usize, usize) {
    let shape = table.shape();
    (shape[0], shape[1])
}

/// The widest vector that divides a row: its lanes, and the vectors in a row.
pub(super) fn vectors_in(width: usize) -> (usize, usize) {
    let lanes = if width.is_multiple_of(4) { 4 } else { 1 };
    (lanes, width / lanes)
}
