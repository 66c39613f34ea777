/// A mean lies within this many standard errors of the truth 19 times in 20.
pub const STANDARD_ERRORS: f64 = 1.96;

/// The mean, and half the width of its 95% confidence interval by the normal approximation; that is 0 for a single value.
///
/// ```
/// // The sample variance is 1/3.
/// let (mean, interval) = gnn_eval::mean_and_interval(&[0.0, 0.0, 1.0, 1.0]);
/// assert!(mean == 0.5 && (interval - 1.96 / 12f64.sqrt()).abs() < 1e-12);
/// ```
pub fn mean_and_interval(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    (mean, STANDARD_ERRORS * (variance / count).sqrt())
}
