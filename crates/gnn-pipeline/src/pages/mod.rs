//! The HTML page of each kind of job. A picture that cannot be made gives way to a line on why, so a page never fails.

mod comparison;
mod conclusion;
mod embedding;
mod inside;
mod learning;
mod lists;
mod maps;
mod nodes;
mod quality;
mod terms;
mod training;

pub(crate) use comparison::Gallery;
pub use embedding::embedding_page;
use gnn_graph::Seed;
use gnn_report::{Figure, Page};
use serde_json::{Map, Value};

/// A figure, or why there is none.
type Drawn = Result<Figure, String>;

fn section(page: Page, title: &str, figures: impl IntoIterator<Item = Drawn>) -> Page {
    let (drawn, missing): (Vec<_>, Vec<_>) = figures.into_iter().partition(Result::is_ok);
    missing
        .into_iter()
        .filter_map(Result::err)
        .fold(page, Page::absent)
        .section(title, drawn.into_iter().flatten())
}

/// A blend's settings have an object for each part.
fn with_settings(mut page: Page, prefix: &str, settings: &Map<String, Value>) -> Page {
    for (name, value) in settings {
        let name = format!("{prefix}{}", name.replace('_', "-"));
        page = match value {
            Value::Null => page,
            Value::Object(part) => with_settings(page, &format!("{name}: "), part),
            Value::String(text) => page.setting(name, text),
            _ => page.setting(name, value.to_string().trim_matches(['[', ']'])),
        };
    }
    page
}

/// At most so many of `all`, drawn uniformly, in their order.
fn sample<T: Copy>(all: &[T], most: usize, seed: Seed) -> Vec<T> {
    let mut drawn = rand::seq::index::sample(&mut seed.random(), all.len(), most.min(all.len())).into_vec();
    drawn.sort_unstable();
    drawn.into_iter().map(|at| all[at]).collect()
}
