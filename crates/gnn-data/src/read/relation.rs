//! Reads a file of pairs whose two columns have types of the user's own.

use super::columns::summary_name;
use super::names::{Role, among, best_ranked, first_true, item_id_rank, plain, title_rank};
use super::schema::{ColumnRole, TableOptions};
use crate::error::{counted, listed, quoted};
use crate::id_map::Strings;
use crate::relation::{Pairs, RelationName};
use crate::table::{Header, Input, Layout, Records, Wanted, find_header, is_number};
use crate::{Error, Source};

const REMEDY: &str = "name them in order with `relation_columns`, as in source,_,target";

/// The rank of a word such as `book`, which may as well be a value.
const DOUBTFUL: u8 = 3;

/// How well a header's name fits the source (0) or the target (1); the lowest rank wins.
fn rank(relation: &RelationName, end: usize, name: &str) -> Option<u8> {
    let (bare, of_type) = (plain(name), &*relation.types[end]);
    let is =
        |word: &str, endings: &str| bare.strip_prefix(&plain(word)).is_some_and(|rest| among(endings, rest));
    let is_own = |endings| is(of_type, endings) || (end == 1 && is(&relation.name, endings));
    let (is_user, is_item) = (of_type == "user", of_type == "item");
    first_true(&[
        is_own(" id ids s 1 2 a b code"),
        is_own("name")
            || (is_user && Role::User.rank(name) == Some(0))
            || (is_item && bare != "id" && item_id_rank(name).is_some_and(|rank| rank < 2)),
        among(["source from id", "target to value"][end], &bare),
        is_item && Role::Item.rank(name).is_some(),
    ])
}

/// Gives `pairs` each row, and returns what a summary says of the file.
pub(crate) fn read_relation(
    relation: &RelationName,
    source: &Source,
    options: &TableOptions,
    pairs: &mut Pairs,
) -> Result<Vec<String>, Error> {
    let input =
        Input::open(source, options.encoding, "name its encoding with `relation_encoding` (often latin1)")?;
    let is_header = |fields: &Strings| {
        !fields.iter().any(is_number) && by_names(relation, fields.iter()).iter().all(Option::is_some)
    };
    let layout = Layout::detect(&input, options.delimiter.map(|delimiter| delimiter.0), &is_header)?;
    if layout.rows.is_empty() {
        return Err(Error::in_file(source, "the file is empty"));
    }
    let is_known =
        |name: &str| (0..2).any(|end| rank(relation, end, name).is_some_and(|rank| rank < DOUBTFUL));
    let header =
        find_header(&layout, options.header.or(is_numbered(&layout).then_some(false)), &is_header, &is_known);
    let width = header.names.as_ref().map_or(layout.width, Vec::len);
    let columns = match &options.columns {
        _ if width < 2 => Err(format!(
            "found one column ({}) where the two of {relation} are needed",
            quoted(layout.rows[0].fields.get(0))
        )),
        Some(list) => by_list(list, width),
        None => choose(relation, &header, &layout),
    };
    let columns = columns.map_err(|problem| header.error(source, problem))?;

    // As in an item table, a cell may list several genres. The ids of users and items stay whole.
    let are_values = !among("user item", &relation.types[1]);
    let wanted = Wanted { list: Some(columns[1]), ..Wanted::columns(columns) };
    let mut records = Records::with(wanted, input, &layout, &header)?;
    while records.advance()? {
        let fields = &records.fields;
        if fields.filled() > width || fields.len() <= columns[0].max(columns[1]) {
            return Err(records.wrong_width(
                width,
                "give one pair on each row, with quotes around an id that holds the separator",
            ));
        } else if !records.repeats(&header) {
            for target in fields.get(columns[1]).split(|letter| letter == '|' && are_values) {
                pairs.push(fields.get(columns[0]), target.trim()).map_err(|error| records.error(error))?;
            }
        }
    }
    let [from, to] =
        [0, 1].map(|end| format!("{} = {}", relation.types[end], summary_name(&header, columns[end])));
    Ok([format!("{}, {from}, {to}", layout.describe())].into_iter().chain(header.skipped_note()).collect())
}

/// Whether the file begins as `user1,user2` and goes on as `user1,user7`, so that its first row is no header.
fn is_numbered(layout: &Layout) -> bool {
    let stem = |row: usize| {
        let id = layout.rows.get(row)?.fields.get(0);
        Some(id.trim_end_matches(|letter: char| letter.is_ascii_digit())).filter(|stem| stem.len() < id.len())
    };
    stem(0).is_some() && stem(0) == stem(1)
}

fn by_names<'a>(relation: &RelationName, names: impl Iterator<Item = &'a str> + Clone) -> [Option<usize>; 2] {
    let best = |end, taken: Option<usize>| {
        let ranks = names
            .clone()
            .enumerate()
            .map(|(column, name)| rank(relation, end, name).filter(|_| Some(column) != taken));
        best_ranked(ranks).first().copied()
    };
    // In `product,brand_id` and in `id,movie` the surer name has to choose first.
    let surest = |end| names.clone().filter_map(|name| rank(relation, end, name)).min().unwrap_or(u8::MAX);
    let first = usize::from(surest(1) < surest(0));
    let mut columns = [best(first, None); 2];
    columns[1 - first] = best(1 - first, columns[first]);
    columns
}

fn by_list(list: &str, width: usize) -> Result<[usize; 2], String> {
    let names = Vec::from_iter(list.split(',').map(str::trim));
    let [source, target] =
        ["source", "target"].map(|end| names.iter().position(|name| name.eq_ignore_ascii_case(end)));
    match source.zip(target).filter(|_| names.iter().filter(|name| **name != "_").count() == 2) {
        None => {
            Err(format!("`relation_columns` {} must list source, target and otherwise only _", quoted(list)))
        }
        Some((source, target)) if source.max(target) >= width => {
            Err(format!("`relation_columns` lists more than the file's {}", counted(width, "column")))
        }
        Some(columns) => Ok(columns.into()),
    }
}

fn choose(relation: &RelationName, header: &Header, layout: &Layout) -> Result<[usize; 2], String> {
    let Some(names) = &header.names else {
        // Further numbers are weights or times, but further text may be the real target.
        let mut others = layout.rows[header.first_row..]
            .iter()
            .filter(|row| row.fields.len() == layout.width)
            .flat_map(|row| row.fields.iter().skip(header.first_column + 2));
        return match others.all(|field| field.is_empty() || is_number(&field.replace(',', "."))) {
            true => Ok([header.first_column, header.first_column + 1]),
            false => Err(format!("there are {} columns and no header; {REMEDY}", layout.width)),
        };
    };
    let found = by_names(relation, names.iter().map(String::as_str));
    // Beside `book`, a bare `id` may number the rows as well as the books. Beside `title` it is the item's.
    let has_rival = |end: usize| {
        let is_rival = |at: usize| {
            !found.contains(&Some(at))
                && rank(relation, end, &names[at]).is_some()
                && title_rank(&names[at]).is_none()
        };
        found[end].is_some_and(|at| plain(&names[at]) == "id") && (0..names.len()).any(is_rival)
    };
    let is_spare =
        |name: &str| name.is_empty() || ColumnRole::Weight.rank(name).or(Role::Time.rank(name)).is_some();
    let is_free =
        |column: &usize| !found.contains(&Some(*column)) && (names.len() == 2 || !is_spare(&names[*column]));
    let mut free = (0..names.len()).filter(is_free);
    match found.map(|column| column.or_else(|| free.next())) {
        [Some(source), Some(target)]
            if !has_rival(0) && (!found.contains(&None) || free.next().is_none()) =>
        {
            Ok([source, target])
        }
        _ => Err(format!(
            "cannot tell the two ends of {relation} among the columns {}; {REMEDY}",
            listed(names)
        )),
    }
}
