//! A model's item table, and a fresh one that is laid over it.

use std::sync::Arc;

use gnn_data::{Condition, ItemTable, is_yes_or_no};

use crate::lazy_cache::LazyCache;
use crate::{Error, Model};

/// So many cells tell what kind of values a column holds.
const SAMPLE: usize = 100;

/// The two tables behind a model's catalogue.
#[derive(Debug, PartialEq)]
pub(crate) struct Overlay {
    stored: Option<ItemTable>,
    fresh: Arc<ItemTable>,
    /// The model without the items that only the fresh table has, if there are any.
    trained: Option<Model>,
}

/// A condition that tests stored values, because the fresh table lacks its column.
#[derive(Debug)]
pub(crate) struct Fallback {
    column: String,
    fresh_columns: Vec<String>,
    /// The fresh columns that may be the same one under another name.
    lookalikes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Numbers, dates, or yes and no.
    Amounts,
    Titles,
    Words,
}

impl Model {
    /// Keeps the items' titles and attributes, in place of any that it had.
    #[must_use]
    pub fn with_catalogue(self, catalogue: ItemTable) -> Self {
        Self { catalogue: Some(catalogue), overlay: None, conditions: LazyCache::default(), ..self }
    }

    /// Lays a table such as today's stock over the stored one, in place of any earlier fresh table.
    ///
    /// A model that has learnt from content can then list the table's new items. Fails if it has vectors that do not suit the model.
    ///
    /// An item that it lacks fails every condition. A condition on a column that it lacks tests the stored values, with a
    /// warning. That is an error if the table may hold the column under another name: if it has a new column with the same kind
    /// of values, which no other condition tests.
    pub fn with_fresh_items(mut self, fresh: impl Into<Arc<ItemTable>>) -> Result<Self, Error> {
        let trained = match self.overlay.take().as_deref() {
            Some(Overlay { trained: Some(trained), .. }) => {
                Self { demographics: self.demographics, ..trained.clone() }
            }
            Some(Overlay { stored, .. }) => Self { catalogue: stored.clone(), ..self },
            None => self,
        };
        let (stored, fresh) = (trained.catalogue.clone(), fresh.into());
        let whole = trained.catalogue_under(&fresh);
        let (model, trained) = match trained.with_new_items(&fresh, &whole)? {
            Some(grown) => (grown, Some(trained)),
            None => (trained, None),
        };
        Ok(Self { overlay: Some(Overlay { stored, fresh, trained }.into()), ..model.with_catalogue(whole) })
    }

    /// Merges a table into the stored one for good, with any new items that a model which has learnt from content can list.
    pub fn with_merged_items(self, fresh: &ItemTable) -> Result<Self, Error> {
        let whole = self.catalogue_under(fresh);
        Ok(self.with_new_items(fresh, &whole)?.unwrap_or(self).with_catalogue(whole))
    }

    /// Its item table with `fresh` laid over it.
    pub fn catalogue_under(&self, fresh: &ItemTable) -> ItemTable {
        self.catalogue.as_ref().map_or_else(|| fresh.clone(), |stored| stored.overlaid(fresh))
    }

    /// The items' titles and attributes, if it was given any.
    pub fn catalogue(&self) -> Option<&ItemTable> {
        self.catalogue.as_ref()
    }

    /// The same without any [fresh table](Self::with_fresh_items).
    pub fn stored_catalogue(&self) -> Option<&ItemTable> {
        self.overlay.as_ref().map_or(self.catalogue(), |overlay| overlay.stored.as_ref())
    }

    pub(crate) fn fresh_items(&self) -> Option<&ItemTable> {
        self.overlay.as_ref()?.rows()
    }
}

impl Overlay {
    /// The fresh table, unless it has only vectors.
    fn rows(&self) -> Option<&ItemTable> {
        Some(&*self.fresh).filter(|fresh| fresh.vectors().is_none() || !fresh.ids().is_empty())
    }

    pub fn fallback(&self, condition: &Condition) -> Option<Fallback> {
        let (stored, fresh) = (self.stored.as_ref()?, self.rows()?);
        let column = column_of(condition, stored).filter(|_| column_of(condition, fresh).is_none())?;
        let kind = Kind::of(stored, column);
        // Names alone do not tell, since the second column of a file without a header is called `title`.
        let is_stored = |name: &str| {
            let position = stored.columns().iter().position(|own| own.to_lowercase() == name);
            position.is_some_and(|position| Kind::of(stored, position) == kind)
        };
        let alike = (0..fresh.columns().len()).filter(|&column| Kind::of(fresh, column) == kind);
        let names = alike.map(|column| fresh.columns()[column].to_lowercase());
        Some(Fallback {
            column: stored.columns()[column].clone(),
            fresh_columns: fresh.columns().to_vec(),
            // Titles are merged under any name.
            lookalikes: names.filter(|name| kind != Kind::Titles && !is_stored(name)).collect(),
        })
    }
}

impl Fallback {
    /// Fails unless each lookalike is among the columns, in lower case, that conditions test, and so has a meaning of its own.
    pub fn check(&self, tested: &[&str]) -> Result<(), Error> {
        let Some(other) = self.lookalikes.iter().find(|name| !tested.contains(&name.as_str())) else {
            return Ok(());
        };
        let Self { column, fresh_columns, .. } = self;
        Err(Error::Mismatch(format!(
            "the items file has no column {column:?}, only {fresh_columns:?}; {other:?} may be a newer {column:?}, so the \
             model's stored values are not used: give the file a column {column:?}, or name its columns with `items_columns`"
        )))
    }

    pub fn warning(&self) -> String {
        format!(
            "the items file has no column {:?}, so the values that the model stores are tested",
            self.column
        )
    }
}

impl Kind {
    fn of(table: &ItemTable, column: usize) -> Self {
        let is_amount = |cell: &str| {
            cell.chars().find(|letter| letter.is_alphanumeric()).is_some_and(char::is_numeric)
                || is_yes_or_no(cell)
        };
        let cells = (0..table.ids().len() as u32).map(|row| table.value(row, column));
        let sample = Vec::from_iter(cells.filter(|cell| !cell.is_empty()).take(SAMPLE));
        if sample.is_empty() || 2 * sample.iter().filter(|cell| is_amount(cell)).count() > sample.len() {
            Self::Amounts
        } else if only_column(table, column).has_titles() {
            Self::Titles
        } else {
            Self::Words
        }
    }
}

/// The position of the column that a condition tests.
pub(crate) fn column_of(condition: &Condition, table: &ItemTable) -> Option<usize> {
    (0..table.columns().len()).find(|&column| condition.test(&only_column(table, column)).is_ok())
}

fn only_column(table: &ItemTable, column: usize) -> ItemTable {
    ItemTable::new(vec![table.columns()[column].clone()])
}
