//! Holds an operation's result and gradient against a reference, on every backend.

use burn::tensor::Tensor;

use crate::cases::devices;
use crate::dense::{Dense, dot};

/// Rounding in `f32` is relative to the largest terms of a sum, so the tolerance follows the largest number.
pub fn assert_close(found: &Dense, expected: &Dense, what: &str) {
    assert_eq!((found.rows(), found.width), (expected.rows(), expected.width), "{what}: the shape");
    let tolerance = 5e-6 + 1e-4 * expected.values.iter().fold(0.0, |most, value| value.abs().max(most));
    for (at, (value, wanted)) in found.values.iter().zip(&expected.values).enumerate() {
        let (row, column) = (at / found.width, at % found.width);
        assert!((value - wanted).abs() <= tolerance, "{what}: [{row}, {column}] is {value}, not {wanted}");
    }
}

/// Checks `operation` at `input`: its result against `forward`, and its gradient against `backward` (from the
/// result's gradient to the input's) and against central differences of `forward`.
pub fn check(
    case: &str,
    input: &Dense,
    operation: impl Fn(Tensor<2>) -> Tensor<2>,
    forward: impl Fn(&Dense) -> Dense,
    backward: impl Fn(&Dense) -> Dense,
) {
    const STEP: f64 = 1e-6;
    let result = forward(input);
    // For a loss this is one number other than 1, so every loss is also tested scaled.
    let incoming = Dense::random(result.rows(), result.width, "incoming");
    let gradient = backward(&incoming);
    let direction = Dense::random(input.rows(), input.width, "direction");
    let moved = |step| dot(&forward(&input.clone().plus(step, &direction)).values, &incoming.values);
    let slope = (moved(STEP) - moved(-STEP)) / (2.0 * STEP);
    let slope_tolerance = 1e-4 * (1.0 + dot(&gradient.values, &gradient.values).sqrt());

    for (backend, device) in devices() {
        let what = format!("{backend}, {case}, width {}", input.width);
        let plain = operation(input.strided_tensor(&device));
        assert_close(&Dense::read(plain), &result, &format!("{what}, strided input without autodiff"));

        let device = device.autodiff();
        for is_strided in [false, true] {
            let leaf = input.tensor(&device).require_grad();
            let output = operation(leaf.clone());
            assert_close(&Dense::read(output.clone().inner()), &result, &format!("{what}, result"));
            let weighted = if is_strided {
                output.transpose() * incoming.transposed().tensor(&device)
            } else {
                output * incoming.tensor(&device)
            };
            let found = Dense::read(leaf.grad(&weighted.backward()).expect("the input has a gradient"));
            assert_close(&found, &gradient, &format!("{what}, gradient (strided: {is_strided})"));
            let found = dot(&found.values, &direction.values);
            assert!((found - slope).abs() <= slope_tolerance, "{what}: slope {found}, differences {slope}");
        }
    }
}
