//! The models that need no gradient training, and the choice of their settings on validation rows.

use std::collections::BTreeMap;

use gnn_embed::recommenders::{Als, GraphFilter, ItemAxes, ItemKnn};
use gnn_graph::{Csr, Pattern, Seed};
use gnn_models::Settings;
use gnn_recommend::{DotProduct, NeighbourScorer, PageRankScorer, Scorer};

use crate::Error;
use crate::folds::on_fold;
use crate::search::climb;
use crate::session::Session;
use crate::validation::Validation;

/// Settings are compared on the same users, so this many are enough.
const VALIDATION_USERS: usize = 3000;
/// How often each setting gets its turn.
const ROUNDS: usize = 2;

/// A model that is computed in one go.
#[derive(Debug)]
pub(crate) struct Direct {
    pub knobs: &'static [Knob],
    pub takes_weights: bool,
    /// Whether it ranks by an inner product alone.
    pub scores_by_vectors: bool,
    fit: fn(&mut Workshop, Values) -> Result<Scorer, Error>,
}

/// A setting, and the values worth trying.
#[derive(Debug)]
pub(crate) struct Knob {
    pub name: &'static str,
    pub ladder: &'static [f64],
    start: Start,
    /// Whether every run chooses it, and not only a tuning.
    is_open: bool,
}

/// The rung for some rows, and the settings that are given or come before it.
type Start = fn(&Pattern, &Settings) -> usize;

/// A setting's number, by name.
type Values<'a> = &'a dyn Fn(&str) -> f64;

const fn open(name: &'static str, ladder: &'static [f64], start: Start) -> Knob {
    Knob { name, ladder, start, is_open: true }
}

const fn fixed(name: &'static str, ladder: &'static [f64], start: Start) -> Knob {
    Knob { name, ladder, start, is_open: false }
}

/// A hundredth or two of the smaller side, as ChebyCF's authors found for Gowalla.
const RANK: Knob = open("rank", &[4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0], |seen, _| {
    (seen.rows().min(seen.columns()) / 192).max(1).ilog2().min(7) as usize
});
const ALPHAS: &[f64] = &[0.0, 0.1, 0.2, 0.3, 0.5, 0.8, 1.3, 2.0];

pub(crate) const POPULAR: Direct = Direct {
    knobs: &[],
    takes_weights: true,
    scores_by_vectors: false,
    fit: |workshop, _| Ok(by_total(&workshop.history.sums()[1], workshop.seen)?.into()),
};

pub(crate) const AGAIN: Direct = Direct {
    knobs: &[],
    takes_weights: true,
    scores_by_vectors: false,
    fit: |workshop, _| again(workshop.history.clone()),
};

/// Short walks ranked best on rows held out of three public training sets, and are the quickest.
pub(crate) const PAGE_RANK: Direct = Direct {
    knobs: &[fixed("damping", &[0.02, 0.1, 0.3, 0.5, 0.7, 0.85], |_, _| 1)],
    takes_weights: false,
    scores_by_vectors: false,
    fit: |workshop, value| Ok(PageRankScorer::new(workshop.seen.clone(), value("damping") as f32)?.into()),
};

pub(crate) const ITEM_KNN: Direct = Direct {
    knobs: &[
        open("balance", &[0.0, 0.25, 0.5, 0.75, 1.0], |_, _| 2),
        open("neighbors", &[12.0, 25.0, 50.0, 100.0, 200.0, 400.0, 800.0], |_, _| 3),
        open("shrink", &[0.0, 5.0, 20.0, 80.0, 320.0], |_, _| 1),
    ],
    takes_weights: true,
    scores_by_vectors: false,
    fit: |workshop, value| {
        let model = ItemKnn {
            neighbours: value("neighbors") as usize,
            shrink: value("shrink"),
            balance: value("balance"),
        };
        Ok(Scorer::Neighbours(model.fit(&workshop.history)?.into()))
    },
};

pub(crate) const ALS: Direct = Direct {
    knobs: &[
        // The sparser the rows, the more each has to weigh against the untouched pairs.
        open("confidence", &[1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0, 120.0, 250.0], |seen, _| {
            ((seen.rows() * seen.columns() / seen.entries() / 8).max(2).ilog2() as usize).min(6)
        }),
        open("l2", PENALTIES, start_of_penalty),
        fixed("dim", &[16.0, 32.0, 64.0, 128.0, 256.0], |_, _| 2),
        fixed("sweeps", &[15.0], |_, _| 0),
    ],
    takes_weights: true,
    scores_by_vectors: true,
    fit: |workshop, value| {
        let (dim, sweeps) = (value("dim") as usize, value("sweeps") as usize);
        let model = Als { dim, sweeps, l2: value("l2").max(1e-6), confidence: value("confidence") };
        Ok(model.fit(&workshop.history, workshop.seed)?.into())
    },
};

const PENALTIES: &[f64] = &[1.0, 3.0, 7.0, 15.0, 30.0, 60.0, 120.0, 250.0, 500.0];

/// ALS's penalty erases each direction whose singular value, times the confidence, is below it. A group of users with m
/// items each, on items with n users each, has the singular value √(m n). So the start is 30, or what spares a usual group.
fn start_of_penalty(seen: &Pattern, settings: &Settings) -> usize {
    let median = |mut counts: Vec<u32>| {
        counts.retain(|&count| count > 0);
        counts.sort_unstable();
        counts.get(counts.len() / 2).map_or(0.0, |&count| f64::from(count))
    };
    let of_users = (0..seen.rows()).map(|user| seen.row(user).len() as u32).collect();
    let singular_value = (median(of_users) * median(seen.column_counts())).sqrt();
    let most = 2.0 / 3.0 * singular_value * settings.given()["confidence"].as_f64().unwrap_or(1.0);
    PENALTIES.partition_point(|&penalty| penalty <= most.min(30.0)).saturating_sub(1)
}

pub(crate) const GFCF: Direct = Direct {
    knobs: &[RANK, open("alpha", ALPHAS, |_, _| 3)],
    takes_weights: true,
    scores_by_vectors: false,
    fit: |workshop, value| workshop.filter(value, |rank| GraphFilter::gfcf(rank, value("alpha"))),
};

pub(crate) const CHEBYCF: Direct = Direct {
    knobs: &[
        open("beta", &[0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6], |_, _| 4),
        RANK,
        open("alpha", ALPHAS, |_, _| 2),
        open("flatness", &[1.0, 1.5, 2.5, 4.0, 7.0, 12.0, 20.0], |_, _| 1),
        fixed("order", &[4.0, 8.0, 16.0], |_, _| 1),
    ],
    takes_weights: true,
    scores_by_vectors: false,
    fit: |workshop, value| {
        let (order, flatness) = (value("order") as usize, value("flatness"));
        workshop
            .filter(value, |rank| GraphFilter::chebycf(rank, value("alpha"), value("beta"), order, flatness))
    },
};

/// Some rows, and what fits with different settings can share.
pub(crate) struct Workshop<'a> {
    seen: &'a Pattern,
    history: Csr,
    seed: Seed,
    axes: Option<ItemAxes>,
}

impl<'a> Workshop<'a> {
    pub fn new(session: &Session, seen: &'a Pattern) -> Self {
        Self {
            seen,
            history: Csr::on(seen, session.weights()),
            seed: session.seed.named("training"),
            axes: None,
        }
    }

    /// The first axes of a higher rank differ in their last digits, so a fit on them depends on the fits before it.
    pub fn forget_other_ranks(&mut self, settings: &Settings) {
        self.axes.take_if(|axes| settings.given().get("rank").is_none_or(|rank| *rank != axes.rank));
    }

    fn filter(&mut self, value: Values, filter: impl Fn(usize) -> GraphFilter) -> Result<Scorer, Error> {
        let rank = value("rank") as usize;
        let axes = match self.axes.take().filter(|axes| axes.rank >= rank) {
            Some(axes) => axes,
            None => ItemAxes::find(&self.history, rank, self.seed)?,
        };
        Ok(Scorer::Filter(filter(rank).fit(&self.history, self.axes.insert(axes))?.into()))
    }
}

impl Direct {
    /// The settings with the others at their starts.
    pub fn filled(&self, settings: &Settings, seen: &Pattern) -> Result<Settings, Error> {
        let unset = self.knobs.iter().filter(|knob| !settings.given().contains_key(knob.name));
        unset.into_iter().try_fold(settings.clone(), |settings, knob| {
            let rung = (knob.start)(seen, &settings);
            knob.set(settings, rung)
        })
    }

    /// `settings` are filled.
    pub fn fit(&self, workshop: &mut Workshop, settings: &Settings) -> Result<Scorer, Error> {
        let given = settings.given();
        (self.fit)(workshop, &|name| given[name].as_f64().expect("each knob is a number"))
    }

    /// Those that a run with these settings chooses.
    pub fn open_knobs(&self, given: &Settings) -> impl Iterator<Item = &Knob> {
        self.knobs.iter().filter(|knob| knob.is_open && !given.given().contains_key(knob.name))
    }

    /// The settings with the best validation score that a [climb](Self::climb) finds.
    pub fn choose(
        &self,
        session: &mut Session,
        workshop: &mut Workshop,
        rows: &Validation,
    ) -> Result<Settings, Error> {
        let (sample, backend) = (rows.sample(VALIDATION_USERS, session.seed), session.job.backend);
        self.climb(session, &rows.train, "on validation rows", |settings| {
            sample.score(self.fit(workshop, settings)?.recommender(), backend)
        })
    }

    /// The same for the sum over some folds of `rows`.
    pub fn choose_by_folds(
        &self,
        session: &mut Session,
        rows: &Pattern,
        folds: &[Validation],
    ) -> Result<Settings, Error> {
        let backend = session.job.backend;
        let mut workshops = Vec::from_iter(
            folds.iter().map(|fold| on_fold(session, fold, |session| Workshop::new(session, &fold.train))),
        );
        self.climb(session, rows, "by cross-validation", |settings| {
            let score = |(fold, workshop): (&Validation, &mut Workshop)| {
                fold.score(self.fit(workshop, settings)?.recommender(), backend)
            };
            folds.iter().zip(&mut workshops).map(score).sum()
        })
    }

    /// Moves each open setting in turn along its ladder, while the score rises.
    fn climb(
        &self,
        session: &mut Session,
        seen: &Pattern,
        how: &str,
        mut score: impl FnMut(&Settings) -> Result<f64, Error>,
    ) -> Result<Settings, Error> {
        let given = &session.job.settings;
        let mut settings = self.filled(given, seen)?;
        let mut rungs =
            Vec::from_iter(self.open_knobs(given).map(|knob| (knob, (knob.start)(seen, &settings))));
        if rungs.is_empty() {
            return Ok(settings);
        }
        let names = Vec::from_iter(rungs.iter().map(|(knob, _)| knob.name)).join(", ");
        session.observer.note(&format!("{}: choosing {names} {how}", session.job.kind.name()));
        let mut known = BTreeMap::new();
        for turn in 0..ROUNDS * rungs.len() {
            let at = turn % rungs.len();
            let (knob, start) = rungs[at];
            let step = climb(|step| {
                let rung = start.checked_add_signed(step as isize).filter(|&rung| rung < knob.ladder.len());
                session.stopped |= session.observer.should_stop();
                let Some(rung) = rung.filter(|_| !session.stopped) else {
                    return Ok(f64::NEG_INFINITY);
                };
                rungs[at].1 = rung;
                let place = Vec::from_iter(rungs.iter().map(|(_, rung)| *rung));
                if !known.contains_key(&place) {
                    known.insert(place.clone(), score(&knob.set(settings.clone(), rung)?)?);
                }
                Ok(known[&place])
            })?;
            rungs[at].1 = start.saturating_add_signed(step as isize);
            settings = knob.set(settings, rungs[at].1)?;
        }
        Ok(settings)
    }
}

impl Knob {
    fn set(&self, mut settings: Settings, rung: usize) -> Result<Settings, Error> {
        settings.set(self.name, &self.ladder[rung].to_string())?;
        Ok(settings)
    }
}

/// Scores a user's own items by their weights, and the rest far lower, by their numbers of users.
pub(crate) fn again(history: Csr) -> Result<Scorer, Error> {
    let itself = (0..history.columns() as u32).map(|item| [(item, 1.0)].into_iter());
    let itself = Csr::from_rows(history.columns(), itself);
    Ok(Scorer::Neighbours(NeighbourScorer::new(history, itself)?.into()))
}

/// Scores an item by its number of users.
pub(crate) fn popular(seen: &Pattern) -> Result<DotProduct, Error> {
    by_total(&Vec::from_iter(seen.column_counts().into_iter().map(|count| count as f32)), seen)
}

pub(crate) fn by_total(totals: &[f32], seen: &Pattern) -> Result<DotProduct, Error> {
    Ok(DotProduct::of_totals(seen.rows(), totals)?)
}
