//! The linear layer and the feed-forward block in `int8`, for inference.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use burn::backend::Flex;
use burn::prelude::*;
use rayon::prelude::*;

use super::bridge::storage;
use super::math::gelu;
use super::matmul::View;
use super::matrix::{Matrix, Output};
use super::tiled::int8::{Inputs, Weights};
use crate::Affine;

/// The rows that one task takes.
const BLOCK_ROWS: usize = 192;
/// The feed-forward block's middle layer is made and used this many units at a time, so that it stays
/// in the cache. Each part has its own scales, which also confines the harm of an outlier.
const MIDDLE_PART: usize = 512;

struct Scratch {
    inputs: Inputs,
    middle: Vec<f32>,
    middle_inputs: Inputs,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch {
    inputs: Inputs::new(),
    middle: Vec::new(),
    middle_inputs: Inputs::new(),
}));

/// Linear layers that read the same input, with `int8` weights, for inference on the CPU.
///
/// The input is quantised with a scale for each row, so a row's result does not depend on the others.
pub struct Int8Linear<const N: usize>([(Weights, Vec<f32>); N]);

/// [`crate::feed_forward`] or [`crate::gated_feed_forward`] with `int8` weights, as in [`Int8Linear`].
pub struct Int8FeedForward {
    parts: Vec<MiddlePart>,
    contract_bias: Vec<f32>,
}

/// The weights of up to [`MIDDLE_PART`] units of a feed-forward block's middle layer.
struct MiddlePart {
    expand: (Weights, Vec<f32>),
    gate: Option<(Weights, Vec<f32>)>,
    contract: Weights,
}

impl<const N: usize> Int8Linear<N> {
    /// Quantises `f32` layers that are on the CPU, with a scale for each output.
    pub fn new(layers: [&Affine<2>; N]) -> Self {
        Self(layers.map(|layer| {
            let (weight, bias) = parameters(layer);
            (Weights::new(weight.view()), bias)
        }))
    }

    /// `[rows, inputs]` to each layer's `[rows, outputs]`. No gradient flows through it.
    pub fn forward(&self, input: Tensor<2>) -> [Tensor<2>; N] {
        let input = Matrix::new(storage(input));
        let mut outputs = self
            .0
            .each_ref()
            .map(|(_, bias)| Output::new(input.rows, bias.len()));
        let mut blocks = outputs
            .each_mut()
            .map(|output| output.lazy_blocks_of(BLOCK_ROWS).into_iter());
        let tasks = input.values().chunks(BLOCK_ROWS * input.columns);
        let tasks =
            Vec::from_iter(tasks.map(|block| (block, blocks.each_mut().map(Iterator::next))));
        tasks
            .into_par_iter()
            .with_max_len(1)
            .for_each(|(block, outputs)| {
                SCRATCH.with_borrow_mut(|Scratch { inputs, .. }| {
                    inputs.load(View::new(block, input.columns));
                    for ((weights, bias), output) in
                        self.0.iter().zip(outputs.into_iter().flatten())
                    {
                        inputs.multiply(weights, bias, output.zeroed(), |product, _, bias| {
                            product + bias
                        });
                    }
                });
            });
        drop(blocks);
        outputs.map(tensor)
    }
}

impl Int8FeedForward {
    /// Quantises `f32` layers that are on the CPU.
    pub fn new(expand: &Affine<2>, contract: &Affine<2>) -> Self {
        Self::quantize(expand, contract, false)
    }

    /// Quantises the `f32` layers of a [`crate::gated_feed_forward`], which are on the CPU.
    pub fn gated(expand: &Affine<2>, contract: &Affine<2>) -> Self {
        Self::quantize(expand, contract, true)
    }

    fn quantize(expand: &Affine<2>, contract: &Affine<2>, is_gated: bool) -> Self {
        let (expand, expand_bias) = parameters(expand);
        let (contract, contract_bias) = parameters(contract);
        let units = contract.columns;
        let outputs = if is_gated { 2 * units } else { units };
        assert_eq!(expand.rows, outputs, "the two layers fit each other");
        let expanding = |rows: Range<usize>| {
            let weights = Weights::new(expand.view().rows(rows.clone()));
            (weights, expand_bias[rows].to_vec())
        };
        let part = |first: usize| {
            let end = units.min(first + MIDDLE_PART);
            MiddlePart {
                expand: expanding(first..end),
                gate: is_gated.then(|| expanding(units + first..units + end)),
                contract: Weights::new(contract.view().columns(first..end)),
            }
        };
        let firsts = (0..units).into_par_iter().step_by(MIDDLE_PART);
        Self {
            parts: firsts.map(part).collect(),
            contract_bias,
        }
    }

    /// `[rows, width]` to `[rows, width]`. No gradient flows through it.
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let input = Matrix::new(storage(input));
        let mut output = Output::new(input.rows, self.contract_bias.len());
        let blocks = input
            .blocks_of(BLOCK_ROWS)
            .zip(output.blocks_of(BLOCK_ROWS));
        blocks.for_each(|(block, output)| {
            let block = View::new(block, input.columns);
            SCRATCH.with_borrow_mut(|scratch| self.forward_block(block, output, scratch));
        });
        tensor(output)
    }

    fn forward_block(&self, input: View, output: &mut [f32], scratch: &mut Scratch) {
        let Scratch {
            inputs,
            middle,
            middle_inputs,
        } = scratch;
        inputs.load(input);
        middle.resize(BLOCK_ROWS * MIDDLE_PART, 0.0);
        for (index, part) in self.parts.iter().enumerate() {
            let (expand, bias) = &part.expand;
            let middle = &mut middle[..input.rows * bias.len()];
            inputs.multiply(
                expand,
                bias,
                middle,
                #[inline(always)]
                |product, _, bias| gelu(product + bias).0,
            );
            if let Some((gate, bias)) = &part.gate {
                inputs.multiply(gate, bias, middle, |product, value, bias| {
                    value * (product + bias)
                });
            }
            middle_inputs.load(View::new(middle, bias.len()));
            // Two calls, since a choice inside the loop would keep it from being vectorised.
            let contract = &part.contract;
            let bias = &self.contract_bias;
            match index {
                0 => middle_inputs
                    .multiply(contract, bias, output, |product, _, bias| product + bias),
                _ => {
                    middle_inputs.multiply(contract, bias, output, |product, sum, _| product + sum)
                }
            }
        }
    }
}

fn parameters(layer: &Affine<2>) -> (Matrix, Vec<f32>) {
    let bias = Matrix::new(storage(layer.bias.clone().unsqueeze::<2>()));
    (
        Matrix::new(storage(layer.weight.clone())),
        bias.values().to_vec(),
    )
}

fn tensor(output: Output) -> Tensor<2> {
    Tensor::from_primitive::<Flex>(output.finish().into_storage())
}

impl<const N: usize> fmt::Debug for Int8Linear<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Int8Linear").finish_non_exhaustive()
    }
}

impl fmt::Debug for Int8FeedForward {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Int8FeedForward")
            .finish_non_exhaustive()
    }
}
