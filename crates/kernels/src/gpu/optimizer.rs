//! The optimiser's passes over every parameter.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::bridge::{storage, tensor};
use super::grid::{BY_ELEMENT, UNITS, cubes, for_elements, own_element};
use super::matrix::Matrix;
use crate::{AdamW, Moments};

/// The tensors whose squares one launch sums.
const TENSORS_AT_ONCE: usize = 4;
/// Each of those launches leaves at most this many partial sums.
const MOST_CUBES: usize = 1024;
const FEWEST_ELEMENTS_PER_CUBE: usize = 16 * UNITS;

type Flat = burn::Tensor<1>;

pub(crate) fn adamw(
    settings: &AdamW,
    parameter: Flat,
    gradient: Flat,
    moments: Moments,
) -> (Flat, Moments) {
    let [length] = parameter.dims();
    let lengths = [&gradient, &moments.mean, &moments.variance].map(Flat::dims);
    assert_eq!(
        lengths,
        [[length]; 3],
        "the gradient and moments have the parameter's length"
    );
    let (mean_correction, root_correction) = settings.corrections();
    let gradient = in_f32(gradient);
    let state = [parameter, moments.mean, moments.variance].map(|own| in_f32(own).into_unshared());
    update::launch(
        gradient.client(),
        for_elements(length),
        BY_ELEMENT,
        state[0].arg(),
        state[1].arg(),
        state[2].arg(),
        gradient.arg(),
        settings.gradient_scale,
        settings.betas.0,
        settings.betas.1,
        1.0 - settings.learning_rate * settings.weight_decay,
        settings.learning_rate * mean_correction,
        root_correction,
        settings.epsilon,
        length,
    );
    let [parameter, mean, variance] = state.map(|own| tensor(own.view([length])));
    (parameter, Moments { mean, variance })
}

/// There is at least one tensor. The partial sums are added on the host, in `f64`.
pub(crate) fn sum_of_squares(tensors: &[Flat]) -> f64 {
    let tensors = Vec::from_iter(tensors.iter().cloned().map(in_f32));
    let cubes_for = |some: &[Matrix]| {
        let length: usize = some.iter().map(Matrix::len).sum();
        length.div_ceil(FEWEST_ELEMENTS_PER_CUBE).min(MOST_CUBES)
    };
    let count = tensors.chunks(TENSORS_AT_ONCE).map(cubes_for).sum();
    let partial = tensors[0].empty([1, count], DType::F32);
    let mut first = 0;
    for some in tensors.chunks(TENSORS_AT_ONCE) {
        let values = |index: usize| some.get(index).unwrap_or(&some[0]).arg();
        let length = |index: usize| some.get(index).map_or(0, Matrix::len);
        sum_squares::launch(
            partial.client(),
            cubes(cubes_for(some)),
            BY_ELEMENT,
            values(0),
            values(1),
            values(2),
            values(3),
            length(0),
            length(1),
            length(2),
            length(3),
            partial.arg(),
            first,
        );
        first += cubes_for(some);
    }
    let partial = tensor::<1>(partial.view([count])).into_data();
    partial.iter::<f64>().sum()
}

fn in_f32(values: Flat) -> Matrix {
    Matrix::new(storage(values)).cast(DType::F32)
}

#[cube(launch)]
fn update(
    values: &mut [f32],
    means: &mut [f32],
    variances: &mut [f32],
    gradients: &[f32],
    gradient_scale: f32,
    mean_decay: f32,
    variance_decay: f32,
    shrink: f32,
    rate: f32,
    root_correction: f32,
    epsilon: f32,
    length: usize,
) {
    let at = own_element();
    if at < length {
        let gradient = gradients[at] * gradient_scale;
        let mean = means[at] * mean_decay + gradient * (1.0f32 - mean_decay);
        let variance =
            variances[at] * variance_decay + gradient * gradient * (1.0f32 - variance_decay);
        means[at] = mean;
        variances[at] = variance;
        values[at] =
            values[at] * shrink - mean * rate / (variance.sqrt() * root_correction + epsilon);
    }
}

/// This unit's share of the squares.
#[cube]
fn own_squares(values: &[f32], length: usize) -> f32 {
    let mut sum = f32::new(0.0f32);
    for at in range_stepped(own_element(), length, CUBE_COUNT * UNITS) {
        sum += values[at] * values[at];
    }
    sum
}

#[cube(launch)]
fn sum_squares(
    a: &[f32],
    b: &[f32],
    c: &[f32],
    d: &[f32],
    a_length: usize,
    b_length: usize,
    c_length: usize,
    d_length: usize,
    partial: &mut [f32],
    first: usize,
) {
    let mut shared = Shared::<[f32]>::new_slice(UNITS);
    shared[UNIT_POS as usize] = own_squares(a, a_length)
        + own_squares(b, b_length)
        + own_squares(c, c_length)
        + own_squares(d, d_length);
    sync_cube();
    if UNIT_POS == 0 {
        let mut total = f32::new(0.0f32);
        for unit in 0..UNITS {
            total += shared[unit];
        }
        partial[first + CUBE_POS] = total;
    }
}
