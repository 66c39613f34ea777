//! A causal transformer on sequences that are packed one after another.

mod attention;
mod block;

use std::ops::Range;

use attention::TILE;
use block::{Block, BlockTape, Positions};
use rayon::prelude::*;

use crate::dense::{add_rows, copy_rows};
use crate::simd::WIDEST;
use crate::{Buffer, Mask};

/// A chunk of whole sequences ends after so many positions, and passes through all blocks on one thread.
const CHUNK: usize = 256;

/// Blocks that each turn a table X, with a row of width d for each position, into Z:
///
/// ```text
/// N = rms(X)    Y = X + dropout(softmax(N Wq Nᵀ / √d + bias by distance, causal) N Wv)
/// M = rms(Y)    Z = Y + dropout(relu(M W₁ + b) W₂)
/// ```
///
/// With one head, Wq also stands for the keys' projection, and Wv for the output's.
#[derive(Debug)]
pub struct Transformer {
    width: usize,
    length: usize,
    blocks: Vec<Block>,
}

/// What a forward pass keeps for the backward pass.
#[derive(Debug)]
pub struct Tape {
    masks: Vec<[Mask; 2]>,
    chunks: Vec<(Chunk, Vec<BlockTape>)>,
}

#[derive(Debug)]
struct Chunk {
    first: usize,
    starts: Vec<u32>,
}

impl Chunk {
    fn all(offsets: &[usize]) -> Vec<Self> {
        let mut chunks = Vec::<Self>::new();
        for ends in offsets.windows(2).filter(|ends| ends[0] < ends[1]) {
            if chunks.last().is_none_or(|last| last.starts.len() >= CHUNK) {
                chunks.push(Self { first: ends[0], starts: Vec::new() });
            }
            let Self { first, starts } = chunks.last_mut().expect("there is one");
            starts.resize(ends[1] - *first, (ends[0] - *first) as u32);
        }
        chunks
    }

    fn span(&self, width: usize) -> Range<usize> {
        self.first * width..(self.first + self.starts.len()) * width
    }

    fn positions<'a>(&'a self, masks: Option<&'a [Mask; 2]>) -> Positions<'a> {
        Positions { starts: &self.starts, first: self.first, masks }
    }
}

impl Transformer {
    /// The rows of a block's weights: Wq, Wv, W₁, W₂ and b, one above the other.
    pub fn rows_per_block(width: usize) -> usize {
        4 * width + 1
    }

    /// `distances` has a row for each block, with a bias for each distance below the longest `length` of a sequence.
    pub fn new(width: usize, weights: &[f32], length: usize, distances: &[f32]) -> Self {
        let size = Self::rows_per_block(width) * width;
        assert_eq!(weights.len() * length, distances.len() * size);
        let each = weights.par_chunks_exact(size).zip(distances.par_chunks_exact(length));
        Self {
            width,
            length,
            blocks: each.map(|(weights, distances)| Block::new(width, weights, distances)).collect(),
        }
    }

    /// Transforms `table` in place. Its sequences lie between the `offsets`. `masks` has a pair for each block, or none.
    pub fn forward(&self, offsets: &[usize], masks: &[[Mask; 2]], table: &mut [f32]) -> Tape {
        assert!(offsets.windows(2).all(|ends| ends[1] - ends[0] <= self.length));
        let chunks = Chunk::all(offsets);
        let tapes = self.for_chunks(&Vec::from_iter(&chunks), table, |at, state| {
            let blocks = self.blocks.iter().enumerate();
            Vec::from_iter(
                blocks.map(|(depth, block)| block.forward(chunks[at].positions(masks.get(depth)), state)),
            )
        });
        Tape { masks: masks.to_vec(), chunks: chunks.into_iter().zip(tapes).collect() }
    }

    /// Turns the gradient of the result into that of the input, and returns those of the weights and of the distances.
    pub fn backward(&self, tape: &Tape, slope: &mut [f32]) -> [Buffer; 2] {
        let (width, stride) = (self.width, self.width.next_multiple_of(WIDEST));
        let transposed: Vec<_> = self.blocks.par_iter().map(Block::transposed_squares).collect();
        let of_chunks =
            self.for_chunks(&Vec::from_iter(tape.chunks.iter().map(|own| &own.0)), slope, |at, slope| {
                let (chunk, tapes) = &tape.chunks[at];
                let back = |depth: usize| {
                    let positions = chunk.positions(tape.masks.get(depth));
                    self.blocks[depth].backward(positions, &tapes[depth], &transposed[depth], slope)
                };
                Vec::from_iter((0..self.blocks.len()).rev().map(back))
            });

        let size = Self::rows_per_block(width) * width;
        let [mut weights, mut distances] =
            [size, self.length].map(|size| Buffer::zeros(size * self.blocks.len()));
        let sums = weights.par_chunks_mut(size).zip(distances.par_chunks_mut(self.length));
        sums.rev().enumerate().for_each(|(from_last, (weights, distances))| {
            let blocks = || of_chunks.iter().map(|blocks| &blocks[from_last]);
            weights.par_chunks_mut(width * width).enumerate().for_each(|(at, sum)| {
                blocks()
                    .for_each(|own| add_rows(sum, width, own.squares.get(at).unwrap_or(&own.bias), stride));
            });
            blocks().for_each(|own| {
                add_rows(distances, self.length, &own.distances[TILE..][..self.length], self.length)
            });
        });
        [weights, distances]
    }

    /// Lets `work` change each chunk's rows of `table`, which it gets with padding.
    fn for_chunks<T: Send>(
        &self,
        chunks: &[&Chunk],
        mut table: &mut [f32],
        work: impl Fn(usize, &mut [f32]) -> T + Sync,
    ) -> Vec<T> {
        let (width, stride) = (self.width, self.width.next_multiple_of(WIDEST));
        let part =
            |chunk: &&Chunk| table.split_off_mut(..chunk.span(width).len()).expect("each position has a row");
        let parts = Vec::from_iter(chunks.iter().map(part));
        let of_part = |(at, rows): (usize, &mut [f32])| {
            if width == stride {
                return work(at, rows);
            }
            let mut state = Buffer::zeros(rows.len() / width * stride);
            copy_rows(&mut state, stride, rows, width);
            let result = work(at, &mut state);
            copy_rows(rows, width, &state, stride);
            result
        };
        parts.into_par_iter().with_max_len(1).enumerate().map(of_part).collect()
    }
}
