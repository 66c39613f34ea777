//! A second stage: boosted trees order the candidates of a blend's parts.

mod attributes;
mod exposure;
mod peers;
mod signals;
mod similarity;
mod structure;
mod trees;

use attributes::Attributes;
use gnn_data::Interactions;
use gnn_graph::{Item, Pattern, User};
use rayon::prelude::*;
pub(crate) use signals::UserSignals;
use signals::{ITEM_DIRECTIONS, ItemSignals, OF_ITEM, OF_PAIR, OF_USER};
use structure::Structure;
pub use trees::{Tree, Trees};

use super::blend::{TOP, on_scale, scale_of};
use super::{Blend, Scorer, ScorerReader, ScorerWriter, StoredScorer};
use crate::error::require;
use crate::{Clock, Error, List, Recommender, Scores};

/// Scores each part's best hundred items by trees. All other items follow in the order of the blend, as all do without trees.
#[derive(Clone, Debug)]
pub struct Ranker {
    pub(crate) blend: Blend,
    trees: Trees,
    items: ItemSignals,
    users: UserSignals,
    attributes: Attributes,
    structure: Option<Structure>,
}

/// The items that the trees order for one user, in the order of the blend.
#[derive(Clone, Debug)]
pub struct Candidates {
    /// The items.
    pub items: Vec<Item>,
    /// Each feature's values for them: the score and rank in the blend and in each part, and what the times say about the item,
    /// the user and the pair, and how the item's attributes suit the user. Without times, those of the graph's
    /// structure follow.
    pub features: Vec<Vec<f32>>,
    /// The user's own items with their scores in the blend, unless they are candidates.
    own: List,
}

impl Candidates {
    /// The trees' scores, plus a little of the blend's. That is smooth where theirs have steps, and owes less to one period.
    pub fn scores(&self, trees: &Trees) -> Vec<f32> {
        let blended = self.features[0].iter().map(|score| 0.3 * score.asinh());
        trees.predict(&self.features).into_iter().zip(blended).map(|(own, blended)| own + blended).collect()
    }

    /// Trees that never saw a user's own items cannot judge them. So that lists can still hold those, each goes just above the place
    /// that it has in the blend.
    fn scored(self, trees: &Trees) -> List {
        let scores = self.scores(trees);
        let (blended, mut by_place) = (&self.features[0], scores.clone());
        by_place.sort_unstable_by(|one, other| other.total_cmp(one));
        let placed = |(item, score): (Item, f32)| {
            let place = blended.partition_point(|&other| other > score);
            Some((item, by_place.get(place)? + 0.01 * (score - blended[place])))
        };
        self.items.into_iter().zip(scores).chain(self.own.into_iter().filter_map(placed)).collect()
    }
}

/// A ranker with some users: its own, or new ones.
pub(crate) struct Ranking<'a> {
    pub ranker: &'a Ranker,
    /// Each part's scores for those users.
    pub parts: Vec<&'a dyn Recommender>,
    pub seen: &'a Pattern,
    pub signals: &'a UserSignals,
}

impl Ranker {
    /// `blend` has learnt from `rows`, and every feature comes from those alone. Each of the `attributes` is items × values.
    /// `structure` adds [the features](Candidates::features) for data without times, from the lists of at most so many users.
    pub fn new(
        blend: Blend,
        rows: &Interactions,
        attributes: &[Pattern],
        trees: Trees,
        structure: Option<usize>,
    ) -> Result<Self, Error> {
        require(blend.seen == *rows.pattern(), "the blend has learnt from other interactions")?;
        let (rows, attributes) = (&*rows.timed(), Attributes::new(attributes, &blend.seen)?);
        let items = ItemSignals::new(rows, blend.repeat)?;
        let users = UserSignals::new(rows, &items, blend.repeat, attributes.feature_count() > 0)?;
        let structure = structure.map(|users| Structure::new(&blend, users)).transpose()?;
        Self { blend, trees, items, users, attributes, structure }.checked()
    }

    /// The same on a blend that has further items, without any interaction.
    pub(crate) fn with_blend(&self, blend: Blend, attributes: &[Pattern]) -> Result<Self, Error> {
        let (items, attributes) =
            (self.items.grown(blend.items()), Attributes::new(attributes, &blend.seen)?);
        let (trees, users) = (self.trees.clone(), self.users.clone());
        let structure = self.structure.as_ref().map(|own| own.grown(blend.items()));
        Self { blend, trees, items, users, attributes, structure }.checked()
    }

    /// The trees, which suit any later fit of the same parts.
    pub fn trees(&self) -> &Trees {
        &self.trees
    }

    /// Whether those read the features for data without times.
    pub fn reads_structure(&self) -> bool {
        self.structure.is_some()
    }

    /// For each of the [features](Candidates::features), whether a score should only rise with it (1), only fall (-1), or is free (0).
    pub fn directions(&self) -> Vec<i8> {
        let free = OF_USER + if self.blend.repeat { OF_PAIR } else { 0 };
        let of_scores = [1, -1].repeat(1 + self.blend.parts.len());
        let of_structure = self.structure.as_ref().map(Structure::directions).unwrap_or_default();
        [
            of_scores,
            ITEM_DIRECTIONS.into(),
            vec![0; free],
            vec![1; self.attributes.feature_count()],
            of_structure,
        ]
        .concat()
    }

    pub(crate) fn clock(&self) -> &Clock {
        &self.items.clock
    }

    pub(crate) fn own(&self) -> Ranking<'_> {
        Ranking {
            ranker: self,
            parts: self.blend.recommenders().collect(),
            seen: &self.blend.seen,
            signals: &self.users,
        }
    }

    pub(super) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let blend = Blend::read_parts(file)?;
        let (items, attributes) = (ItemSignals::read(file)?, Attributes::read(file)?);
        let users = UserSignals::read(file, blend.repeat, attributes.feature_count() > 0)?;
        let (trees, structure) = (Trees::read(file)?, Structure::read(file, &blend)?);
        Ok(Self { blend, trees, items, users, attributes, structure }.checked()?.into())
    }

    fn checked(self) -> Result<Self, Error> {
        require(self.trees.reads_only(self.directions().len()), "the trees were fitted to other parts")?;
        Ok(self)
    }

    /// The features of new users with these histories.
    pub(crate) fn signals_of(&self, rows: &Interactions) -> Result<UserSignals, Error> {
        UserSignals::new(rows, &self.items, self.blend.repeat, self.attributes.feature_count() > 0)
    }
}

impl Ranking<'_> {
    /// Each part finds its best items in its own quick way, and then scores only those of the others.
    pub fn candidates(&self, users: &[User]) -> Vec<Candidates> {
        // A lone user is waiting for a list, and there are no other blocks to keep the threads busy.
        let parts = || self.parts.par_iter().with_min_len(if users.len() == 1 { 1 } else { usize::MAX });
        let lists: Vec<_> = parts().map(|&part| self.ranker.blend.best_of(part, self.seen, users)).collect();
        let of_user = |(lane, &user): (usize, &User)| {
            let lists = Vec::from_iter(lists.iter().map(|lists| &lists[lane]));
            let scores = |items: &[Item]| parts().map(|part| part.score_items(user, items)).collect();
            let (mut candidates, unscaled) = self.first_stage(user, &lists, scores);
            self.add_signals(user, &mut candidates);
            if let Ranker { blend, structure: Some(structure), .. } = self.ranker {
                let (history, Candidates { items, features, .. }) =
                    (self.seen.row(user.index()), &mut candidates);
                features.extend(unscaled.into_iter().chain(structure.features(blend, history, items)));
            }
            candidates
        };
        users.iter().enumerate().map(of_user).collect()
    }

    /// The items of the parts' `lists`, with the score and the rank in the blend and in each part. `scores` gives each part's
    /// unscaled ones, which are also returned if the trees read them.
    fn first_stage(
        &self,
        user: User,
        lists: &[&List],
        scores: impl Fn(&[Item]) -> Vec<Vec<f32>>,
    ) -> (Candidates, Vec<Vec<f32>>) {
        let own = self.seen.row(user.index()).iter().copied().map(Item).filter(|_| !self.ranker.blend.repeat);
        let mut items = Vec::from_iter(lists.iter().copied().flatten().map(|best| best.0).chain(own));
        items.sort_unstable();
        items.dedup();
        let (mut sums, mut of_parts) = (vec![0.0; items.len()], Vec::new());
        let unscaled = scores(&items);
        for ((scores, list), (_, weight)) in unscaled.iter().zip(lists).zip(&self.ranker.blend.parts) {
            let scale = scale_of(list.iter().map(|best| best.1));
            let scores = Vec::from_iter(scores.iter().map(|&score| on_scale(score, scale)));
            sums.iter_mut().zip(&scores).for_each(|(sum, score)| *sum += weight * score);
            let mut ranks = vec![TOP as f32; items.len()];
            for (rank, (item, _)) in list.iter().enumerate() {
                ranks[items.partition_point(|other| other < item)] = rank as f32;
            }
            of_parts.extend([scores, ranks]);
        }
        let mut order = Vec::from_iter(0..items.len());
        order.sort_by(|&one, &other| sums[other].total_cmp(&sums[one]));
        let is_own = |at: &mut usize| !self.ranker.blend.repeat && self.seen.contains(user.0, items[*at].0);
        let own = order.extract_if(.., is_own).map(|at| (items[at], sums[at])).collect();
        let ordered = |values: &Vec<f32>| Vec::from_iter(order.iter().map(|&at| values[at]));
        let of_blend = [ordered(&sums), (0..order.len()).map(|rank| rank as f32).collect()];
        let candidates = Candidates {
            items: order.iter().map(|&at| items[at]).collect(),
            features: of_blend.into_iter().chain(of_parts.iter().map(ordered)).collect(),
            own,
        };
        (candidates, unscaled.iter().filter(|_| self.ranker.reads_structure()).map(ordered).collect())
    }

    fn add_signals(&self, user: User, Candidates { items, features, .. }: &mut Candidates) {
        let of_items = Vec::from_iter(items.iter().map(|item| self.ranker.items.table.row(item.index())));
        features.extend((0..OF_ITEM).map(|feature| of_items.iter().map(|row| row[feature]).collect()));
        features.extend(self.signals.users.row(user.index()).iter().map(|&value| vec![value; items.len()]));
        if let Some(pairs) = &self.signals.pairs {
            let of_pair = |item: &Item| {
                self.seen.position(user.0, item.0).map_or(&[0.0; OF_PAIR][..], |at| pairs.row(at))
            };
            let of_pairs = Vec::from_iter(items.iter().map(of_pair));
            features.extend((0..OF_PAIR).map(|feature| of_pairs.iter().map(|row| row[feature]).collect()));
        }
        if let Some(recency) = &self.signals.recency {
            let history =
                self.seen.span(user.index()).map(|entry| (self.seen.indices()[entry], recency.row(entry)[0]));
            features.extend(self.ranker.attributes.features(history, items));
        }
    }

    /// Each user's candidates with the trees' scores, if there are trees.
    pub fn leading_items(&self, users: &[User]) -> Option<Vec<List>> {
        let trees = Some(&self.ranker.trees).filter(|trees| !trees.0.is_empty())?;
        Some(self.candidates(users).into_iter().map(|candidates| candidates.scored(trees)).collect())
    }

    pub fn score_block(&self, users: &[User], scores: &mut Scores) {
        let (mut all, lanes) =
            (self.ranker.blend.sums(self.parts.iter().copied(), self.seen, users), users.len());
        let Some(leading) = self.leading_items(users) else { return scores.push(&all) };
        let mut highest = vec![0.0_f32; lanes];
        for item in all.chunks_exact(lanes) {
            highest.iter_mut().zip(item).for_each(|(highest, &score)| *highest = highest.max(score));
        }
        let lowest = |list: &List| list.iter().map(|scored| scored.1).fold(0.0, f32::min);
        let shifts =
            Vec::from_iter(leading.iter().zip(highest).map(|(list, highest)| lowest(list) - 1.0 - highest));
        for item in all.chunks_exact_mut(lanes) {
            item.iter_mut().zip(&shifts).for_each(|(score, shift)| *score += shift);
        }
        for (lane, list) in leading.into_iter().enumerate() {
            list.into_iter().for_each(|(item, score)| all[item.index() * lanes + lane] = score);
        }
        scores.push(&all);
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
        self.own().score_block(users, scores);
    }

    fn leading_items(&self, users: &[User]) -> Option<Vec<List>> {
        self.own().leading_items(users)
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
        self.structure.iter().for_each(|own| own.write(file));
        self.items.write(file);
        self.users.write(file);
        self.attributes.write(file);
        "ranker"
    }

    fn knows(&self, item: Item) -> bool {
        self.blend.knows(item)
    }

    fn reads(&self, seen: &Pattern) -> bool {
        self.blend.reads(seen)
    }
}
