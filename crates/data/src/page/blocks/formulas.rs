//! Formulas, superscripts and subscripts as linear text, such as `10^3` and `1/2`.
//!
//! MathML becomes text such as `x_i`, `(a+1)/2` or `√(n!)`. MathJax's `script`, and an `img` with a
//! class such as `math` or `latex`, give their TeX. A `sup` or `sub` after a digit gets a sign, as in
//! `2^(n+1)` and `101_2`, and so does a `sub` of letters, as in `x_max`.

use ego_tree::NodeRef;
use scraper::{Node, node::Element};

use crate::page::elements::{Layout, layout};

/// These are raised after a number without being its exponent, as in `4th`, `2e` and `1o`.
const SUFFIXES: &str = "st nd rd th e er re ère ème o a º ª TM";
/// A superscript or subscript with more elements and texts than this is read as ordinary text.
const MAX_SCRIPT_NODES: usize = 16;

/// Returns the text of an element whose layout is [`Layout::Formula`].
pub(super) fn formula(node: NodeRef<'_, Node>, element: &Element) -> String {
    if element.name() != "img" {
        return linear(node);
    }
    // Wikipedia wraps every formula in this.
    let source = element.attr("alt").unwrap_or("");
    let unwrapped = ["{\\displaystyle ", "{\\textstyle "]
        .iter()
        .find_map(|style| source.strip_prefix(style)?.strip_suffix('}'));
    unwrapped.unwrap_or(source).to_owned()
}

/// Returns the text of a `sup` or `sub` element, if it needs a sign to keep it apart from the
/// character `before` it. Units and chemical formulas, such as `m2` and `H2O`, need none.
pub(super) fn script(node: NodeRef<'_, Node>, before: char) -> Option<String> {
    let is_raised = name(node) == "sup";
    if (!is_raised && name(node) != "sub") || node.descendants().nth(MAX_SCRIPT_NODES).is_some() {
        return None;
    }
    let mut text = String::new();
    for inner in node.descendants() {
        match inner.value() {
            Node::Text(part) => text.push_str(part),
            Node::Element(element) if layout(element) != Layout::Inline => return None,
            _ => {}
        }
    }
    let follows_digit = before.is_ascii_digit();
    let is_term = text.starts_with(|first: char| first.is_alphanumeric() || "+-−".contains(first));
    let is_suffix = SUFFIXES.split(' ').any(|suffix| suffix == text.trim());
    let mark = if is_raised && follows_digit && is_numerator(node) {
        return Some(format!(" {text}"));
    } else if is_raised {
        (follows_digit && is_term && !is_suffix).then_some('^')?
    } else {
        let is_index = before.is_alphabetic() && text.starts_with(char::is_alphabetic);
        (follows_digit && is_term || is_index).then_some('_')?
    };
    let (term, space) = text.split_at(text.trim_end().len());
    Some(attached(mark, term) + space)
}

/// Recognises the `1` of `<sup>1</sup>/<sub>2</sub>`.
fn is_numerator(node: NodeRef<'_, Node>) -> bool {
    let mut following = node
        .next_siblings()
        .filter(|next| !next.value().is_comment());
    let slash = following.next().and_then(|next| next.value().as_text());
    slash.is_some_and(|slash| matches!(slash.trim(), "/" | "⁄" | "∕"))
        && following.next().is_some_and(|next| name(next) == "sub")
}

/// Converts MathML to text. The parser's limit on nesting bounds the recursion.
fn linear(node: NodeRef<'_, Node>) -> String {
    let element = match node.value() {
        Node::Element(element) if layout(element) != Layout::None => element,
        Node::Text(text) => {
            return text
                .trim()
                .replace(|it| matches!(it, '\u{2061}'..='\u{2064}'), "");
        }
        _ => return String::new(),
    };
    let is_operand = |child: &NodeRef<'_, Node>| match child.value() {
        Node::Text(text) => !text.trim().is_empty(),
        other => other.is_element(),
    };
    let parts: Vec<String> = node.children().filter(is_operand).map(linear).collect();
    match (element.name(), &parts[..]) {
        ("msup" | "mover", [base, above]) => grouped(base) + &attached('^', above),
        ("msub" | "munder", [base, below]) => grouped(base) + &attached('_', below),
        ("msubsup" | "munderover", [base, below, above]) => {
            grouped(base) + &attached('_', below) + &attached('^', above)
        }
        ("mfrac", [above, below]) => format!("{}/{}", grouped(above), grouped(below)),
        ("mroot", [base, degree]) => format!("{}^(1/{})", grouped(base), grouped(degree)),
        ("msqrt", _) => format!("√{}", grouped(&in_a_row(&parts))),
        ("mfenced", _) => {
            let open = element.attr("open").unwrap_or("(");
            let close = element.attr("close").unwrap_or(")");
            format!("{open}{}{close}", parts.join(", "))
        }
        ("mtr", _) => parts.join(", "),
        ("mtable", _) => parts.join("; "),
        ("mphantom" | "mspace", _) => " ".to_owned(),
        _ => in_a_row(&parts),
    }
}

/// Joins terms, with a space where they would otherwise run together, as in `1 1/2` and `sin x`.
fn in_a_row(parts: &[String]) -> String {
    let mut row = String::new();
    let mut is_factor = true;
    for part in parts.iter().filter(|part| !part.is_empty()) {
        let touches =
            row.ends_with(char::is_alphanumeric) && part.starts_with(char::is_alphanumeric);
        let is_word = part
            .chars()
            .take_while(|it| it.is_alphabetic())
            .nth(1)
            .is_some();
        if touches && (!is_factor || is_word || part.starts_with(char::is_numeric)) {
            row.push(' ');
        }
        row.push_str(part);
        is_factor = is_number(part) || part.chars().nth(1).is_none();
    }
    row
}

/// Writes a script after its mark. Primes and accents need no mark.
fn attached(mark: char, script: &str) -> String {
    if script.contains(|it: char| it.is_alphanumeric() || it == '∞') {
        format!("{mark}{}", grouped(script))
    } else {
        script.to_owned()
    }
}

/// Puts brackets around anything but a number, a name, a symbol or a bracketed term.
fn grouped(term: &str) -> String {
    let unsigned = term.trim_start_matches(['+', '-', '−']);
    let is_bracketed = term.starts_with('(') && term.find(')') == Some(term.len() - 1);
    let is_name = unsigned.chars().all(char::is_alphabetic) || term.chars().nth(1).is_none();
    if is_bracketed || is_name || is_number(unsigned) {
        term.to_owned()
    } else {
        format!("({term})")
    }
}

fn is_number(term: &str) -> bool {
    term.chars()
        .all(|it| it.is_ascii_digit() || matches!(it, '.' | ','))
}

fn name(node: NodeRef<'_, Node>) -> &str {
    node.value().as_element().map_or("", Element::name)
}
