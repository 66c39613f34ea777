//! A model's weights, laid out for the nodes after an update.

use gnn_data::IdMap;
use gnn_graph::algebra::random_table;
use gnn_graph::relations::RelationGraph;
use gnn_graph::{Dense, Seed};
use gnn_models::{TABLE, Weights};
use gnn_recommend::{Model, Table};

use crate::training_set::TrainingSet;
use crate::{Error, Job};

/// So many of each neighbour's neighbours stand for all.
const PEERS: usize = 32;

/// The weights of `old` whose names start with `prefix`, for the job that goes on from them.
pub(super) fn weights(
    old: &Model,
    prefix: &str,
    training_set: &TrainingSet,
    job: &Job,
    seed: Seed,
) -> Result<Weights, Error> {
    let own = old
        .weights()
        .iter()
        .filter_map(|(name, table)| Some((name.strip_prefix(prefix)?.to_owned(), table.clone())));
    let mut weights = Weights::from_iter(own);
    let graph = &training_set
        .graph_for(job)
        .cloned()
        .unwrap_or_else(|| RelationGraph::new(training_set.all.pattern()));
    let ids = [&training_set.users, &training_set.items]
        .into_iter()
        .chain(training_set.side.iter().flat_map(|side| &side.ids));
    let mut sources =
        Vec::from_iter(graph.types().iter().zip(ids).flat_map(|(name, ids)| old_rows(old, name, ids)));
    // The table of a model of sequences has only the items.
    let [skipped, old_skipped] =
        if job.reads_sequences() { [training_set.users.len(), old.users().len()] } else { [0; 2] };
    sources.iter_mut().for_each(|row| *row = row.and_then(|row| row.checked_sub(old_skipped)));
    let fits = |table: &Table| table.width() > 0 && sources.iter().flatten().all(|&row| row < table.rows());
    let table = weights
        .remove(TABLE)
        .filter(fits)
        .ok_or_else(|| Error::about("the model", "it has no weights to go on from; train anew"))?;
    let grown =
        grown(&table, &sources, graph, job.kind.encoder().is_some_and(|own| own.keeps_sides_apart), seed);
    weights.insert(
        TABLE.into(),
        Table::new(
            grown.values()[skipped * grown.width()..].to_vec(),
            grown.rows() - skipped,
            grown.width(),
        )?,
    );
    Ok(weights)
}

/// For each id of a type, its row of the old table, if that was trained.
fn old_rows(old: &Model, of_type: &str, ids: &IdMap) -> Vec<Option<usize>> {
    let counts = old.interactions().pattern().column_counts();
    let row = |id: &str| match of_type {
        "user" => old.known_user(id).map(|user| user.index()),
        "item" => old
            .items()
            .index(id)
            .map(|item| item as usize)
            .filter(|&item| counts[item] > 0)
            .map(|item| old.users().len() + item),
        _ => {
            let side = old.side_data()?;
            let at = side.graph.types().iter().position(|name| name == of_type)?;
            Some(side.graph.span(at).start + side.ids[at - 2].index(id)? as usize)
        }
    };
    ids.iter().map(row).collect()
}

/// A new node starts at the mean of its neighbours that have a row or, `by_peers`, of some of theirs. A few steps are then enough.
fn grown(old: &Table, sources: &[Option<usize>], graph: &RelationGraph, by_peers: bool, seed: Seed) -> Dense {
    let spread = (old.values().iter().map(|&value| f64::from(value).powi(2)).sum::<f64>()
        / old.values().len() as f64)
        .sqrt();
    let mut table = random_table(sources.len(), old.width(), 0.01 * spread, seed.named("new nodes"));
    for (node, row) in sources.iter().enumerate() {
        row.inspect(|&row| table.row_mut(node).copy_from_slice(old.row(row)));
    }
    let neighbours = |of_type: usize, row: u32| {
        let edge_type = graph.edge_types().iter().filter(move |edge_type| edge_type.from == of_type);
        edge_type.flat_map(move |edge_type| {
            edge_type.pairs.row(row as usize).iter().map(|&other| (edge_type.to, other))
        })
    };
    for of_type in 0..graph.types().len() {
        for (row, node) in (0..).zip(graph.span(of_type)).filter(|&(_, node)| sources[node].is_none()) {
            let mut near = Vec::from_iter(neighbours(of_type, row));
            if by_peers {
                near = near
                    .into_iter()
                    .flat_map(|(of_type, row)| neighbours(of_type, row).take(PEERS))
                    .collect();
            }
            let known = Vec::from_iter(
                near.into_iter()
                    .filter_map(|(of_type, row)| sources[graph.span(of_type).start + row as usize]),
            );
            for &other in &known {
                table
                    .row_mut(node)
                    .iter_mut()
                    .zip(old.row(other))
                    .for_each(|(sum, value)| *sum += value / known.len() as f32);
            }
        }
    }
    table
}
