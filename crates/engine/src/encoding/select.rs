//! Node selection as token sequences: the question with each window of whole nodes.
//!
//! Each node has a row of two slots, no and yes. A cross-encoder reads each node in a sequence of
//! its own instead, without a marker.

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::{NodeKind, SelectExample};
use cvcqa_models::{Piece, Sequence, Tokenizer};

use super::question::Question;
use super::{Encoded, EncodedTags, Encoder, Fit, NodeReading, Target, for_distinct, in_order};
use crate::{Error, View};

/// The slot that says that a node is part of the answer, and the one that says not.
pub(crate) const YES: usize = 1;
pub(crate) const NO: usize = 0;
/// As for a passage. All of a document's windows share one pass.
const MAX_CHARACTERS: usize = 1_000_000;

#[derive(Debug, Clone)]
pub(crate) struct EncodedSelect {
    question: Question,
    nodes: Vec<(Arc<[u32]>, NodeKind)>,
    /// The whole question fixes them, so all views see the same.
    windows: Vec<Vec<Stretch>>,
    special_tokens: usize,
    /// Those of them that come before the nodes.
    leading_tokens: usize,
    /// Whether a cross-encoder reads it.
    is_ranked: bool,
    gold: Option<Vec<usize>>,
}

/// What one window holds of one node.
#[derive(Debug, Clone, PartialEq)]
struct Stretch {
    node: usize,
    tokens: Range<usize>,
    has_marker: bool,
}

pub(super) fn encode_all(
    encoder: &Encoder,
    examples: Vec<&SelectExample>,
    with_parts: bool,
) -> Result<Vec<Encoded>, Error> {
    let tokenizer = &encoder.tokenizer;
    let special_tokens = tokenizer.special_tokens_in_pair();
    let free = encoder.max_length.saturating_sub(special_tokens);
    if free < 2 || tokenizer.second_text_start(0) == 0 {
        let cause = "the tokenizer and max-length leave no room for a separator and a node";
        return Err(Error::Setting(cause.into()));
    }
    examples.iter().copied().try_for_each(check_size)?;
    let texts = examples.iter().flat_map(|example| example.document.nodes());
    let tokens = for_distinct(texts.map(|node| node.text), |text| {
        let (tokens, words) = match encoder.nodes {
            NodeReading::Tagged => tokenizer.encode_with_words(text)?,
            _ => (tokenizer.encode(text)?, Vec::new()),
        };
        Ok((Arc::<[u32]>::from(tokens), Arc::<[usize]>::from(words)))
    })?;
    in_order(examples, |example| {
        let question = Question::new(encoder, &example.question, with_parts, free / 2)?;
        let nodes = example.document.nodes();
        let nodes: Vec<_> = nodes
            .map(|node| (tokens[node.text].0.clone(), node.kind))
            .collect();
        let lengths = nodes.iter().map(|(tokens, _)| tokens.len());
        let room = free - question.length(View::FULL);
        let is_ranked = encoder.nodes == NodeReading::Ranked;
        let windows = EncodedSelect {
            windows: match is_ranked {
                true => one_by_one(lengths, room),
                false => windows(lengths, room),
            },
            question,
            nodes,
            special_tokens,
            leading_tokens: tokenizer.second_text_start(0),
            is_ranked,
            gold: example.selected.clone(),
        };
        let words = example
            .document
            .nodes()
            .map(|node| tokens[node.text].1.clone());
        Ok(match encoder.nodes {
            NodeReading::Tagged => Encoded::Tags(EncodedTags {
                windows,
                words: words.collect(),
            }),
            _ => Encoded::Select(windows),
        })
    })
}

impl EncodedSelect {
    pub(super) fn windows(&self) -> usize {
        self.windows.len()
    }

    pub(crate) fn is_ranked(&self) -> bool {
        self.is_ranked
    }

    /// Whether each node has anything to read.
    pub(crate) fn have_text(&self) -> impl Iterator<Item = bool> {
        self.nodes.iter().map(|(tokens, _)| !tokens.is_empty())
    }

    pub(super) fn sequence(&self, tokenizer: &Tokenizer, view: View, window: usize) -> Sequence {
        let question: Vec<_> = self.question.ids(view).collect();
        let tokens = |stretch: &Stretch| &self.nodes[stretch.node].0[stretch.tokens.clone()];
        if self.is_ranked {
            return tokenizer.pair(&question, tokens(&self.windows[window][0]));
        }
        let piece = |stretch: &Stretch| {
            let kind = self.nodes[stretch.node].1;
            Piece::new(tokens(stretch), stretch.has_marker.then(|| marker(kind)))
        };
        let pieces: Vec<_> = self.windows[window].iter().map(piece).collect();
        tokenizer.window(&question, &pieces, window == 0)
    }

    pub(super) fn sequence_length(&self, view: View, window: usize) -> usize {
        let stretches = self.windows[window].iter();
        let length = |stretch: &Stretch| stretch.tokens.len() + usize::from(stretch.has_marker);
        self.special_tokens + self.question.length(view) + stretches.map(length).sum::<usize>()
    }

    /// For each token of each node, its place among the tokens of all the windows.
    pub(super) fn token_places(&self, view: View) -> Vec<Vec<usize>> {
        let (mut places, mut first) = (vec![Vec::new(); self.nodes.len()], 0);
        for (index, window) in self.windows.iter().enumerate() {
            let mut place = first + self.leading_tokens + self.question.length(view);
            for stretch in window {
                places[stretch.node].extend(place..place + stretch.tokens.len());
                place += stretch.tokens.len() + usize::from(stretch.has_marker);
            }
            first += self.sequence_length(view, index);
        }
        places
    }

    /// The logits that a window gives.
    pub(super) fn outputs(&self, window: usize) -> usize {
        let stretches = self.windows[window].iter();
        let markers = stretches.filter(|stretch| stretch.has_marker).count();
        if self.is_ranked { 1 } else { markers }
    }

    /// Each node's output for yes; no has the logit 0. For a cross-encoder, a node of several
    /// pieces scores as its best.
    pub(super) fn rows(&self, output: impl Fn(usize) -> f32) -> Vec<Vec<Option<usize>>> {
        let row = |output| vec![None, Some(output)];
        if !self.is_ranked {
            return (0..self.nodes.len()).map(row).collect();
        }
        let windows = Vec::from_iter(0..self.windows.len());
        let node = |window: usize| self.windows[window][0].node;
        let by_node = windows.chunk_by(|&a, &b| node(a) == node(b));
        let best = by_node.filter_map(|own| {
            let own = own.iter().copied();
            own.max_by(|&a, &b| output(a).total_cmp(&output(b)))
        });
        best.map(row).collect()
    }

    pub(super) fn targets(&self) -> Vec<Target> {
        let Some(gold) = &self.gold else {
            return Vec::new();
        };
        let mut slots = vec![NO; self.nodes.len()];
        gold.iter().for_each(|&node| slots[node] = YES);
        let target = |gold| Target {
            gold,
            ignored: Vec::new(),
        };
        slots.into_iter().map(target).collect()
    }

    pub(super) fn count_in(&self, fit: &mut Fit) {
        fit.windowed += usize::from(!self.is_ranked && self.windows.len() > 1);
        fit.questions_cut += usize::from(self.question.was_cut);
    }
}

fn check_size(example: &SelectExample) -> Result<(), Error> {
    match example.document.text().chars().count() {
        ..=MAX_CHARACTERS => Ok(()),
        length => Err(Error::Example {
            id: example.id.clone(),
            cause: format!("it has {length} characters, over the limit of {MAX_CHARACTERS}"),
        }),
    }
}

/// Run folders and backbones depend on these numbers.
pub(crate) fn marker(kind: NodeKind) -> u8 {
    match kind {
        NodeKind::Heading => 1,
        NodeKind::ListItem => 2,
        NodeKind::TableRow => 3,
        NodeKind::Code => 4,
        NodeKind::Image => 5,
        NodeKind::Break => 6,
        _ => 0,
    }
}

/// Fills windows of `room` tokens with whole nodes and their markers. Only a node that no window
/// could hold is divided.
fn windows(lengths: impl Iterator<Item = usize>, room: usize) -> Vec<Vec<Stretch>> {
    let (mut windows, mut free) = (Vec::<Vec<Stretch>>::new(), 0);
    for (node, length) in lengths.enumerate() {
        // The marker counts as the token after the last.
        for start in (0..=length).step_by(room) {
            let end = (start + room).min(length + 1);
            if end - start > free {
                windows.push(Vec::new());
                free = room;
            }
            free -= end - start;
            let last = windows.len() - 1;
            windows[last].push(Stretch {
                node,
                tokens: start..end.min(length),
                has_marker: end > length,
            });
        }
    }
    windows
}

/// At least one window for each node, even an empty one.
fn one_by_one(lengths: impl Iterator<Item = usize>, room: usize) -> Vec<Vec<Stretch>> {
    let pieces = |(node, length): (usize, usize)| {
        (0..length.max(1)).step_by(room).map(move |start| {
            vec![Stretch {
                node,
                tokens: start..(start + room).min(length),
                has_marker: false,
            }]
        })
    };
    lengths.enumerate().flat_map(pieces).collect()
}

#[cfg(test)]
mod tests {
    use cvcqa_data::{Document, Task};

    use super::super::spelled;
    use super::*;

    const WORDS: [&str; 8] = ["q", "a", "b", "c", "d", "e", "f", "g"];

    /// With room for four tokens beside the question.
    fn encode(nodes: &[&str], ranks_nodes: bool, view: View) -> (Encoded, Vec<String>) {
        let mut encoder = Encoder::for_words(Task::Select, &WORDS, 8, 0);
        if ranks_nodes {
            encoder.nodes = NodeReading::Ranked;
        }
        let document = Document::new(nodes.iter().copied());
        let example = SelectExample::new("a", document, "q", Some(vec![1])).into();
        let encoded = encoder.encode_all(&[example], &[]).unwrap().remove(0);
        let windows = (0..encoded.sequences())
            .map(|window| spelled(&encoder, &WORDS, &encoded, view, window))
            .collect();
        (encoded, windows)
    }

    #[test]
    fn windows_hold_whole_nodes_and_the_same_ones_in_every_view() {
        let nodes = ["a", "b", "c d", "e f", ""];
        let (encoded, windows) = encode(&nodes, false, View::FULL);
        assert_eq!(
            windows,
            ["| q | a | b | |", "| q | c d | |", "| q | e f | | |"]
        );
        let (_, windows) = encode(&nodes, false, View::NO_QUESTION);
        assert_eq!(windows, ["| | a | b | |", "| | c d | |", "| | e f | | |"]);
        let gold: Vec<_> = encoded.targets().iter().map(|row| row.gold).collect();
        assert_eq!(gold, [NO, YES, NO, NO, NO]);
    }

    #[test]
    fn a_node_longer_than_a_window_is_read_in_pieces_and_stays_one_node() {
        let (encoded, windows) = encode(&["g", "a b c d e", "f"], false, View::FULL);
        assert_eq!(
            windows,
            ["| q | g | |", "| q | a b c d |", "| q | e | f | |"]
        );
        let outputs = [0, 1, 2].map(|window| encoded.outputs(View::FULL, window));
        assert_eq!(outputs, [1, 0, 2]);
    }

    #[test]
    fn a_cross_encoder_scores_a_long_node_by_its_best_piece() {
        let (encoded, windows) = encode(&["g", "a b c d e", ""], true, View::FULL);
        assert_eq!(
            windows,
            ["| q | g |", "| q | a b c d |", "| q | e |", "| q | |"]
        );
        let rows = encoded.rows(View::FULL, |window| [9.0, 1.0, 2.0, 0.0][window]);
        assert_eq!(rows, [[None, Some(0)], [None, Some(2)], [None, Some(3)]]);
    }
}
