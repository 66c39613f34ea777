//! The page of one recommender.

use gnn_data::{SplitMethod, grouped};
use gnn_recommend::Model;
use gnn_report::{Figure, Lists, Page};

use super::conclusion::{self, Duel};
use super::lists::Lister;
use super::quality;
use super::{Drawn, inside, learning, maps, section, with_settings};
use crate::{Job, Report};

/// Of the users' activity.
const PERCENTILES: [usize; 3] = [20, 50, 90];

impl Job {
    /// A page of pictures of what [`run`](Self::run) gave for the data called `source`. Titles and attributes come from the
    /// model's catalogue. It shows no times, so the same results give the same bytes.
    pub fn page(&self, source: &str, model: &Model, report: &Report) -> Page {
        let (name, rows) = (&*report.model, model.interactions());
        let mut page = Page::new(format!("{name} on {source}")).series([name, &*report.baseline.model]);
        page = quality::headlines(page, &report.metrics)
            .fact("users", grouped(model.users().len()))
            .fact("items", grouped(model.items().len()))
            .fact("rows learnt from", grouped(rows.len()));
        if report.steps > 0 {
            page = page.fact("epochs", grouped(report.epochs as usize));
        }
        let duel = Duel::of_recommender(name, &report.standings, &report.details, report.held_out.users);
        page = conclude(page, report, duel.as_ref());
        page = quality::note_means(page, report.evaluations);
        page = section(page, "Quality", tested(report, duel.and_then(|duel| duel.winner())));
        page = section(
            page,
            "Learning",
            learning::of_training(name, &report.details.curves, model.rating_scale().is_some()),
        );
        page = page.section("Lists", [lists(model)]);
        page = section(page, "Vectors", [maps::of_items(model, model.catalogue(), self.seed)]);
        page = page.section("Layers", inside::figures(model, self.seed));
        with_settings(page, "", &report.settings).setting("seed", self.seed.value().to_string())
    }
}

fn conclude(page: Page, report: &Report, duel: Option<&Duel>) -> Page {
    let Report { model: name, standings, .. } = report;
    if report.evaluations == 0 {
        return page.conclusion(format!("{name} was not tested, so nothing here says how good it is."));
    }
    let mut rows = conclusion::test_rows(report.split, &report.details, standings, report.held_out);
    if report.evaluations > 1 {
        rows += &format!(" It is the first of {}.", report.evaluations);
    }
    let page = match duel {
        Some(duel) => duel.open(page, &rows),
        None if *name == report.baseline.model => {
            page.conclusion(format!("{name} is itself the baseline.")).conclusion(rows)
        }
        None => page.conclusion(format!(
            "{name} knows no user of the test, so it cannot be compared with a baseline."
        )),
    };
    let page =
        conclusion::elsewhere(page, name, standings, report.newest.as_ref().map(|newest| &newest.standings));
    conclusion::close(page, &report.metrics)
}

fn tested(report: &Report, winner: Option<&str>) -> Vec<Drawn> {
    let Some((metric, _)) = report.metrics.iter().next() else {
        let why = if report.interrupted {
            "the job was stopped before its test"
        } else {
            "no rows could be held out"
        };
        return vec![Err(format!("Quality: {why}."))];
    };
    let names = [&*report.model, &*report.baseline.model];
    let shown = if names[0] == names[1] { 1 } else { 2 };
    let deviations = report.std.as_ref().filter(|_| report.evaluations > 1);
    let columns = [(names[0], &report.metrics, deviations), (names[1], &report.baseline.metrics, None)];
    let baseline = match names[1] {
        _ if shown == 1 => "This model is itself the baseline.",
        "popular" => "The baseline gives everyone the most popular items; a model earns its keep by the gap.",
        "again" => "The baseline lists what each user has touched most often and most recently.",
        _ => "The baseline adds a user's and an item's bias to the mean rating.",
    };
    let mut figures = Vec::from(quality::beside(&columns[..shown], report.evaluations, baseline, winner));
    let breakdowns = names.into_iter().zip(report.details.breakdowns.iter().flatten()).take(shown);
    figures.extend(quality::breakdowns(metric, &Vec::from_iter(breakdowns)));
    match &report.newest {
        Some(newest) => figures.extend(quality::standings("On the newest rows", names[0], &newest.standings)),
        None if report.split == SplitMethod::Random => {}
        None => figures.extend(quality::standings("On later rows", names[0], &report.standings)),
    }
    figures.into_iter().map(Ok).collect()
}

fn lists(model: &Model) -> Figure {
    let lister = Lister { model, catalogue: model.catalogue() };
    let users = lister.typical(model.known_users().collect(), &PERCENTILES);
    let cases = users.iter().zip(lister.top(&users, model.repeats(), &[]));
    let lists =
        cases.fold(Lists::new(), |lists, (&user, top)| lister.history(lists, user).list("Recommended", top));
    let titles = if model.catalogue().is_some() {
        ""
    } else {
        " With --items FILE, titles stand in place of the ids."
    };
    let reading = format!(
        "A quiet, a middling and a busy user, chosen by activity alone, with the lists that the finished model gives them. Each list should \
         suit the history beside it.{titles}"
    );
    Figure::new("Sample lists", lists, reading)
}
