//! The flags of `train` that an audit recommends.
//!
//! CVC has not done better than conventional training on the same examples (docs/results.md), so it is
//! not advised. Nor is anything for a shortcut that counterfactual examples are not aimed at.

use cvcqa_data::Task;

use crate::settings::DEFAULT_EPOCHS;
use crate::{Model, View};

/// For answers that are found by matching words, which is also what the attacks exploit.
pub(super) fn for_word_matching(task: Task) -> Vec<String> {
    match task {
        Task::Pair => Vec::new(),
        _ => flags("--method ct --counterfactuals 1"),
    }
}

/// For answers that survive this muting. Counterfactual examples vary the question alone.
pub(super) fn for_muted(task: Task, muted: View) -> Vec<String> {
    match View::NO_QUESTION.covers(muted) {
        true => for_word_matching(task),
        false => Vec::new(),
    }
}

pub(super) fn for_overconfidence(task: Task) -> Vec<String> {
    flags(match task {
        Task::Select => "--method ct --dropout 0.2",
        _ => "--method confidence-regularization",
    })
}

/// Twice as many epochs.
pub(super) fn longer(model: &Model) -> Vec<String> {
    let epochs = model.settings().epochs.unwrap_or(DEFAULT_EPOCHS);
    flags(&format!(
        "--method ct --epochs {}",
        epochs.saturating_mul(2)
    ))
}

/// The longest input that the backbone takes or, if it has that, more epochs.
pub(super) fn wider(model: &Model) -> Vec<String> {
    match model.positions() {
        most if most > model.settings().max_length => {
            flags(&format!("--method ct --max-length {most}"))
        }
        _ => longer(model),
    }
}

fn flags(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}
