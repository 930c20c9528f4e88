//! The recurrence of an LSTM.

use super::bridge::Kernel;
use super::linear::parameter_gradients;
use super::math::{exp, vectorised};
use super::matmul::{Mode, Panels, View, multiply};
use super::matrix::Matrix;
use super::product::Operands;
use crate::Recurrence;

/// The rows of each gate in a weight, in PyTorch's order: input, forget, candidate, output.
const GATES: usize = 4;

/// For each row: its gates after their activations, its cell, and the cell and state before it.
#[derive(Debug, Clone)]
pub(crate) struct Trace {
    gates: Vec<f32>,
    cells: Vec<f32>,
    previous_cells: Vec<f32>,
    previous_states: Vec<f32>,
    weight: Matrix,
}

/// Inputs: each row's share of the gates, and the recurrent weight.
impl Kernel<2> for Recurrence {
    type Saved = Trace;

    fn forward(&self, [input, weight]: [Matrix; 2], tracked: bool) -> (Matrix, Option<Trace>) {
        let (rows, width) = (input.rows, weight.columns);
        let panels = Panels::of(weight.view().transposed());
        let blank = |columns| vec![0.0; rows * columns];
        let mut output = blank(width);
        let mut trace = Trace {
            gates: blank(GATES * width),
            cells: blank(width),
            previous_cells: blank(width),
            previous_states: blank(width),
            weight,
        };
        // These have a row for each sequence that is still running.
        let [mut states, mut cells] = [(); 2].map(|()| vec![0.0; self.steps[0].len() * width]);
        let mut gates = Vec::new();
        for step in self.steps.iter() {
            gates.clear();
            step.iter()
                .for_each(|&row| gates.extend(input.row(row as usize)));
            let running = View::new(&states[..step.len() * width], width);
            multiply(&mut gates, GATES * width, running, &panels, Mode::Add);
            let each = gates.chunks_mut(GATES * width).zip(step);
            let carried = states.chunks_mut(width).zip(cells.chunks_mut(width));
            for ((gates, &row), (state, cell)) in each.zip(carried) {
                let store = |all: &mut [f32], own: &[f32]| {
                    all[row as usize * own.len()..][..own.len()].copy_from_slice(own);
                };
                store(&mut trace.previous_states, state);
                store(&mut trace.previous_cells, cell);
                vectorised!({ advance(gates, cell, state) });
                store(&mut trace.gates, gates);
                store(&mut trace.cells, cell);
                store(&mut output, state);
            }
        }
        let output = Matrix::from_values(output, rows, width);
        (output, tracked.then_some(trace))
    }

    fn backward(&self, mut trace: Trace, gradient: Matrix, _: [bool; 2]) -> [Option<Matrix>; 2] {
        let [rows, width] = gradient.shape();
        let panels = Panels::of(trace.weight.view());
        let [mut by_state, mut by_cell] = [(); 2].map(|()| vec![0.0; self.steps[0].len() * width]);
        let mut by_gates = Vec::new();
        for step in self.steps.iter().rev() {
            by_gates.clear();
            let carried = by_state.chunks_mut(width).zip(by_cell.chunks_mut(width));
            for (&row, (by_state, by_cell)) in step.iter().zip(carried) {
                let row = row as usize;
                let gates = &mut trace.gates[row * GATES * width..][..GATES * width];
                let cells = [&trace.previous_cells, &trace.cells];
                let cells = cells.map(|cells| &cells[row * width..][..width]);
                vectorised!({ retreat(gates, cells, [gradient.row(row), by_state], by_cell) });
                by_gates.extend(&*gates);
            }
            let (running, left) = (step.len() * width, View::new(&by_gates, GATES * width));
            multiply(
                &mut by_state[..running],
                width,
                left,
                &panels,
                Mode::Overwrite,
            );
        }
        let by_input = Matrix::from_values(trace.gates, rows, GATES * width);
        let previous = Matrix::from_values(trace.previous_states, rows, width);
        let (by_weight, _) = parameter_gradients(&previous, &by_input, Operands::F32);
        [Some(by_input), Some(by_weight)]
    }
}

#[inline(always)]
fn sigmoid(x: f32) -> f32 {
    let small = exp(-x.abs());
    (if x < 0.0 { small } else { 1.0 }) / (1.0 + small)
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

#[inline(always)]
fn divide(gates: &mut [f32], width: usize) -> [&mut [f32]; GATES] {
    let (input, rest) = gates.split_at_mut(width);
    let (forget, rest) = rest.split_at_mut(width);
    let (candidate, output) = rest.split_at_mut(width);
    [input, forget, candidate, &mut output[..width]]
}

/// Activates the gates in place, and updates the cell and the state.
#[inline(always)]
fn advance(gates: &mut [f32], cell: &mut [f32], state: &mut [f32]) {
    let width = cell.len();
    let ([input, forget, candidate, output], state) = (divide(gates, width), &mut state[..width]);
    for unit in 0..width {
        input[unit] = sigmoid(input[unit]);
        forget[unit] = sigmoid(forget[unit]);
        candidate[unit] = tanh(candidate[unit]);
        output[unit] = sigmoid(output[unit]);
        cell[unit] = forget[unit] * cell[unit] + input[unit] * candidate[unit];
        state[unit] = output[unit] * tanh(cell[unit]);
    }
}

/// Turns the activated gates into the gradients before their activations, and takes the cell's
/// gradient back a step. The state's gradient has two parts: from above, and from the next step.
#[inline(always)]
fn retreat(gates: &mut [f32], cells: [&[f32]; 2], by_state: [&[f32]; 2], by_cell: &mut [f32]) {
    let width = by_cell.len();
    let [input, forget, candidate, output] = divide(gates, width);
    let (previous, cell) = (&cells[0][..width], &cells[1][..width]);
    let (above, next) = (&by_state[0][..width], &by_state[1][..width]);
    for unit in 0..width {
        let (i, f, g, o) = (input[unit], forget[unit], candidate[unit], output[unit]);
        let (by_state, squashed) = (above[unit] + next[unit], tanh(cell[unit]));
        let total = by_cell[unit] + by_state * o * (1.0 - squashed * squashed);
        input[unit] = total * g * i * (1.0 - i);
        forget[unit] = total * previous[unit] * f * (1.0 - f);
        candidate[unit] = total * i * (1.0 - g * g);
        output[unit] = by_state * squashed * o * (1.0 - o);
        by_cell[unit] = total * f;
    }
}
