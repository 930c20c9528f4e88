//! What each method trains with, and which combinations of settings are invalid.

use cvcqa_attacks::Attack;
use cvcqa_cvc::AdaptorKind;
use cvcqa_data::Task;

use super::Settings;
use crate::Error;
use crate::config::architecture::Architecture;
use crate::config::method::{Bias, BiasTraining, Method};
use crate::config::profile::TaskProfile;
use crate::config::view::View;

impl Settings {
    /// Returns the attacks that `augment` names.
    pub fn augmenting_attacks(&self) -> Result<Vec<Attack>, Error> {
        let (task, mut attacks) = (self.task, Attack::for_task(self.task).to_vec());
        let names = match &*self.augment.trim().to_lowercase() {
            "none" | "" => return Ok(Vec::new()),
            _ if attacks.is_empty() => {
                return Err(Error::Setting(format!(
                    "cannot augment: the task {task} has no attack generators"
                )));
            }
            "all" => return Ok(attacks),
            _ => self.augment.split(','),
        };
        let own = |name: &str| match name.trim().parse::<Attack>() {
            Ok(attack) if attack.task() == task => Ok(attack),
            Ok(attack) => Err(format!(
                "{attack} is an attack on the task {}, not {task}",
                attack.task()
            )),
            Err(unknown) => Err(unknown.to_string()),
        };
        let named: Result<Vec<_>, _> = names.map(own).collect();
        let named = named.map_err(|cause| Error::Setting(format!("cannot augment: {cause}")))?;
        attacks.retain(|attack| named.contains(attack));
        Ok(attacks)
    }

    /// Returns the bias model that is trained first, if the method may use one.
    pub(crate) fn frozen_bias(&self) -> Option<Bias> {
        let usual = match (self.task, self.method) {
            (Task::Pair, Method::Drift) => Bias::View(View::NO_PREMISE),
            (task, _) => TaskProfile::of(task).bias,
        };
        let is_frozen = self.method.may_use_bias() && self.bias_training == BiasTraining::Frozen;
        is_frozen.then(|| self.bias.clone().unwrap_or(usual))
    }

    /// Returns each shortcut branch's view, including the variables that are muted for every branch.
    pub(crate) fn shortcut_views(&self) -> Vec<View> {
        let views = match &self.bias {
            _ if !self.has_shortcut_branches() => &[],
            Some(Bias::View(view)) => std::slice::from_ref(view),
            _ => &self.shortcuts[..],
        };
        views.iter().map(|view| view.and(self.mute)).collect()
    }

    /// Returns whether the model has shortcut branches. If it has none, `shortcuts` has no effect.
    pub fn has_shortcut_branches(&self) -> bool {
        self.method == Method::Cvc || self.bias_training == BiasTraining::Joint
    }

    /// Returns every view that training reads, including the view of a frozen bias model.
    pub(crate) fn training_views(&self) -> Vec<View> {
        let mut views = self.views(true);
        if let Some(Bias::View(view)) = self.frozen_bias() {
            views.push(view.and(self.mute));
        }
        views
    }

    pub(super) fn check_pairings(&self) -> Result<(), Error> {
        let Self {
            task,
            method,
            architecture,
            ..
        } = *self;
        let is_joint = self.bias_training == BiasTraining::Joint;
        let is_custom = method == Method::Custom;
        let bias_task = match self.bias {
            Some(Bias::Tfidf | Bias::Position) => Task::Span,
            Some(Bias::Overlap | Bias::Cbow | Bias::Hand) => Task::Pair,
            _ => task,
        };
        let cause = match &self.bias {
            _ if method == Method::Qainfomax && task != Task::Span => {
                format!("qainfomax relates a span to its context, so it is not for the task {task}")
            }
            _ if task == Task::Select && method.may_use_bias() && !is_custom => {
                format!("{method} is for the tasks choice, span and pair; select has ct and cvc")
            }
            bias if (bias.is_some() || is_joint) && !method.may_use_bias() => {
                format!("{method} has no bias model, so it takes neither bias nor bias-training")
            }
            Some(bias) if bias_task != task => {
                format!("the bias {bias} is for the task {bias_task}, not {task}")
            }
            Some(bias) if is_joint && !matches!(bias, Bias::View(_)) => {
                format!(
                    "joint training makes the bias a branch that sees a view, which {bias} is not"
                )
            }
            _ if self.teacher.is_some()
                && method != Method::ConfidenceRegularization
                && !is_custom =>
            {
                format!("{method} has no teacher; confidence-regularization does")
            }
            _ if self.entropy_penalty.is_some() && method != Method::LearnedMixinH => {
                format!("{method} has no entropy-penalty; learned-mixin-h does")
            }
            _ if self.adaptor != AdaptorKind::Full && method != Method::Cvc => {
                format!("{method} has no c-adaptor; cvc does")
            }
            _ if architecture != Architecture::Hgnn && task != Task::Select => {
                format!("the architecture {architecture} is for the task select, not {task}")
            }
            _ if architecture != Architecture::Hgnn && method != Method::Ct => {
                format!(
                    "the architecture {architecture} is a baseline, and takes only the method ct"
                )
            }
            _ if self.counterfactuals > 0.0 && !TaskProfile::of(task).has_counterfactuals => {
                format!("counterfactuals are for the tasks choice, span and select, not {task}")
            }
            _ if self.shortcut_epochs > 0 && !self.has_shortcut_branches() => {
                format!("{method} has no shortcut branches to train first; cvc does")
            }
            _ if self.self_distillation > 0.0 && task != Task::Span => {
                format!("self-distillation is for the task span, not {task}")
            }
            _ if self.width.is_some() && self.baseline().is_none() => {
                "width is for bilstm, bidaf, qanet and bilstm-tagger; here the backbone fixes it"
                    .into()
            }
            _ if self.word_match && self.baseline().is_none() => {
                "word-match is for bilstm, bidaf, qanet and bilstm-tagger".into()
            }
            _ if self.soft_tags && !architecture.tags_words() => {
                "soft-tags is for bilstm-tagger and bert-tagger".into()
            }
            _ => return self.augmenting_attacks().map(drop),
        };
        Err(Error::Setting(cause))
    }
}
