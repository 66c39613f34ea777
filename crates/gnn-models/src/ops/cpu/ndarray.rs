// burn has deprecated this backend in favour of flex.
#![allow(deprecated)]

use burn::backend::ndarray::NdArrayTensor;
use burn::backend::{DType, NdArray, TensorData};
use gnn_kernels::Buffer;

use super::{Host, into_bytes};

macro_rules! floats {
    ($tensor:expr) => {
        match $tensor {
            NdArrayTensor::F32(storage) => storage,
            _ => unreachable!("the tensor is f32"),
        }
    };
}

impl Host for NdArray {
    fn row_major(tensor: NdArrayTensor) -> NdArrayTensor {
        let view = floats!(&tensor).view();
        if view.is_standard_layout() {
            return tensor;
        }
        let mut values = Buffer::scratch(view.len());
        values.iter_mut().zip(&view).for_each(|(to, from)| *to = *from);
        Self::wrap(values, view.shape())
    }

    fn values(tensor: &NdArrayTensor) -> &[f32] {
        floats!(tensor).view().to_slice().expect("the tensor is row-major")
    }

    fn values_mut(tensor: &mut NdArrayTensor) -> &mut [f32] {
        floats!(tensor).ensure_owned().as_slice_mut().expect("the tensor is row-major")
    }

    fn wrap(values: Buffer, shape: &[usize]) -> NdArrayTensor {
        NdArrayTensor::from_data(TensorData::from_bytes(into_bytes(values), shape.to_vec(), DType::F32))
    }
}
