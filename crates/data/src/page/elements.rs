//! How a browser shows each element, without the page's style sheets.
//!
//! Scripts, styles, templates, `noscript`, frames, SVG, media, `select`, `textarea`, ruby readings and
//! one-pixel images are not text. An element is hidden by `hidden`, by being a closed `dialog`, or by
//! `display: none` or `visibility: hidden` in its `style` attribute. It is struck out by `del`, `s`,
//! `strike` or `line-through`.

use ego_tree::NodeRef;
use scraper::{Node, node::Element};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// Hidden, or not text.
    None,
    Inline,
    Block,
    Heading,
    ListItem,
    Preformatted,
    Row,
    Cell,
    Image,
    /// A formula in a line of text: MathML, MathJax's TeX, or an image with TeX as its `alt`.
    Formula,
    Break,
}

pub(super) fn layout(element: &Element) -> Layout {
    if is_hidden(element) {
        return Layout::None;
    }
    let style = element.attr("style").unwrap_or("").to_ascii_lowercase();
    match (default_layout(element), property(&style, "display")) {
        (layout, _) if matches!(element.name(), "html" | "body") => layout,
        (Layout::Inline, Some("block" | "flex" | "grid")) => Layout::Block,
        (Layout::Block, Some("inline")) => Layout::Inline,
        (layout, _) if layout != Layout::None && has_role(element, &["heading"]) => Layout::Heading,
        (layout, _) => layout,
    }
}

/// Returns whether an element is hidden or struck out.
pub(super) fn is_hidden(element: &Element) -> bool {
    // Pages hide these until a script has run.
    if matches!(element.name(), "html" | "body") {
        return false;
    }
    let style = element.attr("style").unwrap_or("").to_ascii_lowercase();
    let is_struck = |name| is_any(property(&style, name), &["line-through"]);
    let hidden = element.attr("hidden");
    hidden.is_some_and(|value| !value.eq_ignore_ascii_case("until-found"))
        || matches!(property(&style, "visibility"), Some("hidden" | "collapse"))
        || property(&style, "display") == Some("none")
        || matches!(element.name(), "del" | "s" | "strike")
        || is_struck("text-decoration")
        || is_struck("text-decoration-line")
}

/// Counts the bytes of prose in a hidden element. Menus are often hidden, so links do not count.
pub(super) fn hidden_bytes(node: NodeRef<'_, Node>) -> usize {
    match node.value() {
        Node::Text(text) => text_bytes(text),
        Node::Element(element)
            if !matches!(element.name(), "a" | "nav")
                && !matches!(default_layout(element), Layout::None | Layout::Formula) =>
        {
            node.children().map(hidden_bytes).sum()
        }
        _ => 0,
    }
}

/// Counts the bytes of a text without its white space.
pub(super) fn text_bytes(text: &str) -> usize {
    text.split_whitespace().map(str::len).sum()
}

fn default_layout(element: &Element) -> Layout {
    let is_tex = |kind: &str| kind.starts_with("math/tex");
    match element.name() {
        "html" | "body" => Layout::Block,
        "math" => Layout::Formula,
        "script" if element.attr("type").is_some_and(is_tex) => Layout::Formula,
        "img" if is_formula_image(element) => Layout::Formula,
        "head" | "title" | "script" | "style" | "template" | "noscript" | "noframes"
        | "noembed" | "iframe" | "object" | "video" | "audio" | "canvas" | "svg" | "select"
        | "datalist" | "textarea" | "rt" | "rp" | "annotation" | "annotation-xml" => Layout::None,
        "dialog" if element.attr("open").is_none() => Layout::None,
        "img" if is_spacer(element) => Layout::None,
        "img" => Layout::Image,
        "br" | "hr" => Layout::Break,
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Layout::Heading,
        "li" | "dt" | "dd" => Layout::ListItem,
        "pre" | "listing" | "xmp" | "plaintext" => Layout::Preformatted,
        "tr" => Layout::Row,
        "td" | "th" => Layout::Cell,
        "address" | "article" | "aside" | "blockquote" | "caption" | "center" | "details"
        | "dialog" | "dir" | "div" | "dl" | "fieldset" | "figcaption" | "figure" | "footer"
        | "form" | "header" | "hgroup" | "legend" | "main" | "menu" | "nav" | "ol" | "p"
        | "search" | "section" | "summary" | "table" | "tbody" | "tfoot" | "thead" | "ul" => {
            Layout::Block
        }
        _ => Layout::Inline,
    }
}

/// Returns whether it is a box in its line, and so parts the words beside it.
pub(super) fn is_box(element: &Element) -> bool {
    matches!(
        element.name(),
        "img" | "svg" | "button" | "input" | "select" | "textarea" | "label"
    )
}

pub(super) fn has_role(element: &Element, roles: &[&str]) -> bool {
    is_any(element.attr("role"), roles)
}

/// Returns whether an attribute's value has one of `names` as a whole word.
pub(super) fn is_any(value: Option<&str>, names: &[&str]) -> bool {
    let mut words = value.unwrap_or("").split_ascii_whitespace();
    words.any(|word| names.iter().any(|name| name.eq_ignore_ascii_case(word)))
}

fn is_formula_image(image: &Element) -> bool {
    let mut words = image.attr("class").unwrap_or("").split([' ', '-', '_']);
    words.any(|word| matches!(word, "math" | "tex" | "latex" | "equation" | "formula"))
        && image
            .attr("alt")
            .is_some_and(|text| !text.trim().is_empty())
}

/// Recognises spacer images and tracking pixels.
fn is_spacer(image: &Element) -> bool {
    let is_tiny = |side| matches!(image.attr(side), Some("0" | "1"));
    (is_tiny("width") || is_tiny("height")) && image.attr("alt").is_none_or(str::is_empty)
}

fn property<'a>(style: &'a str, name: &str) -> Option<&'a str> {
    let mut declarations = style.rsplit(';').filter_map(|it| it.split_once(':'));
    let (_, value) = declarations.find(|(own, _)| own.trim() == name)?;
    value.split('!').next().map(str::trim)
}
