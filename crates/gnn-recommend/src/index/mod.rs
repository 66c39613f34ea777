//! Approximate search among the items' vectors, on usearch's HNSW graphs (Malkov and Yashunin, 2018).
//!
//! The graphs only propose candidates. Those are scored exactly, so a list has true scores and can only miss items.

mod check;
mod order;

use std::sync::{Arc, OnceLock};

use gnn_graph::{Item, Pattern, Seed, User};
use gnn_kernels::scattered_zeros;
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use usearch::{IndexOptions, MetricKind, ScalarKind};

use crate::archive::Bytes;
use crate::ranking::best_of;
use crate::{DotProduct, Error, Filter, List, Recommender, top_k};

/// One thread builds each graph, so that the bytes do not depend on the threads. More graphs build sooner and search slower.
const ITEMS_IN_A_GRAPH: usize = 1 << 19;
const LINKS: usize = 16;
const BUILDING_BREADTH: usize = 48;
/// The search's breadth is the first of these that reaches [`WANTED_RECALL`].
const BREADTHS: [usize; 14] = [32, 48, 64, 80, 96, 112, 128, 160, 192, 256, 384, 512, 1024, 2048];
const WANTED_RECALL: f64 = 0.96;
/// So many users choose the breadth, and as many others measure the recall, with lists of [`LENGTH`].
const USERS: usize = 500;
const LENGTH: usize = 20;
/// A filter that leaves a smaller share of the items makes a walk on the graph slower than scoring them all.
const LEAST_SHARE: f64 = 0.1;

/// What a model file's header says of an index.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct IndexHeader {
    pub graphs: usize,
    pub breadth: usize,
    pub recall: f64,
    /// An item's last coordinate is its bias less `floor`, over `lift`, which is a query's. Zero if they rank by distance.
    pub floor: f32,
    pub lift: f32,
}

#[derive(Clone)]
pub(crate) struct Index {
    pub header: IndexHeader,
    /// Each graph as usearch saves it.
    pub saved: Vec<Bytes>,
    opened: Arc<OnceLock<Result<Vec<Opened>, String>>>,
}

/// A graph, and the bytes that it reads. Fields are dropped in order, so those outlive it.
struct Opened {
    graph: usearch::Index,
    _bytes: Vec<u8>,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Mismatch(format!(
        "the index for approximate search failed ({cause}); `gnn update --approximate` builds it anew"
    ))
}

impl Index {
    /// It is checked when first searched, so that a model with a damaged one still opens, and can be given another.
    pub fn stored(header: IndexHeader, saved: Vec<Bytes>) -> Self {
        Self { header, saved, opened: Arc::default() }
    }

    pub fn build(tables: &DotProduct, by_distance: bool, seen: &Pattern, seed: Seed) -> Result<Self, Error> {
        let (vectors, bias) = (tables.item_vectors(), tables.bias());
        let mut items =
            Vec::from_iter((0..bias.len() as u32).filter(|&item| bias[item as usize] > f32::NEG_INFINITY));
        order::by_locality(&mut items, vectors, seed.named("splits"));
        let users = Vec::from_iter(
            (0..seen.rows() as u32).map(User).filter(|user| !seen.row(user.index()).is_empty()),
        );
        let users = Vec::from_iter(users.sample(&mut seed.named("index").random(), 2 * USERS).copied());
        let square = |user: &User| {
            tables.user_vectors().row(user.index()).iter().map(|value| value * value).sum::<f32>()
        };
        let length = (users.iter().map(square).sum::<f32>() / users.len().max(1) as f32).sqrt().max(1e-6);
        let mut header = IndexHeader {
            graphs: items.len().div_ceil(ITEMS_IN_A_GRAPH).max(1),
            breadth: BREADTHS[0],
            recall: 0.0,
            floor: items.iter().map(|&item| bias[item as usize]).fold(f32::MAX, f32::min),
            lift: if by_distance { 0.0 } else { length },
        };
        let counts = seen.column_counts();
        let graph = |number: usize| {
            let own =
                &items[number * items.len() / header.graphs..(number + 1) * items.len() / header.graphs];
            let graph = usearch::Index::new(&header.options(vectors.width()))?;
            graph.reserve_capacity_and_threads(own.len(), 1)?;
            for item in order::skeleton_first(own, &counts, seed.named("skeleton"))
                .into_iter()
                .map(|item| item as usize)
            {
                graph.add(item as u64, &header.point(vectors.row(item), header.lifted(bias[item])))?;
            }
            let mut saved = vec![0; graph.serialized_length()];
            graph.save_to_buffer(&mut saved).map(|()| Arc::new(saved) as Bytes)
        };
        let saved =
            (0..header.graphs).into_par_iter().map(graph).collect::<Result<_, _>>().map_err(failed)?;

        let mut index = Self::stored(header, saved);
        let (choosers, judges) = users.split_at(users.len() / 2);
        let exact = |users| top_k(tables, seen, users, LENGTH, &Filter::new());
        let wanted = exact(choosers)?;
        for breadth in BREADTHS {
            header.breadth = breadth;
            index.header = header;
            if recall(&index.top_k(tables, seen, choosers, LENGTH, &Filter::new())?, &wanted) >= WANTED_RECALL
            {
                break;
            }
        }
        index.header.recall =
            recall(&index.top_k(tables, seen, judges, LENGTH, &Filter::new())?, &exact(judges)?);
        Ok(index)
    }

    fn graphs(&self, tables: &DotProduct) -> Result<&[Opened], Error> {
        self.opened.get_or_init(|| self.open(tables)).as_deref().map_err(failed)
    }

    fn open(&self, tables: &DotProduct) -> Result<Vec<Opened>, String> {
        let IndexHeader { graphs, breadth, recall, lift, .. } = self.header;
        if graphs != self.saved.len()
            || !BREADTHS.contains(&breadth)
            || !(0.0..=1.0).contains(&recall)
            || !(0.0..f32::INFINITY).contains(&lift)
        {
            return Err("its header is damaged".into());
        }
        // A walk reads at random, and usearch's own memory has no huge pages. Unlike a mapped file, a copy stays as it was checked.
        let copy = |saved: &Bytes| {
            let mut bytes = scattered_zeros((**saved).as_ref().len());
            bytes.copy_from_slice((**saved).as_ref());
            bytes
        };
        let copies = Vec::from_iter(self.saved.iter().map(copy));
        check::graphs(&copies, &self.header, tables).map_err(|flaw| format!("it is damaged: {flaw}"))?;
        let view = |bytes: Vec<u8>| {
            let graph = usearch::Index::new(&self.header.options(tables.item_vectors().width()))?;
            #[allow(unsafe_code)]
            // SAFETY: the bytes have been checked, and `Opened` keeps them, unchanged and in place, for as long as the graph.
            unsafe { graph.view_from_buffer(&bytes) }?;
            // Each search at one time needs a context of its own.
            graph
                .reserve_capacity_and_threads(graph.size(), rayon::current_num_threads().max(64))
                .map(|()| Opened { graph, _bytes: bytes })
        };
        copies.into_iter().map(view).collect::<Result<_, _>>().map_err(|cause| cause.to_string())
    }

    /// As [`top_k`], for users of any table that goes with the indexed items.
    pub fn top_k(
        &self,
        tables: &DotProduct,
        seen: &Pattern,
        users: &[User],
        k: usize,
        filter: &Filter,
    ) -> Result<Vec<List>, Error> {
        let (excluded, items) = (filter.excluded(tables.items()), tables.item_vectors());
        let open = tables.items() - excluded.iter().filter(|&&excluded| excluded).count();
        if (open as f64) < LEAST_SHARE * tables.items() as f64
            || k > open / 2
            || users.iter().any(|user| user.index() >= tables.users())
        {
            return top_k(tables, seen, users, k, filter);
        }
        // A longer list needs a search that is as much broader.
        let (graphs, count) = (self.graphs(tables)?, self.header.breadth * k.max(LENGTH) / LENGTH);
        let list = |&user: &User| {
            let is_listed = |item: u64| {
                (item as usize) < items.rows()
                    && excluded.get(item as usize) != Some(&true)
                    && (filter.include_seen || !seen.contains(user.0, item as u32))
            };
            let vector = tables.user_vectors().row(user.index());
            let (query, mut found) = (self.header.point(vector, self.header.lift), Vec::new());
            for Opened { graph, .. } in graphs {
                let keys = graph.filtered_search(&query, count.min(open), is_listed).map_err(failed)?.keys;
                // The graph's own order, in 16 bits, is wrong only between near neighbours.
                found.extend(keys.into_iter().take(2 * k + 8).map(|item| Item(item as u32)));
            }
            if found.len() < k {
                return Ok(top_k(tables, seen, &[user], k, filter)?.concat());
            }
            Ok(best_of(found.iter().map(|item| item.0).zip(tables.score_items(user, &found)), k))
        };
        if let [user] = users { Ok(vec![list(user)?]) } else { users.par_iter().map(list).collect() }
    }
}

impl IndexHeader {
    fn by_distance(&self) -> bool {
        self.lift == 0.0
    }

    fn options(&self, width: usize) -> IndexOptions {
        IndexOptions {
            dimensions: width + usize::from(!self.by_distance()),
            metric: if self.by_distance() { MetricKind::L2sq } else { MetricKind::IP },
            quantization: ScalarKind::BF16,
            connectivity: LINKS,
            expansion_add: BUILDING_BREADTH,
            // A search is as broad as the number of results that it asks for.
            expansion_search: 1,
            ..IndexOptions::default()
        }
    }

    /// An item's last coordinate.
    fn lifted(&self, bias: f32) -> f32 {
        (bias - self.floor) / self.lift
    }

    fn point(&self, vector: &[f32], last: f32) -> Vec<f32> {
        vector.iter().copied().chain((!self.by_distance()).then_some(last)).collect()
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

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        let bytes = |index: &'_ Self| {
            Vec::from_iter(index.saved.iter().map(|saved| crc32fast::hash((**saved).as_ref())))
        };
        self.header == other.header && bytes(self) == bytes(other)
    }
}

impl std::fmt::Debug for Index {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.header.fmt(formatter)
    }
}
