//! Node selection: the document gains nodes that resemble the question and do not answer it.

use cvcqa_data::SelectExample;

use super::{Counterfactual, Counterfactuals};
use crate::Position;
use crate::over_correction::restate_node;
use crate::random::Random;
use crate::select::{echo, gold_nodes, with_node};

/// The share of examples in which a node of the answer is made to restate the question, so that
/// resembling the question does not become a sign of being wrong.
const FLIPPED: f64 = 0.2;

pub(super) fn make(
    source: &Counterfactuals,
    index: usize,
    example: &SelectExample,
    random: &mut Random,
) -> Option<Counterfactual> {
    let (question, substitutes) = (&source.questions[index], &source.substitutes);
    let gold = gold_nodes(example)?;
    let echo = echo::sentence(&example.question, &gold, random).ok();
    let restatement = substitutes.swap_words(index, question, &gold.join(" "), random);
    let restatement = restatement
        .zip(substitutes.any_entity(random))
        .map(|(swapped, answer)| swapped.restated(answer, random).0);
    // One or both, so that finding one says nothing about the other nodes.
    let mut negatives = random.shuffled(echo.into_iter().chain(restatement));
    negatives.truncate(1 + random.below(2));
    if negatives.is_empty() {
        return None;
    }

    let flipped = (random.chance(FLIPPED) && !question.words.is_empty())
        .then(|| restate_node(example, question, random))
        .flatten();
    let is_flipped = flipped.is_some();
    let mut changed = flipped.unwrap_or_else(|| example.clone());
    for negative in &negatives {
        let at = Position::Random.among_nodes(changed.document.len(), random);
        changed = with_node(&changed, negative.as_str().into(), at);
    }
    Some(Counterfactual {
        is_flipped,
        ..Counterfactual::of(changed)
    })
}
