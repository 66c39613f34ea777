//! Each network's published settings, and where the data moves them.

use gnn_graph::memory::check_memory;
use serde::{Deserialize, Serialize};

use super::Architecture::{self, *};
use super::settings::Design;
use super::{NetworkSettings, Norm, Redraw, Scaling, Task};
use crate::layers::{Aggregation, Readout};
use crate::{Error, SettingInfo};

const MOST_NODES_IN_FULL: usize = 200_000;
const MOST_EDGES_IN_FULL: usize = 5_000_000;
/// The published penalties and schedules were made for fewer labelled nodes than this.
const FEW_LABELS: usize = 200;

/// What the defaults depend on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// The graph's nodes.
    pub nodes: usize,
    /// Its edges.
    pub edges: usize,
    /// The columns of the features.
    pub inputs: usize,
    /// The scaling that suits them; `None` without features, when each node has a column of its own.
    pub scaling: Option<Scaling>,
    /// The labels that there are.
    pub classes: usize,
    /// The nodes, edges or graphs to learn from.
    pub examples: usize,
    /// The relations under which edges carry messages, for `rgcn`.
    pub relations: usize,
}

impl Facts {
    /// Whether the graph is trained on in mini-batches.
    pub fn is_large(&self) -> bool {
        self.nodes > MOST_NODES_IN_FULL || self.edges > MOST_EDGES_IN_FULL
    }
}

/// All that fixes a network's shape and training.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolvedNetwork {
    pub(super) task: Task,
    /// The kind of network.
    pub architecture: Architecture,
    /// Every setting that it has.
    pub settings: NetworkSettings,
    pub(super) inputs: usize,
    pub(super) outputs: usize,
    #[serde(default)]
    pub(super) relations: usize,
}

impl Task {
    /// Fails for a value that cannot work, and for a setting that the network does not have.
    pub fn check(self, architecture: Architecture, given: &NetworkSettings) -> Result<(), Error> {
        given.check_values()?;
        let known = self.published(architecture).given();
        if let Some(name) = given.given().keys().find(|name| !known.contains_key(*name)) {
            let has_it = |other: &Architecture| self.published(*other).given().contains_key(name);
            let able =
                Vec::from_iter(self.architectures().into_iter().filter(has_it).map(String::from)).join(", ");
            let others = if able.is_empty() { able } else { format!("; it is one of {able}") };
            return Err(Error::setting(name, format!("is not a setting of {architecture}{others}")));
        }
        if self == Self::Graphs && given.given().get("batch").is_some_and(|batch| batch == 1) {
            return Err(Error::setting("batch", "must be 2 or more, for batch normalisation"));
        }
        Ok(())
    }

    /// The settings that any of its networks has.
    pub fn settings(self) -> impl Iterator<Item = &'static SettingInfo> {
        let known = Vec::from_iter(
            self.architectures().into_iter().map(|architecture| self.published(architecture).given()),
        );
        NetworkSettings::ALL
            .iter()
            .filter(move |setting| known.iter().any(|known| known.contains_key(setting.name)))
    }

    /// A network has exactly the settings that have a value here.
    fn published(self, architecture: Architecture) -> NetworkSettings {
        let all = NetworkSettings::default().dim(16).layers(2).dropout(0.5).lr(0.01).l2(5e-4);
        let mut all = all.epochs(200).patience(100).batch(0).pair_norm(false).residual(false).anneal(false);
        if !matches!(architecture, Mlp | Rgcn) {
            all = all.node_dropout(0.0).edge_dropout(0.0).edge_dropout_per(Redraw::Epoch);
        }
        if self != Self::Graphs {
            all = all.scaling(Scaling::Rows);
            all = if architecture == Mlp { all } else { all.neighbors([25, 10].into()) };
        }
        let deep = || {
            let deep = all.clone().dim(32).dropout(0.1).lr(0.02).l2(0.0).epochs(300).patience(0);
            deep.norm(Norm::Batch).anneal(true).label_input(false)
        };
        let own = match architecture {
            Deep => deep().layers(10).aggregation(Aggregation::Mean),
            Rgcn => deep().residual(true),
            Mlp | Sage | Gin | Custom(_) => all,
            Gcn => all.aggregation(Aggregation::Symmetric),
            Gat if self == Self::Graphs => all.heads(4),
            Gat => all.dim(8).heads(8).output_heads(1).dropout(0.6).lr(0.005).epochs(1000),
            Cheb => all.order(2),
            Ppnp => all.dim(64).alpha(0.1),
            Appnp => all.dim(64).alpha(0.1).hops(10),
            Gcnii => {
                all.dim(64).layers(64).alpha(0.1).lambda(0.5).dropout(0.6).convolution_l2(0.01).epochs(1500)
            }
        };
        match self {
            Self::Nodes => own,
            // The graph auto-encoder's settings (Kipf and Welling, 2016), whatever the encoder.
            Self::Links => {
                let own = own.out_dim(16).train_negatives(4).dropout(0.0).lr(0.01).l2(0.0).epochs(200);
                match architecture {
                    Gat => own.dim(8).heads(4),
                    Gcnii => own.dim(32).layers(8).convolution_l2(0.0),
                    _ => own.dim(32),
                }
            }
            // GIN's, whatever the layer.
            Self::Graphs => {
                let own = own.layers(4).l2(0.0).epochs(350).patience(20).batch(32).readout(Readout::Sum);
                own.dim(if architecture == Gat { 8 } else { 32 })
            }
        }
    }
}

/// A penalty is a prior, so it weighs less beside a mean over more labels; and those take longer to learn.
fn for_many_labels(published: NetworkSettings, labels: usize) -> NetworkSettings {
    let Design { l2, convolution_l2, epochs, .. } = published.filled();
    let weaker = |l2: f64| (1e9 * l2 * FEW_LABELS as f64 / labels as f64).round() / 1e9;
    let settings = published.l2(weaker(l2)).epochs(epochs.max(1000));
    if convolution_l2 > 0.0 { settings.convolution_l2(weaker(convolution_l2)) } else { settings }
}

impl ResolvedNetwork {
    /// Fills in the settings that are not given, and refuses a network that cannot fit in memory.
    pub fn new(
        task: Task,
        architecture: Architecture,
        given: &NetworkSettings,
        facts: Facts,
    ) -> Result<Self, Error> {
        task.check(architecture, given)?;
        let is_given = |name| given.given().contains_key(name);
        let mut defaults = task.published(architecture);
        if task == Task::Nodes && facts.examples > FEW_LABELS && !architecture.is_deep() {
            defaults = for_many_labels(defaults, facts.examples);
        }
        let (published, asked) = (defaults.filled(), given.or(&defaults).filled());
        if is_given("epochs") {
            defaults = defaults.patience(0);
        }
        if architecture == Gcn && asked.pair_norm {
            // PairNorm's authors found that it does badly with the symmetric matrix.
            defaults = defaults.aggregation(Aggregation::Mean);
        }
        if task == Task::Nodes {
            // A layer that is narrower than the labels could not keep them apart.
            // PairNorm needs the width that its authors gave it.
            let width = facts.classes.min(512).max(if asked.pair_norm { 64 } else { 1 });
            defaults = defaults.dim(published.dim.max(width.div_ceil(asked.heads.max(1))));
        }
        if task != Task::Graphs {
            let scaling =
                facts.scaling.map(|own| if architecture.is_deep() { Scaling::Standard } else { own });
            defaults = defaults.scaling(scaling.unwrap_or(Scaling::None));
            let samples = is_given("neighbors") || (facts.is_large() && !is_given("batch"));
            let batch = match (asked.batch, task) {
                (0, Task::Links) if samples => 8192,
                (0, _) if samples => 1024,
                (batch, _) => batch,
            };
            if is_given("neighbors") && is_given("batch") && asked.batch == 0 {
                return Err(Error::setting("neighbors", "is for mini-batches, and `batch=0` has none"));
            }
            if batch > 0 {
                // The published schedules count steps, of which an epoch now has many.
                let steps = facts.examples.div_ceil(batch).max(1);
                defaults = defaults.batch(batch).epochs(published.epochs.div_ceil(steps).max(10));
                defaults = defaults.patience(if is_given("epochs") || published.patience == 0 {
                    0
                } else {
                    published.patience.div_ceil(steps).max(2)
                });
            }
            if architecture != Mlp && asked.reach(architecture) > 2 {
                defaults = defaults.neighbors([15, 10, 5].into());
            }
        }
        let settings = given.or(&defaults);
        let outputs = if task == Task::Links { settings.filled().out_dim } else { facts.classes };
        let relations = if architecture == Rgcn { facts.relations.max(1) } else { 0 };
        let config = Self { task, architecture, settings, inputs: facts.inputs, outputs, relations };
        let remedy = match task {
            Task::Graphs => "lower `dim`, `layers` or `batch`",
            _ => "lower `dim` or `layers`, or train in mini-batches with a small `batch` and few `neighbors`",
        };
        check_memory(config.training_bytes(facts), remedy)?;
        Ok(config)
    }

    /// About the share of the nodes that a step computes.
    fn share_in_a_step(&self, facts: Facts) -> f64 {
        let (design, nodes) = (self.settings.filled(), facts.nodes as f64);
        let reached = match (self.task, design.batch) {
            (_, 0) => nodes,
            (Task::Graphs, batch) => nodes * batch as f64 / facts.examples.max(1) as f64,
            (_, batch) => {
                design.neighbors.0.iter().fold(batch as f64, |sum, &fanout| sum * (1 + fanout) as f64)
            }
        };
        (reached / nodes).min(1.0)
    }

    /// About how many multiply-adds an epoch takes, where one with a sparse matrix counts four times. `filled` is the number of
    /// features that are not zero.
    pub fn epoch_work(&self, facts: Facts, filled: usize) -> f64 {
        // What a number of a hidden layer costs beside its products: activation, dropout and normalisation.
        const POINTWISE: f64 = 32.0;
        let design = self.settings.filled();
        let (width, layers) = (design.width() as f64, design.layers as f64);
        let squares = if self.architecture.is_deep() { 1.0 + self.relations.max(1) as f64 } else { 1.0 };
        let summed = if design.hops > 0 { self.outputs as f64 } else { width };
        let dense =
            facts.nodes as f64 * width * (layers * (squares * width + POINTWISE) + self.outputs as f64);
        let sparse =
            filled as f64 * width + (2 * facts.edges * design.reach(self.architecture)) as f64 * summed;
        let steps = match (self.task, design.batch) {
            (_, 0) => 1,
            (Task::Graphs, batch) => (facts.examples / batch).max(super::graphs::PERIOD),
            (_, batch) => facts.examples.div_ceil(batch),
        };
        steps as f64
            * (3.0 * self.share_in_a_step(facts) * (dense + 4.0 * sparse) + 4.0 * self.weight_bytes())
    }

    /// The most epochs that it trains for.
    pub fn epochs(&self) -> usize {
        self.settings.filled().epochs
    }

    /// Whether it trains in mini-batches.
    pub fn has_batches(&self) -> bool {
        self.settings.filled().batch > 0
    }

    /// The same, with at most so many epochs and the same patience.
    #[must_use]
    pub fn within(&self, epochs: usize) -> Self {
        Self { settings: self.settings.clone().epochs(self.epochs().min(epochs)), ..self.clone() }
    }

    /// Whether it reads the labels of training nodes.
    pub fn reads_labels(&self) -> bool {
        self.settings.filled().label_input
    }

    /// The relations that its edges must have; 0 if it takes a plain graph.
    pub fn relations(&self) -> usize {
        self.relations
    }

    /// About how much memory a run needs, beside its data.
    pub fn training_bytes(&self, facts: Facts) -> f64 {
        let design = self.settings.filled();
        let (nodes, entries) = (facts.nodes as f64, (2 * facts.edges + facts.nodes) as f64);
        let (share, width) = (self.share_in_a_step(facts), design.width() as f64);
        let rounds = design.reach(self.architecture).min(256) as f64;
        let tables = nodes
            * ((5 + self.relations) as f64 * width * design.layers as f64
                + (6.0 + rounds) * self.outputs as f64);
        let pairs = if self.task == Task::Links { 6.0 * (1 + design.train_negatives) as f64 } else { 0.0 };
        let edges = entries * (8.0 + pairs + 6.0 * (design.heads * design.layers) as f64);
        6.0 * self.weight_bytes() + 4.0 * share * (tables + edges)
    }

    pub(super) fn weight_bytes(&self) -> f64 {
        let design = self.settings.filled();
        let (width, copies) = (design.width() as f64, (1 + design.order) as f64);
        let hidden = (1.0 + self.relations as f64) * width;
        4.0 * copies * width * (self.inputs as f64 + hidden * design.layers as f64 + self.outputs as f64)
    }

    /// The columns of its features.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The labels that it tells apart.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// How its features are scaled.
    pub fn scaling(&self) -> Scaling {
        self.settings.filled().scaling
    }

    /// The same, with exactly so many epochs.
    #[must_use]
    pub fn with_epochs(&self, epochs: usize) -> Self {
        Self { settings: self.settings.clone().epochs(epochs).patience(0), ..self.clone() }
    }

    /// Fails unless this, which may come from a file, is a network for the task that fits in memory.
    pub(super) fn check_stored(&self, tasks: &[Task]) -> Result<(), Error> {
        let is_whole = |name: &String| self.settings.given().contains_key(name);
        let fits = tasks.contains(&self.task) && self.task.architectures().contains(&self.architecture);
        if !fits
            || self.inputs.min(self.outputs) == 0
            || (self.architecture == Rgcn) != (self.relations > 0)
            || !["dim", "layers"].map(String::from).iter().all(is_whole)
        {
            return Err(Error::WeightsDiffer("the header".into()));
        }
        self.task.check(self.architecture, &self.settings)?;
        Ok(check_memory(2.0 * self.weight_bytes(), "open it on a larger one")?)
    }
}

impl Design {
    /// The columns of a hidden layer.
    pub fn width(&self) -> usize {
        self.dim * self.heads.max(1)
    }

    /// How many hops away a node can still matter.
    pub fn reach(&self, architecture: Architecture) -> usize {
        match architecture {
            Mlp => 0,
            Cheb => self.layers * self.order,
            Appnp => self.hops,
            Ppnp => (16.0 / self.alpha) as usize,
            Gcn | Gat | Sage | Gcnii | Gin | Deep | Rgcn | Custom(_) => self.layers,
        }
    }
}
