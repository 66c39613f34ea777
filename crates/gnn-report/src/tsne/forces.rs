//! The gradient of KL(P ‖ Q): 4 Σⱼ (pᵢⱼ − wᵢⱼ / Z) wᵢⱼ (yᵢ − yⱼ), where wᵢⱼ = 1 / (1 + ‖yᵢ − yⱼ‖²) and Z is their sum.

use rayon::prelude::*;

use super::affinities::Affinities;

/// So many points feel the others side by side, which the compiler turns into vector instructions. Each sum keeps its order.
const LANES: usize = 16;

/// `exaggeration` multiplies P.
pub(super) fn gradient(affinities: &Affinities, places: &[[f32; 2]], exaggeration: f32) -> Vec<[f32; 2]> {
    let pushes: Vec<_> = places.par_chunks(LANES).with_min_len(8).map(|own| repulsion(own, places)).collect();
    let push = |point: usize| pushes[point / LANES].map(|sums| sums[point % LANES]);
    // Each point has met itself, with the weight 1.
    let total = (0..places.len()).map(|point| f64::from(push(point)[2]) - 1.0).sum::<f64>().max(1e-9) as f32;
    let of_point = |(point, neighbours): (usize, &Vec<(usize, f32)>)| {
        let mut pull = [0.0; 2];
        for &(other, affinity) in neighbours {
            let [x, y] = [0, 1].map(|axis| places[point][axis] - places[other][axis]);
            let strength = affinity / (1.0 + x * x + y * y);
            pull = [pull[0] + strength * x, pull[1] + strength * y];
        }
        [0, 1].map(|axis| 4.0 * (exaggeration * pull[axis] - push(point)[axis] / total))
    };
    affinities.0.par_iter().enumerate().with_min_len(128).map(of_point).collect()
}

/// For each of `own`, the sums over all places of w² Δx, of w² Δy and of w.
fn repulsion(own: &[[f32; 2]], places: &[[f32; 2]]) -> [[f32; LANES]; 3] {
    let [xs, ys]: [[f32; LANES]; 2] =
        [0, 1].map(|axis| std::array::from_fn(|lane| own.get(lane).map_or(0.0, |place| place[axis])));
    let [mut across, mut up, mut weights] = [[0.0; LANES]; 3];
    for other in places {
        for lane in 0..LANES {
            let (x, y) = (xs[lane] - other[0], ys[lane] - other[1]);
            let weight = 1.0 / (1.0 + x * x + y * y);
            across[lane] += weight * weight * x;
            up[lane] += weight * weight * y;
            weights[lane] += weight;
        }
    }
    [across, up, weights]
}
