use gnn_graph::kernels::prefetch;
use gnn_graph::{Pattern, SparseError};
use rayon::prelude::*;

use super::collector::Collector;
use super::ledger::Ledger;
use super::{id_notes, null_note};
use crate::error::counted;
use crate::{Baskets, Dataset, Error, IdMap, Interactions, Pairs, ReadOptions, ReadSummary};

/// The rows that were kept, in file order, at eight bytes each.
pub(crate) struct Rows {
    pub users: IdMap,
    pub items: IdMap,
    pub pairs: Vec<(u32, u32)>,
}

impl Rows {
    /// The rows as they stand. `times` has a value for each.
    pub fn in_order(
        self,
        times: Option<Vec<i64>>,
        may_be_empty: bool,
        mut summary: ReadSummary,
    ) -> Result<Pairs, Error> {
        let Self { users, items, pairs } = self;
        if pairs.is_empty() && !may_be_empty {
            let problem = match summary.set_aside() {
                0 => "there are no rows of data".into(),
                _ => format!("there are no usable rows: {}", summary.set_aside),
            };
            return Err(Error::in_file(summary.source, problem));
        }
        summary.rows = pairs.len() + summary.set_aside();
        (summary.users, summary.items, summary.interactions) = (users.len(), items.len(), pairs.len());
        summary.notes.extend(id_notes(&[&users, &items]));
        summary.notes.extend(null_note(&users, "user", "name it with --guest"));
        summary.notes.extend(null_note(&items, "item", "leave its rows out"));
        Ok(Pairs { users, items, pairs, times, summary })
    }

    /// Merges repeated pairs. `times` and `ratings` have a value for each row.
    pub fn merge(
        mut self,
        mut times: Option<Vec<i64>>,
        mut ratings: Option<Vec<f32>>,
        options: &ReadOptions,
        mut ledger: Ledger,
        mut summary: ReadSummary,
    ) -> Result<Dataset, Error> {
        let (latest_times, mut returns) = (options.latest_times, Vec::new());
        summary.set_aside.returns = ledger.returns();
        if ledger.name_users(&mut self.pairs) || summary.set_aside.returns > 0 {
            let stays;
            (stays, returns) =
                ledger.settle([&self.users, &self.items], &self.pairs, times.as_deref(), ratings.is_some());
            summary.set_aside.returned =
                stays.iter().filter(|stays| !**stays).count() - summary.set_aside.returns;
            let mut rows = Collector::default();
            for (user, item) in kept(self.pairs, &stays) {
                rows.push(self.users.id(user), self.items.id(item))?;
            }
            self = rows.finish()?;
            (times, ratings) = (times.map(|all| kept(all, &stays)), ratings.map(|all| kept(all, &stays)));
        }
        let guests = summary
            .columns
            .order
            .as_ref()
            .map_or(0, |_| self.users.iter().filter(|id| id.starts_with(Baskets::GUEST)).count());
        summary.notes.extend(
            (guests > 0).then(|| format!("{} of guests, with a user for each", counted(guests, "order"))),
        );
        let may_be_empty = options.follows_earlier && !returns.is_empty();
        let Pairs { users, items, pairs, times, mut summary } =
            self.in_order(times, may_be_empty, summary)?;
        let mut interactions = counted_pairs((users.len(), items.len()), &pairs)
            .map_err(|error| Error::in_file(&summary.source, error))?;
        (summary.interactions, summary.duplicates) = (interactions.len(), pairs.len() - interactions.len());
        attach_values(&mut interactions, &pairs, times.as_deref(), ratings.as_deref(), latest_times);
        attach_amounts(&mut interactions, &pairs, &ledger);
        if let Some(times) = times.filter(|_| summary.duplicates > 0 && !latest_times) {
            attach_repeats(&mut interactions, &pairs, &times, &ledger);
        }
        let baskets = ledger.baskets(&pairs, items.len());
        Ok(Dataset { users, items, interactions, summary, catalogue: None, baskets, returns })
    }
}

fn kept<T>(values: Vec<T>, stays: &[bool]) -> Vec<T> {
    values.into_iter().zip(stays).filter(|(_, stays)| **stays).map(|(value, _)| value).collect()
}

fn counted_pairs(shape: (usize, usize), pairs: &[(u32, u32)]) -> Result<Interactions, SparseError> {
    let mut counts = Vec::<u32>::new();
    let pattern = Pattern::from_pairs_noting(shape, pairs.iter().copied(), |entry| {
        counts.resize(entry + 1, 1);
        counts[entry] = counts[entry].saturating_add(1);
    })?;
    let counts = (!counts.is_empty()).then(|| {
        counts.resize(pattern.entries(), 1);
        counts
    });
    Ok(Interactions { counts, ..Interactions::new(pattern) })
}

fn attach_values(
    rows: &mut Interactions,
    pairs: &[(u32, u32)],
    row_times: Option<&[i64]>,
    row_ratings: Option<&[f32]>,
    latest_times: bool,
) {
    if row_times.is_none() && row_ratings.is_none() {
        return;
    }
    let (entries, has_repeats) = (rows.len(), rows.len() < pairs.len());
    let mut times = row_times.map(|_| vec![if latest_times { i64::MIN } else { i64::MAX }; entries]);
    let mut ratings = row_ratings.map(|_| vec![0.0; entries]);
    let mut rated_at = row_times
        .filter(|_| has_repeats && ratings.is_some() && !latest_times)
        .map(|_| vec![i64::MIN; entries]);
    for (row, entry) in entries_of(&rows.pattern, pairs).enumerate() {
        if let (Some(times), Some(row_times)) = (&mut times, row_times) {
            times[entry] = if latest_times {
                times[entry].max(row_times[row])
            } else {
                times[entry].min(row_times[row])
            };
        }
        if let (Some(rated_at), Some(row_times)) =
            (if latest_times { &mut times } else { &mut rated_at }, row_times)
        {
            if row_times[row] < rated_at[entry] {
                continue;
            }
            rated_at[entry] = row_times[row];
        }
        if let (Some(ratings), Some(row_ratings)) = (&mut ratings, row_ratings) {
            ratings[entry] = row_ratings[row];
        }
    }
    (rows.times, rows.ratings) = (times, ratings);
}

/// Each row's entry. Rows may come in any order, so the memory of later ones is asked for in two stages.
fn entries_of<'a>(pattern: &'a Pattern, pairs: &'a [(u32, u32)]) -> impl Iterator<Item = usize> + 'a {
    pairs.chunks(1 << 18).flat_map(|block| {
        let entry = |(row, &(user, item)): (usize, &(u32, u32))| {
            if let Some(later) = block.get(row..row + 32) {
                prefetch(&pattern.offsets()[later[31].0 as usize..][..1]);
                let items = pattern.row(later[15].0 as usize);
                prefetch(&items[..items.len().min(64)]);
            }
            pattern.position(user, item).expect("the pattern holds every pair")
        };
        block.par_iter().enumerate().with_min_len(1 << 12).map(entry).collect::<Vec<_>>()
    })
}

/// A row's quantity times its event's weight, and its pair's rating.
fn amount_of(rows: &Interactions, entry: usize, row: usize, ledger: &Ledger) -> f32 {
    let rating = rows.ratings().filter(|_| !ledger.has_ratings).map_or(1.0, |ratings| ratings[entry]);
    finite(rating * ledger.amounts.get(row).unwrap_or(&1.0))
}

fn finite(amount: f32) -> f32 {
    amount.clamp(f32::MIN, f32::MAX)
}

fn attach_amounts(rows: &mut Interactions, pairs: &[(u32, u32)], ledger: &Ledger) {
    if ledger.amounts.iter().all(|&amount| amount == 1.0)
        && (ledger.amounts.is_empty() || !ledger.has_ratings)
    {
        return;
    }
    let mut amounts = vec![0.0; rows.len()];
    for (row, entry) in entries_of(&rows.pattern, pairs).enumerate() {
        amounts[entry] = finite(amounts[entry] + amount_of(rows, entry, row, ledger));
    }
    rows.amounts = Some(amounts);
}

fn attach_repeats(rows: &mut Interactions, pairs: &[(u32, u32)], times: &[i64], ledger: &Ledger) {
    let repeat = |(row, entry): (usize, usize)| {
        (times[row] > rows.times()?[entry]).then(|| (entry, times[row], amount_of(rows, entry, row, ledger)))
    };
    let mut repeats = Vec::from_iter(entries_of(&rows.pattern, pairs).enumerate().filter_map(repeat));
    repeats.sort_by_key(|&(entry, time, _)| (entry, time));
    let occasions = repeats.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1));
    rows.repeats =
        occasions.map(|same| (same[0].0, same[0].1, finite(same.iter().map(|row| row.2).sum()))).collect();
}
