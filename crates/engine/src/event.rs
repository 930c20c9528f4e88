//! What the engine tells its caller while it works.

use std::collections::BTreeMap;
use std::time::Duration;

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
        fit: TruncationStats,
    },
    /// A model from elsewhere scored no answer highest, but is not allowed to abstain.
    #[non_exhaustive]
    WouldAbstain {
        /// The number of such questions.
        count: usize,
        /// The number of questions that it answered.
        total: usize,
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
    /// The first work is about to go to a GPU, and will wait for its kernels to be compiled.
    #[non_exhaustive]
    Compiling {
        /// The GPU's name, or the first one's.
        device: &'a str,
        /// Whether it is only a program that runs on the CPU.
        is_software: bool,
        /// Whether several CUDA GPUs have to sum their gradients by transfer, for want of NCCL.
        lacks_nccl: bool,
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
        /// The share of the fine-tuned weights in it.
        share: f64,
        /// The points that it lost on each set.
        losses: &'a BTreeMap<String, f64>,
        /// Whether those losses are within the limit.
        fits: bool,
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

/// How a set fitted into a model's sequences. The counts are of examples.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TruncationStats {
    /// All of the set.
    pub examples: usize,
    /// The length that sequences were kept to.
    pub max_length: usize,
    /// Multiple choice: those whose passage was cut. Pairs: those that were.
    pub cut: usize,
    /// Those of them whose question and option left no room for it at all.
    pub emptied: usize,
    /// Spans and nodes: those whose passage takes several windows. It is never cut.
    pub windowed: usize,
    /// Spans and nodes: those whose question was cut, to leave room for the passage.
    pub questions_cut: usize,
    /// Spans: those whose answer starts or ends inside a token, which is then labelled whole.
    pub inexact: usize,
    /// Spans: those that training leaves out, since no window is known to hold their whole answer.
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
