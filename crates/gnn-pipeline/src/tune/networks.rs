//! A search for the model and settings of a job on a graph.

use std::time::Instant;

use gnn_data::{GraphSet, NodeData};
use gnn_graph::Deadline;
use gnn_models::networks::{Architecture, Task};
use serde_json::{Map, Value};

use super::space::{Space, best};
use super::{Budget, Trial, Tuning};
use crate::error::refuse_setting_if;
use crate::networks::Choice;
use crate::{Error, NetworkJob, NetworkReport, Observer, Progress};

/// A job on a graph, with its data.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum NetworkData<'a> {
    /// For [`NetworkJob::classify`].
    Nodes(&'a NodeData),
    /// For [`NetworkJob::link`].
    Links(&'a NodeData),
    /// For [`NetworkJob::classify_graphs`].
    Graphs(&'a GraphSet),
}

/// Stops a trial when the time is up, or when the search's own observer asks.
struct Clock<'a> {
    observer: &'a mut (dyn Observer + Send),
    end: Deadline,
    interrupted: bool,
}

impl Observer for Clock<'_> {
    fn progress(&mut self, progress: &Progress) {
        self.observer.progress(&Progress::new("a trial", progress.steps, progress.expected_steps));
    }

    fn should_stop(&mut self) -> bool {
        self.interrupted |= self.observer.should_stop();
        self.interrupted || self.end.has_passed()
    }
}

impl NetworkJob {
    /// Searches the settings that are not given, on the validation examples of the job. Unless the job names a network, it first tries
    /// `auto` and a few networks, and then varies the best of those networks.
    pub fn tune(
        &self,
        data: NetworkData,
        budget: Budget,
        mut observer: impl Observer + Send,
    ) -> Result<Tuning, Error> {
        let (task, mut starts) = match data {
            NetworkData::Nodes(_) => (Task::Nodes, vec!["auto", "deep", "gcn", "appnp", "sage"]),
            NetworkData::Links(_) => (Task::Links, vec!["auto", "gcn", "appnp"]),
            NetworkData::Graphs(_) => (Task::Graphs, vec!["auto", "gin", "sage"]),
        };
        if matches!(data, NetworkData::Nodes(data) if data.edge_types().is_some() || data.graph().is_directed())
        {
            starts.insert(1, "rgcn");
        }
        let names = match self.choose(task)? {
            Choice::Auto => starts.into_iter().map(String::from).collect(),
            Choice::Network(network) => vec![network.to_string()],
            Choice::Heuristic(name, _) => {
                return Err(Error::Options(format!("{name} has no setting to tune")));
            }
        };
        let mut starts = Vec::new();
        for name in names {
            let may_read_labels = task.architecture(&name).is_ok_and(Architecture::is_deep)
                && !self.settings.given().contains_key("label_input");
            let start = Map::from_iter([("model".into(), name.into())]);
            starts.push(start.clone());
            if may_read_labels {
                starts.push(start.into_iter().chain([("label_input".into(), true.into())]).collect());
            }
        }
        refuse_setting_if(budget.trials == 0, "trials", "must be above 0")?;
        refuse_setting_if(budget.time.is_zero(), "budget", "must be above 0")?;

        let (end, given, mut trials) =
            (Deadline::after(budget.time), self.settings.given(), Vec::<Trial>::new());
        let (mut clock, mut spaces) =
            (Clock { observer: &mut observer, end: Deadline::default(), interrupted: false }, Vec::new());
        while trials.len() < budget.trials && (trials.is_empty() || !clock.should_stop()) {
            let proposal = starts.get(trials.len()).cloned().or_else(|| self.vary(&trials, &spaces));
            let Some(mut settings) = proposal else {
                clock.observer.note("every setting near the best has been tried");
                break;
            };
            let started = Instant::now();
            let score = match self.validate(data, &settings, &mut clock) {
                Ok(NetworkReport { validation: None, .. }) => {
                    return Err(Error::Options("there are too few examples to compare settings on".into()));
                }
                Ok(report) => {
                    if trials.len() < starts.len() && !report.settings.is_empty() {
                        let space = Space::of_network(&report.settings, &given);
                        settings.extend(space.propose(&[], self.seed).unwrap_or_default());
                        spaces.push((settings["model"].clone(), space));
                    }
                    report.validation
                }
                Err(error) if trials.is_empty() => return Err(error),
                Err(Error::Stopped) => break,
                // It diverged, or does not fit in memory.
                Err(_) => None,
            };
            let verdict = score.map_or("failed".into(), |score| format!("{score:.4}"));
            let listed =
                Vec::from_iter(settings.iter().map(|(name, value)| format!("{name} {}", text(value))))
                    .join(", ");
            clock.observer.note(&format!("trial {}: {verdict} ({listed})", trials.len() + 1));
            trials.push(Trial {
                settings,
                scores: Vec::from_iter(score),
                dropped: score.is_none(),
                seconds: started.elapsed().as_secs_f64(),
            });
            clock.end = end;
        }
        let chosen = best(&trials).expect("there is a first trial");
        let mut config = chosen.settings.clone();
        config.extend(given);
        let mut settings = config.clone();
        let model = settings.shift_remove("model").as_ref().map(text).unwrap_or_default();
        Ok(Tuning { model, settings, score: chosen.score(), interrupted: clock.interrupted, config, trials })
    }

    /// New settings near those of the best network.
    fn vary(&self, trials: &[Trial], spaces: &[(Value, Space)]) -> Option<Map<String, Value>> {
        let of_model = |(model, space): &'_ (Value, Space)| {
            let own =
                Vec::from_iter(trials.iter().filter(|trial| trial.settings["model"] == *model).cloned());
            Some((best(&own)?.score(), space.propose(&own, self.seed.named("tuning"))?))
        };
        spaces
            .iter()
            .rev()
            .filter_map(of_model)
            .max_by(|one, other| one.0.total_cmp(&other.0))
            .map(|next| next.1)
    }

    fn validate(
        &self,
        data: NetworkData,
        settings: &Map<String, Value>,
        clock: &mut Clock,
    ) -> Result<NetworkReport, Error> {
        let mut job = self.clone().refit(false).mlp_baseline(false);
        (job.model, job.only_validates) = (Some(text(&settings["model"])), true);
        for (name, value) in settings.iter().filter(|(name, _)| *name != "model") {
            job.settings.set(name, &text(value)).map_err(Error::of_settings)?;
        }
        Ok(match data {
            NetworkData::Nodes(data) => job.classify(data, clock)?.1,
            NetworkData::Links(data) => job.link(data, clock)?.1,
            NetworkData::Graphs(set) => job.classify_graphs(set, clock)?.1,
        })
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
