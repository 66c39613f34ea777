//! Classifying, clustering and combining vectors.

use gnn_embed::{Classifier, Dbscan, Dense, EdgeOperator, KMeans, Pooling, Probe, nearest};
use gnn_graph::algebra::random_table;
use gnn_graph::{Pattern, Seed};

/// Synthetic points around one of five far corners: row n is at corner n mod 5.
fn blobs(rows: usize, width: usize) -> Dense {
    let mut points = random_table(rows, width, 1.0, Seed::new(1));
    (0..rows).for_each(|row| points.row_mut(row)[row % 5] += 10.0);
    points
}

fn labels(rows: usize, of: impl Fn(u32) -> Vec<u32>) -> Pattern {
    let pairs =
        Vec::from_iter((0..rows as u32).flat_map(|row| of(row).into_iter().map(move |label| (row, label))));
    Pattern::from_pairs((rows, 6), pairs.into_iter()).unwrap()
}

/// At the optimum w = C · Σ (label − probability) · x, which predicts each logit from the probabilities alone.
#[test]
fn logistic_regression_reaches_the_optimum_of_its_objective() {
    let (points, c) = (random_table(60, 11, 1.0, Seed::new(2)), 2.0);
    let known =
        labels(60, |row| if points.row(row as usize)[0] > 0.0 { vec![row % 3, 4] } else { vec![row % 3] });
    let classifier = Classifier::fit(&points, &known, &Vec::from_iter(0..50), c).unwrap();
    for label in 0..6 {
        let chance =
            |row: usize| classifier.ranked(points.row(row)).iter().find(|entry| entry.0 == label).unwrap().1;
        for row in [0, 55] {
            let inner = |other: usize| {
                1.0 + points
                    .row(row)
                    .iter()
                    .zip(points.row(other))
                    .map(|(&u, &v)| f64::from(u * v))
                    .sum::<f64>()
            };
            let logit: f64 = (0..50)
                .map(|other| {
                    c * (f64::from(known.contains(other as u32, label)) - chance(other)) * inner(other)
                })
                .sum();
            assert!((logit - (chance(row) / (1.0 - chance(row))).ln()).abs() < 2e-3, "label {label}");
        }
    }
}

#[test]
fn a_probe_finds_real_labels_and_no_random_ones() {
    let score =
        |probe: Probe, points: &Dense, known: &Pattern| probe.train_share(0.3).run(points, known).unwrap();
    let (points, single) = (blobs(300, 8), labels(300, |row| if row < 250 { vec![row % 5] } else { vec![] }));
    let report = score(Probe::default(), &points, &single);
    assert_eq!((report.metrics.get("accuracy"), report.train_nodes, report.test_nodes), (Some(1.0), 75, 175));
    assert!(report.baseline.get("accuracy").unwrap() < 0.2);

    let several = labels(300, |row| if row % 5 < 2 { vec![row % 5, 5] } else { vec![row % 5] });
    let report = score(Probe::default().folds(3).runs(2), &points, &several);
    assert_eq!(
        (report.metrics.get("macro_f1"), report.metrics.get("accuracy"), report.evaluations),
        (Some(1.0), None, 6)
    );
    // So many columns fit the training nodes perfectly, which a leak would show.
    let report = score(Probe::default(), &random_table(300, 200, 1.0, Seed::new(3)), &single);
    assert!(report.metrics.get("micro_f1").unwrap() < 0.26);
}

#[test]
fn k_means_finds_the_blobs_wherever_they_lie() {
    let mut points = blobs(1500, 20);
    points.values_mut().iter_mut().for_each(|value| *value += 1e4);
    let clusters = KMeans::new(5).run(&points).unwrap();
    assert_eq!(clusters.of_row, Vec::from_iter((0..1500).map(|row| Some(row % 5))));
    // Each number is uniform within ±1 of its centre, with a variance of a third.
    assert!((clusters.inertia.unwrap() / 10_000.0 - 1.0).abs() < 0.03);

    let line = Dense::new(vec![0.0, 10.0, 2.0, 10.0], 1).unwrap();
    assert_eq!(KMeans::new(2).run(&line).unwrap().inertia, Some(2.0));
    assert_eq!(KMeans::new(4).run(&line).unwrap().sizes, [1, 2, 1]);
    assert!(KMeans::new(5).run(&line).is_err());
}

#[test]
fn dbscan_chains_core_points_and_not_border_points() {
    // 4 is within reach of both chains and is no core point; 20 is noise.
    let line = Dense::new(vec![0.0, 1.0, 1.5, 2.0, 4.0, 6.0, 6.5, 7.0, 8.0, 20.0], 1).unwrap();
    let clusters = Dbscan::default().eps(2.0).min_points(4).run(&line).unwrap();
    assert_eq!(clusters.of_row, [[Some(0); 5].as_slice(), &[Some(1); 4], &[None]].concat());

    let by_default = Dbscan::default().run(&blobs(500, 20)).unwrap();
    assert!(
        by_default.sizes.len() == 5 && by_default.sizes.iter().sum::<usize>() > 250,
        "{:?}",
        by_default.sizes
    );
    assert!(Dbscan::default().run(&Dense::zeros(100_001, 1)).unwrap_err().to_string().contains("k-means"));
}

#[test]
fn worked_examples_of_edges_graphs_and_nearest_nodes() {
    let features = |name: &str| name.parse::<EdgeOperator>().unwrap().apply(&[1.0, -2.0], &[4.0, 2.0]);
    let expected: [&[f32]; 5] =
        [&[4.0, -4.0], &[2.5, 0.0], &[3.0, 4.0], &[9.0, 16.0], &[1.0, -2.0, 4.0, 2.0]];
    assert_eq!(["product", "mean", "l1", "l2", "concat"].map(features), expected);

    let vectors = Dense::new(vec![2.0, 0.0, 3.0, 4.0, 0.0, 0.0, -1.0, 0.0], 2).unwrap();
    assert_eq!(
        [Pooling::Sum, Pooling::Mean].map(|pooling| pooling.apply(&vectors)),
        [[4.0, 4.0], [1.0, 1.0]]
    );
    assert_eq!(nearest(&vectors, &[0], 9).unwrap(), [[(1, 0.6), (2, 0.0), (3, -1.0)]]);
}
