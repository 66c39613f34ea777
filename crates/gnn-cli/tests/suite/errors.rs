//! Bad files end with status 1 and wrong calls with 2, each in one line.

use std::fs;

use crate::folder::Folder;

#[test]
fn bad_data_files() {
    let folder = Folder::with_shop();
    folder.refuses("train absent.csv", 1, &["absent.csv"]);
    folder.write("empty.csv", "");
    folder.refuses("train empty.csv", 1, &["empty.csv"]);
    folder.write("ragged.txt", "0 1 2 3;1 4;2 5 6;3 1 2 3 4 5 6");
    folder.refuses("train ragged.txt", 1, &["ragged.txt", "--lists"]);
    fs::write(folder.path("latin.csv"), b"u,a\nv,caf\xe9\n").unwrap();
    folder.refuses("train latin.csv", 1, &["latin.csv, line 2", "--encoding"]);
    folder.text("datasets generate --users 99 --items 99 --interactions 999 --out cut.csv.gz");
    fs::write(folder.path("cut.csv.gz"), &folder.read("cut.csv.gz")[..2000]).unwrap();
    folder.refuses("train cut.csv.gz", 1, &["cut.csv.gz"]);
    folder.write("timeless.csv", "u,a;v,b");
    folder.refuses("train timeless.csv --split time", 1, &["timeless.csv", "time"]);
    folder.refuses("train shop.csv --test shop.csv", 1, &["training rows too"]);
}

#[test]
fn bad_model_files() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --epochs 1 --out good.gnn");
    let mut bytes = folder.read("good.gnn");
    fs::write(folder.path("cut.gnn"), &bytes[..bytes.len() / 2]).unwrap();
    bytes[20_000] ^= 1;
    fs::write(folder.path("flipped.gnn"), bytes).unwrap();
    folder.write("empty.gnn", "");
    for (file, word) in [
        ("absent.gnn", "No such"),
        ("empty.gnn", "empty"),
        ("cut.gnn", "truncated"),
        ("flipped.gnn", "corrupt"),
    ] {
        for call in ["recommend {} --all", "similar {} --item x", "evaluate {} shop.csv", "info {}"] {
            folder.refuses(&call.replace("{}", file), 1, &[file, word]);
        }
    }
    folder.refuses("recommend shop.csv --all", 1, &["not a gnn model"]);
    folder.refuses("recommend good.gnn --user nobody", 1, &["unknown user \"nobody\""]);
    folder.refuses("similar good.gnn --item nothing", 1, &["unknown item \"nothing\""]);
}

#[test]
fn an_unwritable_output_is_noticed_before_the_data_is_read() {
    let folder = Folder::new();
    folder.refuses("train absent.csv --out no/such/folder.gnn", 1, &["cannot write no/such/folder.gnn"]);
    folder.refuses(
        "train @shop --checkpoint no/such/state --epochs 999999",
        1,
        &["cannot write no/such/state"],
    );
}

#[test]
fn a_failed_run_gives_advice_and_leaves_the_old_model() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --model popular --out old.gnn");
    let old = folder.read("old.gnn");
    folder.refuses("train shop.csv --loss bpr --lr 1000 --out old.gnn", 1, &["diverged", "lower --lr"]);
    assert_eq!(folder.read("old.gnn"), old);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3, "no temporary file is left");
}

#[test]
fn a_job_that_cannot_fit_in_memory_is_refused() {
    let folder = Folder::new();
    folder.text("datasets generate --users 1000000 --items 99 --interactions 1000000 --out wide.tsv");
    folder.refuses(
        "train wide.tsv --dim 4096 --layers 64 --layer-weights learnt",
        1,
        &["GB of memory", "--dim"],
    );
}

#[test]
fn wrong_calls() {
    let folder = Folder::with_shop();
    let calls = [
        ("--model mf --layers 2", "--layers is not a setting of the model mf"),
        ("--model popular --dim 8", "--dim is not a setting"),
        ("--model popular --epochs 2", "--epochs is not a setting"),
        ("--model best", "lightgcn, mf, popular"),
        ("--loss bpr --temperature 0.2", "--temperature"),
        ("--dim 0", "--dim must be between"),
        ("--lr -1", "--lr must be between"),
        ("--epochs 0", "--epochs"),
        ("-k 0", "k must be"),
        ("--resume", "--checkpoint"),
        ("--folds 3 --split random", "--folds"),
        ("--out shop.csv", "destroy"),
        ("--out same --checkpoint ./same", "destroy"),
    ];
    for (flags, words) in calls {
        folder.refuses(&format!("train shop.csv {flags}"), 2, &[words]);
    }
    for call in [
        "train",
        "train shop.csv --dim many",
        "train shop.csv --backend abacus",
        "recommend model.gnn",
        "fly",
    ] {
        assert_eq!(folder.command(call).output().unwrap().status.code(), Some(2), "{call}");
    }
}

#[test]
fn bad_settings_files() {
    let folder = Folder::with_shop();
    folder.refuses("train shop.csv --config absent.toml", 1, &["absent.toml"]);
    for (lines, status, words) in
        [("dim = 8;lr = ", 1, "line 2"), ("dims = 8", 2, "\"dims\""), ("dim = 'many'", 2, "whole number")]
    {
        folder.write("bad.toml", lines);
        folder.refuses("train shop.csv --config bad.toml", status, &["bad.toml", words]);
    }
}

#[test]
fn mistakes_that_would_pass_in_silence_are_named() {
    let folder = Folder::with_shop();
    let items = folder.read("items.csv");
    folder.refuses("train shop.csv --checkpoint items.csv", 1, &["items.csv", "no checkpoint"]);
    assert_eq!(folder.read("items.csv"), items);
    folder.refuses("train shop.csv --valid shop.csv", 1, &["--valid", "training row"]);
    folder.refuses("train shop.csv --dim 4 --lr 1e6", 1, &["diverged", "lower --lr"]);

    folder.text("train shop.csv --model popular --min-rating 4 --out liked.gnn");
    folder.write("strangers.csv", "x,y,4;z,w,5;z,y,3");
    let (_, warnings) = folder.run("evaluate liked.gnn strangers.csv --quiet");
    assert!(warnings.contains("only 0 of 2 test rows"), "{warnings}");
}
