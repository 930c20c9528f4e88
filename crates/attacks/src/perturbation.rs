//! Changes that no adversary makes, but that users meet: typos, a second passage, another order.

mod similar_passage;
mod typos;

use cvcqa_data::Example;

use crate::choice::target::names_options;
use crate::{AttackedSet, SkipReason};
pub use similar_passage::{SIMILAR_PASSAGE, add_similar_passage};
pub use typos::{TYPOS, add_typos};

/// Moves each option of multiple choice `steps` places later, and the last ones to the front.
///
/// An example with no more than `steps` options is left out, so the steps from 1 up give each rotation
/// once. So is one with an option such as "both A and B". Ids end in `-rotated-` and the steps.
pub fn rotate_options(examples: &[Example], steps: usize) -> AttackedSet {
    let rotate = |example: &Example| {
        let mut rotated = example.as_choice().ok_or(SkipReason::OtherTask)?.clone();
        let count = rotated.options.len();
        if count <= steps {
            return Err(SkipReason::TooFewOptions);
        }
        if rotated.options.iter().any(|option| names_options(option)) {
            return Err(SkipReason::GoldNamesOptions);
        }
        rotated.id = format!("{}-rotated-{steps}", rotated.id);
        rotated.options.rotate_right(steps);
        rotated.answer = rotated.answer.map(|answer| (answer + steps) % count);
        Ok(rotated.into())
    };
    AttackedSet::from_outcomes(examples.iter().map(rotate).collect())
}
