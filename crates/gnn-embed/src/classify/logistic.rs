use gnn_graph::Pattern;
use gnn_kernels::with_best_instructions;
use rayon::prelude::*;

use crate::{Dense, Error};

/// Newton's method stops when the gradient has shrunk to this share of its first length.
const TOLERANCE: f64 = 1e-5;

/// A logistic regression for each label. It minimises ½‖w‖² + C · Σ losses, with the intercept as one more
/// weight and features as they are, which is the protocol of the papers on node embeddings.
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier {
    /// For each label, its weights and last its intercept.
    weights: Vec<Vec<f64>>,
}

impl Classifier {
    /// Learns from the given rows of `vectors`. `labels` has a row for each vector and a column for each label.
    pub fn fit(vectors: &Dense, labels: &Pattern, rows: &[u32], c: f64) -> Result<Self, Error> {
        Error::check_range("c", c, 1e-9..=1e9)?;
        if labels.rows() != vectors.rows() || rows.iter().any(|&row| row as usize >= vectors.rows()) {
            return Err(Error::Input("the labels and rows are not those of these vectors".into()));
        }
        let mut features = Dense::zeros(rows.len(), vectors.width() + 1);
        for (at, &row) in rows.iter().enumerate() {
            let values = vectors.row(row as usize).iter().chain(&[1.0]);
            features.row_mut(at).iter_mut().zip(values).for_each(|(to, &value)| *to = value);
        }
        let of_label = |label: u32| {
            let signs: Vec<f64> =
                rows.iter().map(|&row| if labels.contains(row, label) { 1.0 } else { -1.0 }).collect();
            Problem { features: &features, signs, c }.solve()
        };
        Ok(Self { weights: (0..labels.columns() as u32).into_par_iter().map(of_label).collect() })
    }

    /// Every label with its probability, the likeliest first.
    pub fn ranked(&self, vector: &[f32]) -> Vec<(u32, f64)> {
        let logit =
            |weights: &Vec<f64>| dot(vector, &weights[..weights.len() - 1]) + weights[weights.len() - 1];
        let mut ranked: Vec<(u32, f64)> = (0..).zip(self.weights.iter().map(logit)).collect();
        ranked.sort_by(|left, right| right.1.total_cmp(&left.1));
        ranked.into_iter().map(|(label, logit)| (label, sigmoid(logit))).collect()
    }
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

/// Summed in eight lanes, which vectorises.
#[inline(always)]
fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..8 {
            sums[lane] += left[lane].into() * right[lane];
        }
    }
    sums.iter().sum::<f64>()
        + left_rest.iter().zip(right_rest).map(|(&left, right)| left.into() * right).sum::<f64>()
}

#[inline(always)]
fn add_scaled<T: Copy + Into<f64>>(to: &mut [f64], scale: f64, from: &[T]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to += scale * from.into());
}

/// One label against the rest.
struct Problem<'a> {
    features: &'a Dense,
    signs: Vec<f64>,
    c: f64,
}

impl Problem<'_> {
    /// Newton's method, with steps from conjugate gradients that are halved until the objective falls.
    fn solve(&self) -> Vec<f64> {
        let (mut weights, mut first_length) = (vec![0.0; self.features.width()], None);
        let (mut objective, mut curvatures) = (self.objective(&weights), vec![0.0; self.signs.len()]);
        for _ in 0..100 {
            let gradient = self.through_rows(&weights, |row, logit| {
                let wrong = sigmoid(-self.signs[row] * logit);
                curvatures[row] = self.c * wrong * (1.0 - wrong);
                -self.c * self.signs[row] * wrong
            });
            let length = dot(&gradient, &gradient).sqrt();
            if length <= TOLERANCE * *first_length.get_or_insert(length) {
                break;
            }
            let step = self.newton_step(&gradient, &curvatures);
            let lower = (0..40).find_map(|halvings| {
                let (mut moved, share) = (weights.clone(), 0.5f64.powi(halvings));
                add_scaled(&mut moved, -share, &step);
                let reached = self.objective(&moved);
                (reached <= objective - 0.01 * share * dot(&gradient, &step)).then_some((moved, reached))
            });
            let Some(lower) = lower else { break };
            (weights, objective) = lower;
        }
        weights
    }

    fn objective(&self, weights: &[f64]) -> f64 {
        let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
        let mut loss = 0.0;
        with_best_instructions(
            #[inline(always)]
            || {
                for (row, sign) in self.features.iter().zip(&self.signs) {
                    loss += softplus(-sign * dot(row, weights));
                }
            },
        );
        0.5 * dot(weights, weights) + self.c * loss
    }

    /// v + Σ factor(row, x · v) · x over the rows x: the gradient, or the Hessian times v.
    fn through_rows(&self, vector: &[f64], mut factor: impl FnMut(usize, f64) -> f64) -> Vec<f64> {
        let mut sum = vector.to_vec();
        with_best_instructions(
            #[inline(always)]
            || {
                for (at, row) in self.features.iter().enumerate() {
                    add_scaled(&mut sum, factor(at, dot(row, vector)), row);
                }
            },
        );
        sum
    }

    /// Solves Hessian · step = gradient to a tenth.
    fn newton_step(&self, gradient: &[f64], curvatures: &[f64]) -> Vec<f64> {
        let (mut step, mut rest, mut direction) =
            (vec![0.0; gradient.len()], gradient.to_vec(), gradient.to_vec());
        let (mut square, goal) = (dot(gradient, gradient), 0.01 * dot(gradient, gradient));
        for _ in 0..2 * gradient.len() {
            let image = self.through_rows(&direction, |row, along| curvatures[row] * along);
            let length = square / dot(&direction, &image);
            add_scaled(&mut step, length, &direction);
            add_scaled(&mut rest, -length, &image);
            let before = std::mem::replace(&mut square, dot(&rest, &rest));
            if square <= goal {
                break;
            }
            direction
                .iter_mut()
                .zip(&rest)
                .for_each(|(direction, rest)| *direction = rest + square / before * *direction);
        }
        step
    }
}
