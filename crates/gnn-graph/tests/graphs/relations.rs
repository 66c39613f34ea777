use gnn_graph::relations::{Block, ITEMS, RelationGraph, USERS};
use gnn_graph::{Pattern, Seed};

use crate::assert_near;

/// User 0 has all ten items and user 1 the first. The even items have one brand, and item 1 the other.
pub fn shop() -> RelationGraph {
    let pattern = |shape, pairs: Vec<(u32, u32)>| Pattern::from_pairs(shape, pairs.iter().copied()).unwrap();
    let mut graph =
        RelationGraph::new(&pattern((2, 10), (0..10).map(|item| (0, item)).chain([(1, 0)]).collect()));
    graph.add_type("brand", 2);
    graph.add_relation(
        "by",
        ITEMS,
        2,
        pattern((10, 2), (0..5).map(|at| (2 * at, 0)).chain([(1, 1)]).collect()),
    );
    graph.add_relation("friend", USERS, USERS, pattern((2, 2), vec![(0, 1), (1, 0)]));
    graph
}

#[test]
fn every_relation_but_a_symmetric_one_has_a_reverse() {
    let graph = shop();
    let names = Vec::from_iter(graph.edge_types().iter().map(|edge_type| &*edge_type.name));
    assert_eq!(names, ["interactions", "~interactions", "by", "~by", "friend"]);
    assert_eq!(graph.edge_types()[3].pairs.row(0), [0, 2, 4, 6, 8]);
}

#[test]
fn each_relation_has_its_own_uniform_sample_and_each_node_stands_once() {
    let (graph, mut draws) = (shop(), [0.0; 10]);
    for seed in 0..4000 {
        let Block { sources, source_spans, edges, .. } = graph.sample_block(&[0, 1], 4, 0.0, Seed::new(seed));
        assert!(sources.is_sorted_by(|one, other| one < other));
        assert_eq!([edges[0].row(0).len(), edges[0].row(1).len(), edges[4].entries()], [4, 1, 2]);
        for &at in edges[0].row(0) {
            draws[sources[source_spans[ITEMS].start + at as usize] as usize - 2] += 1.0 / 4000.0;
        }
    }
    assert_near(&draws, &[0.4; 10], 0.03);
}
