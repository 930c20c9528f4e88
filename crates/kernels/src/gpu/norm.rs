//! Layer norm, alone or after dropout and a residual sum.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::bridge::Kernel;
use super::grid::{BY_ROW, LANES, for_rows, lane, own_row, row_sum};
use super::mask::{self, Mask, multiplier};
use super::matrix::Matrix;
use super::sums::column_sums_and_products;
use crate::Dropout;

/// Inputs: the input, the residual, the weight and the bias.
#[derive(Debug, Clone)]
pub(crate) struct AddNorm {
    pub(crate) epsilon: f32,
    pub(crate) dropout: Option<Dropout>,
}

/// Inputs: the input, the weight and the bias.
#[derive(Debug, Clone)]
pub(crate) struct LayerNorm {
    pub(crate) epsilon: f32,
}

#[derive(Debug, Clone)]
pub(crate) struct Saved {
    /// The output before the weight and the bias.
    normalised: Matrix,
    /// `[rows, 1]`: one over each row's standard deviation.
    scales: Matrix,
    weight: Matrix,
}

impl AddNorm {
    fn normalise(
        &self,
        [input, weight, bias]: [Matrix; 3],
        residual: Option<Matrix>,
        tracked: bool,
    ) -> (Matrix, Saved) {
        assert_eq!(weight.len(), input.columns(), "each column has a weight");
        let residual = residual.map(|residual| residual.cast(input.dtype()));
        let output = input.empty_like();
        let saved = Saved {
            normalised: input.empty_like_if(tracked),
            scales: input.empty([input.rows(), 1], DType::F32),
            weight: weight.cast(DType::F32),
        };
        let (keys, mask) = mask::arguments(self.dropout.as_ref(), input.rows(), &input);
        add_norm::launch(
            input.client(),
            for_rows(input.rows()),
            BY_ROW,
            input.arg(),
            residual.as_ref().unwrap_or(&input).arg(),
            saved.weight.arg(),
            bias.cast(DType::F32).arg(),
            output.arg(),
            saved.normalised.arg(),
            saved.scales.arg(),
            keys,
            mask,
            u32::from(residual.is_some()),
            u32::from(tracked),
            self.epsilon,
            input.rows(),
            input.columns(),
            input.element(),
        );
        (output, saved)
    }
}

impl Kernel<4> for AddNorm {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 4], tracked: bool) -> (Matrix, Saved) {
        let [input, residual, weight, bias] = inputs;
        assert_eq!(input.shape(), residual.shape(), "the terms have one shape");
        self.normalise([input, weight, bias], Some(residual), tracked)
    }

    fn backward(&self, saved: Saved, gradient: Matrix, _: [bool; 4]) -> [Option<Matrix>; 4] {
        let has_dropout = self.dropout.is_some();
        let of_sum = gradient.empty_like();
        let masked = gradient.empty_like_if(has_dropout);
        let (keys, mask) = mask::arguments(self.dropout.as_ref(), gradient.rows(), &gradient);
        add_norm_backward::launch(
            gradient.client(),
            for_rows(gradient.rows()),
            BY_ROW,
            gradient.arg(),
            saved.normalised.arg(),
            saved.scales.arg(),
            saved.weight.arg(),
            of_sum.arg(),
            masked.arg(),
            keys,
            mask,
            u32::from(has_dropout),
            gradient.rows(),
            gradient.columns(),
            gradient.element(),
        );
        let of_input = if has_dropout { masked } else { of_sum.clone() };
        let [of_bias, of_weight] = column_sums_and_products(&gradient, &saved.normalised);
        [of_input, of_sum, of_weight, of_bias].map(Some)
    }
}

impl LayerNorm {
    fn as_add_norm(&self) -> AddNorm {
        AddNorm {
            epsilon: self.epsilon,
            dropout: None,
        }
    }
}

impl Kernel<3> for LayerNorm {
    type Saved = Saved;

    fn forward(&self, inputs: [Matrix; 3], tracked: bool) -> (Matrix, Saved) {
        self.as_add_norm().normalise(inputs, None, tracked)
    }

    fn backward(&self, saved: Saved, gradient: Matrix, _: [bool; 3]) -> [Option<Matrix>; 3] {
        let [of_input, _, of_weight, of_bias] =
            self.as_add_norm().backward(saved, gradient, [true; 4]);
        [of_input, of_weight, of_bias]
    }
}

/// One element of `dropout(input) + residual`.
#[cube]
fn summed<F: Float>(
    input: &[F],
    residual: &[F],
    keys: &[u32],
    mask: &Mask,
    has_residual: u32,
    row: usize,
    column: usize,
    width: usize,
) -> f32 {
    let at = row * width + column;
    let mut sum = f32::cast_from(input[at]) * multiplier(keys, mask, row, column);
    if has_residual != 0 {
        sum += f32::cast_from(residual[at]);
    }
    sum
}

#[cube(launch)]
fn add_norm<F: Float>(
    input: &[F],
    residual: &[F],
    weight: &[f32],
    bias: &[f32],
    output: &mut [F],
    normalised: &mut [F],
    scales: &mut [f32],
    keys: &[u32],
    mask: &Mask,
    has_residual: u32,
    is_tracked: u32,
    epsilon: f32,
    rows: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    let end = select(row < rows, width, 0usize);
    let mut total = f32::new(0.0f32);
    for column in range_stepped(lane(), end, LANES) {
        total += summed::<F>(
            input,
            residual,
            keys,
            mask,
            has_residual,
            row,
            column,
            width,
        );
    }
    let mean = row_sum(total) / f32::cast_from(width);

    let mut squares = f32::new(0.0f32);
    for column in range_stepped(lane(), end, LANES) {
        let sum = summed::<F>(
            input,
            residual,
            keys,
            mask,
            has_residual,
            row,
            column,
            width,
        );
        squares += (sum - mean) * (sum - mean);
    }
    let scale = (row_sum(squares) / f32::cast_from(width) + epsilon)
        .sqrt()
        .recip();

    for column in range_stepped(lane(), end, LANES) {
        let sum = summed::<F>(
            input,
            residual,
            keys,
            mask,
            has_residual,
            row,
            column,
            width,
        );
        let standard = (sum - mean) * scale;
        output[row * width + column] = F::cast_from(standard * weight[column] + bias[column]);
        if is_tracked != 0 {
            normalised[row * width + column] = F::cast_from(standard);
        }
    }
    if row < rows && lane() == 0 {
        scales[row] = scale;
    }
}

#[cube(launch)]
fn add_norm_backward<F: Float>(
    gradient: &[F],
    normalised: &[F],
    scales: &[f32],
    weight: &[f32],
    of_sum: &mut [F],
    masked: &mut [F],
    keys: &[u32],
    mask: &Mask,
    has_dropout: u32,
    rows: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    let end = select(row < rows, width, 0usize);
    let mut total = f32::new(0.0f32);
    let mut products = f32::new(0.0f32);
    for column in range_stepped(lane(), end, LANES) {
        let at = row * width + column;
        let weighted = f32::cast_from(gradient[at]) * weight[column];
        total += weighted;
        products += weighted * f32::cast_from(normalised[at]);
    }
    let mean = row_sum(total) / f32::cast_from(width);
    let mean_product = row_sum(products) / f32::cast_from(width);

    for column in range_stepped(lane(), end, LANES) {
        let at = row * width + column;
        let weighted = f32::cast_from(gradient[at]) * weight[column];
        let own = (weighted - mean - f32::cast_from(normalised[at]) * mean_product) * scales[row];
        of_sum[at] = F::cast_from(own);
        if has_dropout != 0 {
            masked[at] = F::cast_from(own * multiplier(keys, mask, row, column));
        }
    }
}
