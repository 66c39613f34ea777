//! `@name`, on made-up files. They are gzipped, since a plain file's size is checked even without checksums.

use std::fs::{self, File};
use std::io::Write;

use flate2::write::GzEncoder;
use gnn_data::{
    DataFolder, Dataset, Error, Features, ItemOptions, ItemTable, Labels, PublicSet, Source, TableOptions,
};
use tempfile::TempDir;

use crate::{assert_fails, options, pairs};

fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(format!("{name}.gz"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        GzEncoder::new(File::create(path).unwrap(), Default::default()).write_all(content).unwrap();
    }
    folder
}

fn parse(argument: &str, folder: &TempDir) -> Result<Source, Error> {
    Source::parse_in(argument.as_ref(), &DataFolder::new(folder.path()).without_checksums())
}

#[test]
fn a_file_brings_its_layout_and_encoding() {
    let folder = folder_with(&[
        ("gowalla/train.txt", b"0 1 2\n1 2 3\n"),
        ("gowalla/test.txt", b"0 3 4\n"),
        ("ml-100k/u.item", b"1|Les Mis\xe9rables\n"),
    ]);
    let read = |name| pairs(&Dataset::read(&parse(name, &folder).unwrap(), &options()).unwrap());
    assert_eq!(read("@gowalla"), ["0>1", "0>2", "1>2", "1>3"]);
    assert_eq!(read("@Gowalla/test.txt"), ["0>3", "0>4"]);
    let items = ItemTable::read(&parse("@ml-100k/u.item", &folder).unwrap(), &ItemOptions::default());
    assert_eq!(items.unwrap().value(0, 0), "Les Misérables");
}

#[test]
fn a_whole_set_gives_each_reader_its_file() {
    let folder =
        folder_with(&[("blogcatalog/edges.csv", b"1,2\n"), ("blogcatalog/group-edges.csv", b"1,7\n")]);
    let (set, table) = (parse("@blogcatalog", &folder).unwrap(), TableOptions::default());
    assert!(set.is_graph());
    assert_eq!(Labels::read(&set, &table).unwrap().names().id(0), "7");
    assert_eq!(
        Labels::read(&parse("@blogcatalog/edges.csv", &folder).unwrap(), &table).unwrap().names().id(0),
        "2"
    );
    assert_fails(Features::read(&set, &table), &["no file of features", "group-edges.csv"]);
}

#[test]
fn what_is_not_there_names_the_remedy() {
    let folder = folder_with(&[("gowalla/train.txt", b"0 1\n")]);
    assert_fails(parse("@gowalla/test.txt", &folder), &["missing", "gnn datasets fetch gowalla"]);
    assert_fails(parse("@gowalla/../x", &folder), &["no file", "\"train.txt\", \"test.txt\""]);
    assert_fails(parse("@ml-100k", &folder), &["forbid mirrors", "grouplens.org"]);
    assert_fails(parse("@mutag", &folder), &["gnn classify-graphs @MUTAG"]);
    fs::write(folder.path().join("gowalla/train.txt"), "0 1\n").unwrap();
    assert_fails(parse("@gowalla", &folder), &["damaged", "gnn datasets fetch gowalla"]);
}

#[test]
fn an_altered_file_is_refused_at_any_size() {
    let folder = folder_with(&[("gowalla/train.txt", b"0 1\n")]);
    let parse = || Source::parse_in("@gowalla".as_ref(), &DataFolder::new(folder.path()));
    assert_fails(parse(), &["train.txt.gz", "checksum", "gnn datasets fetch gowalla"]);
    let size = PublicSet::find("gowalla").unwrap().files()[0].bytes();
    fs::write(folder.path().join("gowalla/train.txt"), vec![b'1'; size as usize]).unwrap();
    assert_fails(parse(), &["train.txt is", "checksum"]);
}

#[test]
fn the_registry_is_well_formed() {
    for set in PublicSet::all() {
        let namesakes = PublicSet::all().iter().filter(|other| other.name().eq_ignore_ascii_case(set.name()));
        assert_eq!(namesakes.count(), 1, "{} stands twice", set.name());
        assert_eq!(PublicSet::find(set.name()).unwrap().name(), set.name());
        assert!(set.example().contains(&format!("@{}", set.name())));
        assert!(set.source().starts_with("https://") == set.is_downloadable(), "{}", set.source());
        assert!(!(set.licence().contains("copies and commerce need permission") && set.is_downloadable()));
        for file in set.files() {
            assert!(
                file.sha256().len() == 64 && file.sha256().bytes().all(|digit| digit.is_ascii_hexdigit())
            );
        }
    }
}
