//! Graph neural networks on burn, with fused sparse operations.
//!
//! [`layers`] has GCN, GAT and their family as burn modules.
//!
//! A [`Trainer`] fits LightGCN, matrix factorisation, NGCF, NeuMF or a model of typed graphs, one step at a time. Whole
//! jobs, with validation, checkpoints and a saved model, are in `gnn-pipeline`.
//!
//! ```
//! use gnn_graph::{Pattern, Seed, User};
//! use gnn_models::{Backend, Settings, Trainer};
//! use gnn_recommend::{Filter, top_k};
//!
//! let seen = Pattern::from_pairs((3, 4), [(0, 0), (0, 1), (1, 0), (2, 2), (2, 3)].into_iter())?;
//! let mut trainer = Trainer::new(&Settings::default(), &seen, Seed::new(1), Backend::default())?;
//! while trainer.epochs() < 20 {
//!     trainer.step()?;
//! }
//! let lists = top_k(&trainer.recommender()?, &seen, &[User(1)], 1, &Filter::new())?;
//! assert_eq!(lists[0][0].0.index(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod config;
mod error;
pub mod gcmc;
pub mod layers;
mod losses;
pub mod networks;
pub mod ops;
pub mod recommenders;
mod scoring;
mod settings;
mod settings_macro;
mod training;

pub use backend::{Adapter, Backend};
/// The version of burn that the layers are modules of.
pub use burn;
pub use error::Error;
pub use networks::{Depth, Fanouts, NetworkSettings, Norm, Redraw, Scaling};
pub use recommenders::Encoder;
pub use settings::{AspectCounts, Distance, HardNegatives, LayerWeights, Loss, Sampling, Settings};
pub use settings_macro::SettingInfo;
pub use training::{Footprint, Snapshot, TABLE, Trainer, Weights};
