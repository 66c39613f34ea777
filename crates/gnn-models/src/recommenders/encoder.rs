//! All that the training loop and the jobs know of a neural recommender.

use burn::tensor::Device;
use gnn_graph::relations::{MetaGraph, RelationGraph};
use gnn_graph::{Pattern, Seed};
use gnn_recommend::{DotProduct, Table};

use super::{Model, lightgcn, paths};
use crate::config::{ResolvedConfig, Similarity};
use crate::training::Sizes;
use crate::{Backend, Error, Loss, Settings};

/// The settings of every model, with the options of training.
const OF_TRAINING: &[&str] =
    &["dim", "batch", "lr", "l2", "train_negatives", "sampling", "epochs", "checkpoint"];
/// Those of a model that learns from pairs of a user and an item, and not from sequences.
const OF_PAIRS: &[&str] = &[
    "loss",
    "weighted",
    "decay",
    "hard_negatives",
    "hard_share",
    "hard_epochs",
    "user_temperature",
    "margin",
    "contrast",
    "contrast_noise",
    "contrast_temperature",
];
/// Those of a model that leaves it to the loss how two embeddings are compared.
const OF_VECTORS: &[&str] = &["temperature", "popularity", "content"];

/// The bytes of a batch's gradient, of its negatives, and of what else its loss holds.
type BatchMemory = (u64, u64, u64);

/// A model that a [`Trainer`](crate::Trainer) can fit: its name, settings, defaults, needs and memory.
pub struct Encoder {
    /// What `--model` calls it.
    pub name: &'static str,
    /// What it is, in a few words.
    pub summary: &'static str,
    /// How its layers make an embedding.
    pub layers: Layers,
    /// Whether it reads the rows of users and of items in different ways, so that one is no start for the other.
    pub keeps_sides_apart: bool,
    /// Its steps on data too small to validate on, if not the loss's usual number.
    pub steps_for_few_rows: Option<u64>,
    /// Its settings beside those of training. `relation` says that it learns from relations, and `attributes` that it takes
    /// those of an item table unasked.
    pub(crate) settings: &'static [&'static str],
    pub(crate) graph: GraphUse,
    /// How it compares two embeddings, if that is a part of the model.
    pub(crate) own_score: Option<Similarity>,
    /// Sets what a user cannot.
    pub(crate) preset: fn(Settings) -> Settings,
    /// What differs from the loss's defaults, beside these given settings.
    pub(crate) defaults: fn(&Settings, Loss, &Pattern) -> Settings,
    /// What holds it back [on few rows](Settings::for_few_rows), if not the loss's usual means.
    pub(crate) for_few_rows: Option<fn(&Pattern) -> Settings>,
    /// Whether the given values suit it.
    pub(crate) check: fn(&Settings) -> Result<(), Error>,
    /// What is wrong with a meta-path for it.
    pub(crate) path_fault: fn(&MetaGraph, &RelationGraph) -> Option<String>,
    /// The columns of a node's final embedding.
    pub(crate) width: fn(&ResolvedConfig) -> usize,
    /// The bytes that a step holds beside what every model's does.
    pub(crate) memory: fn(&ResolvedConfig, &Sizes) -> u64,
    pub(crate) batch_memory: Option<fn(&Sizes) -> BatchMemory>,
    /// The model before training.
    pub(crate) build: fn(Build) -> Result<Box<dyn Model>, Error>,
}

/// How a model's layers make an embedding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layers {
    /// A weighted sum of the powers of the normalised adjacency, times the trained table.
    Propagated,
    /// Side by side.
    Concatenated,
    /// In another way.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum GraphUse {
    /// As one matrix.
    Matrix,
    /// Relation by relation.
    Typed,
    /// For messages by relation, among which it must not find a training pair.
    Messages,
    /// Not at all: it reads each user's events in their order, and has embeddings only for the items.
    Sequences,
}

/// What a model is built from.
pub(crate) struct Build<'a> {
    pub config: &'a ResolvedConfig,
    pub nodes: usize,
    pub typed: Option<&'a RelationGraph>,
    pub seed: Seed,
    pub backend: Backend,
    pub device: &'a Device,
    /// Gives a cheap model of the same rows, and its embedding of every node.
    pub pretrain: &'a dyn Fn() -> Result<(DotProduct, Table), Error>,
}

impl Build<'_> {
    pub fn graph(&self) -> &RelationGraph {
        self.typed.expect("a model of typed graphs is given one")
    }
}

impl Encoder {
    /// What a model's own declaration ends with.
    pub(crate) const USUAL: Self = Self {
        name: "",
        summary: "",
        layers: Layers::Other,
        keeps_sides_apart: false,
        steps_for_few_rows: None,
        settings: &[],
        graph: GraphUse::Matrix,
        own_score: None,
        preset: |settings| settings,
        defaults: |_, _, _| Settings::default(),
        for_few_rows: None,
        check: |_| Ok(()),
        path_fault: paths::round_trip_fault,
        width: |config| config.dim,
        memory: |_, _| 0,
        batch_memory: None,
        build: |_| unreachable!("each model has its own"),
    };

    /// Whether it has this setting or option.
    pub fn has(&self, setting: &str) -> bool {
        let of_vectors = if self.scores_by_vectors() { OF_VECTORS } else { &[] };
        let of_pairs = if self.reads_sequences() { &[] } else { OF_PAIRS };
        [OF_TRAINING, of_pairs, of_vectors, self.settings].iter().any(|names| names.contains(&setting))
            || (setting == "distance" && self.scores_by_vectors() && !self.reads_sequences())
    }

    /// Whether it learns from [sequences](crate::Trainer::sequential).
    pub fn reads_sequences(&self) -> bool {
        self.graph == GraphUse::Sequences
    }

    /// Whether it ranks by the inner product or the distance that its loss uses, as approximate search needs.
    pub fn scores_by_vectors(&self) -> bool {
        self.own_score.is_none()
    }
}

impl Default for &'static Encoder {
    fn default() -> Self {
        &lightgcn::LIGHTGCN
    }
}

impl PartialEq for Encoder {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Debug for Encoder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.name)
    }
}
