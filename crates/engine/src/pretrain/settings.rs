//! Everything that decides what a pre-training learns.

use std::fmt;
use std::path::PathBuf;

use cvcqa_models::{Aggregation, Backbone, BertConfig, Branching, Head, HgnnConfig, Readout};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::config::require;
use crate::train::Optimiser;

const WARMUP_STEPS: u64 = 5000;
const POSITIONS: usize = 1024;
const SHORTEST_MAX_LENGTH: usize = 16;

/// A self-supervised objective for learning from pages that have no labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PretrainingObjective {
    /// Masked language modelling: predicting the words that were hidden.
    Mlm,
    /// Question selection: whether a title that is a question is the page's own.
    Qs,
    /// Node selection: whether each node belongs where it is.
    Ns,
}

impl fmt::Display for PretrainingObjective {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Mlm => "Masked words",
            Self::Qs => "Question selection",
            Self::Ns => "Node selection",
        })
    }
}

/// The size of an encoder that is trained from scratch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Size {
    /// An encoder with 2 layers of width 128, for a CPU. The other sizes are the ComQA paper's.
    Tiny,
    /// An encoder with 6 layers of width 512.
    Small,
    /// An encoder with 12 layers of width 768.
    Base,
    /// An encoder with 24 layers of width 1,024.
    Large,
}

impl Size {
    pub(super) fn config(self) -> BertConfig {
        let mut config = match self {
            Self::Tiny => BertConfig::new(2, 128, 2),
            Self::Small => BertConfig::new(6, 512, 8),
            Self::Base => BertConfig::new(12, 768, 12),
            Self::Large => BertConfig::new(24, 1024, 16),
        };
        config.max_position_embeddings = POSITIONS;
        config
    }
}

/// The settings of a pre-training. Serialised, their names are those of the command line's flags.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub struct PretrainingSettings {
    /// The path of the corpus, which is opened as a [`cvcqa_data::Corpus`].
    pub corpus: PathBuf,
    /// The name of the backbone that pre-training continues from. The engine only records it.
    pub backbone: Option<String>,
    /// The size of the encoder, if there is no backbone.
    pub size: Size,
    /// The maximum number of tokens in the vocabulary, if there is no backbone.
    pub vocab_size: usize,
    /// The objectives to train on. Their losses are added.
    pub objectives: Vec<PretrainingObjective>,
    /// The number of HGNN hops, as in [`crate::Settings::hops`].
    pub hops: usize,
    /// The way that a hop uses the kinds of edge, as in [`crate::Settings::aggregation`].
    pub aggregation: Aggregation,
    /// The source of the node markers' initial states, as in [`crate::Settings::readout`].
    pub readout: Readout,
    /// The maximum sequence length, in tokens. A longer page gives several sequences, each with its title.
    pub max_length: usize,
    /// The number of optimiser steps. The corpus is read as many times as they need.
    pub steps: u64,
    /// The number of sequences in one optimiser step.
    pub batch_size: usize,
    /// The maximum number of tokens in one pass, as in [`crate::Settings::micro_batch_tokens`].
    pub micro_batch_tokens: usize,
    /// The learning rate at the end of the warm-up, from which it falls to 0.
    pub learning_rate: f64,
    /// The number of warm-up steps. The default is 5,000, or a tenth of the steps if that is fewer.
    pub warmup_steps: Option<u64>,
    /// AdamW's weight decay, which applies to matrices only.
    pub weight_decay: f64,
    /// The global norm that gradients are clipped to, as in [`crate::Settings::clip_norm`].
    pub clip_norm: f64,
    /// The dropout rate.
    pub dropout: f64,
    /// The random seed for new weights, the order of sequences, their corruption and dropout.
    pub seed: u64,
    /// The number of steps between snapshots, each of which saves a backbone and scores the held-out pages.
    pub keep_every: Option<u64>,
}

impl PretrainingSettings {
    /// Returns the paper's settings, with a backbone's own graph and up to 1,024 of its positions.
    pub fn new(corpus: impl Into<PathBuf>, backbone: Option<&Backbone>) -> Self {
        use PretrainingObjective::{Mlm, Ns, Qs};
        let graph = backbone.and_then(Backbone::graph).unwrap_or_default();
        Self {
            corpus: corpus.into(),
            backbone: backbone.map(|backbone| backbone.name().into()),
            size: Size::Small,
            vocab_size: 50_000,
            objectives: vec![Mlm, Qs, Ns],
            hops: graph.hops,
            aggregation: graph.aggregation,
            readout: graph.readout,
            max_length: backbone.map_or(POSITIONS, |backbone| {
                backbone.config().positions().min(POSITIONS)
            }),
            steps: 1_000_000,
            batch_size: 256,
            micro_batch_tokens: 3072,
            learning_rate: 1e-4,
            warmup_steps: None,
            weight_decay: 0.1,
            clip_norm: 0.2,
            dropout: 0.1,
            seed: 42,
            keep_every: None,
        }
    }

    pub(super) fn has(&self, objective: PretrainingObjective) -> bool {
        self.objectives.contains(&objective)
    }

    pub(super) fn branching(&self, config: &BertConfig) -> Branching {
        let mut branching = Branching::new(config, 0);
        (branching.head, branching.graph) = (Head::Nodes, HgnnConfig::default());
        (branching.graph.hops, branching.graph.aggregation) = (self.hops, self.aggregation);
        branching.graph.readout = self.readout;
        branching
    }

    pub(super) fn optimiser(&self) -> Optimiser {
        let rising = self
            .warmup_steps
            .unwrap_or(WARMUP_STEPS.min(self.steps / 10));
        Optimiser {
            warmup: rising as f64 / self.steps as f64,
            weight_decay: self.weight_decay,
            clip_norm: self.clip_norm,
            adam: Some(((0.9, 0.99), 1e-6)),
            pass_budget: self.micro_batch_tokens,
            ..Optimiser::plain(self.steps, self.learning_rate)
        }
    }

    pub(super) fn validate(&self, config: &BertConfig) -> Result<(), Error> {
        let counts = [
            ("steps", self.steps),
            ("micro-batch-tokens", self.micro_batch_tokens as u64),
            ("keep-every", self.keep_every.unwrap_or(1)),
        ];
        for (name, count) in counts {
            require(count > 0, name, count, "at least 1")?;
        }
        require(
            !self.objectives.is_empty(),
            "objectives",
            "empty",
            "some of mlm, qs and ns",
        )?;
        for (name, size, least, most) in [
            ("batch-size", self.batch_size, 1, 1 << 16),
            ("vocab-size", self.vocab_size, 300, 1 << 20),
            (
                "max-length",
                self.max_length,
                SHORTEST_MAX_LENGTH,
                config.positions(),
            ),
        ] {
            require(
                (least..=most).contains(&size),
                name,
                size,
                &format!("from {least} to {most}"),
            )?;
        }
        let (rate, rising) = (self.learning_rate, self.warmup_steps.unwrap_or(0));
        require(
            rate > 0.0 && rate.is_finite(),
            "learning-rate",
            rate,
            "above 0",
        )?;
        require(
            rising <= self.steps,
            "warmup-steps",
            rising,
            "at most the steps",
        )?;
        for (name, value) in [
            ("weight-decay", self.weight_decay),
            ("clip-norm", self.clip_norm),
        ] {
            require(value >= 0.0 && value.is_finite(), name, value, "at least 0")?;
        }
        require(
            (0.0..1.0).contains(&(self.dropout as f32)),
            "dropout",
            self.dropout,
            "at least 0 and below 1",
        )?;
        Ok(self.branching(config).graph.validate()?)
    }
}
