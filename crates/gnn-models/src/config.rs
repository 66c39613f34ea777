//! A recommender's defaults, which follow the data, the model and the loss.

use gnn_graph::Pattern;
use gnn_kernels::{AdamStep, Triples};

use crate::recommenders::{GraphUse, Layers};
pub(crate) use crate::settings::ResolvedConfig;
use crate::{Distance, Error, HardNegatives, Loss, Sampling, Settings};

/// So many users and items, or more.
pub(crate) const LARGE_GRAPH: usize = 20_000;
/// Beyond so many dimensions, a spectral start would cost more than it saves.
const WIDEST_SPECTRUM: usize = 1024;

/// How a loss compares two vectors, and a list then does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Similarity {
    Product,
    Cosine,
    Distance,
    /// By the model's own network.
    Learnt,
}

impl Settings {
    /// These settings with the defaults for `seen` filled in.
    pub fn for_rows(&self, seen: &Pattern) -> Result<Self, Error> {
        self.check()?;
        if seen.entries() == 0 {
            return Err(Error::NoRows);
        }
        if let Some(name) = self.others.keys().next() {
            return Err(Error::setting(name, "is not a setting"));
        }
        let (given, loss) = (self.filled(), self.loss_in_use());
        let mut defaults = (self.encoder.defaults)(self, loss, seen).or(&self.loss_defaults(loss, seen));
        if given.contrast > 0.0 {
            defaults = defaults.contrast_noise(0.2).contrast_temperature(0.15);
        }
        if given.hard_negatives != HardNegatives::None {
            defaults = defaults.hard_share(0.3).hard_epochs(10);
        }
        // Uniform negatives do not teach the model to discount popularity.
        if defaults.given().contains_key("popularity")
            && self.or(&defaults).filled().sampling == Sampling::Uniform
        {
            defaults = defaults.popularity(0.0);
        }
        Ok(self.or(&defaults))
    }

    /// These settings with the defaults that differ for a few thousand rows at most, when no validation stops training.
    /// A model then has more weights than rows, and learns them by heart unless it is held back.
    #[must_use]
    pub fn for_few_rows(&self, seen: &Pattern) -> Self {
        let none = Self::default();
        self.or(&match (self.encoder.for_few_rows, self.loss_in_use()) {
            (Some(own), _) => own(seen),
            (_, Loss::Softmax) => none.temperature(0.8),
            _ if self.encoder.graph != GraphUse::Matrix => none,
            (_, Loss::Bpr) => none.lr(0.02).l2(0.05),
            (_, Loss::Bce | Loss::Squared) => none.lr(0.02).l2(0.03),
            (_, Loss::Triplet) => none.lr(0.02).l2(0.02),
        })
    }

    /// Whether [`for_large_graph`](Self::for_large_graph) suits these settings. It follows the shape alone, so that it is the same for
    /// any selection of the rows.
    pub fn suit_large_batches(&self, seen: &Pattern) -> bool {
        self.batch.is_none()
            && self.dim.is_none_or(|dim| dim <= WIDEST_SPECTRUM)
            && self.encoder.layers == Layers::Propagated
            && self.loss_in_use() == Loss::Softmax
            && seen.rows() + seen.columns() >= LARGE_GRAPH
    }

    /// These settings with the defaults of a validated run on a large graph. A step costs about the same whatever its batch, so
    /// a batch of half the rows reaches the same quality in under half the steps.
    #[must_use]
    pub fn for_large_graph(&self, seen: &Pattern) -> Self {
        // An epoch of equal batches, which for memory's sake are no larger than usual in the largest graphs.
        let steps = seen.entries().div_ceil(500_000).clamp(2, 8);
        self.or(&Self::default().batch(batch_for(seen, steps, 256)).lr(0.05))
    }

    pub(crate) fn config(&self, seen: &Pattern) -> Result<ResolvedConfig, Error> {
        let mut config = self.for_rows(seen)?.filled();
        if config.encoder.own_score.is_some() {
            config.temperature = 1.0;
        }
        // Only a given one is among a model's settings, since most have no relations.
        if config.relation_weight == 0.0 {
            config.relation_weight = 1.0;
        }
        if !config.shares_negatives()
            && config.batch.min(seen.entries()) * config.train_negatives > Triples::MOST
        {
            return Err(Error::setting("train_negatives", "times `batch` must be at most 2^30"));
        }
        if config.shares_negatives() && u32::try_from(seen.entries()).is_err() {
            return Err(Error::setting("loss", "softmax takes fewer than 2^32 rows"));
        }
        Ok(config)
    }

    fn loss_defaults(&self, loss: Loss, seen: &Pattern) -> Self {
        let has_own_score = self.encoder.own_score.is_some();
        let base = Self::default().dim(64).loss(loss).sampling(Sampling::Uniform);
        let own = match loss {
            _ if has_own_score => base.batch(batch_for(seen, 32, 256)).lr(0.003).l2(0.04),
            Loss::Softmax => {
                // This follows the shape alone, so that it is the same for any selection of the rows.
                let dim = if seen.rows() + seen.columns() <= 500_000 { 128 } else { 64 };
                let own = base
                    .dim(dim)
                    .batch(batch_for(seen, 8, 256))
                    .lr(0.03)
                    .l2(0.0)
                    .sampling(Sampling::Popularity);
                return own
                    .train_negatives((2 * seen.columns()).min(1024))
                    .temperature(likely_temperature(seen))
                    .popularity(0.9);
            }
            // The settings of LightGCN's authors.
            Loss::Bpr => base.batch(batch_for(seen, 2048, 2048)).lr(0.001).l2(1e-4),
            // Without layers to smooth the vectors, only the penalty holds them back.
            _ => base.batch(batch_for(seen, 16, 256)).lr(0.02).l2(if self.layers == Some(0) {
                5e-3
            } else {
                3e-4
            }),
        };
        match loss {
            Loss::Bpr => own.train_negatives(1),
            Loss::Bce | Loss::Squared => own.train_negatives(4),
            Loss::Softmax => own.train_negatives(16),
            Loss::Triplet if has_own_score => own.train_negatives(4).margin(1.0),
            Loss::Triplet => own.train_negatives(8).margin(1.0).distance(Distance::Euclidean),
        }
    }
}

/// The batch for so many steps in an epoch. Every step propagates over the whole graph, so an epoch stays linear only if
/// batches grow with it.
pub(crate) fn batch_for(seen: &Pattern, steps: usize, least: usize) -> usize {
    seen.entries().div_ceil(steps).max(least)
}

/// Sparser data needs a sharper softmax: the best temperature goes about as 1/ln(1/density) (Chen et al., 2023).
fn likely_temperature(seen: &Pattern) -> f64 {
    let cells_per_row = seen.rows() as f64 * seen.columns() as f64 / seen.entries() as f64;
    (80.0 / (cells_per_row / 2.0).ln().max(2.0)).round() / 100.0
}

impl ResolvedConfig {
    pub fn similarity(&self) -> Similarity {
        self.encoder.own_score.unwrap_or(match (self.loss, self.distance) {
            (Loss::Softmax, _) | (Loss::Triplet, Distance::Cosine) => Similarity::Cosine,
            (Loss::Triplet, Distance::Euclidean) => Similarity::Distance,
            (Loss::Bpr | Loss::Bce | Loss::Squared, _) => Similarity::Product,
        })
    }

    /// Whether many users are compared with the same negatives, which needs scores that are one matrix product.
    pub fn shares_negatives(&self) -> bool {
        self.loss == Loss::Softmax && self.encoder.own_score.is_none()
    }

    /// Whether the softmax runs over all of so many items, where its negatives would be no fewer.
    pub fn has_full_softmax(&self, items: usize) -> bool {
        self.encoder.reads_sequences()
            && self.sampling == Sampling::Popularity
            && items <= self.train_negatives
    }

    /// Adam's β₁ and β₂. A run of few, large steps has little noise to average, and a long memory only holds it back.
    pub fn decays(&self) -> [f32; 2] {
        match (self.encoder.reads_sequences(), self.shares_negatives()) {
            (true, _) => [0.9, 0.98],
            (_, true) => [0.6, 0.9],
            _ => AdamStep::USUAL_DECAYS,
        }
    }

    /// The columns of a node's final vector.
    pub fn width(&self) -> usize {
        (self.encoder.width)(self)
    }

    /// The curriculum: the share of examples with a hard negative rises from zero in a straight line.
    pub fn hard_share_in(&self, epoch: u64) -> f64 {
        self.hard_share * (epoch as f64 / self.hard_epochs.max(1) as f64).min(1.0)
    }

    /// A mean loss that only a diverging run reaches: ten times that of guessing.
    pub fn divergence_threshold(&self) -> f32 {
        let is_logistic = matches!(self.loss, Loss::Bpr | Loss::Bce) && self.contrast == 0.0;
        if is_logistic { 10.0 * std::f32::consts::LN_2 } else { f32::INFINITY }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_of_hard_negatives_rises_and_then_stays() {
        let seen = Pattern::from_pairs((1, 2), [(0, 0)].into_iter()).unwrap();
        let config = Settings::default().hard_negatives(HardNegatives::Model).config(&seen).unwrap();
        assert_eq!([0, 5, 10, 50].map(|epoch| config.hard_share_in(epoch)), [0.0, 0.15, 0.3, 0.3]);
    }
}
