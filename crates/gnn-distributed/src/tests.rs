use gnn_graph::{Dense, Pattern};
use gnn_recommend::Request;
use rand::RngExt;

use super::*;
use crate::lightgcn::Round;
use crate::task::Work;

const USERS: u32 = 240;
const ITEMS: u32 = 40;

/// Each user has some of the ten items of one of four groups.
fn seen() -> Pattern {
    let mut random = Seed::new(3).random();
    let pairs = (0..6 * USERS).map(|at| (at / 6, at / 6 % 4 * 10 + random.random_range(0..10)));
    Pattern::from_pairs((USERS as usize, ITEMS as usize), Vec::from_iter(pairs).into_iter()).unwrap()
}

/// Those between these users, the first of which is empty. They pass through their bytes.
fn partitions(ends: &[u32]) -> InProcess {
    let part = |(number, ends): (u32, &[u32])| {
        let rows = seen().select_rows(&Vec::from_iter(ends[0]..ends[1])).unwrap();
        Partition::from_bytes(&Partition::new(number, rows).unwrap().to_bytes()).unwrap()
    };
    (0..).zip([&[0, 0], ends].concat().windows(2)).map(part).collect()
}

fn fitted(settings: &Settings, ends: &[u32]) -> (Model, InProcess) {
    let mut cluster = partitions(ends);
    (fit(&mut cluster, ids(ITEMS), settings, Seed::new(1)).unwrap(), cluster)
}

fn ids(count: u32) -> IdMap {
    let mut ids = IdMap::new();
    (0..count).for_each(|index| assert_eq!(ids.intern(&index.to_string()).unwrap(), index));
    ids
}

fn both() -> [Settings; 2] {
    let als = AlsSettings { dim: 4, sweeps: 15, ..AlsSettings::default() };
    [Settings::Als(als), Settings::LightGcn(LightGcnSettings { dim: 16, ..LightGcnSettings::default() })]
}

fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} for {expected}");
    }
}

#[test]
fn a_history_gets_the_rest_of_its_group() {
    for settings in both() {
        let model = fitted(&settings, &[70, 100, USERS]).0;
        let lists = model.query(&Request::history(["21", "25"]).k(8)).unwrap().lists;
        let mut found = Vec::from_iter(lists[0].items.iter().map(|item| item.0));
        found.sort_unstable();
        assert_eq!(found, ["20", "22", "23", "24", "26", "27", "28", "29"], "{settings:?}");
    }
}

#[test]
fn a_partitions_users_get_the_rest_of_their_groups() {
    for settings in both() {
        let (model, mut cluster) = fitted(&settings, &[200, USERS]);
        let (partition, state) = cluster.0.pop().unwrap();
        let own = partition.into_model(&model, ids(40), state).unwrap();
        for (user, list) in own.query(&Request::all().k(4)).unwrap().into_iter().enumerate() {
            let groups = list.items.iter().map(|item| item.0.parse::<usize>().unwrap() / 10);
            assert_eq!(Vec::from_iter(groups), [user % 4; 4], "{settings:?}");
        }
    }
}

#[test]
fn als_ends_where_its_objective_is_flat() {
    let settings = AlsSettings { dim: 4, sweeps: 100, confidence: Some(5.0), l2: Some(2.0) };
    let ((model, cluster), seen) = (fitted(&Settings::Als(settings), &[70, 100, USERS]), seen());
    let users = Dense::new(cluster.0.into_iter().flat_map(|own| own.1).collect(), 4).unwrap();
    for (item, own) in (0..).zip(model.vectors().unwrap().item_vectors().values().chunks(4)) {
        let mut slope = Vec::from_iter(own.iter().map(|value| 2.0 * value));
        for (user, vector) in (0..).zip(users.iter()) {
            let (wanted, weight) = if seen.contains(user, item) { (1.0, 5.0) } else { (0.0, 1.0) };
            let error = weight * (gnn_kernels::inner_product(vector, own) - wanted);
            slope.iter_mut().zip(vector).for_each(|(slope, value)| *slope += error * value);
        }
        assert_near(&slope, &[0.0; 4], 0.05);
    }
}

#[test]
fn the_partitions_together_propagate_as_the_whole_graph_does() {
    let (seen, items) = (seen(), gnn_graph::algebra::random_table(ITEMS as usize, 3, 1.0, Seed::new(2)));
    let counts = Vec::from_iter(seen.column_counts().into_iter().map(|count| count as f32));
    let task = Task::new(Work::LightGcn(Round::Start { seed: Seed::new(5) }), items, &counts);
    let mut cluster = partitions(&[70, 100, USERS]);
    let found = cluster.sum(&Task::from_bytes(&task.to_bytes()).unwrap()).unwrap();

    let users = cluster.0.iter().flat_map(|(_, state)| &state[..state.len() / 2]);
    let base = Vec::from_iter(users.chain(task.table.values()).copied());
    let graph = gnn_graph::normalised_bipartite(&seen).unwrap();
    let first = graph.multiply(&base, 3).unwrap();
    let both =
        graph.multiply(&first, 3).unwrap().into_iter().zip(first).map(|(second, first)| first + second);
    assert_near(&found, &Vec::from_iter(both.skip(3 * USERS as usize)), 1e-5);
}

#[test]
fn damaged_bytes_are_refused() {
    let bytes = Partition::new(0, seen()).unwrap().to_bytes();
    for length in [0, 11, 500, bytes.len() - 4] {
        assert!(Partition::from_bytes(&bytes[..length]).is_err(), "{length}");
    }
    assert!(Task::from_bytes(&bytes).is_err());
}

#[test]
fn every_answer_is_about_as_long_as_its_task_says() {
    struct Checked(InProcess);

    impl Cluster for Checked {
        fn sum(&mut self, task: &Task) -> Result<Vec<f32>, Error> {
            let (sum, said) = (self.0.sum(task)?, task.answer_length(ITEMS as usize));
            assert!((said..=said * 13 / 10 + 1).contains(&sum.len()), "{:?}: {}", task.work, sum.len());
            Ok(sum)
        }
    }
    for settings in both() {
        fit(&mut Checked(partitions(&[USERS])), ids(ITEMS), &settings, Seed::new(1)).unwrap();
    }
}
