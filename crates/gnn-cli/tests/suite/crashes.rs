//! Training that is killed, or cannot write, loses neither the earlier model nor its way.
#![cfg(unix)]

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use gnn_graph::Seed;
use rand::RngExt;

use crate::folder::Folder;

/// Wide vectors and few steps, so that saving takes a good share of the time.
const JOB: &str = "train shop.csv --split random --loss bpr --dim 512 --batch 1500 --threads 1 --quiet";
const GO_ON: &str = "--epochs 4 --checkpoint state --resume --out m.gnn";

/// A model and a checkpoint of one epoch, and the model of four unbroken ones.
struct Runs {
    folder: Folder,
    earlier: Vec<u8>,
    checkpoint: Vec<u8>,
    unbroken: Vec<u8>,
}

impl Runs {
    fn new() -> Self {
        let folder = Folder::with_shop();
        folder.text(&format!("{JOB} --epochs 4 --out whole.gnn"));
        folder.text(&format!("{JOB} --epochs 1 --checkpoint state --out m.gnn"));
        let [earlier, checkpoint, unbroken] = ["m.gnn", "state", "whole.gnn"].map(|name| folder.read(name));
        assert!(earlier != unbroken);
        Self { folder, earlier, checkpoint, unbroken }
    }

    fn rewind(&self) {
        self.unfinished_files().for_each(|file| fs::remove_file(file.path()).unwrap());
        fs::write(self.folder.path("m.gnn"), &self.earlier).unwrap();
        fs::write(self.folder.path("state"), &self.checkpoint).unwrap();
    }

    fn unfinished_files(&self) -> impl Iterator<Item = fs::DirEntry> + use<> {
        let files = fs::read_dir(self.folder.path("")).unwrap().flatten();
        files.filter(|file| file.file_name().to_string_lossy().ends_with(".tmp"))
    }

    fn is_saving(&self) -> bool {
        self.unfinished_files().any(|file| file.metadata().is_ok_and(|file| file.len() > 0))
    }

    #[track_caller]
    fn assert_resumes(&self, case: &str) {
        self.folder.text(&format!("{JOB} {GO_ON}"));
        assert!(self.folder.read("m.gnn") == self.unbroken, "{case}");
    }
}

#[test]
fn a_hundred_kills_leave_a_whole_model_and_a_checkpoint_that_goes_on() {
    let (runs, mut random) = (Runs::new(), Seed::new(1).random());
    let started = Instant::now();
    runs.assert_resumes("no kill");
    let (duration, mut while_saving) = (started.elapsed(), 0);
    for kill in 0..100 {
        runs.rewind();
        let mut command = runs.folder.command(&format!("{JOB} {GO_ON}"));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        sleep(duration.mul_f64(random.random()));
        // A third of the runs get Ctrl-C first, which saves in the middle of training.
        if kill % 3 == 0 {
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        }
        while kill % 2 == 0 && !runs.is_saving() && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_micros(50));
        }
        child.kill().unwrap();
        child.wait().unwrap();

        while_saving += usize::from(runs.is_saving());
        let model = runs.folder.read("m.gnn");
        assert!(model == runs.earlier || model == runs.unbroken, "kill {kill} changed the model");
        runs.assert_resumes(&format!("kill {kill}"));
    }
    assert!(while_saving > 0, "no kill met a file that was being written");
}

/// A limit on the size of files fails a write midway, as a full disk does, and needs no privileges.
#[test]
fn a_failed_write_is_one_line_and_loses_nothing() {
    let runs = Runs::new();
    let (of_checkpoint, of_model) = ((GO_ON, "state"), ("--epochs 4 --out m.gnn", "m.gnn"));
    for (flags, file) in [of_checkpoint, of_model] {
        for blocks in [0, 1, runs.earlier.len() / 2048] {
            runs.rewind();
            let script =
                format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {JOB} {flags} --backend flex");
            let output = (Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_gnn")]))
                .current_dir(runs.folder.path(""))
                .output()
                .unwrap();
            let message = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(1), "{message}");
            let errors = Vec::from_iter(message.lines().filter(|line| !line.starts_with("warning")));
            assert!(errors.len() == 1 && errors[0].contains(file), "{message}");
            assert!(runs.folder.read("m.gnn") == runs.earlier && runs.unfinished_files().count() == 0);
            runs.assert_resumes(&script);
        }
    }
}
