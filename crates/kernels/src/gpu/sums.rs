//! Sums down the columns of a matrix, in two stages so that no unit walks every row.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::grid::{BY_ELEMENT, for_elements, own_element};
use super::matrix::Matrix;

/// The first stage leaves at most this many rows.
const MOST_BLOCKS: usize = 128;
const FEWEST_BLOCK_ROWS: usize = 16;

/// `[rows, width]` to `[1, width]` in `f32`.
pub(super) fn column_sums(values: &Matrix) -> Matrix {
    let [sums, _] = sums(values, None);
    sums
}

/// The column sums of `values`, and those of its products with `factors`.
pub(super) fn column_sums_and_products(values: &Matrix, factors: &Matrix) -> [Matrix; 2] {
    sums(values, Some(factors))
}

fn sums(values: &Matrix, factors: Option<&Matrix>) -> [Matrix; 2] {
    let [rows, width] = values.shape();
    let block_rows = rows.div_ceil(MOST_BLOCKS).max(FEWEST_BLOCK_ROWS);
    let blocks = rows.div_ceil(block_rows);
    let partial = values.empty([2 * blocks, width], DType::F32);
    sum_blocks::launch(
        values.client(),
        for_elements(blocks * width),
        BY_ELEMENT,
        values.arg(),
        factors.unwrap_or(values).arg(),
        partial.arg(),
        u32::from(factors.is_some()),
        rows,
        width,
        blocks,
        block_rows,
        values.element(),
    );
    let totals = [(); 2].map(|()| values.empty([1, width], DType::F32));
    sum_partials::launch(
        values.client(),
        for_elements(width),
        BY_ELEMENT,
        partial.arg(),
        totals[0].arg(),
        totals[1].arg(),
        width,
        blocks,
    );
    totals
}

/// `partial` is `[2, blocks, width]`: the sums, then the sums of products.
#[cube(launch)]
fn sum_blocks<F: Float>(
    values: &[F],
    factors: &[F],
    partial: &mut [f32],
    has_factors: u32,
    rows: usize,
    width: usize,
    blocks: usize,
    block_rows: usize,
    #[define(F)] _element: ElemType,
) {
    let own = own_element();
    if own < blocks * width {
        let first = own / width * block_rows;
        let column = own % width;
        let mut sum = f32::new(0.0f32);
        let mut products = f32::new(0.0f32);
        for row in first..rows.min(first + block_rows) {
            let value = f32::cast_from(values[row * width + column]);
            sum += value;
            if has_factors != 0 {
                products += value * f32::cast_from(factors[row * width + column]);
            }
        }
        partial[own] = sum;
        partial[blocks * width + own] = products;
    }
}

#[cube(launch)]
fn sum_partials(
    partial: &[f32],
    sums: &mut [f32],
    products: &mut [f32],
    width: usize,
    blocks: usize,
) {
    let column = own_element();
    if column < width {
        let mut sum = f32::new(0.0f32);
        let mut product = f32::new(0.0f32);
        for block in 0..blocks {
            sum += partial[block * width + column];
            product += partial[(blocks + block) * width + column];
        }
        sums[column] = sum;
        products[column] = product;
    }
}
