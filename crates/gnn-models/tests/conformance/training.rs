//! Whole training runs: against the published equations, and on a planted pattern.

use gnn_graph::{Item, Pattern, Seed, User, normalised_bipartite};
use gnn_models::recommenders::ngcf::NGCF;
use gnn_models::{Backend, Distance, Error, HardNegatives, LayerWeights, Loss, Settings, Trainer};
use gnn_recommend::{Filter, top_k};

use crate::compare::assert_close;
use crate::dense::{Dense, dot};
use crate::products::product;

/// Four groups of users, each with its own eight items, of which every user lacks one.
pub fn planted() -> (Pattern, Vec<Item>) {
    let missing = |user: u32| user % 4 * 8 + user / 4 % 8;
    let pairs = (0..64).flat_map(|user| (0..8).map(move |at| (user, user % 4 * 8 + at)));
    let seen = Pattern::from_pairs((64, 32), pairs.filter(|&(user, item)| item != missing(user))).unwrap();
    (seen, (0..64).map(|user| Item(missing(user))).collect())
}

pub fn trained<'a>(settings: &Settings, seen: &'a Pattern, backend: Backend, steps: u64) -> Trainer<'a> {
    let mut trainer = Trainer::new(settings, seen, Seed::new(1), backend).unwrap();
    (0..steps).for_each(|_| trainer.step().unwrap());
    trainer
}

pub fn dense(values: &[f32], width: usize) -> Dense {
    Dense { width, values: values.iter().copied().map(f64::from).collect() }
}

fn table(trainer: &Trainer) -> Dense {
    let table = &trainer.weights().unwrap()["table"];
    dense(table.values(), table.width())
}

fn layers(seen: &Pattern, weights: &[f64], table: &Dense) -> Dense {
    let graph = normalised_bipartite(seen).unwrap();
    weights.iter().rfold(table.clone().times(0.0), |sum, &weight| product(&graph, &sum).plus(weight, table))
}

#[test]
fn the_footprint_foresees_a_snapshot() {
    let ((seen, _), settings) = (planted(), Settings::default().dim(8));
    let tables = trained(&settings, &seen, Backend::Flex, 1).snapshot().unwrap().tables;
    let bytes: usize = tables.values().map(|table| size_of_val(table.values())).sum();
    let foreseen = Trainer::footprint(&settings, &seen, None, Backend::Flex).unwrap().snapshot();
    assert!((bytes as f64 / foreseen as f64 - 1.0).abs() < 0.01, "{bytes}, {foreseen}");
}

#[test]
fn every_variant_finds_the_planted_items() {
    let (seen, missing) = planted();
    let (users, small) = (Vec::from_iter((0..64).map(User)), || Settings::default().dim(8));
    let variants = [
        small(),
        small().layers(0),
        small().layer_weights(LayerWeights::Harmonic),
        small().layer_weights(LayerWeights::Learnt),
        small().loss(Loss::Bpr).lr(0.03),
        small().loss(Loss::Bce),
        small().loss(Loss::Triplet).distance(Distance::Cosine),
        small().contrast(0.05).user_temperature(true),
    ];
    for (&backend, settings) in
        Backend::ALL.iter().flat_map(|backend| variants.iter().map(move |settings| (backend, settings)))
    {
        let recommender = trained(settings, &seen, backend, 40).recommender().unwrap();
        let lists = top_k(&recommender, &seen, &users, 1, &Filter::new()).unwrap();
        assert_eq!(Vec::from_iter(lists.iter().map(|list| list[0].0)), missing, "{backend}, {settings:?}");
    }
}

#[test]
fn final_vectors_are_the_weighted_sum_of_layers() {
    let (seen, _) = planted();
    let bpr = Settings::default().dim(5).layers(2).loss(Loss::Bpr).lr(0.05);
    for &backend in Backend::ALL {
        for kind in [LayerWeights::Uniform, LayerWeights::Harmonic, LayerWeights::Learnt] {
            let trainer = trained(&bpr.clone().layer_weights(kind), &seen, backend, 5);
            let weights = match kind {
                LayerWeights::Uniform => vec![1.0 / 3.0; 3],
                LayerWeights::Harmonic => vec![1.0, 0.5, 1.0 / 3.0],
                _ => {
                    let odds = Vec::from_iter(
                        trainer.weights().unwrap()["layer_logits"]
                            .values()
                            .iter()
                            .map(|&logit| f64::from(logit).exp()),
                    );
                    assert!((odds[0] - odds[2]).abs() > 0.01, "{backend}: the weights have not moved");
                    odds.iter().map(|odd| odd / odds.iter().sum::<f64>()).collect()
                }
            };
            let model = trainer.recommender().unwrap();
            let found = dense(&[model.user_vectors().values(), model.item_vectors().values()].concat(), 5);
            assert_close(&found, &layers(&seen, &weights, &table(&trainer)), &format!("{backend}, {kind:?}"));
        }
    }
}

/// With one user, one seen and one unseen item, every triple is the same, so the steps can be followed by hand.
#[test]
fn bpr_steps_follow_the_published_objective() {
    let seen = Pattern::from_pairs((1, 2), [(0, 0)].into_iter()).unwrap();
    let settings = Settings::default().dim(4).loss(Loss::Bpr).lr(0.05).l2(0.5);
    let objective = |table: &Dense| {
        let vectors = layers(&seen, &[0.25; 4], table);
        let gap = dot(vectors.row(0), vectors.row(2)) - dot(vectors.row(0), vectors.row(1));
        gap.exp().ln_1p() + 0.5 / 2.0 * dot(&table.values, &table.values)
    };
    for &backend in Backend::ALL {
        let mut state =
            [table(&trained(&settings, &seen, backend, 0)), Dense::zeros(3, 4), Dense::zeros(3, 4)];
        for step in 1..=6 {
            let slope = |at: usize| {
                let mut unit = Dense::zeros(3, 4);
                unit.values[at] = 1.0;
                (objective(&state[0].clone().plus(1e-6, &unit))
                    - objective(&state[0].clone().plus(-1e-6, &unit)))
                    / 2e-6
            };
            let gradient = Dense { width: 4, values: (0..12).map(slope).collect() };
            crate::updates::adam(&mut state, &gradient, step, 0.05);
        }
        assert_close(&table(&trained(&settings, &seen, backend, 6)), &state[0], &backend.to_string());
    }
}

#[test]
fn a_snapshot_continues_exactly() {
    let (seen, _) = planted();
    let small = || Settings::default().dim(8).batch(100);
    let changing =
        small().encoder(&NGCF).user_temperature(true).hard_negatives(HardNegatives::Model).hard_epochs(1);
    let learnt = small().layer_weights(LayerWeights::Learnt);
    for &backend in Backend::ALL {
        for (settings, stop) in [(learnt.clone(), 0), (learnt.clone(), 7), (changing.clone(), 7)] {
            let mut second = trained(&settings, &seen, backend, 0);
            second.restore(&trained(&settings, &seen, backend, stop).snapshot().unwrap()).unwrap();
            (stop..12).for_each(|_| second.step().unwrap());
            assert_eq!(
                second.snapshot().unwrap(),
                trained(&settings, &seen, backend, 12).snapshot().unwrap(),
                "{backend}"
            );
        }
    }
}

#[test]
fn a_diverging_run_stops() {
    let (seen, _) = planted();
    for &backend in Backend::ALL {
        let mut trainer = trained(&Settings::default().loss(Loss::Bpr).lr(1000.0), &seen, backend, 0);
        assert!(matches!((0..50).try_for_each(|_| trainer.step()), Err(Error::Diverged { .. })), "{backend}");
    }
}
