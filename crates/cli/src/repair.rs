//! Repairing a model: from data sets to a run, its report and its export.

pub(crate) mod sets;

use std::path::PathBuf;
use std::time::Duration;

use cvcqa_data::Task;
use cvcqa_engine::{Audit, Model, Observer, Precision, PredictOptions, Predictor, Repaired};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files::write_file;
use crate::open::at_precision;
use crate::subject::{adapt, with_training_rows};
use crate::{Data, render};

/// The names of the JSON result, the page and the export in a repair's folder.
pub(crate) const RESULT: &str = "repair.json";
pub(crate) const PAGE: &str = "report.html";
const EXPORT: &str = "model";
/// The lower and upper bounds on a reported set's default sample size.
const SAMPLE: (usize, usize) = (200, 2000);

/// What a repair did and found. Serialised, it is the folder's `repair.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RepairReport {
    /// The original model's name.
    pub model: String,
    /// The data that the model was repaired with.
    pub data: String,
    /// The held-out data that the repair was tested on.
    pub test: String,
    /// Whether the test data is generated.
    pub generated: bool,
    /// The size of the clean test set before any sample was taken.
    pub sampled_from: usize,
    /// The precision of training, and of both models' answers.
    pub precision: Precision,
    /// The run folder, which holds the repaired model.
    pub run: PathBuf,
    /// The repaired model in Hugging Face's layout, if it passed and does not select nodes.
    pub export: Option<PathBuf>,
    /// The measurements and the verdict.
    #[serde(flatten)]
    pub outcome: Repaired,
}

/// Audits a model, fine-tunes it on counterfactual forms of `data`, and compares it with the original
/// on held-out examples. A failed gate is not an error: the report's `outcome` says whether it passed.
#[bon::builder(finish_fn = run)]
pub fn repair(
    #[builder(start_fn)] model: &Model,
    #[builder(start_fn)] data: &Data,
    /// The run folder, which must be new or empty.
    #[builder(into)]
    out: PathBuf,
    /// The data to prove the repair on, in place of the training data's own test set.
    test: Option<&Data>,
    /// The data to choose the blend on, which the model should never have seen.
    valid: Option<&Data>,
    /// The time limit for fine-tuning. The default is 30 minutes, and scoring comes on top.
    minutes: Option<f64>,
    /// The number of steps to take regardless of time, so that a repair can be repeated exactly.
    steps: Option<u64>,
    /// The maximum number of questions in each reported set. The default is 2,000, or fewer for a slow model.
    limit: Option<usize>,
    /// The seed that decides the counterfactual examples and their order.
    seed: Option<u64>,
    /// The precision. By default a CPU uses `bf16` if it is faster, and a GPU what the model was opened with.
    precision: Option<Precision>,
    /// The maximum loss in points on a clean set or the over-correction probe. The default is 1.5.
    max_clean_drop: Option<f64>,
    /// The minimum average gain under attacks that were not trained on. The default is 3. For nodes it
    /// applies to `echo` too, and by default is 3 there and 0 for the rest.
    min_gain: Option<f64>,
    /// Whether the gates judge the lower end of each difference's 95% interval.
    #[builder(default)]
    lower_bound: bool,
    /// Whether to continue a repair that was begun in the folder, with the same model and data.
    #[builder(default)]
    resume: bool,
    /// Whether to replace a run in the folder.
    #[builder(default)]
    replace: bool,
    /// An observer that receives progress events, and may stop the training.
    observer: Option<&mut dyn Observer>,
) -> Result<RepairReport> {
    let compute = match precision {
        Some(precision) => at_precision(model.compute(), precision)?,
        None => model.compute().fastest_for_training(),
    };
    let for_task = |data: &Data| data.for_task(model.task());
    let sources = sets::Sources {
        data: for_task(data),
        test: test.map(for_task),
        valid: valid.map(for_task),
    };
    let test = sources.test()?;
    let model = adapt(
        with_training_rows(model.clone()),
        test.task(),
        PredictOptions::default(),
    )?;
    sets::check_task(&model, &test)?;
    // An audit's sample allows for a dozen passes in two minutes, in f32 on two cores.
    let is_fast = compute.is_gpu() || compute.precision() == Precision::Bf16;
    let affordable = Audit::sample_size(&model, &test.examples)? * if is_fast { 20 } else { 5 };
    let limit = limit.unwrap_or(affordable.clamp(SAMPLE.0, SAMPLE.1));
    ensure!(limit > 0, "limit is 0, but must be at least 1");

    let sampled_from = test.total;
    let mut plan = sources.plan(&model, test, limit)?;
    if let Some(minutes) = minutes {
        let time = Duration::try_from_secs_f64(60.0 * minutes)
            .ok()
            .filter(|time| !time.is_zero());
        plan.time = time.ok_or_else(|| invalid!("minutes is {minutes}, but must be above 0"))?;
    }
    if steps.is_some() {
        plan.settings.max_steps = steps;
        plan.settings.epochs = None;
    }
    plan.settings.seed = seed.unwrap_or(plan.settings.seed);
    plan.gates.max_clean_drop = max_clean_drop.or(plan.gates.max_clean_drop);
    plan.gates.min_seen_gain = plan.gates.min_seen_gain.map(|own| min_gain.unwrap_or(own));
    plan.gates.min_gain = min_gain.or(plan.gates.min_gain);
    plan.gates.lower_bound = lower_bound;
    plan.resume = resume;
    plan.replace = replace;

    let outcome = plan.run(&model, &out, &compute, observer.unwrap_or(&mut ()));
    let outcome = outcome.map_err(|error| sources.data.locate(error))?;
    let report = RepairReport {
        model: model.name(),
        data: data.source().name().into(),
        test: sources.reported().source().name().into(),
        generated: sources.reported().source().is_generated(),
        sampled_from,
        precision: compute.precision(),
        export: (outcome.passed && model.task() != Task::Select).then(|| out.join(EXPORT)),
        run: out,
        outcome,
    };
    let json =
        serde_json::to_string_pretty(&report).map_err(|cause| invalid!("{RESULT}: {cause}"))?;
    write_file(&report.run.join(RESULT), &(json + "\n"))?;
    write_file(&report.run.join(PAGE), &render::html(&report)?)?;
    if let Some(export) = &report.export {
        crate::export(&report.run, export)?;
    }
    Ok(report)
}
