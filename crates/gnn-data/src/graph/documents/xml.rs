//! GraphML and GEXF. Both declare their attributes first, and refer to them by a key.

use std::collections::HashSet;

use roxmltree::ParsingOptions;

use super::{Attributes, Document, Edge, Fault, Node, attribute};

type Element<'a> = roxmltree::Node<'a, 'a>;

/// The declaration of an attribute.
struct Key<'a> {
    id: &'a str,
    /// `node`, `edge` or `all`.
    owner: &'a str,
    name: &'a str,
    default: Option<&'a str>,
}

pub(super) fn parse(text: &str) -> Result<Document, Fault> {
    let tree = roxmltree::Document::parse_with_options(
        text,
        ParsingOptions { allow_dtd: true, ..Default::default() },
    )
    .map_err(|cause| (cause.pos().row.into(), format!("this is no whole XML ({cause})")))?;
    let root = tree.root_element();
    let format = match root.tag_name().name() {
        "graphml" => "GraphML",
        "gexf" => "GEXF",
        _ => return Err((1, "this XML is neither GraphML nor GEXF".into())),
    };
    let keys = Vec::from_iter(root.descendants().filter_map(Key::of));
    let (mut document, mut line, mut counted) = (Document { format, ..Document::default() }, 1, 0);
    let mut is_directed_by_default = false;
    for element in root.descendants().filter(Element::is_element) {
        let (kind, start) = (element.tag_name().name(), element.range().start.max(counted));
        line += text[counted..start].matches('\n').count() as u64;
        counted = start;
        let required = |name: &str| {
            element
                .attribute(name)
                .map(String::from)
                .ok_or_else(|| (line, format!("this {kind} has no {name}")))
        };
        let says = |name: &str, value: &str| element.attribute(name) == Some(value);
        match kind {
            "graph" => {
                is_directed_by_default =
                    says("edgedefault", "directed") || says("defaultedgetype", "directed");
                document.is_directed |= is_directed_by_default;
            }
            "node" => document.nodes.push(Node {
                id: required("id")?,
                attributes: attributes(element, &keys),
                line,
            }),
            "edge" => {
                let ends = [required("source")?, required("target")?];
                let is_mutual = match element.attribute("directed").or(element.attribute("type")) {
                    Some("true" | "directed") => false,
                    Some("false" | "undirected" | "mutual") => true,
                    _ => !is_directed_by_default,
                };
                document.edges.push(Edge { ends, is_mutual, attributes: attributes(element, &keys), line });
                document.is_directed |= !is_mutual;
            }
            "hyperedge" => return Err((line, "an edge must join exactly two nodes".into())),
            _ => {}
        }
    }
    // Labels that all differ are only captions, unless they are measurements.
    let labels = HashSet::<_>::from_iter(
        document.nodes.iter().filter_map(|node| attribute(&node.attributes, "label")),
    );
    let is_measurement = |label: &&str| label.parse::<f64>().is_ok();
    let are_measurements =
        labels.iter().all(is_measurement) && labels.iter().any(|label| label.contains('.'));
    if labels.len() == document.nodes.len() && !are_measurements {
        document.nodes.iter_mut().for_each(|node| node.attributes.retain(|attribute| attribute.0 != "label"));
    }
    Ok(document)
}

impl<'a> Key<'a> {
    fn of(element: Element<'a>) -> Option<Self> {
        let (owner, name) = match element.tag_name().name() {
            "key" => (element.attribute("for").unwrap_or("all"), element.attribute("attr.name")?),
            "attribute" => (element.parent()?.attribute("class")?, element.attribute("title")?),
            _ => return None,
        };
        let default = children(element, "default").find_map(|default| default.text());
        Some(Self { id: element.attribute("id")?, owner, name, default })
    }
}

fn children<'a>(parent: Element<'a>, name: &'static str) -> impl Iterator<Item = Element<'a>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

fn attributes<'a>(element: Element<'a>, keys: &[Key<'a>]) -> Attributes {
    let data = children(element, "data").filter_map(|data| data.attribute("key").zip(data.text()));
    let values = children(element, "attvalues").flat_map(|values| children(values, "attvalue"));
    let values = values
        .filter_map(|value| value.attribute("for").or(value.attribute("id")).zip(value.attribute("value")));
    let given = Vec::from_iter(data.chain(values));
    let own = keys.iter().filter(|key| ["all", element.tag_name().name()].contains(&key.owner));
    let declared = own
        .map(|key| (key.name, given.iter().find(|pair| pair.0 == key.id).map(|pair| pair.1).or(key.default)));
    let built_in = ["label", "weight", "kind"].map(|name| (name, element.attribute(name)));
    declared.chain(built_in).filter_map(|(name, value)| Some((name.into(), value?.trim().into()))).collect()
}
