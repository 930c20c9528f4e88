//! Finds the answer in what a language model wrote. A reply that could mean two things is not
//! read at all, since a guess would pass for the model's own answer.

use std::sync::LazyLock;

use regex::Regex;

use crate::{Answer, Label};

macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is fixed"));
        &*REGEX
    }};
}

/// Markdown's emphasis and quotation marks, which may surround any answer.
const WRAPPERS: [char; 6] = ['*', '`', '"', '“', '”', '\''];

/// Names an option as a spreadsheet names its columns: `A` to `Z`, and then `AA`.
pub fn option_letter(index: usize) -> String {
    let first = (index / 26).checked_sub(1).map(option_letter);
    first.unwrap_or_default() + &char::from(b'A' + (index % 26) as u8).to_string()
}

/// Drops a reasoning model's thoughts. If it was cut off while thinking, it has not answered.
pub(super) fn conclusion(reply: &str) -> Option<&str> {
    let last = reply.rsplit("</think>").next()?.trim();
    (!last.is_empty() && !last.contains("<think>")).then_some(last)
}

/// Gives what follows each phrase such as "the answer is", from the last phrase to the first.
fn announced(reply: &str) -> impl Iterator<Item = &str> {
    let phrase = regex!(
        r"(?i)(?:\banswer|\blabel|\b(?:correct|right|best) (?:option|choice))\**(?: is\b:?| would be\b|\s*:)|答案\s*[是为:：][:：]?|\\boxed"
    );
    let ends = Vec::from_iter(phrase.find_iter(reply).map(|found| found.end()));
    ends.into_iter().rev().map(|end| reply[end..].trim_start())
}

/// Removes the emphasis, quotation marks and full stop around an answer.
fn unwrapped(text: &str) -> &str {
    let is_wrapper = |mark: char| mark.is_whitespace() || WRAPPERS.contains(&mark);
    text.trim_start_matches(is_wrapper)
        .trim_end_matches(|mark| is_wrapper(mark) || ['.', '。', '!'].contains(&mark))
}

fn is_negated(reply: &str) -> bool {
    regex!(r"(?i)\b(?:not|no|nor|neither|cannot|incorrect|wrong|except)\b|n['’]t\b").is_match(reply)
}

/// Gives the value if there is one and all the others equal it.
fn unanimous<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|other| other == first).then_some(first)
}

/// Finds the option that a reply names by its letter or by its text.
pub(super) fn option(reply: &str, options: &[String]) -> Option<usize> {
    // A small letter yields to an option's text, since "a" is a word too.
    let plain = |text: &str| {
        bare_letter(text, options)
            .filter(|_| !text.contains(char::is_lowercase))
            .or_else(|| spelled_option(text, options))
            .or_else(|| bare_letter(text, options))
    };
    let stated = |text: &str| plain(text).or_else(|| leading_letter(text, options));
    plain(reply)
        .or_else(|| announced(reply).find_map(stated))
        .or_else(|| leading_letter(reply, options))
        .or_else(|| marked_letter(reply, options))
}

fn index_of(letter: &str, options: &[String]) -> Option<usize> {
    (0..options.len()).find(|&index| option_letter(index).eq_ignore_ascii_case(letter))
}

/// Reads `B`, `b.`, `(B)` and `**B**`.
fn bare_letter(text: &str, options: &[String]) -> Option<usize> {
    let is_mark = |mark: char| mark.is_whitespace() || "()[]{}（）*`\"'.。:$".contains(mark);
    index_of(text.trim_matches(is_mark), options)
}

/// Reads an option's text, alone or before a comment, as in `Yes, because…`.
fn spelled_option(text: &str, options: &[String]) -> Option<usize> {
    let text = unwrapped(text);
    if let Some(index) = options.iter().position(|option| unwrapped(option) == text) {
        return Some(index).filter(|_| !text.is_empty());
    }
    let text = text.to_lowercase();
    let length = |option: &String| {
        let option = unwrapped(option).to_lowercase();
        let rest = text.strip_prefix(&option)?.trim_start_matches(WRAPPERS);
        let has_ended = regex!(r"^(?:$|[.,;!]\s|[，。\n]| because\b)").is_match(rest);
        (has_ended && option.chars().count() > 1).then_some(option.len())
    };
    let longest = options.iter().filter_map(length).max()?;
    unanimous((0..options.len()).filter(|&index| length(&options[index]) == Some(longest)))
}

/// Reads `B. Paris` and `B is right`, but not `A dog`, `B or C`, or a copy of the list of options.
fn leading_letter(text: &str, options: &[String]) -> Option<usize> {
    let start = regex!(
        r"^[\s*`\x22(\[{（$]*(?:[Oo]ption )?\(?([A-Z]{1,2})(?:[)\]}）*`\x22。，\n]|[.:,](?:[\s*]|$)|\s+[-–—(]|\s+(?:is (?:the )?(?:correct|right|answer|best)|because|since)\b|\s*$)"
    );
    let found = start.captures(text)?.get(1)?;
    let rest = &text[found.end()..];
    let hedge = regex!(r"^[)\]*]*(?:,|,? or|,? and) [(\[*]*[A-Z](?:[)\]*.,]|$| or | and | are )");
    let listed = regex!(r"^.*\n\s*\(?[A-Z][.)] ");
    if hedge.is_match(rest) || listed.is_match(rest) {
        return None;
    }
    index_of(found.as_str(), options)
}

/// Reads a sentence that marks one letter, as in `I would pick (B)`.
fn marked_letter(text: &str, options: &[String]) -> Option<usize> {
    let marked = regex!(r"\(([A-Z])\)|\*\*([A-Z])[.)]?\*\*|\b[Oo]ption ([A-Z])\b");
    let letters = marked.captures_iter(text);
    let letter = unanimous(letters.map(|found| found.extract::<1>().1[0]))?;
    index_of(letter, options).filter(|_| !is_negated(text))
}

/// Finds the label that a reply announces, begins with, or mentions alone.
pub(super) fn label(reply: &str) -> Option<Label> {
    let names = regex!(
        r"(?i)\b(?:((?:non|not)[-_ ]entailment)|(entail(?:ment|ed|s))|(neutral)|contradict(?:ion|ory|s))\b"
    );
    let label_of = |found: regex::Captures| match (1..4).find(|&group| found.get(group).is_some()) {
        Some(1) => Label::NonEntailment,
        Some(2) => Label::Entailment,
        Some(_) => Label::Neutral,
        None => Label::Contradiction,
    };
    let mentioned = |text: &str| unanimous(names.captures_iter(text).map(label_of));
    let leading = |text: &str| {
        let text = text.trim_start_matches(|mark: char| !mark.is_alphanumeric());
        let sentence = text.split(['.', '\n', ':']).next()?;
        mentioned(sentence).filter(|_| names.find(text).is_some_and(|name| name.start() == 0))
    };
    announced(reply)
        .find_map(leading)
        .or_else(|| leading(reply))
        .or_else(|| mentioned(reply).filter(|_| !is_negated(reply)))
}

/// Takes the words of a span out of their wrapping. Words that the passage lacks are still an answer.
pub(super) fn span(reply: &str, passage: &str) -> Option<Answer> {
    let abstention = regex!(r"(?i)^(?:unanswerable|no answer)(?:$|[.:,])");
    let is_quoted = passage.contains(reply) && !abstention.is_match(reply);
    if is_quoted {
        return Some(Answer::Text(reply.into()));
    }
    let stated = announced(reply).next().unwrap_or(reply);
    let text = stated
        .lines()
        .map(unwrapped)
        .find(|line| !line.is_empty())?;
    Some(if abstention.is_match(text) {
        Answer::None
    } else {
        Answer::Text(text.into())
    })
}
