use gnn_graph::{PageRank, Seed};

use crate::{assert_near, dense, messy};

#[test]
fn power_iteration_and_walks_reach_the_chain_s_fixed_point() {
    for (seed, directed, sources, damping) in [
        (1, true, vec![], 0.85),
        (2, true, vec![3, 0, 19], 0.5),
        (3, false, vec![1], 0.95),
        (4, true, vec![], 0.0),
    ] {
        let graph = messy(directed, 20, 40, seed);
        let (weights, degrees) = (dense(&graph), graph.degrees());
        let jump = |to: usize| {
            if sources.is_empty() {
                0.05
            } else {
                f64::from(sources.contains(&(to as u32))) / sources.len() as f64
            }
        };
        let step = |from: usize, to: usize| match degrees[from] {
            0.0 => jump(to),
            degree => damping * weights[from][to] / degree + (1.0 - damping) * jump(to),
        };
        let expected = (0..1000).fold(vec![0.05; 20], |at, _| {
            Vec::from_iter((0..20).map(|to| (0..20).map(|from| at[from] * step(from, to)).sum()))
        });

        let rank = PageRank::new().damping(damping).sources(sources.iter().copied());
        assert_near(&rank.by_power(&graph).unwrap(), &expected, 1e-9);
        assert_near(&rank.by_walks(&graph, 200_000, Seed::new(1)).unwrap(), &expected, 2e-3);
    }
}

#[test]
fn wrong_settings_are_errors() {
    let graph = messy(true, 5, 5, 1);
    for rank in
        [PageRank::new().damping(1.0), PageRank::new().damping(f64::NAN), PageRank::new().sources([5])]
    {
        assert!(rank.by_power(&graph).is_err());
    }
}
