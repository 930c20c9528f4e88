//! The kinds of encoder.

use serde::{Deserialize, Serialize};

/// Which kind of encoder a model is: the `model_type` of its `config.json`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Family {
    /// BERT.
    #[default]
    Bert,
    /// DistilBERT, which has no segment embeddings, and a ReLU in its pooler.
    DistilBert,
    /// RoBERTa, whose positions count from after the padding token's id. XLM-RoBERTa is the same
    /// network.
    #[serde(alias = "xlm-roberta")]
    Roberta,
    /// ELECTRA, whose embeddings may be narrower than its layers.
    Electra,
    /// DeBERTa-v3, which has relative positions. It shares its `model_type` with DeBERTa-v2.
    #[serde(rename = "deberta-v2")]
    DebertaV2,
    /// ModernBERT, which has rotary positions and sliding windows, and reads up to 8,192 tokens.
    ModernBert,
}

impl Family {
    /// Every `model_type` that is supported, for messages.
    pub(crate) const MODEL_TYPES: &str =
        "bert, distilbert, roberta, xlm-roberta, electra, deberta-v2 and modernbert";
}
