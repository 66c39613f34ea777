//! The training loop of every network.

use std::collections::VecDeque;

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use gnn_graph::{Deadline, Seed, Watch};
use gnn_kernels::{AdamStep, BufferReuse};
use rayon::prelude::*;

use super::settings::Design;
use crate::layers::{Init, Noise};
use crate::training::{Adam, to_table};
use crate::{Backend, Error};

/// How often an annealed training is validated.
const ANNEALED_LOOKS: usize = 40;

/// Where and from what a network is trained.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    /// The source of every random choice.
    pub seed: Seed,
    /// Where the tensors live.
    pub backend: Backend,
    /// The training is given up unless its quality on validation has reached this after a third of its epochs.
    pub bar: Option<f64>,
    /// The training ends then, after at least one step. An annealed learning rate reaches zero by then.
    pub deadline: Deadline,
    /// Told after each step what share of the most epochs is done. An error ends the training.
    pub progress: &'a (dyn Fn(f64) -> Result<(), gnn_graph::Error> + Sync),
    /// Called if the deadline cuts the training short.
    pub shortened: &'a (dyn Fn() + Sync),
}

/// How a training went.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The epochs that were run.
    pub epochs: usize,
    /// Their steps.
    pub steps: usize,
    /// The epoch, from 1, whose weights were kept.
    pub best_epoch: usize,
    /// The accuracy or AUC on validation there.
    pub validation: Option<f64>,
    /// Whether it was given up for missing the [bar](Run::bar).
    pub dropped: bool,
    /// Each epoch's mean training loss.
    pub losses: Vec<f64>,
    /// Each epoch's loss on validation, and its accuracy or AUC there; empty without validation.
    pub scores: Vec<[f64; 2]>,
}

/// How a network does on validation data.
#[derive(Clone, Copy)]
pub(super) struct ValidationScore {
    /// The epoch with the lowest is kept.
    pub loss: f64,
    /// A rise in this also resets the patience.
    pub quality: f64,
}

impl From<[f64; 2]> for ValidationScore {
    fn from([loss, quality]: [f64; 2]) -> Self {
        Self { loss, quality }
    }
}

/// What a task supplies.
pub(super) trait TrainingTask<M>: Sync {
    type Batch: Send;

    /// The steps in an epoch.
    fn steps(&self) -> usize;

    /// What to learn from at a step, with the examples in this order for the epoch.
    fn batch(&self, order: &[u32], step: usize, seed: Seed) -> Result<Self::Batch, Error>;

    fn order(&self, seed: Seed) -> Vec<u32>;

    /// Whether the next batches may be drawn during a step. An epoch must then be one step, and a batch must have no tensors, since
    /// burn holds a lock during a backward pass.
    fn draws_beside_a_step(&self) -> bool {
        false
    }

    fn loss(&self, model: &M, batch: Self::Batch, noise: &mut Noise) -> Tensor<1>;

    /// `None` without validation data.
    fn validate(&self, model: &M) -> Result<Option<ValidationScore>, Error>;

    /// The share of the learning rate that an epoch uses.
    fn rate(&self, _epoch: usize) -> f64 {
        1.0
    }
}

impl<'a> Run<'a> {
    /// One on the default backend, without a bar or a deadline, to which nobody listens.
    pub fn new(seed: Seed) -> Self {
        Self {
            seed,
            backend: Backend::default(),
            bar: None,
            deadline: Deadline::default(),
            progress: &|_| Ok(()),
            shortened: &|| {},
        }
    }

    /// Its deadline and progress, for a learner that is no network.
    pub fn watch(&self) -> Watch<'a> {
        Watch { deadline: self.deadline, progress: self.progress, shortened: self.shortened }
    }

    pub(super) fn init(&self) -> Result<(Init, Device), Error> {
        let device = self.backend.device()?.autodiff();
        Ok((Init::new(self.seed.named("weights"), &device), device))
    }

    /// The model of the best epoch, without autodiff.
    pub(super) fn fit<M: Module>(
        &self,
        mut model: M,
        design: &Design,
        l2: &dyn Fn(&[String]) -> f32,
        task: &impl TrainingTask<M>,
    ) -> Result<(M, History), Error> {
        // Once glibc has freed a block this large, it keeps smaller ones instead of faulting them in at every step.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 24)));
        let (_reuse, mut adam, mut history) = (BufferReuse::start(), Adam::default(), History::default());
        let (mut best, mut records, mut last_gain) =
            (None, ValidationScore { loss: f64::INFINITY, quality: f64::NEG_INFINITY }, 0);
        let (seeds, epochs, threads) =
            (self.seed.named("epochs"), design.epochs, rayon::current_num_threads());
        let seed_of = |epoch: usize| seeds.at(epoch as u64);
        // Drawing a batch is serial work, so a few are drawn side by side: an epoch's, or those of epochs with one step.
        let draw = |order: &[u32], epoch: usize, step: usize, threads: usize| -> VecDeque<_> {
            let few = threads.min(4);
            let of_step = |step: usize| task.batch(order, step, seed_of(epoch).at(step as u64));
            let of_epoch = |at: usize| task.batch(&task.order(seed_of(at)), 0, seed_of(at).at(0));
            match task.steps() {
                1 => (epoch..=epochs.min(epoch + few - 1)).into_par_iter().map(of_epoch).collect(),
                steps => (step..steps.min(step + few)).into_par_iter().map(of_step).collect(),
            }
        };
        let (mut drawn, mut score, deadline) = (VecDeque::new(), None, self.deadline.from_now());
        let (all_steps, mut last_look) = (epochs * task.steps(), 0.0);
        for epoch in 1..=design.epochs {
            let (seed, lr) = (seed_of(epoch), (design.lr * task.rate(epoch)) as f32);
            let (order, mut losses, steps_before) = (task.order(seed), None::<Tensor<1>>, history.steps);
            for step in 0..task.steps() {
                let done = ((history.steps as f32 + 0.5) / all_steps as f32).max(deadline.used() as f32);
                let lr = if design.anneal { lr * one_cycle(done) } else { lr };
                if drawn.is_empty() {
                    drawn = draw(&order, epoch, step, threads);
                }
                let batch = drawn.pop_front().expect("it was just filled")?;
                let loss;
                (model, loss) = rayon::in_place_scope(|scope| {
                    if drawn.is_empty() && task.draws_beside_a_step() && threads > 1 {
                        scope.spawn(|_| drawn = draw(&order, epoch + 1, 0, threads / 2));
                    }
                    let loss = task.loss(&model, batch, &mut Noise::new(seed.at(step as u64).named("noise")));
                    (adam.step_with_l2(model, loss.backward(), lr, AdamStep::USUAL_DECAYS, l2), loss)
                });
                losses = Some(losses.into_iter().fold(loss.inner(), |sum, earlier| sum + earlier));
                history.steps += 1;
                (self.progress)((history.steps as f64 / all_steps as f64).max(deadline.used()))?;
                if self.deadline.has_passed() {
                    break;
                }
            }
            history.epochs = epoch;
            let is_last = history.steps == all_steps || self.watch().is_out_of_time();
            let loss = losses.map(to_table).transpose()?.map_or(0.0, |sum| sum.values()[0]);
            let current = model.valid();
            // An annealed training is long and ends at rest, so a few looks find its best epoch.
            let period = if design.anneal { design.epochs.div_ceil(ANNEALED_LOOKS) } else { 1 };
            let is_due = (deadline.used() - last_look) * ANNEALED_LOOKS as f64 > 1.0;
            let is_validated = (epoch - 1) % period == 0 || is_due || is_last;
            if is_validated {
                (score, last_look) = (task.validate(&current)?, deadline.used());
            }
            if !loss.is_finite() || score.is_some_and(|score| !score.loss.is_finite()) {
                return Err(Error::Diverged { epoch: epoch as u64, loss, lr: design.lr });
            }
            history.losses.push(f64::from(loss) / (history.steps - steps_before) as f64);
            history.scores.extend(score.map(|score| [score.loss, score.quality]));
            if score.map_or(is_last, |score| score.loss < records.loss) {
                (best, history.best_epoch, history.validation) =
                    (Some(current), epoch, score.map(|score| score.quality));
            }
            if is_last {
                break;
            }
            let Some(ValidationScore { loss, quality }) = score else { continue };
            if loss < records.loss || quality > records.quality {
                last_gain = epoch;
            }
            records = ValidationScore { loss: loss.min(records.loss), quality: quality.max(records.quality) };
            history.dropped = (3 * epoch >= epochs || 3.0 * deadline.used() >= 1.0)
                && self.bar.is_some_and(|bar| records.quality < bar);
            if history.dropped && 3 * epoch < epochs {
                (self.shortened)();
            }
            if history.dropped
                || (is_validated
                    && design.patience > 0
                    && epoch - last_gain >= design.patience.max(2 * period - 1))
            {
                break;
            }
        }
        Ok((best.expect("there is an epoch"), history))
    }
}

/// The share of the learning rate with this share of the training `done`: it rises for a tenth, and then falls to zero along half a cosine.
fn one_cycle(done: f32) -> f32 {
    (10.0 * done).min(0.5 + 0.5 * (std::f32::consts::PI * done).cos())
}

/// The examples of a step, where the steps share `order` evenly.
pub(super) fn share_of(order: &[u32], step: usize, steps: usize) -> &[u32] {
    &order[step * order.len() / steps..(step + 1) * order.len() / steps]
}

pub(super) fn shuffled(mut order: Vec<u32>, seed: Seed) -> Vec<u32> {
    rand::seq::SliceRandom::shuffle(&mut order[..], &mut seed.random());
    order
}
