//! A model beside the cheap baselines that it has to beat, for known and for new users.

use std::fmt;

use gnn_data::{Dataset, Grouping, Interactions};
use gnn_embed::recommenders::baselines::{Again, Popular, RecentlyPopular};
use gnn_eval::{Metrics, mean_and_interval};
use gnn_recommend::{Cohort, DotProduct, Estimator, Evaluation, Model, Protocol, Scorer, Trained};
use rayon::prelude::*;
use serde::Serialize;

use crate::default_model::is_later;
use crate::partition::are_sessions;
use crate::{Baseline, Error};

/// The share of the rows, from the last one back, that the baseline `recently-popular` counts.
const RECENT: f64 = 0.1;
const FEWEST_USERS: usize = 10;

/// A [`Standing`] for each kind of user that the test rows have.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Standings {
    /// The users that the model has learnt about. Their rows of unknown items count as misses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_users: Option<Standing>,
    /// The others, if their rows have an order. The model is shown the first half of each one's rows of known items, and has to
    /// find the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_users: Option<Standing>,
    /// Whether hardly any user comes back, so that the new users count most.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sessions: bool,
    /// Whether each of the new users is one prefix of a history.
    #[serde(skip)]
    pub every_prefix: bool,
}

/// The quality of a model and of the baselines for the same users.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// The number of users.
    pub users: usize,
    /// The model's.
    pub metrics: Metrics,
    /// Half the width of the 95% confidence interval of its recall, at the first cutoff.
    pub interval: f64,
    /// `popular` or, with repeats, `again`; and `recently-popular` if the test rows are later ones. The model itself is not among them.
    pub baselines: Vec<Baseline>,
    /// How the model compares with the best of them.
    pub lead: Option<Lead>,
}

/// A model's lead over a baseline in recall, on the same users. It displays as a sentence.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Lead {
    /// The baseline's name.
    pub over: String,
    /// The mean of the users' differences.
    pub recall: f64,
    /// Half the width of its 95% confidence interval.
    pub interval: f64,
}

impl fmt::Display for Lead {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { over, recall, interval } = self;
        if recall.abs() <= *interval {
            write!(formatter, "In recall, the model is within the noise of {over}.")
        } else {
            let verb = if *recall > 0.0 { "beats" } else { "loses to" };
            write!(formatter, "In recall, the model {verb} {over} by more than the noise.")
        }
    }
}

impl Standings {
    /// That of the users who count most.
    pub fn main(&self) -> Option<&Standing> {
        self.known_users.as_ref().filter(|_| !self.sessions).or(self.new_users.as_ref())
    }

    /// Those of the known and of the new users, without one of too few users to say anything beside the other.
    pub fn telling(&self) -> [Option<&Standing>; 2] {
        let both = [self.known_users.as_ref(), self.new_users.as_ref()];
        let most = both.iter().flatten().map(|standing| standing.users).max().unwrap_or(0);
        both.map(|standing| standing.filter(|standing| standing.users >= FEWEST_USERS.min(most)))
    }

    /// What [`Model::evaluate`] gives, and the standings on the same rows.
    pub fn of(model: &Model, test: &Dataset, protocol: &Protocol) -> Result<(Evaluation, Self), Error> {
        let (protocol, rows) = (protocol.for_model(model), model.interactions());
        let (ids, repeat) = ([model.users(), model.items()], protocol.repeats());
        let is_later = test.interactions().times().is_none() || is_later(test.interactions(), rows);
        let new = Cohort::of_new_ids(test, ids, rows.pattern(), Grouping { repeat, cuts_orders: false });
        let cohorts = [Some(model.held_out(test, repeat)?.into()), new.filter(|_| is_later)];
        let cohorts = Vec::from_iter(cohorts.into_iter().flatten());
        let (first, standings) =
            Judge::new(rows, protocol, is_later)?.standings(model.name(), model.trained(), &cohorts)?;
        Ok((first.model, Self { sessions: are_sessions(&cohorts), ..standings }))
    }

    /// The same where [every prefix](Cohort::of_prefixes) of the test histories counts as a new user.
    pub fn of_prefixes(
        model: &Model,
        test: &Dataset,
        protocol: &Protocol,
    ) -> Result<(Evaluation, Self), Error> {
        let (protocol, rows) = (protocol.for_model(model), model.interactions());
        let cohort = Cohort::of_prefixes(test, model, protocol.repeats())?;
        let (first, standings) =
            Judge::new(rows, protocol, true)?.standings(model.name(), model.trained(), &[cohort])?;
        Ok((first.model, Self { every_prefix: true, ..standings }))
    }
}

/// The baselines that have learnt from some rows.
pub(crate) struct Judge<'a> {
    rows: &'a Interactions,
    protocol: Protocol,
    baselines: Vec<(&'static str, Scorer)>,
}

/// A model and each baseline on one cohort.
pub(crate) struct Judged {
    pub model: Evaluation,
    pub baselines: Vec<(&'static str, Evaluation)>,
}

impl<'a> Judge<'a> {
    /// `is_later` says whether the test rows come after these.
    pub fn new(rows: &'a Interactions, protocol: Protocol, is_later: bool) -> Result<Self, Error> {
        let mut baselines = vec![if protocol.repeats() {
            (Again::NAME, Again::scores(rows)?)
        } else {
            // The same as fitting it, without a copy of the rows.
            let users = Vec::from_iter(rows.pattern().column_counts().into_iter().map(|users| users as f32));
            (Popular::NAME, DotProduct::of_totals(rows.pattern().rows(), &users)?.into())
        }];
        if is_later && rows.is_sequential() {
            baselines.push((
                RecentlyPopular::NAME,
                RecentlyPopular { recent: RECENT }.scores(&rows.timed())?.into(),
            ));
        }
        Ok(Self { rows, protocol, baselines })
    }

    /// The results for the first cohort, and the standings of all. A further one is left out if the model cannot score it.
    pub fn standings(
        &self,
        name: &str,
        model: Trained,
        cohorts: &[Cohort],
    ) -> Result<(Judged, Standings), Error> {
        let first = self.judge(model, &cohorts[0])?;
        let others = Vec::from_iter(cohorts[1..].iter().map(|cohort| self.judge(model, cohort).ok()));
        let mut standings = Standings { sessions: cohorts[0].histories.is_some(), ..Standings::default() };
        for (cohort, judged) in
            cohorts.iter().zip([Some(&first)].into_iter().chain(others.iter().map(Option::as_ref)))
        {
            let Standings { known_users, new_users, .. } = &mut standings;
            *if cohort.histories.is_some() { new_users } else { known_users } =
                judged.and_then(|judged| judged.standing(name));
        }
        Ok((first, standings))
    }

    fn judge(&self, model: Trained, cohort: &Cohort) -> Result<Judged, gnn_recommend::Error> {
        let settings = &Default::default();
        let of_baseline = |(name, scorer): &(&'static str, Scorer)| {
            Ok((*name, cohort.evaluate(Trained { scorer, settings, rows: self.rows }, &self.protocol)?))
        };
        let baselines =
            || self.baselines.iter().map(of_baseline).collect::<Result<_, gnn_recommend::Error>>();
        let (model, baselines) = rayon::join(|| cohort.evaluate(model, &self.protocol), baselines);
        Ok(Judged { model: model?, baselines: baselines? })
    }
}

impl Judged {
    /// `None` without a user whom the model knows or is shown.
    fn standing(&self, name: &str) -> Option<Standing> {
        let others = self.baselines.par_iter().filter(|other| other.0 != name);
        let (own, others): (_, Vec<_>) = rayon::join(
            || self.model.of_known_users(),
            || others.map(|(over, baseline)| (*over, baseline.of_known_users())).collect(),
        );
        let (metrics, recalls) = Some(own).filter(|known| !known.1.is_empty())?;
        // One user says nothing about the noise.
        let spread = |values: &[f64]| if values.len() > 1 { mean_and_interval(values).1 } else { 1.0 };
        let beside = |(over, (metrics, others)): (&str, (Metrics, Vec<f64>))| {
            let gaps = Vec::from_iter(recalls.iter().zip(others).map(|(own, other)| own - other));
            let lead =
                Lead { over: over.into(), recall: mean_and_interval(&gaps).0, interval: spread(&gaps) };
            (Baseline { model: over.into(), metrics, known_metrics: None }, lead)
        };
        let (baselines, leads): (_, Vec<_>) = others.into_iter().map(beside).unzip();
        let lead = leads.into_iter().min_by(|one, other| one.recall.total_cmp(&other.recall));
        Some(Standing { users: recalls.len(), interval: spread(&recalls), metrics, baselines, lead })
    }
}
