use maud::{Markup, html};

use super::axis::is_drawable;
use super::{Context, scrolling};
use crate::style::HEATS;
use crate::text::{name, narrow_name};

/// With more columns than this, a narrow screen turns their names on end.
const MOST_LEVEL: usize = 3;

/// A table of shares or weights, whose cells are the darker the larger they are.
#[derive(Clone, Debug)]
#[must_use]
pub struct HeatMap {
    titles: [String; 3],
    columns: Vec<String>,
    rows: Vec<(String, Vec<f64>)>,
    reach: f64,
}

impl HeatMap {
    /// With the titles of its rows, its columns and its values, and the names of the columns.
    pub fn new(titles: [&str; 3], columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { titles: titles.map(String::from), columns, rows: Vec::new(), reach: 0.0 }
    }

    /// Lets the scale go up to this, even if no value does.
    pub fn reach(self, reach: f64) -> Self {
        Self { reach, ..self }
    }

    /// Adds a row, with a value of at least 0 for each column.
    pub fn row(mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        self.rows.push((name.into(), values.into_iter().take(self.columns.len()).collect()));
        self
    }

    pub(super) fn draw(&self, context: &Context) -> Markup {
        let values = self.rows.iter().flat_map(|row| &row.1).copied().filter(|&value| is_drawable(value));
        let largest = values.fold(self.reach, f64::max);
        let heat = |value: f64| ((HEATS as f64 * value / largest) as usize).min(HEATS - 1);
        let table = html! {
            table.many[self.columns.len() > MOST_LEVEL] {
                thead {
                    tr { th {} th colspan=(self.columns.len().max(1)) { (name(&self.titles[1])) } }
                    tr {
                        th.corner { (name(&self.titles[0])) }
                        @for column in &self.columns { th scope="col" { (narrow_name(column)) } }
                    }
                }
                tbody {
                    @for (title, values) in &self.rows {
                        tr {
                            th scope="row" { (name(title)) }
                            @for &value in values {
                                @if is_drawable(value) {
                                    td class={ "h" (heat(value)) } { (format!("{value:.2}")) }
                                } @else {
                                    td {}
                                }
                            }
                        }
                    }
                }
            }
        };
        html! {
            div.heat {
                (scrolling(context, table))
                div.scale {
                    span { (name(&self.titles[2])) ": 0" }
                    @for heat in 0..HEATS { i class={ "h" (heat) } {} }
                    span { (format!("{largest:.2}")) }
                }
            }
        }
    }
}
