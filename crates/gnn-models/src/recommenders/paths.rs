//! What the models of meta-paths share: which paths they take, and two ways to weigh them.

use burn::tensor::Tensor;
use burn::tensor::activation::softmax;
use gnn_graph::Csr;
use gnn_graph::relations::{ITEMS, MetaGraph, MetaPath, RelationGraph, USERS, refusal};

use crate::Error;
use crate::config::ResolvedConfig;
use crate::layers::Linear;
use crate::ops::{SparseMatrix, edge_scores, edge_softmax, select, times_row, weighted_product};

/// The width of the W of [`weigh_for_all`].
pub(super) const JUDGE_WIDTH: usize = 128;
/// Its means are over about so many nodes, at even distances.
const JUDGED: usize = 256;

/// The given meta-paths that suit the model, or none if none is given. One list can so serve all models of a comparison.
pub(crate) fn given(config: &ResolvedConfig, graph: &RelationGraph) -> Result<Vec<MetaGraph>, Error> {
    let refused = |cause| Error::setting("meta_paths", format!("cannot be used: {cause}"));
    let (mut suited, mut first_fault) = (Vec::new(), None);
    for text in config.meta_paths.split(',').filter(|text| !text.trim().is_empty()) {
        let parsed = MetaGraph::parse(graph, text).map_err(refused)?;
        let [start, end] = parsed.ends(graph);
        let Some(fault) = (config.encoder.path_fault)(&parsed, graph) else {
            suited.push(parsed);
            continue;
        };
        let fault = refused(refusal(graph, text, &fault));
        if start != end && [start, end] != [USERS, ITEMS] {
            return Err(fault);
        }
        first_fault.get_or_insert(fault);
    }
    first_fault.filter(|_| suited.is_empty()).map_or(Ok(suited), Err)
}

/// For a model that gathers a node's neighbours of its own type.
pub(super) fn round_trip_fault(path: &MetaGraph, graph: &RelationGraph) -> Option<String> {
    let [start, end] = path.ends(graph);
    (start != end).then(|| format!("must come back to {}", graph.types()[start])).or(fork_fault(path))
}

/// For a model that joins a user with an item.
pub(super) fn user_to_item_fault(path: &MetaGraph, graph: &RelationGraph) -> Option<String> {
    (path.ends(graph) != [USERS, ITEMS]).then(|| "must lead from user to item".into())
}

pub(super) fn fork_fault(path: &MetaGraph) -> Option<String> {
    path.as_path().is_none().then(|| "forks, which only fmg allows".into())
}

/// The paths that start at a type: the given ones, or else those of `derived`.
pub(super) fn starting_at(
    of_type: usize,
    config: &ResolvedConfig,
    graph: &RelationGraph,
    derived: fn(&RelationGraph) -> Vec<MetaPath>,
) -> Result<Vec<MetaPath>, Error> {
    let is_own = |path: &MetaPath| path.ends(graph)[0] == of_type;
    let own = Vec::from_iter(given(config, graph)?.iter().filter_map(MetaGraph::as_path).filter(is_own));
    Ok(if own.is_empty() { derived(graph).into_iter().filter(is_own).collect() } else { own })
}

/// Σ βᴾ zᴾ over the paths' views, with one β for all nodes: the softmax of the nodes' mean q·tanh(W zᴾ + b).
pub(super) fn weigh_for_all(views: Vec<Tensor<2>>, judge: &Linear, verdict: &Linear) -> Tensor<2> {
    if let [only] = &views[..] {
        return only.clone();
    }
    let [nodes, width] = views[0].dims();
    let merit = |view: &Tensor<2>| {
        let some = select(view.clone(), (0..nodes as u32).step_by(nodes.div_ceil(JUDGED)));
        verdict.forward(judge.forward(some).tanh().mean_dim(0))
    };
    let weights = softmax(Tensor::cat(views.iter().map(merit).collect(), 1), 1);
    // Spreading a weight in two steps keeps its gradient's sum in a fixed order at any thread count.
    let weighted =
        |(at, view): (usize, Tensor<2>)| times_row(view, weights.clone().narrow(1, at, 1).expand([1, width]));
    views.into_iter().enumerate().map(weighted).reduce(|sum, view| sum + view).expect("there is a path")
}

/// The same with weights for each row, the softmax of its `logits`. The views of the `paths` stand one above the other.
pub(super) fn weigh_for_each(views: Tensor<2>, logits: Tensor<2>, paths: usize) -> Tensor<2> {
    let rows = views.dims()[0] / paths;
    let own = |row: usize| (0..paths).map(move |path| ((path * rows + row) as u32, 1.0));
    let own = SparseMatrix::new(Csr::from_rows(paths * rows, (0..rows).map(own)));
    let logits = edge_scores(&own, Tensor::zeros([rows, 1], &views.device()), logits);
    weighted_product(&own, edge_softmax(&own, logits), views)
}

/// A sparse matrix that grows row by row, for loops that fill several at once.
#[derive(Default)]
pub(super) struct Entries {
    ends: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Entries {
    pub fn rows(&self) -> usize {
        self.ends.len()
    }

    /// Its columns must rise.
    pub fn push_row(&mut self, row: impl Iterator<Item = (u32, f32)>) {
        for (column, value) in row {
            self.columns.push(column);
            self.values.push(value);
        }
        self.ends.push(self.columns.len());
    }

    pub fn into_matrix(self, columns: usize) -> SparseMatrix {
        let (shape, offsets) = ((self.rows(), columns), [vec![0], self.ends].concat());
        SparseMatrix::new(
            Csr::from_parts(shape, offsets, self.columns, self.values).expect("the columns rise"),
        )
    }
}
