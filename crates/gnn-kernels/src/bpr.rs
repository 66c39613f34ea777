use rayon::prelude::*;

use super::Links;
use super::product::{entries_and_rows, for_row_runs, sum_rows};
use super::simd::{dot, vectorised};

const CHUNK: usize = 512;

/// (user, liked item, other item) triples, as rows of one table of vectors.
#[derive(Clone, Debug)]
pub struct Triples {
    triples: Vec<[u32; 3]>,
    terms: Links,
}

impl Triples {
    /// The most triples in a batch, so that their terms can be numbered in 32 bits.
    pub const MOST: usize = 1 << 30;
    /// The four terms of a triple's gradient, as (receiving role, giving role, sign).
    pub const TERMS: [(usize, usize, f32); 4] = [(0, 1, -1.0), (0, 2, 1.0), (1, 0, -1.0), (2, 0, 1.0)];

    /// Triples over a table of `rows` vectors.
    pub fn new(rows: usize, triples: Vec<[u32; 3]>) -> Self {
        assert!(triples.len() <= Self::MOST);
        let terms =
            (0..4 * triples.len()).map(|term| (triples[term / 4][Self::TERMS[term % 4].0], term as u32));
        Self { terms: Links::group(rows, terms), triples }
    }

    /// The triples.
    pub fn triples(&self) -> &[[u32; 3]] {
        &self.triples
    }

    /// For each row, the terms of its gradient, as 4 · triple + position in [`Self::TERMS`].
    pub fn terms(&self) -> &Links {
        &self.terms
    }
}

/// Returns the mean of softplus(u·j − u·i) over the triples (u, i, j), and writes its gradient.
pub fn bpr(vectors: &[f32], width: usize, batch: &Triples, gradient: &mut [f32]) -> f32 {
    assert_eq!((vectors.len(), gradient.len()), ((batch.terms.offsets().len() - 1) * width, vectors.len()));
    let row = |row: u32| &vectors[row as usize * width..][..width];
    let mut slopes = vec![0.0; batch.triples.len()];
    let losses: Vec<f64> = (batch.triples.par_chunks(CHUNK).zip(slopes.par_chunks_mut(CHUNK)))
        .map(|(triples, slopes)| {
            let mut loss = 0.0;
            vectorised!(|simd| for (&[user, liked, other], slope) in triples.iter().zip(slopes) {
                let gap = dot(simd, row(user), row(other)) - dot(simd, row(user), row(liked));
                let small = (-gap.abs()).exp();
                loss += f64::from(gap.max(0.0) + small.ln_1p());
                *slope = if gap > 0.0 { 1.0 } else { small } / (1.0 + small);
            });
            loss
        })
        .collect();

    let share = 1.0 / batch.triples.len().max(1) as f32;
    for_row_runs(gradient, width, &entries_and_rows(batch.terms.offsets()), &|run, gradient| {
        vectorised!(|simd| for (row, gradient) in run.zip(gradient.chunks_exact_mut(width)) {
            let terms = batch.terms.of(row).iter().map(|&term| {
                let (triple, (_, giver, sign)) = (term as usize / 4, Triples::TERMS[term as usize % 4]);
                (batch.triples[triple][giver], sign * slopes[triple])
            });
            sum_rows(simd, gradient, share, terms, vectors);
        })
    });
    losses.iter().sum::<f64>() as f32 * share
}
