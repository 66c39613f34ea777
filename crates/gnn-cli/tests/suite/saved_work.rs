//! A job can be run again, or beside another, without harm.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Command, Stdio};

use gnn_data::WriteLock;
use serde_json::Value;

use crate::folder::Folder;

/// Starts a call, and returns once it has noted a line that starts so.
fn start_until(folder: &Folder, call: &str, note: &str) -> Child {
    let mut child = folder.command(call).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert!(notes.any(|line| line.starts_with(note)), "gnn {call} never said {note:?}");
    child
}

/// The standard output and the rest of standard error, after Ctrl-C.
fn interrupt(child: Child) -> (String, String) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    finish(child)
}

fn finish(child: Child) -> (String, String) {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{stderr}");
    (stdout, stderr)
}

fn hidden_files(folder: &Folder) -> Vec<String> {
    let names =
        fs::read_dir(folder.path("")).unwrap().map(|file| file.unwrap().file_name().display().to_string());
    names.filter(|name| name.starts_with('.')).collect()
}

#[test]
fn training_waits_for_the_writer_of_its_model_and_readers_do_not() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --model popular --out m.gnn");
    let (old, lock) = (folder.read("m.gnn"), WriteLock::acquire(folder.path("m.gnn"), || {}).unwrap());
    let child = start_until(&folder, "train shop.csv --model itemknn --out ./m.gnn", "waiting");
    folder.text("recommend m.gnn --all");
    assert!(folder.read("m.gnn") == old);
    drop(lock);
    finish(child);
    assert_eq!(folder.json("info m.gnn")["model"], "itemknn");
    assert_eq!(hidden_files(&folder), [""; 0]);
}

#[test]
fn a_checkpoint_has_one_run_at_a_time_and_a_kill_frees_it() {
    let (folder, job) = (Folder::with_shop(), "train shop.csv --dim 8 --checkpoint state");
    let mut first = start_until(&folder, &format!("{job} --epochs 100000000"), "training");
    let second = start_until(&folder, &format!("{job} --epochs 1"), "waiting");
    first.kill().unwrap();
    first.wait().unwrap();
    finish(second);
    assert_eq!(hidden_files(&folder), [""; 0]);
}

#[test]
fn a_forgotten_resume_loses_no_checkpoint() {
    let folder = Folder::with_shop();
    for (call, file) in [
        ("train shop.csv --dim 8 --checkpoint a --epochs", "a"),
        ("compare shop.csv --models MF,popular --dim 8 --checkpoint b --epochs", "b.mf"),
        ("tune shop.csv --model itemknn --checkpoint c --trials", "c"),
    ] {
        folder.text(&format!("{call} 3"));
        let long = folder.read(file);
        for _ in 0..2 {
            let previous = format!("{file}.previous");
            assert!(folder.run(&format!("{call} 1")).1.contains(&previous));
            assert!(folder.read(&previous) == long && folder.read(file) != long, "{call}");
        }
    }
}

#[test]
fn ctrl_c_leaves_the_good_model_and_report() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --model popular --out m.gnn --report r.html");
    fs::set_permissions(folder.path("m.gnn"), Permissions::from_mode(0o640)).unwrap();
    let good = ["m.gnn", "r.html"].map(|name| folder.read(name));
    for ending in ["partial", "partial-2"] {
        let call = "train shop.csv --dim 8 --epochs 100000000 --out m.gnn --report r.html --json --no-newest";
        let (report, notes) = interrupt(start_until(&folder, call, "training"));
        let partial = format!("m.{ending}.gnn");
        assert!(notes.contains(&partial) && notes.contains(&format!("r.{ending}.html")), "{notes}");
        assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["saved"], partial);
        assert_eq!(folder.json(&format!("info {partial}"))["model"], "lightgcn");
        assert_eq!(fs::metadata(folder.path(&partial)).unwrap().mode() & 0o777, 0o640);
        assert!(["m.gnn", "r.html"].map(|name| folder.read(name)) == good);
    }
}

#[test]
fn ctrl_c_leaves_the_good_settings() {
    let folder = Folder::with_shop();
    folder.write("best.toml", "dim = 12");
    let (text, _) = interrupt(start_until(&folder, "tune shop.csv --dim 8 --out best.toml", "trial 1"));
    assert_eq!(folder.read("best.toml"), b"dim = 12");
    assert_eq!(folder.read("best.partial.toml"), text.as_bytes());
}

/// Calls that end in an output's flag, with the endings that suit it. Each row writes a kind of its own.
const WRITERS: &[(&[&str], &[&str])] = &[
    (&["train shop.csv --model popular --out", "update m.gnn --remove-user ava-0001 --out"], &["csv"]),
    (&["train shop.csv --dim 4 --epochs 1 --checkpoint"], &["tsv"]),
    (&["tune shop.csv --model itemknn --trials 1 --checkpoint"], &["tsv"]),
    (&["tune shop.csv --model itemknn --trials 1 --out"], &["tsv"]),
    (&["classify @karate --epochs 2 --save"], &["tsv"]),
    (&["classify @karate --epochs 2 --all --out", "link @karate --epochs 2 --out"], &["tsv"]),
    (&["recommend m.gnn --all --out", "recommend m.gnn --history sku-0001 --titles --out"], TABLES),
    (&["similar m.gnn --item sku-0001 --out"], &["csv"]),
    (&["predict m.gnn shop.csv --out"], &["csv"]),
    (&["evaluate m.gnn test.csv --per-user", "evaluate m.gnn test.csv -k 3 7 --per-user"], &["csv"]),
    (
        &[
            "export m.gnn --out",
            "embed @karate --method netmf --dim 2 --out",
            "spectrum @karate -k 1 --vectors",
        ],
        TABLES,
    ),
    (&["walk @karate --out", "walk @karate --length 3 --seed 2 --out"], &["tsv", "tsv.gz"]),
    (&["rank @karate --out"], &["tsv"]),
    (&["spectrum @karate --out"], &["tsv"]),
    (&["datasets generate --users 9 --items 9 --interactions 20 --out"], TABLES),
];
const TABLES: &[&str] = &["tsv", "csv", "jsonl", "tsv.gz", "parquet", "npy"];

#[test]
fn an_output_replaces_its_own_kind_and_no_other() {
    let folder = Folder::with_shop();
    folder.text("train shop.csv --items items.csv --model mf --dim 8 --epochs 1 --out m.gnn");
    folder.write("test.csv", "user,item;ava-0001,sku-0001;ava-0001,sku-0002;ava-0001,sku-0003");
    let theirs = [
        "customer,sku\nann,pen\n",
        "user,item,rating,time\nann,pen,5,2024-01-01\n",
        "1\t2\n2\t3\n3\t1\n",
        "1\t2\t0.5\n2\t3\t1.5\n",
        "1\t2\t3\t881250949\n2\t1\t4\t881250950\n",
        "1\t2\t5\n2\t3\t4\n5\t1\t3\n3\t4\t2\n",
        "pen\t3.5\nink\t4.99\n",
        "node\tlabel\na\t1\n",
        "[package]\nname = \"mine\"\n",
        "Some notes.\n",
    ];
    let mut files = Vec::from_iter(theirs.map(|text| (usize::MAX, text.as_bytes().to_vec())));
    for (kind, (calls, endings)) in WRITERS.iter().enumerate() {
        for ending in *endings {
            let name = format!("own-{kind}.{ending}");
            folder.write(&name, "");
            calls.iter().chain(&calls[..1]).for_each(|call| drop(folder.text(&format!("{call} {name}"))));
            files.push((kind, folder.read(&name)));
        }
    }
    for (kind, (calls, endings)) in WRITERS.iter().enumerate() {
        let name = format!("other.{}", endings[0]);
        for (other, bytes) in files.iter().filter(|file| file.0 != kind) {
            fs::write(folder.path(&name), bytes).unwrap();
            let output = folder.command(&format!("{} {name}", calls[0])).output().unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            let is_refused = output.status.code() == Some(1) && message.contains("exists and is no");
            assert!(is_refused && folder.read(&name) == *bytes, "{} over kind {other}: {message}", calls[0]);
        }
    }
}

#[test]
fn the_wrong_kind_is_refused_before_any_work() {
    let folder = Folder::new();
    for name in ["mine.csv", "mine.html"] {
        folder.write(name, "a,b;c,d");
    }
    for call in [
        "train absent --out mine.csv",
        "train absent --checkpoint mine.csv",
        "train @shop --epochs 100000000 --report mine.html",
        "compare @shop --models mf --epochs 100000000 --report mine.html",
        "classify @karate --report mine.html",
        "embed @karate --report mine.html",
        "tune absent --out mine.csv",
        "classify absent --labels absent --save mine.csv",
        "classify absent --labels absent --out mine.csv",
        "classify-graphs absent --save mine.csv",
        "classify-graphs absent --out mine.csv",
        "similar absent --all --out mine.csv",
        "probe absent --labels absent --out mine.csv",
        "export absent --out mine.csv",
        "embed absent --out mine.csv",
        "cluster absent -k 2 --out mine.csv",
        "link absent --out mine.csv",
        "rank absent --out mine.csv",
        "spectrum absent --out mine.csv",
    ] {
        folder.refuses(call, 1, &["cannot write mine.", "exists and is no"]);
    }
}

#[test]
fn no_output_replaces_the_settings_or_another_input() {
    let folder = Folder::with_shop();
    folder.write("gnn.toml", "seed = 3");
    for call in ["train shop.csv", "tune shop.csv", "walk @karate"] {
        folder.refuses(&format!("{call} --config gnn.toml --out ./gnn.toml"), 2, &["gnn.toml", "destroy"]);
    }
    folder.write("v.ids.txt", "0;1");
    folder.refuses("embed @karate --nodes v.ids.txt --out v.npy", 2, &["v.ids.txt", "destroy"]);
    fs::create_dir(folder.path("sub")).unwrap();
    folder.refuses("train shop.csv --out new --checkpoint sub/../new", 2, &["destroy"]);
}

#[test]
fn a_damaged_model_may_be_replaced() {
    let (folder, call) = (Folder::with_shop(), "train shop.csv --model popular --out m.gnn");
    folder.text(call);
    let whole = folder.read("m.gnn");
    for length in [0, 5, 8, 20, 40, 47, whole.len() / 2] {
        fs::write(folder.path("m.gnn"), &whole[..length]).unwrap();
        folder.text(call);
        assert!(folder.read("m.gnn") == whole);
    }
}

#[test]
fn a_file_after_a_flag_of_ids_is_not_taken_for_an_id() {
    let folder = Folder::new();
    folder.write("base.csv", "user,item;ann,pen;bob,ink;a.csv,ink;@cy,pen;dan,pad");
    folder.text("train base.csv --model popular --out m.gnn");
    for name in ["today.csv", "today"] {
        folder.write(name, "user,item;ann,ink");
    }
    for ids in
        ["bob today.csv", "bob today", "bob absent.csv", "today.csv bob", "today.csv", "bob -", "bob @shop"]
    {
        folder.refuses(&format!("update m.gnn --remove-user {ids} --out m.gnn"), 2, &["--remove-user="]);
    }
    let changes = folder.json("update m.gnn today.csv --remove-user bob @cy --remove-user=a.csv --out m.gnn");
    assert_eq!([&changes["removed_users"], &changes["new_interactions"]], [3, 1]);
}
