use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{ArgGroup, Args};
use gnn_data::IdMap;
use gnn_embed::{Embedding, Method, nearest};
use gnn_graph::SimilarityMatrix;
use gnn_recommend::{Query, Request};

use crate::UsageError;
use crate::flags::{
    Common, Filters, GraphFlags, ListOutput, TextFlags, check_paths, find_nodes, is_model, open_model,
    read_vectors,
};

const HEADER: [&str; 4] = ["id", "rank", "similar", "score"];
/// Nodes whose lists are held at once.
const BLOCK: usize = 1 << 16;

#[derive(Clone, Copy)]
enum SimilarBy {
    Basket,
    InGraph(Method),
}

fn similar_by(name: &str) -> Result<SimilarBy, String> {
    if name.eq_ignore_ascii_case("basket") {
        return Ok(SimilarBy::Basket);
    }
    name.parse().map(SimilarBy::InGraph).map_err(|error| format!("{error}; or for a model's items, basket"))
}

/// List the most similar items, users or nodes: by the cosine of their vectors, by shared orders, or by a graph's own scores
#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
#[command(
    override_usage = "gnn similar MODEL|VECTORS|EDGES (--item ID... | --user ID... | --node ID... | --all) [OPTIONS]"
)]
#[command(after_help = "Example:  gnn similar shop.gnn --item sku-13 -k 5")]
pub struct Similar {
    /// A model from `gnn train`, vectors from `gnn embed`, or with --by a graph's edges
    #[arg(value_name = "MODEL|VECTORS|EDGES")]
    file: PathBuf,
    /// The items to find others for
    #[arg(long, group = "what", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    item: Vec<String>,
    /// The users to find others for
    #[arg(long, group = "what", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    user: Vec<String>,
    /// The nodes to find others for
    #[arg(long, group = "what", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    node: Vec<String>,
    /// Find others for every item of a model, or for every node
    #[arg(long, group = "what")]
    all: bool,
    /// For items, basket: what is bought together. For nodes, common-neighbors, jaccard, adamic-adar, resource-allocation, adjacency, distance or paths
    #[arg(long, value_name = "NAME", conflicts_with = "user", value_parser = similar_by)]
    by: Option<SimilarBy>,
    /// The length of paths, for distance and paths (default: 2)
    #[arg(long, value_name = "N", requires = "by")]
    hops: Option<usize>,
    #[command(flatten)]
    output: ListOutput,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    graph: GraphFlags,
}

impl Similar {
    pub fn run(&self, common: &Common) -> Result<()> {
        let inputs = [Some(&self.file), self.graph.nodes.as_ref()].into_iter().chain(self.filters.paths());
        check_paths(&Vec::from_iter(inputs), &[self.output.out.as_ref()])?;
        self.output.check(HEADER)?;
        let of_items = !self.item.is_empty() || (self.all && is_model(&self.file));
        let wrong = match (self.by, !of_items) {
            (Some(SimilarBy::Basket), true) => Some("--by basket goes with --item, or with a model's --all"),
            (Some(SimilarBy::Basket), _) if self.hops.is_some() => Some("--hops is for nodes"),
            (Some(SimilarBy::InGraph(_)), false) => {
                Some("items go only --by basket; the other scores are for --node")
            }
            (_, true) if self.filters.are_given() => {
                Some("filters and --items go with --item, or with a model's --all")
            }
            _ => None,
        };
        if let Some(wrong) = wrong {
            return Err(UsageError(wrong.into()).into());
        } else if let Some(SimilarBy::InGraph(method)) = self.by {
            return self.in_graph(method, common);
        }
        self.filters.users.warn_unused(common.console());
        let of_nodes = !of_items && self.user.is_empty();
        if self.graph.are_given() || self.text.shape_a_table() {
            return Err(UsageError("the flags for reading a graph go with --by".into()).into());
        } else if of_nodes && is_model(&self.file) {
            return Err(UsageError("a model has no nodes; use --item, --all or --user".into()).into());
        }
        if of_nodes {
            self.among_vectors(common)
        } else if of_items {
            self.of_items(common)
        } else {
            self.of_users(common)
        }
    }

    fn nodes(&self, ids: &IdMap) -> Result<Vec<u32>> {
        if self.all { Ok((0..ids.len() as u32).collect()) } else { find_nodes(&self.node, ids) }
    }

    fn among_vectors(&self, common: &Common) -> Result<()> {
        let vectors = read_vectors(&self.file, self.text.encoding, common.console())
            .map_err(|error| anyhow!("{error} (for a file of edges, pass --by)"))?;
        self.write_nodes(vectors.ids(), common, |nodes| nearest(vectors.table(), nodes, self.output.k()))
    }

    fn in_graph(&self, method: Method, common: &Common) -> Result<()> {
        self.hops.into_iter().fold(Embedding::new(method), Embedding::hops).check()?;
        let unfit =
            || UsageError(format!("{method} scores no pairs; run `gnn embed` with it, and give its vectors"));
        let similarity = method.similarity(self.hops).ok_or_else(unfit)?;
        let data = self.graph.read(&self.file, &self.text, false, common.console())?;
        let matrix = SimilarityMatrix::new(data.graph(), similarity)?;
        self.write_nodes(data.ids(), common, |nodes| matrix.nearest(nodes, self.output.k()))
    }

    fn write_nodes(
        &self,
        ids: &IdMap,
        common: &Common,
        lists: impl Fn(&[u32]) -> Result<Vec<Vec<(u32, f32)>>, gnn_graph::Error>,
    ) -> Result<()> {
        let nodes = self.nodes(ids)?;
        let mut writer = self.output.open(HEADER, None, common.json)?;
        for nodes in nodes.chunks((32 * BLOCK / self.output.k().min(ids.len())).clamp(64, BLOCK)) {
            for (&node, list) in nodes.iter().zip(lists(nodes)?) {
                writer.list(ids.id(node), list.into_iter().map(|(other, score)| (ids.id(other), score)))?;
            }
        }
        writer.finish()
    }

    fn of_items(&self, common: &Common) -> Result<()> {
        let console = common.console();
        let model = open_model(&self.file)?;
        let (model, options) = self.filters.read(model, self.text.encoding, console)?;
        let query = match (self.all, self.by) {
            (true, None) => Query::AllSimilarItems,
            (true, Some(_)) => Query::AllBoughtTogether,
            (false, None) => Query::SimilarItems(self.item.clone()),
            (false, Some(_)) => Query::BoughtTogether(self.item.clone()),
        };
        let request = Request::new(query, options).k(self.output.k());
        let (mut batches, notices) = model.query_batches(&request)?;
        notices.warnings.iter().for_each(|warning| console.warn(warning));
        // A model without vectors fails here, before anything is written.
        let first = batches.next().transpose()?;
        let mut writer = self.output.open(HEADER, model.catalogue(), common.json)?;
        for batch in first.map(Ok).into_iter().chain(batches) {
            batch?.into_iter().try_for_each(|list| writer.list(&list.id, list.items.into_iter()))?;
        }
        writer.finish()
    }

    fn of_users(&self, common: &Common) -> Result<()> {
        let model = open_model(&self.file)?;
        let similar = |id: &String| model.similar_users(model.user(id.trim())?, self.output.k());
        let lists = self.user.iter().map(similar).collect::<Result<Vec<_>, _>>()?;
        let mut writer = self.output.open(HEADER, None, common.json)?;
        for (id, list) in self.user.iter().zip(lists) {
            writer
                .list(id.trim(), list.into_iter().map(|(user, score)| (model.users().id(user.0), score)))?;
        }
        writer.finish()
    }
}
