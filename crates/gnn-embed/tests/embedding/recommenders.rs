//! The recommenders without gradients, against their formulas on dense matrices.

use gnn_embed::recommenders::als::Als;
use gnn_embed::recommenders::ease::Ease;
use gnn_embed::recommenders::filters::{GraphFilter, ItemAxes};
use gnn_embed::recommenders::item_knn::ItemKnn;
use gnn_graph::{Csr, Item, Seed, User};
use gnn_recommend::{Estimator, Recommender, Scorer, TrainingData};
use rand::RngExt;

type Matrix = Vec<Vec<f64>>;

fn matrix(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..rows).map(|row| (0..columns).map(|column| entry(row, column)).collect()).collect()
}

fn times(left: &Matrix, right: &Matrix) -> Matrix {
    matrix(left.len(), right[0].len(), |i, j| left[i].iter().zip(right).map(|(x, row)| x * row[j]).sum())
}

fn transposed(of: &Matrix) -> Matrix {
    matrix(of[0].len(), of.len(), |i, j| of[j][i])
}

/// Two communities with random weights, as a sparse and a dense matrix.
fn history(users: usize, items: usize) -> (Csr, Matrix) {
    let (mut random, mut dense) = (Seed::new(1).random(), matrix(users, items, |_, _| 0.0));
    for (user, row) in dense.iter_mut().enumerate() {
        for (item, weight) in row.iter_mut().enumerate() {
            if random.random_bool(if user % 2 == item % 2 { 0.7 } else { 0.08 }) {
                *weight = random.random_range(0.5f32..2.0).into();
            }
        }
    }
    let rows = dense.iter().map(|row| {
        (0..).zip(row).filter(|entry| *entry.1 > 0.0).map(|(item, &weight)| (item, weight as f32))
    });
    (Csr::from_rows(items, rows), dense)
}

fn fit(model: impl Estimator, history: &Csr) -> Scorer {
    let seen = history.with_values(vec![(); history.entries()]);
    model.fit(&mut TrainingData::new(&seen, Some(history.values().to_vec()), Seed::new(1))).unwrap()
}

#[track_caller]
fn assert_scores(model: &dyn Recommender, expected: &Matrix) {
    let items = Vec::from_iter((0..model.items() as u32).map(Item));
    for (user, expected) in (0..).zip(expected) {
        let found = model.score_items(User(user), &items);
        let is_close = |(&found, expected): (&f32, &f64)| (f64::from(found) - expected).abs() < 2e-3;
        assert!(found.iter().zip(expected).all(is_close), "user {user}: {found:?}, not {expected:?}");
    }
}

#[test]
fn item_neighbours_are_the_largest_shrunk_cosines() {
    let (sparse, dense) = history(40, 30);
    let products = times(&transposed(&dense), &dense);
    let cosines = matrix(30, 30, |i, j| {
        f64::from(i != j) * products[i][j] / ((products[i][i] * products[j][j]).sqrt() + 3.0)
    });
    let kept = matrix(30, 30, |i, j| {
        f64::from(cosines[i].iter().filter(|&&other| other > cosines[i][j]).count() < 5) * cosines[i][j]
    });
    let weights = matrix(30, 30, |j, i| kept[i][j] / kept[i].iter().sum::<f64>().sqrt());
    assert_scores(
        fit(ItemKnn { neighbours: 5, shrink: 3.0, balance: 0.5 }, &sparse).recommender(),
        &times(&dense, &weights),
    );
}

#[test]
fn item_neighbours_without_time_come_from_the_shorter_half_of_the_histories() {
    let (sparse, model) = (history(40, 30).0, ItemKnn { neighbours: 5, shrink: 3.0, balance: 0.5 });
    let mut users = Vec::from_iter(0..40);
    users.sort_by_key(|&user| sparse.row(user).len());
    let short = Csr::from_rows(
        30,
        (0..40).filter(|user| users[..20].contains(user)).map(|user| sparse.row_entries(user)),
    );

    let seen = sparse.with_values(vec![(); sparse.entries()]);
    let mut data = TrainingData::new(&seen, Some(sparse.values().to_vec()), Seed::new(1));
    data.seconds_allowed = 0.0;
    assert_eq!(model.fit(&mut data).unwrap().neighbours(), fit(model, &short).neighbours());
    assert!(data.lacked_time());
}

#[test]
fn ease_ends_where_its_objective_is_flat_off_the_diagonal_and_keeps_its_largest_weights() {
    let (sparse, dense) = history(40, 30);
    let weights = |neighbours| {
        let scorer = fit(Ease { l2: 3.0, neighbours, beta: 0.5, dropout: 0.2 }, &sparse);
        let weights = scorer.neighbours().unwrap();
        matrix(30, 30, |i, j| {
            weights.position(i as u32, j as u32).map_or(0.0, |at| weights.values()[at].into())
        })
    };
    let mean = sparse.entries() as f64 / 40.0;
    let weighted =
        matrix(40, 30, |user, item| dense[user][item] * (mean / sparse.row(user).len() as f64).sqrt());
    let (all, kept, gram) = (weights(30), weights(5), times(&transposed(&dense), &weighted));
    let product = times(&gram, &all);
    for (i, j) in (0..30).flat_map(|i| (0..30).map(move |j| (i, j))) {
        let residual = if i == j {
            all[i][j]
        } else {
            product[i][j] - gram[i][j] + (3.0 + gram[i][i] / 4.0) * all[i][j]
        };
        assert!(residual.abs() < 1e-4, "{i}, {j}: {residual}");
        let larger = all.iter().filter(|row| row[j].abs() > all[i][j].abs()).count();
        assert_eq!(kept[i][j], if larger < 5 { all[i][j] } else { 0.0 });
    }
}

#[test]
fn least_squares_ends_where_its_objective_is_flat() {
    let (sparse, dense) = history(40, 30);
    let scorer = fit(Als { dim: 5, l2: 2.0, confidence: 4.0, sweeps: 300 }, &sparse);
    let model = scorer.tables().unwrap();
    let [users, items] = [model.user_vectors(), model.item_vectors()]
        .map(|table| matrix(table.rows(), 5, |i, j| table.row(i)[j].into()));
    let scores = times(&users, &transposed(&items));
    let errors =
        matrix(40, 30, |u, i| (1.0 + 3.0 * dense[u][i]) * (f64::from(dense[u][i] > 0.0) - scores[u][i]));
    for (pulls, vectors) in [(times(&errors, &items), &users), (times(&transposed(&errors), &users), &items)]
    {
        let slopes =
            pulls.concat().into_iter().zip(vectors.concat()).map(|(pull, value)| (pull - 2.0 * value).abs());
        assert!(slopes.fold(0.0, f64::max) < 0.01);
    }
    assert!(scores[0][0] + scores[1][1] > 1.0, "zero is flat too");
}

#[test]
fn chebycf_has_the_coefficients_of_its_authors_code() {
    let (filter, expected) = (
        GraphFilter::chebycf(1, 0.2, 0.4, 8, 1.5),
        [0.5, -0.49268, 0.0, -0.03233, 0.0, 0.02112, 0.0, -0.00111],
    );
    let found = filter.coefficients();
    assert!(
        found.len() == 8
            && found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5),
        "{found:?}"
    );
}

/// The larger shapes are solved by iteration, one on each side.
#[test]
fn the_filters_equal_their_formulas() {
    for (users, items) in [(40, 30), (30, 40), (300, 270), (270, 300)] {
        let (sparse, dense) = history(users, items);
        let degrees = Vec::from_iter(transposed(&dense).iter().map(|column| column.iter().sum::<f64>()));
        let normalised =
            matrix(users, items, |u, i| dense[u][i] / (dense[u].iter().sum::<f64>() * degrees[i]).sqrt());
        let gram = times(&transposed(&normalised), &normalised);
        // The first singular vector is known, and power iteration finds the second.
        let first =
            Vec::from_iter(degrees.iter().map(|degree| (degree / degrees.iter().sum::<f64>()).sqrt()));
        let rest = matrix(items, items, |i, j| gram[i][j] - first[i] * first[j]);
        let second =
            (0..60).fold(matrix(items, 1, |i, _| (i % 2) as f64), |vector, _| times(&rest, &vector)).concat();
        let square = second.iter().map(|value| value * value).sum::<f64>();
        let projection = |i: usize, j: usize| first[i] * first[j] + second[i] * second[j] / square;
        let lift = |i: usize, j: usize, power: f64| (degrees[j] / degrees[i]).powf(power);

        let axes = ItemAxes::find(&sparse, 3, Seed::new(1), Default::default()).unwrap();
        let linear = matrix(items, items, |i, j| gram[i][j] + 0.3 * projection(i, j) * lift(i, j, 0.5));
        assert_scores(&GraphFilter::gfcf(2, 0.3).fit(&sparse, &axes).unwrap(), &times(&dense, &linear));

        let (filter, identity) =
            (GraphFilter::chebycf(2, 0.2, 0.4, 3, 1.5), matrix(items, items, |i, j| f64::from(i == j)));
        let laplacian = matrix(items, items, |i, j| identity[i][j] - 2.0 * gram[i][j]);
        let squared = times(&laplacian, &laplacian);
        let (cubed, c) = (times(&squared, &laplacian), |k: usize| f64::from(filter.coefficients()[k]));
        let whole = matrix(items, items, |i, j| {
            let even = c(0) * identity[i][j] + c(2) * (2.0 * squared[i][j] - identity[i][j]);
            let odd = c(1) * laplacian[i][j] + c(3) * (4.0 * cubed[i][j] - 3.0 * laplacian[i][j]);
            (even + odd + 0.2 * projection(i, j)) * lift(i, j, 0.4)
        });
        assert_scores(&filter.fit(&sparse, &axes).unwrap(), &times(&dense, &whole));
    }
}
