use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::Dataset;
use gnn_pipeline::{describe_classifier, describe_data, describe_graph};
use gnn_recommend::Model;
use serde_json::{Value, json};

use crate::UsageError;
use crate::flags::{Common, GraphFlags, Reading, is_model, open_model, sources};
use crate::spelling::with_flags;
use crate::tables::{aligned, plain};

/// Show how a data file is understood, or what a model holds
#[derive(Args)]
#[command(after_help = "Example:  gnn info orders.csv")]
pub struct Info {
    /// Files or a folder of interactions, - for standard input, a dataset such as @shop, or a model
    #[arg(required = true, value_name = "DATA|MODEL")]
    data: Vec<PathBuf>,
    /// DATA is a graph's edges
    #[arg(long)]
    graph: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    graph_flags: GraphFlags,
}

impl Info {
    pub fn run(&self, common: &Common) -> Result<()> {
        let console = common.console();
        let (first, source) = (&self.data[0], sources(&self.data)?);
        let is_model = is_model(first) || first.extension().is_some_and(|ending| ending == "gnn");
        let is_graph = self.graph || self.graph_flags.are_given() || source.is_graph();
        if (is_model || is_graph) && self.data.len() > 1 {
            return Err(UsageError("give one model or one graph at a time".into()).into());
        }
        let facts = if is_graph && self.reading.is_for_interactions() {
            return Err(UsageError(
                "a graph has no users, items, ratings or times; see --source-column and --columns".into(),
            )
            .into());
        } else if is_graph {
            describe_graph(&self.graph_flags.read(first, &self.reading.text, false, console)?)?
        } else if is_model {
            if self.reading.is_for_interactions() || self.reading.text.shape_a_table() {
                console.warn("a model is no table, so the flags for reading one are ignored");
            }
            open_model(first)
                .map(|model| describe_model(&model))
                .or_else(|error| describe_classifier(first).ok_or(error))?
        } else {
            let data = Dataset::read(&source, &self.reading.options()?)?;
            console.note(data.summary());
            describe_data(&data)?
        };
        if common.json {
            return console.print_json(&facts);
        }
        let rows = facts.as_object().into_iter().flatten().map(|(name, value)| {
            let is_message = ["notes", "warnings"].contains(&name.as_str());
            vec![name.replace('_', " "), if is_message { with_flags(&plain(value)) } else { plain(value) }]
        });
        Ok(console.print(aligned(rows.filter(|row| !row[1].is_empty())))?)
    }
}

fn describe_model(model: &Model) -> Value {
    let counts = model.interactions().counts().unwrap_or_default();
    json!({
        "model": model.name(),
        "users": model.known_users().count(),
        "items": model.item_totals().iter().filter(|&&total| total > 0.0).count(),
        "interactions": model.interactions().len(),
        "duplicates": counts.iter().map(|&count| u64::from(count).saturating_sub(1)).sum::<u64>(),
        "orders": model.orders(),
        "index": index(model),
        "item_attributes": model.catalogue().map(|catalogue| catalogue.columns()),
        "user_attributes": model.user_table().map(|table| table.columns()),
        "relations": model.relations(),
        "scale": scale(model),
        "settings": model.settings(),
    })
}

pub fn index(model: &Model) -> Value {
    model.index_recall().map_or(Value::Null, |recall| json!({ "recall@20": recall }))
}

/// The lowest and the highest rating, with the digits that were read.
pub fn scale(model: &Model) -> Option<[Option<f64>; 2]> {
    model.rating_scale().map(|(least, most)| [least, most].map(|end| end.to_string().parse().ok()))
}
