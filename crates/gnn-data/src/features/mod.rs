//! Features of nodes, from a matrix, a table with an id column, or a file of vectors.

mod gaps;
mod long;
mod matrix_market;
mod table;

use std::fmt;

use gnn_graph::{Csr, Dense, FeatureMatrix};

pub use gaps::MISSING_VALUES;
pub(crate) use table::is_gap;

use crate::error::{counted, listed, one_line, quoted};
use crate::graph::as_node_table;
use crate::public::Use;
use crate::table::{Input, NumberFormat, is_usable};
use crate::{Error, IdMap, ItemTable, Labels, Source, TableOptions, Vectors, sparse_matrix};

const ENCODING_REMEDY: &str = "name its encoding with `features_encoding` (often latin1)";

/// A row of finite numbers for each of some nodes, and any categories and text. Displays as a line on what was read.
#[derive(Clone, Debug)]
pub struct Features {
    pub(crate) source: String,
    format: String,
    pub(crate) ids: IdMap,
    pub(crate) matrix: FeatureMatrix,
    pub(crate) names: Option<Vec<String>>,
    /// Whether the file lists only the numbers that are not zero, so that a feature which it never names is zero.
    pub(crate) is_long: bool,
    /// The columns of categories and text.
    pub(crate) attributes: Option<ItemTable>,
    /// The row and column of each number that was missing, in order.
    pub(crate) gaps: Vec<(u32, u32)>,
    /// For a file without ids, what its first row is called; that row belongs to the node 0.
    pub(crate) first_row: Option<usize>,
    pub(crate) warnings: Vec<String>,
}

impl Features {
    /// Reads MatrixMarket or SciPy's `.npz`, whose first row belongs to the node 0, a table, the nodes' attributes in a graph's
    /// file, or any format of [`Vectors`].
    ///
    /// A table has a row for each node, or the columns `node,feature,value`. Its id is in its first column unless the header names
    /// another. The options may list the first columns as `node`, `_` for one to leave out, or any other word for a feature. A
    /// missing number becomes its column's mean, and is noted among the [attributes](Self::attributes).
    pub fn read(source: &Source, options: &TableOptions) -> Result<Self, Error> {
        let source = &as_node_table(source.for_use(Use::Features)?, options.encoding, ENCODING_REMEDY)?;
        let mut features = if let Some(matrix) = sparse_matrix::read(source)? {
            let (ids, matrix) = (numbered(0..matrix.rows())?, FeatureMatrix::Sparse(matrix));
            Self { first_row: Some(0), ..Self::new(source, "SciPy's sparse matrix".into(), ids, matrix) }
        } else if let Some((ids, table, is_numbered)) = Vectors::read_unless_table(source, options.encoding)?
        {
            Self { first_row: is_numbered.then_some(0), ..Self::of_vectors(source, (ids, table)) }
        } else {
            let input = Input::open(source, options.encoding, ENCODING_REMEDY)?;
            match matrix_market::starts(&input) {
                true => matrix_market::read(source, input)?,
                false => table::read(source, input, options)?,
            }
        };
        features.fill_gaps();
        features.matrix = features.matrix.compact();
        Ok(features)
    }

    fn of_vectors(source: &Source, (ids, table): (IdMap, Dense)) -> Self {
        Self::new(source, "vectors".into(), ids, FeatureMatrix::Dense(table))
    }

    fn new(source: &Source, format: String, ids: IdMap, matrix: FeatureMatrix) -> Self {
        Self {
            source: source.to_string(),
            format,
            ids,
            matrix,
            names: None,
            is_long: false,
            attributes: None,
            gaps: Vec::new(),
            first_row: None,
            warnings: Vec::new(),
        }
    }

    /// Gives the rows other ids.
    pub(crate) fn renumber(&mut self, ids: IdMap) {
        let all = Vec::from_iter(0..self.attributes.as_ref().map_or(0, |table| table.columns().len()));
        (self.attributes, self.ids) = (gaps::rebuilt(self.attributes.as_ref(), &ids, &all, None), ids);
    }

    /// Leaves out the column that the labels were read from, and any column of text that repeats them.
    pub(crate) fn leave_out(&mut self, labels: &Labels) {
        let named = self.names.iter().flatten().position(|name| *name == labels.column);
        let is_own = labels.are_from(&self.source);
        let is_copy = |&column: &usize| {
            let cells =
                labels.iter().filter_map(|(node, label)| Some((self.ids.index(node)? as usize, label)));
            mostly(cells.map(|(row, label)| {
                parse_feature(label, labels.number_format) == Ok(self.matrix.get(row, column as u32))
            }))
        };
        let left = named.filter(|column| is_own || is_copy(column));
        let source = self.source.clone();
        let warning =
            |name: &str| format!("{source}: left out the column {}, which holds the labels", quoted(name));
        self.warnings.extend(left.filter(|_| !is_own).map(|_| warning(&labels.column)));
        if let Some((names, left)) = self.names.as_mut().zip(left) {
            let (matrix, left) = (&self.matrix, left as u32);
            let others = |row| {
                matrix
                    .row(row)
                    .filter(|entry| entry.0 != left)
                    .map(|(at, value)| (at - u32::from(at > left), value))
            };
            self.matrix =
                FeatureMatrix::Sparse(Csr::from_rows(names.len() - 1, (0..matrix.rows()).map(others)))
                    .compact();
            names.remove(left as usize);
            // Its gaps would tell which nodes have no label.
            if !self.gaps.is_empty() {
                self.gaps.retain(|gap| gap.1 != left);
                self.gaps.iter_mut().for_each(|gap| gap.1 -= u32::from(gap.1 > left));
                self.note_gaps();
            }
        }
        let Some(table) = &self.attributes else { return };
        let repeats = |column: usize| {
            mostly(
                labels
                    .iter()
                    .filter_map(|(node, label)| Some(table.value(table.ids().index(node)?, column) == label)),
            )
        };
        let (left, kept): (Vec<_>, Vec<_>) = (0..table.columns().len()).partition(|&column| repeats(column));
        self.warnings.extend(left.iter().map(|&column| warning(&table.columns()[column])));
        if !left.is_empty() {
            self.attributes = gaps::rebuilt(Some(table), &self.ids, &kept, None);
        }
    }

    /// The nodes' ids.
    pub fn ids(&self) -> &IdMap {
        &self.ids
    }

    /// A row for each id.
    pub fn matrix(&self) -> &FeatureMatrix {
        &self.matrix
    }

    /// The columns of categories and text, if there are any.
    pub fn attributes(&self) -> Option<&ItemTable> {
        self.attributes.as_ref()
    }
}

impl fmt::Display for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, columns) = (counted(self.ids.len(), "node"), counted(self.matrix.width(), "feature"));
        write!(formatter, "{} ({}): {nodes}, {columns}", one_line(&self.source), one_line(&self.format))?;
        if let FeatureMatrix::Sparse(matrix) = &self.matrix {
            write!(formatter, ", {} other than zero", counted(matrix.entries(), "number"))?;
        }
        let Some(table) = &self.attributes else { return Ok(()) };
        write!(formatter, "; categories or text in {}", listed(table.columns()))
    }
}

fn mostly(answers: impl Iterator<Item = bool>) -> bool {
    let (yes, all) = answers.fold((0, 0), |(yes, all), answer| (yes + usize::from(answer), all + 1));
    10 * yes > 9 * all
}

/// Ids that are these numbers.
pub(crate) fn numbered(numbers: impl Iterator<Item = usize>) -> Result<IdMap, Error> {
    let mut ids = IdMap::new();
    for number in numbers {
        ids.intern(&number.to_string())?;
    }
    Ok(ids)
}

/// A number whose square cannot overflow.
pub(crate) fn parse_feature(field: &str, number_format: NumberFormat) -> Result<f32, String> {
    let truth = || ["false", "true"].iter().position(|word| field.eq_ignore_ascii_case(word));
    match number_format.parse(field).or_else(|| Some(truth()? as f32)) {
        Some(value) if is_usable(value) => Ok(value),
        _ if field.is_empty() => Err("the value is missing".into()),
        _ => {
            Err(format!("{} is not a finite number within ±1e18{}", quoted(field), number_format.hint(field)))
        }
    }
}
