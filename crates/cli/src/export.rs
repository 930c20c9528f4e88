//! Exporting a run.
//!
//! The model card takes its figures from the run's `report.json` or `repair.json`.

use std::path::Path;

use cvcqa_data::Task;
use cvcqa_engine::RunFolder;

use crate::error::Result;
use crate::render::card::model_card;

/// Writes a finished run as a Hugging Face model, with a model card, in a new or empty folder. Of a
/// CVC run it writes the robust branch, which is CVC-IV.
pub fn export(run: impl AsRef<Path>, out: impl AsRef<Path>) -> Result<()> {
    let run = RunFolder::open(run.as_ref())?;
    ensure!(
        run.settings().task != Task::Select,
        "{} selects nodes, and transformers has no model with our node markers or graph layers; serve the run with `predict`",
        run.path().display()
    );
    Ok(run.export(out.as_ref(), Some(&model_card(&run)?))?)
}
