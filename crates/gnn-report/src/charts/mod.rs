//! The kinds of chart. Numbers that are not finite are left out of each.

mod axis;
mod bars;
mod frame;
mod heat_map;
mod lines;
mod lists;
mod map;
mod table;

pub use bars::Bars;
pub use heat_map::HeatMap;
pub use lines::Lines;
pub use lists::Lists;
pub use map::Map;
use maud::{Markup, html};
pub use table::Table;

use crate::style::CATEGORIES;
use crate::text::{name, short};

/// What a chart knows of its place on the page.
pub(crate) struct Context<'a> {
    /// No other element of the page has an id that starts so.
    pub id: String,
    pub title: &'a str,
    /// The names that keep their colour from chart to chart.
    pub series: &'a [String],
    pub is_wide: bool,
}

impl Context<'_> {
    /// The class of each of a chart's series. Equal names share one.
    fn tones<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<String> {
        let names = Vec::from_iter(names);
        let is_kept = names.iter().all(|name| self.series.iter().any(|kept| kept == name));
        let order = if is_kept { self.series.iter().map(String::as_str).collect() } else { names.clone() };
        let tone = |name: &&str| order.iter().position(|other| other == name).unwrap_or(0) % CATEGORIES;
        names.iter().map(|name| format!("t{}", tone(name))).collect()
    }
}

/// A table that may be wider than the page, and then scrolls by keyboard too.
fn scrolling(context: &Context, table: Markup) -> Markup {
    html! { div.scroll tabindex="0" role="group" aria-label=(short(context.title)) { (table) } }
}

fn legend<'n>(names: impl Iterator<Item = &'n str>, tones: &[String]) -> Markup {
    html! {
        ul.legend { @for (text, tone) in names.zip(tones) { li { i class={ "swatch " (tone) } {} (name(text)) } } }
    }
}

macro_rules! charts {
    ($($kind:ident),*) => {
        /// What a [`Figure`](crate::Figure) shows.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Chart {
            $(#[doc = concat!("See [`", stringify!($kind), "`].")] $kind($kind),)*
        }

        $(impl From<$kind> for Chart {
            fn from(chart: $kind) -> Self {
                Self::$kind(chart)
            }
        })*

        impl Chart {
            pub(crate) fn draw(&self, context: &Context) -> Markup {
                match self {
                    $(Self::$kind(chart) => chart.draw(context),)*
                }
            }
        }
    };
}
charts!(Bars, HeatMap, Lines, Lists, Map, Table);
