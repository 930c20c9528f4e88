//! Sentences, words, entities, parts of speech, and the parts of a question.
//!
//! Every position is a range of bytes in the text given, so a result is always a slice of it.
//!
//! ```
//! use cvcqa_data::text;
//!
//! let story = "Dr. Lee left at 7:30. She was late!";
//! let sentences: Vec<_> = text::sentences(story).into_iter().map(|at| &story[at]).collect();
//! assert_eq!(sentences, ["Dr. Lee left at 7:30.", "She was late!"]);
//! ```

mod bm25;
mod built_in_tagger;
mod chinese;
mod entities;
mod known_names;
mod language;
mod marks;
#[cfg(feature = "nlprule")]
mod nlprule_tagger;
mod numerals;
mod partition;
mod penn_tokens;
mod perceptron;
mod sentences;
mod tagger;
mod terms;
#[cfg(test)]
mod tests;
mod tfidf;
mod usage;
mod words;

pub use bm25::bm25;
pub(crate) use bm25::{word_score, word_weight};
pub use built_in_tagger::BuiltInTagger;
pub(crate) use chinese::{is_chinese, is_chinese_character};
pub use entities::{Entity, EntityFinder, EntityKind};
pub use language::{Language, language_warning};
#[cfg(feature = "nlprule")]
pub use nlprule_tagger::NlpruleTagger;
pub use partition::{Part, Partition};
pub use sentences::sentences;
pub use tagger::{Tagger, Token};
pub(crate) use terms::asks_in_chinese;
pub use terms::{keywords, spaced_words, terms};
pub use tfidf::TfIdf;
pub use words::{is_stop_word, words};
