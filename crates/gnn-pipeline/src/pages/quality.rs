//! Metrics beside baselines, and where they come from.

use gnn_data::grouped;
use gnn_eval::{Metrics, RankBin};
use gnn_report::{Bars, Figure, Page, Table};

use crate::details::Breakdown;
use crate::{Group, Standing, Standings};

pub(super) const BOLD: &str = "The first metric is bold for a model that leads in it by more than the noise.";

/// A model's name and metrics, and how far those may be off.
pub(super) type Column<'a> = (&'a str, &'a Metrics, Option<&'a Metrics>);

pub(super) fn names(metrics: &Metrics) -> Vec<&str> {
    metrics.iter().map(|(name, _)| name).collect()
}

pub(super) fn is_error(metric: &str) -> bool {
    matches!(metric, "rmse" | "mae")
}

/// The first two metrics as headlines. Beside the accuracy, micro-F1 would be the same number.
pub(super) fn headlines(page: Page, metrics: &Metrics) -> Page {
    let has_accuracy = metrics.iter().any(|(name, _)| name == "accuracy");
    metrics
        .iter()
        .filter(|&(name, _)| !has_accuracy || name != "micro_f1")
        .take(2)
        .fold(page, |page, (name, value)| page.fact(name, format!("{value:.4}")))
}

pub(super) fn note_means(page: Page, tests: usize) -> Page {
    if tests > 1 {
        page.note(format!("Metrics are means of {tests} tests; all else shows the first."))
    } else {
        page
    }
}

/// A chart for the known users, and one for the new.
pub(super) fn standings(title: &str, name: &str, standings: &Standings) -> Vec<Figure> {
    let [known_users, new_users] = standings.telling();
    let kinds = [
        (known_users, title.into(), "users whom it knew by then. Items that were new count as misses"),
        (
            new_users,
            format!("{title}, for new users"),
            "users who came later. It is shown the first half of their rows",
        ),
    ];
    let figure = |(standing, title, who): (Option<&Standing>, String, &str)| {
        let Standing { users, metrics, baselines, lead, .. } = standing?;
        let others = baselines.iter().map(|other| (&*other.model, &other.metrics, None));
        let columns = Vec::from_iter([(name, metrics, None)].into_iter().chain(others));
        let (users, lead) = (grouped(*users), lead.as_ref().map(ToString::to_string).unwrap_or_default());
        let reading = format!(
            "The model has learnt only from earlier rows, as it would in use. These are {users} {who}. {lead}"
        );
        Some(Figure::new(title, bars(&Vec::from_iter(names(metrics).into_iter().take(6)), &columns), reading))
    };
    kinds.into_iter().filter_map(figure).collect()
}

pub(super) fn bars(metrics: &[&str], columns: &[Column]) -> Bars {
    let of_errors = metrics.iter().copied().any(is_error);
    let up = if of_errors { "error (lower is better)" } else { "value (higher is better)" };
    filled(Bars::new("metric", up, metrics.iter().copied()).dots(of_errors), metrics, columns)
}

/// The chart with a series for each column.
pub(super) fn filled(empty: Bars, metrics: &[&str], columns: &[Column]) -> Bars {
    let values = |all: &Metrics| Vec::from_iter(metrics.iter().map(|name| all.get(name).unwrap_or(f64::NAN)));

    columns.iter().fold(empty, |bars, &(name, own, spreads)| {
        bars.series(name, values(own)).spreads(spreads.map(values).unwrap_or_default())
    })
}

/// A column's figure. It is bold only in the first metric, and for the model that `winner` names, since no other gap is tested.
pub(super) fn cell(metric: &str, &(name, metrics, spreads): &Column, winner: Option<&str>) -> (String, bool) {
    let Some(value) = metrics.get(metric) else { return (String::new(), false) };
    let spread =
        spreads.and_then(|all| all.get(metric)).map_or(String::new(), |spread| format!(" ± {spread:.4}"));
    (format!("{value:.4}{spread}"), winner == Some(name) && names(metrics)[0] == metric)
}

/// A chart and a table of the first column beside the others, as means over so many tests. `baselines` says what the others are,
/// and `winner` which leads beyond the noise.
pub(super) fn beside(columns: &[Column], tests: usize, baselines: &str, winner: Option<&str>) -> [Figure; 2] {
    let all = names(columns[0].1);
    let cutoff = |name: &str| name.split_once('@').map(|(_, k)| k.to_owned());
    let charted = all.iter().copied().filter(|name| cutoff(name).is_none_or(|k| Some(k) == cutoff(all[0])));
    let table =
        all.iter().fold(Table::new("metric", columns.iter().map(|column| column.0)), |table, metric| {
            table.row(*metric, columns.iter().map(|column| cell(metric, column, winner)))
        });
    let over = match tests {
        0 | 1 => String::new(),
        _ => format!(" Figures are means of {tests} tests, and ± is their standard deviation."),
    };
    let better = if all.iter().copied().any(is_error) { "Lower" } else { "Higher" };
    let title = if columns.len() > 1 { "Metrics beside baselines" } else { "Metrics" };
    [
        Figure::new(
            title,
            bars(&Vec::from_iter(charted), columns),
            format!("{better} is better. {baselines}"),
        ),
        Figure::new("The figures", table, format!("{BOLD}{over}")),
    ]
}

fn range(from: usize, to: usize) -> String {
    if from == to { grouped(from) } else { format!("{}–{}", grouped(from), grouped(to)) }
}

/// Each model has the same groups, of which `members` says what they hold.
pub(super) fn by_group(
    [across, up]: [&str; 2],
    members: &str,
    models: &[(&str, &[Group])],
) -> Option<(Bars, String)> {
    let groups = models.first().map(|model| model.1).filter(|groups| !groups.is_empty())?;
    let bars =
        Bars::new(across, up, groups.iter().map(|group| range(group.from as usize, group.to as usize)));
    let bars = models
        .iter()
        .fold(bars, |bars, &(name, own)| bars.series(name, own.iter().map(|group| group.recall)));
    let sizes = Vec::from_iter(groups.iter().map(|group| grouped(group.count))).join(" / ");
    Some((bars, format!("Group sizes: {sizes} {members}.")))
}

/// The ranks, and quality by activity and by popularity. `metric` is the first, such as `recall@20` or `rmse`.
pub(super) fn breakdowns(metric: &str, models: &[(&str, &Breakdown)]) -> Vec<Figure> {
    let groups =
        |of: fn(&Breakdown) -> &[Group]| Vec::from_iter(models.iter().map(|model| (model.0, of(model.1))));
    let activity = by_group(["the user's training rows", metric], "users", &groups(|all| &all.by_activity));
    let activity = activity.map(|(bars, sizes)| {
        let reading = if is_error(metric) {
            "Lower is better. The first group shows how the model serves users of whom it knows little."
        } else {
            "The first group shows how the model serves users of whom it knows little. Busy users have more test items to fit in one list."
        };
        Figure::new("Quality by user activity", bars.dots(is_error(metric)), format!("{reading} {sizes}"))
    });
    let found = format!("share in the top {}", metric.rsplit('@').next().unwrap_or_default());
    let popularity =
        by_group(["the item's training rows", &found], "test rows", &groups(|all| &all.by_popularity));
    let popularity = popularity.map(|(bars, sizes)| {
        let reading = "A model whose bars vanish in the first groups finds only what is popular anyway.";
        Figure::new("Quality by item popularity", bars, format!("{reading} {sizes}"))
    });
    ranks(models).into_iter().chain(activity).chain(popularity).collect()
}

fn ranks(models: &[(&str, &Breakdown)]) -> Option<Figure> {
    let bins = models
        .iter()
        .map(|model| &model.1.ranks)
        .max_by_key(|bins| bins.len())
        .filter(|bins| !bins.is_empty())?;
    let names = bins.iter().map(|&RankBin { from, to, .. }| range(from as usize, to as usize));
    let bars =
        models.iter().fold(Bars::new("rank of the test item", "test rows", names), |bars, &(name, own)| {
            bars.series(name, own.ranks.iter().map(|bin| bin.count as f64))
        });
    let reading = "Where the held-out items stand in their users' rankings: the more in the first ranges, the better. Later ranges \
                   are wider. A row that a model cannot rank is in none.";
    Some(Figure::new("Rank histogram", bars, reading).wide(true))
}
