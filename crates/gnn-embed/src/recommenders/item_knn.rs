//! Item-based nearest neighbours.

use std::borrow::Cow;
use std::time::Instant;

use gnn_graph::Csr;
use gnn_graph::memory::check_memory;
use gnn_graph::relations::strongest_product;
use gnn_recommend::{Error, Estimator, Hyperparameter, NeighbourScorer, Scorer, TrainingData, Values};

use super::{lengths, only_rows, without_outsized};

/// Under a budget, one item in so many shows the pace.
const TIMED: usize = 32;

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

impl Estimator for ItemKnn {
    const NAME: &str = "itemknn";
    const SUMMARY: &str = "the nearest items of a user's own";
    const HYPERPARAMETERS: &[Hyperparameter] = &[
        Hyperparameter::validated("balance", 0.0..=1.0, &[0.0, 0.25, 0.5, 0.75, 1.0], |_, _| 2),
        Hyperparameter::validated(
            "neighbors",
            1.0..=1e5,
            &[12.0, 25.0, 50.0, 100.0, 200.0, 400.0, 800.0],
            |_, _| 3,
        ),
        Hyperparameter::validated("shrink", 0.0..=1e9, &[0.0, 5.0, 20.0, 80.0, 320.0], |_, _| 1),
    ];

    fn new(values: &Values) -> Self {
        Self {
            neighbours: values["neighbors"] as usize,
            shrink: values["shrink"],
            balance: values["balance"],
        }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let (history, by_user) = (&data.weights, &*self.affordable_histories(data)?);
        let (by_item, items) = (by_user.transposed(), history.columns());
        let reach =
            |item| by_item.row(item).iter().map(|&user| by_user.span(user as usize).len()).sum::<usize>();
        let kept: usize = (0..items).map(|item| reach(item).min(self.neighbours).min(items)).sum();
        check_memory(24.0 * kept as f64, "lower `neighbors`")?;
        let lengths = lengths(&by_item);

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
        let weights = Csr::from_fn((items, items), balanced);
        drop(cosines);
        Ok(NeighbourScorer::new(history.clone(), weights.transposed())?.into())
    }
}

impl ItemKnn {
    /// The histories that the fit has time for. The longest cost most and say least, so they go first; the shorter half always stays.
    fn affordable_histories<'a>(&self, data: &'a TrainingData) -> Result<Cow<'a, Csr>, Error> {
        let (began, all) = (Instant::now(), without_outsized(&data.weights));
        if data.seconds_allowed.is_infinite() {
            return Ok(all);
        }
        let (sample, timing) = (only_rows(&all.transposed(), |item| item % TIMED == 0), Instant::now());
        strongest_product(&sample, &all, self.neighbours + 1, |_, _, product| product);
        let timed_work: usize = sample.indices().iter().map(|&user| all.span(user as usize).len()).sum();
        let pace = timing.elapsed().as_secs_f64() / timed_work.max(1) as f64;
        // The fit repeats the preparation above, and transposes its result.
        let (mut seconds, length) =
            (3.0 * began.elapsed().as_secs_f64(), |user: &usize| all.span(*user).len());
        let mut users = Vec::from_iter((0..all.rows()).filter(|user| length(user) > 0));
        users.sort_by_key(length);
        let fits = |user: &&usize| {
            seconds += pace * length(user).pow(2) as f64;
            seconds < data.seconds_allowed
        };
        let kept = users.iter().take_while(fits).count().max(users.len().div_ceil(2));
        let Some(&first_dropped) = users.get(kept) else { return Ok(all) };
        data.do_less()?;
        Ok(Cow::Owned(only_rows(&all, |user| {
            (length(&user), user) < (length(&first_dropped), first_dropped)
        })))
    }
}
