//! Rotary position embeddings.

use cubecl::prelude::*;

use super::bridge::Kernel;
use super::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use super::matrix::Matrix;
use crate::Rotary;

/// Input: the queries or the keys.
impl Kernel<1> for Rotary {
    type Saved = ();

    fn forward(&self, [input]: [Matrix; 1], _: bool) -> (Matrix, ()) {
        (turned(self, &input, 1.0), ())
    }

    fn backward(&self, (): (), gradient: Matrix, _: [bool; 1]) -> [Option<Matrix>; 1] {
        [Some(turned(self, &gradient, -1.0))]
    }
}

/// A `direction` of -1 turns back.
fn turned(rotary: &Rotary, input: &Matrix, direction: f32) -> Matrix {
    assert_eq!(
        rotary.positions.len(),
        input.rows(),
        "each row has a position"
    );
    assert!(
        input.columns().is_multiple_of(rotary.head_width),
        "a row holds whole heads"
    );
    let output = input.empty_like();
    rotate::launch(
        input.client(),
        for_rows(input.rows()),
        BY_ROW,
        input.arg(),
        output.arg(),
        input.upload_once(&rotary.positions).arg(),
        input.upload_once(bytemuck::cast_slice(&rotary.table)).arg(),
        direction,
        input.rows(),
        input.columns(),
        rotary.head_width / 2,
        input.element(),
    );
    output
}

/// `half` is half of a head's width.
#[cube(launch)]
fn rotate<F: Float>(
    input: &[F],
    output: &mut [F],
    positions: &[u32],
    table: &[f32],
    direction: f32,
    rows: usize,
    width: usize,
    half: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        let angles = positions[row] as usize * half * 2;
        for pair in range_stepped(lane(), width / 2, LANES) {
            let element = pair % half;
            let at = row * width + (pair - element) * 2 + element;
            let cosine = table[angles + element];
            let sine = table[angles + half + element] * direction;
            let x = f32::cast_from(input[at]);
            let y = f32::cast_from(input[at + half]);
            output[at] = F::cast_from(x * cosine - y * sine);
            output[at + half] = F::cast_from(y * cosine + x * sine);
        }
    }
}
