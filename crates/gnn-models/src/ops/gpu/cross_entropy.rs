//! A classifier's loss, with a thread for each row.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::tensor::CubeTensor;

use super::elementwise::total;
use super::launch::{Gpu, bind, group, shape};

pub(super) fn loss_and_gradient(logits: &CubeTensor, truth: &CubeTensor) -> (CubeTensor, CubeTensor) {
    let (gpu, (rows, width)) = (Gpu::of(logits), shape(logits));
    let (losses, gradient, share) = (gpu.list(rows), gpu.table(rows, width), 1.0 / rows as f32);
    let [given, truth, of_rows, slopes] = [logits, truth, &losses, &gradient].map(bind);
    of_rows_kernel::launch(
        &gpu.client,
        gpu.groups(rows),
        group(),
        given,
        truth,
        of_rows,
        slopes,
        rows,
        width,
        share,
    );
    (total(losses, share), gradient)
}

#[cube(launch)]
fn of_rows_kernel(
    logits: &[f32],
    truth: &[f32],
    losses: &mut [f32],
    gradient: &mut [f32],
    rows: usize,
    width: usize,
    share: f32,
) {
    if ABSOLUTE_POS < rows {
        let start = ABSOLUTE_POS * width;
        let mut peak = logits[start];
        for at in start..start + width {
            peak = peak.max(logits[at]);
        }
        let mut sum = 0.0f32;
        let mut weight = 0.0f32;
        let mut loss = 0.0f32;
        for at in start..start + width {
            sum += (logits[at] - peak).exp();
            weight += truth[at];
            loss -= truth[at] * (logits[at] - peak);
        }
        losses[ABSOLUTE_POS] = loss + weight * sum.ln();
        for at in start..start + width {
            gradient[at] = share * ((logits[at] - peak).exp() * (weight / sum) - truth[at]);
        }
    }
}
