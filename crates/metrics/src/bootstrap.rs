//! Bootstrap intervals that resample passages: the percentile bootstrap, or for few passages a Bayesian
//! bootstrap that allows for what they may have missed.

use std::ops::RangeInclusive;

use rand::distr::Open01;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Estimate;
use crate::tally::{Passages, ROUNDING, Tally};

const RESAMPLES: usize = 2_000;
const SEED: u64 = 0;
/// With fewer passages in a set, the percentile bootstrap is too narrow.
const MANY_PASSAGES: usize = 40;
/// The probability left outside each end of a 95% interval.
const TAIL: f64 = 0.025;
/// The standard normal quantile at `1 - TAIL`.
const Z: f64 = 1.959_963_984_540_054;

/// Estimates the mean of the sets' means. `possible` is the range of one example's value.
pub(crate) fn mean_over_sets(
    sets: &[Tally],
    passages: &Passages,
    possible: RangeInclusive<f64>,
) -> Estimate {
    let (least, most) = possible.into_inner();
    let set_count = sets.len() as f64;
    let value = sets.iter().map(Tally::mean).sum::<f64>() / set_count;

    let (low, high) = if sets.iter().any(|set| set.passage_count() < MANY_PASSAGES) {
        gaffke_interval(sets, passages, [least, most])
    } else {
        percentile_interval(sets, passages, [least, most])
    };
    Estimate {
        value: 100.0 * value,
        low: 100.0 * low.max(least).min(value),
        high: 100.0 * high.min(most).max(value),
    }
}

fn percentile_interval(sets: &[Tally], passages: &Passages, [least, most]: [f64; 2]) -> (f64, f64) {
    let resampled = sorted_resampled_means(sets, passages);
    let mut low = quantile(&resampled, TAIL);
    let mut high = quantile(&resampled, 1.0 - TAIL);

    // Resampling sees no uncertainty in a set whose passages agree, nor in sets that cancel out.
    let collapsed = high - low < ROUNDING;
    for set in sets.iter().filter(|set| collapsed || set.passages_agree()) {
        let share = unseen_share(set.passage_count()) / sets.len() as f64;
        low -= share * (set.mean() - least);
        high += share * (most - set.mean());
    }
    (low, high)
}

/// Gaffke's bound (2005). The passages get random weights, and so does one more passage, which has
/// the least possible value for the lower end and the greatest for the upper.
fn gaffke_interval(sets: &[Tally], passages: &Passages, extremes: [f64; 2]) -> (f64, f64) {
    let mut rng = ChaCha8Rng::seed_from_u64(SEED);
    let mut exponential = || -rng.sample::<f64, _>(Open01).ln();
    let mut weights = vec![0.0; passages.count()];
    let mut ends = [Vec::new(), Vec::new()];
    for _ in 0..RESAMPLES {
        weights.fill_with(&mut exponential);
        let extra_weight = exponential();
        for (means, extreme) in ends.iter_mut().zip(extremes) {
            let set_means = sets
                .iter()
                .map(|set| set.weighted_mean(&weights, (extra_weight, extreme)));
            means.push(set_means.sum::<f64>() / sets.len() as f64);
        }
    }
    for means in &mut ends {
        means.sort_unstable_by(f64::total_cmp);
    }
    (quantile(&ends[0], TAIL), quantile(&ends[1], 1.0 - TAIL))
}

fn sorted_resampled_means(sets: &[Tally], passages: &Passages) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(SEED);
    let mut drawn = vec![0; passages.count()];
    let mut means: Vec<f64> = (0..RESAMPLES)
        .map(|_| {
            drawn.fill_with(|| rng.random_range(0..passages.count()));
            // A tiny set that the draw missed keeps its mean: leaving it out would reweight the rest.
            let set_means = sets
                .iter()
                .map(|set| set.mean_of(&drawn).unwrap_or(set.mean()));
            set_means.sum::<f64>() / sets.len() as f64
        })
        .collect();
    means.sort_unstable_by(f64::total_cmp);
    means
}

/// Interpolates between neighbours, as NumPy and R do by default.
fn quantile(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted.len() - 1) as f64;
    let below = sorted[position.floor() as usize];
    let above = sorted[position.ceil() as usize];
    below + position.fract() * (above - below)
}

/// Wilson's upper bound on the share of a kind of passage that never turned up among `seen`.
fn unseen_share(seen: usize) -> f64 {
    Z * Z / (seen as f64 + Z * Z)
}
