//! Why a user and an item get their score. This file has DisenHAN's reasons.

mod aspects;
mod history;
mod parts;
mod remarks;
mod weights;

pub use aspects::{AspectLayer, Aspects};
use gnn_graph::relations::{EdgeType, ITEMS, USERS};
use gnn_graph::{Item, Seed, User};
pub use history::{HistoryExplanation, HistoryPart};
use parts::{Parts, Tracer};
use serde::Serialize;

use crate::error::require_id;
use crate::{DotProduct, Error, Model};

/// The users or items that stand for the usual one.
const PEERS: usize = 200;

/// A score, split in three ways. It serialises as the object that `gnn explain --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// As in a list.
    pub score: f32,
    /// Each aspect's part. With the bias they sum to the score.
    pub aspects: Vec<f32>,
    /// What the item gets from every user alike, such as for its popularity.
    pub bias: f32,
    /// What makes this user like the item more than others do.
    pub user: Side,
    /// What makes the user like this item more than others.
    pub item: Side,
}

/// A score by the sources of one of its two vectors. `usual`, `own`, the relations' parts and the bias sum to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Side {
    /// The user's or item's id.
    pub id: String,
    /// An item's title.
    pub title: Option<String>,
    /// The mean score with others in its place, without the bias. The parts below are differences from theirs.
    pub usual: f32,
    /// The part of its own trained row.
    pub own: f32,
    /// Each relation that its type has, the largest part first.
    pub relations: Vec<RelationPart>,
}

/// What came through one relation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RelationPart {
    /// The relation's name, after a `~` for its reverse.
    pub relation: String,
    /// The type of the neighbours.
    #[serde(rename = "type")]
    pub of_type: String,
    /// Its part of the score.
    pub part: f32,
    /// Its weight in each aspect of the last layer, which sum to 1; empty without neighbours.
    pub weights: Vec<f32>,
    /// The number of neighbours, whose parts sum to the relation's if there are any.
    pub count: usize,
    /// Those with the largest parts.
    pub neighbors: Vec<NeighborPart>,
}

/// What came from one neighbour.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct NeighborPart {
    /// Its id.
    pub id: String,
    /// An item's title.
    pub title: Option<String>,
    /// Its part of the score.
    pub part: f32,
    /// Its share of the attention in the last layer.
    pub attention: f32,
}

impl Model {
    /// Whether it can [`explain`](Self::explain) a score by aspects and relations.
    pub fn has_aspects(&self) -> bool {
        self.aspects.is_some()
    }

    /// The reasons for a score, with at most `neighbors` under each relation. Fails for any model but DisenHAN; the others
    /// [explain by history](Self::explain_by_history).
    pub fn explain(&self, user: User, item: Item, neighbors: usize) -> Result<Explanation, Error> {
        let (tracer, tables) = self.tracer().ok_or_else(|| Error::NoReasons(self.name.clone()))?;
        require_id(user.index(), self.users.len())?;
        require_id(item.index(), self.items.len())?;
        let vectors = [tables.user_vectors().row(user.index()), tables.item_vectors().row(item.index())];
        let products = Vec::from_iter(vectors[0].iter().zip(vectors[1]).map(|(user, item)| user * item));
        Ok(Explanation {
            score: self.recommender().score_items(user, &[item])[0],
            aspects: products
                .chunks(products.len() / tracer.aspects.last().aspects)
                .map(|part| part.iter().sum())
                .collect(),
            bias: tables.bias()[item.index()],
            user: self.side(&tracer, tables, (USERS, user.0), vectors[1], neighbors),
            item: self.side(&tracer, tables, (ITEMS, item.0), vectors[0], neighbors),
        })
    }

    /// What splits DisenHAN's scores, and the tables that give them; `None` for any other model.
    fn tracer(&self) -> Option<(Tracer<'_>, &DotProduct)> {
        Some((Tracer { aspects: self.aspects.as_ref()?, graph: &self.side.as_ref()?.graph }, self.vectors()?))
    }

    /// `other` is the vector that this node's is multiplied by.
    fn side(
        &self,
        tracer: &Tracer,
        tables: &DotProduct,
        (of_type, node): (usize, u32),
        other: &[f32],
        most: usize,
    ) -> Side {
        let (graph, table) = (tracer.graph, [tables.user_vectors(), tables.item_vectors()][of_type]);
        let trace = |node: u32| tracer.parts(of_type, node, table.row(node as usize), other);
        // The first two edge types are the interactions, from the users and from the items.
        let peers = Parts::of_sample(&graph.edge_types()[of_type], table, PEERS, Seed::new(0), &trace);
        let mean =
            |part: &dyn Fn(&Parts) -> f32| peers.iter().map(part).sum::<f32>() / peers.len().max(1) as f32;

        let own = trace(node);
        let relation = |(at, edge_type): (usize, &EdgeType)| {
            let (usual, trail) = (mean(&|peer| peer.relations[at].total()), &own.relations[at]);
            let neighbours =
                edge_type.pairs.row(node as usize).iter().zip(trail.parts.iter().zip(&trail.attention));
            let mut best = Vec::from_iter(
                neighbours.map(|(&node, (part, &attention))| (node, part - attention * usual, attention)),
            );
            best.sort_by(|one, other| other.1.total_cmp(&one.1));
            let named = |&(node, part, attention): &(u32, f32, f32)| {
                let (id, title) = self.named(edge_type.to, node);
                NeighborPart { id, title, part, attention }
            };
            RelationPart {
                relation: edge_type.name.clone(),
                of_type: graph.types()[edge_type.to].clone(),
                part: trail.total() - usual,
                weights: trail.weights.clone(),
                count: best.len(),
                neighbors: best.iter().take(most).map(named).collect(),
            }
        };
        let mut relations = Vec::from_iter(
            graph
                .edge_types()
                .iter()
                .enumerate()
                .filter(|(_, edge_type)| edge_type.from == of_type)
                .map(relation),
        );
        relations.sort_by(|one, other| other.part.total_cmp(&one.part));
        let (id, title) = self.named(of_type, node);
        Side { id, title, usual: mean(&Parts::total), own: own.own - mean(&|peer| peer.own), relations }
    }

    /// A node's id, and an item's title.
    pub(crate) fn named(&self, of_type: usize, node: u32) -> (String, Option<String>) {
        let all = [&self.users, &self.items].into_iter().chain(self.side.iter().flat_map(|side| &side.ids));
        let id = all.into_iter().nth(of_type).map_or("", |ids| ids.id(node));
        let title = self.catalogue().filter(|_| of_type == ITEMS).and_then(|catalogue| catalogue.title(id));
        (id.into(), title.map(String::from))
    }
}
