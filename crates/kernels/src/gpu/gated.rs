//! The middle of a feed-forward block with a GeGLU.

use cubecl::prelude::*;

use super::bridge::Kernel;
use super::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use super::linear::{gelu, gelu_slope};
use super::mask::{self, Mask, multiplier};
use super::matrix::Matrix;
use crate::Dropout;

/// `dropout(gelu(a) * b)`. Input: `a` and `b` side by side, `[rows, 2 * units]`.
#[derive(Debug, Clone)]
pub(crate) struct Gate(pub(crate) Option<Dropout>);

impl Kernel<1> for Gate {
    /// The input.
    type Saved = Matrix;

    fn forward(&self, [input]: [Matrix; 1], _: bool) -> (Matrix, Matrix) {
        let output = input.empty([input.rows(), input.columns() / 2], input.dtype());
        let (keys, mask) = mask::arguments(self.0.as_ref(), input.rows(), &input);
        gate::launch(
            input.client(),
            for_rows(input.rows()),
            BY_ROW,
            input.arg(),
            output.arg(),
            keys,
            mask,
            output.rows(),
            output.columns(),
            input.element(),
        );
        (output, input)
    }

    fn backward(&self, input: Matrix, gradient: Matrix, _: [bool; 1]) -> [Option<Matrix>; 1] {
        let of_input = input.empty_like();
        let (keys, mask) = mask::arguments(self.0.as_ref(), input.rows(), &input);
        gate_backward::launch(
            input.client(),
            for_rows(input.rows()),
            BY_ROW,
            input.arg(),
            gradient.arg(),
            of_input.arg(),
            keys,
            mask,
            gradient.rows(),
            gradient.columns(),
            input.element(),
        );
        [Some(of_input)]
    }
}

#[cube(launch)]
fn gate<F: Float>(
    input: &[F],
    output: &mut [F],
    keys: &[u32],
    mask: &Mask,
    rows: usize,
    units: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        for unit in range_stepped(lane(), units, LANES) {
            let at = row * units * 2 + unit;
            let gated = gelu(f32::cast_from(input[at])) * f32::cast_from(input[at + units]);
            output[row * units + unit] = F::cast_from(gated * multiplier(keys, mask, row, unit));
        }
    }
}

#[cube(launch)]
fn gate_backward<F: Float>(
    input: &[F],
    gradient: &[F],
    of_input: &mut [F],
    keys: &[u32],
    mask: &Mask,
    rows: usize,
    units: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        for unit in range_stepped(lane(), units, LANES) {
            let at = row * units * 2 + unit;
            let a = f32::cast_from(input[at]);
            let b = f32::cast_from(input[at + units]);
            let of_gated =
                f32::cast_from(gradient[row * units + unit]) * multiplier(keys, mask, row, unit);
            of_input[at] = F::cast_from(of_gated * b * gelu_slope(a));
            of_input[at + units] = F::cast_from(of_gated * gelu(a));
        }
    }
}
