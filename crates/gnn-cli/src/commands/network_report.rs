//! The results of a network, for people and as JSON.

use std::path::Path;

use anyhow::Result;
use gnn_data::{Cell, IdMap};
use gnn_eval::Metrics;
use gnn_pipeline::{LabelFigures, NetworkReport, Predictions, Selection, Tried};
use serde_json::{Value, json};

use crate::console::{Console, counted};
use crate::output::Rows;
use crate::tables::{self, plain_fields};

/// With more, only `--json` has the figures of each label.
const MOST_LABELS: usize = 20;

pub fn json(report: &NetworkReport) -> Result<Value> {
    let mut object = serde_json::to_value(report)?;
    object["baseline"] = object["baselines"][0].clone();
    Ok(object)
}

/// `noun` is what is trained and tested on.
pub fn text(report: &NetworkReport, noun: &str) -> String {
    let NetworkReport { evaluations, train, valid, test, .. } = *report;
    let of = if evaluations > 1 { format!("Means of {evaluations} tests, with ") } else { "With ".into() };
    let mut text = format!(
        "{of}{} for training, {valid} for validation and {test} for testing.\n",
        counted(train, noun)
    );
    text += &report.selection.as_ref().map_or_else(|| training(report), |selection| choice(selection, noun));
    if let Some((label, probability)) = &report.threshold {
        text += &format!(
            "\nBoth labels counted equally, and {label:?} is given above a probability of {probability:.3}."
        );
    } else if report.balanced {
        text += "\nAll labels counted equally, so rare ones are given even where they are not the likeliest.";
    }
    if test == 0 {
        return format!("Nothing was held out for testing, so the quality is unknown.\n{text}");
    }
    let deviations = (evaluations > 1).then_some(("std", &report.std));
    let baselines = report.baselines.iter().map(|baseline| (&*baseline.model, &baseline.metrics));
    let columns =
        Vec::from_iter([(&*report.model, &report.metrics)].into_iter().chain(deviations).chain(baselines));
    let labels = (2..=MOST_LABELS).contains(&report.labels.len()).then(|| by_label(&report.labels));
    Vec::from_iter([tables::metrics(&columns)].into_iter().chain(labels).chain([text.trim_end().into()]))
        .join("\n\n")
}

/// How a network's training went; nothing for a heuristic.
fn training(report: &NetworkReport) -> String {
    let NetworkReport { epochs, best_epoch, ref settings, .. } = *report;
    let kept = match report.validation {
        _ if epochs == 0 => return String::new(),
        Some(figure) => format!("Epoch {best_epoch} of {epochs} was kept, with {figure:.4} on validation."),
        None => format!("Without validation, the last of {} was kept.", counted(epochs, "epoch")),
    };
    let in_use = settings.iter().filter(|(_, value)| **value != false && value.as_f64() != Some(0.0));
    let in_use = in_use.filter(|(name, _)| match name.as_str() {
        "neighbors" => settings["batch"] != 0,
        "edge_dropout_per" => settings["edge_dropout"] != 0.0,
        _ => true,
    });
    format!(
        "{kept}\nSettings: {}.",
        plain_fields(&in_use.map(|(name, value)| (name.clone(), value.clone())).collect())
    )
}

fn choice(selection: &Selection, noun: &str) -> String {
    let tried = |recipe: &Tried| match (recipe.validation, recipe.dropped) {
        (Some(figure), false) => Some(format!("{} {figure:.4}", recipe.name)),
        (Some(figure), true) => Some(format!("{} {figure:.4} (given up)", recipe.name)),
        (None, true) => Some(format!("{} left out", recipe.name)),
        (None, false) => None,
    };
    match Vec::from_iter(selection.recipes.iter().filter_map(tried)).join(", ") {
        tried if tried.is_empty() => selection.to_string(),
        tried => {
            format!("{} validation: {tried}.\n{selection}", if noun == "edge" { "MRR on" } else { "On" })
        }
    }
}

fn by_label(labels: &[LabelFigures]) -> String {
    const FIGURES: [&str; 5] = ["precision", "recall", "f1", "auc", "ap"];
    let row = |own: &LabelFigures| {
        let figures =
            FIGURES.map(|name| own.metrics.get(name).map_or(String::new(), |value| format!("{value:.4}")));
        [own.label.clone(), own.count.to_string()].into_iter().chain(figures).collect()
    };
    let header = ["label", "count"].into_iter().chain(FIGURES).map(String::from).collect();
    tables::aligned([header].into_iter().chain(labels.iter().map(row)))
}

/// The figures of a saved model on `tested` labelled examples, as JSON and for people.
pub fn of_loaded(model: &str, metrics: &Metrics, tested: usize, noun: &str) -> (Value, String) {
    (
        json!({ "model": model, "metrics": metrics, "test": tested }),
        format!("{}\n\nOn {}.", tables::metrics(&[(model, metrics)]), counted(tested, noun)),
    )
}

/// Where labels go, and what `--json` prints beside them.
pub struct Labelling<'a> {
    pub out: Option<&'a Path>,
    pub json: Option<Value>,
    /// The title of the column of ids.
    pub noun: &'a str,
    pub classes: &'a IdMap,
    /// Whether each class gets a column.
    pub probabilities: bool,
}

impl Labelling<'_> {
    pub fn header(noun: &str) -> [&str; 3] {
        [noun, "label", "probability"]
    }

    /// A row for each guess of each (example, id).
    pub fn write(
        self,
        predictions: &Predictions,
        examples: impl Iterator<Item = (u32, impl AsRef<str>)>,
        console: Console,
    ) -> Result<()> {
        let shown = self.classes.iter().filter(|_| self.probabilities);
        let further = Vec::from_iter(shown.map(|name| format!("probability_{name}")));
        let mut header = if predictions.are_numbers() {
            vec![self.noun, "prediction"]
        } else {
            Self::header(self.noun).to_vec()
        };
        header.extend(further.iter().map(String::as_str));
        let mut rows = Rows::open(&header, self.out, self.json.is_some(), self.json.unwrap_or_default())?;
        let mut count = 0;
        for (example, id) in examples {
            count += 1;
            let id = Cell::Text(id.as_ref());
            predictions
                .value(example)
                .into_iter()
                .try_for_each(|value| rows.row(&[id, Cell::Double(value)]))?;
            for (label, probability) in predictions.of(example) {
                let mut cells = vec![id, Cell::Text(self.classes.id(label)), Cell::Real(probability)];
                if self.probabilities {
                    cells.extend(predictions.probabilities(example).into_iter().map(Cell::Real));
                }
                rows.row(&cells)?;
            }
        }
        rows.finish()?;
        if let Some(path) = self.out {
            console.note(format_args!(
                "wrote the labels of {} to {}",
                counted(count, self.noun),
                path.display()
            ));
        }
        Ok(())
    }
}
