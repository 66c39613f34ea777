//! Choosing a rating model's penalty, epochs and weights on validation rows, and fitting it.

use gnn_embed::ratings::Biases;
use gnn_graph::Seed;
use gnn_recommend::ratings::{Predictor, RatingScorer, Ratings};
use serde_json::{Map, Value};

use super::recipe::{Learner, ResolvedConfig, Watch};
use super::validation::Validation;
use crate::details::Curves;
use crate::fit::FEW_ROWS;
use crate::{Error, Job, Observer, Progress, ValidationCurve};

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
pub(super) struct Course<'a> {
    pub job: &'a Job,
    pub observer: &'a mut dyn Observer,
    pub seed: Seed,
    pub stopped: bool,
    pub trials: Vec<ValidationCurve>,
    pub curves: Curves,
    steps: u64,
    expected_steps: u64,
}

/// A recipe at its best on the validation rows.
struct Candidate {
    recipe: ResolvedConfig,
    predictor: Predictor,
    rmse: f64,
}

impl Plan {
    /// With defaults and equal weights.
    pub fn new(job: &Job, has_times: bool) -> Result<Self, Error> {
        let mut jobs = job.parts()?;
        if !has_times && !job.settings.given().contains_key("parts") {
            for part in jobs.iter_mut().filter(|part| part.kind.name() == "timesvdpp") {
                *part = part.for_model(part.kind.sibling("svdpp")?);
            }
        }
        let jobs = if jobs.is_empty() { std::slice::from_ref(job) } else { &jobs };
        Ok(Self(jobs.iter().map(|job| (ResolvedConfig::new(job), 1.0 / jobs.len() as f64)).collect()))
    }

    pub fn has_choices(&self) -> bool {
        self.0.len() > 1 || self.0[0].0.watch().is_some()
    }

    pub fn epochs(&self) -> u64 {
        self.0.iter().filter(|part| part.1 > 0.0).map(|part| part.0.epochs).sum()
    }

    /// A blend's have an object for each part.
    pub fn settings(&self, is_blend: bool) -> Map<String, Value> {
        let of_part = |(recipe, weight): &(ResolvedConfig, f64)| {
            let own = [("weight".to_owned(), Value::from(*weight)), ("epochs".into(), recipe.epochs.into())];
            (recipe.name.to_owned(), Value::Object(own.into_iter().chain(recipe.settings()).collect()))
        };
        if is_blend { self.0.iter().map(of_part).collect() } else { self.0[0].0.settings() }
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

impl<'a> Course<'a> {
    pub fn new(job: &'a Job, observer: &'a mut dyn Observer, plan: &Plan) -> Self {
        let choosing = |(recipe, _): &(ResolvedConfig, f64)| {
            recipe.epochs * if recipe.chooses_l2 { USUAL_TRIALS } else { 1 }
        };
        let choosing =
            if job.epochs.is_none() && plan.has_choices() { plan.0.iter().map(choosing).sum() } else { 0 };
        let runs = (job.runs.unwrap_or(1) * job.folds.unwrap_or(1)) as u64;
        let refit = if job.split.is_none() && job.test.is_none() { plan.epochs() } else { 0 };
        let expected_steps = runs * (choosing + plan.epochs()) + refit;
        let (trials, curves) = (Vec::new(), Curves::default());
        Self { job, observer, seed: job.seed, stopped: false, trials, curves, steps: 0, expected_steps }
    }

    /// The plan with its choices made, and its model of the training rows. A stop leaves out the parts that had not begun.
    pub fn choose(
        &mut self,
        plan: &Plan,
        train: Ratings,
        rows: &Validation,
    ) -> Result<(Plan, RatingScorer), Error> {
        let mut best = Vec::new();
        for (recipe, _) in &plan.0 {
            if best.is_empty() || !self.stopped {
                best.push(self.search(recipe, train, rows)?);
            }
        }
        let weights = rows.weights(&Vec::from_iter(best.iter().map(|part| rows.predict(&part.predictor))));
        let (recipes, predictors) = best
            .into_iter()
            .zip(weights)
            .map(|(part, weight)| ((part.recipe, weight), (part.predictor, weight)))
            .unzip();
        Ok((Plan(recipes), scorer(predictors, &train)?))
    }

    /// A stop ends the part that is in training, and leaves out the later ones.
    pub fn fit(&mut self, plan: &Plan, ratings: Ratings, stage: &str) -> Result<(Plan, RatingScorer), Error> {
        let (mut fitted, mut parts) = (plan.clone(), Vec::new());
        for (recipe, weight) in fitted.0.iter_mut().filter(|part| part.1 > 0.0) {
            if self.stopped && !parts.is_empty() {
                *weight = 0.0;
                continue;
            }
            let stage = if plan.0.len() > 1 { format!("{stage}: {}", recipe.name) } else { stage.into() };
            if !recipe.is_settled && ratings.pattern.entries() <= FEW_ROWS {
                recipe.suit_few_rows();
            }
            let mut learner = recipe.start(ratings, self.seed, self.job.backend)?;
            recipe.epochs = self.train(recipe, &mut learner, 0..recipe.epochs, &stage)?;
            parts.push((learner.predictor()?.ok_or_else(|| recipe.diverged(recipe.epochs))?, *weight));
        }
        Ok((fitted, scorer(parts, &ratings)?))
    }

    /// Returns the epoch that was reached.
    fn train(
        &mut self,
        recipe: &ResolvedConfig,
        learner: &mut Learner,
        epochs: std::ops::Range<u64>,
        stage: &str,
    ) -> Result<u64, Error> {
        for epoch in epochs.start + 1..=epochs.end {
            let loss = learner.epoch()?;
            if loss.is_some_and(|loss| !loss.is_finite()) {
                return Err(recipe.diverged(epoch));
            }
            if let Some(loss) = loss {
                self.curves.add_loss(recipe.name, stage, epoch as f64, loss);
            }
            self.steps += 1;
            self.expected_steps = self.expected_steps.max(self.steps + epochs.end - epoch);
            let (steps, expected_steps) = (self.steps, self.expected_steps);
            self.observer.progress(&Progress { stage, steps, expected_steps, epochs: epoch, loss });
            self.stopped |= self.observer.should_stop();
            if self.stopped {
                return Ok(epoch);
            }
        }
        Ok(epochs.end)
    }

    fn search(
        &mut self,
        recipe: &ResolvedConfig,
        train: Ratings,
        rows: &Validation,
    ) -> Result<Candidate, Error> {
        let mut best = self.trial(recipe.clone(), train, rows)?;
        let Some(first) = recipe.l2().filter(|_| recipe.chooses_l2) else { return Ok(best) };
        let lower = Vec::from_iter(PENALTIES.into_iter().rev().filter(|&l2| l2 < first));
        for ladder in [lower, PENALTIES.into_iter().filter(|&l2| l2 > first).collect()] {
            for l2 in ladder {
                if self.stopped {
                    break;
                }
                let next = self.trial(recipe.clone().with_l2(l2), train, rows)?;
                if next.rmse >= best.rmse * (1.0 - LEAST_GAIN) {
                    break;
                }
                best = next;
            }
            if best.recipe.l2() != Some(first) {
                break;
            }
        }
        Ok(best)
    }

    fn trial(
        &mut self,
        recipe: ResolvedConfig,
        train: Ratings,
        rows: &Validation,
    ) -> Result<Candidate, Error> {
        let whole = Watch { interval: recipe.epochs, patience: 0, most_epochs: recipe.epochs };
        let Watch { interval, patience, most_epochs } = recipe.watch().unwrap_or(whole);
        let stage = format!(
            "validating {}{}",
            recipe.name,
            recipe.l2().map_or(String::new(), |l2| format!(" at l2 {l2}"))
        );
        let mut learner = recipe.start(train, self.seed, self.job.backend)?;
        let (mut best, mut scores, mut epochs) = (None::<Candidate>, Vec::new(), 0);
        loop {
            epochs = self.train(&recipe, &mut learner, epochs..epochs + interval, &stage)?;
            let predictor = learner.predictor()?.ok_or_else(|| recipe.diverged(epochs))?;
            let rmse = rows.rmse(rows.predict(&predictor));
            scores.push(rmse);
            if best.as_ref().is_none_or(|best| rmse < best.rmse * (1.0 - LEAST_GAIN)) {
                let mut recipe = recipe.clone();
                (recipe.epochs, recipe.is_settled) = (epochs, true);
                best = Some(Candidate { recipe, predictor, rmse });
            }
            let is_over = |best: &mut Candidate| {
                self.stopped || epochs >= most_epochs.min(best.recipe.epochs + interval * patience as u64)
            };
            if let Some(best) = best.take_if(is_over) {
                self.curves.add_validation(recipe.name, &stage, interval as f64, &scores);
                self.trials.push(ValidationCurve { temperature: None, l2: recipe.l2(), interval, scores });
                return Ok(best);
            }
        }
    }
}
