//! Which examples each step sees.

use crate::{Error, seed};

/// Examples are sorted by length within pools of this many batches: enough for a batch's lengths to be
/// similar, and few enough for its members to change from epoch to epoch.
const POOL_BATCHES: usize = 50;

/// Batches that can begin at any step, which is what makes resuming exact.
pub(crate) trait BatchSource<T> {
    /// Returns the examples of the step with this zero-based index.
    fn batch(&mut self, step: u64) -> Result<&[T], Error>;
}

/// Shuffled batches of examples of similar length. Each epoch has every example once.
#[derive(Debug, Clone)]
pub(crate) struct ByLength {
    lengths: Vec<usize>,
    batch_size: usize,
    seed: u64,
    /// The most recently requested epoch, with its batches.
    current: Option<(u64, Vec<Vec<usize>>)>,
}

impl ByLength {
    pub(crate) fn new(lengths: Vec<usize>, batch_size: usize, seed: u64) -> Self {
        Self {
            lengths,
            batch_size,
            seed,
            current: None,
        }
    }

    pub(crate) fn steps_per_epoch(&self) -> u64 {
        self.lengths.len().div_ceil(self.batch_size) as u64
    }

    fn epoch(&self, epoch: u64) -> Vec<Vec<usize>> {
        let mut examples: Vec<_> = (0..self.lengths.len()).collect();
        seed::shuffle(&mut examples, seed::derive(self.seed, "examples", &[epoch]));
        for pool in examples.chunks_mut(self.batch_size.saturating_mul(POOL_BATCHES)) {
            pool.sort_by_key(|&example| self.lengths[example]);
        }
        let mut batches: Vec<_> = examples
            .chunks(self.batch_size)
            .map(<[_]>::to_vec)
            .collect();
        seed::shuffle(&mut batches, seed::derive(self.seed, "batches", &[epoch]));
        batches
    }
}

impl BatchSource<usize> for ByLength {
    fn batch(&mut self, step: u64) -> Result<&[usize], Error> {
        let (epoch, index) = (step / self.steps_per_epoch(), step % self.steps_per_epoch());
        let current = self.current.take().filter(|(current, _)| *current == epoch);
        let current = current.unwrap_or_else(|| (epoch, self.epoch(epoch)));
        Ok(&self.current.insert(current).1[index as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_epoch_has_each_example_once_in_batches_of_like_length() {
        let lengths: Vec<_> = (0..403).map(|example| example * 37 % 403).collect();
        let mut batches = ByLength::new(lengths.clone(), 4, 1);
        let mut epoch = |epoch: u64| -> Vec<_> {
            (0..101)
                .map(|step| batches.batch(101 * epoch + step).unwrap().to_vec())
                .collect()
        };
        let (second, first) = (epoch(1), epoch(0));
        assert_ne!(first, second);
        assert_eq!(
            second,
            epoch(1),
            "a step does not depend on those asked for before it"
        );

        let mut seen = first.concat();
        seen.sort_unstable();
        assert_eq!(seen, (0..403).collect::<Vec<_>>());
        let spread: usize = first
            .iter()
            .map(|batch| lengths[batch[batch.len() - 1]] - lengths[batch[0]])
            .sum();
        assert!(
            spread / 101 < 15,
            "random batches would spread over about 240"
        );
    }
}
