//! Choosing another entity of the same kind to replace a name or a number.

use std::collections::{BTreeMap, BTreeSet};

use cvcqa_data::text::{EntityFinder, EntityKind};
use rayon::prelude::*;

use crate::lexical::bag_of_words::{NUMBER_WORDS, ORDINAL_WORDS, TENS_WORDS, number_value};
use crate::random::Random;

const CANDIDATES: usize = 24;

/// The names that a data set's passages use, by kind.
pub(crate) struct ReplacementPool<'a>(BTreeMap<EntityKind, Vec<&'a str>>);

impl<'a> ReplacementPool<'a> {
    pub(crate) fn new(finder: &EntityFinder, passages: &[&'a str]) -> Self {
        let names: BTreeSet<(EntityKind, &str)> = passages
            .par_iter()
            .flat_map_iter(|passage| {
                finder
                    .find(passage)
                    .into_iter()
                    .map(|entity| (entity.kind, &passage[entity.range]))
            })
            .filter(|(kind, name)| {
                matches!(
                    kind,
                    EntityKind::Person | EntityKind::Surname | EntityKind::Place
                ) && (3..=16).contains(&name.len())
                    && name.chars().all(char::is_alphabetic)
            })
            .collect();
        let mut by_kind = BTreeMap::<_, Vec<_>>::new();
        for (kind, name) in names {
            by_kind.entry(kind).or_default().push(name);
        }
        Self(by_kind)
    }

    /// Returns possible replacements for `entity`, the data set's own first. They may include `entity`.
    pub(crate) fn candidates(
        &self,
        kind: EntityKind,
        entity: &str,
        random: &mut Random,
    ) -> Vec<String> {
        let Some(listed) = listed_names(kind) else {
            return (0..CANDIDATES)
                .filter_map(|_| another_number(kind, entity, random))
                .collect();
        };
        let learned = self.0.get(&kind).map_or(&[][..], Vec::as_slice);
        let learned = random.some_of(learned, CANDIDATES).into_iter().copied();
        let plural = if kind == EntityKind::Weekday && entity.ends_with('s') {
            "s"
        } else {
            ""
        };
        learned
            .chain(random.shuffled(listed.split(' ')))
            .map(|name| format!("{name}{plural}"))
            .collect()
    }
}

/// No name here has a common alias (as Britain has England), which could name an option unseen.
pub(crate) fn listed_names(kind: EntityKind) -> Option<&'static str> {
    Some(match kind {
        EntityKind::Person => {
            "Alice Bruno Carla Diego Elena Felix Greta Hugo Irene Oscar Nora Victor"
        }
        EntityKind::Surname => "Adams Bennett Carter Evans Foster Harris Morgan Turner",
        EntityKind::Place => "Athens Cairo Denver Geneva Lima Lisbon Oslo Prague",
        EntityKind::Country => {
            "Brazil Canada China Egypt France Germany India Italy Japan Kenya Mexico Norway Spain"
        }
        EntityKind::Nationality => {
            "Chinese Danish French German Greek Italian Japanese Russian Spanish"
        }
        EntityKind::Weekday => "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
        EntityKind::Month => {
            "January February March April June July August September October November December"
        }
        _ => return None,
    })
}

/// Returns a number of about the size of `number`, written in the same way.
pub(crate) fn another_number(
    kind: EntityKind,
    number: &str,
    random: &mut Random,
) -> Option<String> {
    let (digits, rest) = number.split_at(
        number
            .find(|character: char| !character.is_ascii_digit())
            .unwrap_or(number.len()),
    );
    if digits.is_empty() {
        return another_number_word(number, random);
    }
    let value: usize = digits.parse().ok()?;
    let mut between = |low: usize, high: usize| low + random.below(high - low + 1);
    let value = match kind {
        EntityKind::Time if value > 12 => between(13, 23),
        EntityKind::Time => between(1, 11),
        EntityKind::DayOfMonth => between(1, 28),
        EntityKind::Year if rest == "s" => value + 10 * between(0, 8) - 60,
        EntityKind::Year => value + between(0, 30) - 25,
        // Only the leading digit changes, so a round number stays round.
        _ => {
            let unit = 10_usize.pow(value.max(1).ilog10());
            unit.checked_mul(between(if unit == 1 { 2 } else { 1 }, 9))?
                .checked_add(value % unit)?
        }
    };
    let rest = match (rest, value % 10) {
        ("st" | "nd" | "rd" | "th", _) if (11..=13).contains(&(value % 100)) => "th",
        ("st" | "nd" | "rd" | "th", last) => ["th", "st", "nd", "rd"].get(last).unwrap_or(&"th"),
        _ => rest,
    };
    Some(format!("{value}{rest}"))
}

fn another_number_word(word: &str, random: &mut Random) -> Option<String> {
    let lower_case = word.to_lowercase();
    let words = match number_value(&lower_case)? {
        _ if ORDINAL_WORDS.contains(&lower_case.as_str()) => &ORDINAL_WORDS[..],
        // Up to nine, so that it may also end "twenty-five".
        ..=9 => &NUMBER_WORDS[2..=9],
        10..=12 => &NUMBER_WORDS[2..=12],
        13..=19 => &NUMBER_WORDS[13..=19],
        _ => &TENS_WORDS[..],
    };
    let other = random.choose(words)?;
    Some(if word.starts_with(char::is_uppercase) {
        capitalised(other)
    } else {
        (*other).to_owned()
    })
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(characters)
        .collect()
}
