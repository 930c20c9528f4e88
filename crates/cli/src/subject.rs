//! A predictor, made ready to be measured on some examples.

use cvcqa_data::{Example, SpanExample, Split, Task};
use cvcqa_datasets::Subset;
use cvcqa_engine::{Inference, Model, PredictOptions, Predictor, RunFolder};

use crate::error::{Result, with_causes};
use crate::{Data, ReadSettings};

pub(crate) struct Subject<'a> {
    original: &'a dyn Predictor,
    /// If the predictor is a model, its copy for the examples' task.
    pub(crate) model: Option<Model>,
}

impl<'a> Subject<'a> {
    /// Prepares a predictor for `subset`, which is part of `data`.
    pub(crate) fn new(
        original: &'a dyn Predictor,
        data: &Data,
        subset: &Subset,
        options: PredictOptions,
    ) -> Result<Self> {
        let mut model = None;
        if let Some(own) = original.as_model() {
            own.run()
                .map_or(Ok(()), |run| check_unseen(run, data, subset))?;
            model = Some(adapt(
                with_training_rows(own.clone()),
                subset.task(),
                options,
            )?);
        }
        let subject = Self { original, model };
        let task = subject.predictor().task();
        let asked = subset.task().unwrap_or(task);
        ensure!(
            task == asked,
            "{}: its task is {asked}, not {task}, which is that of {}",
            data.source().name(),
            original.name()
        );
        if let Some(model) = &subject.model {
            warn_if_it_cannot_abstain(model, options, &subset.examples);
        }
        Ok(subject)
    }

    pub(crate) fn predictor(&self) -> &dyn Predictor {
        self.model.as_ref().map_or(self.original, |model| model)
    }

    pub(crate) fn default_inference(&self) -> Inference {
        self.model
            .as_ref()
            .map_or(Inference::Given, |model| model.inferences()[0])
    }
}

/// Applies options to a model that will be given examples of this task.
pub fn adapt(model: Model, task: Option<Task>, mut options: PredictOptions) -> Result<Model> {
    options.task = task;
    let model = model.answering(options)?;
    let has_node_options = options.keep.is_some() || options.threshold.is_some();
    ensure!(
        model.task() == Task::Select || !has_node_options,
        "--keep and --threshold are for the task select"
    );
    Ok(model)
}

/// Warns if the model cannot abstain where it should; returns whether it warned. Gold answers never
/// decide how a model answers.
pub fn warn_if_it_cannot_abstain<'a>(
    model: &Model,
    options: PredictOptions,
    examples: impl IntoIterator<Item = &'a Example>,
) -> bool {
    let has_unanswerable = examples
        .into_iter()
        .flat_map(Example::as_span)
        .any(SpanExample::is_unanswerable);
    let warns = has_unanswerable && !model.abstains() && options.abstains.is_none();
    if warns {
        log::warn!(
            "some questions have no answer, but the model will give one to each; if it was trained to abstain, add --no-answer"
        );
    }
    warns
}

/// Checks that examples that a run was trained on are not taken for unseen ones.
fn check_unseen(run: &RunFolder, data: &Data, subset: &Subset) -> Result<()> {
    if data.source().spec() != run.settings().data || subset.name == "dev" {
        return Ok(());
    }
    let role = data.split.map_or(Split::Test, |name| name.split());
    if ["all", "train"].contains(&subset.name) {
        log::warn!(
            "the run was trained on this data; --split test scores the part that it has not seen"
        );
    } else if data.source().holds_out(role) {
        ensure!(
            run.was_trained_on(&data.quietly(run.settings().limit).training_data()?),
            "{} has changed since training, so its held-out {role} examples cannot be found again; give other --data",
            data.source().name()
        );
    }
    Ok(())
}

/// Adds a run's training rows. The first release did not record them, so they are read from the run's data.
pub(crate) fn with_training_rows(model: Model) -> Model {
    let Some(run) = model.run().filter(|run| !run.records_training_rows()) else {
        return model;
    };
    let settings = run.settings();
    let read = || {
        let for_task = ReadSettings {
            task: Some(settings.task),
            ..ReadSettings::default()
        };
        let data = Data::of_run(&model, &for_task)?
            .quietly(settings.limit)
            .training_data()?;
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
            log::warn!(
                "cannot tell which rows {} was trained on: {}",
                run.path().display(),
                with_causes(&cause)
            );
            model
        }
    }
}
