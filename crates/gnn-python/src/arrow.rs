//! Tables in and out through Arrow's C stream, which copies no column.

use std::ffi::CStr;
use std::sync::Arc;

use gnn_data::Source;
use gnn_data::arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use gnn_data::arrow_array::{
    ArrayRef, LargeStringArray, RecordBatch, RecordBatchIterator, RecordBatchReader,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::errors::raise;

const STREAM: &CStr = c"arrow_array_stream";

/// The source that is an object with `__arrow_c_stream__`, or the bytes of a file.
pub fn source(name: &str, table: &Bound<PyAny>) -> PyResult<Source> {
    if let Ok(bytes) = table.cast::<PyBytes>() {
        return Ok(Source::bytes(name, bytes.as_bytes().to_vec()));
    }
    let capsule = table.call_method0("__arrow_c_stream__")?;
    let stream = capsule.cast::<PyCapsule>()?.pointer_checked(Some(STREAM))?;
    let unreadable = |cause| raise(table.py(), "DataError", format!("{name}: {cause}"));
    #[allow(unsafe_code)]
    // SAFETY: by Arrow's PyCapsule interface, a capsule of this name holds a stream that its one consumer may move out.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) }.map_err(unreadable)?;
    Ok(Source::batches(name, reader.schema(), reader.collect::<Result<_, _>>().map_err(unreadable)?))
}

/// What `pyarrow.table` takes.
#[pyclass(frozen)]
pub struct Rows(pub RecordBatch);

impl Rows {
    /// The one column `id`.
    pub fn of_ids<'a>(ids: impl Iterator<Item = &'a str>) -> Self {
        let ids: ArrayRef = Arc::new(LargeStringArray::from_iter_values(Vec::from_iter(ids)));
        Self(RecordBatch::try_from_iter([("id", ids)]).expect("one column has one length"))
    }
}

#[pymethods]
impl Rows {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface leaves a cast to the consumer.
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM)
    }
}
