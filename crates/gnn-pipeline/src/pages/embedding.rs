//! The page of an embedding of a graph's nodes.

use gnn_data::{GraphData, Labels, grouped};
use gnn_embed::{Embedded, Embedding, KMeans, Probe, ProbeReport};
use gnn_graph::{Dense, Graph, Pattern, Seed};
use gnn_report::{Bars, Figure, Page};
use rand::RngExt;

use super::conclusion::{self, Duel};
use super::maps::Plane;
use super::nodes::{by_degree, graph_facts};
use super::{Drawn, quality, sample, section, with_settings};
use crate::networks::labelled;

/// The labelled nodes that a probe sees.
const MOST_PROBED: usize = 20_000;
/// The edges, and the random pairs, whose cosines are drawn.
const PAIRS: usize = 10_000;
/// Between the cosines −1 and 1.
const BINS: usize = 10;
const MOST_CLUSTERS: usize = 8;

/// A page of pictures of the vectors that `embedding` gave the nodes of `data`. `labels` colour its map, and are predicted
/// from the vectors as by a default [`Probe`]. It shows no times, so the same results give the same bytes.
pub fn embedding_page(
    embedding: &Embedding,
    data: &GraphData,
    embedded: &Embedded,
    labels: Option<&Labels>,
    seed: Seed,
) -> Page {
    let (name, graph, vectors) = (embedding.method().to_string(), data.graph(), &embedded.vectors);
    let mut page = graph_facts(Page::new(format!("{name} on {}", data.summary().source())), graph);
    page = embedded.notes.iter().fold(page, Page::warning).fact("columns", grouped(vectors.width()));
    if let Some(residual) = embedded.residual {
        page = page.fact("residual", format!("{residual:.4}"));
    }
    page = with_settings(page, "", &embedding.settings()).setting("seed", seed.value().to_string());
    if vectors.rows() != graph.nodes() {
        return page.absent("Every picture: these are not the vectors of this graph's nodes.");
    }
    let labels = labels.and_then(|labels| Some((labels.of(data.ids()).ok()?, labels.names())));

    let map = Plane::of_nodes(vectors.values(), vectors.width(), seed).map(|plane| {
        let mut map = plane.map(|node| data.ids().id(node).into());
        if let Some((known, names)) = &labels {
            map = map.by_label("label", plane.labels(known, names));
        }
        map = map.by_label("type", plane.rows.iter().map(|&node| Vec::from_iter(data.node_type(node))));
        let count = (plane.rows.len() / 2).isqrt().clamp(2, MOST_CLUSTERS);
        if let Ok(clusters) = KMeans::new(count).seed(seed).run(&plane.units) {
            let names = Vec::from_iter((1..=count).map(|cluster| format!("cluster {cluster}")));
            let name = |cluster: &Option<u32>| Vec::from_iter(cluster.map(|at| &*names[at as usize]));
            map = map.by_label("k-means cluster", clusters.of_row.iter().map(name));
        }
        let remark = "k-means clusters come from the vectors themselves, so they always look tidy.";
        plane.figure("Map of the nodes", by_degree(map, &plane, graph), remark)
    });
    let untested = |page: Page, why: &str| {
        page.conclusion(format!("The vectors of {name} were not tested against a baseline, {why}."))
    };
    let mut figures;
    (page, figures) = match labels.as_ref().map(|(known, _)| probe(vectors, known, seed)) {
        Some(Ok((report, remark))) => probed(page, &name, &report, &remark),
        Some(Err(cause)) => {
            (untested(page, "since the labels allow no test"), vec![Err(format!("Metrics: {cause}."))])
        }
        None => (
            untested(page, "since that needs labels"),
            vec![Err("Metrics beside a baseline: they need --labels FILE.".into())],
        ),
    };
    figures.push(cosines(graph, vectors, seed));
    page = section(section(page, "Vectors", [map]), "Quality", figures);
    page.absent(format!("Learning curves: {name} measures no loss as it goes."))
}

/// Also says what was tested.
fn probe(vectors: &Dense, labels: &Pattern, seed: Seed) -> Result<(ProbeReport, String), crate::Error> {
    let all = labelled(labels);
    let nodes = sample(&all, MOST_PROBED, seed.named("probed nodes"));
    let pairs =
        nodes.iter().flat_map(|&node| labels.row(node as usize).iter().map(move |&label| (node, label)));
    let report = Probe::default()
        .seed(seed)
        .run(vectors, &Pattern::from_pairs((labels.rows(), labels.columns()), pairs)?)?;
    let remark = format!(
        "Logistic regression on the vectors learns the labels of {} nodes and is tested on {} others{}.",
        grouped(report.train_nodes),
        grouped(report.test_nodes),
        if nodes.len() < all.len() {
            format!(", a random sample of {}", grouped(all.len()))
        } else {
            String::new()
        }
    );
    Ok((report, remark))
}

fn probed(page: Page, name: &str, report: &ProbeReport, remark: &str) -> (Page, Vec<Drawn>) {
    let columns = [(name, &report.metrics, Some(&report.std)), ("commonest", &report.baseline, None)];
    let duel = Duel::of_nodes(&columns, report.test_nodes);
    let page = duel.iter().fold(page, |page, duel| duel.open(page, remark));
    let (reading, winner) =
        ("commonest gives every node the most frequent labels.", duel.and_then(|duel| duel.winner()));
    let figures = quality::beside(&columns, report.evaluations, reading, winner);
    (conclusion::close(page, &report.metrics), figures.map(Ok).into())
}

fn cosines(graph: &Graph, vectors: &Dense, seed: Seed) -> Drawn {
    if graph.edges() == graph.self_loops() {
        return Err("Cosines of neighbours: no edge joins two nodes.".into());
    }
    let cosine = |(one, other): (u32, u32)| {
        let dot = |one: u32, other: u32| {
            let pairs = vectors.row(one as usize).iter().zip(vectors.row(other as usize));
            pairs.map(|(&one, &other)| f64::from(one) * f64::from(other)).sum::<f64>()
        };
        dot(one, other) / (dot(one, one) * dot(other, other)).sqrt().max(f64::MIN_POSITIVE)
    };
    let edges = graph.pattern().pairs().filter(|&(from, to)| from < to || (from > to && graph.is_directed()));
    let stride = (graph.edges() - graph.self_loops()).div_ceil(PAIRS);
    let linked = Vec::from_iter(edges.step_by(stride).map(cosine));
    let (mut random, nodes) = (seed.named("pairs").random(), graph.nodes() as u32);
    let pair = |_| {
        let [one, other] = [nodes, nodes - 1].map(|end| random.random_range(0..end));
        (one, other + u32::from(other >= one))
    };
    let unrelated = Vec::from_iter((0..PAIRS).map(pair).map(cosine));

    let shares = |cosines: &[f64]| {
        let mut counts = [0.0; BINS];
        for cosine in cosines {
            counts[(((cosine + 1.0) / 2.0 * BINS as f64) as usize).min(BINS - 1)] += 1.0;
        }
        counts.map(|count| count / cosines.len() as f64)
    };
    let edge = |bin: usize| (2 * bin) as f64 / BINS as f64 - 1.0;
    let both = [shares(&linked), shares(&unrelated)];
    let first = (0..BINS).find(|&bin| both[0][bin] + both[1][bin] > 0.0).unwrap_or(0);
    let bins = (first..BINS).map(|bin| format!("{:.1} to {:.1}", edge(bin), edge(bin + 1)));
    let bars = Bars::new("cosine of the two vectors", "share of the pairs", bins)
        .series("neighbours", both[0].into_iter().skip(first))
        .series("random pairs", both[1].into_iter().skip(first));
    let reading = format!(
        "The further apart the two humps, the better the vectors hold the edges: a pair of neighbours has the larger cosine {:.1}% of the time. \
         The vectors were made from these edges, so this does not test missing ones. It rests on {} edges{} and {} random pairs.",
        100.0 * gnn_eval::auc(&linked, &unrelated),
        grouped(linked.len()),
        if stride > 1 { ", an evenly spaced sample," } else { "" },
        grouped(PAIRS)
    );
    Ok(Figure::new("Neighbours beside random pairs", bars, reading))
}
