use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gnn_data::{IdMap, Vectors};
use gnn_recommend::Model;
use serde_json::json;

use crate::UsageError;
use crate::console::counted;
use crate::flags::{Common, check_paths};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Side {
    Items,
    Users,
}

/// Write a model's vectors with their ids; `gnn recommend --all --out FILE` writes its lists
#[derive(Args)]
#[command(override_usage = "gnn export MODEL [--out FILE] [OPTIONS]")]
#[command(after_help = "Example:  gnn export shop.gnn --out items.npy")]
pub struct Export {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// Write to a .tsv, .csv, .jsonl, .parquet, .npy or .w2v file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Whose vectors
    #[arg(long, value_name = "SIDE", default_value = "items")]
    of: Side,
    /// Add a last column, the bias for an item and 1 for a user, so that an inner product is the score of the model, or of auto's graph model
    #[arg(long)]
    with_bias: bool,
}

impl Export {
    pub fn run(&self, common: &Common) -> Result<()> {
        check_paths(&[Some(&self.model)], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| Vectors::check(path, &IdMap::new()))?;
        if common.json && self.out.is_none() {
            return Err(
                UsageError("--json describes the export, so the vectors need --out FILE".into()).into()
            );
        }
        let (console, model) = (common.console(), Model::load(&self.model)?);
        let (side, vectors) = match self.of {
            Side::Items => ("item", model.export_items(self.with_bias)?),
            Side::Users => ("user", model.export_users(self.with_bias)?),
        };
        self.out.as_ref().map_or_else(|| vectors.print(), |path| vectors.write(path))?;
        let (rows, dim) = (vectors.ids().len(), vectors.table().width());
        console.note(format_args!(
            "wrote the vectors of {}, with {}",
            counted(rows, side),
            counted(dim, "column")
        ));
        match model.recommender().as_dot_product() {
            None => console.note("this model's scores are more than products of these vectors"),
            Some(tables) if !self.with_bias && tables.bias().iter().any(|bias| bias.is_normal()) => {
                console.note("a score also has the item's bias, which --with-bias adds");
            }
            Some(_) => {}
        }
        if common.json {
            console.print_json(
                &json!({ "model": model.name(), "of": format!("{side}s"), "vectors": rows, "dim": dim }),
            )
        } else {
            Ok(())
        }
    }
}
