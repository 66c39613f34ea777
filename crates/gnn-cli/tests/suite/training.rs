//! `train`.

use crate::folder::Folder;

#[test]
fn the_readmes_command_prints_quality_and_lists() {
    let (text, notes) = Folder::new().run("train @shop");
    let recalls = text.lines().find_map(|line| line.strip_prefix("recall@20")).unwrap();
    let recalls: Vec<f64> = recalls.split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    assert!(recalls[0] > 1.5 * recalls[recalls.len() - 1], "{text}");
    assert!(text.contains("title") && notes.contains("@shop"), "{text}{notes}");
}

#[test]
fn json_has_the_documented_keys_and_evaluate_agrees() {
    let folder = Folder::with_shop();
    folder.text("datasets generate --users 210 --items 125 --interactions 1000 --out test.csv");
    let report = folder.json("train shop.csv --test test.csv --epochs 3 --batch 1000 --out m.gnn");
    let names: Vec<_> = report["metrics"].as_object().unwrap().keys().collect();
    assert_eq!(
        names,
        ["recall@20", "ndcg@20", "precision@20", "hit@20", "mrr@20", "map@20", "rank_score", "coverage@20"]
    );
    assert_eq!([&report["epochs"], &report["steps"]], [3, 9]);
    assert!(["read", "train", "evaluate"].iter().all(|key| report["seconds"][key].as_f64().unwrap() > 0.0));

    let evaluation = folder.json("evaluate m.gnn test.csv");
    for key in ["metrics", "known_metrics", "held_out"] {
        assert_eq!(report[key], evaluation[key]);
    }
    assert!(folder.json("train shop.csv --epochs 1 --runs 2")["std"]["recall@20"].as_f64().unwrap() > 0.0);
}

#[test]
fn every_split_works_with_every_model() {
    let folder = Folder::with_shop();
    for split in ["random", "time", "time-per-user", "leave-last"] {
        for model in ["lightgcn --dim 8", "mf --dim 8", "popular"] {
            let report = folder.json(&format!(
                "train shop.csv --every-row --keep-tested --split {split} --model {model} --out m.gnn"
            ));
            let (learnt, tested) = (&folder.json("info m.gnn")["interactions"], &report["held_out"]["rows"]);
            assert_eq!(learnt.as_u64().unwrap() + tested.as_u64().unwrap(), 3000, "{split}, {model}");
            assert!(report["metrics"]["recall@20"].as_f64().unwrap() > 0.1, "{split}, {model}: {report}");
        }
    }
}

#[test]
fn a_user_without_a_negative_is_skipped() {
    let folder = Folder::new();
    folder.write("rows.csv", "u,a;u,b;v,a");
    assert_eq!(folder.json("train rows.csv --loss bpr --epochs 1 --out m.gnn")["skipped_users"], 1);
    assert_eq!(folder.text("recommend m.gnn --user u"), "user\trank\titem\tscore\n");
}

#[test]
fn one_row_is_enough() {
    let folder = Folder::new();
    folder.write("rows.csv", "u,a");
    for flags in ["", "--loss bpr", "--model mf", "--model popular"] {
        folder.text(&format!("train rows.csv {flags} --out m.gnn"));
        assert_eq!(folder.column("recommend m.gnn --user u --include-seen", 2), ["a"]);
    }
}

#[test]
fn a_seed_gives_the_same_bytes_at_any_thread_count() {
    let folder = Folder::new();
    folder.text("datasets generate --users 6000 --items 3000 --interactions 80000 --out rows.tsv");
    for flags in [
        "--epochs 1",
        "--epochs 1 --loss bpr --batch 9000",
        "--epochs 1 --layer-weights learnt",
        "--dim 8 --train-negatives 32",
    ] {
        let bytes = |more: &str| {
            folder.text(&format!("train rows.tsv --split random {flags} {more} --out m.gnn"));
            folder.read("m.gnn")
        };
        let one_thread = bytes("--threads 1");
        assert!(one_thread == bytes("--threads 8"), "{flags}");
        assert!(!flags.contains("epochs") || one_thread != bytes("--seed 2"), "{flags}");
    }
}

#[test]
fn two_epochs_and_two_more_equal_four() {
    let folder = Folder::with_shop();
    for flags in ["", "--loss bpr --split random"] {
        folder.text(&format!("train shop.csv {flags} --epochs 4 --out whole.gnn"));
        folder.text(&format!("train shop.csv {flags} --epochs 2 --checkpoint state --out half.gnn"));
        folder.text(&format!(
            "train shop.csv {flags} --epochs 4 --checkpoint state --resume --out resumed.gnn"
        ));
        assert!(
            folder.read("whole.gnn") == folder.read("resumed.gnn")
                && folder.read("whole.gnn") != folder.read("half.gnn")
        );
    }
}

#[test]
fn a_settings_file_may_be_in_utf_16() {
    let (folder, text) = (Folder::with_shop(), "\u{feff}dim = 12\r\nepochs = 1\r\n");
    std::fs::write(folder.path("gnn.toml"), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)))
        .unwrap();
    assert_eq!(folder.json("train shop.csv --config gnn.toml")["settings"]["dim"], 12);
}

#[test]
fn a_settings_file_gives_way_to_the_command_line() {
    let folder = Folder::with_shop();
    folder.write("gnn.toml", "\u{feff}dim = 12\r;layers = 1;layer_weights = 'harmonic';epochs = 2;k = [5, 7];quiet = true;lr = 1e-2");
    let (text, notes) = folder.run("train shop.csv --config gnn.toml --layers 2 --json");
    let report: serde_json::Value = serde_json::from_str(&text).unwrap();
    let settings = &report["settings"];
    assert_eq!([&settings["dim"], &settings["layers"], &report["epochs"]], [12, 2, 2]);
    assert!(
        settings["layer_weights"] == "harmonic"
            && settings["lr"] == 0.01
            && report["metrics"]["hit@7"].is_number()
    );
    assert!(!notes.contains("shop.csv"), "{notes}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_the_model_so_far() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let folder = Folder::with_shop();
    let mut command = folder.command("train shop.csv --every-row --epochs 100000000 --out m.gnn --json");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    notes.find(|line| line.as_ref().unwrap().starts_with("training")).unwrap().unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );

    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["interrupted"], true);
    assert_eq!(folder.json("info m.gnn")["interactions"], 3000);
}
