use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, Encoding, TableWriter, read_pairs};
use gnn_embed::EdgeOperator;
use serde_json::json;

use crate::flags::{Common, check_paths, read_vectors, side_options, source};
use crate::output::Rows;

/// Turn the vectors of pairs of nodes into features, as for link prediction
#[derive(Args)]
#[command(after_help = "Example:  gnn edge-features vectors.tsv edges.csv --out pairs.tsv")]
pub struct EdgeFeatures {
    /// Vectors, as `gnn embed` writes them
    vectors: PathBuf,
    /// A table with two columns of ids
    pairs: PathBuf,
    /// product, mean, l1, l2 or concat
    #[arg(long, value_name = "NAME", default_value = "product")]
    operator: EdgeOperator,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The pairs' columns in order, such as _,source,target
    #[arg(long, value_name = "NAMES")]
    pairs_columns: Option<String>,
    /// The pairs' text encoding
    #[arg(long, value_name = "NAME")]
    pairs_encoding: Option<Encoding>,
    /// The vectors' text encoding
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
}

impl EdgeFeatures {
    pub fn run(&self, common: &Common) -> Result<()> {
        check_paths(&[Some(&self.vectors), Some(&self.pairs)], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &["source", "target", "x0"]))?;
        let (ids, table) = read_vectors(&self.vectors, self.encoding, common.console())?.into_parts();
        let pairs =
            read_pairs(&source(&self.pairs)?, &side_options(&self.pairs_columns, self.pairs_encoding), &ids)?;
        let features =
            |from: u32, to: u32| self.operator.apply(table.row(from as usize), table.row(to as usize));

        let names: Vec<String> = (0..features(0, 0).len()).map(|column| format!("x{column}")).collect();
        let header: Vec<&str> =
            ["source", "target"].into_iter().chain(names.iter().map(String::as_str)).collect();
        let mut rows =
            Rows::open(&header, self.out.as_deref(), common.json, json!({ "pairs": pairs.len() }))?;
        rows.rows(pairs.len(), |row| {
            let (from, to) = pairs[row];
            let ends = [from, to].map(|node| Cell::Text(ids.id(node)));
            ends.into_iter().chain(features(from, to).into_iter().map(Cell::Real)).collect()
        })?;
        rows.finish()
    }
}
