//! Scores for histories that a model has not learnt from. All comes from the model as it is saved.

mod als;
mod vectors;

use als::LeastSquares;
use gnn_data::{Emphasis, Interactions};
use gnn_graph::{Csr, Item, Pattern, User};
use gnn_kernels::inner_product;
use serde_json::{Map, Value};
use vectors::Projection;

use crate::kept::Kept;
use crate::reach::Neighbourhood;
use crate::{
    Blend, DotProduct, Error, FilterScorer, Model, NeighbourScorer, PageRankScorer, Recommender, Scorer,
    Scores, Table, Tower,
};

const OF_RATINGS: &str = "a model of ratings cannot take a new user's history; train a ranking model, such as `lightgcn`, for that";

/// What one scorer needs, beside itself, to read a history.
pub(crate) enum Fold {
    Nothing,
    Vectors(Projection),
    Als(LeastSquares),
    /// What each item's vector is multiplied by in a user's.
    Filter(Vec<f32>),
    /// Each item's number of users.
    Degrees(Vec<u32>),
}

/// The folds of a model's parts, which are found when first needed.
pub(crate) type Folds = Kept<Vec<Fold>>;

/// A scorer whose users are some histories.
pub(crate) enum Folded<'a> {
    Dot(DotProduct),
    Tower(Tower),
    Neighbours(&'a NeighbourScorer, Csr),
    Filter(&'a FilterScorer, Csr, DotProduct),
    PageRank(&'a PageRankScorer, Csr),
    Blend(&'a Blend, Vec<Folded<'a>>, Pattern),
}

fn failed(cause: gnn_graph::Error) -> Error {
    Error::Mismatch(format!("this model's vectors cannot take a history: {cause}"))
}

impl Model {
    /// How each part weighs its rows.
    pub(crate) fn emphases(&self) -> Vec<Emphasis> {
        self.parts().into_iter().map(|(name, settings)| Emphasis::of(name, settings)).collect()
    }

    pub(crate) fn folds(&self) -> Result<&[Fold], Error> {
        if let Some(folds) = self.folds.get() {
            return Ok(folds);
        }
        let fold = |((scorer, _), (name, settings))| Fold::new(scorer, name, settings, &self.interactions);
        let folds = self.scorer.parts().into_iter().zip(self.parts()).map(fold).collect::<Result<_, _>>()?;
        Ok(self.folds.keep(folds))
    }

    /// `rows` has only items that the model knows.
    pub(crate) fn fold_in(&self, rows: &Interactions) -> Result<Folded<'_>, Error> {
        let mut parts = Vec::new();
        for (((scorer, _), fold), emphasis) in
            self.scorer.parts().into_iter().zip(self.folds()?).zip(self.emphases())
        {
            parts.push(fold.apply(scorer, Csr::on(rows.pattern(), emphasis.weights(rows)))?);
        }
        Ok(match &self.scorer {
            Scorer::Blend(blend) => Folded::Blend(blend, parts, rows.pattern().clone()),
            _ => parts.remove(0),
        })
    }
}

impl Fold {
    fn new(
        scorer: &Scorer,
        name: &str,
        settings: &Map<String, Value>,
        rows: &Interactions,
    ) -> Result<Self, Error> {
        let number = |name: &str| settings.get(name).and_then(Value::as_f64);
        let project = |users: &[&Table], items| {
            let history = Csr::on(rows.pattern(), Emphasis::of(name, settings).weights(rows));
            Projection::fit(users, items, &history, number("temperature").map(|value| value as f32))
                .map(Self::Vectors)
        };
        match (scorer, number("l2").zip(number("confidence"))) {
            (Scorer::Dot(tables), Some((l2, confidence))) => {
                LeastSquares::new(tables.item_vectors(), l2, confidence).map(Self::Als)
            }
            (Scorer::Dot(tables) | Scorer::Distance(tables), _) if tables.has_vectors() => {
                project(&[tables.user_vectors()], vec![tables.item_vectors().clone()])
            }
            (Scorer::Reranked(lists), _) => {
                project(&[lists.cheap.user_vectors()], vec![lists.cheap.item_vectors().clone()])
            }
            (Scorer::Tower(tower), _) => project(
                &[tower.products.user_vectors(), &tower.inputs[0]],
                vec![tower.products.item_vectors().clone(), tower.inputs[1].clone()],
            ),
            (Scorer::Filter(filter), _) => {
                // The file has the polynomial's exponent. GF-CF's low pass has another; ChebyCF's has the same.
                let power = if name == "gfcf" { 0.5 } else { filter.exponent };
                let (alpha, [_, degrees]) = (number("alpha").unwrap_or(0.0) as f32, filter.history.sums());
                let factor = |degree: &f32| alpha * degree.max(1e-9).powf(-2.0 * power);
                Ok(Self::Filter(degrees.iter().map(factor).collect()))
            }
            (Scorer::PageRank(_), _) => Ok(Self::Degrees(rows.pattern().column_counts())),
            (Scorer::Ratings(_), _) => Err(Error::Mismatch(OF_RATINGS.into())),
            _ => Ok(Self::Nothing),
        }
    }

    fn apply<'a>(&self, scorer: &'a Scorer, history: Csr) -> Result<Folded<'a>, Error> {
        let mut tables = match (self, scorer.tables()) {
            (Self::Vectors(projection), _) => projection.vectors(&history)?,
            (Self::Als(solver), _) => vec![solver.vectors(&history)?],
            (Self::Filter(factors), Some(tables)) => {
                let lowered = |user| {
                    history.row_entries(user).map(|(item, weight)| (item, weight * factors[item as usize]))
                };
                let (lowered, items) = (
                    Csr::from_rows(history.columns(), (0..history.rows()).map(lowered)),
                    tables.item_vectors(),
                );
                vec![Table::new(
                    lowered.multiply(items.values(), items.width())?,
                    history.rows(),
                    items.width(),
                )?]
            }
            _ => vec![Table::new([], history.rows(), 0)?],
        };
        let users = tables.remove(0);
        Ok(match scorer {
            Scorer::Dot(own) | Scorer::Distance(own) => Folded::Dot(own.with_users(users)?),
            Scorer::Reranked(lists) => Folded::Dot(lists.cheap.with_users(users)?),
            Scorer::Tower(tower) => {
                let inputs = [tables.remove(0), tower.inputs[1].clone()];
                Folded::Tower(Tower::new(tower.products.with_users(users)?, inputs, tower.layers.clone())?)
            }
            Scorer::Filter(filter) => Folded::Filter(filter, history, filter.low_pass.with_users(users)?),
            Scorer::Neighbours(lists) => Folded::Neighbours(lists, history),
            Scorer::PageRank(walks) => Folded::PageRank(walks, history),
            Scorer::Blend(_) | Scorer::Ratings(_) => unreachable!("neither has a fold"),
        })
    }

    /// What each (item, weight) of a history adds to the score of `item`.
    pub fn parts(&self, scorer: &Scorer, history: &[(u32, f32)], item: Item) -> Result<Vec<f32>, Error> {
        let items = scorer.recommender().items();
        let whole = || Csr::from_rows(items, [history.iter().copied()].into_iter());
        let each = |part: &dyn Fn(usize, f32) -> f32| {
            Vec::from_iter(history.iter().map(|&(own, weight)| part(own as usize, weight)))
        };
        // Walks and filters are symmetric up to the degrees, so one pass back from the item gives every part.
        let alone = || Csr::from_rows(items, [[(item.0, 1.0)].into_iter()].into_iter());
        let back = |folded: Folded| folded.score_items(User(0), &Vec::from_iter((0..items as u32).map(Item)));
        Ok(match (self, scorer) {
            (Self::Vectors(projection), _) => projection.parts(&whole(), item)?,
            (Self::Als(solver), _) => solver.parts(&whole(), item)?,
            (_, Scorer::Neighbours(lists)) => each(&|own, weight| {
                lists
                    .weights
                    .position(own as u32, item.0)
                    .map_or(0.0, |at| weight * lists.weights.values()[at])
            }),
            (Self::Degrees(degrees), Scorer::PageRank(walks)) => {
                let back = back(Folded::PageRank(walks, alone()));
                let share = degrees[item.index()] as f32 / history.len() as f32;
                each(&|own, _| share * back[own].max(0.0) / degrees[own].max(1) as f32)
            }
            (Self::Filter(factors), Scorer::Filter(filter)) => {
                let (vectors, [_, degrees]) = (filter.low_pass.item_vectors(), filter.history.sums());
                let no_low_pass =
                    DotProduct::new(Table::new([], 1, 0)?, Table::new([], items, 0)?, vec![0.0; items])?;
                let back = back(Folded::Filter(filter, alone(), no_low_pass));
                each(&|own, weight| {
                    let lift = (degrees[item.index()] / degrees[own].max(1e-9)).powf(2.0 * filter.exponent);
                    let low_pass = inner_product(vectors.row(own), vectors.row(item.index()));
                    weight * (lift * back[own] + factors[own] * low_pass)
                })
            }
            _ => vec![0.0; history.len()],
        })
    }
}

impl Folded<'_> {
    /// A blend's parts, or else itself.
    pub fn parts(&self) -> Vec<&dyn Recommender> {
        match self {
            Self::Blend(_, parts, _) => parts.iter().map(|part| part as &dyn Recommender).collect(),
            _ => vec![self],
        }
    }

    fn shape(&self) -> (usize, usize) {
        match self {
            Self::Dot(tables) | Self::Tower(Tower { products: tables, .. }) => {
                (tables.users(), tables.items())
            }
            Self::Neighbours(_, history) | Self::Filter(_, history, _) | Self::PageRank(_, history) => {
                (history.rows(), history.columns())
            }
            Self::Blend(.., seen) => (seen.rows(), seen.columns()),
        }
    }
}

impl Recommender for Folded<'_> {
    fn users(&self) -> usize {
        self.shape().0
    }

    fn items(&self) -> usize {
        self.shape().1
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        match self {
            Self::Dot(tables) => tables.score_block(users, scores),
            Self::Tower(tower) => tower.score_block(users, scores),
            Self::Neighbours(lists, history) => lists.score_histories(history, users, scores),
            Self::Filter(filter, history, low_pass) => {
                filter.score_histories(history, low_pass, users, scores)
            }
            Self::PageRank(walks, history) => walks.score_histories(history, users, scores),
            Self::Blend(blend, _, seen) => blend.score_with(self.parts().into_iter(), seen, users, scores),
        }
    }

    fn as_neighbourhood(&self) -> Option<Neighbourhood<'_>> {
        if let Self::Neighbours(lists, history) = self { Some((lists, history)) } else { None }
    }

    fn as_dot_product(&self) -> Option<&DotProduct> {
        if let Self::Dot(tables) = self { Some(tables) } else { None }
    }
}
