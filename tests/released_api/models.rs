//! The released interface of `cvcqa-models`. It is frozen: see the parent module.

use std::collections::btree_map;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};

#[allow(unused_imports)]
use cvcqa_models::burn as _;
use cvcqa_models::burn::tensor::{Device, Tensor};
use cvcqa_models::{
    Aggregation, Backbone, Baseline, BaselineConfig, BaselineKind, Bert, BertConfig, Branch,
    Branching, Download, Error, Export, Family, Head, HgnnConfig, MARKER_KINDS, MultiBranch,
    Parameter, Parameters, Piece, PretrainingLogits, PretrainingModel, Reading, Readout, Sequence,
    TokenBatch, Tokenizer,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::AutoTraits;

structs! {
    BaselineConfig { kind: BaselineKind, width: usize, head: Head, .. }
    BertConfig {
        model_type: Family, vocab_size: usize, hidden_size: usize, num_hidden_layers: usize,
        num_attention_heads: usize, intermediate_size: usize, max_position_embeddings: usize,
        pad_token_id: Option<usize>, type_vocab_size: usize, layer_norm_eps: f32,
        hidden_dropout_prob: f32, attention_probs_dropout_prob: f32, initializer_range: f32, ..
    }
    Branching { shared_layers: usize, shortcuts: usize, head: Head, graph: HgnnConfig, .. }
    Download { file: &'static str, done: u64, total: u64, .. }
    HgnnConfig {
        hops: usize, aggregation: Aggregation, readout: Readout, intra: bool, inter: bool,
        global: bool, residual: bool, starts_at_identity: bool, ..
    }
    Parameter { shape: Vec<usize>, values: Tensor<1>, .. }
    PretrainingLogits { words: Option<Tensor<2>>, questions: Tensor<1>, nodes: Tensor<1>, .. }
    Reading { scores: Tensor<1>, states: Tensor<2>, .. }
}

exhaustive_enums! {
    Branch { Robust, Shortcut(usize) }
}

non_exhaustive_enums! {
    Aggregation { Fused = 0, Pipeline = 1 }
    BaselineKind { BiLstm = 0, Bidaf = 1, QaNet = 2 }
    Error {
        File { path: PathBuf, cause: String }, Unavailable { name: String, cause: String },
        MissingTensor { origin: String, name: String },
        WrongShape { origin: String, name: String, found: Vec<usize>, expected: Vec<usize> },
        Architecture(String), Tokenise(String)
    }
    Family { Bert = 0, DistilBert = 1, Roberta = 2 }
    Head { Sequence = 0, Span = 1, Nodes = 2, Labels = 3, Tags = 4 }
    Readout { Mean = 0, Marker = 1 }
}

implements! {
    Aggregation:
        AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    Backbone: AutoTraits, Clone, Debug;
    Baseline: AutoTraits, Clone, Debug;
    BaselineConfig: AutoTraits, Clone, Copy, Debug, Eq, PartialEq;
    BaselineKind: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Bert: AutoTraits, Clone, Debug;
    BertConfig: AutoTraits, Clone, Debug, Default, DeserializeOwned, PartialEq, Serialize;
    Branch: AutoTraits, Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd;
    Branching: AutoTraits, Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize;
    Download: AutoTraits, Clone, Copy, Debug;
    Error: AutoTraits, Debug, Display, std::error::Error;
    Export<'a>: AutoTraits, Clone, Debug;
    Family: AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    Head: AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    HgnnConfig: AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    MultiBranch: AutoTraits, Clone, Debug;
    Parameter: AutoTraits, Clone, Debug;
    Parameters:
        AutoTraits, Clone, Debug, Default, FromIterator<(String, Parameter)>,
        IntoIterator<Item = (String, Parameter), IntoIter = btree_map::IntoIter<String, Parameter>>;
    Piece<'a>: AutoTraits, Clone, Copy, Debug;
    PretrainingLogits: AutoTraits, Clone, Debug;
    PretrainingModel: AutoTraits, Clone, Debug;
    Reading: AutoTraits, Clone, Debug;
    Readout: AutoTraits, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Serialize;
    Sequence: AutoTraits, Clone, Debug, Eq, Hash, PartialEq, Serialize;
    TokenBatch: AutoTraits, Clone, Debug;
    Tokenizer: AutoTraits, Clone, Debug;
}

constants! {
    Export::FILES: [&'static str; 4];
    MARKER_KINDS: u8;
}

functions! {
    Backbone::name: fn(&Backbone) -> &str;
    Backbone::config: fn(&Backbone) -> &BertConfig;
    Backbone::tokenizer: fn(&Backbone) -> &Tokenizer;
    Backbone::has_pooler: fn(&Backbone) -> bool;
    Backbone::head: fn(&Backbone) -> Result<Head, Error>;
    Backbone::classifier_as: fn(&Backbone, Head) -> Result<(), Error>;
    Backbone::graph: fn(&Backbone) -> Option<HgnnConfig>;
    Backbone::reads_question_first: fn(&Backbone) -> bool;
    Backbone::encoder: fn(&Backbone, &Device) -> Result<Bert, Error>;
    Baseline::initial_parameters: fn(
        &Backbone, BaselineConfig, u64, &Device
    ) -> Result<Parameters, Error>;
    Baseline::new: fn(&BertConfig, BaselineConfig, &Parameters) -> Result<Baseline, Error>;
    Baseline::read: fn(&Baseline, &TokenBatch) -> Reading;
    BaselineConfig::new: fn(BaselineKind) -> BaselineConfig;
    BaselineConfig::validate: fn(&BaselineConfig) -> Result<(), Error>;
    Bert::hidden_states: fn(&Bert, &TokenBatch) -> Tensor<2>;
    Bert::pooled: fn(&Bert, &TokenBatch) -> Tensor<2>;
    BertConfig::new: fn(usize, usize, usize) -> BertConfig;
    BertConfig::positions: fn(&BertConfig) -> usize;
    Branching::new: fn(&BertConfig, usize) -> Branching;
    Export::new: fn(&BertConfig, Branching, &Parameters, &'a Tokenizer) -> Export<'a>;
    Export::with_question_first: fn(Export<'a>) -> Export<'a>;
    Export::write: fn(&Export<'a>, &str, &Path) -> Result<(), Error>;
    Head::outputs: fn(Head) -> usize;
    HgnnConfig::validate: fn(&HgnnConfig) -> Result<(), Error>;
    HgnnConfig::has_layers_of: fn(&HgnnConfig, &HgnnConfig) -> bool;
    MultiBranch::initial_parameters: fn(
        &Backbone, Branching, u64, &Device
    ) -> Result<Parameters, Error>;
    MultiBranch::new: fn(&BertConfig, Branching, &Parameters) -> Result<MultiBranch, Error>;
    MultiBranch::in_bf16: fn(MultiBranch) -> MultiBranch;
    MultiBranch::scores: fn(&MultiBranch, Branch, &TokenBatch) -> Tensor<1>;
    MultiBranch::read: fn(&MultiBranch, Branch, &TokenBatch) -> Reading;
    MultiBranch::word_embeddings: fn(&MultiBranch) -> Tensor<2>;
    Parameter::with_values: fn(&Parameter, Tensor<1>) -> Parameter;
    Parameters::read: fn(&Path, &Device) -> Result<(Parameters, Option<String>), Error>;
    Parameters::write: fn(&Parameters, &Path, Option<String>) -> Result<(), Error>;
    Parameters::get: for<'s> fn(&'s Parameters, &str) -> Option<&'s Parameter>;
    Piece::new: fn(&'a [u32], Option<u8>) -> Piece<'a>;
    PretrainingModel::initial_parameters: fn(
        &BertConfig, Option<&Backbone>, Branching, u64, &Device
    ) -> Result<Parameters, Error>;
    PretrainingModel::new: fn(
        &BertConfig, Branching, &Parameters
    ) -> Result<PretrainingModel, Error>;
    PretrainingModel::in_bf16: fn(PretrainingModel) -> PretrainingModel;
    PretrainingModel::forward: fn(&PretrainingModel, &TokenBatch, &[u32]) -> PretrainingLogits;
    Reading::summaries: fn(&Reading) -> Tensor<2>;
    Sequence::replace: fn(&mut Sequence, usize, u32);
    Sequence::ids: fn(&Sequence) -> &[u32];
    Sequence::types: fn(&Sequence) -> &[u32];
    TokenBatch::new: fn(&[Sequence]) -> TokenBatch;
    TokenBatch::with_dropout: fn(TokenBatch, &[u64]) -> TokenBatch;
    Tokenizer::window: fn(&Tokenizer, &[u32], &[Piece<'_>], bool) -> Sequence;
    Tokenizer::read: fn(&Path, &BertConfig) -> Result<Tokenizer, Error>;
    Tokenizer::train: fn(&[String], usize) -> Result<Tokenizer, Error>;
    Tokenizer::size: fn(&Tokenizer) -> usize;
    Tokenizer::mask_token: fn(&Tokenizer) -> Option<u32>;
    Tokenizer::special_tokens: fn(&Tokenizer) -> Vec<u32>;
    Tokenizer::encode_with_words: fn(&Tokenizer, &str) -> Result<(Vec<u32>, Vec<usize>), Error>;
    Tokenizer::write: fn(&Tokenizer, &Path) -> Result<(), Error>;
    Tokenizer::encode: fn(&Tokenizer, &str) -> Result<Vec<u32>, Error>;
    Tokenizer::encode_with_offsets: fn(
        &Tokenizer, &str
    ) -> Result<(Vec<u32>, Vec<Range<usize>>), Error>;
    Tokenizer::pair: fn(&Tokenizer, &[u32], &[u32]) -> Sequence;
    Tokenizer::special_tokens_in_pair: fn(&Tokenizer) -> usize;
    Tokenizer::second_text_start: fn(&Tokenizer, usize) -> usize;
}

fn backbone_open(name: &str, on_download: impl FnMut(Download)) -> Result<Backbone, Error> {
    Backbone::open(name, on_download)
}

fn backbone_write_random(
    folder: &Path,
    config: BertConfig,
    words: &[impl AsRef<str>],
    seed: u64,
) -> Result<Backbone, Error> {
    Backbone::write_random(folder, config, words, seed)
}

fn backbone_with_labels(this: Backbone, labels: &[impl AsRef<str>]) -> Result<Backbone, Error> {
    Backbone::with_labels(this, labels)
}

fn parameter_new<const D: usize>(tensor: Tensor<D>) -> Parameter {
    Parameter::new(tensor)
}

fn parameters_iter(this: &Parameters) -> impl Iterator<Item = (&str, &Parameter)> {
    Parameters::iter(this)
}

fn parameters_map(this: &Parameters, change: impl Fn(Tensor<1>) -> Tensor<1>) -> Parameters {
    Parameters::map(this, change)
}

fn tokenizer_encode_all(
    this: &Tokenizer,
    texts: &[impl AsRef<str> + Sync],
) -> Result<Vec<Vec<u32>>, Error> {
    Tokenizer::encode_all(this, texts)
}
