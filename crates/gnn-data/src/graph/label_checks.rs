//! Labels that are probably not what their maker meant.

use gnn_graph::Pattern;

use crate::error::{counted, listed, quoted};
use crate::features::is_gap;
use crate::table::NumberFormat;
use crate::{Error, IdMap};

pub(super) fn may_mean_unknown(label: &str) -> bool {
    is_gap(label)
        || label.parse() == Ok(-1.0)
        || ["unknown", "unlabeled", "unlabelled", "missing"].contains(&&*label.to_lowercase())
}

/// The first of the classes, which have so many `uses`, that probably stands for no label. −1 is a class beside other negative numbers,
/// beside 1 alone, and beside 0 and 1 unless it outnumbers them.
pub(super) fn stand_in<'a>(classes: &'a IdMap, uses: &[usize]) -> Option<&'a str> {
    let others = Vec::from_iter(
        classes.iter().map(|name| name.parse().unwrap_or(f64::NAN)).filter(|&number| number != -1.0),
    );
    let is_sign = |own: usize| match others[..] {
        [1.0] => true,
        [0.0, 1.0] | [1.0, 0.0] => 2 * own <= uses.iter().sum(),
        _ => others.iter().any(|&number| number < 0.0),
    };
    let is_stand_in = |&(name, &own): &(&str, &usize)| {
        may_mean_unknown(name) && !(name.parse() == Ok(-1.0) && is_sign(own))
    };
    classes.iter().zip(uses).find(is_stand_in).map(|class| class.0)
}

/// The number that each label is, or the first that is none.
pub(super) fn numbers(classes: &IdMap, format: NumberFormat, source: &str) -> Result<Vec<f64>, Error> {
    let number = |name: &str| {
        let problem = || {
            format!(
                "regression needs numbers within ±1e18, and {} is none{}",
                quoted(name),
                format.hint(name)
            )
        };
        format
            .number(name)
            .filter(|number| number.abs() <= 1e18)
            .ok_or_else(|| Error::in_file(source, problem()))
    };
    classes.iter().map(number).collect()
}

/// Whether the labels look like the targets of a regression.
pub(super) fn are_measurements(classes: &IdMap) -> bool {
    classes.len() > 20 && classes.iter().all(|name| NumberFormat::EITHER.number(name).is_some())
}

/// Warnings on the labels of nodes or graphs, which `noun` and `name` call.
pub(super) fn doubts(
    labels: &Pattern,
    classes: &IdMap,
    noun: &str,
    name: impl Fn(u32) -> String,
) -> Vec<String> {
    let mut doubts = Vec::new();
    let uses = classes.iter().zip(labels.column_counts());
    let lonely = Vec::from_iter(uses.filter(|&(_, uses)| uses == 1).map(|(class, _)| class));
    if !lonely.is_empty() && lonely.len() < classes.len() && !are_measurements(classes) {
        doubts.push(format!(
            "only one {noun} has the label {}, so a test that holds it out cannot learn it",
            listed(lonely)
        ));
    }
    let with = |test: fn(usize) -> bool| (0..labels.rows()).filter(move |&row| test(labels.row(row).len()));
    let several = with(|labels| labels > 1).count();
    if let Some(first) =
        with(|labels| labels > 1).next().filter(|_| 20 * several < with(|labels| labels > 0).count())
    {
        let (count, first) = (counted(several, noun), quoted(&name(first as u32)));
        doubts.push(format!(
            "because of {count} with several labels, such as {first}, every {noun} may get several"
        ));
    }
    if let Some(gap) = classes.iter().find(|class| is_gap(class) && noun == "graph") {
        doubts.push(format!("{} is learnt as a label; if it means unknown, leave its rows out", quoted(gap)));
    }
    if let Some(joined) = classes.iter().find(|class| class.contains(['|', ';'])) {
        doubts.push(format!("{} is one label; several need a row each", quoted(joined)));
    }
    doubts
}
