//! Why a changed file that reads well is still taken for a mistake, such as an error page or a failed export.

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
    let lost = old_ids.len().saturating_sub(ids.len());
    let sign = if ids.is_empty() {
        "it has no ids".into()
    } else if !source.ends_with_whole_row().unwrap_or(false) {
        "its last row has no line end".into()
    } else if lost >= LOST_ROWS.max(old_ids.len() / 10) && old_ids.starts_with(&ids) {
        format!("it stops after {} of its {} ids", ids.len(), old_ids.len())
    } else {
        return None;
    };
    Some(format!(
        "{sign}, as after a failed export; if that is meant, write it beside and rename it into place"
    ))
}
