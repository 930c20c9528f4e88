//! Auditing a model or a data set.

mod advice;
mod data;

use cvcqa_engine::{Audit, Observer, PredictOptions, Predictor, View};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::evaluate::trained_without;
use crate::subject::Subject;
use crate::{AttackOptions, Data};
pub use data::{DataAuditReport, audit_data};

/// The default sample size for a predictor whose speed is not known.
const DEFAULT_SAMPLE: usize = 200;

/// What the audit of a model found. Serialised, it is the output of `audit --json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AuditReport {
    /// The name of the model.
    pub model: String,
    /// The name of the data set.
    pub data: String,
    /// Whether the data is generated.
    pub generated: bool,
    /// The name of the split that was scored.
    pub set: String,
    /// The size of the scored split before any sample was taken.
    pub sampled_from: usize,
    /// Whether the data is an adversarial file, with several variants of each question.
    pub has_variants: bool,
    /// The input that was muted (hidden) in the model's training, and so in the audit too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trained_without: Option<View>,
    /// The measurements and the findings.
    #[serde(flatten)]
    pub audit: Audit,
    /// The one command to run next.
    pub next_step: Option<String>,
}

/// Looks for a model's shortcuts. Unless the data has a limit, it takes a sample that two cores can
/// audit in five minutes.
#[bon::builder(finish_fn = run)]
pub fn audit(
    #[builder(start_fn)] model: &dyn Predictor,
    #[builder(start_fn)] data: &Data,
    /// The attacks to score under. The default is all of them.
    #[builder(default, into)]
    attacks: AttackOptions,
    /// Overrides for how a model reads its input and chooses its answers.
    #[builder(default)]
    options: PredictOptions,
    /// Whether to audit every example, rather than a sample.
    #[builder(default)]
    all: bool,
    /// An observer that receives progress events.
    observer: Option<&mut dyn Observer>,
) -> Result<AuditReport> {
    let mut data = data.for_task(model.task());
    let mut subset = data.read()?;
    let subject = Subject::new(model, &data, &subset, options)?;
    let own = subject.model.as_ref();
    if !all && !data.has_given_limit {
        let size = own.map_or(Ok(DEFAULT_SAMPLE), |model| {
            Audit::sample_size(model, &subset.examples)
        });
        data.limit = Some(size.map_err(|error| data.locate(error))?);
        subset = data.sampled(subset);
    }
    let evaluation = attacks.plan(own, &data, &subset)?;
    let audit = evaluation.audit_predictor(
        subject.predictor(),
        &subset.examples,
        observer.unwrap_or(&mut ()),
    );
    let mut audit = audit.map_err(|error| data.locate(error))?;
    let mut next_step = None;
    if let Some(model) = own {
        advice::add_commands(&mut audit.findings, &data, audit.task, own);
        next_step = advice::next_step(&audit.findings, model, &data);
    }
    Ok(AuditReport {
        model: model.name(),
        data: data.source().name().into(),
        generated: data.source().is_generated(),
        set: subset.name.into(),
        sampled_from: subset.total,
        has_variants: subset
            .examples
            .iter()
            .any(|example| example.variant_of().is_some()),
        trained_without: trained_without(own),
        audit,
        next_step,
    })
}
