use gnn_graph::{Csr, EdgeList, Graph, Parallel, Pattern, Similarity, SimilarityMatrix};

use crate::{assert_near, dense, graph, messy, messy_edges, times};

#[test]
fn parallel_edges_add_up_or_count_once() {
    for (seed, directed) in (0..20).zip([true, false].into_iter().cycle()) {
        let edges = messy_edges(9, 30, seed);
        let weights = |from: u32, to: u32| {
            let joins = move |edge: &&(u32, u32, f32)| {
                (edge.0, edge.1) == (from, to) || (!directed && (edge.1, edge.0) == (from, to))
            };
            edges.iter().filter(joins).map(|edge| edge.2)
        };
        let mut list = if directed { EdgeList::directed() } else { EdgeList::undirected() };
        edges.iter().for_each(|&(from, to, weight)| list.push_weighted(from, to, weight).unwrap());
        let [sum, once] = [Parallel::Sum, Parallel::Once].map(|parallel| list.to_graph(parallel).unwrap());
        for (from, to) in (0..81).map(|cell| (cell / 9, cell % 9)) {
            assert_eq!(sum.weight(from, to), weights(from, to).sum::<f32>());
            assert_eq!(once.weight(from, to), weights(from, to).fold(0.0, f32::max));
            assert_eq!(sum.reversed().weight(to, from), sum.weight(from, to));
        }
        assert_eq!(sum.to_edge_list().to_graph(Parallel::Sum).unwrap(), sum);
        assert_eq!(sum.edges(), sum.to_edge_list().iter().len());
        assert_near(&sum.degrees(), &times(&dense(&sum), &vec![1.0; sum.nodes()]), 0.0);
    }
}

#[test]
fn weights_out_of_range_are_refused() {
    for weight in [-2.0, f32::NAN, f32::INFINITY, 1e-35] {
        assert!(EdgeList::directed().push_weighted(0, 1, weight).is_err());
    }
}

#[test]
fn slices_and_subgraphs_keep_the_order_asked_for() {
    let (whole, chosen) = (messy(true, 12, 80, 1), [7, 0, 11, 3]);
    let (matrix, part) = (whole.adjacency(), whole.subgraph(&chosen).unwrap());
    let expected = |keep: &(dyn Fn(u32, u32) -> Option<(u32, u32)> + Sync), shape| {
        let entries = matrix
            .triplets()
            .filter_map(|(row, column, value)| keep(row, column).map(|(row, column)| (row, column, value)));
        Csr::from_triplets(shape, entries).unwrap()
    };
    let place = |node: u32| chosen.iter().position(|&other| other == node).map(|at| at as u32);
    assert_eq!(
        matrix.select_rows(&chosen).unwrap(),
        expected(&|row, column| Some((place(row)?, column)), (4, 12))
    );
    assert_eq!(
        matrix.select_columns(&chosen).unwrap(),
        expected(&|row, column| Some((row, place(column)?)), (12, 4))
    );
    assert_eq!(part.adjacency(), expected(&|row, column| Some((place(row)?, place(column)?)), (4, 4)));
    assert!(part.edges() > 0 && whole.subgraph(&[12]).is_err() && matrix.select_columns(&[12]).is_err());
}

#[test]
fn components_are_what_can_be_reached_in_either_direction() {
    for seed in 0..20 {
        let graph = messy(true, 30, 25, seed);
        let (components, both_ways) = (graph.components(), graph.undirected().unwrap());
        let mut expected = vec![None; 30];
        let mut count = 0;
        for first in 0..30 {
            let mut stack = Vec::from_iter(expected[first as usize].is_none().then_some(first));
            count += stack.len() as u32;
            while let Some(node) = stack.pop() {
                expected[node as usize] = Some(count - 1);
                stack.extend(
                    both_ways.neighbours(node).iter().filter(|&&next| expected[next as usize].is_none()),
                );
            }
        }
        assert_eq!(Vec::from_iter(components.into_iter().map(Some)), expected);
    }
}

#[test]
fn a_bipartite_graph_puts_the_rows_first() {
    let touched = Pattern::from_pairs((2, 2), [(0, 0), (1, 0)].into_iter()).unwrap();
    assert_eq!(Graph::bipartite(&touched).unwrap(), graph(false, 4, [(0, 2, 1.0), (1, 2, 1.0)]));
}

#[test]
fn similarities_follow_their_formulas() {
    let graph = messy(false, 25, 70, 3);
    let (adjacency, simple) = (dense(&graph), graph.simple().unwrap());
    let degree = |node: u32| simple.neighbours(node).len() as f64;
    let formula = |similarity, u: u32, v: u32| {
        let common = simple.neighbours(u).iter().copied().filter(|&w| simple.weight(w, v) > 0.0);
        let power = |hops| {
            (1..hops).fold(adjacency[u as usize].clone(), |row, _| times(&adjacency, &row))[v as usize]
        };
        let count = common.clone().count() as f64;
        match similarity {
            Similarity::Adjacency => power(1),
            Similarity::Paths(hops) => power(hops),
            Similarity::Distance(hops) => f64::from(u == v || (1..=hops).any(|hops| power(hops) > 0.0)),
            Similarity::CommonNeighbours => count,
            Similarity::Jaccard => count / (degree(u) + degree(v) - count).max(1.0),
            Similarity::AdamicAdar => common.filter(|&w| degree(w) > 1.0).map(|w| 1.0 / degree(w).ln()).sum(),
            _ => common.map(|w| 1.0 / degree(w)).sum(),
        }
    };
    use Similarity::{AdamicAdar, Adjacency, CommonNeighbours, Distance, Jaccard, Paths, ResourceAllocation};
    for similarity in
        [Adjacency, Paths(3), Distance(2), CommonNeighbours, Jaccard, AdamicAdar, ResourceAllocation]
    {
        let matrix = SimilarityMatrix::new(&graph, similarity).unwrap();
        let stored = matrix.to_sparse().unwrap();
        for u in 0..25 {
            let expected =
                Vec::from_iter((0..25).map(|v| (v, formula(similarity, u, v))).filter(|entry| entry.1 > 0.0));
            let (nodes, scores): (Vec<u32>, Vec<f64>) = expected.into_iter().unzip();
            let found: (Vec<u32>, Vec<f64>) = matrix.row(u).unwrap().into_iter().unzip();
            assert_eq!((&found.0[..], stored.row(u as usize)), (&nodes[..], &nodes[..]), "{similarity:?}");
            assert_near(&found.1, &scores, 1e-12);
        }
    }
}

#[test]
fn a_matrix_of_scores_that_cannot_be_stored_is_refused_with_its_size() {
    let star = graph(false, 0, (1..30_000).map(|leaf| (0, leaf, 1.0)));
    let refusal =
        SimilarityMatrix::new(&star, Similarity::Jaccard).unwrap().to_sparse().unwrap_err().to_string();
    assert!(refusal.contains("30000 × 30000") && refusal.contains("prone"), "{refusal}");
}
