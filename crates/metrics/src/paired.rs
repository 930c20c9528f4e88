use crate::error::check_scores;
use crate::tally::{Passages, Tally};
use crate::{Error, Estimate, bootstrap};

/// Two models' scores on the same examples of one set, for [`mean_paired_gain`].
#[derive(Clone, Copy, Debug)]
pub struct PairedScores<'a> {
    model: &'a [f64],
    baseline: &'a [f64],
    groups: &'a [usize],
}

impl<'a> PairedScores<'a> {
    /// Pairs scores in `0..=1` by position. `groups` gives each example's passage; a passage must
    /// have the same number in every set that is compared at once.
    pub fn new(model: &'a [f64], baseline: &'a [f64], groups: &'a [usize]) -> Self {
        Self {
            model,
            baseline,
            groups,
        }
    }

    fn tally_differences(&self, passages: &Passages) -> Result<Tally, Error> {
        check_scores(self.model, self.groups)?;
        check_scores(self.baseline, self.groups)?;
        let pairs = self.model.iter().zip(self.baseline);
        let differences = pairs.map(|(model, baseline)| model - baseline);
        Ok(Tally::new(differences, self.groups, passages))
    }
}

/// Returns the model's gain over the baseline in percentage points, with a 95% interval.
///
/// The gain is the mean over sets of each set's mean difference, so sets weigh the same whatever
/// their size. Over attacked sets this is the CVC paper's average gain (A.G.); over one set it is
/// the ordinary paired difference.
///
/// Attacked sets are made from the same passages and so are not independent evidence: each resample
/// draws its passages once, for all sets. A set with few passages, or whose passages all agree, widens
/// the interval in the way that [`mean_with_interval`](crate::mean_with_interval) describes.
///
/// # Errors
///
/// Fails if there are no sets, a set's slices are empty or differ in length, or a score is not in
/// `0..=1`.
pub fn mean_paired_gain(sets: &[PairedScores<'_>]) -> Result<Estimate, Error> {
    if sets.is_empty() {
        return Err(Error::Empty);
    }
    let passages = Passages::new(sets.iter().flat_map(|set| set.groups).copied());
    let tallies = sets
        .iter()
        .map(|set| set.tally_differences(&passages))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(bootstrap::mean_over_sets(&tallies, &passages, -1.0..=1.0))
}
