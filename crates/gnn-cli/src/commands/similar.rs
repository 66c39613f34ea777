use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use gnn_recommend::Model;

use crate::flags::{Common, ListOutput, check_paths};

/// List the items most like an item, or the users most like a user, by the cosine of their vectors
#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub struct Similar {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The items to find others for
    #[arg(long, group = "what", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    item: Vec<String>,
    /// The users to find others for
    #[arg(long, group = "what", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    user: Vec<String>,
    #[command(flatten)]
    output: ListOutput,
}

impl Similar {
    pub fn run(&self, common: &Common) -> Result<()> {
        check_paths(&[Some(&self.model)], &[self.output.out.as_ref()])?;
        let (model, k) = (Model::map(&self.model)?, self.output.k());
        let mut lists: Vec<(&str, Vec<(&str, f32)>)> = Vec::new();
        for id in self.item.iter().map(|id| id.trim()) {
            let items = model.similar_items(model.item(id)?, k)?;
            lists.push((
                id,
                items.into_iter().map(|(item, cosine)| (model.items().id(item.0), cosine)).collect(),
            ));
        }
        for id in self.user.iter().map(|id| id.trim()) {
            let users = model.similar_users(model.user(id)?, k)?;
            lists.push((
                id,
                users.into_iter().map(|(user, cosine)| (model.users().id(user.0), cosine)).collect(),
            ));
        }

        let catalogue = model.catalogue().filter(|_| self.user.is_empty());
        let mut writer = self.output.open(["id", "rank", "similar", "score"], catalogue, common.json)?;
        lists.into_iter().try_for_each(|(id, list)| writer.list(id, list.into_iter()))?;
        writer.finish()
    }
}
