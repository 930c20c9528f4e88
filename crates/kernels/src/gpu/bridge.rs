//! Joins a GPU kernel to burn's tensors and its autodiff graph.

use std::any::{Any, TypeId};
use std::fmt::Debug;

use burn::backend::autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::{Autodiff, Cube, DispatchDevice};
use burn::prelude::*;
use burn::tensor::{DType, GradientCheckpointingStrategy};
use burn_cubecl::CubeBackend;
use burn_cubecl::tensor::CubeTensor;

use super::matrix::Matrix;

const ONE_DEVICE: &str = "a kernel's inputs are all on one GPU";

/// A differentiable function of `N` matrices. The output has the type of the first.
pub(crate) trait Kernel<const N: usize>: Clone + Debug + Send + 'static {
    /// What the backward pass needs from the forward one.
    type Saved: Clone + Debug + Send + 'static;

    /// The output, and what to save, which need only be complete if `tracked`.
    fn forward(&self, inputs: [Matrix; N], tracked: bool) -> (Matrix, Self::Saved);

    /// The inputs' gradients in any type, given the output's. Those not `wanted` may be left out.
    fn backward(
        &self,
        saved: Self::Saved,
        gradient: Matrix,
        wanted: [bool; N],
    ) -> [Option<Matrix>; N];
}

/// Whether the kernels can run on this tensor.
pub(crate) fn handles<const D: usize>(tensor: &Tensor<D>) -> bool {
    // Another crate of the build may turn on burn's fusion, whose tensors are not buffers.
    TypeId::of::<Cube>() == TypeId::of::<CubeBackend>()
        && matches!(tensor.dtype(), DType::F32 | DType::BF16 | DType::F16)
        && !tensor.dims().contains(&0)
        && matches!(
            tensor.device().without_autodiff().as_dispatch(),
            DispatchDevice::Cube(_)
        )
        && tensor.gradient_checkpointing_strategy() != Some(GradientCheckpointingStrategy::Balanced)
}

/// Runs a kernel, and records it in the graph if any input is there.
pub(crate) fn apply<const N: usize, K: Kernel<N>>(kernel: K, inputs: [Tensor<2>; N]) -> Tensor<2> {
    if !inputs.iter().any(Tensor::is_autodiff) {
        let (output, _) = kernel.forward(inputs.map(|input| Matrix::new(storage(input))), false);
        return tensor(output.into_storage());
    }

    let dtypes = inputs.each_ref().map(Tensor::dtype);
    let inputs = inputs.map(|input| {
        let primitive = input.autodiff().try_into_primitive::<Autodiff<Cube>>();
        primitive.expect(ONE_DEVICE)
    });
    let nodes = inputs.each_ref().map(|input| input.node());
    let matrices = inputs.map(|input| Matrix::new(unfused(input.into_primitive())));
    let step = Step(kernel.clone(), dtypes).prepare::<NoCheckpointing>(nodes);
    let output = match step.compute_bound().stateful() {
        OpsKind::Tracked(step) => {
            let (output, saved) = kernel.forward(matrices, true);
            step.finish(saved, unfused(output.into_storage()))
        }
        OpsKind::UnTracked(step) => {
            step.finish(unfused(kernel.forward(matrices, false).0.into_storage()))
        }
    };
    Tensor::from_primitive::<Autodiff<Cube>>(output)
}

/// The GPU storage of a tensor, outside any graph.
pub(super) fn storage<const D: usize>(tensor: Tensor<D>) -> CubeTensor {
    let primitive = tensor.without_autodiff().try_into_primitive::<Cube>();
    unfused(primitive.expect(ONE_DEVICE))
}

pub(super) fn tensor<const D: usize>(storage: CubeTensor) -> Tensor<D> {
    Tensor::from_primitive::<Cube>(unfused(storage))
}

/// Converts between burn's tensor type and [`CubeTensor`], which are one type wherever [`handles`]
/// holds. Writing them as one would not compile with fusion.
fn unfused<From: 'static, To: 'static>(value: From) -> To {
    let mut value = Some(value);
    let same = (&mut value as &mut dyn Any).downcast_mut::<Option<To>>();
    same.and_then(Option::take).expect("fusion is off")
}

/// A kernel in the graph, with the types of its inputs.
#[derive(Debug)]
struct Step<K, const N: usize>(K, [DType; N]);

impl<const N: usize, K: Kernel<N>> Backward<Cube, N> for Step<K, N> {
    type State = K::Saved;

    fn backward(self, ops: Ops<K::Saved, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let Self(kernel, dtypes) = self;
        let gradient = Matrix::new(unfused(gradients.consume::<Cube>(&ops.node))).cast(dtypes[0]);
        let wanted = ops.parents.each_ref().map(Option::is_some);
        let results = kernel.backward(ops.state, gradient, wanted);
        for ((parent, result), dtype) in ops.parents.into_iter().zip(results).zip(dtypes) {
            if let (Some(parent), Some(result)) = (parent, result) {
                gradients.register::<Cube>(parent.id, unfused(result.cast(dtype).into_storage()));
            }
        }
    }
}
