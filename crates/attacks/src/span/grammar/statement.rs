//! A question in the order of a statement, with a gap for its answer.

use super::inflection::Form;
use super::predicate::{is_noun_phrase, is_predicate};
use super::verb_group::Verb;
use super::wh_phrase::{self, AnswerType, WhPhrase};
use super::words::{BE, DO, Word, has_bare_clause, text_of};
use super::{gap, inversion};
use crate::WordNet;
use crate::lexical::replacements::capitalised;

pub(crate) struct Statement {
    /// What comes before the clause, such as "In 1902,".
    pub(crate) opening: Vec<Word>,
    /// The clause. The gap is one of its words, or the opening's.
    pub(crate) words: Vec<Word>,
    pub(crate) verb: Verb,
    pub(crate) asked: WhPhrase,
    /// Whether the answer is the subject of a plural verb.
    pub(crate) needs_plural: bool,
}

impl Statement {
    pub(crate) fn new(question: &[Word], wordnet: &WordNet) -> Option<Self> {
        let statement = Self::parse(question, wordnet)?;
        // One noun phrase cannot fill "between _" or "the same _".
        let is_unfit = |pair: &[Word]| {
            let is_modifier = pair[0].tagged("DT JJ PRP$ POS");
            pair[1].tag == "GAP" && (is_modifier || pair[0].is("between among"))
        };
        let mut pairs = statement
            .opening
            .windows(2)
            .chain(statement.words.windows(2));
        (!pairs.any(is_unfit)).then_some(statement)
    }

    fn parse(question: &[Word], wordnet: &WordNet) -> Option<Self> {
        let asks = wh_phrase::question_word(question)?;
        let Some(opening) = wh_phrase::opening(question, asks) else {
            return Self::in_place(question, asks, wordnet);
        };
        // "Starting in what year" is one phrase.
        if question[..opening]
            .last()
            .is_some_and(|last| last.tagged("VBG VBN"))
        {
            return None;
        }
        let first = asks + wh_phrase::first_verb(&question[asks..], wordnet)?;
        let adverbs = question[asks + 1..first].iter().rev();
        let adverbs =
            adverbs.take_while(|word| word.is_adverb() && !word.is("long often much else"));
        let end = first - adverbs.count();
        let asked = WhPhrase::new(&question[asks..end])?;
        let mut preposition = question[opening..asks].to_vec();
        preposition.retain(|word| !wh_phrase::is_hedge(word, &question[asks]));

        let (auxiliary, rest) = (&question[first], &question[first + 1..]);
        let may_be_subject = preposition.is_empty() && !asked.is_adverbial() && !auxiliary.is(DO);
        let as_subject = (may_be_subject)
            .then(|| Self::of_subject(&question[end..], first - end, &asked, wordnet))
            .flatten();
        let has_own_verb = |statement: &Self| statement.verb.at > 1 + first - end;
        let mut statement = match as_subject {
            Some(statement) if !auxiliary.is_auxiliary() || has_own_verb(&statement) => statement,
            _ if !auxiliary.is_auxiliary() => return None,
            as_subject => Self::inverted(auxiliary, rest, &preposition, &asked, wordnet)
                .or_else(|| as_subject.filter(|_| is_predicate(auxiliary, rest)))
                .or_else(|| Self::of_setting(auxiliary, rest, &preposition, &asked))?,
        };
        statement
            .opening
            .splice(..0, with_comma(&question[..opening]));
        Some(statement)
    }

    pub(crate) fn with_answer(&self, phrase: &str) -> String {
        let mut words = [&self.opening[..], &self.words].concat();
        for gap in words.iter_mut().filter(|word| word.tagged("GAP ADJUNCT")) {
            gap.set_text(phrase);
        }
        let text = text_of(&words);
        let text = text.trim_end_matches([',', '.']);
        let stop = if text.ends_with(".\"") { "" } else { "." };
        // A name such as "eBook" keeps its own capitals.
        if text.chars().nth(1).is_some_and(char::is_uppercase) {
            return format!("{text}{stop}");
        }
        format!("{}{stop}", capitalised(text))
    }

    /// Returns whether the answer must bring its own preposition.
    pub(crate) fn has_adjunct_gap(&self) -> bool {
        (self.opening.iter().chain(&self.words)).any(|word| word.tag == "ADJUNCT")
    }

    fn of(words: Vec<Word>, verb: Verb, asked: &WhPhrase) -> Self {
        Self {
            opening: Vec::new(),
            words,
            verb,
            asked: asked.clone(),
            needs_plural: false,
        }
    }

    /// Rewrites a question that asks for its subject, such as "Who won the prize?".
    fn of_subject(
        rest: &[Word],
        first: usize,
        asked: &WhPhrase,
        wordnet: &WordNet,
    ) -> Option<Self> {
        let words = [&[Word::new("", "GAP")], rest].concat();
        let verb = Verb::of_group(&words, first + 1, wordnet)?;
        let is_stranded = words.last()?.is_preposition() && words.last()?.tag != "RP";
        let needs_plural =
            rest[first].is("are were have") || (verb.at == first + 1 && verb.form == Form::Base);
        (!is_stranded).then(|| Self {
            needs_plural,
            ..Self::of(words, verb, asked)
        })
    }

    /// Rewrites an inverted question, such as "What did Ada win?" or "In which year was it won?".
    fn inverted(
        auxiliary: &Word,
        rest: &[Word],
        preposition: &[Word],
        asked: &WhPhrase,
        wordnet: &WordNet,
    ) -> Option<Self> {
        let (words, verb) = inversion::undo(auxiliary, rest, wordnet)?;
        let stranded = gap::after_stranded(&words, verb.at + 1);
        // In "What is the road leading to the mill?", "leading" is not the main verb.
        let is_modifier = verb.form == Form::Gerund && rest[0].is("the a an");
        let lacks_time =
            asked.answer_type == AnswerType::Duration && rest.iter().any(|it| it.is("take spend"));
        if lacks_time || (is_modifier && stranded.is_none() && preposition.is_empty()) {
            return None;
        }
        let mut statement = Self::of(words, verb, asked);
        let (words, verb) = (&mut statement.words, &statement.verb);
        let gap = match stranded {
            // Where the question has its preposition twice, the stranded one is kept.
            Some(at) => Some(at),
            None if preposition.is_empty() && !asked.is_adverbial() => {
                Some(gap::of_object(words, verb, wordnet)?)
            }
            None => None,
        };
        if let Some(at) = gap {
            words.insert(at, Word::new("", "GAP"));
            return Some(statement);
        }
        let phrase = adverbial(preposition);
        let after = &words[verb.at + 1..];
        let is_complement = preposition
            .last()
            .is_some_and(|it| it.is("to of with from as into"));
        if is_complement && after.first().is_none_or(|next| next.tagged("IN WP ,")) {
            words.splice(verb.at + 1..verb.at + 1, phrase);
        } else if after.iter().any(|word| word.is_finite() || word.is(",")) {
            // At the end, it would be read as part of the last clause.
            statement.opening = with_comma(&phrase);
        } else {
            words.extend(phrase);
        }
        Some(statement)
    }

    /// Rewrites a question whose only verb is "be", such as "When was the fair?".
    fn of_setting(
        copula: &Word,
        rest: &[Word],
        preposition: &[Word],
        asked: &WhPhrase,
    ) -> Option<Self> {
        let is_plain = |word: &Word| !word.is_verb() && !word.is_adverb() && !word.is("there");
        let fits = copula.is(BE)
            && matches!(asked.answer_type, AnswerType::Time | AnswerType::Place)
            && rest.iter().all(is_plain)
            && is_noun_phrase(rest);
        let verb = Verb {
            at: rest.len(),
            lemma: "be".to_owned(),
            form: Form::Base,
            is_passive: false,
        };
        let words = [rest, std::slice::from_ref(copula), &adverbial(preposition)].concat();
        fits.then(|| Self::of(words, verb, asked))
    }

    /// Rewrites a question that already has a statement's order, such as "Ada won which prize?".
    fn in_place(question: &[Word], asks: usize, wordnet: &WordNet) -> Option<Self> {
        let end = asks + wh_phrase::length_in_place(&question[asks..]);
        let asked = WhPhrase::new(&question[asks..end])?;
        let is_bare = asked.is_adverbial()
            && !question[asks - 1].is_preposition()
            && !question[asks - 1].is(BE);
        let gap = Word::new("", if is_bare { "ADJUNCT" } else { "GAP" });
        let mut words = [&question[..asks], &[gap], &question[end..]].concat();
        let comma = question[..asks].iter().position(|word| word.is(","));
        let opening = comma.and_then(|comma| wh_phrase::opening(question, comma + 1));
        let opening: Vec<_> = words.drain(..opening.unwrap_or(0)).collect();

        let asks = asks - opening.len();
        let first = words.iter().position(Word::is_finite)?;
        let verb = Verb::of_group(&words, first, wordnet)?;
        // In another clause, the answer would hold whatever became of the main one.
        let between = words.get(verb.at + 1..asks).unwrap_or_default();
        let is_embedded = between
            .iter()
            .skip(1)
            .any(|word| word.tagged("VBN VBG WP WDT"))
            || (between.iter().any(Word::is_finite) && !between[0].is("that"));
        let is_plain = first > 0
            && (asks == 0 || !words[asks - 1].is_noun() || asks > first)
            && !words[..first]
                .iter()
                .any(|word| word.opens_clause() || word.is("there"))
            && !words[first].is(DO)
            && !has_bare_clause(&words[asks.max(verb.at) + 1..]);
        (is_plain && !is_embedded).then(|| Self {
            opening,
            ..Self::of(words, verb, &asked)
        })
    }
}

fn with_comma(opening: &[Word]) -> Vec<Word> {
    let mut comma = Word::new(",", ",");
    comma.is_glued = true;
    let is_lacking = opening.last().is_some_and(|last| !last.is(","));
    opening
        .iter()
        .cloned()
        .chain(is_lacking.then_some(comma))
        .collect()
}

fn adverbial(preposition: &[Word]) -> Vec<Word> {
    let tag = if preposition.is_empty() {
        "ADJUNCT"
    } else {
        "GAP"
    };
    [preposition, &[Word::new("", tag)]].concat()
}
