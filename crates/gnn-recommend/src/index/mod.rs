//! Approximate search among the items' embeddings, on an inverted file (Sivic and Zisserman, 2003).
//!
//! A query probes only the clusters of items that promise it the highest scores. Their items are scored exactly, so a list has true
//! scores and can only miss items.

mod clusters;
mod search;

use gnn_graph::{Item, Pattern, Seed, User};
use gnn_kernels::{BLOCK, QuantizedPrefilter, inner_product};
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Writer};
use crate::error::require;
use crate::lazy_cache::LazyCache;
use crate::ranking::best_items;
use crate::{DotProduct, Error, Filter, List, Model, Recommender, Table, top_k};
use clusters::Points;
use search::Search;

/// The number of probes is the lowest that reaches this.
const WANTED_RECALL: f64 = 0.965;
/// So many users choose that number, and as many others measure the recall, with lists of [`LENGTH`].
const USERS: usize = 500;
const LENGTH: usize = 20;
/// A cluster promises its mean score plus so many standard deviations.
const OPTIMISM: f32 = 4.0;
/// Probing a larger share of the clusters is slower than exact search.
const MOST_SHARE: f64 = 0.25;
/// A filter that leaves a smaller share of the items may close just the clusters that suit a user.
const STRICT: f64 = 0.9;
/// So many queries repay rounding the embeddings to 8 bits.
const WORTHWHILE: usize = 100;
/// So many queries at most share their reads of the clusters.
const TOGETHER: usize = 256;

/// What a model file's header says of an index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct IndexHeader {
    pub recall: f64,
    /// Format 1 has none, since it has an HNSW graph.
    probes: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Index {
    pub header: IndexHeader,
    /// For a file of format 1, it is built when first needed.
    file: LazyCache<InvertedFile>,
}

struct InvertedFile {
    header: IndexHeader,
    /// Clusters × items.
    members: Pattern,
    /// Scores each cluster by what it promises.
    centroids: DotProduct,
    /// The embeddings in the order of `members`.
    prefilter: LazyCache<Option<QuantizedPrefilter>>,
}

impl Index {
    pub fn build(tables: &DotProduct, seen: &Pattern, seed: Seed) -> Result<Self, Error> {
        InvertedFile::build(tables, seen, seed).map(Self::of)
    }

    fn of(built: InvertedFile) -> Self {
        let index = Self { header: built.header, file: LazyCache::default() };
        index.file.keep(built);
        index
    }

    fn file(&self, model: &Model) -> Result<&InvertedFile, Error> {
        match self.file.get() {
            Some(file) => Ok(file),
            None => {
                Ok(self.file.keep(InvertedFile::build(model.check_index()?, model.seen(), Seed::new(1))?))
            }
        }
    }

    /// The same for `tables`, which are the model's with these new items. Each joins the cluster with the nearest centroid.
    pub fn with_items(&self, model: &Model, tables: &DotProduct, new: &[u32]) -> Result<Self, Error> {
        let InvertedFile { header, members, centroids, .. } = self.file(model)?;
        let means = centroids.item_vectors();
        let bias = (0..means.rows()).map(|at| -inner_product(means.row(at), means.row(at)) / 2.0).collect();
        let nearness = DotProduct::new(tables.item_vectors().clone(), means.clone(), bias)?;
        let homes = new.par_chunks(BLOCK).flat_map_iter(|items| {
            let lists = best_items(&nearness, None, &Vec::from_iter(items.iter().copied().map(User)), 1, &[]);
            lists
                .into_iter()
                .zip(items)
                .map(|(nearest, &item)| (nearest.first().map_or(0, |best| best.0.0), item))
        });
        let homes: Vec<_> = homes.collect();
        let members = Pattern::from_pairs((members.rows(), tables.items()), members.pairs().chain(homes))?;
        Ok(Self::of(InvertedFile {
            header: *header,
            members,
            centroids: centroids.clone(),
            prefilter: LazyCache::default(),
        }))
    }

    /// As [`top_k`], for users of any table that goes with the model's items.
    pub fn top_k(
        &self,
        model: &Model,
        tables: &DotProduct,
        seen: &Pattern,
        users: &[User],
        k: usize,
        filter: &Filter,
    ) -> Result<Vec<List>, Error> {
        self.file(model)?.top_k(tables, seen, users, k, filter)
    }

    pub fn write<'a>(&'a self, model: &Model, writer: &mut Writer<'a>) -> Result<IndexHeader, Error> {
        let InvertedFile { header, members, centroids, .. } = self.file(model)?;
        writer.offsets("index.offsets", members.offsets());
        writer.list("index.items", members.indices());
        writer.table("index.centroids", centroids.item_vectors());
        writer.list("index.bias", centroids.bias());
        Ok(*header)
    }

    pub fn read(archive: &Archive, header: IndexHeader, model: &Model) -> Result<Self, Error> {
        let tables = model.check_index()?;
        if header.probes.is_none() {
            return Ok(Self { header, file: LazyCache::default() });
        }
        let (centroids, bias) = (archive.table("index.centroids")?, archive.list("index.bias")?.to_vec());
        let members = archive.pattern((bias.len(), tables.items()), "index.offsets", "index.items")?;
        let counts = members.column_counts().into_iter().zip(tables.bias());
        let is_whole = counts.into_iter().all(|(count, &bias)| count == u32::from(is_listable(bias)));
        require(is_whole, "the index does not have each item once")?;
        let centroids = DotProduct::new(tables.user_vectors().clone(), centroids, bias)?;
        Ok(Self::of(InvertedFile { header, members, centroids, prefilter: LazyCache::default() }))
    }
}

fn is_listable(bias: f32) -> bool {
    bias > f32::NEG_INFINITY
}

impl InvertedFile {
    fn build(tables: &DotProduct, seen: &Pattern, seed: Seed) -> Result<Self, Error> {
        let users = Vec::from_iter(
            (0..seen.rows() as u32).map(User).filter(|user| !seen.row(user.index()).is_empty()),
        );
        let users = Vec::from_iter(users.sample(&mut seed.named("index").random(), 2 * USERS).copied());
        let (queries, width) = (tables.user_vectors(), tables.item_vectors().width());
        let squares = users.iter().map(|user| queries.row(user.index())).map(|row| inner_product(row, row));
        // The usual size of a query's coordinate, by which a distance between embeddings becomes one between scores.
        let unit = (squares.sum::<f32>() / (users.len() * width).max(1) as f32).sqrt().max(1e-6);

        let items = (0..tables.items() as u32).filter(|&item| is_listable(tables.bias()[item as usize]));
        let (items, points) = (Vec::from_iter(items), Points { tables, lift: 1.0 / unit });
        let clusters = points.clusters(&items, (items.len().isqrt() / 4).max(32), seed);
        let (means, bias): (Vec<_>, _) = (clusters.par_iter().map(|items| points.centroid(items)))
            .map(|(mut mean, variance)| {
                let bias = unit * (mean[width] + OPTIMISM * variance.sqrt());
                mean.truncate(width);
                (mean, bias)
            })
            .unzip();
        let pairs = (0..).zip(&clusters).flat_map(|(at, items)| items.iter().map(move |&item| (at, item)));
        let mut file = Self {
            header: IndexHeader { recall: 0.0, probes: None },
            members: Pattern::from_pairs((clusters.len(), tables.items()), pairs)?,
            centroids: DotProduct::new(
                queries.clone(),
                Table::new(means.concat(), means.len(), width)?,
                bias,
            )?,
            prefilter: LazyCache::default(),
        };

        let (choosers, judges) = users.split_at(users.len() / 2);
        let exact = |users| top_k(tables, seen, users, LENGTH, &Filter::new());
        file.header.probes = Some(file.probes_for(choosers, &exact(choosers)?));
        let found = file.top_k(tables, seen, judges, LENGTH, &Filter::new())?;
        file.header.recall = recall(&found, &exact(judges)?);
        Ok(file)
    }

    /// How many clusters these users have to probe, to find enough of their exact lists.
    fn probes_for(&self, users: &[User], exact: &[List]) -> usize {
        let (homes, clusters) = (self.members.transposed(), self.members.rows());
        let all = Vec::from_iter((0..clusters as u32).map(Item));
        let ranks_of = |(&user, list): (&User, &List)| {
            let promises = self.centroids.score_items(user, &all);
            let homes = list.iter().flat_map(|(item, _)| homes.row(item.index()));
            let rank =
                |&home: &u32| promises.iter().filter(|&&other| other >= promises[home as usize]).count();
            Vec::from_iter(homes.map(rank))
        };
        let mut ranks: Vec<usize> = users.par_iter().zip(exact).flat_map_iter(ranks_of).collect();
        ranks.sort_unstable();
        ranks.get((WANTED_RECALL * ranks.len() as f64) as usize).copied().unwrap_or(clusters)
    }

    fn top_k(
        &self,
        tables: &DotProduct,
        seen: &Pattern,
        users: &[User],
        k: usize,
        filter: &Filter,
    ) -> Result<Vec<List>, Error> {
        let excluded = filter.excluded(tables.items());
        let open = 1.0 - excluded.iter().filter(|&&excluded| excluded).count() as f64 / tables.items() as f64;
        // A longer list, or one from fewer items, has to look as much further.
        let probes =
            self.header.probes.unwrap_or_default() as f64 * k.max(LENGTH) as f64 / LENGTH as f64 / open;
        let (probes, most) = (probes.ceil() as usize, (MOST_SHARE * self.members.rows() as f64) as usize);
        if probes > most || users.iter().any(|user| user.index() >= tables.users()) {
            return top_k(tables, seen, users, k, filter);
        }
        let (vectors, order) = (tables.item_vectors(), self.members.indices());
        let round = || QuantizedPrefilter::in_order(vectors.values(), tables.bias(), vectors.width(), order);
        let prefilter = self.prefilter.after(users.len(), WORTHWHILE, round).and_then(Option::as_ref);
        let centroids = self.centroids.with_users(tables.user_vectors().clone())?;
        let seen = (!filter.include_seen).then_some(seen);

        let search =
            Search { members: &self.members, tables, prefilter, seen, excluded: &excluded, k, probes };
        let block = |users: &[User]| {
            let promising = if open < STRICT { most + 1 } else { probes };
            search.lists(users, &best_items(&centroids, None, users, promising, &[]))
        };
        if let [_] = users {
            return Ok(block(users));
        }
        let size = users.len().div_ceil(2 * rayon::current_num_threads()).clamp(BLOCK / 4, TOGETHER);
        Ok(users.par_chunks(size).flat_map_iter(block).collect())
    }
}

/// The share of the exact lists' items that were found, or matched by another with the same score.
fn recall(found: &[List], exact: &[List]) -> f64 {
    let hits = |(found, exact): (&List, &List)| {
        found.iter().filter(|own| exact.last().is_some_and(|last| own.1 >= last.1)).count()
    };
    match exact.iter().map(Vec::len).sum::<usize>() {
        0 => 1.0,
        all => found.iter().zip(exact).map(hits).sum::<usize>() as f64 / all as f64,
    }
}
