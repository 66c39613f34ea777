//! Files that users have. The fixtures, and the results beside them, must never be written again.

use std::fs;
use std::path::Path;

use gnn_pipeline::ModelKind;

use crate::folder::Folder;
use crate::updates::amount;

fn with_fixtures() -> Folder {
    let folder = Folder::new();
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), folder.path(file.file_name().to_str().unwrap())).unwrap();
    }
    folder
}

/// Numbers may differ in their last digits between processors.
#[track_caller]
fn assert_gives(folder: &Folder, call: &str, name: &str) {
    let (found, expected) =
        (folder.text(call), String::from_utf8(folder.read(&format!("{name}.tsv"))).unwrap());
    let agree = |(one, other): (&str, &str)| match (one.parse::<f64>(), other.parse::<f64>()) {
        (Ok(one), Ok(other)) => (one - other).abs() < 1e-3,
        _ => one == other,
    };
    let words = found.split_whitespace().zip(expected.split_whitespace());
    assert!(
        found.lines().count() == expected.lines().count() && words.into_iter().all(agree),
        "{name}: {found}"
    );
}

/// Its parts are a Euclidean `mf`, `neumf`, `itemknn`, `chebycf` and `ppr`.
#[test]
fn a_stored_blend_of_every_kind_of_score_gives_its_lists() {
    assert_gives(&with_fixtures(), "recommend blend.gnn --all -k 2", "blend");
}

/// A new model fails here until it has a fixture. Each has learnt from `rows.csv`, with `brands.csv` if it takes relations.
#[test]
fn every_stored_recommender_gives_its_scores_and_takes_an_update() {
    let folder = with_fixtures();
    folder.write("new.csv", "user,item,time;u0,i9,999;new,i1,999;new,other,999");
    for name in ModelKind::ALL.iter().map(|kind| format!("model-{}", kind.name())) {
        assert_gives(&folder, &format!("predict {name}.gnn pairs.csv"), &name);
        assert_eq!(folder.json(&format!("update {name}.gnn new.csv --out m.gnn"))["new_users"], 1, "{name}");
    }
}

/// Its trees read every kind of feature by position, and a new user's are computed anew.
#[test]
fn a_stored_ranker_gives_its_lists() {
    let folder = with_fixtures();
    assert_gives(&folder, "recommend ranker.gnn --user u0 u1 u2 -k 4", "ranker");
    assert_gives(&folder, "recommend ranker.gnn --history i3 i21 -k 4", "ranker-history");
}

/// Only the second has the features of similar users and of exposure.
#[test]
fn stored_rankers_without_times_give_their_lists() {
    let folder = with_fixtures();
    for name in ["ranker-similarities", "ranker-structure"] {
        assert_gives(&folder, &format!("recommend {name}.gnn --user u0 u1 u2 -k 4"), name);
    }
}

#[test]
fn a_stored_checkpoint_goes_on() {
    let folder = with_fixtures();
    folder.text(
        "train rows.csv --dim 4 --epochs 4 --no-newest --checkpoint checkpoint.gnn --resume --out m.gnn",
    );
    assert_gives(&folder, "predict m.gnn pairs.csv", "checkpoint");
}

#[test]
fn a_stored_classifier_of_graphs_gives_its_labels() {
    let folder = with_fixtures();
    folder.plant_graphs();
    fs::remove_file(folder.path("set/SET_graph_labels.txt")).unwrap();
    assert_gives(&folder, "classify-graphs set --load gin.gnn", "gin");
}

#[test]
fn stored_classifiers_give_their_labels() {
    let folder = with_fixtures();
    for model in ["gcn", "gat", "cheb", "sage", "appnp", "gcnii"] {
        assert_gives(
            &folder,
            &format!("classify edges.csv --features features.csv --load {model}.gnn"),
            model,
        );
    }
}

#[test]
fn a_stored_search_goes_on() {
    let report =
        with_fixtures().json("tune @shop --model itemknn --checkpoint tuning.gnn --resume --trials 3");
    assert_eq!(report["trials"].as_array().unwrap().len(), 3);
}

/// Its parts are `bayesian-fm` with days, `gcmc` and `timesvdpp`.
#[test]
fn a_stored_blend_of_every_kind_of_rating_gives_its_predictions() {
    assert_gives(&with_fixtures(), "predict ratings.gnn pairs.csv", "ratings");
}

#[test]
fn a_stored_disenhan_gives_its_scores_and_reasons() {
    let folder = with_fixtures();
    assert_gives(&folder, "predict disenhan.gnn pairs.csv", "disenhan");
    let brand =
        &folder.json("explain disenhan.gnn --user u0 --item i7")["item"]["relations"][0]["neighbors"][0];
    assert!(brand["id"] == "b1" && (brand["part"].as_f64().unwrap() - 0.7557).abs() < 1e-3, "{brand}");
}

/// It has an index, orders, amounts and repeats.
#[test]
fn a_stored_shop_gives_its_lists_and_takes_an_update() {
    let folder = with_fixtures();
    assert_gives(&folder, "recommend shop.gnn --all -k 2 --approximate --no-repeat", "shop");
    assert_eq!(folder.column("similar shop.gnn --item i0 --by basket -k 1", 2), ["i1"]);
    folder.write("returns.csv", "user,item,quantity,time;u0,i0,-9,999");
    assert_eq!(folder.json("update shop.gnn returns.csv --out shop.gnn")["removed_interactions"], 1);
}

/// Its rows have orders, low ratings, returns and ties in time, all of which its release split in another way.
#[test]
fn a_stored_checkpoint_goes_on_under_the_protocol_that_it_began_with() {
    let folder = with_fixtures();
    let flags =
        "--dim 4 --min-rating 3 --split leave-last --no-newest --checkpoint checkpoint-orders.gnn --resume";
    for epochs in [3, 4] {
        folder.text(&format!("train orders.csv {flags} --epochs {epochs} --out m.gnn"));
    }
    assert_gives(&folder, "recommend m.gnn --all -k 2", "checkpoint-orders");
}

/// It has the users `17` and `17.0`, and only the sums of its rows: bob bought three pens and returned one.
#[test]
fn a_model_without_a_log_keeps_its_ids_and_takes_overlapping_files() {
    let folder = with_fixtures();
    assert_gives(&folder, "recommend totals.gnn --all", "totals");
    for (rows, pens) in [
        ("17,pen,-1,2024-01-20", [1.0, 2.0]),
        ("17,pen,1,2024-01-05", [3.0, 2.0]),
        ("bob,pen,-1,2024-01-07;bob,ink,1,2024-01-07", [2.0, 2.0]),
        ("17,pen,2,2024-01-05;bob,pen,3,2024-01-06;bob,pen,-1,2024-01-07;bob,pen,4,2024-01-08", [2.0, 6.0]),
    ] {
        folder.write("new.csv", &format!("user,item,quantity,date;{rows}"));
        folder.text("update totals.gnn new.csv --out m.gnn");
        assert_eq!(["17", "bob"].map(|user| amount(&folder, "m.gnn", user, "pen").unwrap()), pens, "{rows}");
        assert_eq!(["17", "17.0"].map(|user| amount(&folder, "m.gnn", user, "pad")), [None, Some(1.0)]);
    }
}
