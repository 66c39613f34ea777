//! A second stage: boosted trees order the candidates of a blend's parts.

mod signals;
mod trees;

use gnn_data::Interactions;
use gnn_graph::{Item, Pattern, User};
use gnn_kernels::{BLOCK, TopK};
use rayon::prelude::*;
pub(crate) use signals::UserSignals;
use signals::{ItemSignals, OF_ITEM, OF_PAIR, OF_USER};
pub use trees::{Tree, Trees};

use super::blend::{Scaled, TOP};
use super::{Blend, Scorer, ScorerReader, ScorerWriter, StoredScorer};
use crate::error::require;
use crate::{Error, Recommender, Scores};

/// Scores each part's best hundred items by trees. All other items follow in the order of the blend, as all do without trees.
#[derive(Clone, Debug)]
pub struct Ranker {
    pub(crate) blend: Blend,
    trees: Trees,
    items: ItemSignals,
    users: UserSignals,
}

/// The items that the trees order for one user, in the order of the blend.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// The items.
    pub items: Vec<Item>,
    /// Each feature's values for them: the score and rank in the blend and in each part, and what the times say about the item,
    /// the user and the pair.
    pub features: Vec<Vec<f32>>,
}

/// The first stage's result for a block of users.
struct FirstStage<'a> {
    users: &'a [User],
    seen: &'a Pattern,
    signals: &'a UserSignals,
    parts: Vec<Scaled>,
    /// For each item, the blend's score for each user.
    sums: Vec<f32>,
}

impl Ranker {
    /// `blend` has learnt from `rows`, and every feature comes from those alone.
    pub fn new(blend: Blend, rows: &Interactions, trees: Trees) -> Result<Self, Error> {
        require(blend.seen == *rows.pattern(), "the blend has learnt from other interactions")?;
        let items = ItemSignals::new(rows, blend.repeat)?;
        Self { users: UserSignals::new(rows, &items, blend.repeat)?, items, blend, trees }.checked()
    }

    /// The trees, which suit any later fit of the same parts.
    pub fn trees(&self) -> &Trees {
        &self.trees
    }

    /// What the trees see for each of these users.
    pub fn candidates(&self, users: &[User]) -> Vec<Candidates> {
        let of_block = |users: &[User]| {
            let stage = self.first_stage(self.blend.recommenders(), &self.blend.seen, &self.users, users);
            Vec::from_iter((0..users.len()).map(|lane| stage.candidates(lane, &self.items)))
        };
        users.par_chunks(BLOCK).flat_map_iter(of_block).collect()
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let blend = Blend::read_parts(file)?;
        let (items, users) = (ItemSignals::read(file)?, UserSignals::read(file, blend.repeat)?);
        Ok(Self { blend, trees: Trees::read(file)?, items, users }.checked()?.into())
    }

    fn checked(self) -> Result<Self, Error> {
        let of_pair = if self.blend.repeat { OF_PAIR } else { 0 };
        let features = 2 + 2 * self.blend.parts.len() + OF_ITEM + OF_USER + of_pair;
        require(self.trees.reads_only(features), "the trees were fitted to other parts")?;
        Ok(self)
    }

    /// The features of new users with these histories.
    pub(crate) fn signals_of(&self, rows: &Interactions) -> Result<UserSignals, Error> {
        UserSignals::new(rows, &self.items, self.blend.repeat)
    }

    fn first_stage<'a, 'p>(
        &self,
        parts: impl Iterator<Item = &'p dyn Recommender>,
        seen: &'a Pattern,
        signals: &'a UserSignals,
        users: &'a [User],
    ) -> FirstStage<'a> {
        let parts = Vec::from_iter(parts.map(|part| self.blend.scaled(part, seen, users)));
        let sums = self.blend.sum(parts.iter().map(|part| &part.scores), users.len());
        FirstStage { users, seen, signals, parts, sums }
    }

    /// The scores of users of `seen`, for whom `parts` and `signals` stand in for its own.
    pub(crate) fn score_with<'p>(
        &self,
        parts: impl Iterator<Item = &'p dyn Recommender>,
        (seen, signals): (&Pattern, &UserSignals),
        users: &[User],
        scores: &mut Scores,
    ) {
        if self.trees.0.is_empty() {
            return self.blend.score_with(parts, seen, users, scores);
        }
        let (stage, lanes) = (self.first_stage(parts, seen, signals, users), users.len());
        let rank = |lane: usize| {
            let Candidates { items, features } = stage.candidates(lane, &self.items);
            (items, self.trees.predict(&features))
        };
        let ranked = Vec::from_iter((0..lanes).map(rank));

        let (mut all, mut highest) = (stage.sums, vec![0.0_f32; lanes]);
        for item in all.chunks_exact(lanes) {
            highest.iter_mut().zip(item).for_each(|(highest, &score)| *highest = highest.max(score));
        }
        let below_candidates = |((_, scores), highest): (&(_, Vec<f32>), f32)| {
            scores.iter().copied().fold(0.0, f32::min) - 1.0 - highest
        };
        let shifts = Vec::from_iter(ranked.iter().zip(highest).map(below_candidates));
        for item in all.chunks_exact_mut(lanes) {
            item.iter_mut().zip(&shifts).for_each(|(score, shift)| *score += shift);
        }
        for (lane, (items, scores)) in ranked.into_iter().enumerate() {
            items.iter().zip(scores).for_each(|(item, score)| all[item.index() * lanes + lane] = score);
        }
        scores.push(&all);
    }
}

impl FirstStage<'_> {
    fn candidates(&self, lane: usize, signals: &ItemSignals) -> Candidates {
        let (user, at) = (self.users[lane], |item: u32| item as usize * self.users.len() + lane);
        let listed = self.parts.iter().flat_map(|part| &part.lists[lane]);
        let mut blended = Vec::from_iter(listed.map(|&(item, _)| (item, self.sums[at(item)])));
        blended.retain(|candidate| candidate.1.is_finite());
        blended.sort_unstable_by(TopK::best_first);
        blended.dedup();
        let (items, sums): (Vec<u32>, Vec<f32>) = blended.into_iter().unzip();

        let column = |value: &dyn Fn(u32) -> f32| Vec::from_iter(items.iter().map(|&item| value(item)));
        let mut features = vec![sums, (0..items.len()).map(|rank| rank as f32).collect()];
        for part in &self.parts {
            let mut ranks = Vec::from_iter(part.lists[lane].iter().map(|best| best.0).zip(0_usize..));
            ranks.sort_unstable();
            let rank = |item| ranks.binary_search_by_key(&item, |own| own.0).map_or(TOP, |at| ranks[at].1);
            features.extend([column(&|item| part.scores[at(item)]), column(&|item| rank(item) as f32)]);
        }
        let of_items = Vec::from_iter(items.iter().map(|&item| signals.table.row(item as usize)));
        features.extend((0..OF_ITEM).map(|feature| of_items.iter().map(|row| row[feature]).collect()));
        features.extend(self.signals.users.row(user.index()).iter().map(|&value| vec![value; items.len()]));
        if let Some(pairs) = &self.signals.pairs {
            let of_pair = |&item: &u32| {
                self.seen.position(user.0, item).map_or(&[0.0; OF_PAIR][..], |at| pairs.row(at))
            };
            let of_pairs = Vec::from_iter(items.iter().map(of_pair));
            features.extend((0..OF_PAIR).map(|feature| of_pairs.iter().map(|row| row[feature]).collect()));
        }
        Candidates { items: items.into_iter().map(Item).collect(), features }
    }
}

impl Recommender for Ranker {
    fn users(&self) -> usize {
        self.blend.users()
    }

    fn items(&self) -> usize {
        self.blend.items()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_with(self.blend.recommenders(), (&self.blend.seen, &self.users), users, scores);
    }
}

impl StoredScorer for Ranker {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        // The first part's tensors keep the names that they have in a model of its own, for programs that read the vectors.
        let own = file.scoring.name("ranker");
        let outer = std::mem::replace(&mut file.scoring.prefix, own);
        file.part_under(&outer, |file| self.blend.parts[0].0.write(file));
        self.blend.parts[1..].iter().for_each(|(part, _)| file.part(|file| part.write(file)));
        self.blend.write_weights(file);
        self.trees.write(file);
        self.items.write(file);
        self.users.write(file);
        "ranker"
    }

    fn knows(&self, item: Item) -> bool {
        self.blend.knows(item)
    }

    fn reads(&self, seen: &Pattern) -> bool {
        self.blend.reads(seen)
    }
}
