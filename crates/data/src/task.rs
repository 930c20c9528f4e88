//! The kinds of question answering.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// What kind of answer a question asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Task {
    /// Multiple choice: the answer is one of several options.
    Choice,
    /// Span extraction: the answer is a piece of the passage, or none.
    Span,
    /// Node selection: the answer is some of the document's nodes, or none.
    Select,
    /// Natural language inference: the answer is whether a premise entails a hypothesis.
    Pair,
}

impl fmt::Display for Task {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Choice => "choice",
            Self::Span => "span",
            Self::Select => "select",
            Self::Pair => "pair",
        })
    }
}

impl FromStr for Task {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "choice" => Ok(Self::Choice),
            "span" => Ok(Self::Span),
            "select" => Ok(Self::Select),
            "pair" => Ok(Self::Pair),
            _ => Err(Error::unknown_name(
                "task",
                name,
                "choice, span, select, pair",
            )),
        }
    }
}
