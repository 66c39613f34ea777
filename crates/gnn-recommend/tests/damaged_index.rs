//! An index that is damaged under a valid checksum. A failure here may be a segmentation fault, hence a program of its own.

use std::ops::Range;
use std::path::PathBuf;

use gnn_data::{IdMap, Interactions};
use gnn_graph::{Pattern, Seed, User};
use gnn_recommend::{DotProduct, Filter, List, Model, Table};
use rand::RngExt;
use safetensors::SafeTensors;
use tempfile::TempDir;

const USERS: usize = 8;
const ITEMS: usize = 300;
const WIDTH: usize = 4;
/// Where the parts of the graph's bytes begin.
const HEAD: usize = 8 + ITEMS * 2 * (WIDTH + 1);
const HEADER: usize = HEAD + 64;
const LEVELS: usize = HEADER + 40;
const NODES: usize = LEVELS + 2 * ITEMS;

struct Saved {
    _folder: TempDir,
    path: PathBuf,
    bytes: Vec<u8>,
    graph: Range<usize>,
}

fn lists(model: &Model, approximate: bool) -> Result<Vec<List>, String> {
    let users = Vec::from_iter((0..USERS as u32).map(User));
    model.recommend(&users, 10, &Filter::new().approximate(approximate)).map_err(|error| error.to_string())
}

impl Saved {
    fn new() -> Self {
        let mut random = Seed::new(1).random();
        let mut values = |count: usize| Vec::from_iter((0..count).map(|_| random.random_range(-1.0f32..1.0)));
        let [users, items] =
            [USERS, ITEMS].map(|rows| Table::new(values(rows * WIDTH), rows, WIDTH).unwrap());
        let scorer = DotProduct::new(users, items, values(ITEMS)).unwrap();
        let [users, items] = [USERS, ITEMS].map(|count| {
            let mut ids = IdMap::new();
            for id in 0..count {
                ids.intern(&id.to_string()).unwrap();
            }
            ids
        });
        let pairs = (0..ITEMS as u32).map(|item| (item % USERS as u32, item));
        let rows = Interactions::new(Pattern::from_pairs((USERS, ITEMS), pairs).unwrap());
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.gnn");
        let model = Model::new("mf", users, items, rows, scorer).unwrap();
        model.with_index(Seed::new(2)).unwrap().save(&path).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        let (length, tensors) = SafeTensors::read_metadata(&bytes).unwrap();
        let (start, end) = tensors.info("index.0").unwrap().data_offsets;
        Self { _folder: folder, path, bytes, graph: 8 + length + start..8 + length + end }
    }

    fn graph(&self) -> &[u8] {
        &self.bytes[self.graph.clone()]
    }

    fn load(&self, mut bytes: Vec<u8>) -> Model {
        let end = bytes.len() - 4;
        let checksum = crc32fast::hash(&bytes[..end]);
        bytes[end..].copy_from_slice(&checksum.to_le_bytes());
        std::fs::write(&self.path, bytes).unwrap();
        Model::load(&self.path).unwrap()
    }

    /// With `patch` at this place in the graph.
    fn patched(&self, at: usize, patch: &[u8]) -> Model {
        let mut bytes = self.bytes.clone();
        bytes[self.graph.start + at..][..patch.len()].copy_from_slice(patch);
        self.load(bytes)
    }

    /// With another value for a key of the index's header.
    fn with_header(&self, key: &str, value: &str) -> Model {
        let length = u64::from_le_bytes(self.bytes[..8].try_into().unwrap()) as usize;
        let (text, key) = (str::from_utf8(&self.bytes[8..8 + length]).unwrap(), format!(r#"\"{key}\":"#));
        let (before, after) = text.split_once(&key).unwrap();
        let mut text =
            format!("{before}{key}{value}{}", &after[after.find([',', '}']).unwrap()..]).into_bytes();
        text.resize(text.len().next_multiple_of(8), b' ');
        self.load([&(text.len() as u64).to_le_bytes(), &text[..], &self.bytes[8 + length..]].concat())
    }

    #[track_caller]
    fn refuses_and_rebuilds(&self, damaged: Model, words: &str) {
        let (whole, message) = (self.patched(0, &[]), lists(&damaged, true).unwrap_err());
        assert!(
            message.contains(words) && message.contains("gnn update --approximate"),
            "{words}: {message}"
        );
        assert_eq!(lists(&damaged, false), lists(&whole, false));
        assert_eq!(damaged.with_index(Seed::new(2)).unwrap(), whole);
    }
}

#[test]
fn each_part_of_a_graph_is_checked() {
    let saved = Saved::new();
    let levels = Vec::from_iter(saved.graph()[LEVELS..NODES].iter().step_by(2).map(|&level| level as usize));
    let node = |slot: usize| NODES + levels[..slot].iter().map(|level| 142 + 68 * level).sum::<usize>();
    let [low, high] = [0, 1].map(|wanted| levels.iter().position(|&level| level == wanted).unwrap());
    let [past, low_slot] = [ITEMS, low].map(|slot| (slot as u32).to_le_bytes());
    for (at, patch, words) in [
        (0, &[0xff; 4][..], "shape"),
        (4, &[2], "shape"),
        (8, &[0xff, 0x7f], "vectors"),
        (HEAD, b"x", "format"),
        (HEAD + 13, b"h", "shape"),
        (HEAD + 14, &[10], "shape"),
        (HEAD + 33, &[0xff; 3], "shape"),
        (HEADER, &[0; 8], "shape"),
        (HEADER + 16, &[64], "shape"),
        (HEADER + 24, &[99], "entry"),
        (HEADER + 32, &past, "entry"),
        (HEADER + 32, &low_slot, "entry"),
        (LEVELS + 2 * low, &[0xff; 2], "negative"),
        (node(0), &past, "unknown item"),
        (node(0), &saved.graph()[node(1)..][..8], "vectors"),
        (node(low) + 8, &[1], "level"),
        (node(0) + 10, &[33], "too many links"),
        (node(0) + 14, &past, "leads nowhere"),
        (node(high) + 142, &[17], "too many links"),
        (node(high) + 146, &low_slot, "leads nowhere"),
    ] {
        saved.refuses_and_rebuilds(saved.patched(at, patch), words);
    }
}

#[test]
fn the_header_is_checked() {
    let saved = Saved::new();
    for (key, value, words) in [
        ("graphs", "0", "lacks items"),
        ("graphs", "2", "header"),
        ("breadth", "18446744073709551615", "header"),
        ("recall", "7", "header"),
        ("lift", "-1", "header"),
        ("lift", "0", "shape"),
        ("lift", "1000", "vectors"),
        ("floor", "5", "vectors"),
    ] {
        saved.refuses_and_rebuilds(saved.with_header(key, value), words);
    }
}

#[test]
fn any_damage_gives_an_error_or_lists_with_true_scores() {
    let (saved, mut random, mut refusals) = (Saved::new(), Seed::new(3).random(), 0);
    let every_small_part = (0..8).chain(HEAD..NODES + 300);
    let places = Vec::from_iter((0..2000).map(|_| random.random_range(0..saved.graph.len() - 4)));
    for at in every_small_part.chain(places) {
        let patch: [u8; 4] = random.random();
        let model = saved.patched(at, &patch[..random.random_range(1..=4)]);
        let Ok(lists) = lists(&model, true) else {
            refusals += 1;
            continue;
        };
        for (user, list) in (0..).map(User).zip(lists) {
            let (items, scores): (Vec<_>, Vec<_>) = list.into_iter().unzip();
            assert_eq!(
                (items.len(), scores),
                (10, model.recommender().score_items(user, &items)),
                "byte {at}"
            );
        }
    }
    assert!(refusals > 1500, "{refusals}");
}
