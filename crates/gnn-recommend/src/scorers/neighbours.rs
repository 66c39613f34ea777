//! Scores from each item's nearest items.

use std::sync::Arc;

use gnn_data::Interactions;
use gnn_graph::{Csr, Item, Pattern, User};
use gnn_kernels::{Tile, TopK};

use super::{Scorer, ScorerReader, ScorerWriter, StoredScorer, has_pattern};
use crate::error::require;
use crate::lazy_cache::LazyCache;
use crate::reach::Neighbourhood;
use crate::{Error, FoldIn, FoldInContext, Histories, Intervals, Recommender, Repeats, Scores};

/// Each of an item's users adds this, so that popular items fill a list that the neighbours leave short.
const TIE_BREAK: f32 = 1e-15;

const TENSORS: [&str; 3] = ["offsets", "neighbours", "weights"];

/// Scores an item by the sum of its weights for the items that a user has touched.
#[derive(Clone, Debug, PartialEq)]
pub struct NeighbourScorer {
    pub(crate) history: Csr,
    pub(crate) weights: Csr,
    pub(crate) bias: Vec<f32>,
    by_bias: LazyCache<Vec<(u32, f32)>>,
    counts_events: bool,
    /// The half-life of an item's weight, in places from the end of a history, if the order counts.
    recency: Option<f32>,
    /// What weighs a history by its times, if they count.
    repeats: Option<Repeats>,
}

impl NeighbourScorer {
    /// `history` is users × items. `weights` has a row for each touched item, and a column for each scored one.
    pub fn new(history: Csr, weights: Csr) -> Result<Self, Error> {
        require(
            [weights.rows(), weights.columns()] == [history.columns(); 2],
            "the neighbours are not those of the items",
        )?;
        let bias = |count: u32| if count == 0 { f32::NEG_INFINITY } else { TIE_BREAK * count as f32 };
        let bias = history.column_counts().into_iter().map(bias).collect();
        Ok(Self {
            bias,
            history,
            weights,
            by_bias: LazyCache::default(),
            counts_events: false,
            recency: None,
            repeats: None,
        })
    }

    /// For the users of `seen`, each of whom has a `sequence` of items from the oldest on. An item's weight halves with every
    /// `recency` places from its end.
    pub fn by_recency<S: DoubleEndedIterator<Item = u32>>(
        seen: &Pattern,
        sequence: impl Fn(User) -> S + Sync,
        recency: f32,
        weights: Csr,
    ) -> Result<Self, Error> {
        let history = weighted_by_recency(seen, sequence, recency);
        Ok(Self { recency: Some(recency), ..Self::new(history, weights)? })
    }

    /// For the users of `rows`, whose items weigh by how likely they are to be taken again.
    pub fn by_repeats(
        rows: &Interactions,
        repeats: Repeats,
        intervals: &Intervals,
        weights: Csr,
    ) -> Result<Self, Error> {
        Ok(Self { repeats: Some(repeats), ..Self::new(repeats.weights(rows, intervals), weights)? })
    }

    /// Whether its histories were [weighted by their numbers of events](StoredScorer::counts_events).
    #[must_use]
    pub fn counting_events(self, counts_events: bool) -> Self {
        Self { counts_events, ..self }
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let scorer = Self::new(file.history()?, file.sparse(TENSORS, file.seen().columns())?)?;
        let [recency, fade, wait] =
            ["recency", "fade", "wait"].map(|name| Some(file.parameter(name)? as f32));
        let scorer =
            Self { recency, repeats: fade.zip(wait).map(|(fade, wait)| Repeats { fade, wait }), ..scorer };
        Ok(scorer.counting_events(file.parameter("counts_events").is_some()).into())
    }

    /// The items with their biases, in the order of a list.
    pub(crate) fn by_bias(&self) -> &[(u32, f32)] {
        self.by_bias.get_or_make(|| {
            let mut items = Vec::from_iter((0..).zip(self.bias.iter().copied()));
            items.sort_unstable_by(TopK::best_first);
            items
        })
    }

    /// Appends a user's score for every item.
    fn push_scores(&self, history: &Csr, user: User, scores: &mut Vec<f32>) {
        let start = scores.len();
        scores.extend_from_slice(&self.bias);
        let sums = &mut scores[start..];
        for (touched, strength) in history.row_entries(user.index()).filter(|entry| entry.1 != 0.0) {
            for (item, weight) in self.weights.row_entries(touched as usize) {
                sums[item as usize] += strength * weight;
            }
        }
    }

    fn score_some(&self, history: &Csr, user: User, items: &[Item]) -> Vec<f32> {
        let mut all = Vec::new();
        self.push_scores(history, user, &mut all);
        items.iter().map(|item| all.get(item.index()).copied().unwrap_or(f32::NEG_INFINITY)).collect()
    }

    /// The scores of users with these histories.
    fn score_histories(&self, history: &Csr, users: &[User], scores: &mut Scores) {
        // One user's sums fit the cache, and a block's do not. So they are interleaved only afterwards.
        let items = self.items();
        let mut by_user = Vec::with_capacity(items * users.len());
        users.iter().for_each(|&user| self.push_scores(history, user, &mut by_user));
        let mut by_item = vec![0.0; Tile::ITEMS * users.len()];
        for first in (0..items).step_by(Tile::ITEMS) {
            let count = Tile::ITEMS.min(items - first);
            for (lane, sums) in by_user.chunks_exact(items).enumerate() {
                for (of_item, &sum) in by_item.chunks_exact_mut(users.len()).zip(&sums[first..first + count])
                {
                    of_item[lane] = sum;
                }
            }
            scores.push(&by_item[..count * users.len()]);
        }
    }
}

/// An item weighs by its latest place. After ten half-lives it weighs nothing, which bounds the cost of a long history.
fn weighted_by_recency<V: Sync, S: DoubleEndedIterator<Item = u32>>(
    history: &Csr<V>,
    sequence: impl Fn(User) -> S + Sync,
    recency: f32,
) -> Csr {
    Csr::from_fn((history.rows(), history.columns()), |user| {
        let items = history.row(user);
        let mut weights = vec![0.0_f32; items.len()];
        for (place, item) in
            sequence(User(user as u32)).rev().take((10.0 * recency).ceil() as usize).enumerate()
        {
            if let Ok(at) = items.binary_search(&item) {
                weights[at] = weights[at].max((-(place as f32) / recency).exp2());
            }
        }
        items.iter().copied().zip(weights)
    })
}

impl Recommender for NeighbourScorer {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_histories(&self.history, users, scores);
    }

    fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
        self.score_some(&self.history, user, items)
    }

    fn as_neighbourhood(&self) -> Option<Neighbourhood<'_>> {
        Some((self, &self.history))
    }
}

impl StoredScorer for NeighbourScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.history(&self.history);
        file.sparse(TENSORS, &self.weights);
        if self.counts_events {
            file.parameter("counts_events", 1.0);
        }
        if let Some(recency) = self.recency {
            file.parameter("recency", recency.into());
        }
        if let Some(Repeats { fade, wait }) = self.repeats {
            file.parameter("fade", fade.into());
            file.parameter("wait", wait.into());
        }
        "neighbours"
    }

    fn fold_in(self: Arc<Self>, context: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        let repeats = self.repeats.map(|repeats| (repeats, Intervals::new(&context.interactions().timed())));
        Ok(Box::new(Prepared { scorer: self, repeats }))
    }

    fn grown(&self, items: usize) -> Option<Scorer> {
        let grown =
            Self::new(self.history.grown((self.users(), items)), self.weights.grown((items, items))).ok()?;
        Some(
            Self { counts_events: self.counts_events, recency: self.recency, repeats: self.repeats, ..grown }
                .into(),
        )
    }

    fn neighbours(&self) -> Option<&Csr> {
        Some(&self.weights)
    }

    fn knows(&self, item: Item) -> bool {
        self.bias[item.index()] > f32::NEG_INFINITY
    }

    fn counts_events(&self) -> bool {
        self.counts_events
    }

    fn reads(&self, seen: &Pattern) -> bool {
        has_pattern(&self.history, seen)
    }
}

struct Prepared {
    scorer: Arc<NeighbourScorer>,
    repeats: Option<(Repeats, Intervals)>,
}

impl FoldIn for Prepared {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        let sequence = |user| histories.sequence(user).into_iter().map(|event| event.0.0);
        let history = match (self.scorer.recency, &self.repeats) {
            (Some(recency), _) => weighted_by_recency(histories.weights(), sequence, recency),
            (_, Some((repeats, intervals))) => repeats.weights(histories.timeline, intervals),
            _ => histories.into_weights(),
        };
        Ok(Box::new(ForHistories { scorer: &self.scorer, history }))
    }

    fn contributions(&self, history: &Csr, item: Item) -> Result<Option<Vec<f32>>, Error> {
        let weights = &self.scorer.weights;
        let weight = |own| weights.position(own, item.0).map_or(0.0, |at| weights.values()[at]);
        Ok(Some(history.row_entries(0).map(|(own, strength)| strength * weight(own)).collect()))
    }
}

/// The scorer for users with other histories.
struct ForHistories<'a> {
    scorer: &'a NeighbourScorer,
    history: Csr,
}

impl Recommender for ForHistories<'_> {
    fn users(&self) -> usize {
        self.history.rows()
    }

    fn items(&self) -> usize {
        self.history.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.scorer.score_histories(&self.history, users, scores);
    }

    fn score_items(&self, user: User, items: &[Item]) -> Vec<f32> {
        self.scorer.score_some(&self.history, user, items)
    }

    fn as_neighbourhood(&self) -> Option<Neighbourhood<'_>> {
        Some((self.scorer, &self.history))
    }
}
