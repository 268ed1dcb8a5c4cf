//! Sampling error: how much two profiles of the same work can differ by chance.
//!
//! Samples fall at random, so a figure of `n` samples has a standard error of `sqrt(n)` of them.

use crate::profile::{Profile, Sample};

/// The standard errors within which a difference is put down to chance. One unchanged row in 370 exceeds three.
const STANDARD_ERRORS: f64 = 3.0;

/// About how much one sample adds to a metric, which is given by its index. It is zero if the metric is exact.
pub(super) fn sample_weight(profile: &Profile, metric: usize) -> f64 {
    let Some((period, sampled)) = profile.period.as_ref().filter(|(period, _)| *period > 1) else { return 0.0 };
    let (metrics, period) = (profile.metrics(), *period as f64);
    let ratio = |a: usize, b: usize| profile.total(a) as f64 / profile.total(b).max(1) as f64;
    if metrics[metric].name == "samples" {
        1.0
    } else if metrics[metric].unit == sampled.unit {
        // A coarse timer delivers fewer and heavier samples than were asked for.
        profile.metric_named("samples").map_or(period, |samples| ratio(metric, samples).max(period))
    } else if metrics.get(metric + 1).is_some_and(|next| next.unit == sampled.unit) {
        // A count of objects is followed by their bytes, which are what is sampled. So a small object's sample stands
        // for many, and it is those that make the count uncertain.
        let variance = |sample: Sample<'_>| {
            let [objects, bytes] = [metric, metric + 1].map(|index| sample.values[index] as f64);
            objects * objects * period / bytes.max(1.0)
        };
        (profile.samples().map(variance).sum::<f64>() / profile.total(metric).max(1) as f64).max(1.0)
    } else {
        0.0
    }
}

/// The largest difference between two `figures` that chance explains, given the weight of a sample in each.
pub(super) fn noise(figures: [i64; 2], weights: [f64; 2]) -> i64 {
    let variance: f64 = figures.iter().zip(weights).map(|(figure, weight)| figure.abs() as f64 * weight).sum();
    (STANDARD_ERRORS * variance.sqrt()) as i64
}
