//! The feed-forward block with a GeGLU, a block of rows at a time.
//!
//! As in the block without a gate, the middle layer stays in the cache in inference. Training stores
//! it once, before the activation, which the backward pass computes again.

use rayon::prelude::*;

use super::bridge::Kernel;
use super::feed_forward::Scratch;
use super::linear::{fill_rows, parameter_gradients};
use super::math::{gelu, vectorised};
use super::matmul::{Mode, View};
use super::matrix::{Matrix, Output};
use super::product::{Right, multiply};
use super::weights::{Division, Products};
use crate::Dropout;

/// Inputs: the input, then the weight and bias of the expanding and of the contracting layer.
#[derive(Debug, Clone)]
pub(crate) struct GatedFeedForward {
    pub(crate) expand: Products,
    pub(crate) contract: Products,
    pub(crate) dropout: Option<Dropout>,
}

#[derive(Debug, Clone)]
pub(crate) struct Saved {
    input: Matrix,
    expand: Matrix,
    contract: Matrix,
    /// `[rows, 2 * units]`: the GELU's inputs, then the gates.
    expanded: Matrix,
}

impl Kernel<5> for GatedFeedForward {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 5], tracked: bool) -> (Matrix, Option<Saved>) {
        let [input, expand, expand_bias, contract, contract_bias] = inputs;
        let units = contract.columns;
        assert_eq!(expand.rows, 2 * units, "each unit has an input and a gate");
        let (first_layer, second_layer) = rayon::join(
            || self.expand.forward(expand.view(), Division::Whole),
            || self.contract.forward(contract.view(), Division::Whole),
        );
        let rows = self.expand.operands.block_rows();
        let scratch = Scratch::new(rows.min(input.rows) * 2 * units);
        let run = |block: usize, values: &[f32], output: &mut [f32], kept: Option<&mut [f32]>| {
            let values = View::new(values, input.columns);
            scratch.with(values.rows * 2 * units, |middle| {
                fill_rows(middle, expand_bias.values());
                multiply(middle, 2 * units, values, &first_layer[0], Mode::Add);
                if let Some(kept) = kept {
                    kept.copy_from_slice(middle);
                }
                self.activate(block * rows, middle, units);
                let activated = View::new(middle, 2 * units).columns(0..units);
                fill_rows(output, contract_bias.values());
                multiply(
                    output,
                    contract.rows,
                    activated,
                    &second_layer[0],
                    Mode::Add,
                );
            });
        };

        let mut output = Output::new(input.rows, contract.rows);
        let blocks = input.blocks_of(rows).zip(output.blocks_of(rows));
        let blocks = blocks.enumerate();
        if !tracked {
            blocks.for_each(|(block, (values, output))| run(block, values, output, None));
            return (output.finish(), None);
        }
        let mut expanded = Output::new(input.rows, 2 * units);
        blocks
            .zip(expanded.blocks_of(rows))
            .for_each(|((block, (values, output)), kept)| run(block, values, output, Some(kept)));
        let saved = Saved {
            input,
            expand,
            contract,
            expanded: expanded.finish(),
        };
        (output.finish(), Some(saved))
    }

    fn backward(&self, saved: Saved, gradient: Matrix, _: [bool; 5]) -> [Option<Matrix>; 5] {
        let Saved {
            input,
            expand,
            contract,
            mut expanded,
        } = saved;
        let units = contract.columns;
        let operands = self.expand.operands;
        let (expand, contract) = rayon::join(
            || Right::of(expand.view(), operands),
            || Right::of(contract.view(), operands),
        );
        let rows = operands.block_rows();
        let mut activated = Output::new(input.rows, units);
        let mut of_input = Output::new(input.rows, input.columns);

        // `expanded` becomes its own gradient, and `activated` briefly holds its own.
        let blocks = (
            gradient.blocks_of(rows),
            expanded.blocks_mut_of(rows),
            activated.blocks_of(rows),
            of_input.blocks_of(rows),
        );
        blocks.into_par_iter().enumerate().for_each(
            |(block, (above, expanded, activated, of_input))| {
                let above = View::new(above, gradient.columns);
                multiply(activated, units, above, &contract, Mode::Overwrite);
                self.through_activation(block * rows, expanded, activated, units);
                let of_expanded = View::new(expanded, 2 * units);
                multiply(
                    of_input,
                    input.columns,
                    of_expanded,
                    &expand,
                    Mode::Overwrite,
                );
            },
        );

        let activated = activated.finish();
        let ((expand, expand_bias), (contract, contract_bias)) = rayon::join(
            || parameter_gradients(&input, &expanded, operands),
            || parameter_gradients(&activated, &gradient, operands),
        );
        [
            of_input.finish(),
            expand,
            expand_bias,
            contract,
            contract_bias,
        ]
        .map(Some)
    }
}

impl GatedFeedForward {
    /// Replaces the first half of each row of `middle`, `[rows, 2 * units]`, with the activations.
    fn activate(&self, first_row: usize, middle: &mut [f32], units: usize) {
        vectorised!({
            for (index, row) in middle.chunks_exact_mut(2 * units).enumerate() {
                let (values, gates) = row.split_at_mut(units);
                for (value, gate) in values.iter_mut().zip(&*gates) {
                    *value = gelu(*value).0 * gate;
                }
                if let Some(dropout) = &self.dropout {
                    dropout.apply(first_row + index, 0, values);
                }
            }
        });
    }

    /// On entry `activated`, `[rows, units]`, holds the gradient of the activations. On return it
    /// holds the activations, and `expanded`, `[rows, 2 * units]`, holds its own gradient.
    fn through_activation(
        &self,
        first_row: usize,
        expanded: &mut [f32],
        activated: &mut [f32],
        units: usize,
    ) {
        let rows = expanded
            .chunks_exact_mut(2 * units)
            .zip(activated.chunks_exact_mut(units));
        vectorised!({
            for (index, (expanded, activated)) in rows.enumerate() {
                if let Some(dropout) = &self.dropout {
                    dropout.apply(first_row + index, 0, activated);
                }
                let (values, gates) = expanded.split_at_mut(units);
                for ((value, gate), activation) in values.iter_mut().zip(gates).zip(&mut *activated)
                {
                    let gradient = *activation;
                    let (output, slope) = gelu(*value);
                    *activation = output * *gate;
                    *value = gradient * *gate * slope;
                    *gate = gradient * output;
                }
                if let Some(dropout) = &self.dropout {
                    dropout.apply(first_row + index, 0, activated);
                }
            }
        });
    }
}
