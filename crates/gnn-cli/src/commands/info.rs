use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Dataset, GraphData, Need};
use gnn_pipeline::describe_classifier;
use gnn_recommend::Model;
use serde_json::{Value, json};

use crate::flags::{Common, GraphFlags, Reading, source};
use crate::tables::{aligned, plain};
use crate::{WrongCall, indexing, rating_notes};

/// Show how a data file is understood, or what a model holds
#[derive(Args)]
#[command(after_help = "Example:  gnn info orders.csv")]
pub struct Info {
    /// A file of interactions, - for standard input, a dataset such as @shop, or a model
    #[arg(value_name = "DATA|MODEL")]
    data: PathBuf,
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
        let is_model =
            Model::is_model_file(&self.data) || self.data.extension().is_some_and(|ending| ending == "gnn");
        let is_graph = self.graph || self.graph_flags.are_given() || source(&self.data)?.is_graph();
        let facts = if is_graph && self.reading.is_for_interactions() {
            return Err(WrongCall(
                "a graph has no users, items, ratings or times; see --source-column and --columns".into(),
            )
            .into());
        } else if is_graph {
            about_graph(&self.graph_flags.read(&self.data, &self.reading.text, false, console)?)?
        } else if is_model {
            Model::map(&self.data)
                .map(|model| about_model(&model))
                .or_else(|error| describe_classifier(&self.data).ok_or(error))?
        } else {
            about_data(&self.reading.read(&self.data, Need::IfClear, console)?)?
        };
        if common.json {
            return console.print_json(&facts);
        }
        let rows = facts
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| vec![name.replace('_', " "), plain(value)]);
        Ok(console.print(aligned(rows.filter(|row| !row[1].is_empty())))?)
    }
}

fn about_model(model: &Model) -> Value {
    let counts = model.interactions().counts().unwrap_or_default();
    json!({
        "model": model.name(),
        "users": model.known_users().count(),
        "items": model.interactions().pattern().column_counts().iter().filter(|&&count| count > 0).count(),
        "interactions": model.interactions().len(),
        "duplicates": counts.iter().map(|&count| u64::from(count).saturating_sub(1)).sum::<u64>(),
        "orders": model.orders(),
        "index": indexing::facts(model),
        "item_attributes": model.catalogue().map(|catalogue| catalogue.columns()),
        "relations": model.relations(),
        "scale": rating_notes::scale(model),
        "settings": model.settings(),
    })
}

fn about_data(data: &Dataset) -> Result<Value> {
    let (mut facts, seen) = (serde_json::to_value(data.summary())?, data.interactions().pattern());
    facts["orders"] = json!(data.baskets().map(|baskets| baskets.owners().len()));
    facts["items_per_user"] = spread((0..seen.rows()).map(|user| seen.row(user).len() as u32).collect());
    facts["users_per_item"] = spread(seen.column_counts());
    Ok(facts)
}

fn about_graph(data: &GraphData) -> Result<Value> {
    let (mut facts, graph) = (serde_json::to_value(data.summary())?, data.graph());
    let mut sizes = Vec::new();
    for component in graph.components() {
        sizes.resize(sizes.len().max(component as usize + 1), 0);
        sizes[component as usize] += 1;
    }
    let outgoing: Vec<u32> =
        (0..graph.nodes() as u32).map(|node| graph.neighbours(node).len() as u32).collect();
    let incoming = graph.pattern().column_counts();
    facts["components"] = sizes.len().into();
    facts["largest_component"] = json!(sizes.iter().max());
    facts["isolated"] = outgoing.iter().zip(&incoming).filter(|&(out, into)| out + into == 0).count().into();
    if graph.is_directed() {
        facts["dead_ends"] = outgoing.iter().filter(|&&degree| degree == 0).count().into();
        facts["in_degree"] = spread(incoming);
    }
    facts[if graph.is_directed() { "out_degree" } else { "degree" }] = spread(outgoing);
    Ok(facts)
}

fn spread(mut counts: Vec<u32>) -> Value {
    counts.sort_unstable();
    json!({ "least": counts.first(), "median": counts.get(counts.len() / 2), "most": counts.last() })
}
