use std::str::FromStr;

use crate::{Error, Graph, Pattern};

/// How several edges between the same two nodes become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Parallel {
    /// They count once, with their largest weight.
    Once,
    /// Their weights add up; an edge without a weight has 1.
    Sum,
}

impl FromStr for Parallel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "once" => Ok(Self::Once),
            "sum" => Ok(Self::Sum),
            _ => Err(Error::Input("choose once or sum".into())),
        }
    }
}

/// Edges in the order given (COO), parallel ones included. Nodes are numbered from 0.
///
/// ```
/// use gnn_graph::{EdgeList, Parallel};
///
/// let mut edges = EdgeList::undirected();
/// edges.push(0, 1);
/// edges.push_weighted(1, 0, 2.5)?;
/// let graph = edges.to_graph(Parallel::Sum)?;
/// assert_eq!((graph.nodes(), graph.edges(), graph.weight(0, 1)), (2, 1, 3.5));
/// # Ok::<(), gnn_graph::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct EdgeList {
    nodes: usize,
    directed: bool,
    ends: Vec<(u32, u32)>,
    weights: Option<Vec<f32>>,
}

impl EdgeList {
    /// A list whose edges lead both ways.
    pub fn undirected() -> Self {
        Self::new(false)
    }

    /// A list whose edges lead from their first node to their second.
    pub fn directed() -> Self {
        Self::new(true)
    }

    pub(crate) fn new(directed: bool) -> Self {
        Self { nodes: 0, directed, ends: Vec::new(), weights: None }
    }

    /// The same list with these edges in place of its own. Fails unless there is a [valid](Self::check_weight) weight for each,
    /// or none at all.
    pub fn with_edges(self, ends: Vec<(u32, u32)>, weights: Option<Vec<f32>>) -> Result<Self, Error> {
        if weights.as_ref().is_some_and(|weights| weights.len() != ends.len()) {
            return Err(Error::Input("each edge needs one weight".into()));
        }
        weights.iter().flatten().try_for_each(|&weight| Self::check_weight(weight.into()).map(drop))?;
        let nodes = ends.iter().map(|&(from, to)| from.max(to)).max().map_or(0, |last| last as usize + 1);
        Ok(Self { nodes: self.nodes.max(nodes), ends, weights, ..self })
    }

    /// A weight as it is stored. Fails unless it is 0, or between 1e-30 and 1e30.
    #[inline]
    pub fn check_weight(weight: f64) -> Result<f32, Error> {
        if weight == 0.0 || (1e-30..=1e30).contains(&(weight as f32)) {
            return Ok(weight as f32);
        }
        let problem = if weight < 0.0 { "is negative" } else { "is neither 0 nor between 1e-30 and 1e30" };
        Err(Error::Input(format!("the weight {weight:?} {problem}")))
    }

    /// Makes sure that there are at least so many nodes, with or without edges.
    pub fn include_nodes(&mut self, nodes: usize) {
        self.nodes = self.nodes.max(nodes);
    }

    /// Adds an edge of weight 1.
    #[inline]
    pub fn push(&mut self, from: u32, to: u32) {
        self.push_unchecked(from, to, 1.0);
    }

    /// Adds an edge with a [valid](Self::check_weight) weight. One of weight 0 only names its nodes.
    pub fn push_weighted(&mut self, from: u32, to: u32, weight: f32) -> Result<(), Error> {
        Self::check_weight(weight.into())?;
        self.weights.get_or_insert_with(|| vec![1.0; self.ends.len()]);
        self.push_unchecked(from, to, weight);
        Ok(())
    }

    #[inline]
    pub(crate) fn push_unchecked(&mut self, from: u32, to: u32, weight: f32) {
        if weight != 1.0 || self.weights.is_some() {
            self.weights.get_or_insert_with(|| vec![1.0; self.ends.len()]).push(weight);
        }
        self.include_nodes(from.max(to) as usize + 1);
        self.ends.push((from, to));
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// Whether edges lead one way only.
    pub fn is_directed(&self) -> bool {
        self.directed
    }

    /// Whether any edge was given a weight.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// Each edge's nodes and weight.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (u32, u32, f32)> + Clone + '_ {
        let weight = |edge: usize| self.weights.as_ref().map_or(1.0, |weights| weights[edge]);
        self.ends.iter().enumerate().map(move |(edge, &(from, to))| (from, to, weight(edge)))
    }

    /// Keeps the edges for which `keep(position, from, to)` holds, and every node.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, u32, u32) -> bool) {
        let mut kept = 0;
        for edge in 0..self.ends.len() {
            if keep(edge, self.ends[edge].0, self.ends[edge].1) {
                self.ends[kept] = self.ends[edge];
                self.weights.iter_mut().for_each(|weights| weights[kept] = weights[edge]);
                kept += 1;
            }
        }
        self.ends.truncate(kept);
        self.weights.iter_mut().for_each(|weights| weights.truncate(kept));
    }

    /// The graph of these edges (CSR).
    pub fn to_graph(&self, parallel: Parallel) -> Result<Graph, Error> {
        let edges = self.iter().filter(|&(.., weight)| weight > 0.0);
        let backwards =
            edges.clone().take(if self.directed { 0 } else { usize::MAX }).map(|(from, to, _)| (to, from));
        let pairs = edges.clone().map(|(from, to, _)| (from, to)).chain(backwards);
        // Both directions add an edge's weights in the same order, so their sums round alike.
        let entries = edges.flat_map(|(from, to, weight)| {
            let ways = if self.directed || from == to { 1 } else { 2 };
            [(from, to, weight), (to, from, weight)].into_iter().take(ways)
        });
        let pattern = Pattern::from_pairs((self.nodes, self.nodes), pairs)?;
        let weights = match parallel {
            Parallel::Once if !self.is_weighted() => None,
            Parallel::Once => Some(pattern.merge_values(entries, f32::max)),
            Parallel::Sum => Some(pattern.merge_values(entries, |sum, weight| (sum + weight).min(f32::MAX))),
        };
        Ok(Graph::new(pattern, weights, self.directed))
    }
}
