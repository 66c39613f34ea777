//! A job as JSON.

use gnn::data::{Shares, SplitMethod};
use gnn::{Dataset, Job, Protocol, Seed, Settings};
use serde_json::{from_value, json, to_value};

#[test]
fn a_description_gives_the_model_of_the_same_job_in_rust() {
    let description = json!({
        "model": "mf",
        "settings": { "dim": 8, "loss": "bpr" },
        "epochs": 2,
        "seed": 7,
        "split": "leave-last",
        "keep_tested": true,
        "newest": false,
        "protocol": { "k": [5, 10] },
    });
    let built = Job::new("mf").unwrap().settings(Settings::default().dim(8).loss(gnn::pipeline::Loss::Bpr));
    let built = built.epochs(2).seed(Seed::new(7)).split(SplitMethod::LeaveLast, Shares::default());
    let built = built.keep_tested(true).newest(false).protocol(Protocol::default().cutoffs([5, 10]));
    let jobs = [from_value(description).unwrap(), from_value(to_value(&built).unwrap()).unwrap(), built];

    let folder = tempfile::tempdir().unwrap();
    let [described, restored, built] = jobs.map(|job: Job| {
        let (model, report) = job.run("@shop", &mut ()).unwrap();
        model.save(folder.path().join("model.gnn")).unwrap();
        (std::fs::read(folder.path().join("model.gnn")).unwrap(), report.metrics.get("recall@5").unwrap())
    });
    assert!(described == built);
    assert!(restored == built);
}

#[test]
fn every_option_survives_and_an_empty_description_is_the_default_job() {
    let full = json!({
        "task": "rating", "model": "svdpp", "settings": { "l2": 0.1 }, "epochs": 3, "seed": 9, "backend": "flex",
        "split": "time", "shares": "70,20,10", "split_pairs": true, "keep_tested": true, "repeat": false, "newest": false,
        "index": false, "runs": 1, "folds": null, "checkpoint": null, "resume": false,
        "protocol": { "k": [3], "half_life": 5.0, "negatives": [100, 4], "repeat": false },
    });
    assert_eq!(to_value(from_value::<Job>(full.clone()).unwrap()).unwrap(), full);
    let default = to_value(Job::default()).unwrap();
    assert_eq!(to_value(from_value::<Job>(json!({})).unwrap()).unwrap(), default);
}

#[test]
fn a_wrong_description_and_a_job_that_holds_rows_are_refused() {
    for (description, cause) in [
        (json!({ "epoch": 3 }), "unknown field `epoch`"),
        (json!({ "model": "svdpp" }), "predicts ratings"),
        (json!({ "settings": { "dims": 3 } }), "`dims` is not a setting"),
        (json!({ "protocol": { "k": [] } }), "`k` must be at least 1"),
    ] {
        let message = from_value::<Job>(description).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let with_rows = Job::new("mf").unwrap().test(Dataset::from_pairs([("ann", "pen")]).unwrap());
    assert!(to_value(with_rows).unwrap_err().to_string().contains("Inputs"));
}

#[test]
fn a_wrong_setting_is_named_in_a_field() {
    let job = |model| Job::new(model).unwrap();
    for (job, wanted) in [
        (job("lightgcn").epochs(0), "epochs"),
        (job("lightgcn").settings(Settings::default().dim(0)), "dim"),
        (job("popular").settings(Settings::default().hard_share(0.5)), "hard_share"),
        (job("als").settings(Settings::default().l2(-1.0)), "l2"),
    ] {
        let error = job.check().unwrap_err();
        assert!(error.to_string().starts_with(&format!("`{wanted}` ")), "{error}");
        assert!(matches!(error, gnn::Error::Setting { name, .. } if name == wanted));
    }
}
