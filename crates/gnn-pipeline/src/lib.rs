//! Whole jobs: hold data out, choose settings on it, fit, evaluate, and hand back a model. A [`Job`] makes a
//! recommender, and a [`NetworkJob`] a graph neural network for nodes, links or whole graphs.
//!
//! ```
//! use gnn_pipeline::Job;
//! use gnn_recommend::Request;
//!
//! let (model, report) = Job::new("lightgcn")?.epochs(2).run("@shop", &mut ())?;
//! println!("recall@20: {:?}", report.metrics.get("recall@20"));
//! assert_eq!(model.query(&Request::history(["sku-0513"]))?.lists[0].items.len(), 10);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blend;
mod budget;
mod checkpoint;
mod classical;
mod compare;
mod comparison_row;
mod content;
mod default_model;
mod describe;
mod description;
mod details;
mod error;
mod fit;
mod folds;
mod groups;
mod indexing;
mod inputs;
mod job;
mod models;
mod networks;
mod newest;
mod pages;
mod partition;
mod parts;
mod ranker;
mod ratings;
mod reading;
mod report;
mod run;
mod search;
mod session;
mod standing;
mod training_set;
mod tune;
mod update;
mod validation;

pub use compare::Comparison;
pub use comparison_row::ComparisonRow;
pub use describe::{describe_data, describe_graph};
pub use error::Error;
pub use gnn_graph::{Observer, Progress};
pub use gnn_models::layers::{Aggregation, Readout};
pub use gnn_models::networks::Task;
pub use gnn_models::{
    Adapter, AspectCounts, Backend, Depth, Distance, Fanouts, HardNegatives, LayerWeights, Loss,
    NetworkSettings, Norm, Redraw, Sampling, Scaling, SettingInfo, Settings,
};
pub use groups::Group;
pub use indexing::build_index;
pub use inputs::{Input, Inputs};
pub use job::Job;
pub use models::ModelKind;
pub use networks::{
    Balance, GraphClassifier, Homophily, LabelFigures, LinkScorer, NetworkJob, NetworkReport, NodeClassifier,
    Predictions, Selection, Tried, describe_classifier,
};
pub use newest::TemporalHoldout;
pub use pages::embedding_page;
pub use reading::{Reader, read_item_vectors, read_items, read_users};
pub use report::{Baseline, Report, Seconds, ValidationCurve};
pub use standing::{Lead, Standing, Standings};
pub use tune::{Budget, NetworkData, Trial, Tuning};
pub use update::{Changes, Update};
