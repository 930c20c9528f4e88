//! The text of one block, with its white space collapsed, and the nodes that it gives.
//!
//! White space collapses as in a browser, but a line break in the source leaves no space between
//! Chinese or Japanese characters. Inline elements do not split a word.

use std::{mem, ops::Range};

use super::{
    Piece,
    prose::{self, Span, is_wide},
};
use crate::NodeKind;

/// What lies between the last character and the next. Of several, the greatest counts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Gap {
    #[default]
    None,
    /// The edge of an inline element, which may be in the middle of a word.
    Edge,
    /// The edge of a link or of an element with a class, which a style sheet may set apart.
    StyledEdge,
    /// An image or a control.
    Box,
    Space,
    /// The source goes on in its next line.
    Line,
}

#[derive(Default)]
pub(super) struct Run {
    text: String,
    gap: Gap,
    /// Cells that have started since the last character.
    cells: usize,
    /// The images, each with the byte offset in the text at which it occurred.
    images: Vec<(usize, Piece)>,
    lines: Vec<(usize, usize)>,
    spans: Vec<(Range<usize>, Span)>,
    /// The outermost open span with its start, and how many are open.
    span: Option<(usize, Span)>,
    open_spans: usize,
}

pub(super) fn collapse(text: &str) -> String {
    let mut run = Run::default();
    run.push(text);
    run.text
}

impl Run {
    pub(super) fn push(&mut self, text: &str) {
        if matches!(self.gap, Gap::Edge | Gap::StyledEdge) && self.starts_new_word(text) {
            self.gap = Gap::Space;
        }
        for character in text.chars() {
            match character {
                '\n' => self.gap = Gap::Line,
                _ if character.is_whitespace() => self.gap = self.gap.max(Gap::Space),
                // Hints for breaking lines would hide a word from a search or a tokenizer.
                '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => {}
                _ if character.is_control() => {}
                _ => {
                    self.fill_gap(character);
                    self.text.push(character);
                }
            }
        }
    }

    pub(super) fn push_verbatim(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(super) fn start_line(&mut self) {
        if !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    pub(super) fn part_words(&mut self) {
        self.gap = self.gap.max(Gap::Box);
    }

    /// Notes the start or the end of an inline element.
    pub(super) fn inline_edge(&mut self, is_styled: bool) {
        self.gap = self.gap.max(if is_styled {
            Gap::StyledEdge
        } else {
            Gap::Edge
        });
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    /// Returns the character that the next one would touch, if nothing separates them.
    pub(super) fn last_character(&self) -> Option<char> {
        let touches = self.gap < Gap::Box && self.cells == 0;
        self.text.chars().next_back().filter(|_| touches)
    }

    pub(super) fn next_cell(&mut self) {
        self.cells += 1;
    }

    /// Says that the text from here on has this line as its place.
    pub(super) fn mark_line(&mut self, number: usize) {
        self.lines.push((self.text.len(), number));
    }

    pub(super) fn image(&mut self, description: &str, origin: usize) {
        let image = Piece::new(collapse(description), NodeKind::Image, origin);
        self.images.push((self.text.len(), image));
    }

    pub(super) fn open_span(&mut self, span: Option<Span>) {
        if let Some(span) = span {
            self.span.get_or_insert((self.text.len(), span));
            self.open_spans += 1;
        }
    }

    pub(super) fn close_span(&mut self, span: Option<Span>) {
        if span.is_some() && self.open_spans > 0 {
            self.open_spans -= 1;
            if let Some((start, span)) = self.span.take_if(|_| self.open_spans == 0) {
                self.spans.push((start..self.text.len(), span));
            }
        }
    }

    /// Moves its nodes to `pieces`. An image follows the node that it interrupts.
    pub(super) fn finish(&mut self, kind: NodeKind, mut origin: usize, pieces: &mut Vec<Piece>) {
        let run = mem::take(self);
        let ranges = match kind {
            NodeKind::Sentence | NodeKind::ListItem => prose::sentences(&run.text, &run.spans),
            _ => Vec::from_iter(without_blank_lines(&run.text)),
        };
        let mut images = run.images.into_iter().peekable();
        let mut lines = run.lines.into_iter().peekable();
        for range in ranges {
            while let Some((_, image)) = images.next_if(|(at, _)| *at <= range.start) {
                pieces.push(image);
            }
            while let Some((_, line)) = lines.next_if(|(at, _)| *at <= range.start) {
                origin = line;
            }
            let text = run.text[range].to_owned();
            if kind != NodeKind::Sentence || !is_left_over(&text) {
                pieces.push(Piece::new(text, kind, origin));
            }
        }
        pieces.extend(images.map(|(_, image)| image));
    }

    /// Tells `<b>Step 1</b>Warm` and `<span>Serves</span>4` from `Un<b>believ</b>able` and `<b>4</b>K`.
    fn starts_new_word(&self, next: &str) -> bool {
        if matches!(self.span, Some((_, Span::Code))) {
            return false;
        }
        let mut characters = next.chars();
        let first = characters.next().unwrap_or(' ');
        let is_capitalised =
            first.is_uppercase() && characters.next().is_some_and(char::is_lowercase);
        let is_price = matches!(first, '$' | '€' | '£' | '¥');
        match self.text.chars().next_back() {
            Some(':') => is_capitalised && !self.text.ends_with("::"),
            Some('0'..='9') => is_capitalised || is_price,
            Some(last) if last.is_lowercase() && self.gap == Gap::StyledEdge => {
                is_capitalised || is_price || first.is_ascii_digit()
            }
            _ => false,
        }
    }

    fn fill_gap(&mut self, next: char) {
        let (gap, cells) = (mem::take(&mut self.gap), mem::take(&mut self.cells));
        let Some(last) = self.text.chars().next_back() else {
            return;
        };
        let is_spaced = |it: char| it.is_alphanumeric() && !is_wide(it);
        let is_shared = |it: char| matches!(it, '“' | '”' | '‘' | '’' | '…' | '—' | '·');
        let has_space = match gap {
            _ if cells > 0 => true,
            Gap::None | Gap::Edge | Gap::StyledEdge => false,
            Gap::Box => (is_spaced(last) || ".!?:,".contains(last)) && is_spaced(next),
            Gap::Space => true,
            Gap::Line if is_wide(last) => !is_wide(next) && !is_shared(next),
            Gap::Line => !(is_shared(last) && is_wide(next)),
        };
        self.text.extend((0..cells).map(|_| " |"));
        if has_space {
            self.text.push(' ');
        }
    }
}

/// Recognises stray punctuation, such as the full stop after a code block or a bar between menus.
fn is_left_over(text: &str) -> bool {
    text.chars().all(|it| " .,;:)|·。，；：）".contains(it))
}

/// Returns the range of `text` without blank lines at its ends. The first line keeps its indent.
fn without_blank_lines(text: &str) -> Option<Range<usize>> {
    let first = text.find(|it: char| !it.is_whitespace())?;
    let start = text[..first].rfind('\n').map_or(0, |at| at + 1);
    Some(start..text.trim_end().len())
}
