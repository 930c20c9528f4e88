//! Undoing subject-auxiliary inversion, so that "did Ada win" becomes "Ada won".

use super::inflection::{Form, inflect};
use super::verb_group::{Verb, form_after};
use super::words::{DO, MODALS, Word};
use crate::WordNet;

/// Returns the words after `auxiliary` as a statement, and its main verb.
pub(crate) fn undo(
    auxiliary: &Word,
    rest: &[Word],
    wordnet: &WordNet,
) -> Option<(Vec<Word>, Verb)> {
    let at = if auxiliary.is(DO) || auxiliary.is(MODALS) {
        bare_verb(rest, wordnet)?
    } else {
        participle(auxiliary, rest, wordnet)?
    };
    let subject = &rest[..at];
    let is_odd = |word: &Word| word.is("there not n't n’t never who which that where when");
    let hides_clause = subject[1..].iter().any(|word| word.tag == "PRP");
    if hides_clause
        || subject[0].is_preposition()
        || subject
            .iter()
            .any(|word| is_odd(word) || word.is_auxiliary())
    {
        return None;
    }
    let mut words = rest.to_vec();
    if auxiliary.is(DO) {
        return with_tense(auxiliary, words, at, wordnet);
    }
    if auxiliary.is(MODALS) {
        words[at].tag = "VB";
    }
    let adverbs = subject[1..]
        .iter()
        .rev()
        .take_while(|word| word.is_adverb());
    let first = at - adverbs.count() - usize::from(at > 1 && subject[at - 1].tagged("JJ"));
    words.insert(first, auxiliary.clone());
    for word in &mut words[first + 1..=at] {
        word.tag = "RB";
    }
    let verb = Verb::of_group(&words, first, wordnet)?;
    Some((words, verb))
}

fn with_tense(
    auxiliary: &Word,
    mut words: Vec<Word>,
    at: usize,
    wordnet: &WordNet,
) -> Option<(Vec<Word>, Verb)> {
    let form = match auxiliary.lower.as_str() {
        "did" => Form::Past,
        "does" => Form::Third,
        _ => Form::Base,
    };
    let lemma = words[at].lower.clone();
    // A second verb would need the tense too.
    let is_joined = |pair: &[Word]| pair[0].is("and or") && pair[1].tagged("VB VBP");
    if lemma == "be" || words[at - 1].is("and or") || words[at..].windows(2).any(is_joined) {
        return None;
    }
    words[at] = Word::new(&inflect(&lemma, form, wordnet), "VBD");
    let verb = Verb {
        at,
        lemma,
        form,
        is_passive: false,
    };
    Some((words, verb))
}

fn can_end_subject(word: &Word) -> bool {
    word.is_noun() || word.is_adverb() || word.tagged("PRP CD ASIDE") || word.is("this first last")
}

/// Finds the bare verb after the subject. The tagger often calls it a noun, so WordNet is asked too.
fn bare_verb(words: &[Word], wordnet: &WordNet) -> Option<usize> {
    let is_only_verb = |word: &Word| {
        !word.is_name()
            && wordnet.verbs().attested(&word.lower) > 1
            && wordnet.nouns().attested(&word.lower) == 0
            && wordnet.adjectives().attested(&word.lower) == 0
    };
    let mut best: Option<(i32, usize)> = None;
    for at in 1..words.len() {
        let (word, next) = (&words[at], words.get(at + 1));
        if best.is_some() && (word.opens_clause() || word.is_finite() && word.tag != "VBP") {
            break;
        }
        if word.is_name()
            || word.is_preposition()
            || word.is_adverb()
            || !can_end_subject(&words[at - 1])
            || !(word.is("be have") || wordnet.verbs().has(&word.lower))
        {
            continue;
        }
        let as_verb = wordnet.verbs().attested(&word.lower);
        let as_noun = wordnet.nouns().attested(&word.lower);
        let score = 3 * i32::from(word.tagged("VB VBP"))
            + 2 * i32::from(as_verb > as_noun)
            + i32::from(!wordnet.nouns().has(&word.lower))
            + i32::from(as_verb > 0)
            + 2 * i32::from(as_verb > 0 && as_noun == 0)
            + i32::from(words[at - 1].is_adverb() || words[at - 1].tagged("PRP"))
            + i32::from(next.is_none_or(|next| next.tagged("DT PRP PRP$ TO RP")))
            - 2 * i32::from(next.is_some_and(|next| next.is("of") || next.tagged("VB POS")))
            - 2 * i32::from(word.tagged("JJ VBD VBN"))
            - 4 * i32::from(!word.is("help") && next.is_some_and(is_only_verb));
        // A later verb must do clearly better, since an object can look like one too.
        if best.map_or(score > 0, |(most, _)| score > most + 1) {
            best = Some((score, at));
        }
    }
    best.filter(|&(score, _)| score > 1).map(|(_, at)| at)
}

/// Finds the only participle. Of two, one belongs to the subject: "was the mill built by Ada sold".
fn participle(auxiliary: &Word, words: &[Word], wordnet: &WordNet) -> Option<usize> {
    let fits = |&at: &usize| {
        let is_modifier = words[at - 1].is_adverb() && at > 1 && !can_end_subject(&words[at - 2]);
        can_end_subject(&words[at - 1])
            && !is_modifier
            && !words[at].is("following")
            && form_after(auxiliary, words, at, wordnet).is_some()
    };
    let first = (1..words.len()).find(fits)?;
    // An example is "is the tune Ada played".
    let owner = words[..first].iter().rposition(|word| !word.is_name());
    if owner.is_some_and(|at| at + 1 < first && words[at].tagged("NN NNS"))
        && words[first].tagged("VBD")
    {
        return None;
    }
    let mut clause = (first + 1..words.len())
        .take_while(|&at| !words[at].opens_clause() && !words[at].is_auxiliary());
    let is_alone =
        words[first].is("been being") || !clause.any(|at| fits(&at) && !words[at].tagged("VBG"));
    is_alone.then_some(first)
}
