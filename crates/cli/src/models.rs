//! From `--model` and its flags to a model.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cvcqa_data::{Example, SpanExample, Task};
use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{Answering, Compute, Inference, Model, Rule, RunFolder};

use crate::flags::finite;
use crate::reading::Reading;
use crate::{note, progress, runs, training};

/// Which model answers, and how.
#[derive(clap::Args, Default)]
pub(crate) struct Flags {
    /// A run folder, a fine-tuned model's hub name or folder, or for nodes bm25 or first-k [default: the latest run]
    #[arg(long)]
    pub(crate) model: Option<PathBuf>,
    /// The names of a hub model's labels in its own order, if it calls them LABEL_0 and so on
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        help_heading = "Pairs"
    )]
    labels: Option<Vec<String>>,
    /// The tokens of a sequence [default: the run's own, or 384]
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// The tokens that neighbouring windows share [default: the run's own, or a third of that]
    #[arg(long, value_name = "N", help_heading = "Spans")]
    overlap: Option<usize>,
    /// The longest answer [default: the run's own, or 30]
    #[arg(long, value_name = "N", help_heading = "Spans")]
    max_answer_tokens: Option<usize>,
    /// Whether "no answer" may be the answer [default: if the run was trained so, or the model's name says SQuAD 2]
    #[arg(long, value_parser = ["on", "off"], num_args = 0..=1, default_missing_value = "on", help_heading = "Spans")]
    no_answer: Option<String>,
    /// The score that a node must exceed [default: the run's own, tuned on valid, or 0]
    #[arg(long, value_name = "SCORE", value_parser = finite, allow_negative_numbers = true, help_heading = "Nodes")]
    threshold: Option<f64>,
    /// The most nodes in an answer [default: any number for a run, or 2]
    #[arg(long, value_name = "K", help_heading = "Nodes")]
    keep: Option<NonZeroUsize>,
}

impl Flags {
    /// The model that was named, or else the latest run.
    pub(crate) fn open(&self, compute: &Compute) -> Result<Model> {
        let name = self.model.clone().or_else(runs::latest);
        let name = name
            .context("nothing has been trained from this folder: run `train`, or give --model")?;
        open(&name, self.labels.as_deref(), compute)
    }

    /// Applies the flags to a model that will be given examples of this task.
    pub(crate) fn adjust(
        &self,
        model: Model,
        task: Option<Task>,
        top_k: Option<usize>,
    ) -> Result<Model> {
        let mut answering = self.reading(task);
        (answering.keep, answering.candidates) = (self.keep.map(usize::from), top_k);
        answering.threshold = self.threshold.map(|threshold| threshold as f32);
        let model = model.answering(answering)?;
        ensure!(
            model.task() == Task::Select || (self.keep.is_none() && self.threshold.is_none()),
            "--keep and --threshold are for the task select"
        );
        Ok(model)
    }

    /// The flags that a baseline shares. Its scores have another scale, so it keeps its threshold.
    pub(crate) fn reading(&self, task: Option<Task>) -> Answering {
        let mut answering = Answering::default();
        (answering.max_length, answering.overlap) = (self.max_length, self.overlap);
        (answering.max_answer_tokens, answering.task) = (self.max_answer_tokens, task);
        answering.abstains = self.no_answer.as_ref().map(|switch| switch == "on");
        answering
    }

    /// Gold answers never decide how a model answers, so this only warns, and says whether it did.
    pub(crate) fn warn_if_it_cannot_abstain<'a>(
        &self,
        model: &Model,
        examples: impl IntoIterator<Item = &'a Example>,
    ) -> bool {
        let has_unanswerable = examples
            .into_iter()
            .flat_map(Example::as_span)
            .any(SpanExample::is_unanswerable);
        let warns = has_unanswerable && !model.abstains() && self.no_answer.is_none();
        if warns {
            note(
                "warning: some questions have no answer, but the model will give one to each; \
                  if it was trained to abstain, add --no-answer",
            );
        }
        warns
    }
}

/// The inference that `--inference` names, or else the model's default.
pub(crate) fn inference(model: &Model, name: Option<&str>) -> Result<Inference> {
    let named = name.map(|name| serde_json::from_value(name.into()));
    Ok(named.unwrap_or(Ok(model.inferences()[0]))?)
}

/// A model that selects nodes takes a span set as its sentences.
pub(crate) fn read_for(model: &Model, reading: &mut Reading) {
    if model.task() == Task::Select {
        reading.task.get_or_insert(Task::Select);
    }
}

/// A run of the first release does not record its training rows, so they are read from its data.
pub(crate) fn with_training_rows(model: Model) -> Model {
    let Some(run) = model.run().filter(|run| !run.records_training_rows()) else {
        return model;
    };
    let settings = run.settings();
    let read = || {
        ensure!(
            !["", "-"].contains(&&*settings.data),
            "it does not name its data"
        );
        let data = training::open_source(settings, Some(settings.task))?
            .training_data_again(settings.limit)?;
        ensure!(
            run.was_trained_on(&data),
            "{} has changed since",
            settings.data
        );
        Ok(data)
    };
    match read() {
        Ok(data) => model.trained_on(data.train()),
        Err(cause) => {
            note(format_args!(
                "warning: cannot tell which rows {} was trained on: {cause:#}",
                run.path().display()
            ));
            model
        }
    }
}

pub(crate) fn open(name: &Path, labels: Option<&[String]>, compute: &Compute) -> Result<Model> {
    match name.to_str().filter(|_| !RunFolder::exists(name)) {
        Some("bm25") => return Ok(Model::from_rule(Rule::Bm25)),
        Some("first-k") => return Ok(Model::from_rule(Rule::FirstK)),
        _ => {}
    }
    // `runs/typo` is no hub name.
    let holds_runs = |folder: &Path| {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        folder == "runs" || entries.any(|entry| RunFolder::exists(&entry.path()))
    };
    let is_owner = |owner: &Path| {
        owner.iter().count() == 1 && owner.file_name().is_some() && !holds_runs(owner)
    };
    let without_revision = Path::new(
        name.to_str()
            .and_then(|name| name.split('@').next())
            .unwrap_or_default(),
    );
    let is_backbone = match name.exists() {
        true => name.join("config.json").exists(),
        false => without_revision.parent().is_some_and(is_owner),
    };
    if is_backbone && !RunFolder::exists(name) {
        let name = name.to_string_lossy();
        let backbone = Backbone::open(&name, progress::model_downloads(&name))?;
        let backbone = labels
            .into_iter()
            .try_fold(backbone, Backbone::with_labels)?;
        return Ok(Model::fine_tuned(&backbone, compute)?);
    }
    ensure!(
        labels.is_none(),
        "--labels is for a model that was fine-tuned elsewhere"
    );
    let model = Model::open(name, compute)?;
    if model.run().is_some_and(|run| run.summary().is_none()) {
        let path = name.display();
        note(format_args!(
            "warning: {path} has not finished training; `train --resume --out {path}` continues it"
        ));
    }
    Ok(model)
}
