//! Tests of whether something holds more often than by chance.

/// Counts trials so that each passage has the same weight, since its questions are not independent.
#[derive(Debug, Default)]
pub(super) struct Tally {
    pub(super) trials: usize,
    pub(super) passages: usize,
    /// The sums over earlier passages of their mean success and of their mean chance.
    earlier: (f64, f64),
    current: Option<PassageTally>,
}

#[derive(Debug, Default)]
struct PassageTally {
    passage: usize,
    trials: f64,
    successes: f64,
    chances: f64,
}

impl Tally {
    /// Adds a trial. The trials of one passage must be added consecutively.
    pub(super) fn add(&mut self, passage: usize, is_success: bool, chance: f64) {
        if self
            .current
            .as_ref()
            .is_none_or(|current| current.passage != passage)
        {
            self.earlier = self.sums();
            self.passages += 1;
            self.current = None;
        }
        let current = self.current.get_or_insert(PassageTally {
            passage,
            ..PassageTally::default()
        });
        current.trials += 1.0;
        current.successes += f64::from(is_success);
        current.chances += chance;
        self.trials += 1;
    }

    /// Returns the observed and the expected share of successes.
    pub(super) fn shares(&self) -> (f64, f64) {
        let (successes, chances) = self.sums();
        let passages = self.passages.max(1) as f64;
        (successes / passages, chances / passages)
    }

    /// Returns the logarithm of a one-sided p-value, by the Chernoff-Hoeffding bound. The bound holds
    /// for any independent values from 0 to 1, so it needs neither many passages nor equal chances.
    pub(super) fn log_p_value(&self) -> f64 {
        let (observed, expected) = self.shares();
        if observed <= expected {
            return 0.0;
        }
        let term = |p: f64, q: f64| if p > 0.0 { p * (p / q).ln() } else { 0.0 };
        let divergence = term(observed, expected) + term(1.0 - observed, 1.0 - expected);
        -divergence * self.passages as f64
    }

    fn sums(&self) -> (f64, f64) {
        let (successes, chances) = self.earlier;
        self.current.as_ref().map_or(self.earlier, |current| {
            (
                successes + current.successes / current.trials,
                chances + current.chances / current.trials,
            )
        })
    }
}

/// Returns how many of these ascending p-values the Benjamini-Hochberg procedure accepts.
pub(super) fn discoveries(p_values: &[f64], false_discovery_rate: f64) -> usize {
    let passes = |&rank: &usize| {
        p_values[rank - 1] <= false_discovery_rate * rank as f64 / p_values.len() as f64
    };
    (1..=p_values.len()).rfind(passes).unwrap_or(0)
}
