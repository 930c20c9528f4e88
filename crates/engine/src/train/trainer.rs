//! The one training loop: AdamW on any objective, over one or more devices.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use burn::prelude::*;
use cvcqa_kernels::{AdamW, Moments, sum_of_squares};
use cvcqa_models::Parameters;

use super::batches::BatchSource;
use super::replicas::{in_parallel, sum_across};
use crate::Error;
use crate::config::{Compute, Settings};
use crate::predict::within_budget;

/// A training objective, whose loss is minimised.
pub(crate) trait Objective: Sync {
    /// An example, or its index.
    type Example: Clone + Send + Sync;

    /// Returns how much memory an example takes, in the units of [`Optimiser::pass_budget`].
    fn size(&self, example: &Self::Example) -> usize;

    /// Returns the loss of each example, `[examples]`, on the device of `parameters`. Any randomness
    /// must be derived from the pass.
    fn losses(
        &self,
        parameters: &Parameters,
        pass: Pass<Self::Example>,
    ) -> Result<Tensor<1>, Error>;
}

/// One forward and backward pass.
pub(crate) struct Pass<'a, T> {
    pub(crate) examples: &'a [T],
    /// All the examples of the step, on any device.
    pub(crate) batch: &'a [T],
    pub(crate) step: u64,
}

/// The settings of the loop.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Optimiser {
    pub(crate) steps: u64,
    /// The number of first steps that are a phase of their own. The rest start afresh, with a new
    /// warm-up and no moments.
    pub(crate) first_phase: u64,
    pub(crate) learning_rate: f64,
    pub(crate) warmup: f64,
    pub(crate) weight_decay: f64,
    pub(crate) clip_norm: f64,
    /// Adam's betas and epsilon, if not PyTorch's.
    pub(crate) adam: Option<((f32, f32), f32)>,
    /// The largest total size of the examples in one forward and backward pass.
    pub(crate) pass_budget: usize,
}

impl Optimiser {
    pub(crate) fn new(settings: &Settings, steps: u64) -> Self {
        let Settings {
            learning_rate,
            warmup,
            weight_decay,
            clip_norm,
            micro_batch_tokens,
            ..
        } = *settings;
        Self {
            steps,
            first_phase: 0,
            learning_rate,
            warmup,
            weight_decay,
            clip_norm,
            adam: None,
            pass_budget: micro_batch_tokens,
        }
    }

    /// Returns settings for Adam with a decaying learning rate and no gradient accumulation.
    pub(crate) fn plain(steps: u64, learning_rate: f64) -> Self {
        Self {
            steps,
            first_phase: 0,
            learning_rate,
            warmup: 0.0,
            weight_decay: 0.0,
            clip_norm: 0.0,
            adam: None,
            pass_budget: usize::MAX,
        }
    }

    /// Returns the number of steps of its own phase that come before `step`, and that phase's length.
    fn place_in_phase(&self, step: u64) -> (u64, u64) {
        match step.checked_sub(self.first_phase) {
            Some(step) => (step, self.steps - self.first_phase),
            None => (step, self.first_phase),
        }
    }

    /// Returns the learning rate, with linear warm-up and decay. No step is wasted on a rate of 0.
    fn rate_at(&self, step: u64) -> f64 {
        let (step, steps) = self.place_in_phase(step);
        let (step, steps) = (step as f64, steps as f64);
        let rising = (self.warmup * steps).round();
        self.learning_rate
            * if step < rising {
                (step + 1.0) / rising
            } else {
                (steps - step) / (steps - rising)
            }
    }

    /// Divides one device's share of a batch for gradient accumulation.
    pub(crate) fn passes<'a, O: Objective>(
        &self,
        objective: &O,
        examples: &'a [O::Example],
    ) -> Vec<&'a [O::Example]> {
        within_budget(examples, self.pass_budget, |example| {
            objective.size(example)
        })
    }
}

/// The weights and the optimiser's state on one device.
#[derive(Debug, Clone)]
pub(crate) struct Replica {
    pub(crate) parameters: Parameters,
    /// The Adam moments, by parameter name. It is empty before the first step.
    pub(crate) moments: BTreeMap<String, Moments>,
}

impl Replica {
    pub(crate) fn new(parameters: Parameters) -> Self {
        Self {
            parameters,
            moments: BTreeMap::new(),
        }
    }

    fn to_device(&self, device: &Device) -> Self {
        let moved = |tensor: &Tensor<1>| tensor.clone().to_device(device);
        let moments = self.moments.iter().map(|(name, moments)| {
            (
                name.clone(),
                Moments::new(moved(&moments.mean), moved(&moments.variance)),
            )
        });
        Self {
            parameters: self.parameters.map(|values| values.to_device(device)),
            moments: moments.collect(),
        }
    }

    /// Applies an AdamW update. The tensors are moved out meanwhile, so that they are updated in place.
    fn update(&mut self, gradients: Vec<Tensor<1>>, settings: AdamW) {
        let named = std::mem::take(&mut self.parameters)
            .into_iter()
            .zip(gradients);
        let updated = named.map(|((name, mut parameter), gradient)| {
            let mut settings = settings;
            if parameter.shape.len() < 2 {
                settings.weight_decay = 0.0;
            }
            let moments = self
                .moments
                .remove(&name)
                .unwrap_or_else(|| Moments::zeros_like(&gradient));
            let (values, moments) = settings.update(parameter.values, gradient, moments);
            parameter.values = values;
            self.moments.insert(name.clone(), moments);
            (name, parameter)
        });
        self.parameters = updated.collect();
    }
}

/// The results of one optimiser step.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Outcome {
    pub(crate) loss: f32,
    pub(crate) gradient_norm: f64,
    pub(crate) learning_rate: f64,
    pub(crate) time: Duration,
}

impl Outcome {
    /// Returns the step's line in the metrics log.
    pub(crate) fn as_json(&self, step: u64) -> serde_json::Value {
        serde_json::json!({
            "step": step,
            "loss": self.loss,
            "gradient_norm": self.gradient_norm,
            "learning_rate": self.learning_rate,
        })
    }
}

#[derive(Debug)]
pub(crate) struct Trainer {
    /// One replica per device. They stay identical, since each applies the same update.
    replicas: Vec<Replica>,
    /// The number of steps taken so far.
    pub(crate) step: u64,
    pub(crate) optimiser: Optimiser,
    compute: Compute,
}

impl Trainer {
    pub(crate) fn new(state: Replica, step: u64, optimiser: Optimiser, compute: &Compute) -> Self {
        let replicas = compute
            .devices
            .iter()
            .map(|device| state.to_device(device))
            .collect();
        Self {
            replicas,
            step,
            optimiser,
            compute: compute.clone(),
        }
    }

    pub(crate) fn state(&self) -> &Replica {
        &self.replicas[0]
    }

    /// Takes the remaining steps. `after_step` also gets the batch, and ends the loop by failing.
    pub(crate) fn run<O: Objective>(
        &mut self,
        objective: &O,
        batches: &mut impl BatchSource<O::Example>,
        mut after_step: impl FnMut(&Self, &[O::Example], Outcome) -> Result<(), Error>,
    ) -> Result<(), Error> {
        while self.step < self.optimiser.steps {
            let batch = batches.batch(self.step)?;
            let outcome = self.take_step(objective, batch)?;
            after_step(self, batch, outcome)?;
        }
        Ok(())
    }

    pub(crate) fn take_step<O: Objective>(
        &mut self,
        objective: &O,
        batch: &[O::Example],
    ) -> Result<Outcome, Error> {
        let start = Instant::now();
        let (loss, gradients) = self.gradients(objective, batch)?;
        let gradient_norm = sum_of_squares(&gradients[0]).sqrt();
        if !loss.is_finite() || !gradient_norm.is_finite() {
            return Err(Error::Diverged(self.step + 1));
        }

        let Optimiser {
            weight_decay,
            clip_norm,
            ..
        } = self.optimiser;
        let learning_rate = self.optimiser.rate_at(self.step);
        let (earlier_steps, _) = self.optimiser.place_in_phase(self.step);
        self.step += 1;
        let mut update = AdamW::new(learning_rate as f32, earlier_steps + 1);
        update.weight_decay = weight_decay as f32;
        (update.betas, update.epsilon) = self
            .optimiser
            .adam
            .unwrap_or((update.betas, update.epsilon));
        if clip_norm > 0.0 {
            update.gradient_scale = (clip_norm / (gradient_norm + 1e-6)).min(1.0) as f32;
        }
        for (replica, gradients) in self.replicas.iter_mut().zip(gradients) {
            if earlier_steps == 0 {
                replica.moments.clear();
            }
            replica.update(gradients, update);
        }
        Ok(Outcome {
            loss,
            gradient_norm,
            learning_rate,
            time: start.elapsed(),
        })
    }

    /// Returns the batch's mean loss, and its gradients on each device in the order of the parameters.
    pub(crate) fn gradients<O: Objective>(
        &self,
        objective: &O,
        batch: &[O::Example],
    ) -> Result<(f32, Vec<Vec<Tensor<1>>>), Error> {
        let count = self.replicas.len();
        let shares = in_parallel(
            self.replicas.iter().enumerate().collect(),
            |(index, replica)| {
                // Examples are dealt round-robin, because a batch is sorted by length.
                let share: Vec<_> = batch.iter().skip(index).step_by(count).cloned().collect();
                self.accumulate(objective, &replica.parameters, &share, batch)
            },
        );
        let (losses, gradients): (Vec<f32>, _) =
            shares.into_iter().collect::<Result<_, Error>>()?;
        Ok((losses.iter().sum(), sum_across(gradients, &self.compute)))
    }

    /// Computes one device's part of the loss and of the gradients. Each pass is divided by the size of
    /// the whole batch, so sums over passes and devices are means over it.
    fn accumulate<O: Objective>(
        &self,
        objective: &O,
        parameters: &Parameters,
        share: &[O::Example],
        batch: &[O::Example],
    ) -> Result<(f32, Vec<Tensor<1>>), Error> {
        let mut total_loss = 0.0;
        let mut totals: Vec<Option<Tensor<1>>> = parameters.iter().map(|_| None).collect();
        for examples in self.optimiser.passes(objective, share) {
            let tracked = parameters.map(|values| values.autodiff().require_grad());
            let pass = Pass {
                examples,
                batch,
                step: self.step,
            };
            let loss = objective.losses(&tracked, pass)?.sum() / batch.len() as f32;
            let mut gradients = loss.backward();
            for (total, (_, parameter)) in totals.iter_mut().zip(tracked.iter()) {
                let gradient = parameter.values.grad_remove(&mut gradients);
                *total = total.take().into_iter().chain(gradient).reduce(Tensor::add);
            }
            let results = totals.iter().flatten().chain([&loss]);
            self.compute.check(results.cloned())?;
            total_loss += loss.into_scalar::<f32>();
        }
        let totals = totals.into_iter().zip(parameters.iter());
        let totals = totals
            .map(|(total, (_, parameter))| total.unwrap_or_else(|| parameter.values.zeros_like()));
        Ok((total_loss, totals.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_rises_over_the_warmup_and_then_falls() {
        let rates = |steps, warmup| -> Vec<_> {
            let optimiser = Optimiser {
                warmup,
                ..Optimiser::plain(steps, 8.0)
            };
            (0..steps).map(|step| optimiser.rate_at(step)).collect()
        };
        assert_eq!(
            rates(10, 0.2),
            [4.0, 8.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0, 1.0]
        );
        let two_phases = Optimiser {
            first_phase: 2,
            ..Optimiser::plain(6, 8.0)
        };
        let in_phases = (0..6).map(|step| two_phases.rate_at(step));
        assert_eq!(Vec::from_iter(in_phases), [8.0, 4.0, 8.0, 6.0, 4.0, 2.0]);
        assert_eq!(rates(1, 0.1), [8.0]);
        assert_eq!(rates(2, 1.0), [4.0, 8.0]);
    }
}
