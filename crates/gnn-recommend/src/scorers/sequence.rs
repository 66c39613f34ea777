//! SASRec's score: a transformer reads a user's latest events, and its last output is the user's embedding.

use std::sync::Arc;

use gnn_data::Interactions;
use gnn_graph::{Item, User};
use gnn_kernels::{Buffer, Transformer, inner_product, normalise_rows};
use rayon::prelude::*;

use super::{Scorer, ScorerReader, ScorerWriter, StoredScorer};
use crate::error::require;
use crate::{DotProduct, Error, Event, FoldIn, FoldInContext, Histories, Recommender, Sequences, Table};

/// So many sequences pass through the network at once, which bounds its memory.
const AT_ONCE: usize = 32;

/// The weights of a [`Transformer`], and of the gaps in time that its input carries.
#[derive(Debug)]
pub struct SequenceNetwork {
    blocks: Table,
    distances: Table,
    gaps: Table,
    transformer: Transformer,
}

impl SequenceNetwork {
    /// `gaps` has a row for each [gap](Event::gap), and the other two are those of [`Transformer::new`].
    pub fn new(blocks: Table, distances: Table, gaps: Table) -> Result<Self, Error> {
        let (width, length) = (gaps.width(), distances.width());
        let fits = width.min(length).min(distances.rows()) > 0
            && (gaps.rows(), blocks.width()) == (Event::GAPS, width)
            && Some(blocks.rows()) == distances.rows().checked_mul(Transformer::rows_per_block(width));
        require(fits, "the network's tables do not fit each other")?;
        let transformer = Transformer::new(width, blocks.values(), length, distances.values());
        Ok(Self { blocks, distances, gaps, transformer })
    }

    fn latest<'a, T>(&self, events: &'a [T]) -> &'a [T] {
        &events[events.len().saturating_sub(self.distances.width())..]
    }

    /// A unit vector for each sequence, from those of the `items`. One without events gets zeros.
    fn embeddings(&self, items: &Table, sequences: &Sequences) -> Result<Table, Error> {
        let (width, sequences) = (self.gaps.width(), Vec::from_iter(sequences.iter()));
        require(items.width() == width, "the network does not fit the items' vectors")?;
        let mut all = Buffer::zeros(sequences.len() * width);
        all.par_chunks_mut(AT_ONCE * width).zip(sequences.par_chunks(AT_ONCE)).for_each(|(out, some)| {
            let some = Sequences::from_iter(some.iter().map(|events| self.latest(events).iter().copied()));
            let mut table = Buffer::zeros(some.events().len() * width);
            for (row, event) in table.chunks_exact_mut(width).zip(some.events()) {
                event.gap.inspect(|&gap| row.copy_from_slice(self.gaps.row(gap.into())));
                let (item, scale) = (items.row(event.item as usize), (width as f32).sqrt());
                row.iter_mut().zip(item).for_each(|(sum, value)| *sum += scale * value);
            }
            self.transformer.forward(some.offsets(), &[], &mut table);
            for (out, ends) in out.chunks_exact_mut(width).zip(some.offsets().windows(2)) {
                if ends[0] < ends[1] {
                    out.copy_from_slice(&table[(ends[1] - 1) * width..][..width]);
                }
            }
        });
        normalise_rows(&mut all, width);
        Table::new(all, sequences.len(), width)
    }
}

/// Embeddings, with the network that makes a user's from a history.
#[derive(Clone, Debug)]
pub struct SequenceScorer {
    pub(super) tables: DotProduct,
    network: Arc<SequenceNetwork>,
}

impl SequenceScorer {
    /// For users with these sequences. `items` has a unit vector for each item.
    pub fn new(
        network: SequenceNetwork,
        items: Table,
        bias: Vec<f32>,
        users: &Sequences,
    ) -> Result<Self, Error> {
        Self::on(network.into(), items, bias, users)
    }

    /// The same network on other vectors of the items, for users with these sequences.
    pub fn with_items(&self, items: Table, bias: Vec<f32>, users: &Sequences) -> Result<Self, Error> {
        Self::on(self.network.clone(), items, bias, users)
    }

    fn on(
        network: Arc<SequenceNetwork>,
        items: Table,
        bias: Vec<f32>,
        users: &Sequences,
    ) -> Result<Self, Error> {
        require(
            users.events().iter().all(|event| (event.item as usize) < items.rows()),
            "an item has no vector",
        )?;
        Ok(Self { tables: DotProduct::new(network.embeddings(&items, users)?, items, bias)?, network })
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let network =
            SequenceNetwork::new(file.table("blocks")?, file.table("distances")?, file.table("gaps")?)?;
        Ok(Self { tables: file.tables()?, network: network.into() }.into())
    }

    fn embeddings(&self, sequences: impl Iterator<Item = Vec<(Item, Option<i64>)>>) -> Result<Table, Error> {
        let latest = |own: Vec<_>| self.network.latest(&Vec::from_iter(Event::all(&own))).to_vec();
        self.network.embeddings(self.tables.item_vectors(), &sequences.map(latest).collect())
    }

    /// For each of a user's items, how much lower the score of `item` would be without it.
    pub(crate) fn occlusions(&self, rows: &Interactions, user: User, item: Item) -> Result<Vec<f32>, Error> {
        let (sequence, own) = (rows.sequence(user), rows.pattern().row(user.index()));
        // Those before the latest are not read, and must not take the place of one that is left out.
        let latest = self.network.latest(&sequence);
        let mut read = Vec::from_iter(latest.iter().map(|event| event.0.0));
        read.sort_unstable();
        read.dedup();
        let without =
            |&left_out: &u32| Vec::from_iter(latest.iter().copied().filter(|event| event.0.0 != left_out));
        let users = self.embeddings(read.iter().map(without).chain([latest.to_vec()]))?;
        let score = |at: usize| inner_product(users.row(at), self.tables.item_vectors().row(item.index()));
        Ok(own
            .iter()
            .map(|own| read.binary_search(own).map_or(0.0, |at| score(read.len()) - score(at)))
            .collect())
    }
}

impl FoldIn for SequenceScorer {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        let users = (0..histories.weights().rows() as u32).map(|user| histories.sequence(User(user)));
        Ok(Box::new(self.tables.with_users(self.embeddings(users)?)?))
    }
}

impl StoredScorer for SequenceScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.tables(&self.tables);
        file.table("blocks", &self.network.blocks);
        file.table("distances", &self.network.distances);
        file.table("gaps", &self.network.gaps);
        "sequence"
    }

    fn fold_in(self: Arc<Self>, _: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        Ok(Box::new(Arc::unwrap_or_clone(self)))
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.tables)
    }

    fn with_tables(&self, tables: DotProduct) -> Option<Scorer> {
        Some(Self { tables, network: self.network.clone() }.into())
    }
}
