//! Node selection: a sequence for each window of the document, and a row for each node or word.

pub(super) mod cutoff;
pub(super) mod encoding;
pub(super) mod tags;

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::text::terms;
use cvcqa_data::{Answer, Example};
use cvcqa_metrics::{SelectionScore, bleu4};

use super::encoding::Encoded;
use super::pair::Merge;
use super::preprocessor::Preprocessor;
use super::question::mute_question;
use super::scoring::{Metric, Score, Scorer};
use super::{TaskRules, position_by_thirds};
use crate::Error;
use crate::config::View;

pub(super) struct SelectTask;

impl TaskRules for SelectTask {
    fn invalid_example(&self, example: &Example) -> Option<&'static str> {
        let page = example.as_select()?;
        let is_outside = page.selected.iter().flatten().max() >= Some(&page.document.len());
        is_outside.then_some("its answer has a node that its document does not")
    }

    fn invalid_answer(&self, example: &Example, answer: &Answer) -> Option<String> {
        let count = example.as_select()?.document.len();
        match answer {
            Answer::Nodes(nodes) if nodes.iter().any(|&node| node >= count) => Some(format!(
                "a node is out of range: the {count} are counted from 0"
            )),
            Answer::Nodes(_) | Answer::None => None,
            _ => Some("nodes are given as a list of indices, under \"selected\"".into()),
        }
    }

    fn encode(
        &self,
        preprocessor: &Preprocessor,
        examples: &[&Example],
        with_parts: bool,
    ) -> Result<Vec<Encoded>, Error> {
        let examples = examples.iter().flat_map(|example| example.as_select());
        encoding::encode_all(preprocessor, examples.collect(), with_parts)
    }

    fn scorer(&self, _: &[Example], _: Merge) -> Arc<dyn Scorer> {
        Arc::new(Self)
    }

    fn gold(&self, example: &Example) -> Option<Answer> {
        example.as_select()?.selected.clone().map(Answer::Nodes)
    }

    fn answer_position(&self, example: &Example) -> Option<(usize, String)> {
        let page = example.as_select()?;
        Some(position_by_thirds(
            page.selected.as_ref()?.first().copied(),
            page.document.len(),
        ))
    }

    fn candidates(&self, example: &Example) -> Vec<(String, Option<Range<usize>>)> {
        let nodes = example
            .as_select()
            .into_iter()
            .flat_map(|page| page.document.nodes());
        let placed = nodes.scan(0, |next, node| {
            let start = *next;
            *next += node.text.len() + "\n".len();
            Some((node.text.into(), Some(start..start + node.text.len())))
        });
        placed.collect()
    }

    fn mute(&self, example: &mut Example, view: View) {
        if let Example::Select(example) = example {
            mute_question(&mut example.question, view);
        }
    }
}

impl Scorer for SelectTask {
    fn metric(&self) -> &'static str {
        "f1"
    }

    fn other_metrics(&self) -> &'static [Metric] {
        &[
            ("accuracy", |score| score.exact),
            ("precision", |score| score.precision),
            ("recall", |score| score.recall),
            ("bleu4", |score| score.bleu),
        ]
    }

    fn score(&self, example: &Example, answer: &Answer) -> Score {
        let (page, chosen) = match (example, answer) {
            (Example::Select(page), Answer::Nodes(nodes)) => (page, &nodes[..]),
            (Example::Select(page), Answer::None) => (page, &[][..]),
            _ => return Score::default(),
        };
        let gold = page.selected.as_deref().unwrap_or_default();
        let score = SelectionScore::new(chosen, gold);
        let words = |nodes: &[usize]| terms(&page.document.text_of(nodes));
        Score {
            main: score.f1,
            exact: score.accuracy,
            precision: score.precision,
            recall: score.recall,
            bleu: bleu4(&words(chosen), &words(gold)),
        }
    }

    /// Returns the expected scores of as many random nodes as the gold has, of no node, and of every node.
    fn guesses(&self, example: &Example) -> Vec<f64> {
        let Example::Select(page) = example else {
            return Vec::new();
        };
        let gold = page.selected.as_deref().unwrap_or_default();
        let count = page.document.len();
        let first = |count| SelectionScore::new(&Vec::from_iter(0..count), gold).f1;
        vec![
            gold.len() as f64 / count.max(1) as f64,
            first(0),
            first(count),
        ]
    }
}
