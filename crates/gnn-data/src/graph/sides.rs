//! Files about a graph's nodes: labels, values and pairs.

use std::fmt;
use std::str::FromStr;

use gnn_graph::Pattern;

use super::as_node_table;
use super::karate::factions_text;
use super::label_checks::stand_in;
use crate::error::{counted, one_line, quoted};
use crate::public::Use;
use crate::read::{ColumnRole, Kind, Schema, twins_note};
use crate::table::NumberFormat;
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
pub(super) const TEST: Kind = Kind {
    schema: &[ColumnRole::Source, ColumnRole::Target, ColumnRole::Weight, ColumnRole::Type],
    required: 2,
    columns_setting: "a header",
    encoding_remedy: "save it as UTF-8",
};

/// What becomes of a label that may stand for none, such as `-1` or `unknown`. Parses from `skip` or `class`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UnknownLabels {
    /// Its nodes have no label.
    Skip,
    /// It is a class like any other.
    Class,
}

impl FromStr for UnknownLabels {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "skip" => Ok(Self::Skip),
            "class" => Ok(Self::Class),
            _ => Err(Error::invalid("choose skip or class")),
        }
    }
}

/// Labels of nodes, from a table with a row for each node and label. Displays as a line on what was read.
#[derive(Clone, Debug)]
pub struct Labels {
    pub(crate) source: String,
    /// The name of the labels' column.
    pub(crate) column: String,
    pub(crate) number_format: NumberFormat,
    /// Whether a label such as `-1` is known to be a class.
    is_settled: bool,
    nodes: IdMap,
    names: IdMap,
    pairs: Vec<(u32, u32)>,
    summary: String,
}

impl Labels {
    /// Reads the columns `node` and `label`. A row with a blank in either is set aside. A graph's document gives its
    /// nodes' attributes as the columns, and `@karate` the club's factions.
    pub fn read(source: &Source, options: &TableOptions) -> Result<Self, Error> {
        let source = &as_node_table(source.for_use(Use::Labels)?, options.encoding, LABELS.encoding_remedy)?;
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
        let column = table.taken().last().map(|taken| taken.1).unwrap_or_default();
        let (source, number_format) = (source.to_string(), table.number_format);
        Ok(Self { source, column, number_format, is_settled: false, nodes, names, pairs, summary })
    }

    /// Settles what labels such as `-1`, `unknown` and `NA` mean. Without this, classification refuses those that are in doubt.
    pub fn unknown(self, meaning: UnknownLabels) -> Result<Self, Error> {
        let mut settled = Self { is_settled: true, ..self };
        if meaning == UnknownLabels::Skip {
            let (mut names, mut pairs) = (IdMap::new(), Vec::new());
            for &(node, label) in &settled.pairs {
                let name = settled.names.id(label);
                if !super::label_checks::may_mean_unknown(name) {
                    pairs.push((node, names.intern(name)?));
                }
            }
            settled.summary +=
                &format!("; {} left without a label", counted(settled.pairs.len() - pairs.len(), "row"));
            (settled.names, settled.pairs) = (names, pairs);
        }
        Ok(settled)
    }

    /// A label that probably stands for none, unless that is [settled](Self::unknown).
    pub(super) fn in_doubt(&self) -> Option<String> {
        let mut uses = vec![0; self.names.len()];
        self.pairs.iter().for_each(|pair| uses[pair.1 as usize] += 1);
        stand_in(&self.names, &uses).filter(|_| !self.is_settled).map(String::from)
    }

    /// Whether they were read from the source of this name, however its path was written.
    pub(crate) fn are_from(&self, source: &str) -> bool {
        let file = |name: &str| std::fs::canonicalize(name).ok();
        self.source == source || file(source).is_some_and(|theirs| Some(theirs) == file(&self.source))
    }

    /// Each row's node and label.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs.iter().map(|&(node, label)| (self.nodes.id(node), self.names.id(label)))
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
