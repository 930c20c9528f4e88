//! The headings of a page that ask something, and the sections that answer them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{keywords, terms};
use crate::{Document, Node, NodeKind, Page};

/// A longer section is a chapter on a topic, most of which does not answer its heading.
const MAX_ANSWER_BYTES: usize = 2500;
/// A shorter answer is usually a bare pointer to somewhere else.
const MIN_ANSWER_BYTES: usize = 40;
/// With less other text on the page, choosing every node would be nearly right.
const MIN_CONTEXT_BYTES: usize = 200;
const QUESTION_WORDS: Range<usize> = 3..50;
/// Numbers such as `9.1.`, `(3)`, `A.2` and `Chapter 4.`, and the label `Q:`.
const LABEL: &str = r"^(?:Q[:.：]\s*|(?:Chapter\s+|[A-Z]\.)?\(?[0-9]+(?:\.[0-9]+)*[.):]+\s+|[0-9]+(?:\.[0-9]+)+\s+|第\s*[0-9]+\s*章\s*)";
const HOW_TO: &str = r"^(?i:how (?:to|do|does|can) )|^(?:如何|怎样|怎么)";
/// Headings that guide the reader, or that mean nothing without the text before them.
const NOT_SELF_CONTAINED: &str = r"(?i)^(?:(?:so|but|and|ok|okay|then)\b|what about|what(?:.s| is| comes| to read)? (?:next|new|now)|where (?:to|do i) go|(?:need|want|still) )|\b(?:this|these|it|that)(?: works?| means?| happens?| useful)?\?$|\bthis (?:document|guide|page|section|chapter|faq|tutorial)";
/// Sections that only send the reader elsewhere.
const POINTER: &str =
    r"^(?i:(?:please )?(?:see|refer to|read|check out) )|^(?:请)?(?:参见|参阅|参考)";

static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [LABEL, HOW_TO, NOT_SELF_CONTAINED, POINTER]
        .map(|pattern| Regex::new(pattern).expect("the patterns are fixed"))
});

/// A page that has questions, without their copies in its table of contents.
#[derive(Debug, Clone)]
pub(super) struct FaqPage {
    pub(super) file: String,
    pub(super) document: Document,
    pub(super) questions: Vec<Question>,
}

#[derive(Debug, Clone)]
pub(super) struct Question {
    pub(super) text: String,
    /// Its heading, and the nodes of its section with any subsections.
    pub(super) section: Range<usize>,
}

impl FaqPage {
    /// Leaves out a question whose answer is in `seen_answers`, as on a manual's single-page copy.
    pub(super) fn new(file: &str, page: &Page, seen_answers: &mut HashSet<String>) -> Option<Self> {
        let all = page.document().nodes().enumerate();
        let headings = all.clone().filter(|(_, it)| it.kind == NodeKind::Heading);
        let titles = HashSet::<_>::from_iter(headings.map(|(_, node)| unlabelled(node.text)));
        let is_contents_entry = |node: &Node| {
            node.kind != NodeKind::Heading
                && asks(node.text)
                && titles.contains(unlabelled(node.text))
        };
        let (levels, nodes): (Vec<u8>, Vec<Node>) = all
            .filter(|(_, node)| !node.text.is_empty() && !is_contents_entry(node))
            .map(|(index, node)| (page.heading_level(index).unwrap_or(u8::MAX), node))
            .unzip();

        let is_heading = |index: &usize| nodes[*index].kind == NodeKind::Heading;
        let page_bytes = body_bytes(&nodes);
        let mut questions = Vec::new();
        for start in (0..nodes.len()).filter(is_heading) {
            let text = unlabelled(nodes[start].text);
            if !asks(text) || !is_self_contained(text) {
                continue;
            }
            let mut later_headings = (start + 1..nodes.len()).filter(is_heading);
            let end = later_headings.find(|&index| levels[index] <= levels[start]);
            let section = start..end.unwrap_or(nodes.len());
            if let Some(answer) = answer_text(&nodes[start + 1..section.end])
                && page_bytes >= answer.len() + MIN_CONTEXT_BYTES
                && seen_answers.insert(answer)
            {
                let text = text.into();
                questions.push(Question { text, section });
            }
        }
        (!questions.is_empty()).then(|| Self {
            file: file.into(),
            document: Document::new(nodes),
            questions,
        })
    }
}

/// Returns the heading without its number.
pub(super) fn unlabelled(heading: &str) -> &str {
    let [label, ..] = &*PATTERNS;
    &heading[label.find(heading).map_or(0, |found| found.end())..]
}

pub(super) fn asks(heading: &str) -> bool {
    let [_, how_to, ..] = &*PATTERNS;
    heading.ends_with(['?', '？']) || how_to.is_match(unlabelled(heading))
}

fn is_self_contained(question: &str) -> bool {
    let [_, _, needs_context, _] = &*PATTERNS;
    let keywords = keywords(question).len();
    // In a long question, a pronoun usually stands for something that the question names.
    let is_vague = keywords < 4 && needs_context.is_match(question);
    QUESTION_WORDS.contains(&terms(question).len()) && keywords > 0 && !is_vague
}

/// Returns the text of a section's body, if it makes a good answer.
fn answer_text(body: &[Node]) -> Option<String> {
    let [.., pointer] = &*PATTERNS;
    let (headings, nodes): (Vec<&Node>, Vec<&Node>) =
        body.iter().partition(|node| node.kind == NodeKind::Heading);
    let is_good = (MIN_ANSWER_BYTES..=MAX_ANSWER_BYTES).contains(&body_bytes(body))
        && !headings.iter().any(|heading| asks(heading.text))
        && !(nodes.len() == 1 && pointer.is_match(nodes[0].text));
    is_good.then(|| nodes.iter().map(|node| node.text).collect())
}

fn body_bytes(nodes: &[Node]) -> usize {
    let body = nodes.iter().filter(|node| node.kind != NodeKind::Heading);
    body.map(|node| node.text.len()).sum()
}
