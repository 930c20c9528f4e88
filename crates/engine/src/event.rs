//! What the engine tells its caller while it works.

use std::collections::BTreeMap;
use std::time::Duration;

/// Receives progress events, and may stop training. The observer `()` does neither.
pub trait Observer {
    /// Receives one progress event.
    fn notify(&mut self, event: Event);

    /// Returns whether training should stop. It is called after each training step; if it returns true,
    /// the state is saved and training ends with [`crate::Error::Stopped`].
    fn wants_to_stop(&mut self) -> bool {
        false
    }
}

impl Observer for () {
    fn notify(&mut self, _: Event) {}
}

/// Why examples are being scored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Scoring the validation set, to choose a checkpoint.
    Validation,
    /// Caching the branches' outputs, to fit the c-adaptor.
    Adaptor,
    /// Computing the outputs of a frozen bias model or teacher.
    Frozen,
    /// Scoring a set for an evaluation report.
    Evaluation,
    /// Making predictions that are returned to the caller.
    Prediction,
    /// Scoring blends of the original and fine-tuned weights, to choose one for a repair.
    Blending,
}

/// A progress event that is sent to an [`Observer`].
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A set was tokenised.
    #[non_exhaustive]
    Encoded {
        /// The set's name.
        set: &'a str,
        /// Statistics on how the set's examples were truncated or split into windows.
        fit: TruncationStats,
    },
    /// An externally trained model scored "no answer" highest, but is not allowed to abstain.
    #[non_exhaustive]
    WouldAbstain {
        /// The number of questions on which "no answer" scored highest.
        count: usize,
        /// The number of questions that the model answered.
        total: usize,
    },
    /// Attacked copies of training examples were added to the training set.
    #[non_exhaustive]
    Augmented {
        /// The number of examples that were added.
        examples: usize,
    },
    /// An invalid page of a corpus was skipped. Of many together, only the first few are reported.
    #[non_exhaustive]
    Skipped {
        /// The location of the page, and what is wrong with it.
        problem: &'a cvcqa_data::Problem,
    },
    /// An auxiliary model is about to be trained, before the run's main model.
    #[non_exhaustive]
    Preparing {
        /// The kind of auxiliary model: `bias model` or `teacher`.
        model: &'static str,
    },
    /// The latest checkpoint could not be read, so training resumes from the one before it.
    #[non_exhaustive]
    FellBack {
        /// The file, and what is wrong with it.
        cause: &'a str,
    },
    /// The first work is about to go to a GPU, and will wait for its kernels to be compiled.
    #[non_exhaustive]
    Compiling {
        /// The name of the GPU, or of the first GPU if there are several.
        device: &'a str,
        /// Whether a GPU is only a software implementation that runs on the CPU.
        is_software: bool,
        /// Whether several CUDA GPUs must sum their gradients by copying, because NCCL is missing.
        lacks_nccl: bool,
    },
    /// Training steps are about to be taken.
    #[non_exhaustive]
    Started {
        /// The steps already taken: more than 0 when resuming.
        step: u64,
        /// The total number of steps in the run.
        steps: u64,
    },
    /// The optimiser took a step.
    #[non_exhaustive]
    Stepped {
        /// The steps taken so far.
        step: u64,
        /// The batch's mean loss.
        loss: f32,
        /// The number of tokens that the encoder read, summed over all views.
        tokens: usize,
        /// The duration of the step.
        time: Duration,
    },
    /// More sequences were scored.
    #[non_exhaustive]
    Scoring {
        /// The purpose of the scoring.
        stage: Stage,
        /// The amount of work done so far, which for a model is a number of tokens.
        done: usize,
        /// The total amount of work, in the same unit as `done`.
        total: usize,
    },
    /// A repair has come to its next phase.
    #[non_exhaustive]
    Repairing {
        /// A description of the phase, as a sentence without its full stop.
        phase: &'static str,
    },
    /// A repair has tried one blend of the original and the fine-tuned weights.
    #[non_exhaustive]
    Blended {
        /// The share of the fine-tuned weights in the blend.
        share: f64,
        /// The points that the blend lost on each set, by set name.
        losses: &'a BTreeMap<String, f64>,
        /// Whether those losses are within the limit.
        fits: bool,
    },
    /// The model was scored on `valid`.
    #[non_exhaustive]
    Validated {
        /// The steps taken so far.
        step: u64,
        /// The name of the metric: `accuracy` or `f1`.
        metric: &'static str,
        /// The robust branch's score, as a percentage.
        score: f64,
        /// Whether this is now the chosen checkpoint.
        best: bool,
    },
}

/// Statistics on how a set was truncated or split into windows. All counts are of examples.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TruncationStats {
    /// The number of examples in the set.
    pub examples: usize,
    /// The maximum sequence length, in tokens.
    pub max_length: usize,
    /// The number of multiple-choice examples whose passage was truncated, or of truncated pairs.
    pub cut: usize,
    /// The number of truncated examples whose question and option left no room for the passage.
    pub emptied: usize,
    /// For spans and nodes, the number of passages that take several windows. None is truncated.
    pub windowed: usize,
    /// For spans and nodes, the number of questions truncated to leave room for the passage.
    pub questions_cut: usize,
    /// For spans, the number of answers that start or end inside a token, which is labelled whole.
    pub inexact: usize,
    /// For spans, the number of examples not trained on, as no window is known to hold the whole answer.
    pub unplaced: usize,
}

impl std::ops::AddAssign for TruncationStats {
    fn add_assign(&mut self, more: Self) {
        self.examples += more.examples;
        self.max_length = self.max_length.max(more.max_length);
        self.cut += more.cut;
        self.emptied += more.emptied;
        self.windowed += more.windowed;
        self.questions_cut += more.questions_cut;
        self.inexact += more.inexact;
        self.unplaced += more.unplaced;
    }
}
