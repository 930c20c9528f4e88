//! The fine-tuning phase of a repair.

use std::path::Path;

use cvcqa_data::Task;

use super::Repair;
use crate::config::{Compute, Settings, TaskProfile};
use crate::predict::{Model, StartingPoint};
use crate::run::RunFolder;
use crate::train::Training;
use crate::train::data::TrainingData;
use crate::{Error, Observer};

/// Returns the default fine-tuning settings. docs/results.md says how those for spans were chosen.
pub(super) fn recipe(model: &Model) -> Result<Settings, Error> {
    let own = model.conventional_settings()?;
    if !TaskProfile::of(own.task).has_counterfactuals {
        let cause = "repair is for the tasks span, choice and select; for pairs, train with a method such as learned-mixin";
        return Err(Error::Setting(cause.into()));
    }
    let is_span = own.task == Task::Span;
    Ok(Settings {
        backbone: model
            .run()
            .map_or(own.backbone.clone(), |run| run.path().display().to_string()),
        counterfactuals: 1.0,
        self_distillation: if is_span { 1.0 } else { 0.0 },
        // With dropout, a model cannot match its own predictions.
        dropout: if is_span { Some(0.0) } else { own.dropout },
        epochs: Some(2),
        max_steps: None,
        ..own
    })
}

impl Repair<'_> {
    /// Starts, resumes or reuses the fine-tuning run in `path`. The run keeps its last step's weights.
    pub(super) fn fine_tune(
        &self,
        origin: StartingPoint,
        (data, is_resumed): (&TrainingData, bool),
        path: &Path,
        compute: &Compute,
        observer: &mut dyn Observer,
    ) -> Result<Model, Error> {
        let mut settings = self.settings.clone();
        let training = if is_resumed {
            settings.max_steps = settings
                .max_steps
                .or(RunFolder::open(path)?.settings().max_steps);
            Training::resume(path, &settings, data, compute)
        } else {
            Training::start_from(path, settings, origin, data, compute, true)
        };
        match training {
            Ok(training) => drop(training.within(self.time)?.run(observer)?),
            Err(Error::RunFinished(_)) => {}
            Err(error) => return Err(error),
        }
        Model::open(path, compute)
    }
}
