//! Exact top-K by inner product, with most items ruled out in 8-bit arithmetic.
//!
//! Rounded vectors give an upper bound on each score at a quarter of the cost. Only an item whose bound beats
//! a query's running threshold is scored in full, with the bits that [`DotScorer`](super::DotScorer) gives.

#[cfg(target_arch = "x86_64")]
pub(crate) mod avx2;
mod scan;
#[cfg(target_arch = "x86_64")]
pub(crate) mod vnni;

use std::ops::Range;

use rayon::prelude::*;

use super::{Tile, TopK, prefetch, scattered_room};
use scan::Scan;

/// The inner loops, on an instruction set that has 8-bit products.
trait Loops: Sync {
    /// Writes to `passed` the queries for which a bound of the strip beats the threshold, and counts them.
    fn bound(
        &self,
        codes: &[[u8; 2 * STRIP]],
        strip: &Scales,
        queries: &Queries,
        thresholds: &[f32],
        passed: &mut [Passed],
    ) -> usize;

    /// `start + left · right` for each chain, summed in the order of the columns.
    fn dots(&self, starts: [f32; CHAINS], left: &[&[f32]; CHAINS], right: &[&[f32]; CHAINS])
    -> [f32; CHAINS];
}

fn loops() -> Option<&'static dyn Loops> {
    #[cfg(target_arch = "x86_64")]
    if let Some(vnni) = &*super::simd::VNNI {
        return Some(vnni);
    }
    match &*super::simd::ARCH {
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V4(simd) => Some(&**simd),
        #[cfg(target_arch = "x86_64")]
        pulp::Arch::V3(simd) => Some(simd),
        _ => None,
    }
}

/// Items that are bounded together: two vectors of 16-bit sums.
pub(crate) const STRIP: usize = 32;
/// Queries whose sums for a strip stay in registers.
pub(crate) const GROUP: usize = 4;
/// Full scores taken together, since each is a chain of dependent steps.
const CHAINS: usize = 8;
/// Item codes are stored unsigned, with this added.
const OFFSET: i32 = 128;
/// The largest query code. Two products with stored item codes then add up without saturating.
const QUERY_CODE: f32 = 63.0;
/// In units of a product of codes: covers the rounding of every `f32` step, in the bound and in the score.
const SLACK: f32 = 4.0;
const WIDEST_ROW: usize = 256;
/// So many of a query's spans are scanned in its own order.
const LEADING_SPANS: usize = 4;

/// The halves of a 32-bit lane hold items eight apart, so that they unpack in order.
const fn lane_of(item: usize) -> usize {
    item / 16 * 16 + item % 8 * 2 + item / 8 % 2
}

/// A vector as `scale · (codes + a remainder)`.
struct Rounded {
    scale: f32,
    codes: Vec<i32>,
    remainder_length: f32,
}

impl Rounded {
    /// Vectors no longer than this keep a product of codes, with its error bound, within 16 bits.
    fn longest(width: usize) -> f32 {
        180.0 - (width as f32).sqrt()
    }

    /// `None` if the vector is not finite, or so long that a score could overflow.
    fn new(vector: &[f32], largest_code: f32) -> Option<Self> {
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        let peak = vector.iter().fold(0f32, |peak, value| peak.max(value.abs()));
        // The floor keeps products of scales clear of the subnormal numbers.
        let scale = (length / Self::longest(vector.len())).max(peak / largest_code).max(1e-15);
        let codes: Vec<i32> =
            vector.iter().map(|value| (value / scale + 0.5f32.copysign(*value)) as i32).collect();
        let squares = vector.iter().zip(&codes).map(|(value, &code)| (value / scale - code as f32).powi(2));
        let remainder_length = squares.sum::<f32>().sqrt();
        (length < 1e15).then_some(Self { scale, codes, remainder_length })
    }
}

/// What turns the sums of a strip into bounds.
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
#[derive(Clone, Copy)]
struct Scales {
    scales: [f32; STRIP],
    biases: [f32; STRIP],
}

/// A table of items, prepared for finding the best of them for many queries.
pub struct QuantizedPrefilter {
    loops: &'static dyn Loops,
    width: usize,
    /// For each strip and each pair of columns, two codes for each item.
    codes: Vec<[u8; 2 * STRIP]>,
    strips: Vec<Scales>,
    longest_remainder: f32,
    /// The item at each place, or nothing if they are in their own order.
    order: Vec<u32>,
}

/// A block of queries, padded to whole groups.
struct Queries {
    count: usize,
    /// For each group and each pair of columns, each query's two codes, twice.
    codes: Vec<[i32; GROUP]>,
    /// For each group and each four columns, each query's codes.
    fours: Vec<[i32; GROUP]>,
    /// What a sum starts from: the error bound, less the share of [`OFFSET`].
    starts: Vec<i16>,
    scales: Vec<f32>,
}

/// The items of a strip that may enter a query's list, as bits.
#[derive(Clone, Copy, Default)]
struct Passed {
    query: u32,
    items: u32,
}

impl QuantizedPrefilter {
    /// So many queries repay the making of a prefilter, if they come in full blocks.
    pub const WORTHWHILE: usize = 256;

    /// Whether a prefilter that exists is faster than scoring in full, which costs as much for one query as for a tile's lanes.
    pub fn helps(items: usize, queries: usize, k: usize) -> bool {
        items / 256 * (Tile::lanes_for(queries) / queries.max(1)) >= k
    }

    /// `None` where scoring every item in full is the only way, or as fast for any query.
    pub fn new(table: &[f32], bias: &[f32], width: usize) -> Option<Self> {
        Self::in_order(table, bias, width, &[])
    }

    /// The same for only these items, which [`top_k_within`](Self::top_k_within) finds by their places here.
    pub fn in_order(table: &[f32], bias: &[f32], width: usize, order: &[u32]) -> Option<Self> {
        let count = if order.is_empty() { bias.len() } else { order.len() };
        let loops = loops().filter(|_| (16..=WIDEST_ROW).contains(&width))?;
        let pairs = width.div_ceil(2);
        let empty = Scales { scales: [0.0; STRIP], biases: [f32::NEG_INFINITY; STRIP] };
        let mut strips = vec![empty; count.div_ceil(STRIP)];
        let mut codes = scattered_room(strips.len() * pairs);
        let zeros = rayon::iter::repeat_n([OFFSET as u8; 2 * STRIP], strips.len() * pairs);
        codes.par_extend(zeros.with_min_len(1 << 15));
        let longest_remainder = (codes.par_chunks_mut(pairs).zip(&mut strips).enumerate())
            .map(|(number, (codes, strip))| {
                let mut longest = 0f32;
                for (item, place) in (number * STRIP..count).take(STRIP).enumerate() {
                    let row = order.get(place).map_or(place, |&row| row as usize);
                    let (rounded, bias) = (Rounded::new(&table[row * width..][..width], 127.0)?, bias[row]);
                    for (column, code) in rounded.codes.iter().enumerate() {
                        codes[column / 2][2 * lane_of(item) + column % 2] = (code + OFFSET) as u8;
                    }
                    // Sums are unpacked into the upper half of 32 bits.
                    strip.scales[item] = rounded.scale / 65_536.0;
                    let rounding = bias.abs() * ((width + 4) as f32 * f32::EPSILON);
                    strip.biases[item] = (bias + rounding).max(f32::NEG_INFINITY);
                    longest = longest.max(rounded.remainder_length);
                }
                Some(longest)
            })
            .try_reduce(|| 0.0, |left, right| Some(left.max(right)))?;
        Some(Self { loops, width, codes, strips, longest_remainder, order: order.into() })
    }

    /// Each query's best items among those that are neither `excluded`, which may be empty, nor `hidden(query, item)`.
    /// `items` are the table and the bias that it was made from. `None` if the scores lie so close together that too few items
    /// are ruled out.
    pub fn top_k(
        &self,
        items: (&[f32], &[f32]),
        queries: &[&[f32]],
        k: usize,
        excluded: &[bool],
        hidden: impl Fn(usize, u32) -> bool,
    ) -> Option<TopK> {
        let mut scan = Scan::new(self, items, queries, k, hidden)?;
        for strip in 0..self.strips.len() {
            self.prefetch(strip + 1);
            scan.offer(strip, || !strip_bits(excluded, strip * STRIP))?;
        }
        scan.finish()
    }

    /// Each query's best items among those in its own spans of places, with the best first. It is quickest if its first spans have them.
    pub fn top_k_within(
        &self,
        items: (&[f32], &[f32]),
        queries: &[(&[f32], Vec<Range<usize>>)],
        k: usize,
        hidden: impl Fn(usize, u32) -> bool,
    ) -> Vec<Option<Vec<(u32, f32)>>> {
        let hidden = &hidden;
        let start = |query: usize| {
            let vector = std::slice::from_ref(&queries[query].0);
            Scan::new(self, items, vector, k, move |_, item| hidden(query, item))
        };
        let mut scans = Vec::from_iter((0..queries.len()).map(start));
        // The first spans raise each query's threshold. The others go by place, so that queries share one read of them.
        let (mut visits, places) = (Vec::new(), self.strips.len() * STRIP);
        for (query, (_, spans)) in queries.iter().enumerate() {
            let turn = |rank: usize| rank.min(LEADING_SPANS) * places + spans[rank].start;
            visits.extend((0..spans.len()).map(|rank| (turn(rank), query as u32, rank as u32)));
        }
        visits.sort_unstable_by_key(|&(turn, ..)| turn);
        for (_, query, rank) in visits {
            let span = &queries[query as usize].1[rank as usize];
            scans[query as usize].take_if(|scan| scan.offer_span(span).is_none());
        }
        scans.into_iter().map(|scan| scan?.finish()?.finish().pop()).collect()
    }

    #[inline]
    fn codes_of(&self, strip: usize) -> &[[u8; 2 * STRIP]] {
        let pairs = self.width.div_ceil(2);
        &self.codes[strip * pairs..][..pairs]
    }

    /// Starts a strip on its way to the cache, if there is one.
    #[inline]
    fn prefetch(&self, strip: usize) {
        if let Some(Scales { scales, biases }) = self.strips.get(strip) {
            prefetch(self.codes_of(strip));
            [scales, biases].into_iter().for_each(|values| prefetch(values));
        }
    }

    fn round(&self, queries: &[&[f32]]) -> Option<Queries> {
        let (pairs, padded) = (self.width.div_ceil(2), queries.len().next_multiple_of(GROUP));
        let codes = vec![[0; GROUP]; padded / GROUP * pairs];
        let fours = vec![[0; GROUP]; padded / GROUP * pairs.div_ceil(2)];
        let (starts, scales) = (vec![0; padded], vec![0.0; padded]);
        let mut block = Queries { count: queries.len(), codes, fours, starts, scales };
        for (query, vector) in queries.iter().enumerate() {
            let Rounded { scale, codes, remainder_length } = Rounded::new(vector, QUERY_CODE)?;
            for (column, &code) in codes.iter().enumerate() {
                let twice = (u32::from(code as u8) * 0x1_0001) << (column % 2 * 8);
                block.codes[query / GROUP * pairs + column / 2][query % GROUP] |= twice as i32;
                block.fours[query / GROUP * pairs.div_ceil(2) + column / 4][query % GROUP] |=
                    i32::from(code as u8) << (column % 4 * 8);
            }
            // Cauchy-Schwarz, on remainder · item + codes · the item's remainder.
            let length = (codes.iter().map(|code| code * code).sum::<i32>() as f32).sqrt();
            let error = remainder_length * Rounded::longest(self.width) + length * self.longest_remainder;
            // Sums wrap on the way, and end in range.
            block.starts[query] = ((error + SLACK) as i32 - OFFSET * codes.iter().sum::<i32>()) as i16;
            block.scales[query] = scale;
        }
        Some(block)
    }
}

/// A bit for each mark of the strip that starts at `first_item`.
#[inline]
fn strip_bits(marks: &[bool], first_item: usize) -> u32 {
    let marks = marks.get(first_item..).unwrap_or_default().iter().take(STRIP);
    marks.enumerate().fold(0, |bits, (at, &mark)| bits | u32::from(mark) << at)
}
