use std::collections::{BTreeMap, BTreeSet};

use gnn_graph::algebra::{factorise, random_table};
use gnn_graph::relations::{ITEMS, MetaGraph, MetaPath, PathBeamSearch, RelationGraph, USERS};
use gnn_graph::{Csr, Dense, Pattern, Seed};
use rand::RngExt;

use crate::relations::shop;

fn path(graph: &RelationGraph, text: &str) -> MetaPath {
    MetaGraph::parse(graph, text).unwrap().as_path().unwrap()
}

/// Nine users who follow each other, and twelve items with tags and colours.
fn random_graph(seed: u64) -> RelationGraph {
    let mut random = Seed::new(seed).random();
    let mut pattern = |rows: u32, columns: u32| {
        let cells = (0..rows * columns).filter(|_| random.random_bool(0.3));
        let pairs = Vec::from_iter(cells.map(|cell| (cell / columns, cell % columns)));
        Pattern::from_pairs((rows as usize, columns as usize), pairs.into_iter()).unwrap()
    };
    let mut graph = RelationGraph::new(&pattern(9, 12));
    graph.add_type("tag", 5);
    graph.add_type("colour", 3);
    graph.add_relation("tag", ITEMS, 2, pattern(12, 5));
    graph.add_relation("colour", ITEMS, 3, pattern(12, 3));
    graph.add_relation("follows", USERS, USERS, pattern(9, 9));
    graph
}

/// Every instance, by trying all.
fn listed(graph: &RelationGraph, path: &MetaPath) -> Vec<Vec<u32>> {
    let starts = (0..graph.span(path.ends(graph)[0]).len() as u32).map(|node| vec![node]).collect();
    path.steps().iter().fold(starts, |walks: Vec<Vec<u32>>, &at| {
        let longer = |walk: &Vec<u32>| {
            let onward = graph.edge_types()[at].pairs.row(walk[walk.len() - 1] as usize);
            Vec::from_iter(onward.iter().map(|&next| [&walk[..], &[next]].concat()))
        };
        walks.iter().flat_map(longer).collect()
    })
}

fn counted(graph: &RelationGraph, text: &str) -> BTreeMap<(u32, u32), f32> {
    let mut counts = BTreeMap::new();
    for walk in listed(graph, &path(graph, text)) {
        *counts.entry((walk[0], walk[walk.len() - 1])).or_default() += 1.0;
    }
    counts
}

fn entries(matrix: &Csr) -> BTreeMap<(u32, u32), f32> {
    matrix.triplets().map(|(row, column, value)| ((row, column), value)).collect()
}

#[test]
fn meta_paths_follow_the_schema() {
    let graph = shop();
    let paths = |texts: &str| Vec::from_iter(texts.split(' ').map(|text| path(&graph, text)));
    assert_eq!(
        MetaPath::within_sides(&graph),
        paths("user-item-user user-friend item-user-item item-by-~by")
    );
    assert_eq!(MetaPath::to_items(&graph), paths("user-item-user-item user-user-item user-item-brand-item"));
    assert_eq!(
        MetaPath::symmetric(&graph),
        paths("user-item-user item-user-item item-brand-item user-friend-friend user-item-brand-item-user")
    );
    assert!(MetaPath::symmetric(&graph).iter().all(|path| path.is_symmetric(&graph)));
    assert!(!paths("user-friend user-friend-item-user").iter().any(|path| path.is_symmetric(&graph)));
    let ends = path(&graph, "item-brand-item").neighbours(&graph, 200, Seed::new(1));
    assert_eq!([ends.row(2), ends.row(1), ends.row(3)], [&[0, 4, 6, 8][..], &[], &[]]);

    for (text, problem) in [
        ("brand-item", "must start"),
        ("user", "1 to 8 steps"),
        ("user-brand", "no step from user to \"brand\""),
        ("item-brand+user", "to join at"),
        ("item-brand+size-item", "no step from item to \"size\""),
    ] {
        let message = MetaGraph::parse(&graph, text).unwrap_err().to_string();
        assert!(message.contains(problem) && message.contains("item:by:brand"), "{message}");
    }
}

#[test]
fn counts_and_path_sim_equal_those_of_all_instances() {
    for graph in (0..20).map(random_graph) {
        let counts = |text, keep| MetaGraph::parse(&graph, text).unwrap().counts(&graph, keep);
        for text in ["user-item", "user-item-user-item", "user-follows-~follows-item-tag-item"] {
            assert_eq!(entries(&counts(text, 99)), counted(&graph, text), "{text}");
            let (all, best) = (counts(text, 99), counts(text, 3));
            for row in 0..all.rows() {
                let largest = |counts: &Csr| {
                    let mut counts = Vec::from_iter(counts.row_entries(row).map(|entry| entry.1 as u32));
                    counts.sort_by(|one, other| other.cmp(one));
                    counts
                };
                assert!(largest(&all).iter().take(3).eq(&largest(&best)));
                assert!(best.row_entries(row).all(|kept| all.row_entries(row).any(|entry| entry == kept)));
            }
        }

        let (by_tag, by_colour) = (counted(&graph, "item-tag-item"), counted(&graph, "item-colour-item"));
        let mut both = BTreeMap::new();
        for (user, own) in graph.interactions().pairs() {
            for (pair, tags) in by_tag.range((own, 0)..(own + 1, 0)) {
                by_colour
                    .get(pair)
                    .inspect(|&colours| *both.entry((user, pair.1)).or_default() += tags * colours);
            }
        }
        assert_eq!(entries(&counts("user-item-tag+colour-item", 99)), both);

        for text in ["item-user-item", "user-item-tag-item-user"] {
            let all = counted(&graph, text);
            let sim =
                |(&(a, b), count): (&(u32, u32), &f32)| ((a, b), 2.0 * count / (all[&(a, a)] + all[&(b, b)]));
            assert_eq!(entries(&path(&graph, text).path_sim(&graph, 99)), all.iter().map(sim).collect());
        }
    }
}

/// All counts would be 400 million.
#[test]
fn a_huge_category_gives_rows_of_the_length_asked_for() {
    let mut graph = RelationGraph::new(&Pattern::from_pairs((1, 20_000), [(0, 0)].into_iter()).unwrap());
    graph.add_type("kind", 1);
    let kinds = Pattern::from_pairs((20_000, 1), (0..20_000).map(|item| (item, 0))).unwrap();
    graph.add_relation("kind", ITEMS, 2, kinds);
    let similar = path(&graph, "item-kind-item").path_sim(&graph, 4);
    assert!(similar.entries() == 80_000 && similar.values().iter().all(|&value| value == 1.0));
}

#[test]
fn no_item_of_a_large_category_is_left_out_of_every_row() {
    let ones =
        |rows: u32, columns| Pattern::from_pairs((rows as usize, columns), (0..rows).map(|row| (row, 0)));
    let own = Pattern::from_pairs((200, 5_000), (0..200).map(|user| (user, user))).unwrap();
    let mut graph = RelationGraph::new(&own);
    for (at, name) in [(2, "sub-kind"), (3, "size")] {
        graph.add_type(name, 1);
        graph.add_relation(name, ITEMS, at, ones(5_000, 1).unwrap());
    }
    for text in ["user-item-sub_kind-item", "user-item-sub_kind+size-item"] {
        let counts = MetaGraph::parse(&graph, text).unwrap().counts(&graph, 500);
        assert_eq!(
            (counts.entries(), BTreeSet::from_iter(counts.indices()).len()),
            (100_000, 5_000),
            "{text}"
        );
    }
}

#[test]
fn a_side_relation_from_users_to_items_is_a_path_of_its_own() {
    let mut graph = shop();
    graph.add_relation("viewed", USERS, ITEMS, Pattern::from_pairs((2, 10), [(1, 3)].into_iter()).unwrap());
    assert!(MetaPath::to_items(&graph).contains(&path(&graph, "user-viewed")));
}

#[test]
fn enough_walks_find_every_instance_once() {
    let graph = random_graph(1);
    let path = path(&graph, "item-tag-item");
    let found = path.instances(&graph, &Vec::from_iter(0..12), 3000, Seed::new(1));
    assert!((0..found.lists()).flat_map(|node| found.of(node)).eq(&listed(&graph, &path)));
    assert!((0..12).all(|node| path.instances(&graph, &[node], 2, Seed::new(1)).of(0).len() <= 2));
}

#[test]
fn bridges_are_the_strongest_instances_that_pass_no_node_twice() {
    for (seed, graph) in (0..10).map(|seed| (Seed::new(seed), random_graph(seed))) {
        let vectors: Dense = random_table(graph.nodes(), 4, 1.0, seed);
        for text in ["user-item", "user-follows-item", "user-item-user-item", "user-item-tag-item"] {
            let (path, pairs) = (path(&graph, text), Vec::from_iter((0..108).map(|at| [at / 12, at % 12])));
            let found = PathBeamSearch::new(&graph, &path, vectors.values()).between(&pairs, 2);
            let nodes = |walk: &[u32]| {
                let node = |(&node, of_type): (&u32, usize)| graph.span(of_type).start + node as usize;
                Vec::from_iter(walk.iter().zip(path.types(&graph)).map(node))
            };
            let strength = |walk: &[u32]| -> f32 {
                let products = |ends: &[usize]| {
                    vectors.row(ends[0]).iter().zip(vectors.row(ends[1])).map(|(a, b)| a * b).sum::<f32>()
                };
                nodes(walk).windows(2).map(products).sum()
            };
            let mut all = listed(&graph, &path);
            all.retain(|walk| BTreeSet::from_iter(nodes(walk)).len() == walk.len());
            all.sort_by(|one, other| strength(other).total_cmp(&strength(one)));
            for (at, &pair) in pairs.iter().enumerate() {
                let best = all.iter().filter(|walk| [walk[0], walk[walk.len() - 1]] == pair).take(2);
                assert_eq!(BTreeSet::from_iter(found.of(at)), best.map(Vec::as_slice).collect(), "{text}");
            }
        }
    }
}

#[test]
fn a_factorisation_keeps_the_largest_singular_values() {
    // Three blocks of ones, whose singular values are √6, 2 and 1.
    let block = |rows: std::ops::Range<u32>, columns: std::ops::Range<u32>| {
        rows.flat_map(move |row| columns.clone().map(move |column| (row, column, 1.0)))
    };
    let larger = block(0..2, 0..3).chain(block(2..4, 3..5));
    let matrix = Csr::from_triplets((5, 6), larger.clone().chain(block(4..5, 5..6))).unwrap();
    let ([left, right], expected) = (factorise(&matrix, 2, 2, Seed::new(1)).unwrap(), Vec::from_iter(larger));
    for (row, column) in (0..30).map(|at| (at / 6, at % 6)) {
        let product: f32 = left.row(row).iter().zip(right.row(column)).map(|(a, b)| a * b).sum();
        assert!((product - f32::from(expected.contains(&(row as u32, column as u32, 1.0)))).abs() < 1e-4);
    }
}
