//! Tags for punctuation and symbols, which need no model.

use std::ops::Range;

pub(super) fn is_mark(word: &str) -> bool {
    !word.contains(char::is_alphanumeric)
}

/// Returns whether `word` is punctuation, which as in Python's `string.punctuation` takes in all of
/// ASCII's marks. Other marks are symbols, such as `°` and `√`.
pub(super) fn is_punctuation(word: &str) -> bool {
    is_mark(word) && word.chars().all(is_punctuation_character)
}

/// Returns the tag of the token at `range`, if it is a mark.
pub(super) fn tag(text: &str, range: &Range<usize>) -> Option<&'static str> {
    let word = &text[range.clone()];
    if !is_mark(word) {
        return None;
    }
    let opens = || {
        let before = text[..range.start].chars().next_back();
        before.is_none_or(|before| before.is_whitespace() || "([{".contains(before))
            && text[range.end..].starts_with(char::is_alphanumeric)
    };
    Some(match word.chars().next()? {
        '.' if word.len() > 1 => ":",
        '.' | '?' | '!' | '。' | '？' | '！' => ".",
        ',' | '，' | '、' => ",",
        '(' | '[' | '{' | '（' | '【' => "-LRB-",
        ')' | ']' | '}' | '）' | '】' => "-RRB-",
        '"' | '\'' if opens() => "``",
        '`' | '“' | '‘' | '«' | '《' | '「' | '『' => "``",
        '"' | '\'' | '”' | '’' | '»' | '》' | '」' | '』' => "''",
        '$' | '£' | '€' | '¥' | '￥' => "$",
        '#' => "#",
        '&' => "CC",
        '%' => "NN",
        '+' | '=' | '<' | '>' | '*' | '/' => "SYM",
        mark if is_punctuation_character(mark) => ":",
        _ => "SYM",
    })
}

fn is_punctuation_character(character: char) -> bool {
    character.is_ascii_punctuation()
        || character.is_control()
        || matches!(
            character,
            '¡' | '«' | '·' | '»' | '¿'
                // The general, CJK, small and full-width blocks of punctuation.
                | '\u{2000}'..='\u{206f}'
                | '\u{3000}'..='\u{303f}'
                | '・'
                | '\u{fe00}'..='\u{fe6f}'
                | '\u{feff}'..='\u{ff65}'
        )
}
