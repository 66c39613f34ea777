use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use rand::RngExt;
use rayon::prelude::*;

use crate::walk::Steps;
use crate::{Error, Graph, Seed};
use gnn_kernels::scattered_zeros;

/// PageRank: the share of its time that a walk spends at each node, if it follows an edge by weight with the
/// chance `damping` and otherwise, or at a dead end, jumps to a random source.
///
/// ```
/// use gnn_graph::{EdgeList, PageRank, Parallel};
///
/// let mut edges = EdgeList::directed();
/// edges.push(0, 1);
/// let scores = PageRank::new().damping(0.5).sources([0]).by_power(&edges.to_graph(Parallel::Once)?)?;
/// assert!((scores[0] - 2.0 / 3.0).abs() < 1e-9);
/// # Ok::<(), gnn_graph::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct PageRank {
    damping: f64,
    sources: Vec<u32>,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { damping: 0.85, sources: Vec::new() }
    }
}

impl PageRank {
    /// With a damping of 0.85, and every node as a source.
    pub fn new() -> Self {
        Self::default()
    }

    /// The chance of following an edge, from 0 to 0.999.
    pub fn damping(self, damping: f64) -> Self {
        Self { damping, ..self }
    }

    /// Personalises the scores: jumps lead to these nodes alone.
    pub fn sources(self, sources: impl IntoIterator<Item = u32>) -> Self {
        let mut sources = Vec::from_iter(sources);
        sources.sort_unstable();
        sources.dedup();
        Self { sources, ..self }
    }

    fn checked_sources(&self, graph: &Graph) -> Result<Vec<u32>, Error> {
        Error::check_range("damping", self.damping, 0.0..=0.999)?;
        let sources =
            if self.sources.is_empty() { (0..graph.nodes() as u32).collect() } else { self.sources.clone() };
        Error::check_nodes([sources.last().copied().unwrap_or(0)], graph.nodes())?;
        Ok(sources)
    }

    /// The scores by power iteration. They add up to 1, and their errors to less than 1e-9.
    pub fn by_power(&self, graph: &Graph) -> Result<Vec<f64>, Error> {
        let sources = self.checked_sources(graph)?;
        let (degrees, incoming) = (graph.degrees(), graph.reversed());
        let [mut scores, mut next, mut outflow] = [(); 3].map(|()| scattered_zeros::<f64>(graph.nodes()));
        sources.iter().for_each(|&source| scores[source as usize] = 1.0 / sources.len() as f64);
        // The error shrinks by the damping in every round, so the rounds are bounded even if rounding hides that.
        for _ in 0..=(1e-10f64.ln() / self.damping.ln()) as usize {
            for ((outflow, score), &degree) in outflow.iter_mut().zip(&scores).zip(&degrees) {
                *outflow = if degree > 0.0 { self.damping * score / degree } else { 0.0 };
            }
            next.par_chunks_mut(1024).enumerate().for_each(|(chunk, next)| {
                let (offsets, senders) =
                    (&incoming.pattern().offsets()[chunk * 1024..], incoming.pattern().indices());
                for (next, ends) in next.iter_mut().zip(offsets.windows(2)) {
                    let flows = senders[ends[0]..ends[1]].iter().map(|&from| outflow[from as usize]);
                    *next = match incoming.weights() {
                        None => flows.fold(0.0, |sum, flow| sum + flow),
                        Some(weights) => flows
                            .zip(&weights[ends[0]..])
                            .fold(0.0, |sum, (flow, &weight)| sum + flow * f64::from(weight)),
                    };
                }
            });
            let jump = (1.0 - next.iter().sum::<f64>()) / sources.len() as f64;
            sources.iter().for_each(|&source| next[source as usize] += jump);
            let change: f64 = next.iter().zip(&scores).map(|(new, old)| (new - old).abs()).sum();
            std::mem::swap(&mut scores, &mut next);
            if change * self.damping <= 1e-9 * (1.0 - self.damping) {
                break;
            }
        }
        Ok(scores)
    }

    /// The scores as shares of the visits of about `walks` walks, equally many from each source, that end at
    /// their first jump. The error falls with the square root of their number.
    pub fn by_walks(&self, graph: &Graph, walks: u64, seed: Seed) -> Result<Vec<f64>, Error> {
        const BATCH: u64 = 4096;
        Error::check_range("walks", walks, 1..=1_000_000_000_000)?;
        let sources = self.checked_sources(graph)?;
        let walks = walks.next_multiple_of(sources.len() as u64);
        let steps = Steps::new(Cow::Borrowed(graph));
        // Whole numbers add up to the same in any order.
        let visits: Vec<AtomicU64> = (0..graph.nodes()).map(|_| AtomicU64::new(0)).collect();
        (0..walks.div_ceil(BATCH)).into_par_iter().for_each(|batch| {
            let mut random = seed.at(batch).random();
            for walk in batch * BATCH..walks.min((batch + 1) * BATCH) {
                let mut at = Some(sources[(walk % sources.len() as u64) as usize]);
                while let Some(node) = at {
                    visits[node as usize].fetch_add(1, Ordering::Relaxed);
                    at = random
                        .random_bool(self.damping)
                        .then(|| steps.first_order(node, &mut random))
                        .flatten();
                }
            }
        });
        let visits: Vec<f64> = visits.into_iter().map(|count| count.into_inner() as f64).collect();
        let total: f64 = visits.iter().sum();
        Ok(visits.into_iter().map(|count| count / total).collect())
    }
}
