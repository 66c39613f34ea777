use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, read_user_ids};
use gnn_recommend::Request;

use crate::flags::{Common, Items, ListOutput, check_paths, open_model, source};

const HEADER: [&str; 4] = ["item", "rank", "user", "score"];

/// List the users whom an item suits best
#[derive(Args)]
#[command(override_usage = "gnn audience MODEL --item ID... [OPTIONS]")]
#[command(after_help = "Example:  gnn audience shop.gnn --item sku-13 -k 100")]
#[command(mut_arg("titles", |titles| titles.hide(true)))]
pub struct Audience {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The items to list users for
    #[arg(long, required = true, value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    item: Vec<String>,
    #[command(flatten)]
    output: ListOutput,
    /// Also list users who have touched the item (default for a model trained with --repeat)
    #[arg(long, visible_alias = "repeat")]
    include_seen: bool,
    /// Leave those out, whatever the model was trained for
    #[arg(long, conflicts_with = "include_seen")]
    no_repeat: bool,
    /// List only the users in this file, which has an id on each line
    #[arg(long, value_name = "FILE")]
    allow: Option<PathBuf>,
    /// Never list the users in this file
    #[arg(long, value_name = "FILE")]
    deny: Option<PathBuf>,
    /// The text encoding of --allow and --deny
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    #[command(flatten)]
    items: Items,
}

impl Audience {
    pub fn run(&self, common: &Common) -> Result<()> {
        let console = common.console();
        let inputs = [Some(&self.model), self.allow.as_ref(), self.deny.as_ref()];
        let inputs = Vec::from_iter(inputs.into_iter().chain(self.items.paths().map(Some)));
        check_paths(&inputs, &[self.output.out.as_ref()])?;
        self.output.check(HEADER)?;
        let model = self.items.lay_over(open_model(&self.model)?, console)?;

        let ids = |path: &PathBuf| read_user_ids(&source(path)?, self.encoding);
        let mut request = Request::audience(&self.item).k(self.output.k());
        request.options.allow = self.allow.as_ref().map(ids).transpose()?;
        request.options.deny = self.deny.as_ref().map(ids).transpose()?.unwrap_or_default();
        request.options.include_seen = (self.include_seen || self.no_repeat).then_some(self.include_seen);
        let lists = model.query(&request)?;
        lists.notices.warnings.iter().for_each(|warning| console.warn(warning));
        let mut writer = self.output.open(HEADER, None, common.json)?;
        lists.into_iter().try_for_each(|list| writer.list(&list.id, list.items.into_iter()))?;
        writer.finish()
    }
}
