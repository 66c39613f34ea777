//! What a user may set for a network.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::Scaling;
use crate::Error;
use crate::layers::{Aggregation, Readout};
use crate::settings_macro::{check_ranges, settings};

/// When dropped edges are drawn anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Redraw {
    /// Once for each step of training, which is an epoch without mini-batches.
    #[default]
    Epoch,
    /// For each layer.
    Layer,
}

/// What a deep network's hidden layers are normalised over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Norm {
    /// Nothing.
    #[default]
    None,
    /// Each column, over the nodes.
    Batch,
    /// Each node's row.
    Layer,
}

/// How many neighbours are sampled at each hop, the nearest first. As text it is a list such as `25,10`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Fanouts(pub(crate) Vec<usize>);

impl<T: IntoIterator<Item = usize>> From<T> for Fanouts {
    fn from(counts: T) -> Self {
        Self(counts.into_iter().collect())
    }
}

impl<'de> Deserialize<'de> for Fanouts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Value::deserialize(deserializer)?.to_string();
        let counts = text.trim_matches(['[', ']', '"']).split(',').map(|count| count.trim().parse());
        counts
            .collect::<Result<_, _>>()
            .map(Self)
            .map_err(|_| D::Error::custom("expected counts such as 25,10"))
    }
}

settings! {
    /// Settings of a network for nodes, links or graphs. Those left unset are the model's published ones.
    #[serde(deny_unknown_fields)]
    NetworkSettings, Design {
        /// Columns of a hidden layer; for gat, of each head
        dim: usize = "N",
        /// Layers with weights; for deep, rgcn, gcnii and whole graphs, rounds of message passing
        layers: usize = "N",
        /// The share of each layer's input that is dropped in training
        dropout: f64 = "X",
        /// Adam's learning rate
        lr: f64 = "X",
        /// The L2 penalty on the weights; for gcn, cheb and mlp, on the first layer's
        l2: f64 = "X",
        /// Train for exactly this many epochs, and keep the one that is best on validation
        epochs: usize = "N",
        /// Stop after this many epochs without a gain on validation; 0 never stops
        patience: usize = "N",
        /// Examples in a step; 0 is all (default: 32 whole graphs; else 0 up to 200,000 nodes and 5 million edges)
        batch: usize = "N",
        /// Neighbours sampled at each hop of a mini-batch (default: 25,10, or 15,10,5 for deeper models)
        neighbors: Fanouts = "N,N",
        /// How features are scaled: rows (to sum 1), standard or none (default: by their values)
        scaling: Scaling = "KIND",
        /// How gcn or deep weighs neighbours: symmetric, mean or sum
        aggregation: Aggregation = "KIND",
        /// Attention heads of gat's hidden layers, which are concatenated
        heads: usize = "N",
        /// Attention heads of gat's last layer, which are averaged
        output_heads: usize = "N",
        /// The degree of cheb's polynomials
        order: usize = "N",
        /// Rounds of appnp's propagation
        hops: usize = "N",
        /// The share that each round of ppnp, appnp or gcnii takes from the start
        alpha: f64 = "X",
        /// Layer l of gcnii mixes in its weights at ln(1 + lambda/l)
        lambda: f64 = "X",
        /// The L2 penalty on gcnii's convolutions
        convolution_l2: f64 = "X",
        /// The share of nodes that lose their edges in a step of training
        node_dropout: f64 = "X",
        /// The share of edges that are dropped in a step of training
        edge_dropout: f64 = "X",
        /// Draw the dropped edges once for each epoch (default), or for each layer
        edge_dropout_per: Redraw = "epoch|layer",
        /// Apply PairNorm to each hidden layer
        pair_norm: bool = "",
        /// Add each hidden layer's input to its output
        residual: bool = "",
        /// What deep or rgcn normalises each hidden layer over: batch, layer or none
        norm: Norm = "KIND",
        /// Raise the learning rate for a tenth of the epochs, and then lower it to zero (default for deep and rgcn)
        anneal: bool = "BOOL",
        /// Let deep or rgcn read the labels of the other training nodes, beside the features
        label_input: bool = "",
        /// Columns of the vectors whose inner product scores a pair
        out_dim: usize = "N",
        /// Pairs without an edge that are drawn for each edge in training
        train_negatives: usize = "N",
        /// How a graph's nodes are pooled: sum (default), mean or max
        readout: Readout = "KIND",
    }
}

impl NetworkSettings {
    fn set_other(&mut self, name: &str, _: &str) -> Result<(), Error> {
        Err(Error::setting(name, "is not a setting"))
    }

    pub(super) fn check_values(&self) -> Result<(), Error> {
        let count = |value: Option<usize>| value.map(|value| value as f64);
        let fanouts = self.neighbors.iter().flat_map(|fanouts| {
            let counts = fanouts.0.iter().map(|&fanout| fanout as f64);
            counts
                .chain(fanouts.0.is_empty().then_some(0.0))
                .map(|fanout| ("neighbors", Some(fanout), 1.0, 1000.0))
        });
        let ranges = [
            ("dim", count(self.dim), 1.0, 4096.0),
            ("layers", count(self.layers), 1.0, 256.0),
            ("dropout", self.dropout, 0.0, 0.99),
            ("lr", self.lr, 1e-9, 1e9),
            ("l2", self.l2, 0.0, 1e9),
            ("epochs", count(self.epochs), 1.0, 1e9),
            ("heads", count(self.heads), 1.0, 64.0),
            ("output_heads", count(self.output_heads), 1.0, 64.0),
            ("order", count(self.order), 1.0, 32.0),
            ("hops", count(self.hops), 1.0, 256.0),
            ("alpha", self.alpha, 0.01, 0.99),
            ("lambda", self.lambda, 0.0, 100.0),
            ("convolution_l2", self.convolution_l2, 0.0, 1e9),
            ("node_dropout", self.node_dropout, 0.0, 0.99),
            ("edge_dropout", self.edge_dropout, 0.0, 0.99),
            ("out_dim", count(self.out_dim), 1.0, 4096.0),
            ("train_negatives", count(self.train_negatives), 1.0, 1000.0),
        ];
        check_ranges(ranges.into_iter().chain(fanouts))?;
        if self.edge_dropout_per == Some(Redraw::Layer) && self.edge_dropout.unwrap_or(0.0) == 0.0 {
            return Err(Error::setting("edge_dropout_per", "needs `edge_dropout`"));
        }
        Ok(())
    }
}
