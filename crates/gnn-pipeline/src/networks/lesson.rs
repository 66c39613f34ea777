//! Learning and testing the labels of nodes or graphs, with one network or with the recipes of `auto`.

use std::time::Instant;

use gnn_data::IdMap;
use gnn_graph::{Examples, Seed, Targets};
use gnn_models::networks::{Facts, History, ResolvedNetwork, Run};
use serde_json::{Map, json};

use super::blend::{Vote, blend, choose_votes};
use super::goal::{Decoder, Truth};
use super::job::AUTO;
use super::learner::{Attempt, Learner, Recipe, Subject};
use super::recipes::{Plan, budget};
use super::report::Tested;
use super::runs::{Meter, part_of};
use super::splits::{Split, labelled};
use super::{FirstTest, NetworkJob, NetworkReport, Predictions, Selection, Tried};
use crate::{Error, Observer};

/// A network is given up if it is this far, and two standard errors, behind the best recipe on validation. A transductive recipe has
/// to be this far ahead.
const MARGIN: f64 = 0.02;
/// One is not begun unless the budget allows it so many epochs on the whole graph.
const FEWEST_EPOCHS: usize = 30;

pub(super) struct Lesson<'a> {
    pub job: &'a NetworkJob,
    pub subject: Subject<'a>,
    pub truth: Truth<'a>,
    pub classes: &'a IdMap,
    pub facts: Facts,
    pub is_auto: bool,
    pub plan: Plan,
    /// A network that ignores the edges, to compare with.
    pub mlp: Option<ResolvedNetwork>,
    /// The recipes that learn again from the validation examples too, once they are chosen.
    pub relearns: fn(&Recipe) -> bool,
}

/// Learners whose predictions are averaged.
pub(super) struct Predictor {
    pub members: Vec<(Vote, Learner)>,
    pub decoder: Decoder,
}

impl Predictor {
    /// Whether a learner holds for the graph of training alone.
    pub fn is_transductive(&self) -> bool {
        self.members.iter().any(|member| member.1.is_transductive())
    }

    /// Whether it is transductive, and this is another graph.
    pub fn misses(&self, subject: &Subject) -> bool {
        self.members.iter().any(|member| member.1.misses(subject))
    }

    /// It has `width` outputs.
    pub fn predict(&self, subject: &Subject, width: usize) -> Result<Predictions, Error> {
        // A learner may be in both blends, and runs once.
        let mut outputs: Vec<Option<Vec<f32>>> = vec![None; self.members.len()];
        let mut blended = |share_of: fn(Vote) -> f32| {
            let mut voters = Vec::new();
            for ((vote, learner), cached) in self.members.iter().zip(&mut outputs) {
                let share = share_of(*vote);
                if share > 0.0 {
                    let own = match cached {
                        Some(own) => own,
                        None => cached.insert(learner.outputs(subject)?),
                    };
                    voters.push((Vote { share, ..*vote }, &own[..]));
                }
            }
            Ok::<_, Error>(blend(&voters, width, self.decoder.targets))
        };
        let has_fallback = self.members.iter().any(|member| member.0.elsewhere > 0.0);
        if has_fallback && self.misses(subject) {
            return self.decoder.predictions(blended(|vote| vote.elsewhere)?, width);
        }
        let mut all = blended(|vote| vote.share)?;
        let strangers = Vec::from_iter(self.members.iter().flat_map(|member| member.1.strangers(subject)));
        if has_fallback && !strangers.is_empty() {
            let others = blended(|vote| vote.elsewhere)?;
            strangers.into_iter().for_each(|node| {
                all[node * width..][..width].copy_from_slice(&others[node * width..][..width])
            });
        }
        self.decoder.predictions(all, width)
    }
}

/// A recipe that was trained to its end.
struct Candidate {
    /// Its position in the plan.
    place: usize,
    attempt: Attempt,
    /// A row for every example.
    outputs: Vec<f32>,
    vote: Vote,
}

/// What one test leaves for the final model.
struct Outcome {
    /// The place in the plan, settled recipe and vote of each learner that took part.
    chosen: Vec<(usize, Recipe, Vote)>,
    test: Vec<u32>,
    /// Kept for whole graphs.
    predictions: Option<Predictions>,
    first: Option<(Predictor, FirstTest, Selection)>,
}

impl Lesson<'_> {
    /// Runs so many `tests`, and gives the model of the first or, if it `refits`, one that has learnt from every label.
    pub fn learn(
        &self,
        split: &(dyn Fn(usize) -> Split + Sync),
        tests: usize,
        refits: bool,
        observer: &mut (dyn Observer + Send),
    ) -> Result<(Predictor, NetworkReport), Error> {
        let (started, is_balanced) = (Instant::now(), self.truth.needs(self.job.balance, &split(0).train));
        let meter = Meter::new(
            observer,
            self.job.backend,
            tests * (1 + usize::from(self.mlp.is_some())) + usize::from(refits),
        );
        let networks = self
            .plan
            .iter()
            .filter_map(|(_, recipe)| if let Recipe::Network(config) = recipe { Some(config) } else { None });
        let bytes = networks
            .clone()
            .map(|config| config.training_bytes(self.facts))
            .fold(400.0 * self.facts.nodes as f64, f64::max);
        let results = meter.each(tests, bytes, |at| self.test(split(at), at, is_balanced, &meter))?;
        let (tested, mut outcomes): (Vec<_>, Vec<_>) = results.into_iter().unzip();

        let (name, settings) = match networks.clone().next().filter(|_| !self.is_auto) {
            Some(config) => (config.architecture.to_string(), config.settings.given()),
            None => (AUTO.into(), Map::new()),
        };
        let mut report = NetworkReport::new(name, settings, &tested, started.elapsed().as_secs_f64())
            .with_labels(&tested, self.classes);
        let (mut predictor, first, selection) = outcomes[0].first.take().expect("the first test keeps these");
        (report.first, report.selection, report.balanced) =
            (first, self.is_auto.then_some(selection), is_balanced);
        if let Subject::Graphs { .. } = self.subject {
            report.held_out = outcomes[0].predictions.clone().unwrap_or_default();
            for Outcome { test, predictions, .. } in &outcomes[..(tests / self.job.runs).max(1)] {
                predictions.iter().for_each(|predictions| report.held_out.adopt(predictions, test));
            }
        }
        if refits {
            let power = predictor.decoder.power;
            drop(predictor);
            predictor = meter.train(self.job.seed.at(0), |run| {
                self.refit(&outcomes, report.best_epoch, is_balanced, run)
            })?;
            predictor.decoder.power = power;
        }
        let threshold = predictor.decoder.threshold();
        report.threshold = threshold.map(|(label, probability)| (self.classes.id(label).into(), probability));
        report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate;
        Ok((predictor, report))
    }

    fn test(
        &self,
        mut split: Split,
        at: usize,
        is_balanced: bool,
        meter: &Meter,
    ) -> Result<(Tested, Outcome), Error> {
        if self.job.only_validates {
            split.test.clear();
        }
        let (started, seed, goal) =
            (Instant::now(), self.job.seed.at(at as u64), self.truth.goal(&split.train, is_balanced));
        let examples = goal.examples(&split);
        let width = examples.outputs();
        let mixed = |candidates: &[Candidate]| {
            blend(
                &Vec::from_iter(candidates.iter().map(|own| (own.vote, &own.outputs[..]))),
                width,
                examples.targets,
            )
        };
        let (candidates, mut selection, decoder, validation, trained) = meter.train(seed, |run| {
            let (mut candidates, selection, trained) = self.compare(examples, run)?;
            let outputs = mixed(&candidates);
            let (decoder, validation) =
                (goal.decoder_for(&outputs, &split.valid), quality(&examples, &outputs));
            let known = Split::for_refit(&[&split.train[..], &split.valid].concat());
            for own in candidates.iter_mut().filter(|own| {
                own.vote.counts() && !split.valid.is_empty() && (self.relearns)(&own.attempt.settled)
            }) {
                let run = Run { progress: &|_| (run.progress)(1.0), ..run };
                own.attempt.learner = own
                    .attempt
                    .settled
                    .fit(&self.subject, goal.examples(&known), f64::INFINITY, run)?
                    .learner;
                own.outputs = own.attempt.learner.outputs(&self.subject)?;
            }
            Ok((candidates, selection, decoder, validation, trained))
        })?;
        let predictions = decoder.predictions(mixed(&candidates), width)?;

        let without_edges = match (&self.mlp, &self.subject) {
            (Some(mlp), _) => {
                let attempt = meter.train(seed, |run| {
                    Recipe::Network(mlp.clone()).fit(&self.subject, examples, f64::INFINITY, run)
                })?;
                Some(("mlp", attempt.learner.outputs(&self.subject)?))
            }
            (None, Subject::Nodes { .. }) => {
                let linear = candidates.iter().find(|own| matches!(own.attempt.learner, Learner::Linear(_)));
                selection.gain_from_edges =
                    linear.and_then(|linear| Some(validation? - selection.recipes[linear.place].validation?));
                linear.filter(|_| self.job.mlp_baseline).map(|linear| ("linear", linear.outputs.clone()))
            }
            (None, Subject::Graphs { .. }) => None,
        };
        let judge = |predictions: &Predictions| predictions.judge(&self.truth, &split.test, |label| label);
        let name = if self.is_auto { AUTO } else { &self.plan[0].0 };
        let (mut baselines, mut guesses) =
            (Vec::new(), vec![(name.into(), predictions.likeliest(&split.test))]);
        if let Some((name, outputs)) = without_edges {
            let predictions = goal.decoder_for(&outputs, &split.valid).predictions(outputs, width)?;
            baselines.push((name, judge(&predictions).metrics));
            guesses.push((name.into(), predictions.likeliest(&split.test)));
        }
        let constant = if examples.targets == Targets::Numeric { "mean" } else { "commonest" };
        baselines.push((constant, judge(&Predictions::constant(&self.truth, &split.train)).metrics));

        let mut members = Vec::from_iter(candidates.into_iter().filter(|own| own.vote.counts()));
        members.sort_by(|one, other| other.vote.share.total_cmp(&one.vote.share));
        let network = members
            .iter()
            .filter(|own| own.vote.share > 0.0)
            .map(|own| &own.attempt.history)
            .find(|history| history.epochs > 0);
        let mut history = network.cloned().unwrap_or_default();
        history.validation = history.validation.filter(|_| !self.is_auto).or(validation);
        let chosen = members.iter().map(|own| (own.place, own.attempt.settled.clone(), own.vote)).collect();
        let first = (at == 0).then(|| {
            let members = members.into_iter().map(|own| (own.vote, own.attempt.learner)).collect();
            (
                Predictor { members, decoder },
                FirstTest { history: history.clone(), nodes: split.test.clone(), predictions: guesses },
                selection,
            )
        });
        let (verdict, sizes) = (judge(&predictions), split.sizes());
        let seconds = [trained, started.elapsed().as_secs_f64() - trained];
        let predictions = matches!(self.subject, Subject::Graphs { .. }).then_some(predictions);
        Ok((
            Tested { verdict, baselines, history, sizes, seconds },
            Outcome { chosen, test: split.test, predictions, first },
        ))
    }

    /// Trains the recipes within the budget, and gives each its vote. The last result is the seconds of training.
    fn compare(&self, examples: Examples, run: Run) -> Result<(Vec<Candidate>, Selection, f64), Error> {
        let (mut candidates, mut recipes) = (Vec::<Candidate>::new(), Vec::new());
        let (budget, mut spent, mut best, mut seconds) = (budget(self.facts.nodes), 0.0, None::<f64>, 0.0);
        let features = self.subject.features();
        let filled =
            if self.is_auto { (0..features.rows()).map(|row| features.row(row).count()).sum() } else { 0 };
        for (place, (name, recipe)) in self.plan.iter().enumerate() {
            recipes.push(Tried { name: name.clone(), dropped: true, ..Tried::default() });
            // Each recipe leaves at least half of what remains to those after it.
            let allowance = (budget - spent) / if place + 1 < self.plan.len() { 2.0 } else { 1.0 };
            let (recipe, epoch_work) = match recipe {
                Recipe::Network(config) if self.plan.len() > 1 => {
                    let epoch_work = config.epoch_work(self.facts, filled);
                    let epochs = (allowance / epoch_work) as usize;
                    if epochs < if config.has_batches() { 1 } else { FEWEST_EPOCHS } {
                        continue;
                    }
                    (Recipe::Network(config.within(epochs)), epoch_work)
                }
                recipe => (recipe.clone(), 0.0),
            };
            let (started, progress) = (Instant::now(), part_of(run, place, self.plan.len()));
            let bar = best.map(|best| best - MARGIN - (examples.valid.len() as f64).sqrt().recip());
            let attempt =
                match recipe.fit(&self.subject, examples, allowance, Run { bar, progress: &progress, ..run })
                {
                    Err(Error::Model(gnn_models::Error::Diverged { .. })) if !candidates.is_empty() => {
                        continue;
                    }
                    attempt => attempt?,
                };
            seconds += started.elapsed().as_secs_f64();
            let History { epochs, dropped, validation, .. } = attempt.history;
            spent += attempt.work + epoch_work * epochs as f64;
            let settings = match (&recipe, &attempt.settled) {
                (Recipe::Network(config), _) => config.settings.given(),
                (_, Recipe::Linear(penalty) | Recipe::Positions(penalty)) => {
                    Map::from_iter([("penalty".into(), json!(penalty))])
                }
                (_, Recipe::Trees(rounds)) => Map::from_iter([("rounds".into(), json!(rounds))]),
                (_, Recipe::Network(_)) => unreachable!("only a network settles as one"),
            };
            recipes[place] = Tried { name: name.clone(), settings, validation, dropped, share: 0.0 };
            if !dropped {
                let outputs = attempt.learner.outputs(&self.subject)?;
                recipes[place].validation = quality(&examples, &outputs);
                let own = recipes[place].validation.filter(|_| !attempt.learner.is_transductive());
                best = best.into_iter().chain(own).reduce(f64::max);
                candidates.push(Candidate { place, attempt, outputs, vote: Vote::ALONE });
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

    /// Each recipe has its mean share over the tests, and the settings of the first that chose it. A single network has their mean
    /// best epoch.
    fn refit(
        &self,
        outcomes: &[Outcome],
        best_epoch: usize,
        is_balanced: bool,
        run: Run,
    ) -> Result<Predictor, Error> {
        let all = Split::for_refit(&labelled(self.truth.labels));
        let (goal, mut members) = (self.truth.goal(&all.train, is_balanced), Vec::new());
        for place in 0..self.plan.len() {
            let choices = Vec::from_iter(
                outcomes.iter().flat_map(|outcome| &outcome.chosen).filter(|own| own.0 == place),
            );
            let Some(&(_, recipe, vote)) = choices.first() else { continue };
            let recipe = match recipe {
                Recipe::Network(config) if self.plan.len() == 1 => {
                    Recipe::Network(config.with_epochs(best_epoch))
                }
                recipe => recipe.clone(),
            };
            let mean = |of: fn(Vote) -> f32| {
                choices.iter().map(|own| of(own.2)).sum::<f32>() / outcomes.len() as f32
            };
            let (share, elsewhere) = (mean(|vote| vote.share), mean(|vote| vote.elsewhere));
            let progress = part_of(run, place, self.plan.len());
            let attempt = recipe.fit(
                &self.subject,
                goal.examples(&all),
                f64::INFINITY,
                Run { progress: &progress, ..run },
            )?;
            members.push((Vote { share, elsewhere, ..*vote }, attempt.learner));
        }
        members.sort_by(|one, other| other.0.share.total_cmp(&one.0.share));
        Ok(Predictor { members, decoder: goal.decoder })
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

fn quality(examples: &Examples, outputs: &[f32]) -> Option<f64> {
    (!examples.valid.is_empty()).then(|| examples.score(examples.valid, &validated(examples, outputs))[1])
}
