//! The columns that say what became of a row: its quantity, event, status and labels.

use super::columns::Choice;
use super::events::{Effect, EventWeights, effect_of, is_cancelled, is_marked, truth_of};
use super::names::{Role, VAGUE_EVENT, among, joins, plain};
use super::options::ReadOptions;
use super::summary::ReadSummary;
use super::values::parse_finite;
use crate::error::{counted, listed, quoted};
use crate::id_map::Strings;
use crate::interactions::Kind;
use crate::table::{NumberFormat, Sample, is_missing};

/// So many kinds of event, and of status, are remembered, to spare a search for each row and to be listed.
const REMEMBERED: usize = 20;
const LIKE: Effect = Effect::Counts(Kind::Like, 1.0);
const RECOMMENDS: &str = "recommended recommend wouldrecommend votedup";

/// What a column says of its rows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signal {
    /// A word such as `cancelled`.
    Status,
    /// Yes, or a date, if the order was cancelled or came back.
    Cancelled,
    Disliked,
    /// Up or down, where 0 says nothing.
    Vote,
    /// Yes if the user took the item that was shown. With several such columns, one yes is enough.
    Label,
}

impl Signal {
    /// What a column is by its name and its first `cells`.
    pub fn of<'a>(name: &str, cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let name = &plain(name);
        let bare = without_affixes(name);
        let mut cells = cells.filter(|cell| !is_missing(cell));
        let is_binary = |cell: &str| {
            truth_of(cell).is_some()
                && cell.parse().ok().is_none_or(|number: f64| [0.0, 1.0].contains(&number.abs()))
        };
        if Role::Status.rank(name).is_some() {
            Some(Self::Status)
        } else if joins("cancelled canceled cancel cancellation refunded refund returned", "at on date", name)
        {
            Some(Self::Cancelled)
        } else if among("cancel cancelled canceled voided return returned refund refunded", bare) {
            cells.all(is_binary).then_some(Self::Cancelled)
        } else if among("dislike disliked hate", bare) {
            cells.all(is_binary).then_some(Self::Disliked)
        } else if among("feedback vote thumb thumbs", name) {
            cells.all(is_binary).then_some(Self::Vote)
        } else if among(RECOMMENDS, bare) {
            // Most reviews recommend. A column that is mostly false tells which rows came from a recommender.
            let mut lead = 0;
            let mut tally = |cell| lead += if truth_of(cell) == Some(true) { 1 } else { -1 };
            (cells.all(|cell| {
                tally(cell);
                is_binary(cell)
            }) && lead >= 0)
                .then_some(Self::Vote)
        } else if among("clicks views listens playtime clickcount listencount watchcount", name) {
            cells.all(|cell| truth_of(cell).is_some()).then_some(Self::Label)
        } else {
            (Role::Label.rank(bare).is_some() && cells.all(is_binary)).then_some(Self::Label)
        }
    }
}

fn without_affixes(name: &str) -> &str {
    let bare = name.strip_prefix("is").or(name.strip_prefix("has")).unwrap_or(name);
    bare.strip_suffix("flag").unwrap_or(bare)
}

/// Whether a column of this name, with these cells, is likely to tell which rows are no likes.
pub(crate) fn tells_likes<'a>(name: &str, mut cells: impl Iterator<Item = &'a str>) -> bool {
    let is_clear = |role: &Role| role.rank(name).is_some_and(|rank| rank < 2);
    // Most states are those of addresses.
    if plain(name) == "state" {
        return cells.any(is_cancelled);
    }
    Signal::of(name, cells).is_some() || [Role::Rating, Role::Quantity, Role::Event].iter().any(is_clear)
}

/// Whether the meaning of such a column depends on which values it has, and how often.
pub(super) fn goes_by_cells(name: &str, every_row: bool) -> bool {
    let signal = Signal::of(name, std::iter::empty()).filter(|_| !every_row);
    Role::Event.rank(name) == Some(VAGUE_EVENT)
        || signal.is_some_and(|signal| {
            let name = plain(name);
            signal == Signal::Status || name.contains("return") || among(RECOMMENDS, without_affixes(&name))
        })
}

/// Whether most rows are marked as returned, as those of a library are. Returning is then no sign against an item.
pub(super) fn are_loans(choice: &Choice, names: &[String], rows: &[Sample]) -> bool {
    let is_returned = |row: &&Sample| {
        choice.signals.iter().any(|&(column, signal)| {
            let cell = row.fields.get(column);
            match signal {
                Signal::Status => cell.eq_ignore_ascii_case("returned"),
                _ => is_named_returned(names, column) && is_marked(cell),
            }
        })
    };
    rows.len() >= 20 && 2 * rows.iter().filter(is_returned).count() > rows.len()
}

fn is_named_returned(names: &[String], column: usize) -> bool {
    names.get(column).is_some_and(|name| plain(name).contains("return"))
}

/// The state of reading those columns.
pub(super) struct Signals<'a> {
    options: &'a ReadOptions,
    number_format: NumberFormat,
    quantity: Option<usize>,
    event: Option<usize>,
    columns: Vec<(usize, Signal)>,
    events: Vec<(String, Effect)>,
    /// Whether each status cancels its row.
    statuses: Vec<(String, bool)>,
    /// The order of the previous row, if it was cancelled. Some shops give the status only in an order's first row.
    cancelled_order: u32,
    /// How many quantities are no numbers, and the first.
    unclear: Option<(usize, String)>,
}

impl<'a> Signals<'a> {
    /// `None` without any such column.
    pub fn new(
        choice: &Choice,
        names: &[String],
        options: &'a ReadOptions,
        number_format: NumberFormat,
        are_loans: bool,
    ) -> Option<Self> {
        let (quantity, event) = (choice.column(Role::Quantity), choice.column(Role::Event));
        let mut columns = choice.signals.clone();
        columns.retain(|&(column, _)| !(are_loans && is_named_returned(names, column)));
        let statuses = ["returned", "Returned", "RETURNED"].map(|word| (word.into(), false));
        (quantity.or(event).is_some() || !columns.is_empty()).then(|| Self {
            options,
            number_format,
            quantity,
            event,
            columns,
            events: Vec::new(),
            statuses: if are_loans { statuses.into() } else { Vec::new() },
            cancelled_order: 0,
            unclear: None,
        })
    }

    /// What becomes of a row of this order. Its amount is its quantity times its event's weight. Fails with a column and its problem.
    pub fn effect(&mut self, fields: &Strings, order: u32) -> Result<Effect, (usize, String)> {
        let quantity =
            self.quantity.map_or(Ok(1.0), |at| self.number(fields.get(at)).map_err(|why| (at, why)))?;
        let effect = match self.event {
            Some(at) => self.event(fields.get(at)).map_err(|why| (at, why))?,
            None => LIKE,
        };
        let is_cancelled = self.is_cancelled(fields, order);
        let Effect::Counts(kind, weight) = effect else { return Ok(effect) };
        let answers = |wanted: Signal| {
            let columns = self.columns.iter().filter(move |column| column.1 == wanted);
            columns.filter_map(|&(column, _)| truth_of(fields.get(column)))
        };
        let votes = || {
            self.columns.iter().filter(|column| column.1 == Signal::Vote).map(|column| fields.get(column.0))
        };
        let amount = amount_of(quantity, weight);
        Ok(match kind {
            // A line of an order that was edited away.
            Kind::Like if quantity == 0.0 && order != 0 && !self.options.every_row => {
                Effect::Counts(Kind::Cancelled, 1.0)
            }
            _ if amount == 0.0 => Effect::Weightless,
            _ if !kind.is_positive() => Effect::Counts(kind, amount),
            _ if quantity < 0.0 => Effect::Counts(Kind::Return, amount),
            _ if is_cancelled => Effect::Counts(Kind::Cancelled, amount),
            _ if answers(Signal::Disliked).any(|yes| yes) => Effect::Counts(Kind::Dislike, amount),
            _ if votes().any(|vote| truth_of(vote) == Some(false) && vote.parse() != Ok(0.0)) => {
                Effect::Counts(Kind::Dislike, amount)
            }
            _ if answers(Signal::Vote).max() == Some(false) => Effect::Impression,
            _ if answers(Signal::Label).max() == Some(false) => Effect::Impression,
            _ => Effect::Counts(kind, amount),
        })
    }

    /// Whether a row's effect can be [plain](Self::plain_effect).
    pub fn may_be_plain(&self) -> bool {
        self.columns.is_empty()
    }

    /// The kind and the amount of a row that counts, whose event has been met before and whose quantity is a number above 0 or missing.
    #[inline]
    pub fn plain_effect<'c>(&self, cell: impl Fn(usize) -> Option<&'c str>) -> Option<(Kind, f32)> {
        let quantity = match self.quantity.map_or(Some(""), &cell)? {
            text if is_missing(text) => 1.0,
            text => parse_finite(text, self.number_format).ok().filter(|&quantity| quantity > 0.0)?,
        };
        let known = |event: &str| Some(self.events.iter().find(|known| known.0 == event)?.1);
        match self.event.map_or(Some(LIKE), |column| known(cell(column)?))? {
            Effect::Counts(kind, weight) => {
                Some((kind, amount_of(quantity, weight))).filter(|own| own.1 > 0.0)
            }
            Effect::Impression | Effect::Weightless => None,
        }
    }

    fn number(&mut self, quantity: &str) -> Result<f32, String> {
        // Logs of events give a view no quantity.
        let before_unit = quantity.trim_end_matches(char::is_alphabetic).trim_end();
        let number =
            if before_unit.ends_with(|last: char| last.is_ascii_digit()) { before_unit } else { quantity };
        match if is_missing(quantity) { Ok(1.0) } else { parse_finite(number, self.number_format) } {
            Ok(0.0) if self.event.is_some() => Ok(1.0),
            // One with a sign may be a return, which must not pass for a purchase, and `1,200` may be far more than 1.
            Err(_)
                if !self.options.need(Role::Quantity).is_strict()
                    && self.number_format.hint(number).is_empty()
                    && !(number.len() > 1 && number.contains(['-', '−', '('])) =>
            {
                self.unclear.get_or_insert_with(|| (0, quantity.into())).0 += 1;
                Ok(1.0)
            }
            parsed => parsed,
        }
    }

    fn event(&mut self, event: &str) -> Result<Effect, String> {
        let (weights, every_row) = (self.options.event_weights.as_ref(), self.options.every_row);
        remembered(&mut self.events, event, || effect_of(event, weights, every_row)).ok_or_else(|| {
            format!(
                "{} has no weight; add it to `event_weights`, or *=0 to set all others aside",
                quoted(event)
            )
        })
    }

    fn is_cancelled(&mut self, fields: &Strings, order: u32) -> bool {
        let (mut is_said, mut is_cancelled_here) = (false, false);
        for &(column, signal) in &self.columns {
            let cell = fields.get(column);
            let says = match signal {
                _ if is_missing(cell) => None,
                Signal::Status => remembered(&mut self.statuses, cell, || Some(is_cancelled(cell))),
                Signal::Cancelled => Some(is_marked(cell)),
                Signal::Disliked | Signal::Vote | Signal::Label => None,
            };
            (is_said, is_cancelled_here) =
                (is_said || says.is_some(), is_cancelled_here || says == Some(true));
        }
        let is_cancelled = is_cancelled_here || (!is_said && order != 0 && order == self.cancelled_order);
        self.cancelled_order = if is_cancelled { order } else { 0 };
        is_cancelled
    }

    pub fn finish(self, summary: &mut ReadSummary) {
        let occurs =
            |name: &&str| *name == "*" || self.events.iter().any(|event| event.0.to_lowercase() == *name);
        let weighted = self.options.event_weights.iter().flat_map(EventWeights::names);
        let absent = Vec::from_iter(weighted.filter(|name| !occurs(name)));
        if self.event.is_some() && !absent.is_empty() && self.events.len() < REMEMBERED {
            summary.notes.push(format!("no row has the event {}", listed(absent)));
        }
        if let Some((rows, first)) = self.unclear {
            summary.notes.push(format!(
                "a quantity that is no number, such as {}, counts as 1 in {}",
                quoted(&first),
                counted(rows, "row")
            ));
        }
        let is_like =
            |event: &&(String, Effect)| matches!(event.1, Effect::Counts(kind, _) if kind.is_positive());
        let likes = Vec::from_iter(self.events.iter().filter(is_like).map(|event| &event.0));
        if likes.len() > 1 && self.options.event_weights.is_none() {
            summary
                .notes
                .push(format!("the events {} count alike, unless `event_weights` is given", listed(likes)));
        }
    }
}

fn amount_of(quantity: f32, weight: f32) -> f32 {
    (quantity * weight).abs().min(f32::MAX)
}

fn remembered<T: Copy>(
    known: &mut Vec<(String, T)>,
    word: &str,
    find: impl FnOnce() -> Option<T>,
) -> Option<T> {
    if let Some(found) = known.iter().find(|known| known.0 == word) {
        return Some(found.1);
    }
    let found = find()?;
    known.extend((known.len() < REMEMBERED).then(|| (word.into(), found)));
    Some(found)
}
