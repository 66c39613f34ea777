//! GF-CF (Shen et al., 2021) and ChebyCF (Kim et al., 2025): a polynomial in the graph of items, plus a projection on
//! its smoothest directions.

use std::cell::Cell;
use std::f64::consts::PI;
use std::time::Instant;

use gnn_graph::algebra::{Goal, largest_eigenpairs};
use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, Deadline, Dense, Pattern, Seed, Watch};
use gnn_kernels::{Lanes, panel_product};
use gnn_recommend::{
    Error, Estimator, GraphFilterScorer, Hyperparameter, LowPass, Scorer, TrainingData, Values,
};

/// The residual of a singular vector, as a share of the largest squared singular value.
const TOLERANCE: f64 = 2e-4;
/// A smaller squared singular value is taken as zero. The largest is 1.
const LEAST_SQUARE: f64 = 1e-6;

/// Under a budget, so many axes show the pace for a higher rank. Time grows with about this power of the rank.
const TIMED_RANK: usize = 32;
const GROWTH: f64 = 1.3;

const RANK: Hyperparameter = Hyperparameter::validated(
    "rank",
    1.0..=1024.0,
    &[4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0],
    start_of_rank,
);
const ALPHAS: &[f64] = &[0.0, 0.1, 0.2, 0.3, 0.5, 0.8, 1.3, 2.0];

/// A hundredth or two of the smaller side, as ChebyCF's authors found for Gowalla.
fn start_of_rank(seen: &Pattern, _: &Values) -> usize {
    (seen.rows().min(seen.columns()) / 192).max(1).ilog2().min(7) as usize
}

/// [The linear filter](GraphFilter::gfcf).
#[derive(Clone, Debug)]
pub struct GfCf(GraphFilter);

impl Estimator for GfCf {
    const NAME: &str = "gfcf";
    const SUMMARY: &str = "a linear filter on the graph of items";
    const HYPERPARAMETERS: &[Hyperparameter] =
        &[RANK, Hyperparameter::validated("alpha", 0.0..=100.0, ALPHAS, |_, _| 3)];

    fn new(values: &Values) -> Self {
        Self(GraphFilter::gfcf(values["rank"] as usize, values["alpha"]))
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        self.0.fit_with_cache(data)
    }
}

/// [The polynomial filter](GraphFilter::chebycf).
#[derive(Clone, Debug)]
pub struct ChebyCf(GraphFilter);

impl Estimator for ChebyCf {
    const NAME: &str = "chebycf";
    const SUMMARY: &str = "a polynomial filter on that graph";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated("beta", -1.0..=1.0, &[0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6], |_, _| 4),
        RANK,
        Hyperparameter::validated("alpha", 0.0..=100.0, ALPHAS, |_, _| 2),
        Hyperparameter::validated("flatness", 0.1..=100.0, &[1.0, 1.5, 2.5, 4.0, 7.0, 12.0, 20.0], |_, _| 1),
        Hyperparameter::fixed("order", 1.0..=64.0, &[4.0, 8.0, 16.0], |_, _| 1),
    ];

    fn new(values: &Values) -> Self {
        let (rank, order) = (values["rank"] as usize, values["order"] as usize);
        Self(GraphFilter::chebycf(rank, values["alpha"], values["beta"], order, values["flatness"]))
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        self.0.fit_with_cache(data)
    }
}

/// The first right singular vectors of the normalised histories, as columns.
#[derive(Clone, Debug)]
pub struct ItemAxes {
    vectors: Dense,
    /// How many were asked for; the data or the time may have allowed fewer.
    rank: usize,
}

impl ItemAxes {
    /// Solves on the side of the users or of the items, whichever has fewer.
    pub fn find(history: &Csr, rank: usize, seed: Seed, watch: Watch) -> Result<Self, Error> {
        let by_user = history.normalised();
        let (by_item, on_users) = (by_user.transposed(), history.rows() < history.columns());
        let (forth, back) = if on_users { (&by_item, &by_user) } else { (&by_user, &by_item) };
        check_memory(
            8.0 * rank.min(back.rows()) as f64 * (forth.rows() + back.rows()) as f64,
            "lower `rank`",
        )?;
        let mut between = Lanes::panel(forth.rows());
        let mut gram = |input: &[Lanes<f64>], out: &mut [Lanes<f64>]| {
            let (there, home) = (forth.values(), back.values());
            panel_product(forth, input, &mut between, |_, entry, _| there[entry].into(), |_, sum, _| sum);
            panel_product(back, &between, out, |_, entry, _| home[entry].into(), |_, sum, _| sum);
        };
        let goal = Goal { count: rank, tolerance: TOLERANCE, rounds: 30, floor: 0.0, seed };
        let pairs = largest_eigenpairs(back.rows(), &mut gram, goal, watch)?;
        let factor = |&square: &f64| match on_users {
            _ if square < LEAST_SQUARE => 0.0,
            true => square.sqrt().recip(),
            false => 1.0,
        };
        let (factors, width) = (Vec::from_iter(pairs.values.iter().map(factor)), pairs.values.len());
        let scaled = pairs.vectors.values().iter().zip(factors.iter().cycle());
        let found = Vec::from_iter(scaled.map(|(value, factor)| (value * factor) as f32));
        Ok(Self {
            vectors: Dense::new(if on_users { by_item.multiply(&found, width)? } else { found }, width)?,
            rank,
        })
    }

    /// The same in the time that the `data` allows: fewer of them, since inexact ones do more harm.
    fn find_in_time(data: &TrainingData, rank: usize) -> Result<Self, Error> {
        // The tables of the filter take the rest of the time.
        let (began, deadline) = (Instant::now(), Deadline::after_seconds(0.8 * data.seconds_allowed));
        let is_shortened = Cell::new(false);
        let watch = Watch { deadline, shortened: &|| is_shortened.set(true), ..Watch::default() };
        let (find, mut affordable) = (|rank| Self::find(&data.weights, rank, data.seed, watch), rank);
        if deadline.is_set() && rank > 2 * TIMED_RANK {
            let few = find(TIMED_RANK)?;
            let times = deadline.left() / began.elapsed().as_secs_f64();
            affordable = rank.min((TIMED_RANK as f64 * times.powf(GROWTH.recip())) as usize);
            if affordable < rank {
                data.do_less()?;
            }
            if affordable <= 2 * TIMED_RANK {
                return Ok(Self { rank, ..few });
            }
        }
        let axes = find(affordable)?;
        if is_shortened.get() {
            data.do_less()?;
        }
        Ok(Self { rank, ..axes })
    }
}

/// For a history r, r D^−β (Σ cₖ Tₖ(I − 2P)) D^β + α · r D^−γ V Vᵀ D^γ.
#[derive(Clone, Debug)]
pub struct GraphFilter {
    /// c.
    coefficients: Vec<f32>,
    /// β and γ.
    exponents: [f32; 2],
    alpha: f32,
    /// The columns of V.
    rank: usize,
}

impl GraphFilter {
    /// r P + α · r D^−½ V Vᵀ D^½.
    pub fn gfcf(rank: usize, alpha: f64) -> Self {
        Self { coefficients: vec![0.5, -0.5], exponents: [0.0, 0.5], alpha: alpha as f32, rank }
    }

    /// A polynomial of this order near a response that falls from 1 to 0, with a plateau at ½ that widens with `flatness`.
    pub fn chebycf(rank: usize, alpha: f64, beta: f64, order: usize, flatness: f64) -> Self {
        let rounded = |value: f64| (1000.0 * value).round() / 1000.0;
        let response = |x: f64| rounded(0.5 - 0.5 * x.signum() * rounded(x.abs()).powf(flatness));
        // As in the authors' code, which their figures rest on, the response is read on another grid than the nodes.
        let term = |k: usize, j: usize| {
            let node = PI - (j as f64 + 0.5) * PI / (order + 1) as f64;
            response(-(j as f64 * PI / order as f64).cos()) * (k as f64 * node).cos()
        };
        let coefficient = |k| {
            (0..=order).map(|j| term(k, j)).sum::<f64>() * if k == 0 { 1.0 } else { 2.0 } / (order + 1) as f64
        };
        let mut coefficients = Vec::from_iter((0..=order).map(|k| coefficient(k) as f32));
        // The response is odd about ½, so an even order ends in a zero, which would cost two passes.
        coefficients.pop_if(|last| last.abs() < 1e-6);
        Self { coefficients, exponents: [beta as f32; 2], alpha: alpha as f32, rank }
    }

    /// The polynomial, from T₀ on.
    pub fn coefficients(&self) -> &[f32] {
        &self.coefficients
    }

    /// The filter on these histories, whose `axes` may be more than it needs.
    pub fn fit(&self, history: &Csr, axes: &ItemAxes) -> Result<GraphFilterScorer, Error> {
        let (width, [_, degrees]) = (self.rank.min(axes.vectors.width()), history.sums());
        let lift =
            |item: u32, exponent: f32| degrees[item as usize].max(1e-9).powf(exponent * self.exponents[1]);
        let mut items = Dense::zeros(history.columns(), width);
        for (item, axes) in (0..).zip(axes.vectors.iter()) {
            let lift = lift(item, 1.0);
            items.row_mut(item as usize).iter_mut().zip(axes).for_each(|(value, axis)| *value = lift * axis);
        }
        let lowered = |_, item, weight: f32| self.alpha * weight * lift(item, -2.0);
        let users = history.map_values(lowered).multiply(items.values(), width)?;
        let tables = super::products(history, &users, &items)?;
        let low_pass = LowPass { tables, alpha: self.alpha, exponent: self.exponents[1] };
        GraphFilterScorer::new(history.clone(), self.coefficients.clone(), self.exponents[0], low_pass)
    }

    /// The first axes of a higher rank serve too, though they differ in their last digits.
    fn fit_with_cache(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let highest = if data.is_independent { self.rank } else { usize::MAX };
        let suits = |axes: &ItemAxes| (self.rank..=highest).contains(&axes.rank);
        let axes = data.cached(suits, |data| ItemAxes::find_in_time(data, self.rank))?;
        Ok(self.fit(&data.weights, &axes)?.into())
    }
}
