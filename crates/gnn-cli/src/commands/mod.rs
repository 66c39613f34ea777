//! A file for each command.

pub mod datasets;
pub mod evaluate;
pub mod info;
pub mod recommend;
pub mod similar;
pub mod train;
mod train_report;
