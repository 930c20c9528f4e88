//! A model's weights, as the start of more training or as one side of a blend.

use cvcqa_data::Example;
use cvcqa_models::Parameters;

use super::network::Network;
use super::{Body, Model};
use crate::architecture::Net;
use crate::encoding::NodeReading;
use crate::training::{LOSS_WEIGHTS, Origin};
use crate::{Architecture, BiasTraining, Compute, Error, Method, Settings, TrainingData};

impl Model {
    fn network(&self) -> Result<&Network, Error> {
        match &self.body {
            Body::Network(network) => Ok(network),
            Body::Rule(_) => Err(Error::Setting(format!(
                "{} has no weights to train",
                self.inferences()[0]
            ))),
        }
    }

    /// The device and the precision that it answers on. A rule needs neither, and has the CPU.
    pub fn compute(&self) -> Compute {
        self.network()
            .map_or_else(|_| Compute::cpu(), |network| network.compute.clone())
    }

    /// Settings under which conventional training has this model's robust branch, and no other.
    pub(crate) fn conventional_settings(&self) -> Result<Settings, Error> {
        let own = &self.settings;
        let defaults = Settings::for_encoder("", &self.config, own.task);
        let is_ranked = self.network()?.encoder.nodes == NodeReading::Ranked;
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
            adaptor: defaults.adaptor,
            ..own.clone()
        })
    }

    /// Its robust branch, under [`Self::conventional_settings`].
    pub(crate) fn origin(&self, compute: &Compute) -> Result<Origin, Error> {
        let (settings, encoder) = (self.conventional_settings()?, &self.network()?.encoder);
        let weights = match (&self.run, &self.backbone) {
            (Some(run), _) => run.read_weights(compute.first())?.1,
            (_, Some(backbone)) => Net::initial_parameters(&settings, backbone, compute.first())?,
            (None, None) => unreachable!("a network comes from a run or from a backbone"),
        };
        let is_robust =
            |name: &str| !name.starts_with("shortcuts.") && !name.starts_with(LOSS_WEIGHTS);
        Ok(Origin {
            config: self.config.clone(),
            tokenizer: encoder.tokenizer.clone(),
            weights: weights
                .into_iter()
                .filter(|(name, _)| is_robust(name))
                .collect(),
            exposure: (*self.exposure).clone(),
            abstains: self.abstains(),
        })
    }

    /// Fails if it could not be trained on `data`, or could not answer one of the `others`.
    pub(crate) fn check_takes<'a>(
        &self,
        settings: &Settings,
        data: &TrainingData,
        others: impl Iterator<Item = &'a Example>,
    ) -> Result<(), Error> {
        let encoder = &self.network()?.encoder;
        settings.validate(&self.config)?;
        data.check(encoder, settings)?;
        encoder.encode_all(others, &[]).map(drop)
    }

    /// The same model with other weights for its robust branch, which is all that it then has.
    pub(crate) fn with_weights(
        &self,
        weights: &Parameters,
        compute: &Compute,
    ) -> Result<Self, Error> {
        let settings = self.conventional_settings()?;
        let network = Network {
            branches: Net::new(&settings, &self.config, weights, compute)?,
            encoder: self.network()?.encoder.clone(),
            adaptor: None,
            compute: compute.clone(),
        };
        Ok(Self {
            body: Body::Network(network.into()),
            ..self.clone()
        })
    }
}
