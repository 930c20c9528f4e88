//! The outputs of a frozen bias model and of a teacher: trained first, and kept in the run.

use std::path::Path;

use cvcqa_models::{MultiBranch, Parameters};

use super::bias::table;
use super::bias::table::Table;
use super::checkpoint::Progress;
use super::job::Job;
use super::trainer::Replica;
use crate::config::{Bias, BiasTraining, Method, Settings, View};
use crate::run::{
    BIAS_MODEL, BIAS_OUTPUTS, MANIFEST, Manifest, RunFolder, RunWriter, TEACHER_MODEL,
    TEACHER_OUTPUTS, WEIGHTS, tensors,
};
use crate::{Error, Event, Observer, Stage};

#[derive(Debug, Default)]
pub(super) struct AuxiliaryOutputs {
    pub(super) bias: Option<Table>,
    pub(super) teacher: Option<Table>,
}

impl Job {
    /// Reads the outputs that the loss needs from the run's folder, computing them if they are missing.
    /// That only happens before the first step, when `start` still holds the backbone's weights.
    pub(super) fn auxiliary_outputs(
        &self,
        start: &Parameters,
        step: u64,
        observer: &mut dyn Observer,
    ) -> Result<AuxiliaryOutputs, Error> {
        let needs = self
            .loss
            .as_ref()
            .map(|loss| loss.needs())
            .unwrap_or_default();
        let mut kept = |name: &str, model: &Bias, title, folder| {
            let file = self.writer.path().join(name);
            if !file.exists() && step == 0 {
                observer.notify(Event::Preparing { model: title });
                let table = self.outputs_of(model, folder, start, observer)?;
                self.writer
                    .write(name, |path| Ok(table::write(path, &table, &self.data)?))?;
            }
            // Read back even when just made, so that a resumed run meets the same rounding.
            table::read(&file, &self.data)
        };
        let bias = self.manifest.settings.frozen_bias().filter(|_| needs.bias);
        let teacher = needs.teacher.then_some(Bias::View(View::FULL));
        Ok(AuxiliaryOutputs {
            bias: bias
                .map(|bias| kept(BIAS_OUTPUTS, &bias, "bias model", BIAS_MODEL))
                .transpose()?,
            teacher: teacher
                .map(|whole| kept(TEACHER_OUTPUTS, &whole, "teacher", TEACHER_MODEL))
                .transpose()?,
        })
    }

    fn outputs_of(
        &self,
        model: &Bias,
        folder: &str,
        start: &Parameters,
        observer: &mut dyn Observer,
    ) -> Result<Table, Error> {
        if let Bias::View(view) = model {
            return self.conventional(*view, &self.writer.path().join(folder), start, observer);
        }
        let Manifest {
            settings, encoder, ..
        } = &self.manifest;
        let embeddings =
            || Ok(MultiBranch::new(encoder, settings.branching(encoder), start)?.word_embeddings());
        super::bias::outputs(
            model,
            &self.data,
            &self.preprocessor,
            embeddings,
            settings.seed,
        )
    }

    /// Returns the outputs of a conventional run on a view, which is started, resumed or reused in `path`.
    fn conventional(
        &self,
        view: View,
        path: &Path,
        start: &Parameters,
        observer: &mut dyn Observer,
    ) -> Result<Table, Error> {
        let own = &self.manifest.settings;
        let settings = Settings {
            method: Method::Ct,
            mute: view.and(own.mute),
            bias: None,
            bias_training: BiasTraining::Frozen,
            teacher: None,
            entropy_penalty: None,
            counterfactuals: 0.0,
            self_distillation: 0.0,
            shortcut_epochs: 0,
            ..own.clone()
        };
        let run = RunFolder::exists(path)
            .then(|| RunFolder::open(path))
            .transpose()?;
        let writer = match run {
            Some(_) => RunWriter::lock(path)?,
            None => RunWriter::create(path, true)?,
        };
        let manifest = Manifest {
            settings,
            ..self.manifest.clone()
        };
        let mut job = Job::new(
            writer,
            manifest,
            self.preprocessor.clone(),
            self.data.clone(),
            &self.compute,
        );
        job.save_interval = self.save_interval;
        if run.is_none() {
            let is_main = |name: &str| name.starts_with("shared.") || name.starts_with("robust.");
            let main = start.clone().into_iter().filter(|(name, _)| is_main(name));
            job.writer.copy_text_tools(self.writer.path())?;
            Progress::default().save(&Replica::new(main.collect()), &job.writer)?;
            job.writer.write_json(MANIFEST, &job.manifest)?;
        }
        if run.is_none_or(|run| run.summary().is_none()) {
            let (progress, state) = Progress::load(path, self.compute.first())?;
            job.run(progress, state, observer)?;
        }
        let (chosen, _) = tensors::read(&path.join(WEIGHTS), self.compute.first())?;
        let scores = job
            .score(&chosen, &self.data.train, Stage::Frozen, observer)?
            .remove(0);
        Ok(table::from_logits(scores.logits))
    }
}
