//! The commands that an audit recommends.

use cvcqa_data::Task;
use cvcqa_engine::{Finding, FindingKind, Inference, Model, Predictor};
use serde_json::{Value, json};

use crate::render::terminal::shell_word;
use crate::repair::sets::{can_hold_out, catalogue_set_for};
use crate::{Data, runs};

/// The settings that are carried over when a run is trained again.
const KEPT_SETTINGS: [&str; 8] = [
    "backbone",
    "limit",
    "epochs",
    "max-steps",
    "learning-rate",
    "batch-size",
    "max-length",
    "question-first",
];

/// Gives each finding the `train` command that is aimed at it, if there is one.
pub(super) fn add_commands(
    findings: &mut [Finding],
    data: &Data,
    task: Task,
    model: Option<&Model>,
) {
    let name = if data.source().can_train() {
        data.source().name()
    } else {
        "TRAINING_DATA"
    };
    for finding in findings
        .iter_mut()
        .filter(|finding| !finding.train_flags.is_empty())
    {
        let own = &finding.train_flags;
        let kept = model
            .into_iter()
            .flat_map(kept_flags)
            .filter(|[flag, _]| !own.contains(flag));
        let flags = data_flags(&["--data", name], data, task)
            .into_iter()
            .chain(own.clone());
        finding.command = Some(command("train", flags.chain(kept.flatten())));
    }
}

/// Recommends `repair` if the model has learned its task and a finding is of the kind that a repair is
/// aimed at. Otherwise it recommends the training that the worst finding calls for, if any does.
pub(super) fn next_step(findings: &[Finding], model: &Model, data: &Data) -> Option<String> {
    if let Some(guessing) = findings
        .iter()
        .find(|finding| finding.kind == FindingKind::Chance)
    {
        return guessing.command.clone();
    }
    let is_repairable = |finding: &Finding| {
        finding
            .train_flags
            .iter()
            .any(|flag| flag == "--counterfactuals")
    };
    if !can_be_trained(model) || !findings.iter().any(is_repairable) {
        return findings.iter().find_map(|finding| finding.command.clone());
    }
    let name = data.source().name();
    let sets = if can_hold_out(data) {
        vec!["--data", name]
    } else {
        vec!["--data", catalogue_set_for(model.task()), "--test", name]
    };
    let out = runs::unused_path("repaired").display().to_string();
    let flags = ["--model".into(), model.name()]
        .into_iter()
        .chain(data_flags(&sets, data, model.task()));
    Some(command("repair", flags.chain(["--out".into(), out])))
}

/// Recommends listing the examples that must be fixed.
pub(super) fn list_items(data: &Data, task: Task) -> String {
    let flags = data_flags(&["--data", data.source().name()], data, task).into_iter();
    command(
        "audit",
        flags.chain(["--items", "items.csv"].map(String::from)),
    )
}

fn can_be_trained(model: &Model) -> bool {
    !matches!(
        model.inferences(),
        [Inference::Bm25 | Inference::FirstK | Inference::Hgnn]
    )
}

fn command(name: &str, flags: impl Iterator<Item = String>) -> String {
    let words = Vec::from_iter(flags.map(|word| shell_word(&word)));
    format!("cvcqa {name} {}", words.join(" "))
}

/// Returns the flags that name the data, followed by those that say how to read it.
fn data_flags(names: &[&str], data: &Data, task: Task) -> Vec<String> {
    let task = ["--task", "select"].iter().filter(|_| task == Task::Select);
    let words = names.iter().chain(task).map(|word| word.to_string());
    words.chain(data.settings.flags()).collect()
}

/// Returns the flags that retrain a run with its own settings, or that fine-tune an external model further.
fn kept_flags(model: &Model) -> Vec<[String; 2]> {
    let settings = json!(model.settings());
    let count = match model.run() {
        _ if !can_be_trained(model) => 0,
        None => 1,
        Some(_) => KEPT_SETTINGS.len(),
    };
    let flag = |name: &&str| {
        let value = match &settings[name] {
            Value::String(text) if !text.is_empty() => text.clone(),
            Value::Number(number) => number.to_string(),
            Value::Bool(true) => "on".into(),
            _ => return None,
        };
        Some([format!("--{name}"), value])
    };
    KEPT_SETTINGS[..count].iter().filter_map(flag).collect()
}
