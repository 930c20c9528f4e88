//! RoBERTa and XLM-RoBERTa: BERT's network, with positions that count from after the padding token.
//!
//! Its `classifier_dropout` applies only after the classifier's dense layer.

use super::bert::CLASSIFIER_DROPOUT;
use super::{Activation, Encoder, HeadLayers, to_stored, with_prefix};
use crate::config::DropoutSetting;
use crate::source::Source;
use crate::{BertConfig, Error, Head};

/// The stored and canonical names in a sequence classifier that has its own pooler.
pub(super) const CLASSIFIER_NAMES: [(&str, &str); 2] = [
    ("classifier.out_proj.", "classifier."),
    ("classifier.dense.", "pooler.dense."),
];

pub(super) struct Roberta;

impl Encoder for Roberta {
    fn class_name(&self) -> &'static str {
        "Roberta"
    }

    fn weight_prefix(&self) -> &'static str {
        "roberta"
    }

    fn tokenizer_class(&self) -> &'static str {
        "RobertaTokenizer"
    }

    fn dropout_settings(&self) -> &'static [DropoutSetting] {
        &[CLASSIFIER_DROPOUT]
    }

    fn stored_name(&self, head: Head, canonical: &str) -> String {
        let renames: &[_] = if head == Head::Labels {
            &CLASSIFIER_NAMES
        } else {
            &[]
        };
        let name = to_stored(renames, canonical);
        with_prefix(self, &["embeddings", "encoder", "pooler"], &name)
    }

    fn first_position(&self, config: &BertConfig) -> usize {
        config.pad_token_id.unwrap_or(1).saturating_add(1)
    }

    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error> {
        let rate = if head == Head::Labels {
            config.dropout(CLASSIFIER_DROPOUT)
        } else {
            config.hidden_dropout_prob
        };
        // transformers' sequence classifier also has dropout before the pooler. Adding it would change
        // the results of seeded runs.
        HeadLayers::load(config, head, source, name, Activation::Tanh, [0.0, rate])
    }
}
