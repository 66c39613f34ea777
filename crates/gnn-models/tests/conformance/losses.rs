//! The ranking losses.

use gnn_graph::Seed;
use gnn_kernels::{Contrast, Triples};
use gnn_models::ops;
use rand::RngExt;

use crate::cases::{WIDTHS, devices};
use crate::compare::{assert_close, check};
use crate::dense::{Dense, dot};

/// The loss and its gradient.
fn bpr(vectors: &Dense, triples: &[[u32; 3]]) -> (f64, Dense) {
    let (mut loss, mut gradient) = (0.0, Dense::zeros(vectors.rows(), vectors.width));
    for &[user, liked, other] in triples {
        let gap = dot(vectors.row(user), vectors.row(other)) - dot(vectors.row(user), vectors.row(liked));
        loss += gap.exp().ln_1p();
        let slope = 1.0 / (1.0 + (-gap).exp());
        for (item, slope) in [(other, slope), (liked, -slope)] {
            gradient.add_to_row(user, slope, vectors.row(item));
            gradient.add_to_row(item, slope, vectors.row(user));
        }
    }
    (loss / triples.len() as f64, gradient.times(1.0 / triples.len() as f64))
}

fn check_bpr(case: &str, vectors: &Dense, triples: &[[u32; 3]]) {
    check(
        case,
        vectors,
        |tensor| ops::bpr_loss(tensor, Triples::new(vectors.rows(), triples.to_vec())).unsqueeze(),
        |vectors| Dense::number(bpr(vectors, triples).0),
        |incoming| bpr(vectors, triples).1.times(incoming.values[0]),
    );
}

/// Triples over 60 rows, of which row 20 is in half of them and the last in none.
fn triples(count: usize) -> Vec<[u32; 3]> {
    let mut random = Seed::new(3).random();
    let draw = |at| {
        let liked = if at % 2 == 0 { 20 } else { random.random_range(20..59) };
        [random.random_range(0..20), liked, random.random_range(20..59)]
    };
    (0..count).map(draw).collect()
}

#[test]
fn bpr_at_every_width() {
    for width in WIDTHS {
        check_bpr("bpr", &Dense::random(60, width, "vectors"), &triples(301));
    }
}

#[test]
fn bpr_of_one_triple_and_of_many() {
    check_bpr("one triple", &Dense::random(3, 3, "vectors"), &[[0, 1, 2]]);
    check_bpr("many triples", &Dense::random(60, 4, "vectors"), &triples(9001));
}

#[test]
fn bpr_survives_gaps_whose_exponential_overflows() {
    let vectors = Dense { width: 1, values: vec![16.0, 8.0, -8.0] };
    check_bpr("large gaps", &vectors, &[[0, 1, 2], [0, 2, 1]]);
}

#[test]
fn an_unscaled_loss_has_the_same_gradient() {
    let (vectors, triples) = (Dense::random(60, 8, "vectors"), triples(50));
    for (backend, device) in devices() {
        let leaf = vectors.tensor(&device.autodiff()).require_grad();
        let gradients = ops::bpr_loss(leaf.clone(), Triples::new(60, triples.clone())).backward();
        let found = Dense::read(leaf.grad(&gradients).unwrap());
        assert_close(&found, &bpr(&vectors, &triples).1, &backend.to_string());
    }
}

/// Rows of the truth have one weighted label, several or none. Some logits are so large that their exponentials overflow.
#[test]
fn cross_entropy_at_every_width() {
    for (rows, width) in WIDTHS.map(|width| (70, width)).into_iter().chain([(1, 2), (5000, 3)]) {
        let (mut logits, mut truth) = (Dense::random(rows, width, "logits"), Dense::zeros(rows, width));
        logits.values.iter_mut().step_by(97).for_each(|logit| *logit *= 150.0);
        truth.values.iter_mut().step_by(7).for_each(|truth| *truth = 1.5);
        let reference = |logits: &Dense| {
            let (mut loss, mut gradient) = (0.0, truth.clone().times(-1.0));
            for row in 0..rows as u32 {
                let odds = Vec::from_iter(logits.row(row).iter().map(|logit| logit.exp()));
                let (sum, weight) = (odds.iter().sum::<f64>(), truth.row(row).iter().sum::<f64>());
                loss += weight * sum.ln() - dot(truth.row(row), logits.row(row));
                gradient.add_to_row(row, weight / sum, &odds);
            }
            (loss / rows as f64, gradient.times(1.0 / rows as f64))
        };
        check(
            "cross-entropy",
            &logits,
            |logits| ops::cross_entropy(logits.clone(), truth.tensor(&logits.device())).unsqueeze(),
            |logits| Dense::number(reference(logits).0),
            |incoming| reference(&logits).1.times(incoming.values[0]),
        );
    }
}

struct Softmax {
    rows: usize,
    users: usize,
    pairs: Vec<[u32; 2]>,
    group_size: usize,
    negatives: Vec<u32>,
    temperature: f32,
    /// For each user, or empty.
    sharpness: Vec<f32>,
}

impl Softmax {
    /// Users with one or two pairs each, an item that most of them like, and a last row that nothing uses.
    fn new(users: u32, group_size: usize, per_group: usize, temperature: f32) -> Self {
        let (mut random, items) = (Seed::new(4).random(), users..users + 40);
        let mut pairs = Vec::from_iter((0..users).map(|user| [user, random.random_range(items.clone())]));
        pairs.extend((0..users).filter(|user| user % 4 != 0).map(|user| [user, users]));
        let draws = (users as usize).div_ceil(group_size) * per_group;
        let negatives = (0..draws).map(|_| random.random_range(items.clone())).collect();
        Self {
            rows: items.end as usize + 1,
            users: users as usize,
            pairs,
            group_size,
            negatives,
            temperature,
            sharpness: Vec::new(),
        }
    }

    /// The loss and its gradient. A row of zeros has no direction: its cosines and its gradient are zero.
    fn reference(&self, vectors: &Dense) -> (f64, Dense) {
        let zeros = || Dense::zeros(self.rows, vectors.width);
        let inverse_length = |row| match dot(vectors.row(row), vectors.row(row)) {
            0.0 => 0.0,
            square => 1.0 / square.sqrt(),
        };
        let mut units = zeros();
        (0..self.rows as u32).for_each(|row| units.add_to_row(row, inverse_length(row), vectors.row(row)));

        let per_group = self.negatives.len() / self.users.div_ceil(self.group_size);
        let (mut loss, mut slopes) = (0.0, zeros());
        for &[user, liked] in &self.pairs {
            let temperature = f64::from(self.temperature / self.sharpness.get(user as usize).unwrap_or(&1.0));
            let logit = |item| dot(units.row(user), units.row(item)) / temperature;
            let negatives = &self.negatives[user as usize / self.group_size * per_group..][..per_group];
            let odds: Vec<f64> = negatives.iter().map(|&item| logit(item).exp()).collect();
            let total: f64 = odds.iter().sum();
            loss += total.ln() - logit(liked);
            let pushes = negatives.iter().zip(odds).map(|(&item, odds)| (item, odds / total));
            for (item, slope) in pushes.chain([(liked, -1.0)]) {
                slopes.add_to_row(user, slope / temperature, units.row(item));
                slopes.add_to_row(item, slope / temperature, units.row(user));
            }
        }

        let (share, mut gradient) = (1.0 / self.pairs.len() as f64, zeros());
        for row in 0..self.rows as u32 {
            let (scale, along) = (share * inverse_length(row), dot(slopes.row(row), units.row(row)));
            gradient.add_to_row(row, scale, slopes.row(row));
            gradient.add_to_row(row, -scale * along, units.row(row));
        }
        (share * loss, gradient)
    }

    fn batch(&self) -> Contrast {
        Contrast::new(self.rows, self.users, &self.pairs, self.group_size, self.negatives.clone())
            .sharpened(self.sharpness.clone())
    }

    fn check(&self, case: &str, width: usize) {
        let vectors = Dense::random(self.rows, width, "vectors");
        check(
            case,
            &vectors,
            |tensor| ops::softmax_loss(tensor, self.batch(), self.temperature).unsqueeze(),
            |vectors| Dense::number(self.reference(vectors).0),
            |incoming| self.reference(&vectors).1.times(incoming.values[0]),
        );
    }
}

#[test]
fn softmax_at_every_width() {
    for width in WIDTHS {
        Softmax::new(37, 16, 11, 0.2).check("three small groups", width);
    }
}

#[test]
fn softmax_with_groups_and_negatives_that_span_tiles() {
    Softmax::new(270, 128, 130, 0.2).check("whole tiles of users", 8);
    Softmax::new(150, 70, 64, 0.2).check("a whole tile of negatives", 17);
    Softmax::new(150, 70, 67, 0.2).check("wide rows, of which a GPU's tile holds few", 130);
}

#[test]
fn softmax_with_several_waves_of_groups() {
    Softmax::new(1101, 2, 3, 0.2).check("551 groups", 5);
}

#[test]
fn softmax_with_a_temperature_for_each_user() {
    let sharpness = (0..37).map(|user| 0.4 + user as f32 / 16.0).collect();
    Softmax { sharpness, ..Softmax::new(37, 16, 11, 0.2) }.check("sharpened", 9);
}

#[test]
fn softmax_of_one_pair_and_one_negative() {
    Softmax::new(1, 64, 1, 0.2).check("one pair", 3);
}

#[test]
fn softmax_survives_logits_whose_exponential_overflows() {
    Softmax::new(37, 16, 70, 0.005).check("cold, many negatives", 3);
    // With so few negatives, some user's largest logit is far below zero.
    Softmax::new(37, 16, 2, 0.005).check("cold, two negatives", 3);
}

#[test]
fn softmax_passes_over_rows_of_zeros() {
    let case = Softmax::new(37, 16, 11, 0.2);
    let mut vectors = Dense::random(case.rows, 8, "vectors");
    for row in [0, case.users, case.negatives[0] as usize] {
        vectors.values[row * 8..][..8].fill(0.0);
    }
    let (loss, gradient) = case.reference(&vectors);
    for (backend, device) in devices() {
        let leaf = vectors.tensor(&device.autodiff()).require_grad();
        let found = ops::softmax_loss(leaf.clone(), case.batch(), case.temperature);
        let gradients = found.backward();
        assert_close(&Dense::read(found.inner().unsqueeze()), &Dense::number(loss), &backend.to_string());
        assert_close(&Dense::read(leaf.grad(&gradients).unwrap()), &gradient, &backend.to_string());
    }
}
