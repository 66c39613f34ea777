//! Every backend compiled in, through the program.

use gnn_pipeline::Backend;

use crate::folder::Folder;
use crate::networks::metric;

#[test]
fn the_version_lists_the_backends() {
    let version = Folder::new().text("--version");
    assert!(Backend::ALL.iter().all(|backend| version.contains(&backend.to_string())), "{version}");
    assert_eq!(version.contains("wgpu"), cfg!(feature = "wgpu"));
}

#[test]
fn a_whole_job_reaches_the_same_quality_and_its_model_opens_anywhere() {
    let folder = Folder::with_shop();
    folder.text("datasets generate --users 200 --items 120 --interactions 2000 --out test.csv");
    let job = "train shop.csv --test test.csv --dim 16 --temperature 0.3";
    let recall = |report: &serde_json::Value| report["metrics"]["recall@20"].as_f64().unwrap();
    let on_flex = recall(&folder.json(job));
    for backend in Backend::ALL {
        let report = folder.json(&format!("{job} --backend {backend} --out m.gnn"));
        assert!((recall(&report) - on_flex).abs() < 0.005, "{backend}: {report}, flex {on_flex}");
        assert_eq!(report["adapter"]["name"].is_string(), backend.to_string() == "wgpu");
        for other in Backend::ALL {
            assert_eq!(
                recall(&folder.json(&format!("evaluate m.gnn test.csv --backend {other}"))),
                recall(&report)
            );
        }
    }
}

#[cfg(feature = "wgpu")]
#[test]
fn a_whole_job_leaves_its_embeddings_on_the_device_until_they_are_saved() {
    let folder = Folder::with_shop();
    let job = gnn_pipeline::Job::new("lightgcn")
        .unwrap()
        .settings(gnn_pipeline::Settings::default().dim(8).temperature(0.3));
    let (model, _) = job.backend(Backend::Wgpu).run(folder.path("shop.csv"), &mut ()).unwrap();
    let tables = model.trained().scorer.recommender().as_dot_product().unwrap();
    let is_there = || tables.item_vectors().device_memory().unwrap().0.rank(tables, None, &[], 1).is_some();
    assert!(is_there());
    model.save(folder.path("m.gnn")).unwrap();
    assert!(!is_there());
}

#[test]
fn a_checkpoint_goes_on_on_another_backend() {
    let folder = Folder::with_shop();
    let job = "train shop.csv --split random --dim 16 --checkpoint state";
    let rank_score =
        |flags: &str| folder.json(&format!("{job} {flags}"))["metrics"]["rank_score"].as_f64().unwrap();
    let expected = rank_score("--epochs 3");
    for (epochs, backend) in (1..=3).zip(Backend::ALL.iter().rev().cycle()) {
        let resume = if epochs > 1 { "--resume" } else { "" };
        let found = rank_score(&format!("--epochs {epochs} --backend {backend} {resume}"));
        assert_eq!((found - expected).abs() < 0.001, epochs == 3, "{backend}: {found}, not {expected}");
    }
}

#[cfg(all(feature = "wgpu", target_os = "linux"))]
#[test]
fn the_adapter_is_named_and_its_absence_is_one_line() {
    let folder = Folder::with_shop();
    let call = "train shop.csv --epochs 1 --dim 4 --backend wgpu";
    assert!(folder.run(call).1.starts_with("wgpu: "));

    // These hide the Vulkan and OpenGL drivers.
    let hidden = ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"]
        .map(|name| (name, "none.json"));
    let output = folder.command(call).envs(hidden).output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.lines().last().unwrap().starts_with("error: wgpu found no usable adapter"), "{message}");
}

#[test]
fn networks_learn_alike_and_their_files_open_anywhere() {
    let folder = Folder::planted();
    folder.plant_graphs();
    let nodes = "classify a/edges.csv --features a/features.csv --labels a/labels.csv";
    let jobs = [
        (
            format!("{nodes} --model gat --epochs 12 --lr 0.05 --dropout 0.1 --no-baseline --save m"),
            "accuracy",
        ),
        ("link a/edges.csv --model sage --epochs 10 --batch 512 -k 0".into(), "auc"),
        ("classify-graphs set --folds 2 --epochs 1 --layers 1 --readout max".into(), "accuracy"),
    ];
    for (job, name) in jobs {
        let on_flex = metric(&folder.json(&job), name);
        for backend in Backend::ALL {
            let found = metric(&folder.json(&format!("{job} --backend {backend}")), name);
            assert!((found - on_flex).abs() < 0.03, "{job}: {found} on {backend}, {on_flex} on flex");
        }
    }
    let loaded = |backend| metric(&folder.json(&format!("{nodes} --load m --backend {backend}")), "accuracy");
    let accuracies = Vec::from_iter(Backend::ALL.iter().map(loaded));
    assert!(
        accuracies.iter().all(|found| *found > 0.5 && (found - accuracies[0]).abs() < 0.01),
        "{accuracies:?}"
    );
}

#[test]
fn gcmc_and_the_models_of_typed_graphs_learn_alike() {
    let folder = Folder::with_shop();
    let typed = [
        "disenhan --aspects 2 --iterations 2",
        "han --heads 2",
        "sage",
        "magnn --heads 2",
        "neuacf --hidden 8",
        "fmg --rank 4",
        "gcmc",
    ]
    .map(|model| (format!("--items items.csv --epochs 1 --model {model}"), "rank_score"));
    for (flags, name) in typed.into_iter().chain([("--task rating --epochs 10 --model gcmc".into(), "rmse")])
    {
        let figure = |backend| {
            metric(
                &folder.json(&format!("train shop.csv --split random --dim 8 {flags} --backend {backend}")),
                name,
            )
        };
        let figures = Vec::from_iter(Backend::ALL.iter().map(figure));
        assert!(
            figures.iter().all(|found| *found > 0.0 && (found - figures[0]).abs() < 0.005),
            "{flags}: {figures:?}"
        );
    }
}
