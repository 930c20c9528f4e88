//! The networks that can select nodes.

use std::fmt;

use cvcqa_models::{BaselineConfig, BaselineKind, Head};
use serde::{Deserialize, Serialize};

use super::settings::Settings;

/// The network for node selection. The other tasks always use the backbone with a task head.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Architecture {
    /// HGNN: the backbone with graph layers on top, or the backbone alone if there are no hops.
    Hgnn,
    /// The BiLSTM baseline, [`BaselineKind::BiLstm`].
    Bilstm,
    /// The BiDAF baseline, [`BaselineKind::Bidaf`].
    Bidaf,
    /// The QANet baseline, [`BaselineKind::QaNet`].
    Qanet,
    /// A BiLSTM tags each word, and a node is chosen if more than half of its words are in an answer.
    BilstmTagger,
    /// The backbone tags each word, and nodes are chosen as for [`Self::BilstmTagger`].
    BertTagger,
    /// The backbone scores each node by itself, beside the question, as a reranker does.
    CrossEncoder,
}

impl Architecture {
    pub(crate) fn tags_words(self) -> bool {
        matches!(self, Self::BilstmTagger | Self::BertTagger)
    }
}

/// Writes the name that the command-line flag accepts.
impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Settings {
    /// Returns whether a node is chosen by the fixed rule that more than half of its words are tagged.
    pub(crate) fn counts_tags(&self) -> bool {
        self.architecture.tags_words() && !self.soft_tags
    }

    /// Returns the baseline network's configuration, or `None` if the network is the backbone's encoder.
    pub(crate) fn baseline(&self) -> Option<BaselineConfig> {
        let mut shape = BaselineConfig::new(match self.architecture {
            Architecture::Hgnn | Architecture::BertTagger | Architecture::CrossEncoder => {
                return None;
            }
            Architecture::Bilstm | Architecture::BilstmTagger => BaselineKind::BiLstm,
            Architecture::Bidaf => BaselineKind::Bidaf,
            Architecture::Qanet => BaselineKind::QaNet,
        });
        shape.width = self.width.unwrap_or(shape.width);
        shape.word_match = self.word_match;
        if self.architecture.tags_words() {
            shape.head = Head::Tags;
        }
        Some(shape)
    }
}
