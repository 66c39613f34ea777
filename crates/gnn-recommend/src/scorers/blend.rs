//! A weighted sum of recommenders, whose scores are first brought to one scale for each user.

use gnn_graph::{Item, Pattern, User};
use gnn_kernels::{BLOCK, TopK};
use rayon::prelude::*;

use super::{ScorerReader, ScorerWriter, StoredScorer};
use crate::cached_scores::CachedScores;
use crate::error::require;
use crate::ranking::{best_items, scan_block};
use crate::{Error, List, Recommender, Scorer, Scores};

/// The scale comes from so many of a user's best items, since only the top of a ranking matters and the rest
/// differs wildly between models.
pub(super) const TOP: usize = 100;

/// Each part's score counts 0 at the user's hundredth item, and 1 at the mean of the first hundred. Those are unseen
/// items, unless the blend is for [repeats](Self::repeat). An item is listed if any part knows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Blend {
    pub(crate) parts: Vec<(Scorer, f32)>,
    pub(crate) seen: Pattern,
    pub(crate) repeat: bool,
}

/// The items that some part ranks high for one user, ascending, each with every part's score on the common scale.
pub type Shortlist = Vec<(Item, Vec<f32>)>;

/// One part's scores for a block of users.
struct Scaled {
    /// For each item, a score for each user.
    scores: Vec<f32>,
    /// Each user's best items.
    lists: Vec<Vec<(u32, f32)>>,
    /// What was taken off each user's scores, and what they were then multiplied by.
    floors: Vec<f32>,
    factors: Vec<f32>,
}

/// What is taken off a part's scores for a user, and what they are then multiplied by, from the best ones in order.
pub(super) fn scale_of(best: impl ExactSizeIterator<Item = f32> + Clone) -> (f32, f32) {
    let (floor, count) = (best.clone().last().unwrap_or(0.0), best.len());
    let spread = best.map(|score| score - floor).sum::<f32>() / count as f32;
    // A part that cannot tell the items apart must not have its rounding errors magnified.
    (floor, if spread > 1e-9 { spread.recip() } else { 1.0 })
}

/// A part's score on the common scale. An item that it does not know counts as one for which nothing speaks.
pub(super) fn on_scale(score: f32, (floor, factor): (f32, f32)) -> f32 {
    (if score > f32::NEG_INFINITY { score - floor } else { -floor.max(0.0) }) * factor
}

impl Scaled {
    fn of(part: &dyn Recommender, hidden: Option<&Pattern>, users: &[User]) -> Self {
        let (all, mut best) = (CachedScores::new(part, users), TopK::new(users.len(), TOP));
        scan_block(&all, hidden, users, &mut |tile| best.offer(tile));
        let (mut scores, lists) = (all.scores, best.finish());
        let scale = |list: &Vec<(u32, f32)>| scale_of(list.iter().map(|best| best.1));
        let (floors, factors): (Vec<f32>, Vec<f32>) = lists.iter().map(scale).unzip();
        for item in scores.chunks_exact_mut(users.len()) {
            item.iter_mut()
                .zip(&floors)
                .zip(&factors)
                .for_each(|((score, floor), factor)| *score = on_scale(*score, (*floor, *factor)));
        }
        Self { scores, lists, floors, factors }
    }
}

impl Blend {
    /// Parts that have learnt from `seen`, with weights above 0.
    pub fn new(parts: Vec<(Scorer, f32)>, seen: Pattern) -> Result<Self, Error> {
        let fits = |(part, weight): &(Scorer, f32)| {
            let shape = (part.recommender().users(), part.recommender().items());
            shape == (seen.rows(), seen.columns()) && *weight > 0.0 && part.blend().is_none()
        };
        require(!parts.is_empty() && parts.iter().all(fits), "the blend's parts do not fit each other")?;
        Ok(Self { parts, seen, repeat: false })
    }

    /// Whether the user's own items count for the scale, as they must if lists hold them: a part may tell no others apart.
    #[must_use]
    pub fn repeat(self, repeat: bool) -> Self {
        Self { repeat, ..self }
    }

    /// The same with these parts, which have as many items or more.
    pub(crate) fn with_parts(&self, parts: Vec<Scorer>) -> Result<Self, Error> {
        let seen = self.seen.grown((self.users(), parts[0].items()));
        let weights = self.parts.iter().map(|part| part.1);
        Ok(Self::new(parts.into_iter().zip(weights).collect(), seen)?.repeat(self.repeat))
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        Self::read_parts(file).map(Scorer::from)
    }

    pub(super) fn read_parts(file: &ScorerReader) -> Result<Self, Error> {
        let parts = file.weighted_parts(ScorerReader::scorer)?;
        Ok(Self::new(parts, file.seen().clone())?.repeat(file.has("repeat")))
    }

    pub(super) fn write_weights(&self, file: &mut ScorerWriter) {
        file.list("weights", Vec::from_iter(self.parts.iter().map(|part| part.1)));
        if self.repeat {
            file.list("repeat", vec![1.0]);
        }
    }

    pub(super) fn recommenders(&self) -> impl Iterator<Item = &dyn Recommender> {
        self.parts.iter().map(|part| part.0.recommender())
    }

    fn scaled(&self, part: &dyn Recommender, seen: &Pattern, users: &[User]) -> Scaled {
        Scaled::of(part, self.hidden(seen), users)
    }

    /// The items of the users of `seen` that do not count for the scale.
    fn hidden<'a>(&self, seen: &'a Pattern) -> Option<&'a Pattern> {
        (!self.repeat).then_some(seen)
    }

    /// The items that set a part's scale for some users of `seen`, by that part's own quick search.
    pub(super) fn best_of(&self, part: &dyn Recommender, seen: &Pattern, users: &[User]) -> Vec<List> {
        best_items(part, self.hidden(seen), users, TOP, &[])
    }

    /// What is taken off a part's scores for one user of `seen`, and what they are then multiplied by.
    pub(crate) fn scale_of(&self, part: &dyn Recommender, seen: &Pattern, user: User) -> (f32, f32) {
        let Scaled { floors, factors, .. } = self.scaled(part, seen, &[user]);
        (floors[0], factors[0])
    }

    /// The scores of users of `seen`, for whom `parts` stand in for its own.
    pub(crate) fn score_with<'a>(
        &self,
        parts: impl Iterator<Item = &'a dyn Recommender>,
        seen: &Pattern,
        users: &[User],
        scores: &mut Scores,
    ) {
        scores.push(&self.sums(parts, seen, users));
    }

    /// The same as one array: for each item, a score for each user.
    pub(super) fn sums<'a>(
        &self,
        parts: impl Iterator<Item = &'a dyn Recommender>,
        seen: &Pattern,
        users: &[User],
    ) -> Vec<f32> {
        let start = |item| if self.knows(Item(item)) { 0.0 } else { f32::NEG_INFINITY };
        let mut sums = Vec::with_capacity(seen.columns() * users.len());
        (0..seen.columns() as u32)
            .for_each(|item| sums.extend(std::iter::repeat_n(start(item), users.len())));
        for (part, (_, weight)) in parts.zip(&self.parts) {
            sums.iter_mut()
                .zip(self.scaled(part, seen, users).scores)
                .for_each(|(sum, score)| *sum += weight * score);
        }
        sums
    }

    /// All that a choice of weights needs to know of these users, whose lists leave out what is `hidden`.
    pub fn shortlists(parts: &[&dyn Recommender], hidden: &Pattern, users: &[User]) -> Vec<Shortlist> {
        let of_block = |users: &[User]| {
            let scaled = Vec::from_iter(parts.iter().map(|&part| Scaled::of(part, Some(hidden), users)));
            let of_user = |lane: usize| {
                let mut items =
                    Vec::from_iter(scaled.iter().flat_map(|part| &part.lists[lane]).map(|best| best.0));
                items.sort_unstable();
                items.dedup();
                let scores = |item| {
                    scaled.iter().map(|part| part.scores[item as usize * users.len() + lane]).collect()
                };
                items.into_iter().map(|item| (Item(item), scores(item))).collect()
            };
            Vec::from_iter((0..users.len()).map(of_user))
        };
        users.par_chunks(BLOCK).flat_map_iter(of_block).collect()
    }
}

impl Recommender for Blend {
    fn users(&self) -> usize {
        self.seen.rows()
    }

    fn items(&self) -> usize {
        self.seen.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        self.score_with(self.recommenders(), &self.seen, users, scores);
    }
}

impl StoredScorer for Blend {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        self.write_weights(file);
        self.parts.iter().for_each(|(part, _)| file.part(|file| part.write(file)));
        "blend"
    }

    fn knows(&self, item: Item) -> bool {
        self.parts.iter().any(|part| part.0.knows(item))
    }

    fn reads(&self, seen: &Pattern) -> bool {
        self.seen == *seen && self.parts.iter().all(|part| part.0.reads(seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DotProduct, Filter, Table, top_k};

    #[test]
    fn a_blend_has_its_worked_scores_whatever_the_units_of_its_parts() {
        let seen = Pattern::from_pairs((1, 4), [(0, 0)].into_iter()).unwrap();
        let part = |scores: [f32; 4]| {
            let [users, items] = [1, 4].map(|rows| Table::new([], rows, 0).unwrap());
            Scorer::from(DotProduct::new(users, items, scores.to_vec()).unwrap())
        };
        // On the common scale the unseen items have 2, 1, 0 and 0, 0, 3.
        let parts = vec![(part([9.0, 3.0, 2.0, 1.0]), 0.75), (part([0.0, -50.0, -50.0, -47.0]), 0.25)];
        let lists =
            top_k(&Blend::new(parts, seen.clone()).unwrap(), &seen, &[User(0)], 5, &Filter::new()).unwrap();
        assert_eq!(lists[0], [(Item(1), 1.5), (Item(2), 0.75), (Item(3), 0.75)]);
    }
}
