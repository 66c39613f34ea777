//! Matches relations to the interactions, and to each other, by id.

use gnn_graph::Pattern;
use gnn_graph::relations::{ITEMS, RelationGraph, USERS};

use super::Relation;
use crate::error::{counted, quoted};
use crate::table::is_number;
use crate::{Error, IdMap, Interactions};

/// A typed graph, and the ids of its types after the users and items.
#[derive(Clone, Debug, PartialEq)]
pub struct SideData {
    /// With all interactions.
    pub graph: RelationGraph,
    /// Type by type.
    pub ids: Vec<IdMap>,
}

impl SideData {
    /// Adds the users and items that only the relations name to the ids and the interactions. `warn` hears of relations
    /// that fit poorly.
    pub fn join(
        relations: &[Relation],
        [users, items]: [&mut IdMap; 2],
        interactions: &mut Interactions,
        warn: &mut dyn FnMut(&str),
    ) -> Result<Self, Error> {
        let mut types = vec![("user", std::mem::take(users)), ("item", std::mem::take(items))];
        let (mut waiting, mut joined) =
            (Vec::from_iter(relations), Vec::<(&Relation, [usize; 2], [Vec<u32>; 2])>::new());
        let counts = [USERS, ITEMS].map(|side| types[side].1.len());
        while !waiting.is_empty() {
            let find = |types: &[(&str, IdMap)], name: &str| types.iter().position(|known| known.0 == name);
            let reached = waiting
                .iter()
                .position(|relation| relation.name.types.iter().any(|name| find(&types, name).is_some()));
            let relation = waiting.remove(reached.ok_or_else(|| waiting[0].unconnected(&types))?);
            if joined.iter().any(|(earlier, ..)| earlier.name() == relation.name()) {
                return Err(Error::Invalid(format!(
                    "two relations are called {}; rename one",
                    relation.name()
                )));
            }
            // Users and items must be those of the interactions, and not of an earlier relation.
            let known = |name: &String| {
                find(&types, name).map(|at| (at, &types[at].1, counts.get(at).copied().unwrap_or(usize::MAX)))
            };
            relation.check_ids(relation.name.types.each_ref().map(known), warn)?;
            for end in (0..2).filter(|&end| find(&types, &relation.name.types[end]).is_none()) {
                relation.warn_of_mistyping(end, &types[..2], warn);
            }
            let ends = relation.name.types.each_ref().map(|name| {
                find(&types, name).unwrap_or_else(|| {
                    types.push((name, IdMap::new()));
                    types.len() - 1
                })
            });
            let mut indices = |end: usize| {
                relation.ids[end].iter().map(|id| types[ends[end]].1.intern(id)).collect::<Result<_, _>>()
            };
            joined.push((relation, ends, [indices(0)?, indices(1)?]));
        }

        interactions.grow((types[USERS].1.len(), types[ITEMS].1.len()));
        let mut graph = RelationGraph::new(interactions.pattern());
        types[2..].iter().for_each(|(name, ids)| graph.add_type(name, ids.len()));
        for (relation, [from, to], [sources, targets]) in joined {
            let pairs = relation
                .pairs
                .pairs()
                .map(|(source, target)| (sources[source as usize], targets[target as usize]));
            let pairs = pairs.filter(|(source, target)| from != to || source != target);
            let pairs = Pattern::from_pairs((types[from].1.len(), types[to].1.len()), pairs)
                .expect("each id has an index");
            graph.add_relation(relation.name(), from, to, pairs);
        }
        let mut ids = types.into_iter().map(|(_, ids)| ids);
        (*users, *items) = (ids.next().unwrap_or_default(), ids.next().unwrap_or_default());
        Ok(Self { graph, ids: ids.collect() })
    }

    /// Its graph without the pairs of a user and an item that are held out, which would give those away; `None` if it has none.
    pub fn without_pairs(&self, is_held_out: impl Fn(u32, u32) -> bool + Sync) -> Option<RelationGraph> {
        let stays = |ends: [usize; 2], (source, target): (u32, u32)| match ends {
            [USERS, ITEMS] => !is_held_out(source, target),
            [ITEMS, USERS] => !is_held_out(target, source),
            _ => true,
        };
        let mut across =
            self.graph.side_relations().filter(|edge_type| edge_type.from + edge_type.to == USERS + ITEMS);
        across.find(|edge_type| {
            !edge_type.pairs.pairs().all(|pair| stays([edge_type.from, edge_type.to], pair))
        })?;
        let mut graph = RelationGraph::new(self.graph.interactions());
        self.graph.types()[2..].iter().zip(&self.ids).for_each(|(name, ids)| graph.add_type(name, ids.len()));
        for edge_type in self.graph.side_relations() {
            let pairs = edge_type.pairs.pairs().filter(|&pair| stays([edge_type.from, edge_type.to], pair));
            let pairs = Pattern::from_pairs((edge_type.pairs.rows(), edge_type.pairs.columns()), pairs);
            graph.add_relation(
                &edge_type.name,
                edge_type.from,
                edge_type.to,
                pairs.expect("the shape is the same"),
            );
        }
        Some(graph)
    }
}

/// A type's position, its ids, and how many of those count.
type Known<'a> = (usize, &'a IdMap, usize);

impl Relation {
    fn unconnected(&self, types: &[(&str, IdMap)]) -> Error {
        let ([source, target], known) =
            (&self.name.types, Vec::from_iter(types.iter().map(|known| known.0)).join(", "));
        let problem = format!(
            "{} has the unknown types {source} and {target}; one of them must be among {known}",
            self.name
        );
        Error::in_file(&self.origin, problem)
    }

    /// Numbers are often the ids of several types, but other ids are not.
    fn warn_of_mistyping(&self, end: usize, types: &[(&str, IdMap)], warn: &mut dyn FnMut(&str)) {
        let has_all = |ids: &IdMap| self.ids[end].iter().all(|id| !is_number(id) && ids.index(id).is_some());
        if let Some((name, _)) = types.iter().find(|known| has_all(&known.1)) {
            let new = &self.name.types[end];
            warn(&format!(
                "{}: {new} is taken as a new type, but all its ids are {name} ids; did you mean {name}?",
                self.origin
            ));
        }
    }

    /// Each end of users or items must match some of their ids; without such an end, any known end will do.
    fn check_ids(&self, ends: [Option<Known>; 2], warn: &mut dyn FnMut(&str)) -> Result<(), Error> {
        let matches = |end: usize, (_, ids, count): Known| {
            self.ids[end]
                .iter()
                .filter(|id| ids.index(id).is_some_and(|index| (index as usize) < count))
                .count()
        };
        let found = [0, 1].map(|end| ends[end].map(|known| matches(end, known)));
        for (end, known) in (0..2).filter_map(|end| Some((end, ends[end]?))) {
            let (name, all, count) = (&self.name.types[end], self.ids[end].len(), found[end].unwrap_or(0));
            let is_swapped =
                ends[1 - end].is_none_or(|other| other.0 != known.0) && matches(1 - end, known) > 2 * count;
            let remedy = if is_swapped {
                "; the other column fits better, so are the two types in the wrong order?"
            } else {
                ""
            };
            if count == 0 && (known.0 <= ITEMS || found[1 - end].unwrap_or(0) == 0) {
                let (own, theirs) = (quoted(self.ids[end].id(0)), quoted(known.1.id(0)));
                let among = if known.0 <= ITEMS { "the interactions" } else { "the other relations" };
                let problem = format!(
                    "none of the {name} ids of {}, such as {own}, is among those of {among}, such as {theirs}{remedy}",
                    self.name
                );
                return Err(Error::in_file(&self.origin, problem));
            } else if known.0 <= ITEMS && (2 * count < all || is_swapped) {
                let ids = counted(all, &format!("{name} id"));
                warn(&format!("{}: the interactions have {count} of its {ids}{remedy}", self.origin));
            }
        }
        Ok(())
    }
}
