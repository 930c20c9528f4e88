//! Sentence boundaries.

use std::ops::Range;

/// Words whose full stop does not end a sentence.
const ABBREVIATIONS: &[&str] = &[
    "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "vs", "Jan", "Feb", "Aug", "Sept",
    "Oct", "Nov", "Dec",
];

/// Returns the byte ranges of the sentences of `text`, in order, without the space around them.
///
/// A sentence ends at `.`, `!`, `?` or their Chinese forms, with any closing quotes, and at a line
/// break, unless the text goes on in lower case. Titles, initials and decimals do not end one.
/// A missing space, as in `It rained.We left.`, is tolerated.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    let mut in_quote = false;
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let mut end = at + character.len_utf8();
        if character == '"' {
            in_quote = !in_quote;
        } else if character == '\n' {
            while characters
                .next_if(|&(_, next)| next.is_whitespace())
                .is_some()
            {}
            if !goes_on(&text[end..]) {
                sentences.extend(trimmed(text, start..at));
                (start, in_quote) = (end, false);
            }
        } else if is_terminator(character) {
            while let Some((next_at, next)) = characters.next_if(|&(next_at, next)| {
                is_terminator(next) || closes(next, in_quote, &text[next_at..])
            }) {
                in_quote &= next != '"';
                end = next_at + next.len_utf8();
            }
            if ends_sentence(&text[..at], character, &text[end..]) {
                sentences.extend(trimmed(text, start..end));
                start = end;
            }
        }
    }
    sentences.extend(trimmed(text, start..text.len()));
    sentences
}

fn is_terminator(character: char) -> bool {
    matches!(character, '.' | '!' | '?' | '…' | '。' | '！' | '？')
}

/// Returns whether `mark`, which `rest` starts with, closes a quotation or a bracket.
fn closes(mark: char, in_quote: bool, rest: &str) -> bool {
    match mark {
        '"' => in_quote || !rest[1..].starts_with(char::is_alphanumeric),
        _ => matches!(mark, '\'' | '’' | '”' | ')' | ']' | '」' | '』' | '）'),
    }
}

fn goes_on(after: &str) -> bool {
    after
        .trim_start()
        .starts_with(|next: char| next.is_lowercase() || matches!(next, ',' | ';'))
}

fn ends_sentence(before: &str, terminator: char, after: &str) -> bool {
    if matches!(terminator, '。' | '！' | '？') {
        return true;
    }
    if goes_on(after) {
        return false;
    }
    if terminator != '.' {
        return true;
    }
    let is_digit = |character: char| character.is_ascii_digit();
    let (before_word, word) = before.split_at(before.trim_end_matches(char::is_alphanumeric).len());
    let is_decimal = word.ends_with(is_digit) && after.starts_with(is_digit);
    let is_numbered = word == "No" && after.trim_start().starts_with(is_digit);
    let is_initial = word.len() == 1
        && word != "I"
        && word.starts_with(char::is_uppercase)
        && !before_word.ends_with(['\'', '’']);
    !(is_decimal || is_numbered || is_initial || ABBREVIATIONS.contains(&word))
}

fn trimmed(text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let rest = text[range.clone()].trim_start();
    let start = range.end - rest.len();
    (!rest.is_empty()).then(|| start..start + rest.trim_end().len())
}
