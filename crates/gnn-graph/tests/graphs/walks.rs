use std::collections::BTreeMap;

use gnn_graph::{EdgeList, Hop, Parallel, Seed, TypedGraph, Walker};

use crate::{dense, graph, messy};

/// Checks how often each walk of three nodes is drawn against its exact chance, within five deviations.
#[track_caller]
fn check(walker: &Walker, start: u32, chance: impl Fn(usize, usize) -> f64) {
    const WALKS: u64 = 40_000;
    let (mut counts, mut walk) = (BTreeMap::new(), Vec::new());
    for number in 0..WALKS {
        walker.walk(start, 3, Seed::new(number), &mut walk);
        *counts.entry(walk.clone()).or_insert(0.0) += 1.0;
    }
    let mut total = 0.0;
    for (second, third) in
        (0..walker.nodes()).flat_map(|second| (0..walker.nodes()).map(move |third| (second, third)))
    {
        let expected = WALKS as f64 * chance(second, third);
        let found = counts.get(&vec![start, second as u32, third as u32]).copied().unwrap_or(0.0);
        let slack = if expected > 0.0 { 5.0 * expected.sqrt() + 2.0 } else { 0.0 };
        assert!((found - expected).abs() <= slack, "{start} {second} {third}: {found} for {expected}");
        total += found;
    }
    assert!(total > WALKS as f64 / 4.0);
}

fn share(weights: &[f64], node: usize) -> f64 {
    weights[node] / weights.iter().sum::<f64>().max(f64::MIN_POSITIVE)
}

#[test]
fn first_and_second_order_steps_have_their_exact_chances() {
    let unweighted = graph(
        false,
        0,
        [(0, 1), (0, 2), (1, 2), (1, 3), (1, 4), (2, 2), (2, 4), (0, 5)].map(|(a, b)| (a, b, 1.0)),
    );
    for graph in [unweighted, messy(false, 8, 24, 1), messy(true, 8, 40, 2)] {
        let weights = dense(&graph);
        // The extremes reject nearly every draw, and so reach the exact way of drawing.
        for (p, q) in
            [(1.0, 1.0), (0.25, 0.25), (0.25, 4.0), (4.0, 0.5), (0.01, 1.0), (1e5, 1e5), (1.0, 1e-5)]
        {
            check(&Walker::new(&graph).second_order(p, q).unwrap(), 0, |second, third| {
                let factor = |next: usize| {
                    if next == 0 {
                        1.0 / p
                    } else if weights[0][next] > 0.0 {
                        1.0
                    } else {
                        1.0 / q
                    }
                };
                let biased = Vec::from_iter(
                    weights[second].iter().enumerate().map(|(next, weight)| weight * factor(next)),
                );
                share(&weights[0], second) * share(&biased, third)
            });
        }
    }
}

#[test]
fn a_restart_comes_by_chance_and_at_dead_ends() {
    let graph = graph(true, 0, [(0, 1, 1.0), (0, 2, 3.0), (1, 2, 1.0)]);
    let weights = dense(&graph);
    let step = |from: usize, to: usize| {
        let back = if from == 2 { 1.0 } else { 0.3 };
        back * f64::from(to == 0) + (1.0 - back) * share(&weights[from], to)
    };
    check(&Walker::new(&graph).restart(0.3).unwrap(), 0, |second, third| {
        step(0, second) * step(second, third)
    });
}

#[test]
fn meta_paths_keep_to_their_types() {
    // Authors 0 and 1, papers 2 and 3, venue 4. Edges: wrote (0), reviewed (1), appeared in (2).
    let typed = |mut list: EdgeList| {
        let edges =
            [(0, 2, 1.0, 0), (0, 3, 3.0, 0), (1, 2, 1.0, 0), (0, 2, 2.0, 1), (2, 4, 1.0, 2), (0, 1, 1.0, 1)];
        edges.iter().for_each(|&(from, to, weight, _)| list.push_weighted(from, to, weight).unwrap());
        TypedGraph::new(list, Parallel::Sum, vec![0, 0, 1, 1, 2], edges.map(|edge| edge.3).into()).unwrap()
    };
    let table = |chances: [f64; 3]| {
        move |second, third| match (second, third) {
            (2, 0) => chances[0],
            (2, 1) => chances[1],
            (3, 0) => chances[2],
            _ => 0.0,
        }
    };
    let hop = Hop::default();
    let by_nodes =
        Walker::meta_path(&typed(EdgeList::undirected()), &[hop.between(0, 1), hop.between(1, 0)]).unwrap();
    check(&by_nodes, 0, table([0.375, 0.125, 0.5]));
    assert_eq!(by_nodes.starts(), [0, 1]);
    let by_edges =
        Walker::meta_path(&typed(EdgeList::directed()), &[hop.along(0), hop.along(0).backwards(true)])
            .unwrap();
    check(&by_edges, 0, table([0.125, 0.125, 0.75]));
}
