//! Matrix factorisation, SVD++ and timeSVD++, by stochastic gradient descent.

use gnn_embed::ratings::{Factorisation, Factoriser, Moving};
use gnn_graph::Seed;
use gnn_recommend::ratings::{Predictor, Ratings};
use serde_json::json;

use super::{EarlyStopping, Given, Learner, Rater, ResolvedConfig, Started, if_finite};
use crate::Error;
use crate::error::refuse_setting_if;

const OF_SGD: &[&str] = &["dim", "lr", "l2", "user_l2", "item_l2", "user_bias_l2", "item_bias_l2", "epochs"];

pub const MF: Rater = Rater {
    name: "mf",
    summary: "biases and latent factors",
    settings: &[OF_SGD, &["no_biases", "time_biases", "time_l2"]],
    defaults: || json!({ "dim": 64, "lr": 0.02, "l2": 0.07 }),
    check: check_biases,
    needs_times: |given| is_on(given, "time_biases").then_some("`time_biases`"),
    takes_times: false,
    without_times: None,
    epochs: 30,
    // Factors start near zero and grow by a step for each rating.
    epochs_for_few_rows: 120,
    early_stopping: Some(EarlyStopping { interval: 2, patience: 4, most_epochs: 100 }),
    start: |config, ratings, seed, _| {
        let moving = if config.needs_times().is_some() { Moving::Biases } else { Moving::Nothing };
        start(config, ratings, seed, moving)
    },
};

pub const SVDPP: Rater = Rater {
    name: "svdpp",
    summary: "mf, with what a user has rated as a part of their vector",
    settings: &[OF_SGD, &["implicit_l2"]],
    defaults: || json!({ "dim": 32, "lr": 0.02, "l2": 0.07, "implicit_l2": 0.01 }),
    check: |_| Ok(()),
    needs_times: |_| None,
    epochs: 24,
    epochs_for_few_rows: 96,
    start: |config, ratings, seed, _| start(config, ratings, seed, Moving::Nothing),
    ..MF
};

pub const TIME_SVDPP: Rater = Rater {
    name: "timesvdpp",
    summary: "svdpp, with biases and vectors that move with time",
    settings: &[OF_SGD, &["implicit_l2", "time_l2"]],
    needs_times: |_| Some("timesvdpp"),
    without_times: Some(&SVDPP),
    start: |config, ratings, seed, _| start(config, ratings, seed, Moving::Vectors),
    ..SVDPP
};

fn is_on(given: &Given, name: &str) -> bool {
    given.get(name).is_some_and(|value| value != false)
}

fn check_biases(given: &Given) -> Result<(), Error> {
    for name in ["user_bias_l2", "item_bias_l2", "time_biases"] {
        refuse_setting_if(
            is_on(given, name) && is_on(given, "no_biases"),
            name,
            "cannot go with `no_biases`",
        )?;
    }
    refuse_setting_if(
        is_on(given, "time_l2") && !is_on(given, "time_biases"),
        "time_l2",
        "needs `time_biases`",
    )
}

fn start<'a>(config: &ResolvedConfig, ratings: Ratings<'a>, seed: Seed, moving: Moving) -> Started<'a> {
    let [dim, lr, l2, time_l2] = config.numbers(["dim", "lr", "l2", "time_l2"]);
    let penalty = |name| config.number(name).unwrap_or(l2) as f32;
    let has_biases = !is_on(&config.settings, "no_biases");
    let model = Factorisation {
        dim: dim as usize,
        lr: lr as f32,
        l2: ["user_l2", "item_l2"].map(penalty),
        bias_l2: has_biases.then(|| ["user_bias_l2", "item_bias_l2"].map(penalty)),
        implicit_l2: config.number("implicit_l2").map(|l2| l2 as f32),
        moving,
        time_l2: time_l2 as f32,
    };
    Ok(Box::new(model.start(ratings, seed)?))
}

impl Learner for Factoriser<'_> {
    fn epoch(&mut self) -> Result<Option<f32>, Error> {
        Ok(Some(Factoriser::epoch(self)))
    }

    fn predictor(&self) -> Result<Option<Predictor>, Error> {
        Ok(if_finite(self.factors()))
    }
}
