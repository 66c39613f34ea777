//! Trains the recipes of one test within their share of the work and the time, and gives each its vote.

use std::time::Instant;

use gnn_graph::{Deadline, Examples, Seed};
use gnn_models::networks::{History, Run};
use serde_json::{Map, json};

use super::blend::{Vote, choose_votes};
use super::learner::{Attempt, Recipe};
use super::lesson::Lesson;
use super::recipes::budget;
use super::runs::part_of;
use super::{Selection, Tried};
use crate::Error;

/// A network is given up if it is this far, and two standard errors, behind the best recipe on validation. A transductive recipe has
/// to be this far ahead.
const MARGIN: f64 = 0.02;
/// One is not begun unless the budget allows it so many epochs on the whole graph.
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

impl Lesson<'_> {
    /// The last result is the seconds of training.
    pub(super) fn compare(
        &self,
        examples: Examples,
        run: Run,
    ) -> Result<(Vec<Candidate>, Selection, f64), Error> {
        let (mut candidates, mut recipes) = (Vec::<Candidate>::new(), Vec::new());
        let (budget, mut spent, mut best, mut seconds) = (budget(self.facts.nodes), 0.0, None::<f64>, 0.0);
        // The multiply-adds a second, once a network has shown them.
        let (features, mut pace) = (self.subject.features(), None::<f64>);
        let filled =
            if self.is_auto { (0..features.rows()).map(|row| features.row(row).count()).sum() } else { 0 };
        for (place, (name, recipe)) in self.plan.iter().enumerate() {
            recipes.push(Tried { name: name.clone(), dropped: true, ..Tried::default() });
            let deadline = turn(run.deadline, self.plan.len() - place);
            if deadline.has_passed() && !candidates.is_empty() {
                recipes[place].shortened = true;
                continue;
            }
            // Each recipe leaves at least half of what remains to those after it.
            let allowance = (budget - spent) / if place + 1 < self.plan.len() { 2.0 } else { 1.0 };
            let (recipe, epoch_work) = match recipe {
                Recipe::Network(config) if self.plan.len() > 1 => {
                    let epoch_work = config.epoch_work(self.facts, filled);
                    let epochs = (allowance / epoch_work) as usize;
                    let fewest = if config.has_batches() { 1 } else { FEWEST_EPOCHS };
                    recipes[place].shortened =
                        pace.is_some_and(|pace| pace * deadline.left() < epoch_work * fewest as f64);
                    if epochs < fewest || recipes[place].shortened {
                        continue;
                    }
                    (Recipe::Network(config.within(epochs)), epoch_work)
                }
                recipe => (recipe.clone(), 0.0),
            };
            let (started, progress) = (Instant::now(), part_of(run, place, self.plan.len()));
            let bar = best.map(|best| best - MARGIN - (examples.valid.len() as f64).sqrt().recip());
            let attempt = match recipe.fit(
                &self.subject,
                examples,
                allowance,
                Run { bar, deadline, progress: &progress, ..run },
            ) {
                Err(Error::Model(gnn_models::Error::Diverged { .. })) if !candidates.is_empty() => {
                    continue;
                }
                Err(Error::Graph(gnn_graph::Error::TooSlow)) => {
                    recipes[place].shortened = true;
                    continue;
                }
                attempt => attempt?,
            };
            let took = started.elapsed().as_secs_f64();
            let History { epochs, dropped, validation, .. } = attempt.history;
            let is_dropped_early =
                matches!(&recipe, Recipe::Network(config) if dropped && 3 * epochs < config.epochs());
            let shortened = deadline.has_passed() || is_dropped_early;
            (spent, seconds) = (spent + (attempt.work + epoch_work * epochs as f64), seconds + took);
            pace = (epochs > 0).then(|| epoch_work * epochs as f64 / took).or(pace);
            let settings = match (&recipe, &attempt.settled) {
                (Recipe::Network(config), _) => config.settings.given(),
                (_, Recipe::Linear(penalty) | Recipe::Positions(penalty)) => {
                    Map::from_iter([("penalty".into(), json!(penalty))])
                }
                (_, Recipe::Trees(rounds)) => Map::from_iter([("rounds".into(), json!(rounds))]),
                (_, Recipe::Network(_)) => unreachable!("only a network settles as one"),
            };
            recipes[place] =
                Tried { name: name.clone(), settings, validation, dropped, shortened, share: 0.0 };
            if !dropped {
                let outputs = attempt.learner.outputs(&self.subject)?;
                recipes[place].validation = quality(&examples, &outputs);
                let own = recipes[place].validation.filter(|_| !attempt.learner.is_transductive());
                best = best.into_iter().chain(own).reduce(f64::max);
                candidates.push(Candidate { place, attempt, seconds: took, outputs, vote: Vote::ALONE });
            }
        }
        // With features, a model is expected to serve other graphs too, so a transductive recipe has to be clearly better.
        let bar = best.filter(|_| self.facts.scaling.is_some()).map(|best| best + MARGIN);
        let is_optional = |own: &Candidate| self.plan.len() > 1 && own.attempt.learner.is_transductive();
        candidates.retain(|own| !is_optional(own) || recipes[own.place].validation > bar);
        vote(&mut candidates, &examples, run.seed.named("votes"));
        candidates
            .iter()
            .for_each(|own| recipes[own.place].share = (f64::from(own.vote.share) * 1e6).round() / 1e6);
        Ok((
            candidates,
            Selection { recipes, work: Some(spent), budget: Some(budget), ..Selection::default() },
            seconds,
        ))
    }
}

/// For the first of so many recipes. Most need less than an equal share of the time, so each may take two, but only the last may take
/// over half. Its predictions take the rest.
fn turn(deadline: Deadline, recipes: usize) -> Deadline {
    deadline.share(if recipes == 1 { 0.9 } else { (2.0 / recipes as f64).min(0.5) })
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
