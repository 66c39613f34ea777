use gnn_graph::algebra::{align_with_axes, random_table};
use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, Dense, Seed};
use gnn_kernels::improve_rows;
use gnn_recommend::DotProduct;

use crate::Error;

/// Steps of conjugate gradients for each row in each sweep, which start from the last sweep's result.
const STEPS: usize = 3;

/// Implicit alternating least squares (Hu, Koren and Volinsky, 2008). It minimises Σ c (p − u·i)² + λ (‖U‖² + ‖I‖²) over
/// all pairs, where p and c are 0 and 1 for an untouched one, and otherwise 1 and 1 + (confidence − 1) · weight.
#[derive(Clone, Copy, Debug)]
pub struct Als {
    /// The columns of a vector.
    pub dim: usize,
    /// λ, above 0.
    pub l2: f64,
    /// At least 1.
    pub confidence: f64,
    /// How often both sides are solved for.
    pub sweeps: usize,
}

impl Als {
    /// The vectors for these histories.
    pub fn fit(&self, history: &Csr, seed: Seed) -> Result<DotProduct, Error> {
        check_memory(8.0 * self.dim as f64 * (history.rows() + history.columns()) as f64, "lower --dim")?;
        let by_user = history.map_values(|_, _, weight| (self.confidence - 1.0) as f32 * weight);
        let (by_item, mut users) = (by_user.transposed(), Dense::zeros(history.rows(), self.dim));
        let mut items = random_table(history.columns(), self.dim, 0.01, seed);
        for _ in 0..self.sweeps {
            self.solve(&by_user, &mut items, &mut users)?;
            self.solve(&by_item, &mut users, &mut items)?;
        }
        super::products(history, users.values(), &items)
    }

    /// Along the axes of `fixed`, the sum over all pairs is a diagonal, so a row costs only its own entries.
    fn solve(&self, extras: &Csr, fixed: &mut Dense, table: &mut Dense) -> Result<(), Error> {
        let diagonal = Vec::from_iter(
            align_with_axes(fixed, table)?.iter().map(|square| (square.max(0.0) + self.l2) as f32),
        );
        improve_rows(extras, fixed.values(), &diagonal, STEPS, table.values_mut());
        Ok(())
    }
}
