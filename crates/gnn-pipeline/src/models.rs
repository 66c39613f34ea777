//! The one table from a model's name to how it is fitted.

use gnn_models::{Encoder, Settings};

use crate::Error;
use crate::direct::{self, Direct};
use crate::ratings::Rater;

/// A model that a [`Job`](crate::Job) can train.
#[derive(Clone, Copy, Debug)]
pub struct ModelKind {
    name: &'static str,
    summary: &'static str,
    pub(crate) method: Method,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    /// Gradient training, with the settings that make the trainer this model, and those that it has, between blanks.
    Neural { pin: fn(Settings) -> Settings, has: &'static [&'static str] },
    /// Computed from the rows in one go.
    Direct(&'static Direct),
    /// A weighted sum of other models.
    Blend,
    /// A model of ratings.
    Rating(Rater),
}

const OF_TRAINING: &str = "dim loss batch lr l2 weighted decay train_negatives sampling hard_negatives hard_share hard_epochs \
    user_temperature margin contrast contrast_noise contrast_temperature epochs checkpoint";
/// Of the models that compare two vectors.
const OF_VECTORS: &str = "temperature popularity distance";
/// Of the models that sample their neighbours in a typed graph.
const OF_TYPED: &str = "relation attributes fanouts dropout node_dropout";

impl ModelKind {
    /// Every model that ranks items, with the default first.
    pub const ALL: &[Self] = &[
        Self {
            name: "lightgcn",
            summary: "vectors smoothed over the user-item graph",
            method: Method::Neural {
                pin: |settings| settings,
                has: &[OF_TRAINING, OF_VECTORS, "layers layer_weights node_dropout relation relation_weight"],
            },
        },
        Self {
            name: "mf",
            summary: "matrix factorisation: the same vectors without the graph",
            method: Method::Neural { pin: |settings| settings.layers(0), has: &[OF_TRAINING, OF_VECTORS] },
        },
        Self {
            name: "popular",
            summary: "the items with the most users",
            method: Method::Direct(&direct::POPULAR),
        },
        Self {
            name: "ppr",
            summary: "personalised PageRank on the user-item graph",
            method: Method::Direct(&direct::PAGE_RANK),
        },
        Self {
            name: "ngcf",
            summary: "a graph network with weights in each layer",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::Ngcf),
                has: &[OF_TRAINING, OF_VECTORS, "layers dropout node_dropout"],
            },
        },
        Self {
            name: "neumf",
            summary: "vectors, and a small network for each pair",
            method: Method::Neural { pin: |settings| settings.encoder(Encoder::NeuMf), has: &[OF_TRAINING] },
        },
        Self { name: "als", summary: "alternating least squares", method: Method::Direct(&direct::ALS) },
        Self {
            name: "itemknn",
            summary: "the nearest items of a user's own",
            method: Method::Direct(&direct::ITEM_KNN),
        },
        Self {
            name: "gfcf",
            summary: "a linear filter on the graph of items",
            method: Method::Direct(&direct::GFCF),
        },
        Self {
            name: "chebycf",
            summary: "a polynomial filter on that graph",
            method: Method::Direct(&direct::CHEBYCF),
        },
        Self { name: "blend", summary: "a weighted sum of several of these", method: Method::Blend },
        Self {
            name: "disenhan",
            summary: "attention over typed relations in several aspects, which explains its scores",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::DisenHan),
                has: &[OF_TRAINING, OF_VECTORS, OF_TYPED, "layers aspects iterations signed"],
            },
        },
        Self {
            name: "han",
            summary: "attention along meta-paths",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::Han),
                has: &[OF_TRAINING, OF_VECTORS, OF_TYPED, "heads meta_paths"],
            },
        },
        Self {
            name: "sage",
            summary: "the mean neighbour under each relation",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::Sage),
                has: &[OF_TRAINING, OF_VECTORS, OF_TYPED, "layers"],
            },
        },
        Self {
            name: "lightgcn-plain",
            summary: "lightgcn without relations, to compare with",
            method: Method::Neural {
                pin: |settings| settings,
                has: &[OF_TRAINING, OF_VECTORS, "layers layer_weights node_dropout"],
            },
        },
        Self {
            name: "again",
            summary: "for --repeat: what the user has touched most often",
            method: Method::Direct(&direct::AGAIN),
        },
        Self {
            name: "magnn",
            summary: "attention over whole instances of meta-paths",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::Magnn),
                has: &[OF_TRAINING, OF_VECTORS, OF_TYPED, "heads meta_paths"],
            },
        },
        Self {
            name: "neuacf",
            summary: "a network on each node's similarities along meta-paths",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::NeuAcf),
                has: &[OF_TRAINING, OF_VECTORS, "relation attributes meta_paths neighbors hidden dropout"],
            },
        },
        Self {
            name: "mcrec",
            summary: "a network on the paths between a user and an item, which re-ranks candidates",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::McRec),
                has: &[OF_TRAINING, "relation attributes meta_paths fanouts candidates dropout"],
            },
        },
        Self {
            name: "fmg",
            summary: "a factorisation machine on the factors of meta-graphs",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::Fmg),
                has: &[OF_TRAINING, "relation attributes meta_paths neighbors rank group_lasso"],
            },
        },
        Self {
            name: "gcmc",
            summary: "a graph auto-encoder with side relations as features",
            method: Method::Neural {
                pin: |settings| settings.encoder(Encoder::Gcmc),
                has: &[OF_TRAINING, OF_VECTORS, "relation attributes hidden dropout node_dropout"],
            },
        },
    ];

    /// Every model that predicts ratings, with the default first.
    pub const FOR_RATINGS: &[Self] = &[
        Self { name: "mf", summary: "biases and latent factors", method: Method::Rating(Rater::Mf) },
        Self {
            name: "biases",
            summary: "the mean, plus a bias for the user and the item",
            method: Method::Rating(Rater::Biases),
        },
        Self {
            name: "svdpp",
            summary: "mf, with what a user has rated as a part of their vector",
            method: Method::Rating(Rater::Svdpp),
        },
        Self {
            name: "timesvdpp",
            summary: "svdpp, with biases and vectors that move with time",
            method: Method::Rating(Rater::TimeSvdpp),
        },
        Self {
            name: "bayesian-fm",
            summary: "a factorisation machine, averaged over its posterior",
            method: Method::Rating(Rater::BayesianFm),
        },
        Self {
            name: "gcmc",
            summary: "a graph network with a relation for each level of rating",
            method: Method::Rating(Rater::Gcmc),
        },
        Self {
            name: "blend",
            summary: "a weighted mean of several of these",
            method: Method::Rating(Rater::Blend),
        },
    ];

    /// The name, such as `lightgcn`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it is, in a few words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    pub(crate) fn rater(&self) -> Option<Rater> {
        if let Method::Rating(rater) = self.method { Some(rater) } else { None }
    }

    pub(crate) fn is_blend(&self) -> bool {
        matches!(self.method, Method::Blend | Method::Rating(Rater::Blend))
    }

    pub(crate) fn predicts_ratings(&self) -> bool {
        self.rater().is_some()
    }

    /// The models of the same task.
    pub(crate) fn family(&self) -> &'static [Self] {
        if self.predicts_ratings() { Self::FOR_RATINGS } else { Self::ALL }
    }

    /// The model of this name for the same task.
    pub(crate) fn sibling(&self, name: &str) -> Result<Self, Error> {
        if self.predicts_ratings() { Self::for_ratings(name) } else { Self::for_ranking(name) }
    }

    pub(crate) fn for_ranking(name: &str) -> Result<Self, Error> {
        Self::find(name, Self::ALL, Self::FOR_RATINGS, "predicts ratings, so add --task rating")
    }

    pub(crate) fn for_ratings(name: &str) -> Result<Self, Error> {
        Self::find(name, Self::FOR_RATINGS, Self::ALL, "ranks items, so leave out --task rating")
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
    #[doc(hidden)]
    pub fn has(&self, setting: &str) -> bool {
        match self.method {
            Method::Neural { has, .. } => {
                has.iter().flat_map(|names| names.split(' ')).any(|name| name == setting)
            }
            Method::Direct(direct) => {
                direct.knobs.iter().any(|knob| knob.name == setting)
                    || (["weighted", "decay"].contains(&setting) && direct.takes_weights)
            }
            Method::Blend => setting == "parts",
            Method::Rating(rater) => rater.has(setting),
        }
    }
}
