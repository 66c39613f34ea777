//! A graph joined with its nodes' features, labels and split.

use gnn_graph::{Csr, Dense, FeatureMatrix, Graph, Pattern};

use super::edges::counted_from_zero;
use super::{EdgeTypes, label_checks};
use crate::error::{counted, listed, quoted};
use crate::features::{is_gap, numbered, parse_feature};
use crate::read::{ColumnRole, Kind, Schema};
use crate::table::NumberFormat;
use crate::{Error, Features, GraphData, IdMap, ItemTable, Labels, Part, Source, TableOptions};

const SPLIT: Kind = Kind {
    schema: &[ColumnRole::Node, ColumnRole::Part],
    required: 2,
    columns_setting: "`split_columns`",
    encoding_remedy: "name its encoding with `split_encoding` (often latin1)",
};

/// A graph whose nodes are all those named by its edges, features or labels.
#[derive(Clone, Debug)]
pub struct NodeData {
    ids: IdMap,
    graph: Graph,
    is_bipartite: bool,
    is_target: Option<Vec<bool>>,
    edge_types: Option<EdgeTypes>,
    test_edges: Option<Vec<(u32, u32)>>,
    features: Option<FeatureMatrix>,
    filling: Filling,
    are_features_long: bool,
    attributes: Option<ItemTable>,
    number_format: NumberFormat,
    label_in_doubt: Option<String>,
    feature_names: Option<Vec<String>>,
    classes: IdMap,
    labels: Pattern,
    split: Option<Vec<Option<Part>>>,
    sources: [String; 3],
    warnings: Vec<String>,
}

/// The features that their file did not give.
#[derive(Clone, Debug, Default)]
pub struct Filling {
    /// Each column's mean.
    pub means: Vec<f32>,
    /// The node and column of each missing number.
    pub gaps: Vec<(u32, u32)>,
    /// The nodes without a row, ascending.
    pub rowless: Vec<u32>,
    /// The columns of attributes that are all gaps, and so may be meant for numbers.
    pub blank_columns: Vec<String>,
}

impl NodeData {
    /// Joins them by id. A node without features gets the columns' means, or zeros if the features are sparse. Fails if
    /// a file has no id in common with the edges. Without `features`, those of a graph's document are its nodes' attributes.
    pub fn new(
        mut edges: GraphData,
        features: Option<Features>,
        labels: Option<&Labels>,
    ) -> Result<Self, Error> {
        let mut features =
            features.map_or_else(|| edges.own_features(labels), |features| Ok(Some(features)))?;
        features.iter_mut().zip(labels).for_each(|(features, labels)| features.leave_out(labels));
        let emptied =
            features.take_if(|features| features.matrix.width() == 0 && features.attributes.is_none());
        edges.match_positions(features.as_mut(), labels)?;
        let GraphData { mut ids, graph, is_bipartite, is_target, relations, test_edges, summary, .. } = edges;
        let (edges, linked) = (summary.source, ids.len());
        let mut warnings = Vec::from_iter(
            (graph.edges() == graph.self_loops())
                .then(|| format!("{edges}: no edge joins two different nodes")),
        );
        warnings.extend(emptied.into_iter().flat_map(|features| features.warnings));
        if let Some(features) = &features {
            features.check_numbered(&edges, &ids)?;
            labels.iter().try_for_each(|labels| features.check_numbered(&labels.source, labels.nodes()))?;
            warnings.extend(features.warnings.iter().cloned().chain(features.gaps_warning()));
        }
        let files = features.iter().map(|features| (&features.source, &features.ids));
        for (source, theirs) in files.chain(labels.map(|labels| (&labels.source, labels.nodes()))) {
            let (before, mut is_related) = (ids.len(), false);
            for id in theirs.iter() {
                is_related |= (ids.intern(id)? as usize) < linked;
            }
            if !is_related {
                let (theirs, ours) = (quoted(theirs.id(0)), quoted(ids.id(0)));
                return Err(Error::in_file(
                    source,
                    format!(
                        "none of its nodes is in {edges}: its ids look like {theirs}, and those like {ours}"
                    ),
                ));
            } else if ids.len() > before {
                let (nodes, first) = (counted(ids.len() - before, "node"), quoted(ids.id(before as u32)));
                warnings.push(format!("{source}: adds {nodes} without edges, such as {first}"));
            }
        }

        let name = |source: Option<&String>| source.cloned().unwrap_or_default();
        let sources =
            [edges, name(features.as_ref().map(|file| &file.source)), name(labels.map(|file| &file.source))];
        let no_labels = || Pattern::from_pairs((ids.len(), 0), std::iter::empty()).map_err(Error::invalid);
        let filling = features.as_ref().map(|features| features.filling(&ids)).unwrap_or_default();
        let mut data = Self {
            graph: graph.with_nodes(ids.len()).map_err(Error::invalid)?,
            feature_names: features.as_ref().and_then(|features| features.names.clone()),
            are_features_long: features.as_ref().is_some_and(|features| features.is_long),
            attributes: features.as_mut().and_then(|features| features.attributes.take()),
            number_format: labels.map_or(NumberFormat::UNKNOWN, |labels| labels.number_format),
            label_in_doubt: labels.and_then(Labels::in_doubt),
            edge_types: relations,
            is_target,
            test_edges,
            features: features.map(|features| features.of(&ids, &filling.means, &mut warnings)),
            filling,
            classes: labels.map(|labels| labels.names().clone()).unwrap_or_default(),
            labels: labels.map_or_else(no_labels, |labels| labels.of(&ids))?,
            split: None,
            is_bipartite,
            ids,
            sources,
            warnings,
        };
        data.warnings.extend(data.leak());
        let doubts =
            label_checks::doubts(&data.labels, &data.classes, "node", |node| data.ids.id(node).into());
        data.warnings.extend(doubts.iter().map(|doubt| format!("{}: {doubt}", data.sources[2])));
        Ok(data)
    }

    /// Takes each node's part from the columns `node` and `part`: `train`, `val` or `test`. Other nodes are in none.
    pub fn with_split(mut self, source: &Source, options: &TableOptions) -> Result<Self, Error> {
        let (mut table, mut parts) = (Schema::open(source, options, &SPLIT)?, vec![None; self.ids.len()]);
        let mut unlabelled = Vec::new();
        while table.advance()? {
            let node = super::sides::known(&table, ColumnRole::Node, &self.ids)?;
            let part = match &*table.field(ColumnRole::Part).to_lowercase() {
                "train" | "training" => Part::Train,
                "val" | "valid" | "validation" | "dev" => Part::Valid,
                "test" | "testing" => Part::Test,
                other => {
                    return Err(table.records.error(format!("{} is not train, val or test", quoted(other))));
                }
            };
            if self.labels.row(node as usize).is_empty() {
                unlabelled.push(node);
            } else if parts[node as usize].replace(part).is_some_and(|earlier| earlier != part) {
                return Err(table
                    .records
                    .error(format!("{} is already in another part", quoted(self.ids.id(node)))));
            }
        }
        let mut is_learnt = vec![false; self.classes.len()];
        for (_, class) in self.labels.pairs().filter(|&(node, _)| parts[node as usize] == Some(Part::Train)) {
            is_learnt[class as usize] = true;
        }
        let unlearnt =
            Vec::from_iter(self.classes.iter().zip(is_learnt).filter(|class| !class.1).map(|class| class.0));
        if unlearnt.len() == self.classes.len() {
            return Err(Error::in_file(source, "no labelled node is marked train"));
        } else if !unlearnt.is_empty() && !label_checks::are_measurements(&self.classes) {
            self.warnings.push(format!(
                "{source}: no training node has the label {}, so it cannot be learnt",
                listed(unlearnt)
            ));
        }
        if let Some(&first) = unlabelled.first() {
            let (nodes, first) = (counted(unlabelled.len(), "node"), quoted(self.ids.id(first)));
            self.warnings.push(format!("{source}: left out {nodes} without a label, such as {first}"));
        }
        Ok(Self { split: Some(parts), ..self })
    }

    /// A warning if a column of the features holds the labels, as happens when one table has both.
    fn leak(&self) -> Option<String> {
        let features = self.features.as_ref().filter(|_| self.labels.entries() >= 20)?;
        let examples = self.labels.pairs().map(|(node, class)| (node as usize, class as usize));
        let (first, class) = examples.clone().next()?;
        let other = examples.clone().find(|example| example.1 != class)?.0;
        let numbers =
            Vec::from_iter(self.classes.iter().map(|name| parse_feature(name, self.number_format).ok()));
        let equals =
            |column| examples.clone().all(|(node, class)| numbers[class] == Some(features.get(node, column)));
        // Or has a number of its own for each class, such as 0 for `stays` and 1 for `leaves`.
        let encodes = |column| {
            let mut codes = vec![None; self.classes.len()];
            let is_constant = examples.clone().all(|(node, class)| {
                *codes[class].get_or_insert(features.get(node, column)) == features.get(node, column)
            });
            is_constant && (0..codes.len()).all(|class| !codes[..class].contains(&codes[class]))
        };
        let has_few = 10 * self.classes.len() <= self.labels.entries().min(1000);
        let mut suspects = features.row(first).chain(features.row(other)).map(|entry| entry.0);
        let column = suspects.find(|&column| equals(column) || (has_few && encodes(column)))? as usize;
        let name =
            self.feature_names.as_ref().map_or((column + 1).to_string(), |names| quoted(&names[column]));
        Some(format!(
            "{}: feature {name} equals the label, so the figures will flatter; leave it out with `features_columns`",
            self.sources[1]
        ))
    }

    /// The nodes' ids.
    pub fn ids(&self) -> &IdMap {
        &self.ids
    }

    /// The graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Whether each node is on the side of the edges' targets, if they were read as bipartite or no node is also a source.
    pub fn sides(&self) -> Option<Vec<bool>> {
        let sources = format!("{}:", super::edges::SIDES[0]);
        let by_columns =
            |known: &Vec<bool>| (0..self.ids.len()).map(|node| known.get(node) == Some(&true)).collect();
        let by_name =
            self.is_bipartite.then(|| self.ids.iter().map(|id| !id.starts_with(&sources)).collect());
        by_name.or_else(|| self.is_target.as_ref().map(by_columns))
    }

    /// The edges with their types, if there are several.
    pub fn edge_types(&self) -> Option<&EdgeTypes> {
        self.typed_edges().filter(|types| types.are_several)
    }

    /// The same, even if all have one type.
    pub fn typed_edges(&self) -> Option<&EdgeTypes> {
        self.edge_types.as_ref()
    }

    /// What was filled in among the features.
    pub fn filling(&self) -> &Filling {
        &self.filling
    }

    /// The edges of the graph's [`test`](crate::GraphOptions::test) file.
    pub fn test_edges(&self) -> Option<&[(u32, u32)]> {
        self.test_edges.as_deref()
    }

    /// The features' columns of categories and text.
    pub fn attributes(&self) -> Option<&ItemTable> {
        self.attributes.as_ref()
    }

    /// Whether the features came from a long table, in which one that is never named is zero.
    pub fn are_features_long(&self) -> bool {
        self.are_features_long
    }

    /// The number that each of the [`classes`](Self::classes) is. Fails if one is none.
    pub fn numbers(&self) -> Result<Vec<f64>, Error> {
        label_checks::numbers(&self.classes, self.number_format, &self.sources[2])
    }

    /// Fails if a label probably stands for none, and that was not [settled](Labels::unknown).
    pub fn check_classes(&self) -> Result<(), Error> {
        let Some(label) = &self.label_in_doubt else { return Ok(()) };
        let remedy = "pass `unknown_labels=skip` to guess the labels of its nodes, or `unknown_labels=class` to learn it";
        Err(Error::in_file(
            &self.sources[2],
            format!("the label {} may mean that there is none; {remedy}", quoted(label)),
        ))
    }

    /// A row for each node, if there are features.
    pub fn features(&self) -> Option<&FeatureMatrix> {
        self.features.as_ref()
    }

    /// The features' names, if their file has a header.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.feature_names.as_deref()
    }

    /// The labels' names.
    pub fn classes(&self) -> &IdMap {
        &self.classes
    }

    /// The labels of each node.
    pub fn labels(&self) -> &Pattern {
        &self.labels
    }

    /// Each labelled node's part, if a split was given.
    pub fn split(&self) -> Option<&[Option<Part>]> {
        self.split.as_deref()
    }

    /// The names of the files of edges, features and labels; empty for one that was not given.
    pub fn sources(&self) -> &[String; 3] {
        &self.sources
    }

    /// Signs that the files do not fit each other, each with a file's name.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl GraphData {
    /// The attributes of a document's nodes, without the one that holds the labels.
    fn own_features(&self, labels: Option<&Labels>) -> Result<Option<Features>, Error> {
        let Some(document) = &self.document else { return Ok(None) };
        let own = labels.filter(|labels| labels.are_from(&self.summary.source)).map(|labels| &*labels.column);
        let table = document.node_table(&self.summary.source, own)?;
        table.map(|table| Features::read(&table, &TableOptions::default().columns("node"))).transpose()
    }

    /// MatrixMarket counts from 1, and the programs that write it from 0. The ids of the other files show which was meant, and
    /// features without ids then match by position.
    fn match_positions(
        &mut self,
        features: Option<&mut Features>,
        labels: Option<&Labels>,
    ) -> Result<(), Error> {
        let Some((rows, given)) = self.matrix else { return Ok(()) };
        let (by_position, by_id) = match features {
            Some(features) if features.first_row.is_some() => (Some(features), None),
            features => (None, features),
        };
        let files = || by_id.iter().map(|features| &features.ids).chain(labels.map(Labels::nodes));
        let first = match (given, [0, rows].map(|id| files().any(|ids| ids.index(&id.to_string()).is_some())))
        {
            (Some(first), _) => first,
            (None, [true, false]) => {
                self.ids = counted_from_zero(&self.ids)?;
                0
            }
            (None, [false, false]) if by_position.is_some() && labels.is_some() => {
                let problem = "the labels do not show whether its first row is the node 0 or 1; say which with `first_node`";
                return Err(Error::in_file(&self.summary.source, problem));
            }
            _ => 1,
        };
        if let Some(features) = by_position.filter(|_| first == 1) {
            features.renumber(numbered(1..=features.ids.len())?);
        }
        Ok(())
    }
}

impl Features {
    /// Rows without ids belong to the nodes 0, 1, …, so any other id shows that the files do not match.
    fn check_numbered(&self, source: &str, ids: &IdMap) -> Result<(), Error> {
        let Some((first, stray)) = self.first_row.zip(ids.iter().find(|id| self.ids.index(id).is_none()))
        else {
            return Ok(());
        };
        let (rows, stray) = (counted(self.ids.len(), "row"), quoted(stray));
        let [lowest, last] = [0, self.ids.len() as u32 - 1].map(|row| self.ids.id(row));
        Err(Error::in_file(
            &self.source,
            format!(
                "its {rows}, from row {first} on, belong to the nodes {lowest} to {last}, but {source} has the node {stray}; give the features as a table with an id column"
            ),
        ))
    }

    /// `ids` include its own.
    fn filling(&self, ids: &IdMap) -> Filling {
        let gaps = self.gaps.iter().filter_map(|&(row, column)| Some((ids.index(self.ids.id(row))?, column)));
        let blank_columns = self.attributes.iter().flat_map(|table| {
            let is_blank =
                move |&at: &usize| (0..table.ids().len() as u32).all(|row| is_gap(table.value(row, at)));
            (0..table.columns().len()).filter(is_blank).map(move |at| table.columns()[at].clone())
        });
        Filling {
            means: self.means(),
            gaps: gaps.collect(),
            rowless: (0..ids.len() as u32).filter(|&node| self.ids.index(ids.id(node)).is_none()).collect(),
            blank_columns: blank_columns.collect(),
        }
    }

    /// A row for each of `ids`.
    fn of(self, ids: &IdMap, means: &[f32], warnings: &mut Vec<String>) -> FeatureMatrix {
        let rows: Vec<Option<usize>> = ids.iter().map(|id| Some(self.ids.index(id)? as usize)).collect();
        if let Some(first) = rows.iter().position(Option::is_none) {
            let filling =
                if matches!(self.matrix, FeatureMatrix::Dense(_)) { "each column's mean" } else { "zeros" };
            let (nodes, first) = (counted(ids.len() - self.ids.len(), "node"), quoted(ids.id(first as u32)));
            warnings.push(format!(
                "{}: has no row for {nodes}, such as {first}; {filling} will stand in",
                self.source
            ));
        }
        match &self.matrix {
            FeatureMatrix::Sparse(matrix) => {
                let row = |row: &Option<usize>| matrix.row_entries(row.unwrap_or(matrix.rows()));
                FeatureMatrix::Sparse(Csr::from_rows(matrix.columns(), rows.iter().map(row)))
            }
            FeatureMatrix::Dense(table) => {
                let mut all = Dense::zeros(ids.len(), table.width());
                for (node, row) in rows.iter().enumerate() {
                    all.row_mut(node).copy_from_slice(row.map_or(means, |row| table.row(row)));
                }
                FeatureMatrix::Dense(all)
            }
        }
    }
}
