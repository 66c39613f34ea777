//! GML: keys, each with a value or a list of keys in brackets. A repeated key has several values.

use super::{Attributes, Document, Edge, Fault, Node, Words};

pub(super) fn parse(text: &str) -> Result<Document, Fault> {
    let mut document = Document { format: "GML", ..Document::default() };
    let mut words = Words { rest: text, line: 1, marks: &['[', ']'] }.filter(|word| !word.1.starts_with('#'));
    // The lists that are open, with their lines.
    let (mut open, mut attributes) = (Vec::<(&str, u64)>::new(), Attributes::new());
    while let Some((line, key)) = words.next() {
        let (list, start) = match open[..] {
            [("graph", _)] => ("graph", 0),
            [("graph", _), inner] => inner,
            _ => ("", 0),
        };
        if key == "]" {
            open.pop().ok_or((line, "this bracket closes nothing".to_owned()))?;
            let mut take = |name: &str| {
                let at = attributes.iter().position(|attribute| attribute.0 == name);
                at.map(|at| attributes.remove(at).1)
                    .ok_or_else(|| (start, format!("this {list} has no {name}")))
            };
            match list {
                "node" => {
                    let id = take("id")?;
                    document.nodes.push(Node {
                        id,
                        attributes: std::mem::take(&mut attributes),
                        line: start,
                    });
                }
                "edge" => {
                    let ends = [take("source")?, take("target")?];
                    document.edges.push(Edge {
                        ends,
                        is_mutual: false,
                        attributes: std::mem::take(&mut attributes),
                        line: start,
                    });
                }
                _ => {}
            }
            continue;
        }
        match (list, words.next().map(|word| word.1)) {
            (_, None | Some("]")) => return Err((line, "a key lacks its value".into())),
            (_, Some("[")) => open.push((key, line)),
            ("graph", Some(value)) if key == "directed" => document.is_directed = value == "1",
            // NetworkX puts this before a list of one value.
            (_, Some("\"_networkx_list_start\"")) => {}
            ("node" | "edge", Some(value)) => {
                let value = html_escape::decode_html_entities(value.trim_matches('"'));
                match attributes.iter_mut().find(|attribute| attribute.0 == key) {
                    Some((_, list)) => list.extend(["|", &*value]),
                    None => attributes.push((key.into(), value.into())),
                }
            }
            _ => {}
        }
    }
    match open.last() {
        Some(&(_, line)) => Err((line, "this list is never closed, so the file is cut short".into())),
        None => document.named_by_labels(),
    }
}
