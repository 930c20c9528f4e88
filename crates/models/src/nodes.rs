//! A document's nodes as windows of tokens, and the graph's vertices among those tokens.

use cvcqa_kernels::Packing;

use crate::{Sequence, TokenBatch, Tokenizer};

/// The number of kinds of node marker that a model has.
pub const MARKER_KINDS: u8 = 16;

/// What a token is to the graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Outside,
    Word,
    /// The separator that closes the question.
    Hub,
    Marker(u8),
}

/// A node's tokens, or some of those of a node that is longer than a window.
#[derive(Debug, Clone, Copy)]
pub struct Piece<'a> {
    tokens: &'a [u32],
    marker: Option<u8>,
}

impl<'a> Piece<'a> {
    /// Creates a piece. A node's last piece has a marker, whose number tells the node's kind.
    ///
    /// # Panics
    ///
    /// Panics unless the marker is below [`MARKER_KINDS`].
    pub fn new(tokens: &'a [u32], marker: Option<u8>) -> Self {
        assert!(marker < Some(MARKER_KINDS), "there is no such marker");
        Self { tokens, marker }
    }
}

impl Tokenizer {
    /// Joins the question and some nodes into one input for [`crate::Head::Nodes`]. A marker takes one
    /// token. All of a document's windows go into one batch, in order, and its graph spans them, with
    /// the question of the first.
    ///
    /// # Panics
    ///
    /// Panics if not even a special token comes before the nodes.
    pub fn window(&self, question: &[u32], pieces: &[Piece], is_first: bool) -> Sequence {
        let start = self.second_text_start(question.len());
        let of_question = if is_first { Role::Word } else { Role::Outside };
        let (mut tokens, mut roles) = (Vec::new(), vec![of_question; start]);
        if is_first {
            roles[start - 1] = Role::Hub;
        }
        for piece in pieces {
            tokens.extend(piece.tokens);
            roles.resize(start + tokens.len(), Role::Word);
            tokens.extend(piece.marker.map(|_| self.separator()));
            roles.extend(piece.marker.map(Role::Marker));
        }
        let sequence = self.pair(question, &tokens);
        roles.resize(sequence.ids.len(), Role::Outside);
        Sequence { roles, ..sequence }
    }
}

/// The tokens of a batch that are in its graph.
pub(crate) struct Vertices {
    /// Each vertex's row in the batch.
    pub(crate) tokens: Vec<u32>,
    /// The vertices of each question and of each node.
    pub(crate) nodes: Packing,
    /// The number of questions and nodes in each document.
    pub(crate) documents: Packing,
    /// The vertex of each node's marker.
    pub(crate) markers: Vec<u32>,
    /// The vertex of the separator after each question.
    pub(crate) hubs: Vec<u32>,
}

impl Vertices {
    pub(crate) fn of(batch: &TokenBatch) -> Self {
        let (mut tokens, mut markers, mut hubs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut nodes, mut documents, mut closed) = (Vec::new(), Vec::new(), 0);
        let roles = (0..).zip(&batch.roles);
        for (token, &role) in roles.filter(|(_, role)| **role != Role::Outside) {
            tokens.push(token);
            match role {
                Role::Hub => {
                    documents.push(1);
                    hubs.push(tokens.len() as u32 - 1);
                }
                Role::Marker(_) => {
                    *documents.last_mut().expect("a first window comes first") += 1;
                    markers.push(tokens.len() as u32 - 1);
                }
                Role::Word | Role::Outside => continue,
            }
            nodes.push(tokens.len() - closed);
            closed = tokens.len();
        }
        assert!(
            closed == tokens.len() && !markers.is_empty(),
            "a batch holds whole documents, and a node"
        );
        Self {
            tokens,
            nodes: Packing::from_lengths(nodes),
            documents: Packing::from_lengths(documents),
            markers,
            hubs,
        }
    }
}
