//! The run folder: what it holds, and how it is read and written.
//!
//! A run is replaced only on request, and a folder that holds anything else is never used. Every file
//! appears by atomic rename, and one process writes at a time. Tensor files carry a checksum; if the
//! latest checkpoint is damaged, training continues from the one before it, with a warning.
//!
//! - `run.json` has the format version, the resolved settings, the encoder's sizes and the data's
//!   checksums. A release refuses a format that is newer than its own.
//! - `cvcqa-exposure.json` has hashes of the training rows, and the kinds of attack that were trained
//!   on.
//! - `tokenizer.json` is the tokenizer, and `tagger.bin` is nlprule's data, if that tagger is used.
//! - `model.safetensors` has the chosen weights, named `shared.`, `robust.` or `shortcuts.N.` and then
//!   as in transformers. A loss's own weights begin with `loss.`.
//! - `adaptor.safetensors` is the c-adaptor.
//! - `bias.jsonl` and `teacher.jsonl` have the outputs of a bias model and a teacher. Those that are
//!   encoders are ordinary runs, in `bias-model/` and `teacher/`.
//! - `resume.safetensors` and `resume-earlier.safetensors` are the last two checkpoints, with AdamW's
//!   moments by parameter name, and `start.safetensors` has self-distillation's starting weights. They
//!   are removed when the run finishes.
//! - `metrics.jsonl` has each step's loss, gradient norm and learning rate, and each validation score.
//!   With shortcut branches it also has each branch's own cross-entropy (`branch_losses`) and each
//!   shortcut's score (`shortcut_scores`). `training.svg` plots them.
//! - `summary.json` has a finished run's results, and `report.json` its evaluation.
//! - In a repair's folder, `original.sha256` keeps a resumed repair to the same model.

mod exposure;
mod fingerprint;
pub(crate) mod plot;
pub(crate) mod tensors;
mod writer;

use std::path::{Path, PathBuf};

use burn::prelude::*;
use cvcqa_cvc::{Adaptor, AdaptorForm, AdaptorInput};
use cvcqa_data::Task;
use cvcqa_models::{BertConfig, Export, Parameters, Tokenizer};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Error;
use crate::config::{Method, Settings};
use crate::task::Preprocessor;
pub(crate) use exposure::Exposure;
pub(crate) use fingerprint::Fingerprints;
pub(crate) use writer::{RunWriter, write_backbone};

/// The run folder's format version. Raise it whenever an older release could misread a folder.
pub(crate) const FORMAT: u64 = 1;

/// The manifest. A folder is a run once this file exists, so it is written last and removed first.
pub(crate) const MANIFEST: &str = "run.json";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
pub(crate) const TAGGER: &str = "tagger.bin";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const ADAPTOR: &str = "adaptor.safetensors";
pub(crate) const RESUME_STATE: &str = "resume.safetensors";
/// The weights that training began with, kept for self-distillation until it ends.
pub(crate) const START: &str = "start.safetensors";
/// The previous checkpoint, kept in case the latest is damaged.
const EARLIER_STATE: &str = "resume-earlier.safetensors";
pub(crate) const LOG: &str = "metrics.jsonl";
pub(crate) const PLOT: &str = "training.svg";
/// The summary. A run is finished once this file exists.
pub(crate) const SUMMARY: &str = "summary.json";
const REPORT: &str = "report.json";
/// The record of what the weights have been trained on. An exported model has this file too.
pub(crate) const EXPOSURE: &str = "cvcqa-exposure.json";
/// In a repair's folder: the run before blending, the export, and the reports.
pub(crate) const FINE_TUNED: &str = "fine-tuned";
/// The checksum of the weights that are being repaired.
pub(crate) const ORIGINAL: &str = "original.sha256";
const REPAIRED_MODEL: &str = "model";
const REPAIR_REPORTS: [&str; 2] = ["repair.json", "report.html"];
const CARD: &str = "README.md";
/// The outputs of a frozen bias model and of a teacher, and the folders of their own runs.
pub(crate) const BIAS_OUTPUTS: &str = "bias.jsonl";
pub(crate) const TEACHER_OUTPUTS: &str = "teacher.jsonl";
pub(crate) const BIAS_MODEL: &str = "bias-model";
pub(crate) const TEACHER_MODEL: &str = "teacher";
/// The prefix of the names of a loss's own weights.
pub(crate) const LOSS_WEIGHTS: &str = "loss.";
/// The file that a pre-training folder has in place of the manifest.
pub(crate) const PRETRAINING: &str = "pretraining.json";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) format: u64,
    /// The release that began the run.
    pub(crate) version: String,
    pub(crate) settings: Settings,
    pub(crate) encoder: BertConfig,
    pub(crate) adaptor_input: AdaptorInput,
    /// Whether the run was trained on questions that have no answer.
    pub(crate) abstains: bool,
    pub(crate) train: Checksum,
    pub(crate) valid: Checksum,
    /// The checksum of the attacked examples that were added to `train`.
    pub(crate) augmentation: Checksum,
}

impl Manifest {
    pub(crate) fn adaptor(&self) -> AdaptorForm {
        AdaptorForm::new(
            self.settings.adaptor,
            self.adaptor_input,
            self.encoder.hidden_size,
        )
    }
}

/// Identifies a set by its examples, wherever and in whatever format they were stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checksum {
    pub(crate) examples: usize,
    pub(crate) sha256: String,
}

/// The results of a finished run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of optimiser steps that were taken.
    pub steps: u64,
    /// The step whose weights were kept: the best on `valid`, or the last if there is no `valid`.
    pub chosen_step: u64,
    /// The robust branch's accuracy or F1 on `valid` at that step, as a percentage.
    pub valid_score: Option<f64>,
    /// Each shortcut's `c` over the adaptor's examples. Near 0, CVC-MV is only the biased product.
    pub c: Vec<Spread>,
    /// For node selection, the probability above which the robust branch's F1 on `valid` is best.
    pub threshold: Option<f32>,
    /// For node selection, the threshold on CVC-MV's scores that gives the best F1 on `valid`.
    pub mv_threshold: Option<f32>,
}

/// The minimum, median and maximum of some values.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spread {
    /// The smallest value.
    pub min: f32,
    /// The median value.
    pub median: f32,
    /// The largest value.
    pub max: f32,
}

/// A self-contained run on disk: evaluating it needs no files from outside its folder.
#[derive(Debug, Clone)]
pub struct RunFolder {
    path: PathBuf,
    pub(crate) manifest: Manifest,
    summary: Option<Summary>,
}

impl RunFolder {
    /// Returns whether a run has been begun in this folder. Another tool's `run.json` does not count.
    pub fn exists(path: &Path) -> bool {
        let file = path.join(MANIFEST);
        let is_ours =
            |json: serde_json::Value| json["format"].is_u64() && json["settings"].is_object();
        file.exists() && (path.join(writer::LOCK).exists() || read_json(&file).is_ok_and(is_ours))
    }

    /// Reads a run's settings and summary, and none of its weights.
    pub fn open(path: &Path) -> Result<Self, Error> {
        if !Self::exists(path) {
            let cause = if path.exists() {
                "not a run folder: it has no run.json of ours"
            } else {
                "no such run folder"
            };
            return Err(Error::run(path, cause));
        }
        let file = path.join(MANIFEST);
        let manifest: Manifest = read_versioned(&file, FORMAT)?;
        manifest
            .settings
            .validate(&manifest.encoder)
            .map_err(|cause| Error::run(&file, cause))?;
        let summary = path.join(SUMMARY);
        let summary = summary.exists().then(|| read_json(&summary)).transpose()?;
        Ok(Self {
            path: path.to_owned(),
            manifest,
            summary,
        })
    }

    /// Returns the path of the run folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the settings that the run was trained with.
    pub fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    /// Returns the run's results, or `None` until training has finished.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// Returns whether the run records which examples it was trained on. Runs of the first release do
    /// not, and need [`crate::Model::trained_on`].
    pub fn records_training_rows(&self) -> bool {
        self.path.join(EXPOSURE).exists()
    }

    pub(crate) fn exposure(&self) -> Result<Exposure, Error> {
        let mut exposure = Exposure::read(&self.path)?.with_settings(self.settings());
        exposure.is_incomplete |= !self.records_training_rows();
        exposure.abstains = self.manifest.abstains;
        Ok(exposure)
    }

    /// Keeps a report in the folder, as `report.json`.
    pub fn save_report(&self, report: &impl Serialize) -> Result<(), Error> {
        RunWriter::lock(&self.path)?.write_json(REPORT, report)
    }

    /// Reads the report that [`Self::save_report`] saved, if there is one.
    pub fn report<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let file = self.path.join(REPORT);
        file.exists().then(|| read_json(&file)).transpose()
    }

    /// Writes the run's robust branch, with its head and perhaps a model card, as a backbone in a new or
    /// empty folder. transformers reads it too, except for the graph layers and head of a node selector.
    pub fn export(&self, folder: &Path, card: Option<&str>) -> Result<(), Error> {
        let (settings, config) = (self.settings(), &self.manifest.encoder);
        if settings.baseline().is_some() {
            let cause = format!(
                "a {} is no encoder, so it cannot be a backbone",
                settings.architecture
            );
            return Err(Error::run(&self.path, cause));
        }
        let (_, weights) = self.read_weights(&Device::flex())?;
        let tokenizer = self.read_preprocessor()?.tokenizer;
        let mut export = Export::new(config, settings.branching(config), &weights, &tokenizer);
        if settings.question_first && settings.task == Task::Choice {
            export = export.with_question_first();
        }
        write_backbone(folder, &export, card, Some(&self.exposure()?))
    }

    pub(crate) fn read_preprocessor(&self) -> Result<Preprocessor, Error> {
        let config = &self.manifest.encoder;
        let tokenizer = Tokenizer::read(&self.path.join(TOKENIZER), config)?;
        let tagger = self.settings().tagger.open(Some(&self.path.join(TAGGER)))?;
        Ok(Preprocessor::new(
            self.settings(),
            config,
            tokenizer,
            tagger,
        ))
    }

    /// Reads the chosen weights, or the latest if none are chosen yet, and returns their file too.
    pub(crate) fn read_weights(&self, device: &Device) -> Result<(PathBuf, Parameters), Error> {
        let chosen = self.summary.is_some() || self.path.join(WEIGHTS).exists();
        let file = self.path.join(if chosen { WEIGHTS } else { RESUME_STATE });
        let weights = if chosen {
            tensors::read(&file, device)?.0
        } else {
            tensors::read_state(&self.path, device)?.0
        };
        Ok((file, weights))
    }

    pub(crate) fn read_adaptor(&self, device: &Device) -> Result<Option<Adaptor>, Error> {
        let shortcuts = self.settings().shortcut_views().len();
        if self.settings().method != Method::Cvc || self.summary.is_none() {
            return Ok(None);
        }
        let file = self.path.join(ADAPTOR);
        let (weights, _) = tensors::read(&file, device)?;
        let find = |name: &str| Some(weights.get(name)?.values.clone());
        let adaptor = Adaptor::from_weights(self.manifest.adaptor(), shortcuts, find);
        adaptor.map(Some).map_err(|cause| Error::run(&file, cause))
    }
}

/// Reads a manifest, unless its format is newer than `known`.
pub(crate) fn read_versioned<T: DeserializeOwned>(file: &Path, known: u64) -> Result<T, Error> {
    let json: serde_json::Value = read_json(file)?;
    if let Some(format) = json["format"].as_u64().filter(|&format| format > known) {
        let cause = format!(
            "the run has format {format}, and this release reads up to {known}: upgrade cvcqa"
        );
        return Err(Error::run(file, cause));
    }
    T::deserialize(json).map_err(|cause| Error::run(file, cause))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::run(path, cause))?;
    serde_json::from_slice(&bytes).map_err(|cause| Error::run(path, cause))
}
