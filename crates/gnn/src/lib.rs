//! Graph learning and recommendation, as the `gnn` program does it.
//!
//! A [`Job`] turns [`Inputs`] into a [`Model`], which answers a [`Request`] with [`Lists`] in your own ids. The names at the top are
//! those of that path, and each module is a whole crate. [`Error`] takes in the errors of reading, training and querying.
//!
//! ```no_run
//! use gnn::{Inputs, Job, Request};
//!
//! let inputs = Inputs::new("orders.csv").items("products.csv");
//! let (model, report) = Job::new("disenhan")?.run(inputs, &mut ())?;
//! println!("recall@20: {:?}", report.metrics.get("recall@20"));
//! let lists = model.query(&Request::users(["17"]).matching("stock>0"))?;
//! model.save("shop.gnn")?;
//! # Ok::<(), gnn::Error>(())
//! ```

pub use gnn_data::{self as data, Dataset, ItemOptions, ItemTable, ReadOptions, Source};
pub use gnn_graph::{self as graph, Deadline, Seed};
pub use gnn_pipeline::{
    self as pipeline, Budget, Error, Inputs, Job, ModelKind, NetworkJob, Observer, Progress, Reader, Report,
    Settings, Update,
};
pub use gnn_recommend::{
    self as recommend, Fallback, ListOptions, Lists, Model, Protocol, Query, RankedList, Request,
};
#[cfg(feature = "serve")]
pub use gnn_serve::{self as serve, Server};
pub use {gnn_embed as embed, gnn_eval as eval, gnn_models as models, gnn_report as report};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Guide;
