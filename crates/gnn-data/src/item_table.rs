use std::borrow::Cow;
use std::sync::Arc;

use crate::error::{counted, listed, quoted};
use crate::id_map::Strings;
use crate::public::Use;
use crate::read::{is_description, read_items, title_column};
use crate::{Error, IdMap, ItemOptions, Source, Vectors};

/// Item titles and attributes, all as text, with a row for each item id. It holds the attributes of users too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ItemTable {
    columns: Vec<String>,
    title_column: Option<usize>,
    ids: IdMap,
    values: Strings,
    vectors: Option<Arc<Vectors>>,
}

impl ItemTable {
    /// An empty table with these columns beside the id.
    pub fn new(columns: Vec<String>) -> Self {
        Self {
            title_column: title_column(&columns),
            columns,
            ids: IdMap::new(),
            values: Strings::default(),
            vectors: None,
        }
    }

    /// Reads a table with a row for each item. A header is recognised by its names; without one the columns
    /// are the id, `title`, `column3`, `column4` and so on.
    pub fn read(source: &Source, options: &ItemOptions) -> Result<Self, Error> {
        source.catalogue().map_or_else(|| read_items(&source.for_use(Use::Items)?, options), Ok)
    }

    /// The same table with embeddings that were made elsewhere, such as by a language model. Their ids need not have rows.
    #[must_use]
    pub fn with_vectors(self, vectors: impl Into<Arc<Vectors>>) -> Self {
        Self { vectors: Some(vectors.into()), ..self }
    }

    /// Those embeddings.
    pub fn vectors(&self) -> Option<&Vectors> {
        self.vectors.as_deref()
    }

    /// The ids that have a row, and then those that have a vector.
    pub fn described(&self) -> impl Iterator<Item = &str> {
        self.ids.iter().chain(self.vectors.iter().flat_map(|vectors| vectors.ids().iter()))
    }

    /// Only these of its columns, and the rows whose ids are to be kept.
    #[must_use]
    pub fn select(&self, columns: &[String], keep: impl Fn(&str) -> bool) -> Self {
        let positions = Vec::from_iter(columns.iter().filter_map(|name| self.column(name).ok()));
        let mut part = Self::new(positions.iter().map(|&at| self.columns[at].clone()).collect());
        for (row, id) in (0..).zip(self.ids.iter()).filter(|row| keep(row.1)) {
            let cells = Vec::from_iter(positions.iter().map(|&at| self.value(row, at)));
            part.push_stored(id, &cells).expect("each id is valid, and comes once");
        }
        part
    }

    /// Adds an item's row. Fails if the item has one already, or unless there is a value for each column.
    pub fn push(&mut self, id: &str, values: &[&str]) -> Result<(), Error> {
        if values.len() != self.columns.len() {
            let (values, columns) = (counted(values.len(), "value"), counted(self.columns.len(), "column"));
            return Err(Error::Invalid(format!("item {} has {values} for {columns}", quoted(id))));
        }
        if self.ids.index(id).is_some() {
            return Err(Error::Invalid(format!(
                "item {} has a second row; keep one for each item",
                quoted(id)
            )));
        }
        self.push_stored(id, values)
    }

    /// The same for a row of a stored table, as [`IdMap::push_stored`] adds an id.
    pub fn push_stored(&mut self, id: &str, values: &[&str]) -> Result<(), Error> {
        self.ids.push_stored(id)?;
        values.iter().for_each(|value| self.values.push(value));
        Ok(())
    }

    /// The names of the columns, without the id.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The position of the column with this name, in any letter case.
    pub(crate) fn column(&self, name: &str) -> Result<usize, Error> {
        let is_named = |own: &String| own.to_lowercase() == name.trim().to_lowercase();
        self.columns.iter().position(is_named).ok_or_else(|| {
            Error::Invalid(format!(
                "the item table has no column {}, only {}",
                quoted(name),
                if self.columns.is_empty() { "ids".into() } else { listed(&self.columns) }
            ))
        })
    }

    /// This table with the cells of `fresh` in place of its own, and with the rows and columns of both. Vectors of another width
    /// replace all of its own.
    #[must_use]
    pub fn overlaid(&self, fresh: &Self) -> Self {
        let added = fresh.columns.iter().filter(|name| self.column(name).is_err());
        let mut both = Self::new(self.columns.iter().chain(added).cloned().collect());
        let places = Vec::from_iter(
            both.columns.iter().map(|name| [fresh, self].map(|table| table.column(name).ok())),
        );
        // One table may call the titles `name` and the other `title`.
        let named_otherwise = [(fresh, 0), (self, 1)].map(|(table, at)| {
            let own_name = &table.columns[table.title_column?];
            (places[both.title_column?][at].is_none() && !is_description(own_name)).then_some(table)
        });
        for id in self.ids.iter().chain(fresh.ids.iter().filter(|id| self.ids.index(id).is_none())) {
            let rows = [fresh, self].map(|table| table.ids.index(id));
            let cell = |columns: &[Option<usize>; 2]| {
                (0..2).find_map(|at| Some([fresh, self][at].value(rows[at]?, columns[at]?)))
            };
            let mut cells = Vec::from_iter(places.iter().map(|columns| cell(columns).unwrap_or_default()));
            if let Some(title) = both.title_column {
                let [newer, older] = named_otherwise.map(|table| table?.title(id));
                let older = older.filter(|_| cells[title].is_empty());
                cells[title] = newer.or(older).unwrap_or(cells[title]);
            }
            both.push_stored(id, &cells).expect("each id is valid, and comes once");
        }
        both.vectors = match (&self.vectors, &fresh.vectors) {
            (Some(own), Some(fresh)) if own.table().width() == fresh.table().width() => {
                Some(own.overlaid(fresh).into())
            }
            (own, fresh) => fresh.clone().or(own.clone()),
        };
        both
    }

    /// The item ids. An id's index is its row.
    pub fn ids(&self) -> &IdMap {
        &self.ids
    }

    /// The text in a cell; empty outside the table.
    pub fn value(&self, row: u32, column: usize) -> &str {
        if column < self.columns.len() {
            self.values.get(row as usize * self.columns.len() + column)
        } else {
            ""
        }
    }

    /// The same table with other text in the cells for which `change` has any, given a row, a column and the cell.
    pub(crate) fn with_cells(self, change: impl Fn(u32, usize, &str) -> Option<String>) -> Self {
        let cells = (0..self.ids.len() as u32)
            .flat_map(|row| (0..self.columns.len()).map(move |column| (row, column)));
        let values = cells
            .map(|(row, column)| {
                let cell = self.value(row, column);
                change(row, column, cell).map_or(cell.into(), Cow::Owned)
            })
            .collect();
        Self { values, ..self }
    }

    /// Whether it has a column of titles.
    pub fn has_titles(&self) -> bool {
        self.title_column.is_some()
    }

    /// An item's title, from the column named `title`, `name` or the like, unless that is missing or blank.
    pub fn title(&self, id: &str) -> Option<&str> {
        Some(self.value(self.ids.index(id)?, self.title_column?)).filter(|title| !title.is_empty())
    }
}
