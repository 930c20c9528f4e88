//! The graph layers of the built-in HGNN, which work on the output of a frozen cross-encoder.
//!
//! The cross-encoder reads each node, and each passage of a few nodes, beside the question. The graph
//! then passes each node messages from its neighbours, its passage, its section and its document.
//!
//! This departs from ComQA's HGNN so that it can be trained on two cores from a thousand questions. A
//! passage is about 450 bytes of a section, after its heading. In each of the shipped graph's three
//! hops, a node gets messages from its neighbours in the section, its heading, its passage, the best
//! node and passage of the document, and the means of its section and its document. The weights take
//! 0.8 MB.
//!
//! Each kind of training example has a purpose:
//!
//! - FAQ pages teach long answers, and pages without one.
//! - Model-written paraphrases of their English questions teach it not to wait for a heading that
//!   repeats the question.
//! - Wrong sections that are headed by words of the question teach it not to trust every such heading.
//! - The sentences of SQuAD and SQuADShifts, with some questions joined in pairs or made unanswerable,
//!   teach short and scattered answers.
//! - Echoes and restatements, for a quarter of the first and fourth kinds, teach that a node which
//!   repeats the question does not answer it.

mod edges;

use std::sync::Arc;

use burn::prelude::*;
use burn::tensor::activation;
use cvcqa_kernels::{Affine, Dropout, add_norm, dropout, feed_forward, linear};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use crate::source::{Initialiser, Source};
use crate::{Error, Parameter, Parameters};
use edges::{MESSAGES, Neighbours};

/// Trained by `cargo xtask hgnn`. The NOTICE beside it gives its sources and its licence.
const BUILT_IN: &[u8] = include_bytes!("page_graph/weights.safetensors");

/// The number of values of [`Vertex::kind`].
const KINDS: usize = 8;
/// The numbers that describe a vertex beside its state: seven measures, and its kind.
const FEATURES: usize = 7 + KINDS;
/// The cross-encoder's logits lie between about -12 and 12.
const LOGIT_SCALE: f32 = 5.0;
const NORM_EPSILON: f32 = 1e-5;
/// The state has many more numbers than the training set can pin down, so most are dropped.
const STATE_DROPOUT: f32 = 0.5;
const HIDDEN_DROPOUT: f32 = 0.1;

/// What the cross-encoder made of one node or passage.
#[derive(Debug, Clone)]
pub struct Vertex {
    /// The pooled state, `[encoder_width]`.
    pub state: Vec<f32>,
    /// The cross-encoder's score.
    pub logit: f32,
    /// The length of the text.
    pub bytes: usize,
    /// The share of the question's words that the text has, and the share of its own that the question has.
    pub overlap: [f32; 2],
    /// A node's marker, or [`Self::PASSAGE`].
    pub kind: u8,
}

impl Vertex {
    /// The kind of a heading.
    pub const HEADING: u8 = 1;
    /// The kind of a passage.
    pub const PASSAGE: u8 = KINDS as u8 - 1;

    /// `best` is the highest logit among the document's vertices of the same level.
    fn features(&self, best: f32) -> impl Iterator<Item = f32> {
        let measures = [
            self.logit / LOGIT_SCALE,
            sigmoid(self.logit),
            (self.logit - best) / LOGIT_SCALE,
            (self.logit - best).exp(),
            (self.bytes.min(1000) as f32).ln_1p() / 2.0 - 2.0,
            self.overlap[0],
            self.overlap[1],
        ];
        let kind = (0..KINDS as u8).map(|kind| f32::from(kind == self.kind));
        measures.into_iter().chain(kind)
    }
}

/// A document as the graph sees it.
#[derive(Debug, Clone, Default)]
pub struct DocumentGraph {
    /// The nodes, in reading order.
    pub nodes: Vec<Vertex>,
    /// Each passage, and the number of nodes that it holds. Together they hold every node, in order.
    pub passages: Vec<(Vertex, usize)>,
    /// The number of nodes in each section. Together they hold every node, in order.
    pub sections: Vec<usize>,
}

/// The sizes of a [`PageGraph`], and what it is used with. They are stored in its weights' file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PageGraphConfig {
    /// The cross-encoder's hub name and revision.
    pub encoder: String,
    /// The width of the cross-encoder's states.
    pub encoder_width: usize,
    /// The width of the graph's states.
    pub width: usize,
    /// The number of graph layers. With 0, each node is scored by itself.
    pub hops: usize,
    /// The score that a chosen node exceeds.
    pub threshold: f32,
}

/// A feed-forward block with a residual and a layer norm.
#[derive(Debug, Clone)]
struct Block {
    expand: Affine<2>,
    contract: Affine<2>,
    norm: Affine<1>,
}

/// Graph layers over the nodes, passages and sections of documents. They run on the CPU.
#[derive(Debug, Clone)]
pub struct PageGraph {
    config: PageGraphConfig,
    input: Affine<2>,
    /// The first block reads a vertex by itself, and each of the others is a hop.
    blocks: Vec<Block>,
    output: Affine<2>,
}

impl PageGraph {
    /// Returns the trained graph that ships with this crate.
    pub fn built_in() -> Result<Self, Error> {
        let damaged = |cause: String| Error::Architecture(format!("the built-in HGNN: {cause}"));
        let (_, header) =
            SafeTensors::read_metadata(BUILT_IN).map_err(|it| damaged(it.to_string()))?;
        let note = header.metadata().iter().flat_map(|it| it.values()).next();
        let config = serde_json::from_str(note.map_or("", String::as_str))
            .map_err(|it| damaged(it.to_string()))?;
        let tensors = SafeTensors::deserialize(BUILT_IN).map_err(|it| damaged(it.to_string()))?;
        let parameters = tensors.iter().map(|(name, tensor)| {
            let values = tensor.data().as_chunks().0.iter();
            let values = values.copied().map(f32::from_le_bytes).collect();
            let parameter = Parameter::from_values(values, tensor.shape(), &Device::flex());
            (name.to_owned(), parameter)
        });
        Self::new(config, &parameters.collect())
    }

    /// Returns random weights to start training from.
    pub fn initial_parameters(config: PageGraphConfig, seed: u64) -> Result<Parameters, Error> {
        let mut initialiser = Initialiser::new(seed, &Device::flex());
        initialiser.deviation = 0.05;
        let mut source = Source::new("new weights", |name, shape| {
            Ok(Some(initialiser.make(name, shape)))
        });
        Self::load(config, &mut source)?;
        Ok(source.into_taken())
    }

    /// Builds the graph from these weights. Gradients flow to them.
    pub fn new(config: PageGraphConfig, parameters: &Parameters) -> Result<Self, Error> {
        Self::load(config, &mut Source::of(parameters))
    }

    fn load(config: PageGraphConfig, source: &mut Source) -> Result<Self, Error> {
        let width = config.width;
        let input = source.affine("input", [width, config.encoder_width + FEATURES])?;
        let block = |index| {
            let inputs = if index == 0 { width } else { MESSAGES * width };
            Ok(Block {
                expand: source.affine(&format!("blocks.{index}.expand"), [2 * width, inputs])?,
                contract: source.affine(&format!("blocks.{index}.contract"), [width, 2 * width])?,
                norm: source.affine(&format!("blocks.{index}.norm"), [width])?,
            })
        };
        Ok(Self {
            input,
            blocks: (0..=config.hops).map(block).collect::<Result<_, Error>>()?,
            output: source.affine("output", [2, width])?,
            config,
        })
    }

    /// Returns the graph's sizes, its cross-encoder and its threshold.
    pub fn config(&self) -> &PageGraphConfig {
        &self.config
    }

    /// Computes two logits for each node of the documents, `[nodes, 2]`. The first says that the node
    /// is part of the answer, if there is one. The second, which counts only at a document's best node,
    /// says that there is one. A seed turns dropout on. Every document must have a node.
    pub fn logits(&self, documents: &[&DocumentGraph], dropout_seed: Option<u64>) -> Tensor<2> {
        let levels = documents.iter().map(|it| Vec::from_iter(&it.nodes));
        let passages = documents.iter().map(|it| it.passages.iter());
        let levels = levels.chain(passages.map(|it| it.map(|(vertex, _)| vertex).collect()));
        let (mut states, mut features) = (Vec::<f32>::new(), Vec::new());
        for level in levels {
            let best = level.iter().map(|it| it.logit).fold(f32::MIN, f32::max);
            states.extend(level.iter().flat_map(|it| &it.state));
            features.extend(level.iter().flat_map(|it| it.features(best)));
        }
        let rows = features.len() / FEATURES;
        let mask = |rate, rows, site| {
            let random = ChaCha8Rng::seed_from_u64(dropout_seed?);
            let keys: Arc<[u32]> = random.random_iter().take(rows).collect();
            Some(Dropout::new(rate, keys, site))
        };
        let matrix = |values: Vec<f32>| {
            let shape = [rows, values.len() / rows];
            Tensor::<2>::from_data(TensorData::new(values, shape), &Device::flex())
        };
        let states = dropout(matrix(states), mask(STATE_DROPOUT, rows, 0));
        // The few features would otherwise be drowned by the many numbers of the state.
        let input = Tensor::cat(vec![states * 0.2, matrix(features) * 2.0], 1);

        let apply = |index: usize, input, residual: Tensor<2>| {
            let Block {
                expand,
                contract,
                norm,
            } = self.blocks[index].clone();
            let mask = mask(HIDDEN_DROPOUT, residual.dims()[0], index as u32 + 1);
            let change = feed_forward(input, expand, contract);
            add_norm(change, residual, norm, NORM_EPSILON, mask)
        };
        let vertices = linear(input, self.input.clone());
        let vertices = apply(0, vertices.clone(), vertices);
        let neighbours = Neighbours::new(documents);
        let mut nodes = vertices.clone().narrow(0, 0, neighbours.nodes());
        for hop in 0..self.config.hops {
            let messages = neighbours.messages(hop, nodes.clone(), vertices.clone());
            nodes = apply(hop + 1, messages, nodes);
        }
        linear(nodes, self.output.clone())
    }

    /// Scores a document's nodes between 0 and 1. The best node gets the probability that the document
    /// has an answer, and the others less, in proportion to their own probabilities. So one threshold
    /// decides both whether to answer and how much to choose. A heading scores 0.
    pub fn scores(&self, document: &DocumentGraph) -> Vec<f32> {
        if document.nodes.is_empty() {
            return Vec::new();
        }
        let probabilities = activation::sigmoid(self.logits(&[document], None)).into_data();
        let probabilities: Vec<f32> = probabilities.iter().collect();
        let rows = probabilities.as_chunks::<2>().0.iter().zip(&document.nodes);
        let rows = Vec::from_iter(rows.map(|(&row, node)| match node.kind {
            Vertex::HEADING => [0.0; 2],
            _ => row,
        }));
        let best = rows.iter().max_by(|a, b| a[0].total_cmp(&b[0]));
        let [best, has_answer] = best.copied().unwrap_or_default();
        let scale = has_answer / best.max(f32::MIN_POSITIVE);
        rows.iter().map(|row| row[0] * scale).collect()
    }
}

fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(logits: &[f32]) -> DocumentGraph {
        let vertex = |kind, logit| Vertex {
            state: vec![0.0; 384],
            logit,
            bytes: 80,
            overlap: [sigmoid(logit) / 2.0; 2],
            kind,
        };
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        let mut nodes = Vec::from_iter(logits.iter().map(|&logit| vertex(0, logit)));
        nodes.insert(0, vertex(Vertex::HEADING, best));
        DocumentGraph {
            passages: vec![(vertex(Vertex::PASSAGE, best), nodes.len())],
            sections: vec![nodes.len()],
            nodes,
        }
    }

    #[test]
    fn the_built_in_weights_are_small_and_follow_the_cross_encoder() {
        assert!(BUILT_IN.len() < 5_000_000);
        let graph = PageGraph::built_in().unwrap();
        let liked = graph.scores(&document(&[9.0, -11.0]));
        let disliked = graph.scores(&document(&[-11.0, -11.0]));
        assert_eq!(liked[0], 0.0, "a heading is never chosen");
        assert!(
            liked[1] > liked[2] && liked[1] > disliked[1],
            "{liked:?} {disliked:?}"
        );
        assert!(disliked.iter().all(|&it| it < graph.config().threshold));
        assert!(graph.scores(&DocumentGraph::default()).is_empty());
    }
}
