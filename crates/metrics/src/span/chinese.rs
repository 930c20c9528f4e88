//! Recognising Chinese text.

/// Returns whether there are more Chinese characters than words of other scripts.
pub(super) fn is_main_language<'a>(texts: impl IntoIterator<Item = &'a str>) -> bool {
    let (mut characters, mut other_words) = (0, 0);
    for text in texts {
        characters += text.matches(is_character).count();
        other_words += text
            .split(|character: char| !character.is_alphabetic() || is_character(character))
            .filter(|word| !word.is_empty())
            .count();
    }
    characters > other_words
}

/// Returns the CJK ideographs, and the zero that years are written with.
pub(super) fn is_character(character: char) -> bool {
    matches!(character,
        '〇'
        | '\u{3400}'..='\u{4dbf}'
        | '\u{4e00}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'..='\u{3ffff}'
    )
}

pub(super) fn is_punctuation(character: char) -> bool {
    matches!(character,
        // The dots in foreign names; dashes, quotation marks and ellipses.
        '·' | '・' | '\u{2010}'..='\u{2027}'
        // Stops and brackets.
        | '、'..='〃' | '〈'..='】' | '〔'..='〟'
        // Vertical and small forms.
        | '\u{fe10}'..='\u{fe19}' | '\u{fe30}'..='\u{fe6b}'
        // ASCII punctuation at full width, and Chinese punctuation at half width.
        | '！'..='／' | '：'..='＠' | '［'..='｀' | '｛'..='･'
    )
}
