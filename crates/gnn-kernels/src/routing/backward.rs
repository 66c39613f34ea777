//! The gradients. Each group's rounds are done again, which costs less than keeping them for all targets.

use pulp::Simd;
use rayon::prelude::*;

use super::forward::{Aggregation, Round, Router};
use super::lanes::{Vectors, add_times, gated, gather, in_registers, inner, scatter, weigh_rows};
use super::{Destinations, Messages, Routing, add, by_type};
use crate::Block;
use crate::Buffer;
use crate::simd::{prefetch, vectorised};

/// Runs of targets add to their neighbours' gradients in tables of their own, which are then summed pairwise.
const MOST_SHARDS: usize = 8;

/// What some targets add to the gradients of one relation's messages, a₁ and q.
struct Share {
    position: usize,
    messages: Buffer,
    probes: [Vec<f32>; 2],
}

impl Routing<'_> {
    /// From the gradient for [`forward`](Self::forward)'s result and the messages that it returned, writes the gradient
    /// for `projected`, and returns those for the mixers and the probes.
    pub fn backward(
        &self,
        block: &Block,
        projected: &[f32],
        messages: &Messages,
        incoming: &[f32],
        of_projected: &mut [f32],
    ) -> [Vec<f32>; 2] {
        let (dim, mut of_own) = (self.dim(), Buffer::scratch(incoming.len()));
        let unwind_type = |(of_type, of_own): (usize, &mut [f32])| {
            let audience = Destinations::new(block, of_type, projected, messages);
            let incoming = &incoming[block.target_spans[of_type].start * dim..];
            let run = |start: usize, of_own: &mut [f32]| {
                vectorised!(|simd| self.unwind(simd, &audience, start, incoming, of_own))
            };
            self.in_shards(shards_for(&audience), 0, of_own, &run)
        };
        let shares: Vec<Share> = by_type(block, &mut of_own, dim).flat_map_iter(unwind_type).collect();

        let mut of_weights = [self.mixers, self.probes].map(|weights| vec![0.0; weights.len()]);
        for share in &shares {
            for (which, of_probe) in [0, 2].into_iter().zip(&share.probes) {
                add(&mut of_weights[1][(3 * share.position + which) * self.width..], of_probe);
            }
        }
        let of_messages = Vec::from_iter(shares.iter().map(|share| (share.position, &*share.messages)));
        self.messages_back((block, projected), (&of_messages, &of_own), of_projected, &mut of_weights);
        of_weights
    }

    /// Halves the targets from `start` on until there are so many shards, and sums what `run` gives for each.
    fn in_shards(
        &self,
        shards: usize,
        start: usize,
        of_own: &mut [f32],
        run: &(dyn Fn(usize, &mut [f32]) -> Vec<Share> + Sync),
    ) -> Vec<Share> {
        let half = of_own.len() / self.dim() / 2;
        if shards < 2 || half == 0 {
            return run(start, of_own);
        }
        let (first, second) = of_own.split_at_mut(half * self.dim());
        let (mut total, more) = rayon::join(
            || self.in_shards(shards / 2, start, first, run),
            || self.in_shards(shards / 2, start + half, second, run),
        );
        for (total, share) in total.iter_mut().zip(more) {
            add(&mut total.messages, &share.messages);
            total.probes.iter_mut().zip(&share.probes).for_each(|(total, share)| add(total, share));
        }
        total
    }

    /// For the targets from `start` on, writes the gradient for their own contents, and returns their shares.
    #[inline(always)]
    fn unwind<S: Simd>(
        &self,
        simd: S,
        audience: &Destinations,
        start: usize,
        incoming: &[f32],
        of_own: &mut [f32],
    ) -> Vec<Share> {
        let (dim, targets) = (self.dim(), start..start + of_own.len() / self.dim());
        let mut unwinder = BackwardPass::new(Router::new(self, audience, targets.clone(), self.iterations));
        for group in audience.alike(targets).chunks(S::F32_LANES) {
            unwinder.router.route(simd, group);
            gather(
                simd,
                &mut unwinder.of_state,
                group.iter().map(|&target| &incoming[target * dim..][..dim]),
            );
            unwinder.unwind(simd);
            scatter(simd, &unwinder.of_contents, of_own, group.iter().map(|target| target - start));
        }
        let mut shares = Vec::new();
        for (Slopes { messages, probes, .. }, channel) in unwinder.slopes.into_iter().zip(&audience.channels)
        {
            let probes = [probes[0].totals(simd), probes[1].totals(simd)];
            shares.push(Share { position: channel.position, messages, probes });
        }
        shares
    }
}

/// By the size of the data alone: as many as leave each more to do than to clear and add its tables.
fn shards_for(audience: &Destinations) -> usize {
    let [edges, sources] = audience.channels.iter().fold([0, 1], |[edges, sources], channel| {
        [edges + channel.edges.entries(), sources + channel.edges.columns()]
    });
    ((edges + 8 * audience.own.len()) / (4 * sources)).clamp(2, MOST_SHARDS)
}

/// The gradients for what an [`Aggregation`] holds.
struct Slopes<S> {
    /// Of each round's sums, with a message's row for each lane.
    sums: Vec<Vectors<S>>,
    /// Of the r that the round at hand ended with.
    weights: Vectors<S>,
    queries: Vectors<S>,
    keys: Vectors<S>,
    scores: Vectors<S>,
    /// These two add up over the groups.
    messages: Buffer,
    probes: [Vectors<S>; 2],
}

struct BackwardPass<'a, S> {
    router: Router<'a, S>,
    slopes: Vec<Slopes<S>>,
    /// For the z that the round at hand ended with.
    of_state: Vectors<S>,
    of_contents: Vectors<S>,
    /// For one relation's sums. The columns of the keys stay zero.
    of_sums: Vectors<S>,
}

impl<'a, S: Simd> BackwardPass<'a, S> {
    fn new(router: Router<'a, S>) -> Self {
        let routing = router.routing;
        let slopes = |aggregation: &Aggregation<S>| Slopes {
            sums: (0..routing.iterations).map(|_| Vectors::new(routing.row())).collect(),
            weights: Vectors::new(routing.aspects),
            queries: Vectors::new(routing.aspects),
            keys: Vectors::new(aggregation.keys.len()),
            scores: Vectors::new(aggregation.keys.len() / routing.aspects),
            messages: Buffer::zeros(aggregation.channel.messages.len()),
            probes: [0; 2].map(|_| Vectors::new(routing.width)),
        };
        Self {
            slopes: router.aggregations.iter().map(slopes).collect(),
            of_state: Vectors::new(routing.dim()),
            of_contents: Vectors::new(routing.dim()),
            of_sums: Vectors::new(routing.row()),
            router,
        }
    }

    /// For the group that was just routed, from the gradient for its last state to that for its contents.
    #[inline(always)]
    fn unwind(&mut self, simd: S) {
        let Self {
            router: Router { routing, aggregations, contents, states, .. },
            of_state,
            of_contents,
            ..
        } = self;
        let (width, zero, one) = (routing.width, simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        for (slopes, aggregation) in self.slopes.iter_mut().zip(&*aggregations) {
            slopes.weights.fill(zero);
            slopes.keys[..aggregation.places * routing.aspects].fill(zero);
        }
        of_contents.fill(zero);
        for round in (0..routing.iterations).rev() {
            states[round].normalise_back(simd, width, of_state);
            add_times(simd, of_contents, one, of_state);
            for (slopes, aggregation) in self.slopes.iter_mut().zip(&*aggregations) {
                if aggregation.places > 1 {
                    slopes.through_weights(simd, aggregation, round, of_state, &mut self.of_sums);
                    slopes.through_sums(simd, aggregation, round);
                    slopes.through_attention(simd, aggregation, round);
                }
            }
            let before = round.checked_sub(1).map_or(&*contents, |before| &states[before]);
            of_state.fill(zero);
            for (slopes, aggregation) in self.slopes.iter_mut().zip(&*aggregations) {
                if aggregation.places > 1 {
                    slopes.through_queries(simd, aggregation, &before.columns, of_state);
                }
            }
        }
        for (slopes, aggregation) in self.slopes.iter_mut().zip(&*aggregations) {
            // A single neighbour's sum and weights are the same in every round, so the rounds' gradients add up first.
            if aggregation.places == 1 {
                slopes.through_weights(simd, aggregation, 0, of_contents, &mut self.of_sums);
            }
            slopes.add_to_messages(simd, routing, aggregation);
        }
        // The first z is the content too.
        add_times(simd, of_contents, one, of_state);
    }
}

impl<S: Simd> Slopes<S> {
    /// From the gradients for c + Σ r W z^ψ and for r, to those for W z^ψ and q.
    #[inline(always)]
    fn through_weights(
        &mut self,
        simd: S,
        aggregation: &Aggregation<S>,
        round: usize,
        of_total: &[S::f32s],
        of_sums: &mut [S::f32s],
    ) {
        let (Round { sums, squashed, weights, .. }, probe) =
            (&aggregation.rounds[round], &*aggregation.probes[1]);
        let (width, one) = (probe.len(), simd.splat_f32s(1.0));
        for (aspect, of_weight) in self.weights.iter_mut().enumerate() {
            let direct = inner(simd, &of_total[aspect * width..][..width], &sums[aspect * width..]);
            *of_weight = simd.add_f32s(*of_weight, direct);
        }
        let (mean, of_probe) = (inner(simd, &self.weights, weights), &mut self.probes[1][..width]);
        for (aspect, (&weight, &of_weight)) in weights.iter().zip(&*self.weights).enumerate() {
            let (of_logit, start) = (simd.mul_f32s(weight, simd.sub_f32s(of_weight, mean)), aspect * width);
            let (squashed, of_total) = (&squashed[start..][..width], &of_total[start..][..width]);
            for (at, of_sum) in of_sums[start..][..width].iter_mut().enumerate() {
                let slope = simd.negate_mul_add_e_f32s(squashed[at], squashed[at], one);
                let direct = simd.mul_f32s(weight, of_total[at]);
                *of_sum = simd.mul_add_e_f32s(simd.mul_f32s(of_logit, probe[at]), slope, direct);
                of_probe[at] = simd.mul_add_e_f32s(of_logit, squashed[at], of_probe[at]);
            }
        }
        scatter(simd, of_sums, self.sums[round].numbers_mut(), 0..aggregation.neighbours.len());
    }

    /// On to the gradient for α after dropout, which it leaves in `scores`.
    #[inline(always)]
    fn through_sums(&mut self, simd: S, aggregation: &Aggregation<S>, round: usize) {
        let (messages, lanes) = (S::as_simd_f32s(aggregation.channel.messages).0, S::F32_LANES);
        let (parts, of_messages) = (self.sums[round].len() / lanes, S::as_simd_f32s(&self.messages).0);
        self.scores[..aggregation.places].fill(simd.splat_f32s(0.0));
        let (of_kept, lists) = (self.scores.numbers_mut(), self.sums[round].chunks_exact(parts));
        for (lane, (of_sum, neighbours)) in lists.zip(&aggregation.neighbours).enumerate() {
            in_registers!(parts, |at, COUNT| {
                let of_sum = *of_sum[at..].first_chunk::<COUNT>().expect("so many are left");
                for (&neighbour, of_kept) in neighbours.iter().zip(of_kept.chunks_exact_mut(lanes)) {
                    let start = neighbour as usize * parts + at;
                    // Each round asks for a little of the row that is added to in the end. All at once would stall.
                    for vector in [2 * round, 2 * round + 1] {
                        prefetch(of_messages[start..][..COUNT].get(vector..=vector).unwrap_or_default());
                    }
                    let message = &messages[start..][..COUNT];
                    of_kept[lane] += simd.reduce_sum_f32s(inner(simd, &of_sum, message));
                }
            });
        }
    }

    /// On to the gradients for the keys, the queries, and the r that the round began with.
    #[inline(always)]
    fn through_attention(&mut self, simd: S, aggregation: &Aggregation<S>, round: usize) {
        let Round { queries, priors, attention, kept, .. } = &aggregation.rounds[round];
        let (of_scores, aspects, zero) =
            (&mut self.scores[..aggregation.places], queries.len(), simd.splat_f32s(0.0));
        let (mean, keys, of_keys) = (inner(simd, of_scores, kept), &*aggregation.keys, &mut *self.keys);
        for ((of_score, &kept), &attention) in of_scores.iter_mut().zip(&**kept).zip(&**attention) {
            *of_score = simd.negate_mul_add_e_f32s(attention, mean, simd.mul_f32s(kept, *of_score));
        }
        for (aspect, (&query, &prior)) in queries.iter().zip(&**priors).enumerate() {
            let (mut of_prior, mut of_query) = (zero, zero);
            for (place, &of_score) in of_scores.iter().enumerate() {
                let at = place * aspects + aspect;
                let sum = simd.add_f32s(keys[at], query);
                let passed = gated(simd, sum, of_score);
                of_prior = simd.mul_add_e_f32s(passed, sum, of_prior);
                of_query = simd.mul_add_e_f32s(passed, prior, of_query);
                of_keys[at] = simd.mul_add_e_f32s(passed, prior, of_keys[at]);
            }
            (self.weights[aspect], self.queries[aspect]) = (of_prior, of_query);
        }
    }

    /// On to the gradients for a₁ and the z that the round began with.
    #[inline(always)]
    fn through_queries(
        &mut self,
        simd: S,
        aggregation: &Aggregation<S>,
        state: &[S::f32s],
        of_state: &mut [S::f32s],
    ) {
        let (probe, width) = (&*aggregation.probes[0], aggregation.probes[0].len());
        for (of_state, &of_query) in of_state.chunks_exact_mut(width).zip(&*self.queries) {
            add_times(simd, of_state, of_query, probe);
        }
        let terms =
            self.queries.iter().enumerate().map(|(aspect, &of_query)| (of_query, &state[aspect * width..]));
        weigh_rows::<S, true>(simd, &mut self.probes[0], terms);
    }

    /// All rounds at once, so that a neighbour's row is fetched only once.
    #[inline(always)]
    fn add_to_messages(&mut self, simd: S, routing: &Routing, aggregation: &Aggregation<S>) {
        let (aspects, dim, row, lanes) = (routing.aspects, routing.dim(), routing.row(), S::F32_LANES);
        let rounds = &aggregation.rounds[..if aggregation.places == 1 { 1 } else { routing.iterations }];
        let rounds = Vec::from_iter(
            rounds.iter().zip(&self.sums).map(|(round, sums)| (round.kept.numbers(), &**sums)),
        );
        let (of_messages, of_keys) = (&mut *self.messages, self.keys.numbers());
        for (lane, neighbours) in aggregation.neighbours.iter().enumerate() {
            for (place, &neighbour) in neighbours.iter().enumerate() {
                let of_message = &mut of_messages[neighbour as usize * row..][..row];
                let terms = rounds.iter().map(|(kept, of_sums)| {
                    (simd.splat_f32s(kept[place * lanes + lane]), &of_sums[lane * (row / lanes)..])
                });
                weigh_rows::<S, true>(simd, S::as_mut_simd_f32s(of_message).0, terms);
                for (aspect, of_key) in of_message[dim..][..aspects].iter_mut().enumerate() {
                    *of_key += of_keys[(place * aspects + aspect) * lanes + lane];
                }
            }
        }
    }
}
