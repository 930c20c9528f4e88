//! Linear, bias, GELU and linear again, a block of rows at a time.
//!
//! The wide middle layer of a block never leaves the cache in inference. Training stores it once,
//! before the GELU, and computes the GELU again on the way back.

use rayon::prelude::*;

use super::bridge::Kernel;
use super::linear::{fill_rows, parameter_gradients};
use super::math::{gelu, vectorised};
use super::matmul::{Mode, View};
use super::matrix::{Matrix, Output};
use super::product::multiply;
use super::weights::{Division, Products};

/// Inputs: the input, then the weight and bias of the expanding and of the contracting layer.
#[derive(Debug, Clone)]
pub(crate) struct FeedForward {
    expand: Products,
    contract: Products,
}

impl FeedForward {
    /// Both layers compute as the expanding one does.
    pub(crate) fn new(expand: Products, mut contract: Products) -> Self {
        if contract.operands != expand.operands {
            contract = Products::new(expand.operands);
        }
        Self { expand, contract }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Saved {
    input: Matrix,
    expand: Matrix,
    contract: Matrix,
    before_gelu: Matrix,
}

impl Kernel<5> for FeedForward {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 5], tracked: bool) -> (Matrix, Option<Saved>) {
        let [input, expand, expand_bias, contract, contract_bias] = inputs;
        let (width, middle_width) = (input.columns, expand.rows);
        let (first_layer, second_layer) = rayon::join(
            || self.expand.forward(expand.view(), Division::ByColumns),
            || self.contract.forward(contract.view(), Division::ByTerms),
        );
        let operands = self.expand.operands;
        let (rows, parts) = (
            operands.block_rows(),
            Vec::from_iter(operands.parts(middle_width)),
        );
        let scratch = Scratch::new(rows.min(input.rows) * parts[0].len());
        let run = |input: &[f32], output: &mut [f32], mut kept: Option<&mut [f32]>| {
            let input = View::new(input, width);
            fill_rows(output, contract_bias.values());
            for (index, units) in parts.iter().enumerate() {
                scratch.with(input.rows * units.len(), |middle| {
                    fill_rows(middle, &expand_bias.values()[units.clone()]);
                    multiply(middle, units.len(), input, &first_layer[index], Mode::Add);
                    let kept_rows = kept
                        .iter_mut()
                        .flat_map(|kept| kept.chunks_exact_mut(middle_width));
                    for (kept, row) in kept_rows.zip(middle.chunks_exact(units.len())) {
                        kept[units.clone()].copy_from_slice(row);
                    }
                    vectorised!({
                        for value in middle.iter_mut() {
                            *value = gelu(*value).0;
                        }
                    });
                    let middle = View::new(middle, units.len());
                    multiply(
                        output,
                        contract.rows,
                        middle,
                        &second_layer[index],
                        Mode::Add,
                    );
                });
            }
        };

        let mut output = Output::new(input.rows, contract.rows);
        let blocks = input.blocks_of(rows).zip(output.blocks_of(rows));
        if !tracked {
            blocks.for_each(|(input, output)| run(input, output, None));
            return (output.finish(), None);
        }
        let mut before_gelu = Output::new(input.rows, middle_width);
        blocks
            .zip(before_gelu.blocks_of(rows))
            .for_each(|((input, output), kept)| run(input, output, Some(kept)));
        (
            output.finish(),
            Some(Saved {
                input,
                expand,
                contract,
                before_gelu: before_gelu.finish(),
            }),
        )
    }

    fn backward(&self, saved: Saved, gradient: Matrix, _: [bool; 5]) -> [Option<Matrix>; 5] {
        let Saved {
            input,
            expand,
            contract,
            before_gelu: mut middle,
        } = saved;
        let (width, middle_width) = (input.columns, middle.columns);
        let (expand, contract) = rayon::join(
            || self.expand.pack(expand.view(), Division::ByTerms),
            || self.contract.pack(contract.view(), Division::ByColumns),
        );
        let operands = self.expand.operands;
        let rows = operands.block_rows();
        let mut middle_gradient = Output::new(input.rows, middle_width);
        let mut input_gradient = Output::new(input.rows, width);

        // `middle` passes through the GELU in place, ready for the contracting layer's gradient.
        let blocks = (
            gradient.blocks_of(rows),
            middle.blocks_mut_of(rows),
            middle_gradient.blocks_of(rows),
            input_gradient.blocks_of(rows),
        );
        blocks
            .into_par_iter()
            .for_each(|(above, middle, middle_gradient, input_gradient)| {
                let above = View::new(above, gradient.columns);
                for (index, units) in operands.parts(middle_width).enumerate() {
                    let part = &mut middle_gradient[units.start..];
                    multiply(part, middle_width, above, &contract[index], Mode::Overwrite);
                    let rows = middle
                        .chunks_exact_mut(middle_width)
                        .zip(middle_gradient.chunks_exact_mut(middle_width));
                    vectorised!({
                        for (values, gradients) in rows {
                            for (value, gradient) in values[units.clone()]
                                .iter_mut()
                                .zip(&mut gradients[units.clone()])
                            {
                                let (activated, slope) = gelu(*value);
                                *value = activated;
                                *gradient *= slope;
                            }
                        }
                    });
                    let part = View::new(middle_gradient, middle_width).columns(units);
                    let mode = if index == 0 {
                        Mode::Overwrite
                    } else {
                        Mode::Add
                    };
                    multiply(input_gradient, width, part, &expand[index], mode);
                }
            });

        let middle_gradient = middle_gradient.finish();
        let ((expand, expand_bias), (contract, contract_bias)) = rayon::join(
            || parameter_gradients(&input, &middle_gradient, operands),
            || parameter_gradients(&middle, &gradient, operands),
        );
        [
            input_gradient.finish(),
            expand,
            expand_bias,
            contract,
            contract_bias,
        ]
        .map(Some)
    }
}

/// Buffers that tasks borrow and hand back, so that a thread keeps meeting one that is in cache.
pub(super) struct Scratch {
    free: std::sync::Mutex<Vec<Vec<f32>>>,
    capacity: usize,
}

impl Scratch {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            free: Default::default(),
            capacity,
        }
    }

    pub(super) fn with(&self, length: usize, work: impl FnOnce(&mut [f32])) {
        let free = || {
            self.free
                .lock()
                .expect("nothing panics while holding the lock")
        };
        let buffer = free().pop();
        let mut buffer = buffer.unwrap_or_else(|| vec![0.0; self.capacity]);
        work(&mut buffer[..length]);
        free().push(buffer);
    }
}
