//! `classify`, `link` and `classify-graphs`, on synthetic graphs with planted answers.

use std::fmt::Write;

use serde_json::Value;

use crate::folder::Folder;

const MODELS: [&str; 8] = ["gcn", "gat", "cheb", "ppnp", "appnp", "sage", "gcnii --layers 4", "mlp"];
const CLASSIFY: &str = "classify a/edges.csv --features a/features.csv --labels a/labels.csv";
const COLOURS: [&str; 3] = ["red", "sea green", "blue"];

/// A number below `count` that looks random.
pub fn draw(state: &mut u64, count: usize) -> usize {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) as usize % count
}

impl Folder {
    /// Nodes in three communities, which their features only hint at. The last 30 have no label.
    pub fn plant(&self, name: &str, nodes: usize) {
        let (mut edges, mut features, mut labels) = (String::new(), "node,x,y,z;".to_owned(), String::new());
        let state = &mut (nodes as u64);
        for node in 0..nodes {
            for at in 0..5 {
                let other = if at == 0 { draw(state, nodes) } else { 3 * draw(state, nodes / 3) + node % 3 };
                write!(edges, "{name}{node},{name}{other};").unwrap();
            }
            let [x, y, z] = [0, 1, 2].map(|colour| draw(state, 100) + 35 * usize::from(colour == node % 3));
            write!(features, "{name}{node},{x},{y},{z};").unwrap();
            if node + 30 < nodes {
                write!(labels, "{name}{node},{};", COLOURS[node % 3]).unwrap();
            }
        }
        std::fs::create_dir(self.path(name)).unwrap();
        for (file, lines) in [("edges", edges), ("features", features), ("labels", labels)] {
            self.write(&format!("{name}/{file}.csv"), &lines);
        }
    }

    pub fn planted() -> Self {
        let folder = Self::new();
        folder.plant("a", 300);
        folder
    }

    /// Rings and paths, which only their edges tell apart.
    pub fn plant_graphs(&self) {
        self.plant_many_graphs(40);
    }

    pub fn plant_many_graphs(&self, count: usize) {
        let (mut edges, mut graph_of, mut labels, mut first) =
            (String::new(), String::new(), String::new(), 1);
        for graph in 0..count {
            let (size, is_ring) = (4 + graph / 2 % 5, graph % 2 == 0);
            for at in 0..size - usize::from(!is_ring) {
                write!(edges, "{}, {};", first + at, first + (at + 1) % size).unwrap();
            }
            graph_of += &format!("{};", graph + 1).repeat(size);
            labels += if is_ring { "ring;" } else { "path;" };
            first += size;
        }
        std::fs::create_dir(self.path("set")).unwrap();
        for (part, lines) in [("A", edges), ("graph_indicator", graph_of), ("graph_labels", labels)] {
            self.write(&format!("set/SET_{part}.txt"), &lines);
        }
    }
}

pub fn metric(report: &Value, name: &str) -> f64 {
    report["metrics"][name].as_f64().unwrap_or_else(|| panic!("no {name} in {report}"))
}

#[track_caller]
pub fn assert_reaches(folder: &Folder, call: &str, name: &str, least: f64) -> Value {
    let report = folder.json(call);
    assert!(metric(&report, name) >= least, "{call}: {report}");
    report
}

#[test]
fn one_label_for_each_community_teaches_the_karate_club_and_an_mlp_nothing() {
    let report = assert_reaches(&Folder::new(), "classify @karate --runs 3", "accuracy", 0.85);
    assert_eq!([&report["train"], &report["test"]], [4, 30]);
    assert!(
        report["baseline"]["model"] == "mlp" && metric(&report["baseline"], "accuracy") < 0.5,
        "{report}"
    );
}

#[test]
fn every_network_learns_from_edges_and_labels_another_graph_after_saving() {
    let folder = Folder::planted();
    folder.plant("b", 240);
    for model in
        MODELS.into_iter().chain(["auto", "deep --layers 2 --epochs 60", "rgcn --epochs 60 --norm layer"])
    {
        let [least, most] = if model == "mlp" { [0.5, 0.8] } else { [0.82, 1.0] };
        assert_reaches(
            &folder,
            &format!("{CLASSIFY} --model {model} --no-baseline --save m --out first.tsv"),
            "accuracy",
            least,
        );
        let other =
            folder.json("classify b/edges.csv --features b/features.csv --labels b/labels.csv --load m");
        assert!((least..=most).contains(&metric(&other, "accuracy")), "{model}: {other}");
        folder.text(&format!("{CLASSIFY} --load m --out again.tsv"));
        assert_eq!(folder.read("again.tsv"), folder.read("first.tsv"), "{model}");
    }
}

#[test]
fn the_unlabelled_nodes_are_written_with_their_ids_and_the_names_of_their_labels() {
    let folder = Folder::planted();
    let rows = folder.json(&format!("{CLASSIFY} --all"))["rows"].as_array().unwrap().len();
    folder.text(&format!("{CLASSIFY} --out guesses.tsv"));
    let text = String::from_utf8(folder.read("guesses.tsv")).unwrap();
    let is_right = |node: &usize| text.contains(&format!("\na{node}\t{}\t", COLOURS[node % 3]));
    assert!(
        text.starts_with("node\tlabel\tprobability\n") && (270..300).filter(is_right).count() >= 26,
        "{text}"
    );
    assert_eq!((rows, text.lines().count()), (300, 31));
}

#[test]
fn mini_batches_remedies_and_featureless_graphs_learn_too() {
    let folder = Folder::planted();
    let ways = [
        "--model sage --batch 32 --neighbors 5,3",
        "--model gat --batch 64 --epochs 40",
        "--node-dropout 0.2",
        "--edge-dropout 0.3",
        "--model appnp --edge-dropout 0.3 --edge-dropout-per layer",
        "--layers 4 --pair-norm",
        "--layers 12 --residual",
        "--model gcn --folds 3",
    ];
    for flags in ways {
        assert_reaches(&folder, &format!("{CLASSIFY} --no-baseline {flags}"), "accuracy", 0.82);
    }
    assert_reaches(&folder, "classify a/edges.csv --labels a/labels.csv", "accuracy", 0.82);
}

#[test]
fn a_node_can_have_several_labels() {
    let folder = Folder::planted();
    let row =
        |node: usize| format!("a{node},{};a{node},{}", COLOURS[node % 3], ["warm", "cool", "cool"][node % 3]);
    folder.write("tags.csv", &Vec::from_iter((0..270).map(row)).join(";"));
    let call = "classify a/edges.csv --features a/features.csv --labels tags.csv --all";
    let rows = assert_reaches(&folder, call, "micro_f1", 0.85)["rows"].as_array().unwrap().len();
    assert!((540..660).contains(&rows), "{rows}");
}

#[test]
fn measurements_beside_sparse_columns_are_standardised() {
    let folder = Folder::planted();
    let row = |node: usize| {
        let cities = String::from_iter((0..40).map(|city| if city == node / 3 % 40 { ",1" } else { ",0" }));
        format!(
            "a{node},{},{},{}{cities}",
            50_000 + node * 37 % 1000,
            60_000 + node * 53 % 1000,
            40 + node % 3
        )
    };
    folder.write("a/features.csv", &Vec::from_iter((0..300).map(row)).join(";"));
    let report = assert_reaches(&folder, &format!("{CLASSIFY} --model mlp"), "accuracy", 0.8);
    assert_eq!(report["settings"]["scaling"], "standard");
}

#[test]
fn a_saved_model_warns_of_data_that_is_read_differently() {
    let folder = Folder::planted();
    folder.write("sampled.toml", "neighbors = [5, 5]");
    folder.text(&format!("{CLASSIFY} --epochs 1 --directed --config sampled.toml --save m"));
    folder.write("bare.csv", "a0,1,2,3;a1,3,4,5");
    let warnings = folder.run("classify a/edges.csv --features bare.csv --load m").1;
    assert!(
        warnings.contains("read with --directed") && warnings.contains("bare.csv: it has no header"),
        "{warnings}"
    );
}

#[test]
fn many_labels_weaken_the_penalty_and_lengthen_training() {
    let folder = Folder::new();
    folder.plant("a", 1030);
    let settings = |shares| {
        let report = folder.json(&format!("{CLASSIFY} --patience 1 --no-baseline --shares {shares}"));
        ["l2", "epochs"].map(|name| report["settings"][name].as_f64().unwrap())
    };
    assert_eq!([settings("10,10,80"), settings("80,10,10")], [[5e-4, 200.0], [1.25e-4, 1000.0]]);
}

#[test]
fn depth_makes_nodes_alike_unless_pair_norm_keeps_them_apart() {
    let folder = Folder::planted();
    let distances = |flags| {
        let report =
            folder.json(&format!("{CLASSIFY} --layers 24 --epochs 1 --no-baseline --smoothness {flags}"));
        [0, 22].map(|at| report["smoothness"][at]["distance"].as_f64().unwrap())
    };
    let (plain, normed) = (distances(""), distances("--pair-norm"));
    assert!(plain[1] < plain[0] / 20.0 && normed[1] > normed[0] / 2.0, "{plain:?}, {normed:?}");
}

#[test]
fn the_bytes_depend_on_the_seed_and_not_on_the_threads() {
    let folder = Folder::new();
    folder.plant("a", 9000);
    folder.plant_graphs();
    let ways = [
        "--model gat --out out.tsv",
        "--layers 3 --dim 64 --pair-norm --residual --edge-dropout 0.2 --runs 2 --out out.tsv",
        "--model gcnii --layers 2 --out out.tsv",
        "--model sage --batch 2000 --out out.tsv",
    ];
    let others = [
        "link a/edges.csv --features a/features.csv --epochs 3 --out out.tsv",
        "classify-graphs set --folds 2 --epochs 1 --out out.tsv",
    ];
    let calls = ways.map(|flags| format!("{CLASSIFY} --epochs 3 --no-baseline --all {flags}"));
    for call in calls.iter().map(String::as_str).chain(others) {
        let [one, eight, other] = ["--threads 1", "--threads 8", "--seed 2"].map(|flag| {
            folder.text(&format!("{call} {flag}"));
            folder.read("out.tsv")
        });
        assert!(one == eight && one != other, "{call}");
    }
}

#[test]
fn a_graph_without_edges_is_labelled_from_its_features() {
    let folder = Folder::planted();
    folder.write("a/edges.csv", "a0,a0");
    for model in MODELS {
        assert_reaches(&folder, &format!("{CLASSIFY} --model {model} --no-baseline"), "accuracy", 0.5);
    }
    assert!(folder.run(CLASSIFY).1.contains("edges.csv: no edge joins two different nodes"));
    folder.refuses("link a/edges.csv", 1, &["edges.csv", "no edge"]);
}

#[test]
fn wrong_calls_and_files_that_do_not_fit_a_model_are_named() {
    let folder = Folder::planted();
    folder.refuses("classify a/edges.csv", 2, &["--labels"]);
    folder.refuses(&format!("{CLASSIFY} --heads 2"), 2, &["--heads", "gcn"]);
    folder.refuses(&format!("{CLASSIFY} --model gin"), 2, &["gin", "appnp"]);
    folder.refuses(&format!("{CLASSIFY} --dropout 1"), 2, &["--dropout"]);
    folder.refuses(&format!("{CLASSIFY} --layers 256 --dim 4096 --model cheb --order 32"), 1, &["memory"]);
    folder.text(&format!("{CLASSIFY} --epochs 1 --save m"));
    folder.write("narrow.csv", "a0,1,2;a1,3,4");
    folder.refuses("classify a/edges.csv --load m --features narrow.csv", 1, &["narrow.csv", "3 features"]);
    folder.refuses("classify a/edges.csv --load m", 1, &["--features"]);
    folder.refuses("recommend m --all", 1, &["classifier"]);
    folder.write("same.csv", "a0,x;a1,x");
    folder.refuses("classify a/edges.csv --labels same.csv", 1, &["same.csv", "same label"]);
}

#[test]
fn every_encoder_finds_the_edges_that_cliques_lack() {
    let (folder, mut edges) = (Folder::new(), String::new());
    for (one, other) in (0..120).flat_map(|one| (one + 1..120).map(move |other| (one, other))) {
        if one / 12 == other / 12 && (one % 12, other % 12) != (0, 1) {
            write!(edges, "{one},{other};").unwrap();
        }
    }
    folder.write("edges.csv", &edges);
    for model in MODELS.into_iter().chain(["sage --batch 128"]) {
        let report = assert_reaches(&folder, &format!("link edges.csv --model {model}"), "auc", 0.95);
        assert!(
            report["baseline"]["model"] == "common-neighbors" && metric(&report["baseline"], "auc") > 0.99
        );
    }
    let mut rows =
        folder.json("link edges.csv --epochs 200 --shares 90,0,10")["rows"].as_array().unwrap().clone();
    rows.retain(|row| {
        let [one, other] = ["source", "target"].map(|end| row[end].as_str().unwrap().parse::<u32>().unwrap());
        one % 12 == 0 && other == one + 1
    });
    assert_eq!(rows.len(), 10);
}

#[test]
fn held_out_edges_of_a_random_graph_cannot_be_told_from_other_pairs() {
    let (folder, state) = (Folder::new(), &mut 1);
    folder.write(
        "edges.csv",
        &String::from_iter((0..4000).map(|_| format!("{},{};", draw(state, 800), draw(state, 800)))),
    );
    let report = folder.json("link edges.csv -k 0 --runs 2");
    assert!((metric(&report, "auc") - 0.5).abs() < 0.06, "{report}");
}

#[test]
fn whole_graphs_are_told_apart_by_every_layer_and_readout() {
    let folder = Folder::new();
    folder.plant_graphs();
    for flags in
        ["--model gcn --readout mean", "--model gat --readout max", "--model sage", "--model gin --save m"]
    {
        let report = assert_reaches(
            &folder,
            &format!("classify-graphs set --folds 2 --epochs 3 {flags}"),
            "accuracy",
            0.95,
        );
        assert_eq!(metric(&report["baseline"], "accuracy"), 0.5);
    }
    folder.write("set/SET_graph_labels.txt", &"0;1;".repeat(20));
    folder.refuses("classify-graphs set --load m", 1, &["set", "are not the model's"]);
    std::fs::remove_file(folder.path("set/SET_graph_labels.txt")).unwrap();
    assert_eq!(folder.column("classify-graphs set --load m", 1), ["ring", "path"].repeat(20));
}
