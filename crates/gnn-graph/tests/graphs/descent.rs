//! The kernels of the models of ratings.

use gnn_graph::algebra::{random_table, truncate_product};
use gnn_graph::{Dense, Seed};
use gnn_kernels::{Rated, Sgd, SgdTables, StepConfig, UserDay, UserRatings};

const WIDTH: usize = 32;

/// Koren's updates, in which each rating moves every implicit vector of its user.
fn slow_pass(descent: &Sgd, visits: &[UserRatings], ratings: &[Rated], tables: SgdTables) {
    let pull = |pace: StepConfig, value: &mut f32, gradient: f32| {
        *value += pace.rate * (gradient - pace.l2 * *value)
    };
    for visit in visits {
        let own = &ratings[visit.start as usize..visit.end as usize];
        let (user, share) =
            (&mut tables.users[visit.user as usize * descent.user_row()..], (own.len() as f32).powf(-0.5));
        for rated in own {
            let (item, day) = (
                &mut tables.items[rated.item as usize * descent.item_row()..],
                &mut tables.days[rated.day as usize],
            );
            let (today, bin) =
                (&mut tables.day_vectors[rated.day as usize * WIDTH..], WIDTH + 1 + day.bin as usize);
            let implicit = |k: usize| {
                own.iter().map(|other| tables.implicit[other.item as usize * WIDTH + k]).sum::<f32>()
            };
            let taste = Vec::from_iter(
                (0..WIDTH).map(|k| user[k] + day.distance * user[WIDTH + k] + today[k] + share * implicit(k)),
            );
            let biases =
                user[2 * WIDTH] + day.distance * user[2 * WIDTH + 1] + day.bias + item[WIDTH] + item[bin];
            let error = rated.value - biases - (0..WIDTH).map(|k| taste[k] * item[k]).sum::<f32>();
            for k in 0..WIDTH {
                pull(descent.users, &mut user[k], error * item[k]);
                pull(descent.slopes, &mut user[WIDTH + k], error * day.distance * item[k]);
                pull(descent.day_vectors, &mut today[k], error * item[k]);
                for other in own {
                    pull(
                        descent.implicit,
                        &mut tables.implicit[other.item as usize * WIDTH + k],
                        error * share * item[k],
                    );
                }
                pull(descent.items, &mut item[k], error * taste[k]);
            }
            pull(descent.user_bias, &mut user[2 * WIDTH], error);
            pull(descent.slopes, &mut user[2 * WIDTH + 1], error * day.distance);
            pull(descent.day_bias, &mut day.bias, error);
            pull(descent.item_bias, &mut item[WIDTH], error);
            pull(descent.periods, &mut item[bin], error);
        }
    }
}

#[test]
fn a_pass_equals_the_updates_of_timesvdpp_done_one_by_one() {
    let [users, items, user_bias, item_bias, implicit, slopes, periods, day_bias, day_vectors] =
        std::array::from_fn(|at| StepConfig { rate: 0.02 + 0.01 * at as f32, l2: 0.9 - 0.1 * at as f32 });
    let descent = Sgd {
        width: WIDTH,
        moving: WIDTH,
        bins: 3,
        users,
        items,
        user_bias,
        item_bias,
        implicit,
        slopes,
        periods,
        day_bias,
        day_vectors,
    };
    let ratings = [(2, 0, 1.0), (0, 1, -2.0), (3, 0, 0.5), (1, 2, 1.5), (2, 2, -1.0)]
        .map(|(item, day, value)| Rated { item, day, value });
    let visits = [UserRatings { user: 1, start: 3, end: 5 }, UserRatings { user: 0, start: 0, end: 3 }];
    let after = |pass: &dyn Fn(SgdTables)| {
        let mut tables = [2 * descent.user_row(), 4 * descent.item_row(), 4 * WIDTH, 3 * WIDTH]
            .map(|count| random_table::<f32>(count, 1, 0.3, Seed::new(count as u64)).values().to_vec());
        let mut days = [0, 1, 2].map(|bin| UserDay { bias: 0.1, distance: bin as f32 - 1.3, bin });
        for _ in 0..3 {
            let [users, items, implicit, day_vectors] = &mut tables;
            pass(SgdTables { users, items, implicit, days: &mut days, day_vectors });
        }
        [tables.concat(), days.map(|day| day.bias).into()].concat()
    };
    let fast = after(&|tables| assert!(descent.pass(&visits, &ratings, tables) > 0.0));
    let slow = after(&|tables| slow_pass(&descent, &visits, &ratings, tables));
    assert!(fast.iter().zip(&slow).all(|(fast, slow)| (fast - slow).abs() < 1e-5));
}

#[test]
fn a_truncated_product_keeps_its_strongest_directions() {
    // Both are turned, so the product is diag(1, 5, 3) with a direction in no single column.
    let (mut left, mut right) = (
        Dense::new(vec![0.6, 0.8, 0.0, 0.0, -4.0, 3.0, 0.0, 0.0, 0.0, 0.0, 1.0, 2.0], 4).unwrap(),
        Dense::new(vec![0.6, 0.8, 0.0, 0.0, -0.8, 0.6, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0], 4).unwrap(),
    );
    truncate_product(&mut left, &mut right, 2).unwrap();
    for (at, expected) in [0.0, 0.0, 0.0, 0.0, 5.0, 0.0, 0.0, 0.0, 3.0].into_iter().enumerate() {
        let found: f32 = left.row(at / 3).iter().zip(right.row(at % 3)).map(|(one, other)| one * other).sum();
        assert!(left.width() == 2 && (found - expected).abs() < 1e-5, "{at}: {found}");
    }
}
