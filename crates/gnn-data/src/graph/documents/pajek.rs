//! Pajek's networks: numbered vertices, and sections of edges or arcs between them.

use super::{Document, Edge, Fault, Node, Words};
use crate::error::quoted;

/// A vertex need not have a line, so beyond these the file's length has to vouch for their number.
const MOST_UNLISTED: usize = 1_000_000;
const SHAPES: [&str; 6] = ["ellipse", "box", "diamond", "triangle", "cross", "empty"];

pub(super) fn starts(text: &str) -> bool {
    let first =
        text.split(['\r', '\n']).map(str::trim).find(|line| !line.is_empty() && !line.starts_with('%'));
    first.is_some_and(|line| {
        ["*vertices", "*network"].iter().any(|start| line.to_lowercase().starts_with(start))
    })
}

pub(super) fn parse(text: &str) -> Result<Document, Fault> {
    let mut document = Document { format: "Pajek", ..Document::default() };
    let (mut section, mut relation, mut matrix_row) = (String::new(), None, 0);
    // The vertices of a two-mode network's first side, and the attribute that a project's partition or vector is giving.
    let (mut first_side, mut column) = (0, None::<(&str, usize)>);
    for (line, row) in (1..).zip(text.lines()).filter(|row| !row.1.trim_start().starts_with('%')) {
        let words =
            Vec::from_iter(Words { rest: row, line, marks: &[] }.map(|word| word.1.trim_matches('"')));
        let Some((&first, rest)) = words.split_first() else { continue };
        let mut link = |from: &str, to: &str, weight: Option<&str>| {
            let weight = weight.filter(|weight| !weight.starts_with(char::is_alphabetic));
            let attributes = [("weight", weight), ("relation", relation)].into_iter();
            let attributes =
                attributes.filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
            let is_mutual = section.starts_with("*edges");
            document.edges.push(Edge { ends: [from.into(), to.into()], is_mutual, attributes, line });
            document.is_directed |= section.starts_with("*arcs");
        };
        match (&*section, rest) {
            ("*partition" | "*vector", _) if first.eq_ignore_ascii_case("*vertices") => {}
            // Only a project's first network is read.
            _ if first.eq_ignore_ascii_case("*vertices") && !document.nodes.is_empty() => break,
            _ if first.starts_with('*') => {
                (section, relation, matrix_row) = (first.to_lowercase(), rest.last().copied(), 0);
                column = Some((rest.first().copied().unwrap_or(first.trim_start_matches('*')), 0));
                if section == "*vertices" {
                    first_side = rest.get(1).and_then(|count| count.parse::<u32>().ok()).unwrap_or(0);
                    let count = rest.first().and_then(|count| count.parse::<usize>().ok());
                    let count = count.filter(|&count| count <= MOST_UNLISTED + text.len());
                    let count =
                        count.ok_or((line, "the number of vertices is missing or too large".to_owned()))?;
                    let node = |number: usize| Node { id: number.to_string(), attributes: Vec::new(), line };
                    document.nodes = (1..=count).map(node).collect();
                }
            }
            ("*vertices", _) => {
                let node =
                    first.parse::<usize>().ok().and_then(|id| document.nodes.get_mut(id.checked_sub(1)?));
                let node =
                    node.ok_or_else(|| (line, format!("{} is not the number of a vertex", quoted(first))))?;
                node.attributes.extend(rest.first().map(|&label| ("label".into(), label.into())));
                // Coordinates and a shape come first, and then pairs of a name and a value.
                let is_layout = |word: &&&str| word.parse::<f64>().is_ok() || SHAPES.contains(word);
                let named = Vec::from_iter(rest.iter().skip(1).skip_while(is_layout));
                node.attributes
                    .extend(named.as_chunks().0.iter().map(|&[&name, &value]| (name.into(), value.into())));
            }
            ("*partition" | "*vector", []) if let Some((name, at)) = &mut column => {
                let node = document
                    .nodes
                    .get_mut(*at)
                    .ok_or((line, "there are more values than vertices".to_owned()))?;
                node.attributes.push(((*name).into(), first.into()));
                *at += 1;
            }
            ("*edges" | "*arcs", [to, more @ ..]) => link(first, to, more.first().copied()),
            ("*edges" | "*arcs", []) => return Err((line, "an edge needs two vertices".into())),
            ("*edgeslist" | "*arcslist", _) => rest.iter().for_each(|to| link(first, to, None)),
            ("*matrix", _) => {
                matrix_row += 1;
                for (column, weight) in
                    (u64::from(first_side) + 1..).zip(&words).filter(|cell| cell.1.parse() != Ok(0.0))
                {
                    link(&matrix_row.to_string(), &column.to_string(), Some(weight));
                }
            }
            _ => {}
        }
    }
    document.named_by_labels()
}
