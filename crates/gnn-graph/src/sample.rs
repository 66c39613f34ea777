use rand::{Rng, RngExt};

/// A uniform draw from `0..count` that avoids the sorted, distinct `taken`; `None` if nothing is left.
///
/// It takes logarithmic time however few values are free, where drawing until a free one turns up can hang.
pub fn draw_untaken(count: usize, taken: &[u32], random: &mut impl Rng) -> Option<u32> {
    let free = count.checked_sub(taken.len()).filter(|&free| free > 0)?;
    Some(nth_untaken(random.random_range(0..free as u32), taken))
}

/// Up to `amount` distinct uniform draws from `0..count` that avoid the sorted, distinct `taken`, in no
/// particular order. Fewer come back only if fewer are free.
pub fn draw_distinct_untaken(count: usize, taken: &[u32], amount: usize, random: &mut impl Rng) -> Vec<u32> {
    let free = count.saturating_sub(taken.len());
    let positions = rand::seq::index::sample(random, free, amount.min(free));
    positions.into_iter().map(|position| nth_untaken(position as u32, taken)).collect()
}

fn nth_untaken(position: u32, taken: &[u32]) -> u32 {
    // `taken[k] - k` values are free below `taken[k]`, and that number never falls.
    let (mut low, mut high) = (0, taken.len());
    while low < high {
        let middle = (low + high) / 2;
        if taken[middle] - middle as u32 <= position {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    position + low as u32
}
