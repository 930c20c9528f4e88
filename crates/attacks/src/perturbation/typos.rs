//! Typos in the question.

use cvcqa_data::Example;
use cvcqa_data::text::words;

use crate::random::Random;
use crate::{AttackedSet, SkipReason};

/// The name of the set that [`add_typos`] makes, which ends the ids of its examples.
pub const TYPOS: &str = "typos";
/// The probability that a word gets a typo, beside the one word that always does.
const TYPO_RATE: f64 = 0.15;
/// A typo in a shorter word often makes another word.
const FEWEST_LETTERS: usize = 5;

/// Misspells one long word of each question or hypothesis, and a few of the others. Two inner letters
/// are swapped, or one is dropped or doubled, so that a person can still read the word.
pub fn add_typos(examples: &[Example], seed: u64) -> AttackedSet {
    let misspell = |example: &Example| {
        let random = &mut Random::for_purpose(seed, TYPOS, example.id());
        let mut changed = example.clone();
        let (id, question) = match &mut changed {
            Example::Choice(own) => (&mut own.id, &mut own.question),
            Example::Span(own) => (&mut own.id, &mut own.question),
            Example::Select(own) => (&mut own.id, &mut own.question),
            Example::Pair(own) => (&mut own.id, &mut own.hypothesis),
            _ => return Err(SkipReason::OtherTask),
        };
        let mut long = words(question);
        // Only scripts with case are typed letter by letter.
        let is_letter = |letter: char| letter.is_lowercase() || letter.is_uppercase();
        long.retain(|word| {
            let mut letters = question[word.clone()].chars();
            letters.clone().count() >= FEWEST_LETTERS && letters.all(is_letter)
        });
        let certain = random.choose(&long).ok_or(SkipReason::NoLongWord)?;
        for word in long.iter().rev() {
            if word == certain || random.chance(TYPO_RATE) {
                let typo = with_typo(&question[word.clone()], random);
                question.replace_range(word.clone(), &typo);
            }
        }
        *id = format!("{id}-{TYPOS}");
        Ok(changed)
    };
    AttackedSet::from_outcomes(examples.iter().map(misspell).collect())
}

fn with_typo(word: &str, random: &mut Random) -> String {
    let mut letters = Vec::from_iter(word.chars());
    let place = 1 + random.below(letters.len() - 3);
    match random.below(3) {
        0 if letters[place] != letters[place + 1] => letters.swap(place, place + 1),
        1 => letters.insert(place, letters[place]),
        _ => drop(letters.remove(place)),
    }
    letters.into_iter().collect()
}
