//! Fitting a bias model that is small enough to stay on the CPU.

use burn::prelude::*;
use cvcqa_models::Parameters;

use crate::Error;
use crate::config::Compute;
use crate::train::batches::{BatchSource, ByLength};
use crate::train::trainer::{Objective, Optimiser, Replica, Trainer};

/// The number of epochs without a better score after which fitting stops.
const PATIENCE: usize = 3;

pub(super) struct Plan {
    pub(super) examples: usize,
    pub(super) batch_size: usize,
    pub(super) steps: u64,
    pub(super) learning_rate: f64,
    pub(super) seed: u64,
}

/// Trains a model, and returns the weights of the epoch with the highest `score`. Later epochs win ties.
pub(super) fn fit(
    objective: &impl Objective<Example = usize>,
    start: Parameters,
    plan: Plan,
    score: impl Fn(&Parameters) -> f32,
) -> Result<Parameters, Error> {
    let mut batches = ByLength::new(vec![0; plan.examples], plan.batch_size, plan.seed);
    let optimiser = Optimiser::plain(plan.steps, plan.learning_rate);
    let mut trainer = Trainer::new(Replica::new(start.clone()), 0, optimiser, &Compute::cpu());
    let (mut best, mut waited) = ((f32::NEG_INFINITY, start), 0);
    while trainer.step < plan.steps && waited < PATIENCE {
        trainer.take_step(objective, batches.batch(trainer.step)?)?;
        if trainer.step.is_multiple_of(batches.steps_per_epoch()) || trainer.step == plan.steps {
            let weights = &trainer.state().parameters;
            waited += 1;
            let score = score(weights);
            if score >= best.0 {
                (best, waited) = ((score, weights.clone()), 0);
            }
        }
    }
    Ok(best.1)
}

/// Returns the named weight as a matrix. It must be one that fitting began with.
pub(super) fn matrix(weights: &Parameters, name: &str) -> Tensor<2> {
    let weight = weights.get(name).expect("fitting keeps every weight");
    weight
        .values
        .clone()
        .reshape([weight.shape[0], weight.shape[1]])
}

/// Builds a `[rows, columns]` tensor on the CPU from rows of equal length.
pub(super) fn from_rows(rows: &[Vec<f32>]) -> Tensor<2> {
    Tensor::from_data(
        TensorData::new(rows.concat(), [rows.len(), rows[0].len()]),
        &Device::flex(),
    )
}

pub(super) fn into_rows(matrix: Tensor<2>) -> Vec<Vec<f32>> {
    let (columns, values) = (matrix.dims()[1], Vec::from_iter(matrix.into_data().iter()));
    values.chunks(columns).map(<[_]>::to_vec).collect()
}
