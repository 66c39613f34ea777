//! A network from features to a row for each node, as a list of steps.

use burn::module::{Module, Param};
use burn::nn::{BatchNorm, BatchNormConfig};
use burn::tensor::Tensor;
use gnn_kernels::Pointwise;

use super::field::ReceptiveField;
use super::label_input::Shown;
use super::settings::Design;
use super::{Architecture, Norm, Redraw, ResolvedNetwork, Scaling, Task};
use crate::layers::{
    Adjacency, Block, Chebyshev, Custom, Gat, Gcn, Gin, Init, Input, Linear, Noise, PageRankPropagation,
    Sage, layer_norm, pair_norm, relu,
};
use crate::ops::{self, first_rows};

/// GCNII's convolution (Chen et al., 2020): ((1 − α) Â H + α H₀) ((1 − β) I + β W).
#[derive(Module, Debug)]
pub(super) struct Gcnii {
    weight: Param<Tensor<2>>,
    hop: PageRankPropagation,
    beta: f64,
}

#[derive(Module, Debug)]
#[allow(clippy::large_enum_variant)]
pub(super) enum Layer {
    Linear(Linear),
    Gcn(Gcn),
    Gat(Gat),
    Chebyshev(Chebyshev),
    Sage(Sage),
    Gin(Gin),
    Gcnii(Gcnii),
    Block(Block),
    Custom(Custom),
    /// One round of APPNP.
    Hop(PageRankPropagation),
    Limit(PageRankPropagation),
}

/// Dropout and a layer; a hidden step goes on to normalisation, the activation and the residual link.
#[derive(Module, Debug)]
pub(super) struct Step {
    layer: Layer,
    norm: Option<BatchNorm>,
    /// Fits the input's width to a residual link.
    shortcut: Option<Linear>,
    is_hidden: bool,
    /// Rounds of message passing.
    pub rounds: usize,
}

#[derive(Module, Debug)]
pub(super) struct Network {
    pub steps: Vec<Step>,
    /// Embeds the labels that it reads.
    labels: Option<Linear>,
    pub outputs: usize,
    #[module(skip)]
    pub architecture: Architecture,
    #[module(skip)]
    pub design: Design,
}

impl Network {
    pub fn new(config: &ResolvedNetwork, init: &mut Init) -> Self {
        use Architecture as A;
        let ResolvedNetwork { task, architecture, inputs, outputs, relations, .. } = *config;
        let mut design = config.settings.filled();
        if task == Task::Graphs {
            // GIN's dropout falls on the logits instead.
            design.dropout = 0.0;
        }
        // The published networks have no biases, and need none while every row of features sums to 1.
        let bias = task == Task::Nodes && design.scaling != Scaling::Rows;
        let Design { layers, alpha, order, .. } = design;
        let count = if architecture == A::Gcnii || architecture.is_deep() { layers + 2 } else { layers };
        let step = |at: usize| {
            let is_hidden = task == Task::Graphs || at + 1 < count;
            let (from, to) = (
                if at == 0 { inputs } else { design.width() },
                if is_hidden { design.width() } else { outputs },
            );
            let (layer, rounds) = match architecture {
                A::Mlp => (Layer::Linear(Linear::new(from, to, init).bias(bias)), 0),
                A::Gcn => {
                    (Layer::Gcn(Gcn::new(from, to, init).aggregation(design.aggregation).bias(bias)), 1)
                }
                A::Gat if is_hidden => (
                    Layer::Gat(
                        Gat::concatenating(from, design.dim, design.heads.max(1), init)
                            .dropout(design.dropout),
                    ),
                    1,
                ),
                A::Gat => (
                    Layer::Gat(
                        Gat::averaging(from, to, design.output_heads.max(1), init).dropout(design.dropout),
                    ),
                    1,
                ),
                A::Cheb => (Layer::Chebyshev(Chebyshev::new(from, to, order, init).bias(bias)), order),
                A::Sage => (Layer::Sage(Sage::new(from, to, init)), 1),
                A::Gin => (Layer::Gin(Gin::new(from, to, init)), 1),
                A::Custom(kind) => (Layer::Custom(Custom::new(kind, from, to, init)), 1),
                A::Gcnii if at > 0 && is_hidden => {
                    let (hop, beta) =
                        (PageRankPropagation::new(alpha, 1), (design.lambda / at as f64).ln_1p());
                    (Layer::Gcnii(Gcnii { weight: init.weight(to, to), hop, beta }), 1)
                }
                A::Deep | A::Rgcn if at > 0 && is_hidden => {
                    (Layer::Block(Block::new(to, relations.max(1), design.aggregation, init)), 1)
                }
                A::Gcnii | A::Appnp | A::Ppnp | A::Deep | A::Rgcn => {
                    (Layer::Linear(Linear::new(from, to, init)), 0)
                }
            };
            // A deep network's first map only fits the features to its width.
            let is_hidden = is_hidden && !(architecture.is_deep() && at == 0);
            let norm = (task == Task::Graphs || (is_hidden && design.norm == Norm::Batch))
                .then(|| BatchNormConfig::new(to).init(&init.device));
            let shortcut =
                (design.residual && is_hidden && at == 0).then(|| Linear::new(from, to, init).bias(false));
            Step { layer, norm, shortcut, is_hidden, rounds }
        };
        let mut steps: Vec<Step> = (0..count).map(step).collect();
        let bare = |layer, rounds| Step { layer, norm: None, shortcut: None, is_hidden: false, rounds };
        let hop = |_| bare(Layer::Hop(PageRankPropagation::new(alpha, 1).dropout(design.dropout)), 1);
        steps.extend((0..design.hops).map(hop));
        if architecture == A::Ppnp {
            steps.push(bare(
                Layer::Limit(PageRankPropagation::exact(alpha.max(0.01))),
                design.reach(architecture),
            ));
        }
        let labels = design.label_input.then(|| Linear::new(outputs + 1, design.width(), init).bias(false));
        Self { steps, labels, outputs, architecture, design }
    }

    /// Rounds of message passing in all.
    pub fn rounds(&self) -> usize {
        self.steps.iter().map(|step| step.rounds).sum()
    }

    /// Whether each step can leave out the nodes that no later step needs.
    pub fn narrows(&self) -> bool {
        !self.design.pair_norm && !matches!(self.architecture, Architecture::Cheb | Architecture::Ppnp)
    }

    /// The step whose result stands for a node: the last hidden one, unless propagation comes after the logits.
    pub fn embedding_step(&self) -> usize {
        let last = self.steps.len() - 1;
        last - usize::from(last > 0 && self.steps[last - 1].is_hidden)
    }

    /// The L2 penalty for the weights under this path.
    pub fn l2(&self) -> impl Fn(&[String]) -> f32 + use<> {
        let (Design { l2, convolution_l2, .. }, architecture) = (self.design.clone(), self.architecture);
        let only_first = matches!(architecture, Architecture::Gcn | Architecture::Cheb | Architecture::Mlp);
        move |path| match path {
            [steps, at, ..] if only_first && steps == "steps" && at != "0" => 0.0,
            _ if path.iter().any(|name| name == "Gcnii") => convolution_l2 as f32,
            _ => l2 as f32,
        }
    }

    /// A row for each of the field's centres. `watch` sees each step's result.
    pub fn forward(
        &self,
        field: &ReceptiveField,
        mut input: Input,
        mut shown: Option<Shown>,
        noise: &mut Noise,
        watch: &mut dyn FnMut(&Tensor<2>),
    ) -> Tensor<2> {
        let Design { node_dropout, edge_dropout, edge_dropout_per, .. } = self.design;
        // Copies of these repeat one draw, so all rounds lose the same nodes or edges.
        let (of_nodes, mut of_edges) = (noise.fork(), noise.fork());
        let (mut following, mut restart, mut thinned) =
            (self.rounds(), None, None::<(&Adjacency, Adjacency)>);
        for step in &self.steps {
            following -= step.rounds;
            let whole = (step.rounds > 0).then(|| field.round(following));
            if let Some(whole) = whole {
                let is_known = thinned.as_ref().is_some_and(|(known, _)| std::ptr::eq(*known, whole));
                if !is_known || edge_dropout_per == Redraw::Layer {
                    let mut draw =
                        if edge_dropout_per == Redraw::Layer { of_edges.fork() } else { of_edges.clone() };
                    let kept = whole
                        .drop_nodes(node_dropout, &mut of_nodes.clone())
                        .drop_edges(edge_dropout, &mut draw);
                    thinned = Some((whole, kept));
                }
            }
            let output = self.step(step, thinned.as_ref().map(|(_, kept)| kept), input, &mut restart, noise);
            let output = self.with_labels(output, shown.take(), &field.nodes);
            watch(&output);
            input = output.into();
        }
        first_rows(input.dense().expect("a network has a step"), field.centres)
    }

    /// The first step's `output` for these nodes, with the embeddings of any labels that are shown.
    pub fn with_labels(&self, output: Tensor<2>, shown: Option<Shown>, nodes: &[u32]) -> Tensor<2> {
        match self.labels.as_ref().zip(shown) {
            Some((embedding, shown)) => output + embedding.forward(shown.rows(nodes)),
            None => output,
        }
    }

    /// `restart` keeps α times the input of the first step that returns to it.
    pub fn step(
        &self,
        step: &Step,
        adjacency: Option<&Adjacency>,
        input: Input,
        restart: &mut Option<Tensor<2>>,
        noise: &mut Noise,
    ) -> Tensor<2> {
        let graph = || adjacency.expect("a step that passes messages has an adjacency");
        let dense = |input: &Input| input.dense().expect("only the first step has sparse input");
        let mut hop = |hop: &PageRankPropagation, current, noise: &mut Noise| {
            hop.hop(
                graph(),
                current,
                restart.get_or_insert_with(|| hop.restart(dense(&input))).clone(),
                noise,
            )
        };
        let has_weights = !matches!(step.layer, Layer::Hop(_) | Layer::Limit(_));
        let keeps_features = self.architecture.is_deep() && std::ptr::eq(step, &self.steps[0]);
        let dropped = if has_weights && !keeps_features {
            input.clone().dropout(self.design.dropout, noise)
        } else {
            input.clone()
        };
        let mut output = match &step.layer {
            Layer::Linear(layer) => layer.forward(dropped.clone()),
            Layer::Gcn(layer) => layer.forward(graph(), dropped.clone()),
            Layer::Gat(layer) => layer.forward(graph(), dropped.clone(), noise),
            Layer::Chebyshev(layer) => layer.forward(graph(), dropped.clone()),
            Layer::Sage(layer) => layer.forward(graph(), dropped.clone()),
            Layer::Gin(layer) => layer.forward(graph(), dropped.clone()),
            Layer::Block(layer) => layer.forward(graph(), dense(&dropped)),
            Layer::Custom(layer) => layer.forward(graph(), dropped.clone(), noise),
            Layer::Gcnii(Gcnii { weight, hop: round, beta }) => {
                let identity = Tensor::<2>::eye(weight.dims()[0], &weight.device());
                hop(round, dense(&dropped), noise).matmul(identity * (1.0 - beta) + weight.val() * *beta)
            }
            Layer::Hop(round) => hop(round, dense(&dropped), noise),
            Layer::Limit(layer) => layer.forward(graph(), dense(&dropped), noise),
        };
        if !step.is_hidden {
            return output;
        }
        output = step.norm.iter().fold(output, |output, norm| ops::batch_norm(norm, output));
        if self.design.norm == Norm::Layer {
            output = layer_norm(output);
        }
        if self.design.pair_norm {
            output = pair_norm(output);
        }
        output = if self.architecture == Architecture::Gat {
            ops::pointwise(Pointwise::Elu, output)
        } else {
            relu(output)
        };
        if !self.design.residual {
            return output;
        }
        let rows = output.dims()[0];
        match &step.shortcut {
            Some(shortcut) => output + first_rows(shortcut.forward(dropped), rows),
            None if self.design.norm != Norm::None => output + first_rows(dense(&input), rows),
            // At full size the branches would add up to an exponential growth with depth.
            None => output / self.design.layers as f64 + first_rows(dense(&input), rows),
        }
    }
}
