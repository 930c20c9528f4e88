//! From the settings that were given to what a run starts or goes on with.

use anyhow::{Result, bail, ensure};
use cvcqa_data::{Split, Task};
use cvcqa_datasets::Store;
use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{
    Architecture, Compute, DEFAULT_BACKBONE, Method, RunFolder, Settings, Summary, TaggerKind,
    TrainingData, View,
};

use crate::given::Given;
use crate::reading::Reading;
use crate::source::{Part, Source};
use crate::{attacks, note, progress};

pub(crate) const GPU_MICRO_BATCH_TOKENS: usize = 16_384;
const GRAPH_SETTINGS: [&str; 6] = [
    "readout",
    "hops",
    "aggregation",
    "edges",
    "graph-residual",
    "graph-start",
];

/// The generated data of a task.
pub(crate) fn sample_for(task: Task) -> &'static str {
    match task {
        Task::Span => "sample-span",
        Task::Select => "sample-select",
        Task::Pair => "sample-pair",
        _ => "sample",
    }
}

pub(crate) fn open_source(settings: &Settings, task: Option<Task>) -> Result<Source> {
    let reading = Reading {
        task,
        ..Reading::default()
    };
    Source::open(
        &settings.data,
        reading.or_that_of(settings)?,
        settings.limit,
    )
}

/// A run's own settings under those that were given, and its data.
pub(crate) fn go_on(given: &Given, run: &RunFolder) -> Result<(Settings, Source)> {
    let settings = given.over(run.settings().clone())?;
    let source = open_source(&settings, Some(settings.task))?;
    Ok((settings, source))
}

/// What a new run starts from. The data's task decides some defaults.
pub(crate) fn begin(given: &Given, compute: &Compute) -> Result<(Settings, Source, Backbone)> {
    let name = given.text("backbone").unwrap_or(DEFAULT_BACKBONE);
    let backbone = Backbone::open(name, progress::model_downloads(name))?;
    let settings_for = |task| {
        let mut defaults = Settings::new(&backbone, task);
        defaults.data = sample_for(task).into();
        if compute.is_gpu() {
            defaults.micro_batch_tokens = GPU_MICRO_BATCH_TOKENS;
        }
        given.over(defaults)
    };
    let asked = given
        .has("task")
        .then(|| settings_for(Task::Choice))
        .transpose()?;
    let asked = asked.map(|settings| settings.task);
    let source = open_source(&settings_for(asked.unwrap_or(Task::Choice))?, asked)?;
    let mut settings = settings_for(asked.map_or_else(|| source.task(), Ok)?)?;

    if matches!(settings.task, Task::Choice | Task::Pair) && !backbone.has_pooler() {
        note(format_args!(
            "warning: {name} has no pooler.dense weights, so the pooler starts untrained"
        ));
    }
    ensure!(
        settings.method != Method::Custom,
        "the method custom is for a program that brings its own loss"
    );
    let is_baseline = settings.architecture != Architecture::Hgnn;
    if (settings.mute != View::FULL && !given.has("shortcuts") || is_baseline)
        && !given.has("method")
    {
        settings.method = Method::Ct;
    }
    if !settings.has_shortcut_branches() && given.has("shortcuts") {
        note(format_args!(
            "warning: the method {} has no shortcut branches, so shortcuts is ignored",
            settings.method
        ));
    }
    if settings.task == Task::Select
        && !is_baseline
        && backbone.graph().is_some()
        && !settings.keeps_graph_of(&backbone)
    {
        note(format_args!(
            "warning: {name} was pre-trained with other graph layers, so they and its head start untrained"
        ));
    }
    ensure!(
        settings.task == Task::Choice || !given.has("question-first"),
        "question-first is for the task choice, not {}",
        settings.task
    );
    for name in GRAPH_SETTINGS.iter().filter(|name| given.has(name)) {
        ensure!(
            settings.task == Task::Select,
            "{name} is for the task select, not {}",
            settings.task
        );
        ensure!(
            !is_baseline,
            "{name} is for the architecture hgnn, not {}",
            settings.architecture
        );
    }
    Ok((settings, source, backbone))
}

pub(crate) fn check_has_train_split(source: &Source) -> Result<()> {
    let splits = source.dataset.splits();
    if !splits.is_empty() && !splits.contains(&Split::Train) {
        bail!("{} has no train split", source.dataset.name());
    }
    Ok(())
}

pub(crate) fn examples(source: &Source) -> Result<TrainingData> {
    check_has_train_split(source)?;
    let (train, valid) = (source.part(Split::Train)?, source.part(Split::Valid)?);
    for Part { name, examples, .. } in [&train, &valid] {
        let unlabelled = examples
            .iter()
            .filter(|example| !example.is_labelled())
            .count();
        if unlabelled > 0 {
            note(format_args!(
                "warning: {unlabelled} of {} {name} examples have no answer and are left out",
                examples.len()
            ));
        }
    }
    Ok(TrainingData::new(train.examples, valid.examples))
}

/// A run keeps its tagger's data, so only a new one needs it.
pub(crate) fn data(source: &Source, settings: &Settings, is_new: bool) -> Result<TrainingData> {
    let mut data = examples(source)?;
    if settings.tagger == TaggerKind::Nlprule && is_new {
        data = data.with_tagger_data(Store::from_env().nlprule(&mut progress::data_downloads())?);
    }
    if !settings.augmenting_attacks()?.is_empty() && settings.task == Task::Span {
        data = data.with_wordnet(attacks::open_wordnet(None)?);
    }
    Ok(data)
}

pub(crate) fn describe(
    Summary {
        steps,
        chosen_step,
        valid_score,
        c,
        threshold,
        mv_threshold,
        ..
    }: &Summary,
) {
    match valid_score {
        Some(score) => note(format_args!(
            "Kept step {chosen_step} of {steps}, which scores {score:.1} on valid."
        )),
        None => note("Kept the last step, as there are no valid examples to choose by."),
    }
    for (threshold, whose) in [(threshold, "The"), (mv_threshold, "CVC-MV's")] {
        if let Some(threshold) = threshold {
            note(format_args!(
                "{whose} threshold, tuned on valid, is {threshold:.4}."
            ));
        }
    }
    for spread in c {
        note(format_args!(
            "The c-adaptor gives c from {:.3} to {:.3}, median {:.3}.",
            spread.min, spread.max, spread.median
        ));
    }
}
