//! The users that a model is judged on: its own, or new ones who are known only by their first clicks.

use std::sync::Arc;

use gnn_data::{Dataset, Grouping, Holdout, IdMap, Interactions, Part, Shares, SplitMethod};
use gnn_graph::{Pattern, Seed};

use crate::evaluate::among_items_of;
use crate::{Error, Evaluation, HeldOut, Model, Protocol, Trained};

/// New users are sampled down to so many.
const MOST_USERS: usize = 8000;

/// Some users' held-out rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cohort {
    /// The rows to find.
    pub held_out: HeldOut,
    /// For new users, the rows that the model is shown.
    pub histories: Option<Arc<Interactions>>,
    /// How many users can be ranked, with those that a sample has left out.
    pub size: usize,
}

impl From<HeldOut> for Cohort {
    fn from(held_out: HeldOut) -> Self {
        Self { size: held_out.rankable().count(), held_out, histories: None }
    }
}

impl Cohort {
    /// The users of `later` who have no row in `learnt`, which has the same indices. The first half of each one's orders, or else
    /// rows, is their history, and the rest is held out. `None` if nobody has both.
    pub fn of_new_users(later: &Interactions, learnt: &Pattern, grouping: Grouping) -> Option<Self> {
        let items = (0..later.pattern().columns() as u32).map(Some);
        Self::of_first_clicks(later, |user| learnt.row(user).is_empty(), items, learnt, grouping)
    }

    /// The same for rows with ids of their own, which are matched by text to those of `learnt`.
    pub fn of_new_ids(
        later: &Dataset,
        [users, items]: [&IdMap; 2],
        learnt: &Pattern,
        grouping: Grouping,
    ) -> Option<Self> {
        let is_new = |user: usize| {
            users.index(later.users().id(user as u32)).is_none_or(|own| learnt.row(own as usize).is_empty())
        };
        let items = later.items().iter().map(|id| items.index(id));
        Self::of_first_clicks(later.interactions(), is_new, items, learnt, grouping)
    }

    /// A new user for every [prefix](Interactions::prefixes) of the histories in `test`, whose next row or order is held out. With
    /// `repeat`, that may be an item of the prefix.
    /// Rows that the model has learnt from are not held out.
    pub fn of_prefixes(test: &Dataset, model: &Model, repeat: bool) -> Result<Self, Error> {
        let (items, stored, learnt) = (model.items(), model.interactions(), model.seen());
        let index = |item: u32| items.index(test.items().id(item));
        let has_file = model.provenance.has_file(test);
        let (prefixes, next) = test.interactions().prefixes(|user| {
            let known = model.known_user(test.users().id(user.0));
            let again = known
                .filter(|_| repeat && !has_file)
                .map(|own| test.interactions().items_beyond(user, (stored, own), index));
            move |item| {
                known.zip(index(item)).is_none_or(|(user, item)| !learnt.contains(user.0, item))
                    || again.as_ref().is_some_and(|again| again.binary_search(&item).is_ok())
            }
        })?;
        let is_known = Vec::from_iter(learnt.column_counts().into_iter().map(|users| users > 0));
        let own = Vec::from_iter(
            test.items().iter().map(|id| items.index(id).filter(|&item| is_known[item as usize])),
        );
        let users = Vec::from_iter((0..next.rows() as u32).map(Some));
        let histories = prefixes.renumbered(&users, &own, (users.len(), learnt.columns()));
        let index = |item: u32| own[item as usize];
        let held_out =
            HeldOut::translated(&next, histories.pattern(), &is_known, Some, index, |_, _| move |_| repeat);
        let cohort = Self::from(held_out.hiding(histories.disliked()));
        if cohort.size == 0 {
            return Err(Error::NothingHeldOut("no step can be ranked: the model has to know its item and one before it, and without `repeat` they must differ".into()));
        }
        Ok(Self { histories: Some(histories.into()), ..cohort })
    }

    fn of_first_clicks(
        later: &Interactions,
        is_new: impl Fn(usize) -> bool,
        items: impl Iterator<Item = Option<u32>>,
        learnt: &Pattern,
        grouping: Grouping,
    ) -> Option<Self> {
        let (seen, seed) = (later.pattern(), Seed::new(0));
        let mut users =
            Vec::from_iter((0..seen.rows()).filter(|&user| seen.row(user).len() > 1 && is_new(user)));
        let all = Some(users.len()).filter(|&all| all > 0 && later.is_sequential())?;
        users.sort_by_key(|&user| seed.at(user as u64).value());
        users.truncate(MOST_USERS);
        let mut indices = vec![None; seen.rows()];
        (0..).zip(&users).for_each(|(index, &user)| indices[user] = Some(index));

        let is_known = Vec::from_iter(learnt.column_counts().into_iter().map(|users| users > 0));
        let items = Vec::from_iter(items.map(|item| item.filter(|&item| is_known[item as usize])));
        let rows = later.renumbered(&indices, &items, (users.len(), learnt.columns()));
        let mut holdout = Holdout::new(&rows);
        holdout.deal(SplitMethod::TimePerUser, Shares::new(0.5, 0.0, 0.5).ok()?, grouping, seed).ok()?;
        let [histories, rest] = [Part::Train, Part::Test].map(|part| holdout.select(part..=part, true));
        let held_out = HeldOut::new_with(rest.pattern(), histories.pattern(), &is_known, grouping.repeat);
        let Self { held_out, size, .. } = held_out.hiding(histories.disliked()).into();
        (size > 0).then(|| Self {
            held_out,
            histories: Some(histories.into()),
            size: size * all / users.len(),
        })
    }

    /// The same with at most so many users.
    #[must_use]
    pub fn sample(&self, users: usize, seed: Seed) -> Self {
        Self {
            held_out: self.held_out.sample(users, seed),
            histories: self.histories.clone(),
            size: self.size,
        }
    }

    /// A model's quality for these users.
    pub fn evaluate(&self, model: Trained, protocol: &Protocol) -> Result<Evaluation, Error> {
        model.for_cohort(self, |scores| {
            among_items_of(scores.model, scores.seen, model.rows.pattern(), &self.held_out, protocol)
        })?
    }
}
