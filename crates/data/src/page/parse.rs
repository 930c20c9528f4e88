//! HTML to a tree, in steps, so that a page past a limit is refused before it costs much.

pub(super) mod markdown;

use std::cell::Cell;

use ego_tree::{NodeId, Tree, iter::Edge};
use html5ever::{
    TokenizerResult,
    tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts},
    tree_builder::{TreeBuilder, TreeBuilderOpts, TreeSink},
};
use scraper::{Html, HtmlTreeSink, Node};

use super::Limit;

/// `html` and `body` come on top of the limit.
const MAX_DEPTH: usize = 512 + 2;
const TOO_DEEP: Limit = Limit("has elements nested over the limit of 512 deep");
/// The parser compares each attribute of a tag with all before it.
const MAX_ATTRIBUTES: usize = 4096;
const TOO_WIDE: Limit = Limit("has a tag over the limit of 4,096 attributes");
/// The parser copies unclosed formatting tags into every later block.
const SPARE_NODES: usize = 1 << 20;
const TOO_MANY: Limit = Limit(
    "has unclosed tags that multiply over the limit of a million elements and attributes, \
     plus one for every two bytes",
);
const STEP_BYTES: usize = 1024;

pub(super) fn parse(html: &str) -> Result<Tree<Node>, Limit> {
    let sink = HtmlTreeSink::new(Html::new_document());
    let watched = Watched {
        builder: TreeBuilder::new(sink, TreeBuilderOpts::default()),
        has_token: Cell::new(false),
    };
    // The tokenizer would look for a byte-order mark at every step.
    let options = TokenizerOpts {
        discard_bom: false,
        ..TokenizerOpts::default()
    };
    let tokenizer = Tokenizer::new(watched, options);
    let input = BufferQueue::default();
    let mut growth = Growth {
        nodes: 0,
        room: html.len() / 2 + SPARE_NODES,
    };
    let mut rest = html.trim_start_matches('\u{feff}');
    let mut had_token = true;
    while !rest.is_empty() {
        let (step, after) = rest.split_at(step_length(rest));
        input.push_back(step.into());
        while !matches!(tokenizer.feed(&input), TokenizerResult::Done) {}
        let has_token = tokenizer.sink.has_token.take();
        // Every `<` starts a step, so a long tag starts at the first step that gives no token.
        if had_token && !has_token && count_attributes(rest) > MAX_ATTRIBUTES {
            return Err(TOO_WIDE);
        }
        growth.check(&tokenizer.sink.builder.sink.0.borrow().tree)?;
        (rest, had_token) = (after, has_token);
    }
    tokenizer.end();
    let tree = tokenizer.sink.builder.sink.finish().tree;
    check_depth(&tree)?;
    Ok(tree)
}

/// A tree builder that shows whether tokens are reaching it.
struct Watched {
    builder: TreeBuilder<NodeId, HtmlTreeSink>,
    has_token: Cell<bool>,
}

impl TokenSink for Watched {
    type Handle = NodeId;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<NodeId> {
        if !matches!(token, Token::ParseError(_)) {
            self.has_token.set(true);
        }
        self.builder.process_token(token, line)
    }

    fn end(&self) {
        self.builder.end();
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder
            .adjusted_current_node_present_but_not_in_html_namespace()
    }
}

struct Growth {
    /// The number of nodes that have been checked.
    nodes: usize,
    room: usize,
}

impl Growth {
    fn check(&mut self, tree: &Tree<Node>) -> Result<(), Limit> {
        let nodes = tree.nodes().len();
        let new = tree.nodes().rev().take(nodes - self.nodes);
        self.nodes = nodes;
        let elements = new.filter_map(|node| Some((node, node.value().as_element()?)));
        for (index, (node, element)) in elements.enumerate() {
            if index == 0 && node.ancestors().count() > MAX_DEPTH {
                return Err(TOO_DEEP);
            }
            let attributes = element.attrs().map(|(_, value)| 1 + value.len() / 64);
            let size = 1 + attributes.sum::<usize>();
            self.room = self.room.checked_sub(size).ok_or(TOO_MANY)?;
        }
        Ok(())
    }
}

fn step_length(rest: &str) -> usize {
    let most = rest.floor_char_boundary(STEP_BYTES);
    let next_tag = rest.as_bytes()[1..most].iter().position(|&it| it == b'<');
    next_tag.map_or(most, |at| at + 1)
}

/// Counts the attributes of the tag that `rest` starts with, if it starts with one.
fn count_attributes(mut rest: &str) -> usize {
    let name = rest.strip_prefix("</").or(rest.strip_prefix('<'));
    if !name.is_some_and(|name| name.starts_with(|first: char| first.is_ascii_alphabetic())) {
        return 0;
    }
    let is_space = |it: char| it.is_ascii_whitespace();
    let mut names = 0_usize;
    rest = name.unwrap_or_default();
    while !rest.is_empty() && !rest.starts_with('>') {
        names += 1;
        rest = rest.trim_start_matches(|it| !is_space(it) && !matches!(it, '/' | '>' | '='));
        rest = rest.trim_ascii_start();
        if let Some(value) = rest.strip_prefix('=').map(str::trim_ascii_start) {
            rest = match value.chars().next() {
                Some(quote @ ('"' | '\'')) => value[1..].split_once(quote).unwrap_or_default().1,
                _ => value.trim_start_matches(|it| !is_space(it) && it != '>'),
            };
        }
        rest = rest.trim_start_matches(|it| is_space(it) || it == '/');
    }
    // The first name is the tag's own.
    names.saturating_sub(1)
}

/// Mending misnested tags moves elements after they were checked.
fn check_depth(tree: &Tree<Node>) -> Result<(), Limit> {
    let mut depth = 0;
    for edge in tree.root().traverse() {
        match edge {
            Edge::Open(node) if node.value().is_element() => depth += 1,
            Edge::Close(node) if node.value().is_element() => depth -= 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
    }
    Ok(())
}
