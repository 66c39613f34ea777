use gnn_data::{Dataset, Part, Shop, Source, SplitMethod, TableWriter, split};
use gnn_graph::Seed;

use crate::{assert_fails, options};

fn embedded() -> Dataset {
    Dataset::read(&Source::parse("@shop".as_ref()).unwrap(), &options().every_row(true)).unwrap()
}

#[test]
fn sizes_are_exact() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.csv");
    for (users, items, rows) in [(1, 1, 1), (7, 5, 35), (7, 5, 34), (50, 50, 50), (3, 90, 20), (40, 300, 900)]
    {
        let mut table = TableWriter::to_file(&path, &Shop::HEADER).unwrap();
        Shop::new(users, items, rows, Seed::new(3)).unwrap().write_interactions(&mut table).unwrap();
        table.finish().unwrap();
        let data = Dataset::read(&Source::path(&path), &options().every_row(true)).unwrap();
        let found =
            (data.users().len(), data.items().len(), data.interactions().len(), data.summary().rows());
        assert_eq!(found, (users, items.min(rows), rows, rows));
    }
    assert_fails(Shop::new(7, 5, 36, Seed::new(3)), &["`interactions`", "35"]);
    assert_fails(Shop::new(7, 5, 6, Seed::new(3)), &["`interactions`", "7"]);
    assert_fails(Shop::new(7, 0, 7, Seed::new(3)), &["`items`"]);
}

#[test]
fn the_embedded_shop_has_titles_times_and_a_long_tail() {
    let data = embedded();
    assert_eq!((data.users().len(), data.items().len(), data.interactions().len()), (2_000, 800, 40_000));
    assert_eq!(data.users().id(0), "ava-0001");
    assert!(data.items().iter().all(|item| data.catalogue().unwrap().title(item).is_some()));
    assert!(
        data.interactions().times().unwrap().iter().all(|time| (1_672_531_200..1_735_689_600).contains(time))
    );
    assert!(data.summary().duplicates() > 5000, "staples are bought again");
    let mut sales = data.interactions().pattern().column_counts();
    sales.sort_unstable();
    assert!(sales[799] > 10 * sales[400], "{} against {}", sales[799], sales[400]);
}

#[test]
fn tastes_beat_popularity() {
    let (_, items, all) = embedded().into_parts();
    let parts = split(&all, SplitMethod::Random, "95,5".parse().unwrap(), Seed::new(1)).unwrap();
    let [train, test] = [Part::Train, Part::Test].map(|part| all.select(|entry| parts[entry] == part));
    let (train, sales) = (train.pattern(), train.pattern().column_counts());
    let mut together = vec![vec![0.0; items.len()]; items.len()];
    for (user, item) in train.pairs() {
        for &other in train.row(user as usize) {
            together[item as usize][other as usize] += 1.0 / f64::from(sales[item as usize]);
        }
    }
    let hits = |score: &dyn Fn(u32, usize) -> f64| {
        let is_hit = |&(user, held): &(u32, u32)| {
            let bar = score(user, held as usize);
            let rivals = (0..items.len()).filter(|&item| !train.contains(user, item as u32));
            rivals.filter(|&item| score(user, item) >= bar).count() <= 20
        };
        test.pattern().pairs().take(300).filter(is_hit).count()
    };
    let popular = hits(&|_, item| sales[item].into());
    let by_taste =
        hits(&|user, item| train.row(user as usize).iter().map(|&own| together[own as usize][item]).sum());
    assert!(by_taste > 2 * popular, "{by_taste} against {popular}");
}
