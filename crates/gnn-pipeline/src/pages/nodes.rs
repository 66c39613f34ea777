//! The page of a classifier of nodes.

use std::cmp::Reverse;

use gnn_data::{IdMap, NodeData, grouped};
use gnn_graph::Graph;
use gnn_models::networks::History;
use gnn_report::{Figure, HeatMap, Lines, Map, Page};

use super::conclusion::{self, Duel};
use super::inside::{DISTANCE, SMOOTHING};
use super::maps::Plane;
use super::quality::{self, Column};
use super::{Drawn, section, with_settings};
use crate::groups::groups;
use crate::networks::FirstTest;
use crate::{NetworkJob, NetworkReport, NodeClassifier};

/// The rows and columns of the table of confusions.
const MOST_LABELS: usize = 12;

impl NetworkJob {
    /// A page of pictures of what [`classify`](Self::classify) gave or, without a report, of a saved classifier on this data. It
    /// shows no times, so the same results give the same bytes.
    pub fn page(&self, data: &NodeData, classifier: &NodeClassifier, report: Option<&NetworkReport>) -> Page {
        let (name, predictions) = (classifier.name(), classifier.predict(data));
        let mut page = Page::new(format!("{name} on {}", data.sources()[0]));
        let (quality, curves) = if let Some(report) = report {
            let [train, valid, test] = [report.train, report.valid, report.test].map(grouped);
            page = quality::headlines(page, &report.metrics)
                .note(format!("Nodes for training: {train}; for validation: {valid}; for testing: {test}."));
            page = quality::note_means(page, report.evaluations);
            let own = (&*name, &report.metrics, (report.evaluations > 1).then_some(&report.std));
            let baselines =
                report.baselines.iter().map(|baseline| (&*baseline.model, &baseline.metrics, None));
            let columns = Vec::from_iter([own].into_iter().chain(baselines));
            let duel = Duel::of_nodes(&columns, report.test);
            page = match &duel {
                Some(duel) => {
                    let means =
                        if report.evaluations > 1 { " Both figures are means of the tests." } else { "" };
                    duel.open(
                        page,
                        &format!("The test is on {test} labelled nodes that it has not learnt from.{means}"),
                    )
                }
                None if report.test == 0 => {
                    page.conclusion(format!("{name} was not tested, so nothing here says how good it is."))
                }
                None => page
                    .conclusion(format!("{name} was tested without a baseline, on {test} labelled nodes.")),
            };
            page = with_settings(conclusion::close(page, &report.metrics), "", &report.settings);
            let winner = duel.and_then(|duel| duel.winner());
            page = report.selection.iter().fold(page, |page, selection| page.note(selection.to_string()));
            (
                tested(data, classifier.classes(), &columns, report.evaluations, &report.first, winner),
                learning(&report.first.history),
            )
        } else {
            let (mut metrics, mut test) = Default::default();
            if let Ok(predictions) = &predictions
                && let Ok((measured, _)) = classifier.evaluate(predictions, data)
            {
                let nodes = NodeClassifier::tested_nodes(data);
                page = quality::headlines(page, &measured).note(format!(
                    "A saved model, measured on {} labelled nodes. Any that it has learnt from flatter it.",
                    grouped(nodes.len())
                ));
                let predictions = vec![(name.clone(), predictions.likeliest(&nodes))];
                (metrics, test) = (measured, FirstTest { nodes, predictions, ..FirstTest::default() });
            }
            page = page.conclusion(format!("This is a saved {name}, which is not compared with a baseline."));
            page = conclusion::close(page, &metrics);
            let why = "Learning curves: a saved model does not keep them.";
            (
                tested(data, classifier.classes(), &[(&*name, &metrics, None)], 1, &test, None),
                vec![Err(why.into())],
            )
        };
        page = graph_facts(page, data.graph()).fact("labels", grouped(classifier.classes().len()));
        page = section(section(page, "Quality", quality), "Learning", curves);

        let map = || {
            let vectors = classifier.vectors(data).map_err(|cause| format!("Map: {cause}."))?;
            let plane = Plane::of_nodes(vectors.values(), vectors.width(), self.seed)?;
            let likeliest = predictions.iter().flat_map(|predictions| predictions.likeliest(&plane.rows));
            let map = plane.map(|node| data.ids().id(node).into());
            let map = match classifier.classes().is_empty() {
                true => map,
                false => map
                    .by_label("label", plane.labels(data.labels(), data.classes()))
                    .by_label("predicted label", likeliest.map(|label| vec![classifier.classes().id(label)])),
            };
            let remark = "The vectors are the last hidden layer, or the outputs of a network that propagates those. Nodes whose labels it \
                          has learnt from are sorted more neatly than others.";
            Ok(plane.figure("Map of the nodes", by_degree(map, &plane, data.graph()), remark))
        };
        page = section(section(page, "Vectors", [map()]), "Layers", [smoothness(data, classifier)]);
        page.setting("seed", self.seed.value().to_string())
    }
}

pub(super) fn graph_facts(page: Page, graph: &Graph) -> Page {
    page.fact("nodes", grouped(graph.nodes())).fact("edges", grouped(graph.edges()))
}

pub(super) fn by_degree(map: Map, plane: &Plane, graph: &Graph) -> Map {
    map.by_count("number of neighbours", plane.rows.iter().map(|&node| graph.neighbours(node).len()))
}

/// `guessed` names the labels of the test's predictions.
fn tested(
    data: &NodeData,
    guessed: &IdMap,
    columns: &[Column],
    tests: usize,
    test: &FirstTest,
    winner: Option<&str>,
) -> Vec<Drawn> {
    if test.nodes.is_empty() {
        return vec![Err("Quality: there are no labelled nodes to test on.".into())];
    }
    let meaning = |column: &Column| match column.0 {
        "mlp" => "mlp ignores the edges, so the gap to it is what the graph adds.",
        "linear" => {
            "linear ignores the edges, so the gap to it is what the graph and the stronger models add."
        }
        "mean" => "mean gives every node the mean of the training numbers.",
        _ => "commonest gives every node the most frequent label.",
    };
    let baselines = Vec::from_iter(columns[1..].iter().map(meaning)).join(" ");
    let mut figures = Vec::from(quality::beside(columns, tests, &baselines, winner));
    if guessed.is_empty() {
        return figures.into_iter().map(Ok).collect();
    }

    // In the data's numbering; `None` for a label that only the model has.
    let own = |label: u32| data.classes().index(guessed.id(label));
    let of_model = |predictions: &[u32]| {
        let of_node = |(&node, &guess): (&u32, &u32)| {
            let is_right = own(guess).is_some_and(|label| data.labels().contains(node, label));
            (data.graph().neighbours(node).len() as u32, f64::from(u8::from(is_right)))
        };
        groups(test.nodes.iter().zip(predictions).map(of_node).collect())
    };
    let by_model =
        Vec::from_iter(test.predictions.iter().map(|(name, predictions)| (&**name, of_model(predictions))));
    let by_model = Vec::from_iter(by_model.iter().map(|(name, groups)| (*name, &groups[..])));
    let by_degree = quality::by_group(["the node's neighbours", "share right"], "test nodes", &by_model);
    figures.extend(by_degree.map(|(bars, sizes)| {
        let reading = format!("How often a node's likeliest label is right. In the first group, the graph has the least to say. {sizes}");
        Figure::new("Quality by degree", bars, reading)
    }));
    let pairs = test.nodes.iter().zip(&test.predictions[0].1).map(|(&node, &guess)| (node, own(guess)));
    figures.push(confusions(data, &Vec::from_iter(pairs)));
    figures.into_iter().map(Ok).collect()
}

fn confusions(data: &NodeData, predictions: &[(u32, Option<u32>)]) -> Figure {
    let (labels, names) = (data.labels(), data.classes());
    let mut uses = vec![0usize; names.len()];
    predictions
        .iter()
        .flat_map(|guess| labels.row(guess.0 as usize))
        .for_each(|&label| uses[label as usize] += 1);
    let mut shown = Vec::from_iter(0..names.len() as u32);
    shown.sort_by_key(|&label| Reverse(uses[label as usize]));
    shown.truncate(MOST_LABELS);
    let mut chart = HeatMap::new(
        ["true label", "predicted label", "share of the row"],
        shown.iter().map(|&label| names.id(label)),
    );
    for &label in shown.iter().filter(|&&label| uses[label as usize] > 0) {
        let own = Vec::from_iter(
            predictions.iter().filter(|guess| labels.contains(guess.0, label)).map(|guess| guess.1),
        );
        let share = |&other: &u32| {
            own.iter().filter(|&&guess| guess == Some(other)).count() as f64 / own.len() as f64
        };
        chart = chart.row(format!("{} ({})", names.id(label), grouped(own.len())), shown.iter().map(share));
    }
    let mut reading = "Each row shares out the test nodes of a label, whose number is in brackets, by their likeliest label. Dark cells off \
                       the diagonal are labels that get mixed up."
        .to_owned();
    if shown.len() < names.len() {
        reading += &format!(" These are the {MOST_LABELS} commonest of {} labels.", grouped(names.len()));
    }
    let letters: usize = shown.iter().map(|&label| names.id(label).chars().count().max(5)).sum();
    Figure::new("Confusions", chart, reading).wide(letters > 45)
}

fn learning(History { losses, scores, best_epoch, .. }: &History) -> Vec<Drawn> {
    if losses.is_empty() {
        return vec![Err("Learning curves: auto chose no network.".into())];
    }
    let by_epoch = |(epoch, value): (u32, f64)| [epoch.into(), value];
    let validation = |which: usize| (1..).zip(scores.iter().map(move |score| score[which])).map(by_epoch);
    let lines = Lines::new("epoch", "cross-entropy")
        .line("training", (1..).zip(losses.iter().copied()).map(by_epoch));
    if scores.is_empty() {
        let why = "Validation curves: no nodes were held out for validation, so the last epoch was kept.";
        return vec![
            Ok(Figure::new("Loss", lines, "It should fall and level off. Dropout makes it jump.")),
            Err(why.into()),
        ];
    }
    let kept = |lines: Lines| lines.mark(*best_epoch as f64, format!("kept: epoch {best_epoch}"));
    vec![
        Ok(Figure::new(
            "Loss",
            kept(lines.line("validation", validation(0))),
            "The epoch with the lowest validation loss is kept. If that loss turns up while the training loss falls, the network is \
             memorising. Dropout raises only the training loss.",
        )),
        Ok(Figure::new(
            "Validation accuracy",
            kept(Lines::new("epoch", "share right").line("validation", validation(1))),
            "The share of the validation nodes whose likeliest label is right. If it still rises at the end, allow more epochs.",
        )),
    ]
}

fn smoothness(data: &NodeData, classifier: &NodeClassifier) -> Drawn {
    let depths = classifier.smoothness(data).map_err(|cause| format!("Smoothness by depth: {cause}."))?;
    let points = depths.iter().map(|depth| [depth.layer as f64, depth.distance]);
    let lines = Lines::new("layer", DISTANCE).include_zero(true).line("all nodes", points);
    let reading = format!(
        "The distance between two nodes after each layer; the last is the output, where training pushes labels apart. {SMOOTHING}"
    );
    Ok(Figure::new("Smoothness by depth", lines, reading))
}
