//! Checks a saved graph before usearch sees it. usearch follows the links in its bytes unchecked, so a wrong one would read
//! outside them.
//!
//! The layout is that of `save_to_stream` in usearch 2.10 and later: the vectors, a head, the graph's header, each node's level,
//! and the nodes. A node has its key, its level and, for each level, a count and a fixed number of places for links.

use super::{IndexHeader, LINKS};
use crate::DotProduct;

const BASE_LINKS: usize = 2 * LINKS;
/// usearch's codes for bf16 numbers, u64 keys and u32 slots.
const KINDS: [u8; 3] = [4, 14, 15];

type Flaw = &'static str;

/// The bytes that have yet to be checked.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn take(&mut self, bytes: usize) -> Result<&'a [u8], Flaw> {
        self.0.split_off(..bytes).ok_or("it is cut short")
    }

    fn number<const BYTES: usize>(&mut self) -> Result<u64, Flaw> {
        let mut number = [0; 8];
        number[..BYTES].copy_from_slice(self.take(BYTES)?);
        Ok(u64::from_le_bytes(number))
    }

    fn expect<const BYTES: usize>(&mut self, wanted: usize, flaw: Flaw) -> Result<(), Flaw> {
        ensure(self.number::<BYTES>()? == wanted as u64, flaw)
    }
}

fn ensure(holds: bool, flaw: Flaw) -> Result<(), Flaw> {
    holds.then_some(()).ok_or(flaw)
}

/// Checks that the graphs are safe to search, and that between them they have each item of `tables` once, with its vector.
pub(super) fn graphs(saved: &[Vec<u8>], header: &IndexHeader, tables: &DotProduct) -> Result<(), Flaw> {
    let mut is_missing = Vec::from_iter(tables.bias().iter().map(|&bias| bias > f32::NEG_INFINITY));
    for bytes in saved {
        for item in graph(bytes, header, tables)? {
            ensure(std::mem::take(&mut is_missing[item]), "it has an item too often")?;
        }
    }
    ensure(!is_missing.contains(&true), "it lacks items")
}

/// Gives the graph's items.
fn graph(bytes: &[u8], header: &IndexHeader, tables: &DotProduct) -> Result<Vec<usize>, Flaw> {
    const SHAPE: Flaw = "its shape is not the model's";
    let (mut rest, dimensions) = (Rest(bytes), header.options(tables.item_vectors().width()).dimensions);
    let count = rest.number::<4>()? as usize;
    ensure((1..=tables.bias().len()).contains(&count) && dimensions > 0, SHAPE)?;
    rest.expect::<4>(2 * dimensions, SHAPE)?;
    let vectors = rest.take(count * 2 * dimensions)?;

    let mut head = Rest(rest.take(64)?);
    let (magic, major, minor) = (head.take(7)?, head.number::<2>()?, head.number::<2>()?);
    ensure(magic == b"usearch" && major == 2 && minor >= 10, "its format is unknown")?;
    let _patch = head.take(2)?;
    head.expect::<1>(usize::from(if header.by_distance() { b'e' } else { b'i' }), SHAPE)?;
    ensure(head.take(3)? == KINDS, SHAPE)?;
    // The nodes present and deleted, the dimensions, and whether keys may repeat.
    [count, 0, dimensions].into_iter().try_for_each(|wanted| head.expect::<8>(wanted, SHAPE))?;
    head.expect::<1>(0, SHAPE)?;

    [count, LINKS, BASE_LINKS].into_iter().try_for_each(|wanted| rest.expect::<8>(wanted, SHAPE))?;
    let (top, entry) = (rest.number::<8>()?, rest.number::<8>()?);
    let levels = rest.take(2 * count)?.chunks_exact(2);
    let levels = Vec::from_iter(levels.map(|level| i16::from_le_bytes([level[0], level[1]])));
    ensure(levels.iter().all(|&level| level >= 0), "a level is negative")?;
    ensure(entry < count as u64 && levels[entry as usize] as u64 == top, "its entry is wrong")?;
    let node_bytes = |level: i16| 8 + 2 + 4 * (1 + BASE_LINKS) + 4 * (1 + LINKS) * level as usize;
    let mut items = Vec::with_capacity(count);
    for &level in &levels {
        let item = key(Rest(rest.take(node_bytes(level))?), level, &levels)?;
        ensure(item < tables.bias().len() as u64, "it has an unknown item")?;
        items.push(item as usize);
    }
    ensure(rest.0.is_empty(), "it is too long")?;
    let mut points = vectors.chunks_exact(2 * dimensions).zip(&items);
    let are_true = points.all(|(vector, &item)| is_point(vector, item, header, tables));
    ensure(are_true, "its vectors are not the model's").map(|()| items)
}

/// A node's key, if each of its links leads to a node that has the link's level.
fn key(mut node: Rest, top: i16, levels: &[i16]) -> Result<u64, Flaw> {
    let key = node.number::<8>()?;
    node.expect::<2>(top as usize, "a node's level is wrong")?;
    for level in 0..=top {
        let (count, places) = (node.number::<4>()? as usize, if level == 0 { BASE_LINKS } else { LINKS });
        ensure(count <= places, "a node has too many links")?;
        let is_sound = |link: &[u8]| {
            let slot = bytemuck::pod_read_unaligned::<u32>(link) as usize;
            slot < levels.len() && (level == 0 || levels[slot] >= level)
        };
        ensure(node.take(4 * places)?.chunks_exact(4).take(count).all(is_sound), "a link leads nowhere")?;
    }
    Ok(key)
}

/// Whether `vector` is the item's point in bf16, rounded either way. A wrong one is harmless to memory, but loses items unnoticed.
fn is_point(vector: &[u8], item: usize, header: &IndexHeader, tables: &DotProduct) -> bool {
    let is_near = |(own, value): (&[u8], &f32)| {
        bytemuck::pod_read_unaligned::<u16>(own).abs_diff((value.to_bits() >> 16) as u16) <= 1
    };
    // Without an early exit, this is vectorised.
    let all_near = |own: &[u8], values: &[f32]| {
        own.chunks_exact(2).zip(values).fold(true, |all, pair| all & is_near(pair))
    };
    let row = tables.item_vectors().row(item);
    all_near(vector, row) && all_near(&vector[2 * row.len()..], &[header.lifted(tables.bias()[item])])
}
