//! What training will need, known before anything is allocated.

use gnn_graph::Pattern;
use gnn_graph::relations::RelationGraph;
use gnn_kernels::GROUPS_IN_A_CHUNK;

use crate::config::ResolvedConfig;
use crate::losses::group_size;
use crate::recommenders::Layers;
use crate::{Backend, HardNegatives, LayerWeights, Loss};

/// A table of more numbers than this is worth saving memory for.
const LARGE_TABLE: usize = 1 << 25;

/// Whether Adam keeps its moments in 16 bits each. Only the softmax's decay quickly enough for that.
pub(super) fn packs_moments(config: &ResolvedConfig, seen: &Pattern, backend: Backend) -> bool {
    let numbers = (seen.rows() + seen.columns()) * config.dim;
    backend == Backend::Flex
        && config.shares_negatives()
        && !config.encoder.reads_sequences()
        && numbers > LARGE_TABLE
}

/// What a model's memory follows.
pub(crate) struct Sizes {
    pub users: u64,
    pub items: u64,
    pub rows: u64,
    pub nodes: u64,
    /// The rows of a batch, and the negatives of each.
    pub examples: u64,
    pub drawn: u64,
    /// The meta-paths.
    pub paths: u64,
    /// The bytes of one embedding, of all nodes' embeddings, and of the edges.
    pub row_bytes: u64,
    pub table: u64,
    pub graph: u64,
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
        config: &ResolvedConfig,
        seen: &Pattern,
        side: Option<&RelationGraph>,
        backend: Backend,
    ) -> Self {
        let [users, items, rows] = [seen.rows(), seen.columns(), seen.entries()].map(|count| count as u64);
        let (examples, row_bytes) =
            (rows.min(config.batch as u64), 4 * config.width().next_multiple_of(4) as u64);
        let own = if config.encoder.reads_sequences() { items } else { users + items };
        let nodes = side.map_or(own, |side| side.nodes() as u64);
        let edges = rows
            + side
                .iter()
                .flat_map(|side| side.side_relations())
                .map(|edge_type| edge_type.pairs.entries() as u64)
                .sum::<u64>();
        let (table, graph, batch_users) = (nodes * row_bytes, 16 * edges, users.min(examples));
        let (drawn, relations) =
            (config.train_negatives as u64, side.map_or(2, |side| side.edge_types().len() as u64));
        let paths = relations.div_ceil(2).max(config.meta_paths.split(',').count() as u64);
        let sizes = Sizes { users, items, rows, nodes, examples, drawn, paths, row_bytes, table, graph };
        let (batch, negatives, sampler) = if config.shares_negatives() {
            let groups = batch_users.div_ceil(group_size(batch_users as usize) as u64);
            // The processor's kernel holds one chunk's negatives at a time.
            let groups = if backend.is_cpu() { groups.min(GROUPS_IN_A_CHUNK as u64) } else { groups };
            (8 * examples, groups * drawn * row_bytes, 4 * rows + batch_users * row_bytes)
        } else if let Some(own) = config.encoder.batch_memory {
            own(&sizes)
        } else if config.loss == Loss::Bpr {
            (32 * examples * drawn, 0, 0)
        } else {
            (examples * row_bytes, 8 * examples * drawn, 64 * examples * drawn + 2 * examples * row_bytes)
        };
        // Weights, two moments, the best weights, a gradient, a hidden layer, the batch's vectors, their
        // gradient, and the result.
        // A device also keeps the first weights of a search or those of the previous fit, and the vectors that it ranks.
        let mut tables = if backend.is_cpu() { 9 } else { 11 };
        if config.layer_weights == LayerWeights::Learnt || config.contrast > 0.0 {
            tables += 2 * (config.layers as u64 + 1);
        }
        let total = if packs_moments(config, seen, backend) && side.is_none() && is_one_propagation(config) {
            // Weights, moments, the best weights, the batch's vectors or their gradient, and a hidden layer. The next
            // layer overwrites the users' rows, if they are most of it.
            let next_layer = if users >= 3 * items { items * row_bytes } else { table };
            5 * table + next_layer + negatives + graph + 4 * rows + 4 * batch
        } else {
            tables * table + graph + 2 * batch + negatives + sampler + (config.encoder.memory)(config, &sizes)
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
            ("a batch (`batch`)", self.batch),
            ("a step's negatives (`train_negatives`)", self.negatives),
        ]
    }
}

/// Whether a step holds no table but those of one fused propagation.
fn is_one_propagation(config: &ResolvedConfig) -> bool {
    config.encoder.layers == Layers::Propagated
        && config.layer_weights != LayerWeights::Learnt
        && config.hard_negatives == HardNegatives::None
        && (config.contrast, config.node_dropout, config.user_temperature) == (0.0, 0.0, false)
        // The softmax pads other widths in a copy.
        && config.dim.is_multiple_of(16)
}
