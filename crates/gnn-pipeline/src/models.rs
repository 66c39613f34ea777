//! The one table from a model's name to how it is fitted.

use gnn_graph::Pattern;
use gnn_models::Settings;
use gnn_recommend::{DotProduct, PageRankScorer, Scorer, Table};

use crate::Error;

/// A model that a [`Job`](crate::Job) can train.
#[derive(Clone, Copy, Debug)]
pub struct ModelKind {
    name: &'static str,
    summary: &'static str,
    pub(crate) method: Method,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    /// Gradient training, with the settings that make the trainer this model, and those it thereby lacks.
    Neural { pin: fn(Settings) -> Settings, lacks: &'static [&'static str] },
    /// Computed from the rows in one go, with the settings that it has.
    Direct { fit: Fit, has: &'static [&'static str] },
}

/// Gives the scorer and the settings that it used.
pub(crate) type Fit = fn(&Settings, &Pattern) -> Result<(Scorer, Settings), Error>;

/// Settings that no neural model has.
const OF_DIRECT_MODELS: &[&str] = &["damping"];
/// Short walks ranked best on rows held out of three public training sets, and are the quickest.
const DAMPING: f64 = 0.1;

impl ModelKind {
    /// Every model, with the default first.
    pub const ALL: &[Self] = &[
        Self {
            name: "lightgcn",
            summary: "vectors smoothed over the user-item graph",
            method: Method::Neural { pin: |settings| settings, lacks: &[] },
        },
        Self {
            name: "mf",
            summary: "matrix factorisation: the same vectors without the graph",
            method: Method::Neural {
                pin: |settings| settings.layers(0),
                lacks: &["layers", "layer_weights"],
            },
        },
        Self {
            name: "popular",
            summary: "the items with the most users",
            method: Method::Direct {
                fit: |_, seen| Ok((popular(seen)?.into(), Settings::default())),
                has: &[],
            },
        },
        Self {
            name: "ppr",
            summary: "personalised PageRank on the user-item graph",
            method: Method::Direct { fit: page_rank, has: &["damping"] },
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

    pub(crate) fn named(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().find(|kind| kind.name.eq_ignore_ascii_case(name)).copied().ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(Self::name).collect();
            Error::Options(format!("there is no model {name:?}; choose among {}", known.join(", ")))
        })
    }

    pub(crate) fn has(&self, setting: &str) -> bool {
        match self.method {
            Method::Neural { lacks, .. } => !lacks.contains(&setting) && !OF_DIRECT_MODELS.contains(&setting),
            Method::Direct { has, .. } => has.contains(&setting),
        }
    }
}

fn page_rank(settings: &Settings, seen: &Pattern) -> Result<(Scorer, Settings), Error> {
    let damping = settings.given().get("damping").and_then(|damping| damping.as_f64()).unwrap_or(DAMPING);
    Ok((PageRankScorer::new(seen.clone(), damping as f32)?.into(), Settings::default().damping(damping)))
}

/// Scores an item by its number of users.
pub(crate) fn popular(seen: &Pattern) -> Result<DotProduct, Error> {
    let score = |count: u32| if count == 0 { f32::NEG_INFINITY } else { count as f32 };
    let no_vectors = |rows| Table::new(Vec::new(), rows, 0);
    let scores = seen.column_counts().into_iter().map(score).collect();
    Ok(DotProduct::new(no_vectors(seen.rows())?, no_vectors(seen.columns())?, scores)?)
}
