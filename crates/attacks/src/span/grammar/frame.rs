//! What follows a verb, which its replacement must be able to take too.

use super::verb_group::Verb;
use super::words::{PARTICLES, Word, has_bare_clause, past_adverbs};
use crate::lexical::listed;

pub(crate) const SAYING: &str = "acknowledge admit agree announce argue assert assume believe \
    claim conclude decide declare demonstrate determine discover estimate expect fear feel find \
    hope indicate insist know note observe predict propose prove realize report reveal rule say \
    show state suggest suspect theorize think warn write";
pub(crate) const GIVING: &str = "ask award charge cost deny give grant hand lend offer owe pay \
    promise sell send show teach tell";
pub(crate) const NAMING: &str = "appoint call consider crown declare deem designate dub elect \
    entitle label name nickname proclaim rename term title";
const WITH_OBJECT_AND_INFINITIVE: &str = "advise allow ask authorize cause compel convince enable \
    encourage expect force get help inspire instruct invite lead order permit persuade prompt \
    require tell urge want";
/// Words that are one verb with the word before them.
const IDIOMS: &str = "take_place take_part take_effect take_over give_rise give_birth give_way \
    make_use get_rid set_sail come_about go_on";

/// A passive has the frame of its active.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Frame {
    Alone,
    Preposition(String),
    Infinitive,
    Gerund,
    Clause,
    Object,
    ObjectAndPreposition(String),
    ObjectAndInfinitive,
    TwoObjects,
}

/// Removes what belongs to this verb alone, such as its particle, and supplies the "to" that
/// only "help" can do without.
pub(crate) fn detach(words: &mut Vec<Word>, verb: &Verb) {
    let after = verb.at + 1;
    let is_own = |at: usize| {
        words.get(at).is_some_and(|word| {
            let is_followed_by = |list| words.get(at + 1).is_some_and(|next| next.is(list));
            // An example is "grew in number".
            let has_object = words.get(at + 1).is_some_and(|next| next.tagged("NN CD"));
            (word.tag == "RP" && !(word.is("in on") && has_object))
                || (word.is(PARTICLES) && !is_followed_by("of"))
                || (word.is("in on over")
                    && words
                        .get(at + 1)
                        .is_none_or(|next| next.is("by in to with")))
                || listed(IDIOMS, &format!("{}_{}", verb.lemma, word.lower))
                || (verb.lemma == "refer" && word.is("to") && is_followed_by("as"))
        })
    };
    let after_object = after + object_length(&words[after..]);
    if let Some(at) = [after, after_object].into_iter().find(|&at| is_own(at)) {
        words.remove(at);
    }
    if verb.lemma == "help" && words.get(after).is_some_and(|next| next.tagged("VB")) {
        words.insert(after, Word::new("to", "TO"));
    }
}

impl Frame {
    pub(crate) fn of(words: &[Word], verb: &Verb) -> Option<Self> {
        let lemma = verb.lemma.as_str();
        let rest = &words[past_adverbs(words, verb.at + 1)..];
        let is_reporting = listed(SAYING, lemma) && !verb.is_passive;
        if rest
            .first()
            .is_some_and(|next| next.is("that") && next.tag != "DT")
            || has_bare_clause(rest)
        {
            return (is_reporting && !rest[0].is_preposition()).then_some(Self::Clause);
        }
        // An example is "said in May that".
        if is_reporting && rest.iter().any(|word| word.is("that") && word.tag == "IN") {
            return rest[0].is("in on at during after").then_some(Self::Clause);
        }
        let joins_verb = |pair: &[Word]| pair[0].is("and or but") && pair[1].is_verb();
        // "Refused not to go" says the opposite of what it seems to.
        if rest
            .windows(2)
            .any(|pair| pair.iter().all(|word| word.is("not to")))
        {
            return None;
        }
        if rest.first().is_some_and(|next| next.tagged("CC")) || rest.windows(2).any(joins_verb) {
            return None;
        }
        if verb.is_passive && !rest.is_empty() && is_infinitive(rest) {
            return Some(Self::ObjectAndInfinitive);
        } else if verb.is_passive {
            return Self::after_object(rest, lemma, true);
        }
        match rest {
            [] => Some(Self::Alone),
            _ if is_infinitive(rest) => Some(Self::Infinitive),
            [next, ..] if next.is("how what whether why") => None,
            [next, ..] if next.is_preposition() => Some(Self::Preposition(next.lower.clone())),
            [next, ..] if next.tagged("IN WP , ADJUNCT ASIDE") || next.is("due according") => {
                Some(Self::Alone)
            }
            [next, ..] if next.tagged("VBG") => Some(Self::Gerund),
            [next, ..] if next.starts_noun_phrase() => {
                let (object, rest) = rest.split_at(object_length(rest));
                let is_bare_role = listed("become remain turn", lemma)
                    && (object.first()).is_some_and(|first| first.tagged("NN JJ JJR NNP"));
                let last = object.last()?;
                if is_bare_role || !(last.is_noun() || last.tagged("GAP PRP CD DT ASIDE")) {
                    return None;
                }
                Self::after_object(rest, lemma, last.tag == "GAP")
            }
            _ => None,
        }
    }

    /// Finds the verb's frame from the words after it. If `is_closed`, `rest` is not part of its
    /// object.
    fn after_object(rest: &[Word], lemma: &str, is_closed: bool) -> Option<Self> {
        let Some(next) = rest.first() else {
            return (is_closed || !listed(NAMING, lemma)).then_some(Self::Object);
        };
        if is_infinitive(rest) {
            let is_complement = listed(WITH_OBJECT_AND_INFINITIVE, lemma) || rest[1].is("be have");
            return Some(if is_complement {
                Self::ObjectAndInfinitive
            } else {
                Self::Object
            });
        }
        if next.starts_noun_phrase() && !next.is("each every last next this prior due") {
            let takes_two = listed(GIVING, lemma) || listed(NAMING, lemma);
            let is_noun = rest[..object_length(rest)].last()?.tag != "JJ";
            return (takes_two && is_noun).then_some(Self::TwoObjects);
        }
        let governs = match next.lower.as_str() {
            "to" | "into" | "onto" | "about" | "of" | "with" => true,
            "as" => rest.get(1).is_none_or(|word| !word.is("of")),
            "from" => !rest.iter().any(|word| word.tag == "CD" || word.is("to")),
            "after" if listed("design model name pattern", lemma) => return None,
            "on" | "upon" => listed("base center focus impose place put spend", lemma),
            _ => false,
        };
        if governs {
            return Some(Self::ObjectAndPreposition(next.lower.clone()));
        }
        let is_complement =
            next.tagged("VB VBP") || (next.tagged("VBG VBN") && listed("get have keep", lemma));
        (!is_complement).then_some(Self::Object)
    }
}

fn is_infinitive(words: &[Word]) -> bool {
    words[0].is("to") && (words.get(past_adverbs(words, 1))).is_some_and(|verb| verb.tagged("VB"))
}

/// Returns the length of the noun phrase that `words` start with, with any "of" phrases.
fn object_length(words: &[Word]) -> usize {
    let ends = |&at: &usize| {
        let (word, before) = (&words[at], at.checked_sub(1).map(|before| &words[before]));
        let follows_noun = before.is_some_and(|it| it.is_noun() || it.tagged("PRP GAP"));
        let is_inner = word.starts_noun_phrase() || word.tagged("POS CC ASIDE");
        if before.is_some_and(|before| before.tagged("GAP PRP")) {
            !word.tagged("POS CC")
        } else if follows_noun {
            word.tagged("DT PRP$ GAP") || !(is_inner || word.is("of"))
        } else {
            !(is_inner || (before.is_some() && (word.is("of") || word.tagged("VBN VBG RB RBS"))))
        }
    };
    (0..words.len()).find(ends).unwrap_or(words.len())
}
