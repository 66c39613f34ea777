use std::f64::consts::PI;

use gnn_graph::LaplacianKind::{Plain, RandomWalk, Symmetric};
use gnn_graph::{Graph, Laplacian, LaplacianKind, Seed};

use crate::{assert_near, dense, graph, messy, times};

fn by_definition(graph: &Graph, kind: LaplacianKind) -> Vec<Vec<f64>> {
    let (weights, degrees) = (dense(graph), graph.degrees());
    let entry = |i: usize, j: usize| {
        let plain = f64::from(i == j) * degrees[i] - weights[i][j];
        match kind {
            _ if plain == 0.0 => 0.0,
            Plain => plain,
            Symmetric => plain / (degrees[i] * degrees[j]).sqrt(),
            _ => plain / degrees[i],
        }
    };
    (0..graph.nodes()).map(|i| (0..graph.nodes()).map(|j| entry(i, j)).collect()).collect()
}

fn signal(nodes: usize) -> Vec<f64> {
    (0..nodes).map(|node| (node as f64 * 1.7).sin()).collect()
}

/// Large enough for the iterative solver, and every eigenvalue but the ends stands four times or more.
#[test]
fn a_torus_has_its_known_eigenvalues_with_every_repeat() {
    const SIDE: u32 = 30;
    let edges = (0..SIDE * SIDE).flat_map(|at| {
        [(at, (at + SIDE) % (SIDE * SIDE), 1.0), (at, at / SIDE * SIDE + (at + 1) % SIDE, 1.0)]
    });
    let torus = graph(false, 0, edges);
    let of_ring = |k: u32| 2.0 - 2.0 * (2.0 * PI * f64::from(k) / f64::from(SIDE)).cos();
    let mut known = Vec::from_iter((0..SIDE * SIDE).map(|at| of_ring(at / SIDE) + of_ring(at % SIDE)));
    known.sort_by(f64::total_cmp);
    let laplacian = Laplacian::new(&torus, Plain).unwrap();
    assert_near(laplacian.smallest(22, Seed::new(1)).unwrap().values(), &known[..22], 1e-9);
    known.reverse();
    assert_near(laplacian.largest(7, Seed::new(1)).unwrap().values(), &known[..7], 1e-9);
}

#[test]
fn iterated_eigenpairs_are_those_of_the_whole_decomposition() {
    // The sparser graph has more components than eigenpairs are asked for.
    for graph in [messy(false, 400, 500, 1), messy(false, 400, 3000, 2), graph(false, 400, [])] {
        for kind in [Plain, Symmetric, RandomWalk] {
            let (laplacian, matrix) = (Laplacian::new(&graph, kind).unwrap(), by_definition(&graph, kind));
            let mut all = laplacian.smallest(400, Seed::new(1)).unwrap().values().to_vec();
            for spectrum in
                [laplacian.smallest(12, Seed::new(1)).unwrap(), laplacian.largest(12, Seed::new(1)).unwrap()]
            {
                assert_eq!(spectrum.shortfall(), None, "{kind:?}");
                assert_near(spectrum.values(), &all[..12], 1e-8);
                for (column, value) in spectrum.values().iter().enumerate() {
                    let vector = Vec::from_iter(spectrum.vectors().iter().map(|row| row[column]));
                    assert_near(
                        &times(&matrix, &vector),
                        &Vec::from_iter(vector.iter().map(|entry| entry * value)),
                        1e-7,
                    );
                    let unit = Vec::from_iter((0..12).map(|other| f64::from(other == column)));
                    assert_near(&spectrum.fourier(&vector).unwrap(), &unit, 1e-9);
                }
                all.reverse();
            }
            for (row, column, value) in laplacian.matrix().unwrap().triplets() {
                assert_near(&[value.into()], &[matrix[row as usize][column as usize]], 1e-6);
            }
        }
    }
}

#[test]
fn filters_act_on_each_component_of_a_signal() {
    let (graph, signal) = (messy(false, 40, 120, 5), signal(40));
    for kind in [Plain, Symmetric, RandomWalk] {
        let laplacian = Laplacian::new(&graph, kind).unwrap();
        let spectrum = laplacian.smallest(40, Seed::new(1)).unwrap();
        let exactly = |response: &dyn Fn(f64) -> f64| {
            let coefficients = spectrum.fourier(&signal).unwrap();
            let changed = coefficients
                .iter()
                .zip(spectrum.values())
                .map(|(coefficient, &value)| coefficient * response(value));
            spectrum.inverse_fourier(&Vec::from_iter(changed)).unwrap()
        };
        assert_near(&exactly(&|_| 1.0), &signal, 1e-12);
        assert_near(
            &laplacian.filter(&signal, 1, |value| value).unwrap(),
            &times(&by_definition(&graph, kind), &signal),
            1e-12,
        );
        for time in [0.0, 0.3, 50.0] {
            assert_near(
                &laplacian.heat(&signal, time).unwrap(),
                &exactly(&|value| (-time * value).exp()),
                1e-10,
            );
        }
        let [low, high] = [10, 25].map(|at| spectrum.values()[at].midpoint(spectrum.values()[at + 1]));
        let ideal = exactly(&|value| f64::from((low..high).contains(&value)));
        assert_near(&laplacian.band(&signal, low..=high, 20_000).unwrap(), &ideal, 1e-3);
    }
}

#[test]
fn a_whole_spectrum_of_a_large_graph_is_refused() {
    let graph = graph(false, 6000, []);
    let refusal =
        Laplacian::new(&graph, Plain).unwrap().smallest(6000, Seed::new(1)).unwrap_err().to_string();
    assert!(refusal.contains("6000 × 6000") && refusal.contains("at most 1024"), "{refusal}");
}
