use gnn_data::{GraphData, GraphOptions, IdMap, Labels, Source, TableOptions, Vectors, read_values};
use gnn_graph::{Dense, Parallel};

fn source(text: &str) -> Source {
    Source::bytes("edges.txt", text.into())
}

/// The edges as `from to weight`, with `|` between them.
#[track_caller]
fn edges(text: &str, options: GraphOptions) -> String {
    let data = GraphData::read(&source(text), &options).unwrap();
    let edge = |(from, to, weight)| format!("{} {} {weight}", data.ids().id(from), data.ids().id(to));
    data.graph().to_edge_list().iter().map(edge).collect::<Vec<_>>().join("|")
}

fn ids(ids: &[&str]) -> IdMap {
    let mut map = IdMap::new();
    ids.iter().for_each(|id| _ = map.intern(id).unwrap());
    map
}

#[test]
fn edges_as_other_tools_write_them() {
    for text in [
        "1 2 0.5\n2 3 4",
        "Weight;Target;Source\r\n0,5;2;1\r\n4;3;2\r\n",
        "# Nodes: 3\n# FromNodeId\tToNodeId\tweight\n1\t2\t0.5\n2\t3\t4\n",
        "%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 0.5\n2 3 4\n",
        "% sym positive\n1 2 0.5 1700000000\n2 3 4 1700000001\n",
        "1 2 {'weight': 0.5}\n2 3 {'weight': 4}\n",
        "1\t2\t{'weight': 0.5}\n2\t3\t{'weight': 4}\n",
        "1,2,{'a': 1, 'weight': 0.5}\n2,3,{'weight': np.float64(4.0), 'a': 1}\n",
        "1 2 {'a': 1, 'weight': 0.5}\n2 3 {'weight': 4, 'a': 1}\n",
        "protein1 protein2 combined_score\n1 2 0.5\n2 3 4\n",
        "household_id,person_id,weight\n2,1,0.5\n3,2,4\n",
        "left,right,weight\n1,2,0.5\n2,3,4\n,3,1\n",
        "{\"source\": 1, \"target\": 2, \"weight\": 0.5}\n{\"source\": 2, \"target\": 3, \"weight\": 4}\n",
    ] {
        assert_eq!(edges(text, GraphOptions::default().directed(true)), "1 2 0.5|2 3 4", "{text}");
    }
    for text in
        ["1 2 {}\n2 3 {}\n", "1,2,knows\n2,3,likes\n", "u,v\n1,2\n2,3\n", "user_id,customer_id\n1,2\n2,3\n"]
    {
        assert_eq!(edges(text, GraphOptions::default()), "1 2 1|2 3 1", "{text}");
    }
}

#[test]
fn nodes_that_are_called_like_columns_are_nodes() {
    assert_eq!(
        edges("go to\nfrom to\nto be\n", GraphOptions::default().directed(true)),
        "go to 1|to be 1|from to 1"
    );
}

#[test]
fn repeated_edges() {
    let default = GraphOptions::default;
    assert_eq!(edges("a b\nb a\na b\n", default()), "a b 1");
    assert_eq!(edges("a b\nb a\na b\n", default().parallel(Parallel::Sum)), "a b 3");
    assert_eq!(edges("a b 1\na b 2\n", default()), "a b 3");
    assert_eq!(edges("a b 1\na b 2\n", default().parallel(Parallel::Once)), "a b 2");
    assert_eq!(edges("a b 2\nb b 5\nb a 2\n", default()), "a b 2|b b 5");
    assert_eq!(edges("a b -1\n", default().unweighted(true)), "a b 1");
}

#[test]
fn nodes_without_edges_and_two_kinds_of_ids() {
    let nodes = |text, options| {
        Vec::from_iter(GraphData::read(&source(text), &options).unwrap().ids().iter().map(String::from))
    };
    let default = GraphOptions::default;
    assert_eq!(nodes("a b c\nd\n", default().lists(true)), ["a", "b", "c", "d"]);
    assert_eq!(
        nodes("a b 0\n", default().nodes(source("b\nNew York\n"), TableOptions::default())),
        ["a", "b", "New York"]
    );
    assert_eq!(nodes("1 1\n2 1\n", default().bipartite(true)), ["user:1", "item:1", "user:2"]);
}

#[test]
fn bad_edges_are_refused_with_their_line() {
    for (text, words) in [
        ("a b -2\n", "line 1: the weight -2.0 is negative"),
        ("a b 1\nb c nan\n", "line 2: in column 3, \"nan\" is not a finite number"),
        ("a b 1\nb c 1e-60\n", "line 2: the weight 1e-60 is neither"),
        ("1 2\n3 4\n5 6 7 8\n", "`lists`"),
        ("1 2\n3\n4 5\n", "line 2"),
        ("x,y,z\n1,2,3\n", "cannot tell the source"),
        ("source,target\n", "no rows"),
        ("", "empty"),
    ] {
        let message = GraphData::read(&source(text), &GraphOptions::default()).unwrap_err().to_string();
        assert!(message.starts_with("edges.txt") && message.contains(words), "{message}");
    }
}

#[test]
fn the_karate_club_has_its_published_shape() {
    let karate = Source::parse("@karate".as_ref()).unwrap();
    let club = GraphData::read(&karate, &GraphOptions::default()).unwrap();
    let degree = |id| club.graph().neighbours(club.ids().index(id).unwrap()).len();
    assert_eq!(
        (club.graph().nodes(), club.graph().edges(), degree("0"), degree("33"), degree("11")),
        (34, 78, 16, 17, 1)
    );
    assert_eq!(
        Labels::read(&karate, &TableOptions::default()).unwrap().of(club.ids()).unwrap().column_counts(),
        [17, 17]
    );
}

#[test]
fn labels_and_signals_are_matched_by_id() {
    let (nodes, options) = (ids(&["7", "007", "x"]), TableOptions::default());
    let labels =
        Labels::read(&source("Class,Node\nred,007\nblue,007\nred,7\nred,gone\n,x\n"), &options).unwrap();
    assert_eq!(Vec::from_iter(labels.of(&nodes).unwrap().pairs()), [(0, 0), (1, 0), (1, 1)]);
    assert_eq!(read_values(&source("x;-1,5\n7;2\n"), &options, &nodes).unwrap(), [2.0, 0.0, -1.5]);
    for wrong in ["7 1\n8 1\n", "7 1\n7 2\n", "7 1\nx inf\n"] {
        assert!(read_values(&source(wrong), &options, &nodes).unwrap_err().to_string().contains("line 2"));
    }
}

#[test]
fn vectors_come_back_unchanged_or_the_id_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let awkward = [
        "New York",
        "#1",
        "id",
        "=1+1",
        "a,b",
        "\"q\"",
        "tab\tinside",
        "two\nlines",
        "18446744073709551616",
        "007",
        "é",
    ];
    for (first, width) in awkward.into_iter().zip([1, 2, 3].into_iter().cycle()) {
        let values =
            (0..3 * width).map(|at| [0.0, 1.0, -1.234_567_8e-12, 7.038_531e-26, 3e17][at % 5]).collect();
        let vectors = Vectors::new(ids(&[first, "2", "3"]), Dense::new(values, width).unwrap()).unwrap();
        for format in ["tsv", "csv", "tsv.gz", "jsonl", "w2v", "npy", "parquet"] {
            let path = folder.path().join(format!("v.{format}"));
            let is_unfit = format == "w2v" && first.contains([' ', '"', '\t', '\n']);
            match vectors.write(&path) {
                Ok(()) => assert!(
                    !is_unfit && Vectors::read(&Source::path(&path), None).unwrap() == vectors,
                    "{first} as {format}"
                ),
                Err(error) => assert!(is_unfit && error.to_string().contains(&first[1..3]), "{error}"),
            }
        }
    }
}

#[test]
fn damaged_vectors_are_errors() {
    for (text, words) in [
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\na 3 4\n", "twice"),
        ("a 1 2\nb 3 x\n", "column 3"),
        ("3 2\na 1 2\n", "announces 3"),
    ] {
        let message = Vectors::read(&source(text), None).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(Vectors::read(&source(",0,1\na,5,6\n"), None).unwrap().table().values(), [5.0, 6.0]);

    let (folder, vectors) =
        (tempfile::tempdir().unwrap(), Vectors::new(ids(&["a", "b"]), Dense::zeros(2, 3)).unwrap());
    for path in ["v.npy", "v.parquet"].map(|name| folder.path().join(name)) {
        vectors.write(&path).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        for length in 0..bytes.len() {
            std::fs::write(&path, &bytes[..length]).unwrap();
            assert!(Vectors::read(&Source::path(&path), None).is_err());
            // A changed byte may leave a valid file, but never causes a panic.
            let mut changed = bytes.clone();
            changed[length] ^= 0x55;
            std::fs::write(&path, changed).unwrap();
            assert!(Vectors::read(&Source::path(&path), None).map_or(true, |read| read.ids().len() <= 2));
        }
    }
}

#[test]
fn what_a_file_says_about_itself_is_heeded() {
    let read = |text| GraphData::read(&source(text), &GraphOptions::default()).unwrap();
    for (text, flag) in [
        ("userID,artistID\n1,2\n2,3\n", "`bipartite`"),
        ("% bip unweighted\n1 1\n", "`bipartite`"),
        ("# Directed graph: votes\n1\t2\n2\t3\n", "`directed`"),
        ("Source,Target,Type\na,b,Directed\n", "`directed`"),
    ] {
        assert!(read(text).summary().warnings().concat().contains(flag), "{text}");
    }
    assert!(read("user,item\nann,pen\n").summary().warnings().is_empty());
    assert_eq!(
        read("%%MatrixMarket matrix coordinate pattern symmetric\n5 5 2\n2 1\n3 2\n").graph().nodes(),
        5
    );
    for text in ["parent,child\nsource,a\n", "source,target\nsource,a\n", "from,to,weight\nsource,a,1\n"] {
        assert_eq!(edges(text, GraphOptions::default()), "source a 1");
    }
    assert_eq!(edges("a,b,1\nb,a,1\n", GraphOptions::default().parallel(Parallel::Sum)), "a b 2");
}

#[test]
fn a_blank_in_a_list_of_nodes_ends_the_id_only_if_that_names_a_node() {
    for (list, nodes) in [
        ("New York\nLos Angeles\n", ["New York", "Los Angeles"]),
        ("a author\nc paper\nd paper\n", ["c", "d"]),
    ] {
        let options = GraphOptions::default().nodes(source(list), TableOptions::default());
        assert_eq!(
            Vec::from_iter(GraphData::read(&source("a b"), &options).unwrap().ids().iter().skip(2)),
            nodes
        );
    }
}

#[test]
fn a_data_frame_s_header_names_the_id() {
    let expected =
        Vectors::new(ids(&["10", "11"]), Dense::new(vec![0.5, 1.5, 2.5, 3.5, 4.5, 5.5], 3).unwrap()).unwrap();
    for text in [
        ",id,x,y,z\n0,10,0.5,1.5,2.5\n1,11,3.5,4.5,5.5\n",
        "x,y,z,id\n0.5,1.5,2.5,10\n3.5,4.5,5.5,11\n",
        "paper_id,0,1,2\n10,0.5,1.5,2.5\n11,3.5,4.5,5.5\n",
        "index,id,0,1,2\n0,10,0.5,1.5,2.5\n1,11,3.5,4.5,5.5\n",
    ] {
        assert_eq!(Vectors::read(&source(text), None).unwrap(), expected, "{text}");
    }
    let labels = Labels::read(&source("index,id,label\n0,3,x\n"), &TableOptions::default()).unwrap();
    assert_eq!(labels.nodes().id(0), "3");
}

#[test]
fn triples_times_and_tuples_are_told_from_weights_and_ids() {
    for text in [
        "a likes b\nb likes c\nc hates a\n",
        "subject,predicate,object\na,likes,b\nb,likes,c\nc,hates,a\n",
        "a p b .\nb p c .\nc q a .\n",
    ] {
        assert_eq!(edges(text, GraphOptions::default().directed(true)), "a b 1|b c 1|c a 1", "{text}");
        let data = gnn_data::NodeData::new(
            GraphData::read(&source(text), &GraphOptions::default()).unwrap(),
            None,
            None,
        )
        .unwrap();
        let types = data.edge_types().unwrap();
        assert_eq!((&types.edges[..], types.is_directed), (&[[0, 1, 0], [1, 2, 0], [2, 0, 1]][..], true));
    }
    for text in ["a b 1710000000\na b 1710000060\nb c 1710000500\n", "a,b,2024-01-05\nb,c,2024-01-06\n"] {
        assert_eq!(edges(text, GraphOptions::default()), "a b 1|b c 1", "{text}");
    }
    let torn = GraphData::read(&source("(0, 0) (1, 0)\n(0, 0) (0, 1)\n"), &GraphOptions::default());
    crate::assert_fails(torn, &["line 1", "tuples"]);
}

#[test]
fn a_matrix_is_mirrored_counted_and_checked_for_symmetry() {
    let matrix = |rest: &str| format!("%%MatrixMarket matrix coordinate pattern {rest}");
    let symmetric = matrix("symmetric\n3 3 3\n2 1\n3 2\n3 3\n");
    assert_eq!(
        edges(&symmetric, GraphOptions::default().directed(true).first_node(0)),
        "1 0 1|1 2 1|0 1 1|2 1 1|2 2 1"
    );
    let read = |rest| GraphData::read(&source(&matrix(rest)), &GraphOptions::default());
    crate::assert_fails(read("general\n5 5 9\n1 2\n2 3\n"), &["9 entries", "cut short"]);
    assert!(read("general\n3 3 3\n1 2\n2 1\n2 3\n").unwrap().summary().warnings()[0].contains("`directed`"));
    assert!(read("general\n3 3 2\n1 2\n2 1\n").unwrap().summary().warnings().is_empty());
}
