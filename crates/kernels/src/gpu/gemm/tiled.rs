//! A matrix product in tiles of shared memory, with its sizes and transposes as run-time scalars.

use cubecl::prelude::*;

use super::{Layout, Sizes};
use crate::gpu::grid::{UNITS, cubes};
use crate::gpu::matrix::Matrix;

/// A cube is a square of units with this side.
const SIDE: usize = 16;
/// Each unit computes a square of results with this side.
const OWN: usize = 4;
const OWN_RESULTS: usize = OWN * OWN;
const TILE: usize = SIDE * OWN;
/// The terms of each sum that are in shared memory at once.
const DEPTH: usize = 16;
/// An odd length keeps the rows of a stage in different banks of shared memory.
const PITCH: usize = TILE + 1;
const STAGE: usize = DEPTH * PITCH;
const LOADS: usize = TILE * DEPTH / UNITS;

pub(super) fn multiply(sizes: Sizes, [left, right, output]: [&Matrix; 3]) {
    let Sizes { batch, m, n, k, .. } = sizes;
    multiply_tiles::launch(
        left.client(),
        cubes(batch * m.div_ceil(TILE) * n.div_ceil(TILE)),
        CubeDim::new_2d(SIDE as u32, SIDE as u32),
        left.arg(),
        right.arg(),
        output.arg(),
        u32::from(sizes.layout != Layout::LeftTransposed),
        u32::from(sizes.layout == Layout::RightTransposed),
        batch,
        m,
        n,
        k,
        [left.element(), output.element()],
    );
}

/// Copies `[DEPTH, TILE]` of an operand, with zeros past its edges. The operand begins at `start`,
/// and is `[lines, k]` if `sums_along_rows`, or else `[k, lines]`.
#[cube]
fn load<F: Float>(
    operand: &[F],
    stage: &mut Shared<[f32]>,
    sums_along_rows: u32,
    start: usize,
    first_line: usize,
    lines: usize,
    first_term: usize,
    k: usize,
) {
    let along_rows = sums_along_rows != 0;
    for part in 0..LOADS {
        // Neighbouring units read neighbouring elements.
        let own = part * UNITS + UNIT_POS as usize;
        let own_line = select(along_rows, own / DEPTH, own % TILE);
        let own_term = select(along_rows, own % DEPTH, own / TILE);
        let line = first_line + own_line;
        let term = first_term + own_term;
        let mut value = f32::new(0.0f32);
        if line < lines && term < k {
            let at = select(along_rows, line * k + term, term * lines + line);
            value = f32::cast_from(operand[start + at]);
        }
        stage[own_term * PITCH + own_line] = value;
    }
}

#[cube(launch)]
fn multiply_tiles<F: Float, O: Float>(
    left: &[F],
    right: &[F],
    output: &mut [O],
    left_sums_along_rows: u32,
    right_sums_along_rows: u32,
    batch: usize,
    m: usize,
    n: usize,
    k: usize,
    #[define(F, O)] _elements: [ElemType; 2],
) {
    let across = n.div_ceil(TILE);
    let down = m.div_ceil(TILE);
    let matrix = CUBE_POS / (across * down);
    let first_row = CUBE_POS / across % down * TILE;
    let first_column = CUBE_POS % across * TILE;
    // A spare cube still meets the barriers, but touches no memory.
    let rows = select(matrix < batch, m, 0usize);
    let columns = select(matrix < batch, n, 0usize);
    let x = UNIT_POS_X as usize;
    let y = UNIT_POS_Y as usize;

    let mut left_stage = Shared::<[f32]>::new_slice(STAGE);
    let mut right_stage = Shared::<[f32]>::new_slice(STAGE);
    let mut sums = Array::<f32>::new(OWN_RESULTS);
    #[unroll]
    for own in 0..OWN_RESULTS {
        sums[own] = 0.0f32;
    }
    for first_term in range_stepped(0usize, k, DEPTH) {
        load::<F>(
            left,
            &mut left_stage,
            left_sums_along_rows,
            matrix * m * k,
            first_row,
            rows,
            first_term,
            k,
        );
        load::<F>(
            right,
            &mut right_stage,
            right_sums_along_rows,
            matrix * n * k,
            first_column,
            columns,
            first_term,
            k,
        );
        sync_cube();
        for term in 0..DEPTH {
            let mut factors = Array::<f32>::new(OWN);
            #[unroll]
            for j in 0..OWN {
                factors[j] = right_stage[term * PITCH + x + j * SIDE];
            }
            #[unroll]
            for i in 0..OWN {
                let factor = left_stage[term * PITCH + y + i * SIDE];
                #[unroll]
                for j in 0..OWN {
                    sums[i * OWN + j] += factor * factors[j];
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for own in 0..OWN_RESULTS {
        let row = first_row + y + own / OWN * SIDE;
        let column = first_column + x + own % OWN * SIDE;
        if row < rows && column < columns {
            output[(matrix * m + row) * n + column] = O::cast_from(sums[own]);
        }
    }
}
