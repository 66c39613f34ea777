//! What is known of users and items beside their interactions.

mod attributes;
mod groups;
mod join;
mod stored;

use std::fmt;
use std::str::FromStr;

use gnn_graph::Pattern;
use gnn_graph::relations::RelationGraph;
pub use join::SideData;

use crate::error::{counted, quoted};
use crate::read::{read_relation, twins_note};
use crate::{Error, IdMap, Source, TableOptions};

/// A relation's name and the types that it joins. As text it is `SOURCE:NAME:TARGET`, such as `item:made_by:brand`.
///
/// `user` and `item` are the two sides of the interactions, and any other word is a type of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelationName {
    pub(crate) name: String,
    pub(crate) types: [String; 2],
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl FromStr for RelationName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |problem: &str| Err(Error::Invalid(format!("the relation {} {problem}", quoted(text))));
        let words = Vec::from_iter(text.split(':').map(str::trim));
        let &[source, name, target] = &words[..] else {
            return refuse("is not SOURCE:NAME:TARGET, as in item:made_by:brand");
        };
        if words.iter().any(|word| word.is_empty() || !word.chars().all(is_word)) {
            return refuse("may have only letters, digits and _ in each of its three parts");
        } else if name == RelationGraph::INTERACTIONS {
            return refuse("has the name of the interactions themselves");
        }
        for known in ["user", "item"] {
            let is_slip = |word: &&str| *word != known && word.to_lowercase().trim_end_matches('s') == known;
            if let Some(word) = [source, target].into_iter().find(is_slip) {
                return refuse(&format!("has the unknown type {word}; write {known}"));
            }
        }
        Ok(Self { name: name.into(), types: [source.into(), target.into()] })
    }
}

impl fmt::Display for RelationName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.types[0], self.name, self.types[1])
    }
}

/// Pairs of ids, such as items with their brands or users with their friends. Displays as an account of how it was read.
#[derive(Clone, Debug)]
pub struct Relation {
    name: RelationName,
    ids: [IdMap; 2],
    pairs: Pattern,
    /// The file, or whatever else it came from.
    origin: String,
    notes: Vec<String>,
}

impl Relation {
    /// Reads a file with a pair on each row. A header's names tell the columns, and otherwise the source comes first.
    /// Of the options, [`columns`](TableOptions::columns) knows `source` and `target`.
    pub fn read(name: RelationName, source: &Source, options: &TableOptions) -> Result<Self, Error> {
        let mut pairs = Pairs::default();
        let notes = read_relation(&name, source, options, &mut pairs)?;
        let mut relation = pairs.finish(name, source.to_string(), notes)?;
        relation.notes.extend(relation.ids.iter().find_map(twins_note));
        Ok(relation)
    }

    /// The relation of these (source, target) pairs. As in a file, repeats are merged and blank ids set aside.
    pub fn from_pairs<'a>(
        name: RelationName,
        given: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Error> {
        let mut pairs = Pairs::default();
        given.into_iter().try_for_each(|(source, target)| pairs.push(source.trim(), target.trim()))?;
        pairs.finish(name, "memory".into(), Vec::new())
    }

    /// Its name, without the types.
    pub fn name(&self) -> &str {
        &self.name.name
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [sources, targets] =
            [0, 1].map(|end| counted(self.ids[end].len(), &format!("{} id", self.name.types[end])));
        let pairs = counted(self.pairs.entries(), "pair");
        write!(formatter, "{}: {}, {pairs} of {sources} and {targets}", self.origin, self.name)?;
        self.notes.iter().try_for_each(|note| write!(formatter, "; {note}"))
    }
}

#[derive(Default)]
pub(crate) struct Pairs {
    ids: [IdMap; 2],
    pairs: Vec<(u32, u32)>,
    blank: usize,
}

impl Pairs {
    pub fn push(&mut self, source: &str, target: &str) -> Result<(), Error> {
        if source.is_empty() || target.is_empty() {
            self.blank += 1;
        } else {
            self.pairs.push((self.ids[0].intern(source)?, self.ids[1].intern(target)?));
        }
        Ok(())
    }

    fn finish(self, name: RelationName, origin: String, mut notes: Vec<String>) -> Result<Relation, Error> {
        let Self { ids, pairs: rows, blank } = self;
        if rows.is_empty() {
            return Err(Error::in_file(origin, format!("no row has both ids of {name}")));
        }
        let pairs = Pattern::from_pairs((ids[0].len(), ids[1].len()), rows.iter().copied())
            .expect("each id has an index");
        notes.extend(
            (rows.len() > pairs.entries())
                .then(|| format!("{} merged", counted(rows.len() - pairs.entries(), "duplicate"))),
        );
        notes.extend((blank > 0).then(|| format!("{} with a blank id set aside", counted(blank, "row"))));
        Ok(Relation { name, ids, pairs, origin, notes })
    }
}
