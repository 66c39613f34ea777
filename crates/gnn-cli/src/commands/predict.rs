use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Cell, TableWriter};
use gnn_recommend::Prediction;
use serde_json::json;

use crate::console::counted;
use crate::flags::{Common, Reading, check_paths, open_model, source};
use crate::output::Rows;

/// Give each pair of a user and an item its rating, or a ranking model's score
#[derive(Args)]
#[command(override_usage = "gnn predict MODEL PAIRS [OPTIONS]")]
#[command(after_help = "Example:  gnn predict shop.gnn pairs.csv")]
pub struct Predict {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// Users and items, with times if they matter; - for standard input
    pairs: PathBuf,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz, or to .parquet or .npy
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Predict {
    pub fn run(&self, common: &Common) -> Result<()> {
        check_paths(&[Some(&self.model), Some(&self.pairs)], &[self.out.as_ref()])?;
        self.out
            .iter()
            .try_for_each(|path| TableWriter::check_for(path, &["user", "item", "score", "unknown"]))?;
        let mut console = common.console();
        let model = open_model(&self.model)?;
        let pairs = self.reading.reader(&model)?.pairs(&source(&self.pairs)?, &mut console)?;
        let (predictions, is_rating) = (model.predict_pairs(&pairs), model.rating_scale().is_some());
        let unknown = predictions.iter().filter(|&prediction| unknown_side(prediction).is_some()).count();
        if unknown > 0 {
            let result =
                if is_rating { "rated from the biases that are known" } else { "left without a score" };
            console.warn(format_args!("{} with an unknown user or item: {result}", counted(unknown, "pair")));
        }

        let header = ["user", "item", if is_rating { "rating" } else { "score" }, "unknown"];
        let facts = json!({ "model": model.name(), "pairs": predictions.len(), "unknown": unknown });
        let mut rows = Rows::open(&header, self.out.as_deref(), common.json, facts)?;
        for (&(user, item), prediction) in pairs.pairs().iter().zip(&predictions) {
            rows.row(&[
                Cell::Text(pairs.users().id(user)),
                Cell::Text(pairs.items().id(item)),
                prediction.value.map_or(Cell::Empty, Cell::Real),
                unknown_side(prediction).map_or(Cell::Empty, Cell::Text),
            ])?;
        }
        rows.finish()
    }
}

fn unknown_side(prediction: &Prediction) -> Option<&'static str> {
    match (prediction.knows_user, prediction.knows_item) {
        (true, true) => None,
        (false, true) => Some("user"),
        (true, false) => Some("item"),
        (false, false) => Some("both"),
    }
}
