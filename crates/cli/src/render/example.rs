//! An example, divided into the pieces that a probe changed and those that it did not.

use cvcqa_data::text::words;
use cvcqa_engine::ExampleReport;

/// A piece of text, and whether it is highlighted.
type Piece<'a> = (&'a str, bool);

/// Highlights the words of the question that a probe misspelled or muted.
pub(crate) fn question(example: &ExampleReport) -> Vec<Piece<'_>> {
    let text = &example.question;
    let Some(other) = example
        .original_question
        .as_ref()
        .or(example.muted_question.as_ref())
    else {
        return vec![(text, false)];
    };
    let kept = Vec::from_iter(words(other).into_iter().map(|word| &other[word]));
    let changed = words(text)
        .into_iter()
        .filter(|word| !kept.contains(&&text[word.clone()]));
    divide(text, changed)
}

/// Highlights the sentences that a probe added to the passage.
pub(crate) fn passage(example: &ExampleReport) -> Vec<Piece<'_>> {
    let text = &example.passage;
    let found = example.added.iter().scan(0, |end, sentence| {
        let start = *end + text[*end..].find(sentence)?;
        *end = start + sentence.len();
        Some(start..*end)
    });
    divide(text, found)
}

fn divide(text: &str, highlighted: impl Iterator<Item = std::ops::Range<usize>>) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut end = 0;
    for range in highlighted {
        pieces.extend([
            (&text[end..range.start], false),
            (&text[range.clone()], true),
        ]);
        end = range.end;
    }
    pieces.push((&text[end..], false));
    pieces
}

/// Joins what was added to the passage, cut if it is long.
pub(crate) fn added(example: &ExampleReport) -> String {
    super::terminal::shortened(&example.added.join(" "))
}
