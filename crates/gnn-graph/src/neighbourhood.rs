use rand::RngExt;

use crate::{Csr, Graph, Seed};

/// The nodes within some hops of a few, and the edges that lead there, renumbered from 0 in order of distance.
#[derive(Clone, Debug)]
pub struct Neighbourhood {
    /// Each node's number in the graph.
    pub nodes: Vec<u32>,
    /// How many of them lie within 0, 1, … hops.
    pub within: Vec<usize>,
    /// A row for each node but the farthest, without self-loops. Sampled neighbours share the weight of the rest.
    pub edges: Csr,
}

impl Neighbourhood {
    /// Follows at most `fanouts[h]` edges from each node that is h hops from the distinct `centres`. They are drawn
    /// uniformly without replacement.
    pub fn sample(graph: &Graph, centres: &[u32], fanouts: &[usize], seed: Seed) -> Self {
        // Each node's new number plus one. Fresh zeros cost only the pages that are touched.
        let mut places = vec![0u32; graph.nodes()];
        (1..).zip(centres).for_each(|(place, &node)| places[node as usize] = place);
        let (mut nodes, mut within, mut random) = (centres.to_vec(), vec![centres.len()], seed.random());
        let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut picks, mut row) = (Vec::new(), Vec::new());
        for &fanout in fanouts {
            for at in offsets.len() - 1..nodes.len() {
                let (node, neighbours) = (nodes[at], graph.neighbours(nodes[at]));
                if let Some(&next) = nodes.get(at + 4) {
                    gnn_kernels::prefetch(&graph.neighbours(next)[..graph.neighbours(next).len().min(32)]);
                }
                pick(neighbours.len(), fanout, &mut random, &mut picks);
                let share = neighbours.len() as f32 / picks.len() as f32;
                let first = graph.pattern().span(node as usize).start;
                row.clear();
                for &picked in picks.iter().filter(|&&picked| neighbours[picked] != node) {
                    let place = &mut places[neighbours[picked] as usize];
                    if *place == 0 {
                        nodes.push(neighbours[picked]);
                        *place = nodes.len() as u32;
                    }
                    row.push((*place - 1, share * graph.weights().map_or(1.0, |all| all[first + picked])));
                }
                row.sort_unstable_by_key(|&(column, _)| column);
                columns.extend(row.iter().map(|&(column, _)| column));
                values.extend(row.iter().map(|&(_, weight)| weight));
                offsets.push(columns.len());
            }
            within.push(nodes.len());
        }
        let edges = Csr::from_parts((offsets.len() - 1, nodes.len()), offsets, columns, values)
            .expect("rows are sorted, and distinct nodes have distinct numbers");
        Self { nodes, within, edges }
    }
}

/// Floyd's algorithm, which unlike rand's allocates nothing for each node.
pub(crate) fn pick(count: usize, amount: usize, random: &mut impl rand::Rng, picks: &mut Vec<usize>) {
    picks.clear();
    if count <= amount {
        return picks.extend(0..count);
    }
    for last in count - amount..count {
        let drawn = random.random_range(0..=last as u32) as usize;
        picks.push(if picks.contains(&drawn) { last } else { drawn });
    }
}
