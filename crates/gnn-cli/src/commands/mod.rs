//! A file for each command.

pub mod classify;
pub mod classify_graphs;
pub mod cluster;
pub mod compare;
pub mod completions;
pub mod datasets;
pub mod edge_features;
pub mod embed;
pub mod evaluate;
pub mod explain;
pub mod export;
pub mod info;
pub mod link;
mod network_report;
pub mod predict;
pub mod probe;
mod public_sets;
pub mod rank;
pub mod recommend;
pub mod serve;
pub mod similar;
pub mod spectrum;
pub mod train;
mod train_report;
pub mod tune;
pub mod update;
pub mod walk;
