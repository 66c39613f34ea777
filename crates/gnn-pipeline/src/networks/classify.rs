//! Labels of nodes.

use gnn_data::{IdMap, NodeData, Shares};
use gnn_graph::Targets;
use gnn_models::networks::{Architecture, Facts, ResolvedNetwork, Task};
use gnn_models::{NetworkSettings, Scaling};

use super::goal::Truth;
use super::learner::{Recipe, Subject};
use super::lesson::Lesson;
use super::schema::{Relations, Schema};
use super::splits::{Split, labelled, strata};
use super::stored::Stored;
use super::{Choice, Homophily, NetworkJob, NetworkReport, NodeClassifier, recipes};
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
        let (choice, members, folds) =
            (self.choose(Task::Nodes)?, labelled(data.labels()), self.folds.unwrap_or(1));
        refuse_setting_if(
            data.split().is_some() && (folds > 1 || self.shares.is_some()),
            "split_file",
            "leaves no room for `folds` or `shares`",
        )?;
        let (truth, is_auto) = (self.truth_of(data, members.len())?, choice == Choice::Auto);
        let (strata, shares) =
            (strata(&truth)?, self.shares.map_or_else(|| Shares::new(60.0, 20.0, 20.0), Ok)?);
        let asked = |at: usize| match data.split() {
            Some(parts) => Split::given(parts),
            None if folds > 1 => {
                Split::fold(&strata, &members, (at % folds, folds), VALIDATED, self.split_seed(at / folds))
            }
            None => Split::by_shares(&strata, &members, shares, self.split_seed(at)),
        };
        let split = |at: usize| {
            if is_auto { asked(at).with_validation(&strata, self.split_seed(at)) } else { asked(at) }
        };
        let first = split(0);

        let takes_relations = |relations: &Relations| {
            choice == Choice::Network(Architecture::Rgcn) || (is_auto && relations.count() > 1)
        };
        let schema = Schema::of(data, Some(Relations::of(data)).filter(takes_relations))?;
        let subject = schema.subject(data, is_auto)?;
        let facts = Facts {
            nodes: data.graph().nodes(),
            edges: data.graph().edges(),
            inputs: subject.features().width(),
            scaling: schema.scaling(subject.features(), Scaling::for_labels),
            classes: if self.regression { 1 } else { data.classes().len() },
            examples: first.train.len(),
            relations: schema.relations.as_ref().map_or(0, Relations::count),
        };
        let homophily = match &subject {
            Subject::Nodes { graph, .. } if is_auto && truth.targets == Targets::Single => {
                Homophily::of(graph, data.labels(), first.train.iter().chain(&first.valid).copied())
            }
            _ => None,
        };
        let resolve = |architecture, settings: &_| {
            ResolvedNetwork::new(Task::Nodes, architecture, settings, facts).map_err(Error::of_settings)
        };
        let only = match choice {
            Choice::Network(architecture) => Some(architecture),
            _ => first.valid.is_empty().then_some(if facts.relations > 0 {
                Architecture::Rgcn
            } else {
                Architecture::Gcn
            }),
        };
        let only = only.map(|architecture| resolve(architecture, &self.settings)).transpose()?;
        let has_mlp = |config: &&ResolvedNetwork| {
            self.mlp_baseline && config.architecture != Architecture::Mlp && !first.test.is_empty()
        };
        let mlp = only
            .as_ref()
            .filter(has_mlp)
            .map(|config| resolve(Architecture::Mlp, &NetworkSettings::default().scaling(config.scaling())));
        let plan = match only {
            Some(config) => vec![(config.architecture.to_string(), Recipe::Network(config))],
            None => recipes::for_nodes(facts, homophily),
        };
        let relearns: fn(&Recipe) -> bool = if asked(0).valid.is_empty() { |_| true } else { |_| false };
        let lesson = Lesson {
            job: self,
            subject,
            truth,
            classes: data.classes(),
            facts,
            is_auto,
            plan,
            mlp: mlp.transpose()?,
            relearns,
        };
        let refits = self.refit && data.split().is_none() && asked(0).train.len() < members.len();
        let (predictor, mut report) = lesson.learn(&split, self.runs * folds, refits, &mut observer)?;
        report.selection.iter_mut().for_each(|selection| selection.homophily = homophily);
        let classes = if self.regression { IdMap::new() } else { data.classes().clone() };
        Ok((NodeClassifier(Stored { name: report.model.clone(), classes, schema, predictor }), report))
    }

    /// Fails for labels that cannot be learnt. So many nodes have one.
    fn truth_of<'a>(&self, data: &'a NodeData, labelled: usize) -> Result<Truth<'a>, Error> {
        let labels = data.labels();
        refuse_if(labels.columns() == 0, "there are no labels to learn from; give them with `labels`")?;
        let has_several = labels.entries() > labelled;
        let are_measurements = || {
            labels.columns() > 20 && 3 * labels.columns() > labelled && !has_several && data.numbers().is_ok()
        };
        let problem = match labels.columns() {
            1 => Some("every node has the same label"),
            _ if labelled < self.folds.unwrap_or(1) => Some("there are fewer labelled nodes than `folds`"),
            _ if self.regression => {
                has_several.then_some("a regression needs one number for each node, and some have several")
            }
            _ if are_measurements() => Some(
                "hardly any nodes share a label; pass `task=regression` to estimate numbers, or choose the column with `labels_columns`",
            ),
            classes => (labelled > 20 && classes >= labels.entries())
                .then_some("no two nodes share a label; choose the column with `labels_columns`"),
        };
        problem.map_or(Ok(()), |problem| Err(Error::about(&data.sources()[2], problem)))?;
        if self.regression {
            return Ok(Truth { labels, targets: Targets::Numeric, numbers: data.numbers()? });
        }
        data.check_classes()?;
        Ok(Truth {
            labels,
            targets: if has_several { Targets::Multiple } else { Targets::Single },
            numbers: Vec::new(),
        })
    }
}
