//! The operations of message passing.

use gnn_graph::Csr;
use gnn_kernels::{Mask, Pointwise};
use gnn_models::ops::{self, SparseMatrix};

use crate::cases::{WIDTHS, long_tailed, matrix};
use crate::compare::check;
use crate::dense::Dense;

/// Heads, and the columns of each.
const HEADS: [(usize, usize); 7] = [(1, 1), (1, 7), (2, 4), (3, 5), (4, 26), (8, 8), (8, 3)];

/// Each matrix with each number of heads and width of a table.
fn cases() -> impl Iterator<Item = (String, SparseMatrix, usize, usize)> {
    let matrices = [("hubs", long_tailed(150, 140)), ("one node", matrix((1, 1), &[(0, 0)]))];
    matrices.into_iter().flat_map(|(name, matrix)| {
        let matrix = SparseMatrix::new(matrix);
        HEADS.map(|(heads, each)| (format!("{name}, {heads} heads"), matrix.clone(), heads, heads * each))
    })
}

/// Σ over the entries and columns c of `term(entry, row, column, c)`, which gives a place in the result and a number.
fn sum_terms(
    matrix: &Csr,
    width: usize,
    mut result: Dense,
    term: impl Fn(u32, u32, u32, usize) -> (u32, f64),
) -> Dense {
    for (entry, (row, column)) in (0..).zip(matrix.pairs()) {
        for c in 0..width {
            let (place, value) = term(entry, row, column, c);
            result.values[place as usize * result.width + c % result.width] += value;
        }
    }
    result
}

fn weighted(matrix: &Csr, weights: &Dense, table: &Dense) -> Dense {
    sum_terms(matrix, table.width, Dense::zeros(matrix.rows(), table.width), |entry, row, column, c| {
        (row, weights.row(entry)[c % weights.width] * table.row(column)[c])
    })
}

fn weighted_back(matrix: &Csr, weights: &Dense, table: &Dense) -> Dense {
    sum_terms(matrix, table.width, Dense::zeros(matrix.columns(), table.width), |entry, row, column, c| {
        (column, weights.row(entry)[c % weights.width] * table.row(row)[c])
    })
}

fn dots(matrix: &Csr, heads: usize, targets: &Dense, sources: &Dense) -> Dense {
    sum_terms(matrix, targets.width, Dense::zeros(matrix.entries(), heads), |entry, row, column, c| {
        (entry, targets.row(row)[c] * sources.row(column)[c])
    })
}

fn ones(rows: usize, width: usize) -> Dense {
    Dense { width, values: vec![1.0; rows * width] }
}

fn row_sums(matrix: &Csr, values: &Dense) -> Dense {
    weighted(matrix, values, &ones(matrix.columns(), values.width))
}

/// Gives each entry the numbers of its row.
fn spread(matrix: &Csr, of_rows: &Dense) -> Dense {
    dots(matrix, of_rows.width, of_rows, &ones(matrix.columns(), of_rows.width))
}

fn combine(left: &Dense, right: &Dense, function: impl Fn(f64, f64) -> f64) -> Dense {
    let values = left.values.iter().zip(&right.values).map(|(&left, &right)| function(left, right));
    Dense { width: left.width, values: values.collect() }
}

#[test]
fn products_with_learnt_weights() {
    for (case, sparse, heads, width) in cases() {
        let matrix = sparse.csr();
        let weights = Dense::random(matrix.entries(), heads, "weights");
        let table = Dense::random(matrix.columns(), width, "table");
        check(
            &case,
            &table,
            |table| ops::weighted_product(&sparse, weights.tensor(&table.device()), table),
            |table| weighted(matrix, &weights, table),
            |incoming| weighted_back(matrix, &weights, incoming),
        );
        check(
            &case,
            &weights,
            |weights| ops::weighted_product(&sparse, weights.clone(), table.tensor(&weights.device())),
            |weights| weighted(matrix, weights, &table),
            |incoming| dots(matrix, heads, incoming, &table),
        );
    }
}

#[test]
fn products_with_dropped_entries() {
    let mask = Mask::new(0.6, 7);
    for (case, sparse, heads, width) in cases() {
        let (matrix, count) = (sparse.csr(), heads as u32);
        let kept = matrix.triplets().flat_map(|(row, column, value)| {
            (0..count).map(move |head| f64::from(value * mask.factor(row, column * count + head)))
        });
        let weights = Dense { width: heads, values: kept.collect() };
        check(
            &case,
            &Dense::random(matrix.columns(), width, "table"),
            |table| ops::masked_product(&sparse, mask, heads, table),
            |table| weighted(matrix, &weights, table),
            |incoming| weighted_back(matrix, &weights, incoming),
        );
    }
}

#[test]
fn scores_and_inner_products_of_edges() {
    for (case, sparse, heads, width) in cases() {
        let matrix = sparse.csr();
        let ends = |width| {
            [(matrix.rows(), "targets"), (matrix.columns(), "sources")]
                .map(|(rows, name)| Dense::random(rows, width, name))
        };
        let ([targets, sources], all) = (ends(heads), ones(matrix.rows(), heads));
        let scores = |targets: &Dense, sources: &Dense| {
            spread(matrix, targets).plus(1.0, &dots(matrix, heads, &all, sources))
        };
        check(
            &case,
            &targets,
            |targets| ops::edge_scores(&sparse, targets.clone(), sources.tensor(&targets.device())),
            |targets| scores(targets, &sources),
            |incoming| row_sums(matrix, incoming),
        );
        check(
            &case,
            &sources,
            |sources| ops::edge_scores(&sparse, targets.tensor(&sources.device()), sources),
            |sources| scores(&targets, sources),
            |incoming| weighted_back(matrix, incoming, &all),
        );
        let [targets, sources] = ends(width);
        check(
            &case,
            &targets,
            |targets| ops::edge_dots(&sparse, heads, targets.clone(), sources.tensor(&targets.device())),
            |targets| dots(matrix, heads, targets, &sources),
            |incoming| weighted(matrix, incoming, &sources),
        );
        check(
            &case,
            &sources,
            |sources| ops::edge_dots(&sparse, heads, targets.tensor(&sources.device()), sources),
            |sources| dots(matrix, heads, &targets, sources),
            |incoming| weighted_back(matrix, incoming, &targets),
        );
    }
}

#[test]
fn the_softmax_of_edges_even_of_large_scores() {
    for ((case, sparse, heads, _), size) in cases().zip([1.0, 128.0].into_iter().cycle()) {
        let (matrix, scores) =
            (sparse.csr(), Dense::random(sparse.csr().entries(), heads, "scores").times(size));
        let softmax = |scores: &Dense| {
            let powers = combine(scores, scores, |score, _| score.exp());
            combine(&powers, &spread(matrix, &row_sums(matrix, &powers)), |power, sum| power / sum)
        };
        let back = |incoming: &Dense| {
            let weighted = combine(&softmax(&scores), incoming, |share, incoming| share * incoming);
            let means = spread(matrix, &row_sums(matrix, &weighted));
            weighted.plus(-1.0, &combine(&softmax(&scores), &means, |share, mean| share * mean))
        };
        check(&case, &scores, |scores| ops::edge_softmax(&sparse, scores), softmax, back);
    }
}

#[test]
fn sums_and_maxima_of_segments() {
    for (case, sparse, _, width) in cases() {
        let (matrix, count) = (sparse.csr(), sparse.csr().entries() * width);
        // Distinct numbers, well apart, so that a small step does not move a maximum.
        let values = Dense {
            width,
            values: (0..count).map(|at| (at * 7919 % 262_139) as f64 / 1024.0 - 128.0).collect(),
        };
        check(
            &case,
            &values,
            |values| ops::segment_sum(&sparse, values),
            |values| row_sums(matrix, values),
            |incoming| spread(matrix, incoming),
        );
        let maxima = |values: &Dense| {
            let largest = |at: usize| {
                matrix.span(at / width).map(|entry| values.row(entry as u32)[at % width]).reduce(f64::max)
            };
            Dense { width, values: (0..matrix.rows() * width).map(|at| largest(at).unwrap_or(0.0)).collect() }
        };
        let is_largest =
            combine(&values, &spread(matrix, &maxima(&values)), |value, most| f64::from(value == most));
        let back = |incoming: &Dense| {
            combine(&is_largest, &spread(matrix, incoming), |share, incoming| share * incoming)
        };
        check(&case, &values, |values| ops::segment_max(&sparse, values), maxima, back);
    }
}

#[test]
fn activations_and_dropout() {
    let mask = Mask::new(0.3, 11);
    for width in WIDTHS {
        let input = Dense::random(301, width, "input").times(4.0);
        for function in [
            Pointwise::Rectify(0.0),
            Pointwise::Rectify(0.25),
            Pointwise::Elu,
            Pointwise::LogSigmoid,
            Pointwise::Dropout(mask),
        ] {
            let with_slope = |(at, &x): (u32, &f64)| match function {
                Pointwise::Dropout(mask) => [x, 1.0].map(|value| value * f64::from(mask.factor(0, at))),
                Pointwise::LogSigmoid => [-(-x).exp().ln_1p(), 1.0 / (1.0 + x.exp())],
                _ if x > 0.0 => [x, 1.0],
                Pointwise::Rectify(slope) => [x, 1.0].map(|value| value * f64::from(slope)),
                Pointwise::Elu => [x.exp_m1(), x.exp()],
            };
            let part = |input: &Dense, part: usize| Dense {
                width,
                values: (0..).zip(&input.values).map(|x| with_slope(x)[part]).collect(),
            };
            check(
                &format!("{function:?}"),
                &input,
                |input| ops::pointwise(function, input),
                |input| part(input, 0),
                |incoming| combine(&part(&input, 1), incoming, |slope, incoming| slope * incoming),
            );
        }
    }
}

#[test]
fn masks_drop_their_share_and_places_and_keys_are_independent() {
    let is_dropped = |key, at: u32| Mask::new(0.25, key).factor(at / 500, at % 500) == 0.0;
    let share = |test: &dyn Fn(u32) -> bool| (0..200_000).filter(|&at| test(at)).count() as f64 / 200_000.0;
    assert!((share(&|at| is_dropped(5, at)) - 0.25).abs() < 0.004);
    for (key, offset) in [(6, 0), (5, 1), (5, 500)] {
        assert!((share(&|at| is_dropped(5, at) && is_dropped(key, at + offset)) - 0.0625).abs() < 0.003);
    }
}
