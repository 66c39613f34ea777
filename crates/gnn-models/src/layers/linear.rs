use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor};
use gnn_graph::{Random, Seed};
use gnn_kernels::Buffer;
use rand::RngExt;

use super::Input;
use crate::ops;

/// The source of a model's first weights, which are uniform in Glorot's range.
#[derive(Clone, Debug)]
pub struct Init {
    random: Random,
    pub(crate) device: Device,
}

impl Init {
    /// Layers that are built in the same order from the same seed are equal.
    pub fn new(seed: Seed, device: &Device) -> Self {
        Self { random: seed.random(), device: device.clone() }
    }

    /// The weights of a linear map.
    pub fn weight(&mut self, inputs: usize, outputs: usize) -> Param<Tensor<2>> {
        self.glorot([inputs, outputs], inputs + outputs)
    }

    /// `fans` is the number of inputs and outputs of the map that each weight belongs to.
    pub(crate) fn glorot(&mut self, shape: [usize; 2], fans: usize) -> Param<Tensor<2>> {
        let (bound, mut values) = ((6.0 / fans as f32).sqrt(), Buffer::scratch(shape[0] * shape[1]));
        values.fill_with(|| bound * (2.0 * self.random.random::<f32>() - 1.0));
        Param::from_tensor(ops::tensor(values, shape, &self.device))
    }

    /// Weights that start at zero, such as a row of biases.
    pub fn zeros(&self, rows: usize, columns: usize) -> Param<Tensor<2>> {
        Param::from_tensor(Tensor::zeros([rows, columns], &self.device))
    }

    pub(crate) fn bias(&self, outputs: usize) -> Option<Param<Tensor<2>>> {
        Some(self.zeros(1, outputs))
    }
}

pub(super) fn add_bias(table: Tensor<2>, bias: &Option<Param<Tensor<2>>>) -> Tensor<2> {
    match bias {
        Some(bias) => ops::add_row(table, bias.val()),
        None => table,
    }
}

/// X W + b. Unlike burn's own, it takes sparse rows and starts from a seed.
#[derive(Module, Debug)]
pub struct Linear {
    weight: Param<Tensor<2>>,
    bias: Option<Param<Tensor<2>>>,
}

impl Linear {
    /// A layer with a bias.
    pub fn new(inputs: usize, outputs: usize, init: &mut Init) -> Self {
        Self { weight: init.weight(inputs, outputs), bias: init.bias(outputs) }
    }

    /// A layer that starts from these weights, with all biases at `bias`.
    pub(crate) fn starting_at(weight: Tensor<2>, bias: f32) -> Self {
        let bias = Tensor::full([1, weight.dims()[1]], bias, &weight.device());
        Self { weight: Param::from_tensor(weight), bias: Some(Param::from_tensor(bias)) }
    }

    /// Leaves the bias out, if `false`.
    #[must_use]
    pub fn bias(self, keep: bool) -> Self {
        Self { bias: self.bias.filter(|_| keep), ..self }
    }

    /// The weights, and any bias as a last row.
    pub(crate) fn stacked(&self) -> Tensor<2> {
        Tensor::cat([&self.weight].into_iter().chain(&self.bias).map(Param::val).collect(), 0)
    }

    /// A row for each of the input's.
    pub fn forward(&self, input: impl Into<Input>) -> Tensor<2> {
        add_bias(input.into().times(self.weight.val(), 1), &self.bias)
    }
}
