//! The graph of a batch of documents, kept as a few numbers for each row.

use std::sync::Arc;

use crate::Packing;

/// Which kinds of edge a [`Graph`] has. An edge that two kinds share counts once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edges {
    /// Whether there is a clique over each sentence's rows.
    pub intra: bool,
    /// Whether there is a clique over the markers of each document.
    pub inter: bool,
    /// Whether there is a star from each document's first marker to all its rows.
    pub global: bool,
}

/// A graph over documents laid end to end, each made of sentences, which are made of rows. A sentence's
/// last row is its marker, and a document's first marker is its hub. Every row has an edge to itself.
///
/// Cheap to clone.
#[derive(Debug, Clone)]
pub struct Graph {
    /// The rows of each sentence.
    pub(crate) sentences: Packing,
    /// The sentences of each document.
    pub(crate) documents: Packing,
    pub(crate) vertices: Arc<[Vertex]>,
}

/// A row's neighbours, as sums that all rows share.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vertex {
    pub(crate) sentence: u32,
    pub(crate) document: u32,
    /// One over the square root of its degree.
    pub(crate) scale: f32,
    /// How often to add the row itself, so that with the sums below it counts once.
    pub(crate) own: i8,
    pub(crate) reads_sentence: bool,
    pub(crate) reads: Option<DocumentSum>,
}

/// The sums that each document has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DocumentSum {
    Hub,
    Markers,
    Everything,
}

impl DocumentSum {
    pub(crate) const COUNT: usize = 3;

    /// Its place among the sums of all documents.
    pub(crate) fn row(self, document: u32) -> usize {
        Self::COUNT * document as usize + self as usize
    }
}

impl Graph {
    /// Creates a graph. `sentences` packs rows, and `documents` packs sentences.
    ///
    /// # Panics
    ///
    /// Panics if `documents` does not hold as many sentences as there are.
    pub fn new(sentences: Packing, documents: Packing, edges: Edges) -> Self {
        assert_eq!(
            documents.rows(),
            sentences.sequences(),
            "each sentence is in a document"
        );
        let mut vertices = Vec::with_capacity(sentences.rows());
        for (document, own_sentences) in (0..).zip(documents.ranges()) {
            let first = sentences.range(own_sentences.start);
            let document_rows = sentences.range(own_sentences.end - 1).end - first.start;
            for sentence in own_sentences.clone() {
                let rows = sentences.range(sentence);
                let sentence_rows = rows.len();
                vertices.extend(rows.clone().map(|row| {
                    let (is_marker, is_hub) = (row + 1 == rows.end, row + 1 == first.end);
                    let hub_is_in_clique = edges.intra && rows == first;
                    let (reads, rows_read) = if edges.global && is_hub {
                        (Some(DocumentSum::Everything), document_rows)
                    } else if edges.inter && is_marker {
                        (Some(DocumentSum::Markers), own_sentences.len())
                    } else if edges.global && !hub_is_in_clique {
                        (Some(DocumentSum::Hub), 1)
                    } else {
                        (None, 0)
                    };
                    let reads_sentence = edges.intra && reads != Some(DocumentSum::Everything);
                    let in_document_sum = reads.is_some_and(|sum| sum != DocumentSum::Hub);
                    let own = 1 - i8::from(reads_sentence) - i8::from(in_document_sum);
                    let in_sums = rows_read + usize::from(reads_sentence) * sentence_rows;
                    Vertex {
                        sentence: sentence as u32,
                        document,
                        scale: (in_sums as f32 + f32::from(own)).sqrt().recip(),
                        own,
                        reads_sentence,
                        reads,
                    }
                }));
            }
        }
        Self {
            sentences,
            documents,
            vertices: vertices.into(),
        }
    }

    /// The row of each sentence's marker.
    pub(crate) fn marker(&self, sentence: usize) -> usize {
        self.sentences.range(sentence).end - 1
    }
}
