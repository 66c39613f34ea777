//! The groups of a user's rows that a split deals out whole.

use std::ops::Range;

use crate::interactions::{Feedback, Row, Settlement};

/// What a split keeps together. By default that is an order, and without one a pair.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grouping {
    /// Deal out a pair's occasions, which are its distinct times or, without times, its rows.
    pub repeat: bool,
    /// Cut orders, and break ties in time at random, as papers do.
    pub cuts_orders: bool,
}

pub(super) struct Unit {
    /// Its place among [`Units::members`].
    members: Range<usize>,
    /// The row that dates it: the first of a pair, the last of an order.
    pub anchor: usize,
    /// How many interactions it stands for: an order's rows, or else one.
    pub size: usize,
    /// Whether its rows stay together even if some lie after a cut in time. A pair's later repeats do not.
    pub is_whole: bool,
}

/// One user's units. The buffers serve the next user too.
#[derive(Default)]
pub(super) struct Units {
    pub list: Vec<Unit>,
    /// The key and the position of each row, unit by unit.
    members: Vec<((u32, u32, i64), usize)>,
    settlement: Settlement,
}

impl Units {
    /// Groups the likes among the rows that are `open`. For a split by time, a like counts whatever became of it later.
    pub fn group(
        &mut self,
        rows: &[Row],
        is_open: impl Fn(usize) -> bool,
        feedback: &Feedback,
        grouping: Grouping,
        is_by_time: bool,
    ) {
        if !is_by_time {
            self.settlement.settle(rows, feedback);
        }
        let is_like =
            |at: usize| if is_by_time { feedback.likes(&rows[at]) } else { self.settlement.left[at] > 0.0 };
        let keeps_orders = !(grouping.cuts_orders || feedback.orders_are_users || feedback.latest_times);
        let key = |at: usize| match rows[at] {
            Row { order, .. } if order != 0 && keeps_orders => (order, 0, 0),
            Row { item, .. } if !grouping.repeat => (0, item, 0),
            Row { item, time, .. } => {
                (0, item, if time.is_known() { time.seconds } else { i64::MIN + at as i64 })
            }
        };
        self.members.clear();
        self.members.extend((0..rows.len()).filter(|&at| is_open(at) && is_like(at)).map(|at| (key(at), at)));
        self.members.sort_unstable();
        self.list.clear();
        for unit in self.members.chunk_by(|one, other| one.0 == other.0) {
            let start = self.list.last().map_or(0, |last| last.members.end);
            let is_order = unit[0].0.0 != 0;
            let is_dated_last = is_order || feedback.latest_times;
            self.list.push(Unit {
                members: start..start + unit.len(),
                anchor: unit[if is_dated_last { unit.len() - 1 } else { 0 }].1,
                size: if is_order { unit.len() } else { 1 },
                is_whole: is_dated_last || grouping.repeat,
            });
        }
    }

    pub fn rows_of(&self, unit: &Unit) -> impl Iterator<Item = usize> {
        self.members[unit.members.clone()].iter().map(|member| member.1)
    }
}
