//! What a recommender's layers do: smoothness by depth, and DisenHAN's aspects.

use crate::ModelKind;
use gnn_data::InteractionWeighting;
use gnn_graph::{Csr, Seed};
use gnn_models::layers::smoothness_of_rows;
use gnn_models::recommenders::{Encoder, Layers};
use gnn_recommend::Model;
use gnn_report::{Figure, HeatMap, Lines};
use serde_json::{Map, Value};

/// LightGCN's table is propagated this much further than in training, to show what more layers would do.
const FURTHER: usize = 4;
/// The nodes behind each row of the heat map.
const HEARD: usize = 500;
pub(super) const DISTANCE: &str = "mean cosine distance";
pub(super) const SMOOTHING: &str = "Each round of averaging makes nodes more alike. Near 1 they point in unrelated directions, and near 0 the layer cannot tell them apart.";

/// Those that apply to the model or to its parts.
pub(super) fn figures(model: &Model, seed: Seed) -> Vec<Figure> {
    let depths = model.parts().into_iter().filter_map(|(name, settings)| smoothness(model, name, settings));
    aspects(model, seed).into_iter().chain(depths).collect()
}

fn aspects(model: &Model, seed: Seed) -> Option<Figure> {
    let rows = model.aspect_weights(HEARD, seed.named("heard"));
    let count = rows.first()?.1.len();
    let empty =
        HeatMap::new(["relation", "aspect", "mean weight"], (1..=count).map(|aspect| aspect.to_string()));
    let reading = format!(
        "How the last layer shares what a user or item aggregates under each relation among the aspects, as a mean over up to {HEARD} of \
         them. A row sums to 1, so {:.2} throughout is no preference, and a darker cell is an aspect that this relation feeds. ~ marks a \
         relation's reverse.",
        1.0 / count as f64
    );
    let chart =
        rows.into_iter().fold(empty.reach((2.0 / count as f64).min(1.0)), |chart, (relation, weights)| {
            chart.row(relation, weights)
        });
    Some(Figure::new(format!("Relations and aspects of {}", model.name()), chart, reading))
}

fn smoothness(model: &Model, name: &str, settings: &Map<String, Value>) -> Option<Figure> {
    let layers = settings.get("layers")?.as_u64()? as usize;
    let encoder = ModelKind::for_ranking(name).ok()?.encoder()?;
    let (depths, remark) = match encoder.layers {
        Layers::Propagated => (
            of_lightgcn(model, encoder, settings, layers + FURTHER)?,
            "Users and items trade places in each round, so the lines may zigzag. Layers past the mark go on from the trained table.",
        ),
        Layers::Concatenated if model.name() == name => (of_ngcf(model, layers)?, ""),
        _ => return None,
    };
    let line = |side: usize| (0u32..).zip(&depths).map(move |(layer, depth)| [layer.into(), depth[side]]);
    let lines =
        Lines::new("layer", DISTANCE).include_zero(true).line("users", line(0)).line("items", line(1));
    let lines =
        if depths.len() > layers + 1 { lines.mark(layers as f64, "the model's depth") } else { lines };
    let reading = format!(
        "The distance between two users or two items; layer 0 is the trained table. {SMOOTHING} {remark}"
    );
    Some(Figure::new(format!("Smoothness by depth of {name}"), lines, reading))
}

/// Among the users and among the items that have training rows. `row` gives the vector of one of a side.
fn distances<'a>(model: &Model, width: usize, row: &dyn Fn(usize, usize) -> &'a [f32]) -> [f64; 2] {
    let (mut users, counts) = (
        model.known_users().map(|user| row(0, user.index())),
        model.interactions().pattern().column_counts(),
    );
    let mut items = (0..counts.len()).filter(|&item| counts[item] > 0).map(|item| row(1, item));
    [smoothness_of_rows(&mut users, width), smoothness_of_rows(&mut items, width)]
}

/// Of Âᵏ E₀ for each k up to `layers`.
fn of_lightgcn(
    model: &Model,
    encoder: &Encoder,
    settings: &Map<String, Value>,
    layers: usize,
) -> Option<Vec<[f64; 2]>> {
    let table = model.weights().get(&format!("{}.table", encoder.name)).or(model.weights().get("table"))?;
    let rows = model.interactions();
    let mut graph =
        Csr::on(rows.pattern(), InteractionWeighting::of(settings, false).weights(rows)).both_ways();
    if let Some(side) = model.side_data().filter(|_| encoder.has("relation")) {
        let weight = settings.get("relation_weight").and_then(Value::as_f64).unwrap_or(1.0);
        graph = side.graph.adjacency(&graph, weight as f32);
    }
    let (graph, width, mut layer) = (graph.normalised(), table.width(), table.values().to_vec());
    let mut depths = Vec::new();
    for depth in 0..=layers {
        if depth > 0 {
            layer = graph.multiply(&layer, width).ok()?;
        }
        let row = |side: usize, node: usize| &layer[(side * model.users().len() + node) * width..][..width];
        depths.push(distances(model, width, &row));
    }
    Some(depths)
}

/// Its vectors hold all layers side by side.
fn of_ngcf(model: &Model, layers: usize) -> Option<Vec<[f64; 2]>> {
    let tables = model.vectors().map(|tables| [tables.user_vectors(), tables.item_vectors()])?;
    let width = tables[0].width() / (layers + 1);
    let of_layer = |layer: usize| {
        distances(model, width, &|side, node| &tables[side].row(node)[layer * width..][..width])
    };
    Some((0..=layers).map(of_layer).collect())
}

#[cfg(test)]
mod tests {
    use gnn_data::Dataset;
    use gnn_models::{LayerWeights, Settings};

    use super::*;
    use crate::Job;

    /// The mean over all pairs, from the definition.
    fn mean_distance(table: &gnn_recommend::Table) -> f64 {
        let dot = |one, other| {
            table.row(one).iter().zip(table.row(other)).map(|(a, b)| f64::from(a * b)).sum::<f64>()
        };
        let pairs = Vec::from_iter((0..table.rows()).flat_map(|one| (0..one).map(move |other| (one, other))));
        let cosine =
            |&(one, other): &(usize, usize)| dot(one, other) / (dot(one, one) * dot(other, other)).sqrt();
        1.0 - pairs.iter().map(cosine).sum::<f64>() / pairs.len() as f64
    }

    #[test]
    fn lightgcns_first_layer_is_that_of_training() {
        let pairs = (0..12).flat_map(|user| (0..2 + user % 3).map(move |nth| [user, (user + nth * nth) % 9]));
        let ids = Vec::from_iter(pairs.map(|pair| pair.map(|id| id.to_string())));
        let brands = ids.iter().map(|[_, item]| (&**item, if &**item < "4" { "low" } else { "high" }));
        let brands = gnn_data::Relation::from_pairs("item:by:brand".parse().unwrap(), brands).unwrap();
        // The vectors of this model are its layer 1 alone.
        let settings = Settings::default().layers(1).layer_weights(LayerWeights::Propagated);
        let plain = Job::new("lightgcn").unwrap().epochs(3).settings(settings.clone());
        for job in [plain.clone(), plain.relations([brands]).settings(settings.relation_weight(0.3))] {
            let data = Dataset::from_pairs(ids.iter().map(|[user, item]| (&**user, &**item))).unwrap();
            let model = job.run(data, &mut ()).unwrap().0;
            let (found, tables) = (
                of_lightgcn(&model, Default::default(), model.settings(), 1).unwrap()[1],
                model.vectors().unwrap(),
            );
            assert!((found[0] - mean_distance(tables.user_vectors())).abs() < 1e-5);
            assert!((found[1] - mean_distance(tables.item_vectors())).abs() < 1e-5);
        }
    }
}
