//! WordNet's nouns, verbs and adjectives.

mod files;
mod relations;
mod synsets;

use std::collections::HashMap;
use std::{fmt, path::Path, sync::Arc};

use files::Entry;
pub use files::WordNetError;

/// Princeton's WordNet 3.0, in memory. Clones share it.
#[derive(Clone)]
pub struct WordNet(Arc<Parts>);

struct Parts {
    nouns: Lexicon,
    verbs: Lexicon,
    adjectives: Lexicon,
}

/// The words of one part of speech.
pub(crate) struct Lexicon {
    synsets: Vec<Synset>,
    /// The index entries, keyed by lemma in lower case with `_` for a space.
    entries: HashMap<Box<str>, Entry>,
    /// The lemmas of irregular forms.
    exceptions: HashMap<String, Vec<String>>,
    /// Regular endings, each with what stands for it in the lemma.
    endings: &'static [(&'static str, &'static str)],
}

/// A set of synonyms that share one meaning.
pub(crate) struct Synset {
    /// The number of its lexicographer file, which is a broad class such as people or places.
    pub(crate) class: u8,
    words: Vec<Box<str>>,
    links: Vec<Link>,
    /// The numbers of a verb's sentence frames, each with the word that has it: from 1, 0 for all.
    frames: Vec<(u8, usize)>,
}

struct Link {
    relation: Relation,
    target: usize,
    /// The words that it joins, from 1; 0 where it joins whole synsets.
    words: (usize, usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Antonym,
    Broader,
    Narrower,
    /// It entails or causes the target, or is grouped with it.
    Implies,
}

impl WordNet {
    /// Loads the database from the folder that holds `data.verb`, or from its `dict` folder.
    ///
    /// # Errors
    /// Fails if `noun.exc`, `verb.exc`, or `data.*` or `index.*` for `noun`, `verb` or `adj` is missing
    /// or damaged.
    pub fn open(folder: &Path) -> Result<Self, WordNetError> {
        let nested = folder.join("dict");
        let is_nested = !folder.join("data.verb").exists() && nested.is_dir();
        let folder = if is_nested { &nested } else { folder };
        Ok(Self(Arc::new(Parts {
            verbs: synsets::read(folder, "verb", VERB_ENDINGS)?,
            adjectives: synsets::read(folder, "adj", &[])?,
            nouns: synsets::read(folder, "noun", NOUN_ENDINGS)?,
        })))
    }

    pub(crate) fn nouns(&self) -> &Lexicon {
        &self.0.nouns
    }

    pub(crate) fn verbs(&self) -> &Lexicon {
        &self.0.verbs
    }

    pub(crate) fn adjectives(&self) -> &Lexicon {
        &self.0.adjectives
    }
}

impl fmt::Debug for WordNet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WordNet").finish_non_exhaustive()
    }
}

const NOUN_ENDINGS: &[(&str, &str)] = &[("s", ""), ("es", ""), ("ies", "y"), ("men", "man")];
const VERB_ENDINGS: &[(&str, &str)] = &[
    ("s", ""),
    ("es", ""),
    ("ies", "y"),
    ("ed", "e"),
    ("ed", ""),
    ("ing", "e"),
    ("ing", ""),
];
