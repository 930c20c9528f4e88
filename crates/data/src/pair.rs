//! Natural language inference: what a premise says of a hypothesis.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// A premise, a hypothesis and how they relate.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PairExample {
    /// The example's id, which is unique within its set.
    pub id: String,
    /// The text that is taken as true.
    pub premise: String,
    /// The statement that may or may not follow from the premise.
    pub hypothesis: String,
    /// The gold label; `None` if the pair is unlabelled, or its annotators did not agree.
    pub label: Option<Label>,
    /// The shortcut that the pair was written to expose, as HANS names them.
    pub heuristic: Option<String>,
}

impl PairExample {
    /// Creates an example that names no heuristic.
    pub fn new(
        id: impl Into<String>,
        premise: impl Into<String>,
        hypothesis: impl Into<String>,
        label: Option<Label>,
    ) -> Self {
        Self {
            id: id.into(),
            premise: premise.into(),
            hypothesis: hypothesis.into(),
            label,
            heuristic: None,
        }
    }
}

/// The relation between a premise and a hypothesis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Label {
    /// Given the premise, the hypothesis must be true.
    Entailment,
    /// Given the premise, the hypothesis may be true or false.
    Neutral,
    /// Given the premise, the hypothesis must be false.
    Contradiction,
    /// Neutral or contradiction, in a set that has two labels.
    NonEntailment,
}

impl Label {
    /// The labels that a model chooses among, in the order of its probabilities.
    pub const THREE: [Self; 3] = [Self::Entailment, Self::Neutral, Self::Contradiction];

    /// Returns the corresponding label in a set that has only two labels.
    pub fn merged(self) -> Self {
        match self {
            Self::Entailment => Self::Entailment,
            _ => Self::NonEntailment,
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Label {
    type Err = Error;

    /// Takes any letter case, and `_` or a space for `-`.
    fn from_str(name: &str) -> Result<Self, Error> {
        match &*name.trim().to_lowercase().replace(['_', ' '], "-") {
            "entailment" => Ok(Self::Entailment),
            "neutral" => Ok(Self::Neutral),
            "contradiction" => Ok(Self::Contradiction),
            "non-entailment" | "not-entailment" => Ok(Self::NonEntailment),
            _ => Err(Error::unknown_name(
                "label",
                name,
                "entailment, neutral, contradiction, non-entailment",
            )),
        }
    }
}
