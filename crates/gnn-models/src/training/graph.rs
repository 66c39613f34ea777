//! The graph that a recommender propagates over.

use gnn_graph::relations::{RelationGraph, USERS};
use gnn_graph::{Csr, Pattern, Seed, SparseError, normalised_bipartite};
use rand::RngExt;

use crate::config::ResolvedConfig;
use crate::ops::SparseMatrix;
use crate::recommenders::GraphUse;

pub(super) struct TrainingGraph {
    /// Â, which has no edges for a model of typed graphs or of sequences.
    pub whole: SparseMatrix,
    /// For such a model, and for one that was given relations.
    pub typed: Option<RelationGraph>,
    node_dropout: f64,
    /// With node dropout on Â, its weights before normalisation.
    raw: Option<Csr>,
}

impl TrainingGraph {
    pub fn new(
        config: &ResolvedConfig,
        seen: &Pattern,
        weights: Option<&[f32]>,
        side: Option<&RelationGraph>,
    ) -> Result<Self, SparseError> {
        let (typed, node_dropout) =
            (side.map(|side| side.with_interactions(seen.clone())), config.node_dropout);
        let empty =
            |nodes| Csr::from_triplets((nodes, nodes), std::iter::empty()).map(SparseMatrix::symmetric);
        if config.encoder.reads_sequences() {
            return Ok(Self { whole: empty(seen.columns())?, typed: None, node_dropout, raw: None });
        } else if config.encoder.graph != GraphUse::Matrix {
            let typed = typed.unwrap_or_else(|| RelationGraph::new(seen));
            let typed = typed.with_weights(weights.map(<[f32]>::to_vec));
            return Ok(Self { whole: empty(typed.nodes())?, typed: Some(typed), node_dropout, raw: None });
        }
        let raw = || {
            let own = Csr::on(seen, weights.map(<[f32]>::to_vec)).both_ways();
            typed.iter().fold(own, |own, typed| typed.adjacency(&own, config.relation_weight as f32))
        };
        let whole = if weights.is_some() || typed.is_some() {
            raw().normalised()
        } else {
            normalised_bipartite(seen)?
        };
        Ok(Self {
            whole: SparseMatrix::symmetric(whole),
            raw: (node_dropout > 0.0).then(raw),
            typed,
            node_dropout,
        })
    }

    pub fn nodes(&self) -> usize {
        self.whole.csr().rows()
    }

    fn kept(&self, seed: Seed) -> Vec<bool> {
        let mut random = seed.random();
        (0..self.nodes()).map(|_| !random.random_bool(self.node_dropout)).collect()
    }

    /// Â without any edge of the dropped nodes, renormalised.
    pub fn for_step(&self, seed: Seed) -> SparseMatrix {
        let Some(raw) = &self.raw else { return self.whole.clone() };
        let is_kept = &self.kept(seed);
        let row = |node: usize| {
            raw.row_entries(node).filter(move |&(other, _)| is_kept[node] && is_kept[other as usize])
        };
        SparseMatrix::symmetric(Csr::from_rows(raw.columns(), (0..raw.rows()).map(row)).normalised())
    }

    /// The typed graph without the interactions of the dropped nodes, and without the step's own pairs of nodes, which
    /// would give the answers away.
    pub fn typed_for_step(&self, pairs: impl Iterator<Item = [u32; 2]>, seed: Seed) -> Option<RelationGraph> {
        let typed = self.typed.as_ref()?;
        let (seen, is_kept) = (typed.interactions(), self.kept(seed));
        let mut is_hidden = vec![false; seen.entries()];
        pairs
            .filter_map(|[user, item]| seen.position(user, item - seen.rows() as u32))
            .for_each(|entry| is_hidden[entry] = true);
        let (mut offsets, mut items) = (vec![0], Vec::with_capacity(seen.entries()));
        for (user, &has_edges) in is_kept[..seen.rows()].iter().enumerate() {
            let row = seen.row(user).iter().zip(&is_hidden[seen.span(user)]);
            items.extend(
                row.filter(|&(&item, &is_hidden)| {
                    has_edges && !is_hidden && is_kept[seen.rows() + item as usize]
                })
                .map(|(item, _)| item),
            );
            offsets.push(items.len());
        }
        let values = vec![(); items.len()];
        let rest = Pattern::from_parts((seen.rows(), seen.columns()), offsets, items, values)
            .expect("rows stay sorted");
        let weights = typed.weights(USERS).map(|all| {
            rest.pairs().filter_map(|(user, item)| Some(all[seen.position(user, item)?])).collect()
        });
        Some(typed.with_interactions(rest).with_weights(weights))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_nodes_lose_all_edges_and_the_rest_is_renormalised() {
        let seen = Pattern::from_pairs((60, 40), (0..2400).map(|at| (at / 40, at % 40))).unwrap();
        let graph = TrainingGraph::new(
            &ResolvedConfig { node_dropout: 0.3, ..ResolvedConfig::default() },
            &seen,
            None,
            None,
        )
        .unwrap()
        .for_step(Seed::new(1));
        let kept =
            |nodes: std::ops::Range<usize>| nodes.filter(|&node| !graph.csr().row(node).is_empty()).count();
        let pairs = kept(0..60) * kept(60..100);
        assert!((55..85).contains(&kept(0..100)) && graph.csr().entries() == 2 * pairs);
        assert!(graph.csr().values().iter().all(|value| (value * (pairs as f32).sqrt() - 1.0).abs() < 1e-5));
    }

    #[test]
    fn a_steps_pairs_are_hidden_both_ways() {
        let seen = Pattern::from_pairs((2, 2), [(0, 0), (0, 1), (1, 1)].into_iter()).unwrap();
        let config =
            ResolvedConfig { encoder: &crate::recommenders::disenhan::DISENHAN, ..ResolvedConfig::default() };
        let graph = TrainingGraph::new(&config, &seen, None, None).unwrap();
        let step = graph.typed_for_step([[0, 3]].into_iter(), Seed::new(1)).unwrap();
        assert!(step.edge_types().iter().all(|edge_type| edge_type.pairs.pairs().eq([(0, 0), (1, 1)])));
    }

    #[test]
    fn weights_count_in_the_degrees() {
        let seen = Pattern::from_pairs((1, 2), [(0, 0), (0, 1)].into_iter()).unwrap();
        let graph =
            TrainingGraph::new(&ResolvedConfig::default(), &seen, Some(&[1.0, 3.0]), None).unwrap().whole;
        let expected = [0.5, 0.75f32.sqrt(), 0.5, 0.75f32.sqrt()];
        assert!(
            graph
                .csr()
                .values()
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() < 1e-6)
        );
    }
}
