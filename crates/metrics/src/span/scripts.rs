//! Recognising the scripts that put no spaces between words.

/// Returns whether the texts have more characters of such scripts than words of other scripts.
pub(super) fn is_mostly_unspaced<'a>(texts: impl IntoIterator<Item = &'a str>) -> bool {
    let mut lead = 0;
    let mut previous = ("", 0);
    for text in texts {
        if !std::ptr::eq(text, previous.0) && text != previous.0 {
            let words = text
                .split(|character: char| !character.is_alphabetic() || is_character(character))
                .filter(|word| !word.is_empty());
            let characters = text.matches(is_character).count();
            previous = (text, characters as i64 - words.count() as i64);
        }
        lead += previous.1;
    }
    lead > 0
}

/// Returns whether a character is a token by itself.
pub(super) fn is_character(character: char) -> bool {
    matches!(character,
        // The CJK ideographs, and the zero that years are written with.
        '〇' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}'
        // Japanese kana at full and half width, and the marks of length and repetition.
        | 'ぁ'..='ヺ' | 'ー'..='ヿ' | '\u{31f0}'..='\u{31ff}' | 'ｦ'..='ﾟ' | '々'
        // Thai, Lao, Tibetan and Myanmar; Khmer.
        | '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        // The Tai scripts; Balinese; Yi; Javanese.
        | '\u{1950}'..='\u{19df}' | '\u{1a20}'..='\u{1aaf}' | '\u{aa80}'..='\u{aadf}'
        | '\u{1b00}'..='\u{1b7f}' | '\u{a000}'..='\u{a48f}' | '\u{a980}'..='\u{a9df}'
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
        // The stops of Thai, Tibetan, Myanmar and Khmer, and the invisible space between their words.
        | '\u{e5a}' | '\u{e5b}' | '\u{f0b}'..='\u{f12}' | '\u{104a}' | '\u{104b}'
        | '\u{17d4}'..='\u{17d6}' | '\u{200b}'
    )
}
