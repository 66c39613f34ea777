//! The page of several recommenders on one split.

use gnn_data::{ItemTable, grouped};
use gnn_graph::User;
use gnn_recommend::Model;
use gnn_report::{Bars, Figure, Lists, Page, Table};

use super::conclusion::{self, Duel};
use super::lists::{Line, Lister};
use super::quality::{self, Column};
use super::{inside, learning, maps, section};
use crate::comparison_row::Entry;
use crate::details::Details;
use crate::inputs::Loaded;
use crate::{Comparison, ComparisonRow, Error, Inputs, Job, Observer};

/// Of the users' activity.
const PERCENTILES: [usize; 2] = [30, 80];

/// What a page needs of each model. Only one whole model is kept.
#[derive(Default)]
pub(crate) struct Gallery<'a> {
    catalogue: Option<&'a ItemTable>,
    users: Vec<User>,
    /// In the order of the comparison's models.
    exhibits: Vec<Exhibit>,
    /// The best so far among those with vectors, or else the first, with its merit.
    best: Option<(f64, Model)>,
}

struct Exhibit {
    details: Details,
    /// For each of the users.
    lists: Vec<Vec<Line>>,
    inside: Vec<Figure>,
}

/// Higher is better.
fn merit(model: &ComparisonRow) -> f64 {
    model
        .metrics
        .iter()
        .next()
        .map_or(0.0, |(name, value)| if quality::is_error(name) { -value } else { value })
}

impl Gallery<'_> {
    pub fn add(&mut self, job: &Job, entry: &mut Entry) {
        let (model, tested) = entry.kept.take().expect("a gallery's entries keep their models");
        let lister = Lister { model: &model, catalogue: self.catalogue };
        if self.exhibits.is_empty() {
            let mut users = Vec::from_iter(tested.iter().map(|row| row.0));
            users.dedup();
            self.users = lister
                .typical(if users.is_empty() { model.known_users().collect() } else { users }, &PERCENTILES);
        }
        self.exhibits.push(Exhibit {
            details: std::mem::take(&mut entry.details),
            lists: lister.top(&self.users, job.repeat, &tested),
            inside: inside::figures(&model, job.seed),
        });
        let merit =
            if model.export_items(false).is_ok() { merit(&entry.contender) } else { f64::NEG_INFINITY };
        if self.best.as_ref().is_none_or(|best| merit > best.0) {
            self.best = Some((merit, model));
        }
    }
}

impl Job {
    /// The same as [`compare`](Self::compare), with a page of pictures. Titles and attributes come from `catalogue`, or else from
    /// the inputs.
    pub fn compare_with_page(
        &self,
        models: &[&str],
        inputs: impl Into<Inputs>,
        catalogue: Option<&ItemTable>,
        observer: &mut dyn Observer,
    ) -> Result<(Comparison, Page), Error> {
        let Loaded { job, data, catalogue: own, seconds, .. } =
            inputs.into().load(self, &self.contenders(models)?, observer)?;
        let title = format!("Models compared on {}", data.summary().source());
        let sizes = [
            ("users", data.users().len()),
            ("items", data.items().len()),
            ("rows", data.interactions().len()),
        ];
        let mut gallery = Gallery { catalogue: catalogue.or(own.as_ref()), ..Gallery::default() };
        let comparison = job.compare_into(models, data, seconds, observer, Some(&mut gallery))?;

        let mut ranked = Vec::from_iter(comparison.models.iter().zip(&gallery.exhibits));
        ranked.sort_by(|one, other| merit(other.0).total_cmp(&merit(one.0)));
        let (first, of_ratings) = (ranked[0].0, self.kind.predicts_ratings());
        let rows = Vec::from_iter(ranked.iter().map(|model| model.0));
        let leaders = leaders(&rows, comparison.held_out.users);
        let winner = Some(leaders[0]).filter(|_| leaders.len() == 1 && rows.len() > 1);
        let mut page = Page::new(title).series(rows.iter().map(|row| &row.model));
        page = conclude(page, &comparison, (first, &ranked[0].1.details), &leaders);
        page = match winner {
            Some(winner) => page.fact("best", winner),
            None => page.fact("figures of", &first.model),
        };
        page = quality::headlines(page, &first.metrics);
        page = sizes.into_iter().fold(page, |page, (name, count)| page.fact(name, grouped(count)));
        let tests = self.runs.unwrap_or(1) * self.folds.unwrap_or(1);
        if tests > 1 {
            page = page.note(format!(
                "Metrics are means of {tests} tests, and times are sums; all else shows the first."
            ));
        }

        let mut figures = metrics(&rows, tests, winner);
        let breakdowns = ranked
            .iter()
            .filter_map(|(model, own)| Some((&*model.model, &own.details.breakdowns.as_ref()?[0])));
        figures.extend(quality::breakdowns(quality::names(&first.metrics)[0], &Vec::from_iter(breakdowns)));
        page = page.section("Quality", figures);
        let curves = Vec::from_iter(ranked.iter().map(|(model, own)| (&*model.model, &own.details.curves)));
        page = section(page, "Learning", learning::of_comparison(&curves, of_ratings));
        if let Some((merit, best)) = &gallery.best {
            page = page.section(
                "Lists",
                [lists(&Lister { model: best, catalogue: gallery.catalogue }, &gallery.users, &ranked)],
            );
            let map = maps::of_items(best, gallery.catalogue, self.seed);
            page = section(
                page,
                "Vectors",
                [if merit.is_finite() { map } else { Err("Map: none of the models has vectors.".into()) }],
            );
        }
        page = page.section("Layers", ranked.iter().flat_map(|model| model.1.inside.clone()));
        page = super::with_settings(page, "", &self.settings.given())
            .setting("seed", self.seed.value().to_string());
        page = self.epochs.into_iter().fold(page, |page, epochs| page.setting("epochs", epochs.to_string()));
        Ok((comparison, page))
    }
}

/// The first of the models, which are in order, and any that a test on so many users cannot tell from the top.
fn leaders<'a>(models: &[&'a ComparisonRow], users: usize) -> Vec<&'a str> {
    let is_level = |model: &ComparisonRow| users < 2 || model.behind <= model.behind_interval;
    let others = models[1..].iter().filter(|model| is_level(model));
    models[..1].iter().chain(others).map(|model| &*model.model).collect()
}

fn conclude(
    page: Page,
    comparison: &Comparison,
    (first, details): (&ComparisonRow, &Details),
    leaders: &[&str],
) -> Page {
    let (name, metric) = (&*first.model, quality::names(&first.metrics)[0]);
    let mut page = page.conclusion(match leaders {
        _ if comparison.models.len() == 1 => format!("Only {name} was tested."),
        [_, others @ ..] if !others.is_empty() => {
            format!(
                "No model is best: in {metric}, the lead of {name} over {} is within the noise.",
                others.join(" and ")
            )
        }
        _ => format!("{name} is best: in {metric}, it beats each other model by more than the noise."),
    });
    let rows = conclusion::test_rows(comparison.split, details, &first.standings, comparison.held_out);
    page = page.conclusion(
        match Duel::of_recommender(name, &first.standings, details, comparison.held_out.users) {
            Some(duel) => format!("{}: its {}. {rows}", duel.verdict(), duel.figures()),
            None => rows,
        },
    );
    conclusion::close(conclusion::elsewhere(page, name, &first.standings, None), &first.metrics)
}

/// The models are in order. `winner` leads beyond the noise.
fn metrics(models: &[&ComparisonRow], tests: usize, winner: Option<&str>) -> Vec<Figure> {
    let columns: Vec<Column> =
        models.iter().map(|model| (&*model.model, &model.metrics, Some(&model.intervals))).collect();
    let bare: Vec<Column> = models
        .iter()
        .map(|model| (&*model.model, &model.metrics, model.std.as_ref().filter(|_| tests > 1)))
        .collect();
    let names = quality::names(&models[0].metrics);
    let chart = |metric: &&str| {
        let reading = "Whiskers are 95% intervals over users. All models are tested on the same users, so the gaps in the table have narrower ones.";
        let empty = Bars::of_series("model", metric).dots(quality::is_error(metric));
        let better = if quality::is_error(metric) { "Lower" } else { "Higher" };
        Figure::new(
            *metric,
            quality::filled(empty, &[*metric], &columns),
            format!("{better} is better. {reading}"),
        )
    };
    let titles = names.iter().copied().chain(["behind the top", "fit", "size"]);
    let table = models.iter().zip(&bare).fold(Table::new("model", titles), |table, (model, column)| {
        let behind = if model.behind == 0.0 {
            String::new()
        } else {
            format!("{:.4} ± {:.4}", model.behind, model.behind_interval)
        };
        let costs =
            [behind, format!("{:.1} s", model.seconds.train), format!("{:.2} MB", model.bytes as f64 / 1e6)];
        let cells = names.iter().map(|metric| quality::cell(metric, column, winner));
        table.row(&model.model, cells.chain(costs.map(|text| (text, false))))
    });
    let reading = format!(
        "{} A model whose gap in {} is within its 95% interval may be as good as any other.{}",
        quality::BOLD,
        names[0],
        if tests > 1 { " After a metric, ± is the standard deviation over the tests." } else { "" }
    );
    names.iter().take(2).map(chart).chain([Figure::new("The figures", table, reading).wide(true)]).collect()
}

fn lists(lister: &Lister, users: &[User], models: &[(&ComparisonRow, &Exhibit)]) -> Figure {
    let mut lists = Lists::new();
    for (at, &user) in users.iter().enumerate() {
        lists = models.iter().fold(lister.history(lists, user), |lists, (model, own)| {
            lists.list(&model.model, own.lists.get(at).cloned().unwrap_or_default())
        });
    }
    let ticks = if lister.model.rating_scale().is_some() {
        ""
    } else {
        " A tick marks an item that the user has among the test rows."
    };
    Figure::new(
        "Sample lists",
        lists,
        format!("A quieter and a busier user, chosen by activity alone, with each model's list.{ticks}"),
    )
}
