use crate::read::{Collector, Return, read_interactions};
use crate::{Baskets, Error, IdMap, Interactions, ItemTable, ReadOptions, ReadSummary, Source};

/// Interactions with the ids of their users and items, and an account of how they were read.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) users: IdMap,
    pub(crate) items: IdMap,
    pub(crate) interactions: Interactions,
    pub(crate) summary: ReadSummary,
    pub(crate) catalogue: Option<ItemTable>,
    pub(crate) baskets: Option<Baskets>,
    /// What its returns mean for earlier rows.
    pub(crate) returns: Vec<Return>,
}

impl Dataset {
    /// Reads interactions in one pass. An id gets an index only from a row that is kept, and a file without
    /// any such row is an error.
    pub fn read(source: &Source, options: &ReadOptions) -> Result<Self, Error> {
        Ok(Self { catalogue: source.catalogue(), ..read_interactions(source, options)? })
    }

    /// The dataset of these (user, item) pairs. As in a file, ids lose their surrounding blanks, repeats are
    /// merged, a pair with a blank id is set aside, and having no usable pair is an error.
    pub fn from_pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, Error> {
        let mut rows = Collector::default();
        let mut summary = ReadSummary::new("memory", "pairs");
        for (user, item) in pairs {
            match (user.trim(), item.trim()) {
                ("", _) | (_, "") => summary.set_aside.blank_id += 1,
                (user, item) => rows.push(user, item)?,
            }
        }
        rows.finish()?.merge(None, None, &ReadOptions::default(), Default::default(), summary)
    }

    /// The users' ids.
    pub fn users(&self) -> &IdMap {
        &self.users
    }

    /// The items' ids.
    pub fn items(&self) -> &IdMap {
        &self.items
    }

    /// The distinct pairs, in the indices of [`users`](Self::users) and [`items`](Self::items).
    pub fn interactions(&self) -> &Interactions {
        &self.interactions
    }

    /// What was read and how.
    pub fn summary(&self) -> &ReadSummary {
        &self.summary
    }

    /// The item table that comes with an embedded dataset. Its rows are not in the order of
    /// [`items`](Self::items): look them up by id.
    pub fn catalogue(&self) -> Option<&ItemTable> {
        self.catalogue.as_ref()
    }

    /// The orders, if the file has a column for them.
    #[doc(hidden)]
    pub fn baskets(&self) -> Option<&Baskets> {
        self.baskets.as_ref()
    }

    /// The users, the items and the interactions.
    pub fn into_parts(self) -> (IdMap, IdMap, Interactions) {
        (self.users, self.items, self.interactions)
    }
}
