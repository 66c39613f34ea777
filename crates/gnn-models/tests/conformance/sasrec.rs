//! SASRec against a direct transcription of its equations, one position at a time.

use burn::tensor::Tensor;
use gnn_graph::{Pattern, Seed};
use gnn_kernels::Mask;
use gnn_models::ops::Transform;
use gnn_models::recommenders::sasrec::SASREC;
use gnn_models::{Backend, Settings, Trainer};
use gnn_recommend::{Event, Sequences};

use crate::cases::devices;
use crate::compare::assert_close;
use crate::dense::{Dense, dot};
use crate::disenhan::{softmax, times, unit};
use crate::training::dense;

const LENGTH: usize = 40;

fn rms(row: &[f64]) -> Vec<f64> {
    unit(row.to_vec()).iter().map(|value| value * (row.len() as f64).sqrt()).collect()
}

fn transcription(transform: &Transform, [rows, weights, distances]: &[Dense; 3]) -> Dense {
    let (width, mut rows) = (rows.width, rows.clone());
    for (depth, own) in weights.values.chunks((4 * width + 1) * width).enumerate() {
        let own = &Dense { width, values: own.to_vec() };
        let dropped = |half: usize, at: usize, row: Vec<f64>| {
            let factor = |place| transform.masks.get(depth).map_or(1.0, |masks| masks[half].factor(0, place));
            Vec::from_iter(
                ((at * width) as u32..).zip(row).map(|(place, value)| value * f64::from(factor(place))),
            )
        };
        let keys = Vec::from_iter(rows.values.chunks(width).map(rms));
        let values = Vec::from_iter(keys.iter().map(|key| times(key, own, 1)));
        for (first, at) in
            transform.offsets.windows(2).flat_map(|ends| (ends[0]..ends[1]).map(|at| (ends[0], at)))
        {
            let query = times(&keys[at], own, 0);
            let score = |key: usize| {
                dot(&query, &keys[key]) / (width as f64).sqrt() + distances.row(depth as u32)[at - key]
            };
            let mut mean = Dense::zeros(1, width);
            for (value, weight) in values[first..].iter().zip(softmax((first..=at).map(score).collect())) {
                mean.add_to_row(0, weight, value);
            }
            rows.add_to_row(at as u32, 1.0, &dropped(0, at, mean.values));
            let hidden = times(&rms(rows.row(at as u32)), own, 2).into_iter().zip(own.row(4 * width as u32));
            let hidden = Vec::from_iter(hidden.map(|(value, bias)| (value + bias).max(0.0)));
            rows.add_to_row(at as u32, 1.0, &dropped(1, at, times(&hidden, own, 3)));
        }
    }
    rows
}

/// Its sequences are empty, single, as long as can be, and enough for two chunks.
fn case(width: usize, masks: Vec<[Mask; 2]>) -> (Transform, [Dense; 3]) {
    let lengths = [0, 1, 3, LENGTH, 0, 16, 17, 2].into_iter().chain([33; 6]).chain([5, 1]);
    let offsets = Vec::from_iter([0].into_iter().chain(lengths.scan(0, |end, length| {
        *end += length;
        Some(*end)
    })));
    let inputs = [
        Dense::random(offsets[offsets.len() - 1], width, "rows"),
        Dense::random(2 * (4 * width + 1), width, "weights").times((width as f64).sqrt().recip()),
        Dense::random(2, LENGTH, "distances"),
    ];
    (Transform { offsets, masks }, inputs)
}

type Way = fn(&Transform, [Tensor<2>; 3]) -> Tensor<2>;

fn ways(backend: Backend) -> Vec<(&'static str, Way)> {
    let fused = backend.adapter().unwrap().is_none().then_some(("fused", Transform::fused as Way));
    fused.into_iter().chain([("composed", Transform::composed as Way)]).collect()
}

#[test]
fn the_blocks_and_their_gradients_follow_the_equations() {
    const STEP: f64 = 1e-7;
    let masks = vec![[1, 2].map(|key| Mask::new(0.3, key)), [3, 4].map(|key| Mask::new(0.3, key))];
    for (width, masks) in [(5, masks.clone()), (16, Vec::new()), (24, masks)] {
        let (transform, inputs) = case(width, masks);
        let expected = transcription(&transform, &inputs);
        let incoming = Dense::random(expected.rows(), width, "incoming");
        // A direction for the rows, one for the distances, and one for each part of each block.
        let parts = (0..10).map(|part| {
            (1, (part / 5 * (4 * width + 1) + part % 5 * width, if part % 5 == 4 { 1 } else { width }))
        });
        let slopes = Vec::from_iter([(0, (0, expected.rows())), (2, (0, 2))].into_iter().chain(parts).map(
            |(input, (first, rows))| {
                let mut direction = Dense::zeros(inputs[input].rows(), inputs[input].width);
                let own = Dense::random(rows, direction.width, "direction").values;
                direction.values[first * inputs[input].width..][..own.len()].copy_from_slice(&own);
                let moved = |step: f64| {
                    let mut inputs = inputs.clone();
                    inputs[input] = inputs[input].clone().plus(step, &direction);
                    dot(&transcription(&transform, &inputs).values, &incoming.values)
                };
                let slope = (moved(STEP) - moved(-STEP)) / (2.0 * STEP);
                (input, direction, slope)
            },
        ));
        for (backend, device) in devices() {
            let device = device.autodiff();
            for (name, way) in ways(backend) {
                let (what, leaves) = (
                    format!("{backend}, {name}, {width}"),
                    inputs.each_ref().map(|input| input.tensor(&device).require_grad()),
                );
                let output = way(&transform, leaves.clone());
                assert_close(&Dense::read(output.clone().inner()), &expected, &what);
                let gradients = (output * incoming.tensor(&device)).backward();
                let found = leaves.map(|leaf| Dense::read(leaf.grad(&gradients).unwrap()));
                for (at, (input, direction, slope)) in slopes.iter().enumerate() {
                    let found = dot(&found[*input].values, &direction.values);
                    assert!(
                        (found - slope).abs() < 2e-3 * (1.0 + slope.abs()),
                        "{what}, direction {at}: {found}, not {slope}"
                    );
                }
            }
        }
    }
}

#[test]
fn no_position_sees_a_later_one_or_another_sequence() {
    let (transform, inputs) = case(16, Vec::new());
    for (backend, device) in devices() {
        for (name, way) in ways(backend) {
            let run = |inputs: &[Dense; 3]| {
                Dense::read(way(&transform, inputs.each_ref().map(|input| input.tensor(&device))))
            };
            let before = run(&inputs);
            for changed in [0, 3, 4, 20, 43, 44, 270] {
                let mut inputs = inputs.clone();
                inputs[0].add_to_row(changed, 50.0, &Dense::random(1, 16, "change").values);
                let (after, end) =
                    (run(&inputs), transform.offsets.iter().find(|&&end| end > changed as usize).unwrap());
                let differ = (0..before.rows() as u32).filter(|&row| before.row(row) != after.row(row));
                assert_eq!(Vec::from_iter(differ), Vec::from_iter(changed..*end as u32), "{backend}, {name}");
            }
        }
    }
}

#[test]
fn the_trained_model_reads_a_users_latest_events_by_the_equations() {
    let event = |at: u32| Event { item: at * at % 11, gap: (!at.is_multiple_of(3)).then_some(at as u8 % 4) };
    let sequences = Sequences::from_iter([0..0, 1..2, 2..5, 5..30].map(|events| events.map(event)));
    let pairs = (0..)
        .zip(sequences.iter())
        .flat_map(|(user, events)| events.iter().map(move |event| (user, event.item)));
    let seen = Pattern::from_pairs((4, 11), Vec::from_iter(pairs).into_iter()).unwrap();
    let settings = Settings::default().encoder(&SASREC).dim(12).max_length(6).lr(0.05);
    for &backend in Backend::ALL {
        let mut trainer =
            Trainer::sequential(&settings, &seen, sequences.clone(), Seed::new(1), backend).unwrap();
        (0..3).for_each(|_| trainer.step().unwrap());
        let weights = trainer.weights().unwrap();
        let table = |name: &str| dense(weights[name].values(), weights[name].width());
        assert!(table("gaps").row(1).iter().all(|&value| value != 0.0));
        let of_user = |events: &[Event]| {
            let (events, mut rows) =
                (&events[events.len().saturating_sub(6)..], Dense::zeros(events.len().min(6), 12));
            for (at, event) in (0..).zip(events) {
                rows.add_to_row(at, 1.0, &rms(table("table").row(event.item)));
                event.gap.inspect(|&gap| rows.add_to_row(at, 1.0, table("gaps").row(gap.into())));
            }
            let transform = Transform { offsets: vec![0, events.len()], masks: Vec::new() };
            let outputs = transcription(&transform, &[rows, table("blocks"), table("distances")]);
            unit(outputs.values.chunks(12).last().unwrap_or(&[0.0; 12]).to_vec())
        };
        let expected = Dense { width: 12, values: sequences.iter().flat_map(of_user).collect() };
        assert_close(
            &dense(trainer.recommender().unwrap().user_vectors().values(), 12),
            &expected,
            &backend.to_string(),
        );
    }
}
