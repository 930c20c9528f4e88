//! The encoders that are BERT's layers under other names.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::read_json;
use crate::{Error, Head};

/// DistilBERT's names in `config.json`, with BERT's.
const DISTILBERT_SETTINGS: [(&str, &str); 7] = [
    ("dim", "hidden_size"),
    ("n_layers", "num_hidden_layers"),
    ("n_heads", "num_attention_heads"),
    ("hidden_dim", "intermediate_size"),
    ("activation", "hidden_act"),
    ("dropout", "hidden_dropout_prob"),
    ("attention_dropout", "attention_probs_dropout_prob"),
];

/// Parts of DistilBERT's names for its layers' weights, with BERT's. The more specific come first.
const DISTILBERT_NAMES: [(&str, &str); 9] = [
    ("transformer.layer.", "encoder.layer."),
    (".q_lin.", ".self.query."),
    (".k_lin.", ".self.key."),
    (".v_lin.", ".self.value."),
    (".attention.out_lin.", ".attention.output.dense."),
    (".sa_layer_norm.", ".attention.output.LayerNorm."),
    (".ffn.lin1.", ".intermediate.dense."),
    (".ffn.lin2.", ".output.dense."),
    (".output_layer_norm.", ".output.LayerNorm."),
];

/// The same for older checkpoints, and for other families' heads.
const OTHER_NAMES: [(&str, &str); 11] = [
    ("LayerNorm.gamma", "LayerNorm.weight"),
    ("LayerNorm.beta", "LayerNorm.bias"),
    ("pre_classifier.", "pooler.dense."),
    ("classifier.dense.", "pooler.dense."),
    ("classifier.out_proj.", "classifier."),
    ("vocab_transform.", "cls.predictions.transform.dense."),
    ("vocab_layer_norm.", "cls.predictions.transform.LayerNorm."),
    ("vocab_projector.bias", "cls.predictions.bias"),
    ("lm_head.dense.", "cls.predictions.transform.dense."),
    (
        "lm_head.layer_norm.",
        "cls.predictions.transform.LayerNorm.",
    ),
    ("lm_head.bias", "cls.predictions.bias"),
];

/// Which kind of encoder a model is: its `model_type`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// BERT.
    #[default]
    Bert,
    /// No segment embeddings, and a ReLU in the pooler.
    DistilBert,
    /// Positions count from after the padding token's id. XLM-RoBERTa is the same network.
    #[serde(alias = "xlm-roberta")]
    Roberta,
}

impl Family {
    /// Gives a `config.json` BERT's names.
    pub(crate) fn translate(self, config: &mut Value) {
        for (own, usual) in DISTILBERT_SETTINGS {
            if let Some(value) = config.get(own).filter(|_| self == Self::DistilBert) {
                config[usual] = value.clone();
            }
        }
    }

    /// Gives a `config.json` this family's own names.
    pub(crate) fn translate_back(self, config: &mut Value) {
        let Some(config) = config.as_object_mut().filter(|_| self == Self::DistilBert) else {
            return;
        };
        for (own, usual) in DISTILBERT_SETTINGS {
            let value = config.shift_remove(usual);
            config.extend(value.map(|value| (own.into(), value)));
        }
    }

    /// What transformers calls a weight of this family under this head, given BERT's name.
    pub(crate) fn stored_name(self, head: Head, usual: &str) -> String {
        let prefix = format!("{self:?}.").to_lowercase();
        match (self, head, usual.split('.').next().unwrap_or(usual)) {
            (Self::DistilBert, _, "pooler") => usual.replace("pooler.dense", "pre_classifier"),
            (Self::Roberta, Head::Labels, "pooler") => usual.replace("pooler", "classifier"),
            (Self::Roberta, Head::Labels, "classifier") => {
                usual.replace("classifier", "classifier.out_proj")
            }
            (Self::DistilBert, _, "encoder") => {
                let renamed = |name: String, (own, usual)| name.replace(usual, own);
                prefix + &DISTILBERT_NAMES.into_iter().fold(usual.into(), renamed)
            }
            (.., "embeddings" | "encoder" | "pooler") => prefix + usual,
            _ => usual.into(),
        }
    }
}

/// What BERT calls a stored weight. Checkpoints with a head put the family before the encoder's.
pub(crate) fn usual_name(stored: &str) -> String {
    let prefixes = ["bert.", "distilbert.", "roberta."].into_iter();
    let bare = prefixes
        .filter_map(|prefix| stored.strip_prefix(prefix))
        .next();
    let renamed = |name: String, (own, usual)| name.replace(own, usual);
    DISTILBERT_NAMES
        .into_iter()
        .chain(OTHER_NAMES)
        .fold(bare.unwrap_or(stored).into(), renamed)
}

/// The oldest BERT checkpoints have no `model_type`. Refuses a checkpoint that has none and is of
/// another family, since RoBERTa's weights fit BERT's layers and would give wrong results in them.
pub(crate) fn check_model_type(config_file: &Path, stored_names: &[String]) -> Result<(), Error> {
    let config: Value = read_json(config_file)?;
    if config.get("model_type").is_some() {
        return Ok(());
    }
    let class = config["architectures"][0].as_str();
    let other_class = class.filter(|class| class.to_lowercase().contains("roberta"));
    let other_weight = stored_names.iter().find(|name| {
        let prefix = name.split_once(".embeddings.").map(|(prefix, _)| prefix);
        prefix.is_some_and(|prefix| prefix != "bert")
    });
    match other_weight.map(String::as_str).or(other_class) {
        Some(name) => Err(Error::file(
            config_file,
            format!(
                "it has no model_type, and {name:?} shows that the model is not BERT; add one, such as \"model_type\": \"roberta\""
            ),
        )),
        None => Ok(()),
    }
}
