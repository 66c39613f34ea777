//! `auto` on graphs, rare labels, numbers, kinds of features and edges, lists of links, tuning and communities. All data is synthetic.

use serde_json::Value;

use crate::folder::Folder;
use crate::networks::{assert_reaches, draw, metric};

const CLASSIFY: &str = "classify edges.csv --features features.csv --labels labels.csv";

fn lines(count: usize, line: impl FnMut(usize) -> String) -> String {
    Vec::from_iter((0..count).map(line)).join(";")
}

impl Folder {
    /// Three edges from each node to random others.
    fn with_random_edges(nodes: usize) -> Self {
        let (folder, state) = (Self::new(), &mut 1);
        folder.write("edges.csv", &lines(3 * nodes, |at| format!("{},{}", at / 3, draw(state, nodes))));
        folder
    }
}

fn share_of(report: &Value, name: &str) -> f64 {
    let recipes = report["selection"]["recipes"].as_array().unwrap();
    recipes
        .iter()
        .filter(|recipe| recipe["name"] == name)
        .map(|recipe| recipe["share"].as_f64().unwrap())
        .sum()
}

#[test]
fn a_command_that_misses_its_budget_finishes_with_a_warning() {
    let folder = Folder::new();
    for command in ["classify @karate", "link @karate", "embed @karate"] {
        let (_, warnings) = folder.run(&format!("{command} --budget 1ns --quiet"));
        assert!(warnings.contains("over --budget"), "{command}: {warnings}");
        folder.refuses(&format!("{command} --budget 0s"), 2, &["--budget must be above 0"]);
    }
}

#[test]
fn auto_leaves_out_edges_that_mislead_and_says_so() {
    let (folder, state) = (Folder::with_random_edges(300), &mut 2);
    folder.write(
        "features.csv",
        &lines(300, |node| format!("{node},{},{}", 100 * (node % 2) + draw(state, 90), draw(state, 90))),
    );
    folder.write("labels.csv", &lines(300, |node| format!("{node},{}", ["a", "b"][node % 2])));
    let report = assert_reaches(&folder, CLASSIFY, "accuracy", 0.99);
    assert!(share_of(&report, "gcn") == 0.0 && report["baseline"]["model"] == "linear", "{report}");
    let selection = &report["selection"];
    assert!((selection["homophily"]["observed"].as_f64().unwrap() - 0.5).abs() < 0.06);
    assert!(selection["work"].as_f64() < selection["budget"].as_f64());
    assert!(folder.text(&format!("{CLASSIFY} --report page.html")).contains("the edges add nothing"));
    assert_eq!(folder.json(&format!("{CLASSIFY} --layers 2 --epochs 1"))["model"], "gcn");
    folder.refuses(&format!("{CLASSIFY} --model auto --layers 2"), 2, &["--layers", "auto"]);
}

#[test]
fn the_bytes_of_auto_do_not_depend_on_the_threads() {
    let folder = Folder::planted();
    folder.plant_graphs();
    for call in [
        "classify a/edges.csv --features a/features.csv --labels a/labels.csv",
        "link a/edges.csv --features a/features.csv",
        "classify-graphs set --folds 2",
    ] {
        let [one, four] = [1, 4].map(|threads| {
            folder.text(&format!("{call} --threads {threads} --save m{threads} --out out.csv"));
            let bytes = [folder.read(&format!("m{threads}")), folder.read("out.csv")];
            std::fs::remove_file(folder.path(&format!("m{threads}"))).unwrap();
            bytes
        });
        assert!(one == four, "{call}");
    }
}

#[test]
fn a_rare_label_is_found_and_every_label_has_a_probability() {
    let (folder, state) = (Folder::with_random_edges(600), &mut 2);
    let is_fraud = |node: usize| node.is_multiple_of(20);
    folder.write(
        "features.csv",
        &lines(600, |node| {
            format!(
                "{node},{}",
                80 * usize::from(is_fraud(node)) + draw(state, if is_fraud(node) { 20 } else { 100 })
            )
        }),
    );
    folder.write(
        "labels.csv",
        &lines(300, |node| format!("{node},{}", if is_fraud(node) { "fr\"aud" } else { "ok" })),
    );
    let report = assert_reaches(&folder, &format!("{CLASSIFY} --probabilities --all"), "auc", 0.8);
    assert_eq!((&report["threshold"][0], &report["labels"][0]["count"]), (&"fr\"aud".into(), &3.into()));
    let (rows, threshold) = (report["rows"].as_array().unwrap(), report["threshold"][1].as_f64().unwrap());
    let mut found = 0;
    for row in rows {
        let [fraud, ok] = ["probability_fr\"aud", "probability_ok"].map(|key| row[key].as_f64().unwrap());
        assert!((fraud + ok - 1.0).abs() < 1e-5 && (row["label"] != "ok") == (fraud > threshold), "{row}");
        let node: usize = row["node"].as_str().unwrap().parse().unwrap();
        found += usize::from(node >= 300 && is_fraud(node) && row["label"] != "ok");
    }
    assert!(found >= 10, "{found} of 15");
    assert_eq!(folder.json(&format!("{CLASSIFY} --model mlp --balance never"))["balanced"], false);
}

#[test]
fn numbers_are_estimated_from_a_node_and_its_neighbours() {
    let (folder, state) = (Folder::new(), &mut 1);
    let own = Vec::from_iter((0..300).map(|_| draw(state, 100)));
    let price = |node: usize| 5000 + 10 * (own[(node + 299) % 300] + own[(node + 1) % 300]) + 5 * own[node];
    folder.write("edges.csv", &lines(300, |node| format!("{node},{}", (node + 1) % 300)));
    folder.write("features.csv", &lines(300, |node| format!("{node},{}", own[node])));
    folder.write("labels.csv", &lines(299, |node| format!("{node},{}", price(node))));
    folder.refuses(CLASSIFY, 1, &["labels.csv", "--task regression"]);
    let report = assert_reaches(
        &folder,
        &format!("{CLASSIFY} --task regression --save m --report page.html"),
        "r2",
        0.9,
    );
    assert!(metric(&report["baseline"], "r2") < 0.3 && report["baselines"][1]["model"] == "mean", "{report}");
    folder.text(&format!("{CLASSIFY} --load m --out guesses.csv"));
    let text = String::from_utf8(folder.read("guesses.csv")).unwrap();
    let estimate: f64 = text.strip_prefix("node,prediction\n299,").unwrap().trim().parse().unwrap();
    assert!((estimate - price(299) as f64).abs() < 200.0, "{estimate}");
}

#[test]
fn categories_words_and_gaps_are_features_that_a_saved_model_keeps() {
    let folder = Folder::with_random_edges(200);
    folder.write("labels.csv", &lines(200, |node| format!("{node},{}", ["a", "b", "c", "d"][node % 4])));
    let row = |node: usize| {
        let (city, word) = (
            if node.is_multiple_of(4) { "Oslo" } else { ["Rome", "Bern"][node / 4 % 2] },
            if node % 4 == 1 { "tea" } else { "ink" },
        );
        let age = if node % 4 == 2 { String::new() } else { (20 + node / 4 % 30).to_string() };
        format!("{node},{city},member {} likes {word},{age}", node / 4 * 7919 + node % 4 * 13)
    };
    folder.write("features.csv", &format!("node,city,bio,age;{}", lines(200, row)));
    assert_reaches(&folder, &format!("{CLASSIFY} --save m"), "accuracy", 0.95);
    // Without a gap, and in another order.
    folder.write("new.csv", "node,age,bio,city;x,30,likes ink,Oslo;y,30,likes tea,Rome");
    folder.write("pair.csv", "x,x;y,y");
    assert_eq!(folder.column("classify pair.csv --features new.csv --load m", 1), ["a", "b"]);
    folder.write("new.csv", "node,age,bio;x,30,likes ink;y,30,likes tea");
    folder.refuses("classify pair.csv --features new.csv --load m", 1, &["new.csv", "city"]);
}

#[test]
fn a_saved_model_keeps_the_means_and_types_of_its_columns_and_every_digit() {
    let folder = Folder::with_random_edges(100);
    let row = |node: usize| {
        let age = if node < 10 { String::new() } else { (node % 5).to_string() };
        format!("{node},{},{age},{}", node % 2, ["S", "M", "L", "38"][node % 4])
    };
    folder.write("features.csv", &format!("node,x,age,size;{}", lines(100, row)));
    folder.write(
        "labels.csv",
        &lines(100, |node| format!("{node},{}", 1_700_000_020 + 3 * (node % 5) + node % 4)),
    );
    assert_reaches(&folder, &format!("{CLASSIFY} --task regression --model mlp --save m"), "r2", 0.3);
    folder.write("pair.csv", "a,a;b,b;c,c");
    let estimate = |others: &str| {
        folder.write("new.csv", &format!("node,size,age,x;a,38,,1;{others}"));
        folder.column("classify pair.csv --features new.csv --load m", 1)[0].parse::<f64>().unwrap()
    };
    let expected = estimate("b,S,0,1;c,M,0,1");
    assert!((expected - 1_700_000_028.0).abs() < 10.0, "{expected}");
    for others in ["b,S,90,1;c,M,90,1", "b,S,,1;c,M,,1", "b,40,0,1;c,38,0,1"] {
        assert!((estimate(others) - expected).abs() < 1e-3, "{others}");
    }
}

#[test]
fn the_types_and_directions_of_edges_tell_labels() {
    let folder = Folder::new();
    folder.write("labels.csv", &lines(90, |node| format!("n{node},{}", node % 3)));
    let triple = |node: usize| {
        [format!("n{node} likes hub"), format!("n{node} hates hub"), format!("hub likes n{node}")][node % 3]
            .clone()
    };
    folder.write("triples.txt", &lines(90, triple));
    for model in ["auto", "rgcn"] {
        assert_reaches(
            &folder,
            &format!("classify triples.txt --labels labels.csv --model {model} --save m"),
            "accuracy",
            0.95,
        );
        assert_reaches(&folder, "classify triples.txt --labels labels.csv --load m", "accuracy", 0.95);
    }
    folder.write("likes.csv", "head,relation,tail;n0,likes,hub;hub,likes,n2");
    assert_eq!(folder.column("classify likes.csv --load m", 0), ["n0", "hub", "n2"]);
    folder.write("plain.txt", "n0 hub");
    folder.refuses("classify plain.txt --load m", 1, &["plain.txt", "types of edges"]);
}

#[test]
fn links_are_listed_tested_on_a_file_and_predicted_by_a_saved_model() {
    let folder = Folder::new();
    let cliques = (0..120).flat_map(|one| {
        (one + 1..120).filter(move |other| one / 12 == other / 12).map(move |other| (one, other))
    });
    let (hidden, known): (Vec<_>, Vec<_>) =
        cliques.partition(|(one, other)| (one % 12, other % 12) == (0, 1));
    for (file, edges) in [("test.csv", &hidden), ("edges.csv", &known)] {
        folder.write(file, &lines(edges.len(), |at| format!("{},{}", edges[at].0, edges[at].1)));
    }
    let listed = |report: &Value| {
        let end = |row: &Value, key: &str| row[key].as_str().unwrap().parse::<usize>().unwrap();
        let mut pairs = Vec::from_iter(
            report["rows"].as_array().unwrap().iter().map(|row| (end(row, "source"), end(row, "target"))),
        );
        pairs.sort_unstable();
        pairs
    };
    for model in ["auto", "resource-allocation", "gcn --epochs 200 --shares 90,0,10"] {
        let report = assert_reaches(
            &folder,
            &format!("link edges.csv --test test.csv --model {model} --save m"),
            "hits@10",
            1.0,
        );
        assert_eq!(
            (&report["test"], metric(&report, "precision@100"), listed(&report)),
            (&10.into(), 0.1, hidden.clone()),
            "{model}"
        );
        assert_eq!(
            assert_reaches(&folder, "link edges.csv --test test.csv --load m", "mrr", 0.95)["rows"],
            report["rows"],
            "{model}"
        );
        assert_eq!(folder.column("link edges.csv --load m --node 12 -k 1", 1), ["13"]);
    }
}

#[test]
fn two_sides_are_noticed_and_only_joined_across() {
    let (folder, state) = (Folder::new(), &mut 1);
    folder.write("edges.csv", &lines(600, |at| format!("u{},i{}", at / 6, 4 * draw(state, 10) + at / 6 % 4)));
    let report = assert_reaches(&folder, "link edges.csv -k 20", "auc", 0.85);
    for row in report["rows"].as_array().unwrap() {
        let [user, item] = [("source", 'u'), ("target", 'i')].map(|(key, side)| {
            row[key].as_str().unwrap().strip_prefix(side).unwrap().parse::<u32>().unwrap()
        });
        assert_eq!(user % 4, item % 4);
    }
    folder.refuses("link edges.csv --model jaccard", 1, &["edges.csv", "two sides"]);
}

#[test]
fn whole_graphs_are_told_by_attributes_unless_those_are_turned_off() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("set")).unwrap();
    folder.write("set/SET_A.txt", &lines(120, |graph| format!("{}, {}", 2 * graph + 1, 2 * graph + 2)));
    folder.write("set/SET_graph_indicator.txt", &lines(240, |node| (node / 2 + 1).to_string()));
    folder.write("set/SET_node_labels.txt", &"0;".repeat(240));
    folder.write("set/SET_node_attributes.txt", &lines(240, |node| (node / 2).to_string()));
    folder.write("set/SET_graph_attributes.txt", &lines(120, |graph| format!("{graph}.5")));
    assert_reaches(&folder, "classify-graphs set --folds 2 --task regression", "r2", 0.95);
    folder.write("set/SET_graph_labels.txt", &lines(120, |graph| (graph / 60).to_string()));
    assert_reaches(&folder, "classify-graphs set --folds 2 --save m", "accuracy", 0.95);
    assert_reaches(&folder, "classify-graphs set --load m", "accuracy", 0.95);
    let (_, notes) = folder.run("classify-graphs set --folds 2 --save hurried --budget 1ns");
    assert!(
        notes.contains("--budget shortened the training") && notes.contains("first test is kept"),
        "{notes}"
    );
    folder.run("classify-graphs set --load hurried");
    assert_eq!(metric(&folder.json("classify-graphs set --folds 2 --no-attributes"), "accuracy"), 0.5);
}

#[test]
fn tuned_settings_give_their_validation_score_again() {
    let folder = Folder::planted();
    let input = "classify a/edges.csv --features a/features.csv --labels a/labels.csv";
    let tuning = folder.json(&format!("tune {input} --model mlp --epochs 20 --trials 5 --out best.toml"));
    let scores = Vec::from_iter(
        tuning["trials"].as_array().unwrap().iter().map(|trial| trial["scores"][0].as_f64().unwrap()),
    );
    assert!(scores.len() == 5 && scores.iter().any(|&score| score != scores[0]), "{tuning}");
    assert_eq!(tuning["score"], scores.into_iter().fold(0.0, f64::max));
    assert_eq!(folder.json(&format!("{input} --config best.toml"))["validation"], tuning["score"]);
}

#[test]
fn a_network_reads_the_labels_of_other_training_nodes_and_never_a_nodes_own() {
    // Each clique of six has one random label, and features that tell nothing.
    let (folder, state) = (Folder::new(), &mut 3);
    let pairs =
        (0..600).flat_map(|node| (node + 1..node / 6 * 6 + 6).map(move |other| format!("{node},{other}")));
    folder.write("edges.csv", &Vec::from_iter(pairs).join(";"));
    let labels = Vec::from_iter((0..100).map(|_| ["a", "b"][draw(state, 2)]));
    folder.write("labels.csv", &lines(600, |node| format!("{node},{}", labels[node / 6])));
    folder.write("features.csv", &lines(600, |node| format!("{node},{}.5", node % 2)));
    let deep = format!("{CLASSIFY} --model deep --layers 2 --epochs 60 --no-baseline");
    assert!(metric(&folder.json(&deep), "accuracy") < 0.7);
    assert_reaches(&folder, &format!("{deep} --label-input --batch 1024"), "accuracy", 0.95);
    assert_reaches(
        &folder,
        &format!("{deep} --label-input --save m.gnn --all --out out.csv"),
        "accuracy",
        0.95,
    );
    let tuning = folder.json(&format!("tune {CLASSIFY} --model deep --layers 2 --epochs 60 --trials 3"));
    assert_eq!(tuning["settings"]["label_input"], true);

    let load = "classify edges.csv --load m.gnn --all --out again.csv --features";
    folder.text(&format!("{load} features.csv"));
    assert!(folder.read("again.csv") == folder.read("out.csv"));
    folder.write("other.csv", &lines(600, |node| format!("{node},{}.5", draw(state, 2))));
    let (_, notes) = folder.run(&format!("{load} other.csv"));
    assert!(notes.contains("too few nodes of training"), "{notes}");

    // Labels that depend on no other can only be found by a leak.
    folder.write("labels.csv", &lines(600, |node| format!("{node},{}", ["a", "b"][draw(state, 2)])));
    assert!(metric(&folder.json(&format!("{deep} --label-input --save m.gnn")), "accuracy") < 0.65);
    assert!(metric(&folder.json(&format!("{CLASSIFY} --load m.gnn")), "accuracy") < 0.65);
}

#[test]
fn useless_features_do_not_hide_the_communities_and_another_graph_still_gets_labels() {
    let (folder, state) = (Folder::new(), &mut 5);
    let edges = |state: &mut u64| lines(900, |at| format!("{},{}", at / 6, at / 6 % 3 + 3 * draw(state, 50)));
    folder.write("edges.csv", &edges(state));
    folder.write("labels.csv", &lines(150, |node| format!("{node},c{}", node % 3)));
    folder.write("features.csv", &lines(150, |node| format!("{node},{}.5", draw(state, 9))));
    let report = assert_reaches(&folder, &format!("{CLASSIFY} --save m.gnn"), "accuracy", 0.95);
    assert!(share_of(&report, "prone") > 0.5, "{report}");

    // Three new nodes join, each with one edge.
    let with = |file: &str, more: &str| String::from_utf8(folder.read(file)).unwrap() + more;
    folder.write("grown.csv", &with("edges.csv", ";x0,0;x1,1;x2,2"));
    folder.write("more.csv", &with("features.csv", ";x0,1.5;x1,1.5;x2,1.5"));
    assert_eq!(
        folder.column("classify grown.csv --features more.csv --load m.gnn", 1)[150..],
        ["c0", "c1", "c2"]
    );

    // A new component is labelled as if it stood alone.
    let (path, own) =
        (lines(20, |at| format!("y{at},y{}", at + 1)), lines(21, |at| format!("y{at},{}.5", at % 9)));
    folder.write("grown.csv", &with("edges.csv", &format!(";{path}")));
    folder.write("more.csv", &with("features.csv", &format!(";{own}")));
    folder.write("path.csv", &path);
    folder.write("own.csv", &own);
    let labels = |files: &str| folder.column(&format!("classify {files} --load m.gnn"), 1);
    let alone = labels("path.csv --features own.csv");
    assert!(
        labels("grown.csv --features more.csv")[150..] == alone && alone.iter().any(|own| *own != alone[0])
    );

    // The same ids with other edges or features are other nodes, so no label of training may reach them.
    folder.write("other.csv", &edges(state));
    let (_, notes) = folder.run("classify other.csv --features features.csv --load m.gnn");
    assert!(notes.contains("too few nodes of training"), "{notes}");
    folder.write("features.csv", &lines(150, |node| format!("{node},{}.5", draw(state, 9))));
    let report = folder.json(&format!("{CLASSIFY} --load m.gnn"));
    assert!(metric(&report, "accuracy") < 0.7, "{report}");
}

#[test]
fn an_annealed_network_in_mini_batches_trains_to_its_end() {
    let folder = Folder::planted();
    let call =
        "classify a/edges.csv --features a/features.csv --labels a/labels.csv --model rgcn --neighbors 5,5";
    assert_eq!(assert_reaches(&folder, call, "accuracy", 0.8)["epochs"], 300);
    folder.write("constant.toml", "anneal = false");
    for (flag, anneals) in [("--anneal", true), ("--anneal=false", false), ("--config constant.toml", false)]
    {
        let settings = &folder.json(&format!("{call} --epochs 2 {flag}"))["settings"];
        assert_eq!(settings["anneal"] == true, anneals, "{flag}");
    }
}

#[test]
fn leiden_finds_the_karate_clubs_best_partition() {
    let folder = Folder::new();
    let report = folder.json("cluster @karate --method leiden");
    // Brandes et al. (2008) proved that none has more.
    assert!(
        (report["modularity"].as_f64().unwrap() - 0.4198).abs() < 1e-4 && report["clusters"] == 4,
        "{report}"
    );
    assert_eq!(folder.json("cluster @karate --method leiden --resolution 0.01")["clusters"], 1);
    folder.refuses("cluster @karate --method leiden -k 2", 2, &["--resolution"]);
}
