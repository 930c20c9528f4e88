//! One measured number with its interval.

use std::fmt;

use cvcqa_metrics::{PairedScores, mean_paired_gain, mean_with_interval};
use serde::{Deserialize, Serialize};

use crate::Error;

/// A percentage or point difference with its interval. It displays as `50.0 [45.1, 54.9]`, and takes `{:+}`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The value measured on the evaluated examples.
    pub value: f64,
    /// The lower end of the 95% interval, which resamples passages.
    pub low: f64,
    /// The upper end of the 95% interval.
    pub high: f64,
}

impl Estimate {
    /// Returns the mean of scores from 0 to 1, each given with the number of its passage.
    pub(crate) fn mean(scores: impl IntoIterator<Item = (f64, usize)>) -> Result<Self, Error> {
        let (scores, passages): (Vec<_>, Vec<_>) = scores.into_iter().unzip();
        Ok(Self::from_metric(mean_with_interval(&scores, &passages)?))
    }

    /// Returns the mean of the paired differences: each first score minus the second.
    pub(crate) fn difference(
        pairs: impl IntoIterator<Item = (f64, f64, usize)>,
    ) -> Result<Self, Error> {
        let (first, second, passages): (Vec<_>, Vec<_>, Vec<_>) = pairs.into_iter().collect();
        let paired = PairedScores::new(&first, &second, &passages);
        Ok(Self::from_metric(mean_paired_gain(&[paired])?))
    }

    /// Subtracts an estimate that comes from different examples. The resulting interval is conservative.
    pub(crate) fn minus(self, other: Self) -> Self {
        Self {
            value: self.value - other.value,
            low: self.low - other.high,
            high: self.high - other.low,
        }
    }

    pub(crate) fn from_metric(estimate: cvcqa_metrics::Estimate) -> Self {
        Self {
            value: estimate.value,
            low: estimate.low,
            high: estimate.high,
        }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { value, low, high } = self;
        if formatter.sign_plus() {
            write!(formatter, "{value:+.1} [{low:+.1}, {high:+.1}]")
        } else {
            write!(formatter, "{value:.1} [{low:.1}, {high:.1}]")
        }
    }
}
