//! Add1Ent2Pas (Adv4): a wrong option, with its entities replaced, is appended to the passage.
//!
//! The new entities come from outside the question and all the options, and new names from outside the
//! passage too. People, places and surnames are taken from other passages, or else from a list.
//! Countries, nationalities, weekdays and months come from lists, and a number becomes one of similar
//! size. Organisations, titles of works and names of unclear type are left as they are. The rules for
//! entities are English. The appended sentence survives when a long passage is truncated.

use std::sync::LazyLock;

use cvcqa_data::ChoiceExample;
use cvcqa_data::text::{self, Entity, EntityFinder, EntityKind};
use regex::Regex;

use crate::SkipReason;
use crate::choice::question::QuestionType;
use crate::choice::target::{Target, names_options};
use crate::lexical::bag_of_words::{BagOfWords, MAX_ADDED_BYTES};
use crate::lexical::replacements::{ReplacementPool, capitalised};
use crate::random::Random;

/// The entities of a whole data set.
pub(crate) struct EntityPool<'a> {
    finder: EntityFinder,
    replacements: ReplacementPool<'a>,
}

impl<'a> EntityPool<'a> {
    pub(crate) fn learn(passages: &[&'a str]) -> Self {
        let finder = EntityFinder::learn(passages.iter().copied());
        let replacements = ReplacementPool::new(&finder, passages);
        Self {
            finder,
            replacements,
        }
    }

    /// Appends a sentence to the passage of `target`, whose words are `passage`.
    pub(crate) fn attack(
        &self,
        target: &Target,
        passage: &BagOfWords,
        random: &mut Random,
    ) -> Result<ChoiceExample, SkipReason> {
        let example = target.example;
        if example.options.len() < 2 {
            return Err(SkipReason::TooFewOptions);
        }
        let taken = BagOfWords::new(&format!(
            "{}\n{}",
            example.question,
            example.options.join("\n")
        ));
        let sentence = random
            .shuffled(target.wrong_indices())
            .into_iter()
            .find_map(|index| {
                let option = example.options[index].trim();
                let entities = self.replaceable_entities(option, target)?;
                self.rewrite(option, &entities, &taken, passage, random)
            });
        let sentence = as_sentence(&sentence.ok_or(SkipReason::NoEntity)?);

        let mut attacked = example.clone();
        attacked.passage = format!("{} {sentence}", example.passage);
        attacked.kept_tail = match example.kept_tail.min(example.passage.len()) {
            0 => sentence.len(),
            earlier => earlier + " ".len() + sentence.len(),
        };
        Ok(attacked)
    }

    /// Returns the entities of `option`, if it has some and changing them cannot make it right.
    fn replaceable_entities(&self, option: &str, target: &Target) -> Option<Vec<Entity>> {
        if option.len() > MAX_ADDED_BYTES || names_options(option) {
            return None;
        }
        let entities = self.finder.find(option);
        let first = entities.first()?;
        // The wrong options of a NOT question are true. "He was born in 1950" would contradict
        // one and make it right; a sentence about somebody else, or a mere phrase, does not.
        let contradicts = target.question.kind == QuestionType::Falsehood
            && !(is_name(first.kind)
                && text::words(&option[..first.range.start]).len()
                    <= usize::from(first.kind == EntityKind::Surname))
            && text::words(option).len() > entities.len() + 2;
        (!contradicts && !is_bound(option, &entities)).then_some(entities)
    }

    /// Returns `option` with each entity replaced by one that has no word in `taken`.
    fn rewrite(
        &self,
        option: &str,
        entities: &[Entity],
        taken: &BagOfWords,
        passage: &BagOfWords,
        random: &mut Random,
    ) -> Option<String> {
        let mut rewritten = String::new();
        let mut replaced: Vec<(&str, String)> = Vec::new();
        let mut copied = 0;
        for entity in entities {
            rewritten.push_str(&option[copied..entity.range.start]);
            copied = entity.range.end;
            // "The US" has an article, which no replacement takes.
            if entity.kind == EntityKind::Country
                && rewritten
                    .to_lowercase()
                    .split(' ')
                    .rev()
                    .take(2)
                    .eq(["", "the"])
            {
                rewritten.truncate(rewritten.len() - "the ".len());
            }
            let original = &option[entity.range.clone()];
            if let Some((_, replacement)) =
                replaced.iter().find(|(earlier, _)| *earlier == original)
            {
                rewritten.push_str(replacement);
                continue;
            }
            let mut candidates = self.replacements.candidates(entity.kind, original, random);
            candidates.retain(|candidate| {
                !taken.mentions(candidate)
                    && suits_article(&rewritten, candidate)
                    && replaced.iter().all(|(_, used)| used != candidate)
            });
            // Reusing a name from the passage would add a fact about it. Days and numbers may be
            // reused.
            let fresh = candidates
                .iter()
                .find(|candidate| !passage.mentions(candidate));
            let replacement = fresh.or(candidates.first().filter(|_| !is_name(entity.kind)))?;
            rewritten.push_str(replacement);
            replaced.push((original, replacement.clone()));
        }
        Some(rewritten + &option[copied..])
    }
}

fn is_name(kind: EntityKind) -> bool {
    matches!(
        kind,
        EntityKind::Person
            | EntityKind::Surname
            | EntityKind::Place
            | EntityKind::Country
            | EntityKind::Nationality
    )
}

/// Returns whether `option` sets a limit, which another may imply: what is over 80 is over 50 too.
fn is_bound(option: &str, entities: &[Entity]) -> bool {
    static BOUND: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i)\b(than|over|under|above|below|at least|at most|up to|within|before|after|until|by|between)( (the|age|of))*\W*$";
        Regex::new(pattern).expect("the pattern is valid")
    });
    entities
        .iter()
        .any(|entity| !is_name(entity.kind) && BOUND.is_match(&option[..entity.range.start]))
}

fn suits_article(before: &str, word: &str) -> bool {
    let has_vowel_sound = word.starts_with(['A', 'E', 'I', 'O', 'U', 'e', '8']);
    match before.split_whitespace().next_back() {
        Some("a" | "A") => !has_vowel_sound,
        Some("an" | "An") => has_vowel_sound,
        _ => true,
    }
}

fn as_sentence(phrase: &str) -> String {
    let is_ended = phrase
        .trim_end_matches(['"', '”', '\''])
        .ends_with(['.', '!', '?', '。']);
    capitalised(phrase) + if is_ended { "" } else { "." }
}
