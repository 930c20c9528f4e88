//! Makes users' text and examples safe to show in a terminal.

use cvcqa_engine::ExampleReport;

/// The maximum number of characters of a text that one line shows.
const LINE: usize = 300;

/// Returns the text as one line, without terminal control characters.
pub fn printable(text: &str) -> String {
    text.replace(is_command, " ")
}

/// Returns the text without terminal control characters, but keeps its line breaks.
pub fn printable_lines(text: &str) -> String {
    text.replace(
        |character: char| is_command(character) && character != '\n',
        " ",
    )
}

/// Returns whether this is a control character, or one that overrides the direction of the text after it.
fn is_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns one line that Markdown shows as it is.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        escaped.extend(r"\`*_[]<>|&~$".contains(letter).then_some('\\'));
        escaped.push(letter);
    }
    escaped
}

/// Returns one line, cut if it is long.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(LINE) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

pub(crate) fn or_none(answer: &Option<String>) -> &str {
    answer.as_deref().unwrap_or("(no answer)")
}

/// Quotes a word of a command if a shell would take it apart.
pub fn shell_word(word: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./,+=:@".contains(letter);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Renders an example as indented lines.
pub(crate) fn case(case: &ExampleReport) -> String {
    let line = |name: &str, text: &str| format!("     {name}: {}", shortened(text));
    let mut lines = vec![line("Id", &case.id), line("Passage", &case.passage)];
    lines.extend((!case.added.is_empty()).then(|| line("Added to it", &case.added.join(" "))));
    lines.extend(
        case.original_question
            .iter()
            .map(|question| line("Question before", question)),
    );
    lines.push(line("Question", &case.question));
    lines.extend(
        case.muted_question
            .iter()
            .filter(|question| !question.is_empty())
            .map(|question| line("Muted question", question)),
    );
    lines.extend((!case.options.is_empty()).then(|| line("Options", &case.options.join(" | "))));
    lines.push(line("Gold", or_none(&case.gold)));
    lines.extend(case.answers.iter().map(|reply| {
        line(&reply.by, or_none(&reply.answer)) + if reply.right { " (right)" } else { " (wrong)" }
    }));
    lines.join("\n")
}
