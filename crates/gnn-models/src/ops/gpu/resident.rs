//! Tables that stay on the device until their numbers are read, so that a run neither downloads nor uploads its embeddings.

use std::any::Any;
use std::sync::{Mutex, OnceLock, PoisonError};

use burn::tensor::Tensor;
use gnn_graph::{Item, Pattern, User};
use gnn_recommend::{DeviceMemory, DotProduct, Ranked, Table};

use super::top_k::{LONGEST_LIST, ranked};
use crate::training::to_table;

struct Resident {
    /// Gone once the numbers are in main memory.
    tensor: Mutex<Option<Tensor<2>>>,
    read: OnceLock<Table>,
}

/// A table over a tensor of this backend.
pub(crate) fn table(tensor: Tensor<2>) -> Table {
    let [rows, width] = tensor.dims();
    Table::on_device(Resident { tensor: Some(tensor).into(), read: OnceLock::new() }, rows, width)
}

/// Its rows, if they are still on the device.
pub(crate) fn tensor(table: &Table) -> Option<Tensor<2>> {
    let (memory, first_row) = table.device_memory()?;
    let resident: &Resident = (memory as &dyn Any).downcast_ref()?;
    let whole = resident.tensor.lock().unwrap_or_else(PoisonError::into_inner).clone()?;
    Some(whole.narrow(0, first_row, table.rows()))
}

impl AsRef<[f32]> for Resident {
    fn as_ref(&self) -> &[f32] {
        let read = || {
            let tensor = self.tensor.lock().unwrap_or_else(PoisonError::into_inner).take();
            // A failed step has shown by now, in its loss. What is left is the loss of the device, where burn panics too.
            to_table(tensor.expect("it is read once")).expect("the device still answers")
        };
        self.read.get_or_init(read).values()
    }
}

impl DeviceMemory for Resident {
    fn rank(
        &self,
        model: &DotProduct,
        hidden: Option<&Pattern>,
        cases: &[(User, &[Item])],
        k: usize,
    ) -> Option<Result<Vec<Ranked>, String>> {
        let is_here = self.read.get().is_none() && k <= LONGEST_LIST;
        is_here.then(|| ranked(model, hidden, cases, k).map_err(|error| error.to_string()))
    }
}
