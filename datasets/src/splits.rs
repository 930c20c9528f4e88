//! Which examples are trained on, which choose a model, and which are reported.
//!
//! Nothing may be chosen on the set that is reported. So where there is no labelled test set, the dev
//! set is reported, and a role that is still unfilled gets a seeded part of the training passages.

use std::collections::HashSet;
use std::str::FromStr;

use cvcqa_data::{Example, SharedExamples, Split, Task};

use crate::Dataset;

/// The share of the training data that stands in for a missing split.
const HELD_OUT: f64 = 0.1;
/// Samples and held-out parts have a fixed seed, so that all runs meet the same examples.
const SEED: u64 = 0;

/// A split as a user names it. For a set that is reported on its dev file, `dev` is that file, and
/// `valid` is what was held out of training.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SplitName {
    split: Split,
    means_file: bool,
}

impl SplitName {
    /// Names the split's own file, even where part of it is held out for another role.
    pub fn file(split: Split) -> Self {
        Self {
            split,
            means_file: true,
        }
    }

    /// Returns the split that is named.
    pub fn split(self) -> Split {
        self.split
    }
}

impl From<Split> for SplitName {
    fn from(split: Split) -> Self {
        Self {
            split,
            means_file: false,
        }
    }
}

impl FromStr for SplitName {
    type Err = cvcqa_data::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let split = name.parse()?;
        Ok(Self {
            split,
            means_file: split == Split::Valid && !name.eq_ignore_ascii_case("valid"),
        })
    }
}

/// Where the examples of one split are: the files to read, and the part of them to take.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SplitPlan {
    /// What a report calls the examples: `train`, `valid`, `dev`, `test` or `all`.
    pub name: &'static str,
    /// The split whose files to read, or `None` to read them all.
    pub files: Option<Split>,
    /// Whether the examples are held out from the training data.
    pub is_held_out: bool,
    /// How many parts are held out from those files before this one is taken.
    parts_before: usize,
}

impl SplitPlan {
    /// Takes the split from all the examples of its files.
    pub fn take(&self, mut examples: SharedExamples) -> Subset<SharedExamples> {
        for _ in 0..self.parts_before {
            examples = examples.hold_out(HELD_OUT, SEED).0;
        }
        if self.is_held_out {
            examples = examples.hold_out(HELD_OUT, SEED).1;
        }
        Subset {
            name: self.name,
            total: examples.len(),
            examples,
        }
    }
}

/// The examples of one split, or a sample of them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Subset<Examples = Vec<Example>> {
    /// What a report calls them.
    pub name: &'static str,
    /// The examples, in the order of their files.
    pub examples: Examples,
    /// How many there were before any sample was taken.
    pub total: usize,
}

impl Subset {
    /// Returns the examples' task, or `None` if there are none.
    pub fn task(&self) -> Option<Task> {
        self.examples.first().map(Example::task)
    }
}

impl Subset<SharedExamples> {
    /// Keeps a seeded sample of at most `limit` questions. In an adversarial file each question keeps
    /// all its variants, since the worst of them is what is scored.
    #[must_use]
    pub fn sample(self, limit: usize) -> Self {
        let question = |example: &Example| example.variant_of().unwrap_or(example.id()).to_owned();
        let mut seen = HashSet::new();
        let firsts = self.examples.clone();
        let firsts = firsts.filter(|example| seen.insert(question(example)));
        let sampled = firsts.sample(limit, SEED);
        let kept: HashSet<_> = sampled
            .without_passages()
            .map(|(example, _)| question(example))
            .collect();
        self.map(|examples| examples.filter(|example| kept.contains(&question(example))))
    }
}

impl<Examples> Subset<Examples> {
    fn map<Other>(self, change: impl FnOnce(Examples) -> Other) -> Subset<Other> {
        Subset {
            name: self.name,
            examples: change(self.examples),
            total: self.total,
        }
    }
}

impl From<Subset<SharedExamples>> for Subset {
    fn from(subset: Subset<SharedExamples>) -> Self {
        subset.map(SharedExamples::into_vec)
    }
}

impl From<Subset> for Subset<SharedExamples> {
    fn from(subset: Subset) -> Self {
        subset.map(SharedExamples::from)
    }
}

impl Dataset {
    /// Finds the split of this name. Without a name, it finds the split that is reported, or the
    /// whole of data that has no splits.
    pub fn plan_split(&self, name: Option<SplitName>) -> SplitPlan {
        let splits = self.labelled_splits();
        let whole = |files: Option<Split>| SplitPlan {
            name: match files {
                None => "all",
                Some(Split::Valid) if !splits.contains(&Split::Test) => "dev",
                Some(split) => split_name(split),
            },
            files,
            is_held_out: false,
            parts_before: 0,
        };
        let role = match (name, &splits[..]) {
            (Some(name), _) if name.means_file && self.splits().contains(&name.split) => {
                return whole(Some(name.split));
            }
            (Some(name), [] | [Split::Train, ..]) => name.split,
            (Some(name), _) => return whole(Some(name.split)),
            (None, [Split::Train, _, ..]) => Split::Test,
            (None, _) => return whole(splits.last().copied()),
        };
        if role != Split::Train && !self.holds_out(role) {
            return whole(Some(if splits.contains(&role) {
                role
            } else {
                Split::Valid
            }));
        }
        let earlier = [Split::Test, Split::Valid]
            .into_iter()
            .take_while(|&other| other != role);
        SplitPlan {
            name: split_name(role),
            files: splits.first().copied(),
            is_held_out: role != Split::Train,
            parts_before: earlier.filter(|&other| self.holds_out(other)).count(),
        }
    }

    /// Whether this role's examples are drawn from the training data, and so change whenever it does.
    pub fn holds_out(&self, role: Split) -> bool {
        let has = |split| self.labelled_splits().contains(&split);
        match role {
            Split::Train => false,
            Split::Valid => !has(Split::Test) || !has(Split::Valid),
            Split::Test => !has(Split::Test) && !has(Split::Valid),
        }
    }

    /// Whether it has examples to train on: a train split, or no splits at all.
    pub fn can_train(&self) -> bool {
        matches!(self.splits()[..], [] | [Split::Train, ..])
    }
}

fn split_name(split: Split) -> &'static str {
    match split {
        Split::Train => "train",
        Split::Valid => "valid",
        Split::Test => "test",
    }
}
