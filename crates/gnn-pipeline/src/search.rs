//! Chooses the temperature, the layer weights, the number of steps and the weights of content and popularity on validation rows.

use std::collections::BTreeMap;
use std::time::Instant;

use gnn_graph::Pattern;
use gnn_models::{LayerWeights, Loss, Settings, Snapshot, Trainer};

use crate::checkpoint::Checkpoint;
use crate::content::Mixer;
use crate::session::Session;
use crate::validation::Validation;
use crate::{Error, ValidationCurve};

/// The checkpoint's name for the weights with the best validation score. The optimiser's state would triple their
/// memory, and comes back within a few steps.
const BEST: &str = "best";
/// A brief search validates on at least so many users, and on more if their lists take no more than `BRIEF_SCORES`.
const BRIEF_USERS: usize = 4000;
const BRIEF_SCORES: usize = 160_000_000;
/// The refit after it averages out the noise of a high learning rate, and fits rare items. Its least number of steps lies between
/// these, and is `BRIEF_VISITS` over the number of rows, since a small graph's steps cost little.
const BRIEF_REFIT: [u64; 2] = [32, 64];
const BRIEF_VISITS: u64 = 24_000_000;
/// A spectral start of more numbers is computed for each trial, since keeping it would add to the peak of memory.
const LARGEST_KEPT_START: usize = 1 << 26;
const TEMPERATURE_FACTOR: f64 = 1.3;
/// A low temperature learns faster, so the best one for a whole training is this share of a step above that for a brief trial.
const WARMER: f64 = 0.35;
/// Other temperatures are tried only with time for so many more trials.
const TRIALS_WORTH: f64 = 5.0;
const POPULARITY_STEP: f64 = 0.15;
/// The best weight of popularity after a whole training is this share of a step above that after a brief search.
const MORE_POPULAR: f64 = 0.33;
/// A line search moves at most this many steps from its start.
const FARTHEST: i32 = 5;

/// How often a loss is validated, and how long it is given.
#[derive(Clone, Copy)]
pub(crate) struct EarlyStopping {
    /// The steps between validations, which are whole epochs.
    pub interval: u64,
    /// Validations without progress before stopping.
    patience: usize,
    /// Validations that a run usually takes, for the estimate of time left.
    usual: usize,
    most: usize,
    /// A smaller relative gain is no progress.
    least_gain: f64,
}

impl EarlyStopping {
    pub fn of(trainer: &Trainer) -> Self {
        let (least, patience, usual, most): (u64, _, _, _) = match trainer.objective() {
            _ if trainer.reads_sequences() => (100, 3, 12, 100),
            Loss::Bpr => (100, 20, 100, 1000),
            Loss::Softmax if trainer.settings().given().contains_key("temperature") => (16, 2, 10, 40),
            _ => (48, 3, 12, 100),
        };
        Self {
            interval: least.next_multiple_of(trainer.steps_per_epoch()),
            patience,
            usual,
            most,
            least_gain: 0.005,
        }
    }

    /// For large batches, whose curve has little noise.
    fn brief(trainer: &Trainer) -> Self {
        let interval = 8_u64.next_multiple_of(trainer.steps_per_epoch());
        Self { interval, patience: 1, usual: 3, most: 40, least_gain: 0.02 }
    }

    /// The validations left before the end, unless one of them shows progress.
    pub fn checks_left(self, scores: &[f64]) -> usize {
        let (mut bar, mut last_progress) = (f64::NEG_INFINITY, 0);
        for (checks, &score) in (1..).zip(scores) {
            if score > bar {
                (bar, last_progress) = (score * (1.0 + self.least_gain), checks);
            }
        }
        (last_progress + self.patience).min(self.most).saturating_sub(scores.len())
    }
}

/// How long the best model goes on with the held-out rows added.
pub(crate) fn refit_steps(best_steps: u64, trainer: &Trainer, is_brief: bool) -> u64 {
    let steps_per_epoch = trainer.steps_per_epoch();
    let least = match is_brief {
        true => (BRIEF_VISITS / trainer.examples() as u64).clamp(BRIEF_REFIT[0], BRIEF_REFIT[1]),
        false => 2 * steps_per_epoch,
    };
    (best_steps * 2 / 3).max(least).next_multiple_of(steps_per_epoch)
}

/// Whether a validated run has large batches and a short search. A checkpoint of format 1 goes on as it began.
pub(crate) fn is_brief(session: &Session) -> bool {
    let job = session.job;
    !job.is_format_1 && job.with_preset().suit_large_batches(session.training_set.all.pattern())
}

/// The settings with the choices made, and the best state reached. `fits` refits will follow.
pub(crate) fn search(
    session: &mut Session,
    settings: Settings,
    rows: &Validation,
    fits: u64,
) -> Result<(Settings, Snapshot), Error> {
    let is_brief = is_brief(session);
    let sample =
        is_brief.then(|| rows.sample(BRIEF_USERS.max(BRIEF_SCORES / rows.train().columns()), session.seed));
    let (all_rows, rows) = (rows, sample.as_ref().unwrap_or(rows));
    let own = if is_brief { settings.for_large_graph(rows.train()) } else { settings.clone() };
    let defaults = own.for_rows(rows.train())?.given();
    let is_open = |name: &str| !settings.given().contains_key(name);
    let default = |name: &str| defaults.get(name).and_then(|value| value.as_f64());
    let mut search = Search::new(session, &own, rows, fits, is_brief);

    let winner = search.best_candidate()?;
    search.start = None;
    if search.last_resort.is_none() {
        search.trial(winner, usize::MAX)?;
    }

    let Search { session, last_resort, .. } = search;
    let steps_per_epoch = (rows.train().entries() as f64 / default("batch").unwrap_or(1.0)).ceil();
    for curve in &session.checkpoint.trials {
        let (stage, epochs) = (Candidate::of(curve).stage(), curve.interval as f64 / steps_per_epoch);
        session.curves.add_validation(session.job.kind.name(), &stage, epochs, &curve.scores);
    }
    // A checkpoint has to keep the snapshot; otherwise its memory can go with the last fit.
    let best = match session.job.checkpoint {
        Some(_) => session.checkpoint.snapshots.get(BEST).cloned(),
        None => session.checkpoint.snapshots.remove(BEST),
    };
    let best = best.or(last_resort).ok_or(Error::Stopped)?;
    let temperature = summit(&session.checkpoint.trials, winner).filter(|_| is_brief).or(winner.temperature);
    let mut chosen = Candidate { temperature, ..winner }.apply(settings.clone());
    let goes_on = !session.stopped && !session.deadline.has_passed();
    let popularity = default("popularity").filter(|_| is_open("popularity") && goes_on);
    if popularity.is_none() && (session.stopped || session.training_set.content.is_none()) {
        return Ok((chosen, best));
    }
    let trainer = session.trainer(BEST, &chosen, rows.train(), Some(&best))?;
    let mut scorer = trainer.scorer()?;
    // Content comes first, since less popularity suits a model that has it.
    if let Some(mixer) = Mixer::new(session, &scorer, rows.train())? {
        chosen = mixer.choose(session, chosen, rows)?;
        scorer = mixer.mixed(&chosen)?;
    }
    if let Some(start) = popularity {
        let at = |steps: f64| (100.0 * (start + POPULARITY_STEP * steps)).round() / 100.0;
        let mut scores = BTreeMap::new();
        let step = climb(|step| {
            let scorer = trainer.with_popularity(&scorer, at(step.into()))?;
            let score = all_rows.score(&scorer, &chosen, session.job.backend)?;
            scores.insert(step, score);
            Ok(score)
        })?;
        // Neighbouring steps differ by little more than the noise, which the parabola averages out.
        let beyond = parabola_top(|offset| scores.get(&(step + offset)).copied()).filter(|_| is_brief);
        chosen = chosen.popularity(at(f64::from(step) + beyond.map_or(0.0, |steps| steps + MORE_POPULAR)));
    }
    Ok((chosen, best))
}

/// How much better than `uniform` layer weights the `propagated` ones must validate. They learn faster at first, and where users have
/// few items a small lead is lost by the end of training.
fn head_start(seen: &Pattern) -> f64 {
    if seen.entries() < 16 * seen.rows() { 1.03 } else { 1.0 }
}

/// The temperature for the refit: the top of the parabola through the first scores of the `winner` and its two neighbours, plus [`WARMER`].
fn summit(trials: &[ValidationCurve], winner: Candidate) -> Option<f64> {
    let best = winner.temperature?;
    let at = |factor: f64| {
        let is_there = |own: f64| (own / (factor * best)).ln().abs() < 0.1;
        let mut alike = trials.iter().filter(|trial| trial.layer_weights == winner.layer_weights);
        alike.find(|trial| trial.temperature.is_some_and(is_there))?.scores.first().copied()
    };
    let steps = parabola_top(|offset| at(TEMPERATURE_FACTOR.powi(offset)))?;
    Some((1000.0 * best * TEMPERATURE_FACTOR.powf(steps + WARMER)).round() / 1000.0)
}

/// Where the parabola through the heights at −1, 0 and 1 has its top, if that is nearest to 0.
fn parabola_top(height: impl Fn(i32) -> Option<f64>) -> Option<f64> {
    let (lower, middle, higher) = (height(-1)?, height(0)?, height(1)?);
    Some((higher - lower) / (2.0 * (2.0 * middle - lower - higher))).filter(|top| top.abs() <= 0.5)
}

/// The settings with only the temperature chosen, which is the quick part of a [`search`].
pub(crate) fn with_temperature(
    session: &mut Session,
    settings: Settings,
    rows: &Validation,
) -> Result<Settings, Error> {
    let winner = Search::new(session, &settings, rows, 0, false).best_candidate()?;
    session.checkpoint = Checkpoint::default();
    Ok(winner.apply(settings))
}

/// From 0, walks up the whole numbers while `height` rises, or else down. Each is tried at most once.
pub(crate) fn climb(mut height: impl FnMut(i32) -> Result<f64, Error>) -> Result<i32, Error> {
    let (mut best, mut best_height) = (0_i32, height(0)?);
    for direction in [1, -1] {
        while best.abs() < FARTHEST {
            let next_height = height(best + direction)?;
            if next_height <= best_height {
                break;
            }
            (best, best_height) = (best + direction, next_height);
        }
        if best != 0 {
            break;
        }
    }
    Ok(best)
}

pub(crate) fn highest<'a>(scores: impl IntoIterator<Item = &'a f64>) -> f64 {
    scores.into_iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

/// The settings that a trial has beside the job's.
#[derive(Clone, Copy, PartialEq)]
struct Candidate {
    /// `None` if the loss has none.
    temperature: Option<f64>,
    layer_weights: Option<LayerWeights>,
}

impl Candidate {
    fn of(curve: &ValidationCurve) -> Self {
        Self { temperature: curve.temperature, layer_weights: curve.layer_weights }
    }

    fn apply(self, mut settings: Settings) -> Settings {
        if let Some(temperature) = self.temperature {
            settings = settings.temperature(temperature);
        }
        if let Some(weights) = self.layer_weights { settings.layer_weights(weights) } else { settings }
    }

    fn stage(self) -> String {
        match (self.temperature, self.layer_weights) {
            (None, _) => "validation".into(),
            (Some(temperature), Some(LayerWeights::Propagated)) => {
                format!("temperature {temperature}, without layer 0")
            }
            (Some(temperature), _) => format!("temperature {temperature}"),
        }
    }
}

struct Search<'a, 'b> {
    session: &'a mut Session<'b>,
    settings: &'a Settings,
    rows: &'a Validation,
    fits: u64,
    is_brief: bool,
    /// The spectral start that all trials of a brief search share.
    start: Option<Snapshot>,
    /// The weights of a job that was stopped before its first validation.
    last_resort: Option<Snapshot>,
}

impl<'a, 'b> Search<'a, 'b> {
    fn new(
        session: &'a mut Session<'b>,
        settings: &'a Settings,
        rows: &'a Validation,
        fits: u64,
        is_brief: bool,
    ) -> Self {
        Self { session, settings, rows, fits, is_brief, start: None, last_resort: None }
    }

    /// Candidates are compared after this many validations; only the winner goes on.
    fn horizon(&self) -> usize {
        if self.is_brief { 1 } else { 2 }
    }

    fn pace(&self, trainer: &Trainer) -> EarlyStopping {
        if self.is_brief { EarlyStopping::brief(trainer) } else { EarlyStopping::of(trainer) }
    }

    /// The best after a short training each, of the settings that are not given.
    fn best_candidate(&mut self) -> Result<Candidate, Error> {
        let (given, defaults) = (self.settings.given(), self.settings.for_rows(self.rows.train())?.given());
        let temperature = defaults.get("temperature").and_then(|start| start.as_f64());
        let mut best = Candidate { temperature, layer_weights: None };
        // A short training says little about a transformer's temperature.
        let start =
            temperature.filter(|_| !given.contains_key("temperature") && !self.session.job.reads_sequences());
        // Content is mixed in later, so a trial could not judge it.
        let tries_layers = self.is_brief
            && self.session.training_set.content.is_none()
            && !given.contains_key("layer_weights")
            && defaults.get("layer_weights").is_some_and(|weights| weights == "uniform")
            && defaults.get("layers").is_some_and(|layers| layers != 0);
        if start.is_none() && !tries_layers {
            return Ok(best);
        }
        let (began, horizon) = (Instant::now(), self.horizon());
        let first = self.trial(best, horizon)?;
        // Short of time, the first one's steps are better spent on training it further.
        if !self.session.deadline.allows(TRIALS_WORTH, began) {
            return Ok(best);
        }
        let other = Candidate { layer_weights: Some(LayerWeights::Propagated), ..best };
        if tries_layers && self.trial(other, horizon)? > first * head_start(self.rows.train()) {
            best = other;
        }
        let Some(start) = start else { return Ok(best) };
        let rounded = |step: i32| (1000.0 * start * TEMPERATURE_FACTOR.powi(step)).round() / 1000.0;
        let at = |step| Candidate { temperature: Some(rounded(step)), ..best };
        Ok(at(climb(|step| self.trial(at(step), horizon))?))
    }

    /// Extends a candidate's curve to `checks` validations, or until it stops rising, and returns the best
    /// score among that many.
    fn trial(&mut self, candidate: Candidate, checks: usize) -> Result<f64, Error> {
        let known = self.session.checkpoint.trials.iter().position(|trial| Candidate::of(trial) == candidate);
        let scores = |session: &Session, at: Option<usize>| {
            at.map(|at| session.checkpoint.trials[at].scores.clone()).unwrap_or_default()
        };
        let mut at = known;
        if !self.session.stopped && scores(self.session, at).len() < checks {
            let (stage, settings) = (candidate.stage(), candidate.apply(self.settings.clone()));
            // Only the winner is taken up again, and the best snapshot lies on its curve.
            let start = self
                .session
                .checkpoint
                .snapshots
                .get(BEST)
                .filter(|_| !scores(self.session, known).is_empty());
            let mut trainer = self.session.trainer(&stage, &settings, self.rows.train(), start)?;
            if self.is_brief && trainer.steps() == 0 {
                let start = self.start.take().map_or_else(|| trainer.spectral_start(), Ok)?;
                trainer.restore(&start)?;
                let numbers: usize = start.tables.values().map(|table| table.rows() * table.width()).sum();
                self.start = (numbers <= LARGEST_KEPT_START).then_some(start);
            }
            let (Candidate { temperature, layer_weights }, interval) =
                (candidate, self.pace(&trainer).interval);
            let trials = &mut self.session.checkpoint.trials;
            let index = known.unwrap_or_else(|| {
                trials.push(ValidationCurve {
                    temperature,
                    layer_weights,
                    l2: None,
                    interval,
                    scores: Vec::new(),
                });
                trials.len() - 1
            });
            at = Some(index);
            self.extend(&stage, &mut trainer, index, checks)?;
        }
        Ok(highest(scores(self.session, at).iter().take(checks)))
    }

    fn extend(&mut self, stage: &str, trainer: &mut Trainer, at: usize, checks: usize) -> Result<(), Error> {
        let pace = self.pace(trainer);
        loop {
            let ValidationCurve { interval, scores, .. } = &self.session.checkpoint.trials[at];
            let (done, left) = (scores.len(), pace.checks_left(scores));
            if done >= checks || left == 0 {
                self.session.checkpoint.snapshots.remove(stage);
                return Ok(());
            }
            let (until, later) =
                ((done as u64 + 1) * interval, self.checks_expected(pace, done, left, checks) * interval);
            let refit = refit_steps(until.max(pace.usual as u64 * interval), trainer, self.is_brief);
            if !self.session.advance(stage, trainer, until, later + self.fits * refit)? {
                self.last_resort = Some(Snapshot::new(trainer.steps(), trainer.weights()?));
                return Ok(());
            }
            let score = self.rows.score(&trainer.scorer()?, &trainer.settings(), self.session.job.backend)?;
            let checkpoint = &mut self.session.checkpoint;
            if score > highest(checkpoint.trials.iter().flat_map(|trial| &trial.scores)) {
                checkpoint.snapshots.remove(BEST);
                checkpoint.snapshots.insert(BEST.into(), Snapshot::new(trainer.steps(), trainer.weights()?));
            }
            checkpoint.trials[at].scores.push(score);
        }
    }

    /// A guess at the validations after the next one.
    fn checks_expected(&self, pace: EarlyStopping, done: usize, left: usize, checks: usize) -> u64 {
        let horizon = self.horizon();
        let expected = if checks == horizon {
            let trials_left =
                (3 + usize::from(self.is_brief)).saturating_sub(self.session.checkpoint.trials.len());
            (horizon - done) + trials_left * horizon + (pace.usual - horizon)
        } else {
            left.max(pace.usual.saturating_sub(done))
        };
        expected as u64 - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summit_follows_a_parabola_in_the_logarithm() {
        let curve = |temperature: f64| {
            let scores = vec![1.0 - (temperature / 0.21).ln().powi(2), 0.0];
            ValidationCurve {
                temperature: Some(temperature),
                layer_weights: None,
                l2: None,
                interval: 1,
                scores,
            }
        };
        let trials = [0.2, 0.26, 0.154].map(curve);
        let best = [&trials[0], &trials[1]].map(Candidate::of);
        // 0.21 · 1.3^0.35
        assert_eq!(best.map(|best| summit(&trials, best)), [Some(0.23), None]);
    }
}
