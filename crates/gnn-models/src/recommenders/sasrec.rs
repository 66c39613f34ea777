//! SASRec (Kang and McAuley, 2018), with a softmax at every position (Klenitskiy and Vasilev, 2023).

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use gnn_graph::Csr;
use gnn_kernels::{Buffer, Transformer};
use gnn_recommend::{Event, SequenceNetwork};

use super::{Build, Encode, Encoder, GraphUse, Pass};
use crate::config::batch_for;
use crate::layers::Init;
use crate::ops::{SparseMatrix, Transform, gather, sparse_product, tensor, unit_rows};
use crate::training::{normal_table, to_table};
use crate::{Error, Loss, Settings};

/// The standard deviation of the first embeddings. Only their directions count, so a small one lets them turn quickly.
const INITIAL_SPREAD: f32 = 0.02;

/// SASRec (Kang and McAuley, 2018).
pub const SASREC: Encoder = Encoder {
    name: "sasrec",
    summary: "for data with times or an order: a transformer that predicts the next item",
    settings: &["layers", "dropout", "max_length"],
    graph: GraphUse::Sequences,
    keeps_sides_apart: true,
    defaults: |_, _, seen| {
        // Items with few users are soon learnt by heart.
        let dropout = if seen.entries() < 100 * seen.columns() { 0.3 } else { 0.1 };
        let network = Settings::default().dim(64).layers(2).dropout(dropout).max_length(100);
        network.batch(batch_for(seen, 64, 256).min(8192)).lr(0.004).temperature(0.1).popularity(0.75)
    },
    for_few_rows: Some(|_| Settings::default().temperature(0.3)),
    check: |given| match (given.loss_in_use(), given.layers) {
        (Loss::Softmax, None | Some(1..)) => Ok(()),
        (Loss::Softmax, _) => Err(Error::setting("layers", "must be at least 1 for this model")),
        _ => Err(Error::setting("loss", "must be softmax for this model")),
    },
    // Each position keeps five rows and its attention in each block, and each chunk of them has a gradient for the blocks.
    memory: |config, sizes| {
        let of_position = 6 * sizes.row_bytes + 4 * config.max_length as u64;
        let of_chunks = (sizes.examples / 256 + 6) * 4 * config.dim as u64 * sizes.row_bytes;
        config.layers as u64 * ((sizes.examples + config.max_length as u64) * of_position + of_chunks)
    },
    build: |build| Ok(Box::new(SasRec::new(&build)?)),
    ..Encoder::USUAL
};

/// A position's input is its item's embedding, at a root mean square of 1, plus an embedding of the time since the event before.
/// The [`Transformer`]'s output there is compared with the next item's embedding.
#[derive(Module, Debug)]
pub(crate) struct SasRec {
    /// A row for each item.
    table: Param<Tensor<2>>,
    gaps: Param<Tensor<2>>,
    blocks: Param<Tensor<2>>,
    distances: Param<Tensor<2>>,
    dropout: f64,
    is_fused: bool,
}

impl SasRec {
    fn new(build: &Build) -> Result<Self, Error> {
        let (&Build { config, nodes, seed, device, .. }, dim) = (build, build.config.dim);
        let (mut init, length) = (Init::new(seed, device), config.max_length);
        // At first, attention falls with the distance.
        let distances = Vec::from_iter((0..config.layers * length).map(|at| -((at % length) as f32).ln_1p()));
        Ok(Self {
            table: Param::from_tensor(normal_table(nodes, dim, INITIAL_SPREAD, seed.named("items"), device)),
            gaps: init.zeros(Event::GAPS, dim),
            // Half of Glorot's range, so that a block changes little at first.
            blocks: init.glorot([config.layers * Transformer::rows_per_block(dim), dim], 8 * dim),
            distances: Param::from_tensor(tensor(
                Buffer::from_slice(&distances),
                [config.layers, length],
                device,
            )),
            dropout: config.dropout,
            is_fused: build.backend.adapter()?.is_none(),
        })
    }
}

impl Encode for SasRec {
    fn forward(&self, pass: Pass) -> Tensor<2> {
        let items = gather(pass.graph, pass.penalised(self.table.val()), pass.rows);
        let Some(sequences) = pass.sequences else { return items };
        let ([count, dim], events, mut noise) = (items.dims(), sequences.events(), pass.masks());
        let pick = |columns: usize, entry: &dyn Fn(&Event) -> Option<(u32, f32)>| {
            SparseMatrix::new(Csr::from_rows(columns, events.iter().map(|event| entry(event).into_iter())))
        };
        let own = sparse_product(&pick(count, &|event| Some((event.item, 1.0))), items.clone());
        let mut inputs = unit_rows(own) * (dim as f32).sqrt();
        if events.iter().any(|event| event.gap.is_some()) {
            inputs = inputs
                + sparse_product(
                    &pick(Event::GAPS, &|event| Some((event.gap?.into(), 1.0))),
                    self.gaps.val(),
                );
        }
        let inputs = [noise.dropout(inputs, self.dropout), self.blocks.val(), self.distances.val()];
        let masks = (0..inputs[2].dims()[0])
            .filter_map(|_| Some([noise.mask(self.dropout)?, noise.mask(self.dropout)?]));
        let transform = Transform { offsets: sequences.offsets().to_vec(), masks: masks.collect() };
        let outputs = if self.is_fused { transform.fused(inputs) } else { transform.composed(inputs) };
        Tensor::cat(vec![outputs, items], 0)
    }

    fn sequence_network(&self) -> Option<Result<SequenceNetwork, Error>> {
        let [blocks, distances, gaps] =
            [&self.blocks, &self.distances, &self.gaps].map(|own| to_table(own.val()));
        Some((|| Ok(SequenceNetwork::new(blocks?, distances?, gaps?)?))())
    }
}
