//! The statistics of data, as the objects that `gnn info --json` prints.

use gnn_data::{Dataset, GraphData};
use serde_json::{Value, json};

/// How the interactions were read, and how they spread over users and items.
pub fn describe_data(data: &Dataset) -> serde_json::Result<Value> {
    let (mut facts, seen) = (serde_json::to_value(data.summary())?, data.interactions().pattern());
    let of_liked = |counts: Vec<u32>| spread(counts.into_iter().filter(|&count| count > 0).collect());
    facts["orders"] = json!(data.interactions().baskets().map(|baskets| baskets.owners().len()));
    facts["items_per_user"] = of_liked((0..seen.rows()).map(|user| seen.row(user).len() as u32).collect());
    facts["users_per_item"] = of_liked(seen.column_counts());
    Ok(facts)
}

/// How the edges were read, and the graph's components and degrees.
pub fn describe_graph(data: &GraphData) -> serde_json::Result<Value> {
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
    let middle = counts.len() / 2;
    let median = (!counts.is_empty()).then(|| *counts.select_nth_unstable(middle).1);
    json!({ "least": counts.iter().min(), "median": median, "most": counts.iter().max() })
}
