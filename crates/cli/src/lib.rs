//! Finds the shortcuts that a question-answering model leans on, repairs it, and proves the repair.
//!
//! Each command of the `cvcqa` binary is a function here, with a builder method for each flag. The
//! library prints nothing: its notes and warnings go to the `log` crate, and an [`Observer`]
//! receives its progress events.
//!
//! # Answer a question
//!
//! ```no_run
//! use cvcqa::data::SpanExample;
//!
//! let model = cvcqa::open("distilbert/distilbert-base-cased-distilled-squad")?;
//! let example = SpanExample::new("q1", "The bridge opened in 1932.", "When did it open?", None);
//! let answer = cvcqa::answer(&model, &example.into())?;
//! assert_eq!(answer.text(), Some("1932"));
//! # Ok::<(), cvcqa::Error>(())
//! ```
//!
//! # Audit a model, and repair it
//!
//! ```no_run
//! let data = cvcqa::dataset("squad")?;
//! let model = cvcqa::open("distilbert/distilbert-base-cased-distilled-squad")?;
//! let audit = cvcqa::audit(&model, &data).run()?;
//! std::fs::write("report.html", cvcqa::render::html(&audit)?)?;
//!
//! let repair = cvcqa::repair(&model, &data).out("runs/repaired").run()?;
//! println!("{}", cvcqa::render::text(&repair));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Train
//!
//! ```
//! # use cvcqa::engine::cvcqa_models::{Backbone, BertConfig};
//! # let scratch = tempfile::tempdir()?;
//! # let (backbone, out) = (scratch.path().join("backbone"), scratch.path().join("run"));
//! # Backbone::write_random(&backbone, BertConfig::new(2, 16, 2), &["the"], 1)?;
//! let data = cvcqa::dataset("sample")?.limit(16);
//! let trained = cvcqa::train(&data)
//!     .set("backbone", backbone) // a hub name or a folder
//!     .set("method", "ct")
//!     .set("epochs", 1)
//!     .out(out)
//!     .run()?;
//! let report = cvcqa::evaluate(&trained.model, &data).attacks("adv3").run()?;
//! assert_eq!(report.report.results[1].set, "adv3");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Audit your own code
//!
//! ```
//! use cvcqa::data::{Answer, Task};
//!
//! // It takes the option with most words from the passage, and never reads the question.
//! let word_matcher = cvcqa::predictor_fn("word matcher", Task::Choice, |example| {
//!     let options = &example.as_choice().unwrap().options;
//!     let is_in_passage = |word: &&str| example.passage().contains(word);
//!     let matches = |&index: &usize| options[index].split(' ').filter(is_in_passage).count();
//!     Answer::Index((0..options.len()).max_by_key(matches).unwrap())
//! });
//! let report = cvcqa::audit(&word_matcher, &cvcqa::dataset("sample")?).run()?;
//! assert!(report.audit.findings.iter().any(|finding| finding.subject == "question"));
//! # Ok::<(), cvcqa::Error>(())
//! ```

#[macro_use]
mod error;

mod audit;
mod compare;
mod dataset;
mod downloads;
mod endpoint;
mod evaluate;
mod explain;
mod export;
mod files;
mod open;
mod overrides;
mod pages;
mod probes;
mod read_settings;
pub mod render;
mod repair;
mod runs;
mod score;
mod subject;
mod suite;
mod train;

pub use audit::{AuditBuilder, AuditReport, DataAuditReport, audit, audit_data};
pub use compare::{CompareBuilder, CompareReport, compare};
pub use cvcqa_datasets::{SplitName, Subset};
pub use cvcqa_engine::{
    AnswerRecord, Compute, Model, Observer, Precision, PredictOptions, Predictor, predictor_fn,
};
pub use dataset::{Data, dataset};
pub use endpoint::{Api, Endpoint, EndpointBuilder, EndpointUsage, endpoint};
pub use error::Error;
pub use evaluate::{EvalReport, EvaluateBuilder, answer, evaluate};
pub use explain::{ExplainBuilder, explain};
pub use export::export;
pub use open::{OpenWithBuilder, open, open_with};
pub use overrides::ConfigOverrides;
pub use pages::{AskBuilder, PagesBuilder, ask, pages};
pub use probes::{Predictions, ProbesBuilder, probes};
pub use read_settings::ReadSettings;
pub use repair::{RepairBuilder, RepairReport, repair};
pub use score::score;
pub use suite::AttackOptions;
pub use train::{TrainBuilder, Trained, train};
pub use {cvcqa_data as data, cvcqa_engine as engine};

/// The items that the binary shares with the library. They are not a stable interface.
#[doc(hidden)]
pub mod internal {
    pub use crate::dataset::partial;
    pub use crate::downloads::*;
    pub use crate::files::write_file;
    pub use crate::open::at_precision;
    pub use crate::pages::log_warnings;
    pub use crate::probes::{parse_probe_id, task_of};
    pub use crate::render::items::ITEMS_HEADER;
    pub use crate::render::repair::describe_blend;
    pub use crate::render::table::{SEEN, inference_title, label, mark, related_remark, table};
    pub use crate::render::terminal::{
        markdown, printable, printable_lines, shell_word, shortened,
    };
    pub use crate::runs::*;
    pub use crate::subject::{adapt, warn_if_it_cannot_abstain};
    pub use crate::suite::{check_task, open_wordnet};
    pub use crate::train::{GPU_MICRO_BATCH_TOKENS, sample_for, start_training};
}
