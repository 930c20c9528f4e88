//! Numbers, and what their surroundings make of them.

use super::{EntityKind, known_names};

const CARDINALS: &str = "one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty \
    seventy eighty ninety";
const ORDINALS: &[&str] = &[
    "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth",
];
const CURRENCIES: &[&str] = &[
    "dollar", "dollars", "cents", "yuan", "euros", "pounds", "pence", "yen",
];

/// A word and what surrounds it.
pub(super) struct Context<'a> {
    pub(super) word: &'a str,
    pub(super) word_before: &'a str,
    pub(super) word_after: &'a str,
    pub(super) text_before: &'a str,
    pub(super) text_after: &'a str,
}

/// Returns the kind of the word, if it is a number.
pub(super) fn kind(context: &Context) -> Option<EntityKind> {
    let word = context.word.to_lowercase();
    let before = context.word_before.to_lowercase();
    let after = context.word_after.to_lowercase();
    let suffix = word.trim_start_matches(|character: char| {
        character.is_ascii_digit() || ".,:".contains(character)
    });
    let digits = &word[..word.len() - suffix.len()];
    let is_month = |word| known_names::kind(word) == Some(EntityKind::Month);
    let is_number_word = |word: &str| CARDINALS.split(' ').any(|number| number == word);
    let is_clock_word = |word: &str| matches!(word, "am" | "pm" | "o'clock" | "o’clock");
    let is_hour = is_clock_word(&after)
        || before == "past"
        || ["a.m", "p.m", "a. m", "p. m"]
            .iter()
            .any(|half| context.text_after.trim_start().starts_with(half));

    let is_ordinal = if digits.is_empty() {
        // Without "the", these are mostly adverbs and units: "at first", "a second".
        before == "the" && ORDINALS.contains(&suffix)
    } else {
        matches!(suffix, "st" | "nd" | "rd" | "th")
    };
    let is_cardinal = match (digits, suffix) {
        // Mostly a pronoun, and any other number would need a plural after it.
        ("", "one") => {
            is_hour || (before.is_empty() && after.is_empty()) || is_number_word(&before)
        }
        ("", word) => is_number_word(word),
        (_, suffix) => matches!(suffix, "" | "s" | "am" | "pm" | "a.m" | "p.m"),
    };
    if !is_ordinal && !is_cardinal {
        return None;
    }

    let value = digits.parse::<u32>().unwrap_or(0);
    Some(
        if context
            .text_before
            .trim_end()
            .ends_with(['$', '£', '€', '¥', '￥'])
            || CURRENCIES.contains(&after.as_str())
        {
            EntityKind::Money
        } else if context.text_after.trim_start().starts_with('%') || after == "percent" {
            EntityKind::Percentage
        } else if is_hour || digits.contains(':') || (!digits.is_empty() && suffix.ends_with('m')) {
            EntityKind::Time
        } else if (1..=31).contains(&value)
            && (is_month(context.word_before) || is_month(context.word_after))
        {
            EntityKind::DayOfMonth
        } else if is_ordinal {
            EntityKind::Ordinal
        } else if (1100..2100).contains(&value) {
            EntityKind::Year
        } else {
            EntityKind::Number
        },
    )
}
