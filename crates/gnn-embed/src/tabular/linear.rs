//! Logistic or linear regression with an L2 penalty, on sparse or dense features.

use std::collections::VecDeque;

use gnn_graph::{Csr, Dense, Examples, FeatureMatrix, Seed, Watch};
use gnn_kernels::{inner_product, sparse_product};

use super::{Fitted, affordable};

/// The penalties that are tried, each starting from the weights of the one before.
const PENALTIES: [f32; 8] = [1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.1];
const WITHOUT_VALIDATION: f32 = 1.0;
const MOST_STEPS: usize = 100;
/// The steps that L-BFGS remembers.
const MEMORY: usize = 6;

/// A row of weights for each feature, and last the intercepts.
#[derive(Clone, Debug)]
pub struct Linear(pub Dense);

impl Linear {
    /// Minimises Σ losses + ½ `penalty` ‖W‖² on standardised features. Without a penalty, validation chooses one.
    /// At the deadline, the best weights so far are kept.
    pub fn fit(
        table: &FeatureMatrix,
        examples: &Examples,
        penalty: Option<f32>,
        seed: Seed,
        watch: Watch,
    ) -> Fitted<Self, f32> {
        let mut problem = Problem::new(table, examples, seed);
        let mut weights = [vec![0.0; table.width() * examples.outputs()], examples.prior()].concat();
        let only = penalty.or(examples.valid.is_empty().then_some(WITHOUT_VALIDATION));
        let mut best: Option<(f64, Self, f32)> = None;
        for penalty in only.map_or(PENALTIES.to_vec(), |penalty| vec![penalty]) {
            if best.is_some() && watch.is_out_of_time() {
                break;
            }
            problem.minimise(&mut weights, penalty, watch);
            let learner = problem.unscaled(&weights);
            let [loss, _] = examples.score(examples.valid, &learner.outputs(table, examples.valid));
            match &best {
                Some(best) if loss > 1.02 * best.0 => break,
                Some(best) if loss >= best.0 => {}
                _ => best = Some((loss, learner, penalty)),
            }
        }
        let (_, learner, setting) = best.expect("there is a penalty");
        Fitted { learner, setting, work: problem.work }
    }

    /// The outputs of these rows, one after another.
    pub fn outputs(&self, table: &FeatureMatrix, rows: &[u32]) -> Vec<f32> {
        let of_row = |&row: &u32| {
            let mut sums = vec![0.0; self.0.width()];
            for (column, value) in table.row(row as usize).chain([(table.width() as u32, 1.0)]) {
                let weights = sums.iter_mut().zip(self.0.row(column as usize));
                weights.for_each(|(sum, &weight)| *sum += f64::from(weight) * f64::from(value));
            }
            sums.into_iter().map(|sum| sum as f32)
        };
        rows.iter().flat_map(of_row).collect()
    }
}

struct Problem<'a> {
    examples: &'a Examples<'a>,
    members: Vec<u32>,
    /// The scaled rows, and their transpose. They are centred only in the products, which keeps them sparse.
    rows: [Csr; 2],
    factors: Vec<f32>,
    /// Of the scaled columns.
    means: Vec<f32>,
    work: f64,
}

impl<'a> Problem<'a> {
    fn new(table: &FeatureMatrix, examples: &'a Examples, seed: Seed) -> Self {
        let filled = examples.train.iter().map(|&row| table.row(row as usize).count()).sum::<usize>();
        let members = affordable(examples.train, filled / examples.train.len(), seed);
        let rows = Csr::from_rows(table.width(), members.iter().map(|&row| table.row(row as usize)));
        let (columns, count) = (rows.transposed(), members.len() as f64);
        let scale = |column: usize| {
            let values = &columns.values()[columns.span(column)];
            let [sum, squares] =
                [1, 2].map(|power| values.iter().map(|&x| f64::from(x).powi(power)).sum::<f64>());
            // Scaling a rare word by its deviation would make it the loudest feature.
            let is_rare = 4 * values.len() < members.len() || values.iter().all(|&value| value == values[0]);
            let square =
                if is_rare { squares / values.len() as f64 } else { (squares - sum * sum / count) / count };
            let factor = if square > 1e-10 * squares / count { square.sqrt().recip() } else { 0.0 };
            (factor as f32, (factor * sum / count) as f32)
        };
        let (factors, means): (Vec<_>, _) = (0..table.width()).map(scale).unzip();
        let rows = rows.map_values(|_, column, value| value * factors[column as usize]);
        let transposed = rows.transposed();
        Self { examples, members, rows: [rows, transposed], factors, means, work: 0.0 }
    }

    /// The intercepts for rows that are not centred.
    fn intercepts(&self, weights: &[f32]) -> Vec<f32> {
        let width = self.examples.outputs();
        let mut intercepts = weights[self.means.len() * width..].to_vec();
        for (row, &mean) in weights.chunks_exact(width).zip(&self.means) {
            add(&mut intercepts, -mean, row);
        }
        intercepts
    }

    fn unscaled(&self, weights: &[f32]) -> Linear {
        let width = self.examples.outputs();
        let rows = weights.chunks_exact(width).zip(&self.factors);
        let values = rows.flat_map(|(row, factor)| row.iter().map(move |weight| weight * factor));
        Linear(
            Dense::new(values.chain(self.intercepts(weights)).collect(), width).expect("they are whole rows"),
        )
    }

    /// The objective and its gradient.
    fn evaluate(&mut self, weights: &[f32], penalty: f32) -> (f64, Vec<f32>) {
        let (width, intercepts) = (self.examples.outputs(), self.intercepts(weights));
        let slopes = &weights[..weights.len() - width];
        let (mut outputs, mut gradient) = (vec![0.0; self.members.len() * width], vec![0.0; weights.len()]);
        let (of_slopes, of_intercepts) = gradient.split_at_mut(slopes.len());
        let mut loss = 0.5 * f64::from(penalty * inner_product(slopes, slopes));
        sparse_product(&self.rows[0], slopes, width, &mut outputs);
        for (&member, outputs) in self.members.iter().zip(outputs.chunks_exact_mut(width)) {
            add(outputs, 1.0, &intercepts);
            loss += self.examples.loss(member, outputs);
            self.examples.differentiate(member, outputs);
            add(of_intercepts, 1.0, outputs);
        }
        sparse_product(&self.rows[1], &outputs, width, of_slopes);
        of_slopes
            .chunks_exact_mut(width)
            .zip(&self.means)
            .for_each(|(row, &mean)| add(row, -mean, of_intercepts));
        add(of_slopes, penalty, slopes);
        self.work += 8.0 * (self.rows[0].entries() * width.max(16)) as f64;
        (loss, gradient)
    }

    /// L-BFGS, with steps that are halved until the objective falls.
    fn minimise(&mut self, weights: &mut Vec<f32>, penalty: f32, watch: Watch) {
        let (mut loss, mut gradient) = self.evaluate(weights, penalty);
        let mut memory = VecDeque::new();
        for _ in 0..MOST_STEPS {
            let direction = newton_direction(&gradient, &memory);
            let slope = f64::from(inner_product(&gradient, &direction));
            let lower = (0..20).map(|halvings| 0.5f32.powi(halvings)).find_map(|length| {
                let mut moved = weights.clone();
                add(&mut moved, -length, &direction);
                let reached = self.evaluate(&moved, penalty);
                (reached.0 < loss - 1e-4 * f64::from(length) * slope).then_some((moved, reached))
            });
            let Some((moved, (reached, there))) = lower else { break };
            let minus =
                |one: &[f32], other: &[f32]| Vec::from_iter(one.iter().zip(other).map(|(a, b)| a - b));
            let change = [minus(&moved, weights), minus(&there, &gradient)];
            if inner_product(&change[0], &change[1]) > 0.0 {
                memory.push_front(change);
                memory.truncate(MEMORY);
            }
            let is_done = loss - reached < 1e-6 * loss;
            (*weights, loss, gradient) = (moved, reached, there);
            if is_done || watch.is_out_of_time() {
                break;
            }
        }
    }
}

/// The inverse Hessian times the gradient, as estimated from the latest changes of the weights and the gradient, newest first.
fn newton_direction(gradient: &[f32], memory: &VecDeque<[Vec<f32>; 2]>) -> Vec<f32> {
    let (mut direction, mut shares) = (gradient.to_vec(), Vec::new());
    for [step, change] in memory {
        shares.push(inner_product(step, &direction) / inner_product(step, change));
        add(&mut direction, -shares[shares.len() - 1], change);
    }
    let scale = match memory.front() {
        Some([step, change]) => inner_product(step, change) / inner_product(change, change),
        None => inner_product(gradient, gradient).sqrt().max(1.0).recip(),
    };
    direction.iter_mut().for_each(|value| *value *= scale);
    for ([step, change], share) in memory.iter().zip(shares).rev() {
        let back = inner_product(change, &direction) / inner_product(step, change);
        add(&mut direction, share - back, step);
    }
    direction
}

fn add(to: &mut [f32], scale: f32, from: &[f32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += scale * from);
}
