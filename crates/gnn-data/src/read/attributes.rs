//! Gathers the rows of an item table, and gives their cells one form: several values have `|` between them, and a number has no mark
//! whose meaning only the file knows.

use std::collections::{BTreeSet, HashMap};

use super::date::parse_date;
use super::names::title_column;
use crate::error::quoted;
use crate::table::{NumberFormat, bare_elements, elements, is_missing};
use crate::{Error, ItemTable};

pub(super) struct Attributes {
    table: ItemTable,
    titles: Option<usize>,
    /// What an item's further rows add to a cell, by its row and column.
    further: HashMap<(u32, usize), BTreeSet<String>>,
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Numbers,
    Lists,
}

impl Attributes {
    pub fn new(columns: Vec<String>) -> Self {
        Self { titles: title_column(&columns), table: ItemTable::new(columns), further: HashMap::new() }
    }

    /// An item may have a row for each of its tags, but not two titles, prices or dates.
    pub fn push(&mut self, id: &str, values: &[&str]) -> Result<(), Error> {
        let Some(row) = self.table.ids().index(id) else { return self.table.push(id, values) };
        for (column, &value) in values.iter().enumerate() {
            let stored = self.table.value(row, column);
            let later = self.further.get(&(row, column)).and_then(BTreeSet::first);
            let first = later.filter(|_| stored.is_empty()).map_or(stored, String::as_str);
            if value.is_empty() || value == first {
                continue;
            }
            let name = &self.table.columns()[column];
            let is_measure =
                |cell: &str| NumberFormat::EITHER.amount(cell).is_some() || parse_date(cell).is_some();
            let has_ids = ["_id", " id", "Id", "ID"].iter().any(|ending| name.ends_with(ending));
            let is_single =
                Some(column) == self.titles || (is_measure(first) && is_measure(value) && !has_ids);
            if is_single && !first.is_empty() {
                let (id, name) = (quoted(id), quoted(name));
                return Err(Error::Invalid(format!(
                    "item {id} has a second row with another {name}; keep one of them"
                )));
            }
            self.further.entry((row, column)).or_default().insert(value.into());
        }
        Ok(())
    }

    /// `number_format` is that of the file.
    pub fn finish(self, number_format: NumberFormat) -> ItemTable {
        let kinds = Vec::from_iter((0..self.table.columns().len()).map(|column| self.kind_of(column)));
        let tidied = |column: usize, cell: &str| match kinds[column] {
            Kind::Text if Some(column) == self.titles => None,
            Kind::Text => elements(cell).map(|list| joined(list.iter())),
            Kind::Lists => bare_elements(cell).map(|list| joined(list.iter())),
            Kind::Numbers => number_format.ungrouped(cell),
        };
        self.table.with_cells(|row, column, cell| {
            let Some(further) = self.further.get(&(row, column)) else { return tidied(column, cell) };
            let all = [cell].into_iter().chain(further.iter().map(String::as_str));
            Some(joined(all.map(|cell| tidied(column, cell).unwrap_or_else(|| cell.into()))))
        })
    }

    fn kind_of(&self, column: usize) -> Kind {
        let rows = 0..self.table.ids().len() as u32;
        let mut cells = rows.map(|row| self.table.value(row, column)).filter(|cell| !is_missing(cell));
        let numbers = cells.clone().filter(|cell| NumberFormat::EITHER.amount(cell).is_some()).count();
        if Some(column) == self.titles {
            Kind::Text
        } else if 2 * numbers > cells.clone().count() {
            Kind::Numbers
        } else if cells.all(|cell| bare_elements(cell).is_some()) {
            Kind::Lists
        } else {
            Kind::Text
        }
    }
}

fn joined(values: impl Iterator<Item = impl Into<String>>) -> String {
    Vec::from_iter(values.map(Into::into).filter(|value: &String| !value.is_empty())).join("|")
}
