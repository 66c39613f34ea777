//! `--report`, from outside. The tests in `browser/` open the pages.

#[allow(dead_code)]
#[path = "suite/folder.rs"]
mod folder;

use folder::Folder;
use serde_json::Value;

struct Html(String);

impl Folder {
    /// The JSON of a call, and its report.
    #[track_caller]
    fn report(&self, call: &str) -> (Value, Html) {
        let json = self.json(&format!("{call} --report page.html"));
        (json, Html(String::from_utf8(self.read("page.html")).unwrap()))
    }
}

/// Each piece of `text` between the two.
fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

impl Html {
    fn titles(&self) -> Vec<&str> {
        between(&self.0, "<h3><bdi>", "</bdi>")
    }

    #[track_caller]
    fn figure(&self, title: &str) -> &str {
        let found = between(&self.0, &format!("<h3><bdi>{title}</bdi>"), "</figure>");
        found.first().unwrap_or_else(|| panic!("{title} is not among {:?}", self.titles()))
    }

    /// The values in the tips of a series' bars or dots.
    #[track_caller]
    fn values(&self, title: &str, series: &str) -> Vec<f64> {
        let tips = between(self.figure(title), "<title>", "</title>").into_iter();
        let own =
            tips.filter(|tip| [", ", ": "].iter().any(|next| tip.starts_with(&format!("{series}{next}"))));
        own.map(|tip| tip.rsplit(": ").next().unwrap().split(' ').next().unwrap().parse().unwrap()).collect()
    }

    /// The rows of a heat map.
    fn cells(&self, title: &str) -> Vec<Vec<f64>> {
        let number = |cell: &&str| cell.rsplit('>').next().unwrap().parse().unwrap();
        let rows = between(self.figure(title), "<th scope=\"row\">", "</tr>");
        rows.iter().map(|row| between(row, "<td", "</td>").iter().map(number).collect()).collect()
    }

    fn colourings(&self) -> Vec<&str> {
        let map = between(&self.0, r#"<div class="map">"#, "</figure>").first().copied().unwrap_or_default();
        between(map, "<label", "</bdi>").iter().map(|label| label.rsplit('>').next().unwrap()).collect()
    }

    fn conclusion(&self) -> Vec<&str> {
        between(between(&self.0, r#"<section class="conclusion""#, "</section>")[0], "<p>", "</p>")
    }

    fn bold_figures(&self) -> usize {
        self.0.matches(r#"<td class="best""#).count()
    }

    #[track_caller]
    fn defines(&self, metrics: &Value) {
        let terms = between(between(&self.0, r#"<dl class="terms">"#, "</dl>")[0], "<dt><bdi>", "<");
        assert!(metrics.as_object().unwrap().keys().all(|name| terms.contains(&&**name)), "{terms:?}");
    }

    fn lacks(&self, what: &str) -> bool {
        self.0.contains(&format!("<li>{what}: "))
    }
}

/// The numbers of an array or object, or those under `key` in each of its members.
fn numbers(all: &Value, key: Option<&str>) -> Vec<f64> {
    let members =
        all.as_array().into_iter().flatten().chain(all.as_object().into_iter().flat_map(|all| all.values()));
    members.map(|member| key.map_or(member, |key| &member[key]).as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_shown(shown: &[f64], expected: &[f64]) {
    let is_close = shown.iter().zip(expected).all(|(shown, expected)| (shown - expected).abs() < 6e-5);
    assert!(is_close && shown.len() == expected.len() && !shown.is_empty(), "{shown:?}, not {expected:?}");
}

fn without_times(mut value: Value) -> Value {
    if let Some(object) = value.as_object_mut() {
        object.shift_remove("seconds");
        object.values_mut().for_each(|member| *member = without_times(member.take()));
    }
    value
}

/// Writes every tenth row of the shop to `test.csv`, from the last one back so that its ids have other numbers, and the rest to
/// `train.csv`.
fn split_shop(folder: &Folder) {
    let shop = String::from_utf8(folder.read("shop.csv")).unwrap();
    let (header, rows) = shop.split_once('\n').unwrap();
    let (test, train): (Vec<_>, Vec<_>) =
        rows.lines().rev().enumerate().partition(|(at, _)| at.is_multiple_of(10));
    let [test, mut train] = [test, train].map(|rows| Vec::from_iter(rows.into_iter().map(|row| row.1)));
    train.reverse();
    folder.write("test.csv", &format!("{header};{}", test.join(";")));
    folder.write("train.csv", &format!("{header};{}", train.join(";")));
}

#[test]
fn a_report_changes_no_result_and_has_the_same_bytes_at_any_thread_count() {
    let folder = Folder::with_shop();
    for (call, writes) in [
        ("train shop.csv --items items.csv --epochs 3 --dim 8 --out result.gnn", "result.gnn"),
        ("train shop.csv --task rating --epochs 3 --dim 8 --out result.gnn", "result.gnn"),
        ("classify @karate --epochs 20 --shares 50,25,25 --save labels.gnn", "labels.gnn"),
        ("embed @karate --dim 8 --walks 2 --out result.tsv", "result.tsv"),
        ("compare shop.csv --models mf,popular --epochs 2 --dim 8", ""),
    ] {
        let written = || (!writes.is_empty()).then(|| folder.read(writes));
        let plain = (without_times(folder.json(call)), written());
        let [one, three] = [1, 3].map(|threads| {
            let (json, html) = folder.report(&format!("{call} --threads {threads}"));
            assert!((without_times(json), written()) == plain, "{call}");
            html.0
        });
        // Only a comparison shows times.
        assert!(one == three || writes.is_empty(), "{call}");
    }
}

#[test]
fn a_rankings_pictures_show_what_the_other_commands_print() {
    let folder = Folder::with_shop();
    split_shop(&folder);
    let call = "train train.csv --test test.csv --items items.csv --dim 8 --temperature 0.2 --out model.gnn";
    let (json, html) = folder.report(call);
    assert_shown(&html.values("Metrics beside baselines", "lightgcn"), &numbers(&json["metrics"], None));
    assert_shown(
        &html.values("Metrics beside baselines", "popular"),
        &numbers(&json["baseline"]["metrics"], None),
    );
    assert_shown(
        &html.values("Validation score", "temperature 0.2"),
        &numbers(&json["validation"][0]["scores"], None),
    );
    assert!(
        html.figure("Training loss").contains("final fit") && html.titles().contains(&"On the newest rows")
    );

    let tested = folder.json("evaluate model.gnn test.csv");
    assert_shown(
        &html.values("Rank histogram", "lightgcn"),
        &numbers(&tested["rank_histogram"], Some("count")),
    );
    for (title, key) in
        [("Quality by user activity", "by_activity"), ("Quality by item popularity", "by_popularity")]
    {
        assert_shown(&html.values(title, "lightgcn"), &numbers(&tested[key], Some("recall")));
    }

    let cases = between(html.figure("Sample lists"), "<h4><bdi>User ", "<h4>");
    assert_eq!(cases.len(), 3);
    for case in cases {
        let call = format!("recommend model.gnn -k 5 --user {}", case.split('<').next().unwrap());
        let shown = between(case.split("Recommended").nth(1).unwrap(), "<small><bdi>", "<");
        assert_eq!(shown, folder.column(&call, 2));
    }
    assert!(["brand", "category", "number of users"].iter().all(|name| html.colourings().contains(name)));
    let depths = html.values("Smoothness by depth of lightgcn", "items");
    assert!(depths.len() == 8 && depths[7] < depths[0], "{depths:?}");
}

#[test]
fn errors_by_activity_are_those_of_the_predictions() {
    let folder = Folder::new();
    // User u has 3 + 2u training rows, so each is a group.
    let rows = (0..4).flat_map(|user| {
        (0..3 + 2 * user).map(move |item| format!("u{user},i{item},{}", 1 + user * item % 5))
    });
    folder.write("train.csv", &format!("user,item,rating;{};other,new,3", Vec::from_iter(rows).join(";")));
    folder.write("test.csv", "user,item,rating;u3,new,1;u2,new,2;u1,new,4;u0,new,5");
    let (_, html) = folder.report("train train.csv --task rating --test test.csv --epochs 4 --out model.gnn");
    let predicted = folder.column("predict model.gnn test.csv", 2);
    let errors = predicted
        .iter()
        .zip([1.0, 2.0, 4.0, 5.0])
        .map(|(guess, truth)| (guess.parse::<f64>().unwrap() - truth).abs());
    assert_shown(&html.values("Quality by user activity", "mf"), &Vec::from_iter(errors.rev()));
    assert_eq!(html.values("Training loss", "final fit").len(), 4);
    assert!(html.figure("Sample lists").contains("predicted ") && !html.titles().contains(&"Rank histogram"));
}

#[test]
fn the_heat_map_has_the_mean_of_the_explanations_weights() {
    let folder = Folder::new();
    folder.write("rows.csv", "user,item;a,x;a,y;b,y;b,z;c,x");
    folder.write("brands.csv", "item,brand;x,one;y,one;z,two");
    let call =
        "train rows.csv --model disenhan --relation item:by:brand=brands.csv --dim 12 --aspects 3 --epochs 3";
    let (_, html) = folder.report(&format!("{call} --out model.gnn"));
    let reasons = [["a", "x"], ["b", "y"], ["c", "z"]]
        .map(|[user, item]| folder.json(&format!("explain model.gnn --user {user} --item {item}")));
    let rows = html.cells("Relations and aspects of disenhan");
    assert_eq!((rows.len(), rows[0].len(), html.colourings()[0]), (3, 3, "by"));
    for (row, (side, name)) in
        rows.iter().zip([("user", "interactions"), ("item", "~interactions"), ("item", "by")])
    {
        let all = reasons.iter().flat_map(|reason| reason[side]["relations"].as_array().unwrap());
        let own = Vec::from_iter(
            all.filter(|part| part["relation"] == name).map(|part| numbers(&part["weights"], None)),
        );
        for (aspect, shown) in row.iter().enumerate() {
            assert!(
                (shown - own.iter().map(|weights| weights[aspect] / 3.0).sum::<f64>()).abs() < 0.0051,
                "{name}"
            );
        }
    }
}

#[test]
fn a_comparison_shows_each_model() {
    let folder = Folder::with_shop();
    let (json, html) = folder.report(
        "compare shop.csv --models popular,ngcf,itemknn --epochs 2 --dim 8 --items items.csv --folds 2",
    );
    for model in ["popular", "ngcf", "itemknn"] {
        let own = &json["models"][model];
        assert_shown(&html.values("recall@20", model), &numbers(&own["metrics"], None)[..1]);
        assert_shown(
            &html.values("Quality by user activity", model),
            &numbers(&own["by_activity"], Some("recall")),
        );
        assert_eq!(html.figure("Sample lists").matches(&format!("<h5><bdi>{model}<")).count(), 2);
    }
    assert!(html.titles().ends_with(&["Map of the items, by ngcf", "Smoothness by depth of ngcf"]));
    assert!(html.0.contains("means of 2 tests") && html.lacks("Validation score"));

    let (json, html) =
        folder.report("compare shop.csv --task rating --models biases,mf --dim 4 --l2 0.1 --runs 2");
    assert_shown(&html.values("rmse", "mf"), &numbers(&json["models"]["mf"]["metrics"], None)[..1]);
    assert!(html.figure("Validation score").contains("<polyline"));
}

#[test]
fn a_classifiers_pictures_show_what_it_prints() {
    let folder = Folder::new();
    let (json, html) =
        folder.report("classify @karate --shares 50,25,25 --epochs 30 --layers 3 --smoothness");
    assert_shown(&html.values("Metrics beside baselines", "gcn"), &numbers(&json["metrics"], None));
    assert_shown(
        &html.values("Smoothness by depth", "all nodes"),
        &numbers(&json["smoothness"], Some("distance")),
    );
    let (losses, best) =
        (html.values("Loss", "validation"), json["best_epoch"].as_u64().unwrap() as usize - 1);
    assert!(json["epochs"] == losses.len() && losses.iter().all(|&loss| loss >= losses[best]));
    assert_shown(
        &html.values("Validation accuracy", "validation")[best..=best],
        &[json["validation"].as_f64().unwrap()],
    );
    // Before any learning, four labels cost about ln 4.
    assert!((html.values("Loss", "training")[0] - 4f64.ln()).abs() < 0.3);

    folder.text("classify @karate --labels @karate --epochs 3 --runs 2 --save model.gnn --report runs.html");
    let (json, html) = folder.report("classify @karate --labels @karate --load model.gnn");
    // Both factions have 17 members.
    let rows = html.cells("Confusions");
    assert!((rows[0][0].midpoint(rows[1][1]) - json["metrics"]["accuracy"].as_f64().unwrap()).abs() < 0.0051);
    assert!(
        html.lacks("Learning curves") && html.figure("Map of the nodes").matches("<circle").count() == 34
    );
    let (_, html) = folder.report("classify @karate --load model.gnn");
    assert!(html.lacks("Quality") && !html.colourings().contains(&"label"));
}

#[test]
fn an_embedding_is_probed_if_there_are_labels_and_sampled_if_it_is_large() {
    let folder = Folder::new();
    let (_, html) = folder.report("embed @karate --method netmf --dim 4 --labels @karate --out vectors.tsv");
    let probed = folder.json("probe vectors.tsv --labels @karate");
    assert_shown(&html.values("Metrics beside baselines", "netmf"), &numbers(&probed["metrics"], None));
    assert_eq!(html.colourings(), ["label", "k-means cluster", "number of neighbours"]);
    let [linked, random] =
        ["neighbours", "random pairs"].map(|series| html.values("Neighbours beside random pairs", series));
    assert!((linked.iter().sum::<f64>() - 1.0).abs() < 1e-3 && linked.last() > random.last());

    folder.write(
        "ring.csv",
        &Vec::from_iter((0..2100u32).map(|at| format!("u{},i{}", at / 2, at.div_ceil(2) % 1050))).join(";"),
    );
    let (_, html) = folder
        .report("embed ring.csv --bipartite --dim 4 --walks 1 --length 10 --whole mean --out vectors.tsv");
    let map = html.figure("Map of the nodes");
    assert!(map.matches("<circle").count() == 2000 && map.contains("A sample: 2,000 of the 2,100 nodes"));
    assert!(html.colourings() == ["type", "k-means cluster"] && html.lacks("Metrics beside a baseline"));
}

#[test]
fn a_report_opens_with_its_gap_to_the_baseline_and_defines_its_metrics() {
    let folder = Folder::with_shop();
    let (json, html) = folder.report("train shop.csv --model itemknn");
    let [gap, interval] =
        ["recall", "interval"].map(|key| json["known_users"]["lead"][key].as_f64().unwrap());
    let said = html.conclusion();
    assert!(
        gap > interval && said[0] == "itemknn beats the baseline, popular, by more than the noise.",
        "{said:?}"
    );
    assert!(
        said[1]
            .contains(&format!("{gap:.4} ± {interval:.4}. The test is on rows that were held out at random"))
    );
    assert!(said[2].contains("on the newest rows") && html.bold_figures() == 1, "{said:?}");
    html.defines(&json["metrics"]);

    let (json, html) = folder.report("train shop.csv --task rating --split leave-last --dim 4 --epochs 2");
    let [own, other] = [&json, &json["baseline"]].map(|model| model["metrics"]["rmse"].as_f64().unwrap());
    let said = html.conclusion()[1];
    assert!(said.contains(&format!("{own:.4} against {other:.4}")) && said.contains("last row"), "{said}");
    html.defines(&json["metrics"]);

    // Eight test nodes cannot tell much.
    let (json, html) = folder.report("classify @karate --shares 50,25,25 --epochs 5");
    assert!(html.conclusion()[0].starts_with("gcn is within the noise of") && html.bold_figures() == 0);
    html.defines(&json["metrics"]);
    assert!(
        folder.report("embed @karate --dim 4 --out vectors.tsv").1.conclusion()[0].contains("not tested")
    );
    assert_eq!(
        folder.report("train shop.csv --model popular").1.conclusion()[0],
        "popular is itself the baseline."
    );
}

#[test]
fn a_comparison_calls_no_model_best_within_the_noise() {
    let folder = Folder::with_shop();
    let mut outcomes = Vec::new();
    for models in ["itemknn,popular", "itemknn,ease,popular"] {
        let (json, html) = folder.report(&format!("compare shop.csv --split random --models {models}"));
        let is_level = |model: &&Value| model["behind"].as_f64() <= model["behind_interval"].as_f64();
        let is_clear = json["models"].as_object().unwrap().values().filter(is_level).count() == 1;
        assert_eq!(html.conclusion()[0].starts_with("No model is best"), !is_clear);
        assert_eq!((html.0.contains("<dt><bdi>best<"), html.bold_figures()), (is_clear, is_clear.into()));
        outcomes.push(is_clear);
    }
    assert_eq!(outcomes, [true, false]);
}

#[test]
fn what_a_job_lacks_is_named() {
    let folder = Folder::with_shop();
    let (_, html) = folder.report("train shop.csv --model popular --runs 2");
    assert!(html.lacks("Map") && html.lacks("Learning curves") && html.titles().contains(&"Rank histogram"));
    let (_, html) = folder.report(
        "train shop.csv --model blend --parts lightgcn,itemknn --dim 8 --temperature 0.2 --no-newest",
    );
    assert!(html.titles().contains(&"Validation score of lightgcn"));

    folder.write("tiny.csv", "user,item;a,x;b,y");
    let (_, html) = folder.report("train tiny.csv --epochs 1");
    assert!(html.lacks("Quality") && html.lacks("Map") && html.titles().contains(&"Sample lists"));
    folder.write("pair.csv", "source,target;a,b");
    assert!(folder.report("embed pair.csv --dim 2 --out vectors.tsv").1.lacks("Map"));
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_any_work() {
    let folder = Folder::new();
    folder.write("rows.html", "user,item;a,x;b,y");
    std::fs::create_dir(folder.path("folder.html")).unwrap();
    for command in ["train", "compare", "embed", "classify --labels @karate"] {
        // The data is missing, and is not what the error names.
        folder.refuses(
            &format!("{command} absent.csv --report nowhere/page.html"),
            1,
            &["nowhere/page.html", "folder"],
        );
        folder.refuses(&format!("{command} absent.csv --report folder.html"), 1, &["it is a folder"]);
        folder.refuses(&format!("{command} absent.csv --report page.pdf"), 2, &["must end in .html"]);
        folder.refuses(&format!("{command} rows.html --report rows.html"), 2, &["named twice"]);
    }
    folder.refuses("train rows.html --out page.html --report page.html", 2, &["named twice"]);
    folder.refuses("rank @karate --report page.html", 2, &["train, compare, embed and classify"]);
    folder.refuses("embed @karate --labels @karate", 2, &["--labels is for --report"]);
    folder.refuses("embed @karate --whole virtual-node --report page.html", 2, &["virtual node"]);
    folder.refuses(
        "embed rows.html --labels @karate --report page.html",
        1,
        &["none of its nodes is in the graph"],
    );

    folder.text("embed @karate --method netmf --dim 4 --report page.html");
    let earlier = folder.read("page.html");
    folder.refuses("train absent.csv --report page.html", 1, &["absent.csv"]);
    assert!(folder.read("page.html") == earlier);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 3);
}
