//! The results of one run's seeds, some of which may be missing.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::plan::{FIRST_SEED, Job};
use super::store::{JobStore, Outcome};

/// A run's results, in the order of the seeds. A run that no seed changes, such as BM25, has one result.
pub(super) struct Seeds(Vec<(PathBuf, Option<Outcome>)>);

impl Seeds {
    pub(super) fn read(jobs: &[Job], store: &JobStore) -> Result<Self> {
        let read = |job| Ok((store.result_file(job), store.outcome(job)?));
        jobs.iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub(super) fn done(&self) -> impl Iterator<Item = &Outcome> {
        self.0.iter().flat_map(|(_, outcome)| outcome)
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = u64> {
        let seeds = (FIRST_SEED..).zip(&self.0);
        seeds.filter_map(|(seed, (_, outcome))| outcome.is_none().then_some(seed))
    }

    /// Pairs results of the same seed. A run with only one result is paired with each of the other run's.
    pub(super) fn paired_with<'a>(&'a self, other: &'a Self) -> Vec<(&'a Outcome, &'a Outcome)> {
        let at = |seeds: &'a Self, place: usize| seeds.0[place % seeds.0.len()].1.as_ref();
        (0..self.0.len().max(other.0.len()))
            .filter_map(|place| at(self, place).zip(at(other, place)))
            .collect()
    }

    pub(super) fn check_same_data(runs: &[Self]) -> Result<()> {
        let mut done = (runs.iter().flat_map(|run| &run.0))
            .filter_map(|(path, outcome)| Some((path, &outcome.as_ref()?.data_checksum)));
        let Some((first, expected)) = done.next() else {
            return Ok(());
        };
        for (path, checksum) in done {
            ensure!(
                checksum == expected,
                "{} and {} were made from different copies of the data; delete the outdated one, and its run",
                first.display(),
                path.display()
            );
        }
        Ok(())
    }
}
