//! What every model of ratings must do. All the data is synthetic.

use gnn_graph::Seed;

use crate::folder::Folder;
use crate::networks::metric;

const MODELS: [&str; 9] = [
    "biases",
    "mf",
    "mf --no-biases",
    "mf --time-biases",
    "svdpp",
    "timesvdpp",
    "bayesian-fm --dim 4",
    "gcmc --dim 8 --dropout 0.3 --lr 0.05 --epochs 500",
    "blend --parts mf,bayesian-fm,biases --dim 4",
];
const TRAIN: &str = "train train.csv --task rating --out m.gnn";
const DAY: usize = 86_400;
const START: usize = 19_000 * DAY;

/// From −1 to 1.
fn draw(name: &str, at: usize) -> f64 {
    (Seed::new(1).named(name).at(at as u64).value() >> 11) as f64 / (1_u64 << 52) as f64 - 1.0
}

/// Half of all pairs in `train.csv`, and a tenth in `test.csv`, over 100 days. `rating` takes the user, the item and the day.
fn with_ratings(users: usize, items: usize, rating: impl Fn(usize, usize, usize) -> f64) -> Folder {
    let (folder, mut files) = (Folder::new(), [0; 2].map(|_| "user,item,rating,time;".to_owned()));
    for pair in (0..users * items).filter(|&pair| draw("part", pair) < 0.2) {
        let (user, item, day) = (pair / items, pair % items, (50.0 + 50.0 * draw("day", pair)) as usize);
        let rating = rating(user, item, day) + 0.2 * draw("noise", pair);
        files[usize::from(draw("part", pair) > 0.0)] +=
            &format!("u{user},i{item},{rating:.3},{};", START + day * DAY);
    }
    folder.write("train.csv", &files[0]);
    folder.write("test.csv", &files[1]);
    folder
}

/// Users like the items of their own group of three. The noise alone has an RMSE of 0.115.
fn taste(user: usize, item: usize) -> f64 {
    2.5 + 0.3 * draw("user", user) + 0.3 * draw("item", item) + if user % 3 == item % 3 { 1.5 } else { 0.0 }
}

fn with_tastes() -> Folder {
    with_ratings(90, 60, |user, item, _| taste(user, item))
}

fn numbers(cells: Vec<String>) -> Vec<f64> {
    cells.iter().map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn each_finds_planted_tastes_and_every_command_agrees_on_its_ratings() {
    let folder = with_tastes();
    let test = String::from_utf8(folder.read("test.csv")).unwrap();
    let truth = numbers(test.lines().skip(1).map(|line| line.split(',').nth(2).unwrap().into()).collect());
    for model in MODELS {
        let report = folder.json(&format!("{TRAIN} --test test.csv --model {model}"));
        let (rmse, baseline) = (metric(&report, "rmse"), metric(&report["baseline"], "rmse"));
        let most = match model.split(' ').next().unwrap() {
            "biases" => baseline,
            "bayesian-fm" | "blend" => 0.14,
            _ => 0.3,
        };
        assert!(rmse <= most && (0.7..0.8).contains(&baseline), "{model}: {report}");
        assert_eq!(folder.json("evaluate m.gnn test.csv")["metrics"], report["metrics"], "{model}");
        let predicted = numbers(folder.column("predict m.gnn test.csv", 2));
        let mean = |power| {
            predicted.iter().zip(&truth).map(|(one, other)| (one - other).abs().powi(power)).sum::<f64>()
                / truth.len() as f64
        };
        assert!(
            (mean(2).sqrt() - rmse).abs() < 1e-5 && (mean(1) - metric(&report, "mae")).abs() < 1e-5,
            "{model}"
        );

        folder.text("recommend m.gnn --all -k 99 --out lists.csv");
        let listed = numbers(folder.column("recommend m.gnn --all -k 99", 3));
        let again = numbers(folder.column("predict m.gnn lists.csv --columns user,_,item", 2));
        assert!(
            listed.len() > 2000 && listed.iter().zip(again).all(|(one, other)| (one - other).abs() < 1e-4),
            "{model}"
        );
        if model != "biases" {
            let similar = folder.column("similar m.gnn --item i3 -k 5", 2);
            assert!(
                similar.iter().all(|item| item[1..].parse::<usize>().unwrap() % 3 == 0),
                "{model}: {similar:?}"
            );
        }
    }
}

#[test]
fn the_time_models_recover_planted_drift_and_beat_the_static_ones() {
    // Even users grow kinder by 1.5 over the 100 days, and odd ones harsher.
    let slope = |user: usize| if user.is_multiple_of(2) { 0.015 } else { -0.015 };
    let folder =
        with_ratings(90, 150, |user, item, day| taste(user, item) + slope(user) * (day as f64 - 50.0));
    let rows = (0..20).flat_map(|user| [10, 90].map(|day| format!("u{user},i0,{};", START + day * DAY)));
    folder.write("when.csv", &format!("user,item,time;{}", String::from_iter(rows)));
    for (fixed, moving) in [("mf", "mf --time-biases"), ("svdpp", "timesvdpp")] {
        let [fixed, rmse] = [fixed, moving]
            .map(|model| metric(&folder.json(&format!("{TRAIN} --test test.csv --model {model}")), "rmse"));
        assert!(fixed > 0.43 && rmse < 0.25, "{moving}: {fixed}, {rmse}");
        let ratings = numbers(folder.column("predict m.gnn when.csv", 2));
        let recovered = |user: usize| (ratings[2 * user + 1] - ratings[2 * user]) / (80.0 * slope(user));
        assert!((0..20).all(|user| (0.5..1.2).contains(&recovered(user))), "{moving}: {ratings:?}");
    }
}

#[test]
fn the_sampler_learns_what_each_day_adds() {
    let folder = with_ratings(90, 60, |user, item, day| taste(user, item) + draw("mood", day));
    let rmse = |flags: &str| {
        metric(&folder.json(&format!("{TRAIN} --test test.csv --model bayesian-fm --dim 4 {flags}")), "rmse")
    };
    assert!(rmse("") < 0.16 && rmse("--columns user,item,rating") > 0.5);
}

#[test]
fn each_gives_the_same_bytes_at_any_thread_count() {
    // The larger set is cut into blocks that train side by side.
    for (folder, models) in [
        (with_tastes(), &MODELS[1..]),
        (with_ratings(700, 400, |user, item, _| taste(user, item)), &MODELS[3..4]),
    ] {
        for model in models.iter().map(|model| model.replace("--epochs 500", "")) {
            let epochs = if model.contains("blend") { "" } else { "--epochs 5" };
            let [one, five] = [1, 5].map(|threads| {
                folder.text(&format!("{TRAIN} --test test.csv --model {model} {epochs} --threads {threads}"));
                folder.read("m.gnn")
            });
            assert!(one == five, "{model}");
        }
    }
}

#[test]
fn blocks_learn_as_a_single_one_does() {
    let folder =
        with_ratings(700, 400, |user, item, day| taste(user, item) + 0.01 * (day * (user % 2)) as f64);
    assert!(
        metric(&folder.json(&format!("{TRAIN} --test test.csv --time-biases --l2 0.01 --epochs 15")), "rmse")
            < 0.17
    );
}

#[test]
fn any_scale_gives_the_same_ratings_and_none_leaves_it() {
    let rate = |shift: f64, factor: f64| {
        let (folder, like) =
            (Folder::new(), |user: usize, item: usize| (2 + user % 3 + item % 3).min(5) as f64);
        let rows = (0..900).filter(|pair| pair % 7 > 0);
        let row = |pair: usize| {
            format!("u{},i{},{};", pair / 30, pair % 30, shift + factor * like(pair / 30, pair % 30))
        };
        folder.write("train.csv", &String::from_iter(rows.map(row)));
        let report = folder.json(&format!("{TRAIN} --model biases"));
        assert_eq!(report["scale"], serde_json::json!([shift + 2.0 * factor, shift + 5.0 * factor]));
        Vec::from_iter(
            numbers(folder.column("predict m.gnn train.csv", 2))
                .iter()
                .map(|rating| (rating - shift) / factor),
        )
    };
    let (stars, points) = (rate(0.0, 1.0), rate(-700.0, 200.0));
    assert!(stars.iter().zip(&points).all(|(one, other)| (one - other).abs() < 1e-4));
    assert_eq!(stars.iter().copied().fold(0.0, f64::max), 5.0);
}

#[test]
fn unknown_ids_get_the_known_biases_and_a_mark_in_the_order_of_the_file() {
    let folder = Folder::new();
    // The mean is 3. The item's bias is 2/(1 + 3), and the user's (2 − 0.5)/(1 + 5) at first; both settle at 10/23 and 6/23.
    folder.write("train.csv", "ann,pen,5;bo,ink,1");
    folder.write("pairs.csv", "new,pen;bo,new;new,new;new,pen;ann,pen");
    folder.write("test.csv", "new,pen,4;bo,new,2;ann,ink,3;ann,pen,1");
    for model in ["mf", "biases", "svdpp", "bayesian-fm", "gcmc --epochs 3", "blend --parts mf,biases"] {
        folder.text(&format!("{TRAIN} --model {model}"));
        let ratings = numbers(folder.column("predict m.gnn pairs.csv", 2));
        let expected = [3.0 + 10.0 / 23.0, 3.0 - 6.0 / 23.0, 3.0, 3.0 + 10.0 / 23.0];
        assert!(
            ratings.iter().zip(expected).all(|(one, other)| (one - other).abs() < 1e-5),
            "{model}: {ratings:?}"
        );
        assert!((1.0..=5.0).contains(&ratings[4]), "{model}");
        assert_eq!(folder.column("predict m.gnn pairs.csv", 3), ["user", "item", "both", "user", ""]);
    }
    let counts = &folder.json("evaluate m.gnn test.csv")["held_out"];
    assert_eq!(
        ["rows", "unknown_user_rows", "unknown_item_rows", "already_seen_rows"].map(|key| &counts[key]),
        [3, 1, 1, 1]
    );
}

#[test]
fn a_ranking_model_gives_its_scores_and_none_for_unknown_ids() {
    let folder = Folder::with_groups(30, 3);
    for model in ["mf --dim 8", "itemknn"] {
        folder.text(&format!("train train.csv --model {model} --out m.gnn"));
        let [items, scores] = [2, 3].map(|column| folder.column("recommend m.gnn --user u1 u0 -k 1", column));
        folder.write("pairs.csv", &format!("u1,nothing;u0,{};nobody,i1;u1,{}", items[1], items[0]));
        assert_eq!(folder.column("predict m.gnn pairs.csv", 2), ["", &scores[1], "", &scores[0]]);
    }
}

#[test]
fn a_pair_rated_twice_keeps_its_latest_rating_and_that_time() {
    let folder = Folder::new();
    folder.write(
        "train.csv",
        "ann,pen,2,2024-03-01;ann,pen,9,2024-01-01;bo,pen,1,2024-02-01;bo,ink,3,2024-02-02",
    );
    let (report, messages) = folder.run(&format!("{TRAIN} --split time --shares 67,33 --json -q"));
    assert!(messages.contains("1 pair rated more than once") && messages.contains("latest"), "{messages}");
    // The cut sets her rating aside, and the mean of the others is right for it.
    assert!(report.contains(r#""metrics":{"rmse":"#) && report.contains(r#""scale":[1.0,3.0]"#), "{report}");
    assert!(report.contains(r#""unknown_user_rows":1"#), "{report}");
}

#[test]
fn folds_test_every_rating_once_and_a_comparison_ranks_by_error() {
    let folder = with_tastes();
    let report = folder.json(&format!("{TRAIN} --folds 4"));
    let [tested, all] =
        [&report["held_out"]["rows"], &report["data"]["interactions"]].map(|count| count.as_u64().unwrap());
    assert!(
        report["evaluations"] == 4
            && (4 * tested).abs_diff(all) < 4
            && report["std"]["rmse"].as_f64() > Some(0.0)
    );
    assert_eq!(folder.json("info m.gnn")["interactions"], all);

    let call = "train.csv --task rating --columns user,item,rating --dim 4";
    let report = folder.json(&format!("compare {call}"));
    let models = &report["models"];
    assert_eq!(models["mf"]["metrics"], folder.json(&format!("train {call}"))["metrics"]);
    let gap = metric(&models["biases"], "rmse") - metric(&models["bayesian-fm"], "rmse");
    let behind = |model: &str| models[model]["behind"].as_f64().unwrap();
    assert!(behind("bayesian-fm") < 0.01 && (behind("biases") - behind("bayesian-fm") - gap).abs() < 1e-9);
    assert!((0.01..0.1).contains(&models["biases"]["intervals"]["rmse"].as_f64().unwrap()), "{report}");
    assert!(report["failed"]["timesvdpp"].as_str().unwrap().contains("needs times"));
    assert!(folder.text(&format!("compare {call}")).lines().nth(4).unwrap().starts_with("biases"));
}

#[test]
fn each_penalty_acts_on_its_own_numbers() {
    let folder = with_ratings(60, 60, |user, item, _| draw("user", user) + 0.5 * draw("item", item));
    let rmse = |flags: &str| {
        metric(&folder.json(&format!("{TRAIN} --test test.csv --epochs 30 --user-l2 9 {flags}")), "rmse")
    };
    let [both, items, users, none] = ["", "--user-bias-l2 99", "--item-bias-l2 99", "--no-biases"].map(rmse);
    assert!(
        both < 0.15 && (0.25..0.4).contains(&users) && (0.5..none).contains(&items),
        "{both} {users} {items} {none}"
    );
}

#[test]
fn what_cannot_be_predicted_is_named() {
    let folder = with_tastes();
    folder.write("dash.csv", "u,a,4;u,b,-;v,a,nan");
    folder.write("nan.csv", "u,a,4;u,b,3;v,a,nan");
    folder.write("same.csv", "u,a,4;u,b,4;v,a,4.0");
    folder.write("plain.csv", "u,a,4;u,b,3");
    folder.write("pairs.csv", "u,a;u,b");
    let calls: [(&str, i32, &[&str]); 14] = [
        ("dash.csv", 1, &["dash.csv", "line 2", "column 3", "\"-\""]),
        ("nan.csv", 1, &["line 3", "\"nan\""]),
        ("same.csv", 1, &["same.csv", "every rating is 4"]),
        ("pairs.csv", 1, &["pairs.csv", "--rating-column"]),
        ("plain.csv --model timesvdpp", 1, &["plain.csv", "--time-column"]),
        ("plain.csv --time-biases", 1, &["--time-column"]),
        ("plain.csv --model blend --parts mf,timesvdpp", 1, &["timesvdpp needs times"]),
        ("train.csv --test train.csv", 1, &["only pairs that the model has learnt from"]),
        ("train.csv --lr 1000", 1, &["diverged", "--lr"]),
        ("train.csv --model lightgcn", 2, &["leave out --task rating"]),
        ("train.csv --layers 2", 2, &["--layers"]),
        ("train.csv -k 5", 2, &["-k", "gnn evaluate"]),
        ("train.csv --no-biases --user-bias-l2 1", 2, &["--user-bias-l2", "--no-biases"]),
        ("train.csv --time-l2 1", 2, &["--time-biases"]),
    ];
    for (flags, status, words) in calls {
        folder.refuses(&format!("train --task rating {flags}"), status, words);
    }
    folder.refuses("train train.csv --model svdpp", 2, &["add --task rating"]);
    folder.refuses("tune train.csv --task rating --model mf", 2, &["ranking models"]);
}

#[test]
fn times_and_ratings_that_would_spoil_the_result_are_pointed_out() {
    let folder = with_tastes();
    folder.write("bare.csv", "u0,new,9;u1,new,2");
    folder.write("gap.csv", "user,item,rating,time;u0,new,3,2022-02-01;u1,new,2,");
    let call = format!("{TRAIN} --model bayesian-fm --epochs 2 -q");
    for call in [format!("{call} --test bare.csv"), "evaluate m.gnn bare.csv -q".into()] {
        let warnings = folder.run(&call).1;
        assert!(
            warnings.contains("bare.csv has no times") && warnings.contains("1 rating outside"),
            "{warnings}"
        );
    }
    folder.refuses(&format!("{TRAIN} --model bayesian-fm --valid bare.csv"), 1, &["bare.csv", "time column"]);
    folder.refuses("predict m.gnn gap.csv", 1, &["gap.csv", "line 3"]);
    folder.write(
        "train.csv",
        &(String::from_utf8(folder.read("train.csv")).unwrap() + "u0,odd,9999,1641600000"),
    );
    folder.refuses(&call.replace(" -q", ""), 1, &["9999 lies far from all others"]);
}

/// Each user rates on a single day, so nothing tells that day from the user.
#[test]
fn a_time_model_is_as_good_as_a_static_one_on_other_days() {
    let folder = with_tastes();
    let text = String::from_utf8(folder.read("train.csv")).unwrap();
    let on_own_day = |line: &str| {
        let user: usize = line[1..line.find(',').unwrap()].parse().unwrap();
        format!("{},{};", line.rsplit_once(',').unwrap().0, START + (200 + user) * DAY)
    };
    folder.write("train.csv", &String::from_iter(text.lines().skip(1).map(on_own_day)));
    let [fixed, moving] = ["svdpp", "timesvdpp"]
        .map(|model| metric(&folder.json(&format!("{TRAIN} --test test.csv --model {model}")), "rmse"));
    assert!(moving < fixed + 0.02, "{fixed}, {moving}");
}
