use std::path::{Path, PathBuf};

/// Why training, prediction or evaluation did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or conflicts with another setting.
    #[error("{0}")]
    Setting(String),
    /// A device is not there, or cannot do what was asked.
    #[error("cannot use the device {name}: {cause}")]
    Device {
        /// The device's name, as the caller gave it.
        name: String,
        /// The reason why the device cannot be used.
        cause: String,
    },
    /// An example cannot be given to the model.
    #[error("example {id}: {cause}")]
    Example {
        /// The example's id.
        id: String,
        /// The reason why the example cannot be used.
        cause: String,
    },
    /// A set has nothing to learn from or to score against.
    #[error("the {0} set has no example with an answer")]
    NoLabels(String),
    /// A run folder, or a file in it, cannot be used.
    #[error("{}: {cause}", path.display())]
    Run {
        /// The path of the folder or file.
        path: PathBuf,
        /// The reason why the folder or file cannot be used.
        cause: String,
    },
    /// The folder already holds a run.
    #[error("{} already holds a run", .0.display())]
    RunExists(PathBuf),
    /// The run has already finished, so there is nothing to resume.
    #[error("the run in {} has finished", .0.display())]
    RunFinished(PathBuf),
    /// A run was resumed with other settings or data than it began with.
    #[error("cannot resume, because {0}")]
    Changed(String),
    /// Training diverged. The last checkpoint is kept.
    #[error("the loss or its gradient is not finite at step {0}; try a lower learning rate")]
    Diverged(u64),
    /// Fitting the c-adaptor diverged. The branches are kept.
    #[error("fitting the c-adaptor diverged; resume with a lower adaptor-learning-rate")]
    AdaptorDiverged,
    /// The model's output is NaN or infinite.
    #[error("the model gives scores that are not finite: its weights have diverged or are damaged")]
    NotFinite,
    /// The observer asked training to stop, and its state is saved.
    #[error("stopped after step {0}")]
    Stopped(u64),
    /// A caller-supplied [`crate::Predictor`] could not answer.
    #[error("{0}")]
    Predictor(String),
    /// A model could not be loaded or saved.
    #[error(transparent)]
    Model(#[from] cvcqa_models::Error),
    /// A tagger's data or a corpus could not be read.
    #[error(transparent)]
    Data(#[from] cvcqa_data::Error),
    /// The c-adaptor could not be loaded or applied.
    #[error(transparent)]
    Adaptor(#[from] cvcqa_cvc::AdaptorError),
    /// Scores could not be aggregated into a metric.
    #[error(transparent)]
    Metrics(#[from] cvcqa_metrics::Error),
}

impl Error {
    pub(crate) fn run(path: &Path, cause: impl ToString) -> Self {
        Self::Run {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}
