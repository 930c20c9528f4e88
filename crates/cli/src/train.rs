//! Training a model: starting a run, resuming it or refitting it, and then evaluating it.

mod defaults;

use std::path::{Path, PathBuf};
use std::time::Duration;

use cvcqa_data::{Split, Task};
use cvcqa_datasets::Store;
use cvcqa_engine::Error::{RunExists, RunFinished};
use cvcqa_engine::{
    Compute, Model, Observer, PredictOptions, RunFolder, Settings, Summary, TaggerKind, Training,
    TrainingData,
};
use serde::Serialize;

use crate::downloads::data_downloads;
use crate::error::Result;
use crate::subject::adapt;
use crate::suite::open_wordnet;
use crate::{AttackOptions, ConfigOverrides, Data, Error, EvalReport, ReadSettings, runs};
pub use defaults::{GPU_MICRO_BATCH_TOKENS, sample_for};

/// A finished run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Trained {
    /// The model. [`Model::run`] gives its folder and the summary of its training.
    pub model: Model,
    /// The model's scores on the test set, if it was evaluated.
    pub report: Option<EvalReport>,
}

/// Trains a model on some [`Data`], or by [`ConfigOverrides`] that name the data, and evaluates it.
/// [`TrainBuilder::set`] changes any setting.
#[bon::builder(finish_fn = run)]
pub fn train<'a>(
    #[builder(start_fn, into)] overrides: ConfigOverrides,
    /// The run folder. The default is a new one under `runs/`.
    #[builder(into)]
    out: Option<PathBuf>,
    /// The devices and the precision. The default is the CPU in `f32`.
    #[builder(default = Compute::cpu())]
    compute: Compute,
    /// Whether to continue the run in the folder, with its own settings, if there is one.
    #[builder(default)]
    resume: bool,
    /// Whether to replace the run in the folder.
    #[builder(default)]
    replace: bool,
    /// A CVC run whose branches and settings are kept, so that only a new c-adaptor is fitted.
    #[builder(into)]
    refit: Option<PathBuf>,
    /// The time between checkpoints, and so the most work that a kill may lose. The default is five minutes.
    save_every: Option<Duration>,
    /// Whether to evaluate the model on the test set, as it is by default.
    #[builder(default = true)]
    evaluate: bool,
    /// A model to evaluate too, and to measure the gain over.
    baseline: Option<&'a Model>,
    /// A callback that receives the run folder, once the folder holds a run.
    on_start: Option<&'a mut dyn FnMut(&Path)>,
    /// An observer that receives progress events, and may stop the training.
    observer: Option<&'a mut dyn Observer>,
) -> Result<Trained> {
    if let Some((out, baseline)) = out.as_ref().zip(baseline.and_then(Model::run)) {
        ensure!(
            !same_file::is_same_file(out, baseline.path()).unwrap_or(false),
            "--baseline and --out are both {}",
            out.display()
        );
    }
    let existing = out.as_deref().filter(|out| RunFolder::exists(out));
    if let Some(out) = existing.filter(|_| !resume && !replace) {
        return Err(already_a_run(out));
    }
    let resumed = existing.filter(|_| resume);
    let earlier = resumed
        .or(refit.as_deref())
        .map(RunFolder::open)
        .transpose()?;
    let (mut settings, data, backbone) = match &earlier {
        Some(run) => {
            let settings = overrides.apply(run.settings().clone())?;
            let data = open_data(&settings, Some(settings.task))?;
            (settings, data, None)
        }
        None => defaults::new_run(&overrides, &compute)
            .map(|(settings, data, backbone)| (settings, data, Some(backbone)))?,
    };
    settings.data = data.source().spec().into();

    // Whatever can fail is read before hours of training, and not after.
    let mut examples = training_data(&data, &settings, backbone.is_some())?;
    let baseline = baseline
        .map(|model| {
            adapt(
                model.clone(),
                Some(settings.task),
                PredictOptions::default(),
            )
        })
        .transpose()?;
    let task = baseline.as_ref().map_or(settings.task, Model::task);
    ensure!(
        task == settings.task,
        "the baseline's task is {task}, not {}",
        settings.task
    );
    let mut test = None;
    if evaluate {
        let subset = data.read_role(Split::Test)?;
        let attacks = AttackOptions {
            seed: Some(settings.attack_seed),
            ..settings.attacks.as_str().into()
        };
        let mut evaluation = attacks.plan(None, &data, &subset)?;
        evaluation.baseline = baseline.as_ref();
        examples = examples.to_be_asked(subset.examples.clone());
        test = Some((subset, evaluation));
    }

    let is_unnamed = out.is_none();
    let folder = out
        .clone()
        .unwrap_or_else(|| runs::new_run_folder(&run_name(&settings)));
    let mut nobody = ();
    let observer = observer.unwrap_or(&mut nobody);
    let announce = || {
        on_start.into_iter().for_each(|hook| hook(&folder));
        log::info!(
            "Run {}: {} on {}.",
            folder.display(),
            settings.backbone,
            data.title()
        );
    };
    let outcome = if let Some(from) = earlier.filter(|_| resumed.is_none()) {
        Training::refit(
            &from, &folder, &settings, &examples, &compute, replace, observer,
        )
        .inspect(|_| announce())
    } else {
        let training = match &backbone {
            Some(backbone) => Training::start(
                &folder,
                settings.clone(),
                backbone,
                &examples,
                &compute,
                replace,
            ),
            None => Training::resume(&folder, &settings, &examples, &compute),
        };
        let training = training.inspect(|_| announce());
        training.and_then(|training| {
            save_every
                .into_iter()
                .fold(training, Training::save_every)
                .run(observer)
        })
    };
    match outcome {
        Ok(summary) => describe(&summary),
        Err(RunFinished(_)) => log::info!("{} has finished training.", folder.display()),
        Err(RunExists(_)) => return Err(already_a_run(&folder)),
        Err(error) => {
            if is_unnamed {
                runs::remove_if_empty(&folder);
            }
            return Err(data.locate(error));
        }
    }

    let model = Model::open(&folder, &compute)?;
    let Some((subset, evaluation)) = test else {
        return Ok(Trained {
            model,
            report: None,
        });
    };
    if !subset.examples.iter().any(|example| example.is_labelled()) {
        log::warn!("there are no test examples with answers, so the run is not evaluated");
        return Ok(Trained {
            model,
            report: None,
        });
    }
    let report = evaluation
        .run(&model, &subset.examples, observer)
        .map_err(|error| data.locate(error))?;
    let report = EvalReport::new(&data, &subset, Some(&model), report);
    // A finished run that is resumed with other attacks keeps its own report.
    let own = model.run().filter(|run| settings == *run.settings());
    if let Some(Err(error)) = own.map(|run| run.save_report(&report)) {
        log::warn!("{error}");
    }
    Ok(Trained {
        model,
        report: Some(report),
    })
}

impl<S: train_builder::State> TrainBuilder<'_, S> {
    /// Changes a setting, which is named as its flag is: `backbone`, `method`, `epochs` and so on.
    pub fn set(mut self, name: &str, value: impl Serialize) -> Self {
        self.overrides = self.overrides.with(name, value);
        self
    }
}

/// Starts a run in place of any that is in the folder, and takes no step.
pub fn start_training(
    overrides: &ConfigOverrides,
    folder: &Path,
    compute: &Compute,
) -> Result<Training> {
    let (settings, data, backbone) = defaults::new_run(overrides, compute)?;
    let examples = training_data(&data, &settings, true)?;
    Training::start(folder, settings, &backbone, &examples, compute, true)
        .map_err(|error| data.locate(error))
}

fn open_data(settings: &Settings, task: Option<Task>) -> Result<Data> {
    Data::of_settings(
        settings,
        &ReadSettings {
            task,
            ..ReadSettings::default()
        },
    )
}

/// Reads the training data. A run keeps its tagger's data, so only a new run needs that.
fn training_data(data: &Data, settings: &Settings, is_new: bool) -> Result<TrainingData> {
    let mut examples = data.training_data()?;
    let has_partition = settings.task == Task::Span && settings.has_shortcut_branches();
    if has_partition || settings.counterfactuals > 0.0 {
        data.warn_of_language(examples.train());
    }
    if settings.tagger == TaggerKind::Nlprule && is_new {
        examples = examples.with_tagger_data(Store::from_env().nlprule(&mut data_downloads())?);
    }
    if !settings.augmenting_attacks()?.is_empty() && settings.task == Task::Span {
        examples = examples.with_wordnet(open_wordnet(None)?);
    }
    Ok(examples)
}

fn run_name(settings: &Settings) -> String {
    let data = Path::new(&settings.data)
        .file_stem()
        .unwrap_or("data".as_ref())
        .to_string_lossy();
    format!(
        "{}-{}",
        if data == "-" { "stdin" } else { &data },
        settings.method
    )
}

fn already_a_run(folder: &Path) -> Error {
    invalid!(
        "{} already holds a run: --resume continues it, and --force replaces it",
        folder.display()
    )
}

fn describe(summary: &Summary) {
    let Summary {
        steps, chosen_step, ..
    } = summary;
    match summary.valid_score {
        Some(score) => {
            log::info!("Kept step {chosen_step} of {steps}, whose validation score is {score:.1}.")
        }
        None => log::info!("Kept the last step, as there are no validation examples to choose by."),
    }
    for (threshold, whose) in [
        (summary.threshold, "The"),
        (summary.mv_threshold, "CVC-MV's"),
    ] {
        if let Some(threshold) = threshold {
            log::info!("{whose} threshold, tuned on the validation set, is {threshold:.4}.");
        }
    }
    for c in &summary.c {
        log::info!(
            "The c-adaptor gives c from {:.3} to {:.3}, median {:.3}.",
            c.min,
            c.max,
            c.median
        );
    }
}
