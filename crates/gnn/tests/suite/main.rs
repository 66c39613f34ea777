//! The library as another crate sees it.

mod budgets;
mod descriptions;
mod future;
mod next_item;
mod observers;
mod own_layer;
mod own_model;
mod sessions;
