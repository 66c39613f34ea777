//! Users' events in their order, as a sequence model reads them.

use gnn_data::Interactions;
use gnn_graph::{Item, User};

/// An item, and how long after the event before it came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// The item's index.
    pub item: u32,
    /// The number of binary digits of the seconds, below [`GAPS`](Self::GAPS). A first event has none, nor has one without a time.
    pub gap: Option<u8>,
}

impl Event {
    /// The number of different gaps. The last is that of over 17 years.
    pub const GAPS: usize = 31;

    /// Those of a [sequence](Interactions::sequence).
    pub fn all(sequence: &[(Item, Option<i64>)]) -> impl Iterator<Item = Self> {
        let before = std::iter::once(None).chain(sequence.iter().map(|event| event.1));
        sequence.iter().zip(before).map(|(&(Item(item), time), before)| {
            let digits =
                time.zip(before).map(|(time, before)| 64 - time.abs_diff(before).leading_zeros() as u8);
            Self { item, gap: digits.map(|digits| digits.min(Self::GAPS as u8 - 1)) }
        })
    }
}

/// Sequences of events, one after another without padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sequences {
    offsets: Vec<usize>,
    events: Vec<Event>,
}

impl<S: IntoIterator<Item = Event>> FromIterator<S> for Sequences {
    fn from_iter<I: IntoIterator<Item = S>>(sequences: I) -> Self {
        let (mut offsets, mut events) = (vec![0], Vec::new());
        for sequence in sequences {
            events.extend(sequence);
            offsets.push(events.len());
        }
        Self { offsets, events }
    }
}

impl Sequences {
    /// Each user's likes with their repeats, the oldest first.
    pub fn of(rows: &Interactions) -> Self {
        let of_user = |user| Vec::from_iter(Event::all(&rows.sequence(User(user))));
        (0..rows.pattern().rows() as u32).map(of_user).collect()
    }

    /// Each sequence.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[Event]> {
        self.offsets.windows(2).map(|ends| &self.events[ends[0]..ends[1]])
    }

    /// The events of all sequences.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Where each sequence starts among those, and where the last one ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The number of events that follow another.
    pub fn transitions(&self) -> usize {
        self.iter().map(|events| events.len().saturating_sub(1)).sum()
    }
}
