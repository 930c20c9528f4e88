//! Echo: a node that repeats the question and answers nothing.
//!
//! The seed chooses whether the question stands bare or in one of five English or five Chinese frames.
//! A question is skipped if it has no words, or the same keywords as a gold node.

use cvcqa_data::text;

use crate::SkipReason;
use crate::lexical::keywords::Keywords;
use crate::random::Random;

/// What goes before and after the question. None says whether the document answers it.
type Frame = (&'static str, &'static str);

const BARE: Frame = ("", "");
const ENGLISH_FRAMES: [Frame; 6] = [
    BARE,
    ("Many people ask: ", ""),
    ("A reader wrote in to ask: ", ""),
    ("One may well wonder: ", ""),
    ("\"", "\" is a common question."),
    ("The question \"", "\" comes up often."),
];
const CHINESE_FRAMES: [Frame; 6] = [
    BARE,
    ("很多人都想知道：", ""),
    ("有读者来信问：", ""),
    ("也许有人会问：", ""),
    ("“", "”是一个常见的问题。"),
    ("经常有人提出“", "”这个问题。"),
];
/// Stop words would not do: `was`, `in` and `a` are words of other languages too.
const ENGLISH_WORDS: [&str; 14] = [
    "who", "whom", "whose", "what", "which", "when", "where", "why", "how", "did", "does", "were",
    "the", "and",
];

pub(crate) fn sentence(
    question: &str,
    gold: &[&str],
    random: &mut Random,
) -> Result<String, SkipReason> {
    let terms = text::terms(question);
    if terms.is_empty() {
        return Err(SkipReason::EmptyQuestion);
    }
    // If a node that says no more than the question is gold, the echo could be called gold too.
    let asked = Keywords::new(question);
    let repeats = |node: &&str| {
        (!asked.is_empty() && Keywords::new(node) == asked) || text::terms(node) == terms
    };
    if gold.iter().any(repeats) {
        return Err(SkipReason::GoldRepeatsQuestion);
    }
    let (before, after) = random.choose(frames(&terms)).unwrap_or(&BARE);
    let question: Vec<_> = question.split_whitespace().collect();
    Ok(format!("{before}{}{after}", question.join(" ")))
}

/// A question in any other language is repeated bare.
fn frames(terms: &[String]) -> &'static [Frame] {
    let count = |is_in_script: fn(char) -> bool| {
        let terms = terms.iter();
        terms.filter(|term| term.contains(is_in_script)).count()
    };
    let chinese = count(|character| matches!(character, '\u{3400}'..='\u{9fff}'));
    let kana = count(|character| matches!(character, 'ぁ'..='ヺ'));
    let is_english = |term: &String| ENGLISH_WORDS.contains(&term.as_str());
    if 2 * chinese < terms.len() && terms.iter().any(is_english) {
        &ENGLISH_FRAMES
    } else if chinese > 0 && kana == 0 {
        &CHINESE_FRAMES
    } else {
        &[BARE]
    }
}
