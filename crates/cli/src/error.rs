/// Why the library could not do what was asked. The message names the place and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Training, prediction or evaluation failed, or was stopped.
    #[error(transparent)]
    Engine(#[from] cvcqa_engine::Error),
    /// Data, a model or a file could not be found, read or written.
    #[error("{0}")]
    #[non_exhaustive]
    Input(String),
}

impl Error {
    /// An error that was given a place keeps it in its message.
    pub(crate) fn of(error: anyhow::Error) -> Self {
        let is_bare = error
            .chain()
            .next()
            .is_some_and(|top| top.is::<cvcqa_engine::Error>());
        let message = format!("{error:#}");
        match error.downcast() {
            Ok(engine) if is_bare => Self::Engine(engine),
            _ => Self::Input(message),
        }
    }
}
