//! BERT.

use super::{Activation, Encoder, HeadLayers, with_prefix};
use crate::config::{ConfigFile, DropoutSetting};
use crate::source::Source;
use crate::{BertConfig, Error, Head};

pub(super) const CLASSIFIER_DROPOUT: DropoutSetting =
    DropoutSetting::or_hidden("classifier_dropout");

pub(super) struct BertEncoder;

impl Encoder for BertEncoder {
    fn class_name(&self) -> &'static str {
        "Bert"
    }

    fn weight_prefix(&self) -> &'static str {
        "bert"
    }

    fn dropout_settings(&self) -> &'static [DropoutSetting] {
        &[CLASSIFIER_DROPOUT]
    }

    fn stored_name(&self, _: Head, canonical: &str) -> String {
        with_prefix(self, &["embeddings", "encoder", "pooler"], canonical)
    }

    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error> {
        let dropout = [0.0, config.dropout(CLASSIFIER_DROPOUT)];
        HeadLayers::load(config, head, source, name, Activation::Tanh, dropout)
    }
}

/// Reads the configuration of any family that has BERT's layers, under BERT's names.
pub(super) fn read_config(file: &ConfigFile) -> Result<BertConfig, String> {
    file.require("hidden_act", "gelu")?;
    file.require("position_embedding_type", "absolute")?;
    file.common_settings()
}
