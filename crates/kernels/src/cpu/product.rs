//! Matrix products in either precision, behind one interface.

use super::matmul::{self, Left, Mode, Panels, View};
use super::matrix::BLOCK_ROWS;
#[cfg(target_arch = "x86_64")]
use super::tiled::{Tiles, bf16};

/// What the operands of a product are rounded to. Sums are always `f32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operands {
    F32,
    #[cfg(target_arch = "x86_64")]
    Bf16,
}

impl Operands {
    /// `bf16` if the processor has instructions for it, and else `f32`.
    pub(crate) fn bf16_if_available() -> Self {
        #[cfg(target_arch = "x86_64")]
        if bf16::is_available() {
            return Self::Bf16;
        }
        Self::F32
    }

    pub(crate) fn is_bf16_faster() -> bool {
        #[cfg(target_arch = "x86_64")]
        if bf16::is_faster() {
            return true;
        }
        false
    }

    /// The rows that one task multiplies by a weight. Faster products need more of them to pay for
    /// fetching it.
    pub(super) fn block_rows(self) -> usize {
        if self == Self::F32 { BLOCK_ROWS } else { 192 }
    }
}

/// A right operand, laid out in the order in which the product reads it.
pub(super) enum Right {
    F32(Panels),
    #[cfg(target_arch = "x86_64")]
    Bf16(Tiles),
}

impl Right {
    pub(super) fn empty(operands: Operands) -> Self {
        match operands {
            Operands::F32 => Self::F32(Panels::default()),
            #[cfg(target_arch = "x86_64")]
            Operands::Bf16 => Self::Bf16(Tiles::default()),
        }
    }

    pub(super) fn of(view: View, operands: Operands) -> Self {
        if operands == Operands::F32 {
            return Self::F32(Panels::of(view));
        }
        let mut right = Self::empty(operands);
        right.load(view);
        right
    }

    /// Replaces the contents, reusing the memory.
    pub(super) fn load(&mut self, view: View) {
        match self {
            Self::F32(panels) => panels.load(view),
            #[cfg(target_arch = "x86_64")]
            Self::Bf16(tiles) => bf16::pack_right(view, tiles),
        }
    }
}

/// `left · right` into `output`, whose rows are `stride` apart.
pub(super) fn multiply(output: &mut [f32], stride: usize, left: View, right: &Right, mode: Mode) {
    match right {
        Right::F32(panels) => matmul::multiply(output, stride, left, panels, mode),
        #[cfg(target_arch = "x86_64")]
        Right::Bf16(tiles) => bf16::multiply(output, stride, left, tiles, mode),
    }
}

/// Adds `leftᵀ · right` to `output`, for a large `left`, which is first copied to `buffer`.
pub(super) fn add_transposed(
    output: &mut [f32],
    stride: usize,
    left: View,
    right: &Right,
    buffer: &mut Vec<f32>,
) {
    let left = left.transposed();
    match right {
        Right::F32(panels) => {
            matmul::multiply(
                output,
                stride,
                Left::packed(left, buffer),
                panels,
                Mode::Add,
            );
        }
        #[cfg(target_arch = "x86_64")]
        Right::Bf16(tiles) => bf16::multiply(output, stride, left, tiles, Mode::Add),
    }
}
