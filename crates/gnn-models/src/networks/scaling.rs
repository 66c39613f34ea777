//! Features, from the numbers in a file to a network's input.

use burn::tensor::Device;
use gnn_graph::{Csr, FeatureMatrix};
use gnn_kernels::{Buffer, prefetch};
use serde::{Deserialize, Serialize};

use crate::layers::Input;
use crate::ops;

/// How features are brought to a size that suits a network.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scaling {
    /// They stay as they are.
    #[default]
    None,
    /// Each row's absolute values sum to 1.
    Rows,
    /// Each column has the mean 0 and the variance 1. In sparse features, a column that is mostly zero stays so, and
    /// its other numbers get a mean square of 1.
    Standard,
}

impl Scaling {
    /// `Rows` for what looks like counts of words: sparse, never negative, and with no column that outweighs the others
    /// together or has far larger numbers. Scaling rows would wipe out measurements, such as an age beside an income.
    /// Networks on scaled rows have no biases, without which they learn nothing about empty rows, so those must be rare.
    pub fn for_labels(features: &FeatureMatrix) -> Self {
        let FeatureMatrix::Sparse(matrix) = features else { return Self::Standard };
        let mut sums = vec![0.0; matrix.columns()];
        matrix.triplets().for_each(|(_, column, value)| sums[column as usize] += f64::from(value));
        let half = sums.iter().sum::<f64>() / 2.0;
        let used = || sums.iter().zip(matrix.column_counts()).filter(|column| column.1 > 0);
        let mut sizes = Vec::from_iter(used().map(|(sum, count)| sum / f64::from(count)));
        sizes.sort_unstable_by(f64::total_cmp);
        let is_measurement = |(&sum, count): (&f64, u32)| {
            sum > half
                || (2 * count as usize > matrix.rows()
                    && sum / f64::from(count) > 10.0 * sizes[sizes.len() / 2])
        };
        let are_counts = matrix.values().iter().all(|&value| value >= 0.0) && !used().any(is_measurement);
        let empty = (0..matrix.rows()).filter(|&row| matrix.row(row).is_empty()).count();
        if are_counts && 50 * empty <= matrix.rows() { Self::Rows } else { Self::Standard }
    }

    /// The graph auto-encoder takes sparse features between 0 and 1 as they are.
    pub fn for_links(features: &FeatureMatrix) -> Self {
        match features {
            FeatureMatrix::Sparse(matrix)
                if matrix.values().iter().all(|value| (0.0..=1.0).contains(value)) =>
            {
                Self::None
            }
            _ => Self::Standard,
        }
    }
}

/// A scaling, with what it took from the features of training.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaler {
    /// Whether rows are scaled to sum 1.
    pub by_rows: bool,
    /// What is taken from each column.
    pub shifts: Vec<f32>,
    /// What it is then multiplied by.
    pub factors: Vec<f32>,
}

impl Scaler {
    /// The scaling for these features.
    pub fn fit(scaling: Scaling, features: &FeatureMatrix) -> Self {
        let (rows, width) = (features.rows(), features.width());
        let mut scaler =
            Self { by_rows: scaling == Scaling::Rows, shifts: vec![0.0; width], factors: vec![1.0; width] };
        if scaling != Scaling::Standard {
            return scaler;
        }
        let entries = || {
            (0..rows)
                .flat_map(|row| features.row(row))
                .map(|(column, value)| (column as usize, f64::from(value)))
        };
        let (mut means, mut squares, mut zeros) = (vec![0.0; width], vec![0.0; width], vec![rows; width]);
        entries().for_each(|(column, value)| {
            means[column] += value;
            zeros[column] -= 1;
        });
        let is_centred =
            |column: usize| matches!(features, FeatureMatrix::Dense(_)) || 2 * zeros[column] < rows;
        for (column, mean) in means.iter_mut().enumerate() {
            *mean = if is_centred(column) { f64::from((*mean / rows as f64) as f32) } else { 0.0 };
        }
        entries().for_each(|(column, value)| squares[column] += (value - means[column]).powi(2));
        for column in 0..width {
            let counted = if is_centred(column) { rows } else { rows - zeros[column] };
            let deviation =
                ((squares[column] + zeros[column] as f64 * means[column].powi(2)) / counted as f64).sqrt();
            // A column that never varied has taught the network nothing, whatever it holds later.
            scaler.factors[column] = if deviation > 1e-30 { deviation.recip() as f32 } else { 0.0 };
            scaler.shifts[column] = means[column] as f32;
        }
        scaler
    }

    /// The scaled rows of these nodes.
    pub(super) fn rows(&self, features: &FeatureMatrix, nodes: &[u32], device: &Device) -> Input {
        let of_row = |node: u32| match self.by_rows {
            true => features.row(node as usize).map(|(_, value)| value.abs()).sum::<f32>().max(1e-30).recip(),
            false => 1.0,
        };
        let FeatureMatrix::Dense(all) = features else {
            let shifted =
                Vec::from_iter((0..).zip(&self.shifts).filter(|(_, shift)| **shift != 0.0).map(|(at, _)| at));
            let scaled = |row: usize| {
                let node = nodes[row];
                let (factor, mut own) = (of_row(node), features.row(node as usize).peekable());
                let mut shifted = shifted.iter().copied().peekable();
                std::iter::from_fn(move || {
                    let column =
                        own.peek().map(|entry| entry.0).into_iter().chain(shifted.peek().copied()).min()?;
                    shifted.next_if_eq(&column);
                    let value = own.next_if(|entry| entry.0 == column).map_or(0.0, |entry| entry.1);
                    Some((
                        column,
                        (value * factor - self.shifts[column as usize]) * self.factors[column as usize],
                    ))
                })
            };
            return Csr::from_fn((nodes.len(), features.width()), scaled).into();
        };
        let (width, mut table) = (features.width(), Buffer::scratch(nodes.len() * features.width()));
        for (at, (&node, row)) in nodes.iter().zip(table.chunks_exact_mut(width)).enumerate() {
            nodes.get(at + 8).into_iter().for_each(|&ahead| prefetch(all.row(ahead as usize)));
            row.copy_from_slice(all.row(node as usize));
            let of_row = of_row(node);
            for (value, (shift, factor)) in row.iter_mut().zip(self.shifts.iter().zip(&self.factors)) {
                *value = (*value * of_row - shift) * factor;
            }
        }
        ops::tensor(table, [nodes.len(), width], device).into()
    }
}
