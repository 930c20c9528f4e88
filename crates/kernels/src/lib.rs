//! Fused transformer operations for burn, each with a reference implementation.
//!
//! Every function here takes ordinary burn tensors and is differentiable. With `f32` tensors on
//! the CPU it runs a fused kernel, on rayon, with the widest vector instructions that the
//! processor has. With the Cargo feature `wgpu` or `cuda`, all but [`propagate`] and [`lstm`] have
//! a GPU kernel too. Elsewhere a function runs its reference implementation in [`plain`], which gives
//! the same result.
//!
//! Sequences are packed: a batch is a `[rows, width]` matrix with one row for each real token, and
//! a [`Packing`] says where each sequence begins. Sums have a fixed order, so a CPU kernel's result
//! depends neither on the number of threads nor on the other sequences of the batch.
//!
//! ```
//! use cvcqa_kernels::burn::prelude::*;
//! use cvcqa_kernels::{AttentionLayout, Packing, attention};
//!
//! // Two sequences, of one token and of two. Equal keys make attention a plain mean.
//! let device = Device::flex();
//! let packing = Packing::from_lengths([1, 2]);
//! let layout = AttentionLayout::new(1, packing.clone(), packing);
//! let ones = Tensor::<2>::ones([3, 1], &device);
//! let values = Tensor::from_floats([[5.0], [1.0], [3.0]], &device);
//!
//! let mixed = attention(ones.clone(), ones, values, &layout, None);
//! assert_eq!(mixed.try_into_vec_as::<f32>().unwrap(), [5.0, 2.0, 2.0]);
//! ```
//!
//! # Panics
//!
//! As with burn's own operations, shapes that do not fit each other are a panic.

mod adamw;
mod cpu;
mod dropout;
#[cfg(feature = "gpu")]
mod gpu;
mod graph;
mod packing;
pub mod plain;
mod positions;
mod recurrence;

pub use adamw::{AdamW, Moments};
pub use burn;
pub use cpu::{Int8FeedForward, Int8Linear};
pub use dropout::Dropout;
#[cfg(feature = "gpu")]
#[doc(hidden)]
pub use gpu::runtime;
pub use graph::{Edges, Graph};
pub use packing::{AttentionLayout, Packing};
pub use positions::{RelativePositions, Rotary};
pub use recurrence::Recurrence;

use burn::prelude::*;

/// The parameters of a linear layer or of a layer norm.
#[derive(Debug, Clone)]
pub struct Affine<const D: usize> {
    weight: Tensor<D>,
    bias: Tensor<1>,
    products: cpu::Products,
}

impl<const D: usize> Affine<D> {
    /// Creates the parameters. `weight` is `[outputs, inputs]` for a linear layer, as in PyTorch, and
    /// `[outputs]` for a layer norm; `bias` is `[outputs]`.
    pub fn new(weight: Tensor<D>, bias: Tensor<1>) -> Self {
        assert_eq!(weight.dims()[0], bias.dims()[0], "one bias for each output");
        Self {
            weight,
            bias,
            products: cpu::Products::new(cpu::Operands::F32),
        }
    }
}

impl Affine<2> {
    /// Where [`cpu_has_bf16`], the fused kernels round the operands of this layer's products to
    /// `bf16`, forward and backward. Sums, results and gradients stay `f32`.
    pub fn with_bf16_products(self) -> Self {
        Self {
            products: cpu::Products::new(cpu::Operands::bf16_if_available()),
            ..self
        }
    }
}

/// Returns whether this processor multiplies `bf16` matrices natively, with AMX or AVX512-BF16.
pub fn cpu_has_bf16() -> bool {
    cpu::Operands::bf16_if_available() != cpu::Operands::F32
}

/// Returns whether `bf16` is faster than `f32` on this processor. Intel's AVX512-BF16 is not, without AMX.
pub fn cpu_prefers_bf16() -> bool {
    cpu::Operands::is_bf16_faster()
}

/// Computes `input · weightᵀ + bias`: `[rows, inputs]` to `[rows, outputs]`.
pub fn linear(input: Tensor<2>, layer: Affine<2>) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&input) {
        return gpu::linear(input, layer);
    }
    if !cpu::handles(&input) {
        return plain::linear(input, layer);
    }
    cpu::apply(
        cpu::Linear(layer.products),
        [input, layer.weight, layer.bias.unsqueeze()],
    )
}

/// Computes `linear(gelu(linear(input, expand)), contract)`, with the exact GELU. `input` is `[rows, width]`.
pub fn feed_forward(input: Tensor<2>, expand: Affine<2>, contract: Affine<2>) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&input) {
        return gpu::linear(gpu::linear_gelu(input, expand), contract);
    }
    if !cpu::handles(&input) {
        return plain::feed_forward(input, expand, contract);
    }
    let (expand_bias, contract_bias) = (expand.bias.unsqueeze(), contract.bias.unsqueeze());
    let inputs = [
        input,
        expand.weight,
        expand_bias,
        contract.weight,
        contract_bias,
    ];
    cpu::apply(
        cpu::FeedForward::new(expand.products, contract.products),
        inputs,
    )
}

/// Computes the feed-forward block with a GeGLU: `linear(dropout(gelu(a) * b), contract)`, where `a`
/// and `b` are the first and the second half of the columns of `linear(input, expand)`.
pub fn gated_feed_forward(
    input: Tensor<2>,
    expand: Affine<2>,
    contract: Affine<2>,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&input) {
        let gated = gpu::apply(gpu::Gate(dropout), [gpu::linear(input, expand)]);
        return gpu::linear(gated, contract);
    }
    if !cpu::handles(&input) {
        return plain::gated_feed_forward(input, expand, contract, dropout);
    }
    let kernel = cpu::GatedFeedForward {
        expand: expand.products,
        contract: contract.products,
        dropout,
    };
    let inputs = [
        input,
        expand.weight,
        expand.bias.unsqueeze(),
        contract.weight,
        contract.bias.unsqueeze(),
    ];
    cpu::apply(kernel, inputs)
}

/// Computes scaled dot-product attention within each sequence, with dropout on the probabilities.
///
/// `queries` and the result are `[query rows, width]`; `keys` and `values` are `[key rows, width]`.
/// `dropout` has a key for each query row.
pub fn attention(
    queries: Tensor<2>,
    keys: Tensor<2>,
    values: Tensor<2>,
    layout: &AttentionLayout,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if let Some(kernel) = gpu::Attention::plan(&queries, None, layout, &dropout) {
        return gpu::apply(kernel, [queries, keys, values]);
    }
    if !cpu::handles(&queries) {
        return plain::attention(queries, keys, values, layout, dropout);
    }
    let layout = layout.clone();
    cpu::apply(cpu::Attention { layout, dropout }, [queries, keys, values])
}

/// Computes DeBERTa's disentangled attention. The other arguments are those of [`attention`].
///
/// The score of query `q` and key `k` is `(q·k + q·K + k·Q) / √(3 × head width)`, where `Q` and `K`
/// are the position query and position key of their offset. A sequence's queries are its first tokens.
pub fn relative_attention(
    queries: Tensor<2>,
    keys: Tensor<2>,
    values: Tensor<2>,
    positions: RelativePositions,
    layout: &AttentionLayout,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if let Some(kernel) = gpu::Attention::plan(&queries, Some(&positions), layout, &dropout) {
        let inputs = [queries, keys, values, positions.queries, positions.keys];
        return gpu::apply(kernel, inputs);
    }
    if !cpu::handles(&queries) {
        return plain::relative_attention(queries, keys, values, positions, layout, dropout);
    }
    let layout = layout.clone();
    let kernel = cpu::RelativeAttention {
        attention: cpu::Attention { layout, dropout },
        buckets: positions.buckets,
    };
    cpu::apply(
        kernel,
        [queries, keys, values, positions.queries, positions.keys],
    )
}

/// Applies rotary position embeddings to queries or keys, `[rows, width]`.
pub fn rotate(input: Tensor<2>, rotary: &Rotary) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&input) {
        return gpu::apply(rotary.clone(), [input]);
    }
    if !cpu::handles(&input) {
        return plain::rotate(input, rotary);
    }
    cpu::apply(rotary.clone(), [input])
}

/// Applies layer norm to each row of a `[rows, width]` matrix.
pub fn layer_norm(input: Tensor<2>, norm: Affine<1>, epsilon: f32) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&input) {
        let inputs = [input, norm.weight.unsqueeze(), norm.bias.unsqueeze()];
        return gpu::apply(gpu::LayerNorm { epsilon }, inputs);
    }
    if !cpu::handles(&input) {
        return plain::layer_norm(input, norm, epsilon);
    }
    let inputs = [input, norm.weight.unsqueeze(), norm.bias.unsqueeze()];
    cpu::apply(cpu::LayerNorm { epsilon }, inputs)
}

/// Computes `layer_norm(dropout(input) + residual)`. All three matrices are `[rows, width]`.
pub fn add_norm(
    input: Tensor<2>,
    residual: Tensor<2>,
    norm: Affine<1>,
    epsilon: f32,
    dropout: Option<Dropout>,
) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&input) {
        let inputs = [
            input,
            residual,
            norm.weight.unsqueeze(),
            norm.bias.unsqueeze(),
        ];
        return gpu::apply(gpu::AddNorm { epsilon, dropout }, inputs);
    }
    if !cpu::handles(&input) {
        return plain::add_norm(input, residual, norm, epsilon, dropout);
    }
    let inputs = [
        input,
        residual,
        norm.weight.unsqueeze(),
        norm.bias.unsqueeze(),
    ];
    cpu::apply(cpu::AddNorm { epsilon, dropout }, inputs)
}

/// Zeroes some elements of a `[rows, width]` matrix and scales up the rest.
pub fn dropout(input: Tensor<2>, dropout: Option<Dropout>) -> Tensor<2> {
    match dropout {
        Some(dropout) if cpu::handles(&input) => cpu::apply(dropout, [input]),
        #[cfg(feature = "gpu")]
        Some(dropout) if gpu::handles(&input) => gpu::apply(dropout, [input]),
        _ => plain::dropout(input, dropout),
    }
}

/// Looks up rows of a `[entries, width]` table, such as embeddings, as `[indices, width]`.
pub fn lookup(table: Tensor<2>, indices: &[u32]) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if gpu::handles(&table) && !indices.is_empty() {
        let indices = indices.into();
        return gpu::apply(gpu::Lookup { indices }, [table]);
    }
    if !cpu::handles(&table) {
        return plain::lookup(table, indices);
    }
    cpu::apply(
        cpu::Lookup {
            indices: indices.into(),
        },
        [table],
    )
}

/// Computes `D^-½ · A · D^-½ · input`, where `A` is the graph's adjacency matrix and `D` holds its row sums.
///
/// `input` and the result are `[rows, width]`. Time and memory are linear in the rows.
pub fn propagate(input: Tensor<2>, graph: &Graph) -> Tensor<2> {
    if !cpu::handles(&input) {
        return plain::propagate(input, graph);
    }
    cpu::apply(graph.clone(), [input])
}

/// Runs one direction of an LSTM layer, from zero states, as PyTorch defines it: `[rows, width]`.
///
/// `gates` is the input's share of the input, forget, candidate and output gates, biases included,
/// `[rows, 4 * width]`. `weight` gives the previous state's share, and is `[4 * width, width]`.
pub fn lstm(gates: Tensor<2>, weight: Tensor<2>, order: &Recurrence) -> Tensor<2> {
    if !cpu::handles(&gates) {
        return plain::lstm(gates, weight, order);
    }
    cpu::apply(order.clone(), [gates, weight])
}

/// Returns the sum of the squares of all the tensors' elements, for clipping by global norm.
pub fn sum_of_squares(tensors: &[Tensor<1>]) -> f64 {
    #[cfg(feature = "gpu")]
    if !tensors.is_empty() && tensors.iter().all(gpu::handles) {
        return gpu::sum_of_squares(tensors);
    }
    if !tensors.iter().all(cpu::handles) {
        return plain::sum_of_squares(tensors);
    }
    tensors.iter().map(cpu::sum_of_squares).sum()
}
