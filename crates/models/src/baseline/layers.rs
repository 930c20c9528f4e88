//! The layers that several baselines have.

use burn::prelude::*;
use burn::tensor::activation::{relu, sigmoid, softmax};
use cvcqa_kernels::{Affine, Packing, Recurrence, dropout, linear, lookup, lstm};

use crate::batch::Rows;
use crate::source::Source;
use crate::{Error, TokenBatch};

pub(super) const EPSILON: f32 = 1e-5;
const HIGHWAY_LAYERS: usize = 2;

/// The questions of a batch, or its documents, as sequences of their own.
#[derive(Debug, Clone)]
pub(super) struct Side {
    /// Its rows in the batch.
    pub(super) rows: Vec<u32>,
    pub(super) layout: Rows,
}

impl Side {
    fn new(batch: &TokenBatch, ranges: Vec<std::ops::Range<usize>>) -> Self {
        let rows: Vec<_> = ranges
            .iter()
            .cloned()
            .flatten()
            .map(|row| row as u32)
            .collect();
        let mut layout = batch.all_tokens.only(&rows);
        layout.packing = Packing::from_lengths(ranges.iter().map(ExactSizeIterator::len));
        Self { rows, layout }
    }

    /// Its rows of `[tokens, width]`.
    pub(super) fn of(&self, tokens: &Tensor<2>) -> Tensor<2> {
        lookup(tokens.clone(), &self.rows)
    }
}

/// What the layers need to know of one batch.
pub(super) struct Pass {
    pub(super) question: Side,
    pub(super) document: Side,
    pub(super) rate: f32,
    sites: u32,
}

impl Pass {
    pub(super) fn new(batch: &TokenBatch, rate: f32) -> Self {
        let divided = batch.all_tokens.packing.ranges().zip(&batch.second_starts);
        let (questions, documents) = divided
            .map(|(rows, second)| {
                (
                    rows.start..rows.start + second,
                    rows.start + second..rows.end,
                )
            })
            .unzip();
        Self {
            question: Side::new(batch, questions),
            document: Side::new(batch, documents),
            rate,
            sites: 0,
        }
    }

    /// A dropout site that this pass has not used.
    pub(super) fn site(&mut self) -> u32 {
        self.sites += 1;
        self.sites
    }

    pub(super) fn dropout(&mut self, input: Tensor<2>, rows: &Rows) -> Tensor<2> {
        dropout(input, rows.dropout(self.rate, self.site()))
    }
}

/// Bidirectional LSTM layers.
#[derive(Debug, Clone)]
pub(super) struct BiLstm {
    /// For each layer and direction, the weights on the input and on the state.
    layers: Vec<[(Affine<2>, Tensor<2>); 2]>,
}

impl BiLstm {
    /// `width` is that of both directions together.
    pub(super) fn load(
        source: &mut Source,
        name: &str,
        [inputs, width]: [usize; 2],
        layers: usize,
    ) -> Result<Self, Error> {
        let mut direction = |layer: usize, way: &str| {
            let (name, inputs) = (
                format!("{name}.{layer}.{way}"),
                if layer == 0 { inputs } else { width },
            );
            Ok::<_, Error>((
                source.affine(&format!("{name}.input"), [2 * width, inputs])?,
                source.tensor(&format!("{name}.state.weight"), [2 * width, width / 2])?,
            ))
        };
        let layers = (0..layers).map(|layer| {
            Ok([
                direction(layer, "forwards")?,
                direction(layer, "backwards")?,
            ])
        });
        Ok(Self {
            layers: layers.collect::<Result<_, Error>>()?,
        })
    }

    /// `[rows, inputs]` to `[rows, width]`.
    pub(super) fn forward(&self, input: Tensor<2>, rows: &Rows, pass: &mut Pass) -> Tensor<2> {
        let ways = [Recurrence::forwards, Recurrence::backwards].map(|way| way(&rows.packing));
        self.layers.iter().fold(input, |input, layer| {
            let input = pass.dropout(input, rows);
            let halves = layer
                .iter()
                .cloned()
                .zip(&ways)
                .map(|((on_input, on_state), way)| {
                    lstm(linear(input.clone(), on_input), on_state, way)
                });
            Tensor::cat(halves.collect(), 1)
        })
    }
}

/// A projection, and then two layers that each gate between their input and a change of it.
#[derive(Debug, Clone)]
pub(super) struct Highway {
    projection: Affine<2>,
    /// Each layer's gate and change.
    layers: Vec<[Affine<2>; 2]>,
}

impl Highway {
    pub(super) fn load(source: &mut Source, inputs: usize, width: usize) -> Result<Self, Error> {
        let projection = source.affine("highway.projection", [width, inputs])?;
        let mut part =
            |layer, part| source.affine(&format!("highway.{layer}.{part}"), [width, width]);
        let layers =
            (0..HIGHWAY_LAYERS).map(|layer| Ok([part(layer, "gate")?, part(layer, "change")?]));
        Ok(Self {
            projection,
            layers: layers.collect::<Result<_, Error>>()?,
        })
    }

    /// `[rows, inputs]` to `[rows, width]`.
    pub(super) fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let layers = self.layers.iter().cloned();
        layers.fold(
            linear(input, self.projection.clone()),
            |input, [gate, change]| {
                let gate = sigmoid(linear(input.clone(), gate));
                input.clone() + gate * (relu(linear(input.clone(), change)) - input)
            },
        )
    }
}

/// How a document attends back to itself through the question.
#[derive(Debug, Clone, Copy)]
pub(super) enum Return {
    /// BiDAF's: one summary, of the tokens that best match any of the question's.
    Best,
    /// QANet's: each token's attention to the question, times the question's to the document.
    Coattention,
}

/// Attention both ways between a document c and its question q, by the similarity w·[c; q; c∘q].
#[derive(Debug, Clone)]
pub(super) struct AttentionFlow {
    /// `[3, width]`
    similarity: Tensor<2>,
    back: Return,
}

impl AttentionFlow {
    pub(super) fn load(source: &mut Source, width: usize, back: Return) -> Result<Self, Error> {
        let similarity = source.tensor("attention.similarity.weight", [3, width])?;
        Ok(Self { similarity, back })
    }

    /// [c; a; c∘a; c∘b] for each of the documents' rows, `[rows, 4 * width]`.
    pub(super) fn forward(
        &self,
        documents: Tensor<2>,
        questions: Tensor<2>,
        pass: &Pass,
    ) -> Tensor<2> {
        let [on_document, on_question, on_both] =
            [0, 1, 2].map(|row| self.similarity.clone().narrow(0, row, 1));
        let [document_rows, question_rows] =
            [&pass.document, &pass.question].map(|side| side.layout.packing.ranges());
        let attended = document_rows.zip(question_rows).map(|(own, asked)| {
            let c = documents.clone().narrow(0, own.start, own.len());
            let q = questions.clone().narrow(0, asked.start, asked.len());
            // [document's tokens, question's tokens]
            let scores = (c.clone() * on_both.clone() + on_question.clone())
                .matmul(q.clone().transpose())
                + c.clone().matmul(on_document.clone().transpose());
            let to_question = softmax(scores.clone(), 1);
            let b = match self.back {
                Return::Best => softmax(scores.max_dim(1), 0).transpose().matmul(c.clone()),
                Return::Coattention => to_question
                    .clone()
                    .matmul(softmax(scores, 0).transpose().matmul(c.clone())),
            };
            (to_question.matmul(q), c * b)
        });
        let (a, c_times_b) = attended.unzip();
        let [a, c_times_b] = [a, c_times_b].map(|parts| Tensor::cat(parts, 0));
        Tensor::cat(
            vec![documents.clone(), a.clone(), documents * a, c_times_b],
            1,
        )
    }
}
