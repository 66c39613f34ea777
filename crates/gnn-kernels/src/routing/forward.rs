//! The rounds of a group of targets, one in each lane.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use pulp::Simd;

use super::lanes::{Vectors, add_times, gated, gather, inner, weigh_rows};
use super::messages::Units;
use super::{AttentionWeights, Channel, Destinations, Routing};
use crate::simd::exp2;

/// The score of a place that pads a list.
const NEVER: f32 = -1e30;

/// Lane by lane. Scores of [`NEVER`] get nothing.
#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &mut [S::f32s]) {
    let (never, one) = (simd.splat_f32s(NEVER), simd.splat_f32s(1.0));
    let (mut most, mut sum) = (never, simd.splat_f32s(0.0));
    for &score in &*scores {
        most = simd.max_f32s(most, score);
    }
    for score in &mut *scores {
        let power = exp2(simd, simd.mul_f32s(simd.sub_f32s(*score, most), simd.splat_f32s(LOG2_E)));
        *score = gated(simd, simd.sub_f32s(*score, never), power);
        sum = simd.add_f32s(sum, *score);
    }
    // Only a lane that is all padding sums to less than 1.
    let share = simd.div_f32s(one, simd.max_f32s(sum, one));
    for score in scores {
        *score = simd.mul_f32s(*score, share);
    }
}

/// (e²ˣ − 1)/(e²ˣ + 1). Past 10 it is 1 in 32 bits.
#[inline(always)]
fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let (one, x) = (simd.splat_f32s(1.0), simd.min_f32s(x, simd.splat_f32s(10.0)));
    let power = exp2(simd, simd.mul_f32s(x, simd.splat_f32s(2.0 * LOG2_E)));
    simd.div_f32s(simd.sub_f32s(power, one), simd.add_f32s(power, one))
}

/// What one round found under one relation.
pub(super) struct Round<S> {
    /// For each aspect, a₁·z and the r that it began with.
    pub queries: Vectors<S>,
    pub priors: Vectors<S>,
    /// For each place α, and the same after dropout.
    pub attention: Vectors<S>,
    pub kept: Vectors<S>,
    /// W z^ψ, and its tanh.
    pub sums: Vectors<S>,
    pub squashed: Vectors<S>,
    /// The r that it ended with.
    pub weights: Vectors<S>,
}

/// A group's dealings with one relation.
pub(super) struct Aggregation<'a, S> {
    pub channel: &'a Channel<'a>,
    /// Those of each lane.
    pub neighbours: Vec<&'a [u32]>,
    /// The length of the longest of those lists.
    pub places: usize,
    /// For each place and aspect, the neighbour's a₂·c.
    pub keys: Vectors<S>,
    /// For each place, 0 or [`NEVER`].
    padding: Vectors<S>,
    /// For each place, the factor of dropout.
    factors: Vectors<S>,
    /// a₁ and q.
    pub probes: [Vectors<S>; 2],
    pub rounds: Vec<Round<S>>,
}

pub(super) struct Router<'a, S> {
    pub routing: &'a Routing<'a>,
    audience: &'a Destinations<'a>,
    pub aggregations: Vec<Aggregation<'a, S>>,
    pub contents: Units<S>,
    /// The z that each round ended with.
    pub states: Vec<Units<S>>,
    /// A message's row for each lane.
    rows: Vectors<S>,
}

impl<'a, S: Simd> Router<'a, S> {
    /// For groups of these targets. It remembers `rounds` rounds; each later one overwrites the last of them.
    pub fn new(
        routing: &'a Routing,
        audience: &'a Destinations,
        targets: Range<usize>,
        rounds: usize,
    ) -> Self {
        let (aspects, row) = (routing.aspects, routing.row());
        let aggregation = |channel: &'a Channel| {
            let places = targets.clone().map(|target| channel.edges.span(target).len()).max().unwrap_or(0);
            let round = |_| Round {
                queries: Vectors::new(aspects),
                priors: Vectors::new(aspects),
                attention: Vectors::new(places),
                kept: Vectors::new(places),
                sums: Vectors::new(row),
                squashed: Vectors::new(routing.dim()),
                weights: Vectors::new(aspects),
            };
            Aggregation {
                channel,
                neighbours: Vec::new(),
                places: 0,
                keys: Vectors::new(places * aspects),
                padding: Vectors::new(places),
                factors: Vectors::new(places),
                probes: [0, 2].map(|which| routing.probe(channel.position, which)),
                rounds: (0..rounds).map(round).collect(),
            }
        };
        Self {
            routing,
            audience,
            aggregations: audience.channels.iter().map(aggregation).collect(),
            contents: Units::new(routing),
            states: (0..rounds).map(|_| Units::new(routing)).collect(),
            rows: Vectors::new(row),
        }
    }

    /// The first target's attention, if one round is remembered.
    pub fn attention_weights(&self) -> AttentionWeights {
        let told = |aggregation: &Aggregation<S>| {
            let Round { weights, attention, .. } = &aggregation.rounds[0];
            (aggregation.channel.position, weights.lane(0).collect(), attention.lane(0).collect())
        };
        AttentionWeights {
            content_scales: self.contents.scales.lane(0).collect(),
            content: self.contents.columns.lane(0).collect(),
            scales: self.states[0].scales.lane(0).collect(),
            relations: self.aggregations.iter().map(told).collect(),
        }
    }

    /// Does all rounds for some targets, numbered within their type.
    #[inline(always)]
    pub fn route(&mut self, simd: S, group: &[usize]) {
        let (routing, Destinations { own, projected, .. }) = (self.routing, self.audience);
        let (width, dim, last) = (routing.width, routing.dim(), self.states.len() - 1);
        for aggregation in &mut self.aggregations {
            aggregation.open(simd, routing, group);
        }
        self.contents.read(
            simd,
            routing,
            group.iter().map(|&at| &projected[own[at] as usize * dim..][..dim]),
        );
        for round in 0..routing.iterations {
            let (before, now) = (round.checked_sub(1).map(|before| before.min(last)), round.min(last));
            let state = before.map_or(&self.contents, |before| &self.states[before]);
            for aggregation in &mut self.aggregations {
                if aggregation.places > 1 || (aggregation.places == 1 && round == 0) {
                    aggregation.attend(simd, &state.columns, before, now);
                    aggregation.sum_up(simd, &mut self.rows, now);
                    aggregation.judge(simd, now);
                }
            }
            let next = &mut self.states[now];
            next.columns.copy_from_slice(&self.contents.columns);
            for aggregation in self.aggregations.iter().filter(|aggregation| aggregation.places > 0) {
                // A single neighbour has all the attention, so every round is like the first.
                let Round { sums, weights, .. } =
                    &aggregation.rounds[if aggregation.places == 1 { 0 } else { now }];
                for (aspect, next) in next.columns.chunks_exact_mut(width).enumerate() {
                    add_times(simd, next, weights[aspect], &sums[aspect * width..]);
                }
            }
            next.normalise(simd, width);
        }
    }
}

impl<S: Simd> Aggregation<'_, S> {
    #[inline(always)]
    fn open(&mut self, simd: S, routing: &Routing, group: &[usize]) {
        let Channel { edges, messages, .. } = *self.channel;
        let (aspects, dim, row, lanes) = (routing.aspects, routing.dim(), routing.row(), S::F32_LANES);
        self.neighbours.clear();
        self.neighbours.extend(group.iter().map(|&target| edges.row(target)));
        self.places = self.neighbours.iter().map(|neighbours| neighbours.len()).max().unwrap_or(0);
        self.padding[..self.places].fill(simd.splat_f32s(NEVER));
        self.factors[..self.places].fill(simd.splat_f32s(0.0));
        self.keys[..self.places * aspects].fill(simd.splat_f32s(0.0));
        let [padding, factors, keys] =
            [&mut self.padding, &mut self.factors, &mut self.keys].map(Vectors::numbers_mut);
        for (lane, &target) in group.iter().enumerate() {
            for (place, (neighbour, factor)) in edges.row_entries(target).enumerate() {
                (padding[place * lanes + lane], factors[place * lanes + lane]) = (0.0, factor);
                for (aspect, &key) in messages[neighbour as usize * row + dim..][..aspects].iter().enumerate()
                {
                    keys[(place * aspects + aspect) * lanes + lane] = key;
                }
            }
        }
    }

    /// α = softmax over the neighbours of Σₖ rₖ ReLU(a₁·zₖ + a₂·cₖ).
    #[inline(always)]
    fn attend(&mut self, simd: S, state: &[S::f32s], before: Option<usize>, now: usize) {
        let (probe, aspects) = (&*self.probes[0], self.rounds[now].queries.len());
        for (aspect, state) in state.chunks_exact(probe.len()).enumerate() {
            self.rounds[now].queries[aspect] = inner(simd, probe, state);
            self.rounds[now].priors[aspect] = match before {
                Some(before) => self.rounds[before].weights[aspect],
                None => simd.splat_f32s(1.0 / aspects as f32),
            };
        }
        let Round { queries, priors, attention, kept, .. } = &mut self.rounds[now];
        let (queries, priors, scores) = (&**queries, &**priors, &mut attention[..self.places]);
        for ((score, keys), &padding) in
            scores.iter_mut().zip(self.keys.chunks_exact(aspects)).zip(&*self.padding)
        {
            let mut sum = padding;
            for ((&key, &query), &prior) in keys.iter().zip(queries).zip(priors) {
                let rectified = simd.max_f32s(simd.add_f32s(key, query), simd.splat_f32s(0.0));
                sum = simd.mul_add_e_f32s(prior, rectified, sum);
            }
            *score = sum;
        }
        softmax(simd, scores);
        for ((kept, &attention), &factor) in kept.iter_mut().zip(&*scores).zip(&*self.factors) {
            *kept = simd.mul_f32s(attention, factor);
        }
    }

    /// W z^ψ. The messages are summed as the rows that they are, and only the sums are turned.
    #[inline(always)]
    fn sum_up(&mut self, simd: S, rows: &mut Vectors<S>, now: usize) {
        let (Round { kept, sums, .. }, messages) =
            (&mut self.rounds[now], S::as_simd_f32s(self.channel.messages).0);
        let (row, parts) = (sums.len(), sums.len() / S::F32_LANES);
        for (lane, (sum, neighbours)) in rows.chunks_exact_mut(parts).zip(&self.neighbours).enumerate() {
            let term = |(&neighbour, kept)| (simd.splat_f32s(kept), &messages[neighbour as usize * parts..]);
            weigh_rows::<S, false>(simd, sum, neighbours.iter().zip(kept.lane(lane)).map(term));
        }
        gather(simd, sums, rows.numbers().chunks_exact(row).take(self.neighbours.len()));
    }

    /// r = softmax over the aspects of q·tanh(W z^ψ).
    #[inline(always)]
    fn judge(&mut self, simd: S, now: usize) {
        let (Round { sums, squashed, weights, .. }, probe) = (&mut self.rounds[now], &*self.probes[1]);
        let aspects = sums.chunks_exact(probe.len()).zip(squashed.chunks_exact_mut(probe.len()));
        for (weight, (sums, squashed)) in weights.iter_mut().zip(aspects) {
            let mut logit = simd.splat_f32s(0.0);
            for ((squashed, &sum), &probe) in squashed.iter_mut().zip(sums).zip(probe) {
                *squashed = tanh(simd, sum);
                logit = simd.mul_add_e_f32s(probe, *squashed, logit);
            }
            *weight = logit;
        }
        softmax(simd, weights);
    }
}
