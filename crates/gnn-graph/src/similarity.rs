//! Scores for pairs of nodes.

use std::borrow::Cow;
use std::collections::HashSet;
use std::mem::{swap, take};

use rayon::prelude::*;

use crate::memory::check_memory;
use crate::{Csr, Error, Graph};
use gnn_kernels::{Lanes, TopK};

/// The most scores that are stored, at 8 bytes each.
const MOST_ENTRIES: usize = 500_000_000;

/// How alike two nodes u and v are, directions aside. The last four compare the sets of neighbours N(u) and
/// N(v), without weights or self-loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Similarity {
    /// The weight of their edge.
    Adjacency,
    /// 1 if they are at most so many edges apart.
    Distance(usize),
    /// Their entry in this power of the adjacency matrix.
    Paths(usize),
    /// |N(u) ∩ N(v)|.
    CommonNeighbours,
    /// |N(u) ∩ N(v)| / |N(u) ∪ N(v)|.
    Jaccard,
    /// The sum of 1/ln(degree) over common neighbours; one of degree 1 adds nothing.
    AdamicAdar,
    /// The sum of 1/degree over common neighbours.
    ResourceAllocation,
}

/// A similarity on a graph: a symmetric matrix that is computed as it is needed.
#[derive(Clone, Debug)]
pub struct SimilarityMatrix<'a> {
    graph: Cow<'a, Graph>,
    similarity: Similarity,
    /// What each node adds as a common neighbour; empty for the other kinds.
    worth: Vec<f64>,
}

/// The `k` distinct pairs with the highest scores, best first. Ties go to the lower nodes.
pub fn best_pairs(mut pairs: Vec<(u32, u32, f32)>, k: usize) -> Vec<(u32, u32, f32)> {
    let order = |one: &(u32, u32, f32), other: &(u32, u32, f32)| {
        other.2.total_cmp(&one.2).then((one.0, one.1).cmp(&(other.0, other.1)))
    };
    // A pair may be found from both its ends.
    if k.saturating_mul(2) < pairs.len() {
        pairs.select_nth_unstable_by(2 * k, order);
        pairs.truncate(2 * k);
    }
    pairs.sort_unstable_by(order);
    let mut seen = HashSet::new();
    pairs.iter().copied().filter(|pair| seen.insert((pair.0, pair.1))).take(k).collect()
}

/// A sparse row that is being summed.
struct Sums {
    values: Vec<f64>,
    filled: Vec<u32>,
}

impl Sums {
    fn new(nodes: usize) -> Self {
        Self { values: vec![0.0; nodes], filled: Vec::new() }
    }

    /// Adds a positive value, and tells whether it was the node's first.
    #[inline]
    fn add(&mut self, node: u32, value: f64) -> bool {
        let sum = &mut self.values[node as usize];
        let is_first = *sum == 0.0 && value > 0.0;
        *sum += value;
        if is_first {
            self.filled.push(node);
        }
        is_first
    }

    fn take(&mut self) -> Vec<(u32, f64)> {
        self.filled.sort_unstable();
        self.filled.drain(..).map(|node| (node, take(&mut self.values[node as usize]))).collect()
    }
}

impl<'a> SimilarityMatrix<'a> {
    /// Fails if the number of hops is not from 1 to 8.
    pub fn new(graph: &'a Graph, similarity: Similarity) -> Result<Self, Error> {
        let worth: fn(f64) -> f64 = match similarity {
            Similarity::Adjacency => return Self::new(graph, Similarity::Paths(1)),
            Similarity::Distance(hops) | Similarity::Paths(hops) => {
                Error::check_range("hops", hops, 1..=8)?;
                return Ok(Self { graph: graph.undirected()?, similarity, worth: Vec::new() });
            }
            Similarity::CommonNeighbours | Similarity::Jaccard => |_| 1.0,
            Similarity::AdamicAdar => |degree| if degree > 1.0 { degree.ln().recip() } else { 0.0 },
            Similarity::ResourceAllocation => |degree| degree.max(1.0).recip(),
        };
        let mut graph = graph.simple()?;
        if graph.is_weighted() {
            graph = Cow::Owned(Graph::new(graph.pattern().clone(), None, false));
        }
        Ok(Self { worth: graph.degrees().into_iter().map(worth).collect(), graph, similarity })
    }

    /// The nodes that have a score above zero with this one, itself included, in rising order.
    pub fn row(&self, node: u32) -> Result<Vec<(u32, f64)>, Error> {
        Error::check_nodes([node], self.graph.nodes())?;
        Ok(self.sum_row(node, &mut Sums::new(self.graph.nodes())))
    }

    /// The score of each pair.
    pub fn scores(&self, pairs: &[(u32, u32)]) -> Result<Vec<f64>, Error> {
        let graph = &*self.graph;
        Error::check_nodes(pairs.iter().map(|&(one, other)| one.max(other)), graph.nodes())?;
        if self.worth.is_empty() {
            let score = |sums: &mut Sums, &(one, other): &(u32, u32)| {
                self.sum_row(one, sums).iter().find(|entry| entry.0 == other).map_or(0.0, |entry| entry.1)
            };
            return Ok(pairs
                .par_iter()
                .with_min_len(64)
                .map_init(|| Sums::new(graph.nodes()), score)
                .collect());
        }
        let of_chunk = |table: &mut Vec<f64>, pairs: &[(u32, u32)]| {
            let runs = pairs.chunk_by(|one, other| one.0 == other.0);
            Vec::from_iter(runs.flat_map(|run| self.scores_from_one_node(run, table)))
        };
        Ok(pairs.par_chunks(1024).map_init(|| vec![0.0; graph.nodes()], of_chunk).flatten_iter().collect())
    }

    /// Those of pairs with the same first node, by their common neighbours. `table` has a zero for each node, before and after.
    fn scores_from_one_node(&self, pairs: &[(u32, u32)], table: &mut [f64]) -> Vec<f64> {
        // A search in a list of neighbours costs about as much as so many lookups in the table.
        const SEARCH: usize = 16;
        let own = self.graph.neighbours(pairs[0].0);
        let tabled = if own.len() <= SEARCH * pairs.len() { own } else { &[] };
        tabled.iter().for_each(|&node| table[node as usize] = self.worth[node as usize]);
        let score = |&(_, other): &(u32, u32)| {
            let theirs = self.graph.neighbours(other);
            let sum = if theirs.len() <= SEARCH * tabled.len() {
                theirs.iter().fold(0.0, |sum, &node| sum + table[node as usize])
            } else {
                let (shorter, longer) = if own.len() < theirs.len() { (own, theirs) } else { (theirs, own) };
                let common = shorter.iter().filter(|node| longer.binary_search(node).is_ok());
                common.fold(0.0, |sum, &node| sum + self.worth[node as usize])
            };
            let either = (own.len() + theirs.len()) as f64 - sum;
            if self.similarity == Similarity::Jaccard { sum / either.max(1.0) } else { sum }
        };
        let scores = pairs.iter().map(score).collect();
        tabled.iter().for_each(|&node| table[node as usize] = 0.0);
        scores
    }

    /// For each of `nodes`, the `k` others with the highest scores above zero, best first.
    pub fn nearest(&self, nodes: &[u32], k: usize) -> Result<Vec<Vec<(u32, f32)>>, Error> {
        Error::check_nodes(nodes.iter().copied(), self.graph.nodes())?;
        let lists = self.map_rows(nodes, |node, row| {
            let others = row.into_iter().filter(|&(other, _)| other != node);
            let mut others = Vec::from_iter(others.map(|(other, score)| (other, score as f32)));
            if k < others.len() {
                others.select_nth_unstable_by(k, TopK::best_first);
                others = others[..k].to_vec();
            }
            others.sort_unstable_by(TopK::best_first);
            others
        });
        if lists.iter().flatten().all(|(_, score)| score.is_normal()) {
            return Ok(lists);
        }
        Err(Error::Input("the scores pass the range of 32-bit numbers; scale the weights nearer to 1".into()))
    }

    /// The `k` pairs without an edge that have the highest scores above zero, best first, each with its lower node first.
    pub fn missing(&self, k: usize) -> Vec<(u32, u32, f32)> {
        let of_node = |node: u32, row: Vec<(u32, f64)>| {
            let open = row
                .into_iter()
                .filter(|&(other, _)| node < other && !self.graph.pattern().contains(node, other));
            best_pairs(open.map(|(other, score)| (node, other, score as f32)).collect(), k)
        };
        Vec::from_iter(0..self.graph.nodes() as u32).chunks(1 << 14).fold(Vec::new(), |best, nodes| {
            best_pairs(self.map_rows(nodes, of_node).into_iter().flatten().chain(best).collect(), k)
        })
    }

    fn map_rows<T: Send>(&self, nodes: &[u32], map: impl Fn(u32, Vec<(u32, f64)>) -> T + Sync) -> Vec<T> {
        let start = || Sums::new(self.graph.nodes());
        nodes
            .par_iter()
            .with_min_len(64)
            .map_init(start, |sums, &node| map(node, self.sum_row(node, sums)))
            .collect()
    }

    fn sum_row(&self, node: u32, sums: &mut Sums) -> Vec<(u32, f64)> {
        let graph = &*self.graph;
        match self.similarity {
            Similarity::Distance(hops) => {
                let mut frontier = vec![node];
                sums.add(node, 1.0);
                for _ in 0..hops {
                    let reached = frontier.iter().flat_map(|&from| graph.neighbours(from)).copied();
                    frontier = reached.filter(|&to| sums.add(to, 1.0)).collect();
                }
                sums.take().into_iter().map(|(other, _)| (other, 1.0)).collect()
            }
            Similarity::Paths(hops) => (0..hops).fold(vec![(node, 1.0)], |row, _| {
                for (from, value) in row {
                    graph
                        .weighted_neighbours(from)
                        .for_each(|(to, weight)| _ = sums.add(to, value * f64::from(weight)));
                }
                sums.take()
            }),
            _ => {
                for &between in graph.neighbours(node) {
                    graph
                        .neighbours(between)
                        .iter()
                        .for_each(|&to| _ = sums.add(to, self.worth[between as usize]));
                }
                let mut row = sums.take();
                if self.similarity == Similarity::Jaccard {
                    let degree = |node| graph.neighbours(node).len() as f64;
                    row.iter_mut()
                        .for_each(|(other, common)| *common /= degree(node) + degree(*other) - *common);
                }
                row
            }
        }
    }

    /// Every score above zero. A sample of rows shows first whether they pass 500 million or the machine's memory.
    pub fn to_sparse(&self) -> Result<Csr, Error> {
        const ROWS: usize = 1024;
        let nodes = self.graph.nodes();
        let check = |entries: usize| {
            let remedy = "choose common-neighbors, adamic-adar, paths or prone, which store no such matrix";
            if entries > MOST_ENTRIES {
                return Err(Error::TooLarge(format!(
                    "the {nodes} × {nodes} matrix of scores has about {} million entries, and the limit is {} million; {remedy}",
                    entries / 1_000_000,
                    MOST_ENTRIES / 1_000_000
                )));
            }
            check_memory(8.0 * entries as f64, remedy)
        };
        let stride = nodes.div_ceil(128).max(1);
        let mut sums = Sums::new(nodes);
        check(
            (stride / 2..nodes)
                .step_by(stride)
                .map(|node| stride * self.sum_row(node as u32, &mut sums).len())
                .sum(),
        )?;

        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for first in (0..nodes).step_by(ROWS) {
            for row in
                self.map_rows(&Vec::from_iter(first as u32..nodes.min(first + ROWS) as u32), |_, row| row)
            {
                columns.extend(row.iter().map(|&(column, _)| column));
                values.extend(row.iter().map(|&(_, value)| value as f32));
                offsets.push(columns.len());
            }
            if columns.len() > MOST_ENTRIES {
                check(columns.len())?;
            }
        }
        Ok(Csr::from_parts((nodes, nodes), offsets, columns, values)?)
    }

    /// The product with a panel, for a similarity that is a product of sparse matrices.
    #[allow(clippy::type_complexity)]
    pub fn as_operator(&self) -> Option<impl FnMut(&[Lanes<f64>], &mut [Lanes<f64>]) + '_> {
        let hops = match self.similarity {
            Similarity::Distance(_) | Similarity::Jaccard => return None,
            Similarity::Paths(hops) => hops,
            _ => 2,
        };
        let [mut current, mut next] =
            [1, 2].map(|needed| Lanes::panel(if hops > needed { self.graph.nodes() } else { 0 }));
        Some(move |input: &[Lanes<f64>], out: &mut [Lanes<f64>]| {
            let step = |from: &[Lanes<f64>], to: &mut [Lanes<f64>], worth: &[f64]| {
                self.graph.multiply(
                    from,
                    to,
                    |_| 1.0,
                    |node, sum, _| sum * worth.get(node).copied().unwrap_or(1.0),
                );
            };
            if hops == 1 {
                return step(input, out, &[]);
            }
            step(input, &mut current, &self.worth);
            for _ in 2..hops {
                step(&current, &mut next, &[]);
                swap(&mut current, &mut next);
            }
            step(&current, out, &[]);
        })
    }
}
