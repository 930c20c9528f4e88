//! A question's wh-phrase, such as "how many ships", and the type of answer that it asks for.

use super::words::{DO, QUESTION_WORDS, Word, has_bare_clause};
use crate::WordNet;

pub(crate) const KIND_NOUNS: &str = "kind kinds type types sort sorts form forms style styles";
const TIME_NOUNS: &str = "year years date dates day month century centuries decade decades time \
    period era";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum AnswerType {
    Person,
    Owner,
    Thing,
    Time,
    Place,
    Reason,
    Manner,
    Count,
    Amount,
    Duration,
    Frequency,
}

#[derive(Debug, Clone)]
pub(crate) struct WhPhrase {
    pub(crate) answer_type: AnswerType,
    /// The rest of the phrase: "ships of the fleet".
    pub(crate) nouns: Vec<Word>,
}

impl WhPhrase {
    /// Parses `words` as a wh-phrase.
    pub(crate) fn new(words: &[Word]) -> Option<Self> {
        let second = words.get(1).map_or("", |word| &word.lower);
        let (answer_type, length) = match (words.first()?.lower.as_str(), second) {
            ("who" | "whom", _) => (AnswerType::Person, 1),
            ("whose", _) => (AnswerType::Owner, 1),
            ("what" | "which", _) => (AnswerType::Thing, 1),
            ("when", "") => (AnswerType::Time, 1),
            ("where", "") => (AnswerType::Place, 1),
            ("why", "") => (AnswerType::Reason, 1),
            ("how", "") => (AnswerType::Manner, 1),
            ("how", "many") => (AnswerType::Count, 2),
            ("how", "much") => (AnswerType::Amount, 2),
            ("how", "long") if words.len() == 2 => (AnswerType::Duration, 2),
            ("how", "often") if words.len() == 2 => (AnswerType::Frequency, 2),
            _ => return None,
        };
        // An answer need not be "other" than anything, nor as many as were asked for.
        let is_idle = |word: &&Word| word.is("else other two three four five 2 3 4 5");
        let nouns: Vec<_> = words[length..]
            .iter()
            .skip_while(is_idle)
            .cloned()
            .collect();
        // An example is "What year Ada died?".
        let hides_subject = nouns.windows(2).any(|pair| {
            (pair[0].is_noun() && pair[1].tagged("DT PRP"))
                || (pair[0].is(TIME_NOUNS) && pair[1].is_name())
        });
        let is_broken = nouns
            .iter()
            .any(|word| word.is("that which who whose where when ,"))
            || nouns.first().is_some_and(|first| first.tagged("DT PRP"))
            || nouns
                .last()
                .is_some_and(|last| last.is_preposition() || last.tagged("DT CC POS"));
        if hides_subject || is_broken {
            return None;
        }
        let mut asked = Self { answer_type, nouns };
        // These may be objects or adverbs: "Which way did it turn?".
        if asked.head().is_some_and(|head| head.is("direction way")) {
            return None;
        }
        if answer_type == AnswerType::Thing && asked.head().is_some_and(|head| head.is(TIME_NOUNS))
        {
            asked.answer_type = AnswerType::Time;
        }
        Some(asked)
    }

    /// Returns the nouns before any preposition or participle.
    pub(crate) fn core(&self) -> &[Word] {
        let ends = |at: &usize| {
            let word = &self.nouns[*at];
            word.is_preposition()
                || word.tagged("IN ASIDE")
                || (*at > 0 && word.tagged("VBN VBD") && self.nouns[at - 1].tagged("NN NNS"))
        };
        &self.nouns[..(0..self.nouns.len()).find(ends).unwrap_or(self.nouns.len())]
    }

    pub(crate) fn head(&self) -> Option<&Word> {
        self.core().last()
    }

    /// Whether, with no preposition, it says when, where, why or how rather than who or what.
    pub(crate) fn is_adverbial(&self) -> bool {
        match self.answer_type {
            AnswerType::Person | AnswerType::Owner | AnswerType::Thing | AnswerType::Amount => {
                false
            }
            AnswerType::Count => self.head().is_some_and(|head| head.is("times")),
            _ => true,
        }
    }
}

/// Returns the index of the main question word. Any other wh-words open subordinate clauses.
pub(crate) fn question_word(words: &[Word]) -> Option<usize> {
    let asks = |&at: &usize| {
        let (word, next) = (&words[at], words.get(at + 1));
        if word.is("when where why") {
            return next.is_none_or(Word::is_auxiliary);
        }
        word.is(QUESTION_WORDS)
            && (word.is("what how")
                || next.is_none_or(|next| word.is("which") && next.tagged("NN NNS NNP JJ"))
                || opening(words, at).is_some())
    };
    let at = (0..words.len()).find(asks)?;
    let is_second_question =
        |pair: &[Word]| pair[1].is("what") || (pair[0].is("and or") && pair[1].is(QUESTION_WORDS));
    (!words[at..].windows(2).any(is_second_question)).then_some(at)
}

/// If the question word at `asks` starts its clause, returns the number of words before it and its
/// preposition, such as those of "In 1902,".
pub(crate) fn opening(words: &[Word], asks: usize) -> Option<usize> {
    let mut before = &words[..asks];
    if let [rest @ .., last] = before
        && is_hedge(last, &words[asks])
    {
        before = rest;
    }
    if let [rest @ .., last] = before
        && last.is_preposition()
    {
        before = rest;
        if let [rest @ .., last] = before
            && last.is("according due prior along up out because")
        {
            before = rest;
        }
    }
    let (Some(first), Some(last)) = (before.first(), before.last()) else {
        return Some(0);
    };
    let is_adverbial = first.tagged("IN TO RB VBG VBN") || first.is("when other due prior");
    (is_adverbial && (last.is(",") || !before.iter().any(Word::is_finite))).then_some(before.len())
}

/// Returns whether `word` softens the question word, as in "about how many" or "at roughly what time".
pub(crate) fn is_hedge(word: &Word, asks: &Word) -> bool {
    word.is("approximately roughly exactly") || (word.is("about around") && asks.is("how"))
}

/// Returns the index of the verb that follows the phrase with which `words` start.
pub(crate) fn first_verb(words: &[Word], wordnet: &WordNet) -> Option<usize> {
    let verbs = wordnet.verbs();
    let can_follow = |at: usize| !words[at - 1].tagged("DT TO IN POS PRP$ CC");
    let is_tagged = |&at: &usize| {
        let (word, rest) = (&words[at], &words[at + 1..]);
        // A participle or a noun, if the real verb is still to come.
        let is_sure = |word: &Word| word.is_auxiliary() || word.tagged("VBD VBZ");
        let is_early = has_bare_clause(rest)
            && ((rest[0].is_preposition() && rest[..rest.len() - 1].iter().any(is_sure))
                || (at > 1 && is_sure(&rest[0]))
                || (rest.iter().take(4).take_while(|word| !word.opens_clause()))
                    .any(|word| word.is(DO)));
        word.is_auxiliary() || (word.is_verb() && word.tag != "VBG" && can_follow(at) && !is_early)
    };
    // The tagger takes many verbs for nouns: "What city houses the museum?".
    let looks_like_one = |&at: &usize| {
        words[at].tagged("NNS JJ")
            && can_follow(at)
            && (verbs.uninflected(&words[at].lower)).is_some_and(|lemma| verbs.attested(&lemma) > 0)
            && (words.get(at + 1)).is_some_and(|next| next.tagged("DT PRP$ NNP"))
    };
    let clause = (2..words.len()).find(|&at| words[at].is("that which who when where"));
    let places = 1..clause.unwrap_or(words.len());
    (places.clone().find(is_tagged)).or_else(|| places.clone().find(looks_like_one))
}

/// Returns the length of the phrase with which `words` start, where it stands in its answer's place.
pub(crate) fn length_in_place(words: &[Word]) -> usize {
    let mut length = if words[0].is("how") {
        words.len().min(2)
    } else {
        1
    };
    while let Some(word) = words.get(length) {
        let before = &words[length - 1];
        let is_modifier = word.tagged("VBN VBG")
            && !before.is_noun()
            && words.get(length + 1).is_some_and(Word::is_noun);
        let is_link = word.is("of else") || (word.tagged("DT PRP$") && before.is("of"));
        if !(word.is_noun() || word.tagged("JJ JJS CD POS") || is_modifier || is_link) {
            break;
        }
        length += 1;
    }
    length
}
