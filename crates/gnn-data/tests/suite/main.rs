//! Tests of the public API, in one binary so that they link once.

mod bulk;
mod bytes;
mod content;
mod documents;
mod exports;
mod feedback;
mod graphs;
mod items;
mod later_files;
mod nodes;
mod orders;
mod other_tools;
mod parts;
mod public;
mod reading;
mod relations;
mod shop;
mod sorted;
mod splits;
mod spreadsheets;
mod typed;
mod values;
mod writing;

use gnn_data::{Dataset, Error, ReadOptions, Source};
use proptest::test_runner::{Config, RngSeed};

fn source(content: impl AsRef<[u8]>) -> Source {
    Source::bytes("data.csv", content.as_ref().to_vec())
}

fn options() -> ReadOptions {
    ReadOptions::default()
}

#[track_caller]
fn read(content: impl AsRef<[u8]>, options: ReadOptions) -> Dataset {
    Dataset::read(&source(content), &options).unwrap()
}

/// The pairs as `user>item`, by user and then item in order of first appearance.
fn pairs(data: &Dataset) -> Vec<String> {
    let name = |(user, item)| format!("{}>{}", data.users().id(user), data.items().id(item));
    data.interactions().pattern().pairs().map(name).collect()
}

fn disliked(data: &Dataset) -> Vec<String> {
    let name = |(user, item)| format!("{}>{}", data.users().id(user), data.items().id(item));
    data.interactions().disliked().iter().flat_map(|disliked| disliked.pairs()).map(name).collect()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(!message.contains(char::is_control), "not one line: {message:?}");
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, options: ReadOptions, parts: &[&str]) {
    assert_fails(Dataset::read(&source(content), &options), parts);
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
