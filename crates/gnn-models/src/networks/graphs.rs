//! Learning the labels of whole graphs.

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use gnn_graph::{FeatureMatrix, Graph, Pattern, Seed};

use super::field::{Incoming, ReceptiveField};
use super::fit::{TrainingTask, ValidationScore, shuffled};
use super::network::Network;
use super::targets::{loss, truth};
use super::{Examples, History, ResolvedNetwork, Run, Scaler, Task};
use crate::layers::{Init, Input, Linear, Noise, Segments};
use crate::training::{export, import, to_table};
use crate::{Backend, Error, Weights};

/// GIN's authors count this many batches as an epoch, and halve the learning rate after as many epochs.
pub(super) const PERIOD: usize = 50;
/// Graphs that are labelled in one pass.
const LABELLED_TOGETHER: usize = 256;

/// Many graphs, held as the parts of one.
pub struct Graphs<'a> {
    incoming: Incoming<'a>,
    members: &'a Pattern,
    features: &'a FeatureMatrix,
    scaler: &'a Scaler,
}

struct Batch {
    field: ReceptiveField,
    input: Input,
    segments: Segments,
}

impl<'a> Graphs<'a> {
    /// `members` has the nodes of each graph, at least one. No edge may join two graphs.
    pub fn new(
        union: &'a Graph,
        members: &'a Pattern,
        features: &'a FeatureMatrix,
        scaler: &'a Scaler,
    ) -> Self {
        Self { incoming: Incoming::new(union), members, features, scaler }
    }

    fn batch(&self, graphs: &[u32], device: &Device) -> Batch {
        let members = graphs.iter().map(|&graph| self.members.row(graph as usize));
        let field = self.incoming.closed(&Vec::from_iter(members.clone().flatten().copied()));
        let input = self.scaler.rows(self.features, &field.nodes, device);
        Batch { field, input, segments: Segments::new(&Vec::from_iter(members.map(<[u32]>::len))) }
    }
}

/// GIN's classifier, for any layer: the input and each round are pooled and classified, and the logits add up.
#[derive(Module, Debug)]
struct Classifier {
    network: Network,
    heads: Vec<Linear>,
    dropout: f64,
}

impl Classifier {
    fn new(config: &ResolvedNetwork, init: &mut Init) -> Self {
        let (network, design) = (Network::new(config, init), config.settings.filled());
        let head = |level| {
            Linear::new(if level == 0 { config.inputs } else { design.width() }, config.outputs, init)
        };
        Self { network, heads: (0..=design.layers).map(head).collect(), dropout: design.dropout }
    }

    fn forward(
        &self,
        Batch { field, input, segments }: &Batch,
        noise: &mut Noise,
        device: &Device,
    ) -> Tensor<2> {
        let pool = |table: Tensor<2>| segments.pool(self.network.design.readout, table);
        let mut levels = vec![pool(input.to_dense(device))];
        self.network
            .forward(field, input.clone(), None, noise, &mut |table| levels.push(pool(table.clone())));
        let logits = levels
            .into_iter()
            .zip(&self.heads)
            .map(|(level, head)| noise.dropout(head.forward(level), self.dropout));
        logits.reduce(|sum, logits| sum + logits).expect("the input is a level")
    }

    fn logits(
        &self,
        batches: impl Iterator<Item = impl std::borrow::Borrow<Batch>>,
        device: &Device,
    ) -> Result<Vec<f32>, Error> {
        let mut logits = Vec::new();
        for batch in batches {
            logits.extend_from_slice(
                to_table(self.forward(batch.borrow(), &mut Noise::off(), device))?.values(),
            );
        }
        Ok(logits)
    }
}

struct GraphLesson<'a> {
    graphs: &'a Graphs<'a>,
    examples: Examples<'a>,
    batch: usize,
    valid: Vec<Batch>,
    device: Device,
}

impl TrainingTask<Classifier> for GraphLesson<'_> {
    type Batch = (Batch, Tensor<2>);

    fn steps(&self) -> usize {
        (self.examples.train.len() / self.batch).max(PERIOD)
    }

    /// Whole batches from as many shuffles as an epoch needs.
    fn order(&self, seed: Seed) -> Vec<u32> {
        let (train, seed) = (self.examples.train, seed.named("order"));
        let pass = |at| {
            shuffled(train.to_vec(), seed.at(at)).into_iter().take(train.len() / self.batch * self.batch)
        };
        (0..).flat_map(pass).take(self.steps() * self.batch).collect()
    }

    fn batch(&self, order: &[u32], step: usize, _: Seed) -> Result<Self::Batch, Error> {
        let members = &order[step * self.batch..][..self.batch];
        Ok((self.graphs.batch(members, &self.device), truth(&self.examples, members, &self.device)))
    }

    fn loss(&self, model: &Classifier, (batch, truth): Self::Batch, noise: &mut Noise) -> Tensor<1> {
        loss(self.examples.targets, model.forward(&batch, noise, &self.device), truth)
    }

    fn validate(&self, model: &Classifier) -> Result<Option<ValidationScore>, Error> {
        let logits = model.logits(self.valid.iter(), &self.device.clone().inner())?;
        Ok((!logits.is_empty()).then(|| self.examples.score(self.examples.valid, &logits).into()))
    }

    fn rate(&self, epoch: usize) -> f64 {
        0.5f64.powi(((epoch - 1) / PERIOD) as i32)
    }
}

/// A trained classifier of graphs.
pub struct GraphModel {
    classifier: Classifier,
    device: Device,
}

impl GraphModel {
    /// Trains on the labels of some graphs, of which there must be one.
    pub fn fit(
        config: &ResolvedNetwork,
        graphs: &Graphs,
        examples: Examples,
        run: Run,
    ) -> Result<(Self, History), Error> {
        let ((mut init, device), design) = (run.init()?, config.settings.filled());
        let batch =
            if design.batch == 0 { examples.train.len() } else { design.batch.min(examples.train.len()) };
        let valid = examples
            .valid
            .chunks(LABELLED_TOGETHER)
            .map(|some| graphs.batch(some, &device.clone().inner()))
            .collect();
        let task = GraphLesson { graphs, examples, batch, valid, device };
        let (classifier, history) =
            run.fit(Classifier::new(config, &mut init), &design, &|_| design.l2 as f32, &task)?;
        Ok((Self { classifier, device: task.device.inner() }, history))
    }

    /// The classifier of these weights.
    pub fn restore(config: &ResolvedNetwork, weights: &Weights, backend: Backend) -> Result<Self, Error> {
        config.check_stored(&[Task::Graphs])?;
        let device = backend.device()?;
        let classifier = import(Classifier::new(config, &mut Init::new(Seed::new(0), &device)), weights)?;
        Ok(Self { classifier, device })
    }

    /// Its weights, by name.
    pub fn weights(&self) -> Result<Weights, Error> {
        export(&self.classifier)
    }

    /// The logits of these graphs, one after another.
    pub fn logits(&self, graphs: &Graphs, members: &[u32]) -> Result<Vec<f32>, Error> {
        self.classifier.logits(
            members.chunks(LABELLED_TOGETHER).map(|some| graphs.batch(some, &self.device)),
            &self.device,
        )
    }
}
