//! Some users with all their interactions, and their share of a round.

use gnn_data::{IdMap, Interactions};
use gnn_graph::Pattern;
use gnn_recommend::{DotProduct, Model, Table};

use crate::task::Work;
use crate::{Error, Task, als};

/// A row for each of its users, with a column for every item of the whole data.
#[derive(Clone, Debug, PartialEq)]
pub struct Partition {
    /// It keeps the partitions' random draws apart.
    pub(crate) number: u32,
    pub(crate) seen: Pattern,
}

impl Partition {
    /// The partition of this number. It may have no users, but a user must have an item.
    pub fn new(number: u32, seen: Pattern) -> Result<Self, Error> {
        if seen.entries() > (u32::MAX / 2) as usize || (0..seen.rows()).any(|user| seen.span(user).is_empty())
        {
            return Err(Error::Mismatch(
                "a partition needs an item for each user, and under 2^31 in all".into(),
            ));
        }
        Ok(Self { number, seen })
    }

    /// Its part of a round's sum. `state` is as the rounds before have left it.
    pub fn run(&self, task: &Task, state: &mut Vec<f32>) -> Result<Vec<f32>, Error> {
        match task.work {
            Work::Count => Ok(self.counts()),
            Work::Als(round @ als::Round::Start { .. }) => round.run(self, task, state),
            _ if task.table.rows() != self.seen.columns() => {
                Err(Error::Mismatch("the task is for other items than the partition has".into()))
            }
            Work::Als(round) => round.run(self, task, state),
            Work::LightGcn(round) => round.run(self, task, state),
        }
    }

    /// Each item's number of users, and then the number of all users.
    pub(crate) fn counts(&self) -> Vec<f32> {
        self.seen
            .column_counts()
            .into_iter()
            .chain([self.seen.rows() as u32])
            .map(|count| count as f32)
            .collect()
    }

    /// The trained model with this partition's users, which has their ids and its final state.
    pub fn into_model(self, trained: &Model, users: IdMap, state: Vec<f32>) -> Result<Model, Error> {
        let tables = trained.vectors().ok_or_else(|| Error::NoVectors(trained.name().into()))?;
        let (items, bias) = (tables.item_vectors().clone(), tables.bias().to_vec());
        let tables = DotProduct::new(Table::new(state, users.len(), items.width())?, items, bias)?;
        let model =
            Model::new(trained.name(), users, trained.items().clone(), Interactions::new(self.seen), tables)?;
        Ok(model.with_settings(trained.settings().clone()))
    }

    /// Its number and shape, the rows' offsets and their items, in 32 bits each.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = [self.number, self.seen.rows() as u32, self.seen.columns() as u32];
        let offsets = Vec::from_iter(self.seen.offsets().iter().map(|&offset| offset as u32));
        [&header, &*offsets, self.seen.indices()].map(bytemuck::cast_slice::<u32, u8>).concat()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let damaged = || Error::Mismatch("the partition is damaged".into());
        let mut numbers: Vec<u32> = bytemuck::pod_collect_to_vec(bytes);
        let &[number, users, items] = numbers.first_chunk().ok_or_else(damaged)?;
        let (shape, start) = ((users as usize, items as usize), users as usize + 4);
        let offsets =
            numbers.get(3..start).ok_or_else(damaged)?.iter().map(|&offset| offset as usize).collect();
        numbers.drain(..start);
        let values = vec![(); numbers.len()];
        Self::new(number, Pattern::from_parts(shape, offsets, numbers, values)?)
    }
}
