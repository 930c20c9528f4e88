//! The outputs of a frozen bias model and of a teacher: trained first, and kept in the run.

mod overlap;
mod small;
pub(super) mod table;
mod tfidf;

use std::path::Path;

use burn::prelude::*;
use cvcqa_models::Parameters;

use super::checkpoint::Progress;
use super::job::Job;
use super::trainer::Replica;
use crate::run::{
    BIAS_MODEL, BIAS_OUTPUTS, MANIFEST, Manifest, RunWriter, TEACHER_MODEL, TEACHER_OUTPUTS,
    WEIGHTS, tensors,
};
use crate::{Bias, BiasTraining, Error, Event, Method, Observer, RunFolder, Settings, Stage, View};
use table::Table;

#[derive(Debug, Default)]
pub(super) struct Frozen {
    pub(super) bias: Option<Table>,
    pub(super) teacher: Option<Table>,
}

impl Job {
    /// Reads what the loss needs from the run's folder, making it first if it is not there. That is
    /// only ever so before the first step, when `start` still holds the backbone's weights.
    pub(super) fn frozen_outputs(
        &self,
        start: &Parameters,
        step: u64,
        observer: &mut dyn Observer,
    ) -> Result<Frozen, Error> {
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
        Ok(Frozen {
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
        let seed = self.manifest.settings.seed;
        let vectors = || {
            let network = cvcqa_models::MultiBranch::new(
                &self.manifest.encoder,
                self.manifest.settings.branching(&self.manifest.encoder),
                start,
            )?;
            let table = network.word_embeddings().to_device(&Device::flex());
            overlap::WordVectors::new(table, &self.encoder.tokenizer, &self.data)
        };
        match model {
            Bias::View(view) => {
                self.conventional(*view, &self.writer.path().join(folder), start, observer)
            }
            Bias::Tfidf => tfidf::outputs(&self.data, &*self.encoder.tagger, seed),
            Bias::Overlap => overlap::regression(&self.data, &vectors()?, seed),
            Bias::Cbow => overlap::network(overlap::cbow, &self.data, &vectors()?, seed),
            Bias::Hand => overlap::network(overlap::hand, &self.data, &vectors()?, seed),
            Bias::File(path) => table::read(path, &self.data),
        }
    }

    /// The outputs of an ordinary run on a view, which is begun, resumed or found finished in `path`.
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
            self.encoder.clone(),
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
