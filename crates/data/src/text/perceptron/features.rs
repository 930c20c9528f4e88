//! What the tagger sees of a word, its neighbours and the tags before it.

use super::lexicon::{Lexicon, hash, normalise};

/// The Penn Treebank's tags. The weights refer to them by position.
pub(crate) const TAGS: [&str; 44] = [
    ".", ",", ":", "``", "''", "-LRB-", "-RRB-", "$", "CC", "CD", "DT", "EX", "FW", "IN", "JJ",
    "JJR", "JJS", "LS", "MD", "NN", "NNP", "NNPS", "NNS", "PDT", "POS", "PRP", "PRP$", "RB", "RBR",
    "RBS", "RP", "SYM", "TO", "UH", "VB", "VBD", "VBG", "VBN", "VBP", "VBZ", "WDT", "WP", "WP$",
    "WRB",
];

/// A word in its sentence, as hashes.
#[derive(Clone)]
pub(crate) struct Context {
    /// The features that hold whatever the earlier tags are.
    pub(crate) features: Vec<u32>,
    word: Word,
    next: Word,
    is_question: bool,
}

/// What is remembered of the tags so far. The default is the start of a sentence.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct History {
    pub(crate) last: u8,
    before_last: u8,
    clause: Clause,
}

/// How far the verbs have got. A question parts an auxiliary from its verb, further than a window
/// of tags can see: `does` is why `cost` is a verb in `What does a new ticket cost?`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Clause {
    #[default]
    NoVerb,
    AfterDoOrModal,
    AfterBe,
    AfterHave,
    AfterVerb,
}

#[derive(Clone, Copy, Default)]
struct Word {
    text: u32,
    shape: u32,
    suffix: u32,
    class: u32,
    stem_class: u32,
    /// The classes in WordNet of the word and of its stem.
    entry: [u32; 2],
    /// The state after this word, should it be a verb.
    as_verb: Clause,
}

/// Returns the context of each word of a sentence.
pub(crate) fn contexts(sentence: &[&str], lexicon: Lexicon) -> Vec<Context> {
    let texts: Vec<String> = sentence.iter().map(|word| normalise(word)).collect();
    // Capitals mark names only where there are small letters too.
    let has_case = sentence
        .iter()
        .any(|word| word.contains(char::is_lowercase));
    let words: Vec<Word> = (sentence.iter().zip(&texts))
        .map(|(word, text)| Word::new(if has_case { word } else { text }, text, lexicon))
        .collect();
    let is_question = texts.last().is_some_and(|last| last.starts_with('?'));
    let style = u32::from(is_edited(sentence));
    let context = |(position, text): (usize, &String)| {
        let at = |offset| {
            let word = position
                .checked_add_signed(offset)
                .and_then(|at| words.get(at));
            word.copied().unwrap_or_default()
        };
        let [second_last, last, word, next, second_next] = [-2, -1, 0, 1, 2].map(at);
        let is_first = u32::from(position == 0);
        let templates: &[&[u32]] = &[
            &[],
            &[word.text],
            &[word.text, word.shape],
            &[word.shape, is_first],
            &[word.class],
            &[word.class, word.shape, is_first],
            &[word.stem_class],
            &[hash(suffix(text, 1))],
            &[hash(suffix(text, 2))],
            &[hash(suffix(text, 2)), word.shape],
            &[word.suffix],
            &[hash(suffix(text, 4))],
            &[hash(prefix(text, 2))],
            &[hash(prefix(text, 3))],
            &[last.text],
            &[next.text],
            &[second_last.text],
            &[second_next.text],
            &[last.suffix],
            &[next.suffix],
            &[last.text, word.text],
            &[word.text, next.text],
            &[last.shape, word.shape, next.shape],
            &[word.text, next.shape],
            &[next.class],
            &[second_next.class],
            &[word.class, next.class],
            &[last.text, word.class],
            &[word.class, next.text],
            &[style, is_first, word.shape],
            &[style, is_first, word.shape, next.shape],
            &[style, is_first, word.shape, next.shape, word.entry[0]],
            &[word.entry[0]],
            &[word.entry[1]],
            &[word.entry[0], word.entry[1], word.shape],
            &[word.entry[0], word.class],
            &[next.entry[0], next.entry[1]],
            &[word.entry[0], next.entry[0]],
        ];
        Context {
            features: (0..)
                .zip(templates)
                .map(|(name, values)| feature(name, values))
                .collect(),
            word,
            next,
            is_question,
        }
    };
    texts.iter().enumerate().map(context).collect()
}

impl History {
    /// Returns the features of a word that depend on the tags before it.
    pub(crate) fn features(self, context: &Context) -> [u32; 10] {
        let Context { word, next, .. } = context;
        let last = u32::from(self.last);
        let clause = (self.clause as u32) << 1 | u32::from(context.is_question);
        [
            feature(100, &[last]),
            feature(101, &[last, u32::from(self.before_last)]),
            feature(102, &[last, word.text]),
            feature(103, &[last, word.class]),
            feature(104, &[clause, last]),
            feature(105, &[clause, word.class]),
            feature(106, &[clause, next.shape]),
            feature(107, &[self.clause as u32, last, next.shape]),
            feature(108, &[last, word.shape]),
            feature(109, &[self.clause as u32, word.entry[0]]),
        ]
    }

    pub(crate) fn after(self, context: &Context, tag: u8) -> Self {
        let clause = match TAGS[usize::from(tag)] {
            "MD" => Clause::AfterDoOrModal,
            "VBD" | "VBG" | "VBN" | "VBP" | "VBZ" if self.clause == Clause::AfterDoOrModal => {
                self.clause
            }
            "VBD" | "VBP" | "VBZ" => context.word.as_verb,
            "VBG" | "VBN" if self.clause == Clause::NoVerb => self.clause,
            "VB" | "VBG" | "VBN" => Clause::AfterVerb,
            _ => self.clause,
        };
        Self {
            last: tag,
            before_last: self.last,
            clause,
        }
    }
}

impl Word {
    fn new(written: &str, text: &str, lexicon: Lexicon) -> Self {
        let head = text.rsplit('-').next().unwrap_or(text);
        let class = match lexicon.treebank.class(text) {
            0 if head != text => 1 << 16 | u32::from(lexicon.treebank.class(head)),
            class => u32::from(class),
        };
        Self {
            text: hash(text),
            shape: hash(&shape(written)),
            suffix: hash(suffix(text, 3)),
            class,
            stem_class: lexicon.treebank.stem_class(head),
            entry: [
                lexicon.wordnet.class(head).into(),
                lexicon.wordnet.stem_class(head),
            ],
            as_verb: match text {
                "do" | "does" | "did" => Clause::AfterDoOrModal,
                "am" | "is" | "are" | "was" | "were" | "'m" | "'s" | "'re" => Clause::AfterBe,
                "has" | "have" | "had" | "'ve" => Clause::AfterHave,
                _ => Clause::AfterVerb,
            },
        }
    }
}

/// Returns whether capitals can be trusted. Much of the treebank is e-mail and chat, where they cannot.
fn is_edited(sentence: &[&str]) -> bool {
    sentence
        .first()
        .is_some_and(|first| first.starts_with(char::is_uppercase))
        && sentence
            .last()
            .is_some_and(|last| matches!(*last, "." | "?"))
        && sentence
            .iter()
            .any(|word| word.starts_with(char::is_lowercase))
}

fn feature(name: u32, values: &[u32]) -> u32 {
    let mix = |state: u64, &value: &u32| {
        (state.rotate_left(29) ^ u64::from(value)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    (values.iter().fold(mix(1, &name), mix) >> 32) as u32
}

/// Returns the word's shape, such as `Xx-0` for `Apollo-11`.
fn shape(word: &str) -> String {
    let kind = |character: char| match character {
        _ if character.is_uppercase() => 'X',
        _ if character.is_alphabetic() => 'x',
        _ if character.is_numeric() => '0',
        other => other,
    };
    let mut kinds: Vec<char> = word.chars().map(kind).collect();
    kinds.dedup();
    kinds.into_iter().take(5).collect()
}

fn prefix(word: &str, length: usize) -> &str {
    word.char_indices()
        .nth(length)
        .map_or(word, |(end, _)| &word[..end])
}

fn suffix(word: &str, length: usize) -> &str {
    (word.char_indices().nth_back(length - 1)).map_or(word, |(start, _)| &word[start..])
}
