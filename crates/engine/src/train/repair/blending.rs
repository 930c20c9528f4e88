//! Weight averaging: the fine-tuned weights are mixed with the original ones, which gives back most
//! of the clean score for a part of the gain (Wortsman et al. 2022).

use std::collections::BTreeMap;

use cvcqa_data::{Example, Task};
use cvcqa_models::Parameters;
use serde::{Deserialize, Serialize};

use super::Repair;
use super::probe;
use crate::predict::{Model, PredictOptions};
use crate::run::{EXPOSURE, LOG, MANIFEST, Manifest, PLOT, RunWriter, SUMMARY, Summary, WEIGHTS};
use crate::task::{mean_score, tune_threshold};
use crate::{Error, Event, Observer, Stage};

/// The number of blend shares that can be tried: each is a multiple of one tenth.
const SHARES: u32 = 10;
/// The fraction of the gate's limit that a blend may lose on the selection sets. The rest is a margin,
/// since the reported sets are a different sample.
const ALLOWANCE: f64 = 2.0 / 3.0;

/// One blend of the fine-tuned and the original weights, with its results on the selection sets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Blend {
    /// The share of the fine-tuned weights.
    pub share: f64,
    /// The points lost on each set, up to the first set whose loss exceeds the allowance.
    pub losses: BTreeMap<String, f64>,
    /// Whether the loss on every set is within the allowance.
    pub fits: bool,
}

impl Repair<'_> {
    /// Finds the largest share that fits, or else takes the smallest, and writes it as a run.
    pub(super) fn blend(
        &self,
        (original, start): (&Model, &Parameters),
        tuned: &Model,
        writer: &RunWriter,
        observer: &mut dyn Observer,
    ) -> Result<(Vec<Blend>, f64), Error> {
        let (run, compute) = (
            tuned.run().expect("it was opened from its folder"),
            tuned.compute(),
        );
        let (_, end) = run.read_weights(compute.first())?;
        let mut sets = self.selection.clone();
        sets.push(probe(&sets[0].1));
        sets.retain(|(_, examples)| !examples.is_empty());
        let before = sets.iter().map(|set| score(original, set, observer));
        let before = before.collect::<Result<Vec<_>, _>>()?;
        let allowed = self
            .gates
            .max_clean_drop
            .map_or(f64::INFINITY, |limit| ALLOWANCE * limit);

        // Losses grow with the share, so a binary search finds it. It starts at 1, which often fits.
        let (mut blends, mut kept) = (Vec::new(), None);
        let (mut low, mut high, mut tenths) = (1, SHARES, SHARES);
        while low <= high {
            let share = f64::from(tenths) / f64::from(SHARES);
            let weights = mixed(start, &end, share as f32);
            let model = tuned.with_weights(&weights, &compute)?;
            let (model, threshold) = self.with_tuned_threshold(model, observer)?;
            let mut blend = Blend {
                share,
                losses: BTreeMap::new(),
                fits: true,
            };
            for (set, before) in sets.iter().zip(&before) {
                let loss = before - score(&model, set, observer)?;
                blend.losses.insert(set.0.clone(), loss);
                if loss > allowed {
                    blend.fits = false;
                    break;
                }
            }
            observer.notify(Event::Blended {
                share,
                losses: &blend.losses,
                fits: blend.fits,
            });
            if blend.fits || tenths == 1 {
                kept = Some((share, weights, threshold));
            }
            (low, high) = if blend.fits {
                (tenths + 1, high)
            } else {
                (low, tenths - 1)
            };
            tenths = (low + high).div_ceil(2);
            blends.push(blend);
        }
        let (share, weights, threshold) =
            kept.expect("the search ends at a share that fits, or at the least");

        // A folder that is written again must not pass for a run in between.
        writer.remove(MANIFEST)?;
        writer.remove_repair_results()?;
        writer.copy_text_tools(run.path())?;
        for name in [EXPOSURE, LOG, PLOT]
            .into_iter()
            .filter(|name| run.path().join(name).exists())
        {
            writer.copy(name, &run.path().join(name))?;
        }
        writer.write_tensors(WEIGHTS, &weights)?;
        writer.write_json(
            SUMMARY,
            &run.summary().map(|own| Summary {
                threshold,
                ..own.clone()
            }),
        )?;
        // With the checksums of the data as it was given, its held-out parts can be found again.
        let [train, valid] = self.data.checksums();
        writer.write_json(
            MANIFEST,
            &Manifest {
                train,
                valid,
                ..run.manifest.clone()
            },
        )?;
        Ok((blends, share))
    }

    /// Tunes a node-selection model's threshold on the first selection set. Other models are unchanged.
    pub(super) fn with_tuned_threshold(
        &self,
        model: Model,
        observer: &mut dyn Observer,
    ) -> Result<(Model, Option<f32>), Error> {
        if model.task() != Task::Select || model.settings().counts_tags() {
            return Ok((model, None));
        }
        let (name, examples) = &self.selection[0];
        let predictions = model.predict_set(
            (name, examples),
            model.inferences()[0],
            Stage::Blending,
            observer,
        )?;
        let threshold = tune_threshold(examples, &predictions).map(|(threshold, _)| threshold);
        let answering = PredictOptions {
            threshold,
            keep: Some(usize::MAX),
            ..PredictOptions::default()
        };
        Ok((model.answering(answering)?, threshold))
    }
}

/// Returns the model's mean score on a set, as a percentage.
fn score(
    model: &Model,
    (name, examples): &(String, Vec<Example>),
    observer: &mut dyn Observer,
) -> Result<f64, Error> {
    let predictions = model.predict_set(
        (name, examples),
        model.inferences()[0],
        Stage::Blending,
        observer,
    )?;
    Ok(mean_score(examples, &predictions))
}

/// Interpolates two sets of weights. Their names and shapes match, as one was trained from the other.
fn mixed(start: &Parameters, end: &Parameters, share: f32) -> Parameters {
    let pairs = start.iter().zip(end.iter());
    let mix = pairs.map(|((name, start), (_, end))| {
        let values = start.values.clone() * (1.0 - share) + end.values.clone() * share;
        (name.to_owned(), start.with_values(values))
    });
    mix.collect()
}
