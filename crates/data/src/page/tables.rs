//! Telling tables of data from tables that only lay out a page.
//!
//! A row is layout, and its cells are read as blocks, if it holds a table, a heading, `pre` or a very
//! long cell, or if its table has `role="presentation"`. In a table with no headers, a cell of several
//! paragraphs is enough.

use ego_tree::NodeRef;
use scraper::Node;

use super::elements::{Layout, has_role, layout, text_bytes};

/// The most bytes of text in a cell of data, in a table with headers and in one without.
const MAX_CELL_BYTES: usize = 2000;
const MAX_BARE_CELL_BYTES: usize = 500;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Table {
    /// It says that it is for layout.
    Layout,
    /// It has header cells or a caption.
    Headed,
    Bare,
}

impl Table {
    pub(super) fn new(table: NodeRef<'_, Node>) -> Self {
        let element = table.value().as_element();
        if element.is_some_and(|it| has_role(it, &["presentation", "none"])) {
            return Self::Layout;
        }
        let rows = table.children().flat_map(|group| group.children());
        let mut parts = table.children().chain(rows.flat_map(|row| row.children()));
        if parts.any(|part| matches!(name(part), "caption" | "thead" | "th")) {
            Self::Headed
        } else {
            Self::Bare
        }
    }

    /// Returns whether one of its rows reads as one node.
    pub(super) fn has_data_in(self, row: NodeRef<'_, Node>) -> bool {
        let cells = row.children().filter(|it| matches!(name(*it), "td" | "th"));
        let is_alone = cells.clone().count() == 1;
        self != Self::Layout && cells.into_iter().all(|it| self.is_datum(it, is_alone))
    }

    fn is_datum(self, cell: NodeRef<'_, Node>, is_alone: bool) -> bool {
        let (mut bytes, mut paragraphs, mut breaks) = (0, 0, 0);
        for node in cell.descendants() {
            if let Node::Text(text) = node.value() {
                bytes += text_bytes(text);
            }
            // Stopping at an inner table also keeps nested ones from being read again and again.
            match (name(node), node.value().as_element().map(layout)) {
                ("table" | "main" | "article", _) => return false,
                (_, Some(Layout::Heading | Layout::Preformatted)) => return false,
                ("p", _) | (_, Some(Layout::ListItem)) => paragraphs += 1,
                ("div", _) if node.children().any(has_text) => paragraphs += 1,
                (_, Some(Layout::Break)) => breaks += 1,
                _ => {}
            }
        }
        if self == Self::Headed {
            return bytes <= MAX_CELL_BYTES;
        }
        let (most_paragraphs, most_breaks) = if is_alone { (0, 0) } else { (1, 2) };
        bytes <= MAX_BARE_CELL_BYTES && paragraphs <= most_paragraphs && breaks <= most_breaks
    }
}

fn name(node: NodeRef<'_, Node>) -> &str {
    node.value().as_element().map_or("", |it| it.name())
}

fn has_text(node: NodeRef<'_, Node>) -> bool {
    let text = node.value().as_text();
    text.is_some_and(|text| !text.trim().is_empty())
}
