//! Tags from nlprule's dictionary, rules and chunker.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::penn_tokens::{is_contracted_not, penn_tokens};
use super::{Tagger, Token, chinese, is_stop_word, marks};
use crate::Error;

/// The length and FNV-1a hash of `en_tokenizer.bin` in nlprule's release 0.6.4.
const FILE_LENGTH: u64 = 11_590_973;
const FILE_HASH: u64 = 0x7a8a_27d5_32fa_5817;
/// nlprule's time grows faster than a sentence's length, so it is given this many tokens at once.
const WINDOW: usize = 64;
const LONGEST_WORD: usize = 40;

const FUNCTION_WORDS: &[&str] = &[
    "WP", "WP$", "WRB", "WDT", "DT", "PRP$", "PRP", "MD", "TO", "IN", "CC", "POS", "EX", "PDT",
];
const NOUNS: &[&str] = &["CD", "NN", "NNS", "NNP", "NNPS"];
const NAMES: &[&str] = &["NNP", "NNPS"];
const VERBS: &[&str] = &["MD", "VBZ", "VBD", "VB", "VBP", "VBN", "VBG"];
const ADJECTIVES: &[&str] = &["JJS", "JJR", "JJ"];
const ADVERBS: &[&str] = &["RB", "RBR", "RBS", "RP"];
const OTHERS: &[&str] = &["UH", "FW", "SYM"];

/// A tagger that uses LanguageTool's English data through nlprule, and jieba for Chinese.
///
/// That data is under the LGPL 2.1, so it is read from a file and never embedded.
pub struct NlpruleTagger(nlprule::Tokenizer);

impl NlpruleTagger {
    /// Loads the unpacked `en_tokenizer.bin` of nlprule 0.6.4.
    ///
    /// # Errors
    /// Fails if the file cannot be read, or is not that exact file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(FILE_LENGTH + 1).read_to_end(&mut bytes))
            .map_err(Error::io(path))?;
        // nlprule trusts the lengths in its file: one wrong bit can make it ask for all memory.
        let is_intact = bytes.len() as u64 == FILE_LENGTH && hash(&bytes) == FILE_HASH;
        let tokenizer = is_intact.then(|| nlprule::Tokenizer::from_reader(&bytes[..]).ok());
        tokenizer
            .flatten()
            .map(Self)
            .ok_or_else(|| Error::NotNlpruleData {
                path: path.to_owned(),
            })
    }

    fn tag_window(&self, text: &str, ranges: &[Range<usize>]) -> Vec<Token> {
        let (plain, ends) = plain_copy(text, ranges);
        let sentences: Vec<_> = self.0.pipe(&plain).collect();
        let theirs: Vec<_> = sentences
            .iter()
            .flat_map(|sentence| sentence.tokens())
            .collect();
        let token = |(range, end): (&Range<usize>, usize)| {
            let word = &text[range.clone()];
            // nlprule may cut a word finer than we do; the last piece is its head.
            let piece = theirs.iter().find(|piece| piece.span().byte().end >= end);
            let readings = piece.iter().flat_map(|piece| piece.word().tags());
            let readings: Vec<&str> = readings.map(|reading| reading.pos().as_str()).collect();
            let chunk = piece.and_then(|piece| piece.chunks().last());
            let tag = marks::tag(text, range)
                .unwrap_or_else(|| choose(word, &readings, chunk.map_or("", String::as_str)));
            Token::new(range.clone(), tag)
        };
        ranges.iter().zip(ends).map(token).collect()
    }
}

impl Tagger for NlpruleTagger {
    fn tag(&self, text: &str) -> Vec<Token> {
        if chinese::is_chinese(text) {
            return chinese::tag(text);
        }
        (penn_tokens(text).chunks(WINDOW))
            .flat_map(|window| self.tag_window(text, window))
            .collect()
    }
}

impl fmt::Debug for NlpruleTagger {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("NlpruleTagger")
            .finish_non_exhaustive()
    }
}

/// Returns the tokens as short ASCII, on which nlprule's patterns can neither fail nor run long, and
/// where each one ends in it.
fn plain_copy(text: &str, ranges: &[Range<usize>]) -> (String, Vec<usize>) {
    let plain_character = |character: char| match character {
        '!'..='~' => character,
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ if character.is_uppercase() => 'E',
        _ if character.is_alphanumeric() => 'e',
        _ => '-',
    };
    let (mut plain, mut ends) = (String::new(), Vec::new());
    for range in ranges {
        if !plain.is_empty() && text[..range.start].ends_with(char::is_whitespace) {
            plain.push(' ');
        }
        plain.extend(
            text[range.clone()]
                .chars()
                .take(LONGEST_WORD)
                .map(plain_character),
        );
        ends.push(plain.len());
    }
    (plain, ends)
}

/// Returns the reading that best fits the word's chunk, such as `B-VP` or `E-NP-singular`.
fn choose(word: &str, readings: &[&str], chunk: &str) -> &'static str {
    if is_contracted_not(word) {
        return "RB";
    }
    let is_capitalised = word.starts_with(char::is_uppercase);
    let preferred: &[&[&str]] = match chunk.split('-').take(2).collect::<Vec<_>>()[..] {
        [_, "VP"] => &[VERBS, ADVERBS],
        _ if is_stop_word(word) || word.starts_with(['\'', '’']) => {
            &[FUNCTION_WORDS, VERBS, ADVERBS, ADJECTIVES]
        }
        [_, "NP"] if is_capitalised => &[NAMES, NOUNS],
        ["E", "NP"] => &[NOUNS],
        [_, "NP"] => &[&["CD"], ADJECTIVES, NOUNS],
        [_, "ADJP"] => &[ADJECTIVES, ADVERBS, VERBS],
        [_, "ADVP" | "PRT"] => &[ADVERBS, ADJECTIVES],
        _ => &[FUNCTION_WORDS, VERBS],
    };
    let any = [NOUNS, VERBS, ADJECTIVES, ADVERBS, FUNCTION_WORDS, OTHERS];
    // LanguageTool refines Penn's tags, as in `NN:U` for a mass noun.
    let is_reading = |tag: &&str| readings.iter().any(|it| it.split(':').next() == Some(tag));
    let mut tags = preferred
        .iter()
        .chain(&any)
        .flat_map(|group| group.iter().copied());
    tags.find(is_reading).unwrap_or(match word {
        _ if readings.contains(&"ORD") => "JJ",
        _ if word.starts_with(char::is_numeric) => "CD",
        _ if word.starts_with(chinese::is_chinese_character) => "FW",
        _ if is_capitalised && !is_stop_word(word) => "NNP",
        _ => "NN",
    })
}

fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
