//! Files about a graph's nodes: labels, values and pairs.

use std::fmt;

use gnn_graph::Pattern;

use super::karate::factions_text;
use crate::error::{counted, one_line, quoted};
use crate::public::Use;
use crate::read::{ColumnRole, Kind, Schema, twins_note};
use crate::{Error, IdMap, Source, TableOptions};

const LABELS: Kind = Kind {
    schema: &[ColumnRole::Node, ColumnRole::Label],
    required: 2,
    columns_setting: "`labels_columns`",
    encoding_remedy: "name its encoding with `labels_encoding` (often latin1)",
};
const VALUES: Kind = Kind {
    schema: &[ColumnRole::Node, ColumnRole::Value],
    required: 2,
    columns_setting: "`signal_columns`",
    encoding_remedy: "name its encoding with `signal_encoding` (often latin1)",
};
const PAIRS: Kind = Kind {
    schema: &[ColumnRole::Source, ColumnRole::Target, ColumnRole::Weight],
    required: 2,
    columns_setting: "`pairs_columns`",
    encoding_remedy: "name its encoding with `pairs_encoding` (often latin1)",
};

/// Labels of nodes, from a table with a row for each node and label. Displays as a line on what was read.
#[derive(Clone, Debug)]
pub struct Labels {
    pub(super) source: String,
    nodes: IdMap,
    names: IdMap,
    pairs: Vec<(u32, u32)>,
    summary: String,
}

impl Labels {
    /// Reads the columns `node` and `label`. A row with a blank in either is set aside. `@karate` gives the
    /// club's factions.
    pub fn read(source: &Source, options: &TableOptions) -> Result<Self, Error> {
        let source = &source.for_use(Use::Labels)?;
        let factions = source.is_karate().then(|| Source::bytes("@karate", factions_text().into()));
        let mut table = Schema::open(factions.as_ref().unwrap_or(source), options, &LABELS)?;
        let (mut nodes, mut names, mut pairs) = (IdMap::new(), IdMap::new(), Vec::new());
        while table.advance()? {
            let at_line = |error| table.records.error(error);
            let node = nodes.intern(table.field(ColumnRole::Node)).map_err(at_line)?;
            pairs.push((node, names.intern(table.field(ColumnRole::Label)).map_err(at_line)?));
        }
        if pairs.is_empty() {
            return Err(Error::in_file(source, "there are no rows with both a node and a label"));
        }
        let counts = [(pairs.len() + table.blank_ids, "row"), (nodes.len(), "node"), (names.len(), "label")];
        let counts = counts.map(|(count, noun)| counted(count, noun)).join(", ");
        let mut summary =
            one_line(&format!("{source} ({}; {}): {counts}", table.format, table.describe_columns()));
        if table.blank_ids > 0 {
            summary += &format!("; set aside {} with a blank", counted(table.blank_ids, "row"));
        }
        summary
            .extend(table.doubt.take().into_iter().chain(twins_note(&names)).map(|note| format!("; {note}")));
        Ok(Self { source: source.to_string(), nodes, names, pairs, summary })
    }

    /// The nodes that have a label.
    pub fn nodes(&self) -> &IdMap {
        &self.nodes
    }

    /// The labels' names.
    pub fn names(&self) -> &IdMap {
        &self.names
    }

    /// The labels of each of `ids`, as a matrix of ids × names. Other nodes are left out.
    pub fn of(&self, ids: &IdMap) -> Result<Pattern, Error> {
        let rows: Vec<Option<u32>> = self.nodes.iter().map(|id| ids.index(id)).collect();
        let pairs = self.pairs.iter().filter_map(|&(node, label)| Some((rows[node as usize]?, label)));
        Pattern::from_pairs((ids.len(), self.names.len()), pairs).map_err(Error::invalid)
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.summary)
    }
}

pub(super) fn known(table: &Schema, role: ColumnRole, ids: &IdMap) -> Result<u32, Error> {
    let id = table.field(role);
    ids.index(id).ok_or_else(|| {
        table.records.error(format!("{} is unknown; ids here look like {}", quoted(id), quoted(ids.id(0))))
    })
}

/// A number for each of `ids`, from the columns `node` and `value`. One that is not listed has 0; one that is
/// unknown or has two different values is an error.
pub fn read_values(source: &Source, options: &TableOptions, ids: &IdMap) -> Result<Vec<f64>, Error> {
    let (mut table, mut values) = (Schema::open(source, options, &VALUES)?, vec![None; ids.len()]);
    while table.advance()? {
        if ids.index(table.field(ColumnRole::Node)).is_none() && table.records.is_called_total()? {
            break;
        }
        let node = known(&table, ColumnRole::Node, ids)?;
        let value = table.number(ColumnRole::Value, table.field(ColumnRole::Value), "")?;
        if value.abs() > 1e100 {
            return Err(table.records.error(format!("{value:e} is beyond the limit of ±1e100")));
        }
        if values[node as usize].replace(value).is_some_and(|earlier| earlier != value) {
            return Err(table.records.error(format!("{} already has another value", quoted(ids.id(node)))));
        }
    }
    if values.iter().all(Option::is_none) {
        return Err(Error::in_file(source, "there are no rows of data"));
    }
    Ok(values.into_iter().map(Option::unwrap_or_default).collect())
}

/// Pairs of `ids` in file order, from the columns `source` and `target`. An unknown or blank id is an error.
pub fn read_pairs(source: &Source, options: &TableOptions, ids: &IdMap) -> Result<Vec<(u32, u32)>, Error> {
    let (mut table, mut pairs) = (Schema::open(source, options, &PAIRS)?, Vec::new());
    while table.advance()? {
        pairs.push((known(&table, ColumnRole::Source, ids)?, known(&table, ColumnRole::Target, ids)?));
    }
    if table.blank_ids > 0 {
        return Err(Error::in_file(source, format!("an id is blank in {}", counted(table.blank_ids, "row"))));
    }
    Ok(pairs)
}
