//! The real program, each test in a folder of its own.

mod backends;
mod choosing;
mod content;
mod crashes;
mod errors;
mod feedback;
mod folder;
mod graph_auto;
mod graphs;
mod help;
mod library;
mod lists;
mod networks;
mod ratings;
mod recommenders;
mod saved_work;
mod serving;
mod shop;
mod stored;
mod training;
mod typed;
mod updates;
