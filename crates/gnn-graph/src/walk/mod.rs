//! Random walks. A walk is a function of the graph, its start and a seed, so none needs to be stored.

mod steps;

use std::borrow::Cow;

use rand::RngExt;

use crate::{Error, Graph, Hop, Seed, TypedGraph};
use steps::Bias;
pub(crate) use steps::Steps;

/// Makes random walks, which follow edges in proportion to their weights and end early at a dead end.
///
/// ```
/// use gnn_graph::{EdgeList, Parallel, Seed, Walker};
///
/// let mut edges = EdgeList::directed();
/// edges.push(0, 1);
/// let graph = edges.to_graph(Parallel::Once)?;
/// let mut walk = Vec::new();
/// Walker::new(&graph).second_order(0.25, 4.0)?.walk(0, 5, Seed::new(1), &mut walk);
/// assert_eq!(walk, [0, 1]);
/// # Ok::<(), gnn_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Walker<'a> {
    /// The graph of each step, in a cycle.
    hops: Vec<Steps<'a>>,
    follows_meta_path: bool,
    bias: Option<Bias>,
    restart: f64,
}

impl<'a> Walker<'a> {
    /// Walks whose every step depends on the current node alone, as in DeepWalk.
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            hops: vec![Steps::new(Cow::Borrowed(graph))],
            follows_meta_path: false,
            bias: None,
            restart: 0.0,
        }
    }

    /// Walks that take these hops in turn, over and over (Dong, Chawla and Swami, 2017).
    pub fn meta_path(graph: &TypedGraph, hops: &[Hop]) -> Result<Self, Error> {
        if !(1..=32).contains(&hops.len()) {
            return Err(Error::setting("metapath", "must have between 1 and 32 steps"));
        }
        let hops = hops.iter().map(|&hop| Ok(Steps::new(Cow::Owned(graph.relation(hop)?))));
        Ok(Self {
            hops: hops.collect::<Result<_, Error>>()?,
            follows_meta_path: true,
            bias: None,
            restart: 0.0,
        })
    }

    /// node2vec's walks (Grover and Leskovec, 2016). After a step from t, the weight of the edge back to t is
    /// divided by `p`, and that of an edge to a node that t has no edge to by `q`.
    pub fn second_order(self, p: f64, q: f64) -> Result<Self, Error> {
        Error::check_range("p", p, 1e-6..=1e6)?;
        Error::check_range("q", q, 1e-6..=1e6)?;
        let bias = ((p, q) != (1.0, 1.0)).then_some(Bias { back: p.recip(), outward: q.recip() });
        if bias.is_some() && self.follows_meta_path {
            return Err(Error::setting("metapath", "cannot go with `p` or `q`"));
        }
        Ok(Self { bias, ..self })
    }

    /// Walks that jump back to their start with this chance at each step, and always from a dead end.
    pub fn restart(self, chance: f64) -> Result<Self, Error> {
        Error::check_range("restart", chance, 0.0..=1.0)?;
        Ok(Self { restart: chance, ..self })
    }

    /// The number of nodes in the graph.
    pub fn nodes(&self) -> usize {
        self.hops[0].graph.nodes()
    }

    /// The nodes that walks start from: all of them, or those where a meta-path's first hop can be taken.
    pub fn starts(&self) -> Vec<u32> {
        let can_start =
            |&node: &u32| !self.follows_meta_path || !self.hops[0].graph.neighbours(node).is_empty();
        (0..self.nodes() as u32).filter(can_start).collect()
    }

    /// For each node, the weight of the edges at either end of it that walks can take.
    pub fn degrees(&self) -> Vec<f64> {
        let mut degrees = vec![0.0; self.nodes()];
        for Steps { graph, .. } in &self.hops {
            degrees.iter_mut().zip(graph.degrees()).for_each(|(sum, degree)| *sum += degree);
            for node in (0..self.nodes() as u32).filter(|_| graph.is_directed()) {
                graph
                    .weighted_neighbours(node)
                    .for_each(|(to, weight)| degrees[to as usize] += f64::from(weight));
            }
        }
        degrees
    }

    /// Replaces `walk` by a walk of up to `length` nodes, of which `start` is the first.
    pub fn walk(&self, start: u32, length: usize, seed: Seed, walk: &mut Vec<u32>) {
        let mut random = seed.random();
        let (mut previous, mut node, mut hop) = (None, start, 0);
        walk.clear();
        walk.extend((length > 0).then_some(start));
        while walk.len() < length {
            let next = match (self.bias, previous) {
                _ if self.restart > 0.0 && random.random_bool(self.restart) => None,
                (Some(bias), Some(previous)) => {
                    self.hops[hop].second_order(previous, node, bias, &mut random)
                }
                _ => self.hops[hop].first_order(node, &mut random),
            };
            (previous, node, hop) = match next {
                Some(next) => (Some(node), next, if hop + 1 == self.hops.len() { 0 } else { hop + 1 }),
                None if self.restart > 0.0 && !self.hops[0].graph.neighbours(start).is_empty() => {
                    (None, start, 0)
                }
                None => return,
            };
            walk.push(node);
        }
    }
}
