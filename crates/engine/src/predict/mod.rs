//! Models, and answering questions with them.

mod explanation;
mod forward;
mod inference;
mod model;
mod network;
mod output;
mod predictor;
mod rule;

pub use crate::task::{
    Candidate, ChoicePrediction, PairPrediction, Prediction, Response, SelectPrediction,
    SpanPrediction,
};
pub use explanation::{Explanation, Series, SeriesKind, Slot, Word};
pub(crate) use forward::{BranchOutputs, Forward, Request, requests, within_budget};
pub use inference::Inference;
pub(crate) use inference::{Decoder, gather};
pub(crate) use model::SetPredictions;
pub(crate) use model::weights::StartingPoint;
pub use model::{Model, PredictOptions};
pub(crate) use network::Network;
pub use output::{AnswerRecord, NodeRecord};
pub(crate) use predictor::responses;
pub use predictor::{Predictor, predictor_fn};
pub use rule::Rule;
