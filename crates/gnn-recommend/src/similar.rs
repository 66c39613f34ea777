//! Items and users like a given one, and items that go with it.

use gnn_graph::relations::{ITEMS, USERS};
use gnn_graph::{Item, User};
use gnn_kernels::normalise_rows;

use crate::error::require_id;
use crate::ranking::{best_items, best_of};
use crate::{DotProduct, Error, Filter, List, Model, Recommender, Scorer, Table};

/// Added to the other item's orders, so that one chance meeting with a rare item does not lead the list.
const SHRINK: f32 = 10.0;

impl Model {
    /// The `k` other items whose vectors have the largest cosine with this one's. A model that ranks by distance gives
    /// minus that, and one of neighbours their weights.
    pub fn similar_items(&self, item: Item, k: usize) -> Result<List, Error> {
        self.similar_items_among(item, k, &Filter::new())
    }

    /// The same among the items that a filter allows.
    pub fn similar_items_among(&self, item: Item, k: usize, filter: &Filter) -> Result<List, Error> {
        Ok(self.similar_to_each(&[item], k, filter)?.concat())
    }

    /// The same for many items, which share a pass over the others.
    pub(crate) fn similar_to_each(
        &self,
        items: &[Item],
        k: usize,
        filter: &Filter,
    ) -> Result<Vec<List>, Error> {
        if let Some(weights) = self.dominant_part().neighbours() {
            let list = |&item: &Item| {
                let is_listed = self.others_of(item, filter)?;
                Ok(best_of(weights.row_entries(item.index()).filter(|entry| is_listed(entry.0)), k))
            };
            return items.iter().map(list).collect();
        }
        let rows = Vec::from_iter(items.iter().map(|item| item.0));
        let nearest = self.nearest(ITEMS, &rows, k, &filter.excluded(self.items.len()))?;
        Ok(nearest.into_iter().map(|list| best_of(list, k)).collect())
    }

    /// Likewise, the `k` other users whose vectors are most like this one's.
    pub fn similar_users(&self, user: User, k: usize) -> Result<Vec<(User, f32)>, Error> {
        self.require_likes(user)?;
        let nearest = self.nearest(USERS, &[user.0], k, &[])?.concat();
        Ok(nearest.into_iter().map(|(user, cosine)| (User(user), cosine)).collect())
    }

    /// At most `k` items that share orders with this one, by n / √(a · (b + 10)) for n shared orders, a of this item and b
    /// of the other. Without [orders](Self::orders), all items of a user count as one.
    pub fn bought_together(&self, item: Item, k: usize, filter: &Filter) -> Result<List, Error> {
        let (is_listed, [baskets, of_items]) = (self.others_of(item, filter)?, self.baskets_both_ways());
        let mut shared = vec![0_u32; baskets.columns()];
        for &basket in of_items.row(item.index()) {
            baskets.row(basket as usize).iter().for_each(|&other| shared[other as usize] += 1);
        }
        let orders = |item: usize| of_items.row(item).len() as f32;
        let score =
            |other: usize| shared[other] as f32 / (orders(item.index()) * (orders(other) + SHRINK)).sqrt();
        let others = (0..shared.len()).filter(|&other| shared[other] > 0 && is_listed(other as u32));
        Ok(best_of(others.map(|other| (other as u32, score(other))), k))
    }

    /// Whether an item may stand in this one's list.
    fn others_of(&self, item: Item, filter: &Filter) -> Result<impl Fn(u32) -> bool, Error> {
        require_id(item.index(), self.items.len())?;
        let excluded = filter.excluded(self.items.len());
        Ok(move |other: u32| {
            other != item.0 && excluded.get(other as usize) != Some(&true) && self.knows_item(Item(other))
        })
    }

    fn nearest(
        &self,
        side: usize,
        rows: &[u32],
        k: usize,
        excluded: &[bool],
    ) -> Result<Vec<Vec<(u32, f32)>>, Error> {
        let alike = self.alike(side)?;
        rows.iter().try_for_each(|&row| require_id(row as usize, alike.items()))?;
        let others = |(&row, list): (&u32, List)| {
            let own = square(alike.item_vectors().row(row as usize));
            let similarity =
                |score: f32| if self.is_by_distance() { -(own - 2.0 * score).max(0.0).sqrt() } else { score };
            let others = list.into_iter().filter(|(other, _)| other.0 != row).take(k);
            others.map(|(other, score)| (other.0, similarity(score))).collect()
        };
        let queries = Vec::from_iter(rows.iter().copied().map(User));
        Ok(rows
            .iter()
            .zip(best_items(alike, None, &queries, k.saturating_add(1), excluded))
            .map(others)
            .collect())
    }

    /// A recommender of one side's rows to each other.
    fn alike(&self, side: usize) -> Result<&DotProduct, Error> {
        if let Some(alike) = self.alike[side].get() {
            return Ok(alike);
        }
        let tables = self.dominant_part().tables();
        let vectors = tables.map(|tables| [tables.user_vectors(), tables.item_vectors()][side]);
        let vectors = vectors.filter(|vectors| vectors.width() > 0);
        let mut vectors = vectors.ok_or_else(|| Error::NoVectors(self.name.clone()))?.clone();
        let is_known =
            |row| if side == USERS { self.knows_user(User(row)) } else { self.knows_item(Item(row)) };
        let bias = |row: usize| match is_known(row as u32) {
            false => f32::NEG_INFINITY,
            true if self.is_by_distance() => -square(vectors.row(row)) / 2.0,
            true => 0.0,
        };
        let bias = Vec::from_iter((0..vectors.rows()).map(bias));
        if !self.is_by_distance() {
            let mut units = vectors.values().to_vec();
            normalise_rows(&mut units, vectors.width());
            vectors = Table::new(units, vectors.rows(), vectors.width())?;
        }
        Ok(self.alike[side].keep(DotProduct::new(vectors.clone(), vectors, bias)?))
    }

    /// The part that tells what is similar: of a blend, the weightiest that knows new items, or else that has vectors.
    pub(crate) fn dominant_part(&self) -> &Scorer {
        let fitness = |at: usize, part: &Scorer| {
            (self.content_map(at).is_some(), part.tables().is_some_and(DotProduct::has_vectors))
        };
        let parts = self
            .scorer
            .parts()
            .into_iter()
            .enumerate()
            .map(|(at, (part, weight))| (fitness(at, part), weight, part));
        let best = parts.rev().max_by(|one, other| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
        best.expect("a blend has a part").2
    }

    fn is_by_distance(&self) -> bool {
        self.dominant_part().ranks_by_distance()
    }
}

fn square(vector: &[f32]) -> f32 {
    vector.iter().map(|value| value * value).sum()
}
