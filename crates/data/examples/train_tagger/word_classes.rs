//! Word classes, from the tags that words have in the treebank.

use std::collections::BTreeMap;

use crate::perceptron::lexicon::{Classes, hash, normalise};
use crate::treebank::Tree;

const GROUPS: usize = 9;

/// Classifies each word by a bit for each group of tags that it takes, and its commonest group.
pub(crate) fn count<'a>(trees: impl Iterator<Item = &'a Tree>) -> Classes {
    let mut counts: BTreeMap<u32, [u32; GROUPS]> = BTreeMap::new();
    for (word, tag) in trees.flat_map(Tree::tagged) {
        counts.entry(hash(&normalise(&word))).or_default()[group(tag)] += 1;
    }
    let class = |counts: [u32; GROUPS]| {
        let commonest = (0..GROUPS).max_by_key(|&group| counts[group]).unwrap_or(0);
        // A rare reading of a common word is likelier a slip of its writer's.
        let groups = (0..GROUPS).filter(|&group| 50 * counts[group] >= counts[commonest]);
        groups.fold((commonest as u16) << GROUPS, |class, group| {
            class | 1 << group
        })
    };
    Classes(
        counts
            .into_iter()
            .map(|(word, counts)| (word, class(counts)))
            .collect(),
    )
}

fn group(tag: &str) -> usize {
    match tag {
        "NN" | "NNS" => 0,
        "NNP" | "NNPS" => 1,
        "VB" | "VBP" => 2,
        "VBD" | "VBG" | "VBN" | "VBZ" | "MD" => 3,
        "JJ" | "JJR" | "JJS" => 4,
        "RB" | "RBR" | "RBS" | "RP" => 5,
        "IN" | "TO" => 6,
        "DT" | "PRP$" | "CD" => 7,
        _ => 8,
    }
}
