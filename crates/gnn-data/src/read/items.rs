//! Reads a table of item titles and attributes.

use super::attributes::Attributes;
use super::names::{best_ranked, item_id_rank, title_rank, user_id_rank};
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
    of_users: bool,
}

impl ItemOptions {
    /// Makes it a table of users, whose id's column is called `user`.
    pub fn of_users(self) -> Self {
        Self { of_users: true, ..self }
    }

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

/// What a table's rows describe.
struct Subject {
    name: &'static str,
    one: &'static str,
    id_rank: fn(&str) -> Option<u8>,
    /// The name of the second column in a file without a header.
    second: &'static str,
    example: &'static str,
    encoding_advice: &'static str,
}

const ITEMS: Subject = Subject {
    name: "item",
    one: "an item",
    id_rank: item_id_rank,
    second: "title",
    example: "item,title,_,genre",
    encoding_advice: "name its encoding with `items_encoding` (often latin1)",
};

const USERS: Subject = Subject {
    name: "user",
    one: "a user",
    id_rank: user_id_rank,
    second: "column2",
    example: "user,age,_,city",
    encoding_advice: "name its encoding with `users_encoding` (often latin1)",
};

/// The id's column, and the other columns kept with their names.
struct Choice {
    id: usize,
    kept: Vec<(usize, String)>,
}

pub(crate) fn read_items(source: &Source, options: &ItemOptions) -> Result<ItemTable, Error> {
    let subject = if options.of_users { &USERS } else { &ITEMS };
    let input = Input::open(source, options.encoding, subject.encoding_advice)?;
    let names_id = |fields: &Strings| subject.names_id(fields);
    let layout = Layout::detect(&input, None, &names_id)?;
    if layout.rows.is_empty() {
        return Err(Error::in_file(source, "the file is empty"));
    }
    let header = find_header(&layout, None, &names_id, &|name| {
        title_rank(name).or((subject.id_rank)(name)).is_some_and(|rank| rank < 2)
    });
    let width = header.names.as_ref().map_or(layout.width, Vec::len);
    let choice = match &options.columns {
        Some(names) => {
            Choice::by_list(names, width, subject).map_err(|problem| Error::in_file(source, problem))?
        }
        None => Choice::by_header(&header, &layout, subject)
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
        return Err(Error::in_file(source, format!("there are no rows with {} id", subject.one)));
    }
    Ok(table)
}

pub(super) fn names_item_id(fields: &Strings) -> bool {
    ITEMS.names_id(fields)
}

pub(super) fn find_item_id(names: &[String]) -> Result<usize, String> {
    ITEMS.find_id(names)
}

impl Subject {
    /// Whether a row is a header with its id. A bare word such as `book` may as well be a value.
    fn names_id(&self, fields: &Strings) -> bool {
        let has_title = fields.iter().any(|name| title_rank(name).is_some());
        let is_id = |name| (self.id_rank)(name).is_some_and(|rank| rank != 2 || has_title);
        fields.iter().any(is_id) && !fields.iter().any(|field| is_number(field) && !has_title)
    }

    /// The id's column among a header's names. Of several equally likely, only the first column is taken unasked.
    fn find_id(&self, names: &[String]) -> Result<usize, String> {
        match best_ranked(names.iter().map(|name| (self.id_rank)(name)))[..] {
            [column] | [column @ 0, ..] => Ok(column),
            _ => Err(format!("cannot tell the {} id among the columns {}", self.name, listed(names))),
        }
    }
}

impl Choice {
    fn by_list(list: &str, width: usize, subject: &Subject) -> Result<Self, String> {
        let Subject { name: own, example, .. } = subject;
        let names: Vec<&str> = list.split(',').map(str::trim).collect();
        let setting = format!("`{own}s_columns` {}", quoted(list));
        let Some(id) = names.iter().position(|name| name.eq_ignore_ascii_case(own)) else {
            return Err(format!("{setting} must call the id's column {own}, as in {example}"));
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

    fn by_header(header: &Header, layout: &Layout, subject: &Subject) -> Result<Self, String> {
        let Some(names) = &header.names else {
            let filled = layout.rows[header.first_row..].iter().map(|row| row.fields.filled()).max();
            // A data frame of items is commonly indexed by their ids, so that column is not passed over.
            let name =
                |column| if column == 1 { subject.second.into() } else { format!("column{}", column + 1) };
            let columns = 1..layout.width.min(filled.unwrap_or(0));
            return Ok(Self { id: 0, kept: columns.map(|column| (column, name(column))).collect() });
        };
        let id = subject.find_id(names).map_err(|problem| {
            format!(
                "{problem}; name them in order with `{}s_columns`, as in {}",
                subject.name, subject.example
            )
        })?;
        let kept = names.iter().cloned().enumerate().filter(|(column, name)| {
            *column != id && !name.is_empty() && !(*column > 0 && is_row_counter(*column, name))
        });
        Ok(Self { id, kept: kept.collect() })
    }
}
