use burn::backend::flex::FlexTensor;
use burn::backend::{DType, Flex, TensorData};
use gnn_kernels::Buffer;

use super::{Host, into_bytes};

impl Host for Flex {
    fn row_major(tensor: FlexTensor) -> FlexTensor {
        // A gradient that came through a transpose or a broadcast is a strided view.
        if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }
    }

    fn values(tensor: &FlexTensor) -> &[f32] {
        tensor.as_slice().expect("the tensor is row-major f32")
    }

    fn values_mut(tensor: &mut FlexTensor) -> &mut [f32] {
        let (start, end) = tensor.layout().contiguous_offsets().expect("the tensor is row-major");
        &mut tensor.storage_mut()[start..end]
    }

    fn wrap(values: Buffer, shape: &[usize]) -> FlexTensor {
        FlexTensor::from_data(TensorData::from_bytes(into_bytes(values), shape.to_vec(), DType::F32))
    }
}
