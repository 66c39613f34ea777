//! Models of ratings that need no autodiff. They learn in standard units.
//!
//! `gnn-pipeline` has their jobs, and checks the settings.

mod biases;
mod blocks;
mod factorisation;
mod gibbs;

pub use biases::Biases;
pub use factorisation::{Factorisation, Factoriser, Moving};
pub use gibbs::Sampler;
use gnn_recommend::Table;

fn table(values: Vec<f32>, rows: usize, width: usize) -> Table {
    Table::new(values, rows, width).expect("the rows are whole")
}
