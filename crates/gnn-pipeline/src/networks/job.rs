use gnn_data::Shares;
use gnn_graph::{Deadline, Seed, Similarity};
use gnn_models::layers::GraphLayer;
use gnn_models::networks::{Architecture, Task};
use gnn_models::{Backend, NetworkSettings};

use super::Balance;
use super::links::HEURISTICS;
use crate::error::{check_runs_and_folds, refuse_setting_if};
use crate::{Error, Job};

pub(super) const AUTO: &str = "auto";

/// What a job's model is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Choice {
    Auto,
    Network(Architecture),
    Heuristic(&'static str, Similarity),
}

/// Trains and tests a model on a graph: for [nodes](Self::classify), [links](Self::link) or
/// [whole graphs](Self::classify_graphs).
///
/// ```
/// use gnn_data::{GraphData, GraphOptions, Labels, NodeData, Source, TableOptions};
/// use gnn_pipeline::NetworkJob;
///
/// let club = Source::parse("@karate".as_ref())?;
/// let factions = Labels::read(&club, &TableOptions::default())?;
/// let data = NodeData::new(GraphData::read(&club, &GraphOptions::default())?, None, Some(&factions))?;
/// let (classifier, report) = NetworkJob::new("gcn").classify(&data, ())?;
/// assert!(report.metrics.get("accuracy") > Some(0.7));
/// let (label, _probability) = classifier.predict(&data)?.of(0)[0];
/// assert_eq!(classifier.classes().id(label), "Mr. Hi");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct NetworkJob {
    pub(crate) model: Option<String>,
    pub(crate) settings: NetworkSettings,
    pub(crate) seed: Seed,
    pub(super) backend: Backend,
    pub(super) deadline: Deadline,
    pub(super) runs: usize,
    pub(super) folds: Option<usize>,
    pub(super) shares: Option<Shares>,
    pub(super) refit: bool,
    pub(super) mlp_baseline: bool,
    pub(super) attributes: Option<bool>,
    pub(super) regression: bool,
    pub(super) balance: Balance,
    /// For a search of settings, which must not see the test.
    pub(crate) only_validates: bool,
}

/// A job for `auto`, or if it is given [settings](Self::settings), for `gcn`, or `gin` on whole graphs.
impl Default for NetworkJob {
    fn default() -> Self {
        Self { model: None, ..Self::new(AUTO) }
    }
}

impl NetworkJob {
    /// A job for `auto`, `gcn`, `gat` or `sage`; for nodes and links also `mlp`, `cheb`, `ppnp`, `appnp` or `gcnii`; for nodes also
    /// `deep` or `rgcn`; for links also `common-neighbors`, `jaccard`, `adamic-adar` or `resource-allocation`; for whole graphs
    /// also `gin`.
    pub fn new(model: impl Into<String>) -> Self {
        Self {
            model: Some(model.into()),
            settings: NetworkSettings::default(),
            seed: Seed::new(Job::SEED),
            backend: Backend::default(),
            deadline: Deadline::default(),
            runs: 1,
            folds: None,
            shares: None,
            refit: true,
            mlp_baseline: true,
            attributes: None,
            regression: false,
            balance: Balance::default(),
            only_validates: false,
        }
    }

    /// Adds a network of your own layer for the rest of this process, so that all three tasks take its name, with the defaults of
    /// `sage`. A process that opens a saved one has to call this too. Fails if the name is taken.
    pub fn register<L: GraphLayer>() -> Result<(), Error> {
        Architecture::register::<L>().map_err(Error::of_settings)
    }

    /// Settings in place of the model's published ones.
    pub fn settings(self, settings: NetworkSettings) -> Self {
        Self { settings, ..self }
    }

    /// The source of every random choice.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// Where training runs.
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Shortens training, and leaves out recipes of `auto` or the final fit, if that is needed to end by then. The result then depends
    /// on the machine's speed.
    pub fn deadline(self, deadline: Deadline) -> Self {
        Self { deadline, ..self }
    }

    /// Repeats the test with so many seeds, each with a split of its own unless one is given.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// Tests nodes or graphs on each of so many stratified folds. Graphs have 10 by default.
    pub fn folds(self, folds: usize) -> Self {
        Self { folds: Some(folds), ..self }
    }

    /// The shares for training, validation and test: by default 60,20,20 of the labelled nodes, or 85,5,10 of the edges.
    pub fn shares(self, shares: Shares) -> Self {
        Self { shares: Some(shares), ..self }
    }

    /// Whether the model that comes back learns again from everything, as by default, or is that of the first test. With
    /// a given split it is always the latter.
    pub fn refit(self, refit: bool) -> Self {
        Self { refit, ..self }
    }

    /// Whether labels of nodes are also learnt without the graph, to compare with; they are by default.
    pub fn mlp_baseline(self, mlp_baseline: bool) -> Self {
        Self { mlp_baseline, ..self }
    }

    /// Whether whole graphs are classified from their nodes' attributes too. By default they are, if they have any.
    pub fn attributes(self, attributes: bool) -> Self {
        Self { attributes: Some(attributes), ..self }
    }

    /// Whether the labels of nodes or graphs are numbers to estimate, and not classes.
    pub fn regression(self, regression: bool) -> Self {
        Self { regression, ..self }
    }

    /// When every class counts equally in training, however rare it is.
    pub fn balance(self, balance: Balance) -> Self {
        Self { balance, ..self }
    }

    /// Fails as the task would for these options, before any data is read.
    pub fn check(&self, task: Task) -> Result<(), Error> {
        self.choose(task).map(drop)
    }

    pub(crate) fn choose(&self, task: Task) -> Result<Choice, Error> {
        let (given, networks) = (self.settings.given(), task.architectures());
        let heuristics = HEURISTICS.into_iter().filter(|_| task == Task::Links);
        let mut known = vec![(AUTO.to_owned(), Choice::Auto)];
        known.extend(networks.iter().map(|&network| (network.to_string(), Choice::Network(network))));
        known.extend(heuristics.map(|(name, similarity)| (name.into(), Choice::Heuristic(name, similarity))));
        let (name, choice) = match &self.model {
            None => &known[usize::from(!given.is_empty())],
            Some(name) => known.iter().find(|known| known.0 == *name).ok_or_else(|| {
                let names = Vec::from_iter(known.iter().map(|known| &*known.0)).join(", ");
                Error::setting("model", format!("cannot be {name:?}: choose one of {names}"))
            })?,
        };
        match (choice, given.keys().next()) {
            (&Choice::Network(network), _) => {
                task.check(network, &self.settings).map_err(Error::of_settings)?
            }
            (_, Some(setting)) => return Err(Error::setting(setting, format!("is not a setting of {name}"))),
            (_, None) => {}
        }
        refuse_setting_if(
            self.regression && self.balance == Balance::Always,
            "balance",
            "is for classes, and a regression has none",
        )?;
        check_runs_and_folds(self.runs, self.folds)?;
        refuse_setting_if(
            self.folds.is_some() && task == Task::Links,
            "folds",
            "is not for links, which are tested on shares of the edges",
        )?;
        let has_folds = self.folds.is_some() || task == Task::Graphs;
        refuse_setting_if(has_folds && self.shares.is_some(), "shares", "cannot be used with folds")?;
        Ok(*choice)
    }

    /// The seed of a run's split.
    pub(super) fn split_seed(&self, run: usize) -> Seed {
        self.seed.named("split").at(run as u64)
    }
}
