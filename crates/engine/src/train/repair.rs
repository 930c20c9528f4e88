//! Making a trained model robust, and verifying the result.
//!
//! The model is fine-tuned on counterfactual examples, its new weights are blended with the old ones
//! as far as the clean score allows, and the result is compared with the original on held-out data.
//!
//! The blend is the largest share of the change, in tenths, that loses at most two thirds of the
//! allowed clean drop on each validation set, and on the over-correction probe that is made from the
//! validation data. For nodes, the threshold is tuned again for both models, so that a new threshold
//! alone gains nothing.

mod blending;
mod fine_tuning;
mod overlap;

use std::fs;
use std::path::Path;
use std::time::Duration;

use cvcqa_attacks::{OVER_CORRECTION, over_correction_probe};
use cvcqa_data::text::BuiltInTagger;
use cvcqa_data::{Example, Task};
use serde::{Deserialize, Serialize};

use super::data::TrainingData;
use crate::config::{Compute, Settings};
use crate::eval::{Audit, Comparison, Evaluation, Gate, Gates, without_training_rows};
use crate::predict::{Model, Predictor};
use crate::run::{FINE_TUNED, ORIGINAL, RunFolder, RunWriter, TAGGER, tensors};
use crate::{Error, Event, Observer};
pub use blending::Blend;

/// The data, settings and gates for repairing a model.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Repair<'a> {
    /// The examples to train on, and to tune a threshold for nodes on.
    pub data: TrainingData,
    /// The evaluation whose attacks are used to compare the original and the repaired model.
    pub evaluation: Evaluation<'a>,
    /// The clean test examples on which the two models are compared.
    pub test: Vec<Example>,
    /// More clean sets for the comparison, such as other domains, each with its name.
    pub controls: Vec<(String, Vec<Example>)>,
    /// Clean sets that the model has not been trained on, to choose the blend by. None is reported.
    pub selection: Vec<(String, Vec<Example>)>,
    /// The fine-tuning settings. Without `max_steps`, the number of steps is derived from `time`.
    pub settings: Settings,
    /// The most time that fine-tuning should take. A few timed steps turn it into a number of steps.
    pub time: Duration,
    /// The limits that the repaired model must meet.
    pub gates: Gates,
    /// Whether to go on with a repair that was begun in the folder.
    pub resume: bool,
    /// Whether to replace a run in the folder.
    pub replace: bool,
}

/// The results of a repair.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repaired {
    /// The audit of the original model, on a sample of the test set.
    pub audit: Audit,
    /// The number of examples that training drew from.
    pub train: usize,
    /// The number of examples kept out of training and selection, as a reported set has their passage.
    pub withheld: usize,
    /// The number of optimiser steps that were taken.
    pub steps: u64,
    /// The blends that were tried, in order.
    pub blends: Vec<Blend>,
    /// The share of the fine-tuned weights in the blend that was kept.
    pub share: f64,
    /// The comparison of the original model (A) with the repaired model (B).
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The verdict on each limit.
    pub gates: Vec<Gate>,
    /// Whether every gate passed.
    pub passed: bool,
}

impl<'a> Repair<'a> {
    /// Creates the default 30-minute repair for the model's task, which selects on `data`'s validation set.
    pub fn new(
        model: &Model,
        data: TrainingData,
        evaluation: Evaluation<'a>,
        test: Vec<Example>,
    ) -> Result<Self, Error> {
        let settings = fine_tuning::recipe(model)?;
        Ok(Self {
            selection: vec![("valid".into(), data.valid().to_vec())],
            data,
            evaluation,
            test,
            controls: Vec::new(),
            time: Duration::from_secs(30 * 60),
            gates: Gates {
                max_clean_drop: Some(1.5),
                // Echo is trained on, and the other attack on nodes costs too little to gain much under.
                min_gain: Some(if settings.task == Task::Select {
                    0.0
                } else {
                    3.0
                }),
                min_seen_gain: (settings.task == Task::Select).then_some(3.0),
                lower_bound: false,
            },
            settings,
            resume: false,
            replace: false,
        })
    }

    /// Returns whether a repair has been begun in this folder.
    pub fn exists(path: &Path) -> bool {
        RunFolder::exists(&path.join(FINE_TUNED))
    }

    /// Repairs the model and saves it in `path` as a run, whether or not it passes. Both models answer
    /// on `compute`, so that they differ in their weights alone.
    pub fn run(
        mut self,
        model: &Model,
        path: &Path,
        compute: &Compute,
        observer: &mut dyn Observer,
    ) -> Result<Repaired, Error> {
        compute.check_trains()?;
        if let Some(run) = model.run() {
            self.data = self.data.with_tagger_data(run.path().join(TAGGER));
        }
        let origin = model.starting_point(compute)?;
        let original = model.with_weights(&origin.weights, compute)?;
        let (train, withheld) = self.remove_overlap(&original)?;
        self.check_can_be_judged(&original)?;
        let is_resumed = self.resume && Self::exists(path);
        let train = self.data.with_train_only(train);
        let others = self
            .selection
            .iter()
            .chain(&self.controls)
            .chain(&self.evaluation.published);
        // Whatever could fail during training or after it fails now.
        let preprocessor = original.preprocessor()?;
        self.settings.validate(original.config())?;
        train.encode(preprocessor, &self.settings)?;
        preprocessor.encode_all(
            others.flat_map(|(_, examples)| examples).chain(&self.test),
            &[],
        )?;
        let checksum = tensors::checksum(&origin.weights, &Default::default());
        let writer = self.claim((model, &checksum), path, is_resumed)?;
        // Tune the original's threshold too, or a new threshold alone would look like a repair.
        let original = self.with_tuned_threshold(original, observer)?.0;

        observer.notify(Event::Repairing {
            phase: "Auditing the original model",
        });
        let audit = self.audit(&original, observer)?;
        let start = origin.weights.clone();
        let tuned = self.fine_tune(
            origin,
            (&train, is_resumed),
            &path.join(FINE_TUNED),
            compute,
            observer,
        )?;

        observer.notify(Event::Repairing {
            phase: "Choosing how much of the new weights to keep",
        });
        let (blends, share) = self.blend((&original, &start), &tuned, &writer, observer)?;
        drop(writer);

        observer.notify(Event::Repairing {
            phase: "Comparing before and after",
        });
        let repaired = Model::open(path, compute)?;
        let models =
            [&original, &repaired].map(|model| (model as &dyn Predictor, model.inferences()[0]));
        let mut controls = std::mem::take(&mut self.controls);
        controls.insert(
            0,
            probe(&without_training_rows([original.exposure()], &self.test)),
        );
        let comparison = self
            .evaluation
            .compare_with_controls(models, &self.test, &controls, observer)?;
        let gates = self.gates.judge(&comparison)?;
        Ok(Repaired {
            audit,
            train: train.train().len(),
            withheld,
            steps: tuned
                .run()
                .and_then(RunFolder::summary)
                .map_or(0, |summary| summary.steps),
            blends,
            share,
            comparison,
            passed: gates.iter().all(|gate| gate.passed),
            gates,
        })
    }

    /// Fails before training if the gates would fail to judge after it.
    fn check_can_be_judged(&self, model: &Model) -> Result<(), Error> {
        let exposure = model.exposure().clone().with_settings(&self.settings);
        let test = without_training_rows([&exposure], &self.test);
        if test.is_empty() && !self.test.is_empty() {
            let cause = "the model was trained on every test example, so they can prove nothing; give other test data";
            return Err(Error::Setting(cause.into()));
        }
        let (_, sets) = self.evaluation.sets(&test)?;
        if self.gates.min_gain.is_some() && sets[1..].iter().all(|set| exposure.has_seen(&set.name))
        {
            let cause = "nothing could prove the repair: no attack that the model would not be trained on applies to the test examples; `train --counterfactuals` trains without a proof";
            return Err(Error::Setting(cause.into()));
        }
        Ok(())
    }

    fn claim(
        &self,
        (model, checksum): (&Model, &str),
        path: &Path,
        is_resumed: bool,
    ) -> Result<RunWriter, Error> {
        let own = model
            .run()
            .map_or(Path::new(&model.settings().backbone), RunFolder::path);
        if let (Ok(own), Ok(out)) = (own.canonicalize(), path.canonicalize())
            && own.starts_with(out)
        {
            return Err(Error::run(
                path,
                "it holds the model to repair; a repair needs a folder of its own",
            ));
        }
        RunWriter::check_room_for_repair(path)?;
        if is_resumed {
            let file = path.join(ORIGINAL);
            if fs::read_to_string(&file).map_err(|cause| Error::run(&file, cause))? != checksum {
                return Err(Error::Changed(
                    "the model's weights are not those that the repair began with".into(),
                ));
            }
            return RunWriter::lock(path);
        }
        let writer = RunWriter::create(path, self.replace)?;
        writer.write(ORIGINAL, |file| Ok(fs::write(file, checksum)?))?;
        Ok(writer)
    }

    /// Audits a sample. Published attacks are left to the comparison, as they cannot be sampled with it.
    fn audit(&self, model: &Model, observer: &mut dyn Observer) -> Result<Audit, Error> {
        let sample =
            cvcqa_data::sample(self.test.clone(), Audit::sample_size(model, &self.test)?, 0);
        let evaluation = Evaluation {
            published: Vec::new(),
            ..self.evaluation.clone()
        };
        evaluation.audit(model, &sample, observer)
    }
}

fn probe(examples: &[Example]) -> (String, Vec<Example>) {
    (
        OVER_CORRECTION.into(),
        over_correction_probe(examples, &BuiltInTagger::new()).examples,
    )
}
