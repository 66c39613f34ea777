use std::sync::{Arc, OnceLock};

use burn::tensor::Tensor;
use gnn_graph::{Csr, Graph};
use serde::{Deserialize, Serialize};

use super::{Noise, first_rows};
use crate::ops::{self, SparseMatrix};

/// How a node weighs the message of neighbour j, where d is a weighted count of incoming edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Aggregation {
    /// Aᵢⱼ.
    Sum,
    /// Aᵢⱼ / dᵢ.
    Mean,
    /// Aᵢⱼ / √(dᵢ dⱼ).
    #[default]
    Symmetric,
}

/// The edges along which messages go, from sources to targets. Self-loops are left out, since each layer has its own way to count
/// a node itself. Clones share the memory, and each normalised matrix is made once, when a layer first needs it.
#[derive(Clone, Debug)]
pub struct Adjacency(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    /// A row for each target and a column for each source. The targets are the first sources.
    incoming: Csr,
    /// Of each source in the whole graph, of which this may be a part.
    degrees: Vec<f64>,
    /// By aggregation, without and with self-loops.
    matrices: [[OnceLock<SparseMatrix>; 2]; 3],
    /// In a graph with relations: a row for each target and relation, which takes the mean of those neighbours.
    by_relation: Option<SparseMatrix>,
}

impl Adjacency {
    /// All of a graph, which must have a node.
    pub fn new(graph: &Graph) -> Self {
        let graph = graph.reversed();
        let row = |node| graph.weighted_neighbours(node).filter(move |&(other, _)| other != node);
        let incoming = Csr::from_rows(graph.nodes(), (0..graph.nodes() as u32).map(row));
        let degrees = (0..graph.nodes()).map(|row| row_sum(&incoming, row)).collect();
        Self::of_part(incoming, degrees)
    }

    pub(crate) fn of_part(incoming: Csr, degrees: Vec<f64>) -> Self {
        Self::with_relations(incoming, degrees, None)
    }

    pub(crate) fn with_relations(incoming: Csr, degrees: Vec<f64>, by_relation: Option<Csr>) -> Self {
        let by_relation = by_relation.map(SparseMatrix::new);
        Self(Arc::new(Inner { incoming, degrees, matrices: Default::default(), by_relation }))
    }

    pub(crate) fn by_relation(&self) -> Option<&SparseMatrix> {
        self.0.by_relation.as_ref()
    }

    /// In training, the graph without a random share of its edges, each direction by itself, renormalised (DropEdge:
    /// Rong et al., 2020).
    #[must_use]
    pub fn drop_edges(&self, share: f64, noise: &mut Noise) -> Self {
        match noise.mask(share) {
            Some(mask) => self.keeping(1.0 - share, |target, source| mask.factor(target, source) > 0.0),
            None => self.clone(),
        }
    }

    /// In training, the graph without any edge of a random share of its nodes, renormalised.
    #[must_use]
    pub fn drop_nodes(&self, share: f64, noise: &mut Noise) -> Self {
        let Some(mask) = noise.mask(share) else { return self.clone() };
        self.keeping(1.0 - share, |target, source| mask.factor(0, target) * mask.factor(0, source) > 0.0)
    }

    /// `likely` is the share of its edges that a node is taken to keep if they are not at hand.
    fn keeping(&self, likely: f64, keep: impl Fn(u32, u32) -> bool + Copy) -> Self {
        let Inner { incoming, degrees, .. } = &*self.0;
        let row = |row| incoming.row_entries(row).filter(move |&(source, _)| keep(row as u32, source));
        let kept = Csr::from_rows(incoming.columns(), (0..incoming.rows()).map(row));
        let share = |row| match incoming.span(row).len() {
            0 => likely,
            _ => row_sum(&kept, row) / row_sum(incoming, row),
        };
        let degrees = degrees.iter().enumerate().map(|(row, degree)| degree * share(row)).collect();
        Self::of_part(kept, degrees)
    }

    /// For each target, the weighted sum of its neighbours' rows, with its own if there are `self_loops`.
    pub fn aggregate(&self, aggregation: Aggregation, self_loops: bool, sources: Tensor<2>) -> Tensor<2> {
        ops::sparse_product(self.matrix(aggregation, self_loops), sources)
    }

    /// The targets' own rows. In a whole graph those are all.
    pub fn of_targets(&self, sources: Tensor<2>) -> Tensor<2> {
        first_rows(sources, self.targets())
    }

    pub(crate) fn targets(&self) -> usize {
        self.0.incoming.rows()
    }

    /// With self-loops, each node is also its own neighbour, with the weight 1.
    pub(crate) fn matrix(&self, aggregation: Aggregation, self_loops: bool) -> &SparseMatrix {
        let Inner { incoming, degrees, matrices, .. } = &*self.0;
        matrices[aggregation as usize][usize::from(self_loops)].get_or_init(|| {
            let own = f64::from(u8::from(self_loops));
            let root = |degree: &f64| if degree + own > 0.0 { (degree + own).sqrt().recip() } else { 0.0 };
            let roots =
                (aggregation == Aggregation::Symmetric).then(|| Vec::from_iter(degrees.iter().map(root)));
            let of_source = |source: u32| roots.as_ref().map_or(1.0, |roots| roots[source as usize]);
            let row = |row: usize| {
                let of_target = match aggregation {
                    Aggregation::Mean => (row_sum(incoming, row) + own).recip(),
                    _ => of_source(row as u32),
                };
                // At the rim of a sample, a node stands in for the neighbours that were not drawn.
                let own = if incoming.span(row).is_empty() { 1.0 } else { of_target * of_source(row as u32) };
                let scaled = incoming.row_entries(row).map(move |(source, weight)| {
                    (source, (f64::from(weight) * of_target * of_source(source)) as f32)
                });
                let before = incoming.row(row).partition_point(|&source| (source as usize) < row);
                let self_loop = self_loops.then_some((row as u32, own as f32));
                scaled.clone().take(before).chain(self_loop).chain(scaled.skip(before))
            };
            SparseMatrix::new(Csr::from_rows(incoming.columns(), (0..incoming.rows()).map(row)))
        })
    }
}

fn row_sum(matrix: &Csr, row: usize) -> f64 {
    matrix.values()[matrix.span(row)].iter().fold(0.0, |sum, &weight| sum + f64::from(weight))
}
