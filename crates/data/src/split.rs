//! The parts of a data set.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// A part of a data set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// The split that a model is trained on.
    Train,
    /// The split on which checkpoints and settings are chosen; also called `dev` or `validation`.
    #[serde(alias = "dev", alias = "validation")]
    Valid,
    /// The split on which results are reported.
    Test,
}

impl Split {
    /// Every split, in the order of use.
    pub const ALL: [Self; 3] = [Self::Train, Self::Valid, Self::Test];
}

impl fmt::Display for Split {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Train => "train",
            Self::Valid => "valid",
            Self::Test => "test",
        })
    }
}

impl FromStr for Split {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "train" => Ok(Self::Train),
            "valid" | "dev" | "validation" => Ok(Self::Valid),
            "test" => Ok(Self::Test),
            _ => Err(Error::unknown_name("split", name, "train, valid, test")),
        }
    }
}
