//! A new model from the layers: attention, then a convolution, then PageRank. It learns which side each member of
//! the karate club took, from the two leaders alone.

use gnn_data::{GraphData, GraphOptions, Labels, Source, TableOptions};
use gnn_graph::Seed;
use gnn_models::burn::optim::{AdamConfig, GradientsParams};
use gnn_models::burn::prelude::*;
use gnn_models::burn::{self, nn::loss::CrossEntropyLossConfig, tensor::activation::relu};
use gnn_models::layers::{Adjacency, Gat, Gcn, Init, Noise, PageRankPropagation};

#[derive(Module, Debug)]
struct Model {
    attention: Gat,
    convolution: Gcn,
    page_rank: PageRankPropagation,
}

impl Model {
    fn forward(&self, graph: &Adjacency, features: Tensor<2>, noise: &mut Noise) -> Tensor<2> {
        let hidden = relu(self.attention.forward(graph, features, noise));
        let logits = self.convolution.forward(graph, noise.dropout(hidden, 0.5));
        self.page_rank.forward(graph, logits, noise)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = Source::parse("@karate".as_ref())?;
    let club = GraphData::read(&source, &GraphOptions::default())?;
    let sides = Labels::read(&source, &TableOptions::default())?.of(club.ids())?;
    let (graph, nodes, seed) = (Adjacency::new(club.graph()), club.ids().len(), Seed::new(1));
    let device = Device::flex().autodiff();
    let features = Tensor::<2>::eye(nodes, &device);
    let leaders = ["0", "33"].map(|id| club.ids().index(id).expect("a member") as i32);
    let truth = Tensor::<1, Int>::from_ints(leaders.map(|node| sides.row(node as usize)[0] as i32), &device);
    let leaders = Tensor::<1, Int>::from_ints(leaders, &device);

    let init = &mut Init::new(seed, &device);
    let mut model = Model {
        attention: Gat::concatenating(nodes, 4, 4, init).dropout(0.2),
        convolution: Gcn::new(16, 2, init),
        page_rank: PageRankPropagation::new(0.2, 5),
    };
    let (mut adam, loss) = (AdamConfig::new().init(), CrossEntropyLossConfig::new().init(&device));
    for epoch in 0..100 {
        let logits = model.forward(&graph, features.clone(), &mut Noise::new(seed.at(epoch)));
        let gradients = loss.forward(logits.select(0, leaders.clone()), truth.clone()).backward();
        let gradients = GradientsParams::from_grads(gradients, &model);
        model = adam.step(0.01, model, gradients);
    }

    let predictions =
        model.valid().forward(&graph, features.inner(), &mut Noise::off()).argmax(1).into_data();
    let right = predictions.iter::<u32>().enumerate().filter(|&(node, side)| sides.row(node) == [side]);
    println!("{} of {nodes} members are on the right side", right.count());
    Ok(())
}
