//! Words and stop words.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use unicode_segmentation::UnicodeSegmentation;

/// Returns the byte ranges of the words and numbers of `text`, in order, without punctuation.
///
/// `don't`, `3.5` and `7:30` are one word each, and so is each Chinese character.
pub fn words(text: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (mut start, segment) in text.unicode_word_indices() {
        // Unicode joins letters across these marks, but in prose they mean a missing space.
        let is_numeral = segment.starts_with(|first: char| first.is_ascii_digit());
        let separates = |mark| mark == '_' || (!is_numeral && matches!(mark, '.' | ':'));
        for part in segment.split(separates) {
            let end = start + part.len();
            match words.last_mut() {
                Some(hour) if is_clock_colon(text, hour.end, start) => hour.end = end,
                _ if part.chars().any(char::is_alphanumeric) => words.push(start..end),
                _ => {}
            }
            start = end + 1;
        }
    }
    words
}

/// Returns whether `word`, in any case, is on NLTK's list of English stop words.
pub fn is_stop_word(word: &str) -> bool {
    static STOP_WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| stop_words::get("en").iter().copied().collect());
    STOP_WORDS.contains(word.to_lowercase().replace('’', "'").as_str())
}

fn is_clock_colon(text: &str, start: usize, end: usize) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    &text[start..end] == ":"
        && text[..start].ends_with(is_digit)
        && text[end..].starts_with(is_digit)
}
