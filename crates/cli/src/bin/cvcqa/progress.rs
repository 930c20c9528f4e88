//! Progress on standard error: bars in a terminal, and a line now and then in a log.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use cvcqa::internal::{bar, describe_blend};
use cvcqa_engine::{Event, Observer, Stage, TruncationStats};
use indicatif::{HumanDuration, ProgressBar};
use log::Level::{Info, Warn};

use crate::interrupt;

const LOG_INTERVAL: Duration = Duration::from_secs(30);
/// The weight of the newest step in the smoothed loss that is shown.
const LOSS_SMOOTHING: f32 = 0.1;
/// Creates a progress counter with no known total, unless the items are themselves written to the terminal.
pub(crate) fn counter(label: &str) -> ProgressBar {
    if std::io::stdout().is_terminal() {
        ProgressBar::hidden()
    } else {
        bar(label, 0, "{prefix} {human_pos} in {elapsed}")
    }
}

/// Shows what the engine is doing.
pub(crate) struct Progress {
    bar: ProgressBar,
    encoded: HashSet<String>,
    steps: u64,
    loss: Option<f32>,
    /// The number of steps that this process has taken, their tokens, and the time spent in those steps.
    taken: (u32, usize, Duration),

    last_line: Instant,
    scoring_since: Instant,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self {
            bar: ProgressBar::hidden(),
            encoded: HashSet::new(),
            steps: 0,
            loss: None,
            taken: Default::default(),
            last_line: Instant::now(),
            scoring_since: Instant::now(),
        }
    }

    fn show(&mut self, label: &str, position: u64, length: u64, message: String) {
        if self.bar.prefix() != label || self.bar.is_finished() {
            self.bar.finish_and_clear();
            self.bar = bar(label, length, "{prefix} {wide_bar} {msg}");
        }
        if self.bar.is_hidden()
            && (1..length).contains(&position)
            && self.last_line.elapsed() >= LOG_INTERVAL
        {
            log::info!("{label}: {message}");
            self.last_line = Instant::now();
        }
        self.bar.set_message(message);
        self.bar.set_position(position);
        if position == length {
            self.bar.finish_and_clear();
        }
    }

    fn stepped(&mut self, step: u64, loss: f32, tokens: usize, took: Duration) {
        let loss = self
            .loss
            .map_or(loss, |shown| shown + LOSS_SMOOTHING * (loss - shown));
        self.loss = Some(loss);
        let (count, total_tokens, time) = &mut self.taken;
        (*count, *total_tokens, *time) = (*count + 1, *total_tokens + tokens, *time + took);

        let speed = *total_tokens as f64 / time.as_secs_f64();
        let steps_left = u32::try_from(self.steps - step).unwrap_or(u32::MAX);
        let left = HumanDuration((*time / *count).saturating_mul(steps_left));
        let message = format!(
            "step {step}/{}, loss {loss:.3}, {speed:.0} tokens/s, {left} left",
            self.steps
        );
        self.show("Training", step, self.steps, message);
    }

    fn scored(&mut self, stage: Stage, done: usize, total: usize) {
        let label = match stage {
            Stage::Validation => "Validating",
            Stage::Adaptor => "Caching outputs for the c-adaptor",
            Stage::Frozen => "Keeping its outputs",
            Stage::Blending => "Scoring a blend",
            Stage::Evaluation => "Evaluating",
            _ => "Answering",
        };
        let left = if done > 0 {
            let ahead = total.saturating_sub(done) as f64 / done as f64;
            format!(
                ", {} left",
                HumanDuration(self.scoring_since.elapsed().mul_f64(ahead))
            )
        } else {
            self.scoring_since = Instant::now();
            String::new()
        };
        let message = format!("{}%{left}", 100 * done / total.max(1));
        self.show(label, done as u64, total as u64, message);
    }
}

fn report_compiling(device: &str, is_software: bool, lacks_nccl: bool) {
    if is_software {
        log::warn!("{device} is not a GPU but runs on the CPU; --device cpu is much faster");
    }
    if lacks_nccl {
        log::warn!(
            "NCCL (libnccl.so) was not found, so gradients are summed by transfer, which is slower"
        );
    }
    log::info!("Compiling kernels for {device}, so the first batch takes longer.");
}

impl Observer for Progress {
    fn notify(&mut self, event: Event) {
        match event {
            // Several models may read one set.
            Event::Encoded { set, fit, .. } if self.encoded.insert(format!("{set} {fit:?}")) => {
                report_truncation(set, fit)
            }
            Event::WouldAbstain { count, total, .. }
                if self.encoded.insert("would abstain".into()) =>
            {
                report_would_abstain(count, total)
            }
            Event::Augmented { examples, .. } => {
                log::info!("train: {examples} attacked examples are added.")
            }
            Event::Preparing { model, .. } => log::info!("Training the {model} first."),
            Event::Repairing { phase, .. } => {
                interrupt::set_stepping(false);
                log::info!("{phase}.");
            }
            Event::Blended {
                share,
                losses,
                fits,
                ..
            } => log::info!("{}", describe_blend(share, losses, fits)),
            Event::Skipped { problem, .. } => log::warn!("skipped {problem}"),
            Event::FellBack { cause, .. } => {
                log::warn!("{cause}; going on from the checkpoint before it")
            }
            Event::Compiling {
                device,
                is_software,
                lacks_nccl,
                ..
            } => report_compiling(device, is_software, lacks_nccl),
            Event::Started { step, steps, .. } => {
                (self.steps, self.loss, self.taken) = (steps, None, Default::default());
                interrupt::set_stepping(step < steps);
                match step {
                    0 => log::info!("Training for {steps} steps."),
                    _ => log::info!("Resuming after step {step} of {steps}."),
                }
            }
            Event::Stepped {
                step,
                loss,
                tokens,
                time,
                ..
            } => self.stepped(step, loss, tokens, time),
            Event::Scoring {
                stage, done, total, ..
            } => {
                interrupt::set_stepping(stage == Stage::Validation);
                self.scored(stage, done, total);
            }
            Event::Validated {
                step,
                metric,
                score,
                best,
                ..
            } => {
                let verdict = if best { ", the best so far" } else { "" };
                log::info!("Step {step}: validation {metric} {score:.1}{verdict}.");
            }
            _ => {}
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        interrupt::requested()
    }
}

pub(crate) fn report_would_abstain(count: usize, total: usize) {
    log::warn!(
        "the model scores no answer highest for {count} of {total} questions, but must answer them; if it was trained on SQuAD 2.0, add --no-answer"
    );
}

pub(crate) fn report_truncation(set: &str, fit: TruncationStats) {
    let TruncationStats {
        examples,
        max_length,
        ..
    } = fit;
    let say =
        |count, level, remark: &str| log::log!(level, "{set}: {count} of {examples} {remark}");
    // The count for training is always shown, so that silence about the others can be read as 0.
    if fit.cut > 0 || (set == "train" && fit.windowed == 0) {
        say(
            fit.cut,
            Info,
            &format!("passages cut to fit {max_length} tokens."),
        );
    }
    let in_training = |count| if set == "train" { count } else { 0 };
    let remarks = [
        (
            fit.windowed,
            Info,
            &*format!("passages are read in several windows of {max_length} tokens."),
        ),
        (
            in_training(fit.inexact),
            Info,
            "answers start or end inside a token, which is labelled whole.",
        ),
        (
            fit.emptied,
            Warn,
            "examples have a question and an option that leave no room for the passage",
        ),
        (
            fit.questions_cut,
            Warn,
            "questions are cut; raise --max-length, or for spans lower --overlap",
        ),
        (
            in_training(fit.unplaced),
            Warn,
            "examples are left out, as no window is known to hold their whole answer",
        ),
    ];
    for (count, level, remark) in remarks.into_iter().filter(|(count, ..)| *count > 0) {
        say(count, level, remark);
    }
}
