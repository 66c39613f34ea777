//! Files that hold a whole graph with its attributes: GML, GraphML, GEXF and Pajek.

mod gml;
mod pajek;
mod xml;

use std::collections::{HashMap, HashSet};

use crate::error::quoted;
use crate::table::Input;
use crate::{Encoding, Error, IdMap, Source};

const ENDINGS: [&str; 6] = ["gml", "graphml", "gexf", "xml", "net", "paj"];

/// Names and values.
pub(super) type Attributes = Vec<(String, String)>;
/// A line, and what is wrong there.
type Fault = (u64, String);

#[derive(Clone, Debug, Default)]
pub(crate) struct Document {
    pub(super) format: &'static str,
    pub(super) is_directed: bool,
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub id: String,
    pub attributes: Attributes,
    line: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Edge {
    pub ends: [String; 2],
    /// Whether it leads both ways, even where others of the file are directed.
    pub is_mutual: bool,
    pub attributes: Attributes,
    pub line: u64,
}

/// Whether the file's name is that of such a file. Its contents decide.
pub(crate) fn may_be_document(source: &Source) -> bool {
    let name = source.to_string().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').is_some_and(|(_, ending)| ENDINGS.contains(&ending))
}

impl Document {
    /// `None` for any other file, such as a table of edges that is called `.net`.
    pub fn read(
        source: &Source,
        encoding: Option<Encoding>,
        remedy: &'static str,
    ) -> Result<Option<Self>, Error> {
        if !may_be_document(source) {
            return Ok(None);
        }
        let input = Input::open(source, encoding, remedy)?;
        let parse = match input.start().trim_start() {
            start if start.starts_with('<') => xml::parse,
            start if pajek::starts(start) => pajek::parse,
            start if start.contains("graph") && start.contains('[') => gml::parse,
            _ => return Ok(None),
        };
        let document = parse(&input.into_text()?.replace("\r\n", "\n").replace('\r', "\n"));
        document.map(Some).map_err(|(line, problem)| Error::at_line(source, line, problem))
    }

    /// Calls the nodes by their attribute `label`, if each has its own, as NetworkX does. An edge must join listed nodes.
    fn named_by_labels(mut self) -> Result<Self, Fault> {
        let label = |node: &Node| {
            attribute(&node.attributes, "label").filter(|label| !label.is_empty()).map(String::from)
        };
        let are_names =
            HashSet::<_>::from_iter(self.nodes.iter().filter_map(label)).len() == self.nodes.len();
        let mut names = HashMap::new();
        for node in &mut self.nodes {
            let name = label(node).filter(|_| are_names).unwrap_or_else(|| node.id.clone());
            node.attributes.retain(|attribute| !are_names || attribute.0 != "label");
            if names.insert(std::mem::replace(&mut node.id, name.clone()), name).is_some() {
                return Err((node.line, "an earlier node has the same id".into()));
            }
        }
        for Edge { ends, line, .. } in &mut self.edges {
            for end in ends {
                *end = names
                    .get(end)
                    .ok_or_else(|| (*line, format!("there is no node {}", quoted(end))))?
                    .clone();
            }
        }
        Ok(self)
    }

    /// The nodes' attributes but one, as a table of this name. `None` if they have no others.
    pub fn node_table(&self, name: &str, without: Option<&str>) -> Result<Option<Source>, Error> {
        let mut columns = IdMap::new();
        for (name, _) in self.nodes.iter().flat_map(|node| &node.attributes) {
            if Some(&**name) != without && !name.is_empty() {
                columns.intern(name)?;
            }
        }
        let line = |first: &str, rest: &mut dyn Iterator<Item = &str>| {
            let quote = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
            rest.fold(quote(first), |line, cell| line + "," + &quote(cell)) + "\n"
        };
        let mut text = line(
            "node",
            &mut columns.iter().map(|name| if name == "node" { "node_attribute" } else { name }),
        );
        for Node { id, attributes, .. } in &self.nodes {
            text +=
                &line(id, &mut columns.iter().map(|name| attribute(attributes, name).unwrap_or_default()));
        }
        Ok((!columns.is_empty()).then(|| Source::bytes(name, text.into())))
    }
}

/// The table of a graph file's nodes, or any other source as it is.
pub(crate) fn as_node_table(
    source: Source,
    encoding: Option<Encoding>,
    remedy: &'static str,
) -> Result<Source, Error> {
    let Some(document) = Document::read(&source, encoding, remedy)? else { return Ok(source) };
    let table = document.node_table(&source.to_string(), None)?;
    table.ok_or_else(|| Error::in_file(source, "its nodes have no attributes"))
}

pub(super) fn attribute<'a>(attributes: &'a Attributes, name: &str) -> Option<&'a str> {
    attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| &*attribute.1)
}

/// The words of a text, each with its line. Quotes keep blanks inside a word, and `marks` are words by themselves.
struct Words<'a> {
    rest: &'a str,
    line: u64,
    marks: &'a [char],
}

impl<'a> Iterator for Words<'a> {
    /// A word in quotes keeps them.
    type Item = (u64, &'a str);

    fn next(&mut self) -> Option<Self::Item> {
        let start = self.rest.trim_start();
        let length = match start.chars().next()? {
            '"' => start[1..].find('"').map(|end| end + 2),
            '#' if !self.marks.is_empty() => start.find(['\n', '\r']),
            first if self.marks.contains(&first) => Some(1),
            _ => start.find(|letter: char| letter.is_whitespace() || self.marks.contains(&letter)),
        };
        let (word, rest) = start.split_at(length.unwrap_or(start.len()));
        let lines = |text: &str| text.matches('\n').count() as u64;
        let line = self.line + lines(&self.rest[..self.rest.len() - start.len()]);
        (self.rest, self.line) = (rest, line + lines(word));
        Some((line, word))
    }
}
