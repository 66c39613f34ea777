//! The one table from a model's name to how it is fitted.

use std::sync::{PoisonError, RwLock};

use gnn_embed::recommenders::{als, baselines, ease, filters, item_knn, recent_ease, transitions};
use gnn_models::Encoder;
use gnn_models::recommenders::{
    disenhan, fmg, gcmc, han, lightgcn, magnn, mcrec, neuacf, neumf, ngcf, sage, sasrec,
};
use gnn_recommend::{Estimator, Hyperparameter, Traits};

use crate::Error;
use crate::classical::Classical;
use crate::error::refuse_if;
use crate::ratings::models::{self as rating, Rater};

/// The options of a job, and the other keys among a model's settings.
const RESERVED: [&str; 17] = [
    "attributes",
    "checkpoint",
    "decay",
    "epochs",
    "event_weights",
    "every_row",
    "guest",
    "min_rating",
    "ordered",
    "parts",
    "relation",
    "repeat",
    "seed",
    "steps",
    "updates",
    "weight",
    "weighted",
];

static REGISTERED: RwLock<Vec<ModelKind>> = RwLock::new(Vec::new());

/// A model that a [`Job`](crate::Job) can train.
#[derive(Clone, Copy, Debug)]
pub struct ModelKind {
    name: &'static str,
    summary: &'static str,
    pub(crate) method: Method,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    /// Gradient training.
    Neural(&'static Encoder),
    /// A closed form, or a solver of its own.
    Classical(Classical),
    /// A weighted sum of other models, whose candidates a ranker may order.
    Blend { tries_ranker: bool },
    /// A model of ratings.
    Rating(&'static Rater),
    /// A weighted mean of those.
    RatingBlend,
}

impl ModelKind {
    /// Every model of gnn's own that ranks items. The first is the default, unless [the data suits `auto`](crate::Job::default).
    pub const ALL: &[Self] = &[
        Self::neural(&lightgcn::LIGHTGCN),
        Self::neural(&lightgcn::MF),
        Self::classical::<baselines::Popular>(),
        Self::classical::<baselines::Ppr>(),
        Self::neural(&ngcf::NGCF),
        Self::neural(&neumf::NEUMF),
        Self::classical::<als::Als>(),
        Self::classical::<item_knn::ItemKnn>(),
        Self::classical::<ease::Ease>(),
        Self::classical::<filters::GfCf>(),
        Self::classical::<filters::ChebyCf>(),
        Self {
            name: "blend",
            summary: "a weighted sum of several of these",
            method: Method::Blend { tries_ranker: false },
        },
        Self::neural(&disenhan::DISENHAN),
        Self::neural(&han::HAN),
        Self::neural(&sage::SAGE),
        Self::neural(&lightgcn::LIGHTGCN_PLAIN),
        Self::classical::<baselines::Again>(),
        Self::neural(&magnn::MAGNN),
        Self::neural(&neuacf::NEUACF),
        Self::neural(&mcrec::MCREC),
        Self::neural(&fmg::FMG),
        Self::neural(&gcmc::GCMC),
        Self::classical::<baselines::RecentlyPopular>(),
        Self::classical::<transitions::Transitions>(),
        Self::classical::<recent_ease::RecentEase>(),
        Self::neural(&sasrec::SASREC),
        Self {
            name: "auto",
            summary: "a ranker over lightgcn, item-item models and any trends, order and repeats",
            method: Method::Blend { tries_ranker: true },
        },
    ];

    /// Every model that predicts ratings, with the default first.
    pub const FOR_RATINGS: &[Self] = &[
        Self::rating(&rating::factorisation::MF),
        Self::rating(&rating::biases::BIASES),
        Self::rating(&rating::factorisation::SVDPP),
        Self::rating(&rating::factorisation::TIME_SVDPP),
        Self::rating(&rating::bayesian_fm::BAYESIAN_FM),
        Self::rating(&rating::gcmc::GCMC),
        Self { name: "blend", summary: "a weighted mean of several of these", method: Method::RatingBlend },
    ];

    const fn neural(encoder: &'static Encoder) -> Self {
        Self { name: encoder.name, summary: encoder.summary, method: Method::Neural(encoder) }
    }

    pub(crate) const fn rating(model: &'static Rater) -> Self {
        Self { name: model.name, summary: model.summary, method: Method::Rating(model) }
    }

    const fn classical<E: Estimator>() -> Self {
        Self { name: E::NAME, summary: E::SUMMARY, method: Method::Classical(Classical::of::<E>()) }
    }

    /// Adds a model of your own for the rest of this process, so that jobs, comparisons, blends and updates take its name.
    /// Fails if that is taken, or if a hyperparameter has no grid or the name of something that jobs store.
    pub fn register<E: Estimator>() -> Result<(), Error> {
        let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
        let is_taken =
            Self::ALL.iter().chain(&*registered).any(|kind| kind.name.eq_ignore_ascii_case(E::NAME));
        refuse_if(is_taken, format!("there already is a model {:?}", E::NAME))?;
        for Hyperparameter { name, grid, .. } in E::HYPERPARAMETERS {
            refuse_if(RESERVED.contains(name), format!("a hyperparameter cannot be called {name:?}"))?;
            refuse_if(grid.is_empty(), format!("the hyperparameter {name:?} has no grid"))?;
        }
        registered.push(Self::classical::<E>());
        Ok(())
    }

    fn rankers() -> Vec<Self> {
        [Self::ALL, &REGISTERED.read().unwrap_or_else(PoisonError::into_inner)].concat()
    }

    /// The name, such as `lightgcn`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it is, in a few words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    pub(crate) fn rater(&self) -> Option<&'static Rater> {
        if let Method::Rating(rater) = self.method { Some(rater) } else { None }
    }

    pub(crate) fn is_blend(&self) -> bool {
        matches!(self.method, Method::Blend { .. } | Method::RatingBlend)
    }

    pub(crate) fn tries_ranker(&self) -> bool {
        matches!(self.method, Method::Blend { tries_ranker: true })
    }

    /// Whether it ranks items by what only times or an order can tell.
    pub fn needs_times(&self) -> bool {
        self.traits().needs_times
    }

    pub(crate) fn predicts_ratings(&self) -> bool {
        matches!(self.method, Method::Rating(_) | Method::RatingBlend)
    }

    /// The models of the same task.
    pub(crate) fn family(&self) -> Vec<Self> {
        if self.predicts_ratings() { Self::FOR_RATINGS.into() } else { Self::rankers() }
    }

    /// The model of this name for the same task.
    pub(crate) fn sibling(&self, name: &str) -> Result<Self, Error> {
        if self.predicts_ratings() { Self::for_ratings(name) } else { Self::for_ranking(name) }
    }

    pub(crate) fn for_ranking(name: &str) -> Result<Self, Error> {
        Self::find(name, &Self::rankers(), Self::FOR_RATINGS, "predicts ratings, so add `task=rating`")
    }

    pub(crate) fn for_ratings(name: &str) -> Result<Self, Error> {
        Self::find(name, Self::FOR_RATINGS, &Self::rankers(), "ranks items, so leave out `task=rating`")
    }

    /// `hint` is for a name that only the `others` have.
    fn find(name: &str, own: &[Self], others: &[Self], hint: &str) -> Result<Self, Error> {
        let find = |kinds: &[Self]| kinds.iter().find(|kind| kind.name.eq_ignore_ascii_case(name)).copied();
        find(own).ok_or_else(|| {
            let known = Vec::from_iter(own.iter().map(Self::name)).join(", ");
            Error::Options(match find(others) {
                Some(other) => format!("the model {} {hint}, or choose among {known}", other.name),
                None => format!("there is no model {name:?}; choose among {known}"),
            })
        })
    }

    /// Those of these names, of which none may stand twice.
    pub(crate) fn siblings<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<Self>, Error> {
        let kinds: Vec<Self> =
            names.into_iter().map(|name| self.sibling(name.trim())).collect::<Result<_, _>>()?;
        match (0..kinds.len()).find(|&at| kinds[..at].iter().any(|earlier| earlier.name == kinds[at].name)) {
            Some(at) => Err(Error::Options(format!("the model {} is named twice", kinds[at].name))),
            None => Ok(kinds),
        }
    }

    /// Whether it has this setting, or `epochs`, `checkpoint`, `relation`, or `attributes` if it takes those of an item table
    /// unasked. A blend also has its parts' settings.
    pub fn has(&self, setting: &str) -> bool {
        match self.method {
            Method::Neural(encoder) => encoder.has(setting),
            Method::Classical(model) => {
                model.hyperparameters.iter().any(|own| own.name == setting)
                    || (["weighted", "decay"].contains(&setting) && model.traits.takes_weights)
            }
            Method::Blend { .. } | Method::RatingBlend => setting == "parts",
            Method::Rating(rater) => rater.has(setting),
        }
    }

    pub(crate) fn encoder(&self) -> Option<&'static Encoder> {
        if let Method::Neural(encoder) = self.method { Some(encoder) } else { None }
    }

    /// A blend's do not include its parts'.
    pub(crate) fn traits(&self) -> Traits {
        match self.method {
            Method::Classical(model) => model.traits,
            Method::Neural(encoder) => {
                let usual = if encoder.reads_sequences() { Traits::OF_TIME } else { Traits::USUAL };
                Traits { scores_by_vectors: encoder.scores_by_vectors(), ..usual }
            }
            Method::Blend { tries_ranker: true } => {
                Traits { scores_by_vectors: true, needs_times: false, ..Traits::OF_TIME }
            }
            Method::Blend { .. } | Method::Rating(_) | Method::RatingBlend => Traits::USUAL,
        }
    }
}
