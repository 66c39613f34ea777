//! A model in memory. The commands answer its questions.

use std::path::PathBuf;
use std::sync::Arc;

use gnn_cli::host::DrawPage;
use gnn_data::Vectors;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::arrow::Rows;
use crate::pools::compute;

#[pyclass(frozen, module = "gnn._native")]
pub struct Model {
    pub model: Arc<gnn_recommend::Model>,
    /// If it was trained in this process.
    pub page: Option<DrawPage>,
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self { model: compute(py, None, || gnn_recommend::Model::load(path))?.into(), page: None })
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        compute(py, None, || self.model.save(path))
    }

    fn page(&self, py: Python) -> PyResult<Option<String>> {
        compute(py, None, || anyhow::Ok(self.page.as_ref().map(|draw| draw(&self.model).html())))
    }

    fn vectors<'py>(&self, py: Python<'py>, of_users: bool, with_bias: bool) -> PyResult<Embedded<'py>> {
        let export =
            if of_users { gnn_recommend::Model::export_users } else { gnn_recommend::Model::export_items };
        Ok(ids_and_numbers(py, &compute(py, None, || export(&self.model, with_bias))?))
    }

    fn users(&self) -> Rows {
        Rows::of_ids(self.model.customers().map(|user| self.model.users().id(user.0)))
    }
}

/// The ids, their vectors as `float32`, and the width.
pub type Embedded<'py> = (Rows, Bound<'py, PyByteArray>, usize);

pub fn ids_and_numbers<'py>(py: Python<'py>, vectors: &Vectors) -> Embedded<'py> {
    let numbers = PyByteArray::new(py, bytemuck::cast_slice(vectors.table().values()));
    (Rows::of_ids(vectors.ids().iter()), numbers, vectors.table().width())
}
