//! What is left of a user's rows after their returns, cancellations and dislikes.

use foldhash::{HashMap, HashSet};

use super::feedback::{Feedback, Verdict};
use super::row::{Kind, Moment, Row};

/// The outcome for one user at a time. Its buffers serve the next one too.
#[derive(Default)]
pub(crate) struct Settlement {
    /// The rows' positions, by item and then in their own order.
    by_item: Vec<(u32, u32)>,
    /// What is left of each row's amount; 0 unless it is a like.
    pub left: Vec<f32>,
    /// The items never to list, rising.
    pub disliked: Vec<u32>,
}

impl Settlement {
    /// `rows` are in [their stored order](super::Shape::sort).
    pub fn settle(&mut self, rows: &[Row], feedback: &Feedback) {
        self.by_item.clear();
        self.by_item.extend(rows.iter().zip(0..).map(|(row, at)| (row.item, at)));
        self.by_item.sort_unstable();
        self.left.clear();
        self.left.extend(rows.iter().map(|row| if feedback.likes(row) { row.amount } else { 0.0 }));
        self.disliked.clear();
        if self.left.iter().all(|&left| left > 0.0) {
            return;
        }
        for pair in self.by_item.chunk_by(|one, other| one.0 == other.0) {
            let positions = pair.iter().map(|&(_, at)| at as usize);
            if positions.clone().all(|at| self.left[at] > 0.0) {
                continue;
            }
            take_back(rows, positions.clone(), &mut self.left);
            if is_disliked(rows, positions.clone(), &self.left, feedback) {
                positions.for_each(|at| self.left[at] = 0.0);
                self.disliked.push(pair[0].0);
            }
        }
    }

    /// The positions of each item's rows, item by item.
    pub fn pairs(&self) -> impl Iterator<Item = impl DoubleEndedIterator<Item = usize> + Clone> {
        let pairs = self.by_item.chunk_by(|one, other| one.0 == other.0);
        pairs.map(|pair| pair.iter().map(|&(_, at)| at as usize))
    }
}

/// Applies one pair's cancellations, undoings and returns to the rows before them.
fn take_back(rows: &[Row], pair: impl Iterator<Item = usize> + Clone, left: &mut [f32]) {
    let cancelled = HashSet::from_iter(
        pair.clone().filter(|&at| rows[at].kind == Kind::Cancelled).map(|at| rows[at].order),
    );
    // The refund of a cancelled order has nothing more to take back.
    let is_cancelled = |order: u32| order != 0 && cancelled.contains(&order);
    // The purchases so far, by their order or else by their time.
    let mut lines = HashMap::<Result<u32, i64>, Vec<usize>>::default();
    let (mut bought, mut intended, mut due, mut undated) = (Vec::new(), Vec::new(), 0.0, 0.0);
    let (mut now, mut due_on) = (Moment::NONE, None);
    for at in pair {
        let row = &rows[at];
        // A return comes after the purchases of its own moment, or day if it has only that, and without a time after all.
        if now != row.time {
            let rest = take_off(due, &mut bought, left);
            due = if due_on == Some(row.time.day()) { rest } else { 0.0 };
            now = row.time;
        }
        let by_time = Err(row.time.seconds);
        match row.kind {
            Kind::Like | Kind::Total => {
                bought.push(at);
                if !cancelled.is_empty() {
                    lines.entry(if row.order == 0 { by_time } else { Ok(row.order) }).or_default().push(at);
                }
            }
            Kind::Intent => intended.push(at),
            Kind::Undo => intended.pop().into_iter().for_each(|earlier| left[earlier] = 0.0),
            Kind::Return if is_cancelled(row.order) => {}
            Kind::Return | Kind::Against if row.time.is_known() => {
                due += row.amount;
                due_on = (!row.time.has_time_of_day()).then(|| row.time.day());
            }
            Kind::Return | Kind::Against => undated += row.amount,
            Kind::Cancelled => match lines.remove(&Ok(row.order)) {
                Some(order) => order.into_iter().for_each(|line| left[line] = 0.0),
                // Without an order, only the same row in an earlier export is surely meant.
                None if row.time.is_known() => {
                    let same = lines.entry(by_time).or_default();
                    let twin = same.pop_if(|line| rows[*line].amount == row.amount);
                    twin.into_iter().for_each(|line| left[line] = 0.0);
                }
                None => {}
            },
            Kind::View | Kind::Dislike | Kind::Listed => {}
        }
    }
    take_off(due + undated, &mut bought, left);
}

/// Takes an amount off purchases, from the last one back, and gives what they could not take.
fn take_off(mut amount: f32, bought: &mut Vec<usize>, left: &mut [f32]) -> f32 {
    while let Some(&last) = bought.last().filter(|_| amount > 0.0) {
        let rest = left[last] - amount;
        let is_even = rest.abs() < 1e-6 * left[last];
        (left[last], amount) = if is_even { (0.0, 0.0) } else { (rest.max(0.0), (-rest).max(0.0)) };
        bought.pop_if(|last| left[*last] == 0.0);
    }
    amount
}

/// Whether the user's latest word on the item is against it.
fn is_disliked(
    rows: &[Row],
    pair: impl Iterator<Item = usize> + Clone,
    left: &[f32],
    feedback: &Feedback,
) -> bool {
    let (mut is_rated_low, mut is_marked, mut is_doubted) = (false, false, false);
    for at in pair.clone() {
        let row = &rows[at];
        match (row.kind, feedback.verdict(row)) {
            (Kind::Dislike, _) => is_marked = true,
            (Kind::Against, _) => is_doubted = true,
            (kind, _) if !kind.is_positive() => {}
            (_, Verdict::Low) if feedback.are_opinions() => is_rated_low = true,
            (_, Verdict::Low) => is_doubted = true,
            (_, Verdict::Neutral) => {}
            (kind, verdict) => {
                is_rated_low &= verdict != Verdict::Liked;
                is_marked &= kind == Kind::View || left[at] == 0.0;
            }
        }
    }
    is_rated_low || is_marked || (is_doubted && pair.into_iter().all(|at| left[at] == 0.0))
}
