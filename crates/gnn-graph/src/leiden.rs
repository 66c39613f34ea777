//! Communities of high modularity, by the Leiden algorithm (Traag, Waltman and van Eck, 2019).

use std::collections::VecDeque;

use rand::seq::SliceRandom;

use crate::{Error, Graph, Random, Seed};

/// The search starts again from its own result, until that gains nothing or so many times.
const MOST_PASSES: usize = 10;

/// Finds communities, each of which is connected. Directions are ignored. A pass takes about linear time in the edges.
///
/// ```
/// use gnn_graph::{EdgeList, Leiden, Parallel};
///
/// let mut edges = EdgeList::undirected();
/// for (from, to) in [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4), (4, 5), (5, 3)] {
///     edges.push(from, to);
/// }
/// let found = Leiden::default().run(&edges.to_graph(Parallel::Once)?)?;
/// assert_eq!(found.of_node, [0, 0, 0, 1, 1, 1]);
/// assert!((found.modularity - 5.0 / 14.0).abs() < 1e-12);
/// # Ok::<(), gnn_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Leiden {
    resolution: f64,
    seed: Seed,
}

/// A community for each node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Communities {
    /// They are numbered from 0 in the order of their first nodes.
    pub of_node: Vec<u32>,
    /// The number of nodes in each.
    pub sizes: Vec<usize>,
    /// The share of the edges' weight that lies inside communities, less the resolution times the share that chance would put there.
    pub modularity: f64,
}

impl Default for Leiden {
    fn default() -> Self {
        Self { resolution: 1.0, seed: Seed::new(1) }
    }
}

impl Leiden {
    /// A higher one gives more and smaller communities; 1 by default.
    pub fn resolution(self, resolution: f64) -> Self {
        Self { resolution, ..self }
    }

    /// The source of the order in which nodes are visited.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// Fails if the resolution is out of range.
    pub fn run(&self, graph: &Graph) -> Result<Communities, Error> {
        Error::check_range("resolution", self.resolution, 1e-6..=1e6)?;
        let (whole, mut random) = (Level::new(&*graph.undirected()?), self.seed.random());
        let penalty = self.resolution / whole.total();
        let mut of_node = Vec::from_iter(0..graph.nodes() as u32);
        let mut modularity = whole.modularity(&of_node, penalty);
        for _ in 0..MOST_PASSES {
            let next = whole.improve(of_node.clone(), penalty, &mut random);
            let reached = whole.modularity(&next, penalty);
            if reached <= modularity + 1e-7 {
                break;
            }
            (of_node, modularity) = (next, reached);
        }
        let mut sizes = vec![0; renumber(&mut of_node)];
        of_node.iter().for_each(|&community| sizes[community as usize] += 1);
        Ok(Communities { of_node, sizes, modularity })
    }
}

/// A graph whose nodes stand for sets of the given graph's nodes.
struct Level {
    /// Without self-loops.
    links: Vec<Vec<(u32, f32)>>,
    /// With the edges inside each node, from both ends.
    degrees: Vec<f64>,
}

/// The weight from one node to each set of nodes.
struct Weights {
    to: Vec<f64>,
    reached: Vec<u32>,
}

impl Weights {
    fn new(sets: usize) -> Self {
        Self { to: vec![0.0; sets], reached: Vec::new() }
    }

    fn sum(&mut self, links: impl Iterator<Item = (u32, f32)>) {
        self.reached.drain(..).for_each(|set| self.to[set as usize] = 0.0);
        for (set, weight) in links {
            self.reached.extend((self.to[set as usize] == 0.0).then_some(set));
            self.to[set as usize] += f64::from(weight);
        }
    }
}

impl Level {
    fn new(graph: &Graph) -> Self {
        let nodes = 0..graph.nodes() as u32;
        let others = |node| graph.weighted_neighbours(node).filter(|link| link.0 != node).collect();
        let degrees = nodes
            .clone()
            .zip(graph.degrees())
            .map(|(node, degree)| degree + f64::from(graph.weight(node, node)));
        Self { links: nodes.map(others).collect(), degrees: degrees.collect() }
    }

    fn total(&self) -> f64 {
        self.degrees.iter().sum::<f64>().max(f64::MIN_POSITIVE)
    }

    fn volumes(&self, sets: &[u32]) -> Vec<f64> {
        let mut volumes = vec![0.0; sets.len()];
        sets.iter().zip(&self.degrees).for_each(|(&set, degree)| volumes[set as usize] += degree);
        volumes
    }

    fn modularity(&self, sets: &[u32], penalty: f64) -> f64 {
        let leaving = self
            .links
            .iter()
            .zip(sets)
            .flat_map(|(links, own)| links.iter().filter(move |link| sets[link.0 as usize] != *own));
        let inside = self.degrees.iter().sum::<f64>() - leaving.map(|link| f64::from(link.1)).sum::<f64>();
        (inside - self.volumes(sets).iter().map(|volume| penalty * volume * volume).sum::<f64>())
            / self.total()
    }

    /// One pass: nodes move, the communities are split into well-connected parts, and those move in turn.
    fn improve(&self, mut communities: Vec<u32>, penalty: f64, random: &mut Random) -> Vec<u32> {
        let (mut coarser, mut places) = (None::<Self>, Vec::from_iter(0..communities.len() as u32));
        loop {
            let level = coarser.as_ref().unwrap_or(self);
            let mut order = Vec::from_iter(0..communities.len() as u32);
            order.shuffle(random);
            level.move_nodes(&mut communities, &order, penalty);
            let mut parts = level.refine(&communities, &order, penalty);
            let count = renumber(&mut parts);
            if count == parts.len() {
                return places;
            }
            places.iter_mut().for_each(|place| *place = parts[*place as usize]);
            renumber(&mut communities);
            let mut of_part = vec![0; count];
            parts.iter().zip(&communities).for_each(|(&part, &community)| of_part[part as usize] = community);
            (coarser, communities) = (Some(level.merged(&parts, count)), of_part);
        }
    }

    /// Moves each node to the community that gains most, and then looks again at the neighbours that it left behind.
    fn move_nodes(&self, communities: &mut [u32], order: &[u32], penalty: f64) {
        let (mut volumes, mut weights) = (self.volumes(communities), Weights::new(order.len()));
        let (mut queue, mut is_queued) = (VecDeque::from(order.to_vec()), vec![true; order.len()]);
        while let Some(node) = queue.pop_front() {
            let (links, degree, own) =
                (&self.links[node as usize], self.degrees[node as usize], communities[node as usize]);
            is_queued[node as usize] = false;
            weights.sum(links.iter().map(|&(other, weight)| (communities[other as usize], weight)));
            volumes[own as usize] -= degree;
            let gain = |set: u32| weights.to[set as usize] - penalty * degree * volumes[set as usize];
            // The margin keeps rounding from moving a node to and fro.
            let best = weights
                .reached
                .iter()
                .fold(own, |best, &set| if gain(set) > gain(best) + 1e-9 * degree { set } else { best });
            volumes[best as usize] += degree;
            communities[node as usize] = best;
            for &(other, _) in links.iter().filter(|link| best != own && communities[link.0 as usize] != best)
            {
                queue.extend((!std::mem::replace(&mut is_queued[other as usize], true)).then_some(other));
            }
        }
    }

    /// Starts each node alone, and lets it join a neighbouring part of its community if both are well connected to the rest of that.
    fn refine(&self, communities: &[u32], order: &[u32], penalty: f64) -> Vec<u32> {
        let inner = |node: usize| {
            self.links[node].iter().filter(move |link| communities[link.0 as usize] == communities[node])
        };
        let (wholes, mut volumes) = (self.volumes(communities), self.degrees.clone());
        let mut cuts = Vec::from_iter(
            (0..order.len()).map(|node| inner(node).map(|link| f64::from(link.1)).sum::<f64>()),
        );
        let (mut parts, mut is_alone) = (Vec::from_iter(0..order.len() as u32), vec![true; order.len()]);
        let mut weights = Weights::new(order.len());
        for node in order.iter().map(|&node| node as usize) {
            let (degree, whole) = (self.degrees[node], wholes[communities[node] as usize]);
            let is_connected = |part: usize| cuts[part] >= penalty * volumes[part] * (whole - volumes[part]);
            if !is_alone[node] || !is_connected(node) {
                continue;
            }
            weights.sum(inner(node).map(|&(other, weight)| (parts[other as usize], weight)));
            let gain = |part: usize| weights.to[part] - penalty * degree * volumes[part];
            let open = weights
                .reached
                .iter()
                .map(|&part| part as usize)
                .filter(|&part| is_connected(part) && gain(part) >= 0.0);
            if let Some(best) = open.max_by(|&one, &other| gain(one).total_cmp(&gain(other))) {
                cuts[best] += cuts[node] - 2.0 * weights.to[best];
                volumes[best] += degree;
                (parts[node], is_alone[best]) = (best as u32, false);
            }
        }
        parts
    }

    /// The graph with a node for each of so many parts.
    fn merged(&self, parts: &[u32], count: usize) -> Self {
        let (mut members, mut weights) = (vec![Vec::new(); count], Weights::new(count));
        parts.iter().zip(&self.links).for_each(|(&part, links)| members[part as usize].push(links));
        let of_part = |(own, members): (u32, Vec<&Vec<(u32, f32)>>)| {
            let links = members.into_iter().flatten().map(|&(other, weight)| (parts[other as usize], weight));
            weights.sum(links.filter(|link| link.0 != own));
            weights
                .reached
                .iter()
                .map(|&part| (part, (weights.to[part as usize] as f32).min(f32::MAX)))
                .collect()
        };
        Self {
            links: (0..).zip(members).map(of_part).collect(),
            degrees: self.volumes(parts)[..count].to_vec(),
        }
    }
}

/// Numbers the sets from 0 in the order of their first members, and counts them.
fn renumber(sets: &mut [u32]) -> usize {
    let (mut numbers, mut count) = (vec![None; sets.len()], 0);
    for set in sets {
        *set = *numbers[*set as usize].get_or_insert_with(|| {
            count += 1;
            count - 1
        });
    }
    count as usize
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{EdgeList, Parallel};

    #[test]
    fn communities_of_random_graphs_are_connected_and_have_the_stated_modularity() {
        for seed in 0..30 {
            let (mut edges, mut random) = (EdgeList::undirected(), Seed::new(seed).random());
            for _ in 0..40 + 5 * seed {
                let [from, to] = [(); 2].map(|()| random.random_range(0..60));
                edges.push_weighted(from, to, random.random_range(0.5..2.0)).unwrap();
            }
            let graph = edges.to_graph(Parallel::Sum).unwrap().simple().unwrap().into_owned();
            let Communities { of_node, sizes, modularity } =
                Leiden::default().resolution(1.3).run(&graph).unwrap();
            let (degrees, mut slow) = (graph.degrees(), 0.0);
            let total: f64 = degrees.iter().sum();
            for community in 0..sizes.len() as u32 {
                let members = Vec::from_iter(
                    (0..graph.nodes() as u32).filter(|&node| of_node[node as usize] == community),
                );
                assert!(graph.subgraph(&members).unwrap().components().iter().all(|&part| part == 0));
                for (&one, &other) in
                    members.iter().flat_map(|one| members.iter().map(move |other| (one, other)))
                {
                    slow += f64::from(graph.weight(one, other))
                        - 1.3 * degrees[one as usize] * degrees[other as usize] / total;
                }
            }
            assert!((modularity - slow / total).abs() < 1e-6 && modularity > 0.2, "{modularity}");
        }
    }
}
