//! What every recommender shares: the [`Recommender`] trait, top-K with filters, evaluation and the model file.
//! A [`Request`] asks a [`Model`] for lists in the user's own ids.
//!
//! Validation, evaluation and serving rank with the same code, so what is measured is what is served. Items
//! are ordered by falling score, and equal scores by rising index. This crate does not depend on burn.
//!
//! ```no_run
//! use gnn_recommend::{Model, Request};
//!
//! let model = Model::load("shop.gnn")?;
//! for list in model.query(&Request::users(["ava-0017"]).k(5).matching("category=Kitchen"))? {
//!     println!("{}: {:?}", list.id, list.items);
//! }
//! # Ok::<(), gnn_recommend::Error>(())
//! ```

mod answer;
pub mod archive;
mod attribute_values;
mod audience;
mod cached_scores;
mod catalogue;
mod clock;
mod cohort;
mod content;
mod demographics;
mod error;
mod estimator;
mod evaluate;
mod explain;
mod export;
mod fold_in;
mod held_out;
mod history_file;
mod index;
mod item_cache;
mod lazy_cache;
mod lists;
mod model;
mod model_file;
mod newcomers;
mod predict;
mod ranking;
pub mod ratings;
mod reach;
mod reasons;
mod recommender;
mod repeats;
mod request;
mod scorers;
mod search;
mod selection;
mod sequences;
mod shaping;
mod side_file;
mod similar;
mod subjects;
mod table;
mod trained;
mod without_users;

pub use answer::{Lists, Notices, RankedList};
pub use attribute_values::{Attribute, AttributeValue};
pub use clock::Clock;
pub use cohort::Cohort;
pub use content::ContentMap;
pub use demographics::user_table;
pub use error::Error;
pub use estimator::{Estimator, Hyperparameter, Start, TrainingData, Traits, Values};
pub use evaluate::{Evaluation, Protocol, Ranked, evaluate};
pub use explain::{
    AspectLayer, Aspects, Explanation, HistoryExplanation, HistoryPart, NeighborPart, RelationPart, Side,
};
pub use fold_in::{FoldIn, FoldInContext, Histories};
pub use held_out::{HeldOut, HeldOutCounts};
pub use model::Model;
pub use newcomers::NewUsers;
pub use predict::Prediction;
pub use ranking::{Filter, List, top_k};
#[doc(inline)]
pub use ratings::RatingEvaluation;
pub use reasons::{Explained, Reasons, Subject};
pub use recommender::{DotProduct, Recommender, Scores};
pub use repeats::{Intervals, Repeats};
pub use request::{Fallback, ListOptions, Query, Request};
pub use scorers::{
    Blend, Candidates, DistanceScorer, GraphFilterScorer, LeastSquaresScorer, LowPass, NeighbourScorer,
    PageRankScorer, PairMlp, Ranker, ReadScorer, Reranked, Scorer, ScorerReader, ScorerWriter,
    SequenceNetwork, SequenceScorer, Shortlist, StoredScorer, Tree, Trees, TrendScorer,
};
pub use selection::ItemMask;
pub use sequences::{Event, Sequences};
pub use shaping::{Quota, ShapingCost};
pub use table::{DeviceMemory, Table};
pub use trained::{CohortScores, Trained};
