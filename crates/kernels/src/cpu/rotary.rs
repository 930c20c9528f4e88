//! Rotary position embeddings, applied in place.

use rayon::prelude::*;

use super::bridge::Kernel;
use super::math::vectorised;
use super::matrix::{BLOCK_ROWS, Matrix};
use crate::Rotary;

/// Input: the queries or the keys.
impl Kernel<1> for Rotary {
    type Saved = ();

    fn forward(&self, [input]: [Matrix; 1], _: bool) -> (Matrix, Option<()>) {
        (rotate(self, input, 1.0), Some(()))
    }

    /// The transpose of a rotation is the rotation in the other direction.
    fn backward(&self, (): (), gradient: Matrix, _: [bool; 1]) -> [Option<Matrix>; 1] {
        [Some(rotate(self, gradient, -1.0))]
    }
}

fn rotate(rotary: &Rotary, mut matrix: Matrix, direction: f32) -> Matrix {
    let [rows, width] = matrix.shape();
    let head_width = rotary.head_width;
    assert_eq!(rotary.positions.len(), rows, "each row has a position");
    assert_eq!(width % head_width, 0, "the heads divide the width");
    let blocks = matrix
        .blocks_mut()
        .zip(rotary.positions.par_chunks(BLOCK_ROWS));
    blocks.for_each(|(values, positions)| {
        vectorised!({
            for (row, &position) in values.chunks_exact_mut(width).zip(positions) {
                let angles = &rotary.table[position as usize * head_width..][..head_width];
                let (cosines, sines) = angles.split_at(head_width / 2);
                for head in row.chunks_exact_mut(head_width) {
                    let (firsts, seconds) = head.split_at_mut(head_width / 2);
                    let pairs = firsts.iter_mut().zip(seconds);
                    for ((x, y), (cosine, sine)) in pairs.zip(cosines.iter().zip(sines)) {
                        let sine = direction * sine;
                        (*x, *y) = (*x * cosine - *y * sine, *y * cosine + *x * sine);
                    }
                }
            }
        });
    });
    matrix
}
