//! What WordNet says of a word. Lemmas are in lower case, with `_` for a space.

use std::collections::BTreeSet;

use super::{Lexicon, Relation, Synset};

impl Lexicon {
    pub(crate) fn has(&self, lemma: &str) -> bool {
        self.entries.contains_key(lemma)
    }

    /// Returns how many of its senses WordNet's tagged corpus has: a rough measure of how common it is.
    pub(crate) fn attested(&self, lemma: &str) -> usize {
        self.entries.get(lemma).map_or(0, |entry| entry.attested)
    }

    /// Returns the commonest lemma of which `form` is an inflection, such as `find` for `found`.
    pub(crate) fn uninflected(&self, form: &str) -> Option<String> {
        let irregular = self.exceptions.get(form).into_iter().flatten().cloned();
        let regular = (self.endings.iter())
            .filter_map(|(ending, base)| Some(format!("{}{base}", form.strip_suffix(ending)?)));
        // The order settles "hoped" and "singing": a stem with `e` first, unless it is rare.
        (irregular.chain(regular))
            .filter(|lemma| self.has(lemma))
            .min_by_key(|lemma| self.attested(lemma) == 0)
    }

    pub(crate) fn is_irregular_form(&self, form: &str, lemma: &str) -> bool {
        (self.exceptions.get(form)).is_some_and(|lemmas| lemmas.iter().any(|own| own == lemma))
    }

    /// Returns the senses of `lemma`, commonest first.
    pub(crate) fn senses<'a>(&'a self, lemma: &str) -> impl Iterator<Item = &'a Synset> + use<'a> {
        self.indices(lemma).iter().map(|&at| &self.synsets[at])
    }

    /// Returns the opposites of its `senses` commonest senses, each with the sense in which it is one.
    pub(crate) fn antonyms(&self, lemma: &str, senses: usize) -> Vec<(&str, &Synset)> {
        let mut antonyms = Vec::new();
        for sense in self.senses(lemma).take(senses) {
            let first = antonyms.len();
            for link in &sense.links {
                if link.relation == Relation::Antonym && sense.is_word(link.words.0, lemma) {
                    let target = &self.synsets[link.target];
                    antonyms.extend(target.word(link.words.1).map(|word| (word, target)));
                }
            }
            antonyms[first..].sort_by_key(|&(word, _)| word);
        }
        antonyms
    }

    /// Whether, in any senses, the two are synonyms, or one is a kind of the other or implies it.
    pub(crate) fn are_related(&self, one: &str, other: &str) -> bool {
        let leads_to = |from: &str, to: &str| {
            let mut seen = BTreeSet::new();
            let mut pending = self.indices(from).to_vec();
            while let Some(at) = pending.pop() {
                if seen.insert(at) {
                    pending.extend(self.synsets[at].linked(Relation::Broader));
                    pending.extend(self.synsets[at].linked(Relation::Implies));
                }
            }
            self.indices(to).iter().any(|at| seen.contains(at))
        };
        leads_to(one, other) || leads_to(other, one)
    }

    /// Returns the words whose commonest sense is a sibling of `sense`, in alphabetical order.
    pub(crate) fn siblings(&self, sense: &Synset) -> Vec<&str> {
        let siblings: BTreeSet<&str> = (sense.linked(Relation::Broader))
            .flat_map(|parent| self.synsets[parent].linked(Relation::Narrower))
            .filter(|&at| !std::ptr::eq(&self.synsets[at], sense))
            .map(|at| (at, &*self.synsets[at].words[0]))
            .filter(|(at, word)| self.indices(&word.to_lowercase()).first() == Some(at))
            .map(|(_, word)| word)
            .collect();
        siblings.into_iter().collect()
    }

    fn indices(&self, lemma: &str) -> &[usize] {
        self.entries.get(lemma).map_or(&[], |entry| &entry.senses)
    }
}

impl Synset {
    /// Returns whether it has this word, with these very capitals.
    pub(crate) fn spells(&self, word: &str) -> bool {
        self.words.iter().any(|own| &**own == word)
    }

    /// Returns whether `lemma`, in this sense, fits one of these sentence frames.
    pub(crate) fn fits(&self, lemma: &str, frames: &[u8]) -> bool {
        (self.frames.iter())
            .any(|(frame, word)| frames.contains(frame) && self.is_word(*word, lemma))
    }

    fn linked(&self, relation: Relation) -> impl Iterator<Item = usize> {
        (self.links.iter())
            .filter(move |link| link.relation == relation)
            .map(|link| link.target)
    }

    fn word(&self, number: usize) -> Option<&str> {
        self.words.get(number.saturating_sub(1)).map(|word| &**word)
    }

    fn is_word(&self, number: usize, lemma: &str) -> bool {
        number == 0 || (self.word(number)).is_some_and(|word| word.eq_ignore_ascii_case(lemma))
    }
}
