//! Labels of whole graphs, by nested cross-validation.

use gnn_data::{GraphSet, IdMap};
use gnn_graph::Targets;
use gnn_models::networks::{Facts, ResolvedNetwork, Task};

use super::goal::Truth;
use super::learner::{Recipe, Subject};
use super::lesson::Lesson;
use super::schema::{Columns, Schema};
use super::splits::{Split, labelled, strata};
use super::stored::Stored;
use super::{Choice, GraphClassifier, NetworkJob, NetworkReport, recipes};
use crate::{Error, Observer};

/// The share of the training folds that chooses a network's epoch, and the share that chooses among recipes.
const VALIDATED: [f64; 2] = [0.1, 0.15];
/// The folds that a search of settings validates on.
const SEARCHED_FOLDS: usize = 4;
/// Without validation.
const ROUNDS: usize = 100;

impl NetworkJob {
    /// Learns the labels of graphs, and tests on each fold with a model that was chosen without it.
    pub fn classify_graphs(
        &self,
        set: &GraphSet,
        mut observer: impl Observer + Send,
    ) -> Result<(GraphClassifier, NetworkReport), Error> {
        let (choice, labels, members) = (self.choose(Task::Graphs)?, set.labels(), labelled(set.labels()));
        let (folds, is_auto) = (self.folds.unwrap_or(members.len().min(10)), choice == Choice::Auto);
        let problem = match set.classes().len() {
            0 => Some("there is no NAME_graph_labels.txt to learn from"),
            1 => Some("every graph has the same label"),
            classes if members.len() > 20 && 2 * classes > members.len() && !self.regression => Some(
                "hardly any graphs share a label, so these are not classes; `task=regression` estimates numbers",
            ),
            _ => (members.len() < folds).then_some("there are fewer graphs than `folds`"),
        };
        problem.map_or(Ok(()), |problem| Err(Error::about(set.folder(), problem)))?;
        let (truth, classes) = match self.regression {
            true => (Truth { labels, targets: Targets::Numeric, numbers: set.numbers()? }, IdMap::new()),
            false => (Truth { labels, targets: Targets::Single, numbers: Vec::new() }, set.classes().clone()),
        };
        let (strata, names) = (strata(&truth)?, set.columns(self.attributes)?);
        let split = |at: usize| {
            Split::fold(
                &strata,
                &members,
                (at % folds, folds),
                VALIDATED[usize::from(is_auto)],
                self.split_seed(at / folds),
            )
        };
        let facts = Facts {
            nodes: set.union().nodes(),
            edges: set.union().edges(),
            inputs: names.len(),
            classes: classes.len().max(1),
            examples: members.len(),
            ..Facts::default()
        };
        let plan = match choice {
            Choice::Network(network) => {
                let config = ResolvedNetwork::new(Task::Graphs, network, &self.settings, facts)
                    .map_err(Error::of_settings)?;
                vec![(network.to_string(), Recipe::Network(config))]
            }
            _ if (0..folds).any(|at| split(at).valid.is_empty()) => {
                vec![("trees".into(), Recipe::Trees(ROUNDS))]
            }
            _ => recipes::for_graphs(facts),
        };
        let (subject, relearns) =
            (Subject::of_graphs(set, &names)?, |recipe: &Recipe| !matches!(recipe, Recipe::Network(_)));
        let lesson = Lesson {
            job: self,
            subject,
            truth,
            classes: set.classes(),
            facts,
            is_auto,
            plan,
            mlp: None,
            relearns,
        };
        let tests = if self.only_validates { folds.min(SEARCHED_FOLDS) } else { self.runs * folds };
        let (predictor, report) = lesson.learn(&split, tests, self.refit, &mut observer)?;
        let schema = Schema { columns: Columns::Named, width: names.len(), names, ..Schema::default() };
        Ok((GraphClassifier(Stored { name: report.model.clone(), classes, schema, predictor }), report))
    }
}
