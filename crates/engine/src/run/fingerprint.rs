//! Hashes of a text's letters and digits, ignoring its case, spacing and punctuation. Run folders store
//! them, so they must never change.

use cvcqa_data::Example;
use cvcqa_data::text::sentences;
use sha2::{Digest, Sha256};

const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// The hashes of a passage as it is, and without each of its sentences, since attacks add one.
pub(crate) struct Fingerprints {
    pub(crate) whole: u64,
    pub(crate) shortened: Vec<u64>,
}

impl Fingerprints {
    /// Fingerprints an example's passage, or its question if it has no passage.
    pub(crate) fn of_passage(example: &Example) -> Self {
        let text = if example.passage().trim().is_empty() {
            example.question()
        } else {
            example.passage()
        };
        let ends = sentences(text)
            .into_iter()
            .skip(1)
            .map(|bytes| bytes.start)
            .chain([text.len()]);
        let parts = Vec::from_iter(ends.scan(0, |start, end| {
            Some(Polynomial::of(&text[std::mem::replace(start, end)..end]))
        }));
        let mut suffixes = vec![Polynomial::EMPTY; parts.len() + 1];
        for (index, part) in parts.iter().enumerate().rev() {
            suffixes[index] = part.then(suffixes[index + 1]);
        }
        let (mut prefix, mut shortened) = (Polynomial::EMPTY, Vec::new());
        for (&part, &suffix) in parts.iter().zip(&suffixes[1..]) {
            shortened.extend(Some(prefix.then(suffix).value).filter(|&value| value != 0));
            prefix = prefix.then(part);
        }
        Self {
            whole: prefix.value,
            shortened,
        }
    }

    /// Fingerprints the passage with the question. The right option counts too, since only that
    /// distinguishes generic questions such as "Which is true?".
    pub(crate) fn of_example(example: &Example) -> Self {
        let option = example
            .as_choice()
            .and_then(|choice| choice.options.get(choice.answer?));
        let asked = [example.question(), option.map_or("", String::as_str)]
            .map(|text| Polynomial::of(text).value);
        let with_question = |passage: u64| {
            let digest =
                Sha256::digest([asked[0], asked[1], passage].map(u64::to_le_bytes).concat());
            digest[..8]
                .iter()
                .fold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        let Self { whole, shortened } = Self::of_passage(example);
        Self {
            whole: with_question(whole),
            shortened: shortened.into_iter().map(with_question).collect(),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = u64> {
        std::iter::once(self.whole).chain(self.shortened.iter().copied())
    }
}

/// A rolling hash: a text's hash can be computed from its parts' hashes, wherever it was split.
#[derive(Clone, Copy)]
struct Polynomial {
    value: u64,
    /// The base to the power of the length.
    power: u64,
}

impl Polynomial {
    const EMPTY: Self = Self { value: 0, power: 1 };

    fn of(text: &str) -> Self {
        let letters = text
            .chars()
            .flat_map(char::to_lowercase)
            .filter(|letter| letter.is_alphanumeric());
        letters
            .map(|letter| Self {
                value: letter.into(),
                power: BASE,
            })
            .fold(Self::EMPTY, Self::then)
    }

    fn then(self, next: Self) -> Self {
        Self {
            value: self.value.wrapping_mul(next.power).wrapping_add(next.value),
            power: self.power.wrapping_mul(next.power),
        }
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_data::SpanExample;

    use super::*;

    /// The value was worked out in Python.
    #[test]
    fn a_fingerprint_never_changes() {
        let example = SpanExample::new("", "Ada left. Ivo stayed.", "Who left?", None).into();
        assert_eq!(
            Fingerprints::of_example(&example).whole,
            5_041_408_690_948_463_146
        );
    }
}
