//! Why a changed file that reads well is still taken for a mistake, such as an error page or a failed export.

use std::collections::HashMap;

use gnn_data::{Condition, ItemTable, Source};

use super::{Contents, Role, Rules};

/// A file that stops so many rows early, and a tenth of them, was cut and not edited.
const LOST_ROWS: usize = 10;

/// What is wrong with its contents, however it came.
pub fn of_contents(new: &Contents, old: &Contents, role: &Role, rules: &Rules) -> Option<String> {
    let ids = new.ids(role)?;
    if !ids.is_empty() && !ids.iter().any(|id| new.model.item(id).is_ok()) {
        return Some(format!("the model knows none of its ids, such as {:?}", ids[0]));
    }
    let Role::Items(_) = role else { return None };
    let (stored, new, old) = (new.model.stored_catalogue(), new.items.as_deref()?, old.items.as_deref()?);
    let unmet = |condition: &Condition| match (condition.test(old), condition.test(new)) {
        (Ok(_), Err(error)) => Some(error.to_string()),
        (_, Ok(verdicts)) if verdicts.contains(&None) && !verdicts.contains(&Some(true)) => {
            Some(format!("no item passes {condition}, and some have no clear number or date"))
        }
        _ => None,
    };
    rules.conditions.iter().find_map(unmet).or_else(|| lost_column(new, old, stored?))
}

/// The model's own table would fill the gap, so a request's `where` would test the stock or price of the last training.
fn lost_column(new: &ItemTable, old: &ItemTable, stored: &ItemTable) -> Option<String> {
    let has = |table: &ItemTable, name: &str| {
        table.columns().iter().any(|own| own.to_lowercase() == name.to_lowercase())
    };
    let is_title = |name: &str| ItemTable::new(vec![name.into()]).has_titles();
    let lost = old.columns().iter().find(|name| !has(new, name) && has(stored, name) && !is_title(name))?;
    Some(format!("it has lost the column {lost:?}; restart the server to use the model's values instead"))
}

/// The signs that a writer stopped early. They do not count for a file that was renamed into place, which says that it is whole.
pub fn of_writing(new: &Contents, old: &Contents, role: &Role, source: &Source) -> Option<String> {
    let (ids, old_ids) = (new.ids(role)?, old.ids(role)?);
    if ids == old_ids && new.items == old.items {
        return None;
    }
    let sign = if ids.is_empty() {
        "it has no ids".into()
    } else if !source.ends_with_whole_row().unwrap_or(false) {
        "its last row has no line end".into()
    } else if stops_early(&ids, &old_ids) {
        format!("it stops after {} of its {} ids", ids.len(), old_ids.len())
    } else if let (Role::Items(_), Some(new), Some(old)) = (role, &new.items, &old.items)
        && let Some(column) = emptied_column(new, old)
    {
        format!("its column {column:?} has lost all values")
    } else {
        return None;
    };
    Some(format!(
        "{sign}, as after a failed export; if that is meant, write it beside and rename it into place"
    ))
}

/// Whether the ids are the beginning of the old ones, apart from the few that come and go each day.
fn stops_early(ids: &[&str], old: &[&str]) -> bool {
    let places = HashMap::<_, _>::from_iter(old.iter().zip(1..));
    let kept: Vec<usize> = ids.iter().filter_map(|id| places.get(id).copied()).collect();
    let end = kept.last().copied().unwrap_or(0);
    let is_beginning = kept.is_sorted() && 2 * kept.len() >= end.max(ids.len());
    is_beginning && old.len().saturating_sub(end.max(ids.len())) >= LOST_ROWS.max(old.len() / 10)
}

/// A column that most items had a value in and none has now, as after a failed join.
fn emptied_column<'a>(new: &ItemTable, old: &'a ItemTable) -> Option<&'a String> {
    let filled = |table: &ItemTable, name: &String| {
        let column = table.columns().iter().position(|own| own == name)?;
        Some((0..table.ids().len() as u32).filter(|&row| !table.value(row, column).is_empty()).count())
    };
    let was_filled = |name: &String| filled(old, name) > Some((old.ids().len() / 2).max(LOST_ROWS));
    old.columns().iter().find(|name| filled(new, name) == Some(0) && was_filled(name))
}
