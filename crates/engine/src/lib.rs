//! Training, run folders, prediction and evaluation.
//!
//! [`Training`] turns a backbone and examples into a run folder, [`Model`] opens one to answer
//! questions, and [`Evaluation`] measures, audits or compares it, clean and under attack. Nothing
//! here prints: an [`Observer`] hears what happens.
//! [`Repair`] makes a trained model robust, and [`Pretraining`] makes a backbone from pages that have no labels.
//!
//! ```
//! use cvcqa_engine::cvcqa_data::Task;
//! use cvcqa_engine::cvcqa_models::{Backbone, BertConfig};
//! use cvcqa_engine::{Compute, Evaluation, Model, Settings, Training, TrainingData};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (folder, run) = (scratch.path().join("backbone"), scratch.path().join("run"));
//! // For a real one: Backbone::open(cvcqa_engine::DEFAULT_BACKBONE, |_| ())
//! let backbone = Backbone::write_random(&folder, BertConfig::new(2, 16, 2), &["the"], 1)?;
//! let generated = |seed| cvcqa_datasets::generate_sample(16, 0.85, seed);
//! let data = TrainingData::new(generated(1), generated(2));
//! let (settings, compute) = (Settings::new(&backbone, Task::Choice), Compute::cpu());
//!
//! Training::start(&run, settings, &backbone, &data, &compute, false)?.run(&mut ())?;
//!
//! let model = Model::open(&run, &compute)?;
//! let report = Evaluation::new("test").run(&model, &generated(3), &mut ())?;
//! assert_eq!(report.results.len(), 2, "a row each for CVC-IV and CVC-MV");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod architecture;
mod audit;
mod case;
mod comparison;
mod compute;
mod decoding;
mod encoding;
mod error;
mod evaluation;
mod event;
mod explanation;
mod exposure;
mod figure;
mod fingerprint;
mod gates;
mod inference;
mod marking;
mod method;
mod model;
mod prediction;
mod repair;
mod report;
mod run;
mod scoring;
mod seed;
mod selection;
mod settings;
mod tagging;
mod training;
mod view;

pub use architecture::Architecture;
pub use audit::{
    AttackScore, Audit, Bin, Calibration, DataAudit, Duplicates, Finding, FindingKind, Heuristic,
    Leak, MutedScore, Slice, Slicing,
};
pub use case::{Case, Reply};
pub use comparison::{Change, Comparison};
pub use compute::{Compute, Precision};
pub use encoding::Fit;
pub use error::Error;
pub use evaluation::{Evaluation, score_answers};
pub use event::{Event, Observer, Stage};
pub use explanation::{Explanation, Series, SeriesKind, Slot, Word};
pub use figure::Figure;
pub use gates::{Gate, Gates};
pub use inference::Inference;
pub use marking::Merge;
pub use method::{Bias, BiasTraining, Method};
pub use model::{Answering, Model};
pub use prediction::{
    Candidate, ChoicePrediction, PairPrediction, Prediction, SelectPrediction, SpanPrediction,
};
pub use repair::{Blend, Repair, Repaired};
pub use report::{AttackCoverage, Cell, Gain, Metrics, Report, Row};
pub use run::{RunFolder, Spread, Summary};
pub use selection::Rule;
pub use settings::{AdaptorOrder, DEFAULT_BACKBONE, Edge, GraphStart, Settings};
pub use tagging::TaggerKind;
pub use training::pretraining::{
    HeldOutScore, Pretraining, PretrainingObjective, PretrainingSettings, PretrainingSummary, Size,
};
pub use training::{Training, TrainingData};
pub use view::View;
pub use {cvcqa_attacks, cvcqa_cvc, cvcqa_data, cvcqa_models};
