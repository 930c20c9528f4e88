//! Lookalike: the node of another document that best matches the question.
//!
//! The best safe node by BM25 is added, with its kind. The choice depends on the whole set, but not on
//! its order or the seed. A node is unsafe if it has a keyword of the gold nodes that the question
//! lacks, has every keyword of the question, or nearly copies a node of the document. It is also unsafe
//! if its own document is much like this one, or is asked a question with the same keywords.

use std::collections::{HashMap, HashSet};

use cvcqa_data::{Document, Example, Node, SelectExample};
use rayon::prelude::*;

use super::index::InvertedIndex;
use crate::SkipReason;
use crate::lexical::bag_of_words::MAX_ADDED_BYTES;
use crate::lexical::check_language;
use crate::lexical::keywords::Keywords;
use crate::passage_group::PassageGroup;

/// This many matches are tried for one example. Later ones hardly resemble its question.
const MAX_TRIED: usize = 32;
/// A node with fewer keywords says too little to mislead a model or to count as a copy.
const MIN_KEYWORDS: usize = 3;

/// The distinct documents of a data set, and their nodes that can serve as distractors.
pub(super) struct DistractorPool<'a> {
    sources: Vec<Source<'a>>,
    source_by_text: HashMap<&'a str, usize>,
    distractors: Vec<Distractor<'a>>,
    index: InvertedIndex,
}

/// One document, with the keywords of its nodes, of its whole text and of its questions.
struct Source<'a> {
    document: &'a Document,
    nodes: Vec<Keywords>,
    whole: Keywords,
    questions: HashSet<Keywords>,
}

/// A node that can be added to another document, with its position in its own.
struct Distractor<'a> {
    node: Node<'a>,
    source: usize,
    place: usize,
}

impl<'a> DistractorPool<'a> {
    pub(super) fn new(examples: &'a [Example]) -> Self {
        let mut groups = PassageGroup::all(examples, Example::as_select);
        // Sorting makes the result independent of the order of the examples.
        groups.sort_by_key(|group| group.passage);
        let sources: Vec<_> = groups.par_iter().map(Source::new).collect();

        let (mut distractors, mut seen) = (Vec::new(), HashSet::new());
        for (source, other) in sources.iter().enumerate() {
            for (place, node) in other.document.nodes().enumerate() {
                if node.text.len() <= MAX_ADDED_BYTES
                    && other.nodes[place].len() >= MIN_KEYWORDS
                    && seen.insert(node.text)
                {
                    distractors.push(Distractor {
                        node,
                        source,
                        place,
                    });
                }
            }
        }
        let texts: Vec<_> = distractors
            .iter()
            .map(|distractor| distractor.keywords(&sources))
            .collect();
        Self {
            index: InvertedIndex::new(&texts),
            source_by_text: groups.iter().map(|group| group.passage).zip(0..).collect(),
            sources,
            distractors,
        }
    }

    /// Returns the best match that is unlikely to answer `example`, which must be in the data set.
    pub(super) fn choose(
        &self,
        example: &SelectExample,
        gold: &[&str],
    ) -> Result<Node<'a>, SkipReason> {
        check_language(&example.question, example.document.text())?;
        let own_place = self.source_by_text[example.document.text()];
        let own = &self.sources[own_place];
        let question = Keywords::new(&example.question);
        let answer: Keywords = (Keywords::new(&gold.join("\n")).iter())
            .filter(|&keyword| !question.contains(keyword))
            .collect();
        let is_safe = |distractor: &&Distractor| {
            let (other, node) = (
                &self.sources[distractor.source],
                distractor.keywords(&self.sources),
            );
            node.shared(&answer) == 0
                && node.shared(&question) < question.len()
                && !other.questions.contains(&question)
                && !other.is_much_like(own)
                && !own.nodes.iter().any(|own| is_near_copy(node, own))
        };

        let text_at = |place: usize| self.distractors[place].keywords(&self.sources);
        let mut matches = (self.index.search(&question, text_at).into_iter())
            .map(|place| &self.distractors[place])
            .filter(|distractor| distractor.source != own_place)
            .take(MAX_TRIED)
            .peekable();
        matches.peek().ok_or(SkipReason::NoLookalike)?;
        let distractor = matches.find(is_safe).ok_or(SkipReason::NoSafeLookalike)?;
        Ok(distractor.node)
    }
}

impl<'a> Source<'a> {
    fn new(group: &PassageGroup<'a, SelectExample>) -> Self {
        let document = &group.examples[0].document;
        let nodes: Vec<_> = (document.nodes())
            .map(|node| Keywords::new(node.text))
            .collect();
        Self {
            document,
            whole: nodes.iter().flat_map(Keywords::iter).collect(),
            nodes,
            questions: (group.examples.iter())
                .map(|example| Keywords::new(&example.question))
                .collect(),
        }
    }

    /// Returns whether one may be a version or a part of the other: it has over half of its keywords.
    fn is_much_like(&self, other: &Self) -> bool {
        2 * self.whole.shared(&other.whole) > self.whole.len().min(other.whole.len())
    }
}

impl Distractor<'_> {
    fn keywords<'s>(&self, sources: &'s [Source]) -> &'s Keywords {
        &sources[self.source].nodes[self.place]
    }
}

/// Returns whether one has three quarters of the other's keywords.
fn is_near_copy(left: &Keywords, right: &Keywords) -> bool {
    let fewer = left.len().min(right.len());
    fewer >= MIN_KEYWORDS && 4 * left.shared(right) >= 3 * fewer
}
