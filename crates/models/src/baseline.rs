//! The models without a pretrained encoder that ComQA compares HGNN with.

mod bidaf;
mod layers;
mod qanet;

use burn::prelude::*;
use cvcqa_kernels::{Affine, add_norm, linear, lookup};
use serde::{Deserialize, Serialize};

use crate::nodes::Role;
use crate::source::{Initialiser, Source};
use crate::{Backbone, BertConfig, Error, Head, ModelOutput, Parameters, TokenBatch};
use bidaf::Bidaf;
use layers::{BiLstm, Pass};
use qanet::QaNet;

const WORDS: &str = "embeddings.word_embeddings.weight";
const WORD_MATCH: &str = "embeddings.word_match.weight";
const LSTM_LAYERS: usize = 2;

/// The architecture of a [`Baseline`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BaselineKind {
    /// Two bidirectional LSTM layers over the question and the nodes as one sequence.
    BiLstm,
    /// BiDAF, from "Bidirectional Attention Flow for Machine Comprehension".
    Bidaf,
    /// QANet, from "QANet: Combining Local Convolution with Global Self-Attention for Reading Comprehension".
    QaNet,
}

/// The shape of a [`Baseline`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct BaselineConfig {
    /// The baseline's architecture.
    pub kind: BaselineKind,
    /// The hidden width, which must be a multiple of 4. An LSTM's two directions have half each.
    pub width: usize,
    /// The output head: [`Head::Nodes`], or for a BiLSTM also [`Head::Tags`].
    pub head: Head,
    /// Whether a learned vector is added to each token of a document that its question has too: the
    /// exact-match feature of "Reading Wikipedia to Answer Open-Domain Questions".
    pub word_match: bool,
}

impl BaselineConfig {
    /// Configures a baseline that scores nodes, at the width in ComQA's code or, for BiDAF, in its paper.
    pub fn new(kind: BaselineKind) -> Self {
        let width = match kind {
            BaselineKind::BiLstm => 512,
            BaselineKind::Bidaf => 200,
            BaselineKind::QaNet => 256,
        };
        Self {
            kind,
            width,
            head: Head::Nodes,
            word_match: false,
        }
    }

    /// Returns an error if this shape cannot be built.
    pub fn validate(&self) -> Result<(), Error> {
        let width = self.width;
        let cause = match (self.head, self.kind) {
            _ if !(4..=4096).contains(&width) || !width.is_multiple_of(4) => {
                format!("width is {width}, but must be a multiple of 4, from 4 to 4096")
            }
            (Head::Nodes, _) | (Head::Tags, BaselineKind::BiLstm) => return Ok(()),
            (head, kind) => format!("{kind:?} cannot have the head {head:?}"),
        };
        Err(Error::Architecture(cause))
    }
}

/// A baseline model that reads each window of nodes by itself. A backbone gives it only its word
/// embeddings, which stand for the word vectors and the character layers of the original papers.
#[derive(Debug, Clone)]
pub struct Baseline {
    words: Tensor<2>,
    norm: Affine<1>,
    /// `[1, inputs]`
    word_match: Option<Tensor<2>>,
    body: Body,
    classifier: Affine<2>,
    head: Head,
    dropout: f32,
}

#[derive(Debug, Clone)]
enum Body {
    BiLstm(BiLstm),
    Bidaf(Box<Bidaf>),
    QaNet(Box<QaNet>),
}

impl Baseline {
    /// Returns the initial weights: the backbone's word embeddings, and new weights for everything else.
    pub fn initial_parameters(
        backbone: &Backbone,
        shape: BaselineConfig,
        seed: u64,
        device: &Device,
    ) -> Result<Parameters, Error> {
        let (mut pretrained, mut initialiser) =
            (backbone.source(device)?, Initialiser::new(seed, device));
        let mut source = Source::new("the backbone", |name, shape| {
            if name == WORDS {
                return pretrained.parameter(name, shape).map(Some);
            }
            // PyTorch's scale. BERT's would starve layers that have no norm between them.
            let inputs = shape[shape.len() - 1];
            initialiser.deviation = (3.0 * inputs as f32).sqrt().recip();
            if name == WORD_MATCH {
                // It is added to normalised embeddings, and must not be lost among them.
                initialiser.deviation = 1.0;
            }
            Ok(Some(initialiser.make(name, shape)))
        });
        Self::load(backbone.config(), shape, &mut source)?;
        Ok(source.into_taken())
    }

    /// Builds the model from these weights. `config` is the backbone's, with the dropout rate to use.
    pub fn new(
        config: &BertConfig,
        shape: BaselineConfig,
        parameters: &Parameters,
    ) -> Result<Self, Error> {
        Self::load(config, shape, &mut Source::of(parameters))
    }

    /// Scores each node at its marker, or each token's three tags.
    ///
    /// # Panics
    ///
    /// Panics unless the batch consists of [windows](crate::Tokenizer::window), with a marker among them.
    pub fn read(&self, batch: &TokenBatch) -> ModelOutput {
        let mut pass = Pass::new(batch, self.dropout);
        let words = lookup(self.words.clone(), &batch.ids);
        let mut embedded = add_norm(
            words.zeros_like(),
            words,
            self.norm.clone(),
            layers::EPSILON,
            None,
        );
        if let Some(vector) = &self.word_match {
            let table = Tensor::cat(vec![vector.zeros_like(), vector.clone()], 0);
            embedded = embedded + lookup(table, &word_matches(batch));
        }
        // The rows of the batch that the result has.
        let (hidden, rows) = match &self.body {
            Body::BiLstm(layers) => (
                layers.forward(embedded, &batch.all_tokens, &mut pass),
                Vec::from_iter(0..batch.ids.len() as u32),
            ),
            Body::Bidaf(layers) => (
                layers.forward(embedded, &mut pass),
                pass.document.rows.clone(),
            ),
            Body::QaNet(layers) => (
                layers.forward(embedded, &mut pass),
                pass.document.rows.clone(),
            ),
        };
        let is_read = |row: u32| {
            self.head == Head::Tags || matches!(batch.roles[row as usize], Role::Marker(_))
        };
        let (places, rows): (Vec<u32>, Vec<u32>) =
            (0..).zip(rows).filter(|&(_, row)| is_read(row)).unzip();
        let states = lookup(hidden, &places);
        let dropped = pass.dropout(states.clone(), &batch.all_tokens.only(&rows));
        ModelOutput::new(linear(dropped, self.classifier.clone()), states, None)
    }

    fn load(
        config: &BertConfig,
        shape: BaselineConfig,
        source: &mut Source,
    ) -> Result<Self, Error> {
        shape.validate()?;
        let inputs = config.embedding_width();
        let width = shape.width;
        let (body, features) = match shape.kind {
            BaselineKind::BiLstm => (
                Body::BiLstm(BiLstm::load(source, "lstm", [inputs, width], LSTM_LAYERS)?),
                width,
            ),
            BaselineKind::Bidaf => (
                Body::Bidaf(Bidaf::load(source, inputs, width)?.into()),
                bidaf::PARTS * width,
            ),
            BaselineKind::QaNet => (
                Body::QaNet(QaNet::load(source, inputs, width)?.into()),
                qanet::ROUNDS * width,
            ),
        };
        Ok(Self {
            words: source.tensor(WORDS, [config.vocab_size, inputs])?,
            norm: source.affine("embeddings.LayerNorm", [inputs])?,
            word_match: (shape.word_match)
                .then(|| source.tensor(WORD_MATCH, [1, inputs]))
                .transpose()?,
            classifier: source.affine("classifier", [shape.head.outputs(), features])?,
            body,
            head: shape.head,
            dropout: config.hidden_dropout_prob,
        })
    }
}

/// Returns 1 for each token of a document that its question has too, and 0 for every other row.
fn word_matches(batch: &TokenBatch) -> Vec<u32> {
    let mut matches = vec![0; batch.ids.len()];
    for (rows, second) in batch.all_tokens.packing.ranges().zip(&batch.second_starts) {
        let question = &batch.ids[rows.start..rows.start + second];
        for row in rows.skip(*second) {
            let is_word = batch.roles[row] == Role::Word;
            matches[row] = u32::from(is_word && question.contains(&batch.ids[row]));
        }
    }
    matches
}
