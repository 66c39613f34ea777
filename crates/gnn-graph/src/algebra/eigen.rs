//! The largest eigenpairs of a symmetric operator, by Chebyshev-filtered subspace iteration (Zhou and Saad,
//! 2006). Unlike Lanczos's method it finds every copy of a repeated eigenvalue, which graphs are full of.

use std::mem::swap;
use std::time::Instant;

use faer::Mat;

use super::tall::{
    decompose, for_panels, inner_products, multiply_by_panels, orthonormalise, random_table, transform,
};
use crate::memory::check_memory;
use crate::{Dense, Error, Seed, Watch};
use gnn_kernels::{Lanes, PANEL, update_panel};

/// The most rows of a matrix that is decomposed whole.
const MOST_DENSE: usize = 5000;
/// The most eigenpairs of a larger one.
const MOST_PAIRS: usize = 1024;
const HIGHEST_DEGREE: f64 = 200.0;
/// A deadline lowers a filter's degree no further, and always leaves one round.
const LOWEST_DEGREE: usize = 4;

/// Writes the product of a symmetric matrix with the first panel to the second.
pub type Operator<'a> = &'a mut dyn FnMut(&[Lanes<f64>], &mut [Lanes<f64>]);

/// What to find, and how hard to try.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// The number of pairs, of which there are no more than rows.
    pub count: usize,
    /// The [`Eigenpairs::error`] that is good enough.
    pub tolerance: f64,
    /// The most rounds of filtering.
    pub rounds: usize,
    /// A number that no eigenvalue is below, if one is known.
    pub floor: f64,
    /// The source of the starting vectors.
    pub seed: Seed,
}

/// Eigenvalues in falling order, and their vectors as columns.
#[derive(Clone, Debug)]
pub struct Eigenpairs {
    /// The eigenvalues.
    pub values: Vec<f64>,
    /// Unit vectors, whose entry of the largest size is positive.
    pub vectors: Dense<f64>,
    /// The largest ‖Av − λv‖, as a share of the width of the spectrum.
    pub error: f64,
}

/// The algebraically largest eigenpairs of an operator on `size` rows. Progress counts in shares of the most rounds, and
/// a deadline leaves a larger [error](Eigenpairs::error).
pub fn largest_eigenpairs(
    size: usize,
    operator: Operator,
    goal: Goal,
    watch: Watch,
) -> Result<Eigenpairs, Error> {
    let count = goal.count.min(size);
    if count == 0 {
        return Err(Error::Input("there are no eigenpairs to find".into()));
    }
    let block = (count + (count / 4).max(8)).next_multiple_of(PANEL);
    let mut pairs = if size <= 256 || (size <= MOST_DENSE && (5 * block >= size || count > MOST_PAIRS)) {
        whole(size, operator)?
    } else if count > MOST_PAIRS {
        return Err(Error::TooLarge(format!(
            "{count} eigenpairs of {size} nodes need a dense {size} × {size} matrix; past {MOST_DENSE} nodes, ask for at most {MOST_PAIRS}"
        )));
    } else {
        check_memory(8.0 * size as f64 * (2 * block + 4 * PANEL) as f64, "ask for fewer columns")?;
        iterate(size, block, operator, Goal { count, ..goal }, watch)?
    };
    pairs.values.truncate(count);
    pairs.vectors.set_width(count);
    let mut peaks = vec![0f64; count];
    for row in pairs.vectors.iter() {
        peaks
            .iter_mut()
            .zip(row)
            .filter(|(peak, value)| value.abs() > peak.abs())
            .for_each(|(peak, value)| *peak = *value);
    }
    pairs
        .vectors
        .values_mut()
        .iter_mut()
        .zip(peaks.iter().cycle())
        .for_each(|(value, peak)| *value *= peak.signum());
    Ok(pairs)
}

fn whole(size: usize, operator: Operator) -> Result<Eigenpairs, Error> {
    let mut table = Dense::zeros(size, size);
    (0..size).for_each(|row| table.row_mut(row)[row] = 1.0);
    multiply_by_panels(&mut table, operator);
    let (values, vectors) = decompose(&Mat::from_fn(size, size, |i, j| table.row(j)[i]))?;
    for row in 0..size {
        table.row_mut(row).iter_mut().enumerate().for_each(|(column, value)| *value = vectors[(row, column)]);
    }
    Ok(Eigenpairs { values, vectors: table, error: 0.0 })
}

fn iterate(
    size: usize,
    block: usize,
    operator: Operator,
    goal: Goal,
    Watch { deadline, progress, shortened }: Watch,
) -> Result<Eigenpairs, Error> {
    let (low, high) = bounds(size, operator, goal.seed.named("bounds"))?;
    let low = low.max(goal.floor);
    let mut basis = random_table(size, block, 1.0, goal.seed);
    let mut round = 0;
    loop {
        let began = Instant::now();
        orthonormalise(&mut basis)?;
        let (mut image, multiplying) = (basis.clone(), Instant::now());
        multiply_by_panels(&mut image, &mut *operator);
        let product_seconds = multiplying.elapsed().as_secs_f64();
        let (values, rotation) = decompose(&inner_products(&basis, &image))?;
        transform(&mut basis, &rotation);
        transform(&mut image, &rotation);
        let mut squares = vec![0.0; goal.count];
        for (vector, image) in basis.iter().zip(image.iter()) {
            for (column, square) in squares.iter_mut().enumerate() {
                *square += (image[column] - values[column] * vector[column]).powi(2);
            }
        }
        drop(image);
        let error = squares.into_iter().fold(0.0, f64::max).sqrt()
            / high.abs().max(high - low).max(f64::MIN_POSITIVE);
        let degrees_left = (deadline.less(began.elapsed().as_secs_f64()).left() / product_seconds) as usize;
        let is_done = error <= goal.tolerance || round == goal.rounds;
        if is_done || (round > 0 && degrees_left < LOWEST_DEGREE) {
            (!is_done).then(shortened);
            return Ok(Eigenpairs { values, vectors: basis, error });
        }
        progress(round as f64 / goal.rounds as f64)?;
        let mut filter = Filter::new(low, values[block - 1], values[goal.count - 1], high);
        filter.degree = filter.degree.min(degrees_left.max(LOWEST_DEGREE));
        filter.apply(&mut basis, operator);
        round += 1;
    }
}

/// A Chebyshev polynomial that stays within ±1 on the unwanted part of the spectrum, and grows fast above it.
struct Filter {
    centre: f64,
    radius: f64,
    degree: usize,
}

impl Filter {
    fn new(low: f64, last_in_block: f64, last_wanted: f64, high: f64) -> Self {
        let reach = (last_wanted - low).max(1e-9 * (high - low));
        let growth = |value: f64, radius: f64| ((value - low) / radius - 1.0).max(1.0).acosh();
        // The top may outgrow the rest by no more than e^16, or the rest would drown in its rounding errors.
        let most = (16.0 / growth(high, reach / 2.0)).clamp(1.0, HIGHEST_DEGREE);
        // The margin keeps a repeated eigenvalue that fills the block from sitting on the edge, where nothing grows.
        let radius = (last_in_block - low).min(reach * (1.0 - most.max(2.0).powi(-2))).max(reach / 2.0) / 2.0;
        let degree = (5.0 / growth(low + reach, radius)).min(16.0 / growth(high, radius)).clamp(1.0, most);
        Self { centre: low + radius, radius, degree: degree.round() as usize }
    }

    fn apply(&self, basis: &mut Dense<f64>, operator: Operator) {
        let (mut before, mut product) = (Lanes::panel(basis.rows()), Lanes::panel(basis.rows()));
        for_panels(basis, |current| {
            for order in 0..self.degree {
                operator(current, &mut product);
                let (scale, keep) =
                    if order == 0 { (1.0 / self.radius, 0.0) } else { (2.0 / self.radius, 1.0) };
                update_panel(&mut before, |row, before| {
                    (product[row] - current[row] * self.centre) * scale - before * keep
                });
                swap(current, &mut before);
            }
        });
    }
}

/// Numbers below and above the spectrum, from Lanczos steps. Fifty miss an end by more than 3% of the width with
/// a chance under 1e-4 at a million rows (Kuczyński and Woźniakowski, 1992).
fn bounds(size: usize, operator: Operator, seed: Seed) -> Result<(f64, f64), Error> {
    const STEPS: usize = 50;
    let length = |vector: &[f64]| vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    let (mut next, mut previous) =
        (random_table::<f64>(size, 1, 1.0, seed).values().to_vec(), vec![0.0; size]);
    let (mut current, mut product) = (Lanes::panel(size), Lanes::panel(size));
    let mut steps: Vec<(f64, f64)> = Vec::new();
    while steps.len() < STEPS {
        let beside = length(&next);
        let largest = steps.iter().fold(0f64, |largest, step| largest.max(step.0.abs()));
        if beside <= 1e-12 * largest && !steps.is_empty() {
            break;
        }
        current.iter_mut().zip(&next).for_each(|(lanes, value)| lanes.0[0] = value / beside);
        operator(&current, &mut product);
        let diagonal: f64 = current.iter().zip(&product).map(|(left, right)| left.0[0] * right.0[0]).sum();
        for row in 0..size {
            next[row] = product[row].0[0] - diagonal * current[row].0[0] - beside * previous[row];
            previous[row] = current[row].0[0];
        }
        steps.push((diagonal, beside));
    }
    let entry = |i: usize, j: usize| {
        if i == j {
            steps[i].0
        } else if i == j + 1 {
            steps[i].1
        } else {
            0.0
        }
    };
    let (values, _) = decompose(&Mat::from_fn(steps.len(), steps.len(), entry))?;
    let (low, high) = (values[values.len() - 1], values[0]);
    Ok((low - 0.03 * (high - low), high + 0.03 * (high - low)))
}
