use crate::error::check_scores;
use crate::tally::{Passages, Tally};
use crate::{Error, Estimate, bootstrap};

/// Returns the mean of `scores` as a percentage, with a 95% interval.
///
/// Each score lies in `0..=1`. `groups` gives each example's passage, under any numbering.
///
/// With 40 passages or more, the interval is the percentile bootstrap over passages, with 2,000
/// resamples. When every passage has the same mean, all resamples agree and the bootstrap would claim
/// certainty. The interval then allows for the share of passages that could differ and yet have been
/// missed: Wilson's bound for none seen in `n`, which is `z² / (n + z²)`.
///
/// With fewer passages that bootstrap is too narrow, so the interval is Gaffke's: a Bayesian bootstrap
/// with one more passage, as bad or as good as is possible. For one right or wrong answer a passage,
/// that is the Clopper-Pearson interval.
///
/// # Errors
///
/// Fails if the slices are empty or differ in length, or a score is outside `0..=1`.
pub fn mean_with_interval(scores: &[f64], groups: &[usize]) -> Result<Estimate, Error> {
    check_scores(scores, groups)?;
    let passages = Passages::new(groups.iter().copied());
    let tally = Tally::new(scores.iter().copied(), groups, &passages);
    Ok(bootstrap::mean_over_sets(&[tally], &passages, 0.0..=1.0))
}
