//! GML, GraphML, GEXF, Pajek, and the files of NumPy and SciPy.

use gnn_data::{Features, GraphData, GraphOptions, Labels, NodeData, Source, TableOptions};

use crate::assert_fails;

const GML: &str = r#"# A comment with "one quote
graph [ directed 1
  node [ id 7 label "A &amp; B" age 30 club "red" graphics [ x 1 y 2 ] ]
  node [ id 8 label "C" age 40 club "blue" ]
  node [ id 9 label "D" age 50 club "red" ]
  edge [ source 7 target 8 value 2.5 ] edge [ source 8 target 9 ]
]"#;
const GRAPHML: &str = r#"<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight"/><key id="a" for="node" attr.name="age"/>
<key id="c" for="node" attr.name="club"><default>red</default></key>
<graph edgedefault="directed">
<node id="A &amp; B"><data key="a">30</data></node>
<node id="C"><data key="c">blue</data><data key="a">40</data></node>
<node id="D"><data key="a">50</data></node>
<edge source="A &amp; B" target="C"><data key="w">2.5</data></edge><edge source="C" target="D"/>
</graph></graphml>"#;
const GEXF: &str = r#"<gexf xmlns="http://gexf.net/1.3"><graph defaultedgetype="directed">
<attributes class="node"><attribute id="0" title="age"/><attribute id="1" title="club"><default>red</default></attribute></attributes>
<nodes><node id="A &amp; B" label="a"><attvalues><attvalue for="0" value="30"/></attvalues></node>
<node id="C" label="c"><attvalues><attvalue for="0" value="40"/><attvalue for="1" value="blue"/></attvalues></node>
<node id="D" label="d"><attvalues><attvalue for="0" value="50"/></attvalues></node></nodes>
<edges><edge source="A &amp; B" target="C" weight="2.5"/><edge source="C" target="D"/></edges>
</graph></gexf>"#;
const PAJEK: &str = "% A comment\r\n*Vertices 3\r\n1 \"A & B\" 0.1 0.2 ellipse age 30 club red\r\n2 C age 40 club blue\r\n\
                     3 D age 50 club red\r\n*Arcs\r\n1 2 2.5\r\n*Arcslist\r\n2 3\r\n";

fn read(name: &str, text: &str) -> Result<GraphData, gnn_data::Error> {
    GraphData::read(&Source::bytes(name, text.into()), &GraphOptions::default())
}

fn listed(data: &GraphData) -> Vec<String> {
    let edge = |(from, to, weight)| format!("{}-{} {weight}", data.ids().id(from), data.ids().id(to));
    data.graph().to_edge_list().iter().map(edge).collect()
}

#[test]
fn every_format_gives_the_same_graph_labels_and_features() {
    for (name, text) in [("g.gml", GML), ("g.graphml", GRAPHML), ("g.gexf", GEXF), ("g.net", PAJEK)] {
        let graph = read(name, text).unwrap();
        assert_eq!(listed(&graph), ["A & B-C 2.5", "C-D 1"], "{name}");
        assert!(graph.summary().warnings()[0].contains("`directed`"), "{name}");
        let labels = Labels::read(&Source::bytes(name, text.into()), &TableOptions::default()).unwrap();
        let data = NodeData::new(graph, None, Some(&labels)).unwrap();
        assert_eq!(
            Vec::from_iter(data.labels().pairs().map(|pair| data.classes().id(pair.1))),
            ["red", "blue", "red"]
        );
        assert_eq!(
            Vec::from_iter((0..3).flat_map(|node| data.features().unwrap().row(node))),
            [(0, 30.0), (0, 40.0), (0, 50.0)],
            "{name}"
        );
        assert!(data.attributes().is_none(), "{name}: the labels are no feature");
    }
    assert_eq!(listed(&read("plain.net", "a b\n").unwrap()), ["a-b 1"]);
}

#[test]
fn a_damaged_document_is_named_with_its_line() {
    assert_fails(read("g.gml", &GML[..GML.len() - 1]), &["g.gml, line 2", "cut short"]);
    assert_fails(read("g.gml", &GML.replace("target 9", "target 10")), &["line 6", "no node \"10\""]);
    assert_fails(read("g.gml", &GML.replace("id 9", "id 8")), &["line 5", "same id"]);
    assert_fails(read("g.graphml", &GRAPHML.replace("2.5", "heavy")), &["line 8", "heavy"]);
    assert_fails(read("g.gexf", &GEXF[..200]), &["g.gexf", "no whole XML"]);
    assert_fails(read("g.net", "*Vertices 99999999999\n"), &["line 1", "too large"]);
    for (name, text) in [("g.gml", GML), ("g.graphml", GRAPHML), ("g.gexf", GEXF), ("g.net", PAJEK)] {
        // Any result will do, but no panic.
        (0..text.len()).for_each(|at| drop(read(name, &[&text[..at], &text[at + 1..]].concat())));
    }
}

/// The fixtures hold [[0, 2, 0], [0, 0, 3], [1, 0, 0]], as `scipy.sparse.save_npz` and `numpy.save` write it in several types.
#[test]
fn matrices_of_scipy_and_numpy_are_edges_and_features() {
    let fixture = |name: &str| Source::path(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR")));
    for name in ["csr.npz", "csc.npz", "coo.npz", "int8.npy"] {
        let features = Features::read(&fixture(name), &TableOptions::default()).unwrap();
        assert_eq!(
            Vec::from_iter((0..3).flat_map(|row| features.matrix().row(row))),
            [(1, 2.0), (2, 3.0), (0, 1.0)],
            "{name}"
        );
    }
    let graph = GraphData::read(&fixture("csc.npz"), &GraphOptions::default().directed(true)).unwrap();
    assert_eq!(listed(&graph), ["0-1 2", "1-2 3", "2-0 1"]);
}

#[test]
fn lists_and_edges_that_lead_both_ways_are_kept() {
    let tags = GML
        .replace("age 30", r#"tags "x" tags "y""#)
        .replace("age 40", r#"tags "_networkx_list_start" tags "z""#);
    let data = NodeData::new(read("g.gml", &tags).unwrap(), None, None).unwrap();
    assert_eq!([0, 1].map(|row| data.attributes().unwrap().value(row, 0)), ["x|y", "z"]);
    for (name, text) in [
        ("g.net", PAJEK.replace("*Arcslist", "*Edges")),
        ("g.graphml", GRAPHML.replace(r#"target="D""#, r#"target="D" directed="false""#)),
        (
            "g.gexf",
            GEXF.replace(r#" defaultedgetype="directed""#, "")
                .replace("weight=", r#"type="directed" weight="#),
        ),
    ] {
        let graph =
            GraphData::read(&Source::bytes(name, text.into()), &GraphOptions::default().directed(true));
        assert_eq!(listed(&graph.unwrap()), ["A & B-C 2.5", "C-D 1", "D-C 1"], "{name}");
    }
}

#[test]
fn two_mode_matrices_partitions_and_a_doctype_are_read() {
    let project = "*Network n\n*Vertices 4 2\n1 a\n2 b\n3 c\n4 d\n*Matrix\n1 0\n1 1\n\n*Partition club\n*Vertices 4\n1\n2\n2\n1\n";
    for line_end in ["\n", "\r"] {
        assert_eq!(
            listed(&read("g.paj", &project.replace('\n', line_end)).unwrap()),
            ["a-c 1", "b-c 1", "b-d 1"]
        );
    }
    let classes = |name: &str, text: &str, column: &str| {
        let labels =
            Labels::read(&Source::bytes(name, text.into()), &TableOptions::default().column("label", column));
        Vec::from_iter(labels.unwrap().names().iter().map(String::from))
    };
    assert_eq!(classes("g.paj", project, "club"), ["1", "2"]);

    let nodes = ["0.5", "1.5"].map(|label| {
        format!(r#"<node id="n{label}"><data key="l">{label}</data><data key="n">x</data></node>"#)
    });
    let keys = r#"<key id="l" for="node" attr.name="label"/><key id="n" for="node" attr.name="node"/>"#;
    let text = format!(
        r#"<!DOCTYPE graphml SYSTEM "graphml.dtd"><graphml>{keys}<graph>{}</graph></graphml>"#,
        nodes.concat()
    );
    assert_eq!(classes("g.graphml", &text, "label"), ["0.5", "1.5"]);
}
