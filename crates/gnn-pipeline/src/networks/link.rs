//! Link prediction, tested on edges that the encoder and the heuristics never see.

use std::time::Instant;

use gnn_data::{NodeData, Shares};
use gnn_eval::{Metrics, auc, average_precision};
use gnn_graph::{Graph, Parallel, Seed, Similarity, SimilarityMatrix, draw_non_edges};
use gnn_models::Scaling;
use gnn_models::networks::{Facts, LinkExamples, NodeModel, Nodes, ResolvedNetwork, Scaler, Task, fit_links};
use rand::seq::SliceRandom;

use super::node_classifier::features_or_identity;
use super::report::Tested;
use super::runs::Meter;
use super::{LinkScorer, NetworkJob, NetworkReport};
use crate::error::refuse_if;
use crate::{Error, Observer};

const HEURISTICS: [(&str, Similarity); 4] = [
    ("common-neighbors", Similarity::CommonNeighbours),
    ("jaccard", Similarity::Jaccard),
    ("adamic-adar", Similarity::AdamicAdar),
    ("resource-allocation", Similarity::ResourceAllocation),
];

/// Edges, and as many pairs without one.
type HeldOut = [Vec<(u32, u32)>; 2];

struct EdgeSplit {
    train: Graph,
    valid: HeldOut,
    test: HeldOut,
}

impl EdgeSplit {
    /// Of an undirected graph without self-loops. One edge always stays for training.
    fn new(
        graph: &Graph,
        sides: Option<&[bool]>,
        shares: Shares,
        seed: Seed,
    ) -> Result<Self, gnn_graph::Error> {
        let (mut edges, mut random) = (graph.to_edge_list(), seed.random());
        let count = |share: f64| (share * graph.edges() as f64).round() as usize;
        let tested = count(shares.test()).min(graph.edges() - 1);
        let held = (tested + count(shares.valid())).min(graph.edges() - 1);
        let (mut order, mut is_held) = (Vec::from_iter(0..graph.edges()), vec![false; graph.edges()]);
        let (chosen, ends) = (
            order.partial_shuffle(&mut random, held).0,
            Vec::from_iter(edges.iter().map(|(from, to, _)| (from, to))),
        );
        chosen.iter().for_each(|&edge| is_held[edge] = true);
        edges.retain(|edge, _, _| !is_held[edge]);
        let mut test = [
            chosen.iter().map(|&edge| ends[edge]).collect(),
            draw_non_edges(graph, sides, held, &mut random)?,
        ];
        let valid = test.each_mut().map(|pairs: &mut Vec<_>| pairs.split_off(tested));
        Ok(Self { train: edges.to_graph(Parallel::Once)?, valid, test })
    }

    fn judge(
        &self,
        score: impl Fn(&[(u32, u32)]) -> Result<Vec<f64>, gnn_graph::Error>,
    ) -> Result<Metrics, Error> {
        let (positives, negatives, mut metrics) =
            (score(&self.test[0])?, score(&self.test[1])?, Metrics::default());
        if !positives.is_empty() {
            metrics.set("auc", auc(&positives, &negatives));
            metrics.set("ap", average_precision(&positives, &negatives));
        }
        Ok(metrics)
    }
}

impl NetworkJob {
    /// Learns which nodes an undirected graph joins, and tests on held-out edges beside as many other pairs. If it was
    /// read as bipartite, every pair has a node of each side.
    pub fn link(
        &self,
        data: &NodeData,
        mut observer: impl Observer + Send,
    ) -> Result<(LinkScorer, NetworkReport), Error> {
        let (architecture, started, file) = (self.check(Task::Links)?, Instant::now(), &data.sources()[0]);
        refuse_if(
            data.graph().is_directed(),
            "an inner product scores both directions alike; leave out `directed`",
        )?;
        let (graph, features, sides) = (data.graph().simple()?, features_or_identity(data), data.sides());
        if graph.edges() == 0 {
            return Err(Error::about(
                file,
                "no edge joins two different nodes, so there is nothing to learn from",
            ));
        }
        let shares = self.shares.map_or_else(|| Shares::new(85.0, 5.0, 10.0), Ok)?;
        let (nodes, edges, inputs) = (graph.nodes(), graph.edges(), features.width());
        let facts = Facts {
            nodes,
            edges,
            inputs,
            scaling: data.features().map(Scaling::for_links),
            classes: 0,
            examples: edges,
        };
        let config = ResolvedNetwork::new(Task::Links, architecture, &self.settings, facts)
            .map_err(Error::of_settings)?;
        let scaler = Scaler::fit(config.scaling(), &features);

        let meter = Meter::new(&mut observer, self.backend, self.runs + usize::from(self.refit));
        let test = |at| {
            let started = Instant::now();
            let split = EdgeSplit::new(&graph, sides.as_deref(), shares, self.split_seed(at))
                .map_err(|cause| Error::about(file, format!("{cause}; hold out less with `shares`")))?;
            let (nodes, [edges, non_edges]) = (Nodes::new(&split.train, &features, &scaler), &split.valid);
            let valid = LinkExamples { edges, non_edges, sides: sides.as_deref() };
            let (model, history) =
                meter.train(self.seed.at(at as u64), |run| fit_links(&config, &nodes, valid, run))?;
            let (trained, vectors) = (started.elapsed().as_secs_f64(), model.outputs(&nodes)?);
            let metrics = split.judge(|pairs| Ok(NodeModel::pair_scores(&vectors, pairs)))?;
            let heuristic = |(name, similarity)| {
                let scores = SimilarityMatrix::new(&split.train, similarity)?;
                Ok::<_, Error>((name, split.judge(|pairs| scores.scores(pairs))?))
            };
            // The two sides of a bipartite graph never have a common neighbour.
            let baselines = HEURISTICS
                .into_iter()
                .filter(|_| sides.is_none())
                .map(heuristic)
                .collect::<Result<_, _>>()?;
            let (sizes, seconds) = (
                [split.train.edges(), edges.len(), split.test[0].len()],
                [trained, started.elapsed().as_secs_f64() - trained],
            );
            Ok((
                Tested { metrics, baselines, history, sizes, seconds },
                (at == 0 && !self.refit).then_some(vectors),
            ))
        };
        let (tests, vectors): (Vec<_>, Vec<_>) =
            meter.each(self.runs, config.training_bytes(facts), test)?.into_iter().unzip();
        let mut report = NetworkReport::new(&config, &tests, started.elapsed().as_secs_f64());
        let vectors = match vectors.into_iter().flatten().next() {
            Some(vectors) => vectors,
            None => {
                let (nodes, config) =
                    (Nodes::new(&graph, &features, &scaler), config.with_epochs(report.best_epoch));
                let valid = LinkExamples { sides: sides.as_deref(), ..LinkExamples::default() };
                meter
                    .train(self.seed.at(0), |run| fit_links(&config, &nodes, valid, run))?
                    .0
                    .outputs(&nodes)?
            }
        };
        report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate;
        Ok((LinkScorer::new(vectors, graph.pattern(), sides)?, report))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use gnn_graph::EdgeList;

    use super::*;

    fn cycle(nodes: u32) -> Graph {
        let mut edges = EdgeList::undirected();
        (0..nodes).for_each(|node| edges.push(node, (node + 1) % nodes));
        edges.to_graph(Parallel::Once).unwrap()
    }

    #[test]
    fn held_out_edges_leave_in_both_directions_and_non_edges_are_distinct() {
        let graph = cycle(5);
        for seed in 0..50 {
            let EdgeSplit { train, valid, test } =
                EdgeSplit::new(&graph, None, "20,40,40".parse().unwrap(), Seed::new(seed)).unwrap();
            assert_eq!([valid.each_ref().map(Vec::len), test.each_ref().map(Vec::len)], [[2; 2]; 2]);
            let [edges, non_edges] = [0, 1].map(|kind| {
                BTreeSet::from_iter(valid[kind].iter().chain(&test[kind]).map(|&(a, b)| (a.min(b), a.max(b))))
            });
            assert_eq!((edges.len(), non_edges.len(), train.edges(), train.nodes()), (4, 4, 1, 5));
            assert!(
                edges.iter().all(
                    |&(a, b)| graph.weight(a, b) == 1.0 && train.weight(a, b) + train.weight(b, a) == 0.0
                )
            );
            assert!(non_edges.iter().all(|&(a, b)| a != b && graph.weight(a, b) == 0.0));
        }
    }

    #[test]
    fn more_non_edges_than_there_are_is_an_error() {
        let error = EdgeSplit::new(&cycle(4), None, "20,40,40".parse().unwrap(), Seed::new(1)).err().unwrap();
        assert_eq!(error.to_string(), "3 pairs without an edge are needed, and the graph has 2");
    }
}
