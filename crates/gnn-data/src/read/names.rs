//! The column names that headers use.
//!
//! A name has a rank for each job that it could do. The lowest rank in a header wins, so `product_id` is
//! preferred to `product_name`, and two names of the same rank are a question for the user.

use crate::interactions::RatingColumn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    User,
    Item,
    Rating,
    Time,
    Order,
    Quantity,
    Event,
    Status,
    Label,
}

const USERS: &str = "user customer cust client member visitor account reviewer buyer shopper subscriber person \
                     reader listener viewer player";
const ITEMS: &str = "item product prod article movie film book song track artist album business venue place game \
                     video anime recipe course content listing";
const ITEM_CODES: &str = "sku asin parentasin isbn ean upc gtin stockcode lineitemsku variantsku iid";
const ID_SUFFIXES: &str = "id ids no nr num number code key idx index uuid ref sku";
const ORDERS: &str = "order invoice transaction basket receipt checkout";
const EVENTS: &str = "order purchase invoice transaction event review rating created rated purchased ordered \
                      viewed watched played interaction unix unixreview";

impl Role {
    pub const ALL: [Self; 9] = {
        use Role::*;
        [User, Item, Rating, Time, Order, Quantity, Event, Status, Label]
    };
    /// Those of a file without a header, in order.
    pub const USUAL: [Self; 4] = [Self::User, Self::Item, Self::Rating, Self::Time];

    pub fn name(self) -> &'static str {
        ["user", "item", "rating", "time", "order", "quantity", "event", "status", "label"][self as usize]
    }

    pub fn rank(self, name: &str) -> Option<u8> {
        // Spares the search below for each number on a long line of a list.
        if !name.contains(char::is_alphabetic) {
            return None;
        }
        let name = &plain(name);
        let is_thing =
            |things| among(things, name) || joins(things, "s", name) || joins(things, ID_SUFFIXES, name);
        first_true(&match self {
            Self::User => [
                is_thing(USERS)
                    || among("uid email emailaddress username", name)
                    || joins(USERS, "email", name),
                joins(USERS, "name", name),
                among("source src from sourceid fromnodeid session sessionid", name),
                is_thing("household"),
            ],
            Self::Item => [
                is_thing(ITEMS) || among(ITEM_CODES, name),
                joins(ITEMS, "name title", name) || among("title lineitemname", name),
                among("target dst to targetid destination tonodeid friend friendid", name),
                false,
            ],
            Self::Rating => [
                among("rating ratings stars overall bookrating userrating starrating", name),
                among("star ratingvalue ratingscore reviewscore", name)
                    || joins("rating stars", "15 05 110 010 1to5 1to10 outof5 outof10", name)
                    || joins("review reviews my your customer given num", "rating stars star", name),
                among("score weight", name),
                among("plays playcount count quantity qty value", name),
            ],
            Self::Time => [
                among("timestamp datetime ts epoch timestampms", name),
                name == "date",
                joins(EVENTS, "at on date time timestamp datetime", name),
                name == "time",
            ],
            Self::Order => [
                joins("order", "id", name),
                joins(ORDERS, ID_SUFFIXES, name),
                among(ORDERS, name),
                joins("purchase sale sales salesorder cart ticket bill booking", ID_SUFFIXES, name)
                    || name.ends_with("orderid"),
            ],
            Self::Quantity => [
                among("quantity qty", name),
                joins("lineitem item product order ordered net", "quantity qty", name),
                joins("quantity qty", "ordered purchased sold refund", name) || name == "units",
                false,
            ],
            Self::Event => [
                joins("event action behavior behaviour interaction activity feedback", "type", name),
                among("event eventname action actionname behavior behaviour", name),
                among("type transactiontype kind feedback interaction activity reaction vote", name),
                false,
            ],
            Self::Status => [
                among("status state", name)
                    || joins(ORDERS, "status state", name)
                    || joins(
                        "financial payment fulfillment fulfilment line lineitem item orderitem orderline",
                        "status",
                        name,
                    )
                    || joins(
                        "delivery shipping shipment purchase sale booking return refund",
                        "status",
                        name,
                    ),
                false,
                false,
                false,
            ],
            Self::Label => [
                among(
                    "label click clicked like liked purchased bought converted conversion watched interacted",
                    name,
                ),
                false,
                false,
                false,
            ],
        })
    }
}

/// The rank of a user column's name for a group of people, which is the user only if nothing else is.
pub(super) const HOUSEHOLD: u8 = 3;

/// The rank of a time column's name that may also stand for durations.
pub(super) const VAGUE_TIME: u8 = 3;

/// The rank of an event column's name that is too vague to go by alone.
pub(super) const VAGUE_EVENT: u8 = 2;

/// What the numbers are in a column of ratings with this name.
pub(super) fn rating_column(name: &str) -> RatingColumn {
    match Role::Rating.rank(name) {
        Some(0 | 1) => RatingColumn::Stars,
        _ if plain(name) == "score" => RatingColumn::Unnamed,
        Some(_) => RatingColumn::Counts,
        None if ["rating", "stars"].iter().any(|word| plain(name).contains(word)) => RatingColumn::Stars,
        None if ["count", "plays", "clicks", "views", "time", "hours"]
            .iter()
            .any(|end| plain(name).ends_with(end)) =>
        {
            RatingColumn::Counts
        }
        None => RatingColumn::Unnamed,
    }
}

/// The rank of a name as the id in a table about items, where `artist` beside `id` is only an attribute.
pub(super) fn item_id_rank(name: &str) -> Option<u8> {
    let name = &plain(name);
    first_true(&[
        among("item itemid", name),
        name == "id" || joins(ITEMS, ID_SUFFIXES, name) || among(ITEM_CODES, name),
        among(ITEMS, name),
    ])
}

/// The same in a table of users, where any name of an id will do.
pub(super) fn user_id_rank(name: &str) -> Option<u8> {
    let is_user = Role::User.rank(name) == Some(0);
    first_true(&[
        among("user userid", &plain(name)),
        plain(name) == "id" || (is_user && is_code_name(name)),
        is_user,
        is_code_name(name),
    ])
}

/// Whether the last word of a name says that its values only identify something, as in `brand_id` or `imageURL`.
pub(crate) fn is_code_name(name: &str) -> bool {
    let words = heck::AsSnakeCase(name).to_string();
    let last = words.rsplit('_').next().unwrap_or_default();
    among("id ids no nr code key uuid guid ref url link image handle slug zip postcode barcode phone", last)
        || among(ITEM_CODES, last)
}

pub(super) fn title_rank(name: &str) -> Option<u8> {
    let name = &plain(name);
    first_true(&[name == "title", name == "name", joins(ITEMS, "name title", name), is_description(name)])
}

/// Such a column stands in for titles only where there are none.
pub(crate) fn is_description(name: &str) -> bool {
    plain(name) == "description"
}

/// The column of an item table that holds titles.
pub(crate) fn title_column(names: &[String]) -> Option<usize> {
    best_ranked(names.iter().map(|name| title_rank(name))).first().copied()
}

/// The positions that share the lowest rank.
pub(super) fn best_ranked(ranks: impl Iterator<Item = Option<u8>>) -> Vec<usize> {
    let ranks: Vec<_> = ranks.collect();
    let best = ranks.iter().flatten().min().copied();
    (0..ranks.len()).filter(|&at| best.is_some() && ranks[at] == best).collect()
}

/// A name without case, punctuation or the type in RecBole's `user_id:token`.
pub(super) fn plain(name: &str) -> String {
    let name = name.strip_suffix(":token").or(name.strip_suffix(":float")).unwrap_or(name);
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

pub(super) fn joins(stems: &str, suffixes: &str, name: &str) -> bool {
    stems.split(' ').any(|stem| name.strip_prefix(stem).is_some_and(|suffix| among(suffixes, suffix)))
}

pub(super) fn first_true(tests: &[bool]) -> Option<u8> {
    tests.iter().position(|&passed| passed).map(|rank| rank as u8)
}
