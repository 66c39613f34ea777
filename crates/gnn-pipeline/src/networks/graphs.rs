//! Labels of whole graphs, by nested cross-validation.

use std::time::Instant;

use gnn_data::GraphSet;
use gnn_models::Scaling;
use gnn_models::networks::{Facts, GraphModel, Graphs, ResolvedNetwork, Scaler, Targets, Task};

use super::report::{Tested, commonest};
use super::runs::Meter;
use super::splits::{Split, labelled};
use super::stored::{Columns, Description};
use super::{GraphClassifier, NetworkJob, NetworkReport, Predictions};
use crate::{Error, Observer};

/// The share of the training folds that chooses the epoch.
const VALIDATED: f64 = 0.1;

impl NetworkJob {
    /// Learns the labels of graphs, and tests on each fold with an epoch that was chosen without it.
    pub fn classify_graphs(
        &self,
        set: &GraphSet,
        mut observer: impl Observer + Send,
    ) -> Result<(GraphClassifier, NetworkReport), Error> {
        let (architecture, started) = (self.check(Task::Graphs)?, Instant::now());
        let (labels, members, classes) = (set.labels(), labelled(set.labels()), set.classes().len());
        let folds = self.folds.unwrap_or(members.len().min(10));
        let problem = match classes {
            0 => Some("there is no NAME_graph_labels.txt to learn from"),
            1 => Some("every graph has the same label"),
            _ if members.len() > 20 && 2 * classes > members.len() => {
                Some("hardly any graphs share a label, so these are not classes")
            }
            _ => (members.len() < folds).then_some("there are fewer graphs than `folds`"),
        };
        problem.map_or(Ok(()), |problem| Err(Error::about(set.folder(), problem)))?;

        let names = set.columns(self.attributes)?;
        let (union, features) = (set.union(), set.features(&names)?);
        let facts = Facts {
            nodes: union.nodes(),
            edges: union.edges(),
            inputs: names.len(),
            scaling: None,
            classes,
            examples: members.len(),
        };
        let config = ResolvedNetwork::new(Task::Graphs, architecture, &self.settings, facts)
            .map_err(Error::of_settings)?;
        let mut scaler = Scaler::fit(Scaling::Standard, &features);
        // The sum of a one-hot column is a count, which scaling would only hide.
        for column in (0..names.len()).filter(|&column| !GraphSet::is_attribute(&names[column])) {
            (scaler.shifts[column], scaler.factors[column]) = (0.0, 1.0);
        }
        let graphs = Graphs::new(union, set.members(), &features, &scaler);

        let meter = Meter::new(&mut observer, self.backend, self.runs * folds + usize::from(self.refit));
        let fit = |config: &ResolvedNetwork, split: &Split, at: usize| {
            meter.train(self.seed.at(at as u64), |run| {
                GraphModel::fit(config, &graphs, split.examples(labels, Targets::Single), run)
            })
        };
        let test = |at: usize| {
            let (started, split) = (
                Instant::now(),
                Split::fold(labels, &members, (at % folds, folds), VALIDATED, self.split_seed(at / folds)),
            );
            let (model, history) = fit(&config, &split, at)?;
            let trained = started.elapsed().as_secs_f64();
            let predictions =
                Predictions::new(model.logits(&graphs, &split.test)?, classes, Targets::Single)?;
            let metrics =
                predictions
                    .judge(&labels.select_rows(&split.test)?, &members[..split.test.len()], |label| label);
            let baselines =
                vec![("commonest", commonest(labels, Targets::Single, &split.train, &split.test))];
            let seconds = [trained, started.elapsed().as_secs_f64() - trained];
            let tested = Tested { metrics, baselines, history, sizes: split.sizes(), seconds };
            Ok((tested, ((split.test, predictions), (at == 0).then_some(model))))
        };
        let results = meter.each(self.runs * folds, config.training_bytes(facts), test)?;
        let (tests, (predictions, models)): (Vec<_>, (Vec<_>, Vec<_>)) = results.into_iter().unzip();
        let (mut report, mut logits) = (
            NetworkReport::new(&config, &tests, started.elapsed().as_secs_f64()),
            vec![0.0; members.len() * classes],
        );
        for (&graph, row) in predictions[..folds]
            .iter()
            .flat_map(|(graphs, predictions)| graphs.iter().zip(predictions.logits.chunks_exact(classes)))
        {
            logits[graph as usize * classes..][..classes].copy_from_slice(row);
        }
        report.held_out = Predictions::new(logits, classes, Targets::Single)?;
        let model = match models.into_iter().flatten().next().filter(|_| !self.refit) {
            Some(model) => model,
            None => fit(&config.with_epochs(report.best_epoch), &Split::for_refit(&members), 0)?.0,
        };
        report.seconds.train = started.elapsed().as_secs_f64() - report.seconds.evaluate;
        let description = Description {
            config,
            targets: Targets::Single,
            classes: set.classes().clone(),
            columns: Columns::Named,
            names,
            scaler,
            directed: false,
        };
        Ok((GraphClassifier { description, model }, report))
    }
}
