use std::fmt;

use serde::Serialize;

use crate::Error;
use crate::error::{counted, one_line};

/// What was read and how. Displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ReadSummary {
    pub(crate) source: String,
    pub(crate) format: String,
    pub(crate) columns: TakenColumns,
    pub(crate) rows: usize,
    pub(crate) users: usize,
    pub(crate) items: usize,
    pub(crate) interactions: usize,
    pub(crate) duplicates: usize,
    pub(crate) set_aside: SetAside,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct TakenColumns {
    pub user: Option<String>,
    pub item: Option<String>,
    pub rating: Option<String>,
    pub time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quantity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

/// The number of rows not kept, for each reason.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct SetAside {
    pub blank_id: usize,
    pub below_min_rating: usize,
    pub unrated: usize,
    pub no_items: usize,
    pub repeated_header: usize,
    pub returns: usize,
    pub returned: usize,
    pub weightless: usize,
    pub rated_low: usize,
    pub disliked: usize,
    pub cancelled: usize,
    pub not_taken: usize,
}

impl SetAside {
    pub fn add(&mut self, more: Self) {
        self.counters().into_iter().zip(more.reasons()).for_each(|((sum, _), (rows, _))| *sum += rows);
    }

    fn reasons(mut self) -> [(usize, &'static str); 12] {
        self.counters().map(|(rows, why)| (*rows, why))
    }

    fn counters(&mut self) -> [(&mut usize, &'static str); 12] {
        [
            (&mut self.blank_id, "with a blank user or item"),
            (&mut self.below_min_rating, "rated below `min_rating`"),
            (&mut self.unrated, "without a rating"),
            (&mut self.no_items, "with a user and no items"),
            (&mut self.repeated_header, "repeating the header"),
            (&mut self.returns, "of returns"),
            (&mut self.returned, "returned in full or taken back"),
            (&mut self.weightless, "with a quantity or weight of 0"),
            (&mut self.rated_low, "rated below the middle of the scale"),
            (&mut self.disliked, "of dislikes"),
            (&mut self.cancelled, "cancelled or undone"),
            (&mut self.not_taken, "shown and not taken"),
        ]
    }
}

impl fmt::Display for SetAside {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reasons = self.reasons().into_iter().filter(|&(rows, _)| rows > 0);
        let reasons: Vec<_> = reasons.map(|(rows, why)| format!("{} {why}", counted(rows, "row"))).collect();
        write!(formatter, "set aside {}", reasons.join(", "))
    }
}

impl ReadSummary {
    /// The file's name.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub(crate) fn new(source: impl Into<String>, format: impl Into<String>) -> Self {
        Self { source: source.into(), format: format.into(), ..Self::default() }
    }

    /// Fails, with what became of the rows, unless the file `has_rows` to use.
    pub(crate) fn require_rows(&self, has_rows: bool) -> Result<(), Error> {
        let SetAside { rated_low, disliked, cancelled, not_taken, .. } = self.set_aside;
        let remedy = if rated_low + disliked + cancelled + not_taken > 0 {
            "; `every_row` counts them all"
        } else {
            ""
        };
        match self.set_aside() {
            _ if has_rows => Ok(()),
            0 => Err(Error::in_file(&self.source, "there are no rows of data")),
            _ => Err(Error::in_file(
                &self.source,
                format!("there are no usable rows: {}{remedy}", self.set_aside),
            )),
        }
    }

    /// The number of rows of data: the distinct pairs, the duplicates and the rows set aside.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of rows that repeated an earlier pair and were merged into it.
    pub fn duplicates(&self) -> usize {
        self.duplicates
    }

    /// The number of rows that are no likes: those with a blank id or a low rating, lists without items, repeats of the header,
    /// dislikes, impressions, cancelled orders, returns and what they take back.
    pub fn set_aside(&self) -> usize {
        self.set_aside.reasons().iter().map(|(rows, _)| rows).sum()
    }
}

impl fmt::Display for ReadSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}", one_line(&self.source), self.format)?;
        let TakenColumns { user, item, rating, time, order, quantity, event, status, label } = &self.columns;
        let of_orders = [
            (", order", order),
            (", quantity", quantity),
            (", event", event),
            (", status", status),
            (", label", label),
        ];
        for (lead, column) in [("; user", user), (", item", item), (", rating", rating), (", time", time)]
            .into_iter()
            .chain(of_orders)
        {
            if let Some(column) = column {
                write!(formatter, "{lead} = {}", one_line(column))?;
            }
        }
        let counts =
            [(self.rows, "row"), (self.users, "user"), (self.items, "item"), (self.duplicates, "duplicate")];
        write!(formatter, "): {} merged", counts.map(|(count, noun)| counted(count, noun)).join(", "))?;
        if self.set_aside() > 0 {
            write!(formatter, "; {}", self.set_aside)?;
        }
        self.notes.iter().try_for_each(|note| write!(formatter, "; {note}"))
    }
}
