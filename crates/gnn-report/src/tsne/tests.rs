use super::affinities::conditional;
use super::*;

/// Row r lies in cluster r mod `clusters`, within a cube of side 2 around a corner 6 along that axis.
fn planted(rows: usize, clusters: usize) -> Dense {
    let (mut random, width) = (Seed::new(5).random(), 10);
    let value = |at: usize| {
        random.random_range(-1.0..1.0f32) + if at / width % clusters == at % width { 6.0 } else { 0.0 }
    };
    Dense::new((0..rows * width).map(value).collect(), width).unwrap()
}

fn distance(one: [f32; 2], other: [f32; 2]) -> f32 {
    (one[0] - other[0]).hypot(one[1] - other[1])
}

/// KL(P ‖ Q), from its definition.
fn divergence(affinities: &Affinities, places: &[[f64; 2]]) -> f64 {
    let weight = |i: usize, j: usize| {
        1.0 / (1.0 + (places[i][0] - places[j][0]).powi(2) + (places[i][1] - places[j][1]).powi(2))
    };
    let all = 0..places.len();
    let total: f64 =
        all.clone().flat_map(|i| all.clone().filter(move |&j| j != i).map(move |j| weight(i, j))).sum();
    let pairs = affinities.0.iter().enumerate().flat_map(|(i, row)| row.iter().map(move |&(j, p)| (i, j, p)));
    pairs
        .filter(|pair| pair.2 > 0.0)
        .map(|(i, j, p)| f64::from(p) * (f64::from(p) * total / weight(i, j)).ln())
        .sum()
}

#[test]
fn the_gradient_is_that_of_finite_differences() {
    let (affinities, mut random) = (Affinities::new(&planted(37, 3), 5.0), Seed::new(2).random());
    let places = Vec::from_iter((0..37).map(|_| [(); 2].map(|()| random.random_range(-3.0..3.0f32))));
    for (at, &slope) in forces::gradient(&affinities, &places, 1.0).as_flattened().iter().enumerate() {
        let [before, after] = [-1e-5, 1e-5].map(|step| {
            let mut moved = Vec::from_iter(places.iter().map(|place| place.map(f64::from)));
            moved.as_flattened_mut()[at] += step;
            divergence(&affinities, &moved)
        });
        let expected = (after - before) / 2e-5;
        assert!((f64::from(slope) - expected).abs() < 1e-6, "{at}: {slope}, not {expected}");
    }
}

#[test]
fn the_shares_are_gaussian_and_reach_the_perplexity_at_any_scale() {
    for (scale, perplexity) in [(1e-12, 5.0), (1.0, 30.0), (1e12, 12.5)] {
        let squares = Vec::from_iter((0..90).map(|at| scale * f64::from(7 + at * at)));
        let shares = conditional(&squares, perplexity);
        let reached = shares.iter().map(|share| share.powf(-share)).product::<f64>();
        assert!((reached - perplexity).abs() < 1e-4 && (shares.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        let beta = |at: usize| (shares[0] / shares[at]).ln() / (squares[at] - squares[0]);
        assert!((beta(1) / beta(9) - 1.0).abs() < 1e-9);
    }
}

#[test]
fn affinities_are_symmetric_and_sum_to_one() {
    let Affinities(rows) = Affinities::new(&planted(50, 2), 4.0);
    assert!((rows.iter().flatten().map(|entry| entry.1).sum::<f32>() - 1.0).abs() < 1e-5);
    for (row, entries) in rows.iter().enumerate() {
        assert!(entries.iter().all(|&(other, p)| other % 2 == row % 2 && rows[other].contains(&(row, p))));
    }
}

#[test]
fn planted_clusters_stay_apart() {
    for (rows, clusters) in [(12, 2), (34, 2), (300, 6)] {
        let places = Tsne::new().run(&planted(rows, clusters)).unwrap();
        for row in 0..rows {
            let mut others = Vec::from_iter(0..rows);
            others.sort_by(|&one, &other| {
                distance(places[row], places[one]).total_cmp(&distance(places[row], places[other]))
            });
            assert!(
                others[..rows / clusters].iter().all(|other| other % clusters == row % clusters),
                "{rows}"
            );
        }
    }
}

#[test]
fn points_on_a_ring_keep_their_neighbours() {
    let angles = (0..100).map(|at| at as f32 * std::f32::consts::TAU / 100.0);
    let ring = Dense::new(angles.flat_map(|angle| [angle.cos(), 0.0, angle.sin()]).collect(), 3).unwrap();
    let places = Tsne::new().run(&ring).unwrap();
    let gap = |at: usize, step: usize| distance(places[at], places[(at + step) % 100]);
    assert!((0..100).all(|at| gap(at, 1) < gap(at, 5) && gap(at, 5) < gap(at, 50)));
}

#[test]
fn a_seed_gives_the_same_bits_at_any_thread_count() {
    let run = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Tsne::new().seed(Seed::new(seed)).run(&planted(400, 3)).unwrap())
    };
    let first = run(1, 1);
    assert!(first == run(3, 1) && first != run(1, 2));
}

#[test]
fn few_equal_or_huge_rows_get_finite_places_and_bad_input_an_error() {
    let huge = [-f32::MAX, 0.0, 1.0, f32::MAX];
    for values in [&[][..], &[1.0], &[1.0, 2.0], &[1.0, 2.0, 4.0], &[3.0; 150], &huge] {
        let places = Tsne::new().run(&Dense::new(values.to_vec(), 1).unwrap()).unwrap();
        assert!(places.len() == values.len() && places.as_flattened().iter().all(|at| at.is_finite()));
    }
    assert!(Tsne::new().run(&Dense::new(vec![0.0, f32::NAN], 1).unwrap()).is_err());
    assert!(Tsne::new().perplexity(0.0).run(&planted(9, 3)).is_err());
}
