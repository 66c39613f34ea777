//! The labels of training nodes as an input of the network, which learns to predict hidden ones from the rest (Shi et al., 2021).

use gnn_graph::{Csr, Examples};

use super::Nodes;
use crate::layers::Input;

/// With fewer of the training nodes than this share, a graph is another one, whose ids and features agree only by chance.
pub const LEAST_RECOGNISED: f64 = 0.8;

/// The labels that a network reads, in the order of their nodes' [keys](Nodes::with_keys).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KnownLabels {
    /// The key of each label's node.
    pub keys: Vec<u64>,
    /// The output that each label stands for.
    pub outputs: Vec<u32>,
    /// That output's true value.
    pub values: Vec<f32>,
}

impl KnownLabels {
    pub(super) fn of(nodes: &Nodes, examples: &Examples) -> Self {
        let of_node = |&node: &u32| {
            let key = nodes.key(node);
            examples.truth(node).map(move |(output, value)| (key, (output as u32, value)))
        };
        let mut labels = Vec::from_iter(examples.train.iter().flat_map(of_node));
        labels.sort_by_key(|&(key, (output, _))| (key, output));
        let (keys, (outputs, values)) = labels.into_iter().unzip();
        Self { keys, outputs, values }
    }

    /// Whether these, which may come from a file, are in order and for so many outputs.
    pub(super) fn fit(&self, outputs: usize) -> bool {
        [self.outputs.len(), self.values.len()] == [self.keys.len(); 2]
            && self.outputs.iter().all(|&output| (output as usize) < outputs)
            && self.keys.iter().zip(&self.outputs).is_sorted_by(|one, next| one < next)
    }

    /// Nodes × outputs. `None` if the graph is not the one of training, nor a later state of it.
    pub(super) fn among(&self, nodes: &Nodes, outputs: usize) -> Option<Csr> {
        let row = |node: u32| {
            let key = nodes.key(node);
            let first = self.keys.partition_point(|&other| other < key);
            let own = (first..self.keys.len()).take_while(move |&at| self.keys[at] == key);
            own.map(|at| (self.outputs[at], self.values[at]))
        };
        let found = Csr::from_rows(outputs, (0..nodes.features.rows() as u32).map(row));
        (found.entries() as f64 >= LEAST_RECOGNISED * self.keys.len() as f64).then_some(found)
    }
}

/// The labels that one pass reads.
#[derive(Clone, Copy)]
pub(super) struct Shown<'a> {
    /// Nodes × outputs.
    pub labels: &'a Csr,
    pub is_shown: &'a dyn Fn(u32) -> bool,
}

impl Shown<'_> {
    /// A row for each of `nodes`: its labels, or else a 1 in one more column.
    pub fn rows(&self, nodes: &[u32]) -> Input {
        let row = |&node: &u32| {
            let is_known = !self.labels.row(node as usize).is_empty() && (self.is_shown)(node);
            let own = self.labels.row_entries(node as usize).filter(move |_| is_known);
            own.chain((!is_known).then_some((self.labels.columns() as u32, 1.0)))
        };
        Csr::from_rows(self.labels.columns() + 1, nodes.iter().map(row)).into()
    }
}
