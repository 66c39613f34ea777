//! Relations, from files and from the item table.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, Relation, RelationName, TableOptions};
use gnn_pipeline::Inputs;

use super::{side_options, source};

#[derive(Args)]
#[command(next_help_heading = "Items and relations")]
pub struct RelationFiles {
    /// Pairs to learn from too, as in item:made_by:brand=brands.csv or user:friend:user=friends.csv; repeatable
    #[arg(long, value_name = "SOURCE:NAME:TARGET=FILE", value_parser = parse)]
    relation: Vec<(RelationName, PathBuf)>,
    /// Those files' columns in order, such as source,_,target
    #[arg(long, value_name = "NAMES", requires = "relation")]
    relation_columns: Option<String>,
    /// Those files' text encoding
    #[arg(long, value_name = "NAME", requires = "relation")]
    relation_encoding: Option<Encoding>,
}

#[derive(Args)]
#[command(next_help_heading = "Items and relations")]
pub struct Relations {
    #[command(flatten)]
    pub files: RelationFiles,
    /// Columns of --items to make relations of, or none to learn nothing from it (default: for disenhan, han and sage, all that sort items into groups)
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    attributes: Vec<String>,
}

fn parse(text: &str) -> Result<(RelationName, PathBuf), String> {
    let parts = text.split_once('=').filter(|(_, path)| !path.is_empty());
    let (name, path) =
        parts.ok_or("expected SOURCE:NAME:TARGET=FILE, as in item:made_by:brand=brands.csv")?;
    Ok((name.parse().map_err(|cause: gnn_data::Error| cause.to_string())?, path.into()))
}

impl RelationFiles {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.relation.iter().map(|(_, path)| path)
    }

    fn options(&self) -> TableOptions {
        side_options(&self.relation_columns, self.relation_encoding)
    }

    pub fn read(&self) -> Result<Vec<Relation>> {
        self.relation
            .iter()
            .map(|(name, path)| Ok(Relation::read(name.clone(), &source(path)?, &self.options())?))
            .collect()
    }
}

impl Relations {
    pub fn add_to(&self, mut inputs: Inputs) -> Result<Inputs> {
        for (name, path) in &self.files.relation {
            inputs = inputs.relation(name.clone(), source(path)?);
        }
        if !self.attributes.is_empty() {
            inputs =
                inputs.attributes(if self.attributes == ["none"] { &[][..] } else { &self.attributes[..] });
        }
        Ok(inputs.relation_options(self.files.options()))
    }
}
