//! The loss of each training method.

use std::sync::Arc;

use cvcqa_cvc::{
    BiasProduct, ConfidenceRegularization, CvcLoss, LearnedMixin, Loss, QaInfomax, Reweight,
};

use crate::config::{Method, Settings, TaskProfile};

/// Returns the loss of the settings' method, or `None` if the caller supplies a custom loss.
pub(super) fn loss_of(settings: &Settings) -> Option<Arc<dyn Loss>> {
    let default_penalty = TaskProfile::of(settings.task).entropy_penalty;
    let penalty = settings.entropy_penalty.unwrap_or(default_penalty);
    Some(match settings.method {
        Method::Ct | Method::Cvc => Arc::new(CvcLoss::new(settings.loss, settings.fusion)),
        Method::Reweight => Arc::new(Reweight::default()),
        Method::BiasProduct | Method::Drift => Arc::new(BiasProduct::default()),
        Method::LearnedMixin => Arc::new(LearnedMixin::new(0.0)),
        Method::LearnedMixinH => Arc::new(LearnedMixin::new(penalty as f32)),
        Method::ConfidenceRegularization => Arc::new(ConfidenceRegularization::default()),
        Method::Qainfomax => Arc::new(QaInfomax::default()),
        Method::Custom => return None,
    })
}
