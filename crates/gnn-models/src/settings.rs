//! The settings of a recommender, as a user may give them.

use std::collections::BTreeMap;

use gnn_data::Period;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::recommenders::GraphUse;
use crate::settings_macro::{check_ranges, parse, settings};
use crate::{Encoder, Error, Fanouts};

/// What training minimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Loss {
    /// A softmax over cosines with sampled negatives: the better result, in far fewer steps.
    #[default]
    Softmax,
    /// Bayesian personalised ranking (Rendle et al., 2009), as LightGCN's authors trained it.
    Bpr,
    /// Binary cross-entropy of each touched item and its negatives.
    Bce,
    /// max(0, d(u, i⁺) − d(u, i⁻) + margin).
    Triplet,
    /// The squared distance of a score from 1 for a touched item, and from 0 for its negatives.
    Squared,
}

/// The d of [`Loss::Triplet`], by which lists are then ranked too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Distance {
    /// The length of the difference.
    #[default]
    Euclidean,
    /// One minus the cosine.
    Cosine,
}

/// How negatives are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Sampling {
    /// Every item alike.
    #[default]
    Uniform,
    /// In proportion to an item's users to the power 0.75.
    Popularity,
    /// Among the items of the batch's examples.
    InBatch,
}

/// Where hard negatives come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HardNegatives {
    /// There are none.
    #[default]
    None,
    /// A band of ranks below the top, by the model at the start of the epoch.
    Model,
    /// The same band, by personalised PageRank.
    Pagerank,
    /// An ordinary negative, mixed with the positive's vector.
    Perturbed,
}

/// The aspects of each layer, the first layer first. As text it is a list such as `10,5`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AspectCounts(pub(crate) Fanouts);

impl<T: IntoIterator<Item = usize>> From<T> for AspectCounts {
    fn from(counts: T) -> Self {
        Self(counts.into())
    }
}

impl Fanouts {
    /// The last count also stands for all later ones.
    pub(crate) fn at(&self, position: usize) -> usize {
        self.0.get(position).or(self.0.last()).copied().unwrap_or(1)
    }
}

/// The weight of layer k, of K, in a node's final vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LayerWeights {
    /// 1/(K + 1), as published.
    #[default]
    Uniform,
    /// 1/(k + 1).
    Harmonic,
    /// Learnt with the vectors; positive, with a sum of 1.
    #[serde(alias = "learned")]
    Learnt,
    /// 1/K, and 0 for layer 0, as in XSimGCL.
    Propagated,
}

settings! {
    /// Settings for a [`Trainer`](crate::Trainer), and for the recommenders that need none. Those left unset follow the data.
    Settings, ResolvedConfig {
        /// Columns of each vector (default: 128 for lightgcn and mf with softmax, 100 for disenhan, 32 for mcrec and fmg, else 64; for ratings, by the model)
        dim: usize = "N",
        /// Rounds of propagation over the graph (default: 3; 2 for disenhan and sage), or the blocks of sasrec (2)
        layers: usize = "N",
        /// How lightgcn's layers are weighted: uniform, harmonic for 1/(k+1), learnt, or propagated (default: uniform; on large data, the better of that and propagated)
        layer_weights: LayerWeights = "KIND",
        /// What training minimises: softmax (default), bpr, bce (the default of neumf, mcrec and fmg), triplet or squared
        loss: Loss = "NAME",
        /// Rows in a step (default: an eighth of the data for softmax, 2048 for bpr)
        batch: usize = "N",
        /// The learning rate (default: by the model and the loss)
        lr: f64 = "X",
        /// L2 penalty on a batch's rows of the table, or for als and ease on all weights; for those and for ratings it is chosen on validation rows
        l2: f64 = "X",
        /// Count a pair by its rating, quantity or number of rows, as a confidence
        weighted: bool = "",
        /// Count recent rows more: the time in which a row's freshness halves, such as 90d
        decay: Period = "TIME",
        /// Negatives that each row is compared with (default: up to 1024 for softmax, else a few)
        train_negatives: usize = "N",
        /// How they are drawn: popularity (softmax's default), uniform (the others'), or in-batch
        sampling: Sampling = "KIND",
        /// Also use hard negatives: by the model, by pagerank, or perturbed towards the positive
        hard_negatives: HardNegatives = "KIND",
        /// The share of rows that get one in the end (default: 0.3)
        hard_share: f64 = "X",
        /// The epochs over which that share rises from zero (default: 10)
        hard_epochs: usize = "N",
        /// What cosines are divided by, for softmax (default: chosen on validation rows)
        temperature: f64 = "X",
        /// Give each user a temperature of their own, for softmax
        user_temperature: bool = "",
        /// How much popular items are favoured in lists, for softmax (default: chosen on validation rows)
        popularity: f64 = "X",
        /// How much the content of --items counts for items that have interactions too, such as 1 (default: chosen on validation rows)
        content: f64 = "X",
        /// How much nearer a touched item should be than a negative, for triplet (default: 1)
        margin: f64 = "X",
        /// What nearer means, for triplet: euclidean (default) or cosine
        distance: Distance = "KIND",
        /// The weight of a contrastive term, such as 0.2 (default: none)
        contrast: f64 = "X",
        /// The length of that term's noise (default: 0.2)
        contrast_noise: f64 = "X",
        /// That term's temperature (default: 0.15)
        contrast_temperature: f64 = "X",
        /// The share of a graph network's messages, of sasrec's activations, of mcrec's user vectors, or of ease's inputs, that is dropped in training (default: by the model)
        dropout: f64 = "X",
        /// The share of users and items that lose their edges in a step of training
        node_dropout: f64 = "X",
        /// The latest events of a user that sasrec reads (default: 100)
        max_length: usize = "N",
        /// The parts of a disenhan vector, or a number for each layer such as 10,5 (default: 5)
        aspects: AspectCounts = "N,N",
        /// The rounds in which disenhan weighs neighbours and relations (default: 5)
        iterations: usize = "N",
        /// Leave out the ReLU on the contents of disenhan, as its authors' code does
        signed: bool = "",
        /// Neighbours drawn under each relation at each hop (default: 20,10); for han, magnn and mcrec, instances of each meta-path (20, 10 and 5)
        fanouts: Fanouts = "N,N",
        /// Attention heads of han and magnn (default: 8 and 2)
        heads: usize = "N",
        /// Such as item-brand-item, or for mcrec and fmg user-item-brand-item (default: one for each relation)
        meta_paths: String = "A,B",
        /// Columns of the hidden layer of neuacf, and of gcmc's messages for ranking (default: 128)
        hidden: usize = "N",
        /// The items of a cheap model that mcrec ranks anew for each user (default: 50)
        candidates: usize = "N",
        /// The penalty that drops whole meta-graphs from fmg (default: 0.05)
        group_lasso: f64 = "X",
        /// What a relation's edge weighs beside an interaction, for lightgcn (default: 1)
        relation_weight: f64 = "X",
        /// The chance that a walk goes on, for ppr (default: 0.1)
        damping: f64 = "X",
        /// The nearest items that each item keeps, for itemknn (default: chosen), ease (500) and transitions (100); the entries in a row of neuacf (50) and fmg (500)
        neighbors: usize = "N",
        /// What is added to a cosine's denominator, for itemknn (default: chosen)
        shrink: f64 = "X",
        /// How strongly popular items are discounted, for itemknn and transitions (default: chosen)
        balance: f64 = "X",
        /// The half-life of an item in a user's history, in places from its end, for transitions and recent-ease (default: chosen)
        recency: f64 = "X",
        /// The half-life of a pair of items, in places between them, for transitions (default: chosen)
        span: f64 = "X",
        /// The half-life of a row, as a share of all rows, for transitions and again (default: chosen)
        fade: f64 = "X",
        /// How far again holds back an item that was just bought, from 0 to 1 (default: chosen)
        wait: f64 = "X",
        /// The weight of a pair in the reverse order, for transitions (default: chosen)
        backward: f64 = "X",
        /// The newest share of the rows that recently-popular counts (default: chosen)
        recent: f64 = "X",
        /// How many untouched pairs a touched one weighs, for als (default: chosen)
        confidence: f64 = "X",
        /// How often als or biases solves for users and items (default: 15 and 10)
        sweeps: usize = "N",
        /// Singular vectors of gfcf and chebycf (default: chosen), and of each meta-graph of fmg (32)
        rank: usize = "N",
        /// The weight of those vectors (default: chosen)
        alpha: f64 = "X",
        /// The power of the items' degrees around chebycf's filter (default: chosen), and of the users' in ease (0.3)
        beta: f64 = "X",
        /// The degree of chebycf's polynomial (default: 8)
        order: usize = "N",
        /// How wide the plateau of chebycf's filter is (default: chosen)
        flatness: f64 = "X",
        /// For ratings, the L2 penalty on the users' vectors (default: --l2)
        user_l2: f64 = "X",
        /// That on the items' vectors (default: --l2)
        item_l2: f64 = "X",
        /// That on the users' biases (default: --l2; 5 for biases)
        user_bias_l2: f64 = "X",
        /// That on the items' biases (default: --l2; 3 for biases)
        item_bias_l2: f64 = "X",
        /// That on the implicit vectors of svdpp and timesvdpp (default: 0.01)
        implicit_l2: f64 = "X",
        /// That on all that moves with time (default: 0.1)
        time_l2: f64 = "X",
        /// For ratings, leave out the biases of mf
        no_biases: bool = "",
        /// For ratings, let the biases of mf move with time
        time_biases: bool = "",
        /// The models of a blend (default: lightgcn,chebycf,itemknn; for ratings bayesian-fm,gcmc,timesvdpp), or of auto
        parts: String = "A,B",
    }
    with {
        #[serde(flatten)] others: BTreeMap<String, f64>,
        #[serde(skip)] encoder: &'static Encoder,
    }
}

/// The settings that only one loss has.
const OF_ONE_LOSS: [(&str, Loss); 5] = [
    ("temperature", Loss::Softmax),
    ("user_temperature", Loss::Softmax),
    ("popularity", Loss::Softmax),
    ("margin", Loss::Triplet),
    ("distance", Loss::Triplet),
];

impl Settings {
    /// The model that a [`Trainer`](crate::Trainer) fits. A job sets it from the model's name.
    #[must_use]
    pub fn encoder(self, encoder: &'static Encoder) -> Self {
        (encoder.preset)(Self { encoder, ..self })
    }

    /// Those of a model's header that `keep` accepts.
    pub fn stored(
        header: &Map<String, Value>,
        keep: impl Fn(&str) -> bool,
    ) -> Result<Self, serde_json::Error> {
        serde_json::from_value(header.clone().into_iter().filter(|(name, _)| keep(name)).collect())
    }

    /// Only those whose name `keep` accepts.
    #[must_use]
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut kept = self.only_declared(&keep);
        kept.others.retain(|name, _| keep(name));
        kept
    }

    /// Any other name is taken for a hyperparameter of a model of your own. A job refuses one that its model lacks.
    fn set_other(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.others.insert(name.into(), parse(name, text)?);
        Ok(())
    }

    /// Whether the values can work, and belong together.
    pub fn check(&self) -> Result<(), Error> {
        self.check_values()?;
        self.check_counts()?;
        (self.encoder.check)(self)?;
        let (given, loss) = (self.given(), self.loss_in_use());
        if let Some((name, its)) =
            OF_ONE_LOSS.iter().find(|(name, its)| given.contains_key(*name) && *its != loss)
        {
            let [its, loss] = [*its, loss].map(|loss| format!("{loss:?}").to_lowercase());
            return Err(Error::setting(name, format!("is a setting of `loss={its}`, not of {loss}")));
        }
        let needs = [
            ("hard_", "hard_negatives", self.hard_negatives.unwrap_or_default() != HardNegatives::None),
            ("contrast_", "contrast", self.contrast > Some(0.0)),
        ];
        for (start, needed, _) in needs.into_iter().filter(|need| !need.2) {
            if let Some(name) = given.keys().find(|name| name.starts_with(start) && *name != "hard_negatives")
            {
                return Err(Error::setting(name, format!("needs `{needed}`")));
            }
        }
        if self.layer_weights == Some(LayerWeights::Propagated) && self.layers == Some(0) {
            return Err(Error::setting("layer_weights", "propagated needs a layer"));
        }
        Ok(())
    }

    fn check_values(&self) -> Result<(), Error> {
        let count = |value: Option<usize>| value.map(|value| value as f64);
        check_ranges([
            ("dim", count(self.dim), 1.0, 4096.0),
            ("layers", count(self.layers), 0.0, 64.0),
            ("batch", count(self.batch), 1.0, 1e9),
            ("lr", self.lr, 1e-9, 1e9),
            ("l2", self.l2, 0.0, 1e9),
            ("user_l2", self.user_l2, 0.0, 1e9),
            ("item_l2", self.item_l2, 0.0, 1e9),
            ("user_bias_l2", self.user_bias_l2, 0.0, 1e9),
            ("item_bias_l2", self.item_bias_l2, 0.0, 1e9),
            ("implicit_l2", self.implicit_l2, 0.0, 1e9),
            ("time_l2", self.time_l2, 0.0, 1e9),
            ("train_negatives", count(self.train_negatives), 1.0, 32768.0),
            ("hard_share", self.hard_share, 0.0, 1.0),
            ("hard_epochs", count(self.hard_epochs), 1.0, 1e9),
            ("temperature", self.temperature, 0.001, 100.0),
            ("popularity", self.popularity, -100.0, 100.0),
            ("content", self.content, 0.0, 100.0),
            ("margin", self.margin, 0.0, 100.0),
            ("contrast", self.contrast, 0.0, 100.0),
            ("contrast_noise", self.contrast_noise, 0.0, 100.0),
            ("contrast_temperature", self.contrast_temperature, 0.001, 100.0),
            ("dropout", self.dropout, 0.0, 0.99),
            ("node_dropout", self.node_dropout, 0.0, 0.99),
            ("max_length", count(self.max_length), 1.0, 2048.0),
            ("iterations", count(self.iterations), 1.0, 100.0),
            ("hidden", count(self.hidden), 1.0, 4096.0),
            ("candidates", count(self.candidates), 1.0, 1e6),
            ("group_lasso", self.group_lasso, 0.0, 1e9),
            ("relation_weight", self.relation_weight, 1e-6, 1e6),
            ("neighbors", count(self.neighbors), 1.0, 100_000.0),
            ("sweeps", count(self.sweeps), 1.0, 1000.0),
            ("rank", count(self.rank), 1.0, 1024.0),
        ])
    }

    fn check_counts(&self) -> Result<(), Error> {
        let lists = [
            ("aspects", self.aspects.as_ref().map(|aspects| &aspects.0.0[..]), 256),
            ("fanouts", self.fanouts.as_ref().map(|fanouts| &fanouts.0[..]), 1000),
            ("heads", self.heads.as_ref().map(std::slice::from_ref), 256),
        ];
        for (name, counts, most) in lists {
            let Some(counts) = counts else { continue };
            if !(1..=64).contains(&counts.len()) || counts.iter().any(|count| !(1..=most).contains(count)) {
                return Err(Error::setting(name, format!("must be between 1 and {most}")));
            } else if self.layers.is_some_and(|layers| counts.len() > layers.max(1)) {
                return Err(Error::setting(name, "has more counts than there are `layers`"));
            }
        }
        if self.encoder.graph == GraphUse::Messages && self.layers == Some(0) {
            return Err(Error::setting("layers", "must be at least 1 for this model"));
        }
        Ok(())
    }

    pub(crate) fn loss_in_use(&self) -> Loss {
        self.loss.unwrap_or(if self.encoder.own_score.is_some() { Loss::Bce } else { Loss::Softmax })
    }
}
