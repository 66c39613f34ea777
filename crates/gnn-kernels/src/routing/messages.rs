//! From the projected rows to the contents and the messages, and back.

use pulp::Simd;
use rayon::prelude::*;

use super::lanes::{Vectors, add_product, add_times, gated, gather, inner, scatter, weigh_rows};
use super::{CHUNK, Routing, add};
use crate::Block;
use crate::Buffer;
use crate::simd::{lanes_of, vectorised};

/// Keeps a vector of zeros from a division by zero.
const FLOOR: f32 = 1e-20;

/// For each relation a row for each of its sources: W c, then each aspect's key a₂·c, then zeros up to a cache line.
#[derive(Debug)]
pub struct Messages(pub(super) Vec<Buffer>);

/// A node in each lane, whose aspects have the length 1.
pub(super) struct Units<S> {
    pub columns: Vectors<S>,
    /// For each aspect, one over its length before.
    pub scales: Vectors<S>,
}

impl<S: Simd> Units<S> {
    pub fn new(routing: &Routing) -> Self {
        Self { columns: Vectors::new(routing.dim()), scales: Vectors::new(routing.aspects) }
    }

    /// Becomes the contents of some projected rows.
    #[inline(always)]
    pub fn read<'a>(&mut self, simd: S, routing: &Routing, rows: impl Iterator<Item = &'a [f32]>) {
        gather(simd, &mut self.columns, rows);
        if !routing.is_signed {
            for column in self.columns.iter_mut() {
                // Unlike a maximum, this keeps what is not a number.
                let zero = simd.splat_f32s(0.0);
                *column = simd.select_f32s(simd.less_than_f32s(*column, zero), zero, *column);
            }
        }
        self.normalise(simd, routing.width);
    }

    #[inline(always)]
    pub fn normalise(&mut self, simd: S, width: usize) {
        for (aspect, scale) in self.columns.chunks_exact(width).zip(self.scales.iter_mut()) {
            let length = simd.sqrt_f32s(simd.add_f32s(inner(simd, aspect, aspect), simd.splat_f32s(FLOOR)));
            *scale = simd.div_f32s(simd.splat_f32s(1.0), length);
        }
        for (aspect, &scale) in self.columns.chunks_exact_mut(width).zip(self.scales.iter()) {
            for column in aspect {
                *column = simd.mul_f32s(*column, scale);
            }
        }
    }

    /// Turns the gradient for these into that for what was normalised.
    #[inline(always)]
    pub fn normalise_back(&self, simd: S, width: usize, gradient: &mut [S::f32s]) {
        let aspects = self.columns.chunks_exact(width).zip(self.scales.iter());
        for (gradient, (aspect, &scale)) in gradient.chunks_exact_mut(width).zip(aspects) {
            let along = inner(simd, aspect, gradient);
            for (gradient, &column) in gradient.iter_mut().zip(aspect) {
                *gradient = simd.mul_f32s(simd.negate_mul_add_e_f32s(along, column, *gradient), scale);
            }
        }
    }
}

/// A relation's position, and the gradient for its messages.
pub(super) type OfMessages<'a> = (usize, &'a [f32]);

impl Routing<'_> {
    fn mixer(&self, block: &Block, relation: usize) -> &[f32] {
        let size = self.width * self.width;
        &self.mixers[block.ends[relation][0] * size..][..size]
    }

    pub(super) fn messages(&self, block: &Block, projected: &[f32]) -> Messages {
        let (dim, row) = (self.dim(), self.row());
        let of_relation = |relation: usize| {
            let span = &block.source_spans[block.ends[relation][1]];
            let sources = if block.edges[relation].entries() > 0 { span.len() } else { 0 };
            let (mut messages, mixer) = (Buffer::scratch(sources * row), self.mixer(block, relation));
            let given = projected[span.start * dim..][..sources * dim].par_chunks(CHUNK * dim);
            messages.par_chunks_mut(CHUNK * row).zip(given).for_each(|(messages, projected)| {
                vectorised!(|simd| self.mix(simd, mixer, relation, projected, messages));
            });
            messages
        };
        Messages((0..block.ends.len()).into_par_iter().map(of_relation).collect())
    }

    #[inline(always)]
    fn mix<S: Simd>(&self, simd: S, mixer: &[f32], relation: usize, projected: &[f32], messages: &mut [f32]) {
        let (width, dim, row, lanes) = (self.width, self.dim(), self.row(), lanes_of(simd));
        let (mut contents, mut columns) = (Units::new(self), Vectors::<S>::new(row));
        let probe = self.probe::<S>(relation, 1);
        for (messages, projected) in messages.chunks_mut(lanes * row).zip(projected.chunks(lanes * dim)) {
            contents.read(simd, self, projected.chunks_exact(dim));
            columns.fill(simd.splat_f32s(0.0));
            for (aspect, content) in contents.columns.chunks_exact(width).enumerate() {
                add_product(simd, &mut columns[aspect * width..][..width], content, mixer);
                columns[dim + aspect] = inner(simd, content, &probe);
            }
            scatter(simd, &columns, messages, 0..projected.len() / dim);
        }
    }

    /// From the gradients for the messages and for the targets' own contents, writes that for `projected`, and adds to
    /// those for the mixers and each a₂.
    pub(super) fn messages_back(
        &self,
        (block, projected): (&Block, &[f32]),
        (of_messages, of_own): (&[OfMessages], &[f32]),
        of_projected: &mut [f32],
        [of_mixers, of_probes]: &mut [Vec<f32>; 2],
    ) {
        let (width, dim) = (self.width, self.dim());
        for (of_type, span) in block.source_spans.iter().enumerate() {
            let sent =
                Vec::from_iter(of_messages.iter().filter(|sent| block.ends[sent.0][1] == of_type).copied());
            let unmixer =
                MessageGradients { routing: self, block, projected, of_own, sent: &sent, first: span.start };
            let chunks =
                of_projected[span.start * dim..span.end * dim].par_chunks_mut(CHUNK * dim).enumerate();
            let parts: Vec<_> = chunks
                .map(|(chunk, out)| vectorised!(|simd| unmixer.run(simd, chunk * CHUNK, out)))
                .collect();
            for (&(relation, _), part) in parts.iter().flat_map(|parts| sent.iter().zip(parts)) {
                let (of_mixer, of_probe) = part.split_at(width * width);
                add(&mut of_mixers[block.ends[relation][0] * width * width..], of_mixer);
                add(&mut of_probes[(3 * relation + 1) * width..], of_probe);
            }
        }
    }
}

/// The way back for the sources of one type.
struct MessageGradients<'a> {
    routing: &'a Routing<'a>,
    block: &'a Block,
    projected: &'a [f32],
    of_own: &'a [f32],
    /// The relations that hear them.
    sent: &'a [OfMessages<'a>],
    /// The first one's position among all sources.
    first: usize,
}

impl MessageGradients<'_> {
    /// For the sources from `start` on. Returns for each relation their part of the gradient for W, and then for a₂.
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, start: usize, of_projected: &mut [f32]) -> Vec<Vec<f32>> {
        let (&Self { routing, block, .. }, lanes) = (self, lanes_of(simd));
        let (width, dim, row) = (routing.width, routing.dim(), routing.row());
        let mut relations = Vec::from_iter(self.sent.iter().map(|&(relation, of_messages)| {
            let mixer = routing.mixer(block, relation);
            let turned = Vec::from_iter((0..mixer.len()).map(|at| mixer[at % width * width + at / width]));
            (of_messages, turned, routing.probe::<S>(relation, 1), Vectors::<S>::new((width + 1) * width))
        }));
        let (mut contents, mut of_contents, mut of_columns) =
            (Units::new(routing), Vectors::<S>::new(dim), Vectors::<S>::new(row));
        for (start, out) in (start..).step_by(lanes).zip(of_projected.chunks_mut(lanes * dim)) {
            let (source, count) = (self.first + start, out.len() / dim);
            contents.read(simd, routing, self.projected[source * dim..][..out.len()].chunks_exact(dim));
            let mut target = block.own.partition_point(|&own| (own as usize) < source);
            let own = (source..source + count).map(|source| {
                let from = target;
                target += usize::from(block.own.get(target) == Some(&(source as u32)));
                &self.of_own[from * dim..target * dim]
            });
            gather(simd, &mut of_contents, own);
            for (of_messages, turned, probe, of_weights) in &mut relations {
                gather(simd, &mut of_columns, of_messages[start * row..][..count * row].chunks_exact(row));
                let ((of_mixed, of_keys), contents) = (of_columns.split_at(dim), &*contents.columns);
                let (of_mixer, of_probe) = of_weights.split_at_mut(width * width);
                for (aspect, of_content) in of_contents.chunks_exact_mut(width).enumerate() {
                    add_product(simd, of_content, &of_mixed[aspect * width..][..width], turned);
                    add_times(simd, of_content, of_keys[aspect], probe);
                    add_times(simd, of_probe, of_keys[aspect], &contents[aspect * width..]);
                }
                for (input, of_row) in of_mixer.chunks_exact_mut(width).enumerate() {
                    let term =
                        |aspect: usize| (contents[aspect * width + input], &of_mixed[aspect * width..]);
                    weigh_rows::<S, true>(simd, of_row, (0..routing.aspects).map(term));
                }
            }
            contents.normalise_back(simd, width, &mut of_contents);
            if !routing.is_signed {
                for (of_content, &content) in of_contents.iter_mut().zip(contents.columns.iter()) {
                    *of_content = gated(simd, content, *of_content);
                }
            }
            scatter(simd, &of_contents, out, 0..count);
        }
        let mut totals = Vec::new();
        for (.., of_weights) in &relations {
            totals.push(of_weights.totals(simd));
        }
        totals
    }
}
