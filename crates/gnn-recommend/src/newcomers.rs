//! Lists for users that a model has not learnt about, from their histories.

use gnn_data::{Dataset, IdMap, Interactions};
use gnn_graph::{Item, Pattern, User};

use crate::error::{require, require_id};
use crate::fold_in::FoldedIn;
use crate::lazy_cache::LazyCache;
use crate::{Error, Evaluation, Filter, HeldOut, HistoryExplanation, List, Model, Protocol};

/// New users of a model, numbered in the order of their histories.
///
/// ```no_run
/// use gnn_graph::User;
/// use gnn_recommend::{Filter, Model};
///
/// let model = Model::load("shop.gnn")?;
/// let visitor = model.newcomers(&[vec![model.item("sku-0513")?]])?;
/// let lists = visitor.recommend(&[User(0)], 10, &Filter::new())?;
/// # Ok::<(), gnn_recommend::Error>(())
/// ```
pub struct NewUsers<'a> {
    model: &'a Model,
    rows: Interactions,
    /// The same pairs in their order, unless `rows` has that.
    timeline: Option<Interactions>,
    touched: LazyCache<Pattern>,
    folded: FoldedIn<'a>,
}

impl Model {
    /// Users who have touched these items. Fails for a model of ratings.
    pub fn newcomers(&self, histories: &[Vec<Item>]) -> Result<NewUsers<'_>, Error> {
        histories.iter().flatten().try_for_each(|item| require_id(item.index(), self.items.len()))?;
        let known = |items: &Vec<Item>| items.iter().copied().filter(|&item| self.knows_item(item)).collect();
        let timeline =
            Interactions::of_sequences(&Vec::from_iter(histories.iter().map(known)), self.items.len());
        // An item that is given twice weighs as one that is given once.
        self.newcomers_with(Interactions::new(timeline.pattern().clone()), Some(timeline))
    }

    /// The users of `data`, with the items that the model knows. Their rows are weighted as its own were, by amount and by age.
    pub fn newcomers_of(&self, data: &Dataset) -> Result<NewUsers<'_>, Error> {
        let users = Vec::from_iter((0..data.users().len() as u32).map(Some));
        let items = Vec::from_iter(data.items().iter().map(|id| Some(self.item(id).ok()?.0)));
        self.newcomers_with(
            data.interactions().renumbered(&users, &items, (users.len(), self.items.len())),
            None,
        )
    }

    /// Some of its own users, who have just touched these further items, such as those in a cart.
    pub fn continued(&self, users: &[(User, Vec<Item>)]) -> Result<NewUsers<'_>, Error> {
        for (user, items) in users {
            require_id(user.index(), self.users.len())?;
            items.iter().try_for_each(|item| require_id(item.index(), self.items.len()))?;
        }
        let now = self.present.get_or_make(|| self.interactions.present());
        self.newcomers_with(self.interactions.continued(users, *now), None)
    }

    fn newcomers_with(
        &self,
        rows: Interactions,
        timeline: Option<Interactions>,
    ) -> Result<NewUsers<'_>, Error> {
        let folded =
            FoldedIn::new(self.trained(), self.fold_ins()?, &rows, timeline.as_ref().unwrap_or(&rows))?;
        Ok(NewUsers { model: self, folded, rows, timeline, touched: LazyCache::default() })
    }
}

impl NewUsers<'_> {
    /// Whether the user has an item that the model knows.
    pub fn has_history(&self, user: User) -> bool {
        !self.rows.pattern().row(user.index()).is_empty()
    }

    /// As [`Model::recommend`]. A user without a history gets the items with the most users.
    pub fn recommend(&self, users: &[User], k: usize, filter: &Filter) -> Result<Vec<List>, Error> {
        self.model.lists(
            [self.folded.recommender(), self.folded.parts()[0]],
            (&self.rows, &self.touched),
            users,
            k,
            filter,
        )
    }

    /// As [`Model::explain_by_history`].
    pub fn explain(&self, user: User, item: Item, most: usize) -> Result<HistoryExplanation, Error> {
        require(
            self.has_history(user),
            "the history has no item that the model knows, so it explains nothing",
        )?;
        let rows = [&self.rows, self.timeline.as_ref().unwrap_or(&self.rows)];
        self.model.split_score(self.folded.recommender(), &self.folded.parts(), rows, user, item, most)
    }

    /// As [`Model::evaluate`], where `users` are the ids of these. One without a history counts as unknown.
    pub fn evaluate(&self, users: &IdMap, test: &Dataset, protocol: &Protocol) -> Result<Evaluation, Error> {
        let (model, seen) = (self.model, self.rows.pattern());
        let protocol = &protocol.for_model(model);
        let held_out = HeldOut::by_id(
            test,
            users,
            &model.items,
            seen,
            &model.known_items(),
            protocol.repeats().then_some(&self.rows),
        );
        crate::evaluate::among_items_of(
            self.folded.recommender(),
            seen,
            model.seen(),
            &held_out.hiding(self.rows.disliked()),
            protocol,
        )
    }
}
