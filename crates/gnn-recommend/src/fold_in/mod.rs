//! Scores for histories that a model has not learnt from. All comes from the model as it is saved.

mod projection;

use gnn_data::{InteractionWeighting, Interactions};
use gnn_graph::{Csr, Item, Pattern, User};
use projection::Projection;
use serde_json::{Map, Value};

use crate::scorers::{Ranking, UserSignals};
use crate::{Blend, DotProduct, Error, List, Model, Ranker, Recommender, Scores, Table, Trained};

/// What a [scorer](crate::StoredScorer::fold_in) has prepared for scoring new users.
pub trait FoldIn: Send + Sync {
    /// A recommender whose users have these histories.
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error>;

    /// What each item of the only row of `history` adds to the score of `item`, if the score has such parts.
    fn contributions(&self, _history: &Csr, _item: Item) -> Result<Option<Vec<f32>>, Error> {
        Ok(None)
    }
}

/// The histories of some new users, with only the items that the model knows.
pub struct Histories<'a> {
    pub(crate) timeline: &'a Interactions,
    weights: Csr,
}

impl Histories<'_> {
    /// Users × items, weighted as the model's own interactions were.
    pub fn weights(&self) -> &Csr {
        &self.weights
    }

    /// The same, without a copy.
    pub fn into_weights(self) -> Csr {
        self.weights
    }

    /// A user's items with their repeats: in the order in which they were given, or else [by time](Interactions::sequence).
    pub fn sequence(&self, user: User) -> Vec<(Item, Option<i64>)> {
        self.timeline.sequence(user)
    }
}

/// How a scorer was trained.
pub struct FoldInContext<'a> {
    pub(crate) settings: &'a Map<String, Value>,
    pub(crate) rows: &'a Interactions,
    pub(crate) weighting: InteractionWeighting,
}

impl FoldInContext<'_> {
    /// The interactions that it has learnt from.
    pub fn interactions(&self) -> &Interactions {
        self.rows
    }

    /// Maps a history's rows of `items` to a row of each of `users`, from which `build` makes the recommender.
    pub(crate) fn project(
        &self,
        users: &[&Table],
        items: Vec<Table>,
        build: impl Fn(&[Table]) -> Result<Box<dyn Recommender>, Error> + Send + Sync + 'static,
    ) -> Result<Box<dyn FoldIn>, Error> {
        let history = Csr::on(self.rows.pattern(), self.weighting.weights(self.rows));
        let temperature = self.settings.get("temperature").and_then(Value::as_f64).map(|value| value as f32);
        Ok(Box::new(Projected(Projection::fit(users, items, &history, temperature)?, build)))
    }
}

struct Projected<F>(Projection, F);

impl<F: Fn(&[Table]) -> Result<Box<dyn Recommender>, Error> + Send + Sync> FoldIn for Projected<F> {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        self.1(&self.0.vectors(histories.weights())?)
    }

    fn contributions(&self, history: &Csr, item: Item) -> Result<Option<Vec<f32>>, Error> {
        self.0.parts(history, item).map(Some)
    }
}

pub(crate) fn failed(cause: gnn_graph::Error) -> Error {
    Error::Mismatch(format!("this model's vectors cannot take a history: {cause}"))
}

/// A model whose users are some histories.
pub(crate) struct FoldedIn<'a> {
    /// One for each part of the model.
    parts: Vec<Box<dyn Recommender + 'a>>,
    blend: Option<(&'a Blend, Pattern)>,
    ranker: Option<(&'a Ranker, UserSignals)>,
}

impl Model {
    /// That of each part, which is prepared when first needed.
    pub(crate) fn fold_ins(&self) -> Result<&[Box<dyn FoldIn>], Error> {
        match self.fold_ins.get() {
            Some(all) => Ok(all),
            None if let Some(own) = self.fold_in_without_users() => Ok(self.fold_ins.keep(vec![own])),
            None => Ok(self.fold_ins.keep(self.trained().fold_ins()?)),
        }
    }

    /// For a softmax model that [has no users](Self::without_users).
    fn fold_in_without_users(&self) -> Option<Box<dyn FoldIn>> {
        let tables = self
            .scorer
            .downcast::<DotProduct>()
            .filter(|own| own.has_vectors() && !self.keeps_rows())?
            .clone();
        let temperature = self.settings.get("temperature")?.as_f64()? as f32;
        let counts = self.item_totals().into_iter().map(|count| count as u32).collect();
        let projection = Projection::identity(tables.item_vectors().clone(), counts, temperature);
        let build = move |users: &[Table]| -> Result<Box<dyn Recommender>, Error> {
            Ok(Box::new(tables.with_users(users[0].clone())?))
        };
        Some(Box::new(Projected(projection, build)))
    }
}

impl<'a> FoldedIn<'a> {
    /// `rows` has only items that the model knows, and gives their weights. `timeline` has the same pairs, and gives their order.
    pub fn new(
        model: Trained<'a>,
        fold_ins: &'a [Box<dyn FoldIn>],
        rows: &Interactions,
        timeline: &Interactions,
    ) -> Result<Self, Error> {
        // Stand-ins for times mean nothing beside real ones.
        let stand_ins = model.rows.is_ordered().then(|| timeline.in_order_only().timed().into_owned());
        let timeline = stand_ins.as_ref().unwrap_or(timeline);
        let parts = fold_ins.iter().zip(model.weightings()).map(|(fold_in, weighting)| {
            fold_in.recommender(Histories {
                timeline,
                weights: Csr::on(rows.pattern(), weighting.weights(rows)),
            })
        });
        let blend = model.scorer.blend().map(|blend| (blend, rows.pattern().clone()));
        let ranker = match model.scorer.downcast::<Ranker>() {
            Some(ranker) => Some((ranker, ranker.signals_of(timeline)?)),
            None => None,
        };
        Ok(Self { parts: parts.collect::<Result<_, _>>()?, blend, ranker })
    }

    pub fn parts(&self) -> Vec<&dyn Recommender> {
        self.parts.iter().map(|part| &**part as &dyn Recommender).collect()
    }

    pub fn ranking(&self) -> Option<Ranking<'_>> {
        let ((ranker, signals), (_, seen)) = self.ranker.as_ref().zip(self.blend.as_ref())?;
        Some(Ranking { ranker, parts: self.parts(), seen, signals })
    }

    /// An only part is asked directly, since it may know a quicker way to its lists.
    pub fn recommender(&self) -> &dyn Recommender {
        if self.blend.is_some() { self } else { &*self.parts[0] }
    }
}

impl Recommender for FoldedIn<'_> {
    fn users(&self) -> usize {
        self.parts[0].users()
    }

    fn items(&self) -> usize {
        self.parts[0].items()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        match (self.ranking(), &self.blend) {
            (Some(ranking), _) => ranking.score_block(users, scores),
            (_, Some((blend, seen))) => blend.score_with(self.parts().into_iter(), seen, users, scores),
            _ => self.parts[0].score_block(users, scores),
        }
    }

    fn leading_items(&self, users: &[User]) -> Option<Vec<List>> {
        self.ranking()?.leading_items(users)
    }
}
