//! Fake dates and quantities, written like the gold but sharing no word with it.

use cvcqa_data::text::{self, EntityKind};

use super::{any_of, listed};
use crate::lexical::bag_of_words::{NUMBER_WORDS, number_value, terms};
use crate::lexical::replacements::{another_number, listed_names};
use crate::random::Random;

pub(super) const TIME_UNITS: &str = "minutes hours days weeks months years decades";
/// Units of one dimension, each list with the other words that name one of them.
const UNITS: [(&str, &str); 6] = [
    (
        TIME_UNITS,
        "second seconds minute hour day week month year decade centuries",
    ),
    ("acres hectares", "square sq km2 acre hectare"),
    (
        "feet yards miles kilometres",
        "m km mi ft cm mm foot mile metres meters kilometers inches",
    ),
    ("tons kilograms ounces", "kg g lb ton tonnes grams"),
    ("kelvins degrees", "c f k"),
    ("francs crowns pesos", "dollars euros pounds yen yuan"),
];
pub(super) const SIGNS: [char; 4] = ['$', '£', '€', '¥'];
const HEDGES: &str = "about almost approximately around at least less more nearly only over \
    roughly some than to under up";

/// Returns whether it is a sum of money or starts with a number, after any "about" or "more than".
pub(super) fn is_numeric(gold: &str) -> bool {
    let first = terms(gold).find(|term| !listed(HEDGES, term));
    let is_pronoun = |term: &str| term == "one" && terms(gold).count() > 2;
    // An example is "a 30-pin plug".
    let is_modifier = gold.split_once('-').is_some_and(|(number, rest)| {
        number.ends_with(|last: char| last.is_ascii_digit())
            && rest.starts_with(char::is_alphabetic)
    });
    gold.contains(SIGNS)
        || first.is_some_and(|term| {
            number_value(&term).is_some()
                && !is_ordinal(&term)
                && !is_pronoun(&term)
                && !is_modifier
        })
}

/// Returns whether it is a year, or a month with numbers, and nothing else.
pub(super) fn is_date(gold: &str) -> bool {
    let words: Vec<_> = text::words(gold)
        .into_iter()
        .map(|word| &gold[word])
        .collect();
    let numbers = words
        .iter()
        .filter(|word| number_value(word).is_some())
        .count();
    match words[..] {
        [word] => word.len() == 4 && year(word).is_some_and(|year| year > 1000),
        _ => numbers > 0 && numbers + 1 == words.len() && words.iter().any(|word| is_month(word)),
    }
}

/// Returns whether it has a number or a month anywhere.
pub(super) fn has_date(gold: &str) -> bool {
    let mut words = text::words(gold).into_iter().map(|word| &gold[word]);
    words.any(|word| is_month(word) || number_value(word).is_some())
}

/// Returns the first year that `gold` names, or the middle of its century.
pub(super) fn year(gold: &str) -> Option<u64> {
    let terms: Vec<_> = terms(gold).collect();
    if terms.iter().any(|term| listed("bc bce bp ago", term)) {
        return None;
    }
    let mut values = terms.iter().filter_map(|term| number_value(term));
    if names_century(gold) {
        return values
            .find(|value| (2..=21).contains(value))
            .map(|it| it * 100 - 50);
    }
    values.find(|value| (100..2200).contains(value))
}

/// Returns a date with the parts that `gold` has, and its preposition. `reach` bounds the years
/// between.
pub(super) fn date(
    gold: &str,
    is_earlier: bool,
    reach: usize,
    random: &mut Random,
) -> (String, &'static str) {
    let months = listed_names(EntityKind::Month).unwrap_or_default();
    let shifted = |year: u64, by: usize| {
        if is_earlier {
            year.saturating_sub(by as u64).max(1)
        } else {
            year + by as u64
        }
    };
    let (gold_year, years) = (year(gold), 1 + random.below(reach));
    let is_decade = terms(gold).any(|term| term.ends_with("0s"));
    if let Some(year) = gold_year.filter(|_| is_decade || names_century(gold)) {
        let least = if is_decade { 10 } else { 60 };
        return (format!("the {}0s", shifted(year, least + years) / 10), "in");
    }
    let year = gold_year.map(|year| shifted(year, years));
    let mut words = text::words(gold).into_iter().map(|word| &gold[word]);
    if !words.any(is_month) {
        let year = year.unwrap_or_else(|| 1700 + random.below(290) as u64);
        return (year.to_string(), "in");
    }
    let has_day = terms(gold).any(|term| number_value(&term).is_some_and(|day| day <= 31));
    let (month, day) = (any_of(months, random), 1 + random.below(28));
    match (year, has_day) {
        (Some(year), true) => (format!("{month} {day}, {year}"), "on"),
        (Some(year), false) => (format!("{month} {year}"), "in"),
        (None, true) => (format!("{month} {day}"), "on"),
        (None, false) => (month, "in"),
    }
}

/// Returns a number above one, of about the gold's size. `reach` widens the choice among small ones.
pub(super) fn count(gold: &str, reach: usize, random: &mut Random) -> String {
    let mut words = text::words(gold).into_iter().map(|word| &gold[word]);
    let is_numeral = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
    if terms(gold).any(|term| listed("thousand million billion trillion", &term)) {
        return format!("{},000", 101 + random.below(899));
    }
    let numeral = words.find(is_numeral);
    let digits = numeral.map(|it| it.trim_end_matches(char::is_alphabetic));
    match digits {
        Some(digits) if digits.contains(',') => {
            let leading = 1 + random.below(if digits.len() > 5 { 98 } else { 9 });
            format!("{leading},{}", 101 + random.below(899))
        }
        Some(digits) if digits.contains('.') => {
            format!("{}.{}", 2 + random.below(reach), 1 + random.below(9))
        }
        Some(digits) if digits.len() > 2 => {
            another_number(EntityKind::Number, digits, random).unwrap_or_default()
        }
        Some(digits) if digits.len() == 2 => (11 + random.below(88)).to_string(),
        Some(_) => (2 + random.below(reach)).to_string(),
        None => NUMBER_WORDS[2 + random.below(reach.min(18))].to_owned(),
    }
}

/// Returns the first number in `gold`, unless a word such as "million" multiplies it.
pub(super) fn plain_value(gold: &str) -> Option<u64> {
    if terms(gold).any(|term| term.ends_with("illion") || listed("hundred thousand", &term)) {
        return None;
    }
    terms(&gold.replace(',', "")).find_map(|term| number_value(&term))
}

/// Returns a number above one and below `value`, in digits if `gold` is.
pub(super) fn fewer(value: u64, gold: &str, random: &mut Random) -> Option<String> {
    let value = (value > 2).then(|| value.min(999_999) as usize)?;
    let least = (value / 4).max(2);
    let fewer = least + random.below(value - least);
    Some(match NUMBER_WORDS.get(fewer) {
        Some(&word) if !gold.contains(|digit: char| digit.is_ascii_digit()) => word.to_owned(),
        _ if fewer >= 1000 => format!("{},{:03}", fewer / 1000, fewer % 1000),
        _ => fewer.to_string(),
    })
}

/// Returns a [`count`] with the gold's sign, or with another unit of the same dimension.
pub(super) fn quantity(gold: &str, reach: usize, random: &mut Random) -> String {
    let has = |list: &str| terms(gold).any(|term| listed(list, &term));
    if gold.contains('%') || has("percent percentage cent half third thirds quarter") {
        return format!("{}%", 2 + random.below(97));
    }
    let number = count(gold, reach, random);
    if let Some(sign) = gold.chars().find(|sign| SIGNS.contains(sign)) {
        return format!("{sign}{number}");
    }
    match UNITS
        .iter()
        .find(|(units, others)| has(units) || has(others))
    {
        Some((units, _)) => format!("{number} {}", any_of(units, random)),
        None => number,
    }
}

fn is_month(word: &str) -> bool {
    word == "May" || listed(listed_names(EntityKind::Month).unwrap_or_default(), word)
}

fn names_century(gold: &str) -> bool {
    terms(gold).any(|term| listed("century centuries", &term))
}

fn is_ordinal(term: &str) -> bool {
    ["st", "nd", "rd", "th"]
        .iter()
        .any(|end| term.ends_with(end))
}
