//! Stratified splits of labelled nodes or graphs.

use std::borrow::Cow;

use gnn_data::{Part, Shares};
use gnn_graph::{Pattern, Seed, Targets};
use rand::seq::SliceRandom;

use super::goal::Truth;
use crate::Error;

/// Fewer would choose an epoch by chance, and are of more use in training.
const FEWEST_VALIDATED: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Split {
    pub train: Vec<u32>,
    pub valid: Vec<u32>,
    pub test: Vec<u32>,
}

/// The rows that have a label.
pub(crate) fn labelled(labels: &Pattern) -> Vec<u32> {
    (0..labels.rows() as u32).filter(|&row| !labels.row(row as usize).is_empty()).collect()
}

/// What splits are stratified by: the labels, or up to ten ranges of a regression's numbers.
pub(super) fn strata<'a>(truth: &Truth<'a>) -> Result<Cow<'a, Pattern>, Error> {
    if truth.targets != Targets::Numeric {
        return Ok(Cow::Borrowed(truth.labels));
    }
    let mut members = labelled(truth.labels);
    members.sort_by(|&one, &other| truth.number(one).total_cmp(&truth.number(other)));
    let ranges = (members.len() / 20).clamp(1, 10);
    let pairs =
        members.iter().enumerate().map(|(at, &member)| (member, (at * ranges / members.len()) as u32));
    Ok(Cow::Owned(Pattern::from_pairs((truth.labels.rows(), ranges), pairs)?))
}

/// The members with their rarest label, in order of that label and otherwise at random.
fn by_label(labels: &Pattern, members: &[u32], seed: Seed) -> Vec<(u32, u32)> {
    let uses = labels.column_counts();
    let rarest =
        |member: u32| labels.row(member as usize).iter().copied().min_by_key(|&label| uses[label as usize]);
    let mut members = Vec::from_iter(members.iter().filter_map(|&member| Some((rarest(member)?, member))));
    members.shuffle(&mut seed.random());
    members.sort_by_key(|&(label, _)| label);
    members
}

impl Split {
    pub fn given(parts: &[Option<Part>]) -> Self {
        let of = |part| {
            (0..).zip(parts).filter(|(_, its)| **its == Some(part)).map(|(member, _)| member).collect()
        };
        Self { train: of(Part::Train), valid: of(Part::Valid), test: of(Part::Test) }
    }

    /// Nothing is held out.
    pub fn for_refit(members: &[u32]) -> Self {
        Self { train: members.to_vec(), ..Self::default() }
    }

    /// Each member goes to the part that is furthest behind its share, but the first of each label trains.
    pub fn by_shares(labels: &Pattern, members: &[u32], shares: Shares, seed: Seed) -> Self {
        let (shares, mut parts) =
            ([shares.train(), shares.valid(), shares.test()], [const { Vec::new() }; 3]);
        let mut last_label = None;
        for (dealt, (label, member)) in (1..).zip(by_label(labels, members, seed)) {
            let behind = |part: usize| shares[part] * f64::from(dealt) - parts[part].len() as f64;
            let neediest =
                (1..3).fold(
                    0,
                    |best, part| if shares[part] > 0.0 && behind(part) > behind(best) { part } else { best },
                );
            parts[if last_label.replace(label) == Some(label) { neediest } else { 0 }].push(member);
        }
        let [mut train, mut valid, test] = parts;
        if valid.len() < FEWEST_VALIDATED {
            train.append(&mut valid);
        }
        Self { train, valid, test }
    }

    /// Tests on one fold. The epoch is chosen on a share of the other folds.
    pub fn fold(
        labels: &Pattern,
        members: &[u32],
        (fold, folds): (usize, usize),
        validated: f64,
        seed: Seed,
    ) -> Self {
        let (mut test, mut rest) = (Vec::new(), Vec::new());
        for (at, (_, member)) in by_label(labels, members, seed).into_iter().enumerate() {
            if at % folds == fold { &mut test } else { &mut rest }.push(member);
        }
        let shares = Shares::new(1.0 - validated, validated, 0.0).expect("the share is below 1");
        Self { test, ..Self::by_shares(labels, &rest, shares, seed.at(fold as u64)) }
    }

    /// If it has no examples for validation, a fifth of those for training become such.
    pub fn with_validation(self, labels: &Pattern, seed: Seed) -> Self {
        if !self.valid.is_empty() {
            return self;
        }
        let shares = Shares::new(0.8, 0.2, 0.0).expect("these are shares");
        Self { test: self.test, ..Self::by_shares(labels, &self.train, shares, seed) }
    }

    pub fn sizes(&self) -> [usize; 3] {
        [&self.train, &self.valid, &self.test].map(Vec::len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 60 of label 0, 30 of label 1, 10 of label 2, and one of label 3.
    fn labels() -> Pattern {
        let label = |member| [60, 90, 100].iter().filter(|&&start| member >= start).count() as u32;
        Pattern::from_pairs((105, 4), (0..101).map(|member| (member, label(member)))).unwrap()
    }

    fn counts(labels: &Pattern, members: &[u32]) -> Vec<u32> {
        labels.select_rows(members).unwrap().column_counts()
    }

    #[test]
    fn shares_hold_for_each_label_and_every_label_trains() {
        let labels = labels();
        let split = Split::by_shares(&labels, &labelled(&labels), "60,20,20".parse().unwrap(), Seed::new(1));
        assert_eq!(counts(&labels, &split.train), [36, 18, 6, 1]);
        assert_eq!([counts(&labels, &split.valid), counts(&labels, &split.test)], [[12, 6, 2, 0]; 2]);
    }

    #[test]
    fn folds_test_each_member_once_and_validate_inside_the_rest() {
        let (labels, mut tested) = (labels(), Vec::new());
        for fold in 0..10 {
            let split = Split::fold(&labels, &labelled(&labels), (fold, 10), 0.1, Seed::new(2));
            assert_eq!((&counts(&labels, &split.test)[..3], split.valid.len()), (&[6, 3, 1][..], 9));
            let mut all = [split.train, split.valid, split.test.clone()].concat();
            all.sort_unstable();
            assert_eq!(all, labelled(&labels));
            tested.extend(split.test);
        }
        tested.sort_unstable();
        assert_eq!(tested, labelled(&labels));
    }
}
