//! Rows of an order that do not name their user.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::options::ReadOptions;
use crate::Baskets;
use crate::interactions::{append, put};

/// The user of a guest's row, who is blank without an order.
#[inline]
pub(super) fn guest(user: &str, order: &str, options: &ReadOptions) -> Option<String> {
    let is_guest = user.is_empty() || options.guests.iter().any(|guest| guest == user);
    is_guest.then(|| if order.is_empty() { String::new() } else { format!("{}{order}", Baskets::GUEST) })
}

/// Who placed each order, since some shops name the customer in only one of its rows.
#[derive(Default)]
pub(super) struct Owners {
    /// For each row a hash of its order's id, wide enough to tell it from those of all users, or 0.
    orders: Vec<u64>,
    /// The rows whose user was blank, rising.
    unnamed: Vec<usize>,
}

impl Owners {
    #[inline]
    pub fn push(&mut self, row: usize, order: &str, is_unnamed: bool) {
        put(&mut self.orders, row, (!order.is_empty()).then(|| FixedState::default().hash_one(order)), 0);
        self.unnamed.extend(is_unnamed.then_some(row));
    }

    /// Adds rows that all name their user, of which the first is the row `at`.
    pub fn append(&mut self, at: usize, more: &Self) {
        append(&mut self.orders, at, &more.orders, 0);
    }

    /// Gives each unnamed row the user of its order, if that has just one. Says whether there was any such row.
    pub fn name_users(self, pairs: &mut [(u32, u32)]) -> bool {
        let mut owners: HashMap<u64, Vec<u32>> =
            self.unnamed.iter().map(|&row| (self.orders[row], Vec::new())).collect();
        for (row, order) in self.orders.iter().enumerate() {
            let user = pairs[row].0;
            if let Some(users) = owners.get_mut(order).filter(|users| users.len() < 2 && users[..] != [user])
                && self.unnamed.binary_search(&row).is_err()
            {
                users.push(user);
            }
        }
        let named = self.unnamed.iter().filter(|&&row| owners[&self.orders[row]].len() == 1);
        named.map(|&row| pairs[row].0 = owners[&self.orders[row]][0]).count() > 0
    }
}
