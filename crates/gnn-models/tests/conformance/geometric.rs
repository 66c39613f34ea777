//! Each layer's output and gradients against PyTorch Geometric's, which `benches/tools/layer_fixture.py` recorded.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Gradients, Tensor, TensorData};
use gnn_graph::{Csr, EdgeList, FeatureMatrix, Graph, Parallel, Seed};
use gnn_models::layers::*;
use gnn_models::networks::{Architecture, Facts, NodeModel, Nodes, ResolvedNetwork, Scaler, Task};
use gnn_models::{NetworkSettings, Scaling, Weights};
use gnn_recommend::Table;
use serde::Deserialize;

use crate::cases::devices;

const NODES: usize = 7;
const INPUTS: usize = 4;
const OUTPUTS: usize = 3;

#[derive(Deserialize)]
struct Case {
    layer: String,
    directed: bool,
    ends: Vec<(u32, u32)>,
    weights: Vec<f32>,
    /// The input, then the layer's weights.
    leaves: Vec<Vec<f32>>,
    output: Vec<f32>,
    incoming: Vec<f32>,
    gradients: Vec<Vec<f32>>,
}

fn cases() -> impl Iterator<Item = Case> {
    include_str!("geometric.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().as_slice().unwrap().to_vec()
}

struct Load<'a>(std::slice::Iter<'a, Vec<f32>>);

impl ModuleMapper for Load<'_> {
    fn map_float<const D: usize>(&mut self, weights: Param<Tensor<D>>) -> Param<Tensor<D>> {
        if !weights.is_require_grad() {
            return weights;
        }
        let data = TensorData::new(self.0.next().unwrap().clone(), weights.dims());
        weights.map(|old| Tensor::from_data(data, &old.device()).require_grad())
    }
}

struct Collect(Gradients, Vec<Vec<f32>>);

impl ModuleVisitor for Collect {
    fn visit_float<const D: usize>(&mut self, weights: &Param<Tensor<D>>) {
        if weights.is_require_grad() {
            let zeros = || vec![0.0; weights.shape().num_elements()];
            self.1.push(weights.val().grad(&self.0).map_or_else(zeros, values));
        }
    }
}

impl Case {
    fn graph(&self) -> Graph {
        let mut edges = if self.directed { EdgeList::directed() } else { EdgeList::undirected() };
        edges.include_nodes(NODES);
        for (at, &(from, to)) in self.ends.iter().enumerate() {
            edges.push_weighted(from, to, self.weights.get(at).copied().unwrap_or(1.0)).unwrap();
        }
        edges.to_graph(Parallel::Once).unwrap()
    }

    fn assert_equal(&self, found: &[Vec<f32>], expected: &[Vec<f32>], what: &str) {
        let is_close = |(found, expected): (&Vec<f32>, &Vec<f32>)| {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4)
        };
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(is_close),
            "{}, {what}: {found:?}, not {expected:?}",
            self.layer
        );
    }

    fn check<M: Module>(&self, device: &Device, layer: M, forward: impl Fn(&M, Tensor<2>) -> Tensor<2>) {
        let layer = layer.map(&mut Load(self.leaves[1..].iter()));
        let table = |values: &[f32], shape: [usize; 2]| {
            Tensor::<2>::from_data(TensorData::new(values.to_vec(), shape), device)
        };
        let input = table(&self.leaves[0], [NODES, INPUTS]).require_grad();
        let output = forward(&layer, input.clone());
        let what = format!("{device:?}");
        self.assert_equal(&[values(output.clone())], std::slice::from_ref(&self.output), &what);
        let gradients = (table(&self.incoming, output.dims()) * output).sum().backward();
        let of_input = input.grad(&gradients).map(values);
        let skipped = usize::from(of_input.is_none());
        let mut found = Collect(gradients, Vec::from_iter(of_input));
        layer.visit(&mut found);
        self.assert_equal(&found.1, &self.gradients[skipped..], &format!("gradients on {what}"));
    }

    /// With the input as sparse rows, and as a tensor.
    fn check_both<M: Module>(&self, device: &Device, layer: M, forward: impl Fn(&M, Input) -> Tensor<2>) {
        let rows = self.leaves[0].chunks(INPUTS).map(|row| (0..).zip(row.iter().copied()));
        let sparse = Input::from(Csr::from_rows(INPUTS, rows));
        self.check(device, layer.clone(), |layer, _| forward(layer, sparse.clone()));
        self.check(device, layer, |layer, input| forward(layer, input.into()));
    }

    fn check_layer(&self, device: &Device) {
        let (graph, init) = (&Adjacency::new(&self.graph()), &mut Init::new(Seed::new(1), device));
        fn named<T: serde::de::DeserializeOwned>(name: &str) -> T {
            serde_json::from_value(name.into()).unwrap()
        }
        let no_weights = PageRankPropagation::new(0.1, 10);
        match Vec::from_iter(self.layer.split(' '))[..] {
            ["gcn", kind] => {
                let layer = Gcn::new(INPUTS, OUTPUTS, init).aggregation(named(kind));
                self.check_both(device, layer, |layer, input| layer.forward(graph, input));
            }
            ["gat", kind, heads] => {
                let new = if kind == "averaging" { Gat::averaging } else { Gat::concatenating };
                let layer = new(INPUTS, OUTPUTS, heads.parse().unwrap(), init).dropout(0.5);
                self.check_both(device, layer, |layer, input| match kind {
                    "attention" => layer.attention(graph, input).weights(),
                    _ => layer.forward(graph, input, &mut Noise::off()),
                });
            }
            ["sage"] => self.check_both(device, Sage::new(INPUTS, OUTPUTS, init), |layer, input| {
                layer.forward(graph, input)
            }),
            ["gin"] => self.check_both(device, Gin::new(INPUTS, OUTPUTS, init), |layer, input| {
                layer.forward(graph, input)
            }),
            ["chebyshev"] => {
                self.check_both(device, Chebyshev::new(INPUTS, OUTPUTS, 3, init), |layer, input| {
                    layer.forward(graph, input)
                })
            }
            [name @ ("appnp" | "ppnp")] => {
                let layer = if name == "ppnp" { PageRankPropagation::exact(0.1) } else { no_weights };
                self.check(device, layer, |layer, input| layer.forward(graph, input, &mut Noise::off()));
            }
            ["pair", "norm"] => self.check(device, no_weights, |_, input| pair_norm(input)),
            ["pool", kind] => {
                self.check(device, no_weights, |_, input| Segments::new(&[4, 1, 2]).pool(named(kind), input))
            }
            _ => panic!("no layer is called {}", self.layer),
        }
    }
}

#[test]
fn layers_equal_pytorch_geometric() {
    for (_, device) in devices() {
        let layers = cases().filter(|case| case.layer != "gcnii");
        assert_eq!(layers.inspect(|case| case.check_layer(&device.clone().autodiff())).count(), 18);
    }
}

#[test]
fn a_gcnii_network_equals_pytorch_geometric() {
    let case = cases().find(|case| case.layer == "gcnii").unwrap();
    let facts = Facts { nodes: NODES, inputs: INPUTS, classes: OUTPUTS, ..Facts::default() };
    let settings = NetworkSettings::default().dim(5).layers(2);
    let config = ResolvedNetwork::new(Task::Nodes, Architecture::Gcnii, &settings, facts).unwrap();
    let names = [
        "0.layer.Linear.weight",
        "0.layer.Linear.bias",
        "1.layer.Gcnii.weight",
        "2.layer.Gcnii.weight",
        "3.layer.Linear.weight",
        "3.layer.Linear.bias",
    ];
    let table = |((name, values), width): ((&str, &Vec<f32>), usize)| {
        (format!("steps.{name}"), Table::new(values.clone(), values.len() / width, width).unwrap())
    };
    let weights =
        Weights::from_iter(names.into_iter().zip(&case.leaves[1..]).zip([5, 5, 5, 5, 3, 3]).map(table));
    let features = FeatureMatrix::Dense(gnn_graph::Dense::new(case.leaves[0].clone(), INPUTS).unwrap());
    let (graph, scaler) = (case.graph(), Scaler::fit(Scaling::None, &features));
    for (backend, _) in devices() {
        let model = NodeModel::restore(&config, &weights, backend).unwrap();
        let found = model.outputs(&Nodes::new(&graph, &features, &scaler)).unwrap();
        case.assert_equal(
            &[found.values().to_vec()],
            std::slice::from_ref(&case.output),
            &backend.to_string(),
        );
    }
}

#[test]
fn attention_names_its_edges_in_the_order_of_its_weights() {
    let (case, device) = (cases().next().unwrap(), Device::flex());
    let layer = Gat::concatenating(1, 1, 1, &mut Init::new(Seed::new(1), &device));
    let attention = layer.attention(&Adjacency::new(&case.graph()), Tensor::<2>::ones([NODES, 1], &device));
    let found = Vec::from_iter(attention.edges().zip(values(attention.weights())).take(5));
    assert_eq!(Vec::from_iter(found.iter().map(|edge| edge.0)), [(0, 0), (3, 0), (4, 0), (0, 1), (1, 1)]);
    assert!(
        found.iter().zip([3.0, 3.0, 3.0, 2.0, 2.0]).all(|(edge, heard)| (edge.1 * heard - 1.0).abs() < 1e-5)
    );
}
