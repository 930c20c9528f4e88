//! DistilBERT: BERT's layers under other names, with no segment embeddings and a ReLU in the pooler.

use super::{Activation, Encoder, HeadLayers, bert, to_canonical, to_stored, with_prefix};
use crate::config::{ConfigFile, DropoutSetting};
use crate::source::Source;
use crate::{BertConfig, Error, Head};

const CLASSIFIER_DROPOUT: DropoutSetting = DropoutSetting::or_hidden("seq_classif_dropout");
const SPAN_DROPOUT: DropoutSetting = DropoutSetting::or_zero("qa_dropout");

/// Its names in `config.json`, with BERT's.
const SETTINGS: [(&str, &str); 7] = [
    ("dim", "hidden_size"),
    ("n_layers", "num_hidden_layers"),
    ("n_heads", "num_attention_heads"),
    ("hidden_dim", "intermediate_size"),
    ("activation", "hidden_act"),
    ("dropout", "hidden_dropout_prob"),
    ("attention_dropout", "attention_probs_dropout_prob"),
];

/// Parts of its names for weights, with the canonical ones. The more specific come first.
const NAMES: [(&str, &str); 10] = [
    ("transformer.layer.", "encoder.layer."),
    (".q_lin.", ".self.query."),
    (".k_lin.", ".self.key."),
    (".v_lin.", ".self.value."),
    (".attention.out_lin.", ".attention.output.dense."),
    (".sa_layer_norm.", ".attention.output.LayerNorm."),
    (".ffn.lin1.", ".intermediate.dense."),
    (".ffn.lin2.", ".output.dense."),
    (".output_layer_norm.", ".output.LayerNorm."),
    ("pre_classifier.", "pooler.dense."),
];

pub(super) struct DistilBert;

impl Encoder for DistilBert {
    fn class_name(&self) -> &'static str {
        "DistilBert"
    }

    fn weight_prefix(&self) -> &'static str {
        "distilbert"
    }

    fn dropout_settings(&self) -> &'static [DropoutSetting] {
        &[CLASSIFIER_DROPOUT, SPAN_DROPOUT]
    }

    fn read_config(&self, file: &mut ConfigFile) -> Result<BertConfig, String> {
        file.require("activation", "gelu")?;
        for (own, usual) in SETTINGS {
            file.rename(own, usual);
        }
        bert::read_config(file)
    }

    fn write_config(&self, _: &BertConfig, file: &mut ConfigFile) {
        for (own, usual) in SETTINGS {
            file.rename(usual, own);
        }
    }

    fn canonical_names(&self, stored: &str, _: &ConfigFile) -> Vec<String> {
        vec![to_canonical(&NAMES, stored)]
    }

    fn stored_name(&self, _: Head, canonical: &str) -> String {
        let name = to_stored(&NAMES, canonical);
        with_prefix(self, &["embeddings", "transformer"], &name)
    }

    fn has_token_types(&self, _: &BertConfig) -> bool {
        false
    }

    fn head(
        &self,
        config: &BertConfig,
        head: Head,
        source: &mut Source,
        name: &str,
    ) -> Result<HeadLayers, Error> {
        if head == Head::Span {
            return Ok(HeadLayers {
                classifier_dropout: config.dropout(SPAN_DROPOUT),
                ..HeadLayers::NONE
            });
        }
        let dropout = [0.0, config.dropout(CLASSIFIER_DROPOUT)];
        HeadLayers::load(config, head, source, name, Activation::Relu, dropout)
    }
}
