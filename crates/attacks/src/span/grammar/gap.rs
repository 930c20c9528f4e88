//! Where, after the verb, the answer of a question belongs.

use super::frame::{GIVING, NAMING, SAYING};
use super::verb_group::Verb;
use super::words::{BE, PARTICLES, Word, has_bare_clause, past_adverbs};
use crate::WordNet;
use crate::lexical::listed;

/// Verbs whose infinitive is their complement, and not their purpose.
const WITH_INFINITIVE: &str = "agree aim appear attempt begin cease choose claim come continue \
    decide expect fail have help hope intend like manage need offer plan prefer promise propose \
    refuse seek seem start strive tend threaten try vow want wish";

/// WordNet's frames with a direct object.
pub(crate) const TRANSITIVE_FRAMES: &[u8] = &[8, 9, 10, 11];

/// Returns the place after a preposition that has no object: "work with in Rome".
pub(crate) fn after_stranded(words: &[Word], from: usize) -> Option<usize> {
    let is_stranded = |&at: &usize| {
        let word = &words[at];
        let Some(next) = words.get(past_adverbs(words, at + 1)) else {
            return word.is_preposition() && !word.is("before since") && !word_is_idiom(words, at);
        };
        let is_pair = (word.is("as outside inside") && next.is("of to"))
            || (word.is("on") && next.is("to"))
            || (word.is("along") && next.is("with"))
            || (word.is("from") && next.is("within outside"))
            || next.is("about around over under between");
        word.is_preposition()
            && word.tag != "RP"
            && !is_pair
            && (next.is_preposition() || next.is(", when while because if according due prior"))
    };
    (from..words.len()).rev().find(is_stranded).map(|at| at + 1)
}

/// Recognises idioms such as "at first" and "as well", whose preposition lacks no object.
fn word_is_idiom(words: &[Word], at: usize) -> bool {
    (words.get(at + 1)).is_some_and(|next| next.is("first well least most all once now then"))
}

/// Returns the index of a missing object.
pub(crate) fn of_object(words: &[Word], verb: &Verb, wordnet: &WordNet) -> Option<usize> {
    let lemma = verb.lemma.as_str();
    let mut at = verb.at + 1;
    at += usize::from(
        words
            .get(at)
            .is_some_and(|word| word.is(PARTICLES) || word.tag == "RP"),
    );
    let rest = &words[at..];
    let infinitive = match rest {
        [to, next, ..] if to.is("to") && next.tagged("VB") => Some(at + 1),
        [next, ..] if lemma == "help" && next.tagged("VB") => Some(at),
        _ => None,
    };
    if let Some(inner) = infinitive.filter(|_| verb.is_passive || listed(WITH_INFINITIVE, lemma)) {
        let inner = Verb::of_group(words, inner, wordnet)?;
        return of_object(words, &inner, wordnet);
    }
    let is_clause = has_bare_clause(rest) || rest.first().is_some_and(|next| next.is("that"));
    if listed(SAYING, lemma) && !verb.is_passive && is_clause {
        return in_clause(words, at);
    }
    let next = words.get(past_adverbs(words, at));
    if next.is_none_or(|next| next.tagged("IN TO , ASIDE WP") || next.is("according due prior")) {
        let takes_object = if verb.is_passive {
            listed(NAMING, lemma) || (listed(GIVING, lemma) && next.is_none_or(|it| !it.is("to")))
        } else {
            let mut senses = wordnet.verbs().senses(lemma).take(4);
            verb.is_copula() || senses.any(|sense| sense.fits(lemma, TRANSITIVE_FRAMES))
        };
        return takes_object.then_some(at);
    }
    match rest {
        _ if verb.is_passive => None,
        [.., to, last] if to.is("to") && last.tagged("VB") => Some(words.len()),
        _ if rest.iter().any(Word::is_verb) => None,
        _ if listed(NAMING, lemma) || listed(GIVING, lemma) => {
            let ends = |word: &Word| word.is_preposition() && !word.is("of");
            Some(at + rest.iter().position(ends).unwrap_or(rest.len()))
        }
        _ => None,
    }
}

/// Returns the gap of a reported clause that starts at `start`: "say _ caused it", "say it was _".
fn in_clause(words: &[Word], start: usize) -> Option<usize> {
    let last = words.last()?;
    if words[start].is_finite() {
        Some(start)
    } else {
        (last.is(BE) || last.tagged("VB VBD VBZ VBP")).then_some(words.len())
    }
}
