//! Transformer encoders (BERT, DistilBERT, RoBERTa, ELECTRA, DeBERTa-v3 and ModernBERT), HGNN with its
//! baselines, and the multi-branch model of counterfactual variable control.
//!
//! A [`Backbone`] is a pretrained encoder from the Hugging Face hub or a folder. Weights live in
//! [`Parameters`], a map from name to tensor, which is what optimisers and checkpoints see; a model
//! such as [`MultiBranch`] is a cheap typed handle on them.
//!
//! ```
//! use cvcqa_models::burn::prelude::*;
//! use cvcqa_models::{Backbone, BertConfig, TokenBatch};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! // For a real one: Backbone::open("google-bert/bert-base-uncased", |_| ())
//! let words = ["rain", "fell", "who", "left"];
//! let backbone = Backbone::write_random(folder, BertConfig::new(2, 16, 2), &words, 1)?;
//!
//! let tokenizer = backbone.tokenizer();
//! let pair = tokenizer.pair(&tokenizer.encode("Rain fell")?, &tokenizer.encode("Who left")?);
//! let hidden = backbone.encoder(&Device::flex())?.hidden_states(&TokenBatch::new(&[pair]));
//! assert_eq!(hidden.dims(), [7, 16]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backbone;
mod baseline;
mod batch;
mod checkpoint;
mod config;
mod encoder;
mod error;
mod export;
mod family;
mod head;
mod hgnn;
mod hub;
mod multi_branch;
mod nodes;
mod output;
// It is public only for the engine, and for the program that trains the built-in HGNN.
#[doc(hidden)]
pub mod page_graph;
mod parameters;
mod pretraining;
mod source;
mod tensor_file;
mod tokenizer;

pub use backbone::Backbone;
pub use baseline::{Baseline, BaselineConfig, BaselineKind};
pub use batch::{Sequence, TokenBatch};
pub use burn;
pub use config::BertConfig;
pub use encoder::Bert;
pub use error::Error;
pub use export::Export;
pub use family::Family;
pub use head::Head;
pub use hgnn::{Aggregation, HgnnConfig, Readout};
pub use hub::Download;
pub use multi_branch::{Branch, Branching, MultiBranch};
pub use nodes::{MARKER_KINDS, Piece};
pub use output::{ModelOutput, ModelOutput as Reading};
pub use parameters::{Parameter, Parameters};
pub use pretraining::{PretrainingLogits, PretrainingModel};
pub use tokenizer::Tokenizer;
