//! How a browser shows each element, without the page's style sheets.

use scraper::node::Element;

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
    Break,
}

pub(super) fn layout(element: &Element) -> Layout {
    let by_name = match element.name() {
        // Pages hide these until a script has run.
        "html" | "body" => return Layout::Block,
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
    };
    let style = element.attr("style").unwrap_or("").to_ascii_lowercase();
    let hidden = element.attr("hidden");
    if hidden.is_some_and(|value| !value.eq_ignore_ascii_case("until-found"))
        || matches!(property(&style, "visibility"), Some("hidden" | "collapse"))
    {
        return Layout::None;
    }
    match (by_name, property(&style, "display")) {
        (_, Some("none")) => Layout::None,
        (Layout::Inline, Some("block" | "flex" | "grid")) => Layout::Block,
        (Layout::Block, Some("inline")) => Layout::Inline,
        _ if by_name != Layout::None && has_role(element, &["heading"]) => Layout::Heading,
        _ => by_name,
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
