//! Answering and measuring.

use cvcqa_attacks::Attack;
use cvcqa_data::{Example, Task};
use cvcqa_datasets::Subset;
use cvcqa_engine::{AnswerRecord, Model, Observer, PredictOptions, Predictor, Report, View};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::subject::{Subject, adapt};
use crate::{AttackOptions, Data};

/// What an evaluation measured. Serialised, it is the output of `eval --json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EvalReport {
    /// The name of the data set.
    pub data: String,
    /// Whether the data is generated, or has generated sentences.
    pub generated: bool,
    /// Whether the data is a real set with generated sentences.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated_sentences: bool,
    /// The input that was muted (hidden) in the model's training, and so in the evaluation too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trained_without: Option<View>,
    /// The number of invalid records that were left out.
    #[serde(default)]
    pub skipped: usize,
    /// The model's scores.
    #[serde(flatten)]
    pub report: Report,
}

/// Answers one question. [`Model::predict`] answers many at once, which is faster.
pub fn answer(model: &Model, example: &Example) -> Result<AnswerRecord> {
    let adapted;
    let mut model = model;
    if model.task() != example.task() {
        adapted = adapt(
            model.clone(),
            Some(example.task()),
            PredictOptions::default(),
        )?;
        model = &adapted;
    }
    let predictions = model.predict(
        std::slice::from_ref(example),
        model.inferences()[0],
        &mut (),
    )?;
    Ok(AnswerRecord::new(example, &predictions[0], None, None))
}

/// Measures a model on clean and attacked examples, with intervals.
#[bon::builder(finish_fn = run)]
pub fn evaluate(
    #[builder(start_fn)] model: &dyn Predictor,
    #[builder(start_fn)] data: &Data,
    /// The attacks to score under. The default is a run's own, or all of them.
    #[builder(default, into)]
    mut attacks: AttackOptions,
    /// Overrides for how a model reads its input and chooses its answers.
    #[builder(default)]
    options: PredictOptions,
    /// A model to score on the same examples, and to measure the gain over.
    baseline: Option<&Model>,
    /// The muted views of the input to score too. An empty list means those of the CVC paper's tables.
    muted: Option<Vec<View>>,
    /// An observer that receives progress events.
    observer: Option<&mut dyn Observer>,
) -> Result<EvalReport> {
    let data = &data.for_task(model.task());
    let subset = data.read()?;
    let subject = Subject::new(model, data, &subset, options)?;
    let model = subject.model.as_ref();
    // A baseline's scores have another scale, so it keeps its own threshold.
    let mut shared = options;
    (shared.keep, shared.threshold) = (None, None);
    let baseline = baseline
        .map(|baseline| adapt(baseline.clone(), subset.task(), shared))
        .transpose()?;

    attacks.names = attacks
        .names
        .or(model.map(|model| model.settings().attacks.clone()));
    let mut evaluation = attacks.plan(model, data, &subset)?;
    evaluation.baseline = baseline.as_ref();
    evaluation.muted = match muted {
        Some(views) if views.is_empty() => View::for_audit(subject.predictor().task()),
        views => views.unwrap_or_default(),
    };
    evaluation.muted.retain(|&view| view != View::FULL);
    let report = evaluation.run_predictor(
        subject.predictor(),
        &subset.examples,
        observer.unwrap_or(&mut ()),
    );
    Ok(EvalReport::new(
        data,
        &subset,
        model,
        report.map_err(|error| data.locate(error))?,
    ))
}

impl EvalReport {
    pub(crate) fn new(data: &Data, subset: &Subset, model: Option<&Model>, report: Report) -> Self {
        Self::of_examples(data, subset.examples.iter(), model, report)
    }

    /// Builds the report without reading the examples' passages.
    pub(crate) fn of_examples<'a>(
        data: &Data,
        mut examples: impl Iterator<Item = &'a Example> + Clone,
        model: Option<&Model>,
        report: Report,
    ) -> Self {
        let task = examples.clone().next().map(Example::task);
        let clean = &report.results[0].metrics.intervals;
        if task == Some(Task::Pair) && report.chance > Some(clean["accuracy"][1]) {
            log::warn!("the score is below chance; are the labels named in the right order?");
        }
        let is_drafted = |example: &Example| {
            Attack::for_task(Task::Span)
                .iter()
                .any(|attack| example.id().ends_with(attack.set_name()))
        };
        let generated_sentences = examples.any(is_drafted);
        Self {
            data: data.source().name().into(),
            generated: generated_sentences || data.source().is_generated(),
            generated_sentences,
            trained_without: trained_without(model),
            skipped: data.skipped().len(),
            report,
        }
    }
}

pub(crate) fn trained_without(model: Option<&Model>) -> Option<View> {
    Some(model?.settings().mute).filter(|&view| view != View::FULL)
}
