//! Alternating least squares for implicit feedback.

use std::time::Instant;

use gnn_graph::algebra::{align_with_axes, random_table};
use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, Dense, Pattern};
use gnn_kernels::improve_rows;
use gnn_recommend::{
    Error, Estimator, Hyperparameter, LeastSquaresScorer, Scorer, TrainingData, Traits, Values,
};

/// Steps of conjugate gradients for each row in each sweep, which start from the last sweep's result.
const STEPS: usize = 3;
const CONFIDENCES: &[f64] = &[1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0, 250.0];
const PENALTIES: &[f64] = &[1.0, 3.0, 7.0, 15.0, 30.0, 60.0, 120.0, 250.0, 500.0];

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

impl Estimator for Als {
    const NAME: &str = "als";
    const SUMMARY: &str = "alternating least squares";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated("confidence", 1.0..=1e6, CONFIDENCES, start_of_confidence),
        Hyperparameter::validated("l2", 0.0..=1e9, PENALTIES, start_of_penalty),
        Hyperparameter::fixed("dim", 1.0..=4096.0, &[16.0, 32.0, 64.0, 128.0, 256.0], |_, _| 2),
        Hyperparameter::fixed("sweeps", 1.0..=1000.0, &[15.0], |_, _| 0),
    ];
    const TRAITS: Traits = Traits { scores_by_vectors: true, ..Traits::USUAL };

    fn new(values: &Values) -> Self {
        let (dim, sweeps) = (values["dim"] as usize, values["sweeps"] as usize);
        Self { dim, sweeps, l2: values["l2"].max(1e-6), confidence: values["confidence"] }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let (history, began) = (&data.weights, Instant::now());
        let tables = 8.0 * self.dim as f64 * (history.rows() + history.columns()) as f64;
        check_memory(tables + 24.0 * history.entries() as f64, "lower `dim`, or use fewer rows")?;
        let by_user = history.map_values(|_, _, weight| (self.confidence - 1.0) as f32 * weight);
        let (by_item, mut users) = (by_user.transposed(), Dense::zeros(history.rows(), self.dim));
        let mut items = random_table(history.columns(), self.dim, 0.01, data.seed);
        for done in 1..=self.sweeps {
            self.solve(&by_user, &mut items, &mut users)?;
            self.solve(&by_item, &mut users, &mut items)?;
            let each = began.elapsed().as_secs_f64() / done as f64;
            if !data.has_time_for(each * self.sweeps as f64)?
                && !data.has_time_for(each * (done + 1) as f64)?
            {
                break;
            }
        }
        let tables = super::products(history, users.values(), &items)?;
        Ok(LeastSquaresScorer::new(tables, self.l2, self.confidence).into())
    }
}

/// The sparser the rows, the more each has to weigh against the unobserved pairs.
fn start_of_confidence(seen: &Pattern, _: &Values) -> usize {
    confidence_index(seen.rows() * seen.columns() / seen.entries())
}

fn confidence_index(cells_per_pair: usize) -> usize {
    ((cells_per_pair / 8).max(2).ilog2() as usize).min(6)
}

/// The confidence at which a search starts, for data in which one of so many pairs is observed.
pub fn likely_confidence(cells_per_pair: usize) -> f64 {
    CONFIDENCES[confidence_index(cells_per_pair)]
}

/// The penalty at which a search starts, for a usual group of users with this singular value.
pub fn likely_penalty(singular_value: f64, confidence: f64) -> f64 {
    PENALTIES[penalty_index(singular_value, confidence)]
}

/// The penalty erases each direction whose singular value, times the confidence, is below it. A group of users with m
/// items each, on items with n users each, has the singular value √(m n). So the start is 30, or what spares a usual group.
fn start_of_penalty(seen: &Pattern, values: &Values) -> usize {
    let median = |mut counts: Vec<u32>| {
        counts.retain(|&count| count > 0);
        counts.sort_unstable();
        counts.get(counts.len() / 2).map_or(0.0, |&count| f64::from(count))
    };
    let of_users = (0..seen.rows()).map(|user| seen.row(user).len() as u32).collect();
    let singular_value = (median(of_users) * median(seen.column_counts())).sqrt();
    penalty_index(singular_value, values["confidence"])
}

fn penalty_index(singular_value: f64, confidence: f64) -> usize {
    let most = 2.0 / 3.0 * singular_value * confidence;
    PENALTIES.partition_point(|&penalty| penalty <= most.min(30.0)).saturating_sub(1)
}

impl Als {
    /// Along the axes of `fixed`, the sum over all pairs is a diagonal, so a row costs only its own entries.
    fn solve(&self, extras: &Csr, fixed: &mut Dense, table: &mut Dense) -> Result<(), Error> {
        let diagonal = Vec::from_iter(
            align_with_axes(fixed, table)?.iter().map(|square| (square.max(0.0) + self.l2) as f32),
        );
        improve_rows(extras, fixed.values(), &diagonal, STEPS, table.values_mut());
        Ok(())
    }
}
