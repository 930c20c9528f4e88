//! English text cut into tokens as the Penn Treebank cuts it.

use std::ops::Range;

use super::chinese::is_chinese_character;

const CLITICS: [&str; 6] = ["s", "re", "ve", "ll", "d", "m"];
const ABBREVIATIONS: &[&str] = &[
    "Mr", "Mrs", "Ms", "Dr", "Prof", "Gen", "Gov", "Sen", "Rev", "St", "Mt", "Jr", "Sr", "Inc",
    "Co", "Corp", "Ltd", "Bros", "vs", "etc", "Jan", "Feb", "Aug", "Sept", "Oct", "Nov", "Dec",
];

/// Returns the tokens' byte ranges, which cover all but the white space. `'s` and `n't` are tokens of
/// their own; `well-known`, `U.S.` and `1,200.50` are one token each.
pub(super) fn penn_tokens(text: &str) -> Vec<Range<usize>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let length = if first.is_alphanumeric() {
            word_length(rest)
        } else {
            clitic_length(rest).unwrap_or_else(|| mark_length(rest, first))
        };
        let (cut, end) = (start + stem_length(&rest[..length]), start + length);
        tokens.extend(
            [start..cut, cut..end]
                .into_iter()
                .filter(|at| !at.is_empty()),
        );
        rest = text[end..].trim_start();
    }
    tokens
}

/// Returns whether `word` is `n't`, in any case and with either apostrophe.
pub(super) fn is_contracted_not(word: &str) -> bool {
    word.eq_ignore_ascii_case("n't") || word.eq_ignore_ascii_case("n’t")
}

fn word_length(text: &str) -> usize {
    let mut characters = text.char_indices().peekable();
    let mut last = characters.next().map_or(' ', |(_, first)| first);
    while let Some((at, character)) = characters.next() {
        let next = characters.peek().map_or(' ', |&(_, next)| next);
        let goes_on = match character {
            '-' | '&' | '.' => next.is_alphanumeric(),
            '\'' | '’' => next.is_alphabetic() && clitic_length(&text[at..]).is_none(),
            ',' | ':' | '/' => last.is_ascii_digit() && next.is_ascii_digit(),
            // Combining accents and the soft hyphen.
            '\u{300}'..='\u{36f}' | '\u{ad}' => true,
            _ => {
                character.is_alphanumeric()
                    && is_chinese_character(character) == is_chinese_character(last)
            }
        };
        if !goes_on {
            let keeps_stop = character == '.'
                && is_abbreviation(&text[..at])
                && !text[at + 1..].trim_start().is_empty();
            return at + usize::from(keeps_stop);
        }
        last = character;
    }
    text.len()
}

fn is_abbreviation(word: &str) -> bool {
    let is_letter = |piece: &str| piece.len() == 1 && piece.starts_with(char::is_alphabetic);
    let is_initial = is_letter(word) && word != "I" && word.starts_with(char::is_uppercase);
    is_initial
        || word.rsplit_once('.').is_some_and(|(_, end)| is_letter(end))
        || ABBREVIATIONS.contains(&word)
}

/// Returns the length of the `'s`, `'ll` or the like that `text` starts with.
fn clitic_length(text: &str) -> Option<usize> {
    let rest = text.strip_prefix(['\'', '’'])?;
    CLITICS.into_iter().find_map(|clitic| {
        let (start, after) = rest.split_at_checked(clitic.len())?;
        (start.eq_ignore_ascii_case(clitic) && !after.starts_with(char::is_alphanumeric))
            .then_some(text.len() - after.len())
    })
}

/// `...`, `--` and the like are one mark.
fn mark_length(text: &str, mark: char) -> usize {
    if ".-_`'?!*".contains(mark) {
        text.len() - text.trim_start_matches(mark).len()
    } else {
        mark.len_utf8()
    }
}

/// Returns the length of `word` without a negation at its end.
fn stem_length(word: &str) -> usize {
    match word.char_indices().nth_back(2) {
        Some((at, _)) if is_contracted_not(&word[at..]) || word.eq_ignore_ascii_case("cannot") => {
            at
        }
        _ => word.len(),
    }
}
