//! Examples, file readers and text tools for question answering.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("questions.jsonl");
//! let line = r#"{"passage":"Ivo left.","question":"Who left?","options":["Ivo","Una"],"answer":0}"#;
//! std::fs::write(&path, line)?;
//!
//! let contents = cvcqa_data::read(&path, None)?.into_valid()?;
//! let example = contents.examples[0].as_choice().unwrap();
//! assert_eq!(example.options[example.answer.unwrap()], "Ivo");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The Cargo features `html`, `parquet`, `xlsx`, `chinese` and `nlprule` are on by default. A file
//! that needs one that is off is refused with an error that names the feature.

mod answers;
#[doc(hidden)]
pub mod atomic;
mod charset;
mod contents;
mod corpus;
mod error;
mod example;
mod faq;
mod format;
mod page;
mod pair;
mod read;
mod select;
mod shared;
mod span;
mod span_to_select;
mod split;
mod stand_ins;
mod subset;
mod task;

pub mod text;

pub use answers::Answer;
pub use contents::{Column, Contents, Problem, Severity};
pub use corpus::{Article, Corpus, CorpusPlace, Records};
pub use error::Error;
pub use example::{ChoiceExample, Example, join_question_and_option};
pub use faq::{FaqSet, FaqSource};
pub use format::Format;
pub use page::{Page, PageOptions, Pages, Place};
pub use pair::{Label, PairExample};
pub use read::{AnswerForm, ReadOptions, Streamed, data_files, read, read_answers, read_csv};
pub use select::{Document, Node, NodeKind, SelectExample};
pub use shared::{SharedContents, SharedExamples};
pub use span::{GoldSpan, SpanExample};
pub use split::Split;
pub use subset::{hold_out, sample};
pub use task::Task;
#[doc(hidden)]
pub use {
    answers::option_letter,
    read::{PredictionRecord, read_predictions},
};
