//! Graph convolutional matrix completion (van den Berg, Kipf and Welling, 2017).

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, Seed};
use gnn_kernels::{AdamStep, Buffer, BufferReuse, Mask, Pointwise};
use gnn_recommend::ratings::{Levels, Ratings};

use crate::layers::{Init, Noise};
use crate::ops::{self, SparseMatrix, edge_dots, pointwise, sparse_product};
use crate::training::{Adam, to_table};
use crate::{Backend, Error};

/// A scale with more distinct ratings is cut into this many levels.
const MOST_LEVELS: usize = 11;
/// The columns of the messages of all levels together.
const HIDDEN: usize = 500;
/// The ReLU's slope below zero. The paper has 0, which does worse on validation rows.
const LEAK: f32 = 0.1;
/// The share of the running mean of the weights that an epoch keeps.
const MEAN_DECAY: f32 = 0.995;

/// The model's settings.
#[derive(Clone, Copy, Debug)]
pub struct Gcmc {
    /// The columns of a node's vector.
    pub dim: usize,
    /// Adam's learning rate.
    pub lr: f32,
    /// The share of the nodes, and of the hidden numbers, that an epoch drops.
    pub dropout: f64,
}

#[derive(Module, Debug)]
struct Network {
    /// What each node sends along an edge of each level.
    messages: Param<Tensor<2>>,
    dense: Param<Tensor<2>>,
    /// The bilinear forms' matrices, side by side.
    forms: Param<Tensor<2>>,
    mixes: Param<Tensor<2>>,
}

/// The users' vectors, the items', and the users' times the forms.
pub(crate) fn encode(
    [messages, dense, forms]: [Tensor<2>; 3],
    graph: Csr,
    users: usize,
    drop: impl FnOnce(Tensor<2>) -> Tensor<2>,
) -> [Tensor<2>; 3] {
    let aggregated =
        drop(pointwise(Pointwise::Rectify(LEAK), sparse_product(&SparseMatrix::new(graph), messages)));
    let vectors = aggregated.reshape([-1, dense.dims()[0] as i32]).matmul(dense);
    let (items, users) =
        (vectors.clone().narrow(0, users, vectors.dims()[0] - users), vectors.narrow(0, 0, users));
    [users.clone(), items, users.matmul(forms)]
}

/// A [`Gcmc`] in training, with one step on all ratings in each epoch.
pub struct GcmcTrainer {
    settings: Gcmc,
    network: Option<Network>,
    adam: Adam,
    /// The running means of the weights, which predict better than the last ones.
    means: [Tensor<2>; 4],
    /// A row and a column for each node and level. A node's rows sum to 1 together.
    graph: Csr,
    pairs: SparseMatrix,
    /// Levels × ratings, with a 1 for each rating.
    truth: Tensor<2>,
    levels: Vec<f32>,
    seed: Seed,
    epochs: u64,
    _reuse: BufferReuse,
}

impl Network {
    fn weights(&self) -> [Tensor<2>; 4] {
        [&self.messages, &self.dense, &self.forms, &self.mixes].map(Param::val)
    }
}

/// Each rating's level, and each level's mean in standard units. Levels hold about equally many ratings if they must be cut.
fn levels_of(ratings: &Ratings) -> (Vec<u8>, Vec<f32>) {
    let mut starts = ratings.values.to_vec();
    starts.sort_unstable_by(f32::total_cmp);
    let quantiles = Vec::from_iter((0..MOST_LEVELS).map(|level| starts[level * starts.len() / MOST_LEVELS]));
    starts.dedup();
    if starts.len() > MOST_LEVELS {
        // Where nearly all ratings are the lowest, the others still need a level.
        let second = starts[1];
        starts = quantiles;
        starts.dedup();
        if starts.len() == 1 {
            starts.push(second);
        }
    }
    let level = |&rating: &f32| starts.partition_point(|&start| start <= rating) as u8 - 1;
    let (levels, mut sums) =
        (Vec::from_iter(ratings.values.iter().map(level)), vec![(0.0, 0.0); starts.len()]);
    for (entry, &level) in levels.iter().enumerate() {
        let (sum, count) = &mut sums[usize::from(level)];
        (*sum, *count) = (*sum + f64::from(ratings.standard(entry)), *count + 1.0);
    }
    (levels, sums.into_iter().map(|(sum, count)| (sum / count) as f32).collect())
}

impl Gcmc {
    /// Before the first epoch.
    pub fn start(self, ratings: Ratings, seed: Seed, backend: Backend) -> Result<GcmcTrainer, Error> {
        let (pattern, (level_at, levels)) = (ratings.pattern, levels_of(&ratings));
        let (count, users, nodes) = (levels.len(), pattern.rows(), pattern.rows() + pattern.columns());
        let numbers = nodes * (10 * HIDDEN + 12 * self.dim) + pattern.entries() * (8 * count + 20);
        check_memory(4.0 * numbers as f64, "use fewer rows, or `model=mf`")?;

        let raters = pattern.column_counts();
        let edges = pattern.pairs().zip(&level_at).flat_map(|((user, item), &level)| {
            let at = |node: usize| (node * count + usize::from(level)) as u32;
            let (from, to) = (at(user as usize), at(users + item as usize));
            [
                (from, to, 1.0 / pattern.row(user as usize).len() as f32),
                (to, from, 1.0 / raters[item as usize] as f32),
            ]
        });
        let mut truth = Buffer::zeros(count * level_at.len());
        level_at
            .iter()
            .enumerate()
            .for_each(|(entry, &level)| truth[usize::from(level) * level_at.len() + entry] = 1.0);

        let (device, width) = (backend.device()?, HIDDEN / count);
        let mut init = Init::new(seed.named("weights"), &device.clone().autodiff());
        let network = Network {
            messages: init.glorot([nodes * count, width], nodes + HIDDEN),
            dense: init.weight(count * width, self.dim),
            forms: init.glorot([self.dim, Levels::FORMS * self.dim], 2 * self.dim),
            mixes: init.weight(count, Levels::FORMS),
        };
        Ok(GcmcTrainer {
            settings: self,
            means: network.weights().map(|weights| weights.inner() * 1.0),
            network: Some(network),
            adam: Adam::default(),
            graph: Csr::from_triplets((nodes * count, nodes * count), edges)?,
            pairs: SparseMatrix::new(Csr::on(pattern, None)),
            truth: ops::tensor(truth, [count, level_at.len()], &device),
            levels,
            seed,
            epochs: 0,
            _reuse: BufferReuse::start(),
        })
    }
}

impl GcmcTrainer {
    /// One step of Adam on the cross-entropy of the levels.
    pub fn epoch(&mut self) {
        let (Gcmc { dim, lr, dropout }, seed) = (self.settings, self.seed.named("epochs").at(self.epochs));
        let (mask, count) =
            (Mask::new(dropout, seed.named("nodes").value() as u32), self.levels.len() as u32);
        let factors = Vec::from_iter((0..self.graph.rows() as u32).map(|row| mask.factor(0, row / count)));
        let kept = |row| {
            let scaled = self
                .graph
                .row_entries(row)
                .map(|(column, weight)| (column, weight * factors[column as usize]));
            scaled.filter(|&(_, weight)| weight > 0.0)
        };
        let graph = Csr::from_rows(self.graph.columns(), (0..self.graph.rows()).map(kept));

        let network = self.network.take().expect("every epoch puts it back");
        let [messages, dense, forms, mixes] = network.weights();
        let drop = |hidden| Noise::new(seed).dropout(hidden, dropout);
        let [_, items, queries] = encode([messages, dense, forms], graph, self.pairs.csr().rows(), drop);
        let form = |at| {
            edge_dots(&self.pairs, 1, queries.clone().narrow(1, at * dim, dim), items.clone())
                .reshape([1, -1])
        };
        let logits = mixes.matmul(Tensor::cat((0..Levels::FORMS).map(form).collect(), 0));
        // The cross-entropy's gradient is known, which spares autodiff its passes over levels × ratings.
        let gradient =
            (softmax(logits.clone().inner(), 0) - self.truth.clone()) / self.pairs.csr().entries() as f32;
        let gradients = (logits * Tensor::from_inner(gradient)).sum().backward();
        let network = self.adam.step(network, gradients, lr, AdamStep::USUAL_DECAYS);

        self.epochs += 1;
        let decay = MEAN_DECAY.min((1 + self.epochs) as f32 / (10 + self.epochs) as f32);
        for (mean, weights) in self.means.iter_mut().zip(network.weights()) {
            mean.inplace(|mean| mean * decay + weights.inner() * (1.0 - decay));
        }
        self.network = Some(network);
    }

    /// The model with the running means as its weights; `None` if they have run away.
    pub fn levels(&self) -> Result<Option<Levels>, Error> {
        let [messages, dense, forms, mixes] = self.means.clone();
        let [users, items, queries] =
            encode([messages, dense, forms], self.graph.clone(), self.pairs.csr().rows(), |hidden| hidden);
        let tables = [to_table(users)?, to_table(items)?, to_table(queries)?, to_table(mixes)?];
        // Products of three such numbers must stay finite too.
        let is_sound = tables.iter().flat_map(|table| table.values()).all(|value| value.abs() < 1e9);
        Ok(is_sound.then(|| Levels::new(tables, self.levels.clone())).transpose()?)
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;
    use gnn_recommend::ratings::{Predictor, Scale};

    use super::*;

    fn ratings<'a>(pattern: &'a Pattern, values: &'a [f32]) -> Ratings<'a> {
        Ratings { pattern, values, times: None, scale: Scale::of(values) }
    }

    #[test]
    fn ratings_equal_a_direct_transcription_of_the_paper() {
        let pattern = Pattern::from_pairs((2, 3), [(0, 0), (0, 1), (0, 2), (1, 1)].into_iter()).unwrap();
        let (ratings, level_at) = (ratings(&pattern, &[1.0, 5.0, 5.0, 1.0]), [0, 1, 1, 0]);
        let mut trainer =
            Gcmc { dim: 3, lr: 0.01, dropout: 0.2 }.start(ratings, Seed::new(1), Backend::Flex).unwrap();
        (0..5).for_each(|_| trainer.epoch());
        let [messages, dense, forms, mixes] = trainer.means.clone().map(|weights| to_table(weights).unwrap());
        let vector = |node: usize| {
            let ends = pattern.pairs().map(|(user, item)| (user as usize, 2 + item as usize)).zip(level_at);
            let edges = ends.flat_map(|((user, item), level)| [(user, item, level), (item, user, level)]);
            let (own, mut hidden) = (Vec::from_iter(edges.filter(|edge| edge.0 == node)), [0.0; HIDDEN]);
            for &(_, other, level) in &own {
                let sums = hidden[level * HIDDEN / 2..].iter_mut().zip(messages.row(2 * other + level));
                sums.for_each(|(sum, message)| *sum += message / own.len() as f32);
            }
            [0, 1, 2].map(|to| {
                (0..HIDDEN)
                    .map(|from| hidden[from].max(LEAK * hidden[from]) * dense.row(from)[to])
                    .sum::<f32>()
            })
        };
        let model = Predictor::Levels(trainer.levels().unwrap().unwrap().into());
        for (user, item) in [(0, 0), (1, 0), (1, 2)] {
            let (left, right) = (vector(user), vector(2 + item));
            let form = |at: usize| {
                (0..9).map(|k| left[k / 3] * forms.row(k / 3)[3 * at + k % 3] * right[k % 3]).sum::<f32>()
            };
            let [low, high] =
                [0, 1].map(|level| (mixes.row(level)[0] * form(0) + mixes.row(level)[1] * form(1)).exp());
            assert!((model.rate(user, item, None) - (high - low) / (high + low)).abs() < 1e-4);
        }
    }

    #[test]
    fn a_fine_scale_is_cut_into_levels_and_a_lopsided_one_keeps_two() {
        let pattern = Pattern::from_pairs((1, 220), (0..220).map(|item| (0, item))).unwrap();
        let even = Vec::from_iter((0..220).map(|rating| rating as f32));
        assert!(levels_of(&ratings(&pattern, &even)).0.into_iter().eq((0..220).map(|at| at / 20)));
        let lopsided = Vec::from_iter(even.iter().map(|rating| (rating - 205.0).max(0.0)));
        assert_eq!(levels_of(&ratings(&pattern, &lopsided)).1.len(), 2);
    }
}
