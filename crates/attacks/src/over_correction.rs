//! The over-correction probe: the evidence for an answer becomes a true restatement of the question.

use cvcqa_data::text::{self, Tagger};
use cvcqa_data::{ChoiceExample, Document, Example, GoldSpan, Node, SelectExample, SpanExample};
use rayon::prelude::*;

use crate::choice::target::Target;
use crate::counterfactual::restatement::TaggedQuestion;
use crate::lexical::{Keywords, check_language};
use crate::random::Random;
use crate::span::{answer_sentences, golds};
use crate::{AttackedSet, DEFAULT_SEED, SkipReason};

/// The name of the set that [`over_correction_probe`] makes, which ends the ids of its examples.
pub const OVER_CORRECTION: &str = "over-correction";

/// Replaces each answer's sentence with a true restatement of the question.
///
/// That makes a question easier for a model that reads. A model that has merely learned to avoid
/// sentences that resemble the question gets it wrong. For multiple choice, the answer's sentence is
/// the one that shares most keywords with the question and the right option. For nodes, one node of
/// the answer keeps its text, which takes the place of the question word.
pub fn over_correction_probe(examples: &[Example], tagger: &dyn Tagger) -> AttackedSet {
    let restate = |example: &Example| {
        check_language(example.question(), example.passage())?;
        let question = TaggedQuestion::new(example.question(), tagger);
        if text::terms(example.question()).is_empty() {
            return Err(SkipReason::EmptyQuestion);
        }
        let random = &mut Random::for_purpose(DEFAULT_SEED, OVER_CORRECTION, example.id());
        let id = format!("{}-{OVER_CORRECTION}", example.id());
        match example {
            Example::Span(example) => restate_span(id, example, &question, random),
            Example::Choice(example) => restate_choice(id, example, &question, random),
            Example::Select(example) => {
                let mut restated =
                    restate_node(example, &question, random).ok_or(SkipReason::NoGoldAnswer)?;
                restated.id = id;
                Ok(restated.into())
            }
            _ => Err(SkipReason::OtherTask),
        }
    };
    AttackedSet::from_outcomes(examples.par_iter().map(restate).collect())
}

fn restate_span(
    id: String,
    example: &SpanExample,
    question: &TaggedQuestion,
    random: &mut Random,
) -> Result<Example, SkipReason> {
    let golds = golds(example)?;
    let placed = example
        .answer_ranges()
        .next()
        .zip(answer_sentences(example));
    let (answer, replaced) = placed.ok_or(SkipReason::NoGoldAnswer)?;
    let answer = example.passage[answer].trim();
    let (sentence, start) = question.restated(answer, random);
    let first = GoldSpan::new(answer, Some(replaced.start + start));
    let others = golds.into_iter().filter(|&gold| gold != answer);
    let answers = std::iter::once(first).chain(others.map(|gold| GoldSpan::new(gold, None)));
    let mut passage = example.passage.clone();
    passage.replace_range(replaced, &sentence);
    Ok(SpanExample::new(id, passage, &example.question, Some(answers.collect())).into())
}

fn restate_choice(
    id: String,
    example: &ChoiceExample,
    question: &TaggedQuestion,
    random: &mut Random,
) -> Result<Example, SkipReason> {
    let target = Target::new(example)?;
    target.check_replaceable(0)?;
    let answer = target.gold().trim().trim_end_matches(['.', '。']);
    let wanted = Keywords::new(&format!("{} {answer}", example.question));
    let sentences = text::sentences(&example.passage).into_iter().rev();
    let replaced = sentences
        .max_by_key(|bytes| Keywords::new(&example.passage[bytes.clone()]).shared(&wanted))
        .ok_or(SkipReason::NoSafeSentence)?;
    let sentence = if example.question.contains('_') {
        cvcqa_data::join_question_and_option(&example.question, answer)
    } else {
        question.restated(answer, random).0
    };
    let mut passage = example.passage.clone();
    passage.replace_range(replaced, &sentence);
    Ok(ChoiceExample::new(
        id,
        passage,
        &example.question,
        &example.options,
        example.answer,
    )
    .into())
}

/// Rewrites one gold node as a restatement of the question. Returns `None` if none has text.
pub(crate) fn restate_node(
    example: &SelectExample,
    question: &TaggedQuestion,
    random: &mut Random,
) -> Option<SelectExample> {
    let mut nodes: Vec<_> = example.document.nodes().collect();
    let mut gold = example.selected.clone()?;
    gold.retain(|&at| {
        nodes
            .get(at)
            .is_some_and(|node| !node.text.trim().is_empty())
    });
    let at = *random.choose(&gold)?;
    let (sentence, _) =
        question.restated(nodes[at].text.trim().trim_end_matches(['.', '。']), random);
    nodes[at] = Node::new(&sentence, nodes[at].kind);
    let mut restated = example.clone();
    restated.document = Document::new(nodes);
    Some(restated)
}
