//! The sizes of an encoder, under the names of BERT's `config.json`.
//!
//! Only BERT may lack a `model_type`. A setting that would change the arithmetic and is not supported
//! is refused by name. In every family, those are an activation other than `gelu` in the layers,
//! `is_decoder`, `is_causal`, `pruned_heads` and `quantization_config`. Each family's file checks its
//! own settings, and lists the dropout rates that it reads. An export records the rates that training
//! used.

mod file;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::encoder::{DebertaSettings, ModernBertSettings};
use crate::source::DEVIATION;
use crate::{Error, Family};
pub(crate) use file::ConfigFile;

/// The configuration of an encoder of any [`Family`].
///
/// It also holds the settings that only one family has, which [`crate::Backbone::open`] reads. Where
/// they are not set, they are those of the family's released models.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct BertConfig {
    /// The kind of encoder.
    pub model_type: Family,
    /// The number of rows in the word embeddings.
    pub vocab_size: usize,
    /// The width of a hidden state.
    pub hidden_size: usize,
    /// The number of layers.
    pub num_hidden_layers: usize,
    /// The number of attention heads in each layer, which must divide the width.
    pub num_attention_heads: usize,
    /// The width inside the feed-forward blocks.
    pub intermediate_size: usize,
    /// The number of position embeddings or, in a family that has none, the length of the longest sequence.
    pub max_position_embeddings: usize,
    /// The padding token's id. RoBERTa leaves the positions up to this one unused.
    pub pad_token_id: Option<usize>,
    /// The number of segment embeddings.
    pub type_vocab_size: usize,
    /// The constant that is added to the variance in layer norm.
    pub layer_norm_eps: f32,
    /// The dropout rate on hidden states.
    pub hidden_dropout_prob: f32,
    /// The dropout rate on attention probabilities.
    pub attention_probs_dropout_prob: f32,
    /// The standard deviation of the weights that [`crate::Backbone::write_random`] makes.
    pub initializer_range: f32,
    /// The family's other dropout rates, by their names in `config.json`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) dropout_rates: BTreeMap<String, f32>,
    /// The width of ELECTRA's embeddings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) embedding_size: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) deberta: Option<DebertaSettings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) modernbert: Option<ModernBertSettings>,
}

/// One of a family's dropout rates, such as its classifier's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DropoutSetting {
    /// Its name in `config.json`.
    key: &'static str,
    /// Where it is not set, it is either the rate on hidden states or 0.
    follows_hidden: bool,
}

impl DropoutSetting {
    pub(crate) const fn or_hidden(key: &'static str) -> Self {
        Self {
            key,
            follows_hidden: true,
        }
    }

    pub(crate) const fn or_zero(key: &'static str) -> Self {
        Self {
            key,
            follows_hidden: false,
        }
    }
}

/// BERT-base, as in transformers.
impl Default for BertConfig {
    fn default() -> Self {
        Self::new(12, 768, 12)
    }
}

impl BertConfig {
    /// Creates a configuration of this size, with BERT's usual proportions.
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
            dropout_rates: BTreeMap::new(),
            embedding_size: None,
            deberta: None,
            modernbert: None,
        }
    }

    /// Returns the maximum number of tokens in a sequence.
    pub fn positions(&self) -> usize {
        self.max_position_embeddings
            .saturating_sub(self.first_position())
    }

    /// Replaces the checkpoint's dropout rates, its heads' included, with this one.
    pub fn set_dropout(&mut self, rate: f32) {
        self.hidden_dropout_prob = rate;
        self.attention_probs_dropout_prob = rate;
        self.dropout_rates.clear();
    }

    /// Returns the number of weights in one layer's matrices, which is also its multiplications for
    /// each token apart from attention.
    pub fn weights_per_layer(&self) -> usize {
        let feed_forward = self.model_type.encoder().feed_forward_matrices();
        self.hidden_size * (4 * self.hidden_size + feed_forward * self.intermediate_size)
    }

    pub(crate) fn dropout(&self, setting: DropoutSetting) -> f32 {
        let fallback = if setting.follows_hidden {
            self.hidden_dropout_prob
        } else {
            0.0
        };
        self.dropout_rates
            .get(setting.key)
            .copied()
            .unwrap_or(fallback)
    }

    pub(crate) fn embedding_width(&self) -> usize {
        self.embedding_size.unwrap_or(self.hidden_size)
    }

    pub(crate) fn first_position(&self) -> usize {
        self.model_type.encoder().first_position(self)
    }

    pub(crate) fn has_token_types(&self) -> bool {
        self.model_type.encoder().has_token_types(self)
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let sizes = [
            ("vocab_size", self.vocab_size),
            ("hidden_size", self.hidden_size),
            ("num_hidden_layers", self.num_hidden_layers),
            ("num_attention_heads", self.num_attention_heads),
            ("intermediate_size", self.intermediate_size),
            ("max_position_embeddings", self.positions()),
            ("embedding_size", self.embedding_width()),
        ];
        let rates = [self.hidden_dropout_prob, self.attention_probs_dropout_prob];
        let mut rates = rates.iter().chain(self.dropout_rates.values());
        let cause = if let Some((name, _)) = sizes.iter().find(|(_, size)| *size == 0) {
            format!("{name} is 0")
        } else if self.has_token_types() && self.type_vocab_size == 0 {
            "type_vocab_size is 0".into()
        } else if !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            let (heads, width) = (self.num_attention_heads, self.hidden_size);
            format!("{heads} attention heads do not divide a hidden_size of {width}")
        } else if let Some(rate) = rates.find(|rate| !(0.0..1.0).contains(*rate)) {
            format!("a dropout rate is {rate}, but must be at least 0 and below 1")
        } else if !(self.initializer_range > 0.0 && self.initializer_range.is_finite()) {
            format!(
                "initializer_range is {}, but must be above 0",
                self.initializer_range
            )
        } else {
            return self
                .model_type
                .encoder()
                .validate(self)
                .map_err(Error::Architecture);
        };
        Err(Error::Architecture(cause))
    }
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| Error::file(path, cause))
}

/// A text file, without the byte-order mark that some editors add.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::file(path, cause))?;
    Ok(text
        .strip_prefix('\u{feff}')
        .map(str::to_owned)
        .unwrap_or(text))
}
