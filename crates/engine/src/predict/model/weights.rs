//! A model's weights, as the start of more training or as one side of a blend.

use cvcqa_models::{BertConfig, Parameters, Tokenizer};

use super::loaded::LoadedNetwork;
use super::{Body, Model};
use crate::Error;
use crate::config::{Architecture, BiasTraining, Compute, Method, Settings};
use crate::predict::network::Network;
use crate::run::{Exposure, LOSS_WEIGHTS};
use crate::task::{NodeScoring, Preprocessor};

/// The model that a run starts from.
pub(crate) struct StartingPoint {
    pub(crate) config: BertConfig,
    pub(crate) tokenizer: Tokenizer,
    pub(crate) weights: Parameters,
    pub(crate) exposure: Exposure,
    pub(crate) abstains: bool,
}

impl Model {
    pub(super) fn network(&self) -> Result<&LoadedNetwork, Error> {
        match &self.body {
            Body::Network(network) => Ok(network),
            Body::Graph(..) => Err(Error::Setting(
                "the built-in HGNN cannot be trained further; `train --task select` trains an HGNN of your own".into(),
            )),
            Body::Rule(_) => Err(Error::Setting(format!(
                "{} has no weights to train",
                self.inferences()[0]
            ))),
        }
    }

    /// Returns the device and precision that the model runs on. For a rule, this is the CPU.
    pub fn compute(&self) -> Compute {
        match &self.body {
            Body::Network(network) | Body::Graph(network, _) => network.compute.clone(),
            Body::Rule(_) => Compute::cpu(),
        }
    }

    /// Returns settings for conventional training of a network with only this model's robust branch.
    pub(crate) fn conventional_settings(&self) -> Result<Settings, Error> {
        let own = &self.settings;
        let defaults = Settings::for_encoder("", &self.config, own.task);
        let is_ranked = self.network()?.preprocessor.nodes == NodeScoring::Ranked;
        Ok(Settings {
            architecture: if is_ranked {
                Architecture::CrossEncoder
            } else {
                own.architecture
            },
            method: Method::Ct,
            bias: None,
            bias_training: BiasTraining::Frozen,
            teacher: None,
            entropy_penalty: None,
            augment: defaults.augment,
            train_fraction: defaults.train_fraction,
            shortcut_epochs: 0,
            adaptor: defaults.adaptor,
            ..own.clone()
        })
    }

    /// Returns the robust branch as a starting point for training under [`Self::conventional_settings`].
    pub(crate) fn starting_point(&self, compute: &Compute) -> Result<StartingPoint, Error> {
        let settings = self.conventional_settings()?;
        let preprocessor = &self.network()?.preprocessor;
        let weights = match (&self.run, &self.backbone) {
            (Some(run), _) => run.read_weights(compute.first())?.1,
            (_, Some(backbone)) => {
                Network::initial_parameters(&settings, backbone, compute.first())?
            }
            (None, None) => unreachable!("a network comes from a run or from a backbone"),
        };
        let is_robust =
            |name: &str| !name.starts_with("shortcuts.") && !name.starts_with(LOSS_WEIGHTS);
        Ok(StartingPoint {
            config: self.config.clone(),
            tokenizer: preprocessor.tokenizer.clone(),
            weights: weights
                .into_iter()
                .filter(|(name, _)| is_robust(name))
                .collect(),
            exposure: (*self.exposure).clone(),
            abstains: self.abstains(),
        })
    }

    pub(crate) fn preprocessor(&self) -> Result<&Preprocessor, Error> {
        Ok(&self.network()?.preprocessor)
    }

    pub(crate) fn config(&self) -> &BertConfig {
        &self.config
    }

    /// Returns a copy of the model that has only a robust branch, with these weights.
    pub(crate) fn with_weights(
        &self,
        weights: &Parameters,
        compute: &Compute,
    ) -> Result<Self, Error> {
        let settings = self.conventional_settings()?;
        let network = LoadedNetwork {
            weights: Network::new(&settings, &self.config, weights, compute)?,
            preprocessor: self.network()?.preprocessor.clone(),
            adaptor: None,
            compute: compute.clone(),
        };
        Ok(Self {
            body: Body::Network(network.into()),
            ..self.clone()
        })
    }
}
