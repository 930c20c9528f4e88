//! QANet: blocks of separable convolutions, self-attention and a feed-forward layer, below and above
//! attention between the document and the question.
//!
//! A highway and one block of four convolutions come before that attention, and three rounds of seven
//! blocks of two convolutions after it. There is no stochastic depth.

use burn::prelude::*;
use burn::tensor::activation::relu;
use cvcqa_kernels::{Affine, AttentionLayout, Packing, add_norm, attention, linear};

use super::layers::{AttentionFlow, EPSILON, Highway, Pass, Return};
use crate::Error;
use crate::batch::Rows;
use crate::source::Source;

/// How often the modelling blocks are applied, with the same weights. The result joins them all.
pub(super) const ROUNDS: usize = 3;
const MODELLING_BLOCKS: usize = 7;
const HEADS: usize = 4;
/// A block's convolutions, and the tokens that each spans.
const EMBEDDING_CONVOLUTIONS: (usize, usize) = (4, 7);
const MODELLING_CONVOLUTIONS: (usize, usize) = (2, 5);

#[derive(Debug, Clone)]
pub(super) struct QaNet {
    highway: Highway,
    embedding: Block,
    flow: AttentionFlow,
    projection: Affine<2>,
    modelling: Vec<Block>,
    norm: Affine<1>,
    width: usize,
}

impl QaNet {
    pub(super) fn load(source: &mut Source, inputs: usize, width: usize) -> Result<Self, Error> {
        let block = |index| {
            Block::load(
                source,
                &format!("modelling.{index}"),
                width,
                MODELLING_CONVOLUTIONS,
            )
        };
        Ok(Self {
            modelling: (0..MODELLING_BLOCKS).map(block).collect::<Result<_, _>>()?,
            highway: Highway::load(source, inputs, width)?,
            embedding: Block::load(source, "embedding", width, EMBEDDING_CONVOLUTIONS)?,
            flow: AttentionFlow::load(source, width, Return::Coattention)?,
            projection: source.affine("projection", [width, 4 * width])?,
            norm: source.affine("LayerNorm", [width])?,
            width,
        })
    }

    /// `[tokens, inputs]` to `[the documents' tokens, ROUNDS * width]`.
    pub(super) fn forward(&self, embedded: Tensor<2>, pass: &mut Pass) -> Tensor<2> {
        let words = self.highway.forward(embedded);
        let [(documents, places), (questions, _)] = [pass.document.clone(), pass.question.clone()]
            .map(|side| {
                let places = Places::new(&side.layout, self.width, &words.device());
                (
                    self.embedding.forward(side.of(&words), &places, pass),
                    places,
                )
            });
        let mut hidden = linear(
            self.flow.forward(documents, questions, pass),
            self.projection.clone(),
        );
        let rounds = (0..ROUNDS).map(|_| {
            let blocks = self.modelling.iter();
            hidden = blocks.fold(hidden.clone(), |hidden, block| {
                block.forward(hidden, &places, pass)
            });
            norm(&hidden, &self.norm)
        });
        Tensor::cat(rounds.collect(), 1)
    }
}

/// Where each row is in its sequence.
struct Places {
    rows: Rows,
    /// Sinusoids, `[rows, width]`.
    encoding: Tensor<2>,
    /// For each distance from -REACH to REACH, whether that neighbour is in the same sequence, `[rows, 1]`.
    has_neighbour: Vec<Tensor<2>>,
}

impl Places {
    const REACH: usize = EMBEDDING_CONVOLUTIONS.1 / 2;

    fn new(rows: &Rows, width: usize, device: &Device) -> Self {
        let packing: &Packing = &rows.packing;
        let each = || {
            packing
                .ranges()
                .flat_map(|own| (0..own.len()).map(move |place| (place, own.len())))
        };
        let matrix = |values: Vec<f32>, columns| {
            Tensor::from_data(TensorData::new(values, [packing.rows(), columns]), device)
        };
        let rates: Vec<_> = (0..width / 2)
            .map(|pair| 1e4_f32.powf(-2.0 * pair as f32 / width as f32))
            .collect();
        let waves = each().flat_map(|(place, _)| {
            rates
                .iter()
                .flat_map(move |rate| <[f32; 2]>::from((place as f32 * rate).sin_cos()))
        });
        let has_neighbour = |tap: usize| {
            let is_inside =
                |(place, length)| (Self::REACH..length + Self::REACH).contains(&(place + tap));
            matrix(each().map(is_inside).map(f32::from).collect(), 1)
        };
        Self {
            rows: rows.clone(),
            encoding: matrix(waves.collect(), width),
            has_neighbour: (0..=2 * Self::REACH).map(has_neighbour).collect(),
        }
    }

    /// Convolves each column of `[rows, width]` within each sequence. `taps` is `[width, span]`.
    fn convolve(&self, input: Tensor<2>, taps: &Tensor<2>) -> Tensor<2> {
        let ([rows, width], span) = (input.dims(), taps.dims()[1]);
        let margin = Tensor::zeros([span / 2, width], &input.device());
        let padded = Tensor::cat(vec![margin.clone(), input, margin], 0);
        let terms = (0..span).map(|tap| {
            let is_inside = self.has_neighbour[Self::REACH - span / 2 + tap].clone();
            padded.clone().narrow(0, tap, rows)
                * is_inside
                * taps.clone().narrow(1, tap, 1).transpose()
        });
        terms.reduce(Tensor::add).expect("there is a tap")
    }
}

/// Each part reads a norm of the block's state, and is added to it.
#[derive(Debug, Clone)]
struct Block {
    /// The norm, the depthwise taps and the pointwise layer of each.
    convolutions: Vec<(Affine<1>, Tensor<2>, Affine<2>)>,
    /// The norm, and the layers for queries, keys, values and the result.
    attention: (Affine<1>, [Affine<2>; 4]),
    feed_forward: (Affine<1>, [Affine<2>; 2]),
}

impl Block {
    fn load(
        source: &mut Source,
        name: &str,
        width: usize,
        (count, span): (usize, usize),
    ) -> Result<Self, Error> {
        let convolution = |index| {
            let name = format!("{name}.convolution.{index}");
            Ok((
                source.affine(&format!("{name}.LayerNorm"), [width])?,
                source.tensor(&format!("{name}.depthwise.weight"), [width, span])?,
                source.affine(&format!("{name}.pointwise"), [width, width])?,
            ))
        };
        let convolutions = (0..count).map(convolution).collect::<Result<_, Error>>()?;
        let [before_attention, before_feed_forward] = ["attention", "feed_forward"]
            .map(|part| source.affine(&format!("{name}.{part}.LayerNorm"), [width]));
        let mut dense = |part: &str| source.affine(&format!("{name}.{part}"), [width, width]);
        let [query, key, value, output] =
            ["query", "key", "value", "output"].map(|part| dense(&format!("attention.{part}")));
        Ok(Self {
            convolutions,
            attention: (before_attention?, [query?, key?, value?, output?]),
            feed_forward: (
                before_feed_forward?,
                [dense("feed_forward.0")?, dense("feed_forward.1")?],
            ),
        })
    }

    /// On `[rows, width]`.
    fn forward(&self, input: Tensor<2>, places: &Places, pass: &mut Pass) -> Tensor<2> {
        let rows = &places.rows;
        let mut hidden = input + places.encoding.clone();
        for (before, taps, pointwise) in &self.convolutions {
            let change = relu(linear(
                places.convolve(norm(&hidden, before), taps),
                pointwise.clone(),
            ));
            hidden = hidden + pass.dropout(change, rows);
        }

        let (before, [query, key, value, output]) = &self.attention;
        let input = norm(&hidden, before);
        let [queries, keys, values] =
            [query, key, value].map(|layer| linear(input.clone(), layer.clone()));
        let layout = AttentionLayout::new(HEADS, rows.packing.clone(), rows.packing.clone());
        let change = linear(
            attention(queries, keys, values, &layout, None),
            output.clone(),
        );
        hidden = hidden + pass.dropout(change, rows);

        let (before, [first, second]) = self.feed_forward.clone();
        let change = linear(relu(linear(norm(&hidden, &before), first)), second);
        hidden + pass.dropout(change, rows)
    }
}

fn norm(input: &Tensor<2>, norm: &Affine<1>) -> Tensor<2> {
    add_norm(
        input.zeros_like(),
        input.clone(),
        norm.clone(),
        EPSILON,
        None,
    )
}
