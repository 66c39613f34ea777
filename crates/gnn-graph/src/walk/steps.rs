//! Drawing one step of a walk.

use std::borrow::Cow;

use rand::RngExt;

use crate::{Graph, Random};

/// After this many rejections the step is drawn from the whole list, so that no p or q can stall a walk.
const MOST_TRIES: usize = 64;

/// A graph, with what drawing a neighbour by weight needs: one number for each edge.
#[derive(Clone, Debug)]
pub(crate) struct Steps<'a> {
    pub graph: Cow<'a, Graph>,
    /// The running sum of each node's weights; empty without weights.
    sums: Vec<f64>,
}

/// node2vec's factors on a neighbour's weight. One that is also a neighbour of the previous node has 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bias {
    /// 1/p, for the previous node.
    pub back: f64,
    /// 1/q, for any other.
    pub outward: f64,
}

impl<'a> Steps<'a> {
    pub fn new(graph: Cow<'a, Graph>) -> Self {
        let mut sums = Vec::new();
        if let Some(weights) = graph.weights() {
            sums.reserve_exact(weights.len());
            for node in 0..graph.nodes() {
                sums.extend(weights[graph.pattern().span(node)].iter().scan(0.0, |sum, &weight| {
                    *sum += f64::from(weight);
                    Some(*sum)
                }));
            }
        }
        Self { graph, sums }
    }

    /// A neighbour in proportion to its weight; `None` at a dead end.
    #[inline]
    pub fn first_order(&self, node: u32, random: &mut Random) -> Option<u32> {
        let entries = self.graph.pattern().span(node as usize);
        let last = entries.len().checked_sub(1)?;
        let position = if self.sums.is_empty() {
            random.random_range(0..=last as u32) as usize
        } else {
            let sums = &self.sums[entries.clone()];
            let point = random.random::<f64>() * sums[last];
            sums.partition_point(|&sum| sum <= point).min(last)
        };
        Some(self.graph.pattern().indices()[entries.start + position])
    }

    /// node2vec's step, by rejection of first-order steps (Yang et al., 2019), which needs no table.
    #[inline]
    pub(super) fn second_order(
        &self,
        previous: u32,
        node: u32,
        bias: Bias,
        random: &mut Random,
    ) -> Option<u32> {
        let near = self.graph.neighbours(previous);
        let factor = |next: u32| match near.binary_search(&next) {
            _ if next == previous => bias.back,
            Ok(_) => 1.0,
            Err(_) => bias.outward,
        };
        let (floor, ceiling) = (bias.outward.min(1.0), bias.outward.max(1.0));
        // What the way back has above the ceiling is drawn apart, or a small p would reject nearly everything.
        let excess =
            if bias.back > ceiling { (bias.back - ceiling) * self.share(node, previous) } else { 0.0 };
        for _ in 0..MOST_TRIES {
            let height = random.random::<f64>() * (ceiling + excess);
            if height >= ceiling && excess > 0.0 {
                return Some(previous);
            }
            let next = self.first_order(node, random)?;
            if (height < floor && next != previous) || height < factor(next) {
                return Some(next);
            }
        }
        let weights = self
            .graph
            .weighted_neighbours(node)
            .map(|(next, weight)| (next, f64::from(weight) * factor(next)));
        let mut point = random.random::<f64>() * weights.clone().map(|(_, weight)| weight).sum::<f64>();
        let mut chosen = None;
        for (next, weight) in weights {
            (chosen, point) = (Some(next), point - weight);
            if point < 0.0 {
                break;
            }
        }
        chosen
    }

    /// The chance that a first-order step leads from one node to another.
    fn share(&self, from: u32, to: u32) -> f64 {
        let (entries, weight) =
            (self.graph.pattern().span(from as usize), f64::from(self.graph.weight(from, to)));
        if weight == 0.0 {
            return 0.0;
        }
        weight / self.sums.get(entries.end - 1).copied().unwrap_or(entries.len() as f64)
    }
}
