//! Dropout, the residual sum and layer norm in one pass over each row.

use rayon::prelude::*;

use super::bridge::Kernel;
use super::math::{add_to, dot, sum, vectorised};
use super::matrix::{BLOCK_ROWS, Matrix, Output};
use crate::Dropout;

/// Inputs: the input, the residual, and the norm's weight and bias.
#[derive(Debug, Clone)]
pub(crate) struct AddNorm {
    pub(crate) epsilon: f32,
    pub(crate) dropout: Option<Dropout>,
}

#[derive(Debug, Clone)]
pub(crate) struct Saved {
    /// The rows with mean 0 and variance 1, before the weight and bias.
    normalised: Matrix,
    /// One over each row's standard deviation.
    scales: Vec<f32>,
    weight: Matrix,
}

impl Kernel<4> for AddNorm {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 4], tracked: bool) -> (Matrix, Option<Saved>) {
        // The input is seldom shared, so its own memory becomes the normalised rows.
        let [mut normalised, residual, weight, bias] = inputs;
        let [rows, width] = normalised.shape();
        assert_eq!(
            residual.shape(),
            [rows, width],
            "the residual has the input's shape"
        );
        assert_eq!(weight.columns, width, "the norm has the input's width");
        let mut scales = vec![0.0; rows];
        let mut output = Output::new(rows, width);

        let blocks = (
            normalised.blocks_mut(),
            output.blocks(),
            scales.par_chunks_mut(BLOCK_ROWS),
        );
        blocks
            .into_par_iter()
            .enumerate()
            .for_each(|(block, (values, output, scales))| {
                let (weight, bias) = (weight.values(), bias.values());
                vectorised!({
                    for (index, scale) in scales.iter_mut().enumerate() {
                        let row = block * BLOCK_ROWS + index;
                        let values = &mut values[index * width..][..width];
                        if let Some(dropout) = &self.dropout {
                            dropout.apply(row, 0, values);
                        }
                        add_to(values, residual.row(row));
                        *scale = normalise(values, self.epsilon);
                        let output = &mut output[index * width..][..width];
                        for (((output, value), weight), bias) in
                            output.iter_mut().zip(&*values).zip(weight).zip(bias)
                        {
                            *output = value * weight + bias;
                        }
                    }
                });
            });
        (
            output.finish(),
            tracked.then_some(Saved {
                normalised,
                scales,
                weight,
            }),
        )
    }

    fn backward(&self, saved: Saved, mut gradient: Matrix, _: [bool; 4]) -> [Option<Matrix>; 4] {
        let Saved {
            normalised,
            scales,
            weight,
        } = saved;
        let [rows, width] = gradient.shape();
        let mut of_input = Output::new(rows, width);

        // `gradient` becomes the residual's, in place.
        let blocks = gradient.blocks_mut().zip(of_input.blocks()).enumerate();
        let shares = blocks.map(|(block, (gradient, of_input))| {
            let [mut of_weight, mut of_bias] = [(); 2].map(|()| vec![0.0; width]);
            vectorised!({
                for (index, gradient) in gradient.chunks_exact_mut(width).enumerate() {
                    let row = block * BLOCK_ROWS + index;
                    let normalised = normalised.row(row);
                    add_to(&mut of_bias, gradient);
                    let columns = gradient.iter_mut().zip(&mut of_weight).zip(normalised);
                    for (((gradient, of_weight), value), weight) in columns.zip(weight.values()) {
                        *of_weight += *gradient * value;
                        *gradient *= weight;
                    }
                    through_normalise(gradient, normalised, scales[row]);
                    let of_input = &mut of_input[index * width..][..width];
                    of_input.copy_from_slice(gradient);
                    if let Some(dropout) = &self.dropout {
                        dropout.apply(row, 0, of_input);
                    }
                }
            });
            [of_weight, of_bias]
        });
        let [of_weight, of_bias] = sum_shares(&shares.collect::<Vec<_>>(), width);
        [of_input.finish(), gradient, of_weight, of_bias].map(Some)
    }
}

/// Sums each block's share of the gradients of a norm's weight and bias, in order.
pub(super) fn sum_shares(shares: &[[Vec<f32>; 2]], width: usize) -> [Matrix; 2] {
    [0, 1].map(|parameter| {
        let mut total = vec![0.0; width];
        for share in shares {
            add_to(&mut total, &share[parameter]);
        }
        Matrix::from_values(total, 1, width)
    })
}

/// Gives a row mean 0 and variance 1, and returns what it was multiplied by.
#[inline(always)]
pub(super) fn normalise(values: &mut [f32], epsilon: f32) -> f32 {
    let count = values.len() as f32;
    let mean = sum(values) / count;
    for value in values.iter_mut() {
        *value -= mean;
    }
    let scale = (dot(values, values) / count + epsilon).sqrt().recip();
    for value in values {
        *value *= scale;
    }
    scale
}

#[inline(always)]
pub(super) fn through_normalise(gradient: &mut [f32], normalised: &[f32], scale: f32) {
    let count = gradient.len() as f32;
    let (mean, along) = (sum(gradient) / count, dot(gradient, normalised) / count);
    for (gradient, value) in gradient.iter_mut().zip(normalised) {
        *gradient = (*gradient - mean - value * along) * scale;
    }
}
