use crate::{EdgeList, Error, Graph, Parallel, Pattern};

/// A graph in which every edge carries messages both ways, each under a numbered relation.
#[derive(Clone, Debug)]
pub struct Multigraph {
    graph: Graph,
    /// A row for each target. A message from s under relation r is in column s · `relations` + r.
    messages: Pattern,
    relations: usize,
}

impl Multigraph {
    /// From edges as (source, target, type), with types below `types`. Messages along an edge of type t have the
    /// relation t; those against it have `types` + t if edges are `directed`, and otherwise t too.
    pub fn new(
        nodes: usize,
        types: usize,
        directed: bool,
        edges: impl Iterator<Item = [u32; 3]> + Clone + Sync,
    ) -> Result<Self, Error> {
        let (relations, back) = if directed { (2 * types, types as u32) } else { (types, 0) };
        if nodes * relations > u32::MAX as usize {
            return Err(Error::Input(format!("{nodes} nodes are too many for {relations} relations")));
        }
        let (edges, mut plain) = (edges.filter(|[from, to, _]| from != to), EdgeList::undirected());
        plain.include_nodes(nodes);
        edges.clone().for_each(|[from, to, _]| plain.push(from, to));
        let column = move |source: u32, relation: u32| source * relations as u32 + relation;
        let messages =
            edges.flat_map(|[from, to, kind]| [(to, column(from, kind)), (from, column(to, back + kind))]);
        let messages = Pattern::from_pairs((nodes, nodes * relations), messages)?;
        Ok(Self { graph: plain.to_graph(Parallel::Once)?, messages, relations })
    }

    /// Its edges without types, directions or weights.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The number of relations.
    pub fn relations(&self) -> usize {
        self.relations
    }

    /// The source and relation of each message to a node.
    pub fn messages(&self, target: u32) -> impl Iterator<Item = (u32, u32)> + Clone + '_ {
        let relations = self.relations as u32;
        self.messages.row(target as usize).iter().map(move |column| (column / relations, column % relations))
    }

    /// The relations under which one node sends to another, in rising order.
    pub fn between(&self, source: u32, target: u32) -> impl Iterator<Item = u32> + '_ {
        let (row, relations) = (self.messages.row(target as usize), self.relations as u32);
        let first = source * relations;
        let rest = row[row.partition_point(|&column| column < first)..].iter();
        rest.map(move |column| column - first).take_while(move |&relation| relation < relations)
    }
}
