//! A blend: each part chooses its own settings, and then the parts' weights are chosen on the same validation rows.

use std::ops::RangeInclusive;

use gnn_data::SplitMethod;
use gnn_graph::{Item, Pattern, User};
use gnn_kernels::TopK;
use gnn_recommend::{Blend, CohortScores, Scorer, Shortlist};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use crate::fit::{Fitted, Plan};
use crate::folds::on_fold;
use crate::ranker::{Boosted, ranker};
use crate::session::Session;
use crate::validation::{CUTOFF, Validation, list_score};
use crate::{Error, Job};

/// The weights are whole numbers of these parts of 1.
const UNITS: u32 = 20;
const SEQUENCE_PART: &str = "sasrec";
/// With fewer interactions it has too little to learn from, and with more it takes too long.
const SEQUENCE_ROWS: RangeInclusive<usize> = 50_000..=2_000_000;

/// A user's shortlist and held-out items.
type Case<'a> = (Shortlist, &'a [Item]);

pub(crate) struct Mixture {
    /// Each part's job, plan and weight.
    pub parts: Vec<(Job, Plan, f32)>,
    /// For `auto`, what orders their candidates.
    pub boosted: Boosted,
}

impl Mixture {
    pub fn choose(session: &mut Session, rows: &Validation, fits: u64) -> Result<Self, Error> {
        let (mut parts, mut scorers) = (Vec::new(), Vec::new());
        let optional = sequence_part(session.job, rows)?;
        let required = session.job.parts()?;
        let count = required.len();
        for job in required.into_iter().chain(optional) {
            let plan =
                session.as_part(&job, |session| Plan::choose(session, Some(rows), fits, Some(&mut scorers)));
            match plan {
                Err(Error::Stopped) if !parts.is_empty() => {}
                plan => parts.push((job, plan?)),
            }
        }
        let mut cases = Vec::new();
        if !session.stopped {
            session.observer.note("blend: choosing the weights on validation rows");
            cases = shortlists(&scorers, &parts, rows)?;
        }
        if parts.len() > count && best_shares(parts.len(), |shares| quality(&cases, shares))[count] == 0 {
            session
                .observer
                .note(&format!("auto: {SEQUENCE_PART} adds nothing on validation rows, so it is left out"));
            parts.truncate(count);
            scorers.truncate(count);
        }
        let shares = shares_for(session, &parts, &cases);
        let settings = settings_of(&parts);
        let mut mixture = Self::weighed(parts, &shares);
        if session.job.kind.tries_ranker() && session.deadline.has_passed() {
            session.observer.note("auto: `budget` leaves no time for a ranker, so this is a blend");
        } else if session.job.kind.tries_ranker() && !session.stopped {
            let blend =
                Blend::new(scorers.into_iter().zip(weights(&shares)).collect(), rows.train().clone())?;
            let first_stage =
                ranker(session, blend.repeat(session.job.repeat), &Boosted::untrained(session.job))?;
            mixture.boosted =
                Boosted::fit(session, rows.trained(&first_stage, &settings), rows.for_ranker())?;
        }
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
            let plan = session.as_part(&job, |session| Plan::choose_by_folds(session, rows, folds))?;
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
                    session.as_part(job, |session| plan.fit(session, "cross-validation", fold.train(), left))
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

    /// Without the parts that have no share.
    fn weighed(parts: Vec<(Job, Plan)>, shares: &[u32]) -> Self {
        let used = parts.into_iter().zip(weights(shares)).filter(|&(_, weight)| weight > 0.0);
        Self {
            parts: used.map(|((job, plan), weight)| (job, plan, weight)).collect(),
            boosted: Boosted::default(),
        }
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
        for (job, plan, weight) in &mut self.parts {
            let (name, mut part) =
                (job.kind.name(), session.as_part(job, |session| plan.fit(session, stage, rows, fits_left))?);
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
        && !job.settings.given().contains_key("parts")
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
