//! What every method has to do.

use gnn_embed::{Embedding, Error, Method, nearest};
use gnn_graph::{EdgeList, Parallel, Seed};

use crate::{GROUPS, embed, graph, planted};

#[test]
fn nearest_nodes_share_the_planted_group() {
    let (graph, everyone) = (planted(600, 10), Vec::from_iter(0..600));
    for method in Method::all() {
        let lists = nearest(&embed(&Embedding::new(method).dim(8), &graph), &everyone, 5).unwrap();
        let alike = (0..)
            .zip(&lists)
            .flat_map(|(node, list)| list.iter().filter(move |other| other.0 % GROUPS == node % GROUPS));
        assert!(alike.count() > 2700, "{method}");
    }
}

#[test]
fn the_bits_follow_the_seed_and_not_the_threads() {
    let graph = planted(2400, 3);
    for method in Method::all() {
        let embedding =
            if method.walks() { Embedding::new(method).walks(1).length(30) } else { Embedding::new(method) };
        let embedding = if method == Method::NetMf { embedding.rank(16) } else { embedding }.dim(3);
        let run = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| embed(&embedding.clone().seed(Seed::new(seed)), &graph))
        };
        let first = run(1, 1);
        assert!(first == run(8, 1) && first != run(3, 2), "{method}");
    }
}

#[test]
fn degenerate_graphs_give_every_node_a_finite_vector() {
    let mut dead_ends = EdgeList::directed();
    [(0, 1), (1, 0), (2, 3)].into_iter().for_each(|(from, to)| dead_ends.push(from, to));
    let graphs = [
        graph(1, []),
        graph(1, [(0, 0, 1.0)]),
        graph(300, []),
        graph(2, [(0, 1, 1.0)]),
        graph(6, [(0, 1, 0.0), (1, 1, 2.0), (2, 3, 1e-3), (3, 4, 1e3)]),
        graph(301, (1..300).map(|leaf| (0, leaf, 1.0))),
        graph(0, (0..150).map(|pair| (2 * pair, 2 * pair + 1, 1.0))),
        dead_ends.to_graph(Parallel::Once).unwrap(),
    ];
    for (case, graph) in graphs.iter().enumerate() {
        let incoming = graph.pattern().column_counts();
        for method in Method::all() {
            let embedded = Embedding::new(method).dim(7).run(graph, &|_| {});
            let vectors = embedded.unwrap_or_else(|error| panic!("{method} on {case}: {error}")).vectors;
            assert_eq!((vectors.rows(), vectors.width()), (graph.nodes(), 7));
            assert!(vectors.values().iter().all(|value| value.abs() < 2e3), "{method} on {case}");
            for node in (0..graph.nodes())
                .filter(|&node| incoming[node] == 0 && graph.neighbours(node as u32).is_empty())
            {
                assert!(method == Method::Distance || vectors.row(node) == [0.0; 7], "{method} on {case}");
            }
        }
    }
}

#[test]
fn settings_of_other_methods_or_out_of_range_are_refused() {
    let new = Embedding::new;
    for wrong in [
        new(Method::DeepWalk).p(2.0),
        new(Method::ProNe).window(3),
        new(Method::Jaccard).hops(2),
        new(Method::Node2Vec).q(0.0),
        new(Method::NetMf).dim(0),
    ] {
        assert!(matches!(wrong.check(), Err(Error::Setting { .. })), "{wrong:?}");
    }
    assert!(Method::all().all(|method| method.to_string().parse::<Method>().unwrap() == method));
}

#[test]
fn netmf_refuses_a_large_graph_unless_its_window_is_one() {
    let (graph, netmf) = (graph(100_001, [(0, 1, 1.0)]), Embedding::new(Method::NetMf).dim(1));
    let refusal = netmf.run(&graph, &|_| {}).unwrap_err().to_string();
    assert!(refusal.contains("100001 × 100001") && refusal.contains("prone"), "{refusal}");
    assert_eq!(embed(&netmf.window(1), &graph).rows(), 100_001);
}

#[test]
fn a_virtual_node_is_a_node_joined_to_all() {
    let (path, embedding) = ([(0, 1, 1.0), (1, 2, 2.0)], Embedding::new(Method::Node2Vec).dim(4));
    let joined = graph(0, path.into_iter().chain((0..3).map(|node| (3, node, 1.0))));
    assert_eq!(embedding.virtual_node(&graph(0, path), &|_| {}).unwrap(), embed(&embedding, &joined).row(3));
}

#[test]
fn hubs_do_not_make_skip_gram_diverge() {
    let skip_gram = Embedding::new(Method::DeepWalk).dim(16).walks(2);
    for (hubs, leaves) in [(1, 5200), (5, 2000), (30, 2000)] {
        let graph = graph(0, (0..hubs).flat_map(|hub| (0..leaves).map(move |leaf| (hub, hubs + leaf, 1.0))));
        for embedding in [
            skip_gram.clone(),
            skip_gram.clone().window(40).walks(1),
            skip_gram.clone().negatives(20).walks(1),
        ] {
            let largest = embed(&embedding, &graph)
                .values()
                .iter()
                .fold(0f32, |largest, value| largest.max(value.abs()));
            assert!(largest < 10.0, "{largest} with {hubs} hubs and {embedding:?}");
        }
    }
}

/// The share of the first `nodes` whose nearest other among them is in their group.
fn share_beside_their_own(vectors: &gnn_embed::Dense, nodes: usize) -> f64 {
    let distance = |one: usize, other: usize| {
        vectors.row(one).iter().zip(vectors.row(other)).map(|(a, b)| (a - b).powi(2)).sum::<f32>()
    };
    let nearest = |node| {
        (0..nodes)
            .filter(|&other| other != node)
            .min_by(|&a, &b| distance(node, a).total_cmp(&distance(node, b)))
            .unwrap()
    };
    (0..nodes).filter(|&node| nearest(node) % 4 == node % 4).count() as f64 / nodes as f64
}

#[test]
fn stray_pairs_do_not_use_up_the_spectral_columns() {
    let mut edges = planted(200, 8).to_edge_list();
    (0..40).for_each(|pair| edges.push(200 + 2 * pair, 201 + 2 * pair));
    let vectors =
        embed(&Embedding::new(Method::Spectral).dim(16), &edges.to_graph(gnn_graph::Parallel::Once).unwrap());
    assert!(share_beside_their_own(&vectors, 200) > 0.97);
    assert!(vectors.values()[200 * 16..].iter().all(|&value| value == 0.0));
}

#[test]
fn walks_that_end_early_are_made_up_for() {
    // Every node points to three of the first few in its group, where walks end.
    let mut edges = gnn_graph::EdgeList::directed();
    for node in 24..240 {
        (0..3).for_each(|at| edges.push(node, (node / 4 + at * (1 + node / 24 % 2)) % 6 * 4 + node % 4));
    }
    let vectors =
        embed(&Embedding::new(Method::DeepWalk).dim(8), &edges.to_graph(gnn_graph::Parallel::Once).unwrap());
    let length = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>().sqrt();
    assert!(share_beside_their_own(&vectors, 240) > 0.97 && vectors.iter().all(|row| length(row) > 1.0));
}
