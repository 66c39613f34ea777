//! What every recommender must do, and every loss and kind of negative.

use std::collections::BTreeSet;

use gnn_pipeline::ModelKind;

use crate::folder::Folder;
use crate::networks::metric;
use crate::typed::OF_META_PATHS;

const NEURAL: [&str; 7] = ["lightgcn", "mf", "ngcf", "neumf", "disenhan", "han", "sage"];

/// Whether a model's lists of new items are the same for everyone.
pub fn is_impersonal(model: &str) -> bool {
    model.contains("popular") || model.contains("again")
}

/// The flags of each model that can do without times, which keep it small.
pub fn models() -> impl Iterator<Item = String> {
    ModelKind::ALL.iter().filter(|kind| !kind.needs_times()).map(|kind| match kind.name() {
        // These cut a vector into aspects or heads.
        name @ ("disenhan" | "han") => format!("--model {name} --dim 40"),
        name if kind.has("dim") || name == "blend" => format!("--model {name} --dim 8"),
        name => format!("--model {name}"),
    })
}

impl Folder {
    /// Groups of users with ten items each. A user has eight of them in `train.csv`, and another in `test.csv`.
    pub fn with_groups(users: usize, groups: usize) -> Self {
        let rows = |offsets: std::ops::Range<usize>| {
            let row = |user: usize, offset: usize| {
                format!("u{user},i{};", user % groups * 10 + (user / groups + offset) % 10)
            };
            String::from_iter(
                (0..users).flat_map(|user| offsets.clone().map(move |offset| row(user, offset))),
            )
        };
        let folder = Self::new();
        folder.write("train.csv", &rows(0..8));
        folder.write("test.csv", &rows(8..9));
        folder
    }
}

#[test]
fn each_finds_a_planted_pattern_and_scores_alike_after_saving() {
    let folder = Folder::with_groups(240, 8);
    for model in models() {
        let report = folder.json(&format!("train train.csv --test test.csv -k 2 --out m.gnn {model}"));
        let recall = metric(&report, "recall@2");
        assert!(if is_impersonal(&model) { recall < 0.2 } else { recall > 0.9 }, "{model}: {report}");
        assert_eq!(folder.json("evaluate m.gnn test.csv -k 2")["metrics"], report["metrics"], "{model}");
        assert!(
            metric(&folder.json("evaluate m.gnn test.csv -k 2 --negatives 5"), "recall@2") >= recall,
            "{model}"
        );
        if !is_impersonal(&model) && !model.contains("ppr") {
            let similar = folder.column("similar m.gnn --item i13 -k 2", 2);
            assert!(
                similar.iter().all(|item| item.len() == 3 && item.starts_with("i1")),
                "{model}: {similar:?}"
            );
        }
    }
}

#[test]
fn each_fills_its_lists_under_filters_and_stops_at_the_last_item() {
    let folder = Folder::with_groups(30, 3);
    for model in models() {
        folder.text(&format!("train train.csv --test test.csv --out m.gnn {model}"));
        let list = |flags: &str| folder.column(&format!("recommend m.gnn --user u0 {flags}"), 2);
        let all = list("-k 1000");
        assert_eq!((all.len(), list("-k 1000 --include-seen").len()), (22, 30), "{model}");
        folder.write("some.txt", &all[..10].join(";"));
        assert_eq!(
            (list("--deny some.txt"), list("-k 20 --allow some.txt")),
            (all[10..20].to_vec(), all[..10].to_vec()),
            "{model}"
        );
    }
}

#[test]
fn each_takes_tiny_and_degenerate_data() {
    let folder = Folder::new();
    let cases = [
        ("u,a", 0),
        ("u,a;u,b;u,c", 0),
        ("u,a;v,a;w,a", 0),
        ("u,a;u,b;v,a;v,b", 0),
        ("u,a;v,b", 1),
        ("u,a;v,a;v,b;w,c", 2),
    ];
    for (model, (rows, unseen)) in models().flat_map(|model| cases.map(|case| (model.clone(), case))) {
        folder.write("tiny.csv", rows);
        folder.text(&format!("train tiny.csv --out m.gnn {model}"));
        let scores = folder.column("recommend m.gnn --user u", 3);
        assert!(
            scores.len() == unseen && scores.iter().all(|score| score.parse::<f32>().unwrap().is_finite()),
            "{model}, {rows}"
        );
    }
}

#[test]
fn each_has_the_same_bytes_at_any_thread_count() {
    let folder = Folder::new();
    folder.text("datasets generate --users 2500 --items 700 --interactions 25000 --out shop.csv");
    let options = [
        "--loss triplet --hard-negatives model --hard-epochs 1 --weighted",
        "--user-temperature --contrast 0.1 --hard-negatives perturbed --node-dropout 0.1",
        "--loss bce --sampling in-batch --batch 20000",
    ];
    let calls = ModelKind::ALL.iter().map(|kind| match kind.name() {
        "blend" => "--model blend --parts itemknn,gfcf --neighbors 20 --shrink 0 --rank 8".into(),
        name => format!("--model {name} {}", if kind.has("epochs") { "--dim 16 --epochs 2" } else { "" }),
    });
    for call in calls.chain(options.map(|flags| format!("--dim 16 --epochs 2 {flags}"))) {
        let [one, eight] = [1, 8].map(|threads| {
            let report = folder.json(&format!(
                "train shop.csv --split random --no-newest --out m.gnn --threads {threads} {call}"
            ));
            (folder.read("m.gnn"), report["metrics"].clone())
        });
        assert!(one == eight, "{call}");
    }
}

#[test]
fn every_neural_model_learns_with_every_loss_and_kind_of_negative() {
    let folder = Folder::with_groups(80, 8);
    let ways = [
        "--loss softmax --user-temperature --sampling uniform",
        "--loss softmax --sampling in-batch --hard-negatives perturbed",
        "--loss softmax --contrast 0.1 --hard-negatives model",
        "--loss bpr --sampling popularity --hard-negatives perturbed",
        "--loss bce --sampling in-batch --hard-negatives pagerank",
        "--loss triplet",
    ];
    let calls = NEURAL
        .iter()
        .chain(&OF_META_PATHS)
        .flat_map(|model| ways.map(|way| format!("--model {model} {way}")));
    for call in calls.chain(
        ["--loss triplet --distance cosine", "--model ngcf --node-dropout 0.2", "--model fmg --loss squared"]
            .map(String::from),
    ) {
        let report = folder
            .json(&format!("train train.csv --test test.csv -k 5 --dim 16 --lr 0.02 --epochs 60 {call}"));
        assert!(metric(&report, "recall@5") > 0.8, "{call}: {report}");
    }
}

#[test]
fn each_option_of_training_changes_what_is_learnt() {
    let folder = Folder::with_shop();
    let hard = ["model", "pagerank", "perturbed"].map(|kind| format!("--hard-negatives {kind}"));
    let others = ["", "--contrast 0.1", "--node-dropout 0.2", "--sampling in-batch"];
    for loss in ["softmax", "bce"] {
        let lists = |option: &str| {
            folder.text(&format!(
                "train shop.csv --no-newest --dim 8 --epochs 3 --loss {loss} --out m.gnn {option}"
            ));
            folder.text("recommend m.gnn --all -k 1")
        };
        let distinct = BTreeSet::from_iter(hard.iter().map(String::as_str).chain(others).map(lists));
        assert_eq!(distinct.len(), hard.len() + others.len(), "{loss}");
    }
}

#[test]
fn a_model_of_distances_lists_and_compares_by_them() {
    let folder = Folder::with_groups(80, 8);
    folder.text("train train.csv --loss triplet --dim 8 --epochs 5 --out m.gnn");
    let model = gnn_recommend::Model::load(folder.path("m.gnn")).unwrap();
    let tables = model.vectors().unwrap();
    let distance = |from: &[f32], id: &str| {
        let to = tables.item_vectors().row(model.item(id).unwrap().index());
        from.iter().zip(to).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
    };
    let listed = folder.column("recommend m.gnn --user u0 -k 30", 2);
    assert!(
        listed.iter().map(|id| distance(tables.user_vectors().row(0), id)).is_sorted_by(|a, b| *a < b + 1e-5)
    );
    let [nearest, scores] = [2, 3].map(|column| folder.column("similar m.gnn --item i0", column));
    for (id, score) in nearest.iter().zip(scores) {
        assert!((distance(tables.item_vectors().row(0), id) + score.parse::<f32>().unwrap()).abs() < 1e-3);
    }
}

/// Each user has touched two groups of items alike, but played only one of them often.
#[test]
fn weights_tell_what_a_user_really_likes() {
    let (folder, mut train, mut test) =
        (Folder::new(), "user,item,plays;".to_owned(), "user,item;".to_owned());
    for (user, offset) in (0..180).flat_map(|user| (0..6).map(move |offset| (user, offset))) {
        let [liked, other] =
            [user % 6, (user + 1 + user / 6 % 5) % 6].map(|group| group * 6 + (user / 30 + offset) % 6);
        match offset {
            0 => test += &format!("u{user},i{liked};"),
            _ => train += &format!("u{user},i{liked},50;u{user},i{other},1;"),
        }
    }
    folder.write("train.csv", &train);
    folder.write("test.csv", &test);
    for model in models().filter(|model| !is_impersonal(model) && !model.contains("ppr")) {
        let call = format!("train train.csv --test test.csv -k 1 --out m.gnn {model}");
        let [plain, weighted] =
            ["", "--weighted"].map(|flag| metric(&folder.json(&format!("{call} {flag}")), "recall@1"));
        assert!(plain < 0.7 && weighted > 0.8, "{model}: {plain}, {weighted}");
        assert_eq!(metric(&folder.json("evaluate m.gnn test.csv -k 1"), "recall@1"), weighted, "{model}");
    }
    folder.refuses("train test.csv --weighted", 1, &["test.csv", "weigh the same"]);
    folder.write("zero.csv", "user,item,rating;ann,pen,0;bo,ink,3");
    folder.refuses("train zero.csv --every-row --weighted", 1, &["zero.csv", "\"ann\"", "--min-rating"]);
}

#[test]
fn settings_that_do_not_belong_are_named() {
    let folder = Folder::new();
    let calls = [
        ("--model als --rank 8", ["--rank", "als"]),
        ("--model neumf --loss softmax --temperature 0.2", ["--temperature", "neumf"]),
        ("--margin 1", ["--margin", "triplet"]),
        ("--hard-share 0.5", ["--hard-share", "--hard-negatives"]),
        ("--model ppr --weighted", ["--weighted", "ppr"]),
        ("--model blend --parts als,blend", ["blend", "--parts"]),
        ("--model blend --parts als,als", ["als", "twice"]),
        ("--model blend --parts als,gfcf --layers 2", ["--layers", "blend"]),
        ("--model blend --epochs 2", ["--epochs", "blend"]),
    ];
    calls.iter().for_each(|(flags, words)| folder.refuses(&format!("train @shop {flags}"), 2, words));
}
