//! One suite for every backend compiled in: each fused operation against a slow, obvious `f64` version.
//!
//! A backend that is compiled in but cannot be opened fails the suite; nothing is skipped.

mod cases;
mod compare;
mod dense;
mod disenhan;
mod edges;
mod geometric;
mod layers;
mod limits;
mod losses;
mod meta_paths;
mod on_device;
mod products;
mod recommenders;
mod sasrec;
mod top_k;
mod training;
mod updates;
