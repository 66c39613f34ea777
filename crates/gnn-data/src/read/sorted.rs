//! What an export's sort order must not decide.

use std::iter::repeat_n;

use gnn_graph::Seed;

use super::signals::goes_by_cells;
use crate::interactions::{Log, Row, sort_history};
use crate::table::{Header, Input, Layout, Records, Wanted};
use crate::{Error, IdMap};

/// So many values of a column are counted. Further ones, such as the dates of returns, count as the last of those.
const VALUES: usize = 64;
/// The histories of about so many users are looked at, and must have so many ties.
const USERS: usize = 20_000;
const FEWEST_TIES: usize = 30;

pub(super) const SORTED_TIES: &str =
    "rows with the same time are sorted by item id, so their order is not used, unless `ordered` is given";

/// Where the first rows all agree in a column whose meaning depends on its cells, the file may be sorted by that column. They then
/// get the cells of the whole file, each as often as its share.
pub(super) fn spread_sample(
    layout: &mut Layout,
    header: &Header,
    every_row: bool,
    open: impl FnOnce() -> Result<Input, Error>,
) -> Result<(), Error> {
    let (names, rows) = (header.names.as_deref().unwrap_or_default(), &layout.rows[header.first_row..]);
    let is_uniform =
        |column: usize| rows.iter().all(|row| row.fields.get(column) == rows[0].fields.get(column));
    let suspects =
        Vec::from_iter((0..names.len()).filter(|&at| goes_by_cells(&names[at], every_row) && is_uniform(at)));
    if suspects.is_empty() {
        return Ok(());
    }
    let mut records = Records::with(Wanted::columns(suspects.iter().copied()), open()?, layout, header)?;
    let mut counts = vec![Vec::<(String, usize)>::new(); suspects.len()];
    // A fault is left to the reader proper, which may not use these columns.
    while records.advance().unwrap_or(false) {
        for (counts, cell) in counts.iter_mut().zip(suspects.iter().map(|&at| records.fields.get(at))) {
            match counts.iter().position(|known| known.0 == cell) {
                _ if records.repeats(header) => {}
                None if counts.len() < VALUES => counts.push((cell.into(), 1)),
                at => counts[at.unwrap_or(VALUES - 1)].1 += 1,
            }
        }
    }
    let rows = &mut layout.rows[header.first_row..];
    for (mut counts, column) in counts.into_iter().zip(suspects) {
        let (total, room) = (counts.iter().map(|known| known.1).sum::<usize>(), rows.len());
        counts.sort_by_key(|known| known.1);
        // A rare value gets a row too, unless there are so many that this would distort the shares.
        let (least, mut sum, mut filled) = (usize::from(counts.len() <= 10), 0, 0);
        let cells = counts.iter().flat_map(|(cell, count)| {
            sum += count;
            let rows = (sum * room / total).saturating_sub(filled).max(least);
            filled += rows;
            repeat_n(&**cell, rows)
        });
        for (row, cell) in rows.iter_mut().zip(cells) {
            row.fields = row
                .fields
                .iter()
                .enumerate()
                .map(|(at, own)| if at == column { cell } else { own })
                .collect();
        }
    }
    Ok(())
}

/// Whether only the file's order tells which of two rows came first.
fn are_tied(one: &Row, other: &Row) -> bool {
    one.time == other.time && one.time.is_known() && (one.order, other.order) == (0, 0)
}

/// Whether tied rows follow their items' ids. A model would learn that order, and a test would reward it.
pub(super) fn has_sorted_ties(log: &Log, users: usize, items: &IdMap) -> bool {
    let (mut ties, mut rising, mut rows) = (0, [0; 3], Vec::new());
    for user in (0..users).step_by(users.div_ceil(USERS).max(1)) {
        rows.clear();
        rows.extend(log.rows(user).take(100));
        sort_history(&mut rows, true);
        for pair in
            rows.windows(2).filter(|pair| are_tied(&pair[0], &pair[1]) && pair[0].item != pair[1].item)
        {
            let (one, next) = (items.id(pair[0].item), items.id(pair[1].item));
            let lower = |id: &'_ str| id.to_ascii_lowercase();
            // As text, without case, and as numbers.
            let orders = [one < next, lower(one) < lower(next), (one.len(), one) < (next.len(), next)];
            rising.iter_mut().zip(orders).for_each(|(count, rises)| *count += usize::from(rises));
            ties += 1;
        }
    }
    ties >= FEWEST_TIES && rising.iter().any(|&count| 50 * count.min(ties - count) < ties)
}

/// Puts a user's tied rows in a random order, which keeps that of each item's own.
pub(super) fn shuffle_ties(user: usize, rows: &mut [Row]) {
    let seed = Seed::new(user as u64);
    rows.chunk_by_mut(are_tied).for_each(|tied| tied.sort_by_key(|row| seed.at(row.item.into()).value()));
}
