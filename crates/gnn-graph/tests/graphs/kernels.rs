use gnn_graph::Seed;
use gnn_graph::algebra::random_table;
use gnn_kernels::{Buffer, Targets, Tile, add_log_product, skip_gram_step};

use crate::assert_near;

fn wide(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

#[test]
fn a_skip_gram_step_follows_the_gradient_of_the_logistic_loss() {
    let (width, window, rate) = (48, [3, 0, 4], 0.5);
    let pairs = [(2, 1.0), (0, 0.0), (5, 0.0), (0, 0.0)];
    let mut tables =
        [1, 2].map(|seed| Buffer::from_slice(random_table::<f32>(6, width, 1.0, Seed::new(seed)).values()));
    let before = [wide(&tables[0]), wide(&tables[1])];
    let loss = |[inputs, outputs]: &[Vec<f64>; 2]| {
        let of_pair = |input: usize, (target, label): (usize, f32)| {
            let score: f64 =
                (0..width).map(|at| inputs[input * width + at] * outputs[target * width + at]).sum();
            (if label == 1.0 { -score } else { score }).exp().ln_1p()
        };
        window.iter().flat_map(|&input| pairs.map(|pair| of_pair(input as usize, pair))).sum::<f64>()
    };
    let mut targets = Targets::default();
    pairs.iter().enumerate().for_each(|(at, &(row, label))| targets.set(at, row as u32, label, rate));
    skip_gram_step(tables.each_mut().map(|table| &mut **table), width, &window, &targets, &mut Vec::new());

    for table in 0..2 {
        let stepped = |at: usize| {
            let mut nudged = before.clone();
            nudged[table][at] += 1e-7;
            before[table][at] - f64::from(rate) * (loss(&nudged) - loss(&before)) / 1e-7
        };
        assert_near(&wide(&tables[table]), &Vec::from_iter((0..6 * width).map(stepped)), 2e-5);
    }
}

#[test]
fn the_truncated_logarithm_is_accurate_at_every_size() {
    for size in [-3.0, 0.0, 0.9, 1.0, 1.3, 77.0, 1e9, 1e36] {
        let values = Vec::from_iter((0..16).map(|lane| size * (1.0 + lane as f32 / 16.0)));
        let mut out = vec![0.0; 16 * 16];
        add_log_product(
            &mut out,
            Tile { first_item: 0, lanes: 16, scores: &mut values.clone() },
            &[1.0; 16],
            16,
        );
        let expected = Vec::from_iter(values.iter().flat_map(|&value| [f64::from(value).max(1.0).ln(); 16]));
        assert_near(&wide(&out), &expected, 2e-7 * (1.0 + expected[255]));
    }
}
