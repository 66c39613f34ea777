use maud::{Markup, html};

use super::Context;
use crate::text::name;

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

    pub(super) fn draw(&self, _: &Context) -> Markup {
        html! {
            div.scroll {
                table {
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
                                @for (text, is_bold) in cells { td.best[*is_bold] { (name(text)) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
