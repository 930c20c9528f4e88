//! The attacks by name.

use std::fmt;
use std::str::FromStr;

use cvcqa_data::{Example, Task};

use crate::{AttackedSet, Attacker};

/// The seed of the attacked sets unless another is asked for. It is apart from a training run's
/// seed, so that all runs meet the same sets.
pub const DEFAULT_SEED: u64 = 2020;

const CHOICE_ATTACKS: [Attack; 4] = [Attack::Adv1, Attack::Adv2, Attack::Adv3, Attack::Adv4];
const SPAN_ATTACKS: [Attack; 2] = [Attack::AddSent, Attack::AddVerb];
const SELECT_ATTACKS: [Attack; 2] = [Attack::Echo, Attack::Lookalike];

/// A way to make examples harder without changing their answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attack {
    /// Add1Truth2Opt: a wrong option becomes the answer to another question on the same passage.
    Adv1,
    /// Add2Truth2Opt: two wrong options do.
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

/// A name that is no attack's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown attack {name:?}; the attacks are {}", known_attacks())]
pub struct UnknownAttack {
    name: String,
}

impl Attack {
    /// The attacks that apply to `task`, in the paper's order.
    pub fn for_task(task: Task) -> &'static [Attack] {
        match task {
            Task::Choice => &CHOICE_ATTACKS,
            Task::Span => &SPAN_ATTACKS,
            Task::Select => &SELECT_ATTACKS,
            _ => &[],
        }
    }

    /// The short name, such as `adv1`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Adv1 => "adv1",
            Self::Adv2 => "adv2",
            Self::Adv3 => "adv3",
            Self::Adv4 => "adv4",
            Self::AddSent => "addsent",
            Self::AddVerb => "addverb",
            Self::Echo => "echo",
            Self::Lookalike => "lookalike",
        }
    }

    /// The name in prose, which is the paper's if it has one, such as `Add1Truth2Opt`.
    pub fn title(self) -> &'static str {
        match self {
            Self::Adv1 => "Add1Truth2Opt",
            Self::Adv2 => "Add2Truth2Opt",
            Self::Adv3 => "Add1Pas2Opt",
            Self::Adv4 => "Add1Ent2Pas",
            Self::AddSent => "AddSent",
            Self::AddVerb => "AddVerb",
            Self::Echo => "Echo",
            Self::Lookalike => "Lookalike",
        }
    }

    /// The name of the set that it makes, which ends the ids of its examples.
    ///
    /// It is the [name](Self::name), but for the span attacks, whose sets must not be taken for
    /// the published ones that people wrote: those are `addsent-generated` and `addverb-generated`.
    pub fn set_name(self) -> &'static str {
        match self {
            Self::AddSent => "addsent-generated",
            Self::AddVerb => "addverb-generated",
            _ => self.name(),
        }
    }

    /// The kind of attack that made a set of this name, whether we or people applied it.
    pub fn behind(set: &str) -> Option<Self> {
        // AddOneSent is a sample of AddSent.
        set.replace("addonesent", "addsent").parse().ok()
    }

    /// The task whose examples it attacks.
    pub fn task(self) -> Task {
        match self {
            Self::Adv1 | Self::Adv2 | Self::Adv3 | Self::Adv4 => Task::Choice,
            Self::AddSent | Self::AddVerb => Task::Span,
            Self::Echo | Self::Lookalike => Task::Select,
        }
    }

    /// Whether the two work alike, so that training on one says little new about the other.
    pub fn is_related_to(self, other: Self) -> bool {
        let family = |attack| match attack {
            Self::Adv2 => Self::Adv1,
            Self::AddVerb => Self::AddSent,
            Self::Lookalike => Self::Echo,
            own => own,
        };
        family(self) == family(other)
    }

    /// Short for [`Attacker::apply`] with this seed. The span attacks need an [`Attacker`] that
    /// has WordNet.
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
        all().find(is_named).ok_or_else(|| UnknownAttack {
            name: name.to_owned(),
        })
    }
}

fn all() -> impl Iterator<Item = Attack> {
    CHOICE_ATTACKS
        .into_iter()
        .chain(SPAN_ATTACKS)
        .chain(SELECT_ATTACKS)
}

fn known_attacks() -> String {
    let names: Vec<_> = all()
        .map(|attack| format!("{attack} ({})", attack.title()))
        .collect();
    names.join(", ")
}
