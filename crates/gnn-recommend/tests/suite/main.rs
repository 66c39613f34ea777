//! Ranking and evaluation against a full sort, requests in ids, and the model file.

mod index;
mod model_file;
mod ranking;
mod requests;
mod search;
mod shaping;
