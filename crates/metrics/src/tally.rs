//! Sums by passage, so that a resample costs one step for each passage and not for each example.

/// Means closer than this differ only by rounding.
pub(crate) const ROUNDING: f64 = 1e-10;

/// The distinct passage numbers, sorted so that the order of examples does not change the draws.
pub(crate) struct Passages(Vec<usize>);

impl Passages {
    pub(crate) fn new(numbers: impl Iterator<Item = usize>) -> Self {
        let mut numbers: Vec<usize> = numbers.collect();
        numbers.sort_unstable();
        numbers.dedup();
        Self(numbers)
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    fn position(&self, number: usize) -> usize {
        self.0.partition_point(|&other| other < number)
    }
}

/// One set's values, summed for each of the [`Passages`]. The set must not be empty.
pub(crate) struct Tally {
    by_passage: Vec<Total>,
    mean: f64,
}

impl Tally {
    pub(crate) fn new(
        values: impl Iterator<Item = f64>,
        groups: &[usize],
        passages: &Passages,
    ) -> Self {
        let mut by_passage = vec![Total::default(); passages.count()];
        for (value, &group) in values.zip(groups) {
            let total = &mut by_passage[passages.position(group)];
            total.sum += value;
            total.examples += 1;
        }
        let mean = by_passage.iter().map(|total| total.sum).sum::<f64>() / groups.len() as f64;
        Self { by_passage, mean }
    }

    pub(crate) fn mean(&self) -> f64 {
        self.mean
    }

    /// Returns the mean over the passages at these positions, or `None` if the set has none of them.
    pub(crate) fn mean_of(&self, positions: &[usize]) -> Option<f64> {
        let mut drawn = Total::default();
        for &position in positions {
            drawn.sum += self.by_passage[position].sum;
            drawn.examples += self.by_passage[position].examples;
        }
        drawn.mean()
    }

    /// Returns the mean with a weight for each passage, and for one more of the usual size and this
    /// value.
    pub(crate) fn weighted_mean(&self, weights: &[f64], (extra_weight, extra): (f64, f64)) -> f64 {
        let (mut sum, mut weighted, mut examples) = (0.0, 0.0, 0);
        for (total, weight) in self.by_passage.iter().zip(weights) {
            sum += weight * total.sum;
            weighted += weight * total.examples as f64;
            examples += total.examples;
        }
        let extra_weight = extra_weight * examples as f64 / self.passage_count() as f64;
        (sum + extra_weight * extra) / (weighted + extra_weight)
    }

    /// Returns how many passages have examples in this set.
    pub(crate) fn passage_count(&self) -> usize {
        self.passage_means().count()
    }

    pub(crate) fn passages_agree(&self) -> bool {
        self.passage_means()
            .all(|mean| (mean - self.mean).abs() < ROUNDING)
    }

    fn passage_means(&self) -> impl Iterator<Item = f64> {
        self.by_passage.iter().filter_map(Total::mean)
    }
}

#[derive(Clone, Copy, Default)]
struct Total {
    sum: f64,
    examples: usize,
}

impl Total {
    fn mean(&self) -> Option<f64> {
        (self.examples > 0).then(|| self.sum / self.examples as f64)
    }
}
