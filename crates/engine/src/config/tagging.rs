//! The tagger that divides a run's questions.

use std::path::Path;
use std::sync::Arc;

use cvcqa_data::text::{BuiltInTagger, NlpruleTagger, Tagger};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The part-of-speech tagger for English questions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TaggerKind {
    /// A perceptron that needs no download.
    BuiltIn,
    /// The nlprule tagger. A run keeps a copy of its data: see [`crate::TrainingData::with_tagger_data`].
    Nlprule,
}

impl TaggerKind {
    pub(crate) fn open(self, data: Option<&Path>) -> Result<Arc<dyn Tagger>, Error> {
        Ok(match (self, data) {
            (Self::BuiltIn, _) => Arc::new(BuiltInTagger::new()),
            (Self::Nlprule, Some(path)) => Arc::new(NlpruleTagger::open(path)?),
            (Self::Nlprule, None) => {
                return Err(Error::Setting(
                    "the tagger nlprule needs its data file".into(),
                ));
            }
        })
    }
}
