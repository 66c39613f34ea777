//! The settings that a search may try, and which it tries next.

use gnn_graph::{Pattern, Seed};
use rand::RngExt;
use serde_json::{Map, Value, json};

use super::Trial;
use crate::models::Method;
use crate::{Error, Job};

/// Proposals that may turn out to be old before the search ends.
const DRAWS: usize = 400;

/// Each setting's name, the values that it may take in order, and its default.
pub(super) struct Space(Vec<(String, Vec<Value>, Value)>);

/// The trial with the highest score; of equals, the first.
pub(super) fn best(trials: &[Trial]) -> Option<&Trial> {
    trials.iter().rev().max_by(|one, other| one.score().total_cmp(&other.score()))
}

impl Space {
    /// `start` overrides the defaults.
    pub fn of(job: &Job, seen: &Pattern, start: Map<String, Value>) -> Result<Self, Error> {
        let mut defaults = match job.kind.method {
            Method::Classical(model) => model.filled(&job.settings, seen)?.given(),
            _ => {
                let mut defaults = job.with_preset().for_rows(seen)?.given();
                if defaults["loss"] == "softmax" {
                    defaults.insert("user_temperature".into(), false.into());
                }
                defaults
            }
        };
        defaults.extend(start);
        let grid = |name: &str, default: &Value| match job.kind.method {
            Method::Classical(model) => model
                .hyperparameters
                .iter()
                .find(|setting| setting.name == name)
                .map(|setting| like(default, setting.grid.to_vec())),
            _ => neural_grid(name, default),
        };
        let open = defaults
            .into_iter()
            .filter(|(name, _)| job.has(name) && !job.settings.given().contains_key(name));
        let settings = open.filter_map(|(name, default)| {
            Some((grid(&name, &default).filter(|grid| grid.len() > 1)?, name, default))
        });
        Ok(Self(settings.map(|(grid, name, default)| (name, grid, default)).collect()))
    }

    /// Those of a graph network's settings that are not `given`, from their `defaults`.
    pub fn of_network(defaults: &Map<String, Value>, given: &Map<String, Value>) -> Self {
        let grid = |name: &str, default: &Value| {
            let around = |factor: f64, reach: i32| {
                (-reach..=reach).map(|step| default.as_f64().unwrap_or(1.0) * factor.powi(step)).collect()
            };
            let numbers = match name {
                "dim" | "out_dim" | "lr" => around(2.0, 2),
                "epochs" if defaults["anneal"] == true => around(2.0, 3),
                "layers" => vec![1.0, 2.0, 3.0, 4.0, 6.0, 10.0, 14.0],
                "dropout" => vec![0.0, 0.2, 0.5, 0.7],
                "l2" => vec![0.0, 1e-4, 5e-4, 2e-3],
                "alpha" => vec![0.05, 0.1, 0.2, 0.4],
                _ => return None,
            };
            Some(like(default, numbers))
        };
        let open = defaults.iter().filter(|(name, _)| !given.contains_key(*name));
        Self(
            open.filter_map(|(name, default)| Some((name.clone(), grid(name, default)?, default.clone())))
                .collect(),
        )
    }

    /// First the defaults, and then the best trial with a few settings moved by one step on their grids. `None` if none of those is new.
    pub fn propose(&self, trials: &[Trial], seed: Seed) -> Option<Map<String, Value>> {
        let Some(best) = best(trials) else {
            return Some(self.0.iter().map(|(name, _, default)| (name.clone(), default.clone())).collect());
        };
        let mut random = seed.at(trials.len() as u64).random();
        let draw = |draw: usize| {
            let mut settings = best.settings.clone();
            // The longer nothing new turns up, the farther it looks.
            for _ in 0..random.random_range(1..=2 + draw / 100) {
                let (name, grid, _) = &self.0[random.random_range(0..self.0.len())];
                let index = grid.iter().position(|value| Some(value) == settings.get(name)).unwrap_or(0);
                let index =
                    if random.random() { index.saturating_sub(1) } else { (index + 1).min(grid.len() - 1) };
                settings.insert(name.clone(), grid[index].clone());
            }
            settings
        };
        let draws = if self.0.is_empty() { 0 } else { DRAWS };
        (0..draws).map(draw).find(|settings| trials.iter().all(|trial| trial.settings != *settings))
    }
}

/// These numbers and the default in order, as whole numbers if that is one, and otherwise to three digits.
fn like(default: &Value, numbers: Vec<f64>) -> Vec<Value> {
    let tidy = |number: f64| match default.is_u64() {
        true => json!((number.round() as u64).max(1)),
        false => json!(format!("{number:.2e}").parse::<f64>().expect("it is a number")),
    };
    let mut values = Vec::from_iter(numbers.into_iter().map(tidy).chain([default.clone()]));
    values.sort_by(|one, other| {
        one.as_f64().unwrap_or_default().total_cmp(&other.as_f64().unwrap_or_default())
    });
    values.dedup();
    values
}

/// The batch stays, so that all trials are validated after the same steps.
fn neural_grid(name: &str, default: &Value) -> Option<Vec<Value>> {
    let around = |factor: f64, reach: i32| {
        Some((-reach..=reach).map(|step| default.as_f64().unwrap_or(1.0) * factor.powi(step)).collect())
    };
    let numbers = match name {
        "user_temperature" => return Some(vec![false.into(), true.into()]),
        "dim" | "train_negatives" | "margin" => around(2.0, 2),
        "lr" => around(2.0, 4),
        "temperature" | "contrast_temperature" => around(1.2, 4),
        "contrast_noise" => around(2.0, 1),
        "layers" => Some(vec![1.0, 2.0, 3.0, 4.0, 5.0]),
        "l2" => Some(vec![0.0, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1]),
        "dropout" => Some(vec![0.0, 0.1, 0.2, 0.3, 0.5]),
        "hard_share" => Some(vec![0.1, 0.3, 0.6, 1.0]),
        _ => None,
    };
    Some(like(default, numbers?))
}
