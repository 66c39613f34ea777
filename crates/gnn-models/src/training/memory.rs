//! What training will need, known before anything is allocated.

use gnn_graph::Pattern;
use gnn_graph::relations::RelationGraph;
use gnn_kernels::GROUPS_IN_A_WAVE;

use crate::losses::group_size;
use crate::recipe::Recipe;
use crate::{Backend, Encoder, HardNegatives, LayerWeights, Loss};

/// A table of more numbers than this is worth saving memory for.
const LARGE_TABLE: usize = 1 << 25;

/// Whether Adam keeps its moments in 16 bits each. Only the softmax's decay quickly enough for that.
pub(super) fn packs_moments(recipe: &Recipe, seen: &Pattern, backend: Backend) -> bool {
    let numbers = (seen.rows() + seen.columns()) * recipe.dim;
    backend == Backend::Flex && recipe.shares_negatives() && numbers > LARGE_TABLE
}

/// The sizes in bytes of the largest things that training holds.
pub struct Footprint {
    /// One table with a row for each node.
    table: u64,
    /// Each row both ways, with an index and a weight.
    graph: u64,
    /// The terms of a batch's gradient.
    batch: u64,
    /// A vector for each of the negatives that exist at one time.
    negatives: u64,
    /// The peak of all together.
    pub total: u64,
}

impl Footprint {
    pub(super) fn of(
        recipe: &Recipe,
        seen: &Pattern,
        side: Option<&RelationGraph>,
        backend: Backend,
    ) -> Self {
        let [users, items, rows] = [seen.rows(), seen.columns(), seen.entries()].map(|count| count as u64);
        let (examples, row_bytes) =
            (rows.min(recipe.batch as u64), 4 * recipe.width().next_multiple_of(4) as u64);
        let nodes = side.map_or(users + items, |side| side.nodes() as u64);
        let edges = rows
            + side
                .iter()
                .flat_map(|side| side.side_relations())
                .map(|ties| ties.pairs.entries() as u64)
                .sum::<u64>();
        let (table, graph, batch_users) = (nodes * row_bytes, 16 * edges, users.min(examples));
        let drawn = recipe.train_negatives as u64;
        let (batch, negatives, sampler) = if recipe.shares_negatives() {
            let groups = batch_users.div_ceil(group_size(batch_users as usize) as u64);
            // The processor's kernel holds one wave's negatives at a time.
            let groups = if backend.is_cpu() { groups.min(GROUPS_IN_A_WAVE as u64) } else { groups };
            (8 * examples, groups * drawn * row_bytes, 4 * rows + batch_users * row_bytes)
        } else if recipe.encoder == Encoder::NeuMf {
            // The network's first layer is the widest; its later ones, and all their gradients, come on top.
            (
                examples * row_bytes,
                128 * examples * drawn,
                768 * examples * (drawn + 1) + 4 * examples * row_bytes,
            )
        } else if recipe.loss == Loss::Bpr {
            (32 * examples * drawn, 0, 0)
        } else {
            (examples * row_bytes, 8 * examples * drawn, 64 * examples * drawn + 2 * examples * row_bytes)
        };
        // Weights, two moments, the best weights, a gradient, a hidden layer, the batch's vectors, their
        // gradient, and the result.
        let mut tables = 9;
        if recipe.layer_weights == LayerWeights::Learnt || recipe.contrast > 0.0 {
            tables += 2 * (recipe.layers as u64 + 1);
        }
        let (relations, layers) = (side.map_or(2, |side| side.ties().len() as u64), recipe.layers as u64);
        let paths = relations.div_ceil(2).max(recipe.meta_paths.split(',').count() as u64);
        let kept = |among: u64| among.min(recipe.neighbors as u64);
        let neighbours = match recipe.encoder {
            // Each layer's inputs, projections and sampled edges, and one layer's messages with their gradients.
            Encoder::Sage => (6 + 3 * layers) * table + (1 + layers) * graph,
            // The same, but every layer keeps its messages.
            Encoder::DisenHan => (4 + 5 * layers) * table + (1 + layers) * graph,
            // For each path a dozen tables, and several numbers for each head on each edge.
            Encoder::Han => {
                let per_node = 12 * row_bytes + (recipe.fanouts.at(0) * (24 + 20 * recipe.heads)) as u64;
                (users + items) * paths.div_ceil(2) * per_node
            }
            // For each path a few tables of every head, and the entries of several matrices for each instance.
            Encoder::Magnn => {
                let per_instance = 5 * (200 + 24 * recipe.heads);
                let per_node =
                    (8 + 8 * recipe.heads as u64) * row_bytes + (recipe.fanouts.at(0) * per_instance) as u64;
                (users + items) * paths.div_ceil(2) * per_node
            }
            // For each path the hidden layer's weights with their moments, its sums, and the inputs both ways.
            Encoder::NeuAcf => nodes * paths * (44 * recipe.hidden as u64 + 24 * kept(users.max(items))),
            Encoder::Gcmc => nodes * 64 * recipe.hidden as u64 + 2 * graph,
            // One meta-graph's counts in a few forms, those of a fork between items, and the factors of all.
            Encoder::Fmg => {
                let rows = if paths > 2 { users + items } else { users };
                rows * 32 * kept(items).max(items.min(512)) + nodes * 24 * (paths + 2) * recipe.rank as u64
            }
            // The beams, the candidates, and each pair's windows and layers with their gradients.
            Encoder::McRec => {
                let (pairs, windows) = (examples * (drawn + 1), paths * recipe.fanouts.at(0) as u64);
                let candidates = rows + users * items.min(recipe.candidates as u64);
                paths * (16 * rows).min(256 * users) * 16
                    + 32 * candidates
                    + pairs * (40 + 8 * paths + 2 * windows) * row_bytes
            }
            _ => 0,
        };
        let total = if packs_moments(recipe, seen, backend) && side.is_none() && is_plain_lightgcn(recipe) {
            // Weights, moments, the best weights, the batch's vectors or their gradient, and a hidden layer. The next
            // layer overwrites the users' rows, if they are most of it.
            let next_layer = if users >= 3 * items { items * row_bytes } else { table };
            5 * table + next_layer + negatives + graph + 4 * rows + 4 * batch
        } else {
            tables * table + graph + 2 * batch + negatives + sampler + neighbours
        };
        Self { table, graph, batch, negatives, total }
    }

    /// What a snapshot adds: a copy of the weights and of both moments, unpacked.
    pub fn snapshot(&self) -> u64 {
        3 * self.table
    }

    /// Each buffer that a device has to hold in one piece.
    #[cfg_attr(not(feature = "wgpu"), expect(dead_code))]
    pub(super) fn buffers(&self) -> [(&'static str, u64); 4] {
        [
            ("the table of vectors", self.table),
            ("the graph", self.graph),
            ("a batch (--batch)", self.batch),
            ("a step's negatives (--train-negatives)", self.negatives),
        ]
    }
}

/// Whether a step holds no table but those of one fused propagation.
fn is_plain_lightgcn(recipe: &Recipe) -> bool {
    recipe.encoder == Encoder::LightGcn
        && recipe.layer_weights != LayerWeights::Learnt
        && recipe.hard_negatives == HardNegatives::None
        && (recipe.contrast, recipe.node_dropout, recipe.user_temperature) == (0.0, 0.0, false)
        // The softmax pads other widths in a copy.
        && recipe.dim.is_multiple_of(16)
}
