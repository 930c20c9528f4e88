//! The nodes of a select example in JSON lines: ours, those that `segment` prints, and ComQA's.
//!
//! A label that is absent, null or -1 is no label. In ComQA's lines, which have a `url`, a node that is
//! only an `<img>` tag becomes an image with its `alt` text, and one that is only `<br>` or `<hr>` a
//! break.

use serde::Deserialize;
use serde_json::{Value, json};

use super::input::Cause;
use super::values::{Record, describe, node_indices, number, take_text, text_or_number};
use crate::page::MOSTLY_HIDDEN;
use crate::{Document, Node, NodeKind, Page, SelectExample};

/// A node as its file gives it.
struct GivenNode {
    text: String,
    label: Option<bool>,
    kind: Option<NodeKind>,
}

pub(super) fn write(example: &SelectExample) -> String {
    let mut labels = example.selected.as_ref().map(|selected| {
        let mut labels = vec![0; example.document.len()];
        for &index in selected {
            if let Some(label) = labels.get_mut(index) {
                *label = 1;
            }
        }
        labels.into_iter()
    });
    let nodes = example.document.nodes().map(|Node { text, kind }| {
        match (labels.as_mut().and_then(Iterator::next), kind) {
            (Some(label), NodeKind::Sentence) => json!([text, label]),
            (Some(label), kind) => json!([text, label, kind]),
            (None, NodeKind::Sentence) => json!(text),
            (None, kind) => json!({"text": text, "kind": kind}),
        }
    });
    let nodes: Value = nodes.collect();
    let mut record = json!({"id": example.id, "question": example.question, "nodes": nodes});
    // With no node to carry a label, only this tells "no answer" from "unlabelled".
    if example.document.is_empty() && example.selected.is_some() {
        record["selected"] = json!([]);
    }
    record.to_string()
}

pub(super) fn parse(mut record: Record, id: String, nodes: Value) -> Result<SelectExample, Cause> {
    let question = take_text(&mut record, "question")?;
    let nodes = match nodes {
        Value::Array(nodes) => nodes,
        other => return Err(format!("`nodes` must be a list, not {}", describe(&other))),
    };
    let parse = |(index, node)| parse_node(node).map_err(|cause| format!("node {index}: {cause}"));
    let nodes = nodes.into_iter().enumerate().map(parse);
    let nodes = nodes.collect::<Result<Vec<_>, _>>()?;

    let listed = record.get("selected");
    let listed = listed.map(|list| node_indices(list, "selected", nodes.len()));
    let selected = match (labelled_indices(&nodes)?, listed.transpose()?) {
        (Some(labelled), Some(listed)) if labelled != listed => {
            return Err("`selected` and the labels of the nodes disagree".into());
        }
        (labelled, listed) => labelled.or(listed),
    };
    // Only ComQA's lines, which have a `url`, may hold pieces of HTML.
    let is_from_page = record.contains_key("url");
    let document = Document::new(nodes.iter().map(|node| match node.kind {
        None if is_from_page => lone_tag(&node.text).unwrap_or(node.text.as_str().into()),
        kind => Node::new(&node.text, kind.unwrap_or_default()),
    }));
    Ok(SelectExample::new(id, document, question, selected))
}

/// Reads a record that has a page's source in place of nodes.
pub(super) fn parse_page(
    mut record: Record,
    id: String,
    warnings: &mut Vec<Cause>,
) -> Result<SelectExample, Cause> {
    let question = take_text(&mut record, "question")?;
    let html = take_text(&mut record, "html")?;
    let page = Page::from_html(&html).map_err(|error| error.to_string())?;
    if page.is_mostly_hidden() {
        warnings.push(MOSTLY_HIDDEN.into());
    }
    let mut example = SelectExample::on_page(id, page, question);
    if let Some(listed) = record.get("selected") {
        let mut selected = node_indices(listed, "selected", example.document.len())?;
        selected.sort_unstable();
        selected.dedup();
        example.selected = Some(selected);
    }
    Ok(example)
}

fn parse_node(node: Value) -> Result<GivenNode, Cause> {
    let [text, label, kind] = match node {
        Value::String(_) => [node, Value::Null, Value::Null],
        Value::Array(items) if (1..=3).contains(&items.len()) => {
            let mut items = items.into_iter();
            [(); 3].map(|()| items.next().unwrap_or_default())
        }
        Value::Array(items) => {
            let count = items.len();
            return Err(format!("expected [text, label, kind], found {count} items"));
        }
        Value::Object(mut fields) => {
            ["text", "label", "kind"].map(|key| fields.remove(key).unwrap_or_default())
        }
        other => {
            let found = describe(&other);
            return Err(format!("expected text, a list or an object, found {found}"));
        }
    };
    if text.is_null() {
        return Err("its `text` is missing".into());
    }
    Ok(GivenNode {
        text: text_or_number(text, "its `text`")?,
        label: parse_label(&label)?,
        kind: parse_kind(&kind)?,
    })
}

fn parse_label(label: &Value) -> Result<Option<bool>, Cause> {
    match (label, number(label)) {
        (Value::Null, _) | (_, Some(-1.0)) => Ok(None),
        (&Value::Bool(is_selected), _) => Ok(Some(is_selected)),
        (_, Some(number @ (0.0 | 1.0))) => Ok(Some(number == 1.0)),
        _ => Err(format!("its label must be 0 or 1, not {}", describe(label))),
    }
}

fn parse_kind(kind: &Value) -> Result<Option<NodeKind>, Cause> {
    Option::deserialize(kind).map_err(|_| {
        format!(
            "its kind must be sentence, heading, list-item, table-row, code, image or break, not {}",
            describe(kind)
        )
    })
}

/// Marking only the answer's nodes is enough, but a gap among 0s is a label that was forgotten.
fn labelled_indices(nodes: &[GivenNode]) -> Result<Option<Vec<usize>>, Cause> {
    let first_with = |label| nodes.iter().position(|node| node.label == label);
    if let (Some(bare), Some(zero)) = (first_with(None), first_with(Some(false))) {
        return Err(format!(
            "node {bare} has no label, but node {zero} is labelled 0"
        ));
    }
    let indices = (0..nodes.len()).filter(|&index| nodes[index].label == Some(true));
    let is_labelled = nodes.iter().any(|node| node.label.is_some());
    Ok(is_labelled.then(|| indices.collect()))
}

/// The image or the break that `text` is, if it is one such tag and nothing else.
fn lone_tag(text: &str) -> Option<Node<'_>> {
    let tag = text.trim().strip_prefix('<')?.strip_suffix('>')?;
    if tag.contains(['<', '>']) {
        return None;
    }
    let mut words = tag.split(|character: char| character == '/' || character.is_whitespace());
    let name = words.find(|word| !word.is_empty())?;
    match name.to_ascii_lowercase().as_str() {
        "img" => Some(Node::new(alt_of(tag).unwrap_or_default(), NodeKind::Image)),
        "br" | "hr" => Some(Node::new("", NodeKind::Break)),
        _ => None,
    }
}

fn alt_of(tag: &str) -> Option<&str> {
    let (_, value) = tag.split_once(" alt=")?;
    let quote = value.chars().next().filter(|&mark| "\"'".contains(mark))?;
    Some(value[1..].split_once(quote)?.0)
}
