//! What `gnn train` tells a person.

use anyhow::Result;
use gnn_eval::Metrics;
use gnn_pipeline::{Report, TemporalHoldout};
use gnn_recommend::{Model, Request};

use crate::console::counted;
use crate::flags::EvalArgs;
use crate::tables::{self, plain_fields};

const SAMPLE_USERS: usize = 3;
const SAMPLE_ITEMS: usize = 3;

pub fn warnings(report: &Report) -> Vec<String> {
    let mut warnings = Vec::new();
    if report.interrupted {
        warnings.push("interrupted: this is the best model so far".into());
    }
    // After a cut in time, new users are no sign of a mistake.
    warnings.extend(tables::mostly_unknown(report.held_out).filter(|_| own_cut(report).is_none()));
    if report.skipped_users > 0 {
        let users = counted(report.skipped_users, "user");
        warnings
            .push(format!("skipped {users} who touched every item, which leaves no negative to learn from"));
    }
    if let Some((name, value)) = report.metrics.iter().next()
        && report
            .baseline
            .metrics
            .get(name)
            .is_some_and(|baseline| if name == "rmse" { baseline < value } else { baseline > value })
        && report.baseline.model != report.model
    {
        warnings.push(format!(
            "on the test rows, `{}` has a better {name} than this model",
            report.baseline.model
        ));
    }
    warnings
}

/// The test on the newest rows, if that is the only test.
fn own_cut(report: &Report) -> Option<&TemporalHoldout> {
    report
        .newest
        .as_ref()
        .filter(|newest| newest.held_out == report.held_out && newest.metrics == report.metrics)
}

pub fn text(report: &Report, model: &Model, judging: &EvalArgs) -> Result<String> {
    let mut paragraphs = Vec::new();
    if let Some(newest) = own_cut(report) {
        let all = tables::known_title(report.held_out).map(|_| ("with new ids", &report.metrics));
        paragraphs.extend(of_newest(&report.model, newest, all));
        paragraphs.push(judging.footnote(report.held_out, false, model.repeats()));
    } else if report.evaluations > 0 {
        let mut columns = vec![(&*report.model, &report.metrics)];
        columns.extend(report.std.as_ref().map(|deviations| ("std", deviations)));
        columns.extend(tables::known_title(report.held_out).map(|title| (title, &report.known_metrics)));
        if report.baseline.model != report.model {
            columns.push((&report.baseline.model, &report.baseline.metrics));
        }
        let lead = match report.evaluations {
            1 => String::new(),
            count => format!("Figures are means of {count} evaluations; the rest describes the first.\n"),
        };
        paragraphs.push(tables::metrics(&columns));
        paragraphs
            .push(lead + &judging.footnote(report.held_out, model.rating_scale().is_some(), model.repeats()));
    }
    let newest = report.newest.iter().filter(|_| own_cut(report).is_none());
    paragraphs.extend(newest.flat_map(|newest| of_newest(&report.model, newest, None)));
    if !report.settings.is_empty() {
        let (epochs, steps) =
            (counted(report.epochs as usize, "epoch"), counted(report.steps as usize, "step"));
        let course = match report.steps {
            0 => String::new(),
            _ if model.rating_scale().is_some() => format!(": {epochs}"),
            _ => format!(": {epochs}, {steps}"),
        };
        let settings = plain_fields(&report.settings);
        paragraphs.push(format!("Trained in {:.1} s{course}.\nSettings: {settings}.", report.seconds.train));
    }
    paragraphs.push(sample_lists(model)?);
    Ok(paragraphs.join("\n\n"))
}

/// Rows of new users and items are left out, since they are often most, and no model can rank them. `all` is a
/// last column that has them.
fn of_newest(
    model: &str,
    TemporalHoldout { from, known_metrics, baseline, again, lead, held_out, .. }: &TemporalHoldout,
    all: Option<(&str, &Metrics)>,
) -> [String; 2] {
    let day = jiff::Timestamp::from_second(*from)
        .map_or(from.to_string(), |time| time.strftime("%F %R").to_string());
    let baselines = [baseline].into_iter().chain(again).filter(|other| other.model != model);
    let baselines = baselines.filter_map(|other| Some((&*other.model, other.known_metrics.as_ref()?)));
    let columns = Vec::from_iter([(model, known_metrics)].into_iter().chain(baselines).chain(all));
    let known = held_out.rows - held_out.unknown_user_rows - held_out.unknown_item_rows;
    [
        format!(
            "On the newest rows, from {day} on, after learning only from earlier ones:\n{}",
            tables::metrics(&columns)
        ),
        format!(
            "These are the {} of {} whose user and item were known by then.\n{lead}",
            indicatif::HumanCount(known as u64),
            counted(held_out.rows, "row")
        ),
    ]
}

fn sample_lists(model: &Model) -> Result<String> {
    let users = model.known_users().take(SAMPLE_USERS).map(|user| model.users().id(user.0));
    let mut rows = vec![vec!["user".to_owned(), "rank".into(), "item".into()]];
    rows[0].extend(model.rating_scale().map(|_| "rating".into()));
    rows[0].extend(model.catalogue().map(|_| "title".into()));
    for list in model.query(&Request::users(users).k(SAMPLE_ITEMS))? {
        for (rank, (id, score)) in (1..).zip(list.items) {
            let title = model.catalogue().and_then(|catalogue| catalogue.title(id)).unwrap_or_default();
            let mut row = vec![list.id.clone(), format!("{rank}"), id.into()];
            row.extend(model.rating_scale().map(|_| format!("{score:.2}")));
            row.push(title.into());
            rows.push(row);
        }
    }
    Ok(tables::aligned(rows))
}
