//! The kinds of network, behind one handle.

use std::fmt;

use burn::prelude::*;
use cvcqa_models::{
    Backbone, Baseline, BaselineConfig, BaselineKind, BertConfig, Branch, Head, MultiBranch,
    Parameters, Reading, TokenBatch,
};
use serde::{Deserialize, Serialize};

use crate::{Compute, Error, Precision, Settings, seed};

/// The network that selects nodes. The other tasks always have the backbone under a head.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Architecture {
    /// The backbone under graph layers, or with no hops alone.
    Hgnn,
    /// [`BaselineKind::BiLstm`].
    Bilstm,
    /// [`BaselineKind::Bidaf`].
    Bidaf,
    /// [`BaselineKind::QaNet`].
    Qanet,
    /// A BiLSTM tags each word, and a node is chosen if more than half of its words are in an answer.
    BilstmTagger,
    /// The same with the backbone.
    BertTagger,
    /// The backbone scores each node by itself, beside the question, as a reranker does.
    CrossEncoder,
}

impl Architecture {
    pub(crate) fn tags_words(self) -> bool {
        matches!(self, Self::BilstmTagger | Self::BertTagger)
    }
}

/// As its flag takes it.
impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Settings {
    /// `None` if the network is the backbone's encoder.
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
        if self.architecture.tags_words() {
            shape.head = Head::Tags;
        }
        Some(shape)
    }
}

/// A typed handle on a run's weights.
#[derive(Debug, Clone)]
pub(crate) enum Net {
    Branches(Box<MultiBranch>),
    Baseline(Box<Baseline>),
}

impl Net {
    pub(crate) fn initial_parameters(
        settings: &Settings,
        backbone: &Backbone,
        device: &Device,
    ) -> Result<Parameters, Error> {
        let (branching, seed) = (
            settings.branching(backbone.config()),
            seed::derive(settings.seed, "heads", &[]),
        );
        Ok(match settings.baseline() {
            Some(shape) => Baseline::initial_parameters(backbone, shape, seed, device)?,
            None => MultiBranch::initial_parameters(backbone, branching, seed, device)?,
        })
    }

    pub(crate) fn new(
        settings: &Settings,
        config: &BertConfig,
        weights: &Parameters,
        compute: &Compute,
    ) -> Result<Self, cvcqa_models::Error> {
        if let Some(shape) = settings.baseline() {
            return Ok(Self::Baseline(
                Baseline::new(config, shape, weights)?.into(),
            ));
        }
        let branches = MultiBranch::new(config, settings.branching(config), weights)?;
        Ok(Self::Branches(Box::new(match compute.precision() {
            Precision::F32 => branches,
            Precision::Bf16 => branches.in_bf16(),
            Precision::Int8 => branches.in_int8(),
        })))
    }

    pub(crate) fn read(&self, branch: Branch, batch: &TokenBatch) -> Reading {
        match self {
            Self::Branches(branches) => branches.read(branch, batch),
            Self::Baseline(baseline) => baseline.read(batch),
        }
    }
}
