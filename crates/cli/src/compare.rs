//! Comparing two models.

use cvcqa_engine::{
    Comparison, Gate, Gates, Inference, Observer, Precision, PredictOptions, Predictor,
};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::subject::Subject;
use crate::{AttackOptions, Data};

/// A comparison of model A with model B. Serialised, it is the output of `compare --json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CompareReport {
    /// The name of the model to beat.
    pub a: String,
    /// The name of the new model.
    pub b: String,
    /// The inference that each model answered with.
    pub inferences: [Inference; 2],
    /// The precision that each model answered at.
    pub precisions: [Precision; 2],
    /// The name of the data set.
    pub data: String,
    /// Whether the data is generated.
    pub generated: bool,
    /// The size of the clean set before any sample was taken.
    pub sampled_from: usize,
    /// The scores and their differences.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The verdict on each limit that was set.
    pub gates: Vec<Gate>,
    /// Whether every gate passed.
    pub passed: bool,
}

/// Measures two models on the examples that neither was trained on, and judges the difference. A failed
/// gate is not an error: the report says whether it `passed`.
#[bon::builder(finish_fn = run)]
pub fn compare(
    #[builder(start_fn)] a: &dyn Predictor,
    #[builder(start_fn)] b: &dyn Predictor,
    #[builder(start_fn)] data: &Data,
    /// The attacks to score under. The default is all of them.
    #[builder(default, into)]
    attacks: AttackOptions,
    /// Overrides for how a model reads its input and chooses its answers.
    #[builder(default)]
    options: PredictOptions,
    /// How B answers, if it is a CVC run. A answers in its default way.
    inference: Option<Inference>,
    /// The maximum number of points by which B's clean score may be below A's.
    max_clean_drop: Option<f64>,
    /// The minimum average gain of B over A, under the attacks that neither was trained on.
    min_gain: Option<f64>,
    /// Whether the gates judge the lower end of each difference's 95% interval.
    #[builder(default)]
    lower_bound: bool,
    /// An observer that receives progress events.
    observer: Option<&mut dyn Observer>,
) -> Result<CompareReport> {
    let data = &data.for_task(b.task());
    let subset = data.read()?;
    let first = Subject::new(a, data, &subset, options)?;
    let second = Subject::new(b, data, &subset, options)?;
    let inferences = [
        first.default_inference(),
        inference.unwrap_or(second.default_inference()),
    ];
    let evaluation = attacks.plan(second.model.as_ref(), data, &subset)?;
    let predictors = [
        (first.predictor(), inferences[0]),
        (second.predictor(), inferences[1]),
    ];
    let comparison =
        evaluation.compare_predictors(predictors, &subset.examples, observer.unwrap_or(&mut ()));
    let comparison = comparison.map_err(|error| data.locate(error))?;

    let are_named = attacks
        .names
        .is_some_and(|list| !list.eq_ignore_ascii_case("all"));
    for attack in comparison
        .coverage
        .iter()
        .filter(|_| are_named && min_gain.is_some())
    {
        ensure!(
            attack.attacked > 0,
            "--min-gain cannot be judged, because {} attacks none of the examples",
            attack.attack
        );
    }
    let mut gates = Gates::default();
    gates.max_clean_drop = max_clean_drop;
    gates.min_gain = min_gain;
    gates.lower_bound = lower_bound;
    let gates = gates.judge(&comparison)?;
    Ok(CompareReport {
        a: a.name(),
        b: b.name(),
        inferences,
        precisions: [a, b].map(|own| {
            own.as_model()
                .map_or(Precision::F32, |model| model.compute().precision())
        }),
        data: data.source().name().into(),
        generated: data.source().is_generated(),
        sampled_from: subset.total,
        comparison,
        passed: gates.iter().all(|gate| gate.passed),
        gates,
    })
}
