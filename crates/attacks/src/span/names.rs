//! Fake names and nouns of the same kind as a real one.

use cvcqa_data::text::{self, EntityKind};

use super::{any_of, listed};
use crate::WordNet;
use crate::lexical::replacements::listed_names;
use crate::random::Random;
use crate::wordnet::Synset;

/// WordNet's classes of nouns.
const GROUP: u8 = 14;
const PLACE: u8 = 15;
const NATURAL_OBJECT: u8 = 17;
const PERSON: u8 = 18;

const THINGS: &str = "almanac ferry granary harvest lantern ledger lighthouse orchard tapestry";
const PEOPLE: &str = "bakers ferrymen gardeners jugglers librarians shepherds tailors weavers";
const ORGANISATIONS: &str = "Alliance Guild Institute League Society Trust";
const TITLE_WORDS: &str = "Amber Crimson Hollow Northern Quiet Silver Velvet";
const TITLE_NOUNS: &str = "Anchor Compass Falcon Harbor Lantern Meadow Summit";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Person,
    Place,
    Organisation,
    Other,
}

impl Kind {
    /// Returns what the commonest sense of a noun, in either number, denotes.
    pub(super) fn of_noun(noun: &str, wordnet: &WordNet) -> Option<Self> {
        if listed("country countries nation nations state states", noun) {
            return Some(Self::Place);
        }
        sense_of_noun(noun, wordnet).map(Self::of_sense)
    }

    /// Classifies a proper name by a list of common given names, or else by WordNet.
    pub(super) fn of_name(name: &str, wordnet: &WordNet) -> Option<Self> {
        let found = text::EntityFinder::default().find(name);
        let is_person = found.first().is_some_and(|first| {
            matches!(first.kind, EntityKind::Person | EntityKind::Surname)
                && first.range.end == name.len()
        });
        (is_person.then_some(Self::Person))
            .or_else(|| sense_of_name(name, wordnet).map(Self::of_sense))
    }

    fn of_sense(sense: &Synset) -> Self {
        match sense.class {
            PERSON => Self::Person,
            PLACE | NATURAL_OBJECT => Self::Place,
            GROUP => Self::Organisation,
            _ => Self::Other,
        }
    }

    pub(super) fn invent(self, random: &mut Random) -> String {
        let mut any = |kind| any_of(listed_names(kind).unwrap_or_default(), random);
        match self {
            Self::Person => format!("{} {}", any(EntityKind::Person), any(EntityKind::Surname)),
            Self::Place => any(EntityKind::Place),
            Self::Organisation => format!(
                "{} {}",
                any(EntityKind::Surname),
                any_of(ORGANISATIONS, random)
            ),
            Self::Other => format!(
                "{} {}",
                any_of(TITLE_WORDS, random),
                any_of(TITLE_NOUNS, random)
            ),
        }
    }
}

/// Returns whether it is capitalised as a name is.
pub(super) fn is_name(gold: &str) -> bool {
    let words = text::words(gold).into_iter().map(|word| &gold[word]);
    let words: Vec<_> = words
        .filter(|word| !text::is_stop_word(word) && word.starts_with(char::is_alphabetic))
        .collect();
    let is_capitalised = |word: &&str| word.starts_with(char::is_uppercase);
    words.last().is_some_and(is_capitalised) && words.first().is_some_and(is_capitalised)
}

/// Returns the sense in which WordNet knows this very name.
fn sense_of_name<'a>(name: &str, wordnet: &'a WordNet) -> Option<&'a Synset> {
    let name = name.strip_prefix("the ").unwrap_or(name).replace(' ', "_");
    let lemma = name.to_lowercase();
    let mut senses = wordnet.nouns().senses(&lemma);
    senses.find(|sense| sense.spells(&name))
}

/// Returns another country, nationality, month or weekday, if `name` is one of those.
pub(super) fn from_same_list(name: &str, wordnet: &WordNet, random: &mut Random) -> Option<String> {
    let name = name.strip_prefix("the ").unwrap_or(name);
    let found = text::EntityFinder::default().find(name);
    let is_nationality = ["an", "ese", "ish", "ic"]
        .iter()
        .any(|end| name.ends_with(end))
        && (wordnet.adjectives().senses(&name.to_lowercase())).any(|sense| sense.spells(name));
    let kind = match &found[..] {
        [entity] if entity.range == (0..name.len()) && entity.kind != EntityKind::Person => {
            entity.kind
        }
        _ if is_nationality => EntityKind::Nationality,
        _ => return None,
    };
    Some(any_of(listed_names(kind)?, random))
}

/// Returns a common noun of the same kind as the head of `gold`, without an article.
pub(super) fn like_noun(gold: &str, wordnet: &WordNet, random: &mut Random) -> Option<String> {
    let words = text::words(gold).into_iter().map(|word| &gold[word]);
    let head = (words.skip_while(|word| text::is_stop_word(word)))
        .take_while(|word| !text::is_stop_word(word))
        .last()?;
    let mut siblings = wordnet
        .nouns()
        .siblings(sense_of_noun(&head.to_lowercase(), wordnet)?);
    siblings.retain(|word| {
        word.bytes().all(|letter| letter.is_ascii_lowercase())
            && !word.ends_with('s')
            && wordnet.nouns().attested(word) > 0
    });
    random.choose(&siblings).map(|&word| word.to_owned())
}

pub(super) fn any_country(random: &mut Random) -> String {
    any_of(
        listed_names(EntityKind::Country).unwrap_or_default(),
        random,
    )
}

pub(super) fn any_thing(random: &mut Random) -> String {
    any_of(THINGS, random)
}

pub(super) fn any_people(random: &mut Random) -> String {
    any_of(PEOPLE, random)
}

fn sense_of_noun<'a>(noun: &str, wordnet: &'a WordNet) -> Option<&'a Synset> {
    let nouns = wordnet.nouns();
    let lemma = nouns.uninflected(noun).unwrap_or_else(|| noun.to_owned());
    nouns.senses(&lemma).next()
}
