//! Labels of nodes.

use std::time::Instant;

use gnn_data::{NodeData, Shares};
use gnn_models::networks::{
    Architecture, Facts, NodeModel, Nodes, ResolvedNetwork, Scaler, Targets, Task, fit_nodes,
};
use gnn_models::{NetworkSettings, Scaling};

use super::node_classifier::features_or_identity;
use super::report::{Tested, commonest};
use super::runs::Meter;
use super::splits::{Split, labelled};
use super::stored::{Columns, Description};
use super::{FirstTest, NetworkJob, NetworkReport, NodeClassifier, Predictions};
use crate::error::{refuse_if, refuse_setting_if};
use crate::{Error, Observer};

/// The share of the training folds that chooses the epoch.
const VALIDATED: f64 = 0.2;

impl NetworkJob {
    /// Learns the labels of nodes, and tests on held-out ones.
    pub fn classify(
        &self,
        data: &NodeData,
        mut observer: impl Observer + Send,
    ) -> Result<(NodeClassifier, NetworkReport), Error> {
        let (architecture, started) = (self.check(Task::Nodes)?, Instant::now());
        let (labels, members, folds) = (data.labels(), labelled(data.labels()), self.folds.unwrap_or(1));
        refuse_setting_if(
            data.split().is_some() && (folds > 1 || self.shares.is_some()),
            "split_file",
            "leaves no room for `folds` or `shares`",
        )?;
        refuse_if(labels.columns() == 0, "there are no labels to learn from; give them with `labels`")?;
        if labels.columns() < 2 || members.len() < folds {
            let problem = if labels.columns() < 2 {
                "every node has the same label"
            } else {
                "there are fewer labelled nodes than `folds`"
            };
            return Err(Error::about(&data.sources()[2], problem));
        } else if members.len() > 20 && labels.columns() >= labels.entries() {
            return Err(Error::about(
                &data.sources()[2],
                "no two nodes share a label; choose the column with `labels_columns`",
            ));
        }
        let targets = if labels.entries() > members.len() { Targets::Multiple } else { Targets::Single };
        let shares = self.shares.map_or_else(|| Shares::new(60.0, 20.0, 20.0), Ok)?;
        let split = |at: usize| match data.split() {
            Some(parts) => Split::given(parts),
            None if folds > 1 => {
                Split::fold(labels, &members, (at % folds, folds), VALIDATED, self.split_seed(at / folds))
            }
            None => Split::by_shares(labels, &members, shares, self.split_seed(at)),
        };

        let (graph, features) = (data.graph(), features_or_identity(data));
        let (inputs, scaling) = (features.width(), data.features().map(Scaling::for_labels));
        let facts = Facts {
            nodes: graph.nodes(),
            edges: graph.edges(),
            inputs,
            scaling,
            classes: labels.columns(),
            examples: split(0).train.len(),
        };
        let resolve = |architecture, settings: &_| {
            ResolvedNetwork::new(Task::Nodes, architecture, settings, facts).map_err(Error::of_settings)
        };
        let config = resolve(architecture, &self.settings)?;
        let has_mlp = self.mlp_baseline && architecture != Architecture::Mlp && !split(0).test.is_empty();
        let mlp = has_mlp
            .then(|| resolve(Architecture::Mlp, &NetworkSettings::default().scaling(config.scaling())))
            .transpose()?;
        let scaler = Scaler::fit(config.scaling(), &features);
        let nodes = Nodes::new(graph, &features, &scaler);

        let (tests, refits) =
            (self.runs * folds, self.refit && data.split().is_none() && split(0).train.len() < members.len());
        let meter =
            Meter::new(&mut observer, self.backend, tests * (1 + usize::from(has_mlp)) + usize::from(refits));
        let fit = |config: &ResolvedNetwork, split: &Split, at: usize| {
            meter.train(self.seed.at(at as u64), |run| {
                fit_nodes(config, &nodes, split.examples(labels, targets), run)
            })
        };
        let judge = |model: &NodeModel, split: &Split| {
            let predictions =
                Predictions::new(model.outputs(&nodes)?.values().to_vec(), labels.columns(), targets)?;
            Ok::<_, Error>((
                predictions.judge(labels, &split.test, |label| label),
                predictions.likeliest(&split.test),
            ))
        };
        let test = |at| {
            let (started, split) = (Instant::now(), split(at));
            let (model, history) = fit(&config, &split, at)?;
            let (trained, (metrics, likeliest)) = (started.elapsed().as_secs_f64(), judge(&model, &split)?);
            let (mut baselines, mut predictions) = (Vec::new(), vec![(architecture.to_string(), likeliest)]);
            if let Some(mlp) = &mlp {
                let (metrics, likeliest) = judge(&fit(mlp, &split, at)?.0, &split)?;
                baselines.push(("mlp", metrics));
                predictions.push(("mlp".into(), likeliest));
            }
            baselines.push(("commonest", commonest(labels, targets, &split.train, &split.test)));
            let seconds = [trained, started.elapsed().as_secs_f64() - trained];
            let first = (at == 0).then(|| {
                (model, FirstTest { history: history.clone(), nodes: split.test.clone(), predictions })
            });
            Ok((Tested { metrics, baselines, history, sizes: split.sizes(), seconds }, first))
        };
        let (tests, models): (Vec<_>, Vec<_>) =
            meter.each(tests, config.training_bytes(facts), test)?.into_iter().unzip();
        let mut report = NetworkReport::new(&config, &tests, started.elapsed().as_secs_f64());
        let (model, first) = models.into_iter().flatten().next().expect("there is a first test");
        report.first = first;
        let model = match (!refits).then_some(model) {
            Some(model) => model,
            None => fit(&config.with_epochs(report.best_epoch), &Split::for_refit(&members), 0)?.0,
        };
        report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate;

        let (columns, names) = match (data.features(), data.feature_names()) {
            (None, _) => (Columns::Nodes, data.ids().iter().map(String::from).collect()),
            (_, None) => (Columns::Numbered, Vec::new()),
            (_, Some(names)) => (Columns::Named, names.to_vec()),
        };
        let description = Description {
            config,
            targets,
            classes: data.classes().clone(),
            columns,
            names,
            scaler,
            directed: graph.is_directed(),
        };
        Ok((NodeClassifier { description, model }, report))
    }
}
