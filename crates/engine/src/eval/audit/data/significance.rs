//! Tests of whether something holds more often than by chance.

/// Counts trials, and how they cluster by passage, since a passage's questions are not independent.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) trials: usize,
    pub(super) passages: usize,
    successes: f64,
    chances: f64,
    /// The sum over the passages of the square of their number of trials.
    squared_sizes: usize,
    /// The latest passage, and its number of trials.
    current: Option<(usize, usize)>,
}

impl Tally {
    /// Adds a trial. The trials of one passage must be added one after another.
    pub(super) fn add(&mut self, passage: usize, is_success: bool, chance: f64) {
        let earlier = self.current.filter(|&(latest, _)| latest == passage);
        let earlier = earlier.map_or(0, |(_, trials)| trials);
        self.current = Some((passage, earlier + 1));
        self.passages += usize::from(earlier == 0);
        self.squared_sizes += 2 * earlier + 1;
        self.trials += 1;
        self.successes += f64::from(is_success);
        self.chances += chance;
    }

    /// Returns the observed and the expected share of successes. A mean of the passages' own shares
    /// would be biased, because a wrong option's words recur in a passage's other questions.
    pub(super) fn shares(&self) -> (f64, f64) {
        let trials = self.trials.max(1) as f64;
        (self.successes / trials, self.chances / trials)
    }

    /// Returns the logarithm of a one-sided p-value, by the Chernoff-Hoeffding bound. Its sample size
    /// is Kish's effective number of passages.
    pub(super) fn log_p_value(&self) -> f64 {
        let (observed, expected) = self.shares();
        if observed <= expected {
            return 0.0;
        }
        let term = |p: f64, q: f64| if p > 0.0 { p * (p / q).ln() } else { 0.0 };
        let divergence = term(observed, expected) + term(1.0 - observed, 1.0 - expected);
        -divergence * (self.trials as f64).powi(2) / self.squared_sizes as f64
    }
}

/// Returns how many of these ascending p-values the Benjamini-Hochberg procedure accepts.
pub(super) fn discoveries(p_values: &[f64], false_discovery_rate: f64) -> usize {
    let passes = |&rank: &usize| {
        p_values[rank - 1] <= false_discovery_rate * rank as f64 / p_values.len() as f64
    };
    (1..=p_values.len()).rfind(passes).unwrap_or(0)
}
