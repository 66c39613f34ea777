use crate::folder::Folder;

fn numbers(folder: &Folder, call: &str, column: usize) -> Vec<f64> {
    folder.column(call, column).iter().map(|text| text.parse().unwrap()).collect()
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    let is_near =
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6);
    assert!(is_near, "{found:?} for {expected:?}");
}

#[test]
fn huge_ids_stay_apart_and_come_back_unchanged() {
    let folder = Folder::new();
    folder.write("edges.txt", "1 4294967297;9007199254740992 9007199254740993;18446744073709551616 1");
    let facts = folder.json("info edges.txt --graph");
    assert_eq!([&facts["nodes"], &facts["edges"], &facts["components"]], [5, 3, 2]);
    let vectors = folder.text("embed edges.txt --dim 2");
    let ids = Vec::from_iter(vectors.lines().map(|line| line.split('\t').next().unwrap()));
    assert_eq!(ids, ["1", "4294967297", "9007199254740992", "9007199254740993", "18446744073709551616"]);
}

#[test]
fn an_id_with_a_blank_survives_or_is_refused_by_name() {
    let folder = Folder::new();
    folder.write("edges.csv", "New York,Boston;Boston,Salem;New York,Salem;Salem,Lynn");
    let lists = ["tsv", "npy", "parquet"].map(|format| {
        folder.text(&format!("embed edges.csv --dim 3 --out v.{format}"));
        folder.text(&format!("similar v.{format} --all"))
    });
    assert!(lists[0].contains("New York\t1\t") && lists.iter().all(|list| *list == lists[0]));
    folder.refuses("embed edges.csv --out v.w2v", 1, &["\"New York\"", "word2vec"]);
    assert!(!folder.path("v.w2v").exists());
}

#[test]
fn walks_end_at_dead_ends_and_every_node_gets_a_vector() {
    let folder = Folder::new();
    folder.write("edges.txt", "z y;y z;a b");
    assert_eq!(
        folder.text("walk edges.txt --directed --length 5 --walks 1"),
        "z\ty\tz\ty\tz\ny\tz\ty\tz\ty\na\tb\nb\n"
    );
    assert_eq!(
        folder.json("walk edges.txt --directed --walks 1 --from a b")["walks"],
        serde_json::json!([["a", "b"], ["b"]])
    );
    let vectors = folder.text("embed edges.txt --directed --length 5 --dim 3");
    let values =
        vectors.lines().flat_map(|line| line.split('\t').skip(1)).map(|value| value.parse::<f32>().unwrap());
    assert_eq!(values.filter(|value| value.is_normal()).count(), 12);
}

#[test]
fn meta_paths_by_node_and_edge_types() {
    let folder = Folder::new();
    folder.write("edges.csv", "source,target,type;ann,p1,wrote;p1,kdd,in;bob,p1,read");
    folder.write("nodes.csv", "node,type;ann,author;p1,paper;kdd,venue;bob,reader");
    let call = "walk edges.csv --walks 1 --length 6 --metapath";
    assert_eq!(
        folder.text(&format!("{call} author,paper,venue,paper,author --nodes nodes.csv")),
        "ann\tp1\tkdd\tp1\tann\tp1\n"
    );
    assert_eq!(folder.text(&format!("{call} read,~wrote --directed")), "bob\tp1\tann\n");
    folder.refuses(&format!("{call} author,venue,author --nodes nodes.csv"), 1, &["step 1"]);
    folder.refuses(&format!("{call} cites"), 1, &["\"wrote\", \"in\", \"read\""]);
    let (_, notes) = folder.run("embed edges.csv --method deepwalk --metapath wrote --dim 2");
    assert!(notes.contains("2 of 4 nodes"), "{notes}");
}

/// The expected figures are NetworkX's and SciPy's, for the club without weights.
#[test]
fn the_karate_club_s_ranks_spectrum_and_similarities() {
    let folder = Folder::new();
    assert_eq!(folder.column("rank @karate -k 3", 0), ["33", "0", "32"]);
    assert_near(&numbers(&folder, "rank @karate -k 3", 1), &[0.100_919_18, 0.096_997_29, 0.071_693_23]);
    assert_near(
        &numbers(&folder, "spectrum @karate --laplacian plain -k 3", 1),
        &[0.0, 0.468_525_23, 0.909_247_66],
    );
    assert_near(&numbers(&folder, "spectrum @karate --largest -k 1", 1), &[1.714_611_35]);
    assert_near(&numbers(&folder, "similar @karate --by adamic-adar --node 32 -k 1", 3), &[10.456_951]);
}

#[test]
fn signals_are_transformed_there_and_back_and_diffuse() {
    let folder = Folder::new();
    folder.write("edge.txt", "a b");
    folder.write("signal.csv", "node,value;a,1");
    folder.text("spectrum edge.txt --signal signal.csv --out coefficients.tsv");
    assert_near(&numbers(&folder, "spectrum edge.txt --signal coefficients.tsv --inverse", 1), &[1.0, 0.0]);
    let (call, left) = ("spectrum edge.txt --signal signal.csv", (-2f64).exp() / 2.0);
    assert_near(&numbers(&folder, &format!("{call} --heat 1"), 1), &[0.5 + left, 0.5 - left]);
    assert_near(&numbers(&folder, &format!("{call} --project -k 1"), 1), &[0.5, 0.5]);
    assert_near(&numbers(&folder, &format!("{call} --band 1,2"), 1), &[0.5, -0.5]);
    assert_near(&numbers(&folder, &format!("{call} --chebyshev -1,2"), 1), &[-1.0, -2.0]);
}

#[test]
fn from_a_graph_to_labels_clusters_and_features() {
    let folder = Folder::new();
    folder.text("embed @karate --method spectral --dim 2 --out v.tsv");
    let report = folder.json("probe v.tsv --labels @karate --train-share 0.5");
    assert!(report["metrics"]["micro_f1"].as_f64().unwrap() > 0.85 && report["std"]["accuracy"].is_f64());
    let clusters = folder.column("cluster v.tsv -k 2", 1);
    assert_eq!((clusters.len(), &*clusters[0], &*clusters[33]), (34, "0", "1"));

    folder.write("few.csv", "0,instructor;33,officer");
    folder.text("probe v.tsv --labels few.csv --out guesses.csv");
    let guesses = String::from_utf8(folder.read("guesses.csv")).unwrap();
    assert!(
        guesses.lines().count() == 33
            && guesses.contains("\n4,instructor,")
            && guesses.contains("\n32,officer,")
    );

    folder.write("v.csv", "a,1,2;b,3,5");
    folder.write("pairs.txt", "b a");
    assert_eq!(
        folder.text("edge-features v.csv pairs.txt --operator l2"),
        "source\ttarget\tx0\tx1\nb\ta\t4\t9\n"
    );
    assert!(folder.text("embed @karate --whole virtual-node --dim 2").starts_with("graph\t"));
}

#[test]
fn wrong_calls_and_bad_graphs_get_one_line() {
    let folder = Folder::new();
    folder.write("negative.txt", "a b -2");
    folder.write("v.tsv", "a\t1;b\t2");
    folder.refuses("embed negative.txt --out v2.tsv", 1, &["negative.txt, line 1", "negative"]);
    folder.refuses("embed @karate --method prone --p 2", 2, &["--p", "prone"]);
    folder.refuses("embed @karate --out nowhere/v.tsv", 1, &["folder"]);
    folder.refuses("embed negative.txt --out negative.txt", 2, &["named twice"]);
    folder.refuses("rank @karate --from 34", 1, &["no node \"34\""]);
    folder.refuses("rank @karate --damping 1", 2, &["--damping"]);
    folder.refuses("cluster v.tsv", 2, &["-k"]);
    folder.refuses("probe v.tsv --labels @karate", 1, &["no labelled node has a vector"]);
}

#[test]
fn ppr_recommends_what_rank_gives_and_opens_again() {
    let folder = Folder::with_shop();
    let report = folder.json("train shop.csv --every-row --model ppr --damping 0.8 --out ppr.gnn");
    let recall = |metrics: &serde_json::Value| metrics["recall@20"].as_f64().unwrap();
    assert!(recall(&report["metrics"]) > recall(&report["baseline"]["metrics"]));

    let user = &folder.column("recommend ppr.gnn --all -k 1", 0)[70];
    let ranks = folder.text(&format!("rank shop.csv --bipartite --damping 0.8 --from user:{user}"));
    let rank = |item: &String| {
        ranks.lines().find_map(|line| line.strip_prefix(&format!("item:{item}\t"))).unwrap().parse().unwrap()
    };
    let call = format!("recommend ppr.gnn --user {user} -k 50");
    assert_near(&numbers(&folder, &call, 3), &Vec::from_iter(folder.column(&call, 2).iter().map(rank)));
    assert!(
        folder.text("recommend ppr.gnn --all -k 50").contains(folder.text(&call).split_once('\n').unwrap().1)
    );
    folder.refuses("train shop.csv --damping 0.5", 2, &["--damping", "lightgcn"]);
}
