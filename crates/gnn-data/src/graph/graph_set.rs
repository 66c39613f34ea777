//! Many small graphs with a label each, from a folder in the format of the TU collection (Morris et al., 2020).

use std::fmt;
use std::path::Path;

use gnn_graph::{Csr, Dense, EdgeList, FeatureMatrix, Graph, Parallel, Pattern};

use super::tu_files::{Files, number};
use crate::error::{counted, one_line, quoted};
use crate::table::NumberFormat;
use crate::{Error, IdMap};

/// Higher degrees share this one's column.
const HIGHEST_DEGREE: usize = 64;

/// Graphs numbered from 0, held as the parts of one undirected graph. Displays as a line on what was read.
#[derive(Clone, Debug)]
pub struct GraphSet {
    folder: String,
    union: Graph,
    members: Pattern,
    classes: IdMap,
    labels: Pattern,
    node_labels: Option<(IdMap, Vec<u32>)>,
    attributes: Option<Dense>,
}

impl GraphSet {
    /// Reads `NAME_A.txt` and `NAME_graph_indicator.txt` and, where they exist, `NAME_graph_labels.txt` or else `NAME_graph_attributes.txt`,
    /// `NAME_node_labels.txt` and `NAME_node_attributes.txt`. Each may be gzipped.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let files = Files::find(folder.as_ref())?;
        let mut graph_of = Vec::new();
        let indicator = files.required("graph_indicator", |row| {
            number(row, 0, 1, "graph", u32::MAX as usize).map(|graph| graph_of.push(graph))
        })?;
        let (nodes, graphs) = (graph_of.len(), graph_of.iter().max().map_or(0, |&last| last as usize + 1));
        let mut present = graph_of.clone();
        present.sort_unstable();
        present.dedup();
        if present.len() < graphs.max(1) {
            let missing =
                (0..).zip(present).find(|(expected, graph)| expected != graph).map_or(0, |gap| gap.0) + 1;
            return Err(Error::in_file(
                indicator,
                format!("no node is in graph {missing}; number the graphs from 1, without gaps"),
            ));
        }

        let mut edges = EdgeList::undirected();
        edges.include_nodes(nodes);
        files.required("A", |row| {
            let (from, to) = (number(row, 0, 2, "node", nodes)?, number(row, 1, 2, "node", nodes)?);
            match [from, to].map(|node| graph_of[node as usize] + 1) {
                [one, other] if one != other => {
                    Err(row.error(format!("this edge joins graph {one} with graph {other}")))
                }
                _ => {
                    edges.push(from, to);
                    Ok(())
                }
            }
        })?;

        let node_labels = files.names("node_labels", nodes, "node")?;
        let labels = match files.names("graph_labels", graphs, "graph")? {
            None => files.names("graph_attributes", graphs, "graph")?,
            labels => labels,
        };
        let (classes, labels) = labels.unwrap_or_default();
        Ok(Self {
            folder: folder.as_ref().display().to_string(),
            union: edges.to_graph(Parallel::Once).map_err(Error::invalid)?,
            members: Pattern::from_pairs((graphs, nodes), graph_of.iter().copied().zip(0..))
                .map_err(Error::invalid)?,
            labels: Pattern::from_pairs((graphs, classes.len()), (0..).zip(labels.iter().copied()))
                .map_err(Error::invalid)?,
            attributes: files.attributes(nodes)?,
            classes,
            node_labels,
        })
    }

    /// The folder's name.
    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// All graphs as one.
    pub fn union(&self) -> &Graph {
        &self.union
    }

    /// The nodes of each graph.
    pub fn members(&self) -> &Pattern {
        &self.members
    }

    /// The labels' names; none if the graphs have no labels.
    pub fn classes(&self) -> &IdMap {
        &self.classes
    }

    /// The label of each graph.
    pub fn labels(&self) -> &Pattern {
        &self.labels
    }

    /// The number that each of the [`classes`](Self::classes) is. Fails if one is none.
    pub fn numbers(&self) -> Result<Vec<f64>, Error> {
        super::label_checks::numbers(&self.classes, NumberFormat::UNKNOWN, &self.folder)
    }

    /// Signs that the files are not what was meant, each with the folder's name.
    pub fn warnings(&self) -> Vec<String> {
        let mut doubts = super::label_checks::doubts(&self.labels, &self.classes, "graph", |graph| {
            (graph + 1).to_string()
        });
        doubts.extend(
            (self.union.edges() == self.union.self_loops())
                .then(|| "no edge joins two different nodes".into()),
        );
        doubts.iter().map(|doubt| format!("{}: {doubt}", self.folder)).collect()
    }

    /// The nodes whose label is not among these [`columns`](Self::columns), if those have any labels.
    pub fn strangers(&self, columns: &[String]) -> usize {
        let known = std::collections::HashSet::<_>::from_iter(
            columns.iter().filter_map(|name| name.strip_prefix("label ")),
        );
        let labels = self.node_labels.iter().filter(|_| !known.is_empty());
        labels.flat_map(|(names, of)| of.iter().filter(|&&label| !known.contains(names.id(label)))).count()
    }

    /// The names of the features to learn from: one for each node label, and any attributes unless they are turned
    /// off. Without either, there is one for each degree.
    pub fn columns(&self, with_attributes: Option<bool>) -> Result<Vec<String>, Error> {
        if with_attributes == Some(true) && self.attributes.is_none() {
            return Err(Error::in_file(&self.folder, "`attributes` needs a file NAME_node_attributes.txt"));
        }
        let attributes = self.attributes.iter().filter(|_| with_attributes != Some(false));
        let labels =
            self.node_labels.iter().flat_map(|(names, _)| names.iter().map(|name| format!("label {name}")));
        let columns = Vec::from_iter(
            labels
                .chain(attributes.flat_map(|table| (1..=table.width()).map(|at| format!("attribute {at}")))),
        );
        let highest = (0..self.union.nodes()).map(|node| self.degree(node)).max().unwrap_or(0);
        Ok(if columns.is_empty() {
            (0..=highest).map(|degree| format!("degree {degree}")).collect()
        } else {
            columns
        })
    }

    /// The nodes' features under the names that [`columns`](Self::columns) gave for this set or another.
    pub fn features(&self, columns: &[String]) -> Result<FeatureMatrix, Error> {
        let of_kind = |kind: &'static str| {
            (0u32..).zip(columns).filter_map(move |(at, name)| Some((name.strip_prefix(kind)?, at)))
        };
        let [labels, attributes, degrees] =
            ["label ", "attribute ", "degree "].map(|kind| Vec::from_iter(of_kind(kind)));
        let lacks = |what: String| {
            Err(Error::in_file(
                &self.folder,
                format!("the model learnt from {what}, and these graphs do not have that"),
            ))
        };
        if !labels.is_empty() && self.node_labels.is_none() {
            return lacks("NAME_node_labels.txt".into());
        } else if !attributes.is_empty()
            && self.attributes.as_ref().map(Dense::width) != Some(attributes.len())
        {
            return lacks(format!("NAME_node_attributes.txt with {}", counted(attributes.len(), "column")));
        }
        let places = std::collections::HashMap::<_, _>::from_iter(labels.iter().copied());
        let label =
            |node: usize| self.node_labels.as_ref().and_then(|(names, of)| places.get(names.id(of[node])));
        let degree = |node| degrees.get(self.degree(node)).or(degrees.last()).map(|degree| &degree.1);
        let row = |node: usize| {
            let values = self.attributes.iter().flat_map(move |table| table.row(node)).copied();
            let mut row = Vec::from_iter(attributes.iter().map(|attribute| attribute.1).zip(values));
            row.extend(label(node).or(degree(node)).map(|&column| (column, 1.0)));
            row.sort_unstable_by_key(|entry| entry.0);
            row.into_iter()
        };
        let nodes = 0..self.union.nodes();
        if !labels.is_empty() && nodes.clone().all(|node| label(node).is_none()) {
            return lacks(format!("node labels such as {}", quoted(labels[0].0)));
        }
        Ok(FeatureMatrix::Sparse(Csr::from_rows(columns.len(), nodes.map(row))).compact())
    }

    /// Whether a column holds measurements, and not 0 or 1.
    pub fn is_attribute(column: &str) -> bool {
        column.starts_with("attribute ")
    }

    fn degree(&self, node: usize) -> usize {
        self.union.neighbours(node as u32).len().min(HIGHEST_DEGREE)
    }
}

impl fmt::Display for GraphSet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.members.rows(), "graph"),
            (self.classes.len(), "label"),
            (self.union.nodes(), "node"),
            (self.union.edges(), "undirected edge"),
            (self.node_labels.as_ref().map_or(0, |(names, _)| names.len()), "node label"),
            (self.attributes.as_ref().map_or(0, Dense::width), "node attribute"),
        ];
        write!(
            formatter,
            "{} (TU format): {}",
            one_line(&self.folder),
            counts.map(|(count, noun)| counted(count, noun)).join(", ")
        )
    }
}
