//! Entities in English text, from rules and from the text itself.

use std::ops::Range;

use super::numerals::{self, Context};
use super::usage::{Usage, is_capitalised, without_possessive};
use super::{known_names, words};

/// A name or a number in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entity {
    /// The kind of thing that the entity names or measures.
    pub kind: EntityKind,
    /// The bytes of the name or number alone, without a title, `'s`, currency sign or unit.
    pub range: Range<usize>,
}

/// The kinds of entity. They are narrow enough that one entity can replace another of its kind in a sentence.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EntityKind {
    /// A person or a named animal: `Anna`, `Tom Baker`.
    Person,
    /// The name after a title, as in `Mr. Baker`.
    Surname,
    /// A town, a region or the like.
    Place,
    /// A country, such as `Japan`.
    Country,
    /// A nationality or a language: `Japanese`.
    Nationality,
    /// A day of the week, such as `Monday`.
    Weekday,
    /// A month, such as `March`.
    Month,
    /// A day of the month, such as the number in `March 3rd`.
    DayOfMonth,
    /// A year or a decade, such as `1984` or `1980s`.
    Year,
    /// A time of day, such as `7:30` or the number in `seven o'clock`.
    Time,
    /// An amount of money, such as the number in `$15` or `ten dollars`.
    Money,
    /// A percentage, such as the number in `15%`.
    Percentage,
    /// An ordinal, such as `3rd` or the number in `the third`.
    Ordinal,
    /// Any other number, in digits or words.
    Number,
}

/// Finds entities by rule, with no model. It prefers missing one to giving it the wrong kind.
///
/// ```
/// use cvcqa_data::text::{EntityFinder, EntityKind};
///
/// let finder = EntityFinder::learn(["Her friend Zuri lives in Mombasa."]);
/// let entities = finder.find("Zuri left Mombasa on Friday.");
/// let kinds: Vec<_> = entities.iter().map(|entity| entity.kind).collect();
/// assert_eq!(kinds, [EntityKind::Person, EntityKind::Place, EntityKind::Weekday]);
/// ```
#[derive(Debug, Clone, Default)]
pub struct EntityFinder {
    usage: Usage,
}

impl EntityFinder {
    /// Creates a finder that knows common names, and the people and places that `texts` mention. The
    /// order of the texts does not matter.
    pub fn learn<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut usage = Usage::default();
        for text in texts {
            usage.observe(text);
        }
        Self { usage }
    }

    /// Returns the entities of `text`, in order. They do not overlap.
    pub fn find(&self, text: &str) -> Vec<Entity> {
        let mut words = words(text);
        for word in &mut words {
            word.end = word.start + without_possessive(&text[word.clone()]).len();
        }
        let mut entities = Vec::new();
        let mut position = 0;
        while position < words.len() {
            let context = context(text, &words, position);
            let found = (numerals::kind(&context).map(|kind| (kind, 1)))
                .or_else(|| self.name(text, &words[position..], &context));
            if let Some((kind, length)) = found {
                let range = words[position].start..words[position + length - 1].end;
                entities.push(Entity { kind, range });
            }
            position += found.map_or(1, |(_, length)| length);
        }
        entities
    }

    /// Returns the kind of the name that `words` start with, and how many of them it takes.
    fn name(
        &self,
        text: &str,
        words: &[Range<usize>],
        context: &Context,
    ) -> Option<(EntityKind, usize)> {
        let word = context.word;
        if !word.starts_with(char::is_uppercase) || known_names::is_title(word) {
            return None;
        }
        let known = (1..=known_names::LONGEST.min(words.len()))
            .rev()
            .find_map(|length| {
                let kind = known_names::kind(&text[words[0].start..words[length - 1].end])?;
                Some((kind, length))
            });
        let has_second_name = words.get(1).is_some_and(|next| {
            &text[words[0].end..next.start] == " "
                && self.usage.could_be_name(context.word_after)
                && known_names::kind(context.word_after)
                    .is_none_or(|kind| kind == EntityKind::Person)
        });
        let full_name = 1 + usize::from(has_second_name);
        if known_names::is_title(context.word_before) && is_capitalised(word) {
            return Some((EntityKind::Surname, full_name));
        }
        match known.or_else(|| Some((self.usage.kind(word)?, 1)))? {
            (EntityKind::Person, _) => self
                .usage
                .could_be_name(word)
                .then_some((EntityKind::Person, full_name)),
            (EntityKind::Month, _) if word == "May" && !is_the_month(context) => None,
            found => Some(found),
        }
    }
}

/// Tells `in May` and `May 3` from `May I go?`.
fn is_the_month(context: &Context) -> bool {
    context.word_before.starts_with(char::is_alphanumeric)
        || !context.word_after.starts_with(char::is_alphabetic)
}

/// Returns a word with its neighbours. A neighbour counts only if nothing but a space, a hyphen or an
/// abbreviation's full stop separates them.
fn context<'a>(text: &'a str, words: &[Range<usize>], position: usize) -> Context<'a> {
    let word = |position: usize| &text[words[position].clone()];
    let touches_next = |position: usize| {
        words.get(position + 1).is_some_and(|next| {
            match text[words[position].end..next.start].trim() {
                "" | "-" => true,
                "." => {
                    let word = word(position);
                    known_names::is_title(word)
                        || (word.len() <= 4 && known_names::kind(word) == Some(EntityKind::Month))
                }
                _ => false,
            }
        })
    };
    Context {
        word: word(position),
        word_before: position
            .checked_sub(1)
            .filter(|&before| touches_next(before))
            .map_or("", word),
        word_after: if touches_next(position) {
            word(position + 1)
        } else {
            ""
        },
        text_before: &text[..words[position].start],
        text_after: &text[words[position].end..],
    }
}
