//! Trains the recipes of one test within their share of the work and the time, and gives each its vote.

use std::time::Instant;

use gnn_graph::{Examples, Seed};
use gnn_models::networks::{History, Run};
use serde_json::{Map, json};

use super::blend::{Vote, choose_votes};
use super::learner::{Attempt, Recipe};
use super::lesson::Lesson;
use super::recipes::most_work;
use super::runs::{part_of, within_time};
use super::timing::turn;
use super::{Selection, Tried};
use crate::Error;

/// A network is given up if it is this far, and two standard errors, behind the best recipe on validation. A transductive recipe has
/// to be this far ahead.
const MARGIN: f64 = 0.02;
/// One is not begun unless the work and the time allow it so many epochs on the whole graph.
const FEWEST_EPOCHS: usize = 30;

/// A recipe that was not given up.
pub(super) struct Candidate {
    /// Its position in the plan.
    pub place: usize,
    pub attempt: Attempt,
    /// Of its training.
    pub seconds: f64,
    /// A row for every example.
    pub outputs: Vec<f32>,
    pub vote: Vote,
}

/// The recipes of one test so far.
struct Contest<'a> {
    lesson: &'a Lesson<'a>,
    examples: Examples<'a>,
    /// The features that are not zero.
    filled: usize,
    candidates: Vec<Candidate>,
    /// The best quality on validation, of an inductive recipe.
    best: Option<f64>,
    /// The multiply-adds and the seconds of all training.
    work: f64,
    seconds: f64,
    /// The multiply-adds in a second, once a network has shown them.
    pace: Option<f64>,
}

impl Lesson<'_> {
    /// The last result is the seconds of training.
    pub(super) fn compare(
        &self,
        examples: Examples,
        run: Run,
    ) -> Result<(Vec<Candidate>, Selection, f64), Error> {
        let features = self.subject.features();
        let filled =
            if self.is_auto { (0..features.rows()).map(|row| features.row(row).count()).sum() } else { 0 };
        let (candidates, best, work, seconds, pace) = Default::default();
        let mut contest = Contest { lesson: self, examples, filled, candidates, best, work, seconds, pace };
        let mut recipes = Vec::new();
        for (place, (name, _)) in self.plan.iter().enumerate() {
            let progress = part_of(run, place, self.plan.len());
            let run =
                Run { deadline: turn(run.deadline, self.plan.len() - place), progress: &progress, ..run };
            let (tried, shortened) = within_time(run, |run| contest.enter(place, run))?;
            let tried = tried.flatten().unwrap_or(Tried { dropped: true, ..Tried::default() });
            recipes.push(Tried { name: name.clone(), shortened, ..tried });
        }
        let Contest { mut candidates, best, work, seconds, .. } = contest;
        // With features, a model is expected to serve other graphs too, so a transductive recipe has to be clearly better.
        let bar = best.filter(|_| self.facts.scaling.is_some()).map(|best| best + MARGIN);
        let is_optional = |own: &Candidate| self.plan.len() > 1 && own.attempt.learner.is_transductive();
        candidates.retain(|own| !is_optional(own) || recipes[own.place].validation > bar);
        vote(&mut candidates, &examples, run.seed.named("votes"));
        candidates
            .iter()
            .for_each(|own| recipes[own.place].share = (f64::from(own.vote.share) * 1e6).round() / 1e6);
        let (work, budget) = (Some(work), Some(most_work(self.facts.nodes)));
        Ok((candidates, Selection { recipes, work, budget, ..Selection::default() }, seconds))
    }
}

impl Contest<'_> {
    /// Trains the recipe at this place of the plan. `None` if it is left out or diverges.
    fn enter(&mut self, place: usize, run: Run) -> Result<Option<Tried>, Error> {
        let Lesson { plan, facts, subject, .. } = self.lesson;
        if !self.candidates.is_empty() && run.watch().is_out_of_time() {
            return Ok(None);
        }
        // Each recipe leaves at least half of the work that remains to those after it.
        let allowance = (most_work(facts.nodes) - self.work) / if place + 1 < plan.len() { 2.0 } else { 1.0 };
        let Some((recipe, epoch_work)) = self.within(&plan[place].1, allowance, run) else { return Ok(None) };
        let bar = self.best.map(|best| best - MARGIN - (self.examples.valid.len() as f64).sqrt().recip());
        let started = Instant::now();
        let attempt = match recipe.fit(subject, self.examples, allowance, Run { bar, ..run }) {
            Err(Error::Model(gnn_models::Error::Diverged { .. })) if !self.candidates.is_empty() => {
                return Ok(None);
            }
            attempt => attempt?,
        };
        let seconds = started.elapsed().as_secs_f64();
        let History { epochs, dropped, mut validation, .. } = attempt.history;
        self.work += attempt.work + epoch_work * epochs as f64;
        self.seconds += seconds;
        self.pace = (epochs > 0).then(|| epoch_work * epochs as f64 / seconds).or(self.pace);
        let settings = match (&recipe, &attempt.settled) {
            (Recipe::Network(config), _) => config.settings.given(),
            (_, Recipe::Linear(penalty) | Recipe::Positions(penalty)) => {
                Map::from_iter([("penalty".into(), json!(penalty))])
            }
            (_, Recipe::Trees(rounds)) => Map::from_iter([("rounds".into(), json!(rounds))]),
            (_, Recipe::Network(_)) => unreachable!("only a network settles as one"),
        };
        if !dropped {
            let outputs = attempt.learner.outputs(subject)?;
            validation = quality(&self.examples, &outputs);
            let own = validation.filter(|_| !attempt.learner.is_transductive());
            self.best = self.best.into_iter().chain(own).reduce(f64::max);
            self.candidates.push(Candidate { place, attempt, seconds, outputs, vote: Vote::ALONE });
        }
        Ok(Some(Tried { settings, validation, dropped, ..Tried::default() }))
    }

    /// The recipe with no more epochs than so many multiply-adds allow, and those of an epoch. `None` if they or the time allow too few.
    fn within(&self, recipe: &Recipe, allowance: f64, run: Run) -> Option<(Recipe, f64)> {
        let config = match recipe {
            Recipe::Network(config) if self.lesson.plan.len() > 1 => config,
            recipe => return Some((recipe.clone(), 0.0)),
        };
        let epoch_work = config.epoch_work(self.lesson.facts, self.filled);
        let (epochs, fewest) =
            ((allowance / epoch_work) as usize, if config.has_batches() { 1 } else { FEWEST_EPOCHS });
        if epochs < fewest {
            return None;
        }
        // A deep network needs many epochs before it learns anything.
        let needed = epoch_work * fewest.max(epochs.min(config.epochs()) / 4) as f64;
        if self.pace.is_some_and(|pace| pace * run.deadline.left() < needed) {
            (run.shortened)();
            return None;
        }
        Some((Recipe::Network(config.within(epochs)), epoch_work))
    }
}

/// Gives the candidates their shares, and the inductive ones their shares in a blend of their own.
fn vote(candidates: &mut [Candidate], examples: &Examples, seed: Seed) {
    let among = |mut candidates: Vec<&mut Candidate>, set: fn(&mut Vote, Vote)| {
        let outputs = Vec::from_iter(candidates.iter().map(|own| validated(examples, &own.outputs)));
        let votes = choose_votes(&outputs, examples, seed);
        candidates.iter_mut().zip(votes).for_each(|(own, vote)| set(&mut own.vote, vote));
    };
    let is_inductive = |own: &Candidate| !own.attempt.learner.is_transductive();
    if candidates.len() > 1 {
        among(candidates.iter_mut().collect(), |own, vote| *own = Vote { elsewhere: vote.share, ..vote });
        if !candidates.iter().all(is_inductive) {
            candidates.iter_mut().for_each(|own| own.vote.elsewhere = 0.0);
            among(candidates.iter_mut().filter(|own| is_inductive(own)).collect(), |own, vote| {
                own.elsewhere = vote.share
            });
        }
    }
}

/// The validation examples' rows among those of all.
fn validated(examples: &Examples, outputs: &[f32]) -> Vec<f32> {
    let width = examples.outputs();
    examples.valid.iter().flat_map(|&member| &outputs[member as usize * width..][..width]).copied().collect()
}

pub(super) fn quality(examples: &Examples, outputs: &[f32]) -> Option<f64> {
    (!examples.valid.is_empty()).then(|| examples.score(examples.valid, &validated(examples, outputs))[1])
}
