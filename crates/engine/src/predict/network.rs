//! The kinds of network, behind one handle.

use burn::prelude::*;
use cvcqa_models::{
    Backbone, Baseline, BertConfig, Branch, MultiBranch, Parameters, Reading, TokenBatch,
};

use crate::config::{Compute, Precision, Settings};
use crate::{Error, seed};

/// A typed handle on a run's weights.
#[derive(Debug, Clone)]
pub(crate) enum Network {
    Branches(Box<MultiBranch>),
    Baseline(Box<Baseline>),
}

impl Network {
    pub(crate) fn initial_parameters(
        settings: &Settings,
        backbone: &Backbone,
        device: &Device,
    ) -> Result<Parameters, Error> {
        let branching = settings.branching(backbone.config());
        let seed = seed::derive(settings.seed, "heads", &[]);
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
