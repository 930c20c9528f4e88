//! The state that resuming needs, in one file so that its parts cannot disagree.

use std::path::Path;

use burn::prelude::*;
use cvcqa_kernels::Moments;
use cvcqa_models::Parameter;
use serde::{Deserialize, Serialize};

use super::trainer::Replica;
use crate::run::{LOG, PLOT, RESUME_STATE, RunWriter, plot, tensors};
use crate::{Error, Event, Observer};

/// The prefixes that are added to a parameter's name to store its Adam moments.
const MOMENTS: [&str; 2] = ["optimizer.mean.", "optimizer.variance."];

/// How far a run has come. There is no random state to keep.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub(crate) step: u64,
    pub(crate) chosen_step: u64,
    pub(crate) valid_score: Option<f64>,
    /// For node selection, the tuned threshold at the chosen step.
    pub(crate) threshold: Option<f32>,
    /// For pre-training, the position in the corpus.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stream: Option<serde_json::Value>,
    /// The length of the metrics log. The log is written first, so after a kill it may run ahead.
    log_lines: usize,
    #[serde(skip)]
    log: Vec<String>,
    /// The error from reading the latest checkpoint, kept until another has been saved.
    #[serde(skip)]
    damage: Option<String>,
}

impl Progress {
    pub(crate) fn record(&mut self, entry: serde_json::Value) {
        self.log.push(format!("{entry}\n"));
        self.log_lines = self.log.len();
    }

    pub(crate) fn save(&mut self, state: &Replica, writer: &RunWriter) -> Result<(), Error> {
        writer.write(LOG, |path| Ok(std::fs::write(path, self.log.concat())?))?;
        writer.write(PLOT, |path| {
            Ok(std::fs::write(path, plot::draw(&self.log)?)?)
        })?;
        let moments = state.parameters.iter().filter_map(|(name, parameter)| {
            let moments = state.moments.get(name)?;
            let named = |prefix, values: &Tensor<1>| {
                (
                    format!("{prefix}{name}"),
                    parameter.with_values(values.clone()),
                )
            };
            Some([
                named(MOMENTS[0], &moments.mean),
                named(MOMENTS[1], &moments.variance),
            ])
        });
        let tensors = state
            .parameters
            .clone()
            .into_iter()
            .chain(moments.flatten())
            .collect();
        let note = serde_json::json!(self)
            .as_object()
            .cloned()
            .unwrap_or_default();
        writer.write_state(&tensors, note, self.damage.take().is_none())
    }

    pub(crate) fn announce(&self, steps: u64, observer: &mut dyn Observer) {
        if let Some(cause) = &self.damage {
            observer.notify(Event::FellBack { cause });
        }
        observer.notify(Event::Started {
            step: self.step,
            steps,
        });
    }

    pub(crate) fn load(run: &Path, device: &Device) -> Result<(Self, Replica), Error> {
        let file = run.join(RESUME_STATE);
        let (tensors, note, damage) = tensors::read_state(run, device)?;
        let mut progress: Self = serde_json::from_value(note.into()).map_err(|cause| {
            Error::run(&file, format!("its record of progress is damaged: {cause}"))
        })?;
        progress.damage = damage;
        let log = std::fs::read_to_string(run.join(LOG)).unwrap_or_default();
        progress.log = log
            .split_inclusive('\n')
            .take(progress.log_lines)
            .map(str::to_owned)
            .collect();

        let is_weight = |(name, _): &(String, Parameter)| {
            !MOMENTS.iter().any(|prefix| name.starts_with(prefix))
        };
        let mut state = Replica::new(tensors.clone().into_iter().filter(is_weight).collect());
        for (name, parameter) in state.parameters.iter().filter(|_| progress.step > 0) {
            let [mean, variance] = MOMENTS.map(|prefix| {
                let name = format!("{prefix}{name}");
                let moment = tensors
                    .get(&name)
                    .filter(|moment| moment.shape == parameter.shape);
                let missing = || {
                    Error::run(
                        &file,
                        format!("the tensor {name} is missing or has the wrong shape"),
                    )
                };
                moment
                    .map(|moment| moment.values.clone())
                    .ok_or_else(missing)
            });
            state
                .moments
                .insert(name.to_owned(), Moments::new(mean?, variance?));
        }
        Ok((progress, state))
    }
}
