//! One factor of all users, all items or all days, and its draw given everything else.

use std::ops::AddAssign;

use gnn_graph::{Pattern, Random, Seed};
use rand::Rng;
use rayon::prelude::*;

use super::NODES;
use super::chains::Chains;

/// Numbers with one normal prior, whose mean and precision are drawn too.
#[derive(Clone)]
struct Group {
    values: Vec<Chains>,
    mean: Chains,
    precision: Chains,
}

impl Group {
    fn new(values: Vec<Chains>, precision: f32) -> Self {
        Self { values, mean: Chains::default(), precision: Chains::all(precision) }
    }

    fn draw_prior(&mut self, random: &mut Random) {
        let gaps = self.values.iter().map(|&value| value - self.mean).chain([self.mean]);
        let count = self.values.len() + 1;
        self.precision = Chains::precision(count, Chains::sum(gaps.map(|gap| gap * gap)), random);
        let pull = self.precision * Chains::sum(self.values.iter().copied());
        self.mean = Chains::normal(pull, self.precision * Chains::all(count as f32), random);
    }
}

/// What a node's ratings say of its number: Σ h² and Σ h·e, for the number's coefficient h and the residual e.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub weight: Chains,
    pub pull: Chains,
}

impl AddAssign for Evidence {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.weight += other.weight;
        self.pull += other.pull;
    }
}

/// The nodes of the other side as features: each node has its n neighbours at 1/√n.
pub(super) struct Implicit<'a> {
    /// For each feature, the nodes that have it.
    pub holders: &'a Pattern,
    /// Each node's 1/√n.
    pub shares: &'a [f32],
}

#[derive(Clone)]
pub(super) struct Column {
    /// Each node's own number plus those of its implicit features.
    pub totals: Vec<Chains>,
    own: Group,
    implicit: Group,
}

/// A node while the implicit features are drawn, with everything scaled by its share.
struct Holder {
    evidence: Evidence,
    moved: Chains,
}

impl Column {
    pub fn new(nodes: usize, features: usize, precision: f32, random: &mut Random) -> Self {
        let first = |_| Chains::normal(Chains::default(), Chains::all(precision), random);
        let totals = Vec::from_iter((0..nodes).map(first));
        let implicit = Group::new(vec![Chains::default(); features], precision);
        Self { own: Group::new(totals.clone(), precision), implicit, totals }
    }

    /// The prior's mean.
    pub fn usual(&self) -> Chains {
        self.own.mean
    }

    /// Draws the column afresh, with the ratings' precision `noise`. Returns each total's change.
    pub fn draw(
        &mut self,
        evidence: &[Evidence],
        noise: Chains,
        implicit: Option<Implicit>,
        random: &mut Random,
    ) -> Vec<Chains> {
        let mut changes = vec![Chains::default(); self.totals.len()];
        if let Some(implicit) = implicit {
            self.draw_implicit(evidence, noise, implicit, &mut changes, random);
        }
        let Group { values, mean, precision } = &mut self.own;
        let seed = Seed::new(random.next_u64());
        let chunks = (
            values.par_chunks_mut(NODES),
            self.totals.par_chunks_mut(NODES),
            changes.par_chunks_mut(NODES),
            evidence.par_chunks(NODES),
        );
        chunks.into_par_iter().enumerate().for_each(|(chunk, (values, totals, changes, evidence))| {
            let mut random = seed.at(chunk as u64).random();
            for (((own, total), change), evidence) in values.iter_mut().zip(totals).zip(changes).zip(evidence)
            {
                let pull = noise * (evidence.pull + evidence.weight * (*own - *change)) + *precision * *mean;
                let drawn = Chains::normal(pull, noise * evidence.weight + *precision, &mut random);
                *change += drawn - std::mem::replace(own, drawn);
                *total += *change;
            }
        });
        self.own.draw_prior(random);
        changes
    }

    /// The nodes' own numbers are integrated out, since they are drawn next. Holding them fixed would pin the features, and
    /// the chain would crawl. Features share nodes, so they are drawn one after another. Given the totals, all columns could draw
    /// theirs side by side, but sparse data then needs three times the sweeps.
    fn draw_implicit(
        &mut self,
        evidence: &[Evidence],
        noise: Chains,
        Implicit { holders, shares }: Implicit,
        changes: &mut [Chains],
        random: &mut Random,
    ) {
        let holder = |((evidence, &own), &share): ((&Evidence, &Chains), &f32)| {
            let (share, prior) = (Chains::all(share), self.own.precision);
            let scale = share * noise * prior / (noise * evidence.weight + prior);
            let pull = scale * (evidence.pull + evidence.weight * (own - self.own.mean));
            Holder {
                evidence: Evidence { weight: scale * share * evidence.weight, pull },
                moved: Chains::default(),
            }
        };
        let mut nodes = Vec::from_iter(evidence.iter().zip(&self.own.values).zip(shares).map(holder));
        let Group { values, mean, precision } = &mut self.implicit;
        for (feature, value) in values.iter_mut().enumerate() {
            let Evidence { mut weight, mut pull } = Evidence::default();
            for &node in holders.row(feature) {
                weight += nodes[node as usize].evidence.weight;
                pull += nodes[node as usize].evidence.pull;
            }
            let drawn =
                Chains::normal(pull + weight * *value + *precision * *mean, weight + *precision, random);
            let change = drawn - std::mem::replace(value, drawn);
            for &node in holders.row(feature) {
                let Holder { evidence, moved } = &mut nodes[node as usize];
                evidence.pull -= evidence.weight * change;
                *moved += change;
            }
        }
        self.implicit.draw_prior(random);
        for ((change, node), &share) in changes.iter_mut().zip(nodes).zip(shares) {
            *change = node.moved * Chains::all(share);
        }
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::Seed;

    use super::*;

    /// One node with one feature: x = own + feature, both N(0, 1), and one rating 3 = x + N(0, 1). The posterior has the means
    /// 1 and 2 for own and x, and the variance 2/3 for both.
    #[test]
    fn draws_have_the_moments_of_a_posterior_worked_by_hand() {
        let (mut random, holders) =
            (Seed::new(1).random(), Pattern::from_pairs((1, 1), [(0, 0)].into_iter()).unwrap());
        let (mut column, mut draws) = (Column::new(1, 1, 1.0, &mut random), Vec::new());
        for _ in 0..20_000 {
            for group in [&mut column.own, &mut column.implicit] {
                (group.mean, group.precision) = (Chains::all(0.0), Chains::all(1.0));
            }
            let evidence = [Evidence { weight: Chains::all(1.0), pull: Chains::all(3.0) - column.totals[0] }];
            column.draw(
                &evidence,
                Chains::all(1.0),
                Some(Implicit { holders: &holders, shares: &[1.0] }),
                &mut random,
            );
            draws.push([column.own.values[0], column.totals[0]]);
        }
        for (at, expected) in [1.0, 2.0].into_iter().enumerate() {
            let gaps = || draws.iter().map(|draw| draw[at] - Chains::all(expected));
            assert!((Chains::sum(gaps()).mean() / 20_000.0).abs() < 0.02);
            assert!((Chains::sum(gaps().map(|gap| gap * gap)).mean() / 20_000.0 - 2.0 / 3.0).abs() < 0.02);
        }
    }
}
