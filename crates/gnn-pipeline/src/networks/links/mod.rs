//! Link prediction, tested on edges that neither the model nor the heuristics see.

mod held_out;
mod products;
mod scorer;

use std::borrow::Cow;
use std::time::Instant;

use gnn_data::{IdMap, NodeData, Shares};
use gnn_embed::links::{Content, LinkTrees};
use gnn_eval::Metrics;
use gnn_graph::{Csr, Deadline, FeatureMatrix, Graph, Similarity};
use gnn_models::Scaling;
use gnn_models::networks::{
    Facts, History, LinkExamples, Nodes, ResolvedNetwork, Run, Scaler, Task, fit_links,
};
use held_out::{EdgeSplit, changed, distinct};
pub use scorer::LinkScorer;
use scorer::Scores;
use serde_json::Map;

use super::blend::Vote;
use super::goal::Decoder;
use super::job::AUTO;
use super::learner::Learner;
use super::predictions::Verdict;
use super::predictor::Predictor;
use super::report::Tested;
use super::runs::{Meter, within_time};
use super::schema::Schema;
use super::stored::Stored;
use super::timing::{BEFORE_LISTING, LINK_TREES, TRAINING, end_of_tests};
use super::{Choice, NetworkJob, NetworkReport, Selection, Tried};
use crate::error::refuse_if;
use crate::{Error, Observer};

/// `auto` falls back on the last.
pub(super) const HEURISTICS: [(&str, Similarity); 4] = [
    ("common-neighbors", Similarity::CommonNeighbours),
    ("jaccard", Similarity::Jaccard),
    ("adamic-adar", Similarity::AdamicAdar),
    ("resource-allocation", Similarity::ResourceAllocation),
];
/// With more edges than this, the trees of the first test have seen enough of them.
const MOST_REFITTED: usize = 500_000;

/// A graph and its features, as a model of links takes them.
struct Setting<'a> {
    /// Without self-loops, or the edges of a test file.
    graph: Graph,
    sides: Option<Vec<bool>>,
    /// For a network.
    features: Cow<'a, FeatureMatrix>,
    /// For trees.
    content: Option<Content>,
    file: &'a str,
}

/// A model, with its scores on the graph that it is tested on.
struct Fitted {
    /// `None` for a heuristic.
    learner: Option<Learner>,
    scores: Scores,
    history: History,
    selection: Option<Selection>,
}

impl<'a> Setting<'a> {
    fn new(data: &'a NodeData, schema: &Schema, is_network: bool) -> Result<Self, Error> {
        refuse_if(
            data.graph().is_directed(),
            "both directions of a pair get the same score; leave out `directed`",
        )?;
        let (graph, file) = (data.graph().simple()?, &data.sources()[0]);
        let problem = match graph.edges() {
            0 => "no edge joins two different nodes",
            _ => "every edge is also in `test`",
        };
        let graph = data
            .test_edges()
            .map_or_else(|| Ok(graph.clone().into_owned()), |test| changed(&graph, test, &[]))?;
        if graph.edges() == 0 {
            return Err(Error::about(file, format!("{problem}, so there is nothing to learn from")));
        }
        let none = || {
            Cow::Owned(FeatureMatrix::Sparse(Csr::from_rows(0, std::iter::empty::<std::iter::Empty<_>>())))
        };
        let (features, content) = match (is_network, schema.has_features()) {
            (true, _) => (schema.features(data)?, None),
            (false, true) => (none(), Some(Content::new(&*schema.features(data)?))),
            (false, false) => (none(), None),
        };
        // Columns that only happen to share no node are not two sides if a test edge says otherwise.
        let crosses = |sides: &Vec<bool>| {
            data.test_edges()
                .unwrap_or_default()
                .iter()
                .all(|&(one, other)| sides[one as usize] != sides[other as usize])
        };
        Ok(Self { graph, sides: data.sides().filter(crosses), features, content, file })
    }

    fn heuristic(&self, similarity: Similarity) -> Result<Similarity, Error> {
        let problem = "the graph has two sides, whose nodes never have a common neighbour; use `model=auto`";
        self.sides.is_none().then_some(similarity).ok_or_else(|| Error::about(self.file, problem))
    }

    /// They give up for lack of time only where a heuristic can take their place.
    fn fit_trees(&self, graph: &Graph, run: Run) -> Result<LinkTrees, Error> {
        let (sides, content) = (self.sides.as_deref(), self.content.as_ref());
        Ok(LinkTrees::fit(graph, sides, content, run.seed, run.watch(), sides.is_none())?)
    }

    fn fit_network(
        &self,
        config: &ResolvedNetwork,
        graph: &Graph,
        [edges, non_edges]: [&[(u32, u32)]; 2],
        run: Run,
    ) -> Result<Fitted, Error> {
        let (scaler, sides) = (Scaler::fit(config.scaling(), &self.features), self.sides.as_deref());
        let nodes = Nodes::new(graph, &self.features, &scaler);
        let (model, history) = fit_links(config, &nodes, LinkExamples { edges, non_edges, sides }, run)
            .map_err(Error::of_settings)?;
        let scores = Scores::of_network(&model, &nodes, graph, sides)?;
        Ok(Fitted {
            learner: Some(Learner::OfNodes(config.clone(), scaler, model)),
            scores,
            history,
            selection: None,
        })
    }

    /// The trees, unless resource allocation is clearly better on validation. The choice is tested on the `known` graph.
    fn fit_auto(&self, split: &EdgeSplit, known: &Graph, run: Run) -> Result<Fitted, Error> {
        let (sides, content, (name, heuristic)) =
            (self.sides.as_deref(), self.content.as_ref(), HEURISTICS[3]);
        let for_trees = Run { deadline: run.deadline.share(LINK_TREES), ..run };
        let (trees, shortened) = within_time(for_trees, |run| self.fit_trees(&split.train, run))?;
        let exam = split.exam(false, sides, run.seed);
        let validated = |trees: &LinkTrees| {
            exam.judge(&Scores::of_trees(trees.clone(), &split.train, sides, content)?, &[])
        };
        let of_trees = trees.as_ref().map(validated).transpose()?;
        let of_heuristic = sides
            .is_none()
            .then(|| exam.judge(&Scores::Heuristic(heuristic, split.train.clone()), &[]))
            .transpose()?;
        let mrr = |metrics: &Option<Metrics>| metrics.as_ref()?.get("mrr");
        let margin = 0.5 / (split.valid[0].len() as f64).sqrt();
        let lead = mrr(&of_heuristic).zip(mrr(&of_trees)).map(|(own, other)| own - other);
        let trees = trees.filter(|_| lead.is_none_or(|lead| lead <= margin));
        let tried = |name: &str, metrics: &Option<Metrics>, is_chosen: bool| Tried {
            name: name.into(),
            validation: mrr(metrics),
            dropped: metrics.is_none(),
            share: f64::from(is_chosen),
            ..Tried::default()
        };
        let mut recipes = vec![Tried { shortened, ..tried("trees", &of_trees, trees.is_some()) }];
        recipes.extend(sides.is_none().then(|| tried(name, &of_heuristic, trees.is_none())));
        let (learner, scores, metrics) = match trees {
            Some(trees) => (
                Some(Learner::Trees(Vec::new(), trees.0.clone())),
                Scores::of_trees(trees, known, sides, content)?,
                of_trees,
            ),
            None => (None, Scores::Heuristic(heuristic, known.clone()), of_heuristic),
        };
        Ok(Fitted {
            learner,
            scores,
            history: History { validation: metrics.and_then(|own| own.get("auc")), ..History::default() },
            selection: Some(Selection { recipes, ..Selection::default() }),
        })
    }
}

impl NetworkJob {
    /// Learns which nodes an undirected graph joins, and tests on held-out edges, or on those of its test file. If it has
    /// [two sides](NodeData::sides), every pair has a node of each.
    pub fn link(
        &self,
        data: &NodeData,
        mut observer: impl Observer + Send,
    ) -> Result<(LinkScorer, NetworkReport), Error> {
        let (choice, started, mut schema) =
            (self.choose(Task::Links)?, Instant::now(), Schema::of(data, None)?);
        let setting = Setting::new(data, &schema, matches!(choice, Choice::Network(_)))?;
        let (graph, sides, given) =
            (&setting.graph, setting.sides.as_deref(), data.test_edges().map(distinct));
        let shares = self.shares.map_or_else(|| Shares::new(85.0, 5.0, 10.0), Ok)?;
        let facts = Facts {
            nodes: graph.nodes(),
            edges: graph.edges(),
            inputs: setting.features.width(),
            scaling: schema.scaling(&setting.features, Scaling::for_links),
            examples: graph.edges(),
            ..Facts::default()
        };
        let (name, config) = match choice {
            Choice::Auto => (AUTO.into(), None),
            Choice::Heuristic(name, similarity) => {
                setting.heuristic(similarity).map(|_| (name.into(), None))?
            }
            Choice::Network(network) => {
                let config = ResolvedNetwork::new(Task::Links, network, &self.settings, facts)
                    .map_err(Error::of_settings)?;
                (network.to_string(), Some(config))
            }
        };

        let meter = Meter::new(&mut observer, self.backend, self.runs + usize::from(self.refit));
        let test = |at: usize, deadline: Deadline| {
            let (started, seed) = (Instant::now(), self.split_seed(at));
            let mut split =
                EdgeSplit::new(graph, sides, shares, given.as_deref(), seed).map_err(|cause| {
                    Error::about(setting.file, format!("{cause}; hold out less with `shares`"))
                })?;
            // A network keeps its validation edges out. The other models have no weights for nodes, so they can take them back.
            let unknown = if config.is_some() { &split.valid[0][..] } else { &[] };
            let known = changed(graph, &[&split.test[0][..], unknown].concat(), &[])?;
            // The test takes the rest of the time.
            let for_model = deadline.share(TRAINING);
            let fitted = meter.train(self.seed.at(at as u64), for_model, |run| match (choice, &config) {
                (_, Some(config)) => {
                    setting.fit_network(config, &split.train, split.valid.each_ref().map(Vec::as_slice), run)
                }
                (Choice::Heuristic(_, similarity), _) => Ok(Fitted {
                    learner: None,
                    scores: Scores::Heuristic(similarity, known.clone()),
                    history: History::default(),
                    selection: None,
                }),
                _ => setting.fit_auto(&split, &known, run),
            })?;
            let (trained, unknown) = (started.elapsed().as_secs_f64(), unknown.to_vec());
            if self.only_validates {
                split.test = Default::default();
            }
            let exam = split.exam(true, sides, seed);
            let verdict = Verdict { metrics: exam.judge(&fitted.scores, &unknown)?, labels: Vec::new() };
            // The two sides of a bipartite graph never have a common neighbour.
            let others = HEURISTICS.into_iter().filter(|other| sides.is_none() && other.0 != name);
            let baselines = others.map(|(name, similarity)| {
                Ok((name, exam.judge(&Scores::Heuristic(similarity, known.clone()), &unknown)?))
            });
            let baselines = baselines.collect::<Result<_, Error>>()?;
            let sizes = [split.train.edges(), split.valid[0].len(), split.test[0].len()];
            let seconds = [trained, started.elapsed().as_secs_f64() - trained];
            let Fitted { learner, scores, history, selection } = fitted;
            let kept = (at == 0).then(|| (learner, selection, config.is_some().then_some(scores)));
            Ok((Tested { verdict, baselines, history, sizes, seconds }, kept))
        };
        let bytes =
            config.as_ref().map_or(2000.0 * facts.nodes as f64, |config| config.training_bytes(facts));
        let for_tests = end_of_tests(self.deadline, self.runs, self.refit, config.is_none());
        let (tests, kept): (Vec<_>, Vec<_>) =
            meter.each(self.runs, bytes, for_tests, test)?.into_iter().unzip();
        let settings = config.as_ref().map_or_else(Map::new, |config| config.settings.given());
        let mut report = NetworkReport::new(name.clone(), settings, &tests, started.elapsed().as_secs_f64());
        let (mut learner, selection, mut scores) =
            kept.into_iter().flatten().next().expect("there is a first test");
        report.selection = selection;
        meter.after_tests(&report.metrics);
        let (seed, deadline, tested) =
            (self.seed.at(0), self.deadline.share(BEFORE_LISTING), tests[0].seconds[0]);
        let refitted = match &config {
            Some(config) if self.refit => {
                let (config, repeated) =
                    (config.with_epochs(report.best_epoch), report.best_epoch as f64 / report.epochs as f64);
                let fit = |run: Run| setting.fit_network(&config, graph, [&[], &[]], run);
                meter
                    .final_fit(seed, deadline, TRAINING * repeated * tested, fit)?
                    .map(|own| (own.learner, Some(own.scores)))
            }
            None if self.refit && learner.is_some() && graph.edges() <= MOST_REFITTED => {
                let trees = meter
                    .final_fit(seed, deadline, LINK_TREES * tested, |run| setting.fit_trees(graph, run))?;
                trees.map(|trees| (Some(Learner::Trees(Vec::new(), trees.0)), None))
            }
            _ => None,
        };
        meter.finish()?;
        if let Some(refitted) = refitted {
            (learner, scores) = refitted;
        } else if let Some(Scores::Products(products)) = &mut scores {
            // A network that was not retrained still scores from the graph of its test, but must not list an edge of the whole one.
            *products =
                products::Products::new(products.vectors().clone(), graph.pattern(), setting.sides.clone())?;
        }
        if config.is_none() && !schema.has_features() {
            (schema.names, schema.width) = (Vec::new(), 0);
        }
        let predictor = Predictor {
            members: learner.into_iter().map(|learner| (Vote::ALONE, learner)).collect(),
            decoder: Decoder::default(),
        };
        let scorer =
            LinkScorer::new(Stored { name, classes: IdMap::new(), schema, predictor }, setting, scores)?;
        report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate;
        Ok((scorer, report))
    }
}
