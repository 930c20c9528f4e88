//! The vertices that each node of a batch gets messages from.

use std::iter::repeat_n;
use std::ops::Range;

use burn::prelude::*;
use cvcqa_kernels::{Edges, Graph, Packing, lookup, propagate};

use super::{DocumentGraph, Vertex};

/// The number of vectors that a hop lays side by side for each node.
pub(super) const MESSAGES: usize = 11;

/// Rows count the nodes of all documents first, and then their passages.
pub(super) struct Neighbours {
    /// The rows of each node's section.
    section: Vec<Range<usize>>,
    /// The heading of each node's section, if it has one.
    heading: Vec<Option<usize>>,
    passage: Vec<u32>,
    /// The node and the passage of each node's document that the cross-encoder likes best.
    best_node: Vec<u32>,
    best_passage: Vec<u32>,
    /// A clique for each section, over which the normalised product is a mean.
    sections: Graph,
    /// The same for each document.
    documents: Graph,
}

impl Neighbours {
    pub(super) fn new(documents: &[&DocumentGraph]) -> Self {
        let mut next_passage: usize = documents.iter().map(|it| it.nodes.len()).sum();
        let mut this = Self {
            section: Vec::new(),
            heading: Vec::new(),
            passage: Vec::new(),
            best_node: Vec::new(),
            best_passage: Vec::new(),
            sections: cliques(documents.iter().flat_map(|it| it.sections.iter().copied())),
            documents: cliques(documents.iter().map(|it| it.nodes.len())),
        };
        for document in documents {
            let (first, count) = (this.nodes(), document.nodes.len());
            let node = first + best(&document.nodes);
            let passage = next_passage + best(document.passages.iter().map(|it| &it.0));
            this.best_node.extend(repeat_n(node as u32, count));
            this.best_passage.extend(repeat_n(passage as u32, count));
            for &(_, length) in &document.passages {
                this.passage.extend(repeat_n(next_passage as u32, length));
                next_passage += 1;
            }
            for &length in &document.sections {
                let start = this.nodes();
                let has_heading = document.nodes[start - first].kind == Vertex::HEADING;
                let heading = has_heading.then_some(start);
                this.heading.extend(repeat_n(heading, length));
                this.section.extend(repeat_n(start..start + length, length));
            }
        }
        this
    }

    pub(super) fn nodes(&self) -> usize {
        self.section.len()
    }

    /// Returns `[nodes, MESSAGES × width]`. `nodes` holds the nodes' present states, and `vertices` the
    /// first states of the nodes and the passages. A neighbour that does not exist is zeros.
    pub(super) fn messages(&self, hop: usize, nodes: Tensor<2>, vertices: Tensor<2>) -> Tensor<2> {
        let zeros = Tensor::zeros([1, nodes.dims()[1]], &nodes.device());
        let padded = Tensor::cat(vec![nodes.clone(), zeros], 0);
        let gather = |rows: &mut dyn Iterator<Item = Option<usize>>| {
            let rows = rows.map(|row| row.unwrap_or(self.nodes()) as u32);
            lookup(padded.clone(), &Vec::from_iter(rows))
        };
        let at_distance = |distance| {
            gather(&mut self.section.iter().enumerate().map(|(row, section)| {
                let other = row.checked_add_signed(distance);
                other.filter(|other| section.contains(other))
            }))
        };
        // The farther pair of neighbours moves out with each hop, so that few hops cross a long answer.
        let far = 2 << (hop % 3);
        let messages: [_; MESSAGES] = [
            nodes.clone(),
            at_distance(-1),
            at_distance(1),
            at_distance(-far),
            at_distance(far),
            gather(&mut self.heading.iter().copied()),
            lookup(vertices.clone(), &self.passage),
            lookup(vertices, &self.best_passage),
            lookup(nodes.clone(), &self.best_node),
            propagate(nodes.clone(), &self.sections),
            propagate(nodes, &self.documents),
        ];
        Tensor::cat(messages.into(), 1)
    }
}

fn best<'a>(vertices: impl IntoIterator<Item = &'a Vertex>) -> usize {
    let ranked = vertices.into_iter().enumerate();
    let best = ranked.max_by(|a, b| a.1.logit.total_cmp(&b.1.logit));
    best.map_or(0, |(index, _)| index)
}

fn cliques(sizes: impl IntoIterator<Item = usize>) -> Graph {
    let cliques = Packing::from_lengths(sizes);
    let whole = Packing::from_lengths([cliques.sequences()]);
    let edges = Edges {
        intra: true,
        inter: false,
        global: false,
    };
    Graph::new(cliques, whole, edges)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vertex(kind: u8, logit: f32) -> Vertex {
        Vertex {
            state: Vec::new(),
            logit,
            bytes: 1,
            overlap: [0.0; 2],
            kind,
        }
    }

    #[test]
    fn a_node_gets_messages_only_from_its_own_section_and_document() {
        let passage = |logit, nodes| (vertex(Vertex::PASSAGE, logit), nodes);
        let first = DocumentGraph {
            nodes: vec![vertex(0, 0.0)],
            passages: vec![passage(9.0, 1)],
            sections: vec![1],
        };
        let second = DocumentGraph {
            nodes: vec![
                vertex(0, 3.0),
                vertex(Vertex::HEADING, 0.0),
                vertex(0, 1.0),
                vertex(0, 2.0),
            ],
            passages: vec![passage(0.0, 1), passage(1.0, 3)],
            sections: vec![1, 3],
        };
        // Each state is its row, counted from 1: five nodes, and then three passages.
        let values = Vec::from_iter((1..=8).map(|row| row as f32));
        let vertices = Tensor::from_data(TensorData::new(values, [8, 1]), &Device::flex());
        let nodes = vertices.clone().narrow(0, 0, 5);

        let messages = Neighbours::new(&[&first, &second]).messages(0, nodes, vertices);

        let expected = [
            [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 6.0, 6.0, 1.0, 1.0, 1.0],
            [2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 7.0, 8.0, 2.0, 2.0, 3.5],
            [3.0, 0.0, 4.0, 0.0, 5.0, 3.0, 8.0, 8.0, 2.0, 4.0, 3.5],
            [4.0, 3.0, 5.0, 0.0, 0.0, 3.0, 8.0, 8.0, 2.0, 4.0, 3.5],
            [5.0, 4.0, 0.0, 3.0, 0.0, 3.0, 8.0, 8.0, 2.0, 4.0, 3.5],
        ];
        let found: Vec<f32> = messages.into_data().iter().collect();
        assert_eq!(found.len(), 5 * MESSAGES);
        for (found, expected) in found.iter().zip(expected.as_flattened()) {
            assert!((found - expected).abs() < 1e-5, "{found} for {expected}");
        }
    }
}
