//! Layer norm by itself, as pre-norm layers use it.
//!
//! The input lives on as the residual, so it is neither overwritten nor saved a second time in
//! normalised form. The backward pass normalises it again.

use rayon::prelude::*;

use super::add_norm::{normalise, sum_shares, through_normalise};
use super::bridge::Kernel;
use super::math::{add_to, vectorised};
use super::matrix::{BLOCK_ROWS, Matrix};

/// Inputs: the input, and the norm's weight and bias.
#[derive(Debug, Clone)]
pub(crate) struct LayerNorm {
    pub(crate) epsilon: f32,
}

impl Kernel<3> for LayerNorm {
    /// The input and the weight.
    type Saved = [Matrix; 2];

    fn forward(&self, inputs: [Matrix; 3], tracked: bool) -> (Matrix, Option<Self::Saved>) {
        let [input, weight, bias] = inputs;
        let [rows, width] = input.shape();
        assert_eq!(weight.columns, width, "the norm has the input's width");
        let output = Matrix::by_blocks(rows, width, |first_row, output| {
            let (weight, bias) = (weight.values(), bias.values());
            vectorised!({
                for (index, values) in output.chunks_exact_mut(width).enumerate() {
                    values.copy_from_slice(input.row(first_row + index));
                    normalise(values, self.epsilon);
                    for ((value, weight), bias) in values.iter_mut().zip(weight).zip(bias) {
                        *value = *value * weight + bias;
                    }
                }
            });
        });
        (output, tracked.then_some([input, weight]))
    }

    fn backward(
        &self,
        [input, weight]: Self::Saved,
        mut gradient: Matrix,
        _: [bool; 3],
    ) -> [Option<Matrix>; 3] {
        let width = gradient.columns;
        // `gradient` becomes the input's, in place.
        let shares = gradient.blocks_mut().enumerate().map(|(block, gradient)| {
            let [mut of_weight, mut of_bias, mut normalised] = [(); 3].map(|()| vec![0.0; width]);
            vectorised!({
                for (index, gradient) in gradient.chunks_exact_mut(width).enumerate() {
                    normalised.copy_from_slice(input.row(block * BLOCK_ROWS + index));
                    let scale = normalise(&mut normalised, self.epsilon);
                    add_to(&mut of_bias, gradient);
                    let columns = gradient.iter_mut().zip(&mut of_weight).zip(&normalised);
                    for (((gradient, of_weight), value), weight) in columns.zip(weight.values()) {
                        *of_weight += *gradient * value;
                        *gradient *= weight;
                    }
                    through_normalise(gradient, &normalised, scale);
                }
            });
            [of_weight, of_bias]
        });
        let [of_weight, of_bias] = sum_shares(&shares.collect::<Vec<_>>(), width);
        [gradient, of_weight, of_bias].map(Some)
    }
}
