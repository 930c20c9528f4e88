//! The sizes of an encoder, under the names of BERT's `config.json`.

use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::source::DEVIATION;
use crate::{Error, Family};

/// The shape of an encoder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BertConfig {
    /// The kind of encoder.
    pub model_type: Family,
    /// The rows of the word embeddings.
    pub vocab_size: usize,
    /// The width of a hidden state.
    pub hidden_size: usize,
    /// The number of layers.
    pub num_hidden_layers: usize,
    /// The attention heads of each layer; they divide the width.
    pub num_attention_heads: usize,
    /// The width inside the feed-forward blocks.
    pub intermediate_size: usize,
    /// The rows of the position embeddings.
    pub max_position_embeddings: usize,
    /// RoBERTa leaves the positions up to this one unused.
    pub pad_token_id: Option<usize>,
    /// The number of segment embeddings.
    pub type_vocab_size: usize,
    /// Added to the variance in layer norm.
    pub layer_norm_eps: f32,
    /// The dropout rate on hidden states.
    pub hidden_dropout_prob: f32,
    /// The dropout rate on attention probabilities.
    pub attention_probs_dropout_prob: f32,
    /// The standard deviation of the weights that [`crate::Backbone::write_random`] makes.
    pub initializer_range: f32,
}

/// BERT-base, as in transformers.
impl Default for BertConfig {
    fn default() -> Self {
        Self::new(12, 768, 12)
    }
}

impl BertConfig {
    /// BERT's usual proportions at this size.
    pub fn new(layers: usize, width: usize, heads: usize) -> Self {
        Self {
            model_type: Family::Bert,
            vocab_size: 30_522,
            hidden_size: width,
            num_hidden_layers: layers,
            num_attention_heads: heads,
            intermediate_size: 4 * width,
            max_position_embeddings: 512,
            pad_token_id: None,
            type_vocab_size: 2,
            layer_norm_eps: 1e-12,
            hidden_dropout_prob: 0.1,
            attention_probs_dropout_prob: 0.1,
            initializer_range: DEVIATION,
        }
    }

    /// The most tokens in a sequence.
    pub fn positions(&self) -> usize {
        self.max_position_embeddings
            .saturating_sub(self.first_position())
    }

    pub(crate) fn first_position(&self) -> usize {
        match self.model_type {
            Family::Roberta => self.pad_token_id.unwrap_or(1).saturating_add(1),
            _ => 0,
        }
    }

    /// Reads a `config.json`, refusing the variants that would silently compute something else.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let mut json = serde_json::Value::Object(read_json(path)?);
        if let Some(found) = json.get("model_type") {
            let cause = format!(
                "model_type is {found}; bert, distilbert, roberta and xlm-roberta are supported"
            );
            let family = Family::deserialize(found).map_err(|_| Error::file(path, cause))?;
            family.translate(&mut json);
        }
        let supported = [
            ("hidden_act", "gelu"),
            ("position_embedding_type", "absolute"),
        ];
        for (key, supported) in supported {
            if let Some(found) = json.get(key).filter(|&found| found != supported) {
                let cause = format!("{key} is {found}, and only \"{supported}\" is supported");
                return Err(Error::file(path, cause));
            }
        }
        if json["is_decoder"] == true {
            return Err(Error::file(
                path,
                "is_decoder is true, and only encoders are supported",
            ));
        }
        let config = Self::deserialize(json).map_err(|cause| Error::file(path, cause))?;
        config
            .validate()
            .map_err(|cause| Error::file(path, cause))?;
        Ok(config)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let sizes = [
            ("vocab_size", self.vocab_size),
            ("hidden_size", self.hidden_size),
            ("num_hidden_layers", self.num_hidden_layers),
            ("num_attention_heads", self.num_attention_heads),
            ("intermediate_size", self.intermediate_size),
            ("max_position_embeddings", self.positions()),
            ("type_vocab_size", self.type_vocab_size),
        ];
        let rates = [self.hidden_dropout_prob, self.attention_probs_dropout_prob];
        let cause = if let Some((name, _)) = sizes.iter().find(|(_, size)| *size == 0) {
            format!("{name} is 0")
        } else if !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            let (heads, width) = (self.num_attention_heads, self.hidden_size);
            format!("{heads} attention heads do not divide a hidden_size of {width}")
        } else if let Some(rate) = rates.iter().find(|rate| !(0.0..1.0).contains(*rate)) {
            format!("a dropout rate is {rate}, but must be at least 0 and below 1")
        } else if !(self.initializer_range > 0.0 && self.initializer_range.is_finite()) {
            format!(
                "initializer_range is {}, but must be above 0",
                self.initializer_range
            )
        } else {
            return Ok(());
        };
        Err(Error::Architecture(cause))
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| Error::file(path, cause))
}

/// A text file, less the byte-order mark that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    Ok(text
        .strip_prefix('\u{feff}')
        .map(str::to_owned)
        .unwrap_or(text))
}
