//! A synthetic shop.
//!
//! Items are numbered internally by falling popularity and dealt in turn to niches, each a style within a
//! category with a few brands. A user favours up to three niches and buys mostly from them.

mod habits;
mod words;

use std::convert::Infallible;
use std::fmt::Write;

use gnn_graph::{Random, Seed};
use jiff::Timestamp;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use self::habits::follow_habits;
use self::words::{BRANDS, CATEGORIES, FIRST_NAMES};
use crate::{Cell, Error, ItemTable, TableWriter};

const MAX_USERS: usize = 1_000_000_000;
const MAX_ITEMS: usize = 100_000_000;
/// 2023-01-01 at midnight, UTC.
const OPENING_TIME: i64 = 1_672_531_200;
const DAY: f64 = 86_400.0;
const OPEN_SECONDS: f64 = 731.0 * DAY;
/// The chance that a purchase comes from one of the user's niches.
const LOYALTY: f64 = 0.8;
/// Draws by taste that may hit an item already bought before any other item is taken.
const DRAWS: usize = 12;

/// A synthetic shop with long-tailed popularity and activity, and tastes that a model can learn.
///
/// The same sizes and seed give the same rows. They are made one at a time, in memory that grows only with
/// the number of items.
#[derive(Clone, Debug)]
pub struct Shop {
    users: usize,
    items: usize,
    interactions: usize,
    seed: Seed,
    /// Whether it has seasons, series and repeats. Otherwise the times are random.
    has_habits: bool,
}

#[derive(Clone, Copy)]
struct Bought {
    item: usize,
    rating: i64,
    /// Since the opening.
    seconds: f64,
}

struct Purchase<'a> {
    user: &'a str,
    item: &'a str,
    rating: i64,
    time: &'a str,
}

impl Shop {
    /// The columns that [`write_interactions`](Self::write_interactions) fills.
    pub const HEADER: [&'static str; 4] = ["user", "item", "rating", "time"];

    /// A shop with exactly this many distinct pairs. Every user has one, and so has every item if there are
    /// at least as many interactions as items.
    pub fn new(users: usize, items: usize, interactions: usize, seed: Seed) -> Result<Self, Error> {
        let pairs = users.saturating_mul(items);
        let (name, problem) = if !(1..=MAX_USERS).contains(&users) {
            ("users", format!("must be from 1 to {MAX_USERS}, not {users}"))
        } else if !(1..=MAX_ITEMS).contains(&items) {
            ("items", format!("must be from 1 to {MAX_ITEMS}, not {items}"))
        } else if !(users..=pairs).contains(&interactions) {
            let range = format!("{users} (one for each user) to {pairs} (every user with every item)");
            ("interactions", format!("must be from {range}, not {interactions}"))
        } else {
            return Ok(Self { users, items, interactions, seed, has_habits: false });
        };
        Err(Error::setting(name, problem))
    }

    /// Writes every interaction, user by user, to a table that has the columns of [`HEADER`](Self::HEADER).
    pub fn write_interactions(&self, table: &mut TableWriter) -> Result<(), Error> {
        self.for_each_purchase(|Purchase { user, item, rating, time }| {
            table.row(&[Cell::Text(user), Cell::Text(item), Cell::Integer(rating), Cell::Text(time)])
        })
    }

    /// Every item's `title`, `brand` and `category`, in the order of the ids.
    pub fn catalogue(&self) -> ItemTable {
        let mut item_of_number = vec![0; self.items];
        for (item, number) in self.item_numbers().into_iter().enumerate() {
            item_of_number[number as usize] = item;
        }
        let mut table = ItemTable::new(["title", "brand", "category"].map(String::from).into());
        let (niches, mut id) = (self.niches(), String::new());
        for (number, item) in item_of_number.into_iter().enumerate() {
            let (niche, rank) = (item % niches, item / niches);
            let category = &CATEGORIES[niche % CATEGORIES.len()];
            let style = category.styles[niche / CATEGORIES.len() % category.styles.len()];
            // Three brands and seven products share no factor, so 21 ranks pass before a name returns.
            let brand = BRANDS[(niche * 3 + rank % 3) % BRANDS.len()];
            let product = category.products[rank % category.products.len()];
            let title = match rank / (3 * category.products.len()) {
                0 => format!("{brand} {style} {product}"),
                edition => format!("{brand} {style} {product} {}", edition + 1),
            };
            set_id(&mut id, "sku", number);
            table.push(&id, &[&title, brand, category.name]).expect("item numbers are distinct");
        }
        table
    }

    /// The shop behind `@shop`.
    pub(crate) fn embedded() -> Self {
        Self { users: 2_000, items: 800, interactions: 40_000, seed: Seed::new(1), has_habits: true }
    }

    /// The interactions as a CSV file.
    pub(crate) fn to_text(&self) -> String {
        let mut text = Self::HEADER.join(",") + "\n";
        let Ok(()) = self.for_each_purchase(|Purchase { user, item, rating, time }| {
            let _ = writeln!(text, "{user},{item},{rating},{time}");
            Ok::<_, Infallible>(())
        });
        text
    }

    fn niches(&self) -> usize {
        (self.items.isqrt() * 6 / 7).max(1)
    }

    /// The number in each item's id, shuffled so that it says nothing about popularity or niche.
    fn item_numbers(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = (0..self.items as u32).collect();
        numbers.shuffle(&mut self.seed.named("item numbers").random());
        numbers
    }

    /// Each user's number of purchases: log-normal, from 1 to the number of items, with the exact total.
    fn activity(&self) -> impl Iterator<Item = usize> {
        let weights = || {
            let mut random = self.seed.named("activity").random();
            (0..self.users).map(move |_| (0.8 * random.sample::<f64, _>(StandardNormal)).exp())
        };
        let mut weight_left: f64 = weights().sum();
        let mut spare = self.interactions - self.users;
        let most = self.items - 1;
        weights().zip((0..self.users).rev()).map(move |(weight, users_left)| {
            let least = spare.saturating_sub(users_left.saturating_mul(most));
            let extra =
                ((spare as f64 * weight / weight_left).round() as usize).clamp(least, most.min(spare));
            spare -= extra;
            weight_left -= weight;
            1 + extra
        })
    }

    fn for_each_purchase<E>(&self, mut visit: impl FnMut(Purchase<'_>) -> Result<(), E>) -> Result<(), E> {
        let (numbers, niches, seed) = (self.item_numbers(), self.niches(), self.seed.named("purchases"));
        let mut last_buyer = vec![u32::MAX; self.items];
        let (mut user_id, mut item_id, mut time) = (String::new(), String::new(), String::new());
        let (mut rows, mut introduced, mut bought) = (0, 0, Vec::new());
        for (user, purchases) in self.activity().enumerate() {
            let random = &mut seed.at(user as u64).random();
            let favourites: [usize; 3] = std::array::from_fn(|_| long_tailed(niches, niches as f64, random));
            let joined = random.random::<f64>().powi(3) * 0.9;
            let mut any_item = random.random_range(0..self.items);
            set_id(&mut user_id, FIRST_NAMES[user % FIRST_NAMES.len()], user);

            // Every item is sold once at an even pace through the rows, so that none is missing.
            rows += purchases;
            let due = (rows as u128 * self.items.min(self.interactions) as u128) / self.interactions as u128;
            let mut introductions = std::mem::replace(&mut introduced, due as usize)..due as usize;
            for _ in 0..purchases {
                let is_new = |item: &usize| last_buyer[*item] != user as u32;
                let item = introductions
                    .next()
                    .or_else(|| (0..DRAWS).map(|_| self.draw(niches, favourites, random)).find(is_new))
                    .unwrap_or_else(|| {
                        while !is_new(&any_item) {
                            any_item = (any_item + 1) % self.items;
                        }
                        any_item
                    });
                last_buyer[item] = user as u32;

                let ratings =
                    if favourites.contains(&(item % niches)) { [3, 4, 4, 5, 5] } else { [1, 2, 3, 3, 4] };
                let seconds = (joined + (1.0 - joined) * random.random::<f64>()) * OPEN_SECONDS;
                bought.push(Bought { item, rating: ratings[random.random_range(0..ratings.len())], seconds });
            }
            if self.has_habits {
                follow_habits(&mut bought, niches, random);
            }
            for Bought { item, rating, seconds } in bought.drain(..) {
                let moment = Timestamp::from_second(OPENING_TIME + seconds as i64).unwrap_or_default();
                time.clear();
                let _ = write!(time, "{moment}");
                set_id(&mut item_id, "sku", numbers[item] as usize);
                visit(Purchase { user: &user_id, item: &item_id, rating, time: &time })?;
            }
        }
        Ok(())
    }

    fn draw(&self, niches: usize, favourites: [usize; 3], random: &mut Random) -> usize {
        if random.random_bool(LOYALTY) {
            let niche = favourites[long_tailed(favourites.len(), 0.5, random)];
            niche + niches * long_tailed((self.items - niche).div_ceil(niches), 1.5, random)
        } else {
            long_tailed(self.items, 5.0, random)
        }
    }
}

/// A rank below `count`, drawn with a chance near 1 / (rank + `flatness`).
fn long_tailed(count: usize, flatness: f64, random: &mut Random) -> usize {
    let rank = flatness * ((count as f64 / flatness + 1.0).powf(random.random()) - 1.0);
    (rank as usize).min(count - 1)
}

fn set_id(id: &mut String, prefix: &str, number: usize) {
    id.clear();
    let _ = write!(id, "{prefix}-{:04}", number + 1);
}
