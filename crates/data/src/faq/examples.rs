//! The examples that one question gives.

use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};

use super::FaqSource;
use super::questions::{FaqPage, Question, asks, unlabelled};
use crate::subset::{fnv1a, mix};
use crate::text::{is_chinese_character, keywords};
use crate::{Node, NodeKind};

/// How much text of other sections surrounds an answer.
const CONTEXT_BYTES: usize = 3000;
/// How many other questions are tried, to find one that a document does not answer.
const DRAWS: u64 = 50;

/// What becomes of a document's headings. All are treated alike, or the odd one would mark the answer.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Headings {
    Kept,
    Reworded,
    Removed,
}

const HEADINGS: [Headings; 3] = [Headings::Kept, Headings::Reworded, Headings::Removed];

/// Returns the records of one split: three for each question, and one that has no answer.
pub(super) fn records(sources: &[&FaqSource], seed: u64) -> impl Iterator<Item = Value> {
    let mut all = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        all.extend(
            source
                .questions()
                .map(|(page, question)| (number, page, question)),
        );
    }
    (0..all.len()).flat_map(move |index| {
        let (source, page, question) = all[index];
        let key = fnv1a(&question.text) ^ mix(seed);
        let random = |stream: u64| (mix(key ^ mix(stream)) >> 33) as usize;
        let name = &sources[source].name;
        let record = |form: &str, text: &str, nodes: Vec<Value>, headings: Headings| {
            json!({
                "id": format!("{name}-{index}-{form}"), "question": text, "nodes": nodes,
                "source": name, "page": page.file, "headings": headings, "labelling": "automatic",
            })
        };

        let mut records = Vec::new();
        let window = window(page, question, random(0), CONTEXT_BYTES);
        for (headings, form) in HEADINGS.into_iter().zip(["kept", "reworded", "removed"]) {
            let nodes = labelled(page, window.clone(), &question.section, headings);
            records.push(record(form, &question.text, nodes, headings));
        }

        let headings = HEADINGS[random(1) % HEADINGS.len()];
        let is_chinese = |question: &Question| question.text.contains(is_chinese_character);
        let mut draws = (0..DRAWS).map(|draw| all[random(4 + draw) % all.len()]);
        let foreign = draws.find(|&(other_source, _, other)| {
            other_source != source && is_chinese(other) == is_chinese(question)
        });
        if let Some((.., other)) = foreign.filter(|_| random(2) % 2 == 0) {
            let nodes = labelled(page, window, &(0..0), headings);
            records.push(record("other-question", &other.text, nodes, headings));
        } else {
            // More context makes up for the answer, so that length does not give the label away.
            let budget = CONTEXT_BYTES + bytes(page, question.section.clone());
            let window = self::window(page, question, random(3), budget);
            let rest = window.filter(|index| !question.section.contains(index));
            let nodes = labelled(page, rest, &(0..0), headings);
            records.push(record("section-removed", &question.text, nodes, headings));
        }
        records
    })
}

fn bytes(page: &FaqPage, nodes: Range<usize>) -> usize {
    let nodes = nodes.flat_map(|index| page.document.get(index));
    nodes.map(|node| node.text.len()).sum()
}

/// Returns a question's section with about `budget` bytes around it. A random share of them comes
/// before the section, so that its position says nothing.
fn window(page: &FaqPage, question: &Question, random: usize, budget: usize) -> Range<usize> {
    let Range { mut start, mut end } = question.section;
    let size = |index: usize| bytes(page, index..index + 1);
    let mut used = 0;
    for (is_before, limit) in [(true, random % budget), (false, budget), (true, budget)] {
        while is_before && start > 0 && used < limit {
            start -= 1;
            used += size(start);
        }
        while !is_before && end < page.document.len() && used < limit {
            used += size(end);
            end += 1;
        }
    }
    start..end
}

fn labelled(
    page: &FaqPage,
    indices: impl Iterator<Item = usize>,
    answer: &Range<usize>,
    headings: Headings,
) -> Vec<Value> {
    let node = |index| {
        let Node { text, kind } = page.document.get(index)?;
        Some(match (kind, headings) {
            (NodeKind::Heading, Headings::Removed) => return None,
            (NodeKind::Heading, Headings::Reworded) => json!([reworded(text), 0, kind]),
            // A gap in the numbers would show where a section was removed.
            (NodeKind::Heading, Headings::Kept) => json!([unlabelled(text), 0, kind]),
            _ => json!([text, u8::from(answer.contains(&index)), kind]),
        })
    };
    indices.filter_map(node).collect()
}

/// Turns a question into a short title: the later half of its keywords, and at most four.
fn reworded(heading: &str) -> String {
    let heading = unlabelled(heading);
    if !asks(heading) {
        return heading.into();
    }
    let words = keywords(heading);
    let kept = words.len().div_ceil(2).min(4);
    let is_chinese = heading.contains(is_chinese_character);
    words[words.len() - kept..].join(if is_chinese { "" } else { " " })
}
