//! Plain text, in which a line may end a paragraph or only be full.
//!
//! A line goes on into the next if it is full or ends in a comma, or if the next starts in lower case.
//! A line that starts with `-`, `*`, `•` or `2.` and a space is a list item.

use std::ops::RangeInclusive;

use super::{
    Piece,
    prose::{is_numbering, is_wide},
    run::Run,
};
use crate::NodeKind;

/// The columns at which text is wrapped, and how far short of them a full line may fall.
const MARGINS: RangeInclusive<usize> = 50..=120;
const SLACK: usize = 8;

pub(super) fn read(text: &str) -> Vec<Piece> {
    let text = text.trim_start_matches('\u{feff}');
    let lines: Vec<&str> = text.lines().flat_map(|line| line.split('\r')).collect();
    let (mut run, mut pieces, mut number) = (Run::default(), Vec::new(), 0);
    for paragraph in lines.split(|line| is_blank(line)) {
        let margin = paragraph.iter().map(|line| width(line)).max().unwrap_or(0);
        let (mut kind, mut previous) = (NodeKind::Sentence, None);
        for &line in paragraph {
            number += 1;
            let is_item = is_item(line);
            if is_item || !previous.is_some_and(|it| goes_on(it, line, margin)) {
                run.finish(kind, number, &mut pieces);
                kind = if is_item {
                    NodeKind::ListItem
                } else {
                    NodeKind::Sentence
                };
            }
            run.mark_line(number);
            run.push(line);
            run.push("\n");
            previous = Some(line);
        }
        run.finish(kind, number, &mut pieces);
        number += 1;
    }
    pieces
}

/// Returns whether a line is empty or a rule, such as the underline of a title.
fn is_blank(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.len() >= 3 && line.bytes().all(|it| b"-=_*~".contains(&it))
}

fn is_item(line: &str) -> bool {
    let parts = line.trim().split_once([' ', '\t']);
    parts.is_some_and(|(mark, _)| matches!(mark, "-" | "*" | "•") || is_numbering(mark))
}

fn goes_on(previous: &str, line: &str, margin: usize) -> bool {
    let line = line.trim_start();
    let word = line.split(|it| it == ' ' || is_wide(it)).next();
    let is_full = width(previous) + word.map_or(0, width) + SLACK >= margin;
    line.starts_with(char::is_lowercase)
        || previous.trim_end().ends_with([',', '，', '、'])
        || is_full && MARGINS.contains(&margin)
}

fn width(line: &str) -> usize {
    let characters = line.trim().chars();
    characters.map(|it| 1 + usize::from(is_wide(it))).sum()
}
