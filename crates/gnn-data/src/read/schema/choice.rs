//! Decides which column serves which role.

use std::collections::HashSet;

use super::{TableOptions, has_attributes};
use crate::error::{counted, listed, quoted};
use crate::read::columns::find_named;
use crate::read::names::{HOUSEHOLD, Role, among, best_ranked, first_true, plain};
use crate::read::seconds_of;
use crate::table::{Header, Layout, NumberFormat, Sample, is_number, is_row_counter};

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnRole {
    Source,
    Target,
    Weight,
    Type,
    Node,
    Label,
    Value,
    Part,
}

impl ColumnRole {
    pub fn name(self) -> &'static str {
        ["source", "target", "weight", "type", "node", "label", "value", "part"][self as usize]
    }

    /// How well a header's name fits; the lowest rank wins.
    pub fn rank(self, name: &str) -> Option<u8> {
        let bare = plain(name);
        let is = |names: &str| among(names, &bare);
        let numbered = |stems: &str, marks: &str| {
            marks.chars().any(|mark| bare.strip_suffix(mark).is_some_and(|stem| among(stems, stem)))
        };
        let is_user = || Role::User.rank(name).is_some_and(|rank| rank != HOUSEHOLD);
        const ENDS: &str = "node nodeid id vertex user protein gene author person character actor word paper item entity city";
        first_true(&match self {
            Self::Source => [
                is(
                    "source src from sourceid srcid fromid fromnode fromnodeid sourcenode startid head follower citing parent sender start origin caller subject",
                ),
                numbered(ENDS, "1a"),
                is_user(),
            ],
            Self::Target => [
                is(
                    "target dst dest to targetid dstid toid tonode tonodeid targetnode endid destination tail followee cited child receiver recipient end callee object",
                ),
                numbered(ENDS, "2b"),
                Role::Item.rank(name).is_some(),
            ],
            Self::Weight => {
                [is("weight weights edgeweight"), is("strength score combinedscore"), is("value count")]
            }
            Self::Type => [is("edgetype nodetype relation relationship predicate"), is("type kind"), false],
            Self::Node => [is("node nodeid vertex"), is("id"), is("name word index") || is_user()],
            Self::Label => {
                [is("label labels class"), is("group category community cluster"), is("type club topic tag")]
            }
            Self::Part => [is("part split"), is("set subset partition"), is("mask fold")],
            Self::Value => [is("coefficient"), is("value signal"), is("score heat")],
        })
    }
}

/// A kind of file.
pub(crate) struct Kind {
    /// In the order of a file without a header.
    pub schema: &'static [ColumnRole],
    /// How many of them, from the first, every file has.
    pub required: usize,
    /// The setting that lists the columns.
    pub columns_setting: &'static str,
    pub encoding_remedy: &'static str,
}

/// Fails with the problem and the setting that settles it.
pub(super) fn choose(
    kind: &Kind,
    layout: &Layout,
    header: &Header,
    width: usize,
    options: &TableOptions,
) -> Result<Vec<(ColumnRole, usize)>, String> {
    let (required, setting) = (&kind.schema[..kind.required], kind.columns_setting);
    let all: Vec<&str> = kind.schema.iter().map(|role| role.name()).collect();
    if width < required.len() {
        let start = layout.rows.first().map_or("", |row| row.fields.get(0));
        let remedy = if setting == "`columns`" { "; name the separator with `delimiter`" } else { "" };
        return Err(format!(
            "found one column ({}) where a {} and a {} are needed{remedy}",
            quoted(start),
            all[0],
            all[1]
        ));
    }
    let role_of = |name: &str| {
        let known = kind.schema.iter().find(|role| role.name().eq_ignore_ascii_case(name)).copied();
        known.ok_or_else(|| {
            format!(
                "{} is not a column; {setting} lists {} or _ for each, in order",
                quoted(name),
                all.join(", ")
            )
        })
    };

    let mut columns: Vec<(ColumnRole, usize)> = Vec::new();
    for (column, name) in options.columns.iter().flat_map(|list| list.split(',').map(str::trim).enumerate()) {
        if name != "_" {
            columns.push((role_of(name)?, column));
        }
        if column >= width {
            return Err(format!("{setting} lists more than the file's {}", counted(width, "column")));
        }
    }
    for (role, wanted) in &options.names {
        let names = header.names.as_deref().unwrap_or_default();
        match find_named(names.iter().map(String::as_str), wanted)[..] {
            [column] => columns.push((role_of(role)?, column)),
            _ if names.is_empty() => {
                return Err(format!("no header has a column for `{role}_column`; use {setting}"));
            }
            _ => {
                return Err(format!(
                    "`{role}_column` {} is not one of the columns {}",
                    quoted(wanted),
                    listed(names)
                ));
            }
        }
    }
    if (0..columns.len())
        .any(|at| columns[..at].iter().any(|other| other.0 == columns[at].0 || other.1 == columns[at].1))
    {
        return Err("a column or a role is named twice".into());
    }

    match (&options.columns, &header.names) {
        (Some(_), _) => {}
        (None, Some(names)) => take_known_names(kind, names, &mut columns)?,
        (None, None) => {
            let (data, first) = (&layout.rows[header.first_row..], header.first_column);
            let filled =
                data.iter().map(|row| row.fields.filled()).max().unwrap_or(0).clamp(required.len(), width);
            // An id, many numbers and a name: features and labels in one table.
            let is_numeric = |column| data.iter().all(|row| is_number(row.fields.get(column)));
            if kind.schema.contains(&ColumnRole::Label)
                && filled > 3
                && (first + 1..filled - 1).all(is_numeric)
                && data.iter().all(|row| !is_number(row.fields.get(filled - 1)))
            {
                return Ok(vec![(ColumnRole::Node, first), (ColumnRole::Label, filled - 1)]);
            }
            let is_edges = kind.schema.contains(&ColumnRole::Target);
            let has_times = is_edges && are_times(data, first + 2);
            let ends_in_stop = filled == first + 4 && data.iter().all(|row| row.fields.get(first + 3) == ".");
            if is_edges
                && kind.schema.contains(&ColumnRole::Type)
                && (filled == first + 3 || ends_in_stop)
                && !has_times
                && are_triples(data, first)
            {
                return Ok(vec![
                    (ColumnRole::Source, first),
                    (ColumnRole::Target, first + 2),
                    (ColumnRole::Type, first + 1),
                ]);
            }
            if filled > first + kind.schema.len() && !has_attributes(layout, header) {
                let lists = if setting == "`columns`" {
                    ", or pass `lists` if each line is a node and its neighbours"
                } else {
                    ""
                };
                return Err(format!(
                    "there are {filled} columns and no header; say which is which with {setting}{lists}"
                ));
            }
            // A third column holds times, or else weights if it holds any number, and otherwise types. A fourth is often a time.
            let has_numbers = has_attributes(layout, header)
                || data
                    .iter()
                    .any(|row| NumberFormat::EITHER.parse::<f64>(row.fields.get(first + 2)).is_some());
            let fits = |role: &&ColumnRole| has_numbers || **role != ColumnRole::Weight;
            columns.extend(
                kind.schema
                    .iter()
                    .filter(fits)
                    .copied()
                    .zip(first..filled.min(first + 3 - usize::from(has_times))),
            );
        }
    }
    if let Some(missing) = required.iter().find(|&&role| columns.iter().all(|taken| taken.0 != role)) {
        let among = header
            .names
            .as_ref()
            .map_or(String::new(), |names| format!(" among the columns {}", listed(names)));
        return Err(format!(
            "cannot tell the {}{among}; name them in order with {setting}, as in {}",
            missing.name(),
            all[..2].join(",")
        ));
    }
    columns.sort_by_key(|&(role, _)| kind.schema.iter().position(|&known| known == role));
    Ok(columns)
}

/// Whether a column holds dates, or Unix times in seconds or milliseconds from 1995 to 2049.
fn are_times(rows: &[Sample], column: usize) -> bool {
    let is_time = |field: &str| match field.parse::<f64>() {
        Ok(number) => [1.0, 1e3].iter().any(|unit| (8e8..2.5e9).contains(&(number / unit))),
        Err(_) => seconds_of(field).is_some(),
    };
    rows.iter().all(|row| is_time(row.fields.get(column)))
}

/// Whether three columns are a head, a relation and a tail: the middle one has a few words that are no nodes.
fn are_triples(rows: &[Sample], first: usize) -> bool {
    let [heads, relations, tails] =
        [0, 1, 2].map(|at| HashSet::<_>::from_iter(rows.iter().map(|row| row.fields.get(first + at))));
    let has_numbers = |column: &HashSet<&str>| column.iter().any(|field| is_number(field));
    let tails_are_nodes = match heads.is_disjoint(&tails) {
        true => !has_numbers(&tails) && 2 * relations.len() <= tails.len(),
        false => relations.len() <= tails.len(),
    };
    tails_are_nodes
        && !has_numbers(&relations)
        && !tails.iter().any(|tail| tail.is_empty() || tail.starts_with('{'))
        && relations.is_disjoint(&heads)
        && relations.is_disjoint(&tails)
}

fn take_known_names(
    kind: &Kind,
    names: &[String],
    columns: &mut Vec<(ColumnRole, usize)>,
) -> Result<(), String> {
    let mut missing = Vec::new();
    let is_free =
        |columns: &[(ColumnRole, usize)], column: usize| columns.iter().all(|taken| taken.1 != column);
    for (at, &role) in kind.schema.iter().enumerate() {
        if columns.iter().any(|taken| taken.0 == role) {
            continue;
        }
        let ranks = names
            .iter()
            .enumerate()
            .map(|(column, name)| role.rank(name).filter(|_| is_free(columns, column)));
        match best_ranked(ranks)[..] {
            [] => missing.extend((at < kind.required).then_some(role)),
            [column] => columns.push((role, column)),
            // Two columns of users are the two ends of an edge.
            [_, _] if names.len() == 2 => missing.push(role),
            ref several => {
                let several = listed(several.iter().map(|&column| &names[column]));
                return Err(format!(
                    "any of {several} could be the {}; name them in order with {}",
                    role.name(),
                    kind.columns_setting
                ));
            }
        }
    }
    // Where as many columns are left as are needed, their order says it.
    let mut free: Vec<usize> = (0..names.len()).filter(|&column| is_free(columns, column)).collect();
    if free.len() > missing.len() {
        free.retain(|&column| !is_row_counter(column, &names[column]));
    }
    if free.len() == missing.len() {
        columns.extend(missing.into_iter().zip(free));
    }
    Ok(())
}
