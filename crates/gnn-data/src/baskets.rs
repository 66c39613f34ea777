use gnn_graph::Pattern;
use rayon::prelude::*;

use crate::Error;

/// An order's user, and the CRC-32 of its id, by which a later file's rows find it.
pub(crate) type OrderKey = (u32, u32);

/// The items of each order, and who placed it. An order belongs to one user, since some shops number each customer's orders
/// from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Baskets {
    items: Pattern,
    owners: Vec<u32>,
    codes: Vec<u32>,
}

impl Baskets {
    /// What stands before an order's id in that of its guest.
    pub const GUEST: &str = "guest:";

    /// From a row of items, a user and a code for each order.
    pub fn new(items: Pattern, owners: Vec<u32>, codes: Vec<u32>) -> Result<Self, Error> {
        if [owners.len(), codes.len()] == [items.rows(); 2] {
            Ok(Self { items, owners, codes })
        } else {
            Err(Error::Invalid("not every order has a user and a code".into()))
        }
    }

    /// 0 stands for no order, whose id is blank.
    pub(crate) fn code_of(id: &str) -> u32 {
        if id.is_empty() {
            return 0;
        }
        let mut code = flate2::Crc::new();
        code.update(id.as_bytes());
        code.sum().max(1)
    }

    /// Of orders' items, in any order and with any repeats; `None` without any.
    pub(crate) fn collect(columns: usize, mut lines: Vec<(OrderKey, u32)>) -> Option<Self> {
        lines.par_sort_unstable();
        let orders = lines.chunk_by(|one, other| one.0 == other.0);
        let (owners, codes): (Vec<_>, _) = orders.clone().map(|lines| lines[0].0).unzip();
        let pairs =
            (0..).zip(orders).flat_map(|(order, lines)| lines.iter().map(move |line| (order, line.1)));
        let items = Pattern::from_pairs((owners.len(), columns), pairs).expect("each item has an index");
        (!owners.is_empty()).then_some(Self { items, owners, codes })
    }

    /// Orders × items.
    pub fn items(&self) -> &Pattern {
        &self.items
    }

    /// Each order's user.
    pub fn owners(&self) -> &[u32] {
        &self.owners
    }

    /// Each order's code.
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = (OrderKey, u32)> {
        self.items
            .pairs()
            .map(|(order, item)| ((self.owners[order as usize], self.codes[order as usize]), item))
    }
}
