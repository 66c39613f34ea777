//! What `gnn train` tells a person.

use anyhow::Result;
use gnn_data::SplitMethod;
use gnn_pipeline::{Report, Standings, TemporalHoldout};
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
    warnings.extend(
        tables::mostly_unknown(report.held_out)
            .filter(|_| report.newest.is_none() || report.split != SplitMethod::Time),
    );
    if report.skipped_users > 0 {
        let users = counted(report.skipped_users, "user");
        warnings
            .push(format!("skipped {users} who touched every item, which leaves no negative to learn from"));
    }
    if let Some((name, value)) = report.metrics.iter().next() {
        let is_better = |other| if name == "rmse" { other < value } else { other > value };
        let better = match report.standings.main().and_then(|main| main.lead.as_ref()) {
            Some(lead) => (lead.recall < 0.0).then_some(&lead.over),
            None => {
                report.baseline.metrics.get(name).is_some_and(is_better).then_some(&report.baseline.model)
            }
        };
        let warning = |other| format!("on the test rows, `{other}` has a better {name} than this model");
        warnings.extend(better.filter(|&other| *other != report.model).map(warning));
    }
    warnings
}

pub fn text(report: &Report, model: &Model, judging: &EvalArgs) -> Result<String> {
    let (mut paragraphs, is_later) = (Vec::new(), report.split != SplitMethod::Random);
    let is_by_standings = is_later && report.evaluations == 1 && report.standings.main().is_some();
    // With one cut in time, that is the only test.
    let is_own = report.newest.as_ref().is_some_and(|newest| newest.metrics == report.metrics);
    let (own_cut, newest) = match report.newest.as_ref().map(of_newest) {
        Some((title, _)) if is_by_standings && is_own => (Some(title), None),
        newest => (None, newest),
    };
    if is_by_standings {
        paragraphs.extend(own_cut);
        paragraphs.extend(tables::standings(&report.model, &report.standings));
        paragraphs.push(judging.describe(model.repeats()));
    } else if report.evaluations > 0 {
        let mut columns = vec![(&*report.model, &report.metrics)];
        columns.extend(report.std.as_ref().map(|deviations| ("std", deviations)));
        columns.extend(tables::known_title(report.held_out).map(|title| (title, &report.known_metrics)));
        if report.baseline.model != report.model {
            columns.push((&report.baseline.model, &report.baseline.metrics));
        }
        let mut lines = Vec::from_iter((report.evaluations > 1).then(|| {
            format!("Figures are means of {} evaluations; the rest describes the first.", report.evaluations)
        }));
        lines.push(judging.footnote(report.held_out, model.rating_scale().is_some(), model.repeats()));
        lines.extend(report.standings.main().and_then(|main| Some(main.lead.as_ref()?.to_string())));
        paragraphs.extend([tables::metrics(&columns), lines.join("\n")]);
    }
    if let Some((title, standings)) = newest {
        paragraphs.push(title);
        paragraphs.extend(tables::standings(&report.model, standings));
    }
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

fn of_newest(TemporalHoldout { from, standings, .. }: &TemporalHoldout) -> (String, &Standings) {
    let day = jiff::Timestamp::from_second(*from)
        .map_or(from.to_string(), |time| time.strftime("%F %R").to_string());
    (format!("On the newest rows, from {day} on, after learning only from earlier ones:"), standings)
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
