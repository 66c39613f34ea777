//! Whom or what each list of a request is for, in the model's indices.

use gnn_data::counted;
use gnn_graph::{Item, User};

use crate::{Error, Fallback, Filter, List, Model, NewUsers, Notices, Query};

/// Where one list's scores come from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The model's own user.
    User,
    /// One of [`Subjects::newcomers`].
    Newcomer,
    /// One of [`Subjects::continued`].
    Continued,
    /// A row of the model's table of users.
    Attributes,
    Popular,
    Similar,
    Together,
}

#[derive(Clone, Copy)]
pub(crate) struct Subject {
    source: Source,
    /// Among the source's users or items.
    index: u32,
    /// Whether it stands in for a user whom the model does not know.
    pub is_fallback: bool,
}

pub(crate) struct Subjects<'a> {
    pub model: &'a Model,
    /// One for each list, in order.
    pub all: Vec<Subject>,
    newcomers: Option<NewUsers<'a>>,
    continued: Option<NewUsers<'a>>,
}

impl Source {
    const ALL: [Self; 7] = [
        Self::User,
        Self::Newcomer,
        Self::Continued,
        Self::Attributes,
        Self::Popular,
        Self::Similar,
        Self::Together,
    ];

    fn at(self, index: u32) -> Subject {
        Subject { source: self, index, is_fallback: false }
    }
}

impl Subject {
    pub fn is_by_attributes(self) -> bool {
        self.source == Source::Attributes
    }

    /// For one of the model's own users.
    pub fn of_user(user: User) -> Self {
        Source::User.at(user.0)
    }
}

impl<'a> Subjects<'a> {
    pub fn none(model: &'a Model) -> Self {
        Self { model, all: Vec::new(), newcomers: None, continued: None }
    }

    pub fn new(
        model: &'a Model,
        query: &Query,
        fallback: Fallback,
        notices: &mut Notices,
    ) -> Result<Self, Error> {
        let mut subjects = Self::none(model);
        let mut known_items = |origin: &str, ids: &mut dyn Iterator<Item = &str>| {
            let (known, unknown) = model.find_items(origin, ids, &mut notices.warnings);
            notices.unknown_in_histories.push(unknown);
            known
        };
        let mut history = |ids: &[String]| known_items("the history", &mut ids.iter().map(String::as_str));
        let of_items = if query.is_by_basket() { Source::Together } else { Source::Similar };
        match query {
            Query::All => subjects.all = model.customers().map(Subject::of_user).collect(),
            Query::Users(ids) => {
                subjects.add_users(
                    ids.iter().map(|id| (id.trim(), Vec::new())).collect(),
                    fallback,
                    notices,
                )?;
            }
            Query::UsersWithHistories(users) => {
                let users = users.iter().map(|(id, items)| (id.trim(), history(items))).collect();
                subjects.add_users(users, fallback, notices)?;
            }
            Query::Histories(all) => {
                let histories = Vec::from_iter(all.iter().map(|items| history(items)));
                subjects.add_newcomers(model.newcomers(&histories)?, all.len(), notices);
            }
            Query::Interactions(data) => {
                known_items(data.summary().source(), &mut data.items().iter());
                subjects.add_newcomers(model.newcomers_of(data)?, data.users().len(), notices);
            }
            Query::SimilarItems(ids) | Query::BoughtTogether(ids) | Query::Audience(ids) => {
                let subject = |id: &String| Ok(of_items.at(model.item(id.trim())?.0));
                subjects.all = ids.iter().map(subject).collect::<Result<_, Error>>()?;
            }
            Query::AllSimilarItems | Query::AllBoughtTogether => {
                let items = (0..model.items.len() as u32).filter(|&item| model.knows_item(Item(item)));
                subjects.all = items.map(|item| of_items.at(item)).collect();
            }
        }
        Ok(subjects)
    }

    /// Users by their ids, each with any further items.
    fn add_users(
        &mut self,
        users: Vec<(&str, Vec<Item>)>,
        fallback: Fallback,
        notices: &mut Notices,
    ) -> Result<(), Error> {
        let (mut continued, mut histories) = (Vec::new(), Vec::new());
        for (id, items) in users {
            self.all.push(match self.model.user(id) {
                // Without a further item, the vector that the user was trained to is the better one.
                Ok(user) if items.is_empty() => Subject::of_user(user),
                Ok(user) => {
                    continued.push((user, items));
                    Source::Continued.at(continued.len() as u32 - 1)
                }
                Err(_) => unknown_user(self.model, id, items, fallback, &mut histories, notices)?,
            });
        }
        if let Some(first) = notices.unknown_users.first() {
            let count = counted(notices.unknown_users.len(), "unknown user");
            notices.warnings.push(format!("`fallback` has served {count}, such as {first:?}"));
        }
        self.continued = (!continued.is_empty()).then(|| self.model.continued(&continued)).transpose()?;
        self.newcomers = (!histories.is_empty()).then(|| self.model.newcomers(&histories)).transpose()?;
        Ok(())
    }

    fn add_newcomers(&mut self, newcomers: NewUsers<'a>, count: usize, notices: &mut Notices) {
        self.all = (0..count as u32).map(|user| Source::Newcomer.at(user)).collect();
        self.newcomers = Some(newcomers);
        if let without @ 1.. = self.all.iter().filter(|&&subject| self.gets_popular(subject)).count() {
            let users = counted(without, "user");
            notices
                .warnings
                .push(format!("no known item in the history of {users}, so popular items are listed"));
        }
    }

    /// The id that goes with the list at this position.
    pub fn id(&self, query: &Query, at: usize) -> String {
        let Subject { source, index, .. } = self.all[at];
        match query {
            _ if source == Source::User => self.model.users.id(index).into(),
            Query::Users(ids) => ids[at].trim().into(),
            Query::UsersWithHistories(users) => users[at].0.trim().into(),
            Query::Histories(_) => at.to_string(),
            Query::Interactions(data) => data.users().id(index).into(),
            _ => self.model.items.id(index).into(),
        }
    }

    /// Those at these positions, if the query is about items.
    pub fn items(&self, at: std::ops::Range<usize>) -> Vec<Item> {
        self.all[at].iter().map(|subject| Item(subject.index)).collect()
    }

    pub fn gets_popular(&self, Subject { source, index, .. }: Subject) -> bool {
        match source {
            Source::User => !self.model.knows_user(User(index)) && self.model.rater().is_none(),
            Source::Newcomer | Source::Continued => !self.folded_in(source).has_history(User(index)),
            Source::Popular => true,
            Source::Attributes | Source::Similar | Source::Together => false,
        }
    }

    fn folded_in(&self, source: Source) -> &NewUsers<'a> {
        let users = if source == Source::Newcomer { &self.newcomers } else { &self.continued };
        users.as_ref().expect("a subject's source has been prepared")
    }

    /// The best `k` items for each. Those with the same source share a pass over the items.
    pub fn best(&self, subjects: &[Subject], k: usize, filter: &Filter) -> Result<Vec<List>, Error> {
        let (model, mut lists) = (self.model, vec![List::new(); subjects.len()]);
        for source in Source::ALL {
            let places = Vec::from_iter((0..subjects.len()).filter(|&at| subjects[at].source == source));
            let indices = places.iter().map(|&at| subjects[at].index);
            let (users, items) =
                (|| Vec::from_iter(indices.clone().map(User)), || Vec::from_iter(indices.clone().map(Item)));
            let found = match source {
                _ if places.is_empty() => continue,
                Source::User => model.recommend(&users(), k, filter)?,
                Source::Newcomer | Source::Continued => {
                    self.folded_in(source).recommend(&users(), k, filter)?
                }
                Source::Attributes => {
                    indices.map(|row| model.list_by_attributes(row, k, filter)).collect::<Result<_, _>>()?
                }
                Source::Popular => vec![model.popular_items(k, filter)?; places.len()],
                Source::Similar => model.similar_to_each(&items(), k, filter)?,
                Source::Together => items()
                    .into_iter()
                    .map(|item| model.bought_together(item, k, filter))
                    .collect::<Result<_, _>>()?,
            };
            places.iter().zip(found).for_each(|(&at, list)| lists[at] = list);
        }
        Ok(lists)
    }
}

/// What becomes of every user without any row. Only one without attributes either needs the `fallback`. One who comes with items joins the `histories` of newcomers.
fn unknown_user(
    model: &Model,
    id: &str,
    items: Vec<Item>,
    fallback: Fallback,
    histories: &mut Vec<Vec<Item>>,
    notices: &mut Notices,
) -> Result<Subject, Error> {
    let is_fallback = model.user_table().is_none_or(|table| table.ids().index(id).is_none());
    if is_fallback && fallback == Fallback::Error {
        return Err(Error::UnknownUser(id.into()));
    }
    notices.unknown_users.extend(is_fallback.then(|| id.into()));
    let subject = if items.is_empty() {
        model.described_user(id)?.map_or(Source::Popular.at(0), |row| Source::Attributes.at(row))
    } else {
        histories.push(items);
        Source::Newcomer.at(histories.len() as u32 - 1)
    };
    Ok(Subject { is_fallback, ..subject })
}
