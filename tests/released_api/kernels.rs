//! The released interface of `cvcqa-kernels`. It is frozen: see the parent module.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

#[allow(unused_imports)]
use cvcqa_kernels::burn as _;
use cvcqa_kernels::burn::tensor::Tensor;
use cvcqa_kernels::{
    AdamW, Affine, AttentionLayout, Dropout, Edges, Graph, Moments, Packing, Recurrence, add_norm,
    attention, dropout, feed_forward, linear, lookup, lstm, plain, propagate, sum_of_squares,
};

use super::AutoTraits;

structs! {
    AdamW {
        learning_rate: f32, step: u64, betas: (f32, f32), epsilon: f32, weight_decay: f32,
        gradient_scale: f32, ..
    }
    Edges { intra: bool, inter: bool, global: bool }
    Moments { mean: Tensor<1>, variance: Tensor<1>, .. }
}

implements! {
    AdamW: AutoTraits, Clone, Copy, Debug, PartialEq;
    Affine<2>: AutoTraits, Clone, Debug;
    AttentionLayout: AutoTraits, Clone, Debug;
    Dropout: AutoTraits, Clone, Debug;
    Edges: AutoTraits, Clone, Copy, Debug, Eq, PartialEq;
    Graph: AutoTraits, Clone, Debug;
    Moments: AutoTraits, Clone, Debug;
    Packing: AutoTraits, Clone, Debug, Eq, PartialEq;
    Recurrence: AutoTraits, Clone, Debug;
}

functions! {
    AdamW::new: fn(f32, u64) -> AdamW;
    AdamW::update: fn(&AdamW, Tensor<1>, Tensor<1>, Moments) -> (Tensor<1>, Moments);
    AttentionLayout::new: fn(usize, Packing, Packing) -> AttentionLayout;
    Dropout::new: fn(f32, Arc<[u32]>, u32) -> Dropout;
    Graph::new: fn(Packing, Packing, Edges) -> Graph;
    Moments::new: fn(Tensor<1>, Tensor<1>) -> Moments;
    Moments::zeros_like: fn(&Tensor<1>) -> Moments;
    Packing::sequences: fn(&Packing) -> usize;
    Packing::rows: fn(&Packing) -> usize;
    Recurrence::forwards: fn(&Packing) -> Recurrence;
    Recurrence::backwards: fn(&Packing) -> Recurrence;
    plain::adamw: fn(&AdamW, Tensor<1>, Tensor<1>, Moments) -> (Tensor<1>, Moments);
    add_norm: fn(Tensor<2>, Tensor<2>, Affine<1>, f32, Option<Dropout>) -> Tensor<2>;
    plain::add_norm: fn(Tensor<2>, Tensor<2>, Affine<1>, f32, Option<Dropout>) -> Tensor<2>;
    attention: fn(Tensor<2>, Tensor<2>, Tensor<2>, &AttentionLayout, Option<Dropout>) -> Tensor<2>;
    plain::attention: fn(
        Tensor<2>, Tensor<2>, Tensor<2>, &AttentionLayout, Option<Dropout>
    ) -> Tensor<2>;
    dropout: fn(Tensor<2>, Option<Dropout>) -> Tensor<2>;
    plain::dropout: fn(Tensor<2>, Option<Dropout>) -> Tensor<2>;
    feed_forward: fn(Tensor<2>, Affine<2>, Affine<2>) -> Tensor<2>;
    plain::feed_forward: fn(Tensor<2>, Affine<2>, Affine<2>) -> Tensor<2>;
    linear: fn(Tensor<2>, Affine<2>) -> Tensor<2>;
    plain::linear: fn(Tensor<2>, Affine<2>) -> Tensor<2>;
    lookup: fn(Tensor<2>, &[u32]) -> Tensor<2>;
    plain::lookup: fn(Tensor<2>, &[u32]) -> Tensor<2>;
    lstm: fn(Tensor<2>, Tensor<2>, &Recurrence) -> Tensor<2>;
    plain::lstm: fn(Tensor<2>, Tensor<2>, &Recurrence) -> Tensor<2>;
    plain::propagate: fn(Tensor<2>, &Graph) -> Tensor<2>;
    propagate: fn(Tensor<2>, &Graph) -> Tensor<2>;
    plain::sum_of_squares: fn(&[Tensor<1>]) -> f64;
    sum_of_squares: fn(&[Tensor<1>]) -> f64;
}

fn affine_new<const D: usize>(weight: Tensor<D>, bias: Tensor<1>) -> Affine<D> {
    Affine::new(weight, bias)
}

fn packing_from_lengths(lengths: impl IntoIterator<Item = usize>) -> Packing {
    Packing::from_lengths(lengths)
}

fn packing_ranges(this: &Packing) -> impl Iterator<Item = Range<usize>> + '_ {
    Packing::ranges(this)
}
