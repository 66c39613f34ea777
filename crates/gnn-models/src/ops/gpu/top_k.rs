//! The best items of each user: a thread for each user, which keeps a sorted list while the items go past.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::CubeDevice;
use gnn_graph::{Item, Pattern, User};
use gnn_recommend::{DotProduct, List};

use super::adapter;
use super::launch::{Gpu, Quad, bind, group};
use super::softmax::{dot_with_row, load_row};
use crate::Error;

/// Shaders need not handle infinities, so this stands for the bias of an item that is never listed.
const NEVER: f32 = -3e38;
/// The score of a place in a list that is not filled yet.
const UNFILLED: f32 = -1e38;
/// Loop rounds in one launch. Drivers end a launch that runs for seconds, and Mesa's software Vulkan ends all
/// of a thread's loops after 65,535 rounds.
const ROUNDS: usize = 60_000;
const LONGEST_LIST: usize = 1024;

pub(crate) fn top_k(
    device: &CubeDevice,
    model: &DotProduct,
    seen: &Pattern,
    users: &[User],
    k: usize,
) -> Result<Vec<List>, Error> {
    let (items, quads) = (model.bias().len(), model.item_vectors().width().div_ceil(4).max(1));
    let k = k.min(items);
    if k == 0 || users.is_empty() {
        return Ok(vec![List::new(); users.len()]);
    } else if k > LONGEST_LIST {
        return Err(Error::Backend(format!("wgpu ranks lists of up to {LONGEST_LIST} items, not {k}")));
    }
    let (mut starts, mut touched) = (vec![0_u32], Vec::new());
    for user in users {
        touched.extend_from_slice(seen.row(user.index()));
        starts.push(touched.len() as u32);
    }
    adapter::check_width(4 * quads)?;
    adapter::check_buffer("the vectors to rank", (16 * quads * items.max(users.len())) as u64)?;
    adapter::check_buffer("the lists", 4 * touched.len().max(k * users.len()) as u64)?;

    let gpu = Gpu::new(device);
    let upload_rows = |rows: &mut dyn Iterator<Item = &[f32]>| {
        gpu.upload(&Vec::from_iter(
            rows.flat_map(|row| row.iter().copied().chain(std::iter::repeat(0.0)).take(4 * quads)),
        ))
    };
    let inputs = [
        upload_rows(&mut users.iter().map(|user| model.user_vectors().row(user.index()))),
        upload_rows(&mut (0..items).map(|item| model.item_vectors().row(item))),
        gpu.upload(&Vec::from_iter(model.bias().iter().map(|bias| bias.max(NEVER)))),
        gpu.upload(&starts),
        gpu.upload(&touched),
    ];
    let lists = [gpu.upload(&vec![UNFILLED; k * users.len()]), gpu.list(k * users.len())];
    // An item costs a round, and at worst a binary search and a move of the whole list.
    let stretch = ROUNDS / (k + 40);
    for first in (0..items).step_by(stretch) {
        let [queries, vectors, bias, starts, touched] = inputs.each_ref().map(bind);
        let ([scores, ids], count, end) =
            (lists.each_ref().map(bind), users.len(), items.min(first + stretch));
        offer_items::launch(
            &gpu.client,
            gpu.groups(count),
            group(),
            queries,
            vectors,
            bias,
            starts,
            touched,
            scores,
            ids,
            count,
            first,
            end,
            k,
            quads,
        );
    }

    let read = gpu
        .client
        .read(lists.map(|list| list.handle).into())
        .map_err(|cause| Error::Backend(cause.to_string()))?;
    let (scores, ids): (&[f32], &[u32]) = (bytemuck::cast_slice(&read[0]), bytemuck::cast_slice(&read[1]));
    let list = |(ids, scores): (&[u32], &[f32])| {
        ids.iter()
            .zip(scores)
            .filter(|(_, score)| **score > UNFILLED)
            .map(|(&item, &score)| (Item(item), score))
            .collect()
    };
    Ok(ids.chunks(k).zip(scores.chunks(k)).take(users.len()).map(list).collect())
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
                let is_touched = holds(touched, starts[ABSOLUTE_POS], starts[ABSOLUTE_POS + 1], item as u32);
                if !is_touched {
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

#[cube]
fn holds(sorted: &[u32], start: u32, end: u32, wanted: u32) -> bool {
    let mut low = start;
    let mut high = end;
    let mut found = false;
    while low < high {
        let middle = low + (high - low) / 2;
        let value = sorted[middle as usize];
        found = found || value == wanted;
        if value < wanted {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    found
}
