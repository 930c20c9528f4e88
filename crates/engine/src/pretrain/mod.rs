//! ComQA's pre-training, from a corpus to a backbone, through the one training loop.
//!
//! AdamW has the paper's betas of 0.9 and 0.99 and its epsilon of 1e-6. From scratch, the vocabulary is
//! byte-level BPE and there are 1,024 positions. A backbone brings its own, and its head for masked
//! words if it has one.
//!
//! In the folder, the graph's weights have the prefix `hgnn.`, and `config.json` has `cvcqa_format`.
//! `pretraining.json` has the format version, the settings and the corpus's checksum. `metrics.jsonl`
//! has each step's loss, and the held-out scores of each kept step. Checkpoints are as in a run.

mod corruption;
mod objective;
mod settings;
mod stream;
mod survey;

use std::path::Path;
use std::time::{Duration, Instant};

use cvcqa_data::Corpus;
use cvcqa_models::{Backbone, BertConfig, Export, PretrainingModel, Tokenizer};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::config::{Compute, differences};
use crate::run::{
    PRETRAINING, RESUME_STATE, RunFolder, RunWriter, SUMMARY, TOKENIZER, write_backbone,
};
use crate::train::{Progress, Replica, SAVE_INTERVAL, Trainer};
use crate::{Error, Event, Observer, seed};
use corruption::Sampler;
pub use objective::HeldOutScore;
use objective::Objectives;
pub use settings::{PretrainingObjective, PretrainingSettings, Size};
use stream::{Position, Stream};
use survey::Survey;

/// The pre-training folder's format version. Raise it whenever an older release could misread one.
const FORMAT: u64 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Manifest {
    format: u64,
    version: String,
    settings: PretrainingSettings,
    encoder: BertConfig,
    /// The checksum of the names and sizes of the corpus's files.
    corpus: String,
}

/// The results of a finished pre-training.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PretrainingSummary {
    /// The number of optimiser steps that were taken.
    pub steps: u64,
    /// The number of passes over the corpus that were begun.
    pub epochs: u64,
    /// The number of pages that the first pass read, including invalid ones.
    pub pages: u64,
    /// The number of those pages that were invalid, and were skipped.
    pub broken_pages: u64,
    /// Each objective's score on held-out pages. An objective with nothing to score there is left out.
    pub held_out: Vec<HeldOutScore>,
}

/// A pre-training that is ready to run. It holds the lock on its folder, which is a backbone once
/// it has finished.
#[derive(Debug)]
pub struct Pretraining {
    writer: RunWriter,
    manifest: Manifest,
    corpus: Corpus,
    survey: Survey,
    tokenizer: Tokenizer,
    progress: Progress,
    state: Replica,
    compute: Compute,
    save_interval: Duration,
}

impl Pretraining {
    /// Starts a pre-training in a new or empty folder. It continues from a backbone if one is given, and
    /// otherwise starts from scratch, with a vocabulary learned from the start of the corpus.
    pub fn start(
        path: &Path,
        settings: PretrainingSettings,
        backbone: Option<&Backbone>,
        compute: &Compute,
    ) -> Result<Self, Error> {
        compute.check_trains()?;
        let mut config = backbone.map_or_else(
            || settings.size.config(),
            |backbone| backbone.config().clone(),
        );
        settings.validate(&config)?;
        if Self::settings_in(path)?.is_some() || RunFolder::exists(path) {
            return Err(Error::RunExists(path.to_owned()));
        }
        let corpus = Corpus::open(&settings.corpus)?;
        let mut survey = Survey::of(&corpus, &settings, backbone.is_none())?;
        let tokenizer = match backbone {
            Some(backbone) => backbone.tokenizer().clone(),
            None => Tokenizer::train(&std::mem::take(&mut survey.texts), settings.vocab_size)?,
        };
        Sampler::new(&settings, &tokenizer)?;
        if backbone.is_none() {
            config.vocab_size = tokenizer.size();
        }
        config.set_dropout(settings.dropout as f32);
        let branching = settings.branching(&config);
        let seed = seed::derive(settings.seed, "weights", &[]);
        let state = Replica::new(PretrainingModel::initial_parameters(
            &config,
            backbone,
            branching,
            seed,
            compute.first(),
        )?);
        let manifest = Manifest {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            corpus: checksum(&corpus),
            encoder: config,
            settings,
        };

        let (writer, mut progress) = (RunWriter::create(path, false)?, Progress::default());
        writer.write(TOKENIZER, |path| Ok(tokenizer.write(path)?))?;
        progress.save(&state, &writer)?;
        writer.write_json(PRETRAINING, &manifest)?;
        Ok(Self {
            writer,
            manifest,
            corpus,
            survey,
            tokenizer,
            progress,
            state,
            compute: compute.clone(),
            save_interval: SAVE_INTERVAL,
        })
    }

    /// Returns the settings of the pre-training in a folder, if one has been begun there.
    pub fn settings_in(path: &Path) -> Result<Option<PretrainingSettings>, Error> {
        let manifest = path.join(PRETRAINING).exists().then(|| read_manifest(path));
        Ok(manifest.transpose()?.map(|manifest| manifest.settings))
    }

    /// Resumes an unfinished pre-training from its last checkpoint. On the CPU it ends with exactly the
    /// weights of an uninterrupted one. Changed settings or a changed corpus are refused.
    pub fn resume(
        path: &Path,
        settings: PretrainingSettings,
        compute: &Compute,
    ) -> Result<Self, Error> {
        compute.check_trains()?;
        let (mut manifest, writer) = (read_manifest(path)?, RunWriter::lock(path)?);
        settings.validate(&manifest.encoder)?;
        let corpus = Corpus::open(&settings.corpus)?;
        let mut changes = differences(&manifest.settings, &settings, &["corpus", "keep-every"]);
        changes.extend(
            (checksum(&corpus) != manifest.corpus)
                .then(|| "the corpus's files have changed".into()),
        );
        if !changes.is_empty() {
            return Err(Error::Changed(changes.join(", and ")));
        }
        if path.join(SUMMARY).exists() {
            return Err(Error::RunFinished(path.to_owned()));
        }
        let survey = Survey::of(&corpus, &settings, false)?;
        let tokenizer = Tokenizer::read(&path.join(TOKENIZER), &manifest.encoder)?;
        let (progress, state) = Progress::load(path, compute.first())?;
        manifest.settings = settings;
        writer.write_json(PRETRAINING, &manifest)?;
        Ok(Self {
            writer,
            manifest,
            corpus,
            survey,
            tokenizer,
            progress,
            state,
            compute: compute.clone(),
            save_interval: SAVE_INTERVAL,
        })
    }

    /// Returns the settings of the pre-training.
    pub fn settings(&self) -> &PretrainingSettings {
        &self.manifest.settings
    }

    /// Sets the time between checkpoints, as [`crate::Training::save_every`] does.
    pub fn save_every(self, save_interval: Duration) -> Self {
        Self {
            save_interval,
            ..self
        }
    }

    /// Takes the remaining steps, scores the held-out pages, and writes the backbone.
    pub fn run(self, observer: &mut dyn Observer) -> Result<PretrainingSummary, Error> {
        let Self {
            writer,
            manifest,
            corpus,
            survey,
            tokenizer,
            mut progress,
            state,
            compute,
            save_interval,
        } = self;
        let (settings, config) = (&manifest.settings, &manifest.encoder);
        let sampler = Sampler::new(settings, &tokenizer)?;
        let branching = settings.branching(config);
        let objectives = Objectives {
            config,
            branching,
            compute: &compute,
        };
        let held_out = stream::held_out(&survey, &sampler)?;
        let position: Position = progress
            .stream
            .clone()
            .map(serde_json::from_value)
            .transpose()
            .map_err(|cause| Error::run(&writer.path().join(RESUME_STATE), cause))?
            .unwrap_or_default();
        let mut stream = Stream::new(&corpus, position, &survey, &sampler);
        let mut trainer = Trainer::new(state, progress.step, settings.optimiser(), &compute);
        let (mut last_save, mut last_pool) = (Instant::now(), None);

        progress.announce(settings.steps, observer);
        compute.announce(observer);
        trainer.run(&objectives, &mut stream, |trainer, batch, outcome| {
            let (step, pool) = (trainer.step, &batch[0].pool);
            if last_pool.replace(pool.start.step) != Some(pool.start.step) {
                pool.broken
                    .iter()
                    .for_each(|problem| observer.notify(Event::Skipped { problem }));
            }
            (progress.step, progress.stream) = (step, Some(json!(pool.start)));
            progress.record(outcome.as_json(step));
            let tokens = batch
                .iter()
                .map(|each| each.sample.sequence.ids().len())
                .sum();
            observer.notify(Event::Stepped {
                step,
                loss: outcome.loss,
                tokens,
                time: outcome.time,
            });

            let weights = &trainer.state().parameters;
            if settings
                .keep_every
                .is_some_and(|every| step.is_multiple_of(every))
            {
                let scores = objectives.score(weights, &held_out)?;
                progress.record(json!({"step": step, "held_out": scores}));
                // The folder may already exist if an earlier process was killed.
                let folder = writer.path().join(format!("step-{step}"));
                if !folder.exists() {
                    write_backbone(
                        &folder,
                        &Export::new(config, branching, weights, &tokenizer),
                        None,
                        None,
                    )?;
                }
            }
            let stopping = observer.wants_to_stop();
            if stopping || last_save.elapsed() >= save_interval || step == settings.steps {
                progress.save(trainer.state(), &writer)?;
                last_save = Instant::now();
            }
            if stopping {
                Err(Error::Stopped(step))
            } else {
                Ok(())
            }
        })?;

        let weights = &trainer.state().parameters;
        let export = Export::new(config, branching, weights, &tokenizer);
        for name in Export::FILES {
            writer.write(name, |path| Ok(export.write(name, path)?))?;
        }
        let reached = stream.reached()?;
        let summary = PretrainingSummary {
            steps: settings.steps,
            epochs: reached.epoch + 1,
            pages: reached.pages,
            broken_pages: reached.broken_pages,
            held_out: objectives.score(weights, &held_out)?,
        };
        writer.write_json(SUMMARY, &summary)?;
        writer.remove_state()?;
        Ok(summary)
    }
}

fn read_manifest(path: &Path) -> Result<Manifest, Error> {
    crate::run::read_versioned(&path.join(PRETRAINING), FORMAT)
}

fn checksum(corpus: &Corpus) -> String {
    let mut hash = Sha256::new();
    for (name, size) in corpus.files() {
        hash.update(format!("{}\t{size}\n", name.display()).replace('\\', "/"));
    }
    hex::encode(hash.finalize())
}
