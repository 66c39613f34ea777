//! Reads interactions, graphs and vectors as people save them, and holds the id maps, splits, writers and
//! synthetic data that go with them. The feature `fetch` downloads the [public sets](PublicSet).
//!
//! ```
//! use gnn_data::{Dataset, Part, ReadOptions, Shares, Source, SplitMethod, split};
//! use gnn_graph::Seed;
//!
//! let orders = Source::bytes("orders.csv", b"SKU;Customer\npen;007\nink;007\npen;7\n".to_vec());
//! let data = Dataset::read(&orders, &ReadOptions::default())?;
//! assert_eq!(data.users().iter().collect::<Vec<_>>(), ["007", "7"]);
//!
//! let parts = split(data.interactions(), SplitMethod::Random, "50,50".parse::<Shares>()?, Seed::new(1))?;
//! let train = data.interactions().select(|entry| parts[entry] == Part::Train);
//! assert_eq!(train.len(), 2);
//! # Ok::<(), gnn_data::Error>(())
//! ```

mod baskets;
mod condition;
mod content;
mod dataset;
mod error;
mod features;
mod formula;
mod graph;
mod id_map;
mod interactions;
mod item_table;
mod pairs;
mod period;
mod provenance;
mod public;
mod read;
mod relation;
mod revise;
mod shares;
mod shop;
mod source;
mod sparse_matrix;
mod split;
mod table;
mod vectors;
mod weighting;
mod write;

pub use baskets::Baskets;
pub use condition::Condition;
pub use content::{ContentColumn, Vectoriser, is_yes_or_no};
pub use dataset::Dataset;
pub use error::{Error, counted, grouped, one_line};
pub use features::{Features, MISSING_VALUES};
pub use graph::{
    EdgeTypes, Filling, GraphData, GraphOptions, GraphSet, GraphSummary, Labels, NodeData, UnknownLabels,
    karate_communities, read_pairs, read_values,
};
pub use id_map::IdMap;
pub use interactions::{Feedback, Interactions, LogColumns, Overlap, union};
pub use item_table::ItemTable;
pub use pairs::Pairs;
pub use period::Period;
pub use provenance::Provenance;
#[cfg(feature = "fetch")]
pub use public::Fetcher;
pub use public::{DataFolder, PublicFile, PublicSet};
pub use read::{
    Columns, DateOrder, EventWeights, ItemOptions, Need, ReadOptions, ReadRules, ReadSummary, TableOptions,
    read_ids, read_user_ids, respelt,
};
pub use relation::{Relation, RelationName, SideData};
pub use revise::Joining;
pub use shares::Shares;
pub use shop::Shop;
pub use source::Source;
pub use split::{Grouping, Holdout, Part, SplitMethod, folds, split};
pub use table::{Delimiter, Encoding};
pub use vectors::Vectors;
pub use weighting::InteractionWeighting;
pub use write::{AtomicFile, Cell, Existing, TableWriter, WriteLock, push_id_line, write_id_lines};
/// The version of Arrow whose batches a [`Source`] takes.
pub use {arrow_array, arrow_schema};
