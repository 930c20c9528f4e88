//! The bias models that are not the backbone: small ones, and files of probabilities.
//!
//! The TF-IDF and overlap models are fitted by 1,000 steps of Adam, without a penalty on their few
//! weights. Word vectors stay fixed. The small models show no progress, and start again after a stop.

mod fitting;
mod overlap;
mod position;
pub(super) mod table;
mod tfidf;

use burn::prelude::*;

use super::data::EncodedData;
use crate::Error;
use crate::config::Bias;
use crate::task::Preprocessor;
use table::Table;

/// Fits or reads a bias model, and returns its probabilities for the training examples. `embeddings`
/// gives the backbone's word vectors, `[vocabulary, width]`.
pub(super) fn outputs(
    bias: &Bias,
    data: &EncodedData,
    preprocessor: &Preprocessor,
    embeddings: impl Fn() -> Result<Tensor<2>, Error>,
    seed: u64,
) -> Result<Table, Error> {
    let vectors = || {
        let table = embeddings()?.to_device(&Device::flex());
        overlap::WordVectors::new(table, &preprocessor.tokenizer, data)
    };
    match bias {
        Bias::Tfidf => tfidf::outputs(data, &*preprocessor.tagger, seed),
        Bias::Position => Ok(position::outputs(data)),
        Bias::Overlap => overlap::regression(data, &vectors()?, seed),
        Bias::Cbow => overlap::network(overlap::cbow, data, &vectors()?, seed),
        Bias::Hand => overlap::network(overlap::hand, data, &vectors()?, seed),
        Bias::File(path) => table::read(path, data),
        Bias::View(_) => unreachable!("the backbone is trained on a view as a run of its own"),
    }
}
