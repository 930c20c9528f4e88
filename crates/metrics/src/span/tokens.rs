//! The tokens that answers are compared by.
//!
//! The official scripts are Python, whose idea of a word and of a space is not quite Rust's.

use super::{marks::MARKS, scripts};

/// SQuAD's normalisation: lower case, no ASCII punctuation, no articles, split at spaces.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut text = text.to_lowercase();
    text.retain(|character| !character.is_ascii_punctuation());
    blank_articles(&text)
        .split(is_space)
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Splits into characters and words. Articles are removed first, so that the `A` of `维生素A` stays.
pub(super) fn characters_and_words(text: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    for word in words(&text.replace(scripts::is_punctuation, "")) {
        let characters: Vec<_> = word.chars().collect();
        let pieces = characters.chunk_by(|&left, &right| {
            !scripts::is_character(left) && !scripts::is_character(right)
        });
        tokens.extend(pieces.map(String::from_iter));
    }
    tokens
}

/// Replaces `\b(a|an|the)\b` by a space. A word may end at any symbol, as in `“the`.
fn blank_articles(text: &str) -> String {
    let mut blanked = String::with_capacity(text.len());
    for piece in text.split_inclusive(|character| !is_in_word(character)) {
        let (word, end) = piece.split_at(piece.trim_end_matches(|last| !is_in_word(last)).len());
        let is_article = matches!(word, "a" | "an" | "the");
        blanked.push_str(if is_article { " " } else { word });
        blanked.push_str(end);
    }
    blanked
}

/// Matches Python's `\w`, apart from the underscore, which was removed as punctuation.
fn is_in_word(character: char) -> bool {
    let is_mark = || {
        let code = u32::from(character);
        let next = MARKS.partition_point(|&(_, last)| last < code);
        MARKS.get(next).is_some_and(|&(first, _)| first <= code)
    };
    character.is_alphanumeric() && (character.is_ascii() || !is_mark())
}

/// Python's `split()` also splits at the four ASCII separators.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&character)
}
