//! `compare` and `tune`.

use serde_json::Value;

use crate::folder::Folder;
use crate::networks::metric;

#[test]
fn a_comparison_gives_each_model_the_figures_of_its_own_run() {
    let folder = Folder::with_shop();
    let report =
        folder.json("compare shop.csv --every-row --models mf,itemknn,popular --dim 8 --epochs 3 -k 10");
    for (model, flags) in [("mf", "--dim 8 --epochs 3"), ("popular", "")] {
        let alone = folder.json(&format!("train shop.csv --every-row -k 10 --model {model} {flags}"));
        assert_eq!(report["models"][model]["metrics"], alone["metrics"], "{model}");
    }
    let models = Vec::from_iter(report["models"].as_object().unwrap().values());
    let best = models.iter().map(|model| metric(model, "recall@10")).fold(0.0, f64::max);
    for model in models {
        let (recall, number) = (metric(model, "recall@10"), |value: &Value| value.as_f64().unwrap());
        assert!(
            (number(&model["behind"]) - (best - recall)).abs() < 1e-9
                && number(&model["seconds"]["train"]) > 0.0
        );
        assert!((0.01..0.1).contains(&number(&model["intervals"]["recall@10"])), "{model}");
        let groups = model["by_activity"].as_array().unwrap().iter();
        let total: f64 = groups.map(|group| number(&group["count"]) * number(&group["recall"])).sum();
        assert!((total / number(&report["held_out"]["users"]) - recall).abs() < 0.01, "{model}");
    }
    let popular = report["models"]["popular"]["by_popularity"].as_array().unwrap();
    assert!(popular[0]["recall"] == 0.0 && popular[popular.len() - 1]["recall"] == 1.0, "{popular:?}");
    assert_eq!(report["models"]["mf"]["bytes"], 4 * (8 * 320 + 120));

    let text = folder.text("compare shop.csv --models popular,itemknn");
    assert!(
        text.lines().nth(1).unwrap().starts_with("itemknn") && text.contains("by the item's rows"),
        "{text}"
    );
    folder.refuses("compare shop.csv --models als,popular --layers 2", 2, &["--layers", "none"]);
}

#[test]
fn a_comparison_outlives_a_failing_model_and_can_be_resumed() {
    let folder = Folder::with_shop();
    let report =
        folder.json("compare shop.csv --models mf,popular --loss bpr --lr 100 --epochs 9 --items items.csv");
    assert!(
        report["failed"]["mf"].as_str().unwrap().contains("--lr") && report["models"]["popular"].is_object(),
        "{report}"
    );

    let call = "compare shop.csv --dim 8 --checkpoint state --models popular,mf";
    folder.text(&format!("{call} --epochs 2"));
    folder.refuses(
        "compare shop.csv --dim 8 --checkpoint state --models mf --epochs 1 --resume",
        1,
        &["past --epochs"],
    );
    let [resumed, whole] =
        ["--resume", ""].map(|flag| folder.json(&format!("{call},lightgcn --epochs 4 {flag}")));
    assert_eq!(resumed["models"]["mf"]["metrics"], whole["models"]["mf"]["metrics"]);
}

fn scores(tuning: &Value) -> Vec<(&Value, &Value)> {
    tuning["trials"].as_array().unwrap().iter().map(|trial| (&trial["settings"], &trial["scores"])).collect()
}

#[test]
fn a_resumed_search_equals_a_whole_one_and_its_result_is_a_config() {
    let folder = Folder::with_shop();
    for flags in ["--model mf --dim 8", "--model als", "--model chebycf"] {
        let whole = folder.json(&format!("tune shop.csv {flags} --trials 8 --out best.toml"));
        folder.text(&format!("tune shop.csv {flags} --trials 3 --checkpoint state"));
        let resumed = folder.json(&format!("tune shop.csv {flags} --trials 8 --checkpoint state --resume"));
        assert!(scores(&whole).len() == 8 && scores(&whole) == scores(&resumed), "{whole}\n{resumed}");

        let trained = folder.json("train shop.csv --config best.toml");
        assert_eq!(trained["model"], whole["model"]);
        for (name, value) in
            whole["settings"].as_object().unwrap().iter().filter(|(_, value)| value.is_number())
        {
            assert_eq!(trained["settings"][name].as_f64(), value.as_f64(), "{name}");
        }
    }
    folder.refuses("tune shop.csv --model gfcf --checkpoint state --resume", 1, &["state", "other options"]);
    folder.refuses("tune shop.csv --checkpoint items.csv", 1, &["items.csv"]);
    folder.refuses("tune shop.csv --model popular", 2, &["no setting"]);
}

#[test]
fn a_search_starts_from_the_choices_and_the_validation_rows_of_a_plain_run() {
    let folder = Folder::with_shop();
    for (flags, name) in [("--model itemknn", "neighbors"), ("--model mf --dim 8", "temperature")] {
        let [tuned, plain] =
            ["tune --trials 1", "train"].map(|command| folder.json(&format!("{command} shop.csv {flags}")));
        assert_eq!(tuned["settings"][name], plain["settings"][name]);
        for trial in plain["validation"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|trial| trial[name] == plain["settings"][name])
        {
            assert_eq!(trial["scores"][0], tuned["trials"][0]["scores"][0]);
        }
    }
}

#[test]
fn a_search_has_a_result_on_any_budget_and_goes_on_with_more() {
    let folder = Folder::with_shop();
    let call = "tune shop.csv --dim 8 --checkpoint state --out best.toml";
    let hurried = folder.json(&format!("{call} --budget 1ns"));
    assert_eq!(Vec::from_iter(scores(&hurried).iter().map(|trial| trial.1.as_array().unwrap().len())), [1]);
    assert_eq!(scores(&folder.json(&format!("{call} --trials 2 --resume"))).len(), 2);
    assert_eq!(
        folder.json("compare shop.csv --config best.toml")["models"]["lightgcn"]["settings"]["dim"],
        8
    );
}
