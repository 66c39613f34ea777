//! t-SNE (van der Maaten and Hinton, 2008).

mod affinities;
mod forces;

use gnn_graph::{Dense, Error, Seed};
use rand::RngExt;

use self::affinities::Affinities;

/// The factor on the attraction, the momentum and the rounds of each phase. In the first, clusters form and pass each other.
const PHASES: [(f32, f32, usize); 2] = [(12.0, 0.5, 150), (1.0, 0.8, 350)];
/// The first places lie within this of the origin.
const START: f32 = 1e-4;

/// Gives vectors places in a plane where each keeps its nearest neighbours, by t-SNE (van der Maaten and Hinton, 2008).
///
/// It minimises KL(P ‖ Q), where pᵢⱼ falls as a Gaussian of the Euclidean distance, over each vector's 3 × perplexity nearest,
/// and qᵢⱼ ∝ 1 / (1 + ‖yᵢ − yⱼ‖²). The gradient is exact, so time grows with the square of the rows, and it suits a few
/// thousand. A seed gives the same bits at any thread count.
///
/// ```
/// let vectors = gnn_graph::Dense::new(vec![0.0, 0.1, 0.2, 0.3, 9.0, 9.1, 9.2, 9.3], 1)?;
/// assert_eq!(gnn_report::Tsne::new().run(&vectors)?.len(), 8);
/// # Ok::<(), gnn_graph::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Tsne {
    perplexity: f64,
    seed: Seed,
}

impl Default for Tsne {
    fn default() -> Self {
        Self { perplexity: 30.0, seed: Seed::new(1) }
    }
}

impl Tsne {
    /// With the defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The effective number of neighbours; 30 by default, and at most a third of the other rows.
    pub fn perplexity(self, perplexity: f64) -> Self {
        Self { perplexity, ..self }
    }

    /// The source of the first places.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// A place for each row. Fails for a perplexity below 1, or a number that is not finite.
    pub fn run(&self, vectors: &Dense) -> Result<Vec<[f32; 2]>, Error> {
        if self.perplexity.is_nan() || self.perplexity < 1.0 {
            return Err(Error::setting("perplexity", "must be at least 1"));
        } else if !vectors.values().iter().all(|value| value.is_finite()) {
            return Err(Error::Input("a vector has a number that is not finite".into()));
        }
        let count = vectors.rows();
        if count < 2 {
            return Ok(vec![[0.0; 2]; count]);
        }
        let affinities = Affinities::new(vectors, self.perplexity.min((count - 1) as f64 / 3.0).max(1.0));
        let mut random = self.seed.random();
        let mut places =
            Vec::from_iter((0..count).map(|_| [(); 2].map(|()| random.random_range(-START..START))));
        for (exaggeration, momentum, rounds) in PHASES {
            // A point's attraction is 4 × exaggeration / count times its distance, so a larger rate would overshoot.
            let rate = count as f32 / (4.0 * exaggeration);
            let mut motions = vec![(0.0f32, 1.0f32); 2 * count];
            for _ in 0..rounds {
                let gradient = forces::gradient(&affinities, &places, exaggeration);
                let coordinates = places.as_flattened_mut().iter_mut().zip(gradient.as_flattened());
                for ((place, slope), (speed, gain)) in coordinates.zip(&mut motions) {
                    *gain = if slope * *speed < 0.0 { *gain + 0.2 } else { (*gain * 0.8).max(0.01) };
                    *speed = momentum * *speed - rate * *gain * slope;
                    *place += *speed;
                }
                recentre(&mut places);
            }
        }
        Ok(places)
    }
}

/// Without clusters, the first phase draws all points into one, which would lose their order to rounding. So they keep
/// their mean at 0, and at least their first extent.
fn recentre(places: &mut [[f32; 2]]) {
    for axis in 0..2 {
        let mean = places.iter().map(|place| place[axis]).sum::<f32>() / places.len() as f32;
        let extent = places.iter().map(|place| (place[axis] - mean).abs()).fold(f32::MIN_POSITIVE, f32::max);
        places.iter_mut().for_each(|place| place[axis] = (place[axis] - mean) * (START / extent).max(1.0));
    }
}

#[cfg(test)]
mod tests;
