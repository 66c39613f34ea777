//! Ranking and evaluation against a full sort, and the model file.

mod model_file;
mod ranking;
