//! Data parallelism over the devices of one machine.

use burn::prelude::*;
use burn::tensor::distributed::{CollectiveTensor, ReduceOperation, all_reduce};

use crate::config::Compute;

/// Does each replica's work on a thread of its own.
pub(super) fn in_parallel<T: Send, R: Send>(
    replicas: Vec<T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    if replicas.len() == 1 {
        return replicas.into_iter().map(work).collect();
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = replicas
            .into_iter()
            .map(|replica| scope.spawn(|| work(replica)))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Gives every device the sum of all the devices' gradients.
pub(super) fn sum_across(gradients: Vec<Vec<Tensor<1>>>, compute: &Compute) -> Vec<Vec<Tensor<1>>> {
    if gradients.len() == 1 {
        return gradients;
    }
    if compute.has_collectives() {
        return in_parallel(gradients, |gradients| {
            let reduce =
                |gradient| all_reduce(gradient, ReduceOperation::Sum, compute.devices.clone());
            let pending: Vec<_> = gradients.into_iter().map(reduce).collect();
            pending.into_iter().map(CollectiveTensor::resolve).collect()
        });
    }

    let sums = gradients.into_iter().reduce(|sums, gradients| {
        sums.into_iter()
            .zip(gradients)
            .map(|(sum, gradient)| sum + gradient.to_device(compute.first()))
            .collect()
    });
    let copy_to = |device| {
        sums.iter()
            .flatten()
            .map(|sum| sum.clone().to_device(device))
            .collect()
    };
    compute.devices.iter().map(copy_to).collect()
}
