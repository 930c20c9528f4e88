//! The data sets that are known by name.

mod entries;
mod releases;
mod split_files;

use cvcqa_data::{Split, Task};

use crate::sample::Sample;
use entries::ENTRIES;
pub(crate) use releases::{Packaging, Release, RemoteFile};
pub(crate) use split_files::{Provider, SplitFiles};

/// Lists the data sets that can be opened by name.
pub fn catalogue() -> &'static [Entry] {
    ENTRIES
}

/// Looks up a data set by its name.
pub fn find(name: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name)
}

/// A data set that is known by name.
#[derive(Debug)]
pub struct Entry {
    name: &'static str,
    description: &'static str,
    task: Task,
    terms: Terms,
    /// The number of questions in each split, in the order of [`Split::ALL`].
    sizes: [usize; 3],
    pub(crate) source: Source,
}

impl Entry {
    /// The name by which the data set is opened.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// A one-line description of the data set.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// The task of its examples.
    pub fn task(&self) -> Task {
        self.task
    }

    /// A summary of its publisher's terms.
    pub fn licence(&self) -> &'static str {
        self.terms.licence
    }

    /// The authors to cite.
    pub fn credit(&self) -> &'static str {
        self.terms.credit
    }

    /// Whether it is generated when it is opened, and so has no files.
    pub fn is_generated(&self) -> bool {
        matches!(self.source, Source::Generated(_))
    }

    /// Whether the user must download its files manually.
    pub fn is_by_hand(&self) -> bool {
        matches!(self.source, Source::SplitFiles(set) if matches!(set.provider, Provider::Manual(_)))
    }

    /// The number of questions in a complete copy of a split; 0 if the set has no such split.
    pub fn published_size(&self, split: Split) -> usize {
        self.sizes[split as usize]
    }

    /// The catalogue names of the published adversarial test sets for this data set.
    pub fn published_attacks(&self) -> &'static [&'static str] {
        let mut attacked = entries::PUBLISHED_ATTACKS.iter();
        let found = attacked.find(|(name, _)| *name == self.name);
        found.map_or(&[], |(_, attacks)| attacks)
    }

    /// The catalogue names of the out-of-distribution test sets for this data set.
    pub fn distribution_shifts(&self) -> &'static [&'static str] {
        let found = entries::SHIFTS.iter().find(|(name, _)| *name == self.name);
        found.map_or(&[], |(_, shifts)| shifts)
    }

    #[cfg(test)]
    pub(crate) const fn for_test(name: &'static str, source: Source) -> Self {
        Self {
            name,
            description: "",
            task: Task::Choice,
            terms: entries::SAMPLE_TERMS,
            sizes: [0; 3],
            source,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Source {
    Generated(Sample),
    /// The files of `release` whose name, or whose folder's name, starts with `part`.
    Published {
        release: &'static Release,
        part: &'static str,
    },
    SplitFiles(&'static SplitFiles),
}

#[derive(Debug)]
struct Terms {
    licence: &'static str,
    credit: &'static str,
}
