//! Node selection as token sequences: the question with each window of whole nodes.
//!
//! Each node has a row of two slots, no and yes. A cross-encoder reads each node in a sequence of
//! its own instead, without a marker.

use std::ops::Range;
use std::sync::Arc;

use cvcqa_data::{NodeKind, SelectExample};
use cvcqa_models::{Piece, Sequence, Tokenizer};

use super::tags::EncodedTags;
use crate::config::View;
use crate::task::encoding::{DecoderInput, Encoded, Encoding, Logits, Target, values};
use crate::task::prediction::Prediction;
use crate::task::preprocessor::{NodeScoring, Preprocessor, for_distinct, in_order};
use crate::task::question::Question;
use crate::{Error, TruncationStats};

/// The slot that says that a node is part of the answer, and the one that says not.
pub(crate) const YES: usize = 1;
pub(crate) const NO: usize = 0;
/// A document's length limit, the same as a passage's. All of its windows share one forward pass.
const MAX_CHARACTERS: usize = 1_000_000;

#[derive(Debug, Clone)]
pub(crate) struct EncodedSelect {
    question: Question,
    nodes: Vec<(Arc<[u32]>, NodeKind)>,
    /// The pieces of nodes in each window. They are set by the full question, so all views agree.
    windows: Vec<Vec<NodePiece>>,
    special_tokens: usize,
    /// The number of special tokens that come before the nodes.
    leading_tokens: usize,
    /// Whether the example is encoded for a cross-encoder.
    is_ranked: bool,
    gold: Option<Vec<usize>>,
}

/// The part of one node that lies in one window.
#[derive(Debug, Clone, PartialEq)]
struct NodePiece {
    node: usize,
    tokens: Range<usize>,
    has_marker: bool,
}

pub(super) fn encode_all(
    preprocessor: &Preprocessor,
    examples: Vec<&SelectExample>,
    with_parts: bool,
) -> Result<Vec<Encoded>, Error> {
    let tokenizer = &preprocessor.tokenizer;
    let special_tokens = tokenizer.special_tokens_in_pair();
    let free = preprocessor.max_length.saturating_sub(special_tokens);
    if free < 2 || tokenizer.second_text_start(0) == 0 {
        let cause = "the tokenizer and max-length leave no room for a separator and a node";
        return Err(Error::Setting(cause.into()));
    }
    examples.iter().copied().try_for_each(check_size)?;
    let texts = examples.iter().flat_map(|example| example.document.nodes());
    let tokens = for_distinct(texts.map(|node| node.text), |text| {
        let (tokens, words) = match preprocessor.nodes {
            NodeScoring::Tagged { .. } => tokenizer.encode_with_words(text)?,
            _ => (tokenizer.encode(text)?, Vec::new()),
        };
        Ok((Arc::<[u32]>::from(tokens), Arc::<[usize]>::from(words)))
    })?;
    in_order(examples, |example| {
        let question = Question::new(
            preprocessor,
            &example.question,
            example.document.text(),
            with_parts,
            free / 2,
        )?;
        let nodes = example.document.nodes();
        let nodes: Vec<_> = nodes
            .map(|node| (tokens[node.text].0.clone(), node.kind))
            .collect();
        let lengths = nodes.iter().map(|(tokens, _)| tokens.len());
        let room = free - question.length(View::FULL);
        let is_ranked = preprocessor.nodes == NodeScoring::Ranked;
        let windows = EncodedSelect {
            windows: if is_ranked {
                one_by_one(lengths, room)
            } else {
                windows(lengths, room)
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
        Ok(match preprocessor.nodes {
            NodeScoring::Tagged { is_soft } => Encoded::Tags(EncodedTags {
                is_soft,
                windows,
                words: words.collect(),
            }),
            _ => Encoded::Select(windows),
        })
    })
}

impl Encoding for EncodedSelect {
    fn sequence(&self, tokenizer: &Tokenizer, view: View, window: usize) -> Sequence {
        let question: Vec<_> = self.question.ids(view).collect();
        let tokens = |piece: &NodePiece| &self.nodes[piece.node].0[piece.tokens.clone()];
        if self.is_ranked {
            return tokenizer.pair(&question, tokens(&self.windows[window][0]));
        }
        let piece = |piece: &NodePiece| {
            let kind = self.nodes[piece.node].1;
            Piece::new(tokens(piece), piece.has_marker.then(|| marker(kind)))
        };
        let pieces: Vec<_> = self.windows[window].iter().map(piece).collect();
        tokenizer.window(&question, &pieces, window == 0)
    }

    fn sequence_length(&self, view: View, window: usize) -> usize {
        let pieces = self.windows[window].iter();
        let length = |piece: &NodePiece| piece.tokens.len() + usize::from(piece.has_marker);
        self.special_tokens + self.question.length(view) + pieces.map(length).sum::<usize>()
    }

    /// Counts the logits that the network gives one window.
    fn outputs(&self, _: View, window: usize) -> usize {
        let pieces = self.windows[window].iter();
        let markers = pieces.filter(|piece| piece.has_marker).count();
        if self.is_ranked { 1 } else { markers }
    }

    /// Returns each node's output for yes; no has the logit 0. For a cross-encoder, a node of several
    /// pieces scores as its best.
    fn rows(&self, _: View, output: &dyn Fn(usize) -> f32) -> Vec<Vec<Option<usize>>> {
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

    fn targets(&self) -> Vec<Target> {
        let Some(gold) = &self.gold else {
            return Vec::new();
        };
        let mut slots = vec![NO; self.nodes.len()];
        gold.iter().for_each(|&node| slots[node] = YES);
        slots.into_iter().map(Target::new).collect()
    }

    fn count_in(&self, stats: &mut TruncationStats) {
        stats.windowed += usize::from(!self.is_ranked && self.windows.len() > 1);
        stats.questions_cut += usize::from(self.question.was_cut);
    }

    fn sequences(&self) -> usize {
        self.windows.len()
    }

    fn rows_need_outputs(&self) -> bool {
        self.is_ranked
    }

    fn is_one_graph(&self) -> bool {
        !self.is_ranked
    }

    fn summaries(&self, window: usize) -> usize {
        self.outputs(View::FULL, window)
    }

    fn summaries_of_rows(&self, rows: usize) -> Vec<Range<usize>> {
        if !self.is_ranked {
            return (0..rows).map(|node| node..node + 1).collect();
        }
        let first_window = |node| self.windows.partition_point(|it| it[0].node < node);
        let windows = |node| first_window(node)..first_window(node + 1);
        (0..rows).map(windows).collect()
    }

    fn decode(&self, input: &DecoderInput) -> Result<Prediction, Error> {
        let scores = if self.nodes.is_empty() {
            Vec::new()
        } else {
            self.node_scores((input.logits)()?)
        };
        Ok(Prediction::Select(input.cutoff.choose(scores)))
    }
}

impl EncodedSelect {
    /// Returns each node's probability of yes, or for CVC-MV 0.5 plus yes minus no, so that one
    /// threshold suits both.
    fn node_scores(&self, Logits { branches, mv }: Logits) -> Vec<f32> {
        if let Some(mv) = mv {
            return values(mv)
                .chunks(2)
                .map(|row| 0.5 + row[YES] - row[NO])
                .collect();
        }
        // A cross-encoder has never learned what to make of an empty text.
        let counts = self
            .nodes
            .iter()
            .map(|(tokens, _)| !tokens.is_empty() || !self.is_ranked);
        let probabilities = values(branches.iv());
        let rows = probabilities.chunks(2).zip(counts);
        rows.map(|(row, counts)| row[YES] * f32::from(counts))
            .collect()
    }

    /// Returns the position of each node's tokens among the tokens of all the windows.
    pub(super) fn token_places(&self, view: View) -> Vec<Vec<usize>> {
        let (mut places, mut first) = (vec![Vec::new(); self.nodes.len()], 0);
        for (index, window) in self.windows.iter().enumerate() {
            let mut place = first + self.leading_tokens + self.question.length(view);
            for piece in window {
                places[piece.node].extend(place..place + piece.tokens.len());
                place += piece.tokens.len() + usize::from(piece.has_marker);
            }
            first += self.sequence_length(view, index);
        }
        places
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

/// Returns the marker id for a kind of node. Run folders and backbones depend on these numbers.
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
fn windows(lengths: impl Iterator<Item = usize>, room: usize) -> Vec<Vec<NodePiece>> {
    let (mut windows, mut free) = (Vec::<Vec<NodePiece>>::new(), 0);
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
            windows[last].push(NodePiece {
                node,
                tokens: start..end.min(length),
                has_marker: end > length,
            });
        }
    }
    windows
}

/// Gives each node its own windows: at least one, even for an empty node.
fn one_by_one(lengths: impl Iterator<Item = usize>, room: usize) -> Vec<Vec<NodePiece>> {
    let pieces = |(node, length): (usize, usize)| {
        (0..length.max(1)).step_by(room).map(move |start| {
            vec![NodePiece {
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

    use super::*;
    use crate::task::preprocessor::spelled;

    const WORDS: [&str; 8] = ["q", "a", "b", "c", "d", "e", "f", "g"];

    /// Encodes nodes with room for four tokens beside the question.
    fn encode(nodes: &[&str], ranks_nodes: bool, view: View) -> (Encoded, Vec<String>) {
        let mut preprocessor = Preprocessor::for_words(Task::Select, &WORDS, 8, 0);
        if ranks_nodes {
            preprocessor.nodes = NodeScoring::Ranked;
        }
        let document = Document::new(nodes.iter().copied());
        let example = SelectExample::new("a", document, "q", Some(vec![1])).into();
        let encoded = preprocessor.encode_all(&[example], &[]).unwrap().remove(0);
        let windows = (0..encoded.sequences())
            .map(|window| spelled(&preprocessor, &WORDS, &encoded, view, window))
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
        let rows = encoded.rows(View::FULL, &|window| [9.0, 1.0, 2.0, 0.0][window]);
        assert_eq!(rows, [[None, Some(0)], [None, Some(2)], [None, Some(3)]]);
    }
}
