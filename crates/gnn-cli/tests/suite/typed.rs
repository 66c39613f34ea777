//! Relations, the models that learn from them, and explanations.

use gnn_graph::Seed;
use serde_json::Value;

use crate::folder::Folder;
use crate::networks::metric;

const RELATIONS: &str = "--relation item:brand:brand=brands.csv --relation item:colour:colour=colours.csv";
pub const OF_META_PATHS: [&str; 5] = ["magnn", "neuacf", "mcrec", "fmg", "gcmc"];
/// With all items as candidates, it is MCRec's network that ranks, and not its cheap model.
const RANKING_ALL: [&str; 5] = ["magnn", "neuacf", "mcrec --candidates 2000", "fmg", "gcmc"];
const BRANDS: usize = 12;
const ITEMS: usize = 1200;

/// Synthetic: each user buys five items of one brand, and colours mean nothing. Most items have a single buyer, so the
/// interactions say little. The last items, one of each brand, have none.
fn with_brands() -> Folder {
    let draw = |name: &str, at: usize, count: usize| {
        (Seed::new(1).named(name).at(at as u64).value() % count as u64) as usize
    };
    let purchases = |numbers: std::ops::Range<usize>| {
        let row = |user: usize, number: usize| {
            format!("u{user},i{};", draw("item", user * 5 + number, ITEMS / BRANDS) * BRANDS + user % BRANDS)
        };
        String::from_iter((0..360).flat_map(|user| numbers.clone().map(move |number| row(user, number))))
    };
    let of_items = |value: &dyn Fn(usize) -> String| {
        String::from_iter((0..ITEMS + BRANDS).map(|item| format!("i{item},{};", value(item))))
    };
    let (brand, colour) =
        (|item| format!("b{}", item % BRANDS), |item| format!("c{}", draw("colour", item, 9)));
    let folder = Folder::new();
    folder.write("train.csv", &purchases(0..4));
    folder.write("test.csv", &purchases(4..5));
    folder.write("brands.csv", &of_items(&brand));
    folder.write("colours.csv", &of_items(&colour));
    let mut shuffled = Vec::from_iter(0..ITEMS + BRANDS);
    shuffled.sort_by_key(|&item| draw("shuffle", item, usize::MAX));
    folder.write("shuffled.csv", &of_items(&|item| brand(shuffled[item])));
    let row = |item| format!("Thing {item},{},{}", brand(item), colour(item));
    folder.write("items.csv", &format!("item,title,brand,colour;{}", of_items(&row)));
    folder
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn sum(parts: &Value, of: impl Fn(&Value) -> &Value) -> f64 {
    parts.as_array().unwrap().iter().map(|part| number(of(part))).sum()
}

#[test]
fn where_one_relation_drives_the_choices_disenhan_beats_mf_and_names_it() {
    let folder = with_brands();
    let call = "train.csv --test test.csv -k 100";
    let plain = metric(&folder.json(&format!("train {call} --model mf")), "recall@100");
    let report = folder.json(&format!("train {call} --model disenhan --items items.csv --out m.gnn"));
    let typed = metric(&report, "recall@100");
    assert!(typed > 0.85 && typed > plain + 0.3, "{typed} and {plain}");

    let mut named = 0;
    for user in 0..20 {
        let [items, scores] =
            [2, 3].map(|column| folder.column(&format!("recommend m.gnn --user u{user}"), column));
        let why = folder.json(&format!("explain m.gnn --user u{user} --item {} -k 999", items[0]));
        let (score, bias) = (number(&why["score"]), number(&why["bias"]));
        let is_score = |total: f64| (total - score).abs() < 1e-4;
        assert!(is_score(scores[0].parse().unwrap()) && is_score(sum(&why["aspects"], |part| part) + bias));
        for side in [&why["user"], &why["item"]] {
            let relations = sum(&side["relations"], |relation| &relation["part"]);
            assert!(is_score(number(&side["usual"]) + number(&side["own"]) + relations + bias), "{why}");
            for relation in side["relations"].as_array().unwrap().iter().filter(|part| part["count"] != 0) {
                let neighbours = sum(&relation["neighbors"], |neighbour| &neighbour["part"]);
                assert!((neighbours - number(&relation["part"])).abs() < 1e-4, "{relation}");
                assert!((sum(&relation["weights"], |weight| weight) - 1.0).abs() < 1e-4, "{relation}");
            }
        }
        let first = &why["item"]["relations"][0];
        named += usize::from(
            first["relation"] == "brand" && first["neighbors"][0]["id"] == format!("b{}", user % BRANDS),
        );
    }
    assert!(named >= 18, "{named} of 20");
    let text = folder.text("explain m.gnn --user u0 --item i1200");
    assert!(
        text.contains("i1200 (Thing 1200)") && text.contains("users (0)") && text.contains(" b0"),
        "{text}"
    );
}

#[test]
fn where_one_relation_drives_the_choices_each_model_beats_itself_with_that_one_shuffled() {
    let folder = with_brands();
    for model in RANKING_ALL {
        let [real, shuffled] =
            [RELATIONS.into(), RELATIONS.replace("brands.csv", "shuffled.csv")].map(|relations| {
                let call = format!("train train.csv --test test.csv -k 100 --model {model} {relations}");
                metric(&folder.json(&call), "recall@100")
            });
        assert!(real > 0.7 && real > shuffled + 0.25, "{model}: {real} and {shuffled}");
    }
}

/// Its cheap model is the same in both runs.
#[test]
fn mcrec_learns_from_the_instances_of_its_paths() {
    let folder = with_brands();
    let call = "train train.csv --test test.csv -k 100 --model mcrec --candidates 2000 --epochs 8";
    let [brand, colour] = ["brand", "colour"].map(|relation| {
        metric(
            &folder.json(&format!("{call} {RELATIONS} --meta-paths user-item-{relation}-item")),
            "recall@100",
        )
    });
    assert!(brand > colour + 0.3, "{brand} and {colour}");
}

#[test]
fn islands_of_one_row_do_not_take_fmgs_factors() {
    let folder = Folder::with_groups(240, 8);
    let islands = String::from_iter((0..200).map(|at| format!("lone{at},rare{at};")));
    folder.write("train.csv", &(String::from_utf8(folder.read("train.csv")).unwrap() + &islands));
    let recall =
        metric(&folder.json("train train.csv --test test.csv -k 2 --model fmg --rank 8"), "recall@2");
    assert!(recall > 0.9, "{recall}");
}

#[test]
fn one_list_of_meta_paths_serves_a_whole_comparison() {
    let folder = with_brands();
    let recalls = |paths: &str| {
        let call = format!(
            "compare train.csv --test test.csv -k 100 --epochs 8 --dim 16 {RELATIONS} --meta-paths {paths}"
        );
        let report = folder.json(&format!("{call} --models magnn,mcrec,fmg"));
        ["magnn", "fmg"].map(|model| metric(&report["models"][model], "recall@100"))
    };
    let by_brand = recalls("item-brand-item,user-item-brand-item,user-item-brand+colour-item");
    let by_colour = recalls("item-colour-item,user-item-colour-item");
    assert!(
        by_brand[0] > by_colour[0] + 0.3 && by_brand[1] > by_colour[1] + 0.3,
        "{by_brand:?}, {by_colour:?}"
    );
}

#[test]
fn an_item_with_attributes_and_no_interaction_goes_to_those_who_like_them() {
    let folder = with_brands();
    folder.write("new.txt", &String::from_iter((ITEMS..ITEMS + BRANDS).map(|item| format!("i{item};"))));
    for model in ["disenhan", "han", "sage", "lightgcn"].into_iter().chain(RANKING_ALL) {
        // With four rows to a user, the factors of `user-item` let FMG learn them by heart.
        let paths =
            if model == "fmg" { "--meta-paths user-item-brand-item,user-item-colour-item" } else { "" };
        folder.text(&format!(
            "train train.csv --test test.csv {paths} --epochs 20 --model {model} {RELATIONS} --out m.gnn"
        ));
        let best = folder.column("recommend m.gnn --all --allow new.txt -k 1", 2);
        let right = (0..).zip(&best).filter(|(user, item)| **item == format!("i{}", ITEMS + user % BRANDS));
        assert!(right.count() > 320, "{model}: {best:?}");
    }
}

#[test]
fn columns_and_files_give_the_same_model_at_any_thread_count() {
    let folder = with_brands();
    for model in ["disenhan --aspects 4,2", "han", "sage", "lightgcn"].into_iter().chain(OF_META_PATHS) {
        let lists = |flags: &str| {
            folder.text(&format!("train train.csv --epochs 2 --dim 16 --model {model} --out m.gnn {flags}"));
            folder.text("recommend m.gnn --all -k 2")
        };
        let of_files = lists(&format!("{RELATIONS} --threads 1"));
        assert!(of_files == lists("--items items.csv --attributes brand,colour --threads 5"), "{model}");
        assert!(of_files != lists("--items items.csv --attributes brand"), "{model}");
    }
}

#[test]
fn a_typed_run_resumes_exactly_and_only_with_its_relations() {
    let folder = with_brands();
    let call = |model| format!("train train.csv --test test.csv --model {model} --dim 10 {RELATIONS}");
    for call in OF_META_PATHS.into_iter().chain(["disenhan"]).map(call) {
        folder.text(&format!("{call} --epochs 3 --out whole.gnn"));
        folder.text(&format!("{call} --epochs 1 --checkpoint state"));
        folder.text(&format!("{call} --epochs 3 --checkpoint state --resume --out resumed.gnn"));
        assert!(folder.read("whole.gnn") == folder.read("resumed.gnn"), "{call}");
    }
    let call = call("disenhan");
    folder.write("colours.csv", "i0,red;i12,red");
    folder.refuses(&format!("{call} --epochs 4 --checkpoint state --resume"), 1, &["checkpoint"]);
}

#[test]
fn a_comparison_judges_all_models_on_the_same_rows() {
    let folder = with_brands();
    let call =
        format!("compare train.csv --test test.csv -k 100 --models lightgcn-plain,lightgcn {RELATIONS}");
    let report = folder.json(&call);
    let [plain, typed] = ["lightgcn-plain", "lightgcn"].map(|model| &report["models"][model]);
    let counts = |model: &Value| {
        Vec::from_iter(model["by_popularity"].as_array().unwrap().iter().map(|group| group["count"].clone()))
    };
    assert_eq!(counts(plain), counts(typed));
    let [plain, typed] = [plain, typed].map(|model| &model["by_popularity"][0]);
    assert!(plain["to"] == 0 && plain["recall"] == 0.0 && number(&typed["recall"]) > 0.5, "{report}");
}

/// The graph of this meta-path would have ten billion edges.
#[test]
fn one_huge_category_and_nodes_without_neighbours_are_no_obstacle() {
    let folder = Folder::with_groups(30, 3);
    folder.write("kinds.csv", &String::from_iter((0..100_000).map(|item| format!("i{item},thing;"))));
    folder.write("friends.csv", "u0,u1;u2,u2;u3,stranger");
    let relations = "--relation item:kind:kind=kinds.csv --relation user:friend:user=friends.csv";
    for model in
        ["han --heads 1", "disenhan --aspects 2", "magnn --heads 1 --fanouts 2", "mcrec", "fmg --rank 2"]
    {
        folder.text(&format!(
            "train train.csv --test test.csv --epochs 1 --dim 4 --out m.gnn {relations} --model {model}"
        ));
        let scores = folder.column("recommend m.gnn --all -k 1", 3);
        assert!(scores.len() == 30 && scores.iter().all(|score| score.parse::<f32>().unwrap().is_finite()));
    }
}

#[test]
fn relations_that_cannot_be_used_are_named() {
    let folder = with_brands();
    folder.write("other.csv", "x1,b0;x2,b1");
    folder.text("train train.csv --model popular --out m.gnn");
    let calls: [(&str, i32, &[&str]); 16] = [
        (
            "disenhan --relation item:brand:brand=other.csv",
            1,
            &["other.csv", "none of the item ids", "\"x1\""],
        ),
        ("disenhan --relation brand:makes:item=brands.csv", 1, &["brands.csv", "wrong order"]),
        (
            "sage --relation product:brand:brand=brands.csv",
            1,
            &["unknown types product and brand", "user, item"],
        ),
        ("mf --relation item:brand:brand=brands.csv", 2, &["--relation", "disenhan"]),
        ("han --items items.csv --meta-paths item-size-item", 2, &["\"size\"", "item:brand:brand"]),
        ("han --items items.csv --meta-paths item-brand", 2, &["come back to item"]),
        ("magnn --items items.csv --meta-paths user-item", 2, &["come back to user", "item:brand:brand"]),
        ("mcrec --meta-paths user-item", 2, &["has to predict"]),
        ("magnn --dim 7", 2, &["--dim", "even"]),
        (
            "neuacf --items items.csv --meta-paths item-brand-item-user-item",
            2,
            &["way it went", "item:brand:brand"],
        ),
        (
            "mcrec --items items.csv --meta-paths item-brand-item",
            2,
            &["from user to item", "item:brand:brand"],
        ),
        (
            "mcrec --items items.csv --meta-paths user-item-brand+colour-item",
            2,
            &["only fmg", "item:brand:brand"],
        ),
        (
            "fmg --items items.csv --meta-paths user-item,user-brand-item",
            2,
            &["user to \"brand\"", "item:brand:brand"],
        ),
        ("sage --items items.csv --attributes size", 1, &["\"size\"", "\"colour\""]),
        ("disenhan --aspects 7 --dim 100", 2, &["--aspects", "--dim"]),
        ("disenhan --aspects 10,5,2 --layers 2", 2, &["--aspects", "--layers"]),
    ];
    for (flags, status, words) in calls {
        folder.refuses(&format!("train train.csv --model {flags}"), status, words);
    }
    folder.refuses("compare train.csv --models han,mf --meta-paths item-size-item", 2, &["\"size\""]);
    let item = &folder.column("recommend m.gnn --user u0", 2)[0];
    folder.refuses(&format!("explain m.gnn --user u0 --item {item}"), 1, &["popular", "disenhan"]);
}

#[test]
fn doubtful_relations_get_a_warning() {
    let folder = with_brands();
    folder.write("friends.csv", "u0,u1;u2,u3");
    for (flags, words) in [
        ("--relation user:friend:usr=friends.csv", "did you mean user?"),
        ("--items items.csv --attributes title", "says little"),
    ] {
        let warnings = folder.run(&format!("train train.csv --epochs 1 --dim 4 -q {flags}")).1;
        assert!(warnings.contains(words), "{warnings}");
    }
}

/// Sampled items all have training rows, so one without any would stand out.
#[test]
fn a_new_item_is_a_miss_among_sampled_ones() {
    let folder = with_brands();
    folder
        .write("new.csv", &String::from_iter((0..BRANDS).map(|user| format!("u{user},i{};", ITEMS + user))));
    folder.text(&format!("train train.csv --epochs 5 --dim 16 {RELATIONS} --out m.gnn"));
    let recall =
        |flags: &str| metric(&folder.json(&format!("evaluate m.gnn new.csv -k 2000 {flags}")), "recall@2000");
    assert_eq!([recall(""), recall("--negatives 50")], [1.0, 0.0]);
}
