//! Features of nodes, from MatrixMarket, a table with an id column, or a file of vectors.

mod matrix_market;
mod table;

use std::fmt;

use gnn_graph::FeatureMatrix;

pub(crate) use table::is_gap;

use crate::error::{counted, one_line, quoted};
use crate::public::Use;
use crate::table::{Input, NumberFormat};
use crate::{Error, IdMap, Source, TableOptions, Vectors};

/// A row of finite numbers for each of some nodes. Displays as a line on what was read.
#[derive(Clone, Debug)]
pub struct Features {
    pub(crate) source: String,
    format: String,
    pub(crate) ids: IdMap,
    pub(crate) matrix: FeatureMatrix,
    pub(crate) names: Option<Vec<String>>,
    /// For a file without ids, what its first row is called; that row belongs to the node 0.
    pub(crate) first_row: Option<usize>,
    pub(crate) warnings: Vec<String>,
}

impl Features {
    /// Reads MatrixMarket, whose row r belongs to the node r − 1, a table, or any format of [`Vectors`].
    ///
    /// A table's id is in its first column unless the header names another. The options may list the first columns as
    /// `node`, `_` for one to leave out, or any other word for a feature. Columns of text are left out with a warning.
    pub fn read(source: &Source, options: &TableOptions) -> Result<Self, Error> {
        let source = &source.for_use(Use::Features)?;
        let mut features = match Vectors::read_unless_table(source, options.encoding)? {
            Some((vectors, is_numbered)) => {
                Self { first_row: is_numbered.then_some(0), ..Self::of_vectors(source, vectors) }
            }
            None => {
                let remedy = "name its encoding with `features_encoding` (often latin1)";
                let input = Input::open(source, options.encoding, remedy)?;
                match matrix_market::starts(&input) {
                    true => matrix_market::read(source, input)?,
                    false => table::read(source, input, options)?,
                }
            }
        };
        features.matrix = features.matrix.compact();
        Ok(features)
    }

    fn of_vectors(source: &Source, vectors: Vectors) -> Self {
        let (ids, table) = vectors.into_parts();
        Self::new(source, "vectors".into(), ids, FeatureMatrix::Dense(table))
    }

    fn new(source: &Source, format: String, ids: IdMap, matrix: FeatureMatrix) -> Self {
        Self {
            source: source.to_string(),
            format,
            ids,
            matrix,
            names: None,
            first_row: None,
            warnings: Vec::new(),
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
}

impl fmt::Display for Features {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (nodes, columns) = (counted(self.ids.len(), "node"), counted(self.matrix.width(), "feature"));
        write!(formatter, "{} ({}): {nodes}, {columns}", one_line(&self.source), one_line(&self.format))?;
        match &self.matrix {
            FeatureMatrix::Sparse(matrix) => {
                write!(formatter, ", {} other than zero", counted(matrix.entries(), "number"))
            }
            FeatureMatrix::Dense(_) => Ok(()),
        }
    }
}

/// A number whose square cannot overflow.
pub(crate) fn parse_feature(field: &str, number_format: NumberFormat) -> Result<f32, String> {
    let truth = || ["false", "true"].iter().position(|word| field.eq_ignore_ascii_case(word));
    match number_format.parse(field).or_else(|| Some(truth()? as f32)) {
        Some(value) if value.abs() <= 1e18 => Ok(value),
        _ if field.is_empty() => Err("the value is missing".into()),
        _ => {
            Err(format!("{} is not a finite number within ±1e18{}", quoted(field), number_format.hint(field)))
        }
    }
}
