//! What shapes a list as a whole.

use clap::Args;
use gnn_recommend::{ListOptions, Quota};
use gnn_serve::Server;

use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Shaping")]
pub struct Shaping {
    /// List at most N items with any one value of a column, as in brand=2; repeatable
    #[arg(long, value_name = "COLUMN=N")]
    max_per: Vec<Quota>,
    /// Prefer items unlike those higher in the list, from 0 to 1; `gnn evaluate` shows the cost (default: 0)
    #[arg(long, value_name = "X", value_parser = share)]
    diversity: Option<f64>,
    /// Keep this share of a list's places for new items, from 0 to 1 (default: 0)
    #[arg(long, value_name = "X", value_parser = share)]
    new_share: Option<f64>,
    /// An item is new while it has fewer users than this (default: 3)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    new_below: Option<u32>,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1, such as 0.2")
}

impl Shaping {
    pub fn options(&self) -> ListOptions {
        let mut options = ListOptions::default();
        options.max_per = self.max_per.iter().map(Quota::to_string).collect();
        (options.diversity, options.new_share) = (self.diversity, self.new_share);
        options.new_below = self.new_below.map(|users| users as usize);
        options
    }

    pub fn warn_unused(&self, console: Console) {
        if self.new_below.is_some() && self.new_share.unwrap_or_default() == 0.0 {
            console.warn("--new-below has no effect without --new-share");
        }
    }

    pub fn pass_to(&self, server: Server) -> Server {
        let server = self.max_per.iter().fold(server, Server::max_per);
        let server = self.diversity.into_iter().fold(server, Server::diversity);
        let server = self.new_share.into_iter().fold(server, Server::new_share);
        self.options().new_below.into_iter().fold(server, Server::new_below)
    }
}
