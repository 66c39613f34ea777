use maud::{Markup, html};

use super::{Context, scrolling};
use crate::text::{name, short};

/// With more columns than this, a narrow screen shows each row as a block of its own.
const MOST_ON_A_PHONE: usize = 3;

/// Rows of texts, each under a name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Table {
    corner: String,
    columns: Vec<String>,
    rows: Vec<(String, Vec<(String, bool)>)>,
}

impl Table {
    /// With the title over the rows' names, and those of the other columns.
    pub fn new(corner: impl Into<String>, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            corner: corner.into(),
            columns: columns.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row. Each cell has a text, and whether it is bold.
    pub fn row(mut self, name: impl Into<String>, cells: impl IntoIterator<Item = (String, bool)>) -> Self {
        self.rows.push((name.into(), cells.into_iter().take(self.columns.len()).collect()));
        self
    }

    pub(super) fn draw(&self, context: &Context) -> Markup {
        let table = html! {
            table.stacks[self.columns.len() > MOST_ON_A_PHONE] {
                thead {
                    tr {
                        th.corner { (name(&self.corner)) }
                        @for column in &self.columns { th scope="col" { (name(column)) } }
                    }
                }
                tbody {
                    @for (title, cells) in &self.rows {
                        tr {
                            th scope="row" { (name(title)) }
                            @for ((text, is_bold), column) in cells.iter().zip(&self.columns) {
                                td.best[*is_bold] data-column=(short(column)) { (name(text)) }
                            }
                        }
                    }
                }
            }
        };
        scrolling(context, table)
    }
}
