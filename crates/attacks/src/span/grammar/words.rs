//! A question as tagged words, in which a title, an aside or a hyphenated word is one.

use cvcqa_data::text::{BuiltInTagger, Tagger};

use crate::lexical::bag_of_words::{MAX_ADDED_BYTES, terms};
use crate::lexical::listed;
use crate::{SkipReason, WordNet};

pub(crate) const QUESTION_WORDS: &str = "what which who whom whose when where why how";
pub(crate) const BE: &str = "is are was were be been being";
pub(crate) const HAVE: &str = "has have had";
pub(crate) const DO: &str = "do does did";
pub(crate) const MODALS: &str = "can could may might must shall should will would";
pub(crate) const PARTICLES: &str = "up out off down away back forth apart together aside";
const PREPOSITIONS: &str = "about above across after against along among around as at before \
    behind below beneath between beyond by during for from in inside into like near of on onto \
    outside over since through throughout to toward towards under until upon via with within \
    without";
const CLAUSE_OPENERS: &str = "that which who whom whose when where why how what while whilst if \
    because although though whether unless once since until after before as so but";

#[derive(Debug, Clone)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) lower: String,
    /// A Penn tag, or `ASIDE` for a bracket, `GAP` for an answer that is a noun phrase, and
    /// `ADJUNCT` for one that brings its own preposition.
    pub(crate) tag: &'static str,
    /// Whether no space comes before it.
    pub(crate) is_glued: bool,
}

impl Word {
    pub(crate) fn new(text: &str, tag: &'static str) -> Self {
        Self {
            text: text.to_owned(),
            lower: text.to_lowercase(),
            tag,
            is_glued: false,
        }
    }

    pub(crate) fn set_text(&mut self, text: &str) {
        (self.text, self.lower) = (text.to_owned(), text.to_lowercase());
    }

    /// Returns whether it is one of these words. A name, as in "Doctor Who", is none.
    pub(crate) fn is(&self, words: &str) -> bool {
        !self.is_name() && listed(words, &self.lower)
    }

    pub(crate) fn tagged(&self, tags: &str) -> bool {
        listed(tags, self.tag)
    }

    pub(crate) fn is_name(&self) -> bool {
        self.tag.starts_with("NNP")
    }

    pub(crate) fn is_noun(&self) -> bool {
        self.tag.starts_with("NN")
    }

    pub(crate) fn is_verb(&self) -> bool {
        self.tag.starts_with("VB") || self.tag == "MD"
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.tagged("VBD VBZ VBP MD")
    }

    pub(crate) fn is_auxiliary(&self) -> bool {
        self.is_finite() && [BE, HAVE, DO, MODALS].iter().any(|words| self.is(words))
    }

    pub(crate) fn is_adverb(&self) -> bool {
        self.tag.starts_with("RB") && !self.is(PARTICLES) && !self.is_preposition()
    }

    pub(crate) fn is_preposition(&self) -> bool {
        self.is(PREPOSITIONS)
    }

    pub(crate) fn opens_clause(&self) -> bool {
        self.is(CLAUSE_OPENERS) && self.tag != "DT"
    }

    pub(crate) fn starts_noun_phrase(&self) -> bool {
        self.is_noun() || self.tagged("DT PDT PRP PRP$ CD $ JJ JJR JJS GAP")
    }
}

/// Returns the words of a question of one sentence, without its final mark.
pub(crate) fn of_question(question: &str, wordnet: &WordNet) -> Result<Vec<Word>, SkipReason> {
    if !is_english(question, wordnet) {
        return Err(SkipReason::NotEnglish);
    }
    let question = question.trim_end_matches(|last: char| last.is_whitespace() || last == '?');
    // In `Who wrote "Dawn?"` the mark is the question's.
    let question = &match question.strip_suffix("?\"") {
        Some(rest) => format!("{rest}\""),
        None => question.to_owned(),
    };
    // The full stop of "U.S." stays.
    let question = (question.strip_suffix('.'))
        .filter(|rest| !rest.ends_with(char::is_uppercase))
        .unwrap_or(question);
    if question.len() > MAX_ADDED_BYTES {
        return Err(SkipReason::NoStatement);
    }
    let mut words = joined(&format!("{question}?")).ok_or(SkipReason::NoStatement)?;
    for at in 0..words.len() {
        correct_tag(&mut words, at);
    }
    if words.iter().any(|word| word.is("? ! . ; :")) {
        return Err(SkipReason::NoStatement);
    }
    Ok(words)
}

pub(crate) fn text_of(words: &[Word]) -> String {
    let mut text = String::new();
    for word in words {
        if !word.is_glued && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&word.text);
    }
    text
}

/// Returns the index of the first word from `from` on that is no adverb.
pub(crate) fn past_adverbs(words: &[Word], from: usize) -> usize {
    let adverbs = words.iter().skip(from).take_while(|word| word.is_adverb());
    from + adverbs.count()
}

/// Returns whether a finite verb comes before anything that could open a clause for it.
pub(crate) fn has_bare_clause(words: &[Word]) -> bool {
    (words.iter().take_while(|word| !word.opens_clause())).any(Word::is_finite)
}

fn is_english(question: &str, wordnet: &WordNet) -> bool {
    let is_known = |term: &String| {
        term.len() > 1
            && (cvcqa_data::text::is_stop_word(term)
                || [wordnet.nouns(), wordnet.verbs(), wordnet.adjectives()]
                    .iter()
                    .any(|part| part.has(term) || part.uninflected(term).is_some()))
    };
    let terms: Vec<_> = terms(question).collect();
    terms.iter().any(|term| listed(QUESTION_WORDS, term))
        || 3 * terms.iter().filter(|term| is_known(term)).count() >= 2 * terms.len()
}

/// Tags `text`, and joins each title, aside or hyphenated word into one word. Returns `None` if a
/// quotation or a bracket is left open. The final question mark is for the tagger, and is dropped.
fn joined(text: &str) -> Option<Vec<Word>> {
    let mut tokens = BuiltInTagger::new().tag(text);
    tokens.pop();
    let text_at = |at: usize| &text[tokens[at].range.clone()];
    let touches = |at: usize| {
        (1..tokens.len()).contains(&at) && tokens[at - 1].range.end == tokens[at].range.start
    };
    let (mut words, mut first) = (Vec::new(), 0);
    while first < tokens.len() {
        let closing = |marks| (first + 1..tokens.len()).find(|&at| listed(marks, text_at(at)));
        let (mut last, mut tag) = match text_at(first) {
            "\"" | "“" => (closing("\" ”")?, "NNP"),
            "'" | "‘" if !touches(first) => (closing("' ’")?, "NNP"),
            "(" => (closing(")")?, "ASIDE"),
            ")" | "”" => return None,
            _ => (first, tokens[first].tag),
        };
        while touches(last + 1) && touches(last + 2) && listed("- – /", text_at(last + 1)) {
            last += 2;
            let is_modifier = !tokens[last].tag.starts_with("NN") && tokens[last].tag != "CD";
            tag = if is_modifier { "JJ" } else { tokens[last].tag };
        }
        let whole = &text[tokens[first].range.start..tokens[last].range.end];
        let whole = whole.split_whitespace().collect::<Vec<_>>().join(" ");
        words.push(Word {
            is_glued: touches(first),
            ..Word::new(&whole, tag)
        });
        first = last + 1;
    }
    Some(words)
}

/// Corrects the tags that a word's form settles, and takes the capital from the first word.
fn correct_tag(words: &mut [Word], at: usize) {
    let before = at.checked_sub(1).map(|before| words[before].clone());
    let follows = |list| before.as_ref().is_some_and(|before| before.is(list));
    let word = &mut words[at];
    if listed("'s ’s", &word.lower) && follows(QUESTION_WORDS) {
        *word = Word::new("is", "VBZ");
    }
    let may_be_capitalised = at == 0 || (follows(",") && listed(QUESTION_WORDS, &word.lower));
    if may_be_capitalised && (!word.is_name() || listed(QUESTION_WORDS, &word.lower)) {
        word.text = word.lower.clone();
    }
    word.tag = match word.text.as_str() {
        text if text.starts_with(char::is_uppercase) && !word.is_name() && text != "I" => "NNP",
        "is" | "does" | "has" => "VBZ",
        "was" | "were" | "did" => "VBD",
        "according" | "concerning" | "including" | "regarding" => "IN",
        "are" => "VBP",
        "do" if !follows("to") => "VBP",
        "'s" | "’s" => "POS",
        text if listed(QUESTION_WORDS, text) => "WP",
        _ => word.tag,
    };
}
