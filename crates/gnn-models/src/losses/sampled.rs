//! Losses for examples that each have a few negatives of their own.

use burn::tensor::activation::log_sigmoid;
use burn::tensor::{Tensor, TensorData};
use gnn_graph::Csr;

use super::contrast::uniform_table;
use crate::Loss;
use crate::config::{ResolvedConfig, Similarity};
use crate::layers::relu;
use crate::ops::{self, SparseMatrix, edge_dots, edge_scores, segment_max, segment_sum};
use crate::recommenders::{PairNetwork, Pairs};

/// Examples, as rows of one table of vectors.
#[derive(Default)]
pub(super) struct Examples {
    /// Each one's user and item.
    pub pairs: Vec<[u32; 2]>,
    /// Equally many for each.
    pub negatives: Vec<u32>,
    /// The examples whose first negative is moved towards their item.
    pub perturbed: Vec<u32>,
    /// The factors that each one's temperature is divided by; empty if none is.
    pub sharpness: Vec<f32>,
    /// Each row's node; empty if no network will ask.
    pub nodes: Vec<u32>,
}

impl Examples {
    fn each(&self) -> usize {
        self.negatives.len() / self.pairs.len()
    }

    /// The table with a new row for each perturbed negative, which takes a random share of each of the item's numbers.
    pub fn perturb(&mut self, vectors: Tensor<2>, seed: gnn_graph::Seed) -> Tensor<2> {
        if self.perturbed.is_empty() {
            return vectors;
        }
        let (each, rows, perturbed) =
            (self.each(), vectors.dims()[0] as u32, std::mem::take(&mut self.perturbed));
        let liked = ops::select(vectors.clone(), perturbed.iter().map(|&at| self.pairs[at as usize][1]));
        let other =
            ops::select(vectors.clone(), perturbed.iter().map(|&at| self.negatives[at as usize * each]));
        for (row, at) in (rows..).zip(perturbed) {
            let before = std::mem::replace(&mut self.negatives[at as usize * each], row);
            self.nodes.extend(self.nodes.get(before as usize).copied());
        }
        let shares = uniform_table(other.dims(), None, seed, &vectors.device());
        Tensor::cat(vec![vectors, other.clone() + shares * (liked - other)], 0)
    }

    /// Each (user, item, negative).
    pub fn triples(&self) -> Vec<[u32; 3]> {
        let each = self.each();
        (0..)
            .zip(&self.negatives)
            .map(|(at, &other)| [self.pairs[at / each][0], self.pairs[at / each][1], other])
            .collect()
    }

    /// The mean loss. A negative that an example has twice counts once.
    pub fn loss(
        &self,
        config: &ResolvedConfig,
        vectors: Tensor<2>,
        network: Option<&dyn PairNetwork>,
    ) -> Tensor<1> {
        let (rows, count, device) = (vectors.dims()[0], self.pairs.len(), vectors.device());
        let distinct = |negatives: &[u32]| {
            let mut negatives = negatives.to_vec();
            negatives.sort_unstable();
            negatives.dedup();
            negatives.into_iter().map(|row| (row, 1.0))
        };
        let others =
            SparseMatrix::new(Csr::from_rows(rows, self.negatives.chunks(self.each()).map(distinct)));
        let own = ops::selection(rows, self.pairs.iter().map(|pair| pair[1]));
        let [liked, other] = self.scores(config.similarity(), network, vectors, [&own, &others]);

        let spread = |of_examples| edge_scores(&others, of_examples, Tensor::zeros([rows, 1], &device));
        let gaps = || other.clone() - spread(liked.clone());
        let terms = match config.loss {
            Loss::Bpr => log_sigmoid(gaps().neg()).neg(),
            Loss::Triplet => relu(gaps() + config.margin),
            Loss::Bce => log_sigmoid(Tensor::cat(vec![liked.clone(), other.clone().neg()], 0)).neg(),
            Loss::Squared => Tensor::cat(vec![liked.clone() - 1.0, other.clone()], 0).square(),
            Loss::Softmax => {
                let factor = |at| self.sharpness.get(at).unwrap_or(&1.0) / config.temperature as f32;
                let factors =
                    Tensor::from_data(TensorData::new((0..count).map(factor).collect(), [count, 1]), &device);
                let logits = gaps() * spread(factors);
                let peaks = relu(segment_max(&others, logits.clone().detach()));
                let sums =
                    segment_sum(&others, (logits - spread(peaks.clone())).exp()) + peaks.clone().neg().exp();
                sums.log() + peaks
            }
        };
        ops::column_means(terms).sum()
    }

    /// The score of each entry of matrices that have a row for each example.
    fn scores(
        &self,
        similarity: Similarity,
        network: Option<&dyn PairNetwork>,
        vectors: Tensor<2>,
        of: [&SparseMatrix; 2],
    ) -> [Tensor<2>; 2] {
        let users = Vec::from_iter(self.pairs.iter().map(|pair| pair[0]));
        if let Some(network) = network {
            return network.scores(vectors, Pairs { users: &users, items: of, nodes: &self.nodes });
        }
        let items = if similarity == Similarity::Cosine { ops::unit_rows(vectors) } else { vectors };
        let users = ops::select(items.clone(), users.into_iter());
        let dots = |pairs| edge_dots(pairs, 1, users.clone(), items.clone());
        if similarity != Similarity::Distance {
            return of.map(dots);
        }
        let [of_users, of_items] = [&users, &items].map(|table| ops::squared_lengths(table.clone()));
        // The floor keeps the root's slope finite.
        of.map(|pairs| {
            (relu(edge_scores(pairs, of_users.clone(), of_items.clone()) - dots(pairs) * 2.0) + 1e-6)
                .sqrt()
                .neg()
        })
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Device;
    use gnn_graph::{Pattern, Seed};

    use super::*;
    use crate::{Distance, Settings};

    /// The user, the item and two negatives.
    const VECTORS: [[f32; 2]; 4] = [[3.0, 0.0], [0.0, 4.0], [3.0, 4.0], [-1.0, 0.0]];

    fn examples() -> Examples {
        Examples { pairs: vec![[0, 1]], negatives: vec![3, 2, 3], ..Examples::default() }
    }

    #[test]
    fn each_loss_has_its_worked_value() {
        let softplus = |x: f64| x.exp().ln_1p();
        let with = |loss| Settings::default().loss(loss);
        let cases = [
            (with(Loss::Bpr), 1.0, (softplus(9.0) + softplus(-3.0)) / 2.0),
            (with(Loss::Bce), 1.0, (softplus(0.0) + softplus(9.0) + softplus(-3.0)) / 3.0),
            (with(Loss::Squared), 1.0, (1.0 + 81.0 + 9.0) / 3.0),
            // The distances are 5, 4 and 4, and the cosines 0, 0.6 and −1.
            (with(Loss::Triplet).distance(Distance::Euclidean).margin(0.5), 1.0, 1.5),
            (with(Loss::Triplet).distance(Distance::Cosine).margin(0.5), 1.0, 1.1 / 2.0),
            (with(Loss::Softmax).temperature(0.5), 2.0, (1.0 + 2.4f64.exp() + (-4f64).exp()).ln()),
            (with(Loss::Softmax).temperature(0.005), 1.0, 120.0),
        ];
        let seen = Pattern::from_pairs((1, 3), [(0, 0)].into_iter()).unwrap();
        for (settings, sharpness, expected) in cases {
            let (vectors, examples) = (
                Tensor::from_data(VECTORS, &Device::flex()),
                Examples { sharpness: vec![sharpness], ..examples() },
            );
            let found: f32 = examples.loss(&settings.config(&seen).unwrap(), vectors, None).into_scalar();
            assert!((f64::from(found) - expected).abs() < 1e-4, "{settings:?}: {found}, not {expected}");
        }
    }

    #[test]
    fn a_perturbed_negative_lies_between_itself_and_the_item() {
        let mut examples = Examples { perturbed: vec![0], ..examples() };
        let table = examples.perturb(Tensor::from_data(VECTORS, &Device::flex()), Seed::new(1)).into_data();
        let &[x, y] = &table.as_slice::<f32>().unwrap()[8..] else { panic!("there is one new row") };
        assert!(examples.negatives == [4, 2, 3] && -1.0 < x && x < 0.0 && 0.0 < y && y < 4.0, "{x}, {y}");
    }
}
