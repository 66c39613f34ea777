//! NGCF and NeuMF against their equations.

use gnn_graph::{Item, User, normalised_bipartite};
use gnn_models::recommenders::neumf::NEUMF;
use gnn_models::recommenders::ngcf::NGCF;
use gnn_models::{Backend, Loss, Settings, Trainer, ops};

use crate::compare::{assert_close, check};
use crate::dense::{Dense, dot};
use crate::products::product;
use crate::training::{dense, planted, trained};

fn times(left: &Dense, right: &Dense) -> Dense {
    let columns = right.transposed();
    let row = |row| columns.values.chunks(columns.width).map(move |column| dot(row, column));
    Dense { width: right.width, values: left.values.chunks(left.width).flat_map(row).collect() }
}

fn beside(tables: &[Dense]) -> Dense {
    let row = |row| tables.iter().flat_map(move |table| table.row(row)).copied();
    Dense {
        width: tables.iter().map(|table| table.width).sum(),
        values: (0..tables[0].rows() as u32).flat_map(row).collect(),
    }
}

fn columns(table: &Dense, first: usize, width: usize) -> Dense {
    Dense {
        width,
        values: table.values.chunks(table.width).flat_map(|row| &row[first..][..width]).copied().collect(),
    }
}

fn each(left: &Dense, right: &Dense, function: fn(f64, f64) -> f64) -> Dense {
    Dense {
        width: left.width,
        values: left.values.iter().zip(&right.values).map(|(&a, &b)| function(a, b)).collect(),
    }
}

fn mixed(heard: &Dense, own: &Dense) -> Dense {
    beside(&[each(heard, own, |a, b| a + b), each(heard, own, |a, b| a * b)])
}

fn weights(trainer: &Trainer, name: &str) -> Dense {
    let table = &trainer.weights().unwrap()[name];
    dense(table.values(), table.width())
}

#[test]
fn messages_and_their_gradients() {
    for (rows, width) in [(1, 1), (2000, 3), (50, 16), (101, 37)] {
        let (own, other) = (Dense::random(rows, width, "own"), Dense::random(rows, width, "other"));
        let weights = Dense::random(2 * width, width, "weights");
        let back = |incoming: &Dense| {
            let of_mixed = times(incoming, &weights.transposed());
            each(&columns(&of_mixed, width, width), &other, |a, b| a * b)
                .plus(1.0, &columns(&of_mixed, 0, width))
        };
        // The operation is symmetric in its two tables.
        for is_first in [true, false] {
            let operation = |table: burn::tensor::Tensor<2>| {
                let [other, weights] = [&other, &weights].map(|fixed| fixed.tensor(&table.device()));
                if is_first {
                    ops::interact(table, other, weights)
                } else {
                    ops::interact(other, table, weights)
                }
            };
            check("a table", &own, operation, |table| times(&mixed(table, &other), &weights), back);
        }
        check(
            "the weights",
            &weights,
            |weights| ops::interact(own.tensor(&weights.device()), other.tensor(&weights.device()), weights),
            |weights| times(&mixed(&own, &other), weights),
            |incoming| times(&mixed(&own, &other).transposed(), incoming),
        );
    }
}

#[test]
fn ngcf_follows_its_equations() {
    let (seen, _) = planted();
    let graph = normalised_bipartite(&seen).unwrap();
    for &backend in Backend::ALL {
        let trainer =
            trained(&Settings::default().encoder(&NGCF).loss(Loss::Bpr).dim(5).lr(0.05), &seen, backend, 5);
        let mut layer = weights(&trainer, "table");
        let mut parts = vec![layer.clone()];
        for depth in 0..3 {
            layer = times(
                &mixed(&product(&graph, &layer), &layer),
                &weights(&trainer, &format!("layers.{depth}")),
            );
            layer.values.iter_mut().for_each(|value| *value = value.max(0.2 * *value));
            let unit = |row: &[f64]| Vec::from_iter(row.iter().map(|value| value / dot(row, row).sqrt()));
            parts.push(Dense { width: 5, values: layer.values.chunks(5).flat_map(unit).collect() });
        }
        let model = trainer.recommender().unwrap();
        let found = dense(&[model.user_vectors().values(), model.item_vectors().values()].concat(), 20);
        assert_close(&found, &beside(&parts), &backend.to_string());
    }
}

#[test]
fn neumf_follows_its_equations() {
    let (seen, _) = planted();
    for &backend in Backend::ALL {
        let trainer = trained(&Settings::default().encoder(&NEUMF).dim(5).lr(0.05), &seen, backend, 8);
        let (table, tower) =
            (weights(&trainer, "table"), |name: &str| weights(&trainer, &format!("tower.{name}")));
        let linear = |input: &Dense, name: &str| {
            times(input, &tower(&format!("{name}.weight"))).plus(1.0, &tower(&format!("{name}.bias")))
        };
        let score = |item: u32| {
            let [user, item] =
                [3, 64 + item].map(|node| Dense { width: 37, values: table.row(node).to_vec() });
            let first = linear(&columns(&user, 5, 32), "of_users")
                .plus(1.0, &times(&columns(&item, 5, 32), &tower("of_items.weight")));
            let network = (0..3).fold(first, |hidden, at| {
                linear(&each(&hidden, &hidden, |x, _| x.max(0.0)), &format!("layers.{at}"))
            });
            dot(&each(&user, &item, |a, b| a * b).values[..5], &tower("factors").values) + network.values[0]
        };
        let found =
            trainer.scorer().unwrap().recommender().score_items(User(3), &Vec::from_iter((0..32).map(Item)));
        assert_close(
            &dense(&found, 1),
            &Dense { width: 1, values: (0..32).map(score).collect() },
            &backend.to_string(),
        );
    }
}
