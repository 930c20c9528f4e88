//! Words in the form in which texts are compared.

use super::chinese::{self, is_chinese_character, is_chinese_stop_word, is_interrogative};
use super::{is_stop_word, words};

/// Returns the words of `text` in order, in lower case and without punctuation.
///
/// They are the [`words`], except that an apostrophe splits a word, so that `Tom's` matches `Tom`, and
/// that jieba segments Chinese. Its dictionary is loaded at the first Chinese character. Full-width
/// letters and digits become ASCII.
///
/// ```
/// use cvcqa_data::text::terms;
///
/// assert_eq!(terms("Tom's 3.5 km!"), ["tom", "s", "3.5", "km"]);
/// assert_eq!(terms("我们喜欢Rust。"), ["我们", "喜欢", "rust"]);
/// ```
pub fn terms(text: &str) -> Vec<String> {
    let text: String = text.chars().map(narrowed).collect();
    let mut terms = Vec::new();
    let mut rest = text.as_str();
    while !rest.is_empty() {
        let (other, after) = rest.split_at(rest.find(is_chinese_character).unwrap_or(rest.len()));
        let parts = (words(other).into_iter()).flat_map(|word| other[word].split(['\'', '’', '‘']));
        terms.extend(parts.filter(|part| !part.is_empty()).map(str::to_lowercase));

        rest = after.trim_start_matches(is_chinese_character);
        let characters = &after[..after.len() - rest.len()];
        if !characters.is_empty() {
            terms.extend(chinese::cut(characters).map(str::to_owned));
        }
    }
    terms
}

/// Returns the [`terms`] of `text` that are not stop words or interrogatives, in English or Chinese.
///
/// ```
/// assert_eq!(cvcqa_data::text::keywords("Who flew Tom's kite?"), ["flew", "tom", "kite"]);
/// ```
pub fn keywords(text: &str) -> Vec<String> {
    let mut terms = terms(text);
    terms.retain(|term| {
        !(is_stop_word(term) || is_chinese_stop_word(term) || is_interrogative(term))
    });
    terms
}

/// Returns the pieces of `text` that can change places: what lies between spaces, each with a space
/// after it, and Chinese words as jieba divides them, without one.
///
/// ```
/// assert_eq!(cvcqa_data::text::spaced_words("Go, now! 我们喜欢"), ["Go, ", "now! ", "我们", "喜欢"]);
/// ```
pub fn spaced_words(text: &str) -> Vec<String> {
    let pieces = text.split_whitespace().flat_map(|piece| {
        if piece.contains(is_chinese_character) {
            chinese::cut(piece).map(str::to_owned).collect()
        } else {
            vec![format!("{piece} ")]
        }
    });
    pieces.collect()
}

/// Returns whether `text` has a Chinese interrogative.
pub(crate) fn asks_in_chinese(text: &str) -> bool {
    text.contains(is_chinese_character)
        && (text.ends_with('吗') || terms(text).iter().any(|term| is_interrogative(term)))
}

fn narrowed(character: char) -> char {
    match character {
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '．' => {
            char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character)
        }
        // Unicode's word rules would join the digits on both sides of these.
        '，' | '；' => ' ',
        _ => character,
    }
}
