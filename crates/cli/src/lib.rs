//! Finds the shortcuts that a question-answering model leans on, repairs it, and proves the repair.
//!
//! ```no_run
//! let data = cvcqa::dataset("squad")?;
//! let model = cvcqa::open("distilbert/distilbert-base-cased-distilled-squad")?;
//! let report = cvcqa::repair(&model, &data).minutes(10.0).run("runs/repaired")?;
//! println!("{}", cvcqa::render::text(&report));
//! assert!(report.outcome.passed);
//! # Ok::<(), cvcqa::Error>(())
//! ```
//!
//! The library prints nothing. Its remarks and warnings go to the `log` crate, under the target
//! `cvcqa`, and an [`Observer`] hears of its progress. [`engine`] has training and evaluation.

mod answer_lines;
mod answering;
mod attacks;
mod audited;
mod card;
#[doc(hidden)]
pub mod cli;
mod commands;
mod compared;
mod data;
mod error;
mod examples;
mod explained;
mod files;
mod flags;
mod given;
mod interrupt;
mod models;
mod pages;
mod progress;
mod question;
mod reading;
pub mod render;
mod repair;
mod repaired;
mod reproduce;
mod runs;
mod source;
mod tables;
mod terminal;
mod training;
mod trial;

use std::io::{self, Write};
use std::path::Path;

pub use cvcqa_engine as engine;
pub use cvcqa_engine::{Compute, Model, Observer, Precision};
pub use data::{Data, dataset};
pub use error::Error;
pub use repair::{RepairBuilder, RepairReport, repair};

const LOG_TARGET: &str = "cvcqa";

/// Opens a run folder, or a fine-tuned model by its hub name or folder, on the CPU.
pub fn open(name: impl AsRef<Path>) -> Result<Model, Error> {
    open_on(name, &Compute::cpu())
}

/// The same on another device, or at another precision.
pub fn open_on(name: impl AsRef<Path>, compute: &Compute) -> Result<Model, Error> {
    models::open(name.as_ref(), None, compute).map_err(Error::of)
}

/// Writes a result to standard output.
fn print(text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

/// Logs a remark, or a warning if it starts as one. The command shows both on standard error.
fn note(text: impl std::fmt::Display) {
    let text = terminal::printable_lines(&text.to_string());
    match text.strip_prefix("warning: ") {
        Some(warning) => log::warn!(target: LOG_TARGET, "{warning}"),
        None => log::info!(target: LOG_TARGET, "{text}"),
    }
}
