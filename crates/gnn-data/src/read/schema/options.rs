use crate::{Delimiter, Encoding};

/// How to read a table about a graph. By default everything is worked out from the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct TableOptions {
    pub(crate) columns: Option<String>,
    pub(crate) names: Vec<(String, String)>,
    pub(crate) delimiter: Option<Delimiter>,
    pub(crate) header: Option<bool>,
    pub(crate) encoding: Option<Encoding>,
}

impl TableOptions {
    pub(crate) fn chooses_columns(&self) -> bool {
        self.columns.is_some() || !self.names.is_empty()
    }

    /// Gives the columns' roles in order, as in `source,target,_,weight`, where `_` skips one.
    pub fn columns(self, schema: impl Into<String>) -> Self {
        Self { columns: Some(schema.into()), ..self }
    }

    /// Takes the column for a role, such as `weight`, by its name in the header.
    pub fn column(mut self, role: impl Into<String>, name: impl Into<String>) -> Self {
        self.names.push((role.into(), name.into()));
        self
    }

    /// Sets what separates the fields.
    pub fn delimiter(self, delimiter: Delimiter) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Says whether the file has a header.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Sets the encoding of a file that has no byte-order mark and is not UTF-8.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }
}
