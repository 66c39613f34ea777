//! The best items of each user, and the ranks of held-out ones. A thread keeps a user's list or counts while the items go past.

use std::iter::repeat;

use burn::cubecl::{self, prelude::*};
use burn_cubecl::CubeBackend;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::tensor::CubeTensor;
use gnn_graph::{Item, Pattern, User};
use gnn_recommend::{DotProduct, List, Ranked, Table};

use super::elementwise::gather;
use super::launch::{Gpu, Quad, bind, group};
use super::softmax::{dot_with_row, load_row};
use super::{adapter, resident};
use crate::Error;

/// Shaders need not handle infinities, so this stands for the bias of an item that is never listed.
const NEVER: f32 = -3e38;
/// The score of a place in a list that is not filled yet.
const UNFILLED: f32 = -1e38;
/// Loop rounds in one launch. Drivers end a launch that runs for seconds, and Mesa's software Vulkan ends all
/// of a thread's loops after 65,535 rounds.
const ROUNDS: usize = 60_000;
pub(super) const LONGEST_LIST: usize = 1024;
/// The items whose ranks one thread counts.
const TARGETS: usize = 8;
/// The places in the lists that are made at a time.
const PLACES: usize = 1 << 22;

pub(crate) fn top_k(
    model: &DotProduct,
    seen: &Pattern,
    users: &[User],
    k: usize,
) -> Result<Vec<List>, Error> {
    let k = k.min(model.bias().len());
    if k == 0 || users.is_empty() {
        return Ok(vec![List::new(); users.len()]);
    } else if k > LONGEST_LIST {
        return Err(Error::Backend(format!("wgpu ranks lists of up to {LONGEST_LIST} items, not {k}")));
    }
    Scores::new(model, Some(seen), users)?.lists(k)
}

/// As [`gnn_recommend::DeviceMemory::rank`].
pub(super) fn ranked(
    model: &DotProduct,
    hidden: Option<&Pattern>,
    cases: &[(User, &[Item])],
    k: usize,
) -> Result<Vec<Ranked>, Error> {
    let (mut all, k) = (Vec::new(), k.min(model.bias().len()));
    for cases in cases.chunks(PLACES / k.max(64)) {
        let scores = Scores::new(model, hidden, &Vec::from_iter(cases.iter().map(|case| case.0)))?;
        let may_be_listed = |item: &&Item| model.bias()[item.index()] > f32::NEG_INFINITY;
        let targets =
            cases.iter().map(|case| case.1.iter().filter(may_be_listed).map(|item| item.0).collect());
        let both = scores.ranks(&Vec::from_iter(targets))?.into_iter().zip(scores.lists(k)?);
        all.extend(
            both.map(|(ranks, list)| Ranked { ranks, list: list.iter().map(|own| own.0.0).collect() }),
        );
    }
    Ok(all)
}

/// Some users' scores for all items.
struct Scores {
    gpu: Gpu,
    /// The users' vectors, the items' vectors and biases, and the users' hidden items: where they start, and which they are.
    inputs: [CubeTensor; 5],
    users: usize,
    items: usize,
    quads: usize,
}

impl Scores {
    fn new(model: &DotProduct, hidden: Option<&Pattern>, users: &[User]) -> Result<Self, Error> {
        let (items, quads) = (model.bias().len(), model.item_vectors().width().div_ceil(4).max(1));
        let (mut starts, mut touched) = (vec![0_u32], Vec::new());
        for user in users {
            touched.extend_from_slice(hidden.map_or(&[], |hidden| hidden.row(user.index())));
            starts.push(touched.len() as u32);
        }
        adapter::check_width(4 * quads)?;
        adapter::check_buffer("the vectors to rank", (16 * quads * items.max(users.len())) as u64)?;
        adapter::check_buffer("the items to leave out", 4 * touched.len() as u64)?;

        let gpu = Gpu::new(&adapter::open()?.cube);
        let rows_of = |table: &Table, rows: Vec<u32>| {
            let resident = resident::tensor(table).filter(|_| table.width() == 4 * quads);
            if let Some(tensor) = resident.and_then(|own| own.try_into_primitive::<CubeBackend>().ok()) {
                return gather(&into_contiguous(tensor), &gpu.upload(&rows), 1.0);
            }
            let padded =
                |row: u32| table.row(row as usize).iter().copied().chain(repeat(0.0)).take(4 * quads);
            gpu.upload(&Vec::from_iter(rows.into_iter().flat_map(padded)))
        };
        let inputs = [
            rows_of(model.user_vectors(), users.iter().map(|user| user.0).collect()),
            rows_of(model.item_vectors(), (0..items as u32).collect()),
            gpu.upload(&Vec::from_iter(model.bias().iter().map(|bias| bias.max(NEVER)))),
            gpu.upload(&starts),
            gpu.upload(&touched),
        ];
        Ok(Self { gpu, inputs, users: users.len(), items, quads })
    }

    fn lists(&self, k: usize) -> Result<Vec<List>, Error> {
        let Self { gpu, users, items, quads, .. } = self;
        adapter::check_buffer("the lists", (4 * k * users) as u64)?;
        let lists = [gpu.upload(&vec![UNFILLED; k * users]), gpu.list(k * users)];
        // An item costs a round, and at worst a binary search and a move of the whole list.
        let stretch = ROUNDS / (k + 40);
        for first in (0..*items).step_by(stretch) {
            let [queries, vectors, bias, starts, touched] = self.inputs.each_ref().map(bind);
            let [scores, ids] = lists.each_ref().map(bind);
            offer_items::launch(
                &gpu.client,
                gpu.groups(*users),
                group(),
                queries,
                vectors,
                bias,
                starts,
                touched,
                scores,
                ids,
                *users,
                first,
                (first + stretch).min(*items),
                k,
                *quads,
            );
        }
        let [scores, ids] = lists;
        let (scores, ids) = (gpu.download::<f32>(scores)?, gpu.download::<u32>(ids)?);
        let list = |(ids, scores): (&[u32], &[f32])| {
            let filled = ids.iter().zip(scores).filter(|(_, score)| **score > UNFILLED);
            filled.map(|(&item, &score)| (Item(item), score)).collect()
        };
        Ok(ids.chunks(k).zip(scores.chunks(k)).take(*users).map(list).collect())
    }

    /// The ranks, from 1, of some items for each user.
    fn ranks(&self, targets: &[Vec<u32>]) -> Result<Vec<Vec<u32>>, Error> {
        let Self { gpu, items, quads, .. } = self;
        // A thread's task is a user and then its targets, of which the last may be repeated.
        let mut tasks = Vec::new();
        for (user, own) in (0..).zip(targets) {
            for some in own.chunks(TARGETS) {
                tasks.push(user);
                tasks.extend((0..TARGETS).map(|at| some[at.min(some.len() - 1)]));
            }
        }
        adapter::check_buffer("the held-out items", 4 * tasks.len() as u64)?;
        let (threads, tasks) = (tasks.len() / (1 + TARGETS), gpu.upload(&tasks));
        let (ranks, stretch) = (gpu.upload(&vec![1_u32; TARGETS * threads]), ROUNDS / TARGETS);
        for first in (0..*items).step_by(stretch).filter(|_| threads > 0) {
            let [queries, vectors, bias, starts, touched] = self.inputs.each_ref().map(bind);
            count_better::launch(
                &gpu.client,
                gpu.groups(threads),
                group(),
                queries,
                vectors,
                bias,
                starts,
                touched,
                bind(&tasks),
                bind(&ranks),
                threads,
                first,
                (first + stretch).min(*items),
                *quads,
            );
        }
        let ranks = gpu.download::<u32>(ranks)?;
        let mut of_tasks = ranks.chunks(TARGETS);
        let of_user = |own: &Vec<u32>| {
            own.chunks(TARGETS)
                .zip(&mut of_tasks)
                .flat_map(|(some, ranks)| &ranks[..some.len()])
                .copied()
                .collect()
        };
        Ok(targets.iter().map(of_user).collect())
    }
}

/// Items arrive in rising order and must beat a score to pass it, so ties go to the lower index.
#[cube(launch)]
fn offer_items(
    queries: &[Quad],
    vectors: &[Quad],
    bias: &[f32],
    starts: &[u32],
    touched: &[u32],
    scores: &mut [f32],
    ids: &mut [u32],
    users: usize,
    first_item: usize,
    end_item: usize,
    k: usize,
    #[comptime] quads: usize,
) {
    if ABSOLUTE_POS < users {
        let own = load_row(queries, ABSOLUTE_POS, 1.0, quads);
        let (top, last) = (ABSOLUTE_POS * k, ABSOLUTE_POS * k + k - 1);
        let mut threshold = scores[last];
        for item in first_item..end_item {
            let score = bias[item] + dot_with_row(&own, vectors, item, quads);
            if score > threshold {
                let end = starts[ABSOLUTE_POS + 1];
                if !is_at(
                    touched,
                    first_from(touched, starts[ABSOLUTE_POS], end, item as u32),
                    end,
                    item as u32,
                ) {
                    let mut place = last;
                    while place > top {
                        if scores[place - 1] >= score {
                            break;
                        }
                        scores[place] = scores[place - 1];
                        ids[place] = ids[place - 1];
                        place -= 1;
                    }
                    scores[place] = score;
                    ids[place] = item as u32;
                    threshold = scores[last];
                }
            }
        }
    }
}

/// Adds to each target's rank the items that are ahead of it.
#[cube(launch)]
fn count_better(
    queries: &[Quad],
    vectors: &[Quad],
    bias: &[f32],
    starts: &[u32],
    touched: &[u32],
    tasks: &[u32],
    ranks: &mut [u32],
    threads: usize,
    first_item: usize,
    end_item: usize,
    #[comptime] quads: usize,
) {
    if ABSOLUTE_POS < threads {
        let task = ABSOLUTE_POS * (1 + TARGETS);
        let user = tasks[task] as usize;
        let own = load_row(queries, user, 1.0, quads);
        let mut targets = Array::<usize>::new(TARGETS);
        let mut bars = Array::<f32>::new(TARGETS);
        let mut ahead = Array::<u32>::new(TARGETS);
        #[unroll]
        for at in 0..TARGETS {
            let target = tasks[task + 1 + at] as usize;
            targets[at] = target;
            bars[at] = bias[target] + dot_with_row(&own, vectors, target, quads);
            ahead[at] = 0;
        }
        let end = starts[user + 1];
        let mut next = first_from(touched, starts[user], end, first_item as u32);
        for item in first_item..end_item {
            if is_at(touched, next, end, item as u32) {
                next += 1;
            } else {
                let score = bias[item] + dot_with_row(&own, vectors, item, quads);
                #[unroll]
                for at in 0..TARGETS {
                    // A target may be rounded differently here, and must not pass itself.
                    if (item < targets[at] && score >= bars[at]) || (item > targets[at] && score > bars[at]) {
                        ahead[at] += 1;
                    }
                }
            }
        }
        #[unroll]
        for at in 0..TARGETS {
            ranks[ABSOLUTE_POS * TARGETS + at] += ahead[at];
        }
    }
}

/// The first place between `start` and `end` whose value is at least `least`.
#[cube]
fn first_from(sorted: &[u32], start: u32, end: u32, least: u32) -> u32 {
    let mut low = start;
    let mut high = end;
    while low < high {
        let middle = low + (high - low) / 2;
        if sorted[middle as usize] < least {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[cube]
fn is_at(values: &[u32], place: u32, end: u32, wanted: u32) -> bool {
    // `&&` would evaluate both sides.
    let mut is_there = false;
    if place < end {
        is_there = values[place as usize] == wanted;
    }
    is_there
}
