//! The fused kernels for GPUs, which CUDA and wgpu share.
//!
//! Every size is a run-time scalar and every cube has one shape, so a kernel is compiled once for
//! each element type, whatever the batches are. Kernels compute in `f32`, and sum in a fixed order.
//!
//! Nothing is autotuned. Heads and losses use burn's own operations, which may compile a few more
//! kernels when the number of questions or options changes. A CVC step with BERT's 12 layers, in one
//! pass and one group, makes under 2,000 launches, and only the first step compiles kernels:
//! `tests/gpu.rs` counts both. WGSL has no `bf16`, so the tests run the same kernels in `f16`.

// A kernel takes each buffer and each size as an argument of its own, and has no iterators.
#![allow(clippy::too_many_arguments, clippy::needless_range_loop)]

mod attention;
mod bridge;
mod gated;
mod gemm;
mod grid;
mod linear;
mod lookup;
mod mask;
mod matrix;
mod norm;
mod optimizer;
mod rotary;
pub mod runtime;
mod sums;

pub(crate) use attention::Attention;
pub(crate) use bridge::{apply, handles};
pub(crate) use gated::Gate;
pub(crate) use linear::{linear, linear_gelu};
pub(crate) use lookup::Lookup;
pub(crate) use norm::{AddNorm, LayerNorm};
pub(crate) use optimizer::{adamw, sum_of_squares};
