//! The first stage over many pages: BM25 chooses the few passages that a model will read.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Page;
use crate::NodeKind;
use crate::text::{keywords, terms, word_score, word_weight};

/// A passage ends with the node that takes it past this length.
const PASSAGE_BYTES: usize = 800;
/// How much of a passage's text a reranker reads. Reading all of it ranks no better.
const OPENING_BYTES: usize = 400;
/// A word of at least this many letters also matches the longer words that begin with it.
const PREFIX_LETTERS: usize = 4;
const ENDINGS: [&str; 3] = ["ing", "ed", "s"];

/// The passages of some pages. They are searched for the question's few words, which is far
/// quicker than dividing all their text into words.
#[derive(Debug, Clone)]
pub(super) struct Passages {
    nodes: Vec<Range<usize>>,
    /// The passages in lower case, one after another. Each begins with its section's heading.
    text: String,
    /// Where each passage ends in `text`.
    ends: Vec<usize>,
}

impl Passages {
    pub(super) fn new(page: &Page) -> Self {
        let mut nodes: Vec<Range<usize>> = Vec::new();
        let mut body_bytes = 0;
        for (index, node) in page.document.nodes().enumerate() {
            let is_heading = node.kind == NodeKind::Heading;
            let is_ended = body_bytes > PASSAGE_BYTES || (is_heading && body_bytes > 0);
            match nodes.last_mut() {
                Some(last) if !is_ended && page.file(last.start) == page.file(index) => {
                    last.end = index + 1;
                }
                _ => {
                    nodes.push(index..index + 1);
                    body_bytes = 0;
                }
            }
            body_bytes += if is_heading { 0 } else { node.text.len() };
        }

        let mut text = String::new();
        let mut ends = Vec::new();
        for passage in &nodes {
            let heading = page.heading(passage.start).unwrap_or_default();
            let own = passage.clone().flat_map(|index| page.document.get(index));
            for line in [heading].into_iter().chain(own.map(|node| node.text)) {
                text.push_str(&line.to_lowercase());
                text.push('\n');
            }
            ends.push(text.len());
        }
        Self { nodes, text, ends }
    }

    /// Returns the nodes of the best `count` passages, in reading order. Earlier ones win ties.
    pub(super) fn best(&self, question: &str, count: usize) -> Vec<Range<usize>> {
        let scores = self.scores(question);
        let mut order = Vec::from_iter(0..scores.len());
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        order.truncate(count);
        order.sort_unstable();
        Vec::from_iter(order.into_iter().map(|index| self.nodes[index].clone()))
    }

    fn scores(&self, question: &str) -> Vec<f64> {
        let mut words = keywords(question);
        if words.is_empty() {
            words = terms(question);
        }
        let total = self.ends.len() as f64;
        let mean_length = self.text.len() as f64 / total;
        let mut scores = vec![0.0; self.ends.len()];
        for word in BTreeSet::from_iter(words.iter().map(|word| stem(word))) {
            let passage_at = |byte| self.ends.partition_point(|&end| end <= byte);
            let found = Vec::from_iter(self.occurrences(word).map(passage_at));
            let by_passage = || found.chunk_by(|left, right| left == right);
            let weight = word_weight(by_passage().count() as f64, total);
            for repeats in by_passage() {
                let index = repeats[0];
                let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
                let length = (self.ends[index] - start) as f64;
                scores[index] += word_score(weight, repeats.len() as f64, length, mean_length);
            }
        }
        scores
    }

    fn occurrences(&self, word: &str) -> impl Iterator<Item = usize> {
        // Scripts without spaces have no word boundaries to respect.
        let is_spelling = |it: char| it.is_alphanumeric() && it < '\u{800}';
        let cuts_word = move |at: usize| {
            self.text[..at].ends_with(is_spelling) && self.text[at..].starts_with(is_spelling)
        };
        let is_prefix = word.chars().count() >= PREFIX_LETTERS;
        let starts = self.text.match_indices(word).map(|(start, _)| start);
        starts.filter(move |&at| !cuts_word(at) && (is_prefix || !cuts_word(at + word.len())))
    }
}

/// Returns a passage's heading and the beginning of its text.
pub(super) fn opening(page: &Page, nodes: &Range<usize>) -> String {
    let heading = page.heading(nodes.end - 1).unwrap_or_default();
    let own = nodes.clone().flat_map(|index| page.document.get(index));
    let texts = own.filter(|node| node.kind != NodeKind::Heading);
    let text = Vec::from_iter(texts.map(|node| node.text)).join(" ");
    let [heading, text] = [heading, &text].map(|it| &it[..it.floor_char_boundary(OPENING_BYTES)]);
    format!("{heading} {text}")
}

/// Removes an English ending, so that `boiled` finds `boiling`.
fn stem(word: &str) -> &str {
    let mut stems = ENDINGS.iter().flat_map(|ending| word.strip_suffix(ending));
    stems
        .find(|stem| stem.chars().count() >= PREFIX_LETTERS)
        .unwrap_or(word)
}
