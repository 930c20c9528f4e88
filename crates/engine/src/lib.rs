//! Training, run folders, prediction and evaluation.
//!
//! [`Training`] turns a backbone and examples into a run folder, [`Model`] opens one to answer
//! questions, and [`Evaluation`] measures, audits or compares it, clean and under attack. Nothing here
//! prints: an [`Observer`] receives progress events. [`Repair`] makes a trained model robust, and
//! [`Pretraining`] makes a backbone from pages that have no labels.
//!
//! A branch sees a *view*: an example with some variables muted. The full view fixes the cut or the
//! windows, so every view and option sees the same tokens of it. Sequences are packed, a sequence that
//! several sets share is read once, and dropout masks are a hash of the sequence's seed and the element's
//! place, so they are the same in any batch and on any device.
//!
//! The modules are layers, and each uses only those before it: [`config`], the private `task`,
//! [`run`], [`predict`], [`eval`], [`train`] and [`pretrain`]. The crate's root re-exports them.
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

mod error;
mod event;
mod seed;

pub mod config;
pub mod eval;
pub mod predict;
pub mod pretrain;
pub mod run;
mod task;
pub mod train;

pub use error::Error;
pub use event::{Event, Observer, Stage, TruncationStats};
pub use {config::*, eval::*, predict::*, pretrain::*, run::*, train::*};
pub use {cvcqa_attacks, cvcqa_cvc, cvcqa_data, cvcqa_models};

// The names of the first release.
#[doc(no_inline)]
pub use {
    eval::{Estimate as Figure, ExampleReport as Case},
    event::TruncationStats as Fit,
    predict::PredictOptions as Answering,
};
