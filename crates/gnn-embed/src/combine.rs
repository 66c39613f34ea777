//! Vectors for edges and whole graphs, from those of nodes.

use std::str::FromStr;

use rayon::prelude::*;

use crate::{Dense, Error};

/// Scales each row to unit length. Rows of zeros stay as they are.
pub fn unit_rows(table: &mut Dense) {
    let width = table.width();
    table.values_mut().par_chunks_mut(width).with_min_len(256).for_each(|row| {
        let length = row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        let scale = if length > 0.0 { length.recip() } else { 0.0 };
        row.iter_mut().for_each(|value| *value = (f64::from(*value) * scale) as f32);
    });
}

/// How the vectors u and v of two nodes become features of the pair (Grover and Leskovec, 2016).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EdgeOperator {
    /// uᵢ · vᵢ.
    Product,
    /// (uᵢ + vᵢ) / 2.
    Mean,
    /// |uᵢ − vᵢ|.
    L1,
    /// (uᵢ − vᵢ)².
    L2,
    /// u, then v.
    Concatenation,
}

impl EdgeOperator {
    /// The features of a pair of equally long vectors.
    pub fn apply(self, from: &[f32], to: &[f32]) -> Vec<f32> {
        let each = |combine: fn(f32, f32) -> f32| from.iter().zip(to).map(|(&u, &v)| combine(u, v)).collect();
        match self {
            Self::Product => each(|u, v| u * v),
            Self::Mean => each(f32::midpoint),
            Self::L1 => each(|u, v| (u - v).abs()),
            Self::L2 => each(|u, v| (u - v).powi(2)),
            Self::Concatenation => [from, to].concat(),
        }
    }
}

impl FromStr for EdgeOperator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        use EdgeOperator::{Concatenation, L1, L2, Mean, Product};
        crate::named(
            name,
            &[("product", Product), ("mean", Mean), ("l1", L1), ("l2", L2), ("concat", Concatenation)],
        )
    }
}

/// How the vectors of all nodes become one for the graph. See also
/// [`Embedding::virtual_node`](crate::Embedding::virtual_node).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pooling {
    /// Their sum.
    Sum,
    /// Their mean.
    Mean,
}

impl Pooling {
    /// The graph's vector.
    pub fn apply(self, vectors: &Dense) -> Vec<f32> {
        let mut sums = vec![0.0; vectors.width()];
        for row in vectors.iter() {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        let count = if self == Self::Mean { vectors.rows().max(1) as f64 } else { 1.0 };
        sums.into_iter().map(|sum| (sum / count) as f32).collect()
    }
}
