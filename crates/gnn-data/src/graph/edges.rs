//! Reads a file of edges, as a table, lists of neighbours, a matrix or a whole graph's document.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use gnn_graph::memory::check_memory;
use gnn_graph::{Csr, EdgeList, Parallel, TypedGraph};

use super::documents::{Document, Edge, attribute};
use super::edge_rows::{EdgeRows, Ends, PlainEdges, Weights, spell};
use super::edge_types::EdgeTypes;
use super::{GraphData, GraphOptions, GraphSummary, sides};
use crate::error::{counted, quoted};
use crate::id_map::Strings;
use crate::read::{ColumnRole, Kind, LISTS_HAVE_NO_COLUMNS, Schema, id_notes, null_note};
use crate::table::{Header, Input, Layout, Pieces, Records};
use crate::{Error, IdMap, Source, TableOptions, sparse_matrix};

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
        has_types: false,
        are_triples: false,
        matrix_rows: None,
        document: None,
    };
    if let Some(document) = Document::read(source, options.table.encoding, EDGES.encoding_remedy)? {
        reader.read_document(source, document)?;
    } else if let Some(matrix) = sparse_matrix::read(source)? {
        reader.read_matrix(&matrix).map_err(|error| Error::in_file(source, error))?;
    } else if options.lists || source.is_lists() {
        reader.read_lists(source)?;
    } else {
        reader.read_table(source)?;
    }
    reader.type_by_side(0)?;
    match (options.first_node, reader.matrix_rows) {
        (None, _) | (Some(1), Some(_)) => {}
        (Some(0), Some(_)) => reader.ids = counted_from_zero(&reader.ids)?,
        _ => {
            return Err(Error::setting(
                "first_node",
                "is 0 or 1, for a MatrixMarket file that is not `bipartite`",
            ));
        }
    }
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
    /// Whether the file has a column or an attribute for the edges' types.
    has_types: bool,
    are_triples: bool,
    matrix_rows: Option<usize>,
    document: Option<Document>,
}

impl Reader<'_> {
    fn node(&mut self, side: usize, id: &str) -> Result<u32, Error> {
        if !self.options.bipartite {
            return self.ids.intern(id);
        }
        let mut spelt = Strings::default();
        spell(Some(side), id, &mut spelt);
        self.ids.intern(spelt.get(0))
    }

    /// Notes the type of the next edge.
    #[inline]
    fn push_type(&mut self, name: &str) -> Result<(), Error> {
        if self.options.typed || self.has_types {
            let edge_type = self.edge_types.index(name)?;
            self.edge_types.of.push(edge_type);
        }
        Ok(())
    }

    fn set_edges(&mut self, ends: Ends, weights: Weights) -> Result<(), Error> {
        let weights = weights.finish(ends.len());
        self.summary.set_aside.zero_weight =
            weights.iter().flatten().filter(|&&weight| weight == 0.0).count();
        self.edges = self.edges.clone().with_edges(ends, weights).map_err(Error::invalid)?;
        Ok(())
    }

    fn set_rows(&mut self, rows: EdgeRows) -> Result<(), Error> {
        let (ids, ends, weights) = rows.finish()?;
        self.ids = ids;
        self.set_edges(ends, weights)
    }

    fn read_table(&mut self, source: &Source) -> Result<(), Error> {
        let mut table = Schema::open(source, &self.options.table, &EDGES)?;
        let is_weighted = table.column(ColumnRole::Weight).is_some() && !self.options.unweighted;
        let (mut says_directed, mut rows) = (false, 0);
        self.has_types = table.column(ColumnRole::Type).is_some();
        self.are_triples =
            self.has_types && table.column(ColumnRole::Type) < table.column(ColumnRole::Target);
        let banner = table.preamble.iter().find(|line| line.starts_with("%%matrixmarket"));
        let is_mirrored = self.options.directed && banner.is_some_and(|line| line.contains("symmetric"));
        let may_be_plain = !self.has_types && !self.options.typed && !is_mirrored;
        let (mut edges, mut pieces) = (EdgeRows::new(self.options.bipartite), Pieces::default());
        let [from, to] = [ColumnRole::Source, ColumnRole::Target].map(|role| table.column(role).unwrap_or(0));
        let (weights, number_format) =
            (table.column(ColumnRole::Weight).filter(|_| is_weighted), table.number_format);
        let is_bipartite = self.options.bipartite;
        let take = |fields: &Strings, plain: &mut PlainEdges| {
            let weight = weights.map(|column| number_format.number(fields.get(column)));
            weight != Some(None)
                && plain.take([fields.get(from), fields.get(to)], weight.flatten(), is_bipartite)
        };
        loop {
            if may_be_plain
                && rows > 0
                && let Some(plain) = table.next_piece(&mut pieces, take)
            {
                rows += edges.push_plain(plain)?;
                continue;
            } else if !table.advance()? {
                break;
            }
            rows += 1;
            if rows == 1 && is_torn(table.field(ColumnRole::Source)) {
                let remedy =
                    "write the edges with a tab between the nodes, or name the separator with `delimiter`";
                return Err(table
                    .records
                    .error(format!("the ids are tuples that hold the separator; {remedy}")));
            }
            says_directed |= table.field(ColumnRole::Type).eq_ignore_ascii_case("directed");
            let text =
                weight_text(table.field(ColumnRole::Weight), &table.records.fields).filter(|_| is_weighted);
            let weight = text
                .map(|text| table.number(ColumnRole::Weight, text, "; mend it, or pass `unweighted`"))
                .transpose()?;
            let ends = [table.field(ColumnRole::Source), table.field(ColumnRole::Target)];
            let mirrored = (is_mirrored && ends[0] != ends[1]).then_some(([ends[1], ends[0]], ""));
            for (ends, kind) in [(ends, table.field(ColumnRole::Type))].into_iter().chain(mirrored) {
                let added = edges.push(ends, weight).and_then(|()| self.push_type(kind));
                added.map_err(|error| table.records.error(error))?;
            }
        }
        self.set_rows(edges)?;
        let is_used =
            |&(role, _): &(ColumnRole, String)| role != ColumnRole::Weight || self.edges.is_weighted();
        self.summary.columns =
            table.taken().filter(is_used).map(|(role, column)| (role.name().into(), column.into())).collect();
        (self.summary.set_aside.blank_id, self.summary.set_aside.repeated_header) =
            (table.blank_ids, table.repeated_headers);
        self.summary.notes.extend(table.header.skipped_note());
        self.heed_declarations(&table, says_directed, rows).map_err(|error| Error::in_file(source, error))?;
        self.summary.format = table.format;
        Ok(())
    }

    /// Acts on what the header and the comments of Gephi, KONECT, MatrixMarket and SNAP say about the graph.
    fn heed_declarations(&mut self, table: &Schema, says_directed: bool, listed: usize) -> Result<(), Error> {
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
        let is_general = |line: &String| line.starts_with("%%matrixmarket") && line.contains("general");
        let is_asymmetric = !is_oblong && table.preamble.iter().any(is_general);
        self.note_direction(says_directed || is_asymmetric || says("% asym") || says("# directed graph"));
        if let [rows, columns, entries] = sizes[..] {
            if entries != listed {
                let cause = if listed < entries { "is cut short" } else { "has too many" };
                return Err(Error::invalid(format!(
                    "it announces {entries} entries and {listed} follow, so it {cause}; copy it again"
                )));
            }
            self.matrix_rows = (!self.options.bipartite).then_some(rows.max(columns));
            let bytes = 64.0 * (rows as f64 + columns as f64);
            check_memory(bytes, "mend the matrix's size").map_err(Error::invalid)?;
            for (side, count) in [rows, columns].into_iter().enumerate() {
                (1..=count).try_for_each(|id| self.node(side, &id.to_string()).map(drop))?;
            }
        }
        Ok(())
    }

    fn note_direction(&mut self, says_directed: bool) {
        if says_directed
            && !self.options.directed
            && !self.options.bipartite
            && !lists_both_directions(&self.edges)
        {
            self.summary
                .warnings
                .push("the file calls itself directed, and is read as undirected; pass `directed`".into());
        }
    }

    fn read_document(&mut self, source: &Source, mut document: Document) -> Result<(), Error> {
        let edges = std::mem::take(&mut document.edges);
        let names =
            Vec::from_iter(edges.iter().flat_map(|edge| &edge.attributes).map(|attribute| &*attribute.0));
        let mut choose = |role: ColumnRole| {
            let given =
                self.options.table.names.iter().find(|given| given.0 == role.name()).map(|given| &*given.1);
            let name = match given {
                Some(given) if !names.contains(&given) => {
                    return Err(Error::in_file(
                        source,
                        format!("no edge has the attribute {}", quoted(given)),
                    ));
                }
                Some(given) => Some(given),
                None => BTreeSet::from_iter(&names)
                    .into_iter()
                    .filter_map(|&name| Some((role.rank(name)?, name)))
                    .min()
                    .map(|best| best.1),
            };
            let name = name.filter(|_| role != ColumnRole::Weight || !self.options.unweighted);
            self.summary.columns.extend(name.map(|name| (role.name().into(), name.into())));
            Ok(name)
        };
        let (weights, types) = (choose(ColumnRole::Weight)?, choose(ColumnRole::Type)?);
        self.has_types = types.is_some();
        if !self.options.bipartite {
            for node in &document.nodes {
                self.node(0, &node.id).map_err(|error| Error::in_file(source, error))?;
            }
        }
        let is_mirrored = self.options.directed && document.is_directed && !self.options.bipartite;
        let (mut ends, mut given) = (Vec::new(), Weights::default());
        for Edge { ends: [from, to], is_mutual, attributes, line } in &edges {
            let [weight, kind] = [weights, types].map(|name| attribute(attributes, name?));
            let number = |text: &str| {
                text.parse().map_err(|_| {
                    Error::invalid(format!(
                        "the weight {} is no number; mend it, or pass `unweighted`",
                        quoted(text)
                    ))
                })
            };
            let added = weight.map(number).transpose().and_then(|weight| {
                for (from, to) in [(from, to), (to, from)]
                    .into_iter()
                    .take(1 + usize::from(is_mirrored && *is_mutual && from != to))
                {
                    given.put(ends.len(), weight)?;
                    ends.push((self.node(0, from)?, self.node(1, to)?));
                    self.push_type(kind.unwrap_or_default())?;
                }
                Ok(())
            });
            added.map_err(|error| Error::at_line(source, *line, error))?;
        }
        self.set_edges(ends, given)?;
        self.note_direction(document.is_directed);
        self.summary.format = document.format.into();
        self.document = (!self.options.bipartite).then_some(document);
        Ok(())
    }

    fn read_matrix(&mut self, matrix: &Csr) -> Result<(), Error> {
        if matrix.rows() != matrix.columns() && !self.options.bipartite {
            return Err(Error::invalid(
                "the matrix is not square; pass `bipartite` if its rows and columns are different things",
            ));
        }
        let mut nodes = [Vec::new(), Vec::new()];
        for (side, count) in [matrix.rows(), matrix.columns()].into_iter().enumerate() {
            nodes[side] = (0..count).map(|id| self.node(side, &id.to_string())).collect::<Result<_, _>>()?;
        }
        let is_weighted = !self.options.unweighted && matrix.values().iter().any(|&value| value != 1.0);
        let (mut ends, mut weights) = (Vec::with_capacity(matrix.entries()), Weights::default());
        for (row, column, value) in matrix.triplets() {
            weights.put(ends.len(), is_weighted.then_some(value.into()))?;
            ends.push((nodes[0][row as usize], nodes[1][column as usize]));
            self.push_type("")?;
        }
        self.set_edges(ends, weights)?;
        self.note_direction(true);
        self.summary.format = "SciPy's sparse matrix".into();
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
        let (mut records, mut edges) =
            (Records::new(input, &layout, &header)?, EdgeRows::new(self.options.bipartite));
        while records.advance()? {
            let node = records.fields.get(0);
            let mut others = records.fields.iter().skip(1).filter(|id| !id.is_empty()).peekable();
            if node.is_empty() {
                self.summary.set_aside.blank_id += others.count();
                continue;
            }
            let added = match others.peek() {
                None => edges.push_node(node),
                Some(_) => others
                    .try_for_each(|other| edges.push([node, other], None).and_then(|()| self.push_type(""))),
            };
            added.map_err(|error| records.error(error))?;
        }
        self.set_rows(edges)
    }

    /// In a bipartite graph, gives the nodes from this index on their sides as their types.
    fn type_by_side(&mut self, first: usize) -> Result<(), Error> {
        for id in self.ids.iter().skip(first).filter(|_| self.options.bipartite) {
            let side = self.node_types.index(SIDES[usize::from(!id.starts_with(SIDES[0]))])?;
            self.node_types.of.push(side);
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

    /// The edges of a second file, whose new nodes join the graph.
    fn read_test(&mut self, source: &Source) -> Result<Vec<(u32, u32)>, Error> {
        let (mut table, mut pairs) =
            (Schema::open(source, &TableOptions::default(), &sides::TEST)?, Vec::new());
        let known = self.ids.len() as u32;
        while table.advance()? {
            let mut node =
                |side, role| self.node(side, table.field(role)).map_err(|error| table.records.error(error));
            pairs.push((node(0, ColumnRole::Source)?, node(1, ColumnRole::Target)?));
        }
        self.type_by_side(known as usize)?;
        if pairs.iter().all(|&(from, to)| from.min(to) >= known) {
            return Err(Error::in_file(source, format!("none of its nodes is in {}", self.summary.source)));
        }
        Ok(pairs)
    }

    fn finish(mut self, source: &Source) -> Result<GraphData, Error> {
        let test_edges = self.options.test.as_ref().map(|test| self.read_test(test)).transpose()?;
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
        let is_directed = options.directed || self.are_triples;
        let relations = EdgeTypes::new(&edges, &edge_types.names, &edge_types.of, is_directed);
        summary.notes.extend(
            relations
                .iter()
                .filter(|types| types.are_several)
                .map(|types| counted(types.names.len(), "edge type")),
        );
        // These take memory, so they come before the graph does.
        summary.notes.extend(id_notes(&[&ids]));
        summary.notes.extend(null_note(&ids, "node", "leave its rows out"));
        let is_target = (!options.bipartite).then(|| two_sides(&edges)).flatten();
        let failed = |error| Error::in_file(source, error);
        let graph = edges.to_graph(parallel).map_err(failed)?;
        (summary.nodes, summary.edges, summary.self_loops) =
            (graph.nodes(), graph.edges(), graph.self_loops());
        summary.duplicates = listed - summary.set_aside.zero_weight - summary.edges;
        node_types.of.resize(if options.typed { ids.len() } else { 0 }, UNTYPED);
        let typed = options.typed.then(|| TypedGraph::new(edges, parallel, node_types.of, edge_types.of));
        let typed = typed.transpose().map_err(failed)?;
        Ok(GraphData {
            ids,
            graph,
            is_bipartite: options.bipartite,
            is_target,
            matrix: self.matrix_rows.map(|rows| (rows, options.first_node)),
            document: self.document,
            relations,
            test_edges,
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

/// Whether an id is the start of a tuple, such as `(0`.
fn is_torn(id: &str) -> bool {
    id.starts_with('(') && !id.contains(')')
}

/// The ids of a matrix's rows, each lowered by one.
pub(super) fn counted_from_zero(ids: &IdMap) -> Result<IdMap, Error> {
    let lower = |id: &str| id.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    let lowered = crate::features::numbered(ids.iter().filter_map(lower))?;
    (lowered.len() == ids.len())
        .then_some(lowered)
        .ok_or_else(|| Error::invalid("the matrix's rows and columns do not count from 1"))
}

/// Whether each node is a target, if none is also a source and that can hardly be chance: there are several nodes on each side, and
/// more than a few edges.
fn two_sides(edges: &EdgeList) -> Option<Vec<bool>> {
    let mut is_target = vec![false; edges.nodes()];
    edges.iter().for_each(|(_, to, _)| is_target[to as usize] = true);
    let targets = is_target.iter().filter(|&&is| is).count();
    let is_clear = edges.iter().len() >= 8 && targets.min(edges.nodes() - targets) > 1;
    (is_clear && edges.iter().all(|(from, ..)| !is_target[from as usize])).then_some(is_target)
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
