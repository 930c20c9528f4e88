//! The settings and the data of a new run.

use cvcqa_data::Task;
use cvcqa_engine::cvcqa_models::Backbone;
use cvcqa_engine::{Architecture, Compute, DEFAULT_BACKBONE, Method, Settings, View};

use super::open_data;
use crate::downloads::model_downloads;
use crate::error::Result;
use crate::{ConfigOverrides, Data};

/// The default tokens in a micro-batch on a GPU, which wants far larger passes than a CPU.
pub const GPU_MICRO_BATCH_TOKENS: usize = 16_384;
const GRAPH_SETTINGS: [&str; 6] = [
    "readout",
    "hops",
    "aggregation",
    "edges",
    "graph-residual",
    "graph-start",
];

/// Names the generated sample of a task.
pub fn sample_for(task: Task) -> &'static str {
    match task {
        Task::Span => "sample-span",
        Task::Select => "sample-select",
        Task::Pair => "sample-pair",
        _ => "sample",
    }
}

/// Applies the overrides to the defaults, and opens the data and the backbone. The data's task decides some defaults.
pub(super) fn new_run(
    overrides: &ConfigOverrides,
    compute: &Compute,
) -> Result<(Settings, Data, Backbone)> {
    let name = overrides.text("backbone").unwrap_or(DEFAULT_BACKBONE);
    let backbone = Backbone::open(name, model_downloads(name))?;
    let settings_for = |task| {
        let mut defaults = Settings::new(&backbone, task);
        defaults.data = sample_for(task).into();
        if let Some(tokens) = compute.gpu_micro_batch_tokens(backbone.config()) {
            defaults.micro_batch_tokens = tokens;
        }
        overrides.apply(defaults)
    };
    let asked = overrides
        .has("task")
        .then(|| settings_for(Task::Choice))
        .transpose()?;
    let asked = asked.map(|settings| settings.task);
    let data = open_data(&settings_for(asked.unwrap_or(Task::Choice))?, asked)?;
    let task = match (asked, data.source().entry()) {
        (Some(task), _) => task,
        (None, Some(entry)) => entry.task(),
        (None, None) => data.source().read_all()?.task,
    };
    let mut settings = settings_for(task)?;

    if matches!(settings.task, Task::Choice | Task::Pair) && !backbone.has_pooler() {
        log::info!("{name} has no pooler weights, so the pooler starts untrained.");
    }
    ensure!(
        settings.method != Method::Custom,
        "the method custom is for a program that brings its own loss"
    );
    let is_baseline = settings.architecture != Architecture::Hgnn;
    if (settings.mute != View::FULL && !overrides.has("shortcuts") || is_baseline)
        && !overrides.has("method")
    {
        settings.method = Method::Ct;
    }
    if let Some(rate) = learning_rate_from_scratch(settings.architecture) {
        if !overrides.has("learning-rate") {
            settings.learning_rate = rate;
        }
        if !overrides.has("word-match") {
            log::info!(
                "On a few thousand questions, {} learns little without --word-match.",
                settings.architecture
            );
        }
    }
    if !settings.has_shortcut_branches() && overrides.has("shortcuts") {
        log::warn!(
            "the method {} has no shortcut branches, so shortcuts is ignored",
            settings.method
        );
    }
    if settings.task == Task::Select
        && !is_baseline
        && backbone.graph().is_some()
        && !settings.keeps_graph_of(&backbone)
    {
        log::warn!(
            "{name} was pre-trained with other graph layers, so they and its head start untrained"
        );
    }
    ensure!(
        settings.task == Task::Choice || !overrides.has("question-first"),
        "question-first is for the task choice, not {}",
        settings.task
    );
    for name in GRAPH_SETTINGS.iter().filter(|name| overrides.has(name)) {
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
    Ok((settings, data, backbone))
}

/// Returns ComQA's learning rate for a network that starts untrained. A backbone's rate is for fine-tuning.
fn learning_rate_from_scratch(architecture: Architecture) -> Option<f64> {
    match architecture {
        Architecture::Bilstm | Architecture::BilstmTagger | Architecture::Bidaf => Some(1e-3),
        Architecture::Qanet => Some(4e-4),
        _ => None,
    }
}
