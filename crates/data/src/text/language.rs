//! Telling the languages that the text rules cover from all others.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use super::chinese::is_chinese_character;
use super::words;
use crate::Example;

/// Only this much of a text is read, so that the time does not grow with a passage's length.
const SAMPLE_BYTES: usize = 1000;
/// English comes first. The others are NLTK's stop-word lists for languages in Latin script.
const LISTS: [&str; 19] = [
    "en", "az", "ca", "da", "de", "es", "eu", "fi", "fr", "hu", "id", "it", "nl", "no", "pt", "ro",
    "sq", "sv", "tr",
];
/// English prose has a stop word of its own among every so many different words.
const WORDS_PER_ENGLISH_STOP_WORD: usize = 30;

/// The language of an example, as far as the attacks and the question partition need to know it.
///
/// ```
/// use cvcqa_data::text::Language;
///
/// assert_eq!(Language::detect("Who is Juan de la Cruz?", ""), Language::English);
/// let german = Language::detect("Was kaufte Una?", "Una kaufte ein Boot und eine Uhr.");
/// assert!(!german.is_supported());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// English, or text that shows no sign of another language, such as a list of names.
    English,
    /// Chinese, in simplified or traditional characters.
    Chinese,
    /// A language for which there are no rules.
    Other,
}

impl Language {
    /// Detects the language from scripts and stop words. The question decides if it is clear, and
    /// otherwise the start of the passage does. The passage may be empty.
    pub fn detect(question: &str, passage: &str) -> Self {
        let mut counts = Counts::default();
        counts.add(question);
        if counts.only_english > 0 && counts.foreign_lead() == 0 && counts.chinese < counts.latin {
            return Self::English;
        }
        if counts.chinese > 0 && counts.other_script == 0 {
            return Self::Chinese;
        }
        // A name such as "Juan de la Cruz" has two foreign stop words.
        if counts.foreign_lead() > 2
            || (counts.latin + counts.chinese == 0 && counts.other_script > 2)
        {
            return Self::Other;
        }
        counts.add(passage);
        if counts.chinese + counts.other_script > counts.latin {
            let is_chinese = counts.chinese > 2 * counts.other_script;
            return if is_chinese {
                Self::Chinese
            } else {
                Self::Other
            };
        }
        let lacks_english =
            counts.seen.len() > WORDS_PER_ENGLISH_STOP_WORD * (counts.only_english + 1);
        if counts.foreign_lead() >= 2 || lacks_english {
            Self::Other
        } else {
            Self::English
        }
    }

    /// Detects the language of an example's question and passage.
    pub fn of(example: &Example) -> Self {
        Self::detect(example.question(), example.passage())
    }

    /// Returns whether the attacks and the question partition have rules for this language.
    pub fn is_supported(self) -> bool {
        self != Self::Other
    }
}

/// Returns a warning for the user if some examples are in a language for which there are no rules.
pub fn language_warning<'a>(examples: impl IntoIterator<Item = &'a Example>) -> Option<String> {
    let mut examples = examples.into_iter().enumerate();
    let is_other = |(_, example): &(usize, &Example)| !Language::of(example).is_supported();
    let (earlier, first) = examples.find(is_other)?;
    let mut total = earlier + 1;
    let others = 1 + examples.inspect(|_| total += 1).filter(is_other).count();
    Some(format!(
        "found a language other than English or Chinese in {others} of {total} examples (the first \
         is {:?}); the attacks and the question partition have no rules for it, and skip them",
        first.id()
    ))
}

/// The evidence for each language in some text.
#[derive(Default)]
struct Counts {
    /// These three count words by script. Each Chinese character is a word.
    latin: usize,
    chinese: usize,
    other_script: usize,
    /// The different words in Latin script, without names.
    seen: BTreeSet<String>,
    /// How many of those are on each list of stop words, and how many on the English list alone.
    stop_words: [usize; LISTS.len()],
    only_english: usize,
}

impl Counts {
    fn add(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        for (index, range) in words(text).into_iter().enumerate() {
            let word = &text[range];
            match word.chars().find(|character| character.is_alphabetic()) {
                None => {}
                Some(first) if is_chinese_character(first) => self.chinese += 1,
                Some(first @ ('\0'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}')) => {
                    self.latin += 1;
                    if index == 0 || first.is_lowercase() {
                        self.add_latin(word.to_lowercase());
                    }
                }
                Some(_) => self.other_script += 1,
            }
        }
    }

    fn add_latin(&mut self, word: String) {
        /// Maps each stop word to the indices of the lists that have it.
        static STOP_WORDS: LazyLock<HashMap<&str, BTreeSet<usize>>> = LazyLock::new(|| {
            let mut lists = HashMap::<_, BTreeSet<_>>::new();
            for (index, code) in LISTS.into_iter().enumerate() {
                for &word in stop_words::get(code) {
                    lists.entry(word).or_default().insert(index);
                }
            }
            lists
        });
        let lists = STOP_WORDS.get(word.as_str());
        // Words as short as "by" and "my" also occur in languages that have no list.
        let is_long = word.len() > 2;
        if self.seen.insert(word)
            && let Some(lists) = lists
        {
            lists.iter().for_each(|&list| self.stop_words[list] += 1);
            self.only_english += usize::from(is_long && lists.iter().eq(&[0]));
        }
    }

    /// Returns how many more stop words the best other language has than English.
    fn foreign_lead(&self) -> usize {
        self.stop_words.iter().max().unwrap_or(&0) - self.stop_words[0]
    }
}
