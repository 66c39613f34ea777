//! When a user of the embedded shop buys each item. A niche is either seasonal, a series, or has staples.

use gnn_graph::Random;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Bought, DAY, OPEN_SECONDS};

const YEAR: f64 = 365.0 * DAY;
/// The chance that a staple is bought once more.
const LOYALTY: f64 = 0.85;

/// Moves one user's purchases in time, and adds repeats. The pairs and their ratings stay.
pub(super) fn follow_habits(purchases: &mut Vec<Bought>, niches: usize, random: &mut Random) {
    let drawn = std::mem::take(purchases);
    for &bought in &drawn {
        let (niche, rank) = (bought.item % niches, bought.item / niches);
        let noise: f64 = random.sample(StandardNormal);
        let at = |seconds: f64| Bought { seconds: seconds.rem_euclid(OPEN_SECONDS), ..bought };
        match niche % 3 {
            0 => {
                let peak = YEAR * (niche * 5 % niches) as f64 / niches as f64;
                purchases
                    .push(at(peak + YEAR * ((bought.seconds - peak) / YEAR).round() + 25.0 * DAY * noise));
            }
            1 => {
                let series = drawn.iter().filter(|other| other.item % niches == niche);
                let start = series.clone().next().map_or(0.0, |first| first.seconds);
                let earlier = series.filter(|other| other.item < bought.item).count();
                purchases.push(at(start + 12.0 * DAY * (earlier as f64 + 0.2 * noise)));
            }
            _ => {
                let (interval, mut seconds) = (7.0 * DAY * (2 + niche % 4) as f64, bought.seconds);
                purchases.push(bought);
                while rank < 2 && bought.rating >= 4 && random.random_bool(LOYALTY) {
                    seconds += interval * random.random_range(0.85..1.15);
                    purchases.extend((seconds < OPEN_SECONDS).then(|| at(seconds)));
                }
            }
        }
    }
}
