//! The flags of `train` that an audit recommends.
//!
//! CVC with augmentation was chosen on attacks left out of training (docs/results.md), so it is the
//! advice wherever an attack is aimed at the shortcut. For any other shortcut it is CVC alone.

use cvcqa_attacks::{Attack, DEFAULT_SEED};
use cvcqa_data::{Example, Task};

use crate::settings::DEFAULT_EPOCHS;
use crate::{Model, View};

/// An attack that can change none of this many examples is not advised.
const TRIED: usize = 500;

/// For a set that this attack made from the examples, or one that none of ours did.
pub(super) fn for_attack(examples: &[Example], attack: Option<Attack>) -> Vec<String> {
    attack.map_or_else(|| for_overlap(examples), |attack| augmented(&[attack]))
}

/// For answers that survive this muting. The attacks are those that only the muted part can defeat.
pub(super) fn for_muted(examples: &[Example], muted: View) -> Vec<String> {
    let attacks: &[_] = match examples[0].task() {
        _ if !View::NO_QUESTION.covers(muted) => &[],
        Task::Choice => &[Attack::Adv1, Attack::Adv2],
        Task::Span if muted == View::NO_VERBS => &[Attack::AddVerb],
        Task::Span => &[Attack::AddSent],
        Task::Select => &[Attack::Lookalike],
        _ => &[],
    };
    augmented_or_controlled(examples, attacks, muted)
}

/// For answers that are found by matching words.
pub(super) fn for_overlap(examples: &[Example]) -> Vec<String> {
    let (attacks, shortcut): (&[_], _) = match examples[0].task() {
        Task::Choice => (&[Attack::Adv3, Attack::Adv4], View::NO_QUESTION),
        Task::Span => (&[Attack::AddVerb], View::NO_VERBS),
        Task::Select => (&[Attack::Echo], View::NO_VERBS),
        _ => (&[], View::OVERLAP_ONLY),
    };
    augmented_or_controlled(examples, attacks, shortcut)
}

/// For answers that their length or place gives away, to a branch that sees little else.
pub(super) fn for_surface(task: Task) -> Vec<String> {
    controlled(match task {
        Task::Choice => View::OPTIONS_ONLY,
        Task::Pair => View::NO_PREMISE,
        _ => View::NO_QUESTION,
    })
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

fn augmented_or_controlled(
    examples: &[Example],
    attacks: &[Attack],
    shortcut: View,
) -> Vec<String> {
    let tried = &examples[..examples.len().min(TRIED)];
    // Attacks on spans cannot be tried without WordNet, and ask little of the data.
    let applies = |attack: &Attack| {
        attack.task() == Task::Span || !attack.apply(tried, DEFAULT_SEED).examples.is_empty()
    };
    match &Vec::from_iter(attacks.iter().copied().filter(applies))[..] {
        [] => controlled(shortcut),
        attacks => augmented(attacks),
    }
}

fn augmented(attacks: &[Attack]) -> Vec<String> {
    let names = Vec::from_iter(attacks.iter().map(|attack| attack.name()));
    flags(&format!("--method cvc --augment {}", names.join(",")))
}

fn controlled(shortcut: View) -> Vec<String> {
    flags(&format!("--method cvc --shortcuts {shortcut}"))
}

fn flags(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use cvcqa_data::{ChoiceExample, SpanExample};

    use super::*;

    fn choice(question: &str, options: [&str; 3]) -> Example {
        let passage = "Ivo flew a kite. Una baked some bread.";
        ChoiceExample::new(question, passage, question, options, Some(0)).into()
    }

    #[test]
    fn augmentation_is_advised_only_where_an_attack_is_aimed_at_the_shortcut_and_applies() {
        let advice = |examples: &[Example], muted| for_muted(examples, muted).join(" ");
        let choices = [
            choice("What did Ivo fly?", ["a kite", "a plane", "a flag"]),
            choice("Who baked?", ["Una", "Max", "Lea"]),
        ];
        // Adv1 borrows from one other question on the passage, and Adv2 from two.
        assert_eq!(
            advice(&choices, View::NO_QUESTION),
            "--method cvc --augment adv1"
        );
        assert_eq!(
            advice(&choices[..1], View::NO_QUESTION),
            "--method cvc --shortcuts question"
        );
        assert_eq!(
            advice(&choices, View::OPTIONS_ONLY),
            "--method cvc --shortcuts passage+question"
        );
        let span = SpanExample::new("", "Ivo left.", "Who left?", None).into();
        assert_eq!(
            advice(&[span], View::NO_VERBS),
            "--method cvc --augment addverb"
        );
    }
}
