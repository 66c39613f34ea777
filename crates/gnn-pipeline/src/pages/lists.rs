//! A few users' histories beside their lists.

use gnn_data::{ItemTable, grouped};
use gnn_graph::{Item, User};
use gnn_recommend::{Filter, Model};
use gnn_report::Lists;

const LENGTH: usize = 5;

/// A text, a remark, and whether it is a test row.
pub(super) type Line = (String, String, bool);

/// Names a model's items.
pub(super) struct Lister<'a> {
    pub model: &'a Model,
    pub catalogue: Option<&'a ItemTable>,
}

impl Lister<'_> {
    /// Those of `users` at these percentiles of activity. They are not chosen for their lists.
    pub fn typical(&self, mut users: Vec<User>, percentiles: &[usize]) -> Vec<User> {
        users.sort_by_key(|user| self.model.interactions().pattern().row(user.index()).len());
        let mut chosen =
            Vec::from_iter(percentiles.iter().filter_map(|at| users.get(at * users.len() / 100).copied()));
        chosen.dedup();
        chosen
    }

    fn line(&self, item: u32, rating: Option<String>, is_hit: bool) -> Line {
        let id = self.model.items().id(item);
        let title = self.catalogue.and_then(|catalogue| catalogue.title(id));
        let remarks = Vec::from_iter(title.map(|_| id.to_owned()).into_iter().chain(rating));
        (title.unwrap_or(id).into(), remarks.join(" · "), is_hit)
    }

    /// Starts the user's case, with the best rated or the latest of the user's items.
    pub fn history(&self, lists: Lists, user: User) -> Lists {
        let rows = self.model.interactions();
        let (mut entries, mut title) =
            (Vec::from_iter(rows.pattern().span(user.index())), "From their history");
        let ratings = rows.ratings().filter(|_| self.model.rating_scale().is_some());
        if let Some(ratings) = ratings {
            entries.sort_by(|&one, &other| ratings[other].total_cmp(&ratings[one]));
            title = "Their highest ratings";
        } else if rows.times().is_some() {
            entries.sort_by_key(|&entry| std::cmp::Reverse(rows.times_of(entry).last()));
            title = "Their latest items";
        }
        let line = |&entry: &usize| {
            self.line(
                rows.pattern().indices()[entry],
                ratings.map(|all| format!("rated {}", all[entry])),
                false,
            )
        };
        let size = format!("{} item{}", grouped(entries.len()), if entries.len() == 1 { "" } else { "s" });
        lists
            .case(format!("User {}", self.model.users().id(user.0)), size)
            .list(title, entries.iter().take(LENGTH).map(line))
    }

    /// Each user's top items, marked if they are among the `tested` rows.
    pub fn top(&self, users: &[User], repeat: bool, tested: &[(User, Item)]) -> Vec<Vec<Line>> {
        let lists = self.model.recommend(users, LENGTH, &Filter::new().include_seen(repeat));
        let of_user = |(&user, list): (&User, Vec<(Item, f32)>)| {
            let line = |(item, score): (Item, f32)| {
                let rating = self.model.rating_scale().map(|_| format!("predicted {score:.2}"));
                self.line(item.0, rating, tested.contains(&(user, item)))
            };
            list.into_iter().map(line).collect()
        };
        users.iter().zip(lists.unwrap_or_default()).map(of_user).collect()
    }
}
