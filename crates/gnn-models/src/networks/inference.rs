//! A trained network on a whole graph.

use burn::tensor::{Device, Tensor};
use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, Dense, FeatureMatrix, Seed};
use gnn_recommend::Table;

use super::label_input::Shown;
use super::network::Network;
use super::{Architecture, KnownLabels, Nodes, ResolvedNetwork, Scaler, Scaling, Task};
use crate::layers::{Init, Noise, smoothness};
use crate::training::{export, import, to_table};
use crate::{Backend, Error, Weights};

/// The numbers in the widest table of a piece of work.
const PIECE: usize = 1 << 23;

/// A trained network that gives each node of a graph a row: logits, or a vector for links.
pub struct NodeModel {
    pub(super) network: Network,
    pub(super) known: KnownLabels,
    pub(super) device: Device,
}

/// How different the nodes still are after a layer.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Depth {
    /// The layer, or round of propagation, from 1.
    pub layer: usize,
    /// The mean cosine distance between two nodes there.
    pub distance: f64,
}

impl NodeModel {
    /// The network of these weights.
    pub fn restore(config: &ResolvedNetwork, weights: &Weights, backend: Backend) -> Result<Self, Error> {
        config.check_stored(&[Task::Nodes, Task::Links])?;
        let device = backend.device()?;
        Ok(Self {
            network: import(Network::new(config, &mut Init::new(Seed::new(0), &device)), weights)?,
            known: KnownLabels::default(),
            device,
        })
    }

    /// The same with the labels that it reads.
    pub fn with_known_labels(self, known: KnownLabels) -> Result<Self, Error> {
        let fits = known.fit(self.network.outputs);
        fits.then_some(Self { known, ..self }).ok_or_else(|| Error::WeightsDiffer("the known labels".into()))
    }

    /// The labels that it reads; `None` unless it has `label_input`.
    pub fn known_labels(&self) -> Option<&KnownLabels> {
        self.network.design.label_input.then_some(&self.known)
    }

    /// Whether it reads labels, and cannot place them on these nodes.
    pub fn misses_labels(&self, nodes: &Nodes) -> bool {
        self.known_labels().is_some_and(|known| known.among(nodes, self.network.outputs).is_none())
    }

    /// Nodes × outputs, with no entry for another graph. `None` unless it reads labels.
    fn labels(&self, nodes: &Nodes) -> Option<Csr> {
        let (outputs, none) = (self.network.outputs, (0..nodes.features.rows()).map(|_| std::iter::empty()));
        Some(self.known_labels()?.among(nodes, outputs).unwrap_or_else(|| Csr::from_rows(outputs, none)))
    }

    /// Its weights, by name.
    pub fn weights(&self) -> Result<Weights, Error> {
        export(&self.network)
    }

    /// A row for each node, from all its neighbours.
    pub fn outputs(&self, nodes: &Nodes) -> Result<Table, Error> {
        self.outputs_in_pieces_of(PIECE, nodes)
    }

    /// The same, where a graph whose tables pass so many numbers is done a layer and a piece at a time if possible.
    pub fn outputs_in_pieces_of(&self, piece: usize, nodes: &Nodes) -> Result<Table, Error> {
        let Some(labels) = &self.labels(nodes) else { return self.pass(piece, nodes, None) };
        let mut outputs =
            self.pass(piece, nodes, Some(Shown { labels, is_shown: &|_| true }))?.values().to_vec();
        // No node may read its own label, so the labelled ones are predicted again, a half at a time.
        let half_of = |node: u32| Seed::new(nodes.key(node)).at(0).value() % 2;
        for half in (0..2).filter(|_| labels.entries() > 0) {
            let rows =
                self.pass(piece, nodes, Some(Shown { labels, is_shown: &|node| half_of(node) != half }))?;
            for (node, row) in outputs.chunks_exact_mut(labels.columns()).enumerate() {
                if half_of(node as u32) == half && !labels.row(node).is_empty() {
                    row.copy_from_slice(rows.row(node));
                }
            }
        }
        Ok(Table::new(outputs, labels.rows(), labels.columns())?)
    }

    fn pass(&self, piece: usize, nodes: &Nodes, shown: Option<Shown>) -> Result<Table, Error> {
        let Network { architecture, design, .. } = &self.network;
        let is_local =
            self.network.narrows() && !matches!(architecture, Architecture::Appnp | Architecture::Gcnii);
        let (graph, width) = (nodes.incoming.graph(), design.width() * nodes.incoming.relations());
        if is_local && graph.nodes() * width + graph.pattern().entries() > piece {
            return self.by_layers(piece, nodes, shown);
        }
        to_table(self.at_once(nodes, shown, &mut |_| {})?)
    }

    /// The smoothness after each step.
    pub fn smoothness(&self, nodes: &Nodes) -> Result<Vec<Depth>, Error> {
        let mut depths = Vec::new();
        self.watch(nodes, &mut |table| {
            depths.push(Depth { layer: depths.len() + 1, distance: smoothness(table.clone()) })
        })?;
        Ok(depths)
    }

    /// Each node's row of the last hidden layer, or its output if the network has none or propagates its logits.
    pub fn vectors(&self, nodes: &Nodes) -> Result<Table, Error> {
        let (mut steps, mut kept) = (0, None);
        let outputs = self.watch(nodes, &mut |table| {
            if steps == self.network.embedding_step() {
                kept = Some(table.clone());
            }
            steps += 1;
        })?;
        to_table(kept.unwrap_or(outputs))
    }

    /// A pass that shows no label, since a node's rows would tell its own.
    fn watch(&self, nodes: &Nodes, watch: &mut dyn FnMut(&Tensor<2>)) -> Result<Tensor<2>, Error> {
        let labels = self.labels(nodes);
        self.at_once(nodes, labels.as_ref().map(|labels| Shown { labels, is_shown: &|_| false }), watch)
    }

    fn at_once(
        &self,
        nodes: &Nodes,
        shown: Option<Shown>,
        watch: &mut dyn FnMut(&Tensor<2>),
    ) -> Result<Tensor<2>, Error> {
        let (graph, design) = (nodes.incoming.graph(), &self.network.design);
        let numbers = 5 * graph.nodes() * design.width() + graph.pattern().entries() * (6 + 3 * design.heads);
        check_memory(
            4.0 * numbers as f64,
            "lower `dim`, or choose gcn, gat or sage without `pair_norm` or `smoothness`",
        )?;
        let field = nodes.incoming.whole(&Vec::from_iter(0..graph.nodes() as u32));
        let input = nodes.scaler.rows(nodes.features, &field.nodes, &self.device);
        Ok(self.network.forward(&field, input, shown, &mut Noise::off(), watch))
    }

    /// Holds no more than one layer's input and output for all nodes.
    fn by_layers(&self, piece: usize, nodes: &Nodes, mut shown: Option<Shown>) -> Result<Table, Error> {
        let (graph, width) = (nodes.incoming.graph(), self.network.design.width());
        check_memory(8.0 * graph.nodes() as f64 * width as f64, "lower `dim`")?;
        let mut hidden: Option<(FeatureMatrix, Scaler)> = None;
        let mut result = (Vec::new(), 0);
        for step in &self.network.steps {
            if result.1 > 0 {
                let table = FeatureMatrix::Dense(Dense::new(std::mem::take(&mut result.0), result.1)?);
                let unchanged = Scaler::fit(Scaling::None, &table);
                hidden = Some((table, unchanged));
            }
            let (features, scaler) =
                hidden.as_ref().map_or((nodes.features, nodes.scaler), |hidden| (&hidden.0, &hidden.1));
            let widest =
                if let FeatureMatrix::Dense(table) = features { table.width().max(width) } else { width };
            let widest = widest.max(width * nodes.incoming.relations());
            let rows_read = |node: usize| node + step.rounds * graph.pattern().offsets()[node];
            let (mut first, shown) = (0, shown.take());
            while first < graph.nodes() {
                let fits = |&end: &usize| (rows_read(end) - rows_read(first)) * widest <= piece;
                let end = (first + 2..=graph.nodes()).take_while(fits).last().unwrap_or(first + 1);
                let centres = Vec::from_iter(first as u32..end as u32);
                let field = nodes.incoming.around(&centres, &[usize::MAX], step.rounds, true, Seed::new(0));
                let (adjacency, input) = (
                    (step.rounds > 0).then(|| field.round(0)),
                    scaler.rows(features, &field.nodes, &self.device),
                );
                let rows = self.network.step(step, adjacency, input, &mut None, &mut Noise::off());
                let rows = to_table(self.network.with_labels(rows, shown, &centres))?;
                result.0.reserve_exact(graph.nodes() * rows.width() - result.0.len());
                result.0.extend_from_slice(rows.values());
                (result.1, first) = (rows.width(), end);
            }
        }
        Ok(Table::new(result.0, graph.nodes(), result.1)?)
    }
}
