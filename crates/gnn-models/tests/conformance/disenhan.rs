//! DisenHAN against a direct transcription of its equations, one node and one aspect at a time.

use std::sync::Arc;

use gnn_graph::relations::{Block, ITEMS, RelationGraph, USERS};
use gnn_graph::{Pattern, Seed};
use gnn_models::ops::Route;
use gnn_models::recommenders::disenhan::DISENHAN;
use gnn_models::{Backend, Loss, Settings, Trainer};

use crate::cases::devices;
use crate::compare::assert_close;
use crate::dense::{Dense, dot};
use crate::training::dense;

/// User 0 has more items than two vectors hold, user 5 has nothing, item 19 has only a brand, and item 3 has none.
fn graph() -> RelationGraph {
    let pairs = |shape, pairs: Vec<(u32, u32)>| Pattern::from_pairs(shape, pairs.into_iter()).unwrap();
    let seen = (0..19).map(|item| (0, item)).chain([(1, 0), (2, 0), (2, 1), (2, 7), (3, 7), (3, 9), (4, 0)]);
    let mut graph = RelationGraph::new(&pairs((6, 20), seen.collect()));
    graph.add_type("brand", 3);
    graph.add_relation(
        "brand",
        ITEMS,
        2,
        pairs((20, 3), (0..20).filter(|&item| item != 3).map(|item| (item, item % 3)).collect()),
    );
    graph.add_relation("follows", USERS, USERS, pairs((6, 6), vec![(0, 1), (0, 2), (1, 2), (4, 0)]));
    graph
}

type Aspects = Vec<Vec<f64>>;

pub fn unit(values: Vec<f64>) -> Vec<f64> {
    let length = (dot(&values, &values) + 1e-20).sqrt();
    values.iter().map(|value| value / length).collect()
}

fn activated(values: &[f64], is_signed: bool) -> Vec<f64> {
    values.iter().map(|&value| if is_signed { value } else { value.max(0.0) }).collect()
}

pub fn softmax(scores: Vec<f64>) -> Vec<f64> {
    let total: f64 = scores.iter().map(|score| score.exp()).sum();
    scores.iter().map(|score| score.exp() / total).collect()
}

/// The row times square number `at` of those that stand one above the other.
pub fn times(row: &[f64], squares: &Dense, at: usize) -> Vec<f64> {
    let width = squares.width;
    (0..width)
        .map(|output| {
            (0..width).map(|input| row[input] * squares.values[(at * width + input) * width + output]).sum()
        })
        .collect()
}

/// `heard` has each of the target's relations, with each neighbour's row and dropout factor.
fn node(
    own: usize,
    of_type: usize,
    heard: &[(usize, Vec<(usize, f64)>)],
    (rounds, is_signed): (usize, bool),
    [projected, mixers, probes]: &[Dense; 3],
) -> Vec<f64> {
    let (width, aspects) = (mixers.width, projected.width / mixers.width);
    let relu = |values: &[f64]| activated(values, is_signed);
    let content = |row: usize| -> Aspects {
        projected.row(row as u32).chunks(width).map(|part| unit(relu(part))).collect()
    };
    let (mut z, mut r) = (content(own), vec![vec![1.0 / aspects as f64; aspects]; heard.len()]);
    for _ in 0..rounds {
        let mut sums = content(own);
        for ((relation, neighbours), r) in heard.iter().zip(&mut r).filter(|(heard, _)| !heard.1.is_empty()) {
            let (a, q) =
                (&probes.values[3 * relation * width..][..2 * width], probes.row(3 * *relation as u32 + 2));
            let c = Vec::from_iter(neighbours.iter().map(|&(row, _)| content(row)));
            let score = |c: &Aspects| {
                (0..aspects).map(|k| r[k] * dot(a, &[&z[k][..], &c[k]].concat()).max(0.0)).sum()
            };
            let alpha = softmax(c.iter().map(score).collect());
            let mixed = |k: usize| {
                let sum = |column| (0..c.len()).map(|s| alpha[s] * neighbours[s].1 * c[s][k][column]).sum();
                times(&relu(&Vec::from_iter((0..width).map(sum))), mixers, of_type)
            };
            let mixed: Aspects = (0..aspects).map(mixed).collect();
            *r = softmax(
                mixed
                    .iter()
                    .map(|mixed| mixed.iter().zip(q).map(|(value, q)| q * value.tanh()).sum())
                    .collect(),
            );
            for (k, sum) in sums.iter_mut().enumerate() {
                sum.iter_mut().zip(&mixed[k]).for_each(|(sum, mixed)| *sum += r[k] * mixed);
            }
        }
        z = sums.into_iter().map(unit).collect();
    }
    z.concat()
}

fn of_block(block: &Block, rounds: (usize, bool), [rows, projections, mixers, probes]: &[Dense; 4]) -> Dense {
    let types = block
        .source_spans
        .iter()
        .enumerate()
        .flat_map(|(of_type, span)| span.clone().map(move |row| (row, of_type)));
    let projected = types.flat_map(|(row, of_type)| times(rows.row(row as u32), projections, of_type));
    let inputs = &[Dense { width: rows.width, values: projected.collect() }, mixers.clone(), probes.clone()];
    let mut values = Vec::new();
    for (of_type, targets) in block.target_spans.iter().enumerate() {
        for (row, &own) in block.own[targets.clone()].iter().enumerate() {
            let neighbours = |at: usize| {
                let first = block.source_spans[block.ends[at][1]].start;
                (
                    at,
                    block.edges[at]
                        .row_entries(row)
                        .map(|(column, factor)| (first + column as usize, factor.into()))
                        .collect(),
                )
            };
            let heard = Vec::from_iter(
                (0..block.ends.len()).filter(|&at| block.ends[at][0] == of_type).map(neighbours),
            );
            values.extend(node(own as usize, of_type, &heard, rounds, inputs));
        }
    }
    Dense { width: inputs[0].width, values }
}

#[test]
fn a_layer_and_its_gradients_follow_the_equations() {
    let graph = graph();
    let all = Vec::from_iter(0..graph.nodes() as u32);
    let cases = [
        (5, 20, 5, &all[..9], 0.0),
        (2, 8, 3, &all[..], 0.3),
        (1, 7, 1, &all[6..], 0.0),
        (9, 6, 2, &all[..3], 0.0),
    ];
    for (aspects, width, iterations, targets, dropout) in cases {
        let is_signed = aspects == 2;
        let route = Route {
            block: Arc::new(graph.sample_block(targets, 18, dropout, Seed::new(1))),
            iterations,
            is_signed,
        };
        let dim = aspects * width;
        let shapes = [
            (route.block.sources.len(), dim),
            (3 * dim, dim),
            (3 * width, width),
            (3 * graph.edge_types().len(), width),
        ];
        let inputs = [(0, "x"), (1, "p"), (2, "w"), (3, "a")]
            .map(|(at, name)| Dense::random(shapes[at].0, shapes[at].1, name).times(0.5));
        let (result, incoming) = (
            of_block(&route.block, (iterations, is_signed), &inputs),
            Dense::random(targets.len(), aspects * width, "incoming"),
        );
        // Central differences, at places spread over each input.
        let places = |at: usize| (0..inputs[at].values.len()).step_by((inputs[at].values.len() / 60) | 1);
        let slope = |at: usize, place: usize| {
            let moved = |step: f64| {
                let mut inputs = inputs.clone();
                inputs[at].values[place] += step;
                dot(&of_block(&route.block, (iterations, is_signed), &inputs).values, &incoming.values)
            };
            (moved(1e-6) - moved(-1e-6)) / 2e-6
        };
        let slopes = [0, 1, 2, 3]
            .map(|at| Dense { width: 1, values: places(at).map(|place| slope(at, place)).collect() });

        for (backend, device) in devices() {
            let (device, is_cpu) = (device.autodiff(), backend.adapter().unwrap().is_none());
            for is_fused in [false, true].into_iter().filter(|&is_fused| is_cpu || !is_fused) {
                let what = format!("{backend}, fused: {is_fused}, {aspects} aspects");
                let leaves = inputs.each_ref().map(|input| input.tensor(&device).require_grad());
                let output =
                    if is_fused { route.fused(leaves.clone()) } else { route.composed(leaves.clone()) };
                assert_close(&Dense::read(output.clone().inner()), &result, &what);
                let gradients = (output * incoming.tensor(&device)).backward();
                for (at, leaf) in leaves.iter().enumerate() {
                    let found = Dense::read(leaf.grad(&gradients).unwrap()).values;
                    let found = Dense { width: 1, values: places(at).map(|place| found[place]).collect() };
                    assert_close(&found, &slopes[at], &format!("{what}, gradient {at}"));
                }
            }
        }
    }
}

#[test]
fn the_trained_model_follows_the_equations() {
    let graph = graph();
    let settings =
        Settings::default().encoder(&DISENHAN).loss(Loss::Bce).dim(12).aspects([3, 2].into()).iterations(2);
    let type_of = |node: usize| (0..3).find(|&of_type| graph.span(of_type).contains(&node)).unwrap();
    for &backend in Backend::ALL {
        let mut trainer =
            Trainer::typed(&settings, graph.interactions(), None, Some(&graph), Seed::new(1), backend)
                .unwrap();
        (0..2).for_each(|_| trainer.step().unwrap());
        let weights = trainer.weights().unwrap();
        let table = |name: &str| dense(weights[name].values(), weights[name].width());
        let mut rows = table("table");
        // The item without users has no row of its own.
        rows.values[25 * 12..][..12].fill(0.0);
        for layer in 0..2 {
            let [projections, mixers, probes] =
                ["projections", "mixers", "probes"].map(|name| table(&format!("layers.{layer}.{name}")));
            let projected =
                (0..graph.nodes()).flat_map(|node| times(rows.row(node as u32), &projections, type_of(node)));
            let inputs = [Dense { width: 12, values: projected.collect() }, mixers, probes];
            let of_node = |own: usize| {
                let edge_type = graph
                    .edge_types()
                    .iter()
                    .enumerate()
                    .filter(|(_, edge_type)| edge_type.from == type_of(own));
                let heard = edge_type.map(|(at, edge_type)| {
                    let row = edge_type.pairs.row(own - graph.span(edge_type.from).start);
                    (
                        at,
                        row.iter()
                            .map(|&other| (graph.span(edge_type.to).start + other as usize, 1.0))
                            .collect(),
                    )
                });
                node(own, type_of(own), &Vec::from_iter(heard), (2, false), &inputs)
            };
            rows.values = (0..graph.nodes()).flat_map(of_node).collect();
        }
        rows.values.truncate(26 * 12);
        let model = trainer.recommender().unwrap();
        assert_close(
            &dense(&[model.user_vectors().values(), model.item_vectors().values()].concat(), 12),
            &rows,
            &backend.to_string(),
        );
        assert_eq!(model.bias()[19], 0.0);
    }
}
