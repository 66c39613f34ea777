//! Reads a file of edges, as a table or as lists of neighbours.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use gnn_graph::memory::check_memory;
use gnn_graph::{EdgeList, Parallel, TypedGraph};

use super::{GraphData, GraphOptions, GraphSummary};
use crate::error::{counted, quoted};
use crate::id_map::Strings;
use crate::read::{ColumnRole, Kind, LISTS_HAVE_NO_COLUMNS, Schema, id_notes, null_note};
use crate::table::{Header, Input, Layout, Records};
use crate::{Error, IdMap, Source, TableOptions};

const EDGES: Kind = Kind {
    schema: &[ColumnRole::Source, ColumnRole::Target, ColumnRole::Weight, ColumnRole::Type],
    required: 2,
    columns_setting: "`columns`",
    encoding_remedy: "name its encoding with `encoding` (often latin1)",
};
const NODES: Kind = Kind {
    schema: &[ColumnRole::Node, ColumnRole::Type],
    required: 1,
    columns_setting: "`nodes_columns`",
    encoding_remedy: "name its encoding with `nodes_encoding` (often latin1)",
};
pub(super) const SIDES: [&str; 2] = ["user", "item"];
/// The type of a node or edge that was given none, which no meta-path names.
const UNTYPED: u32 = u32::MAX;

pub(super) fn read(source: &Source, options: &GraphOptions) -> Result<GraphData, Error> {
    let mut reader = Reader {
        options,
        summary: GraphSummary {
            source: source.to_string(),
            directed: options.directed,
            ..GraphSummary::default()
        },
        edges: if options.directed { EdgeList::directed() } else { EdgeList::undirected() },
        ids: IdMap::new(),
        node_types: Types::default(),
        edge_types: Types::default(),
        prefixed: String::new(),
        last_source: 0,
    };
    if options.lists || source.is_lists() { reader.read_lists(source) } else { reader.read_table(source) }?;
    if let Some((source, options)) = &options.nodes {
        reader.read_nodes(source, options)?;
    }
    reader.finish(source)
}

#[derive(Default)]
struct Types {
    names: IdMap,
    of: Vec<u32>,
}

impl Types {
    fn index(&mut self, name: &str) -> Result<u32, Error> {
        if name.is_empty() { Ok(UNTYPED) } else { self.names.intern(name) }
    }
}

struct Reader<'a> {
    options: &'a GraphOptions,
    summary: GraphSummary,
    edges: EdgeList,
    ids: IdMap,
    node_types: Types,
    edge_types: Types,
    prefixed: String,
    last_source: u32,
}

impl Reader<'_> {
    #[inline]
    fn node(&mut self, side: usize, id: &str) -> Result<u32, Error> {
        if !self.options.bipartite {
            return self.ids.intern(id);
        }
        self.prefixed.clear();
        self.prefixed.extend([SIDES[side], ":", id]);
        let node = self.ids.intern(&self.prefixed)?;
        if node as usize == self.node_types.of.len() {
            let side = self.node_types.index(SIDES[side])?;
            self.node_types.of.push(side);
        }
        Ok(node)
    }

    #[inline]
    fn edge(&mut self, ends: [&str; 2], weight: Option<f64>, edge_type: &str) -> Result<(), Error> {
        // Most files keep a node's edges together, and a comparison is cheaper than a lookup.
        if self.options.bipartite || self.ids.is_empty() || self.ids.id(self.last_source) != ends[0] {
            self.last_source = self.node(0, ends[0])?;
        }
        let (from, to) = (self.last_source, self.node(1, ends[1])?);
        match weight {
            None => self.edges.push(from, to),
            Some(weight) => {
                // Rounding must not turn a tiny weight into no edge.
                let rounded = if weight as f32 == 0.0 && weight != 0.0 {
                    f32::MIN_POSITIVE.copysign(weight as f32)
                } else {
                    weight as f32
                };
                self.edges.push_weighted(from, to, rounded).map_err(|_| {
                    let problem =
                        if weight < 0.0 { "is negative" } else { "is neither 0 nor between 1e-30 and 1e30" };
                    Error::Invalid(format!("the weight {weight:?} {problem}; mend it, or pass `unweighted`"))
                })?;
                self.summary.set_aside.zero_weight += usize::from(weight == 0.0);
            }
        }
        if self.options.typed {
            let edge_type = self.edge_types.index(edge_type)?;
            self.edge_types.of.push(edge_type);
        }
        Ok(())
    }

    fn read_table(&mut self, source: &Source) -> Result<(), Error> {
        let mut table = Schema::open(source, &self.options.table, &EDGES)?;
        let is_weighted = table.column(ColumnRole::Weight).is_some() && !self.options.unweighted;
        let mut says_directed = false;
        while table.advance()? {
            says_directed |= table.field(ColumnRole::Type).eq_ignore_ascii_case("directed");
            let text =
                weight_text(table.field(ColumnRole::Weight), &table.records.fields).filter(|_| is_weighted);
            let weight = text
                .map(|text| table.number(ColumnRole::Weight, text, "; mend it, or pass `unweighted`"))
                .transpose()?;
            let ends = [table.field(ColumnRole::Source), table.field(ColumnRole::Target)];
            self.edge(ends, weight, table.field(ColumnRole::Type))
                .map_err(|error| table.records.error(error))?;
        }
        let is_used =
            |&(role, _): &(ColumnRole, String)| role != ColumnRole::Weight || self.edges.is_weighted();
        self.summary.columns =
            table.taken().filter(is_used).map(|(role, column)| (role.name().into(), column.into())).collect();
        (self.summary.set_aside.blank_id, self.summary.set_aside.repeated_header) =
            (table.blank_ids, table.repeated_headers);
        self.summary.notes.extend(table.header.skipped_note());
        self.heed_declarations(&table, says_directed).map_err(|error| Error::in_file(source, error))?;
        self.summary.format = table.format;
        Ok(())
    }

    /// Acts on what the header and the comments of Gephi, KONECT, MatrixMarket and SNAP say about the graph.
    fn heed_declarations(&mut self, table: &Schema, says_directed: bool) -> Result<(), Error> {
        let says = |start: &str| table.preamble.iter().any(|line| line.starts_with(start));
        let sizes = table.preamble.last().filter(|_| says("%%matrixmarket"));
        let sizes: Vec<usize> =
            sizes.iter().flat_map(|line| line.split(' ')).map_while(|size| size.parse().ok()).collect();
        let is_oblong = matches!(sizes[..], [rows, columns, _] if rows != columns);
        if !self.options.bipartite
            && (is_oblong || says("% bip") || table.names_users_and_items())
            && sides_overlap(&self.edges)
        {
            let warning = "the two columns seem to hold different things, and an id in both is taken for one node; `bipartite` keeps them apart";
            self.summary.warnings.push(warning.into());
        }
        if !self.options.directed
            && (says_directed || says("% asym") || says("# directed graph"))
            && !lists_both_directions(&self.edges)
        {
            self.summary
                .warnings
                .push("the file calls itself directed, and is read as undirected; pass `directed`".into());
        }
        if let [rows, columns, _] = sizes[..] {
            let bytes = 64.0 * (rows as f64 + columns as f64);
            check_memory(bytes, "mend the matrix's size").map_err(Error::invalid)?;
            for (side, count) in [rows, columns].into_iter().enumerate() {
                (1..=count).try_for_each(|id| self.node(side, &id.to_string()).map(drop))?;
            }
        }
        Ok(())
    }

    fn read_lists(&mut self, source: &Source) -> Result<(), Error> {
        let TableOptions { delimiter, header, encoding, .. } = self.options.table;
        let input = Input::open(source, encoding, EDGES.encoding_remedy)?;
        let layout = Layout::detect(&input, delimiter.map(|delimiter| delimiter.0), &|_| false)?;
        if layout.keys.is_some() {
            return Err(Error::in_file(source, "each row of this file holds one edge; leave out `lists`"));
        }
        let layout = layout.for_lists(&input, delimiter);
        let header = Header::of_lists(&layout, header, &|names| {
            names.len() == 2
                && ColumnRole::Node.rank(names.get(0)).or(ColumnRole::Source.rank(names.get(0))) == Some(0)
        });
        self.summary.format = format!("a list of neighbours for each node, {}", layout.describe());
        self.summary.notes.extend(header.skipped_note());
        self.summary.notes.extend(self.options.table.chooses_columns().then(|| LISTS_HAVE_NO_COLUMNS.into()));
        let mut records = Records::new(input, &layout, &header)?;
        while records.advance()? {
            let (node, mut others) =
                (records.fields.get(0), records.fields.iter().skip(1).filter(|id| !id.is_empty()));
            if node.is_empty() {
                self.summary.set_aside.blank_id += others.count();
                continue;
            }
            let added = self
                .node(0, node)
                .and_then(|_| others.try_for_each(|other| self.edge([node, other], None, "")));
            added.map_err(|error| records.error(error))?;
        }
        Ok(())
    }

    fn read_nodes(&mut self, source: &Source, options: &TableOptions) -> Result<(), Error> {
        let mut table = Schema::open_among(source, options, &NODES, &self.ids)?;
        let before = self.ids.len();
        while table.advance()? {
            let (id, at_line) = (table.field(ColumnRole::Node), |error| table.records.error(error));
            let node = self.ids.intern(id).map_err(at_line)? as usize;
            let given = self.node_types.index(table.field(ColumnRole::Type)).map_err(at_line)?;
            self.node_types.of.resize(self.ids.len(), UNTYPED);
            let known = &mut self.node_types.of[node];
            if given != UNTYPED && *known != UNTYPED && given != *known {
                return Err(table.records.error(format!("the node {} already has another type", quoted(id))));
            }
            *known = given.min(*known);
        }
        self.summary.notes.push(format!(
            "{source} ({}) adds {} without edges",
            table.describe_columns(),
            counted(self.ids.len() - before, "node")
        ));
        Ok(())
    }

    fn finish(self, source: &Source) -> Result<GraphData, Error> {
        let Self { options, mut summary, mut edges, ids, mut node_types, mut edge_types, .. } = self;
        if ids.is_empty() {
            return Err(Error::in_file(source, "there are no rows with both a source and a target"));
        }
        edges.include_nodes(ids.len());
        let listed = edges.iter().len();
        summary.rows = listed + summary.set_aside.blank_id + summary.set_aside.repeated_header;
        summary.weighted = edges.is_weighted();
        let parallel =
            options.parallel.unwrap_or(if edges.is_weighted() { Parallel::Sum } else { Parallel::Once });
        if options.parallel.is_none()
            && edges.is_weighted()
            && !options.directed
            && lists_both_directions(&edges)
        {
            let mut kept_types = Vec::new();
            edges.retain(|edge, from, to| {
                kept_types.extend(edge_types.of.get(edge).filter(|_| from <= to));
                from <= to
            });
            edge_types.of = kept_types;
            summary.notes.push("every edge is listed in both directions, and counts once".into());
        }
        let failed = |error| Error::in_file(source, error);
        let graph = edges.to_graph(parallel).map_err(failed)?;
        (summary.nodes, summary.edges, summary.self_loops) =
            (graph.nodes(), graph.edges(), graph.self_loops());
        summary.duplicates = listed - summary.set_aside.zero_weight - summary.edges;
        summary.notes.extend(id_notes(&[&ids]));
        summary.notes.extend(null_note(&ids, "node", "leave its rows out"));
        node_types.of.resize(if options.typed { ids.len() } else { 0 }, UNTYPED);
        let typed = options.typed.then(|| TypedGraph::new(edges, parallel, node_types.of, edge_types.of));
        let typed = typed.transpose().map_err(failed)?;
        Ok(GraphData {
            ids,
            graph,
            is_bipartite: options.bipartite,
            typed,
            node_types: node_types.names,
            edge_types: edge_types.names,
            summary,
        })
    }
}

/// The weight's field, or its value in a dictionary such as `{'weight': np.float64(4)}`; `None` if that has none.
fn weight_text<'a>(field: &'a str, fields: &'a Strings) -> Option<&'a str> {
    if !field.starts_with('{') {
        return Some(field);
    }
    let mut pieces = fields.iter().skip(2);
    let rest = pieces.find_map(|piece| piece.split_once("'weight':"))?.1;
    let value = if rest.is_empty() { pieces.next()? } else { rest }.split([',', '}', ')']).next()?;
    value.rsplit('(').next().map(str::trim)
}

/// Whether any node is both a source and a target.
fn sides_overlap(edges: &EdgeList) -> bool {
    let mut is_source = vec![false; edges.nodes()];
    edges.iter().for_each(|(from, ..)| is_source[from as usize] = true);
    edges.iter().any(|(_, to, _)| is_source[to as usize])
}

/// Whether the rows equal their mirror images, as those of a symmetric matrix do. Sums of hashes compare the two
/// without sorting.
fn lists_both_directions(edges: &EdgeList) -> bool {
    let hash = |from: u32, to: u32, weight: f32| FixedState::default().hash_one((from, to, weight.to_bits()));
    let add = |sum: u64, (from, to, weight)| {
        sum.wrapping_add(hash(from, to, weight)).wrapping_sub(hash(to, from, weight))
    };
    edges.iter().any(|(from, to, _)| from != to) && edges.iter().fold(0, add) == 0
}
