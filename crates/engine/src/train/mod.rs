//! Training a model, from a backbone or a checkpoint to a finished run folder, and repairing one.
//!
//! AdamW has betas of 0.9 and 0.999 and an epsilon of 1e-8, with a linear warm-up and a linear decay.
//! The robust branch is scored on `valid` after each epoch and after the last step, and the later of
//! equal checkpoints is kept. A full disk or a loss that is not finite ends a run with an error, and
//! its last checkpoint stays. Every branch starts with a copy of a fine-tuned backbone's head, and
//! shortcut losses never reach the shared layers.
//!
//! A training fraction is drawn by passage, and is the same for every seed. Augmentation borrows from
//! the training examples alone, with a seed that follows from the run's. It puts an added sentence or
//! node at a random place, so that a model cannot recognise it by its position.

mod adaptor;
mod auxiliary;
mod batches;
mod bias;
mod branch_losses;
mod checkpoint;
mod data;
mod distillation;
mod job;
mod losses;
mod objective;
mod repair;
mod replicas;
#[cfg(test)]
mod tests;
mod trainer;
mod variants;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cvcqa_cvc::{AdaptorInput, Loss};
use cvcqa_models::{Backbone, Parameter};

use crate::config::{AdaptorOrder, Bias, Compute, Method, Settings, TaggerKind, TaskProfile};
use crate::predict::{Network, StartingPoint};
use crate::run::{
    BIAS_OUTPUTS, EXPOSURE, Exposure, FORMAT, LOG, LOSS_WEIGHTS, MANIFEST, Manifest, PLOT,
    RunFolder, RunWriter, START, SUMMARY, Summary, TAGGER, TEACHER_OUTPUTS, TOKENIZER, WEIGHTS,
};
use crate::task::Preprocessor;
use crate::{Error, Event, Observer};
pub(crate) use batches::BatchSource;
pub(crate) use checkpoint::Progress;
use data::EncodedData;
pub use data::TrainingData;
use job::Job;
pub(crate) use job::SAVE_INTERVAL;
pub use repair::{Blend, Repair, Repaired};
pub(crate) use trainer::{Objective, Optimiser, Pass, Replica, Trainer};

/// A run that is ready to train. It holds the lock on its folder.
#[derive(Debug)]
pub struct Training {
    job: Job,
    progress: Progress,
    state: Replica,
}

impl Training {
    /// Begins a run in a new or empty folder, or with `replace` in place of another run.
    ///
    /// The folder is touched only once the settings, the data and the backbone have been validated.
    pub fn start(
        path: &Path,
        settings: Settings,
        backbone: &Backbone,
        data: &TrainingData,
        compute: &Compute,
        replace: bool,
    ) -> Result<Self, Error> {
        settings.validate(backbone.config())?;
        let is_inside = |(own, out): (PathBuf, PathBuf)| own.starts_with(out);
        if Repair::exists(path)
            && Path::new(backbone.name())
                .canonicalize()
                .ok()
                .zip(path.canonicalize().ok())
                .is_some_and(is_inside)
        {
            return Err(Error::run(
                path,
                "replacing this repair would delete the backbone; choose another folder",
            ));
        }
        let exposure = Exposure::of_backbone(backbone)?;
        let origin = StartingPoint {
            config: backbone.config().clone(),
            tokenizer: backbone.tokenizer().clone(),
            weights: Network::initial_parameters(&settings, backbone, compute.first())?,
            abstains: exposure.abstains && settings.task == cvcqa_data::Task::Span,
            exposure,
        };
        Self::start_from(path, settings, origin, data, compute, replace)
    }

    pub(crate) fn start_from(
        path: &Path,
        settings: Settings,
        origin: StartingPoint,
        data: &TrainingData,
        compute: &Compute,
        replace: bool,
    ) -> Result<Self, Error> {
        compute.check_trains()?;
        let mut config = origin.config;
        settings.validate(&config)?;
        if let Some(rate) = settings.dropout {
            config.set_dropout(rate as f32);
        }
        let tagger = settings.tagger.open(data.tagger_data.as_deref())?;
        let tagger_data = data
            .tagger_data
            .as_ref()
            .filter(|_| settings.tagger != TaggerKind::BuiltIn);
        let preprocessor = Preprocessor::new(&settings, &config, origin.tokenizer, tagger);
        let encoded = data.encode(&preprocessor, &settings)?;
        let bias_file = match &settings.bias {
            Some(Bias::File(file)) => Some(file.clone()),
            _ => None,
        };
        let given = [
            (BIAS_OUTPUTS, bias_file),
            (TEACHER_OUTPUTS, settings.teacher.clone()),
        ]
        .into_iter();
        let given = given.filter_map(|(name, file)| {
            Some(bias::table::read(&file?, &encoded).map(|table| (name, table)))
        });
        let given: Vec<_> = given.collect::<Result<_, _>>()?;
        let state = Replica::new(origin.weights);
        let exposure = origin
            .exposure
            .with_settings(&settings)
            .with_examples(&encoded.train_examples);

        let [train, valid] = data.checksums();
        let manifest = Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            abstains: origin.abstains || data.has_unanswerable(),
            adaptor_input: adaptor_input(&settings, &preprocessor, &encoded, data)?,
            augmentation: encoded.augmentation.clone(),
            settings,
            encoder: config,
            train,
            valid,
        };

        let (writer, mut progress) = (RunWriter::create(path, replace)?, Progress::default());
        writer.write(TOKENIZER, |path| Ok(preprocessor.tokenizer.write(path)?))?;
        if let Some(file) = tagger_data {
            writer.copy(TAGGER, file)?;
        }
        for (name, table) in given {
            writer.write(name, |path| Ok(bias::table::write(path, &table, &encoded)?))?;
        }
        if manifest.settings.self_distillation > 0.0 {
            writer.write_tensors(START, &state.parameters)?;
        }
        writer.write_json(EXPOSURE, &exposure)?;
        progress.save(&state, &writer)?;
        writer.write_json(MANIFEST, &manifest)?;
        let job = Job::new(writer, manifest, preprocessor, encoded.into(), compute);
        Ok(Self {
            job,
            progress,
            state,
        })
    }

    /// Resumes an unfinished run from its last checkpoint, which needs no backbone. On the CPU it ends
    /// with exactly the weights of an uninterrupted run.
    ///
    /// Settings or data that would change the branches are refused.
    pub fn resume(
        path: &Path,
        settings: &Settings,
        data: &TrainingData,
        compute: &Compute,
    ) -> Result<Self, Error> {
        compute.check_trains()?;
        let run = RunFolder::open(path)?;
        let writer = RunWriter::lock(path)?;
        settings.validate(&run.manifest.encoder)?;
        refuse_changes(settings, data, &run)?;
        if run.summary().is_some() {
            return Err(Error::RunFinished(path.to_owned()));
        }
        let preprocessor = run.read_preprocessor()?;
        let encoded = data.encode(&preprocessor, settings)?;
        if encoded.augmentation != run.manifest.augmentation {
            return Err(Error::Changed(
                "the attacks now make other examples to augment with".into(),
            ));
        }
        let (progress, state) = Progress::load(path, compute.first())?;
        let manifest = Manifest {
            settings: settings.clone(),
            ..run.manifest
        };
        writer.write_json(MANIFEST, &manifest)?;
        let job = Job::new(writer, manifest, preprocessor, encoded.into(), compute);
        Ok(Self {
            job,
            progress,
            state,
        })
    }

    /// Creates a run at `path` from the branches of a finished CVC run and a newly fitted c-adaptor.
    /// Only the adaptor and evaluation settings may differ from the original run's.
    pub fn refit(
        from: &RunFolder,
        path: &Path,
        settings: &Settings,
        data: &TrainingData,
        compute: &Compute,
        replace: bool,
        observer: &mut dyn Observer,
    ) -> Result<Summary, Error> {
        compute.check_trains()?;
        let summary = from
            .summary()
            .filter(|_| from.settings().method == Method::Cvc);
        let summary = summary.ok_or_else(|| {
            Error::run(
                from.path(),
                "only a finished run of the method cvc has a c-adaptor to refit",
            )
        })?;
        if path.canonicalize().ok() == from.path().canonicalize().ok() {
            return Err(Error::run(path, "a refitted run needs a folder of its own"));
        }
        settings.validate(&from.manifest.encoder)?;
        let same_input = Settings {
            adaptor_input: from.settings().adaptor_input,
            ..settings.clone()
        };
        refuse_changes(&same_input, data, from).map_err(|error| match error {
            Error::Changed(changes) => Error::Setting(format!("cannot refit, because {changes}")),
            other => other,
        })?;
        let preprocessor = from.read_preprocessor()?;
        let encoded = data.encode(&preprocessor, settings)?;
        let manifest = Manifest {
            adaptor_input: adaptor_input(settings, &preprocessor, &encoded, data)?,
            settings: settings.clone(),
            ..from.manifest.clone()
        };

        let job = Job::new(
            RunWriter::create(path, replace)?,
            manifest,
            preprocessor,
            encoded.into(),
            compute,
        );
        job.writer.copy_text_tools(from.path())?;
        [LOG, WEIGHTS]
            .iter()
            .try_for_each(|name| job.writer.copy(name, &from.path().join(name)))?;
        for name in [PLOT, EXPOSURE]
            .into_iter()
            .filter(|name| from.path().join(name).exists())
        {
            job.writer.copy(name, &from.path().join(name))?;
        }
        let (c, mv_threshold) = job.fit_adaptor(observer)?;
        let summary = Summary {
            c,
            mv_threshold,
            ..summary.clone()
        };
        job.writer.write_json(SUMMARY, &summary)?;
        job.writer.write_json(MANIFEST, &job.manifest)?;
        Ok(summary)
    }

    /// Sets the loss of a run whose method is [`Method::Custom`], on starting and on resuming. If it
    /// needs a bias or a teacher, the settings say which, as for a debiasing baseline.
    pub fn with_loss(mut self, loss: impl Loss + 'static) -> Result<Self, Error> {
        let method = self.job.manifest.settings.method;
        if method != Method::Custom {
            return Err(Error::Setting(format!(
                "the method is {method}, and only custom takes a loss"
            )));
        }
        self.job.loss = Some(Arc::new(loss));
        Ok(self)
    }

    /// Sets the time between checkpoints, which is five minutes by default. The state is also saved
    /// after each epoch, and on stopping.
    pub fn save_every(mut self, interval: Duration) -> Self {
        self.job.save_interval = interval;
        self
    }

    /// Unless the run has `max_steps`, gives it as many as fit into `time`. They are recorded, so that
    /// a resumed run takes the same.
    pub(crate) fn within(mut self, time: Duration) -> Result<Self, Error> {
        if self.job.manifest.settings.max_steps.is_none() {
            self.job.start = self.job.starting_network()?;
            self.job.manifest.settings.max_steps = Some(self.job.steps_within(time, &self.state)?);
            self.job.writer.write_json(MANIFEST, &self.job.manifest)?;
        }
        Ok(self)
    }

    /// Trains any bias model or teacher and then the branches, keeps the best checkpoint by `valid`,
    /// and for CVC fits the c-adaptor to it.
    pub fn run(mut self, observer: &mut dyn Observer) -> Result<Summary, Error> {
        let Job {
            manifest,
            data,
            preprocessor,
            loss,
            compute,
            ..
        } = &self.job;
        if manifest.settings.method == Method::Custom && loss.is_none() {
            let cause = "the method custom is for a program that brings its own loss";
            return Err(Error::Setting(cause.into()));
        }
        if let Some(loss) = loss.as_ref().filter(|_| self.progress.step == 0) {
            let own = loss
                .initial_weights(manifest.encoder.hidden_size, compute.first())
                .into_iter();
            let own =
                own.map(|(name, weight)| (format!("{LOSS_WEIGHTS}{name}"), Parameter::new(weight)));
            self.state.parameters = self.state.parameters.into_iter().chain(own).collect();
        }
        if let examples @ 1.. = data.augmentation.examples {
            observer.notify(Event::Augmented { examples });
        }
        for (set, fit) in [
            ("train", data.train_fit),
            ("valid", preprocessor.truncation_stats(&data.valid)),
        ] {
            observer.notify(Event::Encoded { set, fit });
        }
        self.job.run(self.progress, self.state, observer)
    }

    /// Returns the tokens of every step, for the benchmark's baselines. This is not a stable interface.
    #[doc(hidden)]
    pub fn batches_as_json(&self) -> serde_json::Value {
        self.job.batches_as_json()
    }
}

fn refuse_changes(settings: &Settings, data: &TrainingData, run: &RunFolder) -> Result<(), Error> {
    let changes = [
        settings.changes_from(run.settings()),
        data.changes_from(&run.manifest),
    ]
    .concat();
    if changes.is_empty() {
        Ok(())
    } else {
        Err(Error::Changed(changes.join(", and ")))
    }
}

/// Chooses the c-adaptor's input, and checks that the model can accept the examples to be asked later.
fn adaptor_input(
    settings: &Settings,
    preprocessor: &Preprocessor,
    encoded: &EncodedData,
    data: &TrainingData,
) -> Result<AdaptorInput, Error> {
    let later = preprocessor.encode_all(&data.later, &[])?;
    let all = encoded.train.iter().chain(&encoded.valid).chain(&later);
    let most_options = || all.map(|example| example.sequences()).max().unwrap_or(0);
    Ok(match settings.adaptor_input {
        AdaptorOrder::Sorted => AdaptorInput::Sorted,
        AdaptorOrder::Positional => AdaptorInput::Positional(
            TaskProfile::of(settings.task)
                .fixed_slots
                .unwrap_or_else(most_options),
        ),
    })
}
