//! A mixture of four ways to draw an ordered pair of nodes: uniformly, by their degrees, and as the ends of a random walk of two or
//! three steps from a random edge.

use gnn_graph::{Graph, Seed};
use rand::RngExt;
use rand::seq::IndexedRandom;

const UNIFORM: f32 = 0.25;
const BY_DEGREE: f32 = 0.15;
pub(super) const TWO_STEPS: f32 = 0.35;
pub(super) const THREE_STEPS: f32 = 0.25;

pub(super) fn draw(graph: &Graph, count: usize, seed: Seed) -> impl Iterator<Item = (u32, u32)> {
    let (ends, mut random) = (graph.pattern().indices(), seed.named("proposal").random());
    (0..count).filter_map(move |_| {
        let way: f32 = random.random();
        if way < UNIFORM {
            return Some([(); 2].map(|()| random.random_range(0..graph.nodes() as u32)).into());
        }
        let start = *ends.choose(&mut random)?;
        if way < UNIFORM + BY_DEGREE {
            return Some((start, *ends.choose(&mut random)?));
        }
        let steps = if way < 1.0 - THREE_STEPS { 2 } else { 3 };
        Some((start, (0..steps).try_fold(start, |at, _| graph.neighbours(at).choose(&mut random).copied())?))
    })
}

/// The chance of a pair with these degrees. `two` and `three` sum, over its paths of that length, the product of 1/degree of the inner
/// nodes.
pub(super) fn chance(graph: &Graph, degrees: [f32; 2], two: f32, three: f32) -> f32 {
    let [nodes, ends] = [graph.nodes(), graph.pattern().entries().max(1)].map(|count| count as f32);
    UNIFORM / (nodes * nodes)
        + (BY_DEGREE * degrees[0] * degrees[1] / ends + TWO_STEPS * two + THREE_STEPS * three) / ends
}

#[cfg(test)]
mod tests {
    use gnn_graph::{EdgeList, Parallel};

    use super::super::{Structure, describe};
    use super::*;

    #[test]
    fn pairs_are_drawn_as_often_as_their_first_feature_says() {
        let mut edges = EdgeList::undirected();
        [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (1, 5), (5, 3), (6, 7)]
            .into_iter()
            .for_each(|(from, to)| edges.push(from, to));
        let structure = Structure::new(
            edges.to_graph(Parallel::Once).unwrap(),
            None,
            None,
            Seed::new(1),
            Default::default(),
        )
        .unwrap();
        let (pairs, draws) = ([(0, 3), (0, 4), (4, 1), (2, 5), (0, 7)], 400_000);
        let drawn = Vec::from_iter(draw(structure.graph(), draws, Seed::new(1)));
        for (pair, log_chance) in pairs.iter().zip(&describe(&structure, &pairs)[0]) {
            let share = drawn.iter().filter(|drawn| *drawn == pair).count() as f32 / draws as f32;
            assert!((share / log_chance.exp() - 1.0).abs() < 0.07, "{pair:?}: {share}");
        }
    }
}
