//! Labels from vectors, by one-vs-rest logistic regression.

mod logistic;
mod probe;

pub use logistic::Classifier;
pub use probe::{Probe, ProbeReport};
