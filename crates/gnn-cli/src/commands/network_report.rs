//! The results of a network, for people and as JSON.

use std::path::Path;

use anyhow::Result;
use gnn_data::{Cell, IdMap};
use gnn_eval::Metrics;
use gnn_pipeline::{NetworkReport, Predictions};
use serde_json::{Value, json};

use crate::console::{Console, counted};
use crate::output::Rows;
use crate::tables::{self, plain_fields};

pub fn json(report: &NetworkReport) -> Result<Value> {
    let mut object = serde_json::to_value(report)?;
    object["baseline"] = object["baselines"][0].clone();
    Ok(object)
}

/// `noun` is what is trained and tested on.
pub fn text(report: &NetworkReport, noun: &str) -> String {
    let NetworkReport { evaluations, train, valid, test, epochs, best_epoch, .. } = *report;
    let of = if evaluations > 1 { format!("Means of {evaluations} tests, with ") } else { "With ".into() };
    let mut text = format!(
        "{of}{} for training, {valid} for validation and {test} for testing.\n",
        counted(train, noun)
    );
    text += &match report.validation {
        Some(figure) => format!("Epoch {best_epoch} of {epochs} was kept, with {figure:.4} on validation."),
        None => format!("Without validation, the last of {} was kept.", counted(epochs, "epoch")),
    };
    let in_use = report.settings.iter().filter(|(_, value)| **value != false && value.as_f64() != Some(0.0));
    let in_use = in_use.filter(|(name, _)| match name.as_str() {
        "neighbors" => report.settings["batch"] != 0,
        "edge_dropout_per" => report.settings["edge_dropout"] != 0.0,
        _ => true,
    });
    text += &format!(
        "\nSettings: {}.",
        plain_fields(&in_use.map(|(name, value)| (name.clone(), value.clone())).collect())
    );
    if test == 0 {
        return format!("Nothing was held out for testing, so the quality is unknown.\n{text}");
    }
    let deviations = (evaluations > 1).then_some(("std", &report.std));
    let baselines = report.baselines.iter().map(|baseline| (&*baseline.model, &baseline.metrics));
    let columns =
        Vec::from_iter([(&*report.model, &report.metrics)].into_iter().chain(deviations).chain(baselines));
    format!("{}\n\n{text}", tables::metrics(&columns))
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
        let mut rows = Rows::open(
            &Self::header(self.noun),
            self.out,
            self.json.is_some(),
            self.json.unwrap_or_default(),
        )?;
        let mut count = 0;
        for (example, id) in examples {
            count += 1;
            for (label, probability) in predictions.of(example) {
                rows.row(&[
                    Cell::Text(id.as_ref()),
                    Cell::Text(self.classes.id(label)),
                    Cell::Real(probability),
                ])?;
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
