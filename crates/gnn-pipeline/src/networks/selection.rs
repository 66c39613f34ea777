//! What `auto` chose, and why.

use std::fmt;

use gnn_graph::{Graph, Pattern};
use serde::Serialize;
use serde_json::{Map, Value};

/// Fewer edges between labelled nodes say nothing about the rest.
const FEWEST_EDGES: usize = 30;

/// What `auto` tried in its first test. It displays as a few sentences on its choice.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// In the order of trying.
    pub recipes: Vec<Tried>,
    /// For classes of nodes, if enough edges join labelled ones.
    pub homophily: Option<Homophily>,
    /// For nodes with features: how much better the choice is on validation than `linear`, which ignores the edges.
    pub gain_from_edges: Option<f64>,
    /// About how many multiply-adds the recipes took.
    pub work: Option<f64>,
    /// How many they could have taken.
    pub budget: Option<f64>,
}

/// One recipe of a [`Selection`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Tried {
    /// Such as `trees` or `deep`.
    pub name: String,
    /// Those that it was trained with.
    pub settings: Map<String, Value>,
    /// Its quality on validation; `None` without any, or if the recipe diverged or the budget left no room for it.
    pub validation: Option<f64>,
    /// Whether it was given up early, or not begun.
    pub dropped: bool,
    /// Whether a time budget cut it short, or left no time for it.
    pub shortened: bool,
    /// Its share in the predictions.
    pub share: f64,
}

/// How often the two ends of an edge have the same label, among the nodes for training and validation.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Homophily {
    /// The share of those edges.
    pub observed: f64,
    /// The share if the same ends were paired at random.
    pub by_chance: f64,
}

impl Homophily {
    /// Each of the `known` nodes must have one label.
    pub(super) fn of(graph: &Graph, labels: &Pattern, known: impl Iterator<Item = u32>) -> Option<Self> {
        let (mut label_of, mut ends, mut same) =
            (vec![None; graph.nodes()], vec![0.0; labels.columns()], 0.0);
        known.for_each(|node| label_of[node as usize] = Some(labels.row(node as usize)[0]));
        let pairs = graph.pattern().pairs().filter(|(one, other)| one < other);
        for (one, other) in
            pairs.filter_map(|(one, other)| label_of[one as usize].zip(label_of[other as usize]))
        {
            same += f64::from(one == other);
            [one, other].into_iter().for_each(|label| ends[label as usize] += 1.0);
        }
        let total: f64 = ends.iter().sum();
        let by_chance = ends.iter().map(|count| (count / total).powi(2)).sum();
        (total >= 2.0 * FEWEST_EDGES as f64).then_some(Self { observed: 2.0 * same / total, by_chance })
    }

    /// Whether smoothing over the edges can be expected to help.
    pub(super) fn is_above_chance(self) -> bool {
        self.observed - self.by_chance > 0.1 * (1.0 - self.by_chance)
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut chosen = Vec::from_iter(self.recipes.iter().filter(|recipe| recipe.share > 0.0));
        chosen.sort_by(|one, other| other.share.total_cmp(&one.share));
        match chosen[..] {
            [Tried { name, validation: None, .. }] => {
                write!(formatter, "There is too little data to compare recipes on, so auto took {name}.")?
            }
            [Tried { name, .. }] => write!(formatter, "auto chose {name}.")?,
            _ => {
                let parts = Vec::from_iter(
                    chosen.iter().map(|recipe| format!("{:.0}% {}", 100.0 * recipe.share, recipe.name)),
                );
                write!(formatter, "auto chose a blend of {}.", parts.join(", "))?;
            }
        }
        if let Some(Homophily { observed, by_chance }) = self.homophily {
            let [observed, by_chance] = [observed, by_chance].map(|share| 100.0 * share);
            write!(
                formatter,
                " Neighbours share a label {observed:.0}% of the time, and would by chance {by_chance:.0}%."
            )?;
        }
        match self.gain_from_edges {
            Some(gain) if gain >= 0.0005 => {
                write!(formatter, " On validation it gains {gain:.3} over linear, which ignores the edges.")
            }
            Some(_) => write!(formatter, " On validation the edges add nothing."),
            None => Ok(()),
        }
    }
}
