//! Reads a table of item titles and attributes.

use super::attributes::Attributes;
use super::names::{best_ranked, item_id_rank, title_rank};
use crate::error::{listed, quoted};
use crate::id_map::Strings;
use crate::table::{Header, Input, Layout, NumberFormat, Records, find_header, is_number, is_row_counter};
use crate::{Encoding, Error, ItemTable, Source};

/// How to read an item table. By default everything is worked out from the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct ItemOptions {
    encoding: Option<Encoding>,
    columns: Option<String>,
}

impl ItemOptions {
    /// Sets the encoding of a file that has no byte-order mark and is not UTF-8.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    /// Names the file's columns in order, as in `item,title,_,genre`: `item` is the id and `_` skips a column.
    /// Columns after the last one listed are skipped too.
    pub fn columns(self, names: impl Into<String>) -> Self {
        Self { columns: Some(names.into()), ..self }
    }
}

/// The id's column, and the other columns kept with their names.
struct Choice {
    id: usize,
    kept: Vec<(usize, String)>,
}

pub(crate) fn read_items(source: &Source, options: &ItemOptions) -> Result<ItemTable, Error> {
    let input =
        Input::open(source, options.encoding, "name its encoding with `items_encoding` (often latin1)")?;
    let layout = Layout::detect(&input, None, &names_item_id)?;
    if layout.rows.is_empty() {
        return Err(Error::in_file(source, "the file is empty"));
    }
    let header = find_header(&layout, None, &names_item_id, &|name| {
        title_rank(name).or(item_id_rank(name)).is_some_and(|rank| rank < 2)
    });
    let width = header.names.as_ref().map_or(layout.width, Vec::len);
    let choice = match &options.columns {
        Some(names) => Choice::by_list(names, width).map_err(|problem| Error::in_file(source, problem))?,
        None => Choice::by_header(&header, &layout)
            .map_err(|problem| Error::at_line(source, header.line, problem))?,
    };

    let mut table = Attributes::new(choice.kept.iter().map(|(_, name)| name.clone()).collect());
    let mut records = Records::new(input, &layout, &header)?;
    while records.advance()? {
        // Unlike an item of that name, a row of totals has gaps, and otherwise only numbers.
        let is_figure = |cell: &str| cell.is_empty() || NumberFormat::EITHER.amount(cell).is_some();
        let has_gap = (1..width).any(|column| records.fields.get(column).is_empty());
        if has_gap && records.is_called_total()? && records.fields.iter().skip(1).all(is_figure) {
            break;
        }
        let fields = &records.fields;
        if fields.filled() > width {
            return Err(records.wrong_width(width, "put quotes around a value that holds the separator"));
        }
        // Some programs leave out the separators of empty cells at the end of a row.
        if fields.len() < width.min(2).max(choice.id + 1) {
            return Err(records.wrong_width(width, "complete the row or remove it"));
        }
        let id = fields.get(choice.id);
        let values: Vec<&str> = choice.kept.iter().map(|&(column, _)| fields.get(column)).collect();
        if !(id.is_empty() || records.repeats(&header)) {
            table.push(id, &values).map_err(|error| records.error(error))?;
        }
    }
    let table = table.finish(NumberFormat::of(&layout));
    if table.ids().is_empty() {
        return Err(Error::in_file(source, "there are no rows with an item id"));
    }
    Ok(table)
}

/// Whether a row is a header with an item id. A bare word such as `book` may as well be a value.
pub(super) fn names_item_id(fields: &Strings) -> bool {
    let has_title = fields.iter().any(|name| title_rank(name).is_some());
    let is_id = |name| item_id_rank(name).is_some_and(|rank| rank < 2 || has_title);
    fields.iter().any(is_id) && !fields.iter().any(|field| is_number(field) && !has_title)
}

/// The id's column among a header's names. Of several equally likely, only the first column is taken unasked.
pub(super) fn find_item_id(names: &[String]) -> Result<usize, String> {
    match best_ranked(names.iter().map(|name| item_id_rank(name)))[..] {
        [column] | [column @ 0, ..] => Ok(column),
        _ => Err(format!("cannot tell the item id among the columns {}", listed(names))),
    }
}

impl Choice {
    fn by_list(list: &str, width: usize) -> Result<Self, String> {
        let names: Vec<&str> = list.split(',').map(str::trim).collect();
        let setting = format!("`items_columns` {}", quoted(list));
        let Some(id) = names.iter().position(|name| name.eq_ignore_ascii_case("item")) else {
            return Err(format!("{setting} must call the id's column item, as in item,title,_,genre"));
        };
        let is_unusable =
            |(at, name): (usize, &&str)| name.is_empty() || (*name != "_" && names[..at].contains(name));
        if names.iter().enumerate().any(is_unusable) {
            return Err(format!("{setting} has an empty or repeated name; write _ to skip a column"));
        }
        if names.len() > width {
            return Err(format!("{setting} lists {} columns but the file has {width}", names.len()));
        }
        let kept = names.into_iter().enumerate().filter(|&(column, name)| column != id && name != "_");
        Ok(Self { id, kept: kept.map(|(column, name)| (column, name.into())).collect() })
    }

    fn by_header(header: &Header, layout: &Layout) -> Result<Self, String> {
        let Some(names) = &header.names else {
            let filled = layout.rows[header.first_row..].iter().map(|row| row.fields.filled()).max();
            // A data frame of items is commonly indexed by their ids, so that column is not passed over.
            let name = |column| if column == 1 { "title".into() } else { format!("column{}", column + 1) };
            let columns = 1..layout.width.min(filled.unwrap_or(0));
            return Ok(Self { id: 0, kept: columns.map(|column| (column, name(column))).collect() });
        };
        let id = find_item_id(names).map_err(|problem| {
            format!("{problem}; name them in order with `items_columns`, as in item,title,_,genre")
        })?;
        let kept = names.iter().cloned().enumerate().filter(|(column, name)| {
            *column != id && !name.is_empty() && !(*column > 0 && is_row_counter(*column, name))
        });
        Ok(Self { id, kept: kept.collect() })
    }
}
