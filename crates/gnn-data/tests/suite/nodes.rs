//! Features, labels and splits of nodes, and sets of graphs.

use gnn_data::{
    Error, Features, GraphData, GraphOptions, GraphSet, Labels, NodeData, Part, Source, TableOptions,
    UnknownLabels, karate_communities,
};
use gnn_graph::FeatureMatrix;

use crate::assert_fails;

/// A file whose lines are given with `|` between them.
fn file(name: &str, lines: &str) -> Source {
    Source::bytes(name, lines.replace('|', "\n").into())
}

fn features(lines: &str) -> Result<Features, Error> {
    Features::read(&file("features", lines), &TableOptions::default())
}

fn join(edges: &str, rows: Option<&str>, labels: &str) -> Result<NodeData, Error> {
    let labels = Labels::read(&file("labels", labels), &TableOptions::default())?;
    let edges = GraphData::read(&file("edges", edges), &GraphOptions::default())?;
    NodeData::new(edges, rows.map(features).transpose()?, Some(&labels))
}

fn dense(matrix: &FeatureMatrix) -> Vec<Vec<f32>> {
    let mut rows = vec![vec![0.0; matrix.width()]; matrix.rows()];
    for (at, row) in rows.iter_mut().enumerate() {
        matrix.row(at).for_each(|(column, value)| row[column as usize] = value);
    }
    rows
}

#[track_caller]
fn assert_warns(data: &NodeData, parts: &[&str]) {
    let has_all = |warning: &String| parts.iter().all(|part| warning.contains(part));
    assert!(data.warnings().iter().any(has_all), "{parts:?} are not in {:?}", data.warnings());
}

#[test]
fn every_format_gives_the_same_features() {
    let files = [
        "%%MatrixMarket matrix coordinate real general|% a comment|3 2 3|1 1 1.5|2 2 -2|3 1 4",
        "%%MatrixMarket matrix array real general|3 2|1.5|0|4|0|-2|0",
        "0 1.5 0|1 0 -2|2 4 0",
        "node,a,b|0,1.5,0|1,0,-2|2,4,0",
        "a;id;b|1,5;0;0|0;1;-2|4;2;0",
        "id,a,b,label,notes|0,1.5,0,1,|1,0,-2,0,late|2,4,0,1,",
        "id,a,b,notes|0,1.5,0,|1,0,-2,|2,4,0,",
        "node,feature,value|0,a,1.5|1,b,-2|2,a,4",
        "value,node,note,feature|1.5,0,x,a|0,0,x,b|-2,1,y,b|4,2,z,a",
        "id,2023,2024|0,1.5,0|1,0,-2|2,4,0",
        "id,name,a,b,label|0,Ann,1.5,0,1|1,Bo,0,-2,0|2,Cy,4,0,1",
    ];
    for lines in files {
        let read = features(lines).unwrap();
        assert_eq!(Vec::from_iter(read.ids().iter()), ["0", "1", "2"], "{lines}");
        assert_eq!(dense(read.matrix()), [[1.5, 0.0], [0.0, -2.0], [4.0, 0.0]], "{lines}");
    }
    let symmetric = features("%%MatrixMarket matrix coordinate pattern symmetric|2 2 2|1 1|2 1").unwrap();
    assert_eq!(dense(symmetric.matrix()), [[1.0, 1.0], [1.0, 0.0]]);
}

#[test]
fn bad_features_are_named_with_their_line() {
    let matrix = |rest| format!("%%MatrixMarket matrix coordinate real general|{rest}");
    let cases = [
        ("id,a,b|x,1,2|y,1e30,3".to_owned(), ["line 3", "1e30"]),
        ("id,a,b|x,1,2|y,l2,3|z,4,5".into(), ["line 3", "l2"]),
        ("id,a,b|x,1,2|y,3".into(), ["line 3", "equally many"]),
        ("node,feature,value|x,a,1|x,a,2".into(), ["line 3", "another value"]),
        ("id,a|x,1|x,2".into(), ["line 3", "other features"]),
        (matrix("2 2 1|1 1 inf"), ["line 3", "finite"]),
        (matrix("2 2 1|3 1 1"), ["line 3", "from 1 to 2"]),
        (matrix("2 2 2|1 1 1"), ["line 2", "announces 2"]),
        (matrix("4000000000 4000000000 1|1 1 1"), ["line 2", "memory"]),
        (matrix("3000000 2 1|1 1 1"), ["line 2", "3000000 rows for only 1"]),
    ];
    for (lines, [line, cause]) in cases {
        assert_fails(features(&lines), &["features", line, cause]);
    }
}

#[test]
fn files_are_joined_by_id_and_what_does_not_meet_is_named() {
    let data = join("a b|b c", Some("c 1 2|a 3 6|d 5 1"), "a x|e y").unwrap();
    assert_eq!((Vec::from_iter(data.ids().iter()), data.graph().nodes()), (vec!["a", "b", "c", "d", "e"], 5));
    assert_eq!(dense(data.features().unwrap()), [[3.0, 6.0], [3.0, 3.0], [1.0, 2.0], [5.0, 1.0], [3.0, 3.0]]);
    assert_eq!(Vec::from_iter(data.labels().pairs()), [(0, 0), (4, 1)]);
    assert_warns(&data, &["features", "1 node without edges", "\"d\""]);
    assert_warns(&data, &["labels", "1 node without edges", "\"e\""]);
    assert_warns(&data, &["features", "no row for 2 nodes", "\"b\""]);

    assert_fails(join("a b", None, "1 x|2 y"), &["labels", "none of its nodes is in edges"]);
    let two_rows = "%%MatrixMarket matrix coordinate real general|2 1 1|1 1 1";
    assert_fails(join("0 1|1 2", Some(two_rows), "0 x"), &["features", "2 rows", "edges has the node \"2\""]);
}

#[test]
fn a_feature_that_is_the_label_is_pointed_out() {
    let lines = |line: &dyn Fn(u32) -> String| Vec::from_iter((0..30).map(line)).join("|");
    let labels = lines(&|node| format!("n{node} {}", node % 3));
    let with = |modulus: u32| {
        join("n0 n1", Some(&lines(&|node| format!("n{node} 0.5 {}", node % modulus))), &labels).unwrap()
    };
    assert_warns(&with(3), &["feature 2 equals the label"]);
    assert!(!with(4).warnings().concat().contains("equals"));
    let truths = lines(&|node| format!("n{node} {}", ["False", "True"][node as usize % 2]));
    let rows = lines(&|node| format!("n{node} 0.5 {}", node % 2));
    assert_warns(&join("n0 n1", Some(&rows), &truths).unwrap(), &["feature 2 equals the label"]);
    let words = lines(&|node| format!("n{node} {}", ["stays", "leaves"][node as usize % 2]));
    let named = join("n0 n1", Some(&format!("node age churn|{rows}")), &words).unwrap();
    assert_warns(&named, &["feature \"churn\" equals the label"]);
}

#[test]
fn a_copy_of_the_labels_column_in_another_file_is_left_out() {
    let with = |labels| join("a b|c d", Some("node x churn|a 2 0|b 3 1|c 4 1|d 5 0"), labels).unwrap();
    let copied = with("node churn|a 0|b 1|c 1|d 0");
    assert_eq!(dense(copied.features().unwrap()), [[2.0], [3.0], [4.0], [5.0]]);
    assert_warns(&copied, &["left out the column \"churn\""]);
    assert_warns(&join("a b", Some("node churn|a 0|b 1"), "node churn|a 0|b 1").unwrap(), &["left out"]);
    assert_eq!(with("node churn|a 1|b 1|c 0|d 0").features().unwrap().width(), 2);
}

#[test]
fn the_column_of_labels_leaves_no_trace_however_its_file_is_named() {
    let (folder, options) = (tempfile::tempdir().unwrap(), TableOptions::default());
    std::fs::write(folder.path().join("both.csv"), "node,price,x\na,1.5,2\nb,,\nc,,4\nd,2.5,6\n").unwrap();
    let [one, other] = ["both.csv", "./both.csv"].map(|name| Source::path(folder.path().join(name)));
    let labels = Labels::read(&one, &TableOptions::default().columns("node,label")).unwrap();
    let edges = GraphData::read(&file("edges", "a b|c d"), &GraphOptions::default()).unwrap();
    let data = NodeData::new(edges, Some(Features::read(&other, &options).unwrap()), Some(&labels)).unwrap();
    assert_eq!(dense(data.features().unwrap()), [[2.0], [4.0], [4.0], [6.0]]);
    assert_eq!([0, 1, 2, 3].map(|row| data.attributes().unwrap().value(row, 0)), ["", "x", "", ""]);
    assert_warns(&data, &["1 missing number"]);
}

#[test]
fn a_column_that_starts_blank_takes_the_type_of_its_later_cells() {
    let blank = String::from_iter((0..500).map(|node| format!("n{node},,1,|")));
    let read = features(&format!("node,a,b,city|{blank}x,2,1,Oslo|y,4,1,Rome")).unwrap();
    assert_eq!(dense(read.matrix())[499..], [[3.0, 1.0], [2.0, 1.0], [4.0, 1.0]]);
    assert_eq!(read.attributes().unwrap().columns(), ["city", "missing values"]);
}

#[test]
fn a_word_in_a_long_table_is_a_category() {
    let read = features("node,feature,value|0,age,20|0,colour,red|1,colour,blue|2,colour,red").unwrap();
    assert_eq!(dense(read.matrix()), [[20.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]);
    assert_fails(features("node,feature,value|0,age,20|1,age,2o"), &["line 3", "2o"]);
}

#[test]
fn doubtful_labels_and_ids_are_pointed_out() {
    let plain = Vec::from_iter((0..30).map(|node| format!("n{node} {}", node % 2))).join("|");
    let with = |more: &str| join("n0 n1", None, &format!("{plain}|{more}")).unwrap();
    assert_warns(&with("x pink"), &["labels", "only one node", "pink"]);
    assert_warns(&with("n0 1"), &["labels", "1 node with several labels", "n0"]);
    assert_fails(with("x NA|y NA").check_classes(), &["labels", "\"NA\"", "`unknown_labels=skip`"]);
    assert_eq!(with("n0 0").warnings().len(), 1, "only the nodes without edges");
    let counted = join("0 1", Some(",paper,age|0,1,2.5|1,0,3.5"), "0 x|1 x").unwrap();
    assert_warns(&counted, &["features", "`features_columns` _,node"]);
}

#[test]
fn a_missing_number_becomes_the_mean_and_a_category() {
    for lines in ["id,a,b|x,NA,NA|y,1,3|z,2,", "id,a,b|x,,|y,1,3|z,2,NaN"] {
        let read = features(lines).unwrap();
        assert_eq!(dense(read.matrix()), [[1.5, 3.0], [1.0, 3.0], [2.0, 3.0]], "{lines}");
        assert_eq!([0, 1, 2].map(|row| read.attributes().unwrap().value(row, 0)), ["a|b", "", "b"]);
    }
}

#[test]
fn text_is_kept_unless_it_repeats_the_labels() {
    let data = join("a b|b c", Some("node,city,topic|a,Oslo,x|b,Rome,y|c,Oslo,x"), "a x|b y").unwrap();
    assert_eq!(data.attributes().unwrap().columns(), ["city"]);
    assert_warns(&data, &["features", "\"topic\"", "holds the labels"]);
    let words = features("a,tea|a,cup|b,tea|b,pot|c,cup|c,pot").unwrap();
    assert_eq!(dense(words.matrix()), [[1.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 1.0]]);
}

#[test]
fn minus_one_is_a_class_only_where_it_looks_like_a_sign() {
    let lines = |labels: &str| {
        Vec::from_iter(labels.split(' ').enumerate().map(|(node, label)| format!("{node},{label}"))).join("|")
    };
    for (labels, is_class) in [
        ("-1 -1 -1 1", true),
        ("-1 0 1 1", true),
        ("-2 -1 3", true),
        ("-1 -1 -1 0 1", false),
        ("-1 0 1 2", false),
        ("a b Unknown", false),
    ] {
        assert_eq!(join("0 1", None, &lines(labels)).unwrap().check_classes().is_ok(), is_class, "{labels}");
    }
    let settled = |meaning| {
        let labels = Labels::read(&file("labels", &lines("a -1 b")), &TableOptions::default())
            .unwrap()
            .unknown(meaning)
            .unwrap();
        let data = NodeData::new(
            GraphData::read(&file("edges", "0 1"), &GraphOptions::default()).unwrap(),
            None,
            Some(&labels),
        )
        .unwrap();
        data.check_classes().map(|()| (data.classes().len(), data.labels().entries())).unwrap()
    };
    assert_eq!([UnknownLabels::Skip, UnknownLabels::Class].map(settled), [(2, 2), (3, 3)]);
}

#[test]
fn two_matrices_match_by_position_however_the_labels_count() {
    let edges = "%%MatrixMarket matrix coordinate pattern symmetric|3 3 1|2 1";
    let rows = Some("%%MatrixMarket matrix array real general|3 1|10|20|30");
    for (labels, ids) in [("0 x|1 y", ["1", "0", "2"]), ("2 x|3 y", ["2", "1", "3"])] {
        let data = join(edges, rows, labels).unwrap();
        assert_eq!(Vec::from_iter(data.ids().iter()), ids);
        assert_eq!(dense(data.features().unwrap()), [[20.0], [10.0], [30.0]]);
    }
    assert_fails(join(edges, rows, "1 x|2 y"), &["edges", "`first_node`"]);
}

#[test]
fn a_split_marks_labelled_nodes() {
    let split = |lines| {
        join("a b|c d", None, "a x|b x|c y")?.with_split(&file("split", lines), &TableOptions::default())
    };
    let data = split("node,split|a,Train|b,validation|c,test|d,test").unwrap();
    assert_eq!(data.split().unwrap(), [Some(Part::Train), Some(Part::Valid), Some(Part::Test), None]);
    assert_warns(&data, &["split", "no training node has the label", "y"]);
    assert_warns(&data, &["split", "1 node without a label", "\"d\""]);
    assert_fails(split("a train|z test"), &["split", "line 2", "\"z\""]);
    assert_fails(split("a train|a test"), &["split", "line 2", "another part"]);
    assert_fails(split("a train|b later"), &["split", "line 2", "\"later\""]);
    assert_fails(split("a test|b test"), &["split", "marked train"]);
}

#[test]
fn the_karate_communities_have_the_highest_known_modularity() {
    let club =
        GraphData::read(&Source::parse("@karate".as_ref()).unwrap(), &GraphOptions::default()).unwrap();
    let labels = Labels::read(&karate_communities()[0], &TableOptions::default()).unwrap();
    let (labels, graph) = (labels.of(club.ids()).unwrap(), club.graph());
    let pairs = (0..34).flat_map(|one| (0..34).map(move |other| (one, other)));
    let excess = pairs.filter(|&(one, other)| labels.row(one as usize) == labels.row(other as usize)).map(
        |(one, other)| {
            f64::from(graph.weight(one, other))
                - (graph.neighbours(one).len() * graph.neighbours(other).len()) as f64 / 156.0
        },
    );
    assert!((excess.sum::<f64>() / 156.0 - 0.4198).abs() < 1e-4);
}

/// A pair and a triangle, with some of their files replaced.
fn graph_set(changes: &[(&str, &str)]) -> Result<GraphSet, Error> {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("A", "1, 2|2, 1|3, 4|4, 5|5, 3"),
        ("graph_indicator", "1|1|2|2|2"),
        ("graph_labels", "-1|1"),
        ("node_labels", "7|0|0|7|0"),
        ("node_attributes", " 1.5| 2| 3| 4| 5"),
    ];
    for (part, lines) in files.iter().chain(changes) {
        std::fs::write(folder.path().join(format!("SET_{part}.txt")), lines.replace('|', "\n")).unwrap();
    }
    GraphSet::read(folder.path())
}

#[test]
fn a_folder_in_tu_format_is_read() {
    let set = graph_set(&[]).unwrap();
    assert_eq!((set.union().edges(), set.members().row(1)), (4, &[2, 3, 4][..]));
    assert_eq!(Vec::from_iter(set.classes().iter()), ["-1", "1"]);
    let features = |attributes| dense(&set.features(&set.columns(Some(attributes)).unwrap()).unwrap());
    assert_eq!(features(false)[..2], [[1.0, 0.0], [0.0, 1.0]]);
    assert_eq!(features(true)[..2], [[1.0, 0.0, 1.5], [0.0, 1.0, 2.0]]);
}

#[test]
fn files_of_a_set_that_do_not_fit_are_named() {
    let cases = [
        ("A", "1, 2|2, 3", "joins graph 1 with graph 2"),
        ("A", "1, 2|0, 1", "from 1 to 5"),
        ("graph_indicator", "1|1|3|3|3", "no node is in graph 2"),
        ("graph_labels", "1|2|1", "3 rows"),
        ("node_labels", "1|2", "2 rows"),
        ("node_attributes", "1|2|nan|4|5", "line 3"),
    ];
    for (part, lines, cause) in cases {
        assert_fails(graph_set(&[(part, lines)]), &[&format!("SET_{part}.txt"), cause]);
    }
}
