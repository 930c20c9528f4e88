//! Each fused operation against its plain-tensor twin: values and gradients, for any shape.

use std::sync::Arc;

use cvcqa_kernels::burn::prelude::*;
use cvcqa_kernels::{
    self as fused, AdamW, Affine, AttentionLayout, Dropout, Moments, Packing, Recurrence, plain,
};
use proptest::prelude::*;

/// Irregular numbers in [-1, 1].
fn numbers([rows, columns]: [usize; 2], seed: usize) -> Tensor<2> {
    let values = (0..rows * columns)
        .map(|i| ((i * i % 1009 + 31 * seed) as f32).sin())
        .collect();
    Tensor::from_data(
        TensorData::new::<f32, _>(values, [rows, columns]),
        &Device::flex(),
    )
}

fn keys(rows: usize) -> Arc<[u32]> {
    (1..=rows as u32)
        .map(|row| row.wrapping_mul(0x85eb_ca6b).rotate_left(13) ^ row)
        .collect()
}

fn mask(rate: Option<f32>, rows: usize) -> Option<Dropout> {
    rate.map(|rate| Dropout::new(rate, keys(rows), 3))
}

fn vector(row: Tensor<2>) -> Tensor<1> {
    row.flatten(0, 1)
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

/// The output, then each input's gradient.
fn outcome<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: &impl Fn([Tensor<2>; N]) -> Tensor<2>,
) -> Vec<Vec<f32>> {
    let untracked: [_; N] = std::array::from_fn(|input| numbers(shapes[input], input));
    let inputs = untracked
        .clone()
        .map(|input| input.autodiff().require_grad());
    let output = operation(inputs.clone());
    let gradients = (output.clone() * numbers(output.dims(), 9).autodiff())
        .sum()
        .backward();
    let outputs = [operation(untracked), output].into_iter();
    outputs
        .chain(inputs.map(|input| input.grad(&gradients).unwrap()))
        .map(values)
        .collect()
}

fn assert_close(actual: &[f32], expected: &[f32], what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let size = expected
        .iter()
        .fold(1.0_f32, |size, value| size.max(value.abs()));
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(
            (actual - expected).abs() <= 5e-5 * size,
            "{what}: {actual} against {expected}"
        );
    }
}

/// Runs `$body` with `$module` as the kernels and as their twins, and compares.
macro_rules! assert_twins {
    ($shapes:expr, |$module:ident, $inputs:pat_param| $body:expr) => {{
        let kernel = {
            use cvcqa_kernels as $module;
            outcome($shapes, &|$inputs| $body)
        };
        let twin = {
            use cvcqa_kernels::plain as $module;
            outcome($shapes, &|$inputs| $body)
        };
        for (index, (kernel, twin)) in kernel.iter().zip(&twin).enumerate() {
            assert_close(kernel, twin, &format!("result {index}"));
        }
    }};
}

/// Rounding errors are measured against the whole result, since single elements may cancel to nothing.
fn assert_near(actual: &[f32], expected: &[f32], tolerance: f32) {
    let error: f32 = actual
        .iter()
        .zip(expected)
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    let size: f32 = expected.iter().map(|value| value * value).sum();
    assert_eq!(actual.len(), expected.len());
    assert!(
        error.sqrt() <= tolerance * size.sqrt(),
        "{} of {}",
        error.sqrt(),
        size.sqrt()
    );
}

/// Several blocks of rows and several parts of the middle layer, with a remainder of each.
const WIDE_BLOCK: [[usize; 2]; 5] = [[401, 70], [1100, 70], [1, 1100], [70, 1100], [1, 70]];

#[test]
fn bf16_products_stay_near_the_twins() {
    let layer = |w, b| Affine::new(w, vector(b)).with_bf16_products();
    let packing = Packing::from_lengths([101, 300]);
    let layout = AttentionLayout::new(2, packing.clone(), packing).with_bf16_products();
    let kernel = outcome(WIDE_BLOCK, &|[x, w1, b1, w2, b2]| {
        let attended = fused::attention(x.clone(), x.clone(), x, &layout, None);
        let (expand, contract) = (layer(w1, b1), layer(w2, b2));
        // The same weights in two roles must not share their packing.
        fused::linear(
            fused::linear(attended.clone(), expand.clone()),
            contract.clone(),
        ) + fused::feed_forward(attended, expand, contract)
    });
    let twin = outcome(WIDE_BLOCK, &|[x, w1, b1, w2, b2]| {
        let attended = plain::attention(x.clone(), x.clone(), x, &layout, None);
        let (expand, contract) = (layer(w1, b1), layer(w2, b2));
        plain::linear(
            plain::linear(attended.clone(), expand.clone()),
            contract.clone(),
        ) + plain::feed_forward(attended, expand, contract)
    });
    for (kernel, twin) in kernel.iter().zip(&twin) {
        assert_near(kernel, twin, 0.02);
    }
}

#[test]
fn int8_layers_stay_near_the_twins_and_a_row_does_not_depend_on_the_others() {
    let [x, w1, b1, w2, b2] = std::array::from_fn(|input| numbers(WIDE_BLOCK[input], input));
    let (expand, contract) = (Affine::new(w1, vector(b1)), Affine::new(w2, vector(b2)));
    let [product] = fused::Int8Linear::new([&expand]).forward(x.clone());
    assert_near(
        &values(product),
        &values(plain::linear(x.clone(), expand.clone())),
        0.02,
    );
    let block = fused::Int8FeedForward::new(&expand, &contract);
    let whole = block.forward(x.clone());
    assert_near(
        &values(whole.clone()),
        &values(plain::feed_forward(x.clone(), expand, contract)),
        0.03,
    );
    assert_eq!(
        values(block.forward(x.narrow(0, 300, 1))),
        values(whole.narrow(0, 300, 1))
    );
}

fn rate() -> impl Strategy<Value = Option<f32>> {
    prop::option::of(0.0..0.9_f32)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn linear(rows in 1..420usize, inputs in 1..420usize, outputs in 1..420usize) {
        assert_twins!([[rows, inputs], [outputs, inputs], [1, outputs]], |ops, [x, w, b]| {
            ops::linear(x, Affine::new(w, vector(b)))
        });
    }

    #[test]
    fn lstm(lengths in prop::collection::vec(1..12usize, 1..9), width in 1..20usize, forwards: bool) {
        let packing = Packing::from_lengths(lengths);
        let order = [Recurrence::backwards, Recurrence::forwards][usize::from(forwards)](&packing);
        assert_twins!([[packing.rows(), 4 * width], [4 * width, width]], |ops, [gates, weight]| {
            ops::lstm(gates, weight * 0.3, &order)
        });
    }

    #[test]
    fn feed_forward(rows in 1..220usize, width in 1..40usize, middle in 1..420usize) {
        let shapes = [[rows, width], [middle, width], [1, middle], [width, middle], [1, width]];
        assert_twins!(shapes, |ops, [x, w1, b1, w2, b2]| {
            ops::feed_forward(x, Affine::new(w1, vector(b1)), Affine::new(w2, vector(b2)))
        });
    }

    #[test]
    fn attention(
        lengths in prop::collection::vec(1..110usize, 1..4),
        (heads, head_width) in (1..4usize, 1..40usize),
        first_only: bool,
        rate in rate(),
    ) {
        let keys = Packing::from_lengths(lengths.iter().copied());
        let queries = Packing::from_lengths(lengths.iter().map(|&n| if first_only { 1 } else { n }));
        let shapes = [&queries, &keys, &keys].map(|packing| [packing.rows(), heads * head_width]);
        let layout = AttentionLayout::new(heads, queries, keys);
        assert_twins!(shapes, |ops, [q, k, v]| {
            ops::attention(q, k, v, &layout, mask(rate, shapes[0][0]))
        });
    }

    #[test]
    fn add_norm(rows in 1..220usize, width in 1..90usize, rate in rate()) {
        let shapes = [[rows, width], [rows, width], [1, width], [1, width]];
        assert_twins!(shapes, |ops, [x, residual, w, b]| {
            ops::add_norm(x, residual, Affine::new(vector(w), vector(b)), 1e-3, mask(rate, rows))
        });
    }

    #[test]
    fn dropout(rows in 1..220usize, width in 1..90usize, rate in rate()) {
        assert_twins!([[rows, width]], |ops, [x]| ops::dropout(x, mask(rate, rows)));
    }

    #[test]
    fn lookup(indices in prop::collection::vec(0..250u32, 1..300), width in 1..40usize) {
        assert_twins!([[250, width]], |ops, [table]| ops::lookup(table, &indices));
    }

    #[test]
    fn adamw_and_norm(length in 1..40_000usize, step in 1..2000u64, decay in 0.0..0.5f32) {
        let [parameter, gradient, mean, root] = [0, 1, 2, 3].map(|seed| vector(numbers([1, length], seed)));
        let moments = Moments::new(mean, root.square() + 0.01);
        let mut settings = AdamW::new(0.1, step);
        (settings.weight_decay, settings.gradient_scale) = (decay, 0.7);

        let kernel = settings.update(parameter.clone(), gradient.clone(), moments.clone());
        let twin = plain::adamw(&settings, parameter.clone(), gradient.clone(), moments);

        assert_close(&values(kernel.0), &values(twin.0), "parameter");
        assert_close(&values(kernel.1.mean), &values(twin.1.mean), "mean");
        assert_close(&values(kernel.1.variance), &values(twin.1.variance), "variance");
        let both = [parameter, gradient];
        prop_assert!((fused::sum_of_squares(&both) / plain::sum_of_squares(&both) - 1.0).abs() < 1e-4);
    }
}

#[test]
fn sliced_and_transposed_inputs_are_read_rightly() {
    assert_twins!([[9, 7], [5, 4], [1, 4]], |ops, [x, w, b]| {
        ops::linear(
            x.slice(s![2..8, 1..6]),
            Affine::new(w.transpose(), vector(b)),
        )
    });
    assert_twins!([[9, 7]], |ops, [x]| ops::dropout(
        x.slice(s![3..8, ..]),
        mask(Some(0.5), 5)
    ));
}

#[test]
fn dropout_drops_its_rate_independently_at_each_site() {
    let dropped = |site| {
        let ones = Tensor::ones([500, 400], &Device::flex());
        let masked = fused::dropout(ones, Some(Dropout::new(0.2, keys(500), site)));
        values(masked)
            .into_iter()
            .map(|value| value == 0.0)
            .collect::<Vec<_>>()
    };
    let share = |a: &[bool], b: &[bool]| {
        a.iter().zip(b).filter(|(a, b)| **a && **b).count() as f64 / b.len() as f64
    };
    let (first, second) = (dropped(0), dropped(1));

    assert!((share(&first, &first) - 0.2).abs() < 0.004);
    for other in [&second[..], &first[1..], &first[400..]] {
        assert!((share(&first, other) - 0.04).abs() < 0.002);
    }
}

#[test]
fn results_do_not_depend_on_the_number_of_threads() {
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            outcome([[400, 200], [300, 200], [1, 300]], &|[x, w, b]| {
                fused::linear(x, Affine::new(w, vector(b)))
            })
        })
    };
    assert_eq!(with_threads(1), with_threads(7));
}
