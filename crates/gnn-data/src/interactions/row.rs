//! One row of a user's history, as it was read.

/// What a row says of its item. The numbers are stored in model files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// A purchase, a rating, or any row that says nothing else.
    #[default]
    Like = 0,
    /// A view or a click, which is too weak to lift a dislike.
    View = 1,
    /// A like that an [`Undo`](Self::Undo) takes back, such as putting the item in a cart.
    Intent = 2,
    /// Takes its amount off the latest purchases.
    Return = 3,
    /// A line of an order that did not go through.
    Cancelled = 4,
    Undo = 5,
    Dislike = 6,
    /// An unknown event with a negative weight: a return, which also hides the item if nothing of it is left.
    Against = 7,
    /// A share of the sum of some rows, where only that sum was kept.
    Total = 8,
    /// Says only that an order had the item, beside the [`Total`](Self::Total) that has its amount.
    Listed = 9,
}

impl Kind {
    const ALL: [Self; 10] = {
        use Kind::*;
        [Like, View, Intent, Return, Cancelled, Undo, Dislike, Against, Total, Listed]
    };

    pub fn from_number(number: u8) -> Option<Self> {
        Self::ALL.get(usize::from(number)).copied()
    }

    /// Whether the row is a like, unless its rating says otherwise.
    pub fn is_positive(self) -> bool {
        matches!(self, Self::Like | Self::View | Self::Intent | Self::Total)
    }

    pub fn is_return(self) -> bool {
        matches!(self, Self::Return | Self::Against)
    }
}

/// A time in Unix seconds, at the full precision of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Moment {
    pub seconds: i64,
    pub nanos: u32,
}

impl Moment {
    /// That of a row without a time, which comes before all others.
    pub const NONE: Self = Self::at(i64::MIN);

    pub const fn at(seconds: i64) -> Self {
        Self { seconds, nanos: 0 }
    }

    pub fn is_known(self) -> bool {
        self != Self::NONE
    }

    pub fn day(self) -> i64 {
        self.seconds.div_euclid(86_400)
    }

    /// Whether it is more than a date.
    pub fn has_time_of_day(self) -> bool {
        self.is_known() && (self.seconds % 86_400 != 0 || self.nanos != 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    pub item: u32,
    pub time: Moment,
    /// The code of its order, or 0.
    pub order: u32,
    pub rating: Option<f32>,
    /// Its quantity times its event's weight, without a sign.
    pub amount: f32,
    pub kind: Kind,
}

impl Row {
    /// A like that has nothing but its item.
    pub const fn of(item: u32) -> Self {
        Self { item, time: Moment::NONE, order: 0, rating: None, amount: 1.0, kind: Kind::Like }
    }
}

/// Sorts a user's rows by time or, if the data has no times, by item. Ties keep their order.
pub(crate) fn sort_history(rows: &mut [Row], is_timed: bool) {
    if is_timed {
        rows.sort_by_key(|row| row.time);
    } else {
        rows.sort_by_key(|row| row.item);
    }
}
