//! Each kernel beside its reference implementation, at MiniLM's sizes on 12 sequences of 192 tokens.

#![allow(
    missing_docs,
    reason = "criterion's macro makes an undocumented function"
)]

use std::sync::Arc;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use cvcqa_kernels::burn::{prelude::*, tensor::Distribution};
use cvcqa_kernels::{
    self as fused, AdamW, Affine, AttentionLayout, Dropout, Int8Linear, Moments, Packing,
    RelativePositions, Rotary, plain,
};

// The allocator of the `cvcqa` binary; the system's hands large buffers back at every step.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SEQUENCES: usize = 12;
const LENGTH: usize = 192;
const ROWS: usize = SEQUENCES * LENGTH;
const WIDTH: usize = 384;
const MIDDLE: usize = 1536;

fn random<const D: usize>(shape: [usize; D]) -> Tensor<D> {
    Tensor::random(shape, Distribution::Normal(0.0, 0.3), &Device::flex())
}

fn mask() -> Option<Dropout> {
    Some(Dropout::new(0.1, (0..ROWS as u32).collect(), 0))
}

fn layer(weight: Tensor<2>, bias: Tensor<2>) -> Affine<2> {
    Affine::new(weight, bias.flatten(0, 1))
}

/// Times an operation forward, and forward with backward. `flops` is the forward pass's.
fn time<const N: usize>(
    criterion: &mut Criterion,
    name: &str,
    flops: usize,
    shapes: [[usize; 2]; N],
    operation: impl Fn([Tensor<2>; N]) -> Tensor<2>,
) {
    let inputs = shapes.map(random);
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(flops as u64));
    group.bench_function("forward", |bencher| {
        bencher.iter(|| operation(inputs.clone()))
    });
    group.throughput(Throughput::Elements(3 * flops as u64));
    group.bench_function("both", |bencher| {
        let tracked = || inputs.clone().map(|input| input.autodiff().require_grad());
        bencher.iter(|| operation(tracked()).sum().backward());
    });
}

macro_rules! operations {
    ($ops:ident) => {
        fn $ops(criterion: &mut Criterion) {
            let name = |operation| format!("{}/{operation}", stringify!($ops));
            let (hidden, row) = ([ROWS, WIDTH], [1, WIDTH]);
            let packing = Packing::from_lengths([LENGTH; SEQUENCES]);
            let layout = AttentionLayout::new(12, packing.clone(), packing);
            let words: Vec<u32> = (0..ROWS as u32).map(|row| row * 7919 % 30_522).collect();

            let shapes = [hidden, [WIDTH, WIDTH], row];
            time(
                criterion,
                &name("linear"),
                2 * ROWS * WIDTH * WIDTH,
                shapes,
                |[x, w, b]| $ops::linear(x, layer(w, b)),
            );
            let shapes = [hidden, [MIDDLE, WIDTH], [1, MIDDLE], [WIDTH, MIDDLE], row];
            let flops = 4 * ROWS * WIDTH * MIDDLE;
            time(
                criterion,
                &name("feed_forward"),
                flops,
                shapes,
                |[x, w1, b1, w2, b2]| $ops::feed_forward(x, layer(w1, b1), layer(w2, b2)),
            );
            let flops = 4 * ROWS * LENGTH * WIDTH;
            time(
                criterion,
                &name("attention"),
                flops,
                [hidden; 3],
                |[q, k, v]| $ops::attention(q, k, v, &layout, mask()),
            );
            let windowed = layout.clone().with_window(64);
            time(
                criterion,
                &name("window_attention"),
                4 * ROWS * 129 * WIDTH,
                [hidden; 3],
                |[q, k, v]| $ops::attention(q, k, v, &windowed, mask()),
            );
            let table = [2 * LENGTH - 1, WIDTH];
            let buckets: Arc<[u32]> = (0..table[0] as u32).collect();
            let shapes = [hidden, hidden, hidden, table, table];
            time(
                criterion,
                &name("relative_attention"),
                2 * flops,
                shapes,
                |[q, k, v, queries, keys]| {
                    let positions = RelativePositions::new(queries, keys, buckets.clone());
                    $ops::relative_attention(q, k, v, positions, &layout, mask())
                },
            );
            let rotary = Rotary::new(
                10_000.0,
                WIDTH / 12,
                &Packing::from_lengths([LENGTH; SEQUENCES]),
            );
            time(criterion, &name("rotate"), ROWS * WIDTH, [hidden], |[x]| {
                $ops::rotate(x, &rotary)
            });
            let shapes = [
                hidden,
                [2 * MIDDLE, WIDTH],
                [1, 2 * MIDDLE],
                [WIDTH, MIDDLE],
                row,
            ];
            time(
                criterion,
                &name("gated_feed_forward"),
                6 * ROWS * WIDTH * MIDDLE,
                shapes,
                |[x, w1, b1, w2, b2]| {
                    $ops::gated_feed_forward(x, layer(w1, b1), layer(w2, b2), None)
                },
            );
            let shapes = [hidden, hidden, row, row];
            time(
                criterion,
                &name("add_norm"),
                ROWS * WIDTH,
                shapes,
                |[x, residual, w, b]| {
                    let norm = Affine::new(w.flatten(0, 1), b.flatten(0, 1));
                    $ops::add_norm(x, residual, norm, 1e-12, mask())
                },
            );
            time(
                criterion,
                &name("lookup"),
                ROWS * WIDTH,
                [[30_522, WIDTH]],
                |[table]| $ops::lookup(table, &words),
            );
        }
    };
}
operations!(fused);
operations!(plain);

/// A linear layer in each precision. The reference's product is that of the `gemm` crate, through burn.
fn precisions(criterion: &mut Criterion) {
    let (input, layer) = (
        random([ROWS, WIDTH]),
        Affine::new(random([MIDDLE, WIDTH]), random([MIDDLE])),
    );
    let (bf16, int8) = (
        layer.clone().with_bf16_products(),
        Int8Linear::new([&layer]),
    );
    let mut group = criterion.benchmark_group("product");
    group.throughput(Throughput::Elements(2 * (ROWS * WIDTH * MIDDLE) as u64));
    group.bench_function("gemm", |bencher| {
        bencher.iter(|| plain::linear(input.clone(), layer.clone()))
    });
    group.bench_function("f32", |bencher| {
        bencher.iter(|| fused::linear(input.clone(), layer.clone()))
    });
    if fused::cpu_has_bf16() {
        group.bench_function("bf16", |bencher| {
            bencher.iter(|| fused::linear(input.clone(), bf16.clone()))
        });
    }
    group.bench_function("int8", |bencher| {
        bencher.iter(|| int8.forward(input.clone()))
    });
}

fn adamw(criterion: &mut Criterion) {
    type Update = fn(&AdamW, Tensor<1>, Tensor<1>, Moments) -> (Tensor<1>, Moments);
    let gradient = random([30_522 * WIDTH]);
    for (name, update) in [
        ("fused/adamw", AdamW::update as Update),
        ("plain/adamw", plain::adamw),
    ] {
        let mut state = Some((gradient.zeros_like(), Moments::zeros_like(&gradient)));
        criterion.bench_function(name, |bencher| {
            bencher.iter(|| {
                state = state.take().map(|(parameter, moments)| {
                    update(&AdamW::new(1e-4, 10), parameter, gradient.clone(), moments)
                });
            });
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = fused, plain, precisions, adamw
}
criterion_main!(benches);
