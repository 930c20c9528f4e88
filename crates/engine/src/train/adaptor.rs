//! Fitting the c-adaptor to the cached outputs of frozen branches.
//!
//! The branches run without dropout, unlike in the authors' code. A constant `c` is the best on `valid`
//! of 0.2, 0.4, 0.6, 0.8 and 1.

use burn::prelude::*;
use cvcqa_cvc::{Adaptor, AdaptorForm};
use cvcqa_data::Task;
use cvcqa_models::{Parameter, Parameters};

use super::batches::ByLength;
use super::objective::mean_of_rows;
use super::trainer::{Objective, Optimiser, Pass, Replica, Trainer};
use crate::config::{Compute, Settings};
use crate::predict::{BranchOutputs, gather};
use crate::run::Spread;
use crate::task::RERANKED_SPANS;
use crate::{Error, seed};

/// The batch size that the CVC paper uses.
const BATCH_SIZE: usize = 24;

/// The cross-entropy of CVC-MV's scores. It is small enough to stay on the CPU.
pub(super) struct MvLoss {
    pub(super) form: AdaptorForm,
    /// The cached outputs of the robust branch, followed by those of the shortcut branches.
    pub(super) logits: Vec<BranchOutputs>,
    /// The gold slots, indexed by example and row.
    pub(super) gold: Vec<Vec<usize>>,
}

impl MvLoss {
    pub(super) fn fit(&self, settings: &Settings) -> Result<Adaptor, Error> {
        let seed = seed::derive(settings.seed, "adaptor", &[]);
        let adaptor = Adaptor::random(self.form, self.logits.len() - 1, seed, &Device::flex());
        let most_candidates = if settings.task == Task::Span {
            RERANKED_SPANS
        } else {
            usize::MAX
        };
        let chances = self.logits[0]
            .logits
            .iter()
            .map(|rows| 1.0 / rows[0].len().clamp(2, most_candidates) as f64);
        let chance = chances.sum::<f64>() / self.gold.len() as f64;
        let adaptor = adaptor.starting_at(settings.adaptor_start.unwrap_or(chance) as f32);
        if !self.form.is_learned() {
            return Ok(adaptor);
        }
        let mut batches = ByLength::new(vec![0; self.gold.len()], BATCH_SIZE, seed);
        let optimiser = Optimiser {
            learning_rate: settings
                .adaptor_learning_rate
                .unwrap_or(settings.learning_rate),
            pass_budget: BATCH_SIZE,
            ..Optimiser::new(
                settings,
                settings
                    .adaptor_epochs
                    .saturating_mul(batches.steps_per_epoch()),
            )
        };

        let mut trainer = Trainer::new(
            Replica::new(weights_of(&adaptor)),
            0,
            optimiser,
            &Compute::cpu(),
        );
        trainer
            .run(self, &mut batches, |_, _, _| Ok(()))
            .map_err(|error| match error {
                Error::Diverged(_) => Error::AdaptorDiverged,
                other => other,
            })?;

        self.adaptor(&trainer.state().parameters)
    }

    /// Returns the spread of each shortcut's `c`.
    pub(super) fn spreads(&self, adaptor: &Adaptor) -> Result<Vec<Spread>, Error> {
        let c = adaptor.c(&gather(&self.logits, &Vec::from_iter(0..self.gold.len())))?;
        Ok(c.into_iter().map(spread).collect())
    }

    fn adaptor(&self, weights: &Parameters) -> Result<Adaptor, Error> {
        let find = |name: &str| Some(weights.get(name)?.values.clone());
        Ok(Adaptor::from_weights(
            self.form,
            self.logits.len() - 1,
            find,
        )?)
    }
}

impl Objective for MvLoss {
    type Example = usize;

    fn size(&self, _: &usize) -> usize {
        1
    }

    fn losses(
        &self,
        weights: &Parameters,
        Pass { examples, .. }: Pass<usize>,
    ) -> Result<Tensor<1>, Error> {
        let logits = gather(&self.logits, examples);
        let gold: Vec<_> = examples
            .iter()
            .flat_map(|&example| self.gold[example].clone())
            .collect();
        let by_row = logits
            .slots
            .cross_entropy(logits.mv(&self.adaptor(weights)?.c(&logits)?), &gold);
        let counts = examples.iter().map(|&example| self.gold[example].len());
        Ok(mean_of_rows(by_row, &counts.collect::<Vec<_>>()))
    }
}

pub(super) fn weights_of(adaptor: &Adaptor) -> Parameters {
    adaptor
        .weights()
        .map(|(name, weight)| (name, Parameter::new(weight)))
        .collect()
}

fn spread(values: Tensor<2>) -> Spread {
    let mut values: Vec<f32> = values.into_data().iter().collect();
    values.sort_by(f32::total_cmp);
    Spread {
        min: values[0],
        median: values[values.len() / 2],
        max: values[values.len() - 1],
    }
}

#[cfg(test)]
mod tests {
    use cvcqa_cvc::AdaptorInput;
    use cvcqa_models::{Backbone, BertConfig};

    use super::*;

    #[test]
    fn c_falls_where_the_shortcut_is_right_and_rises_where_it_is_wrong() {
        let folder = tempfile::tempdir().unwrap();
        let backbone =
            Backbone::write_random(folder.path(), BertConfig::new(1, 4, 1), &["a"], 0).unwrap();
        let mut settings = Settings::new(&backbone, Task::Choice);
        settings.adaptor_learning_rate = Some(0.05);
        let c = |settings: &Settings, branches: [Vec<f32>; 2], gold, count| {
            let scores = |row| BranchOutputs {
                logits: vec![vec![row]; count],
                features: Vec::new(),
            };
            let loss = MvLoss {
                form: AdaptorInput::Sorted.into(),
                logits: branches.map(scores).into(),
                gold: vec![vec![gold]; count],
            };
            loss.spreads(&loss.fit(settings).unwrap()).unwrap()[0]
        };
        let fitted = |gold| c(&settings, [vec![0.0, 0.0], vec![2.0, 0.0]], gold, 96);
        assert!(fitted(0).max < 0.1);
        assert!(fitted(1).min > 0.9);

        settings.adaptor_learning_rate = Some(1e-9);
        let unmoved = c(&settings, [vec![0.0; 5], vec![0.0; 5]], 0, 1);
        assert!((unmoved.median - 0.2).abs() < 0.05, "c starts at chance");
    }
}
