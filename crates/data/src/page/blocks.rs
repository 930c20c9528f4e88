//! The walk through a page's elements, which ends a run of text wherever a block starts or ends.

mod formulas;
mod regions;
mod rowspans;

use std::collections::HashSet;

use ego_tree::{NodeId, NodeRef, Tree, iter::Edge};
use html5ever::ns;
use scraper::{Node, node::Element};

use super::{
    Limit, Page, Piece, Syntax,
    elements::{Layout, hidden_bytes, is_box, is_hidden, layout, text_bytes},
    navigation,
    parse::markdown::marked_line,
    paths::{Children, Paths},
    prose::Span,
    run::{Run, collapse},
    tables::Table,
};
use crate::NodeKind;
use regions::{Region, TextBytes};
use rowspans::RowSpans;

/// Without a limit, a small table could repeat its cells into gigabytes.
const MAX_REPEATED_BYTES: usize = 16 << 20;
const TOO_REPEATED: Limit = Limit("has cells that span rows and repeat over the limit of 16 MiB");

/// Reads the nodes of a parsed page. Their places are XPaths in HTML, and lines in Markdown.
pub(super) fn read(tree: &Tree<Node>, syntax: Syntax) -> Result<Page, Limit> {
    let mut walk = Walk {
        navigation: navigation::find(tree),
        line: (syntax == Syntax::Markdown).then_some(1),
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
                Node::Comment(text) if walk.line.is_some() => {
                    walk.line = marked_line(text).or(walk.line);
                }
                _ => {}
            },
            (Edge::Close(node), None) => {
                if let Node::Element(element) = node.value() {
                    walk.close(element);
                }
            }
        }
        if walk.repeated_bytes > MAX_REPEATED_BYTES {
            return Err(TOO_REPEATED);
        }
    }
    regions::assign_headings(&mut walk.pieces, &walk.regions);
    regions::mark_clutter(&mut walk.pieces, &walk.regions, &walk.titles);
    Ok(Page {
        title: title(tree),
        paths: (syntax == Syntax::Html).then_some(walk.paths),
        is_mostly_hidden: walk.hidden_bytes > walk.bytes.all,
        ..Page::new(walk.pieces)
    })
}

fn title(tree: &Tree<Node>) -> Option<String> {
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
    is_link: bool,
}

struct Open {
    layout: Layout,
    inside: Context,
    children: Children,
    /// The index of its region, if it starts a block.
    region: Option<usize>,
    /// The length of the run when it was opened.
    start: usize,
    /// This is used only in a group of table rows.
    row_spans: RowSpans,
}

#[derive(Default)]
struct Walk {
    navigation: HashSet<NodeId>,
    open: Vec<Open>,
    run: Run,
    pieces: Vec<Piece>,
    paths: Paths,
    /// The current line of the source, if the page is Markdown.
    line: Option<usize>,
    regions: Vec<Region>,
    /// The indices of the nodes of `h1` elements.
    titles: Vec<usize>,
    bytes: TextBytes,
    hidden_bytes: usize,
    repeated_bytes: usize,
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
        let layout = layout(element);
        let outside = self.context();
        let origin = self.line.unwrap_or(index);
        if is_box(element) {
            self.run.part_words();
        }
        if layout == Layout::None {
            self.hidden_bytes += if is_hidden(element) {
                hidden_bytes(node)
            } else {
                0
            };
            return false;
        }
        if !matches!(layout, Layout::Inline | Layout::Image | Layout::Formula) {
            self.end_line(outside, layout);
        }
        if self.navigation.contains(&node.id()) {
            return false;
        }
        if self.read_formula(node, element, layout) {
            return false;
        }
        if layout == Layout::Cell {
            self.repeat_cells(RowSpans::before_cell);
        }

        let mut inside = outside;
        let mut region = None;
        inside.is_link |= element.name() == "a" && element.attr("href").is_some();
        match layout {
            Layout::Inline => {
                self.inline_edge(element);
                self.run.open_span(span(element));
            }
            Layout::Image => self.run.image(element.attr("alt").unwrap_or(""), origin),
            Layout::Cell if outside.kind == NodeKind::TableRow => self.run.next_cell(),
            _ if is_whole(outside.kind, layout) => {}
            Layout::Break => self.add_break(origin),
            _ => {
                region = Some(self.regions.len());
                self.regions
                    .push(Region::new(node, element, self.pieces.len(), self.bytes));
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
            region,
            start: self.run.text().len(),
            row_spans: RowSpans::default(),
        });
        true
    }

    /// Adds a formula, an exponent or an index to the current sentence. Returns whether it was one.
    fn read_formula(&mut self, node: NodeRef<'_, Node>, element: &Element, layout: Layout) -> bool {
        let before = self.run.last_character();
        let (text, span) = if layout == Layout::Formula {
            // In a mixed number, the fraction must not join the whole part.
            if before.is_some_and(|it| it.is_ascii_digit()) {
                self.run.part_words();
            }
            (formulas::formula(node, element), Some(Span::Code))
        } else if let Some(text) = before.and_then(|before| formulas::script(node, before)) {
            (text, span(element))
        } else {
            return false;
        };
        self.run.open_span(span);
        self.text(&text);
        self.run.close_span(span);
        true
    }

    fn inline_edge(&mut self, element: &Element) {
        match element.name() {
            "sub" | "sup" | "wbr" | "mark" => {}
            "a" | "time" => self.run.inline_edge(true),
            name => self
                .run
                .inline_edge(name == "span" && element.attr("class").is_some()),
        }
    }

    /// Adds to the open row the cells from rows above that `next` takes from its row group.
    fn repeat_cells(&mut self, next: fn(&mut RowSpans) -> Vec<String>) {
        let [.., group, row] = &mut self.open[..] else {
            return;
        };
        for text in next(&mut group.row_spans) {
            self.repeated_bytes += text.len() + " | ".len();
            if row.inside.kind == NodeKind::TableRow {
                self.run.next_cell();
                self.run.push(&text);
            }
        }
    }

    fn text(&mut self, text: &str) {
        let bytes = text_bytes(text);
        self.bytes.all += bytes;
        self.bytes.linked += if self.context().is_link { bytes } else { 0 };
        if let Some(line) = self.line {
            self.run.mark_line(line);
        }
        match self.context().kind {
            NodeKind::Code => self.run.push_verbatim(text),
            _ => self.run.push(text),
        }
    }

    fn close(&mut self, element: &Element) {
        if element.name() == "tr" {
            self.repeat_cells(RowSpans::end_row);
        }
        let Some(Open {
            layout,
            inside,
            region,
            start,
            ..
        }) = self.open.pop()
        else {
            return;
        };
        if is_box(element) {
            self.run.part_words();
        }
        if layout == Layout::Cell
            && let [.., group, _row] = &mut self.open[..]
        {
            let is_data = inside.kind == NodeKind::TableRow;
            let text = self
                .run
                .text()
                .get(start..)
                .filter(|_| is_data)
                .unwrap_or("");
            group
                .row_spans
                .add_cell(element, text.trim_start_matches([' ', '|']));
        }
        match layout {
            Layout::Inline => {
                self.run.close_span(span(element));
                self.inline_edge(element);
            }
            Layout::Image | Layout::Break => {}
            _ if self.open.is_empty() || inside.block != self.context().block => {
                self.run.finish(inside.kind, inside.block, &mut self.pieces);
            }
            _ => self.end_line(inside, layout),
        }
        if let Some(region) = region.map(|index| &mut self.regions[index]) {
            region.nodes.end = self.pieces.len();
            region.text.end = self.bytes;
            if let &[b'h', digit @ b'1'..=b'6'] = element.name().as_bytes() {
                for piece in &mut self.pieces[region.nodes.clone()] {
                    piece.details.level = Some(digit - b'0');
                }
            }
            if element.name() == "h1" {
                let mut nodes = region.nodes.clone();
                self.titles
                    .extend(nodes.find(|&at| self.pieces[at].kind == NodeKind::Heading));
            }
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
        let kind = NodeKind::Break;
        if self.pieces.last().is_none_or(|last| last.kind != kind) {
            self.pieces.push(Piece::new(String::new(), kind, origin));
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
