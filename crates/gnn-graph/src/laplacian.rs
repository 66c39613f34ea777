//! A graph's Laplacians, their spectra, and filters on signals.

use std::borrow::Cow;
use std::f64::consts::PI;
use std::ops::RangeInclusive;
use std::str::FromStr;

use rayon::prelude::*;

use crate::algebra::{Goal, largest_eigenpairs};
use crate::{Csr, Dense, Error, Graph, Seed};

/// Which Laplacian, for the adjacency A and the degrees D. A node without edges has a row of zeros in each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LaplacianKind {
    /// D − A.
    Plain,
    /// I − D^-½ A D^-½.
    #[default]
    Symmetric,
    /// I − D⁻¹A.
    RandomWalk,
}

impl FromStr for LaplacianKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "plain" => Ok(Self::Plain),
            "symmetric" => Ok(Self::Symmetric),
            "random-walk" => Ok(Self::RandomWalk),
            _ => Err(Error::Input("choose plain, symmetric or random-walk".into())),
        }
    }
}

/// A Laplacian of a graph, directions aside, as an operator.
///
/// ```
/// use gnn_graph::{EdgeList, Laplacian, LaplacianKind, Parallel, Seed};
///
/// let mut path = EdgeList::undirected();
/// (0..2).for_each(|node| path.push(node, node + 1));
/// let graph = path.to_graph(Parallel::Once)?;
/// let spectrum = Laplacian::new(&graph, LaplacianKind::Plain)?.smallest(3, Seed::new(1))?;
/// assert!(spectrum.values().iter().zip([0.0, 1.0, 3.0]).all(|(found, known)| (found - known).abs() < 1e-9));
/// # Ok::<(), gnn_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Laplacian<'a> {
    graph: Cow<'a, Graph>,
    /// The symmetric form is diagonal − scales · A · scales.
    diagonal: Vec<f64>,
    scales: Vec<f64>,
    /// The Laplacian is that form, with these factors on the right and their inverses on the left.
    balance: Vec<f64>,
}

/// Some eigenvalues of a Laplacian, with their vectors.
#[derive(Clone, Debug)]
pub struct Spectrum {
    values: Vec<f64>,
    vectors: Dense<f64>,
    balance: Vec<f64>,
    error: f64,
}

impl<'a> Laplacian<'a> {
    /// The highest order of a Chebyshev filter.
    pub const HIGHEST_ORDER: usize = 20_000;

    /// The Laplacian of this kind.
    pub fn new(graph: &'a Graph, kind: LaplacianKind) -> Result<Self, Error> {
        let graph = graph.undirected()?;
        let (degrees, ones) = (graph.degrees(), vec![1.0; graph.nodes()]);
        if kind == LaplacianKind::Plain {
            return Ok(Self { graph, diagonal: degrees, scales: ones.clone(), balance: ones });
        }
        let roots: Vec<f64> =
            degrees.iter().map(|&degree| if degree > 0.0 { degree.sqrt() } else { 1.0 }).collect();
        Ok(Self {
            graph,
            diagonal: degrees.iter().map(|&degree| f64::from(degree > 0.0)).collect(),
            scales: roots.iter().map(|root| root.recip()).collect(),
            balance: if kind == LaplacianKind::RandomWalk { roots } else { ones },
        })
    }

    /// The Laplacian as a sparse matrix.
    pub fn matrix(&self) -> Result<Csr, Error> {
        let nodes = self.graph.nodes();
        let entries = (0..nodes as u32).flat_map(|row| {
            let edges = self.graph.weighted_neighbours(row).map(move |(column, weight)| {
                let (i, j) = (row as usize, column as usize);
                let factor = self.scales[i] / self.balance[i] * self.scales[j] * self.balance[j];
                (row, column, (-factor * f64::from(weight)) as f32)
            });
            edges.chain([(row, row, self.diagonal[row as usize] as f32)])
        });
        Ok(Csr::from_triplets((nodes, nodes), entries)?)
    }

    /// A number that no eigenvalue exceeds: 2, or for the plain Laplacian twice the largest degree.
    pub fn ceiling(&self) -> f64 {
        2.0 * self.diagonal.iter().copied().filter(|&value| value > 0.0).reduce(f64::max).unwrap_or(1.0)
    }

    /// The `count` smallest eigenvalues, rising: the smooth, global components. There are no more than nodes.
    pub fn smallest(&self, count: usize, seed: Seed) -> Result<Spectrum, Error> {
        self.extreme(-1.0, count, seed)
    }

    /// The `count` largest eigenvalues, falling: the rough, local components.
    pub fn largest(&self, count: usize, seed: Seed) -> Result<Spectrum, Error> {
        self.extreme(1.0, count, seed)
    }

    fn extreme(&self, sign: f64, count: usize, seed: Seed) -> Result<Spectrum, Error> {
        let Self { graph, diagonal, scales, balance } = self;
        let floor = (sign * self.ceiling()).min(0.0);
        let goal = Goal { count, tolerance: Spectrum::TOLERANCE, rounds: 100, floor, seed };
        let mut pairs = largest_eigenpairs(
            graph.nodes(),
            &mut |input, out| {
                graph.multiply(
                    input,
                    out,
                    |node| scales[node],
                    |node, sum, _| (input[node] * diagonal[node] - sum * scales[node]) * sign,
                );
            },
            goal,
            crate::Watch::default(),
        )?;
        for (node, balance) in balance.iter().enumerate() {
            pairs.vectors.row_mut(node).iter_mut().for_each(|value| *value /= balance);
        }
        let rounding = 1e-14 * self.ceiling();
        let values =
            pairs.values.iter().map(|value| if sign * value > rounding { sign * value } else { 0.0 });
        Ok(Spectrum {
            values: values.collect(),
            vectors: pairs.vectors,
            balance: balance.clone(),
            error: pairs.error,
        })
    }

    /// Σₖ `coefficients[k]` · Tₖ(2L/[`ceiling`](Self::ceiling) − I) · signal, in one sparse product for each k.
    pub fn chebyshev(&self, signal: &[f64], coefficients: &[f64]) -> Result<Vec<f64>, Error> {
        check_length("a signal", signal, self.graph.nodes())?;
        let mut current: Vec<f64> =
            signal.iter().zip(&self.balance).map(|(value, balance)| value * balance).collect();
        let (mut before, mut sum) = (vec![0.0; signal.len()], vec![0.0; signal.len()]);
        let stretch = 2.0 / self.ceiling();
        for (order, coefficient) in coefficients.iter().enumerate() {
            sum.iter_mut().zip(&current).for_each(|(sum, value)| *sum += coefficient * value);
            before.par_iter_mut().with_min_len(1024).enumerate().for_each(|(node, before)| {
                let term = |(other, weight): (u32, f32)| {
                    f64::from(weight) * self.scales[other as usize] * current[other as usize]
                };
                let around: f64 = self.graph.weighted_neighbours(node as u32).map(term).sum();
                let shifted = stretch * (self.diagonal[node] * current[node] - self.scales[node] * around)
                    - current[node];
                *before = if order == 0 { shifted } else { 2.0 * shifted - *before };
            });
            std::mem::swap(&mut before, &mut current);
        }
        Ok(sum.iter().zip(&self.balance).map(|(value, balance)| value / balance).collect())
    }

    /// Multiplies each component of a signal by `response(its eigenvalue)`, as nearly as a polynomial of this
    /// order can. No eigenvector is computed.
    pub fn filter(
        &self,
        signal: &[f64],
        order: usize,
        response: impl Fn(f64) -> f64,
    ) -> Result<Vec<f64>, Error> {
        Error::check_range("order", order, 0..=Self::HIGHEST_ORDER)?;
        let (points, half) = (order + 1, self.ceiling() / 2.0);
        let angle = |point: usize| PI * (point as f64 + 0.5) / points as f64;
        let samples: Vec<f64> =
            (0..points).map(|point| response(half * (1.0 + angle(point).cos()))).collect();
        let coefficient = |k: usize| {
            let sum: f64 = (0..points).map(|point| samples[point] * (k as f64 * angle(point)).cos()).sum();
            sum * if k == 0 { 1.0 } else { 2.0 } / points as f64
        };
        self.chebyshev(signal, &(0..points).into_par_iter().map(coefficient).collect::<Vec<_>>())
    }

    /// Keeps the components whose eigenvalues lie in the band. Its edges are about 3 · ceiling / order wide, and
    /// Jackson's damping keeps the response between 0 and 1.
    pub fn band(&self, signal: &[f64], band: RangeInclusive<f64>, order: usize) -> Result<Vec<f64>, Error> {
        Error::check_range("order", order, 1..=Self::HIGHEST_ORDER)?;
        let angle = |value: f64| (2.0 * value / self.ceiling() - 1.0).clamp(-1.0, 1.0).acos();
        let (from, to, step) = (angle(*band.start()), angle(*band.end()), PI / (order + 2) as f64);
        let coefficient = |k: f64| {
            let ideal = if k == 0.0 { from - to } else { 2.0 * ((k * from).sin() - (k * to).sin()) / k } / PI;
            ideal * ((1.0 - k * step / PI) * (k * step).cos() + (k * step).sin() * step / PI / step.tan())
        };
        self.chebyshev(signal, &Vec::from_iter((0..=order).map(|k| coefficient(k as f64))))
    }

    /// Heat diffusion: exp(−time · L) · signal.
    pub fn heat(&self, signal: &[f64], time: f64) -> Result<Vec<f64>, Error> {
        // Coefficient k is about exp(−k²/(time · ceiling)), so this order leaves out less than 1e-12.
        let longest = (Self::HIGHEST_ORDER as f64 - 20.0).powi(2) / 28.0 / self.ceiling();
        Error::check_range("heat", time, 0.0..=longest)?;
        let order = (28.0 * time * self.ceiling()).sqrt() as usize + 20;
        self.filter(signal, order, |value| (-time * value).exp())
    }
}

impl Spectrum {
    const TOLERANCE: f64 = 1e-10;

    /// The eigenvalues.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// A row for each node and a column for each eigenvalue. The columns are orthonormal; those of the
    /// random-walk Laplacian are so with each node weighted by its degree.
    pub fn vectors(&self) -> &Dense<f64> {
        &self.vectors
    }

    /// The largest ‖Lv − λv‖ as a share of the spectrum's width, if the solver stopped before it fell to 1e-10.
    pub fn shortfall(&self) -> Option<f64> {
        (self.error > Self::TOLERANCE).then_some(self.error)
    }

    /// The graph Fourier transform: a signal's coefficient for each eigenvector.
    pub fn fourier(&self, signal: &[f64]) -> Result<Vec<f64>, Error> {
        check_length("a signal", signal, self.vectors.rows())?;
        let mut coefficients = vec![0.0; self.values.len()];
        for ((row, value), balance) in self.vectors.iter().zip(signal).zip(&self.balance) {
            coefficients
                .iter_mut()
                .zip(row)
                .for_each(|(sum, entry)| *sum += entry * value * balance * balance);
        }
        Ok(coefficients)
    }

    /// The signal that has these coefficients. With every eigenpair, it undoes [`fourier`](Self::fourier).
    pub fn inverse_fourier(&self, coefficients: &[f64]) -> Result<Vec<f64>, Error> {
        check_length("a list of coefficients", coefficients, self.values.len())?;
        Ok(self
            .vectors
            .iter()
            .map(|row| row.iter().zip(coefficients).map(|(entry, by)| entry * by).sum())
            .collect())
    }
}

fn check_length(what: &str, values: &[f64], expected: usize) -> Result<(), Error> {
    if values.len() == expected {
        return Ok(());
    }
    Err(Error::Input(format!("{what} has {} values where {expected} are needed", values.len())))
}
