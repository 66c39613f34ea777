//! A model of your own: a first-order Markov chain, which scores what has followed a user's last item.

use std::sync::Arc;

use gnn::graph::{Csr, Item, User};
use gnn::recommend::{
    Error, Estimator, FoldIn, FoldInContext, Histories, Hyperparameter, Recommender, Scorer, ScorerReader,
    ScorerWriter, Scores, StoredScorer, TrainingData, Traits, Values,
};
use gnn::{Job, ModelKind};

struct Markov {
    /// The power of an item's number of users that its counts are divided by.
    discount: f32,
}

impl Estimator for Markov {
    const NAME: &str = "markov";
    const SUMMARY: &str = "what has followed the last item";
    const HYPERPARAMETERS: &[Hyperparameter] =
        &[Hyperparameter::validated("discount", 0.0..=1.0, &[0.0, 0.25, 0.5, 1.0], |_, _| 1)];
    const TRAITS: Traits = Traits { reads_sequences: true, takes_weights: false, ..Traits::USUAL };

    fn new(values: &Values) -> Self {
        Self { discount: values["discount"] as f32 }
    }

    fn fit(&self, data: &mut TrainingData) -> Result<Scorer, Error> {
        let rows = data.interactions.as_ref().expect("the model reads sequences");
        let (items, users_of) = (data.seen.columns(), data.seen.column_counts());
        let sequences = Vec::from_iter((0..data.seen.rows() as u32).map(|user| rows.sequence(User(user))));
        let steps = sequences.iter().flat_map(|sequence| sequence.windows(2)).map(|pair| {
            let (from, to) = (pair[0].0, pair[1].0);
            (from.0, to.0, (users_of[to.index()] as f32).powf(-self.discount))
        });
        let steps = Csr::from_triplets((items, items), steps)?.into();
        Ok(Chain { steps, last: last_items(items, sequences.into_iter()) }.into())
    }
}

fn last_items(items: usize, sequences: impl Iterator<Item = Vec<(Item, Option<i64>)>>) -> Csr {
    Csr::from_rows(items, sequences.map(|sequence| sequence.last().map(|last| (last.0.0, 1.0)).into_iter()))
}

#[derive(Debug)]
struct Chain {
    /// Items × items.
    steps: Arc<Csr>,
    /// Users × items.
    last: Csr,
}

const STEPS: [&str; 3] = ["steps.offsets", "steps.items", "steps.weights"];
const LAST: [&str; 3] = ["last.offsets", "last.items", "last.weights"];

impl Recommender for Chain {
    fn users(&self) -> usize {
        self.last.rows()
    }

    fn items(&self) -> usize {
        self.last.columns()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        let mut block = vec![0.0; self.items() * users.len()];
        for (lane, user) in users.iter().enumerate() {
            for (item, weight) in
                self.last.row(user.index()).iter().flat_map(|&last| self.steps.row_entries(last as usize))
            {
                block[item as usize * users.len() + lane] = weight;
            }
        }
        scores.push(&block);
    }
}

impl StoredScorer for Chain {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        file.sparse(STEPS, &self.steps);
        file.sparse(LAST, &self.last);
        "chain"
    }

    fn fold_in(self: Arc<Self>, _: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        Ok(Box::new(Steps(self.steps.clone())))
    }
}

fn read(file: &ScorerReader) -> Result<Scorer, Error> {
    let steps = file.sparse(STEPS, file.seen().columns())?.into();
    Ok(Chain { steps, last: file.sparse(LAST, file.seen().rows())? }.into())
}

struct Steps(Arc<Csr>);

impl FoldIn for Steps {
    fn recommender(&self, histories: Histories) -> Result<Box<dyn Recommender + '_>, Error> {
        let sequences = (0..histories.weights().rows() as u32).map(|user| histories.sequence(User(user)));
        Ok(Box::new(Chain { steps: self.0.clone(), last: last_items(self.0.columns(), sequences) }))
    }
}

/// Makes the model and its files known to this process.
pub fn register() -> Result<(), gnn::Error> {
    Scorer::register("chain", read);
    ModelKind::register::<Markov>()
}

fn main() -> Result<(), gnn::Error> {
    register()?;
    for row in Job::new("markov")?.compare(&["markov", "popular", "itemknn"], "@shop", &mut ())?.models {
        println!("{}: {:?}", row.model, row.metrics.get("recall@20"));
    }
    Ok(())
}
