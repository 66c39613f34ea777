//! What `auto` tries, in order. The cheap recipes come first, and set the bar for the others.

use gnn_models::layers::Aggregation;
use gnn_models::networks::Architecture::{self, Appnp, Deep, Gcn, Gin, Mlp, Rgcn};
use gnn_models::networks::{Facts, ResolvedNetwork, Task};
use gnn_models::{NetworkSettings, Norm, Scaling};

use super::Homophily;
use super::learner::Recipe;

/// With fewer training nodes than this, deep networks only learn them by heart.
const FEW_LABELS: usize = 200;
const MOST_ROUNDS: usize = 600;

/// Recipes with their names.
pub(super) type Plan = Vec<(String, Recipe)>;

/// The multiply-adds that one test of `auto` may take.
pub(super) fn most_work(nodes: usize) -> f64 {
    4e12 + 4e6 * nodes as f64
}

fn with_networks(
    task: Task,
    facts: Facts,
    has_features: bool,
    networks: Vec<(&str, Architecture, NetworkSettings)>,
) -> Plan {
    let tabular = [("linear", Recipe::Linear(None)), ("trees", Recipe::Trees(MOST_ROUNDS))];
    // A network that does not fit in memory is left out.
    let networks = networks.into_iter().filter_map(|(name, architecture, settings)| {
        Some((name, Recipe::Network(ResolvedNetwork::new(task, architecture, &settings, facts).ok()?)))
    });
    tabular
        .into_iter()
        .skip(usize::from(!has_features))
        .chain(networks)
        .map(|(name, recipe)| (name.into(), recipe))
        .collect()
}

pub(super) fn for_nodes(facts: Facts, homophily: Option<Homophily>) -> Plan {
    let (new, has_features) = (NetworkSettings::default, facts.scaling.is_some());
    let is_smooth = homophily.is_none_or(|homophily| homophily.is_above_chance());
    let plan = |networks| {
        let mut plan = with_networks(Task::Nodes, facts, has_features, networks);
        if facts.edges > 0 && (is_smooth || !has_features) {
            plan.insert(1 + usize::from(has_features), ("prone".into(), Recipe::Positions(None)));
        }
        plan
    };
    let mut networks = Vec::new();
    if facts.is_large() {
        let sampled = new().dim(64).layers(2).lr(0.01).residual(true).neighbors([10, 5].into());
        networks.push(if facts.relations > 0 { ("rgcn", Rgcn, sampled) } else { ("deep", Deep, sampled) });
        return plan(networks);
    }
    let has_many_labels = facts.examples >= FEW_LABELS;
    if is_smooth {
        let few = new().dropout(0.7).epochs(400).patience(60);
        let settings = if has_many_labels { new().lr(0.02).epochs(200).patience(30) } else { few };
        networks.push(("appnp", Appnp, settings));
    }
    if has_features {
        // A penalty is a prior, so it weighs less beside a mean over more labels.
        let l2 = 0.5 / facts.examples.max(100) as f64;
        networks.push(("mlp", Mlp, new().dim(64).scaling(Scaling::Standard).l2(l2).epochs(200).patience(40)));
        networks.push((
            "sgc",
            Gcn,
            new().layers(1).scaling(Scaling::Standard).l2(5e-4).epochs(200).patience(40),
        ));
    }
    networks.push(("gcn", Gcn, new().dim(64).epochs(200).patience(40)));
    if facts.relations > 0 {
        networks.push(("rgcn", Rgcn, new().epochs(150).patience(50)));
    }
    if has_many_labels && has_features {
        let wide = new()
            .dim(128)
            .layers(3)
            .norm(Norm::None)
            .aggregation(Aggregation::Symmetric)
            .scaling(Scaling::Standard);
        networks.push((
            "wide",
            Deep,
            wide.residual(true).dropout(0.3).lr(0.005).l2(1e-3).epochs(100).patience(30),
        ));
        networks.push(("deep", Deep, new().patience(50)));
        let reader = new().label_input(true).patience(50);
        networks.push(if facts.relations > 0 {
            ("labels", Rgcn, reader.epochs(150))
        } else {
            ("labels", Deep, reader)
        });
    }
    plan(networks)
}

pub(super) fn for_graphs(facts: Facts) -> Plan {
    let gin = NetworkSettings::default().layers(3).anneal(true).epochs(6);
    with_networks(Task::Graphs, facts, true, vec![("gin", Gin, gin)])
}
