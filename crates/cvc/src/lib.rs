//! The losses and inferences of "Counterfactual Variable Control for Robust and Interpretable
//! Question Answering", for any model and any task, and the losses that it is compared with.
//!
//! A task is scores over masked slots: logits are `[rows, slots]`, and [`Slots`] says which slots
//! of each row are real. For multiple choice, a row is a question and a slot an option.
//!
//! ```
//! use cvcqa_cvc::burn::prelude::*;
//! use cvcqa_cvc::{BranchLogits, CvcLoss, Slots};
//!
//! // The robust branch has no opinion. The shortcut solves the first question and not the second.
//! let device = Device::flex();
//! let robust = Tensor::zeros([2, 2], &device);
//! let shortcut = Tensor::from_floats([[4.0, 0.0], [0.0, 0.0]], &device);
//! let logits = BranchLogits::new(Slots::from_counts(&[2, 2], &device), robust, vec![shortcut]);
//!
//! // So only the second is left for the robust branch to learn from.
//! let losses: Vec<f32> = CvcLoss::default().per_row(&logits, &[0, 0]).try_into_vec_as().unwrap();
//! assert!(losses[0] < 0.1 && losses[1] > 1.0);
//! ```
//!
//! # Panics
//!
//! As with burn's own operations, shapes that do not fit each other are a panic. So is a
//! [`LossInput`] that lacks what its [`Loss`] needs.

mod adaptor;
mod debiasing;
mod inference;
mod infomax;
mod loss;
mod objective;
mod slots;

pub use adaptor::{Adaptor, AdaptorError, AdaptorForm, AdaptorInput, AdaptorKind};
pub use burn;
pub use debiasing::{BiasProduct, ConfidenceRegularization, LearnedMixin, Reweight};
pub use inference::BranchLogits;
pub use infomax::QaInfomax;
pub use loss::{CvcLoss, Fusion, LossKind};
pub use objective::{Loss, LossInput, Needs, SlotStates};
pub use slots::Slots;
