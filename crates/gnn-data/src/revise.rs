//! A dataset after later rows, or without some users.

use jiff::Timestamp;

use crate::error::quoted;
use crate::interactions::{Feedback, Later, RatingColumn, Unclear};
use crate::provenance::{Provenance, hash_of};
use crate::{Baskets, Dataset, Error, IdMap, Interactions, Overlap, ReadSummary};

/// How later rows are joined to stored ones.
#[derive(Clone, Copy, Debug, Default)]
pub struct Joining {
    /// What to make of rows that may be stored ones again. Without it they are refused, if that matters.
    pub overlap: Option<Overlap>,
    /// Whether a file that was already applied is applied again.
    pub reapply: bool,
    /// Whether the model depends on how often a pair occurs.
    pub counts_matter: bool,
}

/// The index of each of `ids` in `into`, which grows by the new ones that are `wanted`.
fn interned(
    ids: &IdMap,
    into: &mut IdMap,
    wanted: impl Fn(usize) -> bool,
) -> Result<Vec<Option<u32>>, Error> {
    ids.iter().enumerate().map(|(at, id)| wanted(at).then(|| into.intern(id)).transpose()).collect()
}

impl Dataset {
    /// The rows that a model keeps. `baskets` count only if it has no log.
    pub fn from_parts(
        users: IdMap,
        items: IdMap,
        mut interactions: Interactions,
        baskets: Option<&Baskets>,
        provenance: Provenance,
    ) -> Self {
        if interactions.log.is_none() {
            interactions = interactions.with_totals(baskets);
        }
        let (summary, beginnings) = (ReadSummary::new("the model's rows", "pairs"), Vec::new());
        Self {
            users,
            items,
            interactions,
            summary,
            catalogue: None,
            provenance,
            is_one_file: false,
            beginnings,
        }
    }

    /// Its rows in the indices of `users` and `items`, which grow by its new ids.
    pub fn renumbered(&self, users: &mut IdMap, items: &mut IdMap) -> Result<Interactions, Error> {
        let (user_at, item_at) =
            (interned(&self.users, users, |_| true)?, interned(&self.items, items, |_| true)?);
        Ok(self.interactions.renumbered(&user_at, &item_at, (users.len(), items.len())))
    }

    /// The same, where every rating counts as a like.
    #[must_use]
    pub fn with_every_rating(mut self) -> Self {
        let feedback = self.interactions.feedback;
        if !(feedback.every_row || feedback.latest_times || self.interactions.ratings.is_none()) {
            self.interactions = self.interactions.judged(Feedback { every_row: true, ..feedback });
        }
        self
    }

    /// Whether these rows are those of a file that it has taken in.
    pub fn has_applied(&self, file: &Self) -> bool {
        self.provenance.has_file(file)
    }

    /// With the rows of `new` that it lacks, but not those of removed users from before their removal. Ids keep their indices.
    pub fn followed_by(mut self, new: &Self, joining: Joining) -> Result<Self, Error> {
        let fingerprint = new.fingerprint();
        (self.provenance, self.is_one_file) = (self.provenance(), false);
        let is_known = self.provenance.files.contains(&fingerprint);
        if fingerprint[0] == 0 || (is_known && !joining.reapply) {
            return Ok(self);
        }
        self.check_kind_of_ratings(new)?;
        self.check_scale(new)?;
        let Provenance { files, removed, ending, .. } = &self.provenance;
        let admitted_from = |user: usize| removed.get(&hash_of(new.users.id(user as u32))).copied();
        let admitted = (!removed.is_empty())
            .then(|| new.interactions.keeping(|user| admitted_from(user).unwrap_or(i64::MIN)..=i64::MAX));
        let rows = admitted.as_ref().unwrap_or(&new.interactions);
        let user_at = interned(&new.users, &mut self.users, |user| rows.has_rows(user))?;
        let mut is_named = vec![false; new.items.len()];
        rows.for_each_history(|_, rows| rows.iter().for_each(|row| is_named[row.item as usize] = true));
        let item_at = interned(&new.items, &mut self.items, |item| is_named[item])?;

        let begins_with =
            |&[rows, digest]: &[u64; 2]| new.beginnings.get((rows as usize).wrapping_sub(1)) == Some(&digest);
        let later = Later {
            rows: &rows.renumbered(&user_at, &item_at, (self.users.len(), self.items.len())),
            overlap: joining.overlap.or(is_known.then_some(Overlap::Add)),
            counts_matter: joining.counts_matter,
            extends_earlier: files.iter().any(begins_with)
                || ending.is_some_and(|ending| new.has_in_a_row(ending)),
        };
        self.interactions = self.interactions.followed_by(later).map_err(|row| self.unclear(new, &row))?;
        let Provenance { rules, files, ending, .. } = &mut self.provenance;
        *ending = new.provenance.ending;
        rules.follow(&new.provenance.rules);
        (rules.middle_rating, rules.has_times) =
            (self.interactions.feedback.middle, self.interactions.times.is_some());
        files.extend((!is_known).then_some(fingerprint));
        Ok(self)
    }

    /// One play must not pass for one star, nor the reverse.
    fn check_kind_of_ratings(&self, new: &Self) -> Result<(), Error> {
        let kind = |rows: &Interactions| match rows.feedback.column {
            _ if rows.ratings.is_none() => None,
            _ if rows.feedback.are_opinions() => Some("ratings"),
            RatingColumn::Counts | RatingColumn::Quantities => Some("counts"),
            RatingColumn::Stars | RatingColumn::Unnamed => None,
        };
        match kind(&self.interactions).zip(kind(&new.interactions)) {
            Some((stored, later)) if stored != later => Err(Error::in_file(
                new.summary.source(),
                format!(
                    "the model has {stored} and this file has {later}, which cannot be mixed; skip their column with `columns`"
                ),
            )),
            _ => Ok(()),
        }
    }

    fn check_scale(&self, new: &Self) -> Result<(), Error> {
        let (stored, later) = (&self.interactions, &new.interactions);
        let is_open = later.feedback.min_rating.is_none() && !later.feedback.every_row;
        let top = is_open.then(|| stored.feedback.outgrown_top(stored.all_ratings(), later.all_ratings()));
        let Some(top) = top.flatten() else { return Ok(()) };
        let problem = format!(
            "the model's ratings go up to {top}, and many of this file's are higher; convert them to that scale, or pass \
             `min_rating` to judge all ratings by one threshold"
        );
        Err(Error::in_file(new.summary.source(), problem))
    }

    /// Whether two consecutive rows of its file have this digest.
    fn has_in_a_row(&self, digest: u64) -> bool {
        let before = [0].iter().chain(&self.beginnings);
        self.beginnings
            .iter()
            .skip(1)
            .zip(before)
            .any(|(after, before)| after.wrapping_sub(*before) == digest)
    }

    /// With only the rows of these users.
    #[must_use]
    pub fn of_users(&self, users: &IdMap) -> Self {
        let first =
            |user: usize| if users.index(self.users.id(user as u32)).is_some() { i64::MIN } else { i64::MAX };
        Self { interactions: self.interactions.keeping(|user| first(user)..=i64::MAX), ..self.clone() }
    }

    fn unclear(&self, new: &Self, Unclear { user, row }: &Unclear) -> Error {
        let (user, item) = (quoted(self.users.id(*user)), quoted(self.items.id(row.item)));
        let format = if row.time.has_time_of_day() { " at %F %T" } else { " on %F" };
        let when = Timestamp::from_second(row.time.seconds).map(|time| time.strftime(format).to_string());
        let problem = format!(
            "the model has a row of {user} and {item}{} already, and this file's may be the same one or a further one; pass \
             `overlap=replace` or `overlap=add`",
            when.unwrap_or_default()
        );
        Error::in_file(new.summary.source(), problem)
    }

    /// Without the ids and rows of these users. Later files add none of their rows from before the Unix time `now`.
    #[must_use]
    pub fn without_users(mut self, removed: &IdMap, now: i64) -> Self {
        let (mut rows, mut indices) = (Vec::new(), 0..);
        for id in removed.iter() {
            // Without times, no row can show that it is newer.
            let mut from = if self.interactions.times.is_some() { now } else { i64::MAX };
            if let Some(user) = self.users.index(id) {
                self.interactions.history(user as usize, &mut rows);
                from = rows.iter().map(|row| row.time.seconds.saturating_add(1)).fold(from, i64::max);
                self.provenance.removed.insert(hash_of(id), from);
            }
            self.provenance.removed.entry(hash_of(id)).or_insert(from);
        }
        let renumber = |id| if removed.index(id).is_none() { indices.next() } else { None };
        let user_at = Vec::from_iter(self.users.iter().map(renumber));
        if user_at.contains(&None) {
            let item_at = Vec::from_iter((0..self.items.len() as u32).map(Some));
            self.users = self.users.filtered(|user| user_at[user].is_some());
            self.interactions =
                self.interactions.renumbered(&user_at, &item_at, (self.users.len(), item_at.len()));
        }
        self
    }

    /// Lets later files add any rows of these removed users.
    #[must_use]
    pub fn restoring_users(mut self, restored: &IdMap) -> Self {
        for id in restored.iter() {
            self.provenance.removed.remove(&hash_of(id));
        }
        self
    }
}
