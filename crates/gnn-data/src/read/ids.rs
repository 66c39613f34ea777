//! Reads a list of item or user ids.

use super::items::{find_item_id, names_item_id};
use super::names::{HOUSEHOLD, Role, among, best_ranked, item_id_rank, plain};
use crate::error::quoted;
use crate::id_map::{Strings, check_id};
use crate::table::{Header, Input, Layout, Records, Separator, Wanted, find_header};
use crate::{Encoding, Error, Source};

/// The item ids in a file, in order and with any repeats.
///
/// The file has one id on each line, or is a table whose header names an item column, such as those that
/// [`TableWriter`](crate::TableWriter) writes. An empty file is an empty list.
pub fn read_ids(source: &Source, encoding: Option<Encoding>) -> Result<Vec<String>, Error> {
    if let Some(catalogue) = source.catalogue() {
        return Ok(catalogue.ids().iter().map(String::from).collect());
    }
    let input = Input::open(source, encoding, "save it as UTF-8, or name its encoding with `encoding`")?;
    let (layout, header) = table_or_lines(&input, "item")?;
    let column = match &header.names {
        // The output of a search for similar items has the question under `id`, and the answers here.
        Some(names) if names.len() > 1 => (names.iter().position(|name| name == "similar"))
            .map_or_else(|| find_item_id(names), Ok)
            .map_err(|problem| Error::at_line(source, header.line, format!("{problem}; call it item")))?,
        _ => 0,
    };
    ids_in(input, &layout, &header, column)
}

/// The user ids in a file that has one on each line, or in the column of a table whose header names the users.
pub fn read_user_ids(source: &Source, encoding: Option<Encoding>) -> Result<Vec<String>, Error> {
    let input = Input::open(source, encoding, "save it as UTF-8, or name its encoding with `encoding`")?;
    let rank = |name: &str| match Role::User.rank(name) {
        Some(HOUSEHOLD) => Some(u8::MAX),
        rank => rank.or(among("id", &plain(name)).then_some(HOUSEHOLD)),
    };
    let is_header = |fields: &Strings| fields.iter().any(|name| rank(name).is_some());
    let mut table = Layout::detect(&input, None, &is_header)?;
    if table.separator == Separator::Blanks && table.rows.first().is_some_and(|row| row.fields.len() == 1) {
        table = Layout::under(&input, Separator::Nothing);
    }
    // In a single column, a word such as `reader` further down is an id.
    let is_first =
        |fields: &Strings| table.width > 1 || table.body().first().is_some_and(|row| row.fields == *fields);
    let header = find_header(&table, None, &|fields| is_header(fields) && is_first(fields), &|_| false);
    let named = header.names.as_ref().map(|names| best_ranked(names.iter().map(|name| rank(name))));
    let (column, layout, header) = match named.as_deref() {
        Some(&[column]) => (column, table, header),
        Some([_, _, ..]) => {
            return Err(header.error(source, "several columns could be the user; keep only that one".into()));
        }
        _ => table_or_lines(&input, "user").map(|(layout, header)| (0, layout, header))?,
    };
    ids_in(input, &layout, &header, column)
}

fn ids_in(input: Input, layout: &Layout, header: &Header, column: usize) -> Result<Vec<String>, Error> {
    let mut records = Records::with(Wanted::columns([column]), input, layout, header)?;
    let width = header.names.as_ref().map_or(1, Vec::len);
    let mut ids = Vec::new();
    while records.advance()? {
        if records.fields.len() <= column || records.fields.filled() > width {
            return Err(
                records.wrong_width(width, "mend the row, with quotes around an id that holds the separator")
            );
        }
        let id = records.fields.get(column);
        let is_header = width > 1 && records.repeats(header);
        if !id.is_empty() && !is_header {
            check_id(id).map_err(|error| records.error(error))?;
            ids.push(id.to_owned());
        }
    }
    Ok(ids)
}

fn table_or_lines(input: &Input, kind: &str) -> Result<(Layout, Header), Error> {
    let is_header = |fields: &Strings| {
        let has = |test: &dyn Fn(&str) -> bool| fields.iter().any(test);
        names_item_id(fields)
            || (has(&|name| item_id_rank(name).is_some()) && has(&|name| Role::User.rank(name).is_some()))
    };
    let table = Layout::detect(input, None, &is_header)?;
    let is_split = !matches!(table.separator, Separator::Blanks | Separator::Nothing);
    if is_split || table.keys.is_some() {
        // Above regular rows even a bare word such as `product` is a column's name.
        let mut below_titles = table.body().iter().skip_while(|row| row.fields.len() < 2);
        let is_regular = below_titles.all(|row| row.fields.len() == table.width);
        let is_header = |fields: &Strings| {
            is_header(fields) || (is_regular && fields.iter().any(|name| item_id_rank(name).is_some()))
        };
        let header = find_header(&table, None, &is_header, &|_| false);
        let names_id = |names: &Vec<String>| names.iter().any(|name| item_id_rank(name).is_some());
        if table.keys.is_some() || header.names.as_ref().is_some_and(names_id) {
            return Ok((table, header));
        }
    }

    // Whole rows of a table would match no item, and a deny list would then quietly deny nothing.
    let body = table.body();
    let is_regular = body.iter().all(|row| row.fields.len() == table.width);
    let is_table = is_split && (table.separator == Separator::TAB || (is_regular && body.len() > 1));
    let wide_row = body.iter().find(|row| row.fields.filled() > 1);
    if let Some(row) = wide_row.filter(|_| is_table) {
        let problem = format!(
            "the row that starts {} has several columns and no header names the {kind}'s; add a header, or give \
             one id on each line, in quotes if it holds a separator",
            quoted(row.fields.get(0))
        );
        return Err(Error::at_line(input.name(), row.line, problem));
    }
    let lines = if is_split && wide_row.is_none() { table } else { Layout::under(input, Separator::Nothing) };
    let is_comment =
        |id: &str| matches!(id.as_bytes(), [b'#' | b'%'] | [b'#' | b'%', b' ' | b'#' | b'%', ..]);
    let comments = lines.rows.iter().take_while(|row| is_comment(row.fields.get(0))).count();
    let has_header = lines.rows.get(comments).is_some_and(|row| names_item_id(&row.fields));
    let header = Header { first_row: comments + usize::from(has_header), ..Header::none(comments) };
    Ok((lines, header))
}
