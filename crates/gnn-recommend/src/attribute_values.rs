//! The values in each column of a model's item table.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use gnn_data::ItemTable;
use gnn_graph::{Item, Pattern};
use serde::Serialize;

use crate::item_cache::locked;
use crate::search::folded;
use crate::{Error, ListOptions, Model, Notices};

/// A column of the item table, as [`Model::attributes`] sums it up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Attribute {
    /// Its name.
    pub name: String,
    /// The commonest values.
    pub values: Vec<AttributeValue>,
    /// The number of values before the cut.
    pub total: usize,
    /// The least and the greatest, if all are plain numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
}

/// One value of an [`Attribute`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AttributeValue {
    /// As the first item with it spells it.
    pub value: String,
    /// The number of items that have it.
    pub items: usize,
}

/// A column with its values numbered. As in a condition, `|` separates several in a cell, and letter case plays no part.
pub(crate) struct Column {
    values: Vec<String>,
    /// Items × values.
    of_items: Pattern,
}

impl Column {
    /// Their number.
    pub fn values(&self) -> usize {
        self.values.len()
    }

    pub fn values_of(&self, item: Item) -> &[u32] {
        self.of_items.row(item.index())
    }
}

impl Model {
    /// What conditions can test: each column, or the one named, with the `k` commonest of its values that contain `text`. Only items
    /// that pass the filters count.
    pub fn attributes(
        &self,
        name: Option<&str>,
        text: &str,
        options: &ListOptions,
    ) -> Result<Vec<Attribute>, Error> {
        let (items, text) = (self.items_passing(options)?, folded(text.trim()));
        let names = self.catalogue().map_or(&[][..], ItemTable::columns);
        let summary = |at: usize| {
            let column = self.column(at)?;
            let mut counts = vec![0; column.values.len()];
            items
                .iter()
                .flat_map(|&item| column.values_of(item))
                .for_each(|&value| counts[value as usize] += 1);
            let mut found = Vec::from_iter(column.values.iter().zip(counts));
            found.retain(|&(value, items)| items > 0 && (text.is_empty() || folded(value).contains(&text)));
            found.sort_by_key(|&(value, items)| (Reverse(items), value));
            let commonest = found.iter().take(options.k.unwrap_or(ListOptions::K));
            Ok(Attribute {
                name: names[at].clone(),
                values: commonest
                    .map(|&(value, items)| AttributeValue { value: value.clone(), items })
                    .collect(),
                total: found.len(),
                range: range(found.iter().map(|found| found.0)),
            })
        };
        match name {
            Some(name) => Ok(vec![summary(self.find_column(name)?)?]),
            None => (0..names.len()).map(summary).collect(),
        }
    }

    /// The known items that `allow`, `deny` and the conditions leave.
    pub(crate) fn items_passing(&self, options: &ListOptions) -> Result<Vec<Item>, Error> {
        let excluded = self.filter(options, None, &mut Notices::default())?.excluded(self.items.len());
        let passes = |item: &Item| excluded.get(item.index()) != Some(&true) && self.knows_item(*item);
        Ok((0..self.items.len() as u32).map(Item).filter(passes).collect())
    }

    pub(crate) fn find_column(&self, name: &str) -> Result<usize, Error> {
        let no_table =
            || Error::Mismatch("the model has no attributes of items; give them with `items`".into());
        let names = self.catalogue().ok_or_else(no_table)?.columns();
        let unknown =
            || gnn_data::Error::Invalid(format!("the item table has no column {name:?}, only {names:?}"));
        Ok(names
            .iter()
            .position(|own| own.to_lowercase() == name.trim().to_lowercase())
            .ok_or_else(unknown)?)
    }

    /// `at` is a position in its item table.
    pub(crate) fn column(&self, at: usize) -> Result<Arc<Column>, Error> {
        let cache = &self.item_cache().columns;
        if let Some(column) = locked(cache).get(&at) {
            return Ok(column.clone());
        }
        let (mut numbers, mut values, mut pairs) = (HashMap::new(), Vec::new(), Vec::new());
        for (item, id) in (0..).zip(self.items.iter()) {
            let cell = self.catalogue().and_then(|table| Some(table.value(table.ids().index(id)?, at)));
            for value in cell.unwrap_or_default().split('|').map(str::trim).filter(|value| !value.is_empty())
            {
                let number = numbers.entry(value.to_lowercase()).or_insert_with(|| {
                    values.push(value.to_owned());
                    values.len() as u32 - 1
                });
                pairs.push((item, *number));
            }
        }
        let of_items = Pattern::from_pairs((self.items.len(), values.len()), pairs.iter().copied())?;
        Ok(locked(cache).entry(at).insert_entry(Column { values, of_items }.into()).get().clone())
    }
}

fn range<'a>(values: impl Iterator<Item = &'a String>) -> Option<[f64; 2]> {
    let mut numbers = values.map(|value| value.parse().ok().filter(|number: &f64| number.is_finite()));
    let first = numbers.next()??;
    numbers.try_fold([first; 2], |[least, most], number| Some([least.min(number?), most.max(number?)]))
}
