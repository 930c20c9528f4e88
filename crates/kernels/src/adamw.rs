//! One AdamW update, as PyTorch defines it.

use burn::prelude::*;

use crate::{cpu, plain};

/// The settings of one AdamW update.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct AdamW {
    /// The learning rate of this update.
    pub learning_rate: f32,
    /// The number of this update, from 1.
    pub step: u64,
    /// The decay rates of the mean and of the variance.
    pub betas: (f32, f32),
    /// The constant that is added to the square root of the variance.
    pub epsilon: f32,
    /// The coefficient of decoupled weight decay.
    pub weight_decay: f32,
    /// The factor that the gradient is multiplied by first; this is how it is clipped.
    pub gradient_scale: f32,
}

/// The running averages of one parameter's gradient, flat like the parameter.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Moments {
    /// The running average of the gradient.
    pub mean: Tensor<1>,
    /// The running average of the squared gradient.
    pub variance: Tensor<1>,
}

impl Moments {
    /// Restores the moments from their stored values.
    pub fn new(mean: Tensor<1>, variance: Tensor<1>) -> Self {
        Self { mean, variance }
    }

    /// Creates the zero moments that a parameter has before its first update.
    pub fn zeros_like(parameter: &Tensor<1>) -> Self {
        Self::new(parameter.zeros_like(), parameter.zeros_like())
    }
}

impl AdamW {
    /// Creates settings with PyTorch's betas and epsilon, no weight decay and no clipping.
    pub fn new(learning_rate: f32, step: u64) -> Self {
        Self {
            learning_rate,
            step,
            betas: (0.9, 0.999),
            epsilon: 1e-8,
            weight_decay: 0.0,
            gradient_scale: 1.0,
        }
    }

    /// Returns the parameter and its moments after the update. Tensors that nothing else refers to are
    /// updated in place.
    pub fn update(
        &self,
        parameter: Tensor<1>,
        gradient: Tensor<1>,
        moments: Moments,
    ) -> (Tensor<1>, Moments) {
        #[cfg(feature = "gpu")]
        if crate::gpu::handles(&parameter) && parameter.dtype() == burn::tensor::DType::F32 {
            return crate::gpu::adamw(self, parameter, gradient, moments);
        }
        if !cpu::handles(&parameter) {
            return plain::adamw(self, parameter, gradient, moments);
        }
        cpu::adamw(self, parameter, gradient, moments)
    }

    /// The multipliers of the mean and of the variance's root, which undo their bias towards 0.
    pub(crate) fn corrections(&self) -> (f32, f32) {
        let filled = |beta: f32| 1.0 - f64::from(beta).powf(self.step as f64);
        (
            filled(self.betas.0).recip() as f32,
            filled(self.betas.1).sqrt().recip() as f32,
        )
    }
}
