//! How long jobs will take, from a few steps of each.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use cvcqa_engine::{Compute, Error, Event, Observer, RunFolder};

use super::plan::{Job, Origin};
use super::recipe::Values;
use super::store::JobStore;

/// The number of steps that are measured. The first step is not timed, as it finds memory and kernels.
const MEASURED_STEPS: u32 = 3;
/// The number of sequences in pre-training's measured steps; the full time is scaled from theirs.
const MEASURED_SEQUENCES: u64 = 2;

/// Counts each model's training once, however many jobs need it. Scoring and c-adaptors are not counted.
pub(crate) struct Estimator<'a> {
    store: &'a JobStore,
    compute: &'a Compute,
    /// The measured durations, keyed by the settings without the seed.
    measured: HashMap<String, Duration>,
    counted: HashSet<String>,
}

#[derive(Default)]
struct Stopwatch {
    steps: u64,
    taken: u32,
    time: Duration,
}

impl Observer for Stopwatch {
    fn notify(&mut self, event: Event) {
        match event {
            Event::Started { steps, .. } => self.steps = steps,
            Event::Stepped { time, .. } => {
                self.taken += 1;
                self.time = if self.taken <= 2 {
                    time
                } else {
                    self.time + time
                };
            }
            _ => {}
        }
    }

    fn wants_to_stop(&mut self) -> bool {
        self.taken >= MEASURED_STEPS || u64::from(self.taken) == self.steps
    }
}

impl<'a> Estimator<'a> {
    pub(crate) fn new(store: &'a JobStore, compute: &'a Compute) -> Self {
        Self {
            store,
            compute,
            measured: HashMap::new(),
            counted: HashSet::new(),
        }
    }

    pub(crate) fn training_time(&mut self, job: &Job) -> Result<Duration> {
        self.time_of(&job.origin)
    }

    fn time_of(&mut self, origin: &Origin) -> Result<Duration> {
        let folder = self.store.run_folder(origin);
        if !self.counted.insert(origin.key()) || folder.join("summary.json").exists() {
            return Ok(Duration::ZERO);
        }
        let (mut settings, before) = match origin {
            Origin::Ready(_) => return Ok(Duration::ZERO),
            Origin::Refitted { run, .. } => return self.time_of(run),
            Origin::Pretrained { settings, .. } => {
                return self
                    .measure_pretraining(settings.clone(), false)
                    .map(|(time, _)| time);
            }
            Origin::Trained {
                settings,
                start: None,
            } => (settings.clone(), Duration::ZERO),
            Origin::Trained {
                settings,
                start: Some(start),
            } => {
                let mut settings = settings.clone();
                settings.insert("backbone".into(), self.stand_in(start)?.into());
                (settings, self.time_of(start)?)
            }
        };
        settings.remove("seed");
        let key = serde_json::to_string(&settings)?;
        if !self.measured.contains_key(&key) {
            let (mut watch, path) = (Stopwatch::default(), self.scratch("run"));
            let has_inner = settings
                .get("method")
                .is_some_and(|method| method == "confidence-regularization");
            stopped(
                self.store
                    .start(settings, &path, self.compute)?
                    .run(&mut watch),
            )?;
            // A bias model that is a run of its own, and a teacher, each take about as long as the main one.
            let inner =
                usize::from(RunFolder::exists(&path.join("bias-model"))) + usize::from(has_inner);
            std::fs::remove_dir_all(path)?;
            self.measured
                .insert(key.clone(), watch.total((1 + inner) as f64));
        }
        Ok(before + self.measured[&key])
    }

    /// Returns a stand-in backbone of the same size as one that has yet to be made.
    fn stand_in(&self, start: &Origin) -> Result<String> {
        match start {
            Origin::Trained {
                start: Some(earlier),
                ..
            }
            | Origin::Refitted { run: earlier, .. } => self.stand_in(earlier),
            Origin::Ready(name) => Ok(name.clone()),
            Origin::Trained { settings, .. } => {
                Ok(settings["backbone"].as_str().unwrap_or_default().into())
            }
            Origin::Pretrained { settings, .. } => {
                Ok(self.measure_pretraining(settings.clone(), true)?.1)
            }
        }
    }

    /// Returns a pre-training's time and, if it is `kept`, the folder of a backbone like its own.
    fn measure_pretraining(&self, mut settings: Values, kept: bool) -> Result<(Duration, String)> {
        let usual = cvcqa_engine::PretrainingSettings::new("", None);
        let given = |name: &str, usual: u64| {
            settings
                .get(name)
                .and_then(|value| value.as_u64())
                .unwrap_or(usual) as f64
        };
        let sequences = given("steps", usual.steps) * given("batch-size", usual.batch_size as u64);
        settings.retain(|name, _| !["keep-every", "warmup-steps"].contains(&name.as_str()));
        settings.extend([
            ("steps".into(), MEASURED_STEPS.into()),
            ("batch-size".into(), MEASURED_SEQUENCES.into()),
        ]);
        let mut watch = Stopwatch::default();
        let path = self.scratch(if kept { "backbone" } else { "run" });
        let pretraining = self
            .store
            .start_pretraining(settings, &path, self.compute)?;
        pretraining.run(&mut Unstopped(&mut watch))?;
        if !kept {
            std::fs::remove_dir_all(&path)?;
        }
        let time = watch.total(sequences / (watch.steps * MEASURED_SEQUENCES) as f64);
        Ok((time, path.to_string_lossy().into()))
    }

    /// Returns a scratch path that holds nothing.
    fn scratch(&self, name: &str) -> std::path::PathBuf {
        let path = self.scratch_folder().join(name);
        std::fs::remove_dir_all(&path).ok();
        path
    }

    fn scratch_folder(&self) -> std::path::PathBuf {
        self.store
            .folder
            .join(format!("measuring-{}", std::process::id()))
    }
}

impl Drop for Estimator<'_> {
    fn drop(&mut self) {
        std::fs::remove_dir_all(self.scratch_folder()).ok();
    }
}

struct Unstopped<'a>(&'a mut Stopwatch);

impl Observer for Unstopped<'_> {
    fn notify(&mut self, event: Event) {
        self.0.notify(event);
    }
}

impl Stopwatch {
    fn total(&self, times: f64) -> Duration {
        let each = self.time.as_secs_f64() / f64::from(self.taken.max(2) - 1);
        Duration::try_from_secs_f64(each * self.steps as f64 * times)
            .unwrap_or(Duration::from_secs(u32::MAX.into()))
    }
}

fn stopped<T>(outcome: Result<T, Error>) -> Result<()> {
    match outcome {
        Ok(_) | Err(Error::Stopped(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
