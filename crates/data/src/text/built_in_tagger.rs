//! The tagger that needs no download.

use std::ops::Range;

use super::penn_tokens::penn_tokens;
use super::{Tagger, Token, chinese, marks, perceptron};

/// The default tagger: a small perceptron for English, and jieba for Chinese.
///
/// The perceptron's weights are learned from UD English EWT (Silveira et al. 2014), with word
/// classes from Princeton's WordNet 3.0. They are under CC BY-SA 4.0, as that treebank is.
///
/// ```
/// use cvcqa_data::text::{BuiltInTagger, Tagger};
///
/// let tokens = BuiltInTagger::new().tag("What does Ana's ticket cost?");
/// let tags: Vec<_> = tokens.iter().map(|token| token.tag).collect();
/// assert_eq!(tags, ["WP", "VBZ", "NNP", "POS", "NN", "VB", "."]);
/// ```
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct BuiltInTagger;

impl BuiltInTagger {
    /// Creates the tagger. Each language's data is loaded on first use, once for the process.
    pub fn new() -> Self {
        Self
    }
}

impl Tagger for BuiltInTagger {
    fn tag(&self, text: &str) -> Vec<Token> {
        if chinese::is_chinese(text) {
            return chinese::tag(text);
        }
        let word = |range: &Range<usize>| &text[range.clone()];
        let same_sentence = |left: &Range<usize>, right: &Range<usize>| {
            !(matches!(word(left), "." | "?" | "!") && word(right).starts_with(char::is_uppercase))
        };
        let mut tokens = Vec::new();
        for sentence in penn_tokens(text).chunk_by(same_sentence) {
            let words: Vec<&str> = sentence.iter().map(word).collect();
            for (range, guess) in sentence.iter().zip(perceptron::tag(&words)) {
                let tag = match word(range) {
                    "'" | "’" if guess == "POS" => guess,
                    word if word.starts_with(chinese::is_chinese_character) => "FW",
                    _ => marks::tag(text, range).unwrap_or(guess),
                };
                tokens.push(Token::new(range.clone(), tag));
            }
        }
        tokens
    }
}
