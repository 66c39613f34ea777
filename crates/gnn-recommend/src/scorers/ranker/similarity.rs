//! How near a candidate is to each of the user's items. A user's one embedding cannot tell that.

use gnn_graph::Item;
use gnn_kernels::DotScorer;

use crate::Table;

pub(super) const FEATURES: usize = 4;
pub(super) const LONGEST_HISTORY: usize = 64;
/// Of the soft maximum.
const TEMPERATURE: f32 = 0.15;

/// At most [`LONGEST_HISTORY`] items, at even distances, stand for a history.
pub(super) fn thinned(history: &[u32]) -> impl ExactSizeIterator<Item = u32> {
    let count = history.len().min(LONGEST_HISTORY);
    (0..count).map(move |nth| history[nth * history.len() / count])
}

/// Of each candidate's inner products with the `history`: the largest, the mean of the largest three, the mean, and a soft maximum.
pub(super) fn features(
    embeddings: Option<&Table>,
    history: &[u32],
    candidates: &[Item],
) -> [Vec<f32>; FEATURES] {
    let mut features = [const { Vec::new() }; FEATURES];
    let Some(embeddings) = embeddings.filter(|table| table.width() > 0 && !history.is_empty()) else {
        return features.map(|_| vec![0.0; candidates.len()]);
    };
    let (count, own) = (thinned(history).len(), thinned(history).map(|item| embeddings.row(item as usize)));
    let table = embeddings.gathered(candidates.iter().map(|item| item.index()));
    DotScorer::new(own, embeddings.width()).scan(&table, &vec![0.0; candidates.len()], &mut |tile| {
        for products in tile.scores.chunks_exact_mut(tile.lanes).map(|lanes| &mut lanes[..count]) {
            let best = count.min(3);
            products.select_nth_unstable_by(best - 1, |one, other| other.total_cmp(one));
            let largest = products[..best].iter().copied().fold(f32::MIN, f32::max);
            let mean = |values: &[f32]| values.iter().sum::<f32>() / values.len() as f32;
            let powers = products.iter().map(|product| ((product - largest) / TEMPERATURE).exp());
            let soft = largest + TEMPERATURE * powers.sum::<f32>().ln();
            let values = [largest, mean(&products[..best]), mean(products), soft];
            features.iter_mut().zip(values).for_each(|(feature, value)| feature.push(value));
        }
    });
    features
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_have_their_worked_values() {
        let embeddings = Table::new([1.0, 0.0, 0.6, 0.8, 0.0, 1.0, -1.0, 0.0, 0.8, 0.6], 5, 2).unwrap();
        // The products of item 4 with the others are 0.8, 0.96, 0.6 and −0.8.
        let soft = TEMPERATURE
            * [0.8_f32, 0.96, 0.6, -0.8].map(|own| (own / TEMPERATURE).exp()).iter().sum::<f32>().ln();
        let found = features(Some(&embeddings), &[0, 1, 2, 3], &[Item(0), Item(4)]);
        for (found, wanted) in found.iter().zip([0.96, 2.36 / 3.0, 0.39, soft]) {
            assert!((found[1] - wanted).abs() < 1e-5, "{found:?} against {wanted}");
        }
        assert_eq!(features(Some(&embeddings), &[], &[Item(4)]), [[0.0]; FEATURES].map(Vec::from));
    }
}
