//! The trees of `auto`. Their features come from before the validation rows, which give their labels.

use gnn_embed::boosting::{self, Case};
use gnn_graph::{Item, Seed, User};
use gnn_kernels::TopK;
use gnn_recommend::{Blend, Candidates, Ranker, Trees};

use crate::Error;
use crate::session::Session;
use crate::validation::{CUTOFF, Validation, list_score};

/// With fewer users who have a hit among their candidates, trees learn mostly noise.
const FEWEST_USERS: usize = 200;
/// No further users are taken after so many, which bounds the work.
const ENOUGH_USERS: usize = 3000;
/// One user in so many is held out, to choose the number of trees and to compare them with the blend.
const FOLDS: usize = 4;

/// One user's case, with the candidates' items and the held-out ones.
struct Example<'a> {
    case: Case,
    items: Vec<Item>,
    held: &'a [Item],
}

/// The trees for a blend that has learnt from the training part of `rows`, unless the blend alone is as good. A note says which.
pub(crate) fn fit_trees(
    session: &mut Session,
    blend: Blend,
    rows: &Validation,
) -> Result<Option<Trees>, Error> {
    let past = rows.values.as_ref().expect("a ranker reads times");
    let seed = session.seed.named("ranker");
    let examples = examples(&Ranker::new(blend, past, Trees::default())?, rows, seed);
    if examples.len() < FEWEST_USERS {
        session
            .observer
            .note("too few users come back in the validation rows for a ranker, so this is a blend");
        return Ok(None);
    }
    let (held_out, train) = examples.split_at(examples.len() / FOLDS);
    let trees = boosting::fit_until_best(&cases(train), &cases(held_out), seed);

    let total = |score: &dyn Fn(&Example) -> f64| held_out.iter().map(score).sum::<f64>();
    let of_blend = total(&|example| list_score(example.items.iter().copied().take(CUTOFF), example.held));
    let of_trees = total(&|Example { case, items, held }| {
        let mut list = Vec::from_iter(items.iter().map(|item| item.0).zip(trees.predict(&case.features)));
        list.sort_unstable_by(TopK::best_first);
        list_score(list.into_iter().take(CUTOFF).map(|best| Item(best.0)), held)
    });
    if trees.0.is_empty() || of_trees <= of_blend {
        session.observer.note("a ranker is no better on the validation rows, so this is a blend");
        return Ok(None);
    }
    let [of_trees, of_blend] = [of_trees, of_blend].map(|sum| sum / held_out.len() as f64);
    session.observer.note(&format!(
        "a ranker beats the blend on the validation rows, with {of_trees:.4} against {of_blend:.4}"
    ));
    Ok(Some(boosting::fit(&cases(&examples), trees.0.len(), seed)))
}

fn cases<'a>(examples: &'a [Example]) -> Vec<&'a Case> {
    examples.iter().map(|example| &example.case).collect()
}

/// Those of the users who have a hit, in random order.
fn examples<'a>(ranker: &Ranker, rows: &'a Validation, seed: Seed) -> Vec<Example<'a>> {
    let mut users = Vec::from_iter(rows.cases());
    users.sort_by_key(|(user, _)| seed.at(user.0.into()).value());
    let of_chunk = |chunk: &[(User, &'a [Item])]| {
        let candidates = ranker.candidates(&Vec::from_iter(chunk.iter().map(|case| case.0)));
        let example = |(Candidates { items, features }, &(_, held)): (Candidates, &(User, &'a [Item]))| {
            let hits = Vec::from_iter(items.iter().map(|item| held.contains(item)));
            hits.contains(&true).then_some(Example { case: Case { features, hits }, items, held })
        };
        Vec::from_iter(candidates.into_iter().zip(chunk).filter_map(example))
    };
    users.chunks(1024).flat_map(of_chunk).take(ENOUGH_USERS).collect()
}
