//! AddSent: the statement keeps its verb, and its names, numbers and one other word are replaced.
//!
//! The other word is an adjective or a noun, which becomes its antonym. The wh-phrase is left as it is.

use cvcqa_data::text::{EntityFinder, EntityKind};

use super::grammar::statement::Statement;
use super::grammar::wh_phrase::AnswerType;
use super::grammar::words::{Word, text_of};
use super::names::{self, Kind};
use super::{Context, any_of, listed};
use crate::SkipReason;
use crate::lexical::replacements::{another_number, listed_names};
use crate::random::Random;

const TRIES: usize = 24;
const NOT_NAMES: &str = "AD BC BCE CE CD CEO DNA DVD GDP Mr. Mrs. Dr. St. TV";

/// Changes every name and number, and one word to its opposite: a second could undo the first.
pub(super) fn apply(
    statement: &mut Statement,
    context: &Context,
    random: &mut Random,
) -> Result<(), SkipReason> {
    // "Did" needs a deed for its answer, and the fakes are things.
    if statement.verb.lemma == "do" && statement.asked.answer_type == AnswerType::Thing {
        return Err(SkipReason::NoFakeAnswer);
    }
    // A new opening is not enough: "According to" anyone, the clause would answer the question.
    change_entities(&mut statement.opening, context, random);
    let has_opposite = change_to_opposite(&mut statement.words, statement.verb.at, context);
    let has_entity = change_entities(&mut statement.words, context, random);
    (has_opposite || has_entity)
        .then_some(())
        .ok_or(SkipReason::NothingToAlter)
}

/// Returns whether a change was made that alters what the words are about.
fn change_entities(words: &mut Vec<Word>, context: &Context, random: &mut Random) -> bool {
    let (mut at, mut has_changed) = (0, false);
    while at < words.len() {
        let is_name = |word: &&Word| {
            word.is_name() && word.text != word.lower && !listed(NOT_NAMES, &word.text)
        };
        let length = words[at..].iter().take_while(is_name).count();
        let follows_article = words[..at].last().is_some_and(|word| word.is("the a an"))
            && !words
                .get(at + length)
                .is_some_and(|next| next.tagged("NN NNS JJ CD"));
        // "What are two rivers?" is answered by a sentence on five of them; "round two" is a name.
        let is_count = words[at].tag == "CD"
            && words[at].text.starts_with(char::is_alphabetic)
            && !words[..at].last().is_some_and(Word::is_noun);
        let other = (0..TRIES).find_map(|_| {
            let other = match length {
                0 => other_number(words, at, random).map(|number| (number, 1)),
                _ => Some(other_name(
                    &words[at..at + length],
                    follows_article,
                    context,
                    random,
                )),
            };
            other.filter(|(other, _)| context.is_new(other))
        });
        let mut length = length.max(1);
        if let Some((other, replaced)) = other {
            words.drain(at + 1..at + replaced);
            length -= replaced - 1;
            replace(words, at, &other);
            has_changed |= !is_count;
        }
        at += length;
    }
    has_changed
}

/// Returns a new name and how many words it replaces: "London Bridge" becomes "Lima Bridge".
fn other_name(
    name: &[Word],
    follows_article: bool,
    context: &Context,
    random: &mut Random,
) -> (String, usize) {
    let (text, wordnet, last) = (text_of(name), context.wordnet, &name[name.len() - 1]);
    if text.starts_with(['"', '“', '\'', '‘']) {
        return (format!("\"{}\"", Kind::Other.invent(random)), name.len());
    }
    let surname = any_of(
        listed_names(EntityKind::Surname).unwrap_or_default(),
        random,
    );
    let kind = Kind::of_name(&text, wordnet);
    let is_common = wordnet.nouns().attested(&last.lower) > 0
        && (wordnet.nouns().senses(&last.lower).next()).is_some_and(|it| it.spells(&last.lower));
    let other = match names::from_same_list(&text, wordnet, random) {
        _ if name.len() > 1 && is_common && kind != Some(Kind::Person) => {
            return (surname, name.len() - 1);
        }
        _ if follows_article && (kind == Some(Kind::Place) || last.tag == "NNPS") => {
            format!(
                "{surname} {}",
                if last.tag == "NNPS" {
                    "Islanders"
                } else {
                    "Valley"
                }
            )
        }
        Some(other) => other,
        None if follows_article => Kind::Organisation.invent(random),
        None if kind == Some(Kind::Place) => Kind::Place.invent(random),
        None if name.len() > 1 => Kind::Person.invent(random),
        None => surname,
    };
    (other, name.len())
}

fn other_number(words: &[Word], at: usize, random: &mut Random) -> Option<String> {
    let word = &words[at];
    if !word.tagged("CD JJ NNS") || word.is("one 1") {
        return None;
    }
    // The neighbours tell a day from a count, and "the first" from "at first".
    let before = text_of(&words[at.saturating_sub(1)..at]);
    let text = format!(
        "{before} {} {}",
        word.text,
        words.get(at + 1).map_or("", |it| &it.text)
    );
    let range = before.len() + 1..before.len() + 1 + word.text.len();
    let entities = EntityFinder::default().find(&text);
    let entity = entities.iter().find(|entity| entity.range == range)?;
    another_number(entity.kind, &word.text, random)
}

fn change_to_opposite(words: &mut [Word], verb: usize, context: &Context) -> bool {
    let opposite = |at: usize| {
        let word = &words[at];
        let part = match word.tag {
            _ if at == verb || word.is("other same many much few such own more most front") => {
                return None;
            }
            "JJ" => context.wordnet.adjectives(),
            "NN" => context.wordnet.nouns(),
            _ => return None,
        };
        // An adjective's preposition, as in "responsible for", may not suit its opposite.
        if word.tag == "JJ" && !words.get(at + 1).is_some_and(Word::is_noun) {
            return None;
        }
        (part.antonyms(&word.lower, 1).into_iter())
            .map(|(other, _)| other)
            .find(|other| part.attested(other) > 0 && context.is_new(other))
            .map(|other| (at, other.replace('_', " ")))
    };
    let found = (0..words.len()).find_map(opposite);
    found.is_some_and(|(at, other)| {
        replace(words, at, &other);
        true
    })
}

/// Replaces one word, and corrects a preceding "a" or "an".
fn replace(words: &mut [Word], at: usize, text: &str) {
    words[at].set_text(text);
    let lower = &words[at].lower;
    let sounds_as_vowel = lower.starts_with(['a', 'e', 'i', 'o', 'u', '8'])
        && !["eu", "use", "usu", "uni"]
            .iter()
            .any(|start| lower.starts_with(start));
    if let Some(article) = words[..at].last_mut().filter(|word| word.is("a an")) {
        article.set_text(if sounds_as_vowel { "an" } else { "a" });
    }
}
