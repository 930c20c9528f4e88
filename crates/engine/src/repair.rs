//! Making a trained model robust, and proving it.
//!
//! The model is fine-tuned on counterfactual examples, its new weights are blended with the old ones
//! as far as the clean score allows, and the result is compared with the original on held-out data.

mod blending;
mod fine_tuning;

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use cvcqa_attacks::{OVER_CORRECTION, over_correction_probe};
use cvcqa_data::text::BuiltInTagger;
use cvcqa_data::{Example, Task};
use serde::Serialize;

use crate::comparison::without_training_rows;
use crate::exposure::hash;
use crate::run::{FINE_TUNED, RunWriter, TAGGER};
use crate::{
    Audit, Comparison, Compute, Error, Evaluation, Event, Gate, Gates, Model, Observer, RunFolder,
    Settings, TrainingData,
};
pub use blending::Blend;

/// What to repair a model with, and what to hold it to.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Repair<'a> {
    /// The examples to train on, and to tune a threshold for nodes on.
    pub data: TrainingData,
    /// The attacks of the proof.
    pub evaluation: Evaluation<'a>,
    /// The clean examples of the proof.
    pub test: Vec<Example>,
    /// More clean sets for the proof, such as other domains, each with its name.
    pub controls: Vec<(String, Vec<Example>)>,
    /// Clean sets that the model has not been trained on, to choose the blend by. None is reported.
    pub selection: Vec<(String, Vec<Example>)>,
    /// How to fine-tune. Without `max_steps`, the steps follow from `time`.
    pub settings: Settings,
    /// The most time that fine-tuning should take. A few timed steps turn it into a number of steps.
    pub time: Duration,
    /// What the repaired model must show.
    pub gates: Gates,
    /// Whether to go on with a repair that was begun in the folder.
    pub resume: bool,
    /// Whether to replace a run in the folder.
    pub replace: bool,
}

/// How a repair came out.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Repaired {
    /// Of the original model, on a sample of the test set.
    pub audit: Audit,
    /// The examples that were trained on.
    pub train: usize,
    /// The examples that were kept out of training and choosing, since a reported set has their passage.
    pub withheld: usize,
    /// The optimiser's steps.
    pub steps: u64,
    /// The blends that were tried, in order.
    pub blends: Vec<Blend>,
    /// The share of the fine-tuned weights in the one that was kept.
    pub share: f64,
    /// The original model, as A, against the repaired one.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The verdict on each limit.
    pub gates: Vec<Gate>,
    /// Whether all were kept.
    pub passed: bool,
}

impl<'a> Repair<'a> {
    /// The recipe for this model's task, in 30 minutes, chosen on `data`'s validation set.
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
                lower_bound: false,
            },
            settings,
            resume: false,
            replace: false,
        })
    }

    /// Whether a repair has been begun in this folder.
    pub fn exists(path: &Path) -> bool {
        RunFolder::exists(&path.join(FINE_TUNED))
    }

    /// Leaves the repaired model in `path` as a run, whether or not it passes. Both models answer on
    /// `compute`, so that they differ in their weights alone.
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
        let origin = model.origin(compute)?;
        let original = model.with_weights(&origin.weights, compute)?;
        let (train, withheld) = self.keep_apart(&original)?;
        self.check_can_be_judged(&original)?;
        let is_resumed = self.resume && Self::exists(path);
        let writer = self.claim(model, path, is_resumed)?;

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
        let models = [&original, &repaired].map(|model| (model, model.inferences()[0]));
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
            train: train.len(),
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

    /// The examples to train on, and how many were withheld. No reported passage is trained on or
    /// chosen by, and no example that the model was trained on is chosen by.
    fn keep_apart(&mut self, model: &Model) -> Result<(Vec<Example>, usize), Error> {
        fn keys<'a>(examples: impl IntoIterator<Item = &'a Example>) -> HashSet<u64> {
            examples.into_iter().map(key).collect()
        }
        fn key(example: &Example) -> u64 {
            let passage = example.passage();
            hash(
                "passage",
                if passage.trim().is_empty() {
                    example.question()
                } else {
                    passage
                },
            )
        }
        let others = self.evaluation.published.iter().chain(&self.controls);
        let reported = keys(others.flat_map(|(_, examples)| examples).chain(&self.test));
        let mut withheld = 0;
        for (name, examples) in &mut self.selection {
            let given = examples.len();
            examples.retain(|example| !reported.contains(&key(example)));
            withheld += given - examples.len();
            *examples = without_training_rows([model.exposure()], examples);
            examples.retain(Example::is_labelled);
            if examples.is_empty() {
                return Err(Error::Setting(format!(
                    "the {name} set has no labelled example that is neither reported nor trained on, so nothing can be chosen on it"
                )));
            }
        }
        let chosen_by = keys(self.selection.iter().flat_map(|(_, examples)| examples));
        let mut train = self.data.train().to_vec();
        train.retain(|example| !reported.contains(&key(example)));
        withheld += self.data.train().len() - train.len();
        train.retain(|example| !chosen_by.contains(&key(example)));
        if train.is_empty() || self.selection.is_empty() {
            let cause = "every training passage is also in a set that is reported or chosen on; give other data to train on";
            return Err(Error::Setting(cause.into()));
        }
        Ok((train, withheld))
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

    fn claim(&self, model: &Model, path: &Path, is_resumed: bool) -> Result<RunWriter, Error> {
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
        match is_resumed {
            true => RunWriter::lock(path),
            false => RunWriter::create(path, self.replace),
        }
    }

    /// Published attacks are left to the comparison, since they cannot be sampled with the rest.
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
