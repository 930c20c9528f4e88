//! Matrix products in `bf16` and in `int8`.
//!
//! AMX and the AVX-512 dot products read 32-bit words that each hold neighbouring terms of one sum,
//! so both operands are first copied into tiles of such words.

#[cfg(target_arch = "x86_64")]
mod amx;
#[cfg(target_arch = "x86_64")]
pub(super) mod bf16;
pub(super) mod int8;

/// The side of a tile, in words.
const SIDE: usize = 16;
/// The rows and the columns of the block of results that is summed in one go.
const BLOCK: usize = 2 * SIDE;

/// `[rows, words]` for a left operand, and `[words, columns]` for a right one.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Tile([[u32; SIDE]; SIDE]);

/// [`SIDE`] words of each of [`BLOCK`] rows, or columns.
type Step = [Tile; 2];

/// An operand as `[blocks, steps]`.
#[derive(Default)]
pub(super) struct Tiles {
    storage: Vec<Step>,
    /// The rows of a left operand, or the columns of a right one.
    lines: usize,
    steps: usize,
}

impl Tiles {
    /// Makes room, and returns the steps of each block. New ones hold zeros, and the others what they held.
    fn reshape(&mut self, lines: usize, steps: usize) -> impl Iterator<Item = &mut [Step]> {
        let length = lines.div_ceil(BLOCK) * steps;
        if self.storage.len() < length {
            self.storage.resize(length, [Tile([[0; SIDE]; SIDE]); 2]);
        }
        (self.lines, self.steps) = (lines, steps);
        self.storage[..length].chunks_exact_mut(steps)
    }

    /// Each block's first line, and its steps.
    fn blocks(&self) -> impl Iterator<Item = (usize, &[Step])> {
        let firsts = (0..self.lines).step_by(BLOCK);
        firsts.zip(self.storage.chunks_exact(self.steps))
    }
}
