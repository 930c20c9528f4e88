//! ELECTRA: BERT's layers, with a projection where the embeddings are narrower than the layers, and a
//! GELU in the pooler.

use serde_json::json;

use super::bert::{self, CLASSIFIER_DROPOUT};
use super::roberta::CLASSIFIER_NAMES;
use super::{Activation, Embeddings, Encoder, HeadLayers, to_canonical, to_stored, with_prefix};
use crate::config::{ConfigFile, DropoutSetting};
use crate::source::Source;
use crate::{BertConfig, Error, Head};

/// The rates before and after the pooler of the multiple-choice head.
const SUMMARY_DROPOUT: [DropoutSetting; 2] = [
    DropoutSetting::or_zero("summary_first_dropout"),
    DropoutSetting::or_hidden("summary_last_dropout"),
];

/// Parts of its names for weights, with the canonical ones.
const NAMES: [(&str, &str); 2] = [
    ("embeddings_project.", "embeddings.projection."),
    ("sequence_summary.summary.", "pooler.dense."),
];

pub(super) struct Electra;

impl Encoder for Electra {
    fn class_name(&self) -> &'static str {
        "Electra"
    }

    fn weight_prefix(&self) -> &'static str {
        "electra"
    }

    fn dropout_settings(&self) -> &'static [DropoutSetting] {
        &[CLASSIFIER_DROPOUT, SUMMARY_DROPOUT[0], SUMMARY_DROPOUT[1]]
    }

    fn read_config(&self, file: &mut ConfigFile) -> Result<BertConfig, String> {
        file.set_defaults(json!({
            "embedding_size": 128,
            "hidden_size": 256,
            "num_attention_heads": 4,
            "intermediate_size": 1024,
            "summary_last_dropout": 0.1,
        }));
        // Only the multiple-choice head reads these.
        if file
            .class()
            .is_none_or(|class| class.ends_with("MultipleChoice"))
        {
            file.require("summary_type", "first")?;
            file.require("summary_use_proj", true)?;
            file.require("summary_activation", "gelu")?;
        }
        Ok(BertConfig {
            embedding_size: file.get("embedding_size")?,
            ..bert::read_config(file)?
        })
    }

    fn write_config(&self, config: &BertConfig, file: &mut ConfigFile) {
        file.set("embedding_size", config.embedding_width());
    }

    fn canonical_names(&self, stored: &str, _: &ConfigFile) -> Vec<String> {
        vec![to_canonical(&NAMES, stored)]
    }

    fn stored_name(&self, head: Head, canonical: &str) -> String {
        let renames: &[_] = if head == Head::Labels {
            &CLASSIFIER_NAMES
        } else {
            &[]
        };
        let name = to_stored(&NAMES, &to_stored(renames, canonical));
        with_prefix(
            self,
            &["embeddings", "embeddings_project", "encoder"],
            &name,
        )
    }

    fn embeddings(
        &self,
        config: &BertConfig,
        source: &mut Source,
        name: &str,
    ) -> Result<Embeddings, Error> {
        let mut embeddings =
            Embeddings::load(config, source, name, true)?.with_positions(config, source, name)?;
        if config.embedding_width() != config.hidden_size {
            let shape = [config.hidden_size, config.embedding_width()];
            embeddings.projection = Some(source.affine(&format!("{name}.projection"), shape)?);
        }
        Ok(embeddings)
    }

    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error> {
        let settings = if head == Head::Labels {
            [CLASSIFIER_DROPOUT; 2]
        } else {
            SUMMARY_DROPOUT
        };
        let dropout = settings.map(|setting| config.dropout(setting));
        HeadLayers::load(config, head, source, name, Activation::Gelu, dropout)
    }
}
