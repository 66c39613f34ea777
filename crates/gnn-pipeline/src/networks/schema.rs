//! What a model knows about the features and edges that it learnt from, so that it can take others alike.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use gnn_data::{ItemTable, MISSING_VALUES, NodeData, Vectoriser};
use gnn_graph::{Csr, FeatureMatrix, Multigraph};
use gnn_models::Scaling;
use serde::{Deserialize, Serialize};

use super::learner::Subject;
use super::recalled::{keys, sketch};
use crate::Error;

/// Rarer types of edges than so many count as one, since each has weights of its own.
const MOST_TYPES: usize = 16;

/// What the numbers among the features are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Columns {
    /// Features without names.
    #[default]
    Numbered,
    /// Features with names.
    Named,
    /// One for each node of training, by id.
    Nodes,
}

/// The relations under which edges carry messages.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Relations {
    /// The types that have their own.
    types: Vec<String>,
    /// Whether one more stands for all other edges.
    has_rest: bool,
    /// Whether each has a second for the messages against an edge.
    directed: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Schema {
    pub columns: Columns,
    /// Empty for numbered columns.
    pub names: Vec<String>,
    /// The number of those columns.
    pub width: usize,
    /// Their means, which stand in for missing numbers. Empty if they are not known.
    pub means: Vec<f32>,
    /// Makes further columns of categories and text.
    pub vectoriser: Option<Vectoriser>,
    /// Whether the graph of training was.
    pub directed: bool,
    pub relations: Option<Relations>,
    /// Some of its edges, as hashes.
    pub sketch: Vec<u64>,
}

impl Relations {
    pub fn of(data: &NodeData) -> Self {
        let Some(typed) = data.edge_types() else {
            return Self { types: Vec::new(), has_rest: true, directed: data.graph().is_directed() };
        };
        let mut uses = vec![0_usize; typed.names.len() + 1];
        typed.edges.iter().for_each(|edge| uses[edge[2] as usize] += 1);
        let mut types = Vec::from_iter(typed.names.iter().zip(&uses));
        types.sort_by_key(|&(_, &uses)| std::cmp::Reverse(uses));
        types.truncate(MOST_TYPES);
        let has_rest = types.iter().map(|own| own.1).sum::<usize>() < typed.edges.len();
        Self {
            types: types.into_iter().map(|own| own.0.into()).collect(),
            has_rest,
            directed: typed.is_directed,
        }
    }

    pub fn count(&self) -> usize {
        (self.types.len() + usize::from(self.has_rest)) * (1 + usize::from(self.directed))
    }

    /// Edges of a type that training never met are left out, unless some relation stands for the rest.
    fn multigraph(&self, data: &NodeData) -> Result<Multigraph, Error> {
        let (nodes, rest) = (data.graph().nodes(), self.types.len());
        let count = rest + usize::from(self.has_rest);
        let knows = |name: &str| self.types.iter().any(|known| known == name);
        let of_one_type = data.typed_edges().filter(|typed| self.has_rest || typed.names.iter().any(knows));
        let Some(typed) = data.edge_types().or(of_one_type).filter(|_| rest > 0) else {
            if rest > 0 {
                return Err(Error::about(
                    &data.sources()[0],
                    "the model learnt from several types of edges, and these have none of them",
                ));
            }
            return Ok(Multigraph::new(
                nodes,
                1,
                self.directed,
                data.graph().pattern().pairs().map(|(from, to)| [from, to, 0]),
            )?);
        };
        let number = |name: &str| self.types.iter().position(|known| known == name).unwrap_or(rest) as u32;
        let numbers = Vec::from_iter(typed.names.iter().map(number).chain([rest as u32]));
        let edges = typed.edges.iter().map(|&[from, to, kind]| [from, to, numbers[kind as usize]]);
        Ok(Multigraph::new(nodes, count, self.directed, edges.filter(|edge| (edge[2] as usize) < count))?)
    }
}

impl Schema {
    pub fn of(data: &NodeData, relations: Option<Relations>) -> Result<Self, Error> {
        let vectoriser = data.attributes().map(|table| Vectoriser::fit(table, None)).transpose()?;
        let vectoriser = vectoriser.filter(|vectoriser| vectoriser.features() > 0);
        // Programs that draw graphs give every node the same size.
        let varies = |table: &FeatureMatrix| (1..table.rows()).any(|node| table.row(node).ne(table.row(0)));
        let tells = |table: &&FeatureMatrix| {
            vectoriser.is_some() || (table.width() > 0 && (has_feature_file(data) || varies(table)))
        };
        let width = data.features().filter(tells).map(FeatureMatrix::width);
        let (columns, names) = match (width, data.feature_names()) {
            (None, _) if has_feature_file(data) => {
                return Err(Error::about(
                    &data.sources()[1],
                    "no column tells the nodes apart, other than by their ids",
                ));
            }
            (None, _) => (Columns::Nodes, data.ids().iter().map(String::from).collect()),
            (_, None) => (Columns::Numbered, Vec::new()),
            (_, Some(names)) => (Columns::Named, names.to_vec()),
        };
        Ok(Self {
            columns,
            width: width.unwrap_or(names.len()),
            names,
            means: data.filling().means.clone(),
            vectoriser,
            directed: data.graph().is_directed(),
            relations,
            sketch: sketch(data),
        })
    }

    pub fn has_features(&self) -> bool {
        self.columns != Columns::Nodes
    }

    /// The scaling that suits these features, given the rule for plain numbers. Measurements beside words keep their sizes apart.
    pub fn scaling(&self, features: &FeatureMatrix, rule: fn(&FeatureMatrix) -> Scaling) -> Option<Scaling> {
        self.has_features().then(|| {
            if self.vectoriser.is_some() && self.width > 0 { Scaling::Standard } else { rule(features) }
        })
    }

    /// Only relations tell the directions of edges if they are `undirected`.
    pub fn subject<'a>(&self, data: &'a NodeData, undirected: bool) -> Result<Subject<'a>, Error> {
        let features = self.features(data)?;
        Ok(Subject::Nodes {
            keys: keys(data, &features, &self.sketch),
            positions: OnceLock::new(),
            graph: if undirected { data.graph().undirected()? } else { Cow::Borrowed(data.graph()) },
            relations: self.relations.as_ref().map(|relations| relations.multigraph(data)).transpose()?,
            features,
            has_features: self.has_features(),
        })
    }

    /// The data's features as the columns of training.
    pub fn features<'a>(&self, data: &'a NodeData) -> Result<Cow<'a, FeatureMatrix>, Error> {
        let numbers = self.refilled(self.numbers(data)?, data);
        let Some(vectoriser) = &self.vectoriser else { return Ok(numbers) };
        let terms = self
            .attributes(data, vectoriser.columns())?
            .map(|table| vectoriser.transform(&table, data.ids()));
        // The weights of a row's terms depend on each other, which would let a long text change what a category means.
        let row = |node: usize| {
            let terms = terms.iter().flat_map(move |terms| terms.row_entries(node));
            numbers.row(node).chain(terms.map(|(term, _)| (self.width as u32 + term, 1.0)))
        };
        Ok(Cow::Owned(FeatureMatrix::Sparse(Csr::from_rows(
            self.width + vectoriser.features(),
            (0..numbers.rows()).map(row),
        ))))
    }

    /// The columns of numbers that the data names, and leaves all blank.
    fn blank_columns(&self, data: &NodeData) -> impl Iterator<Item = usize> {
        let names = data.filling().blank_columns.iter();
        let columns = names.filter_map(|name| self.names.iter().position(|known| known == name));
        columns.filter(|&column| column < self.means.len())
    }

    /// Puts the means of training where the data's own stand in.
    fn refilled<'a>(&self, numbers: Cow<'a, FeatureMatrix>, data: &NodeData) -> Cow<'a, FeatureMatrix> {
        let (filling, blank) = (data.filling(), Vec::from_iter(self.blank_columns(data)));
        let theirs =
            data.feature_names().filter(|theirs| self.columns == Columns::Named && *theirs != self.names);
        let rowless =
            if matches!(data.features(), Some(FeatureMatrix::Dense(_))) { &filling.rowless[..] } else { &[] };
        let is_whole = filling.gaps.is_empty() && rowless.is_empty() && blank.is_empty();
        if is_whole || self.means.is_empty() || (theirs.is_none() && self.means == filling.means) {
            return numbers;
        }
        let places = HashMap::<_, _>::from_iter(self.names.iter().zip(0_usize..));
        let mut missing = vec![blank; numbers.rows()];
        for &(node, column) in &filling.gaps {
            let column = column as usize;
            missing[node as usize]
                .extend(theirs.map_or(Some(column), |theirs| places.get(&theirs[column]).copied()));
        }
        rowless.iter().for_each(|&node| missing[node as usize] = Vec::from_iter(0..self.width));
        let row = |node: usize| {
            let means = missing[node].iter().map(|&column| (column as u32, self.means[column]));
            let mut row = Vec::from_iter(means.chain(numbers.row(node)));
            row.sort_by_key(|entry| entry.0);
            row.dedup_by_key(|entry| entry.0);
            row.into_iter()
        };
        let matrix = Csr::from_rows(self.width, (0..numbers.rows()).map(row));
        Cow::Owned(FeatureMatrix::Sparse(matrix).compact())
    }

    /// The data's categories and text as the `wanted` columns, even those that look like numbers in its file.
    fn attributes<'a>(
        &self,
        data: &'a NodeData,
        wanted: Vec<String>,
    ) -> Result<Option<Cow<'a, ItemTable>>, Error> {
        let (table, filling) = (data.attributes(), data.filling());
        let place = |name: &String| {
            let among = |names: Option<&[String]>| names?.iter().position(|known| known == name);
            match (among(table.map(ItemTable::columns)), among(data.feature_names())) {
                (None, None) if name != MISSING_VALUES => Err(Error::about(
                    &data.sources()[1],
                    format!("the model needs a column {name:?} of categories or text"),
                )),
                (text, number) => Ok((text, number.filter(|_| text.is_none()).map(|column| column as u32))),
            }
        };
        let places: Vec<_> = wanted.iter().map(place).collect::<Result<_, _>>()?;
        let blank =
            String::from_iter(self.blank_columns(data).flat_map(|column| [self.names[column].as_str(), "|"]));
        if blank.is_empty() && places.iter().all(|place| place.1.is_none()) {
            return Ok(table.map(Cow::Borrowed));
        }
        let (gaps, mut own) = (HashSet::<_>::from_iter(&filling.gaps), ItemTable::new(wanted.clone()));
        for (node, id) in (0_u32..).zip(data.ids().iter()) {
            let as_text =
                |column: usize| table.and_then(|table| Some(table.value(table.ids().index(id)?, column)));
            let as_number = |column: u32| {
                let entry = data.features()?.row(node as usize).find(|entry| entry.0 == column);
                (!gaps.contains(&(node, column))).then(|| entry.map_or(0.0, |entry| entry.1).to_string())
            };
            let cell = |(name, &(text, number)): (&String, &(Option<usize>, Option<u32>))| {
                let text = text.and_then(as_text).unwrap_or_default();
                match name == MISSING_VALUES {
                    true => format!("{blank}{text}").trim_end_matches('|').to_owned(),
                    false => number.and_then(as_number).unwrap_or_else(|| text.to_owned()),
                }
            };
            if filling.rowless.binary_search(&node).is_err() {
                let cells = Vec::from_iter(wanted.iter().zip(&places).map(cell));
                own.push_stored(id, &Vec::from_iter(cells.iter().map(String::as_str)))?;
            }
        }
        Ok(Some(Cow::Owned(own)))
    }

    fn numbers<'a>(&self, data: &'a NodeData) -> Result<Cow<'a, FeatureMatrix>, Error> {
        let (Self { columns, names, width, .. }, [edges, file, _]) = (self, data.sources());
        let (width, places) =
            (*width, HashMap::<_, _>::from_iter(names.iter().map(String::as_str).zip(0u32..)));
        let features = match (columns, data.features()) {
            (Columns::Nodes, _) if has_feature_file(data) => {
                return Err(Error::about(file, "the model learnt without features; leave out `features`"));
            }
            (Columns::Nodes, _) => {
                let own = Csr::from_rows(
                    width,
                    data.ids().iter().map(|id| places.get(id).map(|&column| (column, 1.0)).into_iter()),
                );
                if own.entries() == 0 {
                    return Err(Error::about(
                        edges,
                        "the model learnt without features, so it knows nodes only by id, and none of these",
                    ));
                }
                return Ok(Cow::Owned(FeatureMatrix::Sparse(own)));
            }
            (_, None) => {
                return Err(Error::about(
                    edges,
                    "the model needs the nodes' features; give them with `features`",
                ));
            }
            (_, Some(features)) => features,
        };
        let Some(theirs) =
            data.feature_names().filter(|theirs| *columns == Columns::Named && theirs != names)
        else {
            let problem = || {
                Error::about(
                    file,
                    format!("the model learnt from {width} features, and this has {}", features.width()),
                )
            };
            return (features.width() == width).then_some(Cow::Borrowed(features)).ok_or_else(problem);
        };
        let targets = Vec::from_iter(theirs.iter().map(|name| places.get(&**name).copied()));
        let mut uses = vec![0; width];
        targets.iter().flatten().for_each(|&column| uses[column as usize] += 1);
        self.blank_columns(data).for_each(|column| uses[column] += 1);
        let may_lack = data.are_features_long() && uses.contains(&1);
        if let Some(column) = uses.iter().position(|&uses| uses != 1 && !may_lack) {
            return Err(Error::about(
                file,
                format!("the model needs exactly one column {:?}", names[column]),
            ));
        }
        let row = |node| {
            let mut row = Vec::from_iter(
                features.row(node).filter_map(|(column, value)| Some((targets[column as usize]?, value))),
            );
            row.sort_unstable_by_key(|entry| entry.0);
            row.into_iter()
        };
        Ok(Cow::Owned(FeatureMatrix::Sparse(Csr::from_rows(width, (0..features.rows()).map(row))).compact()))
    }
}

/// Whether features were asked for, and did not just come with the graph's own file.
fn has_feature_file(data: &NodeData) -> bool {
    let [edges, features, _] = data.sources();
    data.features().is_some() && features != edges
}
