//! Each fused operation against its reference implementation: values and gradients, for any shape.

use std::sync::Arc;

use cvcqa_kernels::burn::prelude::*;
use cvcqa_kernels::{
    self as fused, AdamW, Affine, AttentionLayout, Dropout, Moments, Packing, Recurrence,
    RelativePositions, Rotary, plain,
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

/// Runs `$body` with `$module` as the kernels and as the reference implementations, and compares.
macro_rules! assert_matches_reference {
    ($shapes:expr, |$module:ident, $inputs:pat_param| $body:expr) => {{
        let kernel = {
            use cvcqa_kernels as $module;
            outcome($shapes, &|$inputs| $body)
        };
        let reference = {
            use cvcqa_kernels::plain as $module;
            outcome($shapes, &|$inputs| $body)
        };
        for (index, (kernel, reference)) in kernel.iter().zip(&reference).enumerate() {
            assert_close(kernel, reference, &format!("result {index}"));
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
fn bf16_products_stay_near_the_reference() {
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
    let reference = outcome(WIDE_BLOCK, &|[x, w1, b1, w2, b2]| {
        let attended = plain::attention(x.clone(), x.clone(), x, &layout, None);
        let (expand, contract) = (layer(w1, b1), layer(w2, b2));
        plain::linear(
            plain::linear(attended.clone(), expand.clone()),
            contract.clone(),
        ) + plain::feed_forward(attended, expand, contract)
    });
    for (kernel, reference) in kernel.iter().zip(&reference) {
        assert_near(kernel, reference, 0.02);
    }
}

#[test]
fn int8_layers_stay_near_the_reference_and_a_row_does_not_depend_on_the_others() {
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

#[test]
fn the_gated_block_stays_near_the_reference_in_bf16_and_int8() {
    let shapes = [[401, 70], [2200, 70], [1, 2200], [70, 1100], [1, 70]];
    let layer = |w, b| Affine::new(w, vector(b)).with_bf16_products();
    let kernel = outcome(shapes, &|[x, w1, b1, w2, b2]| {
        fused::gated_feed_forward(x, layer(w1, b1), layer(w2, b2), None)
    });
    let reference = outcome(shapes, &|[x, w1, b1, w2, b2]| {
        plain::gated_feed_forward(x, layer(w1, b1), layer(w2, b2), None)
    });
    for (kernel, reference) in kernel.iter().zip(&reference) {
        assert_near(kernel, reference, 0.02);
    }

    let [x, w1, b1, w2, b2] = std::array::from_fn(|input| numbers(shapes[input], input));
    let quantized = fused::Int8FeedForward::gated(&layer(w1, b1), &layer(w2, b2));
    assert_near(&values(quantized.forward(x)), &reference[0], 0.04);
}

/// Gives each offset up to `reach` a bucket of its own, and longer ones the nearest.
fn buckets(longest: usize, reach: usize) -> Arc<[u32]> {
    let bucket = |index: usize| (index + reach).saturating_sub(longest - 1).min(2 * reach) as u32;
    (0..2 * longest - 1).map(bucket).collect()
}

/// Compares attention without and with relative positions.
fn assert_attention_matches(
    heads: usize,
    head_width: usize,
    [queries, keys]: [Packing; 2],
    radius: Option<usize>,
    reach: usize,
    rate: Option<f32>,
) {
    let rows = queries.rows();
    let buckets = buckets(keys.longest(), reach);
    let [of_queries, of_keys, table] =
        [rows, keys.rows(), 2 * reach + 1].map(|rows| [rows, heads * head_width]);
    let mut layout = AttentionLayout::new(heads, queries, keys);
    if let Some(radius) = radius {
        layout = layout.with_window(radius);
    }
    assert_matches_reference!([of_queries, of_keys, of_keys], |ops, [q, k, v]| {
        ops::attention(q, k, v, &layout, mask(rate, rows))
    });
    assert_matches_reference!([of_queries, of_keys, of_keys, table, table], |ops,
                                                                             [
        q,
        k,
        v,
        by_key,
        by_query,
    ]| {
        let positions = RelativePositions::new(by_key, by_query, buckets.clone());
        ops::relative_attention(q, k, v, positions, &layout, mask(rate, rows))
    });
}

#[test]
fn attention_matches_past_the_first_block_of_the_reference() {
    let packing = Packing::from_lengths([600, 3]);
    for radius in [None, Some(40)] {
        let packings = [packing.clone(), packing.clone()];
        assert_attention_matches(2, 4, packings, radius, 250, Some(0.1));
    }
}

#[test]
fn bf16_attention_with_a_window_and_relative_positions_stays_near_the_reference() {
    let packing = Packing::from_lengths([101, 300]);
    let layout = AttentionLayout::new(2, packing.clone(), packing);
    let layout = layout.with_window(64).with_bf16_products();
    let shapes = [[401, 70], [401, 70], [401, 70], [81, 70], [81, 70]];
    let positions = |queries, keys| RelativePositions::new(queries, keys, buckets(300, 40));
    let kernel = outcome(shapes, &|[q, k, v, by_key, by_query]| {
        fused::relative_attention(q, k, v, positions(by_key, by_query), &layout, None)
    });
    let reference = outcome(shapes, &|[q, k, v, by_key, by_query]| {
        plain::relative_attention(q, k, v, positions(by_key, by_query), &layout, None)
    });
    for (kernel, reference) in kernel.iter().zip(&reference) {
        assert_near(kernel, reference, 0.02);
    }
}

#[test]
fn a_window_averages_the_neighbours_within_a_sequence() {
    let packing = Packing::from_lengths([4, 2]);
    let layout = AttentionLayout::new(1, packing.clone(), packing).with_window(1);
    let zeros = Tensor::<2>::zeros([6, 1], &Device::flex());
    let inputs = [[3.0], [9.0], [6.0], [0.0], [20.0], [40.0]];
    let inputs = Tensor::from_floats(inputs, &Device::flex());
    let mixed = fused::attention(zeros.clone(), zeros, inputs, &layout, None);
    assert_close(&values(mixed), &[6.0, 6.0, 5.0, 3.0, 30.0, 30.0], "means");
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
        assert_matches_reference!([[rows, inputs], [outputs, inputs], [1, outputs]], |ops, [x, w, b]| {
            ops::linear(x, Affine::new(w, vector(b)))
        });
    }

    #[test]
    fn lstm(lengths in prop::collection::vec(1..12usize, 1..9), width in 1..20usize, forwards: bool) {
        let packing = Packing::from_lengths(lengths);
        let order = [Recurrence::backwards, Recurrence::forwards][usize::from(forwards)](&packing);
        assert_matches_reference!([[packing.rows(), 4 * width], [4 * width, width]], |ops, [gates, weight]| {
            ops::lstm(gates, weight * 0.3, &order)
        });
    }

    #[test]
    fn feed_forward(rows in 1..220usize, width in 1..40usize, middle in 1..420usize) {
        let shapes = [[rows, width], [middle, width], [1, middle], [width, middle], [1, width]];
        assert_matches_reference!(shapes, |ops, [x, w1, b1, w2, b2]| {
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
        assert_matches_reference!(shapes, |ops, [q, k, v]| {
            ops::attention(q, k, v, &layout, mask(rate, shapes[0][0]))
        });
    }

    #[test]
    fn attention_with_a_window_or_relative_positions(
        lengths in prop::collection::vec(1..130usize, 1..4),
        (heads, head_width) in (1..4usize, 1..24usize),
        first_only: bool,
        radius in prop::option::of(0..70usize),
        reach in 0..90usize,
        rate in rate(),
    ) {
        let keys = Packing::from_lengths(lengths.iter().copied());
        let queries = Packing::from_lengths(lengths.iter().map(|&n| if first_only { 1 } else { n }));
        assert_attention_matches(heads, head_width, [queries, keys], radius, reach, rate);
    }

    #[test]
    fn rotate(lengths in prop::collection::vec(1..130usize, 1..4), heads in 1..4usize, pairs in 1..20usize) {
        let packing = Packing::from_lengths(lengths);
        let rotary = Rotary::new(100.0, 2 * pairs, &packing);
        assert_matches_reference!([[packing.rows(), heads * 2 * pairs]], |ops, [x]| ops::rotate(x, &rotary));
    }

    #[test]
    fn gated_feed_forward(rows in 1..220usize, width in 1..40usize, units in 1..420usize, rate in rate()) {
        let shapes = [[rows, width], [2 * units, width], [1, 2 * units], [width, units], [1, width]];
        assert_matches_reference!(shapes, |ops, [x, w1, b1, w2, b2]| {
            let (expand, contract) = (Affine::new(w1, vector(b1)), Affine::new(w2, vector(b2)));
            ops::gated_feed_forward(x, expand, contract, mask(rate, rows))
        });
    }

    #[test]
    fn layer_norm(rows in 1..220usize, width in 1..90usize) {
        assert_matches_reference!([[rows, width], [1, width], [1, width]], |ops, [x, w, b]| {
            ops::layer_norm(x, Affine::new(vector(w), vector(b)), 1e-3)
        });
    }

    #[test]
    fn add_norm(rows in 1..220usize, width in 1..90usize, rate in rate()) {
        let shapes = [[rows, width], [rows, width], [1, width], [1, width]];
        assert_matches_reference!(shapes, |ops, [x, residual, w, b]| {
            ops::add_norm(x, residual, Affine::new(vector(w), vector(b)), 1e-3, mask(rate, rows))
        });
    }

    #[test]
    fn dropout(rows in 1..220usize, width in 1..90usize, rate in rate()) {
        assert_matches_reference!([[rows, width]], |ops, [x]| ops::dropout(x, mask(rate, rows)));
    }

    #[test]
    fn lookup(indices in prop::collection::vec(0..250u32, 1..300), width in 1..40usize) {
        assert_matches_reference!([[250, width]], |ops, [table]| ops::lookup(table, &indices));
    }

    #[test]
    fn adamw_and_norm(length in 1..40_000usize, step in 1..2000u64, decay in 0.0..0.5f32) {
        let [parameter, gradient, mean, root] = [0, 1, 2, 3].map(|seed| vector(numbers([1, length], seed)));
        let moments = Moments::new(mean, root.square() + 0.01);
        let mut settings = AdamW::new(0.1, step);
        (settings.weight_decay, settings.gradient_scale) = (decay, 0.7);

        let kernel = settings.update(parameter.clone(), gradient.clone(), moments.clone());
        let reference = plain::adamw(&settings, parameter.clone(), gradient.clone(), moments);

        assert_close(&values(kernel.0), &values(reference.0), "parameter");
        assert_close(&values(kernel.1.mean), &values(reference.1.mean), "mean");
        assert_close(&values(kernel.1.variance), &values(reference.1.variance), "variance");
        let both = [parameter, gradient];
        prop_assert!((fused::sum_of_squares(&both) / plain::sum_of_squares(&both) - 1.0).abs() < 1e-4);
    }
}

#[test]
fn sliced_and_transposed_inputs_are_read_rightly() {
    assert_matches_reference!([[9, 7], [5, 4], [1, 4]], |ops, [x, w, b]| {
        ops::linear(
            x.slice(s![2..8, 1..6]),
            Affine::new(w.transpose(), vector(b)),
        )
    });
    assert_matches_reference!([[9, 7], [12, 7], [1, 4]], |ops, [x, w, b]| {
        ops::linear(x.narrow(0, 0, 5), Affine::new(w.narrow(0, 4, 4), vector(b)))
    });
    assert_matches_reference!([[9, 7]], |ops, [x]| ops::dropout(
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
