use gnn_data::Part::{Test, Train, Valid};
use gnn_data::{Dataset, Grouping, Holdout, Interactions, Part, Shares, SplitMethod, folds, split};
use gnn_graph::{Pattern, Seed};
use proptest::prelude::*;

use crate::{assert_fails, options, read, seeded};

const METHODS: [SplitMethod; 4] =
    [SplitMethod::Random, SplitMethod::Time, SplitMethod::TimePerUser, SplitMethod::LeaveLast];

/// A user for each list, with an item for each time in it.
fn histories(times: &[Vec<i64>]) -> Interactions {
    let pairs =
        (0..).zip(times).flat_map(|(user, times)| (0..times.len() as u32).map(move |item| (user, item)));
    Interactions::new(Pattern::from_pairs((times.len(), 20), pairs).unwrap())
        .with_times(times.concat())
        .unwrap()
}

fn parts(data: &Interactions, method: SplitMethod, shares: &str) -> Vec<Part> {
    split(data, method, shares.parse().unwrap(), Seed::new(1)).unwrap()
}

#[test]
fn a_repeated_pair_is_on_one_side_only() {
    let data = read("u,a,1,1\nu,a,1,5\nu,a,1,6\nu,b,1,2\nv,a,1,3\nv,b,1,4\n", options());
    assert_eq!((data.interactions().len(), data.summary().duplicates()), (4, 2));
    for method in METHODS {
        let parts = parts(data.interactions(), method, "50,50");
        let side = |part| data.interactions().select(|entry| parts[entry] == part);
        let (train, test) = (side(Train), side(Test));
        assert_eq!((train.len(), test.len()), (2, 2));
        assert!(test.pattern().pairs().all(|(user, item)| !train.pattern().contains(user, item)));
    }
}

#[test]
fn time_methods_hold_out_the_latest() {
    let data = histories(&[vec![4, 1, 3, 2], vec![5, 6], vec![7]]);
    let last = |shares| parts(&data, SplitMethod::LeaveLast, shares);
    assert_eq!(last("80,10,10"), [Test, Train, Valid, Train, Train, Test, Train]);
    assert_eq!(last("90,10,0"), [Valid, Train, Train, Train, Train, Valid, Train]);
    assert_eq!(
        parts(&data, SplitMethod::TimePerUser, "50,50"),
        [Test, Train, Test, Train, Train, Test, Train]
    );
    assert_eq!(parts(&data, SplitMethod::Time, "40,30,30"), [Valid, Train, Train, Train, Valid, Test, Test]);
}

#[test]
fn equal_times_do_not_straddle_the_cut() {
    assert_eq!(parts(&histories(&[vec![1, 2, 2, 2]]), SplitMethod::Time, "75,25"), [Train, Test, Test, Test]);
    let cut = |data: &Interactions| split(data, SplitMethod::Time, Shares::default(), Seed::new(1));
    assert_fails(cut(&histories(&[vec![2, 2, 2]])), &["distinct times"]);
    assert_fails(cut(read("u,a\n", options()).interactions()), &["needs times", "`time_column`"]);
}

#[test]
fn short_histories_and_ties_are_split_without_bias() {
    let data = histories(&vec![vec![0; 3]; 4000]);
    for method in [SplitMethod::Random, SplitMethod::TimePerUser] {
        let parts = parts(&data, method, "70,10,20");
        for (part, share) in [(Valid, 0.1), (Test, 0.2)] {
            for item in 0..3 {
                let count = parts[item..].iter().step_by(3).filter(|&&other| other == part).count();
                assert!((count as f64 / 4000.0 - share).abs() < 0.02, "{method} {part:?} {item}: {count}");
            }
        }
        assert_ne!(parts, split(&data, method, "70,10,20".parse().unwrap(), Seed::new(2)).unwrap());
    }
}

#[test]
fn settings_parse_display_and_serialise() {
    assert_eq!("0.8, 0.1, 0.1".parse::<Shares>().unwrap(), Shares::default());
    assert_eq!("80,20".parse::<Shares>().unwrap().to_string(), "80,0,20");
    for text in ["80,10,20", "0,50,50", "110,-10", "100", "nan,1"] {
        assert_fails(text.parse::<Shares>(), &[]);
    }
    let settings = (SplitMethod::TimePerUser, Shares::new(8.0, 1.0, 1.0).unwrap());
    let json = serde_json::to_string(&settings).unwrap();
    assert_eq!(json, r#"["time-per-user","80,10,10"]"#);
    assert_eq!(serde_json::from_str::<(SplitMethod, Shares)>(&json).unwrap(), settings);
    assert!(METHODS.iter().all(|method| method.to_string().parse::<SplitMethod>().unwrap() == *method));
}

#[test]
fn a_union_prefers_its_own_values() {
    let ours = histories(&[vec![1, 2]]).with_ratings(vec![4.0, 5.0]).unwrap();
    let both = ours.union(&histories(&[vec![7, 8, 9], vec![6]]));
    assert_eq!(both, histories(&[vec![1, 2, 9], vec![6]]));
    assert_fails(both.with_counts(vec![1]), &["1 counts for 4"]);
}

/// The training and the test pairs of a file whose lines have `;` between them.
fn sides(lines: &str, method: SplitMethod, shares: &str, grouping: Grouping, seed: u64) -> [Vec<String>; 2] {
    let data: Dataset = read(lines.replace(';', "\n"), options());
    let mut holdout = Holdout::new(data.interactions());
    holdout.deal(method, shares.parse().unwrap(), grouping, Seed::new(seed)).unwrap();
    let name = |(user, item)| format!("{}>{}", data.users().id(user), data.items().id(item));
    [Train, Test].map(|part| holdout.select(part..=part, false).pattern().pairs().map(name).collect())
}

#[test]
fn every_split_keeps_an_order_whole() {
    // An order's lines are a second apart, and the items of order N start with N.
    let line = |at: usize| format!(";{0},u{1},{0}-{2},{3}", at / 3, at / 3 % 5, at % 3, 1000 + at);
    let file = format!("order,user,item,time{}", String::from_iter((0..90).map(line)));
    let orders = |side: &[String]| Vec::from_iter(side.iter().map(|pair| pair[3..pair.len() - 2].to_owned()));
    for (method, repeat) in METHODS.into_iter().flat_map(|method| [(method, false), (method, true)]) {
        let [train, test] = sides(&file, method, "71,29", Grouping { repeat, cuts_orders: false }, 1)
            .map(|side| orders(&side));
        assert_eq!(train.len() + test.len(), 90);
        assert!(test.len() >= 15 && test.iter().all(|order| !train.contains(order)), "{method}: {test:?}");
    }
    let [train, test] =
        sides(&file, SplitMethod::LeaveLast, "71,29", Grouping { repeat: false, cuts_orders: true }, 1);
    assert_eq!((train.len(), test.len()), (85, 5));

    let data = read(file.replace(';', "\n"), options());
    assert!(
        folds(data.interactions(), 3, Seed::new(1)).unwrap().chunks(3).all(|order| order == [order[0]; 3])
    );
}

#[test]
fn ties_in_time_go_by_full_precision_and_then_by_the_file() {
    let file = "user,item,time;v,c,1700000000000;v,b,1700000000000;u,a,1700000000000;u,b,1700000000000;u,c,1700000000000;\
                w,a,1700000000900;w,b,1700000000100";
    for seed in 0..8 {
        assert_eq!(
            sides(file, SplitMethod::LeaveLast, "80,20", Grouping::default(), seed)[1],
            ["v>b", "u>c", "w>a"]
        );
    }
}

#[test]
fn nothing_after_a_cut_reaches_the_rows_before_it() {
    for (column, like, against) in [
        ("quantity", "1", "-1"),
        ("rating", "5", "1"),
        ("event", "like", "dislike"),
        ("status", "paid", "cancelled"),
    ] {
        let file = format!("order,user,item,{column},time;1,u,a,{like},1;2,u,b,{like},5;1,u,a,{against},6");
        for method in [SplitMethod::Time, SplitMethod::TimePerUser, SplitMethod::LeaveLast] {
            assert_eq!(
                sides(&file, method, "50,50", Grouping::default(), 1),
                [["u>a"], ["u>b"]],
                "{column}, {method}"
            );
        }
    }
}

#[test]
fn without_times_a_held_out_row_leaves_no_trace_in_its_pairs_amount() {
    let data = read("user,item,quantity\nu,a,1\nu,a,100", options());
    let mut holdout = Holdout::new(data.interactions());
    holdout
        .deal(
            SplitMethod::Random,
            "50,50".parse().unwrap(),
            Grouping { repeat: true, cuts_orders: false },
            Seed::new(1),
        )
        .unwrap();
    let amounts = [Train, Test].map(|part| holdout.select(part..=part, false).amount(0));
    assert!(amounts == [1.0, 100.0] || amounts == [100.0, 1.0], "{amounts:?}");
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn splits_partition_the_pairs(
        times in prop::collection::vec(prop::collection::vec(0..9_i64, 0..12), 1..8),
        method in prop::sample::select(METHODS.to_vec()),
        (train, valid, test) in (1..9_u8, 0..9_u8, 0..9_u8),
        seed: u64,
    ) {
        let data = histories(&times);
        let shares = Shares::new(train.into(), valid.into(), test.into()).unwrap();
        let Ok(parts) = split(&data, method, shares, Seed::new(seed)) else {
            prop_assert!(times.concat().windows(2).all(|pair| pair[0] == pair[1]));
            return Ok(());
        };
        let sides = [Train, Valid, Test].map(|part| data.select(|entry| parts[entry] == part));
        prop_assert_eq!(sides.iter().map(Interactions::len).sum::<usize>(), data.len());
        prop_assert_eq!(&sides[2].union(&sides[0]).union(&sides[1]), &data);
        prop_assert!((valid > 0 || sides[1].is_empty()) && (test > 0 || sides[2].is_empty()));
        if method == SplitMethod::Time {
            for (early, late) in [(0, 1), (0, 2), (1, 2)] {
                let latest = sides[early].times().unwrap().iter().max();
                prop_assert!(sides[late].times().unwrap().iter().all(|time| Some(time) > latest));
            }
        } else {
            for (user, times) in times.iter().enumerate() {
                prop_assert_eq!(sides[0].pattern().row(user).is_empty(), times.is_empty());
            }
        }
    }

    #[test]
    fn folds_are_balanced_for_each_user(lengths in prop::collection::vec(5..15_usize, 1..6), count in 2..6_usize) {
        let data = histories(&lengths.iter().map(|&length| vec![0; length]).collect::<Vec<_>>());
        let folds = folds(&data, count, Seed::new(1)).unwrap();
        for (user, length) in lengths.into_iter().enumerate() {
            for fold in 0..count as u8 {
                let size = folds[data.pattern().span(user)].iter().filter(|&&other| other == fold).count();
                prop_assert!((length / count..=length.div_ceil(count)).contains(&size));
            }
        }
    }
}
