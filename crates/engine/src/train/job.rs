//! What happens around the training loop: logging, validation, checkpoints and the adaptor.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cvcqa_cvc::{Adaptor, AdaptorKind, Loss};
use cvcqa_data::Task;
use cvcqa_models::Parameters;
use serde_json::json;

use super::adaptor::{MvLoss, weights_of};
use super::auxiliary::AuxiliaryOutputs;
use super::batches::{BatchSource, ByLength};
use super::branch_losses::BranchLosses;
use super::checkpoint::Progress;
use super::data::EncodedData;
use super::distillation::Distillation;
use super::losses::loss_of;
use super::objective::TrainingObjective;
use super::trainer::{Optimiser, Outcome, Replica, Trainer};
use super::variants::Variants;
use crate::config::{Compute, Method, View};
use crate::predict::{BranchOutputs, Decoder, Forward, Network, requests};
use crate::run::{ADAPTOR, Manifest, RunWriter, START, SUMMARY, Spread, Summary, WEIGHTS, tensors};
use crate::task::{
    Cutoff, Decoding, Encoded, Merge, Preprocessor, mean_score, scorer_for, tune_threshold,
};
use crate::{Error, Event, Observer, Stage, seed};

pub(crate) const SAVE_INTERVAL: Duration = Duration::from_secs(300);
/// The share of a time budget that is spent on finding how long a step takes.
const TIMED_SHARE: f64 = 1.0 / 60.0;
/// The paper's choices for a constant `c`.
const CONSTANTS: [f32; 5] = [0.2, 0.4, 0.6, 0.8, 1.0];

/// The parts of a run that do not change while it trains.
#[derive(Debug)]
pub(super) struct Job {
    pub(super) writer: RunWriter,
    pub(super) manifest: Manifest,
    pub(super) preprocessor: Preprocessor,
    pub(super) data: Arc<EncodedData>,
    pub(super) compute: Compute,
    pub(super) save_interval: Duration,
    pub(super) loss: Option<Arc<dyn Loss>>,
    auxiliary: AuxiliaryOutputs,
    /// For self-distillation, the network that training started from.
    pub(super) start: Option<Network>,
}

/// The result of scoring predictions on `valid`.
struct Validation {
    metric: &'static str,
    score: f64,
    /// For nodes, the threshold that gives that score.
    threshold: Option<f32>,
}

impl Job {
    pub(super) fn new(
        writer: RunWriter,
        manifest: Manifest,
        preprocessor: Preprocessor,
        data: Arc<EncodedData>,
        compute: &Compute,
    ) -> Self {
        Self {
            loss: loss_of(&manifest.settings),
            auxiliary: AuxiliaryOutputs::default(),
            start: None,
            compute: compute.clone(),
            save_interval: SAVE_INTERVAL,
            writer,
            manifest,
            preprocessor,
            data,
        }
    }

    pub(super) fn run(
        &mut self,
        mut progress: Progress,
        state: Replica,
        observer: &mut dyn Observer,
    ) -> Result<Summary, Error> {
        self.auxiliary = self.auxiliary_outputs(&state.parameters, progress.step, observer)?;
        self.start = self.starting_network()?;
        self.train_branches(&mut progress, state, observer)?;
        let (c, mv_threshold) = match self.manifest.settings.method {
            Method::Cvc => self.fit_adaptor(observer)?,
            _ => (Vec::new(), None),
        };
        let summary = Summary {
            steps: progress.step,
            chosen_step: progress.chosen_step,
            valid_score: progress.valid_score,
            threshold: progress.threshold,
            c,
            mv_threshold,
        };
        self.writer.write_json(SUMMARY, &summary)?;
        self.writer.remove_state()?;
        Ok(summary)
    }

    pub(super) fn starting_network(&self) -> Result<Option<Network>, Error> {
        let Manifest {
            settings, encoder, ..
        } = &self.manifest;
        if settings.self_distillation == 0.0 {
            return Ok(None);
        }
        let (weights, _) = tensors::read(&self.writer.path().join(START), self.compute.first())?;
        Ok(Some(Network::new(
            settings,
            encoder,
            &weights,
            &self.compute,
        )?))
    }

    pub(super) fn objective(&self) -> TrainingObjective<'_> {
        let settings = &self.manifest.settings;
        let distillation = self.start.as_ref().map(|network| Distillation {
            start: Forward {
                network,
                tokenizer: &self.preprocessor.tokenizer,
                compute: &self.compute,
                with_features: false,
            },
            view: settings.mute,
            weight: settings.self_distillation as f32,
        });
        TrainingObjective {
            settings,
            variants: Variants::new(&self.data, &self.preprocessor, settings),
            distillation,
            config: &self.manifest.encoder,
            tokenizer: &self.preprocessor.tokenizer,
            examples: &self.data.train,
            compute: &self.compute,
            loss: self
                .loss
                .as_deref()
                .expect("a run without a loss is refused before it trains"),
            auxiliary: &self.auxiliary,
            shortcut_steps: self.shortcut_steps(),
            branch_losses: BranchLosses::default(),
        }
    }

    pub(super) fn plan(&self) -> (ByLength, Optimiser) {
        let settings = &self.manifest.settings;
        let lengths = self
            .data
            .train
            .iter()
            .map(|example| example.tokens(View::FULL) / example.sequences());
        let batches = ByLength::new(lengths.collect(), settings.batch_size, settings.seed);
        let first_phase = self.shortcut_steps();
        let steps = first_phase.saturating_add(settings.steps(batches.steps_per_epoch()));
        let optimiser = Optimiser {
            first_phase,
            ..Optimiser::new(settings, steps)
        };
        (batches, optimiser)
    }

    fn shortcut_steps(&self) -> u64 {
        let settings = &self.manifest.settings;
        let steps_per_epoch = self.data.train.len().div_ceil(settings.batch_size) as u64;
        settings.shortcut_epochs.saturating_mul(steps_per_epoch)
    }

    /// Names a branch in the metrics log. The robust branch is number 0.
    fn branch_name(&self, branch: usize) -> String {
        match branch.checked_sub(1) {
            Some(shortcut) => format!(
                "without {}",
                self.manifest.settings.shortcut_views()[shortcut]
            ),
            None => "robust".into(),
        }
    }

    /// Estimates the steps that fit in `time`, on a copy of the weights. The first allocates, so is not
    /// timed.
    pub(super) fn steps_within(&self, time: Duration, state: &Replica) -> Result<u64, Error> {
        let (objective, (mut batches, optimiser)) = (self.objective(), self.plan());
        let mut trainer = Trainer::new(state.clone(), 0, optimiser, &self.compute);
        let (steps, mut seconds, mut tokens) = (optimiser.steps, 0.0, 0);
        for step in 0..steps {
            let batch = batches.batch(step)?;
            let outcome = trainer.take_step(&objective, batch)?;
            if step > 0 || steps == 1 {
                seconds += outcome.time.as_secs_f64();
                tokens += objective.tokens(batch);
                let is_enough = seconds >= TIMED_SHARE * time.as_secs_f64() || step >= steps / 20;
                if is_enough {
                    break;
                }
            }
        }
        let epoch_tokens = objective.tokens(&Vec::from_iter(0..self.data.train.len()));
        let step_seconds =
            seconds / tokens as f64 * epoch_tokens as f64 / batches.steps_per_epoch() as f64;
        Ok(((time.as_secs_f64() / step_seconds) as u64).clamp(1, steps))
    }

    pub(super) fn batches_as_json(&self) -> serde_json::Value {
        let (objective, (mut batches, optimiser)) = (self.objective(), self.plan());
        let example = |&example: &usize| {
            let views = self.manifest.settings.views(true).into_iter();
            let views: Vec<Vec<_>> = views
                .map(|view| {
                    objective
                        .sequences(&self.data.train[example], view)
                        .collect()
                })
                .collect();
            json!({"example": example, "answer": self.data.train[example].targets()[0].gold, "views": views})
        };
        let batch = |step| {
            let passes = optimiser
                .passes(&objective, batches.batch(step).unwrap_or_default())
                .into_iter();
            json!({"passes": passes.map(|pass| pass.iter().map(example).collect()).collect::<Vec<Vec<_>>>()})
        };
        (0..optimiser.steps).map(batch).collect()
    }

    fn train_branches(
        &self,
        progress: &mut Progress,
        state: Replica,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let (objective, (mut batches, optimiser)) = (self.objective(), self.plan());
        let (steps, steps_per_epoch) = (optimiser.steps, batches.steps_per_epoch());
        let mut trainer = Trainer::new(state, progress.step, optimiser, &self.compute);
        let mut last_save = Instant::now();

        progress.announce(steps, observer);
        self.compute.announce(observer);
        trainer.run(&objective, &mut batches, |trainer, batch, outcome| {
            let (step, Outcome { loss, time, .. }) = (trainer.step, outcome);
            progress.step = step;
            let mut line = outcome.as_json(step);
            for (branch, loss) in objective.branch_losses.take() {
                line["branch_losses"][self.branch_name(branch)] = loss.into();
            }
            progress.record(line);
            observer.notify(Event::Stepped {
                step,
                loss,
                tokens: objective.tokens(batch),
                time,
            });

            let ends_epoch = step.is_multiple_of(steps_per_epoch) || step == steps;
            if ends_epoch && step > optimiser.first_phase {
                self.choose(progress, &trainer.state().parameters, observer)?;
            }
            let stopping = observer.wants_to_stop();
            if ends_epoch || stopping || last_save.elapsed() >= self.save_interval {
                progress.save(trainer.state(), &self.writer)?;
                last_save = Instant::now();
            }
            if stopping {
                Err(Error::Stopped(step))
            } else {
                Ok(())
            }
        })
    }

    /// Keeps these weights unless earlier ones did better on `valid`.
    fn choose(
        &self,
        progress: &mut Progress,
        weights: &Parameters,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let step = progress.step;
        if !self.data.valid.is_empty() {
            let valid = &self.data.valid;
            let scores = self.score_branches(weights, valid, true, Stage::Validation, observer)?;
            let Validation {
                metric,
                score,
                threshold,
            } = self.validate(&scores[..1], None)?;
            let best = Some(score) >= progress.valid_score;
            let mut line = json!({"step": step, format!("valid_{metric}"): score});
            for (branch, own) in scores.chunks(1).enumerate().skip(1) {
                let score = self.validate(own, None)?.score;
                line["shortcut_scores"][self.branch_name(branch)] = score.into();
            }
            progress.record(line);
            observer.notify(Event::Validated {
                step,
                metric,
                score,
                best,
            });
            if !best {
                return Ok(());
            }
            (progress.valid_score, progress.threshold) = (Some(score), threshold);
        }
        progress.chosen_step = step;
        self.writer.write_tensors(WEIGHTS, weights)
    }

    /// Scores the outputs on `valid`: by CVC-MV if there is an adaptor, otherwise by the robust branch.
    fn validate(
        &self,
        scores: &[BranchOutputs],
        adaptor: Option<&Adaptor>,
    ) -> Result<Validation, Error> {
        let (settings, examples) = (&self.manifest.settings, &self.data.valid_examples);
        let decoder = Decoder {
            adaptor,
            decoding: Decoding::new(settings, self.manifest.abstains),
            cutoff: Cutoff::of_run(None),
        };
        let predictions = decoder.predict(&self.data.valid, scores)?;
        let scorer = scorer_for(examples, Merge::default());
        let tuned = tune_threshold(examples, &predictions).filter(|_| !settings.counts_tags());
        Ok(Validation {
            metric: scorer.metric(),
            score: tuned.map_or_else(|| mean_score(examples, &predictions), |(_, f1)| f1),
            threshold: tuned.map(|(threshold, _)| threshold),
        })
    }

    /// Fits and saves the c-adaptor. Returns the spread of each `c`, and for nodes CVC-MV's threshold.
    pub(super) fn fit_adaptor(
        &self,
        observer: &mut dyn Observer,
    ) -> Result<(Vec<Spread>, Option<f32>), Error> {
        let settings = &self.manifest.settings;
        let mut examples: Vec<_> = self.data.train.iter().collect();
        seed::shuffle(
            &mut examples,
            seed::derive(settings.seed, "adaptor examples", &[]),
        );
        let examples: Vec<_> = examples
            .into_iter()
            .take(settings.adaptor_examples)
            .cloned()
            .collect();

        let (chosen, _) = tensors::read(&self.writer.path().join(WEIGHTS), self.compute.first())?;
        let loss = MvLoss {
            form: self.manifest.adaptor(),
            logits: self.score(&chosen, &examples, Stage::Adaptor, observer)?,
            gold: examples
                .iter()
                .map(|example| example.targets().iter().map(|target| target.gold).collect())
                .collect(),
        };
        let (mut adaptor, mut threshold) = (loss.fit(settings)?, None);
        let is_constant = settings.adaptor == AdaptorKind::Constant;
        if (is_constant || settings.task == Task::Select) && !self.data.valid.is_empty() {
            let scores = self.score(&chosen, &self.data.valid, Stage::Adaptor, observer)?;
            let candidates = if is_constant {
                CONSTANTS.map(|c| adaptor.clone().starting_at(c)).into()
            } else {
                vec![adaptor.clone()]
            };
            let mut best = f64::NEG_INFINITY;
            for candidate in candidates {
                let validation = self.validate(&scores, Some(&candidate))?;
                if validation.score > best {
                    (best, threshold, adaptor) =
                        (validation.score, validation.threshold, candidate);
                }
            }
        }
        self.writer.write_tensors(ADAPTOR, &weights_of(&adaptor))?;
        Ok((loss.spreads(&adaptor)?, threshold))
    }

    /// Runs the robust branch on the examples, and the shortcut branches too when fitting the adaptor.
    pub(super) fn score(
        &self,
        weights: &Parameters,
        examples: &[Encoded],
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<BranchOutputs>, Error> {
        self.score_branches(weights, examples, stage == Stage::Adaptor, stage, observer)
    }

    fn score_branches(
        &self,
        weights: &Parameters,
        examples: &[Encoded],
        with_shortcuts: bool,
        stage: Stage,
        observer: &mut dyn Observer,
    ) -> Result<Vec<BranchOutputs>, Error> {
        let Manifest {
            settings, encoder, ..
        } = &self.manifest;
        let network = Network::new(settings, encoder, weights, &self.compute)?;
        let forward = Forward {
            network: &network,
            tokenizer: &self.preprocessor.tokenizer,
            compute: &self.compute,
            with_features: stage == Stage::Adaptor && settings.adaptor == AdaptorKind::Features,
        };
        forward.score(
            &requests(settings, examples, with_shortcuts),
            stage,
            observer,
        )
    }
}
