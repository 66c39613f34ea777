//! The `f64` tables that the reference versions work on.

use burn::tensor::{Device, Tensor, TensorData};
use gnn_graph::Seed;
use rand::RngExt;

#[derive(Clone, Debug)]
pub struct Dense {
    pub width: usize,
    pub values: Vec<f64>,
}

impl Dense {
    pub fn zeros(rows: usize, width: usize) -> Self {
        Self { width, values: vec![0.0; rows * width] }
    }

    pub fn number(value: f64) -> Self {
        Self { width: 1, values: vec![value] }
    }

    /// Numbers that `f32` holds exactly, away from zero so that even a row of one has a stable direction.
    pub fn random(rows: usize, width: usize, purpose: &str) -> Self {
        let mut random = Seed::new(1).named(purpose).random();
        let draw = |_| {
            let size = f64::from(random.random_range(0.25f32..1.0));
            if random.random() { size } else { -size }
        };
        Self { width, values: (0..rows * width).map(draw).collect() }
    }

    pub fn read(tensor: Tensor<2>) -> Self {
        let (width, data) = (tensor.dims()[1], tensor.into_data());
        Self { width, values: data.as_slice::<f32>().unwrap().iter().copied().map(f64::from).collect() }
    }

    pub fn floats(&self) -> Vec<f32> {
        self.values.iter().map(|&value| value as f32).collect()
    }

    pub fn tensor(&self, device: &Device) -> Tensor<2> {
        Tensor::from_data(TensorData::new(self.floats(), [self.rows(), self.width]), device)
    }

    /// The same tensor as a view of memory that is laid out column by column.
    pub fn strided_tensor(&self, device: &Device) -> Tensor<2> {
        self.transposed().tensor(device).transpose()
    }

    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, row: u32) -> &[f64] {
        &self.values[row as usize * self.width..][..self.width]
    }

    pub fn add_to_row(&mut self, row: u32, factor: f64, values: &[f64]) {
        for (sum, value) in self.values[row as usize * self.width..].iter_mut().zip(values) {
            *sum += factor * value;
        }
    }

    pub fn plus(mut self, factor: f64, other: &Self) -> Self {
        self.add_to_row(0, factor, &other.values);
        self
    }

    pub fn times(mut self, factor: f64) -> Self {
        self.values.iter_mut().for_each(|value| *value *= factor);
        self
    }

    pub fn matmul(&self, right: &Self) -> Self {
        let mut product = Self::zeros(self.rows(), right.width);
        for (at, &value) in self.values.iter().enumerate() {
            product.add_to_row((at / self.width) as u32, value, right.row((at % self.width) as u32));
        }
        product
    }

    pub fn transposed(&self) -> Self {
        let column = |column| self.values.iter().skip(column).step_by(self.width).copied();
        Self { width: self.rows(), values: (0..self.width).flat_map(column).collect() }
    }
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}
