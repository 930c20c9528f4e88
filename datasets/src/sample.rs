//! The built-in samples: generated stories, with questions on their facts.

mod choice;
mod pair;
mod random;
mod select;
mod span;
mod themes;

use cvcqa_data::{Contents, Split, Task};

pub use choice::generate_sample;
pub use pair::generate_pair_sample;
pub use select::generate_select_sample;
pub use span::generate_span_sample;

/// The number of questions in each split, in the order of [`Split::ALL`]. Each is a multiple of
/// [`FACTS`], so that no story falls into two splits.
pub(crate) const SIZES: [usize; 3] = [640, 120, 240];
const BUILT_IN_SEED: u64 = 0;
/// The number of facts in a story, which is also the number of options of a question.
const FACTS: usize = 4;

/// A sample in the catalogue.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Sample {
    Choice { shortcut_rate: f64 },
    Span,
    Select { shortcut_rate: f64 },
    Pair { shortcut_rate: f64 },
}

impl Sample {
    /// Generates one split, or all three.
    pub(crate) fn built_in(self, split: Option<Split>) -> Contents {
        let splits = split.map_or(0..SIZES.len(), |split| split as usize..split as usize + 1);
        let total_before = |split: usize| SIZES[..split].iter().sum();
        let count = total_before(splits.end);
        let (task, mut examples) = match self {
            Self::Choice { shortcut_rate } => (
                Task::Choice,
                generate_sample(count, shortcut_rate, BUILT_IN_SEED),
            ),
            Self::Pair { shortcut_rate } => (
                Task::Pair,
                generate_pair_sample(count, shortcut_rate, BUILT_IN_SEED),
            ),
            Self::Span => (Task::Span, generate_span_sample(count, BUILT_IN_SEED)),
            Self::Select { shortcut_rate } => (
                Task::Select,
                generate_select_sample(count, shortcut_rate, BUILT_IN_SEED),
            ),
        };
        Contents::new(task, examples.split_off(total_before(splits.start)))
    }
}
