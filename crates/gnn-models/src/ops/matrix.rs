use std::sync::{Arc, OnceLock};

use gnn_graph::Csr;
use gnn_kernels::Links;

/// A constant sparse matrix. Its transpose is made when a backward pass first needs it. Clones share the memory.
#[derive(Clone, Debug)]
pub struct SparseMatrix {
    forms: Arc<Forms>,
    pub(super) is_transposed: bool,
}

#[derive(Debug)]
struct Forms {
    matrix: Stored,
    /// `None` for a symmetric matrix.
    transpose: Option<OnceLock<Stored>>,
    order: OnceLock<Order>,
}

#[derive(Debug)]
pub(super) struct Stored {
    pub csr: Csr,
    #[cfg(feature = "wgpu")]
    pub on_device: OnceLock<super::gpu::DeviceRows>,
    #[cfg(feature = "wgpu")]
    pub edges_on_device: OnceLock<super::gpu::DeviceEdges>,
}

/// For each entry of the transpose, its position in the matrix.
#[derive(Debug)]
pub(super) struct Order {
    pub positions: Links,
    #[cfg(feature = "wgpu")]
    pub on_device: OnceLock<burn_cubecl::tensor::CubeTensor>,
}

impl Stored {
    fn new(csr: Csr) -> Self {
        Self {
            csr,
            #[cfg(feature = "wgpu")]
            on_device: OnceLock::new(),
            #[cfg(feature = "wgpu")]
            edges_on_device: OnceLock::new(),
        }
    }
}

impl SparseMatrix {
    /// Any matrix.
    pub fn new(matrix: Csr) -> Self {
        Self::with(matrix, Some(OnceLock::new()))
    }

    /// A matrix that the caller knows to equal its transpose.
    pub fn symmetric(matrix: Csr) -> Self {
        Self::with(matrix, None)
    }

    fn with(matrix: Csr, transpose: Option<OnceLock<Stored>>) -> Self {
        let forms = Forms { matrix: Stored::new(matrix), transpose, order: OnceLock::new() };
        Self { forms: Arc::new(forms), is_transposed: false }
    }

    /// The entries.
    pub fn csr(&self) -> &Csr {
        &self.stored().csr
    }

    /// Makes now what a backward pass through its edges will need.
    pub(crate) fn with_transpose(self) -> Self {
        let transpose = self.transposed();
        rayon::join(|| transpose.stored(), || transpose.order());
        self
    }

    pub(crate) fn transposed(&self) -> Self {
        Self { forms: self.forms.clone(), is_transposed: !self.is_transposed }
    }

    /// Making a form takes the threads of the pool, so tasks of one pool must not share a matrix that lacks it.
    pub(super) fn stored(&self) -> &Stored {
        let Forms { matrix, transpose, .. } = &*self.forms;
        match transpose.as_ref().filter(|_| self.is_transposed) {
            Some(transpose) => transpose.get_or_init(|| Stored::new(matrix.csr.transposed())),
            None => matrix,
        }
    }

    /// A table of edge values always follows the matrix as it was given, so a transpose reads it in this order.
    pub(super) fn order(&self) -> Option<&Order> {
        let matrix = &self.forms.matrix.csr;
        let find = || Order {
            positions: Links::group(matrix.columns(), matrix.indices().iter().copied().zip(0..)),
            #[cfg(feature = "wgpu")]
            on_device: OnceLock::new(),
        };
        self.is_transposed.then(|| self.forms.order.get_or_init(find))
    }
}
