//! Dropout, with the masks that the CPU draws.

use cubecl::prelude::*;

use super::bridge::Kernel;
use super::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use super::matrix::Matrix;
use crate::Dropout;
use crate::dropout::{COLUMN_STEP, DRAW_BITS, ROUNDS};

const FIRST_SHIFT: u32 = ROUNDS[0].0;
const FIRST_MULTIPLIER: u32 = ROUNDS[0].1;
const SECOND_SHIFT: u32 = ROUNDS[1].0;
const SECOND_MULTIPLIER: u32 = ROUNDS[1].1;
const UNUSED_BITS: u32 = 32 - DRAW_BITS;

/// All of a [`Dropout`] but its keys.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Mask {
    salt: u32,
    threshold: u32,
    scale: f32,
}

/// A kernel's arguments for dropout on `rows` rows: the keys, and the mask. Without dropout, every
/// multiplier is 1.
pub(super) fn arguments(
    dropout: Option<&Dropout>,
    rows: usize,
    beside: &Matrix,
) -> (BufferArg, MaskLaunch) {
    let Some(dropout) = dropout else {
        return (beside.upload_once(&[0]).arg(), MaskLaunch::new(0, 0, 1.0));
    };
    assert_eq!(dropout.rows(), rows, "dropout has a key for each row");
    let mask = MaskLaunch::new(dropout.salt, dropout.threshold, dropout.scale);
    (beside.upload_once(&dropout.keys).arg(), mask)
}

/// What dropout multiplies an element by.
#[cube]
pub(super) fn multiplier(keys: &[u32], mask: &Mask, row: usize, column: usize) -> f32 {
    let mut factor = mask.scale;
    if mask.threshold > 0 {
        let input = (keys[row] ^ mask.salt) + column as u32 * COLUMN_STEP;
        let mixed = (input ^ (input >> FIRST_SHIFT)) * FIRST_MULTIPLIER;
        let hash = (mixed ^ (mixed >> SECOND_SHIFT)) * SECOND_MULTIPLIER;
        if (hash >> UNUSED_BITS) < mask.threshold {
            factor = 0.0f32;
        }
    }
    factor
}

/// Input: the matrix to mask.
impl Kernel<1> for Dropout {
    type Saved = ();

    fn forward(&self, [input]: [Matrix; 1], _: bool) -> (Matrix, ()) {
        let output = input.empty_like();
        let (keys, mask) = arguments(Some(self), input.rows(), &input);
        dropout::launch(
            input.client(),
            for_rows(input.rows()),
            BY_ROW,
            input.arg(),
            output.arg(),
            keys,
            mask,
            input.rows(),
            input.columns(),
            input.element(),
        );
        (output, ())
    }

    fn backward(&self, (): (), gradient: Matrix, _: [bool; 1]) -> [Option<Matrix>; 1] {
        [Some(self.forward([gradient], false).0)]
    }
}

#[cube(launch)]
fn dropout<F: Float>(
    input: &[F],
    output: &mut [F],
    keys: &[u32],
    mask: &Mask,
    rows: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        for column in range_stepped(lane(), width, LANES) {
            let at = row * width + column;
            let value = f32::cast_from(input[at]) * multiplier(keys, mask, row, column);
            output[at] = F::cast_from(value);
        }
    }
}
