//! Real servers on free loopback ports, spoken to over plain sockets.

mod client;
mod exports;
mod guards;
mod lists;
mod openapi;
mod reloads;
mod shop;
