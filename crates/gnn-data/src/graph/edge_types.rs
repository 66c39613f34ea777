use gnn_graph::EdgeList;

use crate::IdMap;

/// What Gephi writes in its column `Type`.
const DIRECTIONS: [&str; 3] = ["directed", "undirected", "mutual"];

/// The edges of a graph that names their types.
#[derive(Clone, Debug)]
pub struct EdgeTypes {
    /// The types' names.
    pub names: IdMap,
    /// Each edge's source, target and type. One that was given no type has a number past the last name.
    pub edges: Vec<[u32; 3]>,
    /// Whether their directions count, as those of triples always do.
    pub is_directed: bool,
    /// Whether the types tell edges apart.
    pub(super) are_several: bool,
}

impl EdgeTypes {
    /// `None` if no type is named, other than directions.
    pub(super) fn new(edges: &EdgeList, names: &IdMap, types: &[u32], is_directed: bool) -> Option<Self> {
        let are_directions = names.iter().all(|name| DIRECTIONS.contains(&&*name.to_lowercase()));
        if are_directions {
            return None;
        }
        let edges = edges.iter().zip(types).filter(|((.., weight), _)| *weight > 0.0);
        let edges = edges.map(|((from, to, _), &kind)| [from, to, kind.min(names.len() as u32)]).collect();
        let are_several = types.iter().any(|&kind| kind != types[0]);
        Some(Self { names: names.clone(), edges, is_directed, are_several })
    }
}
