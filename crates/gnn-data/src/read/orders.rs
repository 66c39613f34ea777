//! What an export of orders has beside users and items: guests, quantities and events.

use super::events::{EventWeights, weight_of};
use super::ledger::Ledger;
use super::names::Role;
use super::options::ReadOptions;
use super::summary::ReadSummary;
use super::values::parse_finite;
use crate::Baskets;
use crate::error::{counted, listed, quoted};
use crate::table::Notation;

/// So many kinds of event are remembered, to spare a search for each row and to be listed.
const EVENTS: usize = 20;

/// The state of reading those columns.
pub(super) struct Orders<'a> {
    options: &'a ReadOptions,
    notation: Notation,
    has_events: bool,
    events: Vec<(String, f32)>,
    /// How many quantities are no numbers, and the first.
    unclear: Option<(usize, String)>,
    pub ledger: Ledger,
}

impl<'a> Orders<'a> {
    pub fn new(options: &'a ReadOptions, notation: Notation, has_events: bool) -> Self {
        let (events, ledger) = Default::default();
        Self { options, notation, has_events, events, unclear: None, ledger }
    }

    /// The user of a guest's row, who is blank without an order.
    pub fn guest(&self, user: &str, order: &str) -> Option<String> {
        let is_guest = user.is_empty() || self.options.guests.iter().any(|guest| guest == user);
        is_guest.then(|| if order.is_empty() { String::new() } else { format!("{}{order}", Baskets::GUEST) })
    }

    /// The row's quantity times its event's weight, and below 0 if either is. Fails with the column and its problem.
    pub fn amount(&mut self, quantity: &str, event: &str) -> Result<f32, (Role, String)> {
        // Logs of events give a view no quantity.
        let parsed = if quantity.is_empty() { Ok(1.0) } else { parse_finite(quantity, self.notation) };
        let number = match parsed {
            Ok(0.0) if self.has_events => 1.0,
            Ok(number) => number,
            Err(problem) if self.options.need(Role::Quantity).is_strict() => {
                return Err((Role::Quantity, problem));
            }
            Err(_) => {
                self.unclear.get_or_insert_with(|| (0, quantity.into())).0 += 1;
                1.0
            }
        };
        let weight = if self.has_events { self.weight(event)? } else { 1.0 };
        let size = (number * weight).abs().min(f32::MAX);
        Ok(if number < 0.0 || weight < 0.0 { -size } else { size })
    }

    fn weight(&mut self, event: &str) -> Result<f32, (Role, String)> {
        if let Some(known) = self.events.iter().find(|known| known.0 == event) {
            return Ok(known.1);
        }
        let problem = || {
            format!(
                "{} has no weight; add it to --event-weights, or *=0 to set all others aside",
                quoted(event)
            )
        };
        let weight =
            weight_of(event, self.options.event_weights.as_ref()).ok_or_else(|| (Role::Event, problem()))?;
        self.events.extend((self.events.len() < EVENTS).then(|| (event.into(), weight)));
        Ok(weight)
    }

    pub fn finish(self, summary: &mut ReadSummary) -> Ledger {
        let occurs =
            |name: &&str| *name == "*" || self.events.iter().any(|event| event.0.to_lowercase() == *name);
        let absent = Vec::from_iter(
            self.options.event_weights.iter().flat_map(EventWeights::names).filter(|name| !occurs(name)),
        );
        if self.has_events && !absent.is_empty() && self.events.len() < EVENTS {
            summary.notes.push(format!("no row has the event {}", listed(absent)));
        }
        if let Some((rows, first)) = self.unclear {
            summary.notes.push(format!(
                "a quantity that is no number, such as {}, counts as 1 in {}",
                quoted(&first),
                counted(rows, "row")
            ));
        }
        let likings = Vec::from_iter(self.events.iter().filter(|event| event.1 > 0.0).map(|event| &event.0));
        if likings.len() > 1 && self.options.event_weights.is_none() {
            summary
                .notes
                .push(format!("the events {} count alike, unless --event-weights is given", listed(likings)));
        }
        self.ledger
    }
}
