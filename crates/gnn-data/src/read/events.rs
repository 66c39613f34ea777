//! What the words in a column of events or statuses say of a row.

use std::fmt;
use std::str::FromStr;

use heck::ToSnakeCase;

use super::names::{among, plain};
use crate::Error;
use crate::error::quoted;
use crate::interactions::Kind;

const RETURNS: &str = "return returned refund refunded cancel cancelled canceled cancellation ordercancelled \
                       ordercanceled cancelorder orderrefunded orderreturned void voided chargeback";
const DISLIKES: &str = "dislike disliked dislikes thumbsdown thumbdown downvote downvoted down notinterested hide hidden \
                        block blocked hate hated negative swipeleft";
const UNDOINGS: &str = "removefromcart removedfromcart removecart cartremove cartremoved removefrombasket removefrombag \
                        deletefromcart productremoved remove removed unlike unliked unfavorite unfavourite unfav unsave \
                        unstar unfollow unsubscribe removefromwishlist wishlistremove removefavorite";
const INTENTS: &str = "cart addtocart addedtocart addcart cartadd addtobasket addtobag productadded like liked favorite \
                       favourite fav save star follow subscribe wishlist addtowishlist wishlistadd addfavorite";
const VIEWS: &str = "view viewed pageview pv viewitem productview productviewed detail detailview click clicked read \
                     open visit play watch listen";
const IMPRESSIONS: &str = "impression impressions shown served exposure exposed noclick notclicked skip skipped \
                           ignore ignored dismiss dismissed";
const FAILURES: &str = "failed failure paymentfailed declined rejected fraud unavailable trash";

/// What each kind of event weighs, parsed from a list such as `view=1,cart=3,purchase=5`.
///
/// Letter case plays no part, and `*` stands for all other events. The weight 0 sets a row aside. A negative one makes it a
/// dislike or, if its name does not say that, a return.
#[derive(Clone, Debug, PartialEq)]
pub struct EventWeights(Vec<(String, f32)>);

impl FromStr for EventWeights {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut weights = Self(Vec::new());
        for part in text.split(',') {
            let pair = part.rsplit_once('=').and_then(|(event, weight)| {
                Some((event.trim().to_lowercase(), weight.trim().parse::<f32>().ok()?))
            });
            let Some((event, weight)) = pair.filter(|(_, weight)| weight.abs() <= 1e6) else {
                return Err(Error::Invalid(format!(
                    "{} is not EVENT=WEIGHT, as in view=1,cart=3,purchase=5, with a weight within ±1e6",
                    quoted(part)
                )));
            };
            if weights.0.iter().any(|known| known.0 == event) {
                return Err(Error::Invalid(format!("the event {} has two weights", quoted(&event))));
            }
            weights.0.push((event, weight));
        }
        Ok(weights)
    }
}

impl EventWeights {
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(event, _)| &**event)
    }
}

impl fmt::Display for EventWeights {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .pad(&Vec::from_iter(self.0.iter().map(|(event, weight)| format!("{event}={weight}"))).join(","))
    }
}

/// What an event makes of its row.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    Counts(Kind, f32),
    /// The item was shown and not taken.
    Impression,
    Weightless,
}

/// The usual meaning of an event, if its name is a known one.
fn usual_effect(event: &str) -> Option<Effect> {
    let name = plain(event);
    let kinds = [
        (RETURNS, Kind::Return),
        (DISLIKES, Kind::Dislike),
        (UNDOINGS, Kind::Undo),
        (INTENTS, Kind::Intent),
        (VIEWS, Kind::View),
    ];
    let kind = kinds.into_iter().find(|(words, _)| among(words, &name));
    kind.map(|(_, kind)| Effect::Counts(kind, 1.0))
        .or(among(IMPRESSIONS, &name).then_some(Effect::Impression))
        .or_else(|| effect_by_words(event))
}

/// What one word of a longer name says, as in `ItemReturned` or `Canceled (refund)`, unless another word takes it back.
fn effect_by_words(name: &str) -> Option<Effect> {
    let name = name.to_snake_case();
    let has = |words| name.split(|letter: char| !letter.is_alphabetic()).any(|word| among(words, word));
    let counts = |kind| Effect::Counts(kind, 1.0);
    let effects = [
        (
            "return returned refund refunded cancel cancelled canceled cancellation voided",
            counts(Kind::Return),
        ),
        ("failed declined denied rejected reversed", counts(Kind::Cancelled)),
        ("dislike disliked hide", counts(Kind::Dislike)),
        ("remove removed delete deleted", counts(Kind::Undo)),
        ("impression impressions shown", Effect::Impression),
    ];
    let mut found = effects.into_iter().filter(|(words, _)| has(words));
    // A dislike that is removed is neither, and nor is a refund that is denied.
    let only = found.next().filter(|_| found.next().is_none());
    let is_qualified =
        has("not no non never partial partially partly part undo visit view viewed click clicked");
    only.filter(|_| !is_qualified).map(|(_, effect)| effect)
}

pub(super) fn is_known_event(event: &str) -> bool {
    usual_effect(event).is_some()
}

/// `None` if the `given` weights leave the event open. A return without a weight undoes the weightiest event.
pub(super) fn effect_of(event: &str, given: Option<&EventWeights>, every_row: bool) -> Option<Effect> {
    let is_return = among("return returned refund refunded", &event.to_lowercase());
    let usual =
        usual_effect(event).filter(|_| is_return || !every_row).unwrap_or(Effect::Counts(Kind::Like, 1.0));
    let Some(EventWeights(given)) = given else { return Some(usual) };
    let find = |name: &str| given.iter().find(|known| known.0 == name).map(|known| known.1);
    let liking = match usual {
        Effect::Counts(kind, _) if kind.is_positive() => Some(kind),
        _ => None,
    };
    let weight = match (find(&event.to_lowercase()), usual) {
        (Some(weight), _) => weight,
        (None, Effect::Counts(Kind::Return, _)) => -given.iter().map(|known| known.1).fold(0.0, f32::max),
        (None, _) if liking.is_none() => return Some(usual),
        (None, _) => find("*")?,
    };
    Some(match usual {
        _ if weight == 0.0 => Effect::Weightless,
        _ if weight > 0.0 => Effect::Counts(liking.unwrap_or(Kind::Like), weight),
        _ if every_row => Effect::Counts(Kind::Return, -weight),
        Effect::Counts(kind, _) if liking.is_none() => Effect::Counts(kind, -weight),
        _ => Effect::Counts(Kind::Against, -weight),
    })
}

/// Whether an order with this status did not go through, or came back.
pub(super) fn is_cancelled(status: &str) -> bool {
    let name = plain(status);
    // WooCommerce writes `wc-cancelled`.
    let name = name.strip_prefix("wc").unwrap_or(&name);
    among(RETURNS, name)
        || among(FAILURES, name)
        || matches!(effect_by_words(status), Some(Effect::Counts(Kind::Return | Kind::Cancelled, _)))
        || ["cancelledby", "canceledby"].iter().any(|by| name.starts_with(by))
}

/// Whether a cell says yes or holds a date. Databases write `NaT` or a year such as 0000 where there is none.
pub(super) fn is_marked(cell: &str) -> bool {
    let is_placeholder =
        ["0000", "0001", "1900-01-01", "1970-01-01", "9999"].iter().any(|start| cell.starts_with(start));
    truth_of(cell).unwrap_or_else(|| cell.contains(|letter: char| letter.is_ascii_digit()) && !is_placeholder)
}

/// What a cell of a column of yes and no says; `None` if it is neither.
pub(super) fn truth_of(cell: &str) -> Option<bool> {
    let is_among = |words: &str| words.split(' ').any(|word| word.eq_ignore_ascii_case(cell));
    match cell.parse::<f64>() {
        Ok(number) => (!number.is_nan()).then_some(number > 0.0),
        Err(_) if is_among("true t yes y like liked up positive") => Some(true),
        Err(_) => is_among("false f no n dislike disliked down negative").then_some(false),
    }
}
