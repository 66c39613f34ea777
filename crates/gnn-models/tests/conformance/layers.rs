//! What layers and networks must do that no peer's output shows.

use burn::module::{Module, ModuleMapper, Param};
use burn::nn::{BatchNorm, BatchNormConfig};
use burn::tensor::Tensor;
use gnn_graph::{EdgeList, FeatureMatrix, Graph, Multigraph, Parallel, Pattern, Seed};
use gnn_models::layers::{Adjacency, Aggregation, Gat, Gcn, Init, Noise, smoothness};
use gnn_models::networks::{
    Architecture, Examples, Facts, Nodes, ResolvedNetwork, Run, Scaler, Targets, Task, fit_nodes,
};
use gnn_models::{Backend, NetworkSettings, Norm, Scaling, ops};
use rand::RngExt;

use crate::cases::devices;
use crate::compare::{assert_close, check};
use crate::dense::{Dense, dot};

/// Makes square weights the identity.
struct Identity;

impl ModuleMapper for Identity {
    fn map_float<const D: usize>(&mut self, weights: Param<Tensor<D>>) -> Param<Tensor<D>> {
        weights.map(|weights| match weights.dims()[..] {
            [rows, columns] if rows == columns => {
                Tensor::<2>::eye(rows, &weights.device()).reshape(weights.dims())
            }
            _ => weights,
        })
    }
}

fn random_graph(nodes: u32, edges: usize) -> Graph {
    let (mut list, mut random) = (EdgeList::undirected(), Seed::new(4).random());
    list.include_nodes(nodes as usize);
    (0..edges).for_each(|_| list.push(random.random_range(0..nodes), random.random_range(0..nodes)));
    list.to_graph(Parallel::Sum).unwrap()
}

#[test]
fn without_edges_and_with_identity_weights_a_layer_returns_the_features() {
    let (graph, features) = (Adjacency::new(&random_graph(2, 0)), Dense::random(2, 3, "features"));
    for (backend, device) in devices() {
        let device = device.autodiff();
        let init = &mut Init::new(Seed::new(1), &device);
        let (gcn, gat) =
            (Gcn::new(3, 3, init).map(&mut Identity), Gat::concatenating(3, 3, 1, init).map(&mut Identity));
        let layers: [&dyn Fn(Tensor<2>) -> Tensor<2>; 2] =
            [&|input| gcn.forward(&graph, input), &|input| gat.forward(&graph, input, &mut Noise::off())];
        for layer in layers {
            let input = features.tensor(&device).require_grad();
            let output = layer(input.clone());
            assert_close(&Dense::read(output.clone().inner()), &features, &format!("{backend}"));
            let gradient = input.grad(&(output * features.tensor(&device)).backward()).unwrap();
            assert_close(&Dense::read(gradient), &features, &format!("{backend}, gradient"));
        }
    }
}

#[test]
fn dropped_edges_and_nodes_go_at_their_rate_and_the_rest_is_renormalised() {
    const NODES: usize = 200;
    let (graph, device) =
        (Adjacency::new(&random_graph(NODES as u32, 3000)), Backend::default().device().unwrap());
    let layer = Gcn::new(NODES, NODES, &mut Init::new(Seed::new(1), &device)).aggregation(Aggregation::Mean);
    let layer = layer.map(&mut Identity);
    let matrix =
        |graph: &Adjacency| Dense::read(layer.forward(graph, Tensor::<2>::eye(NODES, &device))).values;
    let edges = |matrix: &[f64]| (matrix.iter().filter(|&&weight| weight > 0.0).count() - NODES) as f64;
    let (whole, noise) = (matrix(&graph), &mut Noise::new(Seed::new(2)));
    for (thinned, kept) in [(graph.drop_edges(0.3, noise), 0.7), (graph.drop_nodes(0.3, noise), 0.49)] {
        let thinned = matrix(&thinned);
        assert!((edges(&thinned) / edges(&whole) - kept).abs() < 0.1 * (1.3 - kept), "{kept}");
        assert!(thinned.iter().zip(&whole).all(|(&thinned, &whole)| whole > 0.0 || thinned == 0.0));
        assert!(thinned.chunks(NODES).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-5));
    }
    assert_eq!(matrix(&graph.drop_edges(0.3, &mut Noise::off()).drop_nodes(0.3, &mut Noise::off())), whole);
}

#[test]
fn batch_normalisation_equals_burns_own() {
    for ((backend, device), (rows, width)) in
        devices().flat_map(|device| [(2, 1), (90, 37), (1900, 37)].map(|shape| (device.clone(), shape)))
    {
        let device = device.autodiff();
        let random = |rows, name| Dense::random(rows, width, name).tensor(&device);
        let results = |forward: fn(&BatchNorm, Tensor<2>) -> Tensor<2>| {
            let [gamma, beta] =
                ["scales", "shifts"].map(|name| Param::from_tensor(random(1, name).reshape([width])));
            let norm = BatchNorm { gamma, beta, ..BatchNormConfig::new(width).init(&device) };
            let input = (random(rows, "table") + 3.0).require_grad();
            let output = forward(&norm, input.clone());
            let gradients = (output.clone() * random(rows, "incoming")).backward();
            let [of_scales, of_shifts] =
                [&norm.gamma, &norm.beta].map(|weights| weights.grad(&gradients).unwrap().unsqueeze());
            let later = forward(&norm.valid(), random(rows, "later").inner());
            [output.inner(), input.grad(&gradients).unwrap(), of_scales, of_shifts, later].map(Dense::read)
        };
        for (at, (found, expected)) in
            results(ops::batch_norm).iter().zip(results(BatchNorm::forward)).enumerate()
        {
            assert_close(found, &expected, &format!("{backend}, {rows} rows, result {at}"));
        }
    }
}

#[test]
fn smoothness_is_the_mean_cosine_distance_of_all_pairs() {
    let table = Dense::random(9, 4, "table");
    let rows = Vec::from_iter(table.values.chunks(4));
    let distances = rows.iter().flat_map(|one| {
        rows.iter().map(move |other| 1.0 - dot(one, other) / (dot(one, one) * dot(other, other)).sqrt())
    });
    let found = smoothness(table.tensor(&Backend::default().device().unwrap()));
    assert!((found - distances.sum::<f64>() / 72.0).abs() < 1e-6);
}

/// Training leaves out the nodes that cannot reach the loss, and a large graph is labelled piece by piece.
#[test]
fn parts_of_a_graph_give_what_the_whole_gives() {
    let (graph, all) = (random_graph(300, 400), Vec::from_iter(0..300));
    let table = gnn_graph::Dense::new(Dense::random(300, 5, "features").floats(), 5).unwrap();
    let (features, labels) = (
        FeatureMatrix::Dense(table),
        Pattern::from_pairs((300, 3), (0..300).map(|node| (node, node % 3))).unwrap(),
    );
    let scaler = Scaler::fit(Scaling::Standard, &features);
    let typed = Multigraph::new(
        300,
        2,
        true,
        graph.pattern().pairs().filter(|(from, to)| from < to).map(|(from, to)| [from, to, from % 2]),
    )
    .unwrap();
    let (plain, typed) = (Nodes::new(&graph, &features, &scaler), Nodes::typed(&typed, &features, &scaler));
    let facts = Facts {
        nodes: 300,
        edges: 400,
        inputs: 5,
        scaling: Some(Scaling::Standard),
        classes: 3,
        examples: 10,
        relations: 4,
    };
    for architecture in Task::Nodes.architectures() {
        let settings = NetworkSettings::default().layers(3).epochs(3).dropout(0.0).residual(true);
        // A batch's moments depend on which nodes it has.
        let settings = if architecture.is_deep() { settings.norm(Norm::Layer) } else { settings };
        let nodes = if architecture == Architecture::Rgcn { &typed } else { &plain };
        let fit = |settings: &NetworkSettings, piece| {
            let config = ResolvedNetwork::new(Task::Nodes, architecture, settings, facts).unwrap();
            let examples = Examples::new(&labels, Targets::Single, &all[..10]);
            let run = Run::new(Seed::new(1));
            let model = fit_nodes(&config, nodes, examples, run).unwrap().0;
            let values = model
                .outputs_in_pieces_of(piece, nodes)
                .unwrap()
                .values()
                .iter()
                .map(|&value| value.into())
                .collect();
            Dense { values, width: 3 }
        };
        let narrowed = fit(&settings, usize::MAX);
        assert_close(&fit(&settings, 2000), &narrowed, &format!("{architecture}, in pieces"));
        // Edge dropout makes training take the whole graph, and this little drops nothing.
        if !matches!(architecture, Architecture::Mlp | Architecture::Rgcn) {
            assert_close(
                &fit(&settings.edge_dropout(1e-12), usize::MAX),
                &narrowed,
                &format!("{architecture}, whole"),
            );
        }
    }
}

#[test]
fn a_product_of_the_first_rows_and_its_gradients_are_those_of_the_definition() {
    let (table, weights) = (Dense::random(1030, 19, "table"), Dense::random(19, 3, "weights"));
    let first = |table: &Dense| Dense { width: 19, values: table.values[..1010 * 19].into() };
    check(
        "a product, by its table",
        &table,
        |table| ops::product(ops::first_rows(table.clone(), 1010), weights.tensor(&table.device())),
        |table| first(table).matmul(&weights),
        |incoming| {
            let mut gradient = incoming.matmul(&weights.transposed());
            gradient.values.resize(table.values.len(), 0.0);
            gradient
        },
    );
    check(
        "a product, by its weights",
        &weights,
        |weights| ops::product(table.tensor(&weights.device()), weights),
        |weights| table.matmul(weights),
        |incoming| table.transposed().matmul(incoming),
    );
}

#[test]
fn two_products_and_their_gradients_are_those_of_the_definition() {
    // More rows than a task has, and widths that fill no vector.
    let (tables, weights) = (
        [5, 19].map(|width| Dense::random(1010, width, "table")),
        [5, 19].map(|rows| Dense::random(rows, 7, "weights")),
    );
    for (own, other) in [(0, 1), (1, 0)] {
        let rest = tables[other].matmul(&weights[other]);
        let sum = |pair: [Tensor<2>; 2]| {
            let fixed = [&tables[other], &weights[other]].map(|table| table.tensor(&pair[0].device()));
            if own == 0 { ops::two_products(pair, fixed) } else { ops::two_products(fixed, pair) }
        };
        check(
            "two products, by a table",
            &tables[own],
            |table| sum([table.clone(), weights[own].tensor(&table.device())]),
            |table| table.matmul(&weights[own]).plus(1.0, &rest),
            |incoming| incoming.matmul(&weights[own].transposed()),
        );
        check(
            "two products, by weights",
            &weights[own],
            |weights| sum([tables[own].tensor(&weights.device()), weights]),
            |weights| tables[own].matmul(weights).plus(1.0, &rest),
            |incoming| tables[own].transposed().matmul(incoming),
        );
    }
}

#[test]
fn rgcn_adds_a_mean_for_each_type_and_direction_to_a_nodes_own_row() {
    let edges = [[0, 1, 0], [2, 1, 0], [2, 1, 1], [1, 3, 1], [3, 0, 0]];
    let (graph, input) =
        (Multigraph::new(5, 2, true, edges.into_iter()).unwrap(), Dense::random(5, 3, "features"));
    let features = FeatureMatrix::Dense(gnn_graph::Dense::new(input.floats(), 3).unwrap());
    let (scaler, labels) = (
        Scaler::fit(Scaling::None, &features),
        Pattern::from_pairs((5, 2), (0..5).map(|node| (node, node % 2))).unwrap(),
    );
    let (nodes, facts) = (
        Nodes::typed(&graph, &features, &scaler),
        Facts { nodes: 5, inputs: 3, classes: 2, relations: 4, ..Facts::default() },
    );
    let settings = NetworkSettings::default().layers(1).dim(4).norm(Norm::None).residual(false).epochs(2);
    let config = ResolvedNetwork::new(Task::Nodes, Architecture::Rgcn, &settings, facts).unwrap();
    let run = Run::new(Seed::new(1));
    let model =
        fit_nodes(&config, &nodes, Examples::new(&labels, Targets::Single, &[0, 1, 2]), run).unwrap().0;

    let (weights, read) = (model.weights().unwrap(), |values: &[f32], width| Dense {
        width,
        values: values.iter().map(|&value| value.into()).collect(),
    });
    let weight = |step: usize, name: &str| {
        let table = weights
            .iter()
            .find(|own| own.0.starts_with(&format!("steps.{step}.")) && own.0.ends_with(name))
            .unwrap()
            .1;
        read(table.values(), table.width())
    };
    let linear = |step, table: &Dense| {
        let mut result = table.matmul(&weight(step, "weight"));
        (0..5).for_each(|node| result.add_to_row(node, 1.0, &weight(step, "bias").values));
        result
    };
    let hidden = linear(0, &input);
    let mut sums = hidden.matmul(&weight(1, "own"));
    for (relation, values) in (0..).zip(weight(1, "neighbours").values.chunks(16)) {
        let messages = hidden.matmul(&Dense { width: 4, values: values.into() });
        let of_type = edges.iter().filter(|edge| edge[2] == relation % 2);
        let pairs =
            Vec::from_iter(of_type.map(|&[from, to, _]| if relation < 2 { (from, to) } else { (to, from) }));
        for &(from, to) in &pairs {
            sums.add_to_row(
                to,
                1.0 / pairs.iter().filter(|pair| pair.1 == to).count() as f64,
                messages.row(from),
            );
        }
    }
    sums.values.iter_mut().for_each(|value| *value = value.max(0.0));
    assert_close(&read(model.outputs(&nodes).unwrap().values(), 2), &linear(2, &sums), "rgcn");
}
