//! Edges that a scorer never sees, and how well it finds them.

use std::collections::HashSet;

use gnn_data::Shares;
use gnn_eval::{Metrics, auc, average_precision, rank_among};
use gnn_graph::{Graph, Parallel, Seed, draw_non_edges};
use rand::seq::{IndexedRandom, SliceRandom};

use super::scorer::Scores;
use crate::Error;

/// The held-out edges that are ranked among their rivals.
const MOST_QUERIES: usize = 500;
/// A node with more candidates than twice this is ranked among so many near ones, and a sample of as many that stands for the rest.
const RIVALS: usize = 1000;
const HITS: f64 = 10.0;
const LISTED: usize = 100;
/// A list for the whole graph is judged up to so many paths of two steps.
const MOST_PATHS: usize = 200_000_000;

type Pair = (u32, u32);
/// Edges, and as many pairs without one.
pub(super) type HeldOut = [Vec<Pair>; 2];

pub(super) struct EdgeSplit {
    pub train: Graph,
    pub valid: HeldOut,
    pub test: HeldOut,
    /// With every edge.
    whole: Graph,
}

/// Held-out edges, each with the pairs that it competes with.
pub(super) struct Exam<'a> {
    pairs: &'a HeldOut,
    /// For each query its edge, and then the pairs of its first node with others.
    ranked: Vec<Pair>,
    /// For each query, how many candidates each of those rivals stands for.
    counts: Vec<Vec<f64>>,
    is_listed: bool,
}

/// The graph with some edges removed and others added.
pub(super) fn changed(graph: &Graph, removed: &[Pair], added: &[Pair]) -> Result<Graph, gnn_graph::Error> {
    let (mut edges, removed) = (graph.to_edge_list(), unordered(removed.iter().copied()));
    edges.retain(|_, from, to| !removed.contains(&(from, to)));
    for &(from, to) in added {
        edges.push(from, to);
    }
    edges.to_graph(Parallel::Once)
}

fn unordered(pairs: impl Iterator<Item = Pair>) -> HashSet<Pair> {
    pairs.map(|(one, other)| (one.min(other), one.max(other))).collect()
}

/// The distinct edges among these that join two nodes.
pub(super) fn distinct(pairs: &[Pair]) -> Vec<Pair> {
    let mut pairs = Vec::from_iter(unordered(pairs.iter().copied().filter(|(one, other)| one != other)));
    pairs.sort_unstable();
    pairs
}

impl EdgeSplit {
    /// Of an undirected graph without self-loops. One edge always stays for training. The test has the `given` edges, which the graph
    /// must lack, or else its share.
    pub fn new(
        graph: &Graph,
        sides: Option<&[bool]>,
        shares: Shares,
        given: Option<&[Pair]>,
        seed: Seed,
    ) -> Result<Self, gnn_graph::Error> {
        let (mut edges, mut random) = (graph.to_edge_list(), seed.random());
        let (count, most) =
            (|share: f64| (share * graph.edges() as f64).round() as usize, graph.edges().saturating_sub(1));
        let tested = if given.is_some() { 0 } else { count(shares.test()).min(most) };
        let held = (tested + count(shares.valid())).min(most);
        let (mut order, mut is_held) = (Vec::from_iter(0..graph.edges()), vec![false; graph.edges()]);
        let (chosen, ends) = (
            order.partial_shuffle(&mut random, held).0,
            Vec::from_iter(edges.iter().map(|(from, to, _)| (from, to))),
        );
        chosen.iter().for_each(|&edge| is_held[edge] = true);
        edges.retain(|edge, _, _| !is_held[edge]);
        let (given, whole) = (
            given.unwrap_or_default(),
            given.map_or_else(|| Ok(graph.clone()), |given| changed(graph, &[], given))?,
        );
        let mut test = [
            given.iter().copied().chain(chosen.iter().map(|&edge| ends[edge])).collect(),
            draw_non_edges(&whole, sides, given.len() + held, &mut random)?,
        ];
        let valid = test.each_mut().map(|pairs: &mut Vec<_>| pairs.split_off(given.len() + tested));
        Ok(Self { train: edges.to_graph(Parallel::Once)?, valid, test, whole })
    }

    /// Only the test's exam also judges a list for the whole graph.
    pub fn exam(&self, is_test: bool, sides: Option<&[bool]>, seed: Seed) -> Exam<'_> {
        let (pairs, mut random) =
            (if is_test { &self.test } else { &self.valid }, seed.named("rivals").random());
        let both_ways =
            Vec::from_iter(pairs[0].iter().flat_map(|&(one, other)| [(one, other), (other, one)]));
        let (mut ranked, mut counts, whole) = (Vec::new(), Vec::new(), &self.whole);
        let of_side = [false, true].map(|side| {
            Vec::from_iter(
                (0..whole.nodes() as u32)
                    .filter(|&node| sides.is_some_and(|sides| sides[node as usize]) == side),
            )
        });
        for &(node, partner) in both_ways.sample(&mut random, MOST_QUERIES) {
            let all = &of_side[usize::from(sides.is_some_and(|sides| sides[partner as usize]))];
            let is_open = |other: &u32| *other != node && !whole.pattern().contains(node, *other);
            let near = if all.len() > 2 * RIVALS {
                self.near(node, 2 + usize::from(sides.is_some()))
            } else {
                all.clone()
            };
            let near = Vec::from_iter(near.into_iter().filter(is_open));
            let open = all.len().saturating_sub(whole.neighbours(node).len() + usize::from(sides.is_none()));
            let drawn = all.sample(&mut random, if all.len() > 2 * RIVALS { RIVALS } else { 0 }).copied();
            let far =
                Vec::from_iter(drawn.filter(|other| is_open(other) && near.binary_search(other).is_err()));
            let each = open.saturating_sub(near.len()) as f64 / far.len() as f64;
            counts.push([vec![1.0; near.len()], vec![each; far.len()]].concat());
            ranked.extend([partner].into_iter().chain(near).chain(far).map(|other| (node, other)));
        }
        let paths: usize =
            (0..whole.nodes() as u32).map(|node| 1000 + whole.neighbours(node).len().pow(2)).sum();
        Exam { pairs, ranked, counts, is_listed: is_test && paths <= MOST_PATHS }
    }

    /// Some of the nodes in which walks of so many steps end, in rising order.
    fn near(&self, node: u32, steps: usize) -> Vec<u32> {
        (0..steps).fold(vec![node], |reached, _| {
            let mut next = Vec::from_iter(
                reached.iter().flat_map(|&from| self.train.neighbours(from)).copied().take(RIVALS),
            );
            next.sort_unstable();
            next.dedup();
            next
        })
    }
}

impl Exam<'_> {
    /// `unknown` are edges that the scorer was not given, and that count as neither right nor wrong in a list.
    pub fn judge(&self, scores: &Scores, unknown: &[Pair]) -> Result<Metrics, Error> {
        let ([edges, others], mut metrics) = (self.pairs, Metrics::default());
        if edges.is_empty() {
            return Ok(metrics);
        }
        let (positives, negatives) = (scores.of(edges)?, scores.of(others)?);
        metrics.set("auc", auc(&positives, &negatives));
        metrics.set("ap", average_precision(&positives, &negatives));
        let mut ranked = scores.of(&self.ranked)?.into_iter();
        let rank = |counts: &Vec<f64>| {
            let own = ranked.next().expect("each query starts with its edge");
            rank_among(own, counts.iter().zip(&mut ranked).map(|(&count, rival)| (rival, count)))
        };
        let ranks = Vec::from_iter(self.counts.iter().map(rank));
        let mean = |of: fn(f64) -> f64| ranks.iter().copied().map(of).sum::<f64>() / ranks.len() as f64;
        metrics.set(format!("hits@{HITS}"), mean(|rank| f64::from(rank <= HITS)));
        metrics.set("mrr", mean(f64::recip));
        if self.is_listed {
            let [right, unknown] = [&edges[..], unknown].map(|pairs| unordered(pairs.iter().copied()));
            let listed = scores
                .missing(LISTED + unknown.len())?
                .into_iter()
                .map(|(one, other, _)| (one.min(other), one.max(other)));
            let found = listed
                .filter(|pair| !unknown.contains(pair))
                .take(LISTED)
                .filter(|pair| right.contains(pair));
            metrics.set(format!("precision@{LISTED}"), found.count() as f64 / LISTED as f64);
        }
        Ok(metrics)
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
            let EdgeSplit { train, valid, test, .. } =
                EdgeSplit::new(&graph, None, "20,40,40".parse().unwrap(), None, Seed::new(seed)).unwrap();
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
        let error =
            EdgeSplit::new(&cycle(4), None, "20,40,40".parse().unwrap(), None, Seed::new(1)).err().unwrap();
        assert_eq!(error.to_string(), "3 pairs without an edge are needed, and the graph has 2");
    }
}
