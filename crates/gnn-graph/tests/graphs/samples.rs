use std::collections::{BTreeMap, BTreeSet};

use gnn_graph::{Neighbourhood, Seed, Similarity, SimilarityMatrix, draw_non_edges};

use crate::{assert_near, graph, messy};

#[test]
fn a_whole_neighbourhood_has_every_edge_and_its_nodes_in_order_of_distance() {
    let path = graph(false, 7, (0..6).map(|node| (node, node + 1, 1.0 + node as f32)).chain([(3, 3, 9.0)]));
    let Neighbourhood { nodes, within, edges } = Neighbourhood::sample(&path, &[3], &[9, 9], Seed::new(1));
    assert_eq!((&nodes[..], &within[..]), (&[3, 2, 4, 1, 5][..], &[1, 3, 5][..]));
    let expected = [(0, 1, 3.0), (0, 2, 4.0), (1, 0, 3.0), (1, 3, 2.0), (2, 0, 4.0), (2, 4, 5.0)];
    assert_eq!(Vec::from_iter(edges.triplets()), expected);
}

#[test]
fn sampled_neighbours_are_distinct_uniform_and_keep_the_total_weight() {
    let (star, mut draws) = (graph(false, 11, (1..11).map(|leaf| (0, leaf, 1.0))), [0.0; 11]);
    for seed in 0..4000 {
        let Neighbourhood { nodes, edges, .. } = Neighbourhood::sample(&star, &[0], &[4], Seed::new(seed));
        assert_eq!((BTreeSet::from_iter(&nodes).len(), edges.values()), (5, &[2.5; 4][..]));
        nodes.iter().for_each(|&node| draws[node as usize] += 1.0 / 4000.0);
    }
    assert_near(&draws[1..], &[0.4; 10], 0.03);
}

#[test]
fn asking_for_all_non_edges_gives_each_once() {
    for seed in 0..20 {
        let graph = messy(false, 12, 40, seed);
        let sides = Vec::from_iter((0..12).map(|node| node % 3 == 0));
        for sides in [None, Some(&sides[..])] {
            let is_free = |&(one, other): &(u32, u32)| {
                !graph.neighbours(one).contains(&other)
                    && sides.is_none_or(|sides| sides[one as usize] != sides[other as usize])
            };
            let free = Vec::from_iter(
                (0..12).flat_map(|one| (one + 1..12).map(move |other| (one, other))).filter(is_free),
            );
            let draw = |amount| draw_non_edges(&graph, sides, amount, &mut Seed::new(seed).random());
            let mut drawn =
                Vec::from_iter(draw(free.len()).unwrap().into_iter().map(|(a, b)| (a.min(b), a.max(b))));
            drawn.sort_unstable();
            assert_eq!(drawn, free);
            assert!(draw(free.len() + 1).is_err());
        }
    }
}

#[test]
fn scores_of_pairs_are_those_of_whole_rows() {
    use Similarity::*;
    let graph = messy(false, 20, 60, 1);
    for similarity in [CommonNeighbours, Jaccard, AdamicAdar, ResourceAllocation] {
        let matrix = SimilarityMatrix::new(&graph, similarity).unwrap();
        for node in 0..20 {
            let row = BTreeMap::from_iter(matrix.row(node).unwrap());
            let pairs = Vec::from_iter((0..20).filter(|&other| other != node).map(|other| (node, other)));
            let expected = Vec::from_iter(pairs.iter().map(|pair| row.get(&pair.1).copied().unwrap_or(0.0)));
            assert_near(&matrix.scores(&pairs).unwrap(), &expected, 1e-12);
        }
    }
}

#[test]
fn pairs_with_a_hub_have_their_common_neighbours_in_either_order() {
    // A wheel: 0 is joined to each node of a ring of 100.
    let mut edges = gnn_graph::EdgeList::undirected();
    (1..=100).for_each(|node| [0, node % 100 + 1].into_iter().for_each(|other| edges.push(node, other)));
    let graph = edges.to_graph(gnn_graph::Parallel::Once).unwrap();
    let matrix = SimilarityMatrix::new(&graph, Similarity::CommonNeighbours).unwrap();
    let pairs = [(0, 5), (5, 0), (5, 7), (5, 50), (8, 50), (0, 9)];
    assert_eq!(matrix.scores(&pairs).unwrap(), [2.0, 2.0, 2.0, 1.0, 1.0, 2.0]);
}
