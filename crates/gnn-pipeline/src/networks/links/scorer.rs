use std::path::Path;

use gnn_data::{NodeData, Shares};
use gnn_embed::links::{Content, LinkTrees, Structure};
use gnn_eval::Metrics;
use gnn_graph::{Deadline, Graph, Seed, Similarity, SimilarityMatrix};
use gnn_kernels::TopK;
use gnn_models::Backend;
use gnn_models::networks::{NodeModel, Nodes};
use gnn_recommend::Table;

use super::held_out::EdgeSplit;
use super::products::Products;
use super::{HEURISTICS, Setting};
use crate::Error;
use crate::networks::learner::{Learner, unfit};
use crate::networks::stored::{OF_LINKS, Stored};

/// A saved model must give the same scores each time, so its embeddings always start from this.
const EMBEDDING_SEED: u64 = 1;

/// A model at work on one graph, whose missing edges it scores.
pub struct LinkScorer {
    pub(super) stored: Stored,
    scores: Scores,
    graph: Graph,
    sides: Option<Vec<bool>>,
    vectors: Table,
}

/// The scores of a graph's pairs.
#[allow(clippy::large_enum_variant)]
pub(super) enum Scores {
    Products(Products),
    Trees(LinkTrees, Structure),
    Heuristic(Similarity, Graph),
}

impl Scores {
    pub fn of_trees(
        trees: LinkTrees,
        graph: &Graph,
        sides: Option<&[bool]>,
        content: Option<&Content>,
    ) -> Result<Self, Error> {
        let seed = Seed::new(EMBEDDING_SEED);
        Ok(Self::Trees(trees, Structure::new(graph.clone(), sides, content, seed, Deadline::default())?))
    }

    pub fn of_network(
        model: &NodeModel,
        nodes: &Nodes,
        graph: &Graph,
        sides: Option<&[bool]>,
    ) -> Result<Self, Error> {
        Ok(Self::Products(Products::new(model.outputs(nodes)?, graph.pattern(), sides.map(Vec::from))?))
    }

    pub fn of(&self, pairs: &[(u32, u32)]) -> Result<Vec<f64>, Error> {
        Ok(match self {
            Self::Products(products) => NodeModel::pair_scores(products.vectors(), pairs),
            Self::Trees(trees, structure) => trees.scores(structure, pairs),
            Self::Heuristic(similarity, graph) => SimilarityMatrix::new(graph, *similarity)?.scores(pairs)?,
        })
    }

    pub fn missing(&self, k: usize) -> Result<Vec<(u32, u32, f32)>, Error> {
        Ok(match self {
            _ if k == 0 => Vec::new(),
            Self::Products(products) => products.missing(k)?,
            Self::Trees(trees, structure) => trees.missing(structure, k),
            Self::Heuristic(similarity, graph) => SimilarityMatrix::new(graph, *similarity)?.missing(k),
        })
    }
}

impl LinkScorer {
    /// A model on the graph that it learnt from, or on any other. `scores` are its own there, if those are at hand.
    pub(super) fn new(stored: Stored, setting: Setting, scores: Option<Scores>) -> Result<Self, Error> {
        let Setting { graph, sides, features, content, .. } = &setting;
        let sides = sides.as_deref();
        let scores = match (scores, &stored.predictor.members[..]) {
            (Some(scores), _) => scores,
            (_, [(_, Learner::OfNodes(config, scaler, model))])
                if config.inputs() == features.width() && config.relations() == 0 =>
            {
                Scores::of_network(model, &Nodes::new(graph, features, scaler), graph, sides)?
            }
            (_, [(_, Learner::Trees(_, trees))]) if trees.fits(LinkTrees::features(content.is_some())) => {
                Scores::of_trees(LinkTrees(trees.clone()), graph, sides, content.as_ref())?
            }
            (_, []) => {
                let named = HEURISTICS.into_iter().find(|known| known.0 == stored.name);
                Scores::Heuristic(
                    setting.heuristic(named.map_or(Similarity::ResourceAllocation, |known| known.1))?,
                    graph.clone(),
                )
            }
            _ => return Err(unfit()),
        };
        let vectors = match &scores {
            Scores::Products(products) => products.vectors().clone(),
            Scores::Trees(_, structure) => {
                Table::new(structure.vectors().values().to_vec(), graph.nodes(), structure.vectors().width())?
            }
            Scores::Heuristic(..) => Table::new(Vec::new(), graph.nodes(), 0)?,
        };
        Ok(Self { stored, scores, graph: setting.graph, sides: setting.sides, vectors })
    }

    /// Reads what [`save`](Self::save) wrote, and puts it to work on a graph: the one that it learnt from, or any other with the same
    /// features. Only a network that learnt without features needs to know the nodes.
    pub fn open(path: impl AsRef<Path>, data: &NodeData, backend: Backend) -> Result<Self, Error> {
        let stored = Stored::open(path.as_ref(), OF_LINKS, backend)?;
        let is_network = matches!(stored.predictor.members[..], [(_, Learner::OfNodes(..))]);
        let setting = Setting::new(data, &stored.schema, is_network)?;
        Self::new(stored, setting, None)
    }

    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        Ok(gnn_recommend::archive::check_save(path.as_ref(), OF_LINKS.kind)?)
    }

    /// Writes the model, without its graph, whole or not at all. It replaces only an empty file or a predictor of links.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.stored.save(path.as_ref(), OF_LINKS)
    }

    /// The model's name, such as `auto`.
    pub fn name(&self) -> String {
        self.stored.name.clone()
    }

    /// A row for each node. A network's scores are their inner products; for a heuristic they have no columns.
    pub fn vectors(&self) -> &Table {
        &self.vectors
    }

    /// How well it finds these edges, and the number of them that its graph lacks. Only those count.
    pub fn evaluate(&self, edges: &[(u32, u32)], seed: Seed) -> Result<(Metrics, usize), Error> {
        gnn_graph::Error::check_nodes(edges.iter().map(|&(one, other)| one.max(other)), self.graph.nodes())?;
        let mut edges = super::held_out::distinct(edges);
        edges.retain(|&(one, other)| !self.graph.pattern().contains(one, other));
        let sides = self.sides.as_deref();
        let split = EdgeSplit::new(&self.graph, sides, Shares::new(1.0, 0.0, 0.0)?, Some(&edges), seed)?;
        Ok((split.exam(true, sides, seed).judge(&self.scores, &[])?, edges.len()))
    }

    /// The `k` likeliest missing edges of one node among all others, best first, as (other node, score).
    pub fn missing_at(&self, node: u32, k: usize) -> Result<Vec<(u32, f32)>, Error> {
        gnn_graph::Error::check_nodes([node], self.graph.nodes())?;
        let is_opposite = |other: u32| {
            self.sides.as_ref().is_none_or(|sides| sides[node as usize] != sides[other as usize])
        };
        let others = (0..self.graph.nodes() as u32).filter(|&other| {
            other != node && is_opposite(other) && !self.graph.pattern().contains(node, other)
        });
        let pairs = Vec::from_iter(others.map(|other| (node, other)));
        let mut best = Vec::from_iter(
            pairs.iter().zip(self.scores.of(&pairs)?).map(|(pair, score)| (pair.1, score as f32)),
        );
        best.retain(|&(_, score)| score > 0.0 || !matches!(self.scores, Scores::Heuristic(..)));
        best.sort_unstable_by(TopK::best_first);
        best.truncate(k);
        Ok(best)
    }

    /// The `k` likeliest missing edges of the whole graph, best first, each pair once, as (node, node, score).
    pub fn missing(&self, k: usize) -> Result<Vec<(u32, u32, f32)>, Error> {
        self.scores.missing(k)
    }
}
