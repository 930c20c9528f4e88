//! The attacks on node selection. Each adds one node that is not part of the answer.
//!
//! The other nodes keep their text, kind and order. Examples whose answer is empty are attacked too,
//! and unlabelled ones are skipped. Both attacks compare keywords: words other than stop words and
//! interrogatives, with English ones reduced to stems and Chinese divided by jieba.

pub(crate) mod echo;
mod index;
mod lookalike;

use cvcqa_data::{Document, Example, Node, SelectExample};
use rayon::prelude::*;

use self::lookalike::DistractorPool;
use crate::random::Random;
use crate::{Attack, AttackedSet, Position, SkipReason};

pub(crate) fn apply(
    attack: Attack,
    examples: &[Example],
    seed: u64,
    position: Position,
) -> AttackedSet {
    let pool = (attack == Attack::Lookalike).then(|| DistractorPool::new(examples));
    let attack_one = |example: &Example| {
        let example = example.as_select().ok_or(SkipReason::OtherTask)?;
        let gold = gold_nodes(example).ok_or(SkipReason::NoGoldAnswer)?;
        let mut random = Random::new(seed, attack, &example.id);
        let sentence;
        let node = if let Some(pool) = &pool {
            pool.choose(example, &gold)?
        } else {
            sentence = echo::sentence(&example.question, &gold, &mut random)?;
            Node::from(sentence.as_str())
        };
        let at = position.among_nodes(example.document.len(), &mut random);
        let mut attacked = with_node(example, node, at);
        attacked.id = format!("{}-{}", example.id, attack.set_name());
        Ok(attacked.into())
    };
    AttackedSet::from_outcomes(examples.par_iter().map(attack_one).collect())
}

/// Returns the texts of the gold nodes, or `None` if the label is missing or out of range.
pub(crate) fn gold_nodes(example: &SelectExample) -> Option<Vec<&str>> {
    let indices = example.selected.as_ref()?.iter();
    indices
        .map(|&index| Some(example.document.get(index)?.text))
        .collect()
}

pub(crate) fn with_node(example: &SelectExample, node: Node, at: usize) -> SelectExample {
    let mut nodes: Vec<_> = example.document.nodes().collect();
    nodes.insert(at, node);
    let shifted = |&index: &usize| index + usize::from(index >= at);
    let selected = example.selected.as_ref();
    SelectExample::new(
        &example.id,
        Document::new(nodes),
        &example.question,
        selected.map(|indices| indices.iter().map(shifted).collect()),
    )
}
