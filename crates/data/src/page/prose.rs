//! Sentences as pages have them: with file names, addresses, code, numbering and footnote marks.
//!
//! A sentence does not end inside inline code, a formula, a version number or an address, nor after a
//! listed abbreviation, a leading `2.` or a German ordinal. A word in lower case starts a sentence only
//! if it is code.

use std::ops::Range;

use crate::text::{self, is_stop_word};

/// The full stop after one of these words, in any case, never ends a sentence.
const LEADING: &str = "e.g i.e cf viz approx incl esp a.k.a bzw vgl ggf evtl inkl sog z.b d.h u.a \
    bijv p.ej т.е т.к напр";
/// Nor does the full stop after one of these titles, written with these capitals.
const TITLES: &str = "Gov Sen Rep Pres Sec Supt Hon Rev Fr Gen Lt Col Maj Capt Cmdr Adm Brig Sgt Cpl \
    Pvt Det Insp Atty Amb Asst Assoc Drs Profs Sens Reps Messrs Mx Mme Mlle Hr Sra Srta Dra Dott Sig Ft";
/// The full stop after one of these does not end a sentence before a number.
const NUMBERED: &str = "fig figs eq eqs sec ch chap vol p pp no nos nr ref ver v c ca al art para \
    tab abb abs ed est ext tel mar apr jun jul sep";
/// German writes an ordinal as a number with a full stop, and capitalises the noun after it. The
/// words before the number or after it tell that from the end of a sentence.
const BEFORE_ORDINAL: &str = "am im vom zum zur beim der die das dem den des ihr sein ihren seinen";
const AFTER_ORDINAL: &str = "Januar Februar März Mai Juni Juli Oktober Dezember Jahrhundert";
/// These end sentences in Indic scripts, Arabic, Urdu, Armenian, Greek, Ethiopic, Myanmar, Khmer,
/// Tibetan and half-width Japanese.
const OTHER_STOPS: &str = "।॥؟۔։\u{37e}።፧။។៕།｡";
/// A longer span is prose in another font.
const MAX_SPAN_BYTES: usize = 120;
const MAX_NOTE_BYTES: usize = 24;

/// Inline text whose own punctuation ends no sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    /// It may start a sentence, even in lower case.
    Code,
    /// After a full stop it is a footnote's mark, and stays with that sentence.
    Raised,
}

pub(super) fn sentences(text: &str, spans: &[(Range<usize>, Span)]) -> Vec<Range<usize>> {
    let mut sentences: Vec<Range<usize>> = Vec::new();
    let mut previous = 0..0;
    for next in text::sentences(&masked(text, spans)) {
        let is_touching = previous.end == next.start;
        match sentences.last_mut() {
            Some(last) if is_numbering(&text[last.clone()]) => last.end = next.end,
            Some(last) if goes_on(&text[previous], is_touching, &text[next.clone()]) => {
                last.end = next.end;
            }
            _ => sentences.push(next.clone()),
        }
        previous = next;
    }
    sentences
}

/// Returns whether it is of Chinese or Japanese, which have no spaces between words. Korean has them.
pub(super) fn is_wide(character: char) -> bool {
    matches!(
        character,
        '\u{2e80}'..='\u{312f}'
            | '\u{3190}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{fe30}'..='\u{fe4f}'
            | '\u{ff00}'..='\u{ff9f}'
            | '\u{20000}'..='\u{323af}'
    )
}

/// Returns whether `word` is like `2.` or `9.1.`.
pub(super) fn is_numbering(word: &str) -> bool {
    let is_number =
        |it: &str| matches!(it.len(), 1 | 2) && it.bytes().all(|it| it.is_ascii_digit());
    let numbers = word.strip_suffix('.').filter(|it| it.len() < 16);
    numbers.is_some_and(|numbers| numbers.split('.').all(is_number))
}

/// Returns a copy of `text` with the same byte offsets for the sentence splitter. Code becomes digits,
/// and footnote marks become closing brackets, which stay with the sentence before them.
fn masked(text: &str, spans: &[(Range<usize>, Span)]) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut spans = spans.iter().peekable();
    while let Some(character) = text[masked.len()..].chars().next() {
        let (at, rest) = (masked.len(), &text[masked.len()..]);
        while spans.next_if(|(range, _)| range.end <= at).is_some() {}
        let span = spans
            .peek()
            .filter(|(range, _)| range.start <= at && range.len() <= MAX_SPAN_BYTES);
        let (mask, bytes) = match (span, character) {
            (_, ' ') => (' ', 1),
            (Some((_, Span::Code)), _) => ('0', character.len_utf8()),
            (Some((_, Span::Raised)), _) | (_, '》' | '】') => (')', character.len_utf8()),
            (_, '[') if masked.ends_with(['.', '!', '?', '。', '！', '？', ')', '”', '"']) => {
                let end = rest.bytes().take(MAX_NOTE_BYTES).position(|it| it == b']');
                end.map_or(('[', 1), |end| (')', end + 1))
            }
            // These two marks are as long in bytes as those that they stand for.
            _ if is_other_stop(character, &text[..at]) && character.len_utf8() == 3 => ('。', 1),
            _ if is_other_stop(character, &text[..at]) => ('!', 2),
            _ => (character, 1),
        };
        masked.extend((0..bytes).map(|_| mask));
    }
    masked
}

fn is_other_stop(character: char, before: &str) -> bool {
    // Some Japanese ends its sentences with a full-width dot, which numbers have too.
    let ends_japanese = || before.ends_with(|last| matches!(last, 'ぁ'..='\u{9fff}'));
    !character.is_ascii() && OTHER_STOPS.contains(character) || character == '．' && ends_japanese()
}

/// Returns whether two neighbours, each a sentence by the rules for prose, are parts of one.
fn goes_on(previous: &str, is_touching: bool, next: &str) -> bool {
    let word = previous.rsplit(' ').next().unwrap_or(previous);
    if !next.contains(char::is_alphanumeric) || next.starts_with(['，', '、', '；']) {
        return true;
    }
    if is_touching {
        return !is_missing_space(word, next);
    }
    let Some(stem) = word.strip_suffix('.') else {
        return false;
    };
    let stem = stem.trim_start_matches(|it: char| !it.is_alphanumeric());
    let is_among = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let lower_case = stem.to_lowercase();
    let next_word = next
        .split(|it: char| !it.is_alphanumeric())
        .next()
        .unwrap_or("");
    let is_number = next
        .trim_start_matches(['(', '['])
        .starts_with(char::is_numeric);
    let is_letter = stem.chars().count() == 1 && stem.starts_with(char::is_alphabetic);
    // The splitter for prose knows only ASCII initials. The rest are those of "z. B." and "u. U.".
    let is_initial = is_letter && !stem.is_ascii() && stem != lower_case
        || matches!(stem, "z" | "u") && next.get(1..2) == Some(".");
    let is_ordinal = || {
        let word_before = previous.rsplit(' ').nth(1).unwrap_or("").to_lowercase();
        let is_english = previous
            .strip_suffix(word)
            .is_some_and(|it| it.ends_with("I am "));
        is_numbering(word)
            && (is_among(BEFORE_ORDINAL, &word_before) && !is_english
                || is_among(AFTER_ORDINAL, next_word))
    };
    is_among(LEADING, &lower_case)
        || is_among(TITLES, stem) && !is_stop_word(next_word)
        || is_among(NUMBERED, &lower_case) && is_number
        || is_initial
        || is_ordinal()
}

/// Tells `It rained.We left.` and Chinese from `README.Debian` and `/find?Q=1`.
fn is_missing_space(word: &str, next: &str) -> bool {
    let stem = word.trim_end_matches(['.', '!', '?']);
    if stem.ends_with(is_wide) && !next.starts_with(|it: char| it.is_ascii_alphanumeric())
        || word.contains(|it| "。！？．".contains(it) || OTHER_STOPS.contains(it))
        || next.starts_with(is_wide)
    {
        return true;
    }
    let first = next.split([' ', ',']).next().unwrap_or(next);
    let is_lower_case = !stem.is_empty() && stem.chars().all(char::is_lowercase);
    is_lower_case && first.starts_with(char::is_uppercase) && is_stop_word(first)
}
