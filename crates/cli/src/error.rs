//! The library's error.

/// Why the library could not do what was asked. The message names the place and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Training, prediction or evaluation failed, or was stopped.
    #[error(transparent)]
    Engine(#[from] cvcqa_engine::Error),
    /// A data set could not be found, downloaded or read.
    #[error(transparent)]
    Dataset(#[from] cvcqa_datasets::Error),
    /// An argument or a file cannot be used.
    #[error("{0}")]
    #[non_exhaustive]
    Input(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Makes an [`Error::Input`] from a format string.
macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::Input(format!($($message)*)) };
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(invalid!($($message)*));
        }
    };
}

impl From<cvcqa_data::Error> for Error {
    fn from(error: cvcqa_data::Error) -> Self {
        Self::Dataset(error.into())
    }
}

impl From<cvcqa_engine::cvcqa_models::Error> for Error {
    fn from(error: cvcqa_engine::cvcqa_models::Error) -> Self {
        Self::Engine(error.into())
    }
}

/// Joins an error's message with those of its causes.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(chain.map(|error| error.to_string())).join(": ")
}
