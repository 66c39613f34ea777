//! Relations, from files and from the item table.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use gnn_data::{Encoding, ItemTable, Relation, RelationName};
use gnn_pipeline::{Job, ModelKind};

use super::{side_options, source};
use crate::WrongCall;
use crate::console::Console;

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
    /// Columns of --items to learn from, or none (default: for disenhan, han and sage, all that sort items into groups)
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

    pub fn read(&self) -> Result<Vec<Relation>> {
        let options = side_options(&self.relation_columns, self.relation_encoding);
        self.relation
            .iter()
            .map(|(name, path)| Ok(Relation::read(name.clone(), &source(path)?, &options)?))
            .collect()
    }
}

impl Relations {
    fn columns(&self) -> &[String] {
        if self.attributes == ["none"] { &[] } else { &self.attributes }
    }

    pub fn check(&self, models: &[Job]) -> Result<(), WrongCall> {
        if (self.files.relation.is_empty() && self.columns().is_empty())
            || models.iter().any(|job| job.has("relation"))
        {
            return Ok(());
        }
        let flag = if self.files.relation.is_empty() { "attributes" } else { "relation" };
        let able =
            Vec::from_iter(ModelKind::ALL.iter().filter(|kind| kind.has("relation")).map(ModelKind::name));
        Err(WrongCall(format!("--{flag} needs a model that learns from relations: {}", able.join(", "))))
    }

    pub fn read(&self, table: Option<&ItemTable>, models: &[Job], console: Console) -> Result<Vec<Relation>> {
        let mut relations = self.files.read()?;
        for column in self.columns() {
            let table = table.ok_or_else(|| WrongCall("--attributes needs --items FILE".into()))?;
            let relation = Relation::of_column(table, column)?;
            if !relation.is_grouping() {
                console.warn(format_args!(
                    "the column {column:?} says little: all items share one value, or few share any"
                ));
            }
            relations.push(relation);
        }
        // For the other models an item table only gives titles, unless its columns are asked for.
        let is_typed = models.iter().any(|job| job.has("attributes"));
        if let Some(table) = table.filter(|_| is_typed && self.attributes.is_empty()) {
            let mut found = Relation::of_attributes(table);
            found.retain(|relation| relations.iter().all(|given| given.name() != relation.name()));
            relations.extend(found);
        }
        relations.iter().for_each(|relation| console.note(relation));
        if is_typed && relations.is_empty() && self.attributes.is_empty() {
            console
                .note("there are only the interactions to learn from; --relation and --attributes add more");
        }
        Ok(relations)
    }
}
