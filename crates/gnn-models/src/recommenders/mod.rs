//! Models that turn the user-item graph into a vector for each node.

mod lightgcn;

pub(crate) use lightgcn::LightGcn;
