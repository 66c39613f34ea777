use rand::{Rng, SeedableRng};
use rand_xoshiro::{SplitMix64, Xoshiro256PlusPlus};

/// The generator behind every random choice. Its stream is the same on every platform.
pub type Random = Xoshiro256PlusPlus;

/// A position in a tree of independent random streams.
///
/// Randomness that is a function of the seed and a position (purpose, epoch, batch) does not depend on
/// which thread asks or on what was drawn before, so results repeat at any thread count and after a resume.
///
/// ```
/// use gnn_graph::Seed;
/// use rand::RngExt;
///
/// let draw = |epoch| Seed::new(7).named("negatives").at(epoch).random().random::<u64>();
/// assert_eq!(draw(3), draw(3));
/// assert_ne!(draw(3), draw(4));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Seed(u64);

impl Seed {
    /// The root of the tree.
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The number from which [`new`](Self::new) makes this seed.
    pub fn value(self) -> u64 {
        self.0
    }

    /// The child at a numbered position.
    #[must_use]
    pub fn at(self, position: u64) -> Self {
        let mix = |state| SplitMix64::seed_from_u64(state).next_u64();
        Self(mix(mix(self.0) ^ position))
    }

    /// The child for a named purpose.
    #[must_use]
    pub fn named(self, purpose: &str) -> Self {
        purpose.bytes().fold(self, |seed, byte| seed.at(byte.into()))
    }

    /// A generator at the start of this position's stream.
    pub fn random(self) -> Random {
        Random::seed_from_u64(self.0)
    }
}
