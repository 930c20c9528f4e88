//! What the engine tells its caller while it works.

use std::time::Duration;

use crate::Fit;

/// Hears of progress, and may stop training. `()` does neither.
pub trait Observer {
    /// Something happened.
    fn notify(&mut self, event: Event);

    /// Asked after each training step. If true, the state is saved and training ends with
    /// [`crate::Error::Stopped`].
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
    /// To choose a checkpoint.
    Validation,
    /// To cache the branches' outputs for the c-adaptor.
    Adaptor,
    /// To keep a bias model's or a teacher's outputs.
    Frozen,
    /// For a report.
    Evaluation,
    /// For the caller.
    Prediction,
    /// To choose a repair's blend.
    Blending,
}

/// One thing that happened.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A set was tokenised.
    #[non_exhaustive]
    Encoded {
        /// Its name.
        set: &'a str,
        /// How it fitted into the model's sequences.
        fit: Fit,
    },
    /// Attacked copies of training examples were added to them.
    #[non_exhaustive]
    Augmented {
        /// How many.
        examples: usize,
    },
    /// A page of a corpus is broken. Of many together, only the first few are told of.
    #[non_exhaustive]
    Skipped {
        /// Where and why.
        problem: &'a cvcqa_data::Problem,
    },
    /// Another model is about to be trained, before the run's own.
    #[non_exhaustive]
    Preparing {
        /// `bias model` or `teacher`.
        model: &'static str,
    },
    /// The latest state could not be read, so training goes on from the one before it.
    #[non_exhaustive]
    FellBack {
        /// The file, and what is wrong with it.
        cause: &'a str,
    },
    /// Training steps are about to be taken.
    #[non_exhaustive]
    Started {
        /// The steps already taken: more than 0 when resuming.
        step: u64,
        /// The steps of the whole run.
        steps: u64,
    },
    /// The optimiser took a step.
    #[non_exhaustive]
    Stepped {
        /// The steps taken so far.
        step: u64,
        /// The batch's mean loss.
        loss: f32,
        /// The tokens that the encoder read, in all views.
        tokens: usize,
        /// How long it took.
        time: Duration,
    },
    /// More sequences were scored.
    #[non_exhaustive]
    Scoring {
        /// What for.
        stage: Stage,
        /// The tokens read so far.
        done: usize,
        /// The tokens to read.
        total: usize,
    },
    /// A repair has come to its next phase.
    #[non_exhaustive]
    Repairing {
        /// What it is about to do, as a sentence without its full stop.
        phase: &'static str,
    },
    /// A repair has tried a blend.
    #[non_exhaustive]
    Blended {
        /// How it did.
        blend: &'a crate::Blend,
    },
    /// The model was scored on `valid`.
    #[non_exhaustive]
    Validated {
        /// The steps taken so far.
        step: u64,
        /// What was measured: `accuracy` or `f1`.
        metric: &'static str,
        /// The robust branch's score, as a percentage.
        score: f64,
        /// Whether this is now the chosen checkpoint.
        best: bool,
    },
}
