//! The folder in which jobs are done. Any number of processes may share it.
//!
//! Processes claim runs by file locks. The name of a run's folder and of its result ends in a digest of
//! its settings as the recipe gives them; the rest of a result's name is only for people. A result holds
//! each example's score. A table refuses results that were made from different copies of the data: delete
//! the outdated ones, and their runs.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cvcqa::internal::{inference_title, start_training, write_file};
use cvcqa::{AttackOptions, ConfigOverrides};
use cvcqa_attacks::{Attack, DEFAULT_SEED};
use cvcqa_data::Split;
use cvcqa_engine::{Compute, Error, Inference, Pretraining, Row, RunFolder, Summary, Training};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::plan::{Job, Origin};
use super::recipe::Values;
use super::smoke;
use crate::commands::pretrain;
use crate::flags::ReadArgs;
use crate::interrupt;
use crate::progress::Progress;

/// The version of the result format. It is raised whenever an older release could misread a result.
const FORMAT: u64 = 1;

/// The result of one job: all that the tables need, so that its run may be deleted or be on another machine.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    format: u64,
    /// A description of the job, for people who read the file.
    job: Value,
    pub(crate) hardware: String,
    seconds: f64,
    /// The checksum of all the data's splits, since a result's name does not change when they do.
    pub(crate) data_checksum: String,
    pub(crate) is_partial: bool,
    pub(crate) summary: Option<Summary>,
    /// The sum of the held-out losses of the pre-training that the model started from.
    pub(crate) pretraining_loss: Option<f64>,
    pub(crate) scores: Vec<Score>,
}

impl Outcome {
    /// Flags the sets that are related to training. The first release flagged only the seen attacks.
    fn with_related_sets(mut self) -> Self {
        let seen = self.scores.iter().filter(|score| score.seen_in_training);
        let seen = Vec::from_iter(seen.filter_map(|score| Attack::behind(&score.set)));
        for score in self
            .scores
            .iter_mut()
            .filter(|score| !score.seen_in_training)
        {
            let is_related = |own: Attack| seen.iter().any(|&other| own.is_related_to(other));
            score.related_to_training |= Attack::behind(&score.set).is_some_and(is_related);
        }
        self
    }
}

/// The score of one inference on one set.
#[derive(Serialize, Deserialize)]
pub(crate) struct Score {
    pub(crate) set: String,
    pub(crate) inference: Inference,
    pub(crate) title: String,
    pub(crate) metrics: std::collections::BTreeMap<String, f64>,
    pub(crate) is_muted: bool,
    pub(crate) seen_in_training: bool,
    #[serde(default)]
    pub(crate) related_to_training: bool,
    pub(crate) marks: Vec<f64>,
    pub(crate) passages: Vec<usize>,
}

pub(crate) struct JobStore {
    pub(crate) folder: PathBuf,
}

impl JobStore {
    pub(crate) fn outcome(&self, job: &Job) -> Result<Option<Outcome>> {
        let path = self.result_file(job);
        let read = || {
            let json: Value = serde_json::from_slice(&fs::read(&path)?)
                .context("it is damaged; delete it, and it is made again")?;
            ensure!(
                json["format"].as_u64() <= Some(FORMAT),
                "it is of a newer format: upgrade cvcqa"
            );
            anyhow::Ok(serde_json::from_value::<Outcome>(json)?.with_related_sets())
        };
        path.exists()
            .then(read)
            .transpose()
            .with_context(|| path.display().to_string())
    }

    pub(crate) fn has_result(&self, job: &Job) -> bool {
        self.result_file(job).exists()
    }

    /// Locks the name for this process. Unless it `waits`, it returns `None` if another process has the lock.
    pub(crate) fn claim(&self, name: &str, waits: bool) -> Result<Option<File>> {
        let path = self.folder.join("locks").join(name);
        let lock = fs::create_dir_all(self.folder.join("locks")).and_then(|()| File::create(&path));
        let lock = lock.with_context(|| path.display().to_string())?;
        // Some network file systems have no locks, and shards do not need them.
        Ok(match lock.try_lock() {
            Err(TryLockError::WouldBlock) if waits => lock.lock().ok().map(|()| lock),
            Err(TryLockError::WouldBlock) => None,
            _ => Some(lock),
        })
    }

    /// Makes or finishes the job's model, scores it and keeps the result.
    pub(crate) fn complete(&self, job: &Job, compute: &Compute, hardware: &str) -> Result<()> {
        let (start, scoring) = (Instant::now(), &job.scoring);
        let reading = ReadArgs {
            format: scoring.format,
            task: scoring.task,
            layout: scoring.layout.clone().unwrap_or_default(),
        };
        let data = reading
            .open(&scoring.data)?
            .position_split(scoring.position_split == Some(true))
            .split(scoring.split.unwrap_or(Split::Test));
        let data = scoring.sample.into_iter().fold(data, cvcqa::Data::limit);
        let (data_checksum, is_partial) = data.checksum_and_is_partial()?;
        let mut attacks = AttackOptions::from(scoring.attacks.as_deref().unwrap_or("all"));
        attacks.seed = Some(scoring.attack_seed.unwrap_or(DEFAULT_SEED));

        let model = cvcqa::open_with(&self.make(&job.origin, compute)?)
            .compute(compute)
            .run()?;
        let report = cvcqa::evaluate(&model, &data)
            .attacks(attacks)
            .maybe_muted(Some(scoring.muted.clone()).filter(|views| !views.is_empty()))
            .observer(&mut Progress::new())
            .run()?
            .report;
        let outcome = Outcome {
            format: FORMAT,
            job: serde_json::to_value(job)?,
            hardware: hardware.into(),
            seconds: start.elapsed().as_secs_f64(),
            data_checksum,
            is_partial,
            summary: model.run().and_then(RunFolder::summary).cloned(),
            pretraining_loss: self.pretraining_loss(&job.origin),
            scores: report.results.into_iter().map(Score::from).collect(),
        };
        Ok(write_file(
            &self.result_file(job),
            &serde_json::to_string(&outcome)?,
        )?)
    }

    /// Makes the model and returns its folder, or returns the name of a model that is ready.
    fn make(&self, origin: &Origin, compute: &Compute) -> Result<PathBuf> {
        let (path, _lock) = (self.run_folder(origin), self.claim(&origin.key(), true)?);
        let is_finished = RunFolder::open(&path).is_ok_and(|run| run.summary().is_some());
        let (overrides, refit) = match origin {
            Origin::Ready(name) => return Ok(name.into()),
            Origin::Pretrained { settings, step } => {
                self.pretrain(settings, &path, compute)?;
                return Ok(step
                    .iter()
                    .fold(path, |path, step| path.join(format!("step-{step}"))));
            }
            _ if is_finished => return Ok(path),
            Origin::Refitted { run, settings } => (
                ConfigOverrides::default().with_all(settings),
                Some(self.make(run, compute)?),
            ),
            Origin::Trained { .. } if RunFolder::exists(&path) => {
                (ConfigOverrides::default(), None)
            }
            Origin::Trained { settings, start } => {
                let mut settings = settings.clone();
                if let Some(start) = start {
                    settings.insert(
                        "backbone".into(),
                        self.backbone_of(start, compute)?.to_string_lossy().into(),
                    );
                }
                (self.overrides(settings)?, None)
            }
        };
        let outcome = cvcqa::train(overrides)
            .out(&path)
            .compute(compute.clone())
            .resume(refit.is_none())
            .replace(true)
            .maybe_refit(refit)
            .evaluate(false)
            .observer(&mut Progress::new())
            .run();
        interrupt::set_stepping(false);
        outcome?;
        Ok(path)
    }

    pub(super) fn start(
        &self,
        settings: Values,
        path: &Path,
        compute: &Compute,
    ) -> Result<Training> {
        Ok(start_training(&self.overrides(settings)?, path, compute)?)
    }

    pub(super) fn start_pretraining(
        &self,
        settings: Values,
        path: &Path,
        compute: &Compute,
    ) -> Result<Pretraining> {
        let (settings, backbone) = pretrain::begin(&self.overrides(settings)?, compute)?;
        Ok(Pretraining::start(
            path,
            settings,
            backbone.as_ref(),
            compute,
        )?)
    }

    fn pretrain(&self, settings: &Values, path: &Path, compute: &Compute) -> Result<()> {
        let pretraining = match Pretraining::settings_in(path)? {
            Some(own) => match Pretraining::resume(path, own, compute) {
                Err(Error::RunFinished(_)) => return Ok(()),
                other => other?,
            },
            None => self.start_pretraining(settings.clone(), path, compute)?,
        };
        let outcome = pretraining.run(&mut Progress::new());
        interrupt::set_stepping(false);
        Ok(outcome.map(drop).map_err(cvcqa::Error::from)?)
    }

    fn backbone_of(&self, start: &Origin, compute: &Compute) -> Result<PathBuf> {
        let made = self.make(start, compute)?;
        if !RunFolder::exists(&made) {
            return Ok(made);
        }
        let backbone = made.with_added_extension("backbone");
        let _lock = self.claim(&start.key(), true)?;
        if !backbone.exists() {
            RunFolder::open(&made)?.export(&backbone, None)?;
        }
        Ok(backbone)
    }

    /// Puts the smoke scale's files in place of their names.
    fn overrides(&self, mut settings: Values) -> Result<ConfigOverrides> {
        if settings
            .get("backbone")
            .is_some_and(|name| name == smoke::BACKBONE)
        {
            let folder = self.folder.join(smoke::BACKBONE);
            let _lock = self.claim(smoke::BACKBONE, true)?;
            let corpus = smoke::prepare(&folder)?;
            settings["backbone"] = folder.to_string_lossy().into();
            if let Some(name) = settings
                .get_mut("corpus")
                .filter(|name| *name == smoke::CORPUS)
            {
                *name = corpus.to_string_lossy().into();
            }
        }
        Ok(ConfigOverrides::default().with_all(&settings))
    }

    fn pretraining_loss(&self, origin: &Origin) -> Option<f64> {
        let Origin::Trained {
            start: Some(start), ..
        } = origin
        else {
            return None;
        };
        let Origin::Pretrained {
            step: Some(step), ..
        } = **start
        else {
            return None;
        };
        let log = fs::read_to_string(self.run_folder(start).join("metrics.jsonl")).ok()?;
        let mut lines = log.lines().flat_map(serde_json::from_str::<Value>);
        let line = lines.find(|line| line["step"] == step && line["held_out"].is_array())?;
        line["held_out"]
            .as_array()?
            .iter()
            .map(|score| score["loss"].as_f64())
            .sum()
    }

    pub(super) fn run_folder(&self, origin: &Origin) -> PathBuf {
        self.folder.join("runs").join(origin.key())
    }

    /// A result is known by the end of its name, since another recipe or release may have named it.
    pub(super) fn result_file(&self, job: &Job) -> PathBuf {
        let (folder, suffix) = (self.folder.join("results"), job.file_suffix());
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let own = names.filter(|name| name.ends_with(&suffix) && !name.starts_with('.'));
        folder.join(own.min().unwrap_or_else(|| job.file_name()))
    }
}

impl From<Row> for Score {
    fn from(row: Row) -> Self {
        Self {
            title: inference_title(&row),
            is_muted: row.muted.is_some(),
            set: row.set,
            inference: row.inference,
            metrics: row.metrics.values,
            seen_in_training: row.seen_in_training,
            related_to_training: row.related_to_training,
            marks: row.marks,
            passages: row.passages,
        }
    }
}
