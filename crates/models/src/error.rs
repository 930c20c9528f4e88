use std::path::{Path, PathBuf};

/// Why a model could not be loaded or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is unreadable, unwritable or damaged.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file's path.
        path: PathBuf,
        /// A description of what is wrong with the file.
        cause: String,
    },
    /// A hub name or folder gave no usable model.
    #[error("cannot load the model {name}: {cause}")]
    Unavailable {
        /// The name or folder as it was given.
        name: String,
        /// The reason why the model could not be loaded.
        cause: String,
    },
    /// The weights lack a tensor that the model needs.
    #[error("{origin}: the tensor {name} is missing")]
    MissingTensor {
        /// Where the weights came from.
        origin: String,
        /// The tensor's name.
        name: String,
    },
    /// A tensor does not fit the model's configuration.
    #[error(
        "{origin}: the tensor {name} has the shape {found:?}, but the model needs {expected:?}"
    )]
    WrongShape {
        /// Where the weights came from.
        origin: String,
        /// The tensor's name.
        name: String,
        /// The shape that the tensor has.
        found: Vec<usize>,
        /// The shape that the configuration implies.
        expected: Vec<usize>,
    },
    /// The configuration describes no model that can be built.
    #[error("{0}")]
    Architecture(String),
    /// The tokenizer failed on a text.
    #[error("cannot tokenise: {0}")]
    Tokenise(String),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}
