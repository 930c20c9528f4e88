//! Questions whose answer is a set of a document's nodes.

use std::{fmt, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::Page;
use crate::text::sentences;

/// A document, and a question that some of its nodes may answer together.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SelectExample {
    /// The example's id, which is unique within its set.
    pub id: String,
    /// The nodes to choose among.
    pub document: Document,
    /// The question about the document.
    pub question: String,
    /// The indices of the answer's nodes, ascending from 0. The list is empty if the document has no
    /// answer, and `None` if the example is unlabelled.
    pub selected: Option<Vec<usize>>,
    page: Option<Arc<Page>>,
}

impl SelectExample {
    /// Creates an example. The indices in `selected` may be in any order.
    pub fn new(
        id: impl Into<String>,
        document: Document,
        question: impl Into<String>,
        mut selected: Option<Vec<usize>>,
    ) -> Self {
        if let Some(indices) = &mut selected {
            indices.sort_unstable();
            indices.dedup();
        }
        Self {
            id: id.into(),
            document,
            question: question.into(),
            selected,
            page: None,
        }
    }

    /// Makes an unlabelled question about a page. Its answer will say where it stands on the page and
    /// will not be a bare heading, and a span model can answer it too.
    pub fn on_page(id: impl Into<String>, page: Page, question: impl Into<String>) -> Self {
        let document = page.document().clone();
        Self {
            page: Some(page.into()),
            ..Self::new(id, document, question, None)
        }
    }

    /// Returns the page that the example was made of, unless its document has been changed since.
    pub fn page(&self) -> Option<&Page> {
        let page = self.page.as_deref();
        page.filter(|page| *page.document() == self.document)
    }
}

/// The role of a node on its page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NodeKind {
    /// A sentence of running text.
    #[default]
    Sentence,
    /// A heading of any level.
    Heading,
    /// An item of a list, or one sentence of it.
    ListItem,
    /// A table's row, with all its cells.
    TableRow,
    /// Preformatted text.
    Code,
    /// An image. Its text is its description, if it has one.
    Image,
    /// A line break or a rule. It has no text.
    Break,
}

impl fmt::Display for NodeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The smallest piece of a [`Document`] that an answer can hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node<'a> {
    /// The node's text.
    pub text: &'a str,
    /// The node's role on its page, such as a sentence or a heading.
    pub kind: NodeKind,
}

impl<'a> Node<'a> {
    /// Creates a node of any kind.
    pub fn new(text: &'a str, kind: NodeKind) -> Self {
        Self { text, kind }
    }
}

impl<'a> From<&'a str> for Node<'a> {
    fn from(sentence: &'a str) -> Self {
        Self::new(sentence, NodeKind::Sentence)
    }
}

/// A sequence of nodes in reading order. Clones of a document share their text.
///
/// ```
/// use cvcqa_data::Document;
///
/// let document = Document::from_text("Rinse the rice. Then boil it.");
/// assert_eq!(document, Document::new(["Rinse the rice.", "Then boil it."]));
/// assert_eq!(document.text_of(&[1]), "Then boil it.");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    text: Arc<str>,
    /// Each node's bytes in `text`.
    nodes: Arc<[(Range<usize>, NodeKind)]>,
}

impl Document {
    /// Creates a document from nodes, or from texts that are each a sentence.
    pub fn new<'a>(nodes: impl IntoIterator<Item = impl Into<Node<'a>>>) -> Self {
        let mut whole = String::new();
        let mut ranges = Vec::new();
        for Node { text, kind } in nodes.into_iter().map(Into::into) {
            if !ranges.is_empty() {
                whole.push('\n');
            }
            ranges.push((whole.len()..whole.len() + text.len(), kind));
            whole.push_str(text);
        }
        Self {
            text: whole.into(),
            nodes: ranges.into(),
        }
    }

    /// Creates a document from the sentences of plain text.
    pub fn from_text(text: &str) -> Self {
        Self::new(sentences(text).into_iter().map(|bytes| &text[bytes]))
    }

    /// Returns the number of nodes.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Returns whether the document has no nodes.
    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Returns the node at an index from 0.
    pub fn get(&self, index: usize) -> Option<Node<'_>> {
        self.nodes.get(index).map(|node| self.node(node))
    }

    /// Returns all the nodes, in order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node<'_>> + Clone {
        self.nodes.iter().map(|node| self.node(node))
    }

    /// Returns the texts of all the nodes, joined by newlines.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the texts of the nodes at these indices, joined by newlines. Nodes with no text are skipped.
    pub fn text_of(&self, indices: &[usize]) -> String {
        let nodes = indices.iter().filter_map(|&index| self.get(index));
        let texts = nodes.map(|node| node.text).filter(|text| !text.is_empty());
        texts.collect::<Vec<_>>().join("\n")
    }

    pub(crate) fn shared_text(&self) -> Arc<str> {
        self.text.clone()
    }

    fn node(&self, (bytes, kind): &(Range<usize>, NodeKind)) -> Node<'_> {
        Node::new(&self.text[bytes.clone()], *kind)
    }
}
