//! Each rating model's defaults, and one way to train them all.

use gnn_embed::ratings::{Biases, Factorisation, Factoriser, Moving, Sampler};
use gnn_graph::Seed;
use gnn_models::Backend;
use gnn_models::gcmc::{Gcmc, GcmcTrainer};
use gnn_recommend::ratings::{Factors, Predictor, Ratings};
use serde_json::{Map, Value, json};

use crate::error::refuse_if;
use crate::{Error, Job};

/// A model of ratings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rater {
    Biases,
    Mf,
    Svdpp,
    TimeSvdpp,
    BayesianFm,
    Gcmc,
    Blend,
}

const OF_DESCENT: &str = "dim lr l2 user_l2 item_l2 user_bias_l2 item_bias_l2 epochs";

impl Rater {
    pub fn has(self, setting: &str) -> bool {
        let names: &[&str] = match self {
            Self::Biases => &["user_bias_l2 item_bias_l2 sweeps"],
            Self::Mf => &[OF_DESCENT, "no_biases time_biases time_l2"],
            Self::Svdpp => &[OF_DESCENT, "implicit_l2"],
            Self::TimeSvdpp => &[OF_DESCENT, "implicit_l2 time_l2"],
            Self::BayesianFm => &["dim epochs"],
            Self::Gcmc => &["dim lr dropout epochs"],
            Self::Blend => &["parts"],
        };
        names.iter().flat_map(|names| names.split(' ')).any(|name| name == setting)
    }

    pub fn needs_times(self, given: &Map<String, Value>) -> bool {
        self == Self::TimeSvdpp
            || (self == Self::Mf && given.get("time_biases").is_some_and(|is_on| is_on == true))
    }

    /// Whether these given settings belong together.
    pub fn check(self, given: &Map<String, Value>) -> Result<(), Error> {
        let has = |name: &str| given.get(name).is_some_and(|value| value != false);
        let of_biases = ["user_bias_l2", "item_bias_l2", "time_biases"].into_iter().find(|name| has(name));
        if let Some(name) = of_biases.filter(|_| has("no_biases")) {
            return Err(Error::Options(format!("--{} cannot go with --no-biases", name.replace('_', "-"))));
        }
        refuse_if(self == Self::Mf && has("time_l2") && !has("time_biases"), "--time-l2 needs --time-biases")
    }
}

/// How a model's epochs are chosen on validation rows.
#[derive(Clone, Copy)]
pub(super) struct Watch {
    /// The epochs between scores.
    pub interval: u64,
    /// The scores in a row that may fail to be the best.
    pub patience: usize,
    pub most_epochs: u64,
}

/// A model other than a blend, with every setting filled in.
#[derive(Clone, Debug)]
pub(super) struct ResolvedConfig {
    pub name: &'static str,
    rater: Rater,
    /// Those that it has, without the ones that follow `l2`.
    settings: Map<String, Value>,
    /// Whether `l2` is left to validation, and plays a part.
    pub chooses_l2: bool,
    pub epochs: u64,
    /// Whether the epochs are given, or chosen on validation rows.
    pub is_settled: bool,
}

impl ResolvedConfig {
    pub fn new(job: &Job) -> Self {
        let (rater, given, plain) =
            (job.kind.rater().expect("it predicts ratings"), job.settings.given(), Biases::default());
        let (defaults, epochs) = match rater {
            Rater::Biases | Rater::Blend => (
                json!({ "user_bias_l2": plain.user_l2, "item_bias_l2": plain.item_l2, "sweeps": plain.sweeps }),
                0,
            ),
            Rater::Mf => (json!({ "dim": 64, "lr": 0.02, "l2": 0.07 }), 30),
            Rater::Svdpp | Rater::TimeSvdpp => {
                (json!({ "dim": 32, "lr": 0.02, "l2": 0.07, "implicit_l2": 0.01 }), 24)
            }
            Rater::BayesianFm => (json!({ "dim": 16 }), 200),
            Rater::Gcmc => (json!({ "dim": 75, "lr": 0.02, "dropout": 0.7 }), 750),
        };
        let is_given = |name: &str| given.contains_key(name);
        let chooses_l2 = rater.has("l2") && !is_given("l2") && !(is_given("user_l2") && is_given("item_l2"));
        let mut settings = defaults.as_object().cloned().unwrap_or_default();
        if rater.needs_times(&given) {
            settings.insert("time_l2".into(), 0.1.into());
        }
        settings.extend(given);
        let (epochs, is_settled) = (job.epochs.unwrap_or(epochs), job.epochs.is_some());
        Self { name: job.kind.name(), rater, settings, chooses_l2, epochs, is_settled }
    }

    /// For few rows and no validation. Factors start near zero and grow by a step for each rating, so they need more
    /// epochs, and then a larger penalty. GC-MC's steps are whole epochs, and it learns few rows by heart sooner.
    pub fn suit_few_rows(&mut self) {
        match self.rater {
            Rater::Mf | Rater::Svdpp | Rater::TimeSvdpp => self.epochs *= 4,
            Rater::Gcmc => self.epochs = 200,
            Rater::Biases | Rater::BayesianFm | Rater::Blend => {}
        }
        if self.chooses_l2 {
            self.settings.insert("l2".into(), 0.1.into());
        }
    }

    pub fn needs_times(&self) -> bool {
        self.settings.contains_key("time_l2")
    }

    pub fn l2(&self) -> Option<f64> {
        self.number("l2")
    }

    pub fn with_l2(mut self, l2: f64) -> Self {
        self.settings.insert("l2".into(), l2.into());
        self
    }

    /// `None` if more epochs do no harm.
    pub fn watch(&self) -> Option<Watch> {
        match self.rater {
            Rater::Mf | Rater::Svdpp | Rater::TimeSvdpp => {
                Some(Watch { interval: 2, patience: 4, most_epochs: 100 })
            }
            // Its error often rests or rises for some hundred epochs, and then falls again.
            Rater::Gcmc => Some(Watch { interval: 50, patience: 6, most_epochs: 1500 }),
            Rater::Biases | Rater::BayesianFm | Rater::Blend => None,
        }
    }

    /// What reports and model files say.
    pub fn settings(&self) -> Map<String, Value> {
        self.settings.clone()
    }

    fn number(&self, name: &str) -> Option<f64> {
        self.settings.get(name).and_then(Value::as_f64)
    }

    pub fn start<'a>(
        &self,
        ratings: Ratings<'a>,
        seed: Seed,
        backend: Backend,
    ) -> Result<Learner<'a>, Error> {
        let (number, seed) = (|name: &str| self.number(name).unwrap_or_default(), seed.named(self.name));
        let (dim, lr) = (number("dim") as usize, number("lr") as f32);
        Ok(match self.rater {
            Rater::Biases | Rater::Blend => {
                let (user_l2, item_l2) = (number("user_bias_l2"), number("item_bias_l2"));
                Learner::Done(
                    Biases { user_l2, item_l2, sweeps: number("sweeps") as usize }.fit(&ratings).into(),
                )
            }
            Rater::Mf | Rater::Svdpp | Rater::TimeSvdpp => {
                let penalty = |name| self.number(name).unwrap_or(number("l2")) as f32;
                let has_biases = self.settings.get("no_biases").is_none_or(|is_on| is_on == false);
                let model = Factorisation {
                    dim,
                    lr,
                    l2: ["user_l2", "item_l2"].map(penalty),
                    bias_l2: has_biases.then(|| ["user_bias_l2", "item_bias_l2"].map(penalty)),
                    implicit_l2: self.number("implicit_l2").map(|l2| l2 as f32),
                    moving: match self.rater {
                        Rater::TimeSvdpp => Moving::Vectors,
                        _ if self.needs_times() => Moving::Biases,
                        _ => Moving::Nothing,
                    },
                    time_l2: number("time_l2") as f32,
                };
                Learner::Sgd(model.start(ratings, seed)?.into())
            }
            Rater::BayesianFm => Learner::Gibbs(Sampler::new(ratings, dim, self.epochs, seed)?.into()),
            Rater::Gcmc => Learner::Gcmc(
                Gcmc { dim, lr, dropout: number("dropout") }.start(ratings, seed, backend)?.into(),
            ),
        })
    }

    pub fn diverged(&self, epoch: u64) -> Error {
        gnn_models::Error::Diverged { epoch, loss: f32::NAN, lr: self.number("lr").unwrap_or_default() }
            .into()
    }
}

/// A model in training.
pub(super) enum Learner<'a> {
    Done(Box<Factors>),
    Sgd(Box<Factoriser<'a>>),
    Gibbs(Box<Sampler<'a>>),
    Gcmc(Box<GcmcTrainer>),
}

impl Learner<'_> {
    /// Returns the loss, if it is known.
    pub fn epoch(&mut self) -> Result<Option<f32>, Error> {
        Ok(match self {
            Self::Done(_) => None,
            Self::Sgd(descent) => Some(descent.epoch()),
            Self::Gibbs(sampler) => Some(sampler.sweep()?),
            Self::Gcmc(network) => {
                network.epoch();
                None
            }
        })
    }

    /// `None` if training has diverged.
    pub fn predictor(&self) -> Result<Option<Predictor>, Error> {
        let factors = match self {
            Self::Done(factors) => (**factors).clone(),
            Self::Sgd(descent) => descent.factors(),
            Self::Gibbs(sampler) => sampler.factors()?,
            Self::Gcmc(network) => {
                return Ok(network.levels()?.map(|levels| Predictor::Levels(levels.into())));
            }
        };
        Ok(factors.is_finite().then(|| factors.into()))
    }
}
