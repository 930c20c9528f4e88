//! The fused kernels for the CPU.

mod add_norm;
mod attention;
mod bridge;
mod feed_forward;
mod gated;
mod layer_norm;
mod linear;
mod lstm;
mod math;
mod matmul;
mod matrix;
mod optimizer;
mod product;
mod propagate;
mod quantized;
mod rotary;
mod rows;
mod tiled;
mod weights;

pub(crate) use add_norm::AddNorm;
pub(crate) use attention::{Attention, RelativeAttention};
pub(crate) use bridge::{apply, handles};
pub(crate) use feed_forward::FeedForward;
pub(crate) use gated::GatedFeedForward;
pub(crate) use layer_norm::LayerNorm;
pub(crate) use linear::Linear;
pub(crate) use optimizer::{adamw, sum_of_squares};
pub(crate) use product::Operands;
pub use quantized::{Int8FeedForward, Int8Linear};
pub(crate) use rows::Lookup;
pub(crate) use weights::Products;
