use std::fs;
use std::io::Write;
use std::path::Path;

use gnn_data::{AtomicFile, Cell, Dataset, Source, TableWriter, WriteLock, read_ids};
use proptest::prelude::*;

use crate::{assert_fails, options, seeded};

fn write(path: &Path, text: &str) {
    let mut file = AtomicFile::create(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.commit().unwrap();
}

#[test]
fn the_extension_names_the_format() {
    let folder = tempfile::tempdir().unwrap();
    let written = |name: &str| {
        let path = folder.path().join(name);
        let mut table = TableWriter::to_file(&path, &["item", "score"]).unwrap();
        table.row(&[Cell::Text("=1+1"), Cell::Real(-0.1)]).unwrap();
        table.row(&[Cell::Text("-7"), Cell::Empty]).unwrap();
        table.row(&[Cell::Text("a,\"b\""), Cell::Integer(3)]).unwrap();
        table.finish().unwrap();
        fs::read_to_string(path).unwrap()
    };
    assert_eq!(written("a.tsv"), "item\tscore\n'=1+1\t-0.1\n-7\t\n\"a,\"\"b\"\"\"\t3\n");
    assert_eq!(written("a.CSV"), "item,score\n'=1+1,-0.1\n-7,\n\"a,\"\"b\"\"\",3\n");
    assert!(
        written("a.jsonl")
            .starts_with("{\"item\":\"=1+1\",\"score\":-0.1}\n{\"item\":\"-7\",\"score\":null}\n")
    );
    assert_fails(
        TableWriter::to_file(folder.path().join("a.xlsx"), &["item"]),
        &["a.xlsx", ".tsv", ".jsonl"],
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn rows_in_bulk_are_the_rows_one_by_one() {
    let folder = tempfile::tempdir().unwrap();
    let names = Vec::from_iter((0..100).map(|column| format!("x{column}")));
    let header = Vec::from_iter(names.iter().map(String::as_str));
    let cells = |row: usize| {
        let number = if row.is_multiple_of(7) { Cell::Empty } else { Cell::Real(row as f32 / 3.0) };
        [vec![Cell::Text(["=a", "b,c"][row % 2])], vec![number; 99]].concat()
    };
    for (name, count) in [("a.csv", 0), ("b.jsonl", 90), ("c.parquet", 90), ("d.tsv", 11_000)] {
        let paths = [folder.path().join(name), folder.path().join(format!("bulk-{name}"))];
        let [mut single, mut bulk] =
            paths.each_ref().map(|path| TableWriter::to_file(path, &header).unwrap());
        (0..count).chain([5]).try_for_each(|row| single.row(&cells(row))).unwrap();
        bulk.rows(count, cells).unwrap();
        bulk.row(&cells(5)).unwrap();
        [single, bulk].into_iter().try_for_each(TableWriter::finish).unwrap();
        assert!(fs::read(&paths[0]).unwrap() == fs::read(&paths[1]).unwrap(), "{name}");
    }
    let mut narrow = TableWriter::to_file(folder.path().join("e.csv"), &["item"]).unwrap();
    assert_fails(narrow.rows(1, cells), &["100 cells for 1 column"]);
}

#[test]
fn an_abandoned_file_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("list");
    write(&path, "old");
    AtomicFile::create(&path).unwrap().write_all(b"new").unwrap();
    AtomicFile::check(&path).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn impossible_paths_fail_at_once() {
    let folder = tempfile::tempdir().unwrap();
    assert_fails(AtomicFile::check(folder.path()), &["is a folder"]);
    assert_fails(AtomicFile::check(folder.path().join("missing/list")), &["folder does not exist"]);
    let path = folder.path().join("list");
    write(&path, "old");
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_fails(AtomicFile::check(&path), &["read-only"]);
}

#[cfg(unix)]
#[test]
fn modes_links_and_pipes_are_respected() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [plain, target, link, pipe] =
        ["plain", "target", "link", "pipe"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    symlink("target", &link).unwrap();
    write(&link, "first");
    assert_eq!(mode(&target), mode(&plain));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    write(&link, "second");
    assert!(link.is_symlink());
    assert_eq!((mode(&target), fs::read_to_string(&target).unwrap().as_str()), (0o640, "second"));

    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    AtomicFile::check(&pipe).unwrap();
    let mut table = std::thread::scope(|scope| {
        scope.spawn(|| drop(fs::File::open(&pipe)));
        TableWriter::to_file(&pipe, &["item"]).unwrap()
    });
    table.row(&[Cell::Text("a")]).unwrap();
    assert!(table.finish().unwrap_err().is_closed_pipe());
    assert!(fs::metadata(&pipe).unwrap().file_type().is_fifo());
}

/// Only root can give a file away. Another user's run checks the mode alone.
#[cfg(unix)]
#[test]
fn a_replacement_has_the_owner_group_and_mode_from_its_first_byte() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let access = |file: fs::Metadata| (file.uid(), file.gid(), file.mode() & 0o7777);
    write(&path, "old");
    chown(&path, Some(4321), Some(4322)).ok();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    let (old, file) = (access(path.metadata().unwrap()), AtomicFile::create(&path).unwrap());
    let all = || {
        Vec::from_iter(fs::read_dir(&folder).unwrap().map(|file| access(file.unwrap().metadata().unwrap())))
    };
    assert_eq!(all(), [old; 2]);
    file.commit().unwrap();
    assert_eq!(all(), [old]);
}

#[cfg(unix)]
#[test]
fn writers_take_turns_under_any_name_and_leave_nothing() {
    use std::os::unix::fs::symlink;

    let folder = tempfile::tempdir().unwrap();
    symlink("count", folder.path().join("link")).unwrap();
    symlink(".", folder.path().join("here")).unwrap();
    let names = ["count", "link", "here/count", "./here/link"].map(|name| folder.path().join(name));
    std::thread::scope(|scope| {
        for path in &names {
            scope.spawn(|| {
                for _ in 0..25 {
                    let _lock = WriteLock::acquire(&*path, || {}).unwrap();
                    let count: u32 = fs::read_to_string(&*path).map_or(0, |text| text.parse().unwrap());
                    // Neither a rename nor the end of an inner lock ends the outer one.
                    write(path, "1000");
                    drop(WriteLock::acquire(&names[0], || panic!("waits for itself")).unwrap());
                    write(path, &(count + 1).to_string());
                }
            });
        }
    });
    assert_eq!(fs::read_to_string(&names[0]).unwrap(), "100");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    assert_fails(WriteLock::acquire(folder.path().join("missing/count"), || {}), &["folder does not exist"]);
}

proptest! {
    #![proptest_config(seeded(80))]

    #[test]
    fn what_is_written_is_read_back(
        ids in prop::collection::vec("[a7é=+@'\"#,;|{-]([a7='\" ,;|:\t\r\n]{0,4}[b1,\"])?", 1..6),
        name in prop::sample::select(vec!["a.tsv", "a.csv", "a.jsonl", "a.csv.gz", "a.txt.gz"]),
        with_users: bool,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        let header = &["user", "item"][usize::from(!with_users)..];
        let mut table = TableWriter::to_file(&path, header).unwrap();
        for id in &ids {
            table.row(&vec![Cell::Text(id); header.len()]).unwrap();
        }
        table.finish().unwrap();
        prop_assert_eq!(&read_ids(&Source::path(&path), None).unwrap(), &ids);
        if with_users {
            let expected = Dataset::from_pairs(ids.iter().map(|id| (&**id, &**id))).unwrap();
            let found = Dataset::read(&Source::path(&path), &options()).unwrap();
            prop_assert_eq!(found.into_parts(), expected.into_parts());
        }
    }
}

#[test]
fn gaps_keep_their_places_in_a_long_numpy_table() {
    let (folder, rows) = (tempfile::tempdir().unwrap(), 0..40_000i32);
    let path = folder.path().join("long.npy");
    let mut table = TableWriter::to_file(&path, &["rank", "score"]).unwrap();
    let score = |row: i32| (row % 7 != 3).then_some(row as f32);
    for row in rows.clone() {
        table.row(&[Cell::Integer(row.into()), score(row).map_or(Cell::Empty, Cell::Real)]).unwrap();
    }
    table.finish().unwrap();
    let record = |row: i32| {
        [&i64::from(row).to_le_bytes()[..], &score(row).unwrap_or(f32::NAN).to_le_bytes()].concat()
    };
    assert!(fs::read(path).unwrap().ends_with(&Vec::from_iter(rows.flat_map(record))));
}
