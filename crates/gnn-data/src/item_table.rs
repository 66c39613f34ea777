use crate::error::{counted, quoted};
use crate::id_map::Strings;
use crate::read::{read_items, title_column};
use crate::{Error, IdMap, ItemOptions, Source};

/// Item titles and attributes, all as text, with a row for each item id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ItemTable {
    columns: Vec<String>,
    title_column: Option<usize>,
    ids: IdMap,
    values: Strings,
}

impl ItemTable {
    /// An empty table with these columns beside the id.
    pub fn new(columns: Vec<String>) -> Self {
        Self { title_column: title_column(&columns), columns, ids: IdMap::new(), values: Strings::default() }
    }

    /// Reads a table with a row for each item. A header is recognised by its names; without one the columns
    /// are the id, `title`, `column3`, `column4` and so on.
    pub fn read(source: &Source, options: &ItemOptions) -> Result<Self, Error> {
        source.catalogue().map_or_else(|| read_items(source, options), Ok)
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
        self.ids.intern(id)?;
        values.iter().for_each(|value| self.values.push(value));
        Ok(())
    }

    /// The names of the columns, without the id.
    pub fn columns(&self) -> &[String] {
        &self.columns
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

    /// An item's title, from the column named `title`, `name` or the like, unless that is missing or blank.
    pub fn title(&self, id: &str) -> Option<&str> {
        Some(self.value(self.ids.index(id)?, self.title_column?)).filter(|title| !title.is_empty())
    }
}
