//! What the samplers learn from the whole model once an epoch.

use gnn_graph::{Pattern, Random, Seed, User};
use gnn_kernels::normalise_rows;
use gnn_recommend::{Filter, Recommender, Table, top_k};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::{Error, Weights};

/// The hard negatives that are kept for each user.
const KEPT: usize = 16;
/// Stands for them if a user has too few unseen items.
const NONE: u32 = u32::MAX >> 2;
/// Users whose lists are held at a time.
const LISTED: usize = 4096;
/// Adap-τ's 2β: how far a user's loss moves the temperature.
const SPREAD: f32 = 0.6;
const NAMES: [&str; 2] = ["outlook.sharpness", "outlook.hard"];

/// Each part is empty until it is needed.
#[derive(Default)]
pub(crate) struct SamplerState {
    /// What each user's temperature is divided by.
    pub sharpness: Vec<f32>,
    /// Each user's hard negatives.
    pub hard: Vec<u32>,
}

impl SamplerState {
    /// Adap-τ (Chen et al., 2023): a user whose items fit worse than others' gets a softer softmax. At the temperature 1 a
    /// user's loss is, but for a near constant, minus the mean cosine with those items.
    pub fn update_temperatures(&mut self, seen: &Pattern, vectors: &Table) {
        let (mut units, width) = (vectors.values().to_vec(), vectors.width());
        normalise_rows(&mut units, width);
        let row = |node: usize| &units[node * width..][..width];
        let fit = |user: usize| {
            let cosine = |&item: &u32| {
                row(user).iter().zip(row(seen.rows() + item as usize)).map(|(a, b)| a * b).sum::<f32>()
            };
            seen.row(user).iter().map(cosine).sum::<f32>() / seen.row(user).len().max(1) as f32
        };
        let fits: Vec<f32> = (0..seen.rows()).into_par_iter().map(fit).collect();
        let active = (0..seen.rows()).filter(|&user| !seen.row(user).is_empty()).count();
        let mean = (fits.iter().map(|&fit| f64::from(fit)).sum::<f64>() / active as f64) as f32;
        self.sharpness = fits.iter().map(|fit| (-lambert((mean - fit) / SPREAD)).exp()).collect();
    }

    /// Draws hard negatives from a band below the top of each user's unseen items, where most would be future positives:
    /// past the first hundredth of the items, but at most 100, to four times as far.
    pub fn mine_hard_negatives(
        &mut self,
        seen: &Pattern,
        ranker: &dyn Recommender,
        seed: Seed,
    ) -> Result<(), Error> {
        let (top, users) =
            ((seen.columns() / 100).clamp(1, 100), Vec::from_iter((0..seen.rows() as u32).map(User)));
        self.hard.clear();
        for users in users.chunks(LISTED) {
            for (user, list) in users.iter().zip(top_k(ranker, seen, users, 4 * top, &Filter::new())?) {
                let (band, random) =
                    (list.get(top..).unwrap_or_default(), &mut seed.at(user.0.into()).random());
                self.hard.extend((0..KEPT).map(|_| band.choose(random).map_or(NONE, |(item, _)| item.0)));
            }
        }
        Ok(())
    }

    /// An item that the user has not touched.
    pub(super) fn hard_negative(&self, seen: &Pattern, user: u32, random: &mut Random) -> Option<u32> {
        let &item = self.hard.chunks_exact(KEPT).nth(user as usize)?.choose(random)?;
        ((item as usize) < seen.columns() && !seen.contains(user, item)).then_some(item)
    }

    /// Empty if all temperatures are equal.
    pub(super) fn sharpness_of(&self, users: impl Iterator<Item = u32>) -> Vec<f32> {
        users.map_while(|user| self.sharpness.get(user as usize).copied()).collect()
    }

    /// Items are stored as the bits of numbers.
    pub fn export(&self) -> Result<Weights, Error> {
        let lists = [&self.sharpness[..], bytemuck::cast_slice(&self.hard)];
        let table =
            |(name, list): (&str, &[f32])| Ok((name.into(), Table::new(list.to_vec(), list.len(), 1)?));
        NAMES.into_iter().zip(lists).filter(|(_, list)| !list.is_empty()).map(table).collect()
    }

    pub fn import(tables: &Weights, users: usize) -> Self {
        let list = |name, len| {
            tables.get(name).map(Table::values).filter(|list| list.len() == len).unwrap_or_default()
        };
        Self {
            sharpness: list(NAMES[0], users).to_vec(),
            hard: bytemuck::cast_slice(list(NAMES[1], KEPT * users)).to_vec(),
        }
    }
}

/// The w from −1 on with w·eʷ = x, for x up to 60; −1 if there is none.
fn lambert(x: f32) -> f32 {
    let halve = |(low, high): (f32, f32), _| {
        let middle = low.midpoint(high);
        if middle * middle.exp() < x { (middle, high) } else { (low, middle) }
    };
    (0..24).fold((-1.0, 3.0), halve).0
}

#[cfg(test)]
mod tests {
    use gnn_recommend::DotProduct;

    use super::*;

    #[test]
    fn a_user_who_fits_worse_gets_a_higher_temperature() {
        let seen = Pattern::from_pairs((2, 1), [(0, 0), (1, 0)].into_iter()).unwrap();
        let mut sampler_state = SamplerState::default();
        sampler_state.update_temperatures(
            &seen,
            &Table::new([2.0, 0.0, -0.2, 0.96f32.sqrt(), 3.0, 0.0], 3, 2).unwrap(),
        );
        // The cosines are 1 and −0.2, so the arguments are ∓1, and W(1) is the omega constant.
        let expected = [std::f32::consts::E, 0.567_143];
        assert!(
            sampler_state
                .sharpness
                .iter()
                .zip(expected)
                .all(|(found, expected)| (found - expected).abs() < 1e-4)
        );
    }

    #[test]
    fn hard_negatives_come_from_below_the_top_of_the_unseen_items() {
        let seen = Pattern::from_pairs((1, 1000), (0..5).map(|item| (0, item))).unwrap();
        let [users, items] = [1, 1000].map(|rows| Table::new([], rows, 0).unwrap());
        let ranker = DotProduct::new(users, items, (0..1000).map(|item| -item as f32).collect()).unwrap();
        let mut sampler_state = SamplerState::default();
        sampler_state.mine_hard_negatives(&seen, &ranker, Seed::new(1)).unwrap();
        assert!(
            sampler_state.hard.len() == KEPT && sampler_state.hard.iter().all(|item| (15..45).contains(item))
        );
    }
}
