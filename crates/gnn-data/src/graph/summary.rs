use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{counted, one_line};

/// What was read of a graph, and how. Displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GraphSummary {
    pub(super) source: String,
    pub(super) format: String,
    pub(super) columns: Map<String, Value>,
    pub(super) rows: usize,
    pub(super) nodes: usize,
    pub(super) edges: usize,
    pub(super) directed: bool,
    pub(super) weighted: bool,
    pub(super) self_loops: usize,
    pub(super) duplicates: usize,
    pub(super) set_aside: SetAside,
    pub(super) notes: Vec<String>,
    pub(super) warnings: Vec<String>,
}

impl GraphSummary {
    /// The name of the file.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Signs that the file was not meant to be read this way. They are not part of the line.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// The number of rows that gave no edge, for each reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct SetAside {
    pub blank_id: usize,
    pub zero_weight: usize,
    pub repeated_header: usize,
}

impl fmt::Display for GraphSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}", one_line(&self.source), self.format)?;
        for (at, (role, column)) in self.columns.iter().enumerate() {
            let column = one_line(column.as_str().unwrap_or_default());
            write!(formatter, "{} {role} = {column}", if at == 0 { ";" } else { "," })?;
        }
        let edge = if self.directed { "directed edge" } else { "undirected edge" };
        let counts =
            [(self.rows, "row"), (self.nodes, "node"), (self.edges, edge), (self.duplicates, "duplicate")];
        write!(formatter, "): {} merged", counts.map(|(count, noun)| counted(count, noun)).join(", "))?;
        let SetAside { blank_id, zero_weight, repeated_header } = self.set_aside;
        let reasons = [
            (blank_id, "with a blank id"),
            (zero_weight, "of weight 0"),
            (repeated_header, "repeating the header"),
        ];
        for (rows, why) in reasons.into_iter().filter(|&(rows, _)| rows > 0) {
            write!(formatter, "; set aside {} {why}", counted(rows, "row"))?;
        }
        self.notes.iter().try_for_each(|note| write!(formatter, "; {note}"))
    }
}
