//! Meta-paths and meta-graphs: what they are, their text, and those that a schema suggests.

use super::{EdgeType, ITEMS, RelationGraph, TO_ITEMS, TO_USERS, USERS};
use crate::Error;

pub(super) const MOST_STEPS: usize = 8;

/// A series of relations, each of which starts at the type that the one before reaches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetaPath {
    /// Positions among the graph's edge types; at least one.
    pub(super) steps: Vec<usize>,
}

/// A meta-path that may fork and join again. An instance has to take all branches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MetaGraph {
    pub(super) stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Step(usize),
    /// Branches of two steps each, between the same two types.
    Fork(Vec<[usize; 2]>),
}

/// The side relations that leave a type, each as the steps that lead back to it: itself, or there and back.
fn round_trips(graph: &RelationGraph, of_type: usize) -> impl Iterator<Item = Vec<usize>> + '_ {
    let own = graph.side_edge_types().filter(move |(_, edge_type)| edge_type.from == of_type);
    own.map(
        |(at, edge_type)| {
            if edge_type.from == edge_type.to { vec![at] } else { vec![at, graph.reverse(at)] }
        },
    )
}

impl MetaPath {
    /// For each relation of the users and of the items: itself if it stays within the type, and else there and back.
    pub fn within_sides(graph: &RelationGraph) -> Vec<Self> {
        let users = [vec![TO_ITEMS, TO_USERS]].into_iter().chain(round_trips(graph, USERS));
        let items = [vec![TO_USERS, TO_ITEMS]].into_iter().chain(round_trips(graph, ITEMS));
        users.chain(items).map(|steps| Self { steps }).collect()
    }

    /// Each of those relations there and back, and for users each relation of the items too.
    pub fn symmetric(graph: &RelationGraph) -> Vec<Self> {
        let edge_types = graph.edge_types().iter().enumerate();
        let own = edge_types
            .filter(|(_, edge_type)| edge_type.from <= ITEMS)
            .map(|(at, _)| vec![at, graph.reverse(at)]);
        let of_items = graph.side_edge_types().filter(|(_, edge_type)| edge_type.from == ITEMS);
        let through_items = of_items.map(|(at, _)| vec![TO_ITEMS, at, graph.reverse(at), TO_USERS]);
        own.chain(through_items).map(|steps| Self { steps }).collect()
    }

    /// From a user to an item: through like users, through each side relation of either, and along any between them.
    pub fn to_items(graph: &RelationGraph) -> Vec<Self> {
        let users = [vec![TO_ITEMS, TO_USERS]].into_iter().chain(round_trips(graph, USERS));
        let items = round_trips(graph, ITEMS).map(|steps| [vec![TO_ITEMS], steps].concat());
        let side = graph.side_edge_types();
        let direct = side
            .filter(|(_, edge_type)| [edge_type.from, edge_type.to] == [USERS, ITEMS])
            .map(|(at, _)| vec![at]);
        let all = users.map(|steps| [steps, vec![TO_ITEMS]].concat()).chain(items).chain(direct);
        all.map(|steps| Self { steps }).collect()
    }

    /// Its relations, as positions among the graph's edge types.
    pub fn steps(&self) -> &[usize] {
        &self.steps
    }

    /// The type of each of an instance's nodes.
    pub fn types(&self, graph: &RelationGraph) -> Vec<usize> {
        let later = self.steps.iter().map(|&at| graph.edge_types()[at].to);
        [graph.edge_types()[self.steps[0]].from].into_iter().chain(later).collect()
    }

    /// The types at its start and its end.
    pub fn ends(&self, graph: &RelationGraph) -> [usize; 2] {
        MetaGraph::from(self).ends(graph)
    }

    /// Whether its second half undoes its first.
    pub fn is_symmetric(&self, graph: &RelationGraph) -> bool {
        let back = self.steps.iter().rev().map(|&at| graph.reverse(at));
        self.steps.len().is_multiple_of(2) && back.eq(self.steps.iter().copied())
    }
}

impl From<&MetaPath> for MetaGraph {
    fn from(path: &MetaPath) -> Self {
        Self { stages: path.steps.iter().copied().map(Stage::Step).collect() }
    }
}

impl MetaGraph {
    /// The interactions, the paths of [`MetaPath::to_items`], and one through the items' first two attributes at once.
    pub fn to_items(graph: &RelationGraph) -> Vec<Self> {
        let mut all = vec![Self { stages: vec![Stage::Step(TO_ITEMS)] }];
        all.extend(MetaPath::to_items(graph).iter().map(Self::from));
        let branches = round_trips(graph, ITEMS).filter_map(|steps| <[usize; 2]>::try_from(steps).ok());
        let branches = Vec::from_iter(branches.take(2));
        if branches.len() == 2 {
            all.push(Self { stages: vec![Stage::Step(TO_ITEMS), Stage::Fork(branches)] });
        }
        all
    }

    /// From text such as `item-brand-item`: `user` or `item`, then for each step the type that it reaches or its
    /// relation, with `~` for the reverse. `item-brand+category-item` forks, and joins at the next word. A name's own `-`
    /// is written `_`.
    pub fn parse(graph: &RelationGraph, text: &str) -> Result<Self, Error> {
        Self::of_words(graph, text.split('-').map(str::trim))
            .map_err(|problem| refusal(graph, text, &problem))
    }

    fn of_words<'a>(graph: &RelationGraph, mut words: impl Iterator<Item = &'a str>) -> Result<Self, String> {
        let first = words.next();
        let start = [USERS, ITEMS].into_iter().find(|&at| Some(&*graph.types()[at]) == first);
        let (mut here, mut stages) = (start.ok_or("must start with user or item")?, Vec::new());
        while let Some(word) = words.next() {
            let stage = match step(graph, here, word) {
                Err(_) if word.contains('+') => {
                    let next = words.next().ok_or(format!("needs a type after {word}, to join at"))?;
                    let branch = |word: &str| {
                        let first = step(graph, here, word.trim())?;
                        Ok([first, step(graph, graph.edge_types()[first].to, next)?])
                    };
                    let branches = word.split('+').map(branch).collect::<Result<Vec<_>, String>>()?;
                    if branches.iter().any(|branch| {
                        graph.edge_types()[branch[1]].to != graph.edge_types()[branches[0][1]].to
                    }) {
                        return Err(format!("has branches, {word}, that do not reach the same type"));
                    }
                    Stage::Fork(branches)
                }
                step => Stage::Step(step?),
            };
            here = stage.ends(graph)[1];
            stages.push(stage);
        }
        match stages.len() {
            1..=MOST_STEPS => Ok(Self { stages }),
            _ => Err(format!("must have 1 to {MOST_STEPS} steps")),
        }
    }

    /// The types at its start and its end.
    pub fn ends(&self, graph: &RelationGraph) -> [usize; 2] {
        [self.stages[0].ends(graph)[0], self.stages[self.stages.len() - 1].ends(graph)[1]]
    }

    /// Itself, if it never forks.
    pub fn as_path(&self) -> Option<MetaPath> {
        let step = |stage: &Stage| if let Stage::Step(at) = *stage { Some(at) } else { None };
        Some(MetaPath { steps: self.stages.iter().map(step).collect::<Option<_>>()? })
    }
}

impl Stage {
    fn ends(&self, graph: &RelationGraph) -> [usize; 2] {
        let [first, last] = match self {
            &Self::Step(at) => [at, at],
            Self::Fork(branches) => branches[0],
        };
        [graph.edge_types()[first].from, graph.edge_types()[last].to]
    }
}

/// Why the meta-path of this text cannot be used, with the schema.
pub fn refusal(graph: &RelationGraph, text: &str, problem: &str) -> Error {
    Error::Input(format!("the meta-path {text:?} {problem}; the relations are {}", graph.schema()))
}

/// The edge types that a word means after the type `here`.
fn step(graph: &RelationGraph, here: usize, word: &str) -> Result<usize, String> {
    let (types, edge_types) = (graph.types(), graph.edge_types());
    let fitting = |fits: &dyn Fn(&EdgeType) -> bool| {
        Vec::from_iter(
            (0..edge_types.len()).filter(|&at| edge_types[at].from == here && fits(&edge_types[at])),
        )
    };
    let is_meant = |name: &str| name.replace('-', "_") == word;
    match (
        &fitting(&|edge_type| is_meant(&edge_type.name))[..],
        &fitting(&|edge_type| is_meant(&types[edge_type.to]))[..],
    ) {
        (&[step], _) | (_, &[step]) => Ok(step),
        (_, []) => Err(format!("has no step from {} to {word:?}", types[here])),
        (_, several) => {
            let names = Vec::from_iter(several.iter().map(|&at| &*edge_types[at].name)).join(" or ");
            Err(format!("can reach {word} in several ways, so write {names} in its place"))
        }
    }
}
