//! A blend: each part chooses its own settings, and then the parts' weights are chosen on the same validation rows.

use std::ops::RangeInclusive;
use std::time::Instant;

use gnn_data::SplitMethod;
use gnn_graph::{Deadline, Item, Pattern, Seed, User};
use gnn_kernels::TopK;
use gnn_recommend::{Blend, Cohort, CohortScores, Scorer, Shortlist, Trained};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use crate::fit::{Fitted, Plan};
use crate::folds::on_fold;
use crate::job::Timing;
use crate::parts::{CHOOSING_SHARE, MARGIN, Validated, choose_parts};
use crate::ranker::{Boosted, NO_TIME, ranker};
use crate::session::Session;
use crate::validation::{CUTOFF, Validation, list_score};
use crate::{Error, Job};

/// The weights are whole numbers of these parts of 1.
const UNITS: u32 = 20;
const SEQUENCE_PART: &str = "sasrec";
/// With fewer interactions it has too little to learn from, and with more it takes too long.
const SEQUENCE_ROWS: RangeInclusive<usize> = 50_000..=2_000_000;
/// The smallest ranker that is worth fitting takes about as long as so many lists.
const RANKER_LISTS: f64 = 3000.0;

/// A user's shortlist and held-out items.
type Case<'a> = (Shortlist, &'a [Item]);

pub(crate) struct Mixture {
    /// Each part's job, plan and weight.
    pub parts: Vec<(Job, Plan, f32)>,
    /// For `auto`, what orders their candidates.
    pub boosted: Boosted,
    /// The seconds of a fit that no deadline can shorten.
    least_seconds: f64,
}

impl Mixture {
    pub fn new(parts: Vec<(Job, Plan, f32)>, boosted: Boosted) -> Self {
        Self { parts, boosted, least_seconds: 0.0 }
    }

    /// Chooses the parts' settings, their weights and any ranker on `rows`, and leaves time for so many `fits` of the result.
    pub fn choose(session: &mut Session, rows: &Validation, fits: u64) -> Result<Self, Error> {
        let optional = sequence_part(session.job, rows)?;
        let tries_sequences = optional.is_some();
        let (mut parts, Validated { mut scorers, seconds, .. }) =
            choose_parts(session, optional, rows, fits)?;
        let (began, mut cases) = (Instant::now(), Vec::new());
        if !session.stopped {
            session.observer.note("blend: choosing the weights on validation rows");
            cases = shortlists(&scorers, &parts, rows)?;
        }
        let seconds_per_list = began.elapsed().as_secs_f64() / cases.len().max(1) as f64;
        let last = parts.len() - 1;
        if tries_sequences
            && parts[last].0.kind.name() == SEQUENCE_PART
            && best_shares(parts.len(), |shares| quality(&cases, shares))[last] == 0
        {
            session
                .observer
                .note(&format!("auto: {SEQUENCE_PART} adds nothing on validation rows, so it is left out"));
            parts.truncate(last);
            scorers.truncate(last);
        }
        let (shares, settings) = (shares_for(session, &parts, &cases), settings_of(&parts));
        let least_seconds = seconds.iter().zip(&shares).filter(|part| *part.1 > 0).map(|part| part.0).sum();
        let mut mixture = Self { least_seconds, ..Self::weighed(parts, &shares) };
        let job = session.job;
        if !job.kind.tries_ranker() || session.stopped {
            return Ok(mixture);
        }
        // Without any order, each fit of a ranker starts with a list for each of its users.
        let users = rows.for_ranker()[0].held_out.counts().users as f64;
        let listing = if job.timing == Timing::None { users * seconds_per_list } else { 0.0 };
        if mixture.before_fits(job, fits, listing).left() <= listing + RANKER_LISTS * seconds_per_list {
            session.observer.note(NO_TIME);
            return Ok(mixture);
        }
        let blend = Blend::new(scorers.into_iter().zip(weights(&shares)).collect(), rows.train().clone())?;
        let began = Instant::now();
        let first_stage = ranker(session, blend.repeat(job.repeat), &Boosted::untrained(job))?;
        let seconds = began.elapsed().as_secs_f64();
        let deadline = mixture.before_fits(job, fits, seconds).share(CHOOSING_SHARE);
        mixture.boosted =
            Boosted::fit(session, rows.trained(&first_stage, &settings), rows.for_ranker(), deadline)?;
        mixture.least_seconds += if mixture.boosted.trees.0.is_empty() { 0.0 } else { seconds };
        Ok(mixture)
    }

    /// The same by cross-validation on `folds` of `rows`.
    pub fn choose_by_folds(
        session: &mut Session,
        rows: &Pattern,
        folds: &[Validation],
    ) -> Result<Self, Error> {
        let mut parts = Vec::new();
        for job in session.job.parts()? {
            let deadline = session.deadline.share(CHOOSING_SHARE);
            let plan =
                session.as_part(&job, deadline, |session| Plan::choose_by_folds(session, rows, folds))?;
            parts.push((job, plan));
        }
        if !folds.is_empty() {
            session.observer.note("blend: choosing the weights by cross-validation");
        }
        let mut cases = Vec::new();
        for (left, fold) in (1..=folds.len() as u64).rev().zip(folds) {
            let fit = |(job, plan): &mut (Job, Plan)| {
                // All folds have one name for their stage, so a checkpoint could not tell them apart.
                let job = &Job { checkpoint: None, ..job.clone() };
                let fitted = on_fold(session, fold, |session| {
                    let deadline = session.deadline.share(CHOOSING_SHARE);
                    session.as_part(job, deadline, |session| {
                        plan.fit(session, "cross-validation", fold.train(), left)
                    })
                });
                plan.start_over();
                fitted.map(|fitted| fitted.scorer)
            };
            let scorers: Vec<_> = parts.iter_mut().map(fit).collect::<Result<_, _>>()?;
            cases.extend(shortlists(&scorers, &parts, fold)?);
        }
        if session.job.kind.tries_ranker() {
            session.observer.note("auto: too few validation rows for a ranker, so this is a blend");
        }
        let shares = shares_for(session, &parts, &cases);
        Ok(Self::weighed(parts, &shares))
    }

    /// Lets the ranker learn from the `test` rows too, in the time that the last fit leaves.
    pub fn add_cut(&mut self, job: &Job, tested: Trained, test: &[Cohort], seed: Seed) -> Result<(), Error> {
        self.boosted.add_cut(tested, test, self.before_fits(job, 1, 0.0).share(CHOOSING_SHARE), seed)
    }

    /// The latest start for so many `fits`, if each needs `more` seconds beside the parts' own.
    fn before_fits(&self, job: &Job, fits: u64, more: f64) -> Deadline {
        job.deadline.less(MARGIN * fits as f64 * (self.least_seconds + more))
    }

    /// Without the parts that have no share.
    fn weighed(parts: Vec<(Job, Plan)>, shares: &[u32]) -> Self {
        let used = parts.into_iter().zip(weights(shares)).filter(|&(_, weight)| weight > 0.0);
        Self::new(used.map(|((job, plan), weight)| (job, plan, weight)).collect(), Boosted::default())
    }

    pub fn fit(
        &mut self,
        session: &mut Session,
        stage: &str,
        rows: &Pattern,
        fits_left: u64,
    ) -> Result<Fitted, Error> {
        let (mut scorers, mut described, mut weights) = (Vec::new(), Map::new(), gnn_models::Weights::new());
        let (mut maps, mut epochs, mut steps, mut skipped_users) = (Vec::new(), 0, 0, 0);
        // The parts that train in steps share the time that the rest leaves.
        let stepping = self.parts.iter().filter(|part| matches!(part.1, Plan::Neural(_))).count();
        let each = (session.deadline.left() - self.least_seconds).max(0.0) / stepping.max(1) as f64;
        // A classical part was kept because it has time for a whole fit, unless it was asked for.
        let for_classical = if session.job.names_parts() {
            session.deadline.left() / self.parts.len() as f64
        } else {
            f64::INFINITY
        };
        for (job, plan, weight) in &mut self.parts {
            let seconds = if matches!(plan, Plan::Classical(..)) { for_classical } else { each };
            let (name, deadline) = (job.kind.name(), Deadline::after_seconds(seconds));
            let mut part =
                session.as_part(job, deadline, |session| plan.fit(session, stage, rows, fits_left))?;
            part.settings.shift_insert(
                0,
                "weight".into(),
                json!((1000.0 * f64::from(*weight)).round() / 1000.0),
            );
            described.insert(name.into(), part.settings.into());
            weights
                .extend(part.weights.into_iter().map(|(table, values)| (format!("{name}.{table}"), values)));
            scorers.push((part.scorer, *weight));
            maps.append(&mut part.maps);
            (epochs, steps) = (epochs + part.epochs, steps + part.steps);
            skipped_users = part.skipped_users.max(skipped_users);
        }
        let blend = Blend::new(scorers, rows.clone())?.repeat(session.job.repeat);
        let scorer = if session.job.kind.tries_ranker() {
            described.insert("trees".into(), self.boosted.trees.0.len().into());
            described.extend(
                session.job.attributes.iter().map(|own| ("attributes".into(), own.columns.clone().into())),
            );
            ranker(session, blend, &self.boosted)?
        } else {
            blend.into()
        };
        Ok(Fitted { scorer, weights, aspects: None, maps, settings: described, epochs, steps, skipped_users })
    }
}

/// The further part of an `auto` that is judged by each user's next item. A next basket has no order to learn from.
fn sequence_part(job: &Job, rows: &Validation) -> Result<Option<Job>, Error> {
    let held_out: usize = rows.cases().map(|case| case.1.len()).sum();
    let suits = job.kind.tries_ranker()
        && !job.names_parts()
        && job.splitting().0 == SplitMethod::LeaveLast
        && 2 * held_out < 3 * rows.cases().count()
        && SEQUENCE_ROWS.contains(&rows.train().entries());
    let part = job.for_model(job.kind.sibling(SEQUENCE_PART)?);
    Ok(suits.then_some(Job { checkpoint: None, ..part }))
}

/// The best for these cases, or equal ones for none.
fn shares_for(session: &Session, parts: &[(Job, Plan)], cases: &[Case]) -> Vec<u32> {
    let shares = match cases {
        [] => vec![1; parts.len()],
        _ => best_shares(parts.len(), |shares| quality(cases, shares)),
    };
    // A part that adds nothing to the sum may still tell the trees something, or what is similar, or the trend, or of new items.
    let is_needed = |part: &Job| {
        session.job.kind.tries_ranker() || (session.training_set.content.is_some() && part.takes_content())
    };
    shares.into_iter().zip(parts).map(|(share, part)| share.max(is_needed(&part.0).into())).collect()
}

fn weights(shares: &[u32]) -> impl Iterator<Item = f32> {
    let total = shares.iter().sum::<u32>() as f32;
    shares.iter().map(move |&share| share as f32 / total)
}

/// As a blend's settings have them.
fn settings_of(parts: &[(Job, Plan)]) -> Map<String, Value> {
    parts.iter().map(|(job, plan)| (job.kind.name().into(), plan.settings().into())).collect()
}

fn shortlists<'a>(
    scorers: &[Scorer],
    parts: &[(Job, Plan)],
    rows: &'a Validation,
) -> Result<Vec<Case<'a>>, Error> {
    let (users, held): (Vec<User>, Vec<&[Item]>) = rows.cases().unzip();
    let even =
        Blend::new(scorers.iter().map(|part| (part.clone(), 1.0)).collect(), rows.train().clone())?.into();
    let of_users = |scores: CohortScores| Blend::shortlists(&scores.parts, rows.hidden(), &users);
    let shortlists = rows.trained(&even, &settings_of(parts)).for_cohort(&rows.cohorts[0], of_users)?;
    Ok(shortlists.into_iter().zip(held).collect())
}

/// The validation score of the lists that these shares give.
fn quality(cases: &[Case], shares: &[u32]) -> f64 {
    let of_user = |(shortlist, held): &Case| {
        let blended =
            |scores: &[f32]| scores.iter().zip(shares).map(|(score, &share)| score * share as f32).sum();
        let mut list = Vec::from_iter(shortlist.iter().map(|(item, scores)| (item.0, blended(scores))));
        list.sort_unstable_by(TopK::best_first);
        list_score(list.into_iter().take(CUTOFF).map(|(item, _)| Item(item)), held)
    };
    cases.par_iter().map(of_user).collect::<Vec<_>>().iter().sum()
}

/// From the best of the single parts and their even mix, moves ever smaller amounts between two parts while that helps.
fn best_shares(parts: usize, quality: impl Fn(&[u32]) -> f64) -> Vec<u32> {
    let rated = |shares: Vec<u32>| (quality(&shares), shares);
    let better = |best: (f64, Vec<u32>), next: (f64, Vec<u32>)| if next.0 > best.0 { next } else { best };
    let even = (0..parts as u32).map(|part| (UNITS + part) / parts as u32).collect();
    let alone = |part| (0..parts).map(|other| if other == part { UNITS } else { 0 }).collect();
    let mut best = (0..parts).map(alone).map(rated).fold(rated(even), better);
    for amount in [4, 2, 1] {
        loop {
            let moved = |(from, to): (usize, usize)| {
                let mut shares = best.1.clone();
                shares[from] = shares[from].checked_sub(amount).filter(|_| from != to)?;
                shares[to] += amount;
                Some(rated(shares))
            };
            let moves = (0..parts).flat_map(|from| (0..parts).map(move |to| (from, to)));
            let next = moves.filter_map(moved).fold(best.clone(), better);
            if std::mem::replace(&mut best, next).1 == best.1 {
                break;
            }
        }
    }
    best.1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_the_best_shares() {
        for wanted in [[13, 7, 0], [0, 20, 0], [1, 9, 10]] {
            let closeness = |shares: &[u32]| {
                -shares.iter().zip(wanted).map(|(a, b)| f64::from(a.abs_diff(b)).powi(2)).sum::<f64>()
            };
            assert_eq!(best_shares(3, closeness), wanted);
        }
    }

    #[test]
    fn a_mix_can_find_what_no_part_does() {
        // Each part puts twenty wrong items above the held-out one, which the other part likes as well.
        let scores =
            |item: u32| vec![[2.0, -1.0, 1.0][item as usize / 20], [-1.0, 2.0, 1.0][item as usize / 20]];
        let cases = [(Vec::from_iter((0..41).map(|item| (Item(item), scores(item)))), &[Item(40)][..])];
        let found = [[20, 0], [0, 20], [10, 10]].map(|shares| quality(&cases, &shares));
        assert_eq!(found, [0.0, 0.0, 1.0]);
    }
}
