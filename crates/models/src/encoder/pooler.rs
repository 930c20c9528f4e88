//! What lies between an encoder's last hidden states and a classifier.

use burn::prelude::*;
use burn::tensor::{DType, activation};
use cvcqa_kernels::{Affine, Edges, Graph, dropout, linear, lookup, propagate};
use serde::{Deserialize, Serialize};

use super::layer::{Norm, Wanted};
use super::{CLASSIFIER_SITE, POOLER_SITE};
use crate::source::Source;
use crate::{BertConfig, Error, Head, TokenBatch};

/// Which states a head reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pooling {
    /// Each token is scored by itself.
    None,
    FirstToken,
    Mean,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Activation {
    Gelu,
    Relu,
    Silu,
    Tanh,
}

/// A dense layer with an activation, and in some families a norm after it.
#[derive(Debug, Clone)]
pub(super) struct Pooler {
    pub(super) dense: Affine<2>,
    pub(super) activation: Activation,
    pub(super) norm: Option<Norm>,
}

/// A head without its classifier.
#[derive(Debug, Clone)]
pub(crate) struct HeadLayers {
    pub(super) pooling: Pooling,
    /// The dropout rate before the pooler.
    pub(super) pooler_dropout: f32,
    pub(super) pooler: Option<Pooler>,
    /// The dropout rate before the classifier.
    pub(super) classifier_dropout: f32,
}

impl HeadLayers {
    /// A head that gives each token's state straight to the classifier.
    pub(super) const NONE: Self = Self {
        pooling: Pooling::None,
        pooler_dropout: 0.0,
        pooler: None,
        classifier_dropout: 0.0,
    };

    /// The usual head: a pooler on the first token if whole sequences are scored, and else nothing.
    /// `dropout` holds the rates before and after the pooler.
    pub(super) fn load(
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
        activation: Activation,
        dropout: [f32; 2],
    ) -> Result<Self, Error> {
        if !head.is_pooled() {
            return Ok(Self::NONE);
        }
        let pooler = Pooler {
            dense: source.affine(&format!("{name}.dense"), [config.hidden_size; 2])?,
            activation,
            norm: None,
        };
        Ok(Self {
            pooling: Pooling::FirstToken,
            pooler_dropout: dropout[0],
            pooler: Some(pooler),
            classifier_dropout: dropout[1],
        })
    }

    pub(crate) fn without_dropout(self) -> Self {
        Self {
            pooler_dropout: 0.0,
            classifier_dropout: 0.0,
            ..self
        }
    }

    /// Whether it gives a row for each sequence, rather than for each token.
    pub(crate) fn is_pooled(&self) -> bool {
        self.pooling != Pooling::None
    }

    /// The tokens whose last hidden states it reads.
    pub(crate) fn wanted(&self) -> Wanted {
        if self.pooling == Pooling::FirstToken {
            Wanted::FirstTokens
        } else {
            Wanted::AllTokens
        }
    }

    /// Turns the wanted states into `[sequences, width]` or `[tokens, width]`. These are `f32`, since
    /// the scores of competing options differ too little for `bf16`.
    pub(crate) fn features(&self, states: Tensor<2>, batch: &TokenBatch) -> Tensor<2> {
        let mut states = states.cast(DType::F32);
        if self.pooling == Pooling::Mean {
            states = sequence_means(states, batch);
        }
        let Some(pooler) = &self.pooler else {
            return states;
        };
        let states = self.drop_out(states, batch, self.pooler_dropout, POOLER_SITE);
        let projected = linear(states, pooler.dense.clone());
        let activated = match pooler.activation {
            Activation::Gelu => activation::gelu(projected),
            Activation::Relu => activation::relu(projected),
            Activation::Silu => activation::silu(projected),
            Activation::Tanh => projected.tanh(),
        };
        match &pooler.norm {
            Some(norm) => norm.forward(activated),
            None => activated,
        }
    }

    /// Applies the classifier's dropout to the result of [`Self::features`].
    pub(crate) fn classifier_input(&self, features: Tensor<2>, batch: &TokenBatch) -> Tensor<2> {
        self.drop_out(features, batch, self.classifier_dropout, CLASSIFIER_SITE)
    }

    fn drop_out(&self, input: Tensor<2>, batch: &TokenBatch, rate: f32, site: u32) -> Tensor<2> {
        let rows = if self.is_pooled() {
            &batch.first_tokens
        } else {
            &batch.all_tokens
        };
        dropout(input, rows.dropout(rate, site))
    }
}

/// `[tokens, width]` to `[sequences, width]`.
fn sequence_means(states: Tensor<2>, batch: &TokenBatch) -> Tensor<2> {
    // Where each sequence is a clique, the graph's normalised product gives every token its mean.
    let edges = Edges {
        intra: true,
        inter: false,
        global: false,
    };
    let sequences = batch.all_tokens.packing.clone();
    let cliques = Graph::new(sequences, batch.first_tokens.packing.clone(), edges);
    lookup(propagate(states, &cliques), &batch.starts)
}
