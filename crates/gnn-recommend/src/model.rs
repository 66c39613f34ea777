use std::collections::BTreeMap;
use std::sync::Arc;

use gnn_data::{Baskets, Dataset, IdMap, Interactions, ItemTable, Provenance, ReadRules, SideData};
use gnn_graph::{Item, Pattern, Seed, User};
use serde_json::{Map, Value};

use crate::catalogue::Overlay;
use crate::content::Content;
use crate::demographics::Demographics;
use crate::error::{require, require_id};
use crate::index::Index;
use crate::item_cache::ItemCache;
use crate::lazy_cache::LazyCache;
use crate::{
    Aspects, DotProduct, Error, Evaluation, Filter, FoldIn, HeldOut, List, Protocol, Recommender, Scorer,
    Table, evaluate,
};

/// A trained recommender with all that serving it needs: the ids, what each user touched, and item titles.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) name: String,
    pub(crate) settings: Map<String, Value>,
    pub(crate) users: IdMap,
    pub(crate) items: IdMap,
    pub(crate) interactions: Interactions,
    pub(crate) catalogue: Option<ItemTable>,
    pub(crate) content: Option<Arc<Content>>,
    pub(crate) demographics: Option<Arc<Demographics>>,
    pub(crate) overlay: Option<Arc<Overlay>>,
    pub(crate) conditions: LazyCache<ItemCache>,
    pub(crate) weights: BTreeMap<String, Table>,
    pub(crate) scorer: Scorer,
    pub(crate) side: Option<SideData>,
    pub(crate) aspects: Option<Aspects>,
    pub(crate) baskets: Option<Baskets>,
    pub(crate) provenance: Provenance,
    pub(crate) index: Option<Index>,
    pub(crate) fold_ins: LazyCache<Vec<Box<dyn FoldIn>>>,
    /// The time of its newest row.
    pub(crate) present: LazyCache<Option<i64>>,
    /// The liked and the disliked pairs together.
    pub(crate) touched: LazyCache<Pattern>,
    /// The scores for a user without any like.
    pub(crate) popular: LazyCache<DotProduct>,
    /// What ranks users, and items, by their similarity.
    pub(crate) alike: [LazyCache<DotProduct>; 2],
}

impl Model {
    /// A model called `name` that scores with `scorer`, which has learnt from `interactions`.
    pub fn new(
        name: impl Into<String>,
        users: IdMap,
        items: IdMap,
        interactions: Interactions,
        scorer: impl Into<Scorer>,
    ) -> Result<Self, Error> {
        let scorer = scorer.into();
        let (seen, shape) = (interactions.pattern(), (users.len(), items.len()));
        require(
            shape == (seen.rows(), seen.columns())
                && shape == (scorer.recommender().users(), scorer.recommender().items()),
            "the ids, interactions and vectors differ in their numbers of users or items",
        )?;
        require(scorer.reads(seen), "the scorer has learnt from other interactions")?;
        let (settings, weights) = (Map::new(), BTreeMap::new());
        Ok(Self {
            name: name.into(),
            settings,
            users,
            items,
            interactions,
            catalogue: None,
            content: None,
            demographics: None,
            overlay: None,
            conditions: LazyCache::default(),
            weights,
            scorer,
            side: None,
            aspects: None,
            baskets: None,
            provenance: Provenance::default(),
            present: LazyCache::default(),
            touched: LazyCache::default(),
            popular: LazyCache::default(),
            index: None,
            fold_ins: LazyCache::default(),
            alike: Default::default(),
        })
    }

    /// Records the settings that it was trained with.
    #[must_use]
    pub fn with_settings(self, settings: Map<String, Value>) -> Self {
        Self { settings, fold_ins: LazyCache::default(), popular: LazyCache::default(), ..self }
    }

    /// Keeps the trainable weights, from which training can go on.
    #[must_use]
    pub fn with_weights(self, weights: BTreeMap<String, Table>) -> Self {
        Self { weights, ..self }
    }

    /// Keeps the typed graph that it has learnt from, and what explanations need.
    pub fn with_side(self, side: SideData, aspects: Option<Aspects>) -> Result<Self, Error> {
        require(side.graph.interactions() == self.seen(), "the typed graph has other interactions")?;
        let dim = self.vectors().map_or(0, |tables| tables.item_vectors().width());
        aspects.iter().try_for_each(|aspects| aspects.check(&side.graph, dim))?;
        Ok(Self { side: Some(side), aspects, ..self })
    }

    /// Keeps the orders among its rows, and where those came from. The rules that say which rows count join its settings.
    #[must_use]
    pub fn with_provenance(mut self, provenance: Provenance) -> Self {
        self.settings.extend(provenance.rules.settings());
        Self { baskets: self.interactions.baskets().or(self.baskets), provenance, ..self }
    }

    /// How its data was read, for [reading later files alike](gnn_data::ReadOptions::like).
    pub fn read_rules(&self) -> &ReadRules {
        &self.provenance.rules
    }

    /// Its rows, to which an update adds.
    pub fn to_dataset(&self) -> Dataset {
        let (users, items, rows) = (self.users.clone(), self.items.clone(), self.interactions.clone());
        Dataset::from_parts(users, items, rows, self.baskets.as_ref(), self.provenance.clone())
    }

    /// Builds an index for [approximate search](Filter::approximate), which is saved with the model, and measures its recall.
    /// Fails unless the model ranks by an inner product or a distance alone.
    pub fn with_index(self, seed: Seed) -> Result<Self, Error> {
        let index = Index::build(self.check_index()?, self.seen(), seed)?;
        Ok(Self { index: Some(index), ..self })
    }

    /// The tables that an index would search, or why there can be none.
    pub fn check_index(&self) -> Result<&DotProduct, Error> {
        self.vectors().ok_or_else(|| Error::Mismatch(self.no_products("approximate search")))
    }

    pub(crate) fn no_products(&self, purpose: &str) -> String {
        format!(
            "this `{}` model does not rank by vectors alone, which {purpose} needs; `lightgcn`, `mf` and `als` do",
            self.name
        )
    }

    /// The share of the exact top 20 that its index finds, for up to 500 users; `None` without an index.
    pub fn index_recall(&self) -> Option<f64> {
        self.index.as_ref().map(|index| index.header.recall)
    }

    /// The number of orders that it keeps; `None` if its data had no column for them.
    pub fn orders(&self) -> Option<usize> {
        self.baskets.as_ref().map(|baskets| baskets.owners().len())
    }

    /// Whether it was trained for lists that [include seen items](Filter::include_seen).
    pub fn repeats(&self) -> bool {
        self.settings.get("repeat").is_some_and(|repeat| repeat == true)
    }

    /// Its typed graph.
    pub fn side_data(&self) -> Option<&SideData> {
        self.side.as_ref()
    }

    /// The name and the settings of each part of a blend, or else its own.
    pub fn parts(&self) -> Vec<(&str, &Map<String, Value>)> {
        self.trained().parts(&self.name)
    }

    /// Each relation that it has learnt from beside the interactions, as `SOURCE:NAME:TARGET`.
    pub fn relations(&self) -> Vec<String> {
        self.side
            .iter()
            .flat_map(|side| side.graph.side_relations().map(|edge_type| side.graph.full_name(edge_type)))
            .collect()
    }

    /// The kind of model, such as `lightgcn`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The settings that it was trained with, those chosen on validation rows included.
    pub fn settings(&self) -> &Map<String, Value> {
        &self.settings
    }

    /// The users' ids.
    pub fn users(&self) -> &IdMap {
        &self.users
    }

    /// The items' ids.
    pub fn items(&self) -> &IdMap {
        &self.items
    }

    /// The rows that it has learnt from.
    pub fn interactions(&self) -> &Interactions {
        &self.interactions
    }

    /// The trainable weights, by name.
    pub fn weights(&self) -> &BTreeMap<String, Table> {
        &self.weights
    }

    /// What gives the scores.
    pub fn recommender(&self) -> &dyn Recommender {
        self.scorer.recommender()
    }

    /// The same, as it is stored.
    pub fn scorer(&self) -> &Scorer {
        &self.scorer
    }

    /// The vectors behind the scores, for a model that has them. Those of `auto` are its graph model's.
    pub fn vectors(&self) -> Option<&DotProduct> {
        self.scorer.searched().as_dot_product().filter(|tables| tables.has_vectors())
    }

    /// The user with this id. One whose rows were all set aside for testing is unknown, but not one who has only dislikes or returns.
    pub fn user(&self, id: &str) -> Result<User, Error> {
        let user = self.users.index(id).map(User).filter(|&user| self.interactions.has_rows(user.index()));
        user.ok_or_else(|| Error::UnknownUser(id.into()))
    }

    /// The same for a user with a like, whose scores are that user's own.
    pub fn known_user(&self, id: &str) -> Option<User> {
        self.user(id).ok().filter(|&user| self.knows_user(user))
    }

    /// Everyone to make lists for: each user with any row, apart from guests.
    pub fn customers(&self) -> impl Iterator<Item = User> {
        let has_orders = self.interactions.has_orders() || self.baskets.is_some();
        let is_guest = move |user: u32| has_orders && self.users.id(user).starts_with(Baskets::GUEST);
        (0..self.users.len() as u32)
            .filter(move |&user| self.interactions.has_rows(user as usize) && !is_guest(user))
            .map(User)
    }

    /// The item with this id. One without a training row is unknown, unless the model has learnt from its attributes or content.
    pub fn item(&self, id: &str) -> Result<Item, Error> {
        let item = self.items.index(id).map(Item).filter(|&item| self.knows_item(item));
        let is_listed = || {
            self.content.is_some() && self.catalogue().is_some_and(|table| table.ids().index(id).is_some())
        };
        item.ok_or_else(|| {
            if is_listed() { Error::UndescribedItem(id.into()) } else { Error::UnknownItem(id.into()) }
        })
    }

    /// Every user that it has learnt about.
    pub fn known_users(&self) -> impl Iterator<Item = User> {
        (0..self.users.len() as u32).map(User).filter(|&user| self.knows_user(user))
    }

    /// The best `k` items for each of `users`. A model of ratings gives those as the scores. No list has an item that its
    /// user disliked, and a user without any like gets the popular ones.
    pub fn recommend(&self, users: &[User], k: usize, filter: &Filter) -> Result<Vec<List>, Error> {
        let mut lists = self.lists(
            [self.recommender(), self.scorer.searched().recommender()],
            (&self.interactions, &self.touched),
            users,
            k,
            filter,
        )?;
        if let Some(rater) = self.rater() {
            lists.iter_mut().flatten().for_each(|(_, score)| *score = rater.scale.clip(*score));
        }
        Ok(lists)
    }

    /// Its quality on `test`, whose ids are matched to its own by text.
    pub fn evaluate(&self, test: &Dataset, protocol: &Protocol) -> Result<Evaluation, Error> {
        let protocol = &protocol.for_model(self);
        evaluate(self.recommender(), self.seen(), &self.held_out(test, protocol.repeats())?, protocol)
    }

    /// Those test rows in its own indices. With `repeat`, a pair that it has learnt from can be one again.
    pub fn held_out(&self, test: &Dataset, repeat: bool) -> Result<HeldOut, Error> {
        if repeat && self.provenance.has_file(test) {
            return Err(Error::NothingHeldOut(
                "the model has learnt from this very file; test on later rows".into(),
            ));
        }
        let (known, stored) = (self.known_items(), repeat.then_some(&self.interactions));
        let held_out = HeldOut::by_id(test, &self.users, &self.items, self.seen(), &known, stored);
        Ok(held_out.hiding(self.interactions.disliked()))
    }

    pub(crate) fn known_items(&self) -> Vec<bool> {
        (0..self.items.len() as u32).map(|item| self.knows_item(Item(item))).collect()
    }

    pub(crate) fn seen(&self) -> &Pattern {
        self.interactions.pattern()
    }

    pub(crate) fn knows_user(&self, user: User) -> bool {
        !self.seen().row(user.index()).is_empty()
    }

    pub(crate) fn require_likes(&self, user: User) -> Result<(), Error> {
        require_id(user.index(), self.users.len())?;
        require(self.knows_user(user), "this user has no like, and so gets the popular items")
    }

    pub(crate) fn knows_item(&self, item: Item) -> bool {
        self.scorer.knows(item)
    }
}
