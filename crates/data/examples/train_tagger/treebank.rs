//! CoNLL-U files, brought back to the original Penn Treebank's tokens and tags.

use std::ops::Range;
use std::path::Path;

use crate::perceptron::features::TAGS;

/// Words with their tags.
pub(crate) type Tagged = Vec<(String, &'static str)>;

#[derive(Clone)]
pub(crate) struct Tree(pub(crate) Vec<Node>);

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) word: String,
    pub(crate) lemma: String,
    pub(crate) tag: &'static str,
    pub(crate) head: Option<usize>,
    pub(crate) relation: String,
    /// Whether this is a hyphen that joins its neighbours into one word.
    is_hyphen: bool,
    has_space_after: bool,
}

pub(crate) fn read(path: &Path) -> Result<Vec<Tree>, String> {
    let failure = |reason: String| format!("cannot read {}: {reason}", path.display());
    let text = std::fs::read_to_string(path).map_err(|error| failure(error.to_string()))?;
    let text = text.replace("\r\n", "\n");
    let trees: Vec<Tree> = text.split("\n\n").filter_map(tree).collect();
    if trees.is_empty() {
        return Err(failure("it holds no sentences with Penn tags".to_owned()));
    }
    Ok(trees)
}

pub(crate) fn words(sentence: &Tagged) -> Vec<&str> {
    sentence.iter().map(|(word, _)| word.as_str()).collect()
}

pub(crate) fn is_entity(tag: &str) -> bool {
    tag.starts_with("NN") || matches!(tag, "CD" | "SYM" | "FW")
}

/// Parses one sentence. Returns `None` if a word has no Penn tag, as happens where a typo splits it.
fn tree(block: &str) -> Option<Tree> {
    let mut nodes: Vec<Node> = Vec::new();
    for line in block.lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        let [id, word, lemma, _, given, _, head, relation, _, notes] = fields[..] else {
            continue;
        };
        if id.parse::<usize>().is_err() {
            continue;
        }
        let tag = match given {
            "HYPH" | "NFP" => ":",
            "ADD" => "NN",
            "AFX" => "JJ",
            other => other,
        };
        let has_space_after = !notes.contains("SpaceAfter=No");
        let touches_last = nodes.last().is_some_and(|last| !last.has_space_after);
        nodes.push(Node {
            word: word.to_owned(),
            lemma: lemma.to_owned(),
            tag: TAGS.into_iter().find(|&known| known == tag)?,
            head: head.parse::<usize>().ok()?.checked_sub(1),
            relation: relation.to_owned(),
            is_hyphen: given == "HYPH" && word == "-" && touches_last && !has_space_after,
            has_space_after,
        });
    }
    (!nodes.is_empty()).then_some(Tree(nodes))
}

impl Tree {
    pub(crate) fn tagged(&self) -> Tagged {
        self.slice(0..self.0.len())
    }

    /// These words, with each hyphenated compound as one.
    pub(crate) fn slice(&self, range: Range<usize>) -> Tagged {
        let mut start = range.start;
        let compounds = self.0[range].chunk_by(|left, right| left.is_hyphen || right.is_hyphen);
        let join = |pieces: &[Node]| {
            let inside = start..start + pieces.len();
            start = inside.end;
            let is_head = |piece: &&Node| piece.head.is_none_or(|head| !inside.contains(&head));
            let head = pieces.iter().rfind(is_head).unwrap_or(&pieces[0]);
            // Penn's guidelines make an adjective of a hyphenated modifier, unless it is a name.
            let is_modifier = pieces.len() > 1
                && matches!(head.relation.as_str(), "amod" | "compound")
                && !head.tag.starts_with("NNP");
            let word = pieces.iter().map(|piece| piece.word.as_str()).collect();
            (word, if is_modifier { "JJ" } else { head.tag })
        };
        compounds.map(join).collect()
    }

    /// Returns the dependents of a word that have one of these relations to it.
    pub(crate) fn children(&self, head: usize, relations: &[&str]) -> Vec<usize> {
        let matches = |node: &Node| node.head == Some(head) && relations.contains(&&*node.relation);
        (0..self.0.len())
            .filter(|&child| matches(&self.0[child]))
            .collect()
    }

    /// Returns the words from the first to the last that depend on this one, less any marks at the
    /// ends.
    pub(crate) fn span(&self, head: usize) -> Range<usize> {
        let is_inside = |&word: &usize| {
            let ancestors = std::iter::successors(Some(word), |&word| self.0.get(word)?.head);
            (self.0[word].relation != "punct" || self.0[word].word == "\"")
                && ancestors.take(self.0.len()).any(|word| word == head)
        };
        let first = (0..head).find(is_inside).unwrap_or(head);
        let last = (head..self.0.len()).rfind(is_inside).unwrap_or(head);
        first..last + 1
    }
}
