//! Adam.

use burn::tensor::Tensor;
use gnn_kernels::{AdamStep, Buffer};
use gnn_models::{Backend, ops};

use crate::cases::{WIDTHS, devices};
use crate::compare::assert_close;
use crate::dense::Dense;

const ROWS: usize = 301;
const RATE: f32 = 0.125;

/// Algorithm 1 of Kingma and Ba.
pub fn adam([weights, means, squares]: &mut [Dense; 3], gradient: &Dense, step: i32, rate: f32) {
    for (at, gradient) in gradient.values.iter().enumerate() {
        means.values[at] = 0.9 * means.values[at] + 0.1 * gradient;
        squares.values[at] = 0.999 * squares.values[at] + 0.001 * gradient * gradient;
        let mean = means.values[at] / (1.0 - 0.9f64.powi(step));
        let square = squares.values[at] / (1.0 - 0.999f64.powi(step));
        weights.values[at] -= f64::from(rate) * mean / (square.sqrt() + 1e-8);
    }
}

fn fresh_state(width: usize) -> [Dense; 3] {
    [Dense::random(ROWS, width, "weights"), Dense::zeros(ROWS, width), Dense::zeros(ROWS, width)]
}

#[test]
fn adam_follows_the_paper() {
    for width in WIDTHS {
        for (backend, device) in devices() {
            let mut expected = fresh_state(width);
            let mut state = expected.each_ref().map(|table| table.tensor(&device));
            for step in 1..=3 {
                let mut gradient = Dense::random(ROWS, width, &format!("gradient {step}")).times(8.0);
                // Epsilon alone keeps the first row finite, and halves the steps of the second.
                gradient.values[..width].fill(0.0);
                gradient.values[width..2 * width].fill(1e-8);
                let l2 = if step == 3 { 2.0 } else { 0.0 };
                let with_penalty = gradient.clone().plus(l2.into(), &expected[0]);
                adam(&mut expected, &with_penalty, step, RATE);
                state = ops::adam(
                    state,
                    gradient.strided_tensor(&device),
                    AdamStep { l2, ..AdamStep::new(RATE, AdamStep::USUAL_DECAYS, step as u64) },
                );
            }
            for ((found, expected), name) in
                state.into_iter().zip(&expected).zip(["weights", "means", "squares"])
            {
                assert_close(&Dense::read(found), expected, &format!("{backend}, width {width}, {name}"));
            }
        }
    }
}

#[test]
fn updates_leave_live_clones_alone() {
    let (before, gradient) = (fresh_state(4), Dense::random(ROWS, 4, "gradient"));
    let mut expected = before.clone();
    adam(&mut expected, &gradient, 1, RATE);
    for (backend, device) in devices() {
        let kept = before.each_ref().map(|table| table.tensor(&device));
        let [weights, ..] =
            ops::adam(kept.clone(), gradient.tensor(&device), AdamStep::new(RATE, AdamStep::USUAL_DECAYS, 1));
        assert_close(&Dense::read(weights), &expected[0], &backend.to_string());
        for (kept, before) in kept.into_iter().zip(&before) {
            assert_eq!(Dense::read(kept).values, before.values, "{backend}");
        }
    }
}

#[test]
fn updates_work_in_place_on_flex() {
    let device = Backend::Flex.device().unwrap();
    let ones = || Buffer::from_slice(&[1.0; 1024]);
    let tensor = |buffer| ops::tensor(buffer, [16, 64], &device);
    let address = |tensor: Tensor<2>| tensor.into_data().as_bytes().as_ptr().addr();

    let buffers = [ones(), ones(), ones()];
    let before = buffers.each_ref().map(|buffer| buffer.as_ptr().addr());
    let [weights, means, squares] =
        ops::adam(buffers.map(tensor), tensor(ones()), AdamStep::new(RATE, AdamStep::USUAL_DECAYS, 1));
    assert_eq!([weights, means, squares].map(address), before);
}
