//! Learning curves of recommenders.

use gnn_report::{Figure, Lines};

use super::Drawn;
use crate::details::{Curve, Curves};

const LOSS: &str = "training loss";

fn score(of_ratings: bool) -> &'static str {
    if of_ratings { "RMSE" } else { "mean of Recall@20 and NDCG@20" }
}

/// The first of the best validation scores, with its curve.
fn best<'a>(curves: &[&'a Curve], of_ratings: bool) -> Option<(&'a Curve, [f64; 2])> {
    let cost = |point: [f64; 2]| if of_ratings { point[1] } else { -point[1] };
    let points = curves.iter().flat_map(|&curve| curve.points.iter().map(move |&point| (curve, point)));
    points.min_by(|one, other| cost(one.1).total_cmp(&cost(other.1)))
}

fn of_model<'a>(curves: &'a [Curve], model: &str) -> Vec<&'a Curve> {
    curves.iter().filter(|curve| curve.model == model).collect()
}

/// The model, or a blend's parts, in the order of their training.
fn trained(curves: &Curves) -> Vec<&'static str> {
    let mut models = Vec::new();
    for curve in curves.losses.iter().chain(&curves.validation) {
        if !models.contains(&curve.model) {
            models.push(curve.model);
        }
    }
    models
}

/// Every stage of the model called `name`.
pub(super) fn of_training(name: &str, curves: &Curves, of_ratings: bool) -> Vec<Drawn> {
    let mut figures = Vec::new();
    for model in trained(curves) {
        let title = |what: &str| if model == name { what.to_owned() } else { format!("{what} of {model}") };
        let lines = |up: &str, curves: &[&Curve]| {
            let stage = |curve: &Curve| curve.stage.replace(&format!("validating {model} at "), "");
            curves
                .iter()
                .fold(Lines::new("epoch", up), |lines, curve| lines.line(stage(curve), curve.points.clone()))
        };
        let (trials, losses) = (of_model(&curves.validation, model), of_model(&curves.losses, model));
        if let Some((_, [epoch, _])) = best(&trials, of_ratings) {
            let reading = format!(
                "Quality on rows held out of training; {} is better. Each line is a setting that was tried, and training stops \
                 once the score no longer improves.",
                if of_ratings { "lower" } else { "higher" }
            );
            let chart = lines(score(of_ratings), &trials).mark(epoch, format!("best at epoch {epoch:.0}"));
            figures.push(Ok(Figure::new(title("Validation score"), chart, reading)));
        }
        if !losses.is_empty() {
            let reading = "It should fall and level off. Each line is a stage of the job, with rows or settings of its own, so compare \
                           their shapes rather than their heights.";
            figures.push(Ok(Figure::new(title("Training loss"), lines(LOSS, &losses), reading)));
        }
    }
    if figures.is_empty() {
        figures.push(Err(format!(
            "Learning curves: this {name} job measured neither a loss nor a score from epoch to epoch."
        )));
    } else if curves.validation.is_empty() {
        let why =
            "Validation scores: nothing was chosen on validation rows, as with --epochs or very few rows.";
        figures.push(Err(why.into()));
    }
    figures
}

/// Of each model, its best trial and its longest stage.
pub(super) fn of_comparison(models: &[(&str, &Curves)], of_ratings: bool) -> Vec<Drawn> {
    let (mut scores, mut losses) = (Vec::new(), Vec::new());
    for &(name, curves) in models {
        for model in trained(curves) {
            let title = if model == name { name.to_owned() } else { format!("{name}: {model}") };
            let trial = best(&of_model(&curves.validation, model), of_ratings).map(|best| best.0);
            let longest =
                of_model(&curves.losses, model).into_iter().rev().max_by_key(|curve| curve.points.len());
            scores.extend(trial.map(|curve| (title.clone(), curve)));
            losses.extend(longest.map(|curve| (title, curve)));
        }
    }
    let figure = |title: &str, up: &str, curves: Vec<(String, &Curve)>, reading: &str| {
        if curves.is_empty() {
            return Err(format!("{title}: no model measured it from epoch to epoch."));
        }
        let lines = curves
            .into_iter()
            .fold(Lines::new("epoch", up), |lines, (name, curve)| lines.line(name, curve.points.clone()));
        Ok(Figure::new(title, lines, reading))
    };
    vec![
        figure(
            "Validation score",
            score(of_ratings),
            scores,
            "Each model at its best setting, on rows held out of training. Classical models have no line.",
        ),
        figure(
            "Training loss",
            LOSS,
            losses,
            "Each model's longest stage. Their losses differ, so compare the shapes: a line that still falls may gain from more epochs.",
        ),
    ]
}
