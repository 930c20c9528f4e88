//! The list of attacks, with their names and descriptions.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use cvcqa_data::{Example, Task};

use crate::{AttackedSet, Attacker};

/// The default seed of attacked sets. It is independent of a training run's seed, so that all runs are
/// evaluated on the same sets.
pub const DEFAULT_SEED: u64 = 2020;

/// Every attack, in the order of the enum, which keeps the attacks on one task together.
#[rustfmt::skip] // One attack a line.
const TABLE: [Row; 8] = [
    Row(Attack::Adv1, "adv1", "Add1Truth2Opt", Task::Choice, "Replaces a wrong option with the answer to another question on the passage"),
    Row(Attack::Adv2, "adv2", "Add2Truth2Opt", Task::Choice, "Replaces two wrong options with answers to other questions on the passage"),
    Row(Attack::Adv3, "adv3", "Add1Pas2Opt", Task::Choice, "Replaces a wrong option with a sentence of the passage"),
    Row(Attack::Adv4, "adv4", "Add1Ent2Pas", Task::Choice, "Appends a wrong option, with its entities replaced, to the passage"),
    Row(Attack::AddSent, "addsent", "AddSent", Task::Span, "Adds a sentence that answers a similar question about other entities"),
    Row(Attack::AddVerb, "addverb", "AddVerb", Task::Span, "Adds a sentence that answers the question with a different verb"),
    Row(Attack::Echo, "echo", "Echo", Task::Select, "Adds a node that repeats the question without answering it"),
    Row(Attack::Lookalike, "lookalike", "Lookalike", Task::Select, "Adds the node of another document that best matches the question"),
];

/// An attack with its name, title, task and description.
struct Row(Attack, &'static str, &'static str, Task, &'static str);

/// A way to make examples harder without changing their answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attack {
    /// Add1Truth2Opt: a wrong option becomes the answer to another question on the same passage.
    Adv1,
    /// Add2Truth2Opt: two wrong options become answers to other questions on the same passage.
    Adv2,
    /// Add1Pas2Opt: a wrong option becomes a sentence of the passage.
    Adv3,
    /// Add1Ent2Pas: a wrong option, with other entities, is appended to the passage.
    Adv4,
    /// The passage gains a sentence that answers a like question about other things.
    AddSent,
    /// The passage gains a sentence that answers the question with another verb.
    AddVerb,
    /// The document gains a node that repeats the question and answers nothing.
    Echo,
    /// The document gains the node of another document that best matches the question's words.
    Lookalike,
}

/// The error returned when parsing a name that belongs to no attack.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown attack {name:?}; the attacks are {}", known_attacks())]
pub struct UnknownAttack {
    name: String,
}

impl Attack {
    /// Returns every attack, grouped by task.
    pub fn all() -> impl Iterator<Item = Attack> {
        TABLE.iter().map(|row| row.0)
    }

    /// Returns the attacks that apply to `task`, in the paper's order.
    pub fn for_task(task: Task) -> &'static [Attack] {
        static ALL: LazyLock<Vec<Attack>> = LazyLock::new(|| Attack::all().collect());
        let mut by_task = ALL.chunk_by(|left, right| left.task() == right.task());
        by_task.find(|all| all[0].task() == task).unwrap_or(&[])
    }

    /// Returns the short name, such as `adv1`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Returns the name used in prose, such as `Add1Truth2Opt`. It is the paper's, if there is one.
    pub fn title(self) -> &'static str {
        TABLE[self as usize].2
    }

    /// Returns the task whose examples the attack changes.
    pub fn task(self) -> Task {
        TABLE[self as usize].3
    }

    /// Returns one line for help texts that says what the attack does. It has no full stop.
    pub fn description(self) -> &'static str {
        TABLE[self as usize].4
    }

    /// Returns the name of the attacked set, which is also the suffix of its examples' ids.
    ///
    /// This is the attack's [name](Self::name), except for `addsent-generated` and `addverb-generated`,
    /// which must not be mistaken for the published sets that people wrote.
    pub fn set_name(self) -> &'static str {
        match self {
            Self::AddSent => "addsent-generated",
            Self::AddVerb => "addverb-generated",
            _ => self.name(),
        }
    }

    /// Returns the attack behind the set with this name, whether the set is generated or published.
    pub fn behind(set: &str) -> Option<Self> {
        // AddOneSent is a sample of AddSent.
        set.replace("addonesent", "addsent").parse().ok()
    }

    /// Returns whether two attacks work alike, so that training on one also prepares for the other.
    pub fn is_related_to(self, other: Self) -> bool {
        let family = |attack| match attack {
            Self::Adv2 => Self::Adv1,
            Self::AddVerb => Self::AddSent,
            Self::Lookalike => Self::Echo,
            own => own,
        };
        family(self) == family(other)
    }

    /// Calls [`Attacker::apply`] with this seed. The span attacks need an [`Attacker`] with WordNet.
    pub fn apply(self, examples: &[Example], seed: u64) -> AttackedSet {
        Attacker::new(seed).apply(self, examples)
    }
}

impl fmt::Display for Attack {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Attack {
    type Err = UnknownAttack;

    /// Takes a [name](Self::name), a [title](Self::title) or a [set's name](Self::set_name), in
    /// any case.
    fn from_str(name: &str) -> Result<Self, UnknownAttack> {
        let is_named = |attack: &Attack| {
            [attack.name(), attack.title(), attack.set_name()]
                .iter()
                .any(|known| name.eq_ignore_ascii_case(known))
        };
        Self::all().find(is_named).ok_or_else(|| UnknownAttack {
            name: name.to_owned(),
        })
    }
}

fn known_attacks() -> String {
    let names: Vec<_> = Attack::all()
        .map(|attack| format!("{attack} ({})", attack.title()))
        .collect();
    names.join(", ")
}
