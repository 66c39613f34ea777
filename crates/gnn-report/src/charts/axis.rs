//! A range of numbers with round ticks.

/// About so many steps lie between an axis's ends.
const STEPS: f64 = 6.0;
/// Larger numbers could overflow in a difference.
const LARGEST: f64 = 1e300;

pub(super) fn is_drawable(value: f64) -> bool {
    value.abs() < LARGEST
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    low: f64,
    high: f64,
    step: f64,
}

impl Axis {
    /// From the tick at or below the least value to that at or above the greatest.
    pub fn around(values: impl Iterator<Item = f64>) -> Self {
        let Self { low, high, step } = Self::over(values, 0.0);
        Self { low: (low / step + 1e-9).floor() * step, high: (high / step - 1e-9).ceil() * step, step }
    }

    /// From the least value to the greatest, with ticks at least `least_step` apart.
    pub fn over(values: impl Iterator<Item = f64>, least_step: f64) -> Self {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (mut low, mut high) = values.filter(|&value| is_drawable(value)).fold((LARGEST, -LARGEST), widen);
        if low > high || (low.abs() < 1e-100 && high.abs() < 1e-100) {
            (low, high) = (0.0, 1.0);
        } else if high - low < 1e-6 * high.abs() {
            let margin = least_step.max(0.1 * high.abs());
            (low, high) = (low - margin, high + margin);
        }
        let rough = ((high - low) / STEPS).max(least_step);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= rough);
        Self { low, high, step: step.unwrap_or(10.0 * power) }
    }

    /// 0 at the low end and 1 at the high.
    pub fn share(self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Each tick's share and text.
    pub fn ticks(self) -> Vec<(f64, String)> {
        let decimals = (-self.step.log10() - 1e-9).ceil().max(0.0) as usize;
        let is_plain = decimals <= 5 && self.high.max(-self.low) < 1e7;
        let tick = |nth: i64| {
            let value = nth as f64 * self.step;
            (self.share(value), if is_plain { format!("{value:.decimals$}") } else { format!("{value:.1e}") })
        };
        ((self.low / self.step - 1e-9).ceil() as i64..=(self.high / self.step + 1e-9).floor() as i64)
            .map(tick)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(axis: Axis) -> Vec<String> {
        axis.ticks().into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_are_round_and_enclose_the_values() {
        assert_eq!(texts(Axis::around([0.0, 0.187].into_iter())), ["0.00", "0.05", "0.10", "0.15", "0.20"]);
        assert_eq!(texts(Axis::around([-3.0, 14.0, f64::NAN].into_iter())), ["-5", "0", "5", "10", "15"]);
        assert_eq!(texts(Axis::over([1.0, 3.0].into_iter(), 1.0)), ["1", "2", "3"]);
    }

    #[test]
    fn any_values_give_a_usable_axis() {
        let cases: [&[f64]; 7] =
            [&[], &[0.0], &[5.0], &[-5.0, -5.0], &[1e-310, 2e-310], &[-1e299, 1e299], &[1e15, 1e15 + 1.0]];
        for values in cases {
            let axis = Axis::around(values.iter().copied());
            assert!((2..=9).contains(&axis.ticks().len()), "{values:?}");
            assert!(values.iter().all(|&value| (0.0..=1.0).contains(&axis.share(value))), "{values:?}");
        }
    }
}
