//! HGNN with the three heads of ComQA's pre-training.

use burn::prelude::*;
use burn::tensor::activation;
use cvcqa_kernels::{Affine, add_norm, linear, lookup};

use crate::multi_branch::first_source;
use crate::source::Source;
use crate::{Backbone, BertConfig, Branching, Error, MultiBranch, Parameters, TokenBatch};

/// The model for pre-training. Its encoder, graph layers and head for nodes are a [`MultiBranch`]'s,
/// under the same names. The other two heads are named `pretraining.…`.
#[derive(Debug, Clone)]
pub struct PretrainingModel {
    body: MultiBranch,
    transform: Affine<2>,
    norm: Affine<1>,
    /// Its matrix is the word embeddings.
    decoder: Affine<2>,
    question: Affine<2>,
    epsilon: f32,
}

/// The output of a [`PretrainingModel`] for a batch.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PretrainingLogits {
    /// The word logits, `[masked tokens, vocabulary]`, from the last encoder layer; `None` if none is masked.
    pub words: Option<Tensor<2>>,
    /// The logits that each question is its document's own, `[documents]`, read at the question's separator.
    pub questions: Tensor<1>,
    /// The logits that each node belongs where it is, `[nodes]`, read at the node's marker.
    pub nodes: Tensor<1>,
}

impl PretrainingModel {
    /// Returns the initial weights: the backbone's where it has them, and otherwise new ones. The head
    /// of `branching` must be [`crate::Head::Nodes`].
    pub fn initial_parameters(
        config: &BertConfig,
        backbone: Option<&Backbone>,
        branching: Branching,
        seed: u64,
        device: &Device,
    ) -> Result<Parameters, Error> {
        let mut source = first_source(backbone, branching, seed, device)?;
        Self::load(config, branching, &mut source)?;
        Ok(source.into_taken())
    }

    /// Builds the model from these weights. It copies none of them, and gradients flow to them.
    pub fn new(
        config: &BertConfig,
        branching: Branching,
        parameters: &Parameters,
    ) -> Result<Self, Error> {
        Self::load(config, branching, &mut Source::of(parameters))
    }

    /// Computes the layers in `bf16`, as [`MultiBranch::in_bf16`] does.
    pub fn in_bf16(self) -> Self {
        Self {
            body: self.body.in_bf16(),
            ..self
        }
    }

    /// Computes the logits. `masked` holds the rows of the batch whose words are to be predicted.
    /// Panics as [`MultiBranch::scores`] does.
    pub fn forward(&self, batch: &TokenBatch, masked: &[u32]) -> PretrainingLogits {
        let (tokens, questions, nodes) = self.body.read_documents(batch);
        let words = (!masked.is_empty()).then(|| {
            let hidden = activation::gelu(linear(lookup(tokens, masked), self.transform.clone()));
            let hidden = add_norm(
                hidden.zeros_like(),
                hidden,
                self.norm.clone(),
                self.epsilon,
                None,
            );
            linear(hidden, self.decoder.clone())
        });
        PretrainingLogits {
            words,
            questions: linear(questions, self.question.clone()).flatten(0, 1),
            nodes,
        }
    }

    fn load(config: &BertConfig, branching: Branching, source: &mut Source) -> Result<Self, Error> {
        let body = MultiBranch::load(config, branching, source)?;
        let width = config.hidden_size;
        let words = config.embedding_width();
        let bias = source.tensor("pretraining.words.bias", [config.vocab_size])?;
        Ok(Self {
            transform: source.affine("pretraining.words.transform.dense", [words, width])?,
            norm: source.affine("pretraining.words.transform.LayerNorm", [words])?,
            decoder: Affine::new(body.word_embeddings(), bias),
            question: source.affine("pretraining.question", [1, width])?,
            epsilon: config.layer_norm_eps,
            body,
        })
    }
}
