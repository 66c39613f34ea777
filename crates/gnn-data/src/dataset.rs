use crate::provenance::Provenance;
use crate::read::{Collector, read_interactions};
use crate::{Error, IdMap, Interactions, ItemTable, ReadOptions, ReadRules, ReadSummary, Source};

/// Interactions with the ids of their users and items, and an account of how they were read.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) users: IdMap,
    pub(crate) items: IdMap,
    pub(crate) interactions: Interactions,
    pub(crate) summary: ReadSummary,
    pub(crate) catalogue: Option<ItemTable>,
    pub(crate) provenance: Provenance,
    /// Whether its rows are those of one file, which its provenance does not list yet.
    pub(crate) is_one_file: bool,
    /// For a later file without times, the digest of its rows up to each.
    pub(crate) beginnings: Vec<u64>,
}

impl Dataset {
    /// Reads interactions in one pass. Ids are numbered in order of first appearance, those of dislikes, low ratings and
    /// returns too. A file without any like is an error.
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
        rows.finish()?.into_dataset(
            Default::default(),
            ReadRules::default(),
            &ReadOptions::default(),
            summary,
        )
    }

    /// The users' ids.
    pub fn users(&self) -> &IdMap {
        &self.users
    }

    /// The items' ids.
    pub fn items(&self) -> &IdMap {
        &self.items
    }

    /// The distinct pairs that are likes, in the indices of [`users`](Self::users) and [`items`](Self::items).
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

    /// How it was read, for [reading other files alike](ReadOptions::like).
    pub fn rules(&self) -> &ReadRules {
        &self.provenance.rules
    }

    /// The users, the items and the interactions.
    pub fn into_parts(self) -> (IdMap, IdMap, Interactions) {
        (self.users, self.items, self.interactions)
    }
}
