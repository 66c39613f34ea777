//! Activations and dropout.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::tensor::CubeTensor;
use gnn_kernels::{Mask, Pointwise};

use super::launch::{Gpu, bind, group, shape};

const ROW_STRIDE: u32 = Mask::STRIDES[0];
const COLUMN_STRIDE: u32 = Mask::STRIDES[1];
const FIRST_MIXER: u32 = Mask::MIXERS[0];
const SECOND_MIXER: u32 = Mask::MIXERS[1];

/// [`Mask::factor`]. Integers wrap on the device.
#[cube]
pub(super) fn mask_factor(row: u32, column: u32, key: u32, threshold: u32, scale: f32) -> f32 {
    let mut hash = row * ROW_STRIDE + column * COLUMN_STRIDE + key;
    hash = (hash ^ (hash >> 16)) * FIRST_MIXER;
    hash = (hash ^ (hash >> 15)) * SECOND_MIXER;
    select(hash >= threshold, scale, 0.0f32)
}

/// `function(input)`, or with a gradient, `gradient ⊙ function′(input)`.
pub(super) fn apply(function: Pointwise, input: &CubeTensor, gradient: Option<&CubeTensor>) -> CubeTensor {
    let (gpu, (rows, width)) = (Gpu::of(input), shape(input));
    let (key, threshold, scale) = match function {
        Pointwise::Dropout(mask) => (mask.key, mask.threshold, mask.scale),
        Pointwise::Rectify(slope) => (0, 0, slope),
        Pointwise::Elu | Pointwise::LogSigmoid => (0, 0, 1.0),
    };
    let out = gpu.table(rows, width);
    apply_kernel::launch(
        &gpu.client,
        gpu.groups(rows * width),
        group(),
        bind(input),
        bind(gradient.unwrap_or(input)),
        bind(&out),
        rows * width,
        key,
        threshold,
        scale,
        matches!(function, Pointwise::Dropout(_)),
        matches!(function, Pointwise::Elu),
        matches!(function, Pointwise::LogSigmoid),
        gradient.is_some(),
    );
    out
}

/// But for the values of ELU and the log-sigmoid, each result is `factor`, which is the input or the gradient, times a slope.
#[cube(launch)]
fn apply_kernel(
    input: &[f32],
    factor: &[f32],
    out: &mut [f32],
    threads: usize,
    key: u32,
    threshold: u32,
    scale: f32,
    #[comptime] is_dropout: bool,
    #[comptime] is_elu: bool,
    #[comptime] is_log_sigmoid: bool,
    #[comptime] is_backward: bool,
) {
    if ABSOLUTE_POS < threads {
        let x = input[ABSOLUTE_POS];
        let mut result = factor[ABSOLUTE_POS];
        if is_dropout {
            result *= mask_factor(0u32, ABSOLUTE_POS as u32, key, threshold, scale);
        } else if is_log_sigmoid {
            let power = (-x.abs()).exp();
            if is_backward {
                result *= select(x > 0.0, power, 1.0f32) / (1.0 + power);
            } else {
                result = select(x > 0.0, 0.0f32, x) - (1.0 + power).ln();
            }
        } else if x <= 0.0 {
            if comptime!(!is_elu) {
                result *= scale;
            } else if is_backward {
                result *= x.exp();
            } else {
                result = x.exp() - 1.0;
            }
        }
        out[ABSOLUTE_POS] = result;
    }
}
