//! The training loop, one step at a time.

mod adam;
mod graph;
mod memory;
mod spectral;
mod weights;

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::Tensor;
use gnn_graph::relations::RelationGraph;
use gnn_graph::{Pattern, Seed};
use gnn_kernels::{BufferReuse, Rows};
use gnn_recommend::{Aspects, DotProduct, Event, PageRankScorer, Scorer, SequenceScorer, Sequences, Table};

pub(crate) use adam::Adam;
use graph::TrainingGraph;
pub use memory::Footprint;
pub(crate) use memory::Sizes;
pub use weights::Weights;
pub(crate) use weights::{export, import, normal_table, on_device, to_lazy_table, to_table};

use crate::config::ResolvedConfig;
use crate::losses::{Batch, NextItem, Sampler, SamplerState, Source, contrast, sampler};
use crate::recommenders::lightgcn::INITIAL_SPREAD;
use crate::recommenders::{Build, GraphUse, Model, Pass, paths};
use crate::{Backend, Error, HardNegatives, Loss, Settings, scoring};

/// The walks of hard negatives. Longer ones rank little differently, and take more passes.
const DAMPING: f32 = 0.1;
/// Their ranking never changes, but only a few of its band are kept at a time.
const EPOCHS_PER_DRAW: u64 = 4;
/// Reading the loss makes a device finish its queue, so it is read this rarely, and at the end of each epoch.
const STEPS_BETWEEN_READS: u64 = 64;
/// A larger batch is not drawn ahead, since a second one would add noticeably to the peak of memory.
const LARGEST_AHEAD: usize = 500_000;
/// The steps of the cheap model that another starts from.
const PRETRAINING: u64 = 40;
/// The name of the one weight that has a row for each node.
pub const TABLE: &str = "table";
/// Ten thousand times the weights at the start.
const RUNAWAY_WEIGHT: f32 = 1e3;

/// All that a [`Trainer`] needs to go on exactly where another one was.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The steps taken.
    pub steps: u64,
    /// The weights and the optimiser's state, by name.
    pub tables: Weights,
}

impl Snapshot {
    /// A snapshot from its stored parts.
    pub fn new(steps: u64, tables: Weights) -> Self {
        Self { steps, tables }
    }
}

/// A recommender in training. Its state after a number of steps depends on the settings, the rows and the seed alone.
pub struct Trainer<'a> {
    settings: Settings,
    config: ResolvedConfig,
    seed: Seed,
    seen: &'a Pattern,
    sequences: Option<Arc<Sequences>>,
    /// The examples of an epoch.
    examples: usize,
    graph: TrainingGraph,
    /// The items that relations tell of.
    described: Vec<bool>,
    /// What the items' biases follow.
    demand: Vec<f32>,
    sampler_state: SamplerState,
    /// Absent only while it draws ahead.
    sampler: Option<Box<dyn Sampler + 'a>>,
    /// A step's number, and the batch that was drawn for it during the step before.
    ahead: Option<(u64, Option<Batch>)>,
    /// Absent only during an update, which needs the weights by value to work in place.
    model: Option<Box<dyn Model>>,
    adam: Adam,
    steps: u64,
    cooling: Option<Range<u64>>,
    /// The sum and number of the losses that have not been read yet.
    unread: Option<(Tensor<1>, u32)>,
    loss: Option<f32>,
    reuse: BufferReuse,
}

impl<'a> Trainer<'a> {
    /// Starts from random weights, to learn from `seen`, which has a row for each user.
    pub fn new(settings: &Settings, seen: &'a Pattern, seed: Seed, backend: Backend) -> Result<Self, Error> {
        Self::weighted(settings, seen, None, seed, backend)
    }

    /// The same, with a weight above 0 for each entry of `seen`. It weighs the edge, and how often the row is drawn.
    pub fn weighted(
        settings: &Settings,
        seen: &'a Pattern,
        weights: Option<&[f32]>,
        seed: Seed,
        backend: Backend,
    ) -> Result<Self, Error> {
        Self::typed(settings, seen, weights, None, seed, backend)
    }

    /// The same with the relations of `side`, whose interactions must have the shape of `seen` and give way to it.
    pub fn typed(
        settings: &Settings,
        seen: &'a Pattern,
        weights: Option<&[f32]>,
        side: Option<&RelationGraph>,
        seed: Seed,
        backend: Backend,
    ) -> Result<Self, Error> {
        Self::of_parts(settings, seen, weights, side, None, seed, backend)
    }

    /// For a model that [reads sequences](crate::Encoder::reads_sequences), of which there is one for each row of `seen`.
    pub fn sequential(
        settings: &Settings,
        seen: &'a Pattern,
        sequences: Sequences,
        seed: Seed,
        backend: Backend,
    ) -> Result<Self, Error> {
        let is_own =
            |(user, events): (u32, &[Event])| events.iter().all(|event| seen.contains(user, event.item));
        if sequences.iter().len() != seen.rows() || !(0..).zip(sequences.iter()).all(is_own) {
            return Err(Error::setting("encoder", "needs the sequences of the rows that it learns from"));
        } else if sequences.transitions() == 0 {
            return Err(Error::setting(
                "model",
                format!(
                    "{} needs a user with two or more rows beside those that the split holds out",
                    settings.encoder.name
                ),
            ));
        }
        Self::of_parts(settings, seen, None, None, Some(sequences.into()), seed, backend)
    }

    fn of_parts(
        settings: &Settings,
        seen: &'a Pattern,
        weights: Option<&[f32]>,
        side: Option<&RelationGraph>,
        sequences: Option<Arc<Sequences>>,
        seed: Seed,
        backend: Backend,
    ) -> Result<Self, Error> {
        Self::footprint(settings, seen, side, backend)?;
        if settings.encoder.reads_sequences() != sequences.is_some() {
            return Err(Error::setting("encoder", "names a model that needs another kind of trainer"));
        }
        let is_usable = |weight: &f32| (1e-15..1e15).contains(weight);
        if weights.is_some_and(|weights| weights.len() != seen.entries() || !weights.iter().all(is_usable)) {
            return Err(Error::setting("weighted", "needs a weight between 1e-15 and 1e15 for each row"));
        }
        let config = settings.config(seen)?;
        let (graph, (source, demand)) = rayon::join(
            || TrainingGraph::new(&config, seen, weights, side),
            || (Source::new(seen, weights, config.sampling), scoring::demand(&config, seen, weights)),
        );
        let (graph, source) = (graph?, side.into_iter().fold(source, Source::among));
        let pretrain = || {
            let cheap = Settings::default().dim(config.dim).layers(2);
            Self::typed(&cheap, seen, weights, side, seed.named("cheap"), backend)?.into_pretrained()
        };
        let model = (config.encoder.build)(Build {
            config: &config,
            nodes: graph.nodes(),
            typed: graph.typed.as_ref(),
            seed: seed.named("weights"),
            backend,
            device: &backend.device()?.autodiff(),
            pretrain: &pretrain,
        })?;
        Ok(Self {
            settings: settings.for_rows(seen)?,
            sampler: Some(match sequences.clone() {
                Some(sequences) => Box::new(NextItem::new(&config, source, sequences, seed.named("batches"))),
                None => sampler(&config, source, seed.named("batches")),
            }),
            examples: sequences.as_deref().map_or(seen.entries(), Sequences::transitions),
            sequences,
            ahead: None,
            model: Some(model),
            described: side.map(RelationGraph::described_items).unwrap_or_default(),
            demand,
            graph,
            sampler_state: SamplerState::default(),
            seed,
            adam: Adam::new(memory::packs_moments(&config, seen, backend)),
            steps: 0,
            cooling: None,
            unread: None,
            loss: None,
            config,
            seen,
            reuse: BufferReuse::start(),
        })
    }

    /// What a trainer would need at its peak. Fails unless the backend opens, and its adapter's limits allow this training.
    pub fn footprint(
        settings: &Settings,
        seen: &Pattern,
        side: Option<&RelationGraph>,
        backend: Backend,
    ) -> Result<Footprint, Error> {
        let config = settings.config(seen)?;
        if !config.meta_paths.is_empty() {
            paths::given(&config, &side.cloned().unwrap_or_else(|| RelationGraph::new(seen)))?;
        }
        let footprint = Footprint::of(&config, seen, side, backend);
        #[cfg(feature = "wgpu")]
        if backend == Backend::Wgpu {
            use crate::ops::gpu::adapter::{check_buffer, check_total, check_width};
            check_width(config.width())?;
            footprint.buffers().into_iter().try_for_each(|(what, bytes)| check_buffer(what, bytes))?;
            check_total(footprint.total)?;
        }
        backend.device().map(|_| footprint)
    }

    /// The settings in use, with the defaults filled in.
    pub fn settings(&self) -> Settings {
        self.settings.clone()
    }

    /// The loss in use.
    pub fn objective(&self) -> Loss {
        self.config.loss
    }

    /// Whether it is a [sequential](Self::sequential) one.
    pub fn reads_sequences(&self) -> bool {
        self.sequences.is_some()
    }

    /// The steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The examples in one pass over the rows.
    pub fn examples(&self) -> usize {
        self.examples
    }

    /// The steps in one pass over the rows.
    pub fn steps_per_epoch(&self) -> u64 {
        self.examples.div_ceil(self.config.batch) as u64
    }

    /// The whole epochs done.
    pub fn epochs(&self) -> u64 {
        self.steps / self.steps_per_epoch()
    }

    /// The mean loss of some recent steps, once an epoch or 64 steps are done.
    pub fn loss(&self) -> Option<f32> {
        self.loss
    }

    /// Users that the loss cannot use: with negatives of their own, those who have touched every item and so have no negative.
    pub fn skipped_users(&self) -> usize {
        self.sampler.as_ref().map_or(0, |sampler| sampler.skipped_users())
    }

    /// Lets the learning rate fall in a straight line to zero over these steps.
    pub fn linear_decay(&mut self, steps: Range<u64>) {
        self.cooling = Some(steps);
    }

    /// Lets the items' biases follow these numbers of users, in place of those in its rows.
    pub fn follow_demand(&mut self, demand: Vec<f32>) {
        assert_eq!(demand.len(), self.demand.len(), "each item needs a number");
        self.demand = demand;
    }

    /// Learns from the next batch.
    pub fn step(&mut self) -> Result<(), Error> {
        let (epoch, lr, per_epoch) = (self.epochs(), self.learning_rate(), self.steps_per_epoch());
        self.look_ahead(epoch, self.steps.is_multiple_of(per_epoch))?;
        let mut sampler = self.sampler.take().expect("the sampler is back after every step");
        let mut draw =
            |step: u64, state: &_| sampler.batch(step / per_epoch, (step % per_epoch) as usize, state);
        let batch = match self.ahead.take() {
            Some((step, batch)) if step == self.steps => batch,
            _ => draw(self.steps, &self.sampler_state),
        };
        self.steps += 1;
        // Drawing is mostly serial work, so it runs beside the step before, unless it depends on that one's result.
        let is_blind = !self.config.user_temperature && self.config.hard_share_in(epoch + 1) == 0.0;
        let (next, mut ahead) = (self.steps, None);
        rayon::in_place_scope(|scope| {
            if is_blind && self.config.batch <= LARGEST_AHEAD && rayon::current_num_threads() > 1 {
                scope.spawn(|_| ahead = Some((next, draw(next, &SamplerState::default()))));
            }
            batch.into_iter().for_each(|batch| self.learn(batch, lr as f32));
        });
        (self.sampler, self.ahead) = (Some(sampler), ahead);
        if self.epochs() > epoch || self.steps.is_multiple_of(STEPS_BETWEEN_READS) {
            self.read_loss(epoch + 1)?;
        }
        Ok(())
    }

    /// The model as it is now, ready to rank. Fails for NeuMF and MCRec, which only [`scorer`](Self::scorer) can give.
    pub fn recommender(&self) -> Result<DotProduct, Error> {
        let tables = self.scorer()?.recommender().as_dot_product().cloned();
        tables
            .ok_or_else(|| Error::setting("encoder", "names a model that does not score by an inner product"))
    }

    /// The same for any model.
    pub fn scorer(&self) -> Result<Scorer, Error> {
        self.reuse.release();
        let (model, vectors) = self.everyone();
        let copy = model.network().map(|_| vectors.clone());
        let vectors = to_lazy_table(vectors)?;
        // Cosines stay finite however far the weights run away, so the softmax's loss does not show it.
        if !weights::stays_below(&vectors, RUNAWAY_WEIGHT)? {
            return Err(self.diverged(self.epochs().max(1), self.loss.unwrap_or(f32::INFINITY)));
        }
        self.reuse.release();
        if let Some((network, sequences)) = model.reader().zip(self.sequences.as_ref()) {
            let (items, bias) =
                (scoring::unit_rows(&vectors)?, scoring::bias(&self.config, &self.demand, &[]));
            return Ok(SequenceScorer::new(network?, items, bias, sequences)?.into());
        }
        match model.network().zip(copy) {
            Some((network, vectors)) => {
                network.scorer(vectors, self.seen, scoring::bias(&self.config, &self.demand, &[]))
            }
            None => scoring::of_vectors(&self.config, self.seen, &self.demand, &self.described, vectors),
        }
    }

    /// One of this trainer's scorers with another value of the `popularity` setting, which costs no training.
    pub fn with_popularity(&self, scorer: &Scorer, popularity: f64) -> Result<Scorer, Error> {
        let Some(tables) = scorer.recommender().as_dot_product() else { return Ok(scorer.clone()) };
        let bias = scoring::bias(
            &ResolvedConfig { popularity, ..self.config.clone() },
            &self.demand,
            &self.described,
        );
        let tables = DotProduct::new(tables.user_vectors().clone(), tables.item_vectors().clone(), bias)?;
        Ok(scorer.with_tables(tables.clone()).unwrap_or_else(|| tables.into()))
    }

    /// What explains the scores, for a model that has it.
    pub fn aspects(&self) -> Result<Option<Aspects>, Error> {
        self.outside_training(self.graph.nodes(), |model, pass| model.reasons(pass)).1.transpose()
    }

    /// The trainable weights.
    pub fn weights(&self) -> Result<Weights, Error> {
        self.reuse.release();
        self.model().weights()
    }

    /// Frees the optimiser's state, which is up to twice the weights. Another step would start it afresh.
    pub fn forget_optimiser(&mut self) {
        (self.adam, self.ahead) = (self.adam.fresh(), None);
    }

    /// The state from which [`restore`](Self::restore) goes on.
    pub fn snapshot(&self) -> Result<Snapshot, Error> {
        let mut tables = self.weights()?;
        tables.extend(self.adam.export()?.into_iter().chain(self.sampler_state.export()?));
        Ok(Snapshot { steps: self.steps, tables })
    }

    /// Goes on from a snapshot of a model of the same shape, which may have learnt from other rows. If the
    /// snapshot has only [`weights`](Self::weights), the optimiser starts afresh.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let (model, adam) = self.model().restored(&self.adam, &snapshot.tables)?;
        (self.adam, self.sampler_state) = (adam, SamplerState::import(&snapshot.tables, self.seen.rows()));
        (self.model, self.steps, self.unread, self.loss) = (Some(model), snapshot.steps, None, None);
        Ok(())
    }

    /// A state to [`restore`](Self::restore) in place of the random one, which saves about half the steps. It is for a model with
    /// [propagated](crate::recommenders::Layers::Propagated) layers and far more nodes than dimensions.
    pub fn spectral_start(&self) -> Result<Snapshot, Error> {
        let (dim, mut tables) = (self.config.dim, self.weights()?);
        let random = tables.remove(TABLE).ok_or_else(|| Error::WeightsDiffer(TABLE.into()))?;
        let gpu = on_device(&random).map(|tensor| tensor.device());
        drop(random);
        let (graph, seed) = (&self.graph.whole, self.seed.named("spectrum"));
        let length = INITIAL_SPREAD * (dim as f32).sqrt();
        let vectors = match gpu {
            Some(gpu) => to_lazy_table(spectral::tensor(graph, dim, length, seed, &gpu)?)?,
            None => Table::new(spectral::vectors(graph.csr(), dim, length, seed)?, self.graph.nodes(), dim)?,
        };
        tables.insert(TABLE.into(), vectors);
        Ok(Snapshot::new(0, tables))
    }

    /// The model after a short training, and its vector for every node.
    fn into_pretrained(mut self) -> Result<(DotProduct, Table), Error> {
        self.linear_decay(PRETRAINING / 2..PRETRAINING);
        (0..PRETRAINING).try_for_each(|_| self.step())?;
        let vectors = self.outside_training(self.graph.nodes(), |model, pass| model.vectors(pass)).1;
        Ok((self.recommender()?, weights::to_table(vectors)?))
    }

    fn model(&self) -> &dyn Model {
        self.model.as_deref().expect("the model is back after every update")
    }

    /// The model outside training, and its vector for every user and item that has one.
    fn everyone(&self) -> (Box<dyn Model>, Tensor<2>) {
        let nodes = self.graph.nodes().min(self.seen.rows() + self.seen.columns());
        self.outside_training(nodes, |model, pass| model.vectors(pass))
    }

    /// That model, and what `work` makes of it in a pass over the first `nodes`.
    fn outside_training<T>(
        &self,
        nodes: usize,
        work: impl FnOnce(&dyn Model, Pass) -> T,
    ) -> (Box<dyn Model>, T) {
        let (model, rows) =
            (self.model().without_gradients(), Arc::new(Rows::collect(self.graph.nodes(), 0..nodes as u32)));
        let result = work(
            &*model,
            Pass {
                graph: &self.graph.whole,
                typed: self.graph.typed.as_ref(),
                rows: &rows,
                sequences: None,
                l2: 0.0,
                noise: None,
            },
        );
        (model, result)
    }

    /// Brings the sampler's state up to date at the start of an epoch, and fills it in after a snapshot that had none.
    fn look_ahead(&mut self, epoch: u64, is_start: bool) -> Result<(), Error> {
        if self.config.user_temperature && (is_start || self.sampler_state.sharpness.is_empty()) {
            let vectors = weights::to_table(self.everyone().1)?;
            self.sampler_state.update_temperatures(self.seen, &vectors);
        }
        let ranker = match (self.config.hard_negatives, self.sampler_state.hard.is_empty()) {
            _ if self.config.hard_share_in(epoch) == 0.0 => return Ok(()),
            (HardNegatives::Model, is_missing) if is_missing || is_start => self.scorer()?,
            (HardNegatives::Pagerank, is_missing)
                if is_missing || (is_start && epoch.is_multiple_of(EPOCHS_PER_DRAW)) =>
            {
                PageRankScorer::new(self.seen.clone(), DAMPING)?.into()
            }
            _ => return Ok(()),
        };
        self.sampler_state.mine_hard_negatives(
            self.seen,
            ranker.recommender(),
            self.seed.named("hard").at(epoch),
        )
    }

    fn learn(&mut self, batch: Batch, lr: f32) {
        let loss = self.loss_of(batch);
        let gradients = loss.backward();
        self.unread = Some(match self.unread.take() {
            Some((sum, count)) => (sum + loss.inner(), count + 1),
            None => (loss.inner(), 1),
        });
        let model = self.model.take();
        self.model = model.map(|model| model.updated(&mut self.adam, gradients, lr, self.config.decays()));
    }

    fn loss_of(&self, Batch { rows, sequences, pairs, loss }: Batch) -> Tensor<1> {
        let (Self { config, .. }, model, seed) =
            (self, self.model(), self.seed.named("noise").at(self.steps));
        let (graph, l2) = (self.graph.for_step(seed.named("nodes")), (config.l2 / pairs.len() as f64) as f32);
        let nodes = pairs.iter().map(|pair| pair.map(|row| rows.members()[row as usize]));
        let typed = (config.encoder.graph == GraphUse::Messages)
            .then(|| self.graph.typed_for_step(nodes, seed.named("nodes")))
            .flatten();
        let typed = typed.as_ref().or(self.graph.typed.as_ref());
        let pass =
            Pass { graph: &graph, typed, rows: &rows, sequences: sequences.as_ref(), l2, noise: Some(seed) };
        if config.contrast == 0.0 {
            return loss(model.vectors(pass), model.network());
        }
        let size = config.contrast_noise as f32;
        let (vectors, views) = match model.noisy_views(pass, size) {
            Some(views) => (views[0].clone(), views),
            None => {
                let vectors = model.vectors(pass);
                (
                    vectors.clone(),
                    [0, 1].map(|view| contrast::perturbed(vectors.clone(), size, seed.at(view))),
                )
            }
        };
        loss(vectors, model.network())
            + contrast::loss(&views, &pairs, config.contrast_temperature as f32) * config.contrast
    }

    fn learning_rate(&self) -> f64 {
        let share =
            self.cooling.as_ref().filter(|cooling| self.steps >= cooling.start).map_or(1.0, |cooling| {
                cooling.end.saturating_sub(self.steps) as f64
                    / cooling.end.saturating_sub(cooling.start).max(1) as f64
            });
        share * self.config.lr
    }

    fn read_loss(&mut self, epoch: u64) -> Result<(), Error> {
        let Some((sum, count)) = self.unread.take() else { return Ok(()) };
        let loss = weights::to_table(sum)?.values()[0] / count as f32;
        self.loss = Some(loss);
        if loss.is_finite() && loss < self.config.divergence_threshold() {
            Ok(())
        } else {
            Err(self.diverged(epoch, loss))
        }
    }

    fn diverged(&self, epoch: u64, loss: f32) -> Error {
        Error::Diverged { epoch, loss, lr: self.config.lr }
    }
}
