//! Ranks held-out items with a recommender and hands the ranks to the metrics.

use std::cmp::Reverse;

use gnn_data::union;
use gnn_eval::{Metrics, Outcome, RankBin, coverage, rank_histogram};
use gnn_graph::{Item, Pattern, Seed, User, draw_distinct_untaken};
use gnn_kernels::{BLOCK, RankCounter, TopK};
use rayon::prelude::*;

use crate::cached_scores::CachedScores;
use crate::error::require;
use crate::ranking::{best_of, scan_block};
use crate::reach::Reach;
use crate::{Error, HeldOut, HeldOutCounts, Model, Recommender};

const USERS_IN_A_TASK: usize = 1024;

/// How held-out items are ranked and judged. By default: among all unseen items, at k = 20, half-life 10.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Protocol {
    #[serde(rename = "k")]
    pub(crate) cutoffs: Vec<usize>,
    half_life: f64,
    pub(crate) negatives: Option<(usize, Seed)>,
    repeat: Option<bool>,
}

impl Default for Protocol {
    fn default() -> Self {
        Self { cutoffs: vec![20], half_life: 10.0, negatives: None, repeat: None }
    }
}

impl Protocol {
    /// The list lengths k to report.
    #[must_use]
    pub fn cutoffs(self, cutoffs: impl IntoIterator<Item = usize>) -> Self {
        Self { cutoffs: cutoffs.into_iter().collect(), ..self }
    }

    /// The number of ranks over which the rank score halves.
    #[must_use]
    pub fn half_life(self, half_life: f64) -> Self {
        Self { half_life, ..self }
    }

    /// Ranks a user's held-out items together with `count` distinct items that the user has not touched,
    /// drawn uniformly, instead of among all. The draws do not depend on the recommender.
    #[must_use]
    pub fn negatives(self, count: usize, seed: Seed) -> Self {
        Self { negatives: Some((count, seed)), ..self }
    }

    /// Whether a user's own items are ranked too, so that touching one again counts. By default a [`Model`] is judged as it was trained.
    #[must_use]
    pub fn repeat(self, repeat: bool) -> Self {
        Self { repeat: Some(repeat), ..self }
    }

    /// The protocol by which this model is judged.
    #[must_use]
    pub fn for_model(&self, model: &Model) -> Self {
        self.clone().repeat(self.repeat.unwrap_or(model.repeats()))
    }

    /// What [`repeat`](Self::repeat) has set.
    pub fn repeats(&self) -> bool {
        self.repeat.unwrap_or(false)
    }

    /// Whether the settings make sense; [`evaluate`] asks too, but a caller may want to know before training.
    pub fn check(&self) -> Result<(), Error> {
        require(!self.cutoffs.is_empty() && !self.cutoffs.contains(&0), "`k` must be at least 1")?;
        require(self.half_life > 0.0 && self.half_life.is_finite(), "`half_life` must be a number above 0")?;
        require(self.negatives.is_none_or(|(count, _)| count > 0), "`negatives` must be at least 1")
    }

    fn longest(&self) -> usize {
        self.cutoffs.iter().copied().max().unwrap_or(0)
    }
}

/// A recommender's quality on held-out rows.
#[derive(Clone, Debug)]
pub struct Evaluation {
    metrics: Metrics,
    known_metrics: Metrics,
    counts: HeldOutCounts,
    /// Each user's index among the held-out rows, and whether the user is known.
    rows: Vec<(u32, bool)>,
    outcomes: Vec<Outcome>,
    found: Vec<(User, Item, bool)>,
    history_lengths: Vec<u32>,
    protocol: Protocol,
}

impl Evaluation {
    /// Each row that could be ranked, user by user, and whether it stands within the first cutoff.
    pub fn found(&self) -> &[(User, Item, bool)] {
        &self.found
    }

    /// The number of items that a user of [`found`](Self::found) had before.
    pub fn history_length(&self, user: User) -> u32 {
        self.history_lengths[user.index()]
    }

    /// The means over the known users, with rows of unknown items as misses, and each one's recall at the first cutoff.
    pub fn of_known_users(&self) -> (Metrics, Vec<f64>) {
        let Protocol { cutoffs, half_life, .. } = &self.protocol;
        let known = self.outcomes.iter().zip(&self.rows).filter(|user| user.1.1).map(|user| user.0);
        let (known, mut metrics) = (Vec::from_iter(known), self.metrics.clone());
        // The coverage is that of the known users already.
        Metrics::mean_over(known.iter().copied(), cutoffs, *half_life)
            .iter()
            .for_each(|(name, value)| metrics.set(name, value));
        (metrics, known.iter().map(|outcome| outcome.recall(cutoffs[0])).collect())
    }

    /// Means over users, with rows of unknown users and items as misses.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The same without those rows.
    pub fn known_metrics(&self) -> &Metrics {
        &self.known_metrics
    }

    /// How many rows were judged, unknown or left out.
    pub fn counts(&self) -> HeldOutCounts {
        self.counts
    }

    /// Where the held-out items were ranked.
    pub fn histogram(&self) -> Vec<RankBin> {
        rank_histogram(&self.outcomes)
    }

    /// Each user's index among the held-out rows, outcome and metrics.
    pub fn per_user(&self) -> impl Iterator<Item = (User, &Outcome, Metrics)> {
        let Protocol { cutoffs, half_life, .. } = &self.protocol;
        let users = self.rows.iter().zip(&self.outcomes);
        users.map(|(&(row, _), outcome)| (User(row), outcome, outcome.metrics(cutoffs, *half_life)))
    }
}

/// One user's ranks, and the top of that user's list.
#[derive(Clone, Default)]
pub struct Ranked {
    /// The places, from 1, of the held-out items that may be listed.
    pub ranks: Vec<u32>,
    /// The best items, in order.
    pub list: Vec<u32>,
}

/// Judges a recommender that has learnt from `seen`.
pub fn evaluate(
    recommender: &dyn Recommender,
    seen: &Pattern,
    held_out: &HeldOut,
    protocol: &Protocol,
) -> Result<Evaluation, Error> {
    among_items_of(recommender, seen, seen, held_out, protocol)
}

/// The same where the users of `seen` are others than those of `learnt`, the training rows.
pub(crate) fn among_items_of(
    recommender: &dyn Recommender,
    seen: &Pattern,
    learnt: &Pattern,
    held_out: &HeldOut,
    protocol: &Protocol,
) -> Result<Evaluation, Error> {
    protocol.check()?;
    held_out.check()?;
    let cases: Vec<(User, &[Item])> = held_out.rankable().collect();
    let (users, items) = (recommender.users(), recommender.items());
    let fits =
        |(user, held): &(User, &[Item])| user.index() < users && held.iter().all(|item| item.index() < items);
    require(seen.columns() == items && cases.iter().all(fits), "the rows are not those of this recommender")?;

    let (liked, disliked) = ((!protocol.repeats()).then_some(seen), held_out.disliked.as_deref());
    let both = liked.zip(disliked).map(|(liked, disliked)| union(liked, disliked));
    let hidden = both.as_ref().or(liked).or(disliked);
    let biases = recommender.as_dot_product().filter(|tables| !tables.has_vectors());
    let ranked = match (protocol.negatives, biases) {
        (None, Some(tables)) => in_one_order(tables.bias(), hidden, &cases, protocol.longest()),
        (None, None) => match on_device(recommender, hidden, &cases, protocol.longest()) {
            Some(ranked) => ranked.map_err(Error::Device)?,
            None => among_all(recommender, hidden, &cases, protocol.longest()),
        },
        (Some((count, seed)), _) => {
            among_sampled(recommender, hidden, learnt, &cases, protocol.longest(), count, seed)
        }
    };
    let known: Vec<Outcome> = (ranked.par_iter().zip(&cases).with_min_len(USERS_IN_A_TASK))
        .map(|(ranked, (_, items))| Outcome::new(ranked.ranks.clone(), items.len() - ranked.ranks.len()))
        .collect();
    let mut next_known = known.iter();
    let outcomes: Vec<Outcome> = (held_out.cases.iter())
        .map(|case| {
            let known = if case.items.is_empty() { None } else { next_known.next() };
            let ranks = known.map_or(Vec::new(), |known| known.ranks().to_vec());
            let unranked = case.items.len() + case.unknown - ranks.len();
            Outcome::new(ranks, unranked)
        })
        .collect();

    let metrics_of = |outcomes: &[Outcome]| {
        let mut metrics = Metrics::mean_over(outcomes.iter(), &protocol.cutoffs, protocol.half_life);
        for &k in &protocol.cutoffs {
            let listed =
                ranked.iter().flat_map(|ranked| ranked.list.iter().take(k)).map(|&item| item as usize);
            metrics.set(format!("coverage@{k}"), coverage(listed, items));
        }
        metrics
    };
    let (metrics, known_metrics) = rayon::join(|| metrics_of(&outcomes), || metrics_of(&known));
    let rows = held_out.cases.iter().map(|case| (case.row, case.user.is_some())).collect();
    let found = ranked.into_par_iter().zip(cases).with_min_len(USERS_IN_A_TASK).flat_map_iter(
        |(ranked, (user, items))| {
            let mut list = ranked.list;
            list.truncate(protocol.cutoffs[0]);
            list.sort_unstable();
            items.iter().map(move |&item| (user, item, list.binary_search(&item.0).is_ok()))
        },
    );
    Ok(Evaluation {
        found: found.collect(),
        history_lengths: (0..seen.rows()).map(|user| seen.span(user).len() as u32).collect(),
        metrics,
        known_metrics,
        counts: held_out.counts(),
        rows,
        outcomes,
        protocol: protocol.clone(),
    })
}

fn scored(recommender: &dyn Recommender, user: User, items: &[Item]) -> Vec<(u32, f32)> {
    let scores = items.iter().map(|item| item.0).zip(recommender.score_items(user, items));
    scores.filter(|&(_, score)| score > f32::NEG_INFINITY).collect()
}

/// For scores that are the same for every user, which need sorting only once.
fn in_one_order(
    scores: &[f32],
    hidden: Option<&Pattern>,
    cases: &[(User, &[Item])],
    k: usize,
) -> Vec<Ranked> {
    let order =
        best_of((0..).zip(scores.iter().copied()).filter(|item| item.1 > f32::NEG_INFINITY), usize::MAX);
    let mut places = vec![None; scores.len()];
    (0..).zip(&order).for_each(|(place, (item, _))| places[item.index()] = Some(place));
    let rank_user = |&(user, held): &(User, &[Item])| {
        let hidden = hidden.map_or(&[][..], |hidden| hidden.row(user.index()));
        let mut skipped = Vec::from_iter(hidden.iter().filter_map(|&item| places[item as usize]));
        skipped.sort_unstable();
        let rank = |place: u32| 1 + place - skipped.partition_point(|&other| other < place) as u32;
        let open = order.iter().map(|best| best.0.0).filter(|item| hidden.binary_search(item).is_err());
        Ranked {
            ranks: held.iter().filter_map(|item| places[item.index()]).map(rank).collect(),
            list: open.take(k).collect(),
        }
    };
    cases.par_iter().with_min_len(BLOCK).map(rank_user).collect()
}

fn on_device(
    recommender: &dyn Recommender,
    hidden: Option<&Pattern>,
    cases: &[(User, &[Item])],
    k: usize,
) -> Option<Result<Vec<Ranked>, String>> {
    let tables = recommender.as_dot_product()?;
    tables.item_vectors().device_memory()?.0.rank(tables, hidden, cases, k)
}

fn among_all(
    recommender: &dyn Recommender,
    hidden: Option<&Pattern>,
    cases: &[(User, &[Item])],
    k: usize,
) -> Vec<Ranked> {
    let mut order: Vec<usize> = (0..cases.len()).collect();
    // Blocks are quickest with about as many items for each user. The slowest must not come last.
    order.sort_by_key(|&case| Reverse(cases[case].1.len()));
    let rank_block = |block: &[usize]| {
        let users: Vec<User> = block.iter().map(|&case| cases[case].0).collect();
        if let Some(mut reach) = recommender.as_neighbourhood().and_then(|scores| Reach::new(scores, &users))
        {
            let rank_user = |&case: &usize| {
                let (user, held) = cases[case];
                reach.score(user);
                let hidden = hidden.map_or(&[][..], |hidden| hidden.row(user.index()));
                let list = reach.best(k, hidden, &[]).into_iter().map(|(item, _)| item).collect();
                Ranked { ranks: reach.ranks(held, hidden), list }
            };
            return Vec::from_iter(block.iter().map(rank_user));
        }
        let (best, counter) = CachedScores::with(recommender, &users, |recommender| {
            let targets: Vec<_> =
                block.iter().map(|&case| scored(recommender, cases[case].0, cases[case].1)).collect();
            let (mut best, mut counter) = (TopK::new(users.len(), k), RankCounter::new(&targets));
            scan_block(recommender, hidden, &users, &mut |tile| {
                best.offer(tile);
                counter.offer(tile);
            });
            (best, counter)
        });
        let lists = best.finish().into_iter().map(|list| list.iter().map(|&(item, _)| item).collect());
        counter.finish().into_iter().zip(lists).map(|(ranks, list)| Ranked { ranks, list }).collect()
    };
    let sorted: Vec<Ranked> = order.par_chunks(BLOCK).with_max_len(1).flat_map_iter(rank_block).collect();
    let mut ranked = vec![Ranked::default(); cases.len()];
    order.into_iter().zip(sorted).for_each(|(case, result)| ranked[case] = result);
    ranked
}

fn among_sampled(
    recommender: &dyn Recommender,
    hidden: Option<&Pattern>,
    learnt: &Pattern,
    cases: &[(User, &[Item])],
    k: usize,
    negatives: usize,
    seed: Seed,
) -> Vec<Ranked> {
    // Only items with training rows take part. For most models any other is a negative that cannot win, and for the rest it
    // would give itself away as a test item.
    let known: Vec<u32> =
        (0..).zip(learnt.column_counts()).filter(|&(_, count)| count > 0).map(|(item, _)| item).collect();
    let rank_user = |recommender: &dyn Recommender, &(user, held): &(User, &[Item])| {
        let touched = hidden
            .iter()
            .flat_map(|hidden| hidden.row(user.index()))
            .copied()
            .chain(held.iter().map(|item| item.0));
        let mut taken: Vec<u32> =
            touched.filter_map(|item| known.binary_search(&item).ok()).map(|at| at as u32).collect();
        taken.sort_unstable();
        taken.dedup();
        let drawn =
            draw_distinct_untaken(known.len(), &taken, negatives, &mut seed.at(user.0.into()).random());
        let candidates: Vec<Item> = drawn
            .iter()
            .map(|&at| Item(known[at as usize]))
            .chain(held.iter().copied().filter(|item| known.binary_search(&item.0).is_ok()))
            .collect();
        let mut list = scored(recommender, user, &candidates);
        list.sort_unstable_by(TopK::best_first);
        let hits = (1..).zip(&list).filter(|(_, (item, _))| held.binary_search(&Item(*item)).is_ok());
        Ranked {
            ranks: hits.map(|(rank, _)| rank).collect(),
            list: list.iter().take(k).map(|&(item, _)| item).collect(),
        }
    };
    let rank_block = |block: &[(User, &[Item])]| {
        let users: Vec<User> = block.iter().map(|&(user, _)| user).collect();
        CachedScores::with(recommender, &users, |recommender| {
            Vec::from_iter(block.iter().map(|case| rank_user(recommender, case)))
        })
    };
    cases.par_chunks(BLOCK).flat_map_iter(rank_block).collect()
}
