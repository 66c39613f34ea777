//! The models that need no gradient training, and the choice of their settings on validation rows.

use std::collections::BTreeMap;
use std::time::Instant;

use gnn_graph::Pattern;
use gnn_models::Settings;
use gnn_recommend::{Estimator, Hyperparameter, Scorer, TrainingData, Traits, Values};

use crate::Error;
use crate::folds::on_fold;
use crate::job::Timing;
use crate::search::climb;
use crate::session::Session;
use crate::validation::Validation;

/// Settings are compared on the same users, so this many are enough.
const VALIDATION_USERS: usize = 3000;
/// How often each setting gets its turn.
const ROUNDS: usize = 2;

/// An [`Estimator`] without its type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Classical {
    pub hyperparameters: &'static [Hyperparameter],
    pub traits: Traits,
    fit: fn(&Values, &mut TrainingData) -> Result<Scorer, gnn_recommend::Error>,
}

fn values(settings: &Settings) -> Values {
    // JSON has no NaN or infinity, and no range contains what stands for them here.
    settings.given().into_iter().map(|(name, value)| (name, value.as_f64().unwrap_or(f64::NAN))).collect()
}

fn start(setting: &Hyperparameter, seen: &Pattern, settings: &Settings) -> usize {
    (setting.start)(seen, &values(settings)).min(setting.grid.len() - 1)
}

/// The settings with one of them at this index of its grid.
fn with_index(mut settings: Settings, setting: &Hyperparameter, index: usize) -> Result<Settings, Error> {
    settings.set(setting.name, &setting.grid[index].to_string())?;
    Ok(settings)
}

impl Classical {
    pub const fn of<E: Estimator>() -> Self {
        Self {
            hyperparameters: E::HYPERPARAMETERS,
            traits: E::TRAITS,
            fit: |values, data| E::new(values).fit(data),
        }
    }

    /// Fails for a given value that is out of its range.
    pub fn check(&self, settings: &Settings) -> Result<(), Error> {
        let values = values(settings);
        let is_wrong = |setting: &&Hyperparameter| {
            values.get(setting.name).is_some_and(|value| !setting.range.contains(value))
        };
        let Some(Hyperparameter { name, range, .. }) = self.hyperparameters.iter().find(is_wrong) else {
            return Ok(());
        };
        Err(Error::setting(name, format!("must be between {} and {}", range.start(), range.end())))
    }

    /// The settings with the others at their starts.
    pub fn filled(&self, settings: &Settings, seen: &Pattern) -> Result<Settings, Error> {
        let mut unset =
            self.hyperparameters.iter().filter(|setting| !settings.given().contains_key(setting.name));
        unset.try_fold(settings.clone(), |settings, setting| {
            let index = start(setting, seen, &settings);
            with_index(settings, setting, index)
        })
    }

    /// `settings` are filled.
    pub fn fit(&self, data: &mut TrainingData, settings: &Settings) -> Result<Scorer, Error> {
        Ok((self.fit)(&values(settings), data)?)
    }

    /// Those that a run with these settings chooses.
    pub fn left_open(&self, given: &Settings) -> impl Iterator<Item = &Hyperparameter> {
        self.hyperparameters
            .iter()
            .filter(|setting| setting.is_validated && !given.given().contains_key(setting.name))
    }

    /// The settings with the best validation score that a [climb](Self::climb) finds, and the seconds of its longest fit.
    pub fn choose(
        &self,
        session: &mut Session,
        data: &mut TrainingData,
        rows: &Validation,
    ) -> Result<(Settings, f64), Error> {
        let (sample, backend) = (rows.sample(VALIDATION_USERS, session.seed), session.job.backend);
        let mut longest = 0.0;
        let settings = self.climb(session, rows.train(), "on validation rows", |settings| {
            let (began, scorer) = (Instant::now(), self.fit(data, settings)?);
            longest = began.elapsed().as_secs_f64().max(longest);
            sample.score(&scorer, settings, backend)
        })?;
        Ok((settings, longest))
    }

    /// The same for the sum over some folds of `rows`.
    pub fn choose_by_folds(
        &self,
        session: &mut Session,
        rows: &Pattern,
        folds: &[Validation],
    ) -> Result<Settings, Error> {
        let backend = session.job.backend;
        let mut data = Vec::from_iter(
            folds.iter().map(|fold| on_fold(session, fold, |session| session.training_data(fold.train()))),
        );
        self.climb(session, rows, "by cross-validation", |settings| {
            let score = |(fold, data): (&Validation, &mut TrainingData)| {
                fold.score(&self.fit(data, settings)?, settings, backend)
            };
            folds.iter().zip(&mut data).map(score).sum()
        })
    }

    /// Moves each open setting in turn along its grid, while the score rises.
    fn climb(
        &self,
        session: &mut Session,
        seen: &Pattern,
        how: &str,
        mut score: impl FnMut(&Settings) -> Result<f64, Error>,
    ) -> Result<Settings, Error> {
        let given = &session.job.settings;
        let mut settings = self.filled(given, seen)?;
        let mut indices =
            Vec::from_iter(self.left_open(given).map(|setting| (setting, start(setting, seen, &settings))));
        // Each try is a whole fit of such a part, and gains far less than the ranker does.
        let keeps_starts = session.job.serves_ranker && session.job.timing == Timing::None;
        if indices.is_empty() || keeps_starts || session.deadline.has_passed() {
            return Ok(settings);
        }
        let names = Vec::from_iter(indices.iter().map(|(setting, _)| setting.name)).join(", ");
        session.observer.note(&format!("{}: choosing {names} {how}", session.job.kind.name()));
        let mut known = BTreeMap::new();
        for turn in 0..ROUNDS * indices.len() {
            let at = turn % indices.len();
            let (setting, start) = indices[at];
            let step = climb(|step| {
                let index =
                    start.checked_add_signed(step as isize).filter(|&index| index < setting.grid.len());
                session.stopped |= session.observer.should_stop();
                let Some(index) = index.filter(|_| !session.stopped && !session.deadline.has_passed()) else {
                    return Ok(f64::NEG_INFINITY);
                };
                indices[at].1 = index;
                let place = Vec::from_iter(indices.iter().map(|(_, index)| *index));
                if !known.contains_key(&place) {
                    known.insert(place.clone(), score(&with_index(settings.clone(), setting, index)?)?);
                }
                Ok(known[&place])
            })?;
            indices[at].1 = start.saturating_add_signed(step as isize);
            settings = with_index(settings, setting, indices[at].1)?;
        }
        Ok(settings)
    }
}
