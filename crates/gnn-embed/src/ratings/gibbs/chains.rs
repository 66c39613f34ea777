//! Several Markov chains in the lanes of one register. They share every index and memory access, so four cost little more than one.

use std::ops::{Add, AddAssign, Div, Mul, Sub, SubAssign};

use gnn_graph::Random;
use rand::RngExt;
use rand_distr::{Gamma, StandardNormal};

pub(super) const CHAINS: usize = 4;
/// A precision's prior counts as one number with this square. libFM's 1 keeps unneeded factors from fading, and their noise
/// makes a larger model worse.
const PRIOR_SQUARES: f32 = 0.03;

/// One number of each chain.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
pub(super) struct Chains(pub [f32; CHAINS]);

macro_rules! lane_by_lane {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Chains {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // Written out, since `array::from_fn` is not always inlined, and is then several times slower.
                let (Self([a, b, c, d]), Self([e, f, g, h])) = (self, other);
                Self([a.$method(e), b.$method(f), c.$method(g), d.$method(h)])
            }
        }
    )*};
}
lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

impl AddAssign for Chains {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Chains {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Chains {
    pub const fn all(value: f32) -> Self {
        Self([value; CHAINS])
    }

    /// The mean over the chains.
    pub fn mean(self) -> f32 {
        self.0.iter().sum::<f32>() / CHAINS as f32
    }

    /// Added up in 64 bits.
    pub fn sum(values: impl Iterator<Item = Self>) -> Self {
        let add = |sums: [f64; CHAINS], next: Self| {
            std::array::from_fn(|chain| sums[chain] + f64::from(next.0[chain]))
        };
        Self(values.fold([0.0; CHAINS], add).map(|sum| sum as f32))
    }

    /// Normal with this precision, and the mean `pull` / `precision`.
    #[inline(always)]
    pub fn normal(pull: Self, precision: Self, random: &mut Random) -> Self {
        let mut noise = Self::default();
        noise.0.iter_mut().for_each(|own| *own = random.sample(StandardNormal));
        (pull + noise * Self(precision.0.map(f32::sqrt))) / precision
    }

    /// The precision of `count` normal numbers with this sum of squares, under a Gamma prior.
    pub fn precision(count: usize, squares: Self, random: &mut Random) -> Self {
        let gamma = Gamma::new((1 + count) as f64 / 2.0, 2.0).expect("both are positive");
        Self(squares.0.map(|squares| random.sample(gamma) as f32 / (PRIOR_SQUARES + squares)))
    }
}
