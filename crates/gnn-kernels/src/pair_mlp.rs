//! A small network for each pair of a query and an item, with the queries in the lanes.

use super::dense::{Start, Strided, multiply, transposed_queries};
use super::simd::with_best_instructions;
use super::{Buffer, Tile};

/// Scores ReLU(query + item) by layers with ReLU between them, of which the last has one output.
#[derive(Debug)]
pub struct PairMlpKernel<'a> {
    queries: Buffer,
    /// Each layer's outputs, and its weights with a row for each input and a last one of biases.
    layers: Vec<(usize, &'a [f32])>,
    /// The input of each layer, and the output of the last.
    hidden: Vec<Buffer>,
}

impl<'a> PairMlpKernel<'a> {
    /// Prepares queries of `width` numbers each.
    pub fn new<'q>(
        queries: impl ExactSizeIterator<Item = &'q [f32]>,
        width: usize,
        layers: Vec<(usize, &'a [f32])>,
    ) -> Self {
        let (lanes, widths) = (Tile::lanes_for(queries.len()), layers.iter().map(|layer| layer.0));
        let hidden = [width].into_iter().chain(widths).map(|width| Buffer::scratch(width * lanes)).collect();
        Self { queries: transposed_queries(queries, width), layers, hidden }
    }

    /// Adds the network's output to the scores of a tile.
    pub fn add_to(&mut self, tile: &mut Tile, items: &[f32]) {
        let (lanes, width) = (tile.lanes, self.queries.len() / tile.lanes);
        let items = items[tile.first_item * width..].chunks_exact(width);
        with_best_instructions(
            #[inline(always)]
            || {
                for (scores, item) in tile.scores.chunks_exact_mut(lanes).zip(items) {
                    let rows = self.hidden[0].chunks_exact_mut(lanes).zip(self.queries.chunks_exact(lanes));
                    for ((sums, queries), item) in rows.zip(item) {
                        sums.iter_mut().zip(queries).for_each(|(sum, query)| *sum = query + item);
                    }
                    for (at, &(outputs, weights)) in self.layers.iter().enumerate() {
                        let [input, output, ..] = &mut self.hidden[at..] else {
                            unreachable!("each layer has both")
                        };
                        input.iter_mut().for_each(|value| *value = if *value > 0.0 { *value } else { 0.0 });
                        let (values, biases) = weights.split_at(weights.len() - outputs);
                        let left = Strided { values, row_step: 1, inner_step: outputs };
                        multiply(output, Start::RowBias(biases), left, input, lanes);
                    }
                    scores
                        .iter_mut()
                        .zip(&*self.hidden[self.layers.len()])
                        .for_each(|(score, output)| *score += output);
                }
            },
        );
    }
}
