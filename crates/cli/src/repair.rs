//! Repairing a model: from data sets to a run, its report and its export.

mod sets;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cvcqa_data::Task;
use cvcqa_engine::{Answering, Audit, Model, Observer, Precision, Repaired, RunFolder};
use serde::Serialize;

use crate::files::write_whole;
use crate::{Data, Error, card, models, render};
pub(crate) use sets::data_flags;

/// The result as JSON, the page, and the export, in a repair's folder.
pub(crate) const RESULT: &str = "repair.json";
pub(crate) const PAGE: &str = "report.html";
const EXPORT: &str = "model";
/// The sizes between which a reported set's default sample stays.
const SAMPLE: (usize, usize) = (200, 2000);

/// Prepares to audit a model, fine-tune it on counterfactual forms of `data`, and compare it with its
/// old self on held-out examples. [`RepairBuilder::run`] does the work.
pub fn repair<'a>(model: &'a Model, data: &'a Data) -> RepairBuilder<'a> {
    RepairBuilder {
        model,
        data,
        test: None,
        valid: None,
        minutes: None,
        steps: None,
        limit: None,
        seed: None,
        precision: None,
        max_clean_drop: None,
        min_gain: None,
        lower_bound: false,
        resume: false,
        replace: false,
        observer: None,
    }
}

/// The options of a [`repair`](repair()).
#[must_use]
pub struct RepairBuilder<'a> {
    model: &'a Model,
    data: &'a Data,
    test: Option<&'a Data>,
    valid: Option<&'a Data>,
    minutes: Option<f64>,
    steps: Option<u64>,
    limit: Option<usize>,
    seed: Option<u64>,
    precision: Option<Precision>,
    max_clean_drop: Option<f64>,
    min_gain: Option<f64>,
    lower_bound: bool,
    resume: bool,
    replace: bool,
    observer: Option<&'a mut dyn Observer>,
}

/// What a repair did and found. Serialised, it is the folder's `repair.json`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RepairReport {
    /// The original model's name.
    pub model: String,
    /// The data that it was repaired with.
    pub data: String,
    /// The data that the repair was proved on.
    pub test: String,
    /// Whether that is generated.
    pub generated: bool,
    /// The size of its clean set before any sample was taken.
    pub sampled_from: usize,
    /// The precision of training, and of both models' answers.
    pub precision: Precision,
    /// The run folder, which holds the repaired model.
    pub run: PathBuf,
    /// That model in Hugging Face's layout, if it passed and does not select nodes.
    pub export: Option<PathBuf>,
    /// The measurements and the verdict.
    #[serde(flatten)]
    pub outcome: Repaired,
}

impl<'a> RepairBuilder<'a> {
    /// Proves the repair on this data, in place of the training data's own test set.
    pub fn test(self, data: &'a Data) -> Self {
        Self {
            test: Some(data),
            ..self
        }
    }

    /// Chooses the blend on this data, which the model should never have seen.
    pub fn valid(self, data: &'a Data) -> Self {
        Self {
            valid: Some(data),
            ..self
        }
    }

    /// The most time for fine-tuning, which is 30 minutes unless set. Scoring comes on top.
    pub fn minutes(self, minutes: f64) -> Self {
        Self {
            minutes: Some(minutes),
            ..self
        }
    }

    /// Takes this many steps whatever the time, so that a repair can be repeated exactly.
    pub fn steps(self, steps: u64) -> Self {
        Self {
            steps: Some(steps),
            ..self
        }
    }

    /// The most questions of each reported set. Unless set, it is 2,000, or fewer for a slow model.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit),
            ..self
        }
    }

    /// Decides the counterfactual examples and their order.
    pub fn seed(self, seed: u64) -> Self {
        Self {
            seed: Some(seed),
            ..self
        }
    }

    /// Unless set, a CPU uses `bf16` if that is faster, and a GPU what the model was opened with.
    pub fn precision(self, precision: Precision) -> Self {
        Self {
            precision: Some(precision),
            ..self
        }
    }

    /// The most points that a clean set or the over-correction probe may lose: 1.5 unless set.
    pub fn max_clean_drop(self, points: f64) -> Self {
        Self {
            max_clean_drop: Some(points),
            ..self
        }
    }

    /// The least average gain under attacks that were not trained on: 3 unless set. For nodes it
    /// applies to `echo` too, and unless set is 3 there and 0 for the rest.
    pub fn min_gain(self, points: f64) -> Self {
        Self {
            min_gain: Some(points),
            ..self
        }
    }

    /// Whether the gates judge the lower end of each difference's 95% interval.
    pub fn lower_bound(self, lower_bound: bool) -> Self {
        Self {
            lower_bound,
            ..self
        }
    }

    /// Whether to go on with a repair that was begun in the folder, with the same model and data.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// Whether to replace a run in the folder.
    pub fn replace(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Gives it something that hears of its progress, and may stop its training.
    pub fn observer(self, observer: &'a mut dyn Observer) -> Self {
        Self {
            observer: Some(observer),
            ..self
        }
    }

    /// Does the work in a new or empty folder. A failed gate is no error: see the report's `outcome`.
    pub fn run(self, folder: impl AsRef<Path>) -> Result<RepairReport, Error> {
        self.run_in(folder.as_ref()).map_err(Error::of)
    }

    fn run_in(mut self, folder: &Path) -> Result<RepairReport> {
        let compute = match self.precision {
            Some(precision) => crate::flags::at_precision(self.model.compute(), precision)?,
            None => self.model.compute().fastest_for_training(),
        };
        let sources = sets::Sources::new(self.model, self.data, self.test, self.valid);
        let test = sources.test()?;
        let mut answering = Answering::default();
        answering.task = test.task();
        let model = models::with_training_rows(self.model.clone()).answering(answering)?;
        sources.check_task(&model, &test)?;
        // An audit's sample allows for a dozen readings in two minutes, in f32 on two cores.
        let is_fast = compute.is_gpu() || compute.precision() == Precision::Bf16;
        let affordable = Audit::sample_size(&model, &test.examples)? * if is_fast { 20 } else { 5 };
        let limit = self.limit.unwrap_or(affordable.clamp(SAMPLE.0, SAMPLE.1));
        ensure!(limit > 0, "limit is 0, but must be at least 1");

        let sampled_from = test.whole;
        let mut plan = sources.plan(&model, test, limit)?;
        if let Some(minutes) = self.minutes {
            let time = Duration::try_from_secs_f64(60.0 * minutes)
                .ok()
                .filter(|time| !time.is_zero());
            plan.time =
                time.with_context(|| format!("minutes is {minutes}, but must be above 0"))?;
        }
        if self.steps.is_some() {
            (plan.settings.max_steps, plan.settings.epochs) = (self.steps, None);
        }
        plan.settings.seed = self.seed.unwrap_or(plan.settings.seed);
        plan.gates.max_clean_drop = self.max_clean_drop.or(plan.gates.max_clean_drop);
        plan.gates.min_seen_gain = plan
            .gates
            .min_seen_gain
            .map(|own| self.min_gain.unwrap_or(own));
        plan.gates.min_gain = self.min_gain.or(plan.gates.min_gain);
        (plan.gates.lower_bound, plan.resume, plan.replace) =
            (self.lower_bound, self.resume, self.replace);

        let name = plan.settings.backbone.clone();
        let mut nobody = ();
        let observer = self.observer.take().unwrap_or(&mut nobody);
        let outcome = plan
            .run(&model, folder, &compute, observer)
            .map_err(|error| sources.data.locate(error))?;
        let report = RepairReport {
            model: name,
            data: sources.data.dataset.name().into(),
            test: sources.reported().dataset.name().into(),
            generated: sources.reported().dataset.is_generated(),
            sampled_from,
            precision: compute.precision(),
            run: folder.to_owned(),
            export: (outcome.passed && model.task() != Task::Select).then(|| folder.join(EXPORT)),
            outcome,
        };
        write_whole(
            &folder.join(RESULT),
            &(serde_json::to_string_pretty(&report)? + "\n"),
        )?;
        write_whole(&folder.join(PAGE), &render::html(&report)?)?;
        if let Some(export) = &report.export {
            let run = RunFolder::open(folder)?;
            run.export(export, Some(&card::of(&run)?))?;
        }
        Ok(report)
    }
}

impl fmt::Debug for RepairBuilder<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("RepairBuilder")
            .field("data", self.data)
            .finish_non_exhaustive()
    }
}
