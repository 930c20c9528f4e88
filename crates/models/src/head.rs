//! The kinds of head, and those that a checkpoint was trained with.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::read_json;
use crate::{Error, HgnnConfig};

/// The outputs of [`Head::Labels`], in order.
pub(crate) const LABELS: [&str; 3] = ["entailment", "neutral", "contradiction"];
/// Raised whenever an older release could misread a backbone's own graph layers.
pub(crate) const BACKBONE_FORMAT: u64 = 1;

/// A model's output head, which determines what the model scores.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Head {
    /// One score for each sequence, such as an option with its passage.
    #[default]
    Sequence,
    /// Two scores for each token: as the answer's start, and as its end.
    Span,
    /// One score for each node of a document, read at its marker above the graph layers.
    Nodes,
    /// Three scores for each sequence: entailment, neutral and contradiction.
    Labels,
    /// Three scores for each token: outside an answer, at its beginning, and inside it.
    Tags,
}

impl Head {
    /// Returns the number of scores that the head gives to each sequence, token or node.
    pub fn outputs(self) -> usize {
        match self {
            Self::Sequence | Self::Nodes => 1,
            Self::Span => 2,
            Self::Labels | Self::Tags => 3,
        }
    }

    pub(crate) fn is_pooled(self) -> bool {
        matches!(self, Self::Sequence | Self::Labels)
    }
}

/// The heads that a checkpoint has.
#[derive(Debug, Clone)]
pub(crate) struct TrainedHeads {
    pub(crate) has_span: bool,
    /// The label of each output of its sequence classifier. It is empty if there is no classifier.
    pub(crate) labels: Vec<String>,
    /// The graph layers under its head for nodes.
    pub(crate) graph: Option<HgnnConfig>,
    pub(crate) reads_question_first: bool,
}

#[derive(Deserialize)]
struct Description {
    architectures: Option<Vec<String>>,
    id2label: Option<BTreeMap<String, String>>,
    cvcqa_format: Option<u64>,
    cvcqa_graph: Option<serde_json::Value>,
    #[serde(default)]
    cvcqa_question_first: bool,
}

impl TrainedHeads {
    /// `outputs` gives the rows of a weight, if it is there.
    pub(crate) fn find(
        config: &Path,
        outputs: impl Fn(&str) -> Option<usize>,
    ) -> Result<Self, Error> {
        let description: Description = read_json(config)?;
        if let Some(format) = description
            .cvcqa_format
            .filter(|&format| format > BACKBONE_FORMAT)
        {
            let cause = format!(
                "the backbone has format {format}, and this release reads up to {BACKBONE_FORMAT}: upgrade cvcqa"
            );
            return Err(Error::file(config, cause));
        }
        let mut architectures = description.architectures.iter().flatten();
        let tags_tokens = architectures.any(|name| name.contains("TokenClass"));
        let count = outputs("classifier.weight").filter(|_| !tags_tokens);
        let mut names = description.id2label.unwrap_or_default();
        let label = |index: usize| {
            names
                .remove(&index.to_string())
                .unwrap_or(format!("LABEL_{index}"))
        };
        // transformers keeps our keys in a configuration, but drops our weights.
        let graph = description
            .cvcqa_graph
            .filter(|_| outputs("hgnn.classifier.weight").is_some());
        let graph = graph.map(serde_json::from_value).transpose();
        Ok(Self {
            has_span: outputs("qa_outputs.weight").is_some(),
            labels: (0..count.unwrap_or(0)).map(label).collect(),
            graph: graph.map_err(|cause| Error::file(config, cause))?,
            reads_question_first: description.cvcqa_question_first,
        })
    }

    /// Which of the classifier's outputs make this head, or else why it cannot be made.
    pub(crate) fn outputs_for(&self, head: Head) -> Result<Vec<usize>, String> {
        let wanted = match (head, self.labels.len()) {
            (_, 0) | (Head::Span | Head::Nodes | Head::Tags, _) => {
                let heads = "question answering, multiple choice or sequence classification";
                return Err(match head {
                    Head::Labels => "it has no head for sequence classification".into(),
                    _ => format!("it has no head for {heads}"),
                });
            }
            (Head::Sequence, 1) => return Ok(vec![0]),
            (Head::Sequence, _) => &LABELS[..1],
            (Head::Labels, _) => &LABELS[..],
        };
        let place = |name: &&str| {
            let mut labels = self.labels.iter();
            labels.position(|label| label.eq_ignore_ascii_case(name)).ok_or_else(|| {
                format!(
                    "its classifier has {} labels, and none is {name}: they are {}; --labels can rename them",
                    self.labels.len(),
                    self.labels.join(", ")
                )
            })
        };
        wanted.iter().map(place).collect()
    }
}
