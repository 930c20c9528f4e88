//! A clause's main verb, behind its auxiliaries.

use super::inflection::Form;
use super::words::{BE, DO, HAVE, MODALS, Word, past_adverbs};
use crate::WordNet;

#[derive(Debug, Clone)]
pub(crate) struct Verb {
    /// The verb's index among the words.
    pub(crate) at: usize,
    pub(crate) lemma: String,
    pub(crate) form: Form,
    pub(crate) is_passive: bool,
}

impl Verb {
    /// Returns the main verb of the group whose finite verb is at `first`. `None` if it is negated: a
    /// sentence about anything else would then be a right answer.
    pub(crate) fn of_group(words: &[Word], first: usize, wordnet: &WordNet) -> Option<Self> {
        let (mut at, mut form, mut is_passive) =
            (first, finite_form(&words[first], wordnet), false);
        loop {
            let next = past_adverbs(words, at + 1);
            let mut around = words.iter().take(next + 1).skip(at.saturating_sub(1));
            if around.any(|word| word.is("not n't n’t never cannot no neither")) {
                return None;
            }
            let Some(governed) = form_after(&words[at], words, next, wordnet) else {
                break;
            };
            is_passive = words[at].is(BE) && governed == Form::Participle;
            (at, form) = (next, governed);
        }
        let word = &words[at];
        let lemma = match form {
            _ if word.is(MODALS) => return None,
            _ if word.is(BE) => "be".to_owned(),
            _ if word.is(HAVE) => "have".to_owned(),
            _ if word.is(DO) => "do".to_owned(),
            Form::Base => word.lower.clone(),
            _ => (wordnet.verbs().uninflected(&word.lower)).unwrap_or_else(|| word.lower.clone()),
        };
        (lemma == "be" || wordnet.verbs().has(&lemma)).then_some(Self {
            at,
            lemma,
            form,
            is_passive,
        })
    }

    pub(crate) fn is_copula(&self) -> bool {
        self.lemma == "be"
    }
}

/// Returns the form of the word at `at`, if it is a verb that `auxiliary` can govern.
pub(crate) fn form_after(
    auxiliary: &Word,
    words: &[Word],
    at: usize,
    wordnet: &WordNet,
) -> Option<Form> {
    let word = words.get(at).filter(|word| !word.is_name())?;
    let is_inflected = || wordnet.verbs().uninflected(&word.lower).is_some();
    let is_participle = || {
        (word.tagged("VBN VBD") && !word.is_auxiliary())
            || (word.tagged("JJ") && word.lower.ends_with("ed") && is_inflected())
            || word.is("been had")
    };
    // An example is "are armed forces".
    let modifies_noun = (words.get(at + 1)).is_some_and(|next| next.tagged("NN NNS"))
        && !word.is("called named considered given awarded termed");
    if auxiliary.is(MODALS) {
        (word.is("be have") || (word.tagged("VB VBP") && wordnet.verbs().has(&word.lower)))
            .then_some(Form::Base)
    } else if auxiliary.is(BE) && word.tagged("VBG") {
        Some(Form::Gerund)
    } else {
        ((auxiliary.is(HAVE) || (auxiliary.is(BE) && !modifies_noun)) && is_participle())
            .then_some(Form::Participle)
    }
}

fn finite_form(word: &Word, wordnet: &WordNet) -> Form {
    let is_inflected = wordnet.verbs().uninflected(&word.lower).is_some();
    if word.tagged("VBD VBN") {
        Form::Past
    } else if word.tagged("VBZ") || (is_inflected && word.lower.ends_with('s')) {
        Form::Third
    } else if is_inflected && !word.tagged("VB VBP") {
        Form::Past
    } else {
        Form::Base
    }
}
