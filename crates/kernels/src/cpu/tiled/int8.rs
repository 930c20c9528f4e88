//! Products of `int8` operands. A word holds four terms.
//!
//! A weight has a scale for each output, and an input has a scale and a zero point for each row.
//! The integer sums are exact, so every instruction set gives the very same result.

#[cfg(target_arch = "x86_64")]
mod x86;

use super::{BLOCK, SIDE, Step, Tiles};
use crate::cpu::math::{LANES, vectorised};
use crate::cpu::matmul::View;

/// The terms of a sum that one step covers.
const TERMS: usize = 4 * SIDE;
/// The largest magnitude. Without -128, two products always fit the 16 bits that AVX2 gives them.
const LARGEST: f32 = 127.0;

#[repr(align(64))]
struct Sums([[i32; BLOCK]; BLOCK]);

/// An instruction set that this processor has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    X86(x86::Extension),
}

impl Instructions {
    /// The fastest comes first.
    fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let extensions = x86::Extension::available().map(Self::X86);
        #[cfg(not(target_arch = "x86_64"))]
        let extensions = std::iter::empty();
        extensions.chain([Self::Portable])
    }

    /// What is added to each input, for the instructions that want it unsigned.
    fn input_offset(self) -> i32 {
        match self {
            Self::Portable => 0,
            #[cfg(target_arch = "x86_64")]
            Self::X86(extension) => extension.input_offset(),
        }
    }
}

/// The weight of a linear layer.
pub(in crate::cpu) struct Weights {
    tiles: Tiles,
    /// By block of outputs.
    scales: Vec<[f32; BLOCK]>,
    /// The sum of each output's integers, which an input's zero point multiplies.
    totals: Vec<[i32; BLOCK]>,
}

impl Weights {
    /// `weight` is `[outputs, inputs]`.
    pub(in crate::cpu) fn new(weight: View) -> Self {
        let blocks = weight.rows.div_ceil(BLOCK);
        let mut tiles = Tiles::default();
        let mut scales = vec![[0.0; BLOCK]; blocks];
        let mut totals = vec![[0; BLOCK]; blocks];
        let mut integers = vec![0; weight.columns.next_multiple_of(TERMS)];
        let steps = weight.columns.div_ceil(TERMS);
        for (block, steps) in tiles.reshape(weight.rows, steps).enumerate() {
            for (index, output) in (block * BLOCK..weight.rows).take(BLOCK).enumerate() {
                vectorised!({
                    let (least, most) = range(weight.row(output));
                    let scale = scale_for(most.max(-least));
                    quantize(weight.row(output), scale, 0.0, 0, &mut integers);
                    scales[block][index] = scale;
                    totals[block][index] = integers.iter().map(|&byte| i32::from(byte as i8)).sum();
                });
                for (word, &bytes) in integers.as_chunks().0.iter().enumerate() {
                    let tile = &mut steps[word / SIDE][index / SIDE];
                    tile.0[word % SIDE][index % SIDE] = u32::from_ne_bytes(bytes);
                }
            }
        }
        Self {
            tiles,
            scales,
            totals,
        }
    }

    pub(in crate::cpu) fn outputs(&self) -> usize {
        self.tiles.lines
    }
}

/// A block of a linear layer's input. Its memory is reused from block to block.
pub(in crate::cpu) struct Inputs {
    tiles: Tiles,
    /// For each row, `value ≈ scale × (integer + shift)`.
    rows: Vec<(f32, i32)>,
    instructions: Instructions,
}

impl Inputs {
    pub(in crate::cpu) fn new() -> Self {
        Self {
            tiles: Tiles::default(),
            rows: Vec::new(),
            instructions: Instructions::available()
                .next()
                .unwrap_or(Instructions::Portable),
        }
    }

    /// Replaces the contents with `input`, which is `[rows, inputs]`.
    pub(in crate::cpu) fn load(&mut self, input: View) {
        let offset = self.instructions.input_offset();
        self.rows.clear();
        let blocks = self
            .tiles
            .reshape(input.rows, input.columns.div_ceil(TERMS));
        for (block, steps) in blocks.enumerate() {
            vectorised!({
                for (index, row) in (block * BLOCK..input.rows).take(BLOCK).enumerate() {
                    let (least, most) = range(input.row(row));
                    let scale = scale_for((most - least) / 2.0);
                    // A whole number, so that 0 stays exactly 0.
                    let middle = ((most + least) / (2.0 * scale)).round_ties_even();
                    self.rows.push((scale, middle as i32 - offset));
                    let (whole, rest) = input.row(row).as_chunks::<TERMS>();
                    for (values, step) in whole.iter().zip(steps.iter_mut()) {
                        let bytes =
                            bytemuck::cast_slice_mut(&mut step[index / SIDE].0[index % SIDE]);
                        quantize(values, scale, middle, offset, bytes);
                    }
                    // What lies past the last term meets zeros in the weights.
                    if let Some(step) = steps.get_mut(whole.len()) {
                        let bytes =
                            bytemuck::cast_slice_mut(&mut step[index / SIDE].0[index % SIDE]);
                        quantize(rest, scale, middle, offset, bytes);
                    }
                }
            });
        }
    }

    /// Multiplies by `weights`, and replaces each element of `output`, `[rows, outputs]`, with
    /// `finish(product, its old value, its bias)`.
    pub(in crate::cpu) fn multiply(
        &self,
        weights: &Weights,
        bias: &[f32],
        output: &mut [f32],
        finish: impl Fn(f32, f32, f32) -> f32,
    ) {
        assert_eq!(
            self.tiles.steps, weights.tiles.steps,
            "the inner sizes agree"
        );
        let width = weights.outputs();
        #[cfg(target_arch = "x86_64")]
        let kernel = match self.instructions {
            Instructions::X86(extension) => Some(x86::Kernel::new(extension)),
            Instructions::Portable => None,
        };
        let mut sums = Sums([[0; BLOCK]; BLOCK]);
        for (first_column, right) in weights.tiles.blocks() {
            let scales = &weights.scales[first_column / BLOCK];
            let totals = &weights.totals[first_column / BLOCK];
            let columns = first_column..width.min(first_column + BLOCK);
            let mut biases = [0.0; BLOCK];
            biases[..columns.len()].copy_from_slice(&bias[columns.clone()]);
            for (first_row, left) in self.tiles.blocks() {
                #[cfg(target_arch = "x86_64")]
                match &kernel {
                    Some(kernel) => kernel.sum([left, right], first_row / BLOCK, &mut sums),
                    None => sum_portably([left, right], &mut sums),
                }
                #[cfg(not(target_arch = "x86_64"))]
                sum_portably([left, right], &mut sums);

                let output = output[first_row * width..].chunks_exact_mut(width);
                let rows = output.zip(&sums.0).zip(&self.rows[first_row..]);
                vectorised!({
                    for ((output, sums), &(scale, shift)) in rows {
                        let output = &mut output[columns.clone()];
                        macro_rules! finish_row {
                            ($values:expr) => {
                                for (column, value) in $values.iter_mut().enumerate() {
                                    let sum = sums[column]
                                        .wrapping_add(shift.wrapping_mul(totals[column]));
                                    let product = sum as f32 * (scale * scales[column]);
                                    *value = finish(product, *value, biases[column]);
                                }
                            };
                        }
                        // Two copies, so that the usual one has a fixed length.
                        match output.first_chunk_mut::<BLOCK>() {
                            Some(whole) => finish_row!(whole),
                            None => finish_row!(output),
                        }
                    }
                });
            }
        }
    }
}

/// The least and the greatest of the values and 0.
#[inline(always)]
fn range(values: &[f32]) -> (f32, f32) {
    let (mut least, mut most) = ([0.0; LANES], [0.0; LANES]);
    let (whole, rest) = values.as_chunks::<LANES>();
    let mut last = [0.0; LANES];
    last[..rest.len()].copy_from_slice(rest);
    for values in whole.iter().chain([&last]) {
        for (lane, &value) in values.iter().enumerate() {
            least[lane] = if value < least[lane] {
                value
            } else {
                least[lane]
            };
            most[lane] = if value > most[lane] {
                value
            } else {
                most[lane]
            };
        }
    }
    (
        crate::cpu::math::fold_lanes(least, |a, b| if a < b { a } else { b }),
        crate::cpu::math::fold_lanes(most, |a, b| if a > b { a } else { b }),
    )
}

/// The scale at which `magnitude` still fits after the zero point has been rounded.
#[inline(always)]
fn scale_for(magnitude: f32) -> f32 {
    (magnitude / (LARGEST - 0.51)).max(f32::MIN_POSITIVE)
}

/// `round(value / scale - middle) + offset`, as bytes.
#[inline(always)]
fn quantize(values: &[f32], scale: f32, middle: f32, offset: i32, bytes: &mut [u8]) {
    // Adding this leaves the nearest integer in the low bits.
    const ROUND: f32 = (3 << 22) as f32;
    let (factor, addend) = (scale.recip(), ROUND - middle + offset as f32);
    for (byte, value) in bytes.iter_mut().zip(values) {
        *byte = value.mul_add(factor, addend).to_bits() as u8;
    }
}

/// The reference that the other instruction sets are tested against.
fn sum_portably([left, right]: [&[Step]; 2], sums: &mut Sums) {
    let term = |word: u32, byte: u32| i32::from((word >> (8 * byte)) as i8);
    for (row, sums) in sums.0.iter_mut().enumerate() {
        *sums = [0; BLOCK];
        for (left, right) in left.iter().zip(right) {
            for (word, &inputs) in left[row / SIDE].0[row % SIDE].iter().enumerate() {
                for (sums, tile) in sums.as_chunks_mut::<SIDE>().0.iter_mut().zip(right) {
                    for (sum, &weights) in sums.iter_mut().zip(&tile.0[word]) {
                        *sum += (0..4)
                            .map(|byte| term(inputs, byte) * term(weights, byte))
                            .sum::<i32>();
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn product(instructions: Instructions, input: View, weight: View) -> Vec<f32> {
        let mut inputs = Inputs {
            instructions,
            ..Inputs::new()
        };
        inputs.load(input);
        let mut output = vec![0.0; input.rows * weight.rows];
        let bias = vec![0.0; weight.rows];
        inputs.multiply(
            &Weights::new(weight),
            &bias,
            &mut output,
            |product, _, _| product,
        );
        output
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]

        /// `extreme` makes every term as large as it can be, which would saturate 16-bit sums.
        #[test]
        fn every_instruction_set_equals_the_reference_which_is_near_the_exact_product(
            (rows, terms, outputs) in (1..70usize, 1..300usize, 1..70usize),
            extreme: bool,
            lift in -2.0..2.0f32,
        ) {
            let numbers = |count, lift: f32| {
                let number = |i: usize| ((i * i % 1009) as f32).sin();
                let shaped = |value: f32| if extreme { value.signum() } else { value + lift };
                Vec::from_iter((0..count).map(number).map(shaped))
            };
            let (input, weight) = (numbers(rows * terms, lift), numbers(outputs * terms, 0.0));
            let (input, weight) = (View::new(&input, terms), View::new(&weight, terms));

            let reference = product(Instructions::Portable, input, weight);
            for instructions in Instructions::available() {
                prop_assert_eq!(&product(instructions, input, weight), &reference, "{:?}", instructions);
            }
            // A term is at most 3 × 1, and each factor is off by at most 1 part in 250 of its range.
            let allowed = 0.025 * terms as f32;
            for (index, value) in reference.into_iter().enumerate() {
                let term = |k| input.at(index / outputs, k) * weight.at(index % outputs, k);
                let exact: f32 = (0..terms).map(term).sum();
                prop_assert!((value - exact).abs() <= allowed, "{} against {}", value, exact);
            }
        }
    }
}
