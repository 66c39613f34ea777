use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::ReadRules;
use super::names::Role;
use crate::error::quoted;
use crate::{Delimiter, Encoding, Error, EventWeights};

/// How much a job needs an optional column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// The column is not read.
    Ignore,
    /// A row with an unclear value lacks that value, and a column of mostly such is dropped, with a note in the summary.
    #[default]
    IfClear,
    /// A missing column or an unclear value is an error.
    Required,
    /// The column may be missing, but an unclear value in it is an error.
    IfPresent,
}

impl Need {
    pub(super) fn is_strict(self) -> bool {
        matches!(self, Self::Required | Self::IfPresent)
    }
}

/// Whether `01/02/24` starts with the day, the month or the year. Parses from `dmy`, `mdy` or `ymd`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DateOrder {
    /// Day, month, year.
    #[serde(rename = "dmy")]
    DayFirst,
    /// Month, day, year.
    #[serde(rename = "mdy")]
    MonthFirst,
    /// Year, month, day.
    #[serde(rename = "ymd")]
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err(Error::Invalid(format!("{} is not a date order; choose dmy, mdy or ymd", quoted(text)))),
        }
    }
}

/// A file's columns in order, parsed from a list such as `user,item,_,time`, where `_` skips a column.
/// Columns after the last one listed are skipped too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Columns(pub(super) Vec<Option<Role>>);

impl FromStr for Columns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |problem: String| {
            Error::Invalid(format!(
                "{problem}; list user, item, rating, time, order, quantity, event, status, label or _ for each column, in order"
            ))
        };
        let mut roles = Vec::new();
        for name in text.split(',').map(str::trim) {
            let role = Role::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name));
            match role {
                None if name != "_" => return Err(invalid(format!("{} is not a column", quoted(name)))),
                Some(_) if roles.contains(&role) => return Err(invalid(format!("{name} is listed twice"))),
                _ => roles.push(role),
            }
        }
        match [Role::User, Role::Item].into_iter().find(|&role| !roles.contains(&Some(role))) {
            Some(role) => Err(invalid(format!("{} lacks the {}", quoted(text), role.name()))),
            None => Ok(Self(roles)),
        }
    }
}

/// How to read an interaction file. By default everything is worked out from the file.
///
/// ```
/// use gnn_data::{Need, ReadOptions};
///
/// let options = ReadOptions::default().user_column("Email").encoding("latin1".parse()?).times(Need::Required);
/// # Ok::<(), gnn_data::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct ReadOptions {
    pub(super) lists: bool,
    pub(super) columns: Option<Columns>,
    /// The header name given for each role.
    pub(super) names: [Option<String>; Role::ALL.len()],
    pub(super) delimiter: Option<Delimiter>,
    pub(super) header: Option<bool>,
    pub(super) encoding: Option<Encoding>,
    pub(super) min_rating: Option<f32>,
    pub(super) ratings: Need,
    pub(super) times: Need,
    pub(super) latest_times: bool,
    pub(super) date_order: Option<DateOrder>,
    pub(super) event_weights: Option<EventWeights>,
    pub(super) guests: Vec<String>,
    pub(super) ignores_orders: bool,
    pub(super) every_row: bool,
    pub(super) ordered: bool,
    pub(super) follows_earlier: bool,
    pub(super) as_format_1: bool,
    pub(super) earlier: Option<Box<ReadRules>>,
}

impl ReadOptions {
    /// Reads lines of the form `user item item ...`. Each item on a line counts as a row.
    pub fn lists(self, lists: bool) -> Self {
        Self { lists, ..self }
    }

    /// Takes the columns by position, whatever a header calls them.
    pub fn columns(self, columns: Columns) -> Self {
        Self { columns: Some(columns), ..self }
    }

    /// Takes users from the column with this name in the header.
    pub fn user_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::User, name.into())
    }

    /// Takes items from the column with this name in the header.
    pub fn item_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Item, name.into())
    }

    /// Takes ratings from the column with this name in the header.
    pub fn rating_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Rating, name.into())
    }

    /// Takes times from the column with this name in the header.
    pub fn time_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Time, name.into())
    }

    /// Takes orders from the column with this name in the header. An order without a user is a user of its own, `guest:ORDER`.
    pub fn order_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Order, name.into())
    }

    /// Takes quantities from the column with this name in the header. A negative one is a return, which cancels as much of
    /// that user's purchases of the item.
    pub fn quantity_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Quantity, name.into())
    }

    /// Takes the kind of each row, such as a view or a purchase, from the column with this name in the header.
    pub fn event_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Event, name.into())
    }

    /// Takes the status of each row's order from the column with this name in the header. A cancelled or failed one is no like.
    pub fn status_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Status, name.into())
    }

    /// Takes from the column with this name in the header whether the user took the item that was shown.
    pub fn label_column(self, name: impl Into<String>) -> Self {
        self.naming(Role::Label, name.into())
    }

    /// Counts every row but a return as a like, whatever its rating, label, status or event, as most papers do.
    pub fn every_row(self, every_row: bool) -> Self {
        Self { every_row, ..self }
    }

    /// Says that each user's rows are in order, the oldest first. That stands in for times if the file has none.
    pub fn ordered(self, ordered: bool) -> Self {
        Self { ordered, ..self }
    }

    /// Reads the rows that a checkpoint of format 1 has learnt from.
    pub fn as_format_1(self) -> Self {
        Self { as_format_1: true, every_row: true, ..self }
    }

    /// Sets what each kind of event weighs, which makes their column required.
    pub fn event_weights(self, weights: EventWeights) -> Self {
        Self { event_weights: Some(weights), ..self }
    }

    /// Takes this user id, such as `0`, for a guest.
    pub fn guest(mut self, id: impl Into<String>) -> Self {
        self.guests.push(id.into().trim().into());
        self
    }

    /// Says that the rows are to update a model. The file may then be without any like.
    pub fn follows_earlier(self, follows_earlier: bool) -> Self {
        Self { follows_earlier, ..self }
    }

    /// For rows that are questions, and so all count. A least rating that was given, and not remembered, still holds.
    pub(crate) fn without_values(self) -> Self {
        let earlier = self.earlier.as_ref().and_then(|rules| rules.min_rating);
        let min_rating = self.min_rating.filter(|&least| Some(least) != earlier);
        Self { ignores_orders: true, ratings: Need::Ignore, min_rating, ..self }
    }

    /// Sets what separates the fields.
    pub fn delimiter(self, delimiter: Delimiter) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Says whether the file has a header.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Sets the encoding of a file that has no byte-order mark and is not UTF-8.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }

    /// Takes ratings below this for dislikes, in place of those below the middle of their scale. That makes ratings required.
    pub fn min_rating(self, rating: f32) -> Self {
        Self { min_rating: Some(rating), ..self }
    }

    /// Says how much the job needs ratings.
    pub fn ratings(self, ratings: Need) -> Self {
        Self { ratings, ..self }
    }

    /// Says how much the job needs times.
    pub fn times(self, times: Need) -> Self {
        Self { times, ..self }
    }

    /// Gives a repeated pair its latest time, which is that of its rating, in place of its earliest. Predicting ratings needs
    /// this, or a split by time would learn from the future.
    pub fn latest_times(self, latest_times: bool) -> Self {
        Self { latest_times, ..self }
    }

    /// Settles the order of day and month, for a file whose dates do not.
    pub fn date_order(self, order: DateOrder) -> Self {
        Self { date_order: Some(order), ..self }
    }

    fn naming(mut self, role: Role, name: String) -> Self {
        self.names[role as usize] = Some(name);
        self
    }

    pub(super) fn need(&self, role: Role) -> Need {
        match role {
            Role::Rating if self.min_rating.is_none() => self.ratings,
            Role::Time if self.ordered && self.times == Need::Required => Need::IfPresent,
            Role::Time => self.times,
            Role::User | Role::Item | Role::Rating => Need::Required,
            _ if self.ignores_orders => Need::Ignore,
            Role::Status | Role::Label if self.every_row => Need::Ignore,
            _ if self.names[role as usize].is_some() => Need::Required,
            Role::Event
                if (self.follows_earlier || self.earlier.is_some()) && self.event_weights.is_some() =>
            {
                Need::IfPresent
            }
            Role::Event if self.event_weights.is_some() => Need::Required,
            // Ratings may be negative, whatever their column is called.
            _ if self.latest_times => Need::Ignore,
            _ => Need::IfClear,
        }
    }
}
