//! Each GPU kernel against the CPU's: values and gradients. Mesa's software Vulkan will do for a GPU.
//!
//! `CVCQA_TEST_DEVICE=cuda` tests CUDA instead of wgpu.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cvcqa_kernels::burn::prelude::*;
use cvcqa_kernels::burn::tensor::DType;
use cvcqa_kernels::runtime::{self, LaunchCounter, Properties};
use cvcqa_kernels::{
    AdamW, Affine, AttentionLayout, Dropout, Moments, Packing, RelativePositions, Rotary, add_norm,
    attention, dropout, feed_forward, gated_feed_forward, layer_norm, linear, lookup,
    relative_attention, rotate, sum_of_squares,
};

/// The device, for one test at a time, since launches are counted over the whole process.
struct Gpu {
    device: Device,
    /// How far an `f32` result may be from the CPU's, relative to its norm.
    tolerance: f32,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    fn open() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        runtime::configure().unwrap();
        let (device, tolerance) = match std::env::var("CVCQA_TEST_DEVICE").as_deref() {
            // Its products round to TF32.
            #[cfg(feature = "cuda")]
            Ok("cuda") => (Device::cuda(0usize), 3e-3),
            Ok("wgpu") | Err(_) => (Device::wgpu(DeviceKind::DefaultDevice), 2e-5),
            Ok(other) => panic!("this build has no device {other}"),
        };
        Self {
            device,
            tolerance,
            _turn: turn,
        }
    }

    /// Compares an operation with the CPU's, in `f32` and with its first input in half precision.
    #[track_caller]
    fn assert_matches<const N: usize>(
        &self,
        shapes: [[usize; 2]; N],
        operation: impl Fn([Tensor<2>; N]) -> Tensor<2>,
    ) {
        let expected = outcome(&Device::flex(), DType::F32, shapes, &operation);
        // WGSL has no bf16, so there f16 runs the same code.
        let halves = [(DType::BF16, 0.04), (DType::F16, 0.01)];
        let half = halves
            .into_iter()
            .find(|half| self.device.supports_dtype(half.0));
        let half = half.expect("the device has a half-precision type");
        for (dtype, tolerance) in [(DType::F32, self.tolerance), half] {
            let actual = outcome(&self.device, dtype, shapes, &operation);
            for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
                let what = format!("result {index} in {dtype:?} for {shapes:?}");
                assert_near(actual, expected, tolerance, &what);
            }
        }
    }
}

/// Irregular numbers in [-1, 1].
fn numbers([rows, columns]: [usize; 2], seed: usize, device: &Device) -> Tensor<2> {
    let values = (0..rows * columns).map(|i| ((i * i % 1009 + 31 * seed) as f32).sin());
    Tensor::from_data(
        TensorData::new(Vec::from_iter(values), [rows, columns]),
        device,
    )
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

fn mask(rate: Option<f32>, rows: usize) -> Option<Dropout> {
    let keys = (1..=rows as u32).map(|row| row.wrapping_mul(0x85eb_ca6b).rotate_left(13) ^ row);
    rate.map(|rate| Dropout::new(rate, keys.collect(), 3))
}

fn layer(weight: Tensor<2>, bias: Tensor<2>) -> Affine<2> {
    Affine::new(weight, bias.flatten(0, 1))
}

fn norm(weight: Tensor<2>, bias: Tensor<2>) -> Affine<1> {
    Affine::new(weight.flatten(0, 1), bias.flatten(0, 1))
}

/// Gives each offset up to `reach` a bucket of its own, and longer ones the nearest.
fn buckets(longest: usize, reach: usize) -> Arc<[u32]> {
    let bucket = |index: usize| (index + reach).saturating_sub(longest - 1).min(2 * reach) as u32;
    (0..2 * longest - 1).map(bucket).collect()
}

/// The output outside the graph and in it, and then each input's gradient.
fn outcome<const N: usize>(
    device: &Device,
    dtype: DType,
    shapes: [[usize; 2]; N],
    operation: &impl Fn([Tensor<2>; N]) -> Tensor<2>,
) -> Vec<Vec<f32>> {
    let mut untracked: [_; N] = std::array::from_fn(|input| numbers(shapes[input], input, device));
    untracked[0] = untracked[0].clone().cast(dtype);
    let inputs = untracked
        .clone()
        .map(|input| input.autodiff().require_grad());
    let output = operation(inputs.clone());
    assert_eq!(output.dtype(), dtype);
    let factors = numbers(output.dims(), 9, device).autodiff();
    let gradients = (output.clone().cast(DType::F32) * factors).backward();
    let gradients = inputs.map(|input| {
        let gradient = input.grad(&gradients).unwrap();
        assert_eq!(gradient.dtype(), input.dtype());
        gradient
    });
    let outputs = [operation(untracked), output].into_iter();
    outputs.chain(gradients).map(values).collect()
}

/// Errors are measured against the whole result, since single elements may cancel to nothing.
#[track_caller]
fn assert_near(actual: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let squares = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2));
    let error = squares.sum::<f32>().sqrt();
    let size = expected
        .iter()
        .map(|value| value * value)
        .sum::<f32>()
        .sqrt();
    assert!(
        error <= tolerance * size.max(1.0),
        "{what}: {error} of {size}"
    );
}

#[test]
fn linear_layers_match() {
    let gpu = Gpu::open();
    for [rows, inputs, outputs] in [[1, 1, 1], [67, 37, 130], [64, 16, 64], [2100, 3, 2]] {
        let shapes = [[rows, inputs], [outputs, inputs], [1, outputs]];
        gpu.assert_matches(shapes, |[x, w, b]| linear(x, layer(w, b)));
    }
    gpu.assert_matches([[9, 7], [5, 4], [1, 4]], |[x, w, b]| {
        linear(x.slice(s![2..8, 1..6]), layer(w.transpose(), b))
    });
}

#[test]
fn feed_forward_blocks_match() {
    let gpu = Gpu::open();
    let shapes = |middle| [[21, 10], [middle, 10], [1, middle], [10, 35], [1, 10]];
    gpu.assert_matches(shapes(35), |[x, w1, b1, w2, b2]| {
        feed_forward(x, layer(w1, b1), layer(w2, b2))
    });
    for rate in [None, Some(0.3)] {
        gpu.assert_matches(shapes(70), |[x, w1, b1, w2, b2]| {
            gated_feed_forward(x, layer(w1, b1), layer(w2, b2), mask(rate, 21))
        });
    }
}

#[test]
fn norms_match() {
    let gpu = Gpu::open();
    for shape @ [rows, width] in [[1, 5], [43, 77]] {
        let vector = [1, width];
        gpu.assert_matches([shape, vector, vector], |[x, w, b]| {
            layer_norm(x, norm(w, b), 1e-3)
        });
        for rate in [None, Some(0.3)] {
            gpu.assert_matches([shape, shape, vector, vector], |[x, residual, w, b]| {
                add_norm(x, residual, norm(w, b), 1e-3, mask(rate, rows))
            });
        }
    }
}

#[test]
fn dropout_lookup_and_rotation_match() {
    let gpu = Gpu::open();
    gpu.assert_matches([[43, 77]], |[x]| dropout(x, mask(Some(0.4), 43)));
    // One entry has several blocks of uses, and some have none.
    let indices = Vec::from_iter((0..300).map(|row| if row % 2 == 0 { 7 } else { row % 23 }));
    gpu.assert_matches([[30, 37]], |[table]| lookup(table, &indices));
    let rotary = Rotary::new(100.0, 26, &Packing::from_lengths([30, 1, 12]));
    gpu.assert_matches([[43, 78]], |[x]| rotate(x, &rotary));
}

#[test]
fn attention_matches_with_and_without_windows_and_relative_positions() {
    let gpu = Gpu::open();
    let keys = Packing::from_lengths([5, 43, 1, 16]);
    let singles = Packing::from_lengths([1; 4]);
    for (queries, radius, rate) in [
        (&keys, None, None),
        (&keys, Some(3), Some(0.3)),
        (&singles, None, Some(0.3)),
    ] {
        let mut layout = AttentionLayout::new(3, queries.clone(), keys.clone());
        if let Some(radius) = radius {
            layout = layout.with_window(radius);
        }
        let rows = queries.rows();
        let [q, k, table] = [rows, keys.rows(), 13].map(|rows| [rows, 15]);
        gpu.assert_matches([q, k, k], |[q, k, v]| {
            attention(q, k, v, &layout, mask(rate, rows))
        });
        gpu.assert_matches([q, k, k, table, table], |[q, k, v, by_key, by_query]| {
            let positions = RelativePositions::new(by_key, by_query, buckets(50, 6));
            relative_attention(q, k, v, positions, &layout, mask(rate, rows))
        });
    }
}

#[test]
fn attention_matches_when_sequences_fall_into_two_groups() {
    let gpu = Gpu::open();
    // Padding the short sequences to the long one would waste over four million scores.
    let lengths = (0..120).map(|index| if index == 3 { 200 } else { 1 + index % 4 });
    let packing = Packing::from_lengths(lengths);
    let layout = AttentionLayout::new(1, packing.clone(), packing.clone());
    let [rows, table] = [[packing.rows(), 4], [9, 4]];
    gpu.assert_matches(
        [rows, rows, rows, table, table],
        |[q, k, v, by_key, by_query]| {
            let positions = RelativePositions::new(by_key, by_query, buckets(200, 4));
            relative_attention(q, k, v, positions, &layout, mask(Some(0.2), rows[0]))
        },
    );

    let launches = |packing: Packing| {
        let x = numbers([packing.rows(), 4], 0, &gpu.device);
        let layout = AttentionLayout::new(1, packing.clone(), packing);
        let counter = LaunchCounter::start();
        attention(x.clone(), x.clone(), x, &layout, None);
        counter.finish().0
    };
    assert_eq!(
        launches(packing),
        2 * launches(Packing::from_lengths([9, 4]))
    );
}

#[test]
fn the_optimiser_matches_and_leaves_shared_tensors_alone() {
    let gpu = Gpu::open();
    let run = |device: &Device| {
        let flat = |length, seed| numbers([1, length], seed, device).flatten::<1>(0, 1);
        let mut settings = AdamW::new(0.1, 7);
        settings.weight_decay = 0.2;
        settings.gradient_scale = 0.7;
        let before = flat(1001, 0);
        let moments = Moments::new(flat(1001, 1), flat(1001, 2).square() + 0.01);
        let (after, moments) = settings.update(before.clone(), flat(1001, 3), moments);
        let squares = sum_of_squares(&[9001, 1, 256, 40, 5000, 3].map(|length| flat(length, 4)));
        let tensors = [before, after, moments.mean, moments.variance].map(values);
        tensors.into_iter().chain([vec![squares as f32]])
    };
    for (index, (actual, expected)) in run(&gpu.device).zip(run(&Device::flex())).enumerate() {
        assert_near(&actual, &expected, 1e-5, &format!("result {index}"));
    }
}

#[test]
fn more_cubes_than_one_axis_allows_cover_every_row() {
    let gpu = Gpu::open();
    let indices = Vec::from_iter((0..530_001).map(|row| row % 7));
    let looked_up = |device| values(lookup(numbers([7, 1], 0, device), &indices));
    assert!(looked_up(&gpu.device) == looked_up(&Device::flex()));
}

#[test]
fn running_out_of_memory_is_reported_and_the_device_goes_on() {
    let gpu = Gpu::open();
    let properties = Properties::of(&gpu.device).unwrap();
    let bytes = properties
        .memory
        .unwrap_or(0)
        .max(properties.largest_buffer);
    let width = 1 << 20;
    let table = Tensor::<2>::ones([1, width], &gpu.device);
    let rows = |count: usize| lookup(table.clone(), &vec![0; count]).flatten::<1>(0, 1);
    let error = runtime::check([rows(bytes as usize / 4 / width + 1)]).unwrap_err();
    assert!(error.contains("too little memory"), "{error}");
    assert_eq!(runtime::check([rows(1)]), Ok(()));
}
