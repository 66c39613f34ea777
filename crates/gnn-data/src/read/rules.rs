//! How a file was read, so that later files are read alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::names::Role;
use super::options::{DateOrder, ReadOptions};
use crate::Error;
use crate::table::{Layout, NumberFormat};

/// The flags that a file was read with, and what was worked out from it. [`ReadOptions::like`] applies them to another file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadRules {
    /// Such as "comma-separated".
    pub(super) format: String,
    pub(super) delimiter: Option<String>,
    pub(super) encoding: Option<String>,
    pub(super) lists: bool,
    pub(super) header: Option<Vec<String>>,
    pub(super) width: usize,
    /// The position of the column that was taken for each role.
    pub(super) columns: BTreeMap<String, usize>,
    /// Whether `--columns` chose them.
    pub(super) by_position: bool,
    pub(super) number_format: Option<NumberFormat>,
    pub(super) date_order: Option<DateOrder>,
    /// Whether a status of `returned` is the usual end of a row.
    pub(super) loans: bool,
    pub(super) event_weights: Option<String>,
    pub(super) guests: Vec<String>,
    pub(super) min_rating: Option<f32>,
    pub(super) every_row: bool,
    pub(super) ordered: bool,
    /// The middle of the ratings' scale, if they have one.
    pub(crate) middle_rating: Option<f32>,
    pub(crate) has_times: bool,
}

impl ReadRules {
    /// Those that these options give, before the file is seen.
    pub(super) fn of(options: &ReadOptions) -> Self {
        Self {
            delimiter: options.delimiter.map(|delimiter| delimiter.to_string()),
            encoding: options.encoding.map(|encoding| encoding.to_string()),
            by_position: options.columns.is_some(),
            event_weights: options.event_weights.as_ref().map(ToString::to_string),
            guests: options.guests.clone(),
            min_rating: options.min_rating,
            every_row: options.every_row,
            ordered: options.ordered,
            ..Self::default()
        }
    }

    /// Whether the file was read with [`every_row`](ReadOptions::every_row).
    pub fn counts_every_row(&self) -> bool {
        self.every_row
    }

    pub(super) fn position_of(&self, role: Role) -> Option<usize> {
        self.columns.get(role.name()).copied()
    }

    pub(super) fn name_of(&self, role: Role) -> Option<&str> {
        self.header.as_ref()?.get(self.position_of(role)?).map(String::as_str)
    }

    /// Whether a file without a header, so many columns wide, has its columns where this one had them.
    pub(super) fn places_columns(&self, layout: &Layout, width: usize) -> bool {
        let fits =
            [Role::User, Role::Item].iter().all(|&role| self.position_of(role).is_some_and(|at| at < width));
        fits && (self.header_of_width(width).is_some()
            || (self.by_position && self.format == layout.describe()))
    }

    /// Its header, if a file that is so many columns wide may be the same export without one.
    pub(super) fn header_of_width(&self, width: usize) -> Option<&[String]> {
        self.header.as_deref().filter(|names| names.len() == width)
    }

    /// Takes from those of a later file what says which rows count, and what the first file left open.
    pub(crate) fn follow(&mut self, later: &Self) {
        if self.format.is_empty() {
            *self = Self {
                min_rating: self.min_rating,
                event_weights: self.event_weights.take(),
                ..later.clone()
            };
        }
        self.date_order = self.date_order.or(later.date_order);
        self.min_rating = later.min_rating.or(self.min_rating);
        self.event_weights = later.event_weights.clone().or(self.event_weights.take());
        self.every_row |= later.every_row;
        let new_guests = later.guests.iter().filter(|guest| !self.guests.contains(guest));
        self.guests.extend(Vec::from_iter(new_guests.cloned()));
    }

    /// Those that say which rows count and how much, under the names of their flags. A model shows them among its settings.
    pub fn settings(&self) -> Map<String, Value> {
        // By way of text, a rating keeps the digits that were given.
        let least = self.min_rating.and_then(|least| least.to_string().parse::<f64>().ok());
        let flags = [
            ("min_rating", least.map(Value::from)),
            ("event_weights", self.event_weights.clone().map(Value::from)),
            ("guest", (!self.guests.is_empty()).then(|| self.guests.clone().into())),
            ("every_row", self.every_row.then_some(true.into())),
            ("ordered", self.ordered.then_some(true.into())),
        ];
        flags.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
    }

    /// The rules of a model that has only those [`settings`](Self::settings).
    pub fn from_settings(settings: &Map<String, Value>, has_times: bool) -> Self {
        let guests = settings.get("guest").and_then(Value::as_array).into_iter().flatten();
        Self {
            min_rating: settings.get("min_rating").and_then(Value::as_f64).map(|least| least as f32),
            event_weights: settings.get("event_weights").and_then(Value::as_str).map(String::from),
            guests: guests.filter_map(Value::as_str).map(String::from).collect(),
            has_times,
            ..Self::default()
        }
    }
}

impl ReadOptions {
    /// Reads a file as an earlier one was read, apart from the options that are set. Its columns, its order of day and month and
    /// the scale of its ratings hold where the file has the same kind of layout.
    pub fn like(mut self, rules: &ReadRules) -> Result<Self, Error> {
        self.encoding = self.encoding.or(rules.encoding.as_deref().map(str::parse).transpose()?);
        self.date_order = self.date_order.or(rules.date_order);
        self.min_rating = self.min_rating.or(rules.min_rating.filter(|_| !self.every_row));
        if self.event_weights.is_none() {
            self.event_weights = rules.event_weights.as_deref().map(str::parse).transpose()?;
        }
        if self.guests.is_empty() {
            self.guests.clone_from(&rules.guests);
        }
        self.every_row |= rules.every_row;
        self.ordered |= rules.ordered;
        self.earlier = Some(rules.clone().into());
        Ok(self)
    }
}
