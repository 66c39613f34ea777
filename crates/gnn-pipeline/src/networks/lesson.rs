//! Learning and testing the labels of nodes or graphs, with one network or with the recipes of `auto`.

use std::time::Instant;

use gnn_data::IdMap;
use gnn_graph::{Deadline, Targets};
use gnn_models::networks::{Facts, ResolvedNetwork, Run};
use serde_json::Map;

use super::blend::{Vote, blend};
use super::contest::{Candidate, quality};
use super::goal::Truth;
use super::job::AUTO;
use super::learner::{Learner, Recipe, Subject};
use super::predictor::Predictor;
use super::recipes::Plan;
use super::report::Tested;
use super::runs::{Meter, part_of};
use super::splits::{Split, labelled};
use super::timing::{BASELINE, BEFORE_RELEARNING, TRAINING, end_of_tests};
use super::{FirstTest, NetworkJob, NetworkReport, Predictions, Selection};
use crate::{Error, Observer};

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

/// A learner that took part in a test's predictions.
struct Chosen {
    /// In the plan.
    place: usize,
    settled: Recipe,
    vote: Vote,
    /// About what training it again takes.
    seconds: f64,
}

/// What one test leaves for the final model.
struct Outcome {
    chosen: Vec<Chosen>,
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
        let for_tests = end_of_tests(self.job.deadline, tests, refits, self.is_auto);
        let test = |at, deadline| self.test(split(at), at, is_balanced, deadline, &meter);
        let results = meter.each(tests, bytes, for_tests, test)?;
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
        meter.after_tests(&report.metrics);
        if refits {
            let members = self.final_members(&outcomes, report.best_epoch);
            let (seconds, power) = (members.iter().map(|own| own.seconds).sum(), predictor.decoder.power);
            let refit = |run: Run| self.refit(&members, is_balanced, run);
            let refitted =
                meter.final_fit(self.job.seed.at(0), self.job.deadline.share(TRAINING), seconds, refit)?;
            predictor = refitted.unwrap_or(predictor);
            predictor.decoder.power = power;
        }
        meter.finish()?;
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
        deadline: Deadline,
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
        let fit_mlp = |mlp: &ResolvedNetwork| {
            let fit =
                |run: Run| Recipe::Network(mlp.clone()).fit(&self.subject, examples, f64::INFINITY, run);
            meter.train(seed, deadline.share(BASELINE), fit)?.learner.outputs(&self.subject)
        };
        let of_mlp = self.mlp.as_ref().map(fit_mlp).transpose()?;
        let relearns = |recipe: &Recipe| !split.valid.is_empty() && (self.relearns)(recipe);
        let (candidates, mut selection, decoder, validation, trained) =
            meter.train(seed, deadline, |run| {
                let deadline = deadline.share(if self.plan.iter().any(|own| relearns(&own.1)) {
                    BEFORE_RELEARNING
                } else {
                    1.0
                });
                let (mut candidates, selection, trained) = self.compare(examples, Run { deadline, ..run })?;
                let outputs = mixed(&candidates);
                let (decoder, validation) =
                    (goal.decoder_for(&outputs, &split.valid), quality(&examples, &outputs));
                let known = Split::for_refit(&[&split.train[..], &split.valid].concat());
                for own in candidates.iter_mut().filter(|own| {
                    own.vote.counts() && relearns(&own.attempt.settled) && deadline.left() > own.seconds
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

        let without_edges = match (of_mlp, &self.subject) {
            (Some(outputs), _) => Some(("mlp", outputs)),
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
        let chosen = members.iter().map(Chosen::of).collect();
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

    /// Each recipe has its mean share over the tests, and the settings of the first that chose it. A single network has their mean
    /// best epoch.
    fn final_members(&self, outcomes: &[Outcome], best_epoch: usize) -> Vec<Chosen> {
        let of_place = |place: usize| {
            let choices =
                outcomes.iter().flat_map(|outcome| &outcome.chosen).filter(|own| own.place == place);
            let first = choices.clone().next()?;
            let settled = match &first.settled {
                Recipe::Network(config) if self.plan.len() == 1 => {
                    Recipe::Network(config.with_epochs(best_epoch))
                }
                recipe => recipe.clone(),
            };
            let mean = |of: fn(Vote) -> f32| {
                choices.clone().map(|own| of(own.vote)).sum::<f32>() / outcomes.len() as f32
            };
            let (share, elsewhere) = (mean(|vote| vote.share), mean(|vote| vote.elsewhere));
            Some(Chosen { settled, vote: Vote { share, elsewhere, ..first.vote }, ..*first })
        };
        (0..self.plan.len()).filter_map(of_place).collect()
    }

    /// Trains the members on every label, each for at least as long as in a test.
    fn refit(&self, chosen: &[Chosen], is_balanced: bool, run: Run) -> Result<Predictor, Error> {
        let all = Split::for_refit(&labelled(self.truth.labels));
        let (goal, mut members) = (self.truth.goal(&all.train, is_balanced), Vec::new());
        for (at, own) in chosen.iter().enumerate() {
            // With more labels they take longer, so spare time goes to the first that needs it.
            let later: f64 = chosen[at + 1..].iter().map(|own| own.seconds).sum();
            let (deadline, progress) = (run.deadline.less(later), part_of(run, own.place, self.plan.len()));
            let run = Run { deadline, progress: &progress, ..run };
            members.push((
                own.vote,
                own.settled.fit(&self.subject, goal.examples(&all), f64::INFINITY, run)?.learner,
            ));
        }
        members.sort_by(|one, other| other.0.share.total_cmp(&one.0.share));
        Ok(Predictor { members, decoder: goal.decoder })
    }
}

impl Chosen {
    fn of(Candidate { place, attempt, seconds, vote, .. }: &Candidate) -> Self {
        // A network is trained again only up to its best epoch.
        let repeated = attempt.history.best_epoch.max(1) as f64 / attempt.history.epochs.max(1) as f64;
        Self { place: *place, settled: attempt.settled.clone(), vote: *vote, seconds: seconds * repeated }
    }
}
