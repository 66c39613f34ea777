use gnn_graph::Csr;
use gnn_graph::memory::check_memory;
use gnn_graph::relations::strongest_product;
use gnn_recommend::NeighbourScorer;

use crate::Error;

/// A history is outsized past this many items and this many times the median. Such a one, a crawler's or a shared
/// account's, says nothing of which items go together, and would cost the square of its length.
const OUTSIZED: (usize, usize) = (4096, 8);

/// Item neighbours (Deshpande and Karypis, 2004). Time is the sum of the squares of the users' numbers of items, and
/// outsized histories take no part.
#[derive(Clone, Copy, Debug)]
pub struct ItemKnn {
    /// The nearest items that each scored item keeps.
    pub neighbours: usize,
    /// What is added to the cosine's denominator, which discounts rare items.
    pub shrink: f64,
    /// An item's cosines are divided by their sum to this power.
    pub balance: f64,
}

impl ItemKnn {
    /// The neighbours in these histories.
    pub fn fit(&self, history: &Csr) -> Result<NeighbourScorer, Error> {
        let shortened = Self::without_outsized(history);
        let by_user = shortened.as_ref().unwrap_or(history);
        let (by_item, items) = (by_user.transposed(), history.columns());
        let reach =
            |item| by_item.row(item).iter().map(|&user| by_user.span(user as usize).len()).sum::<usize>();
        let kept: usize = (0..items).map(|item| reach(item).min(self.neighbours).min(items)).sum();
        check_memory(24.0 * kept as f64, "lower --neighbors")?;
        let length = |item| by_item.row_entries(item).map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        let lengths = Vec::from_iter((0..items).map(length));

        // An item's own cosine would lead its list, so one more is kept and that one dropped.
        let cosine = |item: usize, other: u32, product: f32| match other as usize {
            other if other == item => f32::INFINITY,
            other => product / (lengths[item] * lengths[other] + self.shrink as f32),
        };
        let cosines = strongest_product(&by_item, by_user, self.neighbours + 1, cosine);
        let balanced = |item: usize| {
            let others = cosines.row_entries(item).filter(move |&(other, _)| other as usize != item);
            let factor = others.clone().map(|other| other.1).sum::<f32>().powf(-self.balance as f32);
            others.map(move |(other, cosine)| (other, factor * cosine))
        };
        let weights = Csr::from_rows(items, (0..items).map(balanced));
        drop(cosines);
        NeighbourScorer::new(history.clone(), weights.transposed()).map_err(super::of_scorer)
    }

    /// The histories with the outsized ones emptied; `None` if there are no such.
    fn without_outsized(history: &Csr) -> Option<Csr> {
        let length = |user| history.span(user).len();
        let mut lengths = Vec::from_iter((0..history.rows()).map(length).filter(|&length| length > 0));
        lengths.sort_unstable();
        let median = lengths.get(lengths.len().saturating_sub(1) / 2).unwrap_or(&0);
        let most = OUTSIZED.0.max(OUTSIZED.1 * median);
        let kept = |user| history.row_entries(user).take(if length(user) > most { 0 } else { most });
        (lengths.last() > Some(&most))
            .then(|| Csr::from_rows(history.columns(), (0..history.rows()).map(kept)))
    }
}
