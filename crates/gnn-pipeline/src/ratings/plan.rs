//! Choosing a rating model's penalty, epochs and weights on validation rows, and fitting it.

use gnn_embed::ratings::Biases;
use gnn_graph::{Deadline, Seed};
use gnn_recommend::ratings::{Predictor, RatingScorer, Ratings};
use serde_json::{Map, Value};

use super::config::ResolvedConfig;
use super::models::{EarlyStopping, Learner};
use super::validation::Validation;
use crate::details::Curves;
use crate::fit::FEW_ROWS;
use crate::{Error, Job, ModelKind, Observer, Progress, ValidationCurve};

/// The search walks from the default along these while the score improves.
const PENALTIES: [f64; 11] = [0.005, 0.01, 0.02, 0.035, 0.05, 0.07, 0.1, 0.14, 0.2, 0.3, 0.5];
/// The fits that such a search usually takes, for the estimate of the time left.
const USUAL_TRIALS: u64 = 3;
/// A score that falls by a smaller share is no gain.
const LEAST_GAIN: f64 = 2e-5;

/// The models to fit and their weights; one unless it is a blend.
#[derive(Clone)]
pub(super) struct Plan(pub Vec<(ResolvedConfig, f64)>);

/// A job under way.
pub(super) struct Session<'a> {
    pub job: &'a Job,
    pub observer: &'a mut dyn Observer,
    pub seed: Seed,
    pub stopped: bool,
    /// That of the current stage.
    pub deadline: Deadline,
    pub trials: Vec<ValidationCurve>,
    pub curves: Curves,
    steps: u64,
    expected_steps: u64,
}

/// A config at its best on the validation rows.
struct Candidate {
    config: ResolvedConfig,
    predictor: Predictor,
    rmse: f64,
}

impl Plan {
    /// With defaults and equal weights.
    pub fn new(job: &Job, has_times: bool) -> Result<Self, Error> {
        let mut jobs = job.parts()?;
        if !has_times && !job.names_parts() {
            for part in &mut jobs {
                if let Some(other) = part.kind.rater().and_then(|model| model.without_times) {
                    *part = part.for_model(ModelKind::rating(other));
                }
            }
        }
        let jobs = if jobs.is_empty() { std::slice::from_ref(job) } else { &jobs };
        Ok(Self(jobs.iter().map(|job| (ResolvedConfig::new(job), 1.0 / jobs.len() as f64)).collect()))
    }

    pub fn has_choices(&self) -> bool {
        self.0.len() > 1 || self.0[0].0.model.early_stopping.is_some()
    }

    pub fn epochs(&self) -> u64 {
        self.0.iter().filter(|part| part.1 > 0.0).map(|part| part.0.epochs).sum()
    }

    /// A blend's have an object for each part.
    pub fn settings(&self, is_blend: bool) -> Map<String, Value> {
        let of_part = |(config, weight): &(ResolvedConfig, f64)| {
            let own = [("weight".to_owned(), Value::from(*weight)), ("epochs".into(), config.epochs.into())];
            (
                config.model.name.to_owned(),
                Value::Object(own.into_iter().chain(config.settings.clone()).collect()),
            )
        };
        if is_blend { self.0.iter().map(of_part).collect() } else { self.0[0].0.settings.clone() }
    }
}

/// The weighted mean of these parts, with plain biases for unknown ids.
fn scorer(mut parts: Vec<(Predictor, f64)>, ratings: &Ratings) -> Result<RatingScorer, Error> {
    parts.retain(|part| part.1 > 0.0);
    let total: f64 = parts.iter().map(|part| part.1).sum();
    let predictor = match parts.len() {
        1 => parts.remove(0).0,
        _ => Predictor::Blend(
            parts.into_iter().map(|(part, weight)| (part, (weight / total) as f32)).collect(),
        ),
    };
    Ok(RatingScorer::new(ratings.scale, predictor, Biases::default().fit(ratings), ratings.pattern)?)
}

impl<'a> Session<'a> {
    pub fn new(job: &'a Job, observer: &'a mut dyn Observer, plan: &Plan) -> Self {
        let choosing = |(config, _): &(ResolvedConfig, f64)| {
            config.epochs * if config.chooses_l2 { USUAL_TRIALS } else { 1 }
        };
        let choosing =
            if job.epochs.is_none() && plan.has_choices() { plan.0.iter().map(choosing).sum() } else { 0 };
        let runs = (job.runs.unwrap_or(1) * job.folds.unwrap_or(1)) as u64;
        let refit = if job.split.is_none() && job.test.is_none() { plan.epochs() } else { 0 };
        let expected_steps = runs * (choosing + plan.epochs()) + refit;
        let (trials, curves) = (Vec::new(), Curves::default());
        Self {
            job,
            observer,
            seed: job.seed,
            stopped: false,
            deadline: Deadline::default(),
            trials,
            curves,
            steps: 0,
            expected_steps,
        }
    }

    /// The plan with its choices made, and its model of the training rows. A stop leaves out the parts that had not begun.
    pub fn choose(
        &mut self,
        plan: &Plan,
        train: Ratings,
        rows: &Validation,
    ) -> Result<(Plan, RatingScorer), Error> {
        let mut best = Vec::new();
        let whole = self.deadline;
        for (left, (config, _)) in (1..=plan.0.len()).rev().zip(&plan.0) {
            if best.is_empty() || !self.stopped {
                self.deadline = whole.share(1.0 / left as f64);
                best.push(self.search(config, train, rows)?);
            }
        }
        let weights = rows.weights(&Vec::from_iter(best.iter().map(|part| rows.predict(&part.predictor))));
        let (configs, predictors) = best
            .into_iter()
            .zip(weights)
            .map(|(part, weight)| ((part.config, weight), (part.predictor, weight)))
            .unzip();
        Ok((Plan(configs), scorer(predictors, &train)?))
    }

    /// A stop ends the part that is in training, and leaves out the later ones.
    pub fn fit(&mut self, plan: &Plan, ratings: Ratings, stage: &str) -> Result<(Plan, RatingScorer), Error> {
        let (mut fitted, mut parts) = (plan.clone(), Vec::new());
        let (whole, count) = (self.deadline, plan.0.iter().filter(|part| part.1 > 0.0).count());
        for (config, weight) in fitted.0.iter_mut().filter(|part| part.1 > 0.0) {
            self.deadline = whole.share(1.0 / (count - parts.len()) as f64);
            if self.stopped && !parts.is_empty() {
                *weight = 0.0;
                continue;
            }
            let stage =
                if plan.0.len() > 1 { format!("{stage}: {}", config.model.name) } else { stage.into() };
            if !config.is_settled && ratings.pattern.entries() <= FEW_ROWS {
                config.suit_few_rows();
            }
            let mut learner = config.start(ratings, self.seed, self.job.backend)?;
            config.epochs = self.train(config, &mut *learner, 0..config.epochs, &stage)?;
            parts.push((learner.predictor()?.ok_or_else(|| config.diverged(config.epochs))?, *weight));
        }
        Ok((fitted, scorer(parts, &ratings)?))
    }

    fn is_over(&self) -> bool {
        self.stopped || self.deadline.has_passed()
    }

    /// Returns the epoch that was reached.
    fn train(
        &mut self,
        config: &ResolvedConfig,
        learner: &mut dyn Learner,
        epochs: std::ops::Range<u64>,
        stage: &str,
    ) -> Result<u64, Error> {
        for epoch in epochs.start + 1..=epochs.end {
            let loss = learner.epoch()?;
            if loss.is_some_and(|loss| !loss.is_finite()) {
                return Err(config.diverged(epoch));
            }
            if let Some(loss) = loss {
                self.curves.add_loss(config.model.name, stage, epoch as f64, loss);
            }
            self.steps += 1;
            self.expected_steps = self.expected_steps.max(self.steps + epochs.end - epoch);
            self.observer
                .progress(&Progress::new(stage, self.steps, self.expected_steps).training(epoch, loss));
            self.stopped |= self.observer.should_stop();
            if self.is_over() {
                return Ok(epoch);
            }
        }
        Ok(epochs.end)
    }

    fn search(
        &mut self,
        config: &ResolvedConfig,
        train: Ratings,
        rows: &Validation,
    ) -> Result<Candidate, Error> {
        let mut best = self.trial(config.clone(), train, rows)?;
        let Some(first) = config.l2().filter(|_| config.chooses_l2) else { return Ok(best) };
        let lower = Vec::from_iter(PENALTIES.into_iter().rev().filter(|&l2| l2 < first));
        for grid in [lower, PENALTIES.into_iter().filter(|&l2| l2 > first).collect()] {
            for l2 in grid {
                if self.is_over() {
                    break;
                }
                let next = self.trial(config.clone().with_l2(l2), train, rows)?;
                if next.rmse >= best.rmse * (1.0 - LEAST_GAIN) {
                    break;
                }
                best = next;
            }
            if best.config.l2() != Some(first) {
                break;
            }
        }
        Ok(best)
    }

    fn trial(
        &mut self,
        config: ResolvedConfig,
        train: Ratings,
        rows: &Validation,
    ) -> Result<Candidate, Error> {
        let whole = EarlyStopping { interval: config.epochs, patience: 0, most_epochs: config.epochs };
        let EarlyStopping { interval, patience, most_epochs } = config.model.early_stopping.unwrap_or(whole);
        let stage = format!(
            "validating {}{}",
            config.model.name,
            config.l2().map_or(String::new(), |l2| format!(" at l2 {l2}"))
        );
        let mut learner = config.start(train, self.seed, self.job.backend)?;
        let (mut best, mut scores, mut epochs) = (None::<Candidate>, Vec::new(), 0);
        loop {
            epochs = self.train(&config, &mut *learner, epochs..epochs + interval, &stage)?;
            let predictor = learner.predictor()?.ok_or_else(|| config.diverged(epochs))?;
            let rmse = rows.rmse(rows.predict(&predictor));
            scores.push(rmse);
            if best.as_ref().is_none_or(|best| rmse < best.rmse * (1.0 - LEAST_GAIN)) {
                let mut config = config.clone();
                (config.epochs, config.is_settled) = (epochs, true);
                best = Some(Candidate { config, predictor, rmse });
            }
            let is_over = |best: &mut Candidate| {
                self.is_over() || epochs >= most_epochs.min(best.config.epochs + interval * patience as u64)
            };
            if let Some(best) = best.take_if(is_over) {
                self.curves.add_validation(config.model.name, &stage, interval as f64, &scores);
                self.trials.push(ValidationCurve {
                    temperature: None,
                    layer_weights: None,
                    l2: config.l2(),
                    interval,
                    scores,
                });
                return Ok(best);
            }
        }
    }
}
