use std::borrow::Cow;

use crate::{Csr, EdgeList, Error, Parallel, Pattern};
use gnn_kernels::{Lanes, Real, panel_product};

/// A directed or undirected graph with positive weights, as sorted lists of neighbours (CSR).
///
/// An undirected edge stands in the lists of both its nodes, and a self-loop stands once. Build one from an
/// [`EdgeList`].
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pattern: Pattern,
    /// `None` where all are 1, which halves the memory.
    weights: Option<Vec<f32>>,
    directed: bool,
    self_loops: usize,
}

impl Graph {
    pub(crate) fn new(pattern: Pattern, weights: Option<Vec<f32>>, directed: bool) -> Self {
        let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
        let self_loops = (0..pattern.rows() as u32).filter(|&node| pattern.contains(node, node)).count();
        Self { pattern, weights, directed, self_loops }
    }

    fn of_matrix(matrix: &Csr, directed: bool) -> Self {
        Self::new(matrix.with_values(vec![(); matrix.entries()]), Some(matrix.values().to_vec()), directed)
    }

    /// The undirected graph between a matrix's rows, which come first, and its columns.
    pub fn bipartite(matrix: &Pattern) -> Result<Self, Error> {
        let (rows, nodes) = (matrix.rows() as u32, matrix.rows() + matrix.columns());
        let pairs = matrix.pairs().flat_map(|(row, column)| [(row, rows + column), (rows + column, row)]);
        Ok(Self::new(Pattern::from_pairs((nodes, nodes), pairs)?, None, false))
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.pattern.rows()
    }

    /// The number of edges; an undirected one counts once.
    pub fn edges(&self) -> usize {
        if self.directed { self.pattern.entries() } else { (self.pattern.entries() + self.self_loops()) / 2 }
    }

    /// The number of nodes with an edge to themselves.
    pub fn self_loops(&self) -> usize {
        self.self_loops
    }

    /// Whether edges lead one way only.
    pub fn is_directed(&self) -> bool {
        self.directed
    }

    /// Whether any weight differs from 1.
    pub fn is_weighted(&self) -> bool {
        self.weights.is_some()
    }

    /// Which entries the adjacency matrix has.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The weight of each entry of [`pattern`](Self::pattern), unless all are 1.
    pub fn weights(&self) -> Option<&[f32]> {
        self.weights.as_deref()
    }

    /// The nodes that a node's edges lead to, in rising order.
    #[inline]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        self.pattern.row(node as usize)
    }

    /// The same, each with the weight of its edge.
    #[inline]
    pub fn weighted_neighbours(&self, node: u32) -> impl Iterator<Item = (u32, f32)> + Clone + '_ {
        let entries = self.pattern.span(node as usize);
        self.neighbours(node)
            .iter()
            .zip(entries)
            .map(|(&neighbour, entry)| (neighbour, self.weight_at(entry)))
    }

    /// The weight of an edge; 0 if there is none.
    pub fn weight(&self, from: u32, to: u32) -> f32 {
        self.pattern.position(from, to).map_or(0.0, |entry| self.weight_at(entry))
    }

    #[inline]
    fn weight_at(&self, entry: usize) -> f32 {
        self.weights.as_ref().map_or(1.0, |weights| weights[entry])
    }

    /// For each node, the summed weight of the edges that leave it.
    pub fn degrees(&self) -> Vec<f64> {
        let degree = |node| match self.weights {
            None => self.neighbours(node).len() as f64,
            Some(_) => self.weighted_neighbours(node).fold(0.0, |sum, (_, weight)| sum + f64::from(weight)),
        };
        (0..self.nodes() as u32).map(degree).collect()
    }

    /// The adjacency matrix.
    pub fn adjacency(&self) -> Csr {
        Csr::on(&self.pattern, self.weights.clone())
    }

    /// The edges (COO), an undirected one once.
    pub fn to_edge_list(&self) -> EdgeList {
        self.list(self.directed, |from, to| self.directed || from <= to)
    }

    fn list(&self, directed: bool, keep: impl Fn(u32, u32) -> bool) -> EdgeList {
        let mut edges = EdgeList::new(directed);
        edges.include_nodes(self.nodes());
        for (entry, (from, to)) in self.pattern.pairs().enumerate().filter(|&(_, (from, to))| keep(from, to))
        {
            edges.push_unchecked(from, to, self.weight_at(entry));
        }
        edges
    }

    /// The graph with every edge turned round, whose neighbours and degrees are the incoming ones.
    pub fn reversed(&self) -> Cow<'_, Self> {
        match (self.directed, &self.weights) {
            (false, _) => Cow::Borrowed(self),
            (true, None) => Cow::Owned(Self::new(self.pattern.transposed(), None, true)),
            (true, Some(_)) => Cow::Owned(Self::of_matrix(&self.adjacency().transposed(), true)),
        }
    }

    /// The graph without directions. In a weighted graph, the weights of an edge's two directions add up.
    pub fn undirected(&self) -> Result<Cow<'_, Self>, Error> {
        if !self.directed {
            return Ok(Cow::Borrowed(self));
        }
        let parallel = if self.is_weighted() { Parallel::Sum } else { Parallel::Once };
        self.list(false, |_, _| true).to_graph(parallel).map(Cow::Owned)
    }

    /// The graph without directions or self-loops.
    pub fn simple(&self) -> Result<Cow<'_, Self>, Error> {
        let undirected = self.undirected()?;
        if undirected.self_loops() == 0 {
            return Ok(undirected);
        }
        undirected.list(false, |from, to| from < to).to_graph(Parallel::Once).map(Cow::Owned)
    }

    /// The graph with nodes without edges added, so that it has at least so many.
    pub fn with_nodes(self, nodes: usize) -> Result<Self, Error> {
        if nodes <= self.nodes() {
            return Ok(self);
        }
        let (mut offsets, entries) = (self.pattern.offsets().to_vec(), self.pattern.entries());
        offsets.resize(nodes + 1, entries);
        let columns = self.pattern.indices().to_vec();
        Ok(Self {
            pattern: Pattern::from_parts((nodes, nodes), offsets, columns, vec![(); entries])?,
            ..self
        })
    }

    /// The graph that distinct `nodes` induce; its node i is `nodes[i]`.
    pub fn subgraph(&self, nodes: &[u32]) -> Result<Self, Error> {
        Ok(Self::of_matrix(&self.adjacency().select_rows(nodes)?.select_columns(nodes)?, self.directed))
    }

    /// Each node's connected component, directions aside. They are numbered in the order of their first nodes.
    pub fn components(&self) -> Vec<u32> {
        fn root(parents: &mut [u32], mut node: u32) -> u32 {
            while parents[node as usize] != node {
                parents[node as usize] = parents[parents[node as usize] as usize];
                node = parents[node as usize];
            }
            node
        }
        let mut parents: Vec<u32> = (0..self.nodes() as u32).collect();
        for (from, to) in self.pattern.pairs() {
            let (from, to) = (root(&mut parents, from), root(&mut parents, to));
            parents[from.max(to) as usize] = from.min(to);
        }
        // A parent comes before its children, so it already holds its component's number.
        let mut count = 0;
        for node in 0..parents.len() {
            let parent = parents[node] as usize;
            parents[node] = if parent == node { count } else { parents[parent] };
            count += u32::from(parent == node);
        }
        parents
    }

    /// `out[i] = finish(i, Σⱼ Aᵢⱼ · scale(j) · input[j], out[i])`.
    pub fn multiply<T: Real>(
        &self,
        input: &[Lanes<T>],
        out: &mut [Lanes<T>],
        scale: impl Fn(usize) -> T + Sync,
        finish: impl Fn(usize, Lanes<T>, Lanes<T>) -> Lanes<T> + Sync,
    ) {
        let weight = |_, entry, column| T::of(self.weight_at(entry).into()) * scale(column);
        match self.weights {
            None => panel_product(&self.pattern, input, out, |_, _, column| scale(column), finish),
            Some(_) => panel_product(&self.pattern, input, out, weight, finish),
        }
    }
}
