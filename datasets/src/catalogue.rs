//! The data sets that are known by name.

mod by_hand;
mod entries;
mod releases;

use cvcqa_data::{Split, Task};

use crate::sample::Sample;
pub(crate) use by_hand::ByHand;
use entries::ENTRIES;
pub(crate) use releases::{Packaging, Release, RemoteFile};

/// Every data set that is known by name.
pub fn catalogue() -> &'static [Entry] {
    ENTRIES
}

/// The data set with this name.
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
    /// Questions in the order of [`Split::ALL`].
    sizes: [usize; 3],
    pub(crate) source: Source,
}

impl Entry {
    /// The name that opens it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it holds, in one line.
    pub fn description(&self) -> &'static str {
        self.description
    }

    /// The kind of its questions.
    pub fn task(&self) -> Task {
        self.task
    }

    /// A summary of its publisher's terms.
    pub fn licence(&self) -> &'static str {
        self.terms.licence
    }

    /// Who made it.
    pub fn credit(&self) -> &'static str {
        self.terms.credit
    }

    /// Whether it is made on the spot, with no files.
    pub fn is_generated(&self) -> bool {
        matches!(self.source, Source::Generated(_))
    }

    /// Whether its files cannot be downloaded, so that the user must put them in place.
    pub fn is_by_hand(&self) -> bool {
        matches!(self.source, Source::ByHand(_))
    }

    /// The number of questions in a complete copy of a split; 0 if the set has no such split.
    pub fn published_size(&self, split: Split) -> usize {
        self.sizes[split as usize]
    }

    /// The names of the sets in the catalogue that are published attacks on this one.
    pub fn published_attacks(&self) -> &'static [&'static str] {
        let mut attacked = entries::PUBLISHED_ATTACKS.iter();
        let found = attacked.find(|(name, _)| *name == self.name);
        found.map_or(&[], |(_, attacks)| attacks)
    }

    /// The names of the sets in the catalogue that test a model of this one on new passages.
    pub fn distribution_shifts(&self) -> &'static [&'static str] {
        let found = entries::SHIFTS.iter().find(|(name, _)| *name == self.name);
        found.map_or(&[], |(_, shifts)| shifts)
    }

    #[cfg(test)]
    pub(crate) const fn for_release(release: &'static Release) -> Self {
        Self {
            name: release.folder,
            description: "",
            task: Task::Choice,
            terms: entries::SAMPLE_TERMS,
            sizes: [0; 3],
            source: Source::Published { release, part: "" },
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
    ByHand(&'static ByHand),
}

#[derive(Debug)]
struct Terms {
    licence: &'static str,
    credit: &'static str,
}
