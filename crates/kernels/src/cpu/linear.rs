//! The linear layer.

use rayon::prelude::*;

use super::bridge::Kernel;
use super::math::{add_to, vectorised};
use super::matmul::{Mode, View};
use super::matrix::{Matrix, Output};
use super::product::{Operands, Right, add_transposed, multiply};
use super::weights::{Division, Products};

/// The largest side of the part of a weight's gradient that one task sums.
const GRADIENT_SIDE: usize = 384;
/// The smallest side worth making, for the sake of more tasks.
const SMALLEST_GRADIENT_SIDE: usize = 48;

/// Inputs: the input, the weight and the bias.
#[derive(Debug, Clone)]
pub(crate) struct Linear(pub(crate) Products);

impl Kernel<3> for Linear {
    type Saved = [Matrix; 2];

    fn forward(&self, inputs: [Matrix; 3], tracked: bool) -> (Matrix, Option<Self::Saved>) {
        let [input, weight, bias] = inputs;
        let (packed, rows) = (
            self.0.forward(weight.view(), Division::Whole),
            self.0.operands.block_rows(),
        );
        let mut output = Output::new(input.rows, weight.rows);
        let blocks = input.blocks_of(rows).zip(output.blocks_of(rows));
        blocks.for_each(|(block, output)| {
            fill_rows(output, bias.values());
            multiply(
                output,
                weight.rows,
                View::new(block, input.columns),
                &packed[0],
                Mode::Add,
            );
        });
        (output.finish(), tracked.then_some([input, weight]))
    }

    fn backward(
        &self,
        saved: Self::Saved,
        gradient: Matrix,
        wanted: [bool; 3],
    ) -> [Option<Matrix>; 3] {
        let [input, weight] = saved;
        let input_gradient = wanted[0].then(|| {
            let (weight, rows) = (
                Right::of(weight.view(), self.0.operands),
                self.0.operands.block_rows(),
            );
            let mut output = Output::new(input.rows, input.columns);
            let blocks = gradient.blocks_of(rows).zip(output.blocks_of(rows));
            blocks.for_each(|(block, output)| {
                let block = View::new(block, gradient.columns);
                multiply(output, input.columns, block, &weight, Mode::Overwrite);
            });
            output.finish()
        });
        let (weight_gradient, bias_gradient) =
            parameter_gradients(&input, &gradient, self.0.operands);
        [input_gradient, Some(weight_gradient), Some(bias_gradient)]
    }
}

/// Starts each row of a product's output at the bias.
pub(super) fn fill_rows(output: &mut [f32], bias: &[f32]) {
    for row in output.chunks_exact_mut(bias.len()) {
        row.copy_from_slice(bias);
    }
}

/// The gradients of the weight, `gradientᵀ · input`, and of the bias.
///
/// Tasks divide the result and not the rows, so the order of each sum is the same for any number
/// of threads.
pub(super) fn parameter_gradients(
    input: &Matrix,
    gradient: &Matrix,
    operands: Operands,
) -> (Matrix, Matrix) {
    let (outputs, inputs) = (gradient.columns, input.columns);
    let [height, width] = task_shape([outputs, inputs]);
    let mut weight = vec![0.0; outputs * inputs];
    let mut bias = vec![0.0; outputs];

    let bands = weight
        .par_chunks_mut(height * inputs)
        .zip(bias.par_chunks_mut(height));
    bands.enumerate().for_each(|(band, (weight, bias))| {
        let gradient = gradient
            .view()
            .columns(band * height..band * height + bias.len());
        let parts: Vec<_> = (0..inputs.div_ceil(width))
            .into_par_iter()
            .map(|part| {
                let input = input
                    .view()
                    .columns(part * width..inputs.min((part + 1) * width));
                sum_over_rows(input, gradient, part == 0, operands)
            })
            .collect();
        bias.copy_from_slice(&parts[0].1);
        for (row, weight) in weight.chunks_exact_mut(inputs).enumerate() {
            for (target, (part, _)) in weight.chunks_mut(width).zip(&parts) {
                target.copy_from_slice(&part[row * target.len()..][..target.len()]);
            }
        }
    });
    (
        Matrix::from_values(weight, outputs, inputs),
        Matrix::from_values(bias, 1, outputs),
    )
}

/// Large parts repack the operands least; they shrink until every thread has one.
fn task_shape(whole: [usize; 2]) -> [usize; 2] {
    let mut shape = whole.map(|side| side.min(GRADIENT_SIDE));
    let tasks = |shape: [usize; 2]| whole[0].div_ceil(shape[0]) * whole[1].div_ceil(shape[1]);
    while tasks(shape) < rayon::current_num_threads() {
        let longer = usize::from(shape[1] > shape[0]);
        if shape[longer] < 2 * SMALLEST_GRADIENT_SIDE {
            break;
        }
        shape[longer] = shape[longer].div_ceil(2);
    }
    shape
}

/// `gradientᵀ · input`, and the sums of `gradient`'s columns if `with_bias`.
fn sum_over_rows(
    input: View,
    gradient: View,
    with_bias: bool,
    operands: Operands,
) -> (Vec<f32>, Vec<f32>) {
    let mut weight = vec![0.0; gradient.columns * input.columns];
    let mut bias = vec![0.0; gradient.columns];
    let (mut right, mut buffer) = (Right::empty(operands), Vec::new());
    let rows_at_once = 2 * operands.block_rows();
    for first in (0..input.rows).step_by(rows_at_once) {
        let rows = first..input.rows.min(first + rows_at_once);
        if with_bias {
            vectorised!({
                rows.clone()
                    .for_each(|row| add_to(&mut bias, gradient.row(row)))
            });
        }
        right.load(input.rows(rows.clone()));
        add_transposed(
            &mut weight,
            input.columns,
            gradient.rows(rows),
            &right,
            &mut buffer,
        );
    }
    (weight, bias)
}
