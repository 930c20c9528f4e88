//! The walk through a page's elements, which ends a run of text wherever a block starts or ends.

use std::collections::HashSet;

use ego_tree::{NodeId, NodeRef, Tree, iter::Edge};
use html5ever::ns;
use scraper::{Node, node::Element};

use super::{
    Piece,
    elements::{Layout, is_box, layout},
    navigation,
    paths::{Children, Paths},
    prose::Span,
    run::{Run, collapse},
    tables::Table,
};
use crate::NodeKind;

pub(super) fn read(tree: &Tree<Node>) -> (Vec<Piece>, Paths) {
    let mut walk = Walk {
        navigation: navigation::find(tree),
        ..Walk::default()
    };
    let mut left_out = None;
    for edge in tree.root().traverse() {
        match (edge, left_out) {
            (Edge::Close(node), Some(id)) if node.id() == id => left_out = None,
            (_, Some(_)) => {}
            (Edge::Open(node), None) => match node.value() {
                Node::Element(element) => left_out = (!walk.open(node, element)).then(|| node.id()),
                Node::Text(text) => walk.text(text),
                _ => {}
            },
            (Edge::Close(node), None) => {
                if let Node::Element(element) = node.value() {
                    walk.close(element);
                }
            }
        }
    }
    (walk.pieces, walk.paths)
}

pub(super) fn title(tree: &Tree<Node>) -> Option<String> {
    let title = tree.root().descendants().find(|node| {
        let element = node.value().as_element();
        element.is_some_and(|it| it.name() == "title" && it.name.ns == ns!(html))
    })?;
    Some(collapse(title.first_child()?.value().as_text()?)).filter(|text| !text.is_empty())
}

/// The settings that apply to text at some point of the walk.
#[derive(Clone, Copy, Default)]
struct Context {
    kind: NodeKind,
    /// The index of the element that is the text's place.
    block: usize,
    table: Option<Table>,
}

struct Open {
    layout: Layout,
    inside: Context,
    children: Children,
}

#[derive(Default)]
struct Walk {
    navigation: HashSet<NodeId>,
    open: Vec<Open>,
    run: Run,
    pieces: Vec<Piece>,
    paths: Paths,
}

impl Walk {
    fn context(&self) -> Context {
        self.open.last().map(|it| it.inside).unwrap_or_default()
    }

    /// Returns whether the element is to be read.
    fn open(&mut self, node: NodeRef<'_, Node>, element: &Element) -> bool {
        let index = match self.open.last_mut() {
            Some(parent) => self.paths.add(element, &mut parent.children),
            None => self.paths.add(element, &mut Children::default()),
        };
        let (layout, outside) = (layout(element), self.context());
        if is_box(element) {
            self.run.part_words();
        }
        if layout == Layout::None {
            return false;
        }
        if !matches!(layout, Layout::Inline | Layout::Image) {
            self.end_line(outside, layout);
        }
        if self.navigation.contains(&node.id()) {
            return false;
        }

        let mut inside = outside;
        match layout {
            Layout::Inline => self.run.open_span(span(element)),
            Layout::Image => self.run.image(element.attr("alt").unwrap_or(""), index),
            Layout::Cell if outside.kind == NodeKind::TableRow => self.run.next_cell(),
            _ if is_whole(outside.kind, layout) => {}
            Layout::Break => self.add_break(index),
            _ => {
                inside.block = index;
                inside.kind = match (layout, outside.table) {
                    (Layout::Heading, _) => NodeKind::Heading,
                    (Layout::ListItem, _) => NodeKind::ListItem,
                    (Layout::Preformatted, _) => NodeKind::Code,
                    (Layout::Row, Some(table)) if table.has_data_in(node) => NodeKind::TableRow,
                    // A heading that is never closed holds the paragraphs after it.
                    _ if outside.kind == NodeKind::Heading && element.name() == "p" => {
                        NodeKind::Sentence
                    }
                    _ => outside.kind,
                };
            }
        }
        if element.name() == "table" {
            inside.table = Some(Table::new(node));
        }
        self.open.push(Open {
            layout,
            inside,
            children: Children::of(index),
        });
        true
    }

    fn text(&mut self, text: &str) {
        match self.context().kind {
            NodeKind::Code => self.run.push_verbatim(text),
            _ => self.run.push(text),
        }
    }

    fn close(&mut self, element: &Element) {
        let Some(Open { layout, inside, .. }) = self.open.pop() else {
            return;
        };
        if is_box(element) {
            self.run.part_words();
        }
        match layout {
            Layout::Inline => self.run.close_span(span(element)),
            Layout::Image | Layout::Break => {}
            _ if self.open.is_empty() || inside.block != self.context().block => {
                self.run.finish(inside.kind, inside.block, &mut self.pieces);
            }
            _ => self.end_line(inside, layout),
        }
    }

    /// Handles the edge of a block or a line break, which ends a node unless the node is kept whole.
    fn end_line(&mut self, context: Context, layout: Layout) {
        match context.kind {
            kind if !is_whole(kind, layout) => {
                self.run.finish(kind, context.block, &mut self.pieces)
            }
            NodeKind::Code if layout == Layout::Break => self.run.push_verbatim("\n"),
            NodeKind::Code => self.run.start_line(),
            _ => self.run.push(" "),
        }
    }

    fn add_break(&mut self, origin: usize) {
        let (text, kind) = (String::new(), NodeKind::Break);
        if self.pieces.last().is_none_or(|last| last.kind != kind) {
            self.pieces.push(Piece { text, kind, origin });
        }
    }
}

/// Returns whether a node of this kind goes on through such an element.
fn is_whole(kind: NodeKind, layout: Layout) -> bool {
    match kind {
        NodeKind::Code | NodeKind::TableRow => true,
        NodeKind::Heading => layout == Layout::Break,
        _ => false,
    }
}

fn span(element: &Element) -> Option<Span> {
    match element.name() {
        "code" | "kbd" | "samp" | "tt" => Some(Span::Code),
        "sup" => Some(Span::Raised),
        _ => None,
    }
}
