//! A linear layer, with or without a GELU.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::DType;
use cubecl::prelude::*;

use super::bridge::{Kernel, apply};
use super::gemm::{Layout, gemm};
use super::grid::{BY_ROW, LANES, for_rows, lane, own_row};
use super::matrix::Matrix;
use super::sums::column_sums;
use crate::Affine;

/// 1 / √(2π)
const NORMAL_PEAK: f32 = 0.398_942_3;

type Input = burn::Tensor<2>;

pub(crate) fn linear(input: Input, layer: Affine<2>) -> Input {
    let inputs = [input, layer.weight, layer.bias.unsqueeze()];
    apply(Linear { has_gelu: false }, inputs)
}

pub(crate) fn linear_gelu(input: Input, layer: Affine<2>) -> Input {
    let inputs = [input, layer.weight, layer.bias.unsqueeze()];
    apply(Linear { has_gelu: true }, inputs)
}

/// Inputs: the input, the weight and the bias.
#[derive(Debug, Clone)]
struct Linear {
    has_gelu: bool,
}

#[derive(Debug, Clone)]
struct Saved {
    input: Matrix,
    /// In the input's type.
    weight: Matrix,
    /// The GELU's input, if there is one.
    biased: Option<Matrix>,
}

impl Kernel<3> for Linear {
    type Saved = Saved;

    fn forward(&self, [input, weight, bias]: [Matrix; 3], _: bool) -> (Matrix, Saved) {
        let weight = weight.cast(input.dtype());
        let products = gemm(1, &input, &weight, Layout::RightTransposed, input.dtype());
        let activated = products.empty_like_if(self.has_gelu);
        add_bias::launch(
            input.client(),
            for_rows(products.rows()),
            BY_ROW,
            products.arg(),
            bias.cast(DType::F32).arg(),
            activated.arg(),
            u32::from(self.has_gelu),
            products.rows(),
            products.columns(),
            products.element(),
        );
        let (output, biased) = if self.has_gelu {
            (activated, Some(products))
        } else {
            (products, None)
        };
        let saved = Saved {
            input,
            weight,
            biased,
        };
        (output, saved)
    }

    fn backward(
        &self,
        saved: Saved,
        mut gradient: Matrix,
        wanted: [bool; 3],
    ) -> [Option<Matrix>; 3] {
        if let Some(biased) = &saved.biased {
            gradient = gradient.into_unshared();
            gelu_backward::launch(
                biased.client(),
                for_rows(biased.rows()),
                BY_ROW,
                biased.arg(),
                gradient.arg(),
                biased.rows(),
                biased.columns(),
                biased.element(),
            );
        }
        let Saved { input, weight, .. } = saved;
        [
            wanted[0].then(|| gemm(1, &gradient, &weight, Layout::Plain, input.dtype())),
            wanted[1].then(|| gemm(1, &gradient, &input, Layout::LeftTransposed, DType::F32)),
            wanted[2].then(|| column_sums(&gradient)),
        ]
    }
}

/// The distribution function of the standard normal distribution.
#[cube]
fn normal_below(x: f32) -> f32 {
    (Erf::erf(x * FRAC_1_SQRT_2) + 1.0f32) * 0.5f32
}

#[cube]
pub(super) fn gelu(x: f32) -> f32 {
    x * normal_below(x)
}

#[cube]
pub(super) fn gelu_slope(x: f32) -> f32 {
    normal_below(x) + x * (x * x * -0.5f32).exp() * NORMAL_PEAK
}

#[cube(launch)]
fn add_bias<F: Float>(
    products: &mut [F],
    bias: &[f32],
    activated: &mut [F],
    has_gelu: u32,
    rows: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        for column in range_stepped(lane(), width, LANES) {
            let at = row * width + column;
            let biased = f32::cast_from(products[at]) + bias[column];
            products[at] = F::cast_from(biased);
            if has_gelu != 0 {
                activated[at] = F::cast_from(gelu(biased));
            }
        }
    }
}

#[cube(launch)]
fn gelu_backward<F: Float>(
    biased: &[F],
    gradient: &mut [F],
    rows: usize,
    width: usize,
    #[define(F)] _element: ElemType,
) {
    let row = own_row();
    if row < rows {
        for column in range_stepped(lane(), width, LANES) {
            let at = row * width + column;
            let slope = gelu_slope(f32::cast_from(biased[at]));
            gradient[at] = F::cast_from(f32::cast_from(gradient[at]) * slope);
        }
    }
}
