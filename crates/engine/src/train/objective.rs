//! The objective of every method: the branches' logits under its loss.

use std::ops::Range;

use burn::prelude::*;
use cvcqa_cvc::{BranchLogits, Loss, LossInput, SlotStates, Slots};
use cvcqa_models::{BertConfig, Branch, Parameters, Reading, Sequence, TokenBatch, Tokenizer};
use rayon::prelude::*;

use super::auxiliary::AuxiliaryOutputs;
use super::branch_losses::BranchLosses;
use super::distillation::Distillation;
use super::trainer::{Objective, Pass};
use super::variants::{Variant, Variants};
use crate::config::{Compute, Settings, View};
use crate::predict::Network;
use crate::run::LOSS_WEIGHTS;
use crate::task::{Encoded, Target};
use crate::{Error, seed};

pub(super) struct TrainingObjective<'a> {
    pub(super) settings: &'a Settings,
    pub(super) config: &'a BertConfig,
    pub(super) tokenizer: &'a Tokenizer,
    /// The training examples, all of which have targets.
    pub(super) examples: &'a [Encoded],
    pub(super) variants: Variants<'a>,
    pub(super) distillation: Option<Distillation<'a>>,
    pub(super) compute: &'a Compute,
    pub(super) loss: &'a dyn Loss,
    pub(super) auxiliary: &'a AuxiliaryOutputs,
    /// The number of first steps in which only the shortcut branches run.
    pub(super) shortcut_steps: u64,
    pub(super) branch_losses: BranchLosses,
}

impl TrainingObjective<'_> {
    pub(super) fn sequences(
        &self,
        example: &Encoded,
        view: View,
    ) -> impl Iterator<Item = Sequence> {
        (0..example.sequences()).map(move |index| example.sequence(self.tokenizer, view, index))
    }

    /// Counts the tokens that a batch puts through the encoder, before any counterfactual change.
    pub(super) fn tokens(&self, batch: &[usize]) -> usize {
        let in_view = |view| {
            batch
                .iter()
                .map(move |&example| self.examples[example].tokens(view))
        };
        self.settings
            .views(true)
            .into_iter()
            .flat_map(in_view)
            .sum()
    }

    /// Runs the forward pass of the branch with this index on all the examples' sequences, end to end.
    fn read(
        &self,
        network: &Network,
        (index, view): (usize, View),
        examples: &[Variant],
        step: u64,
    ) -> Reading {
        let sequences: Vec<_> = examples
            .iter()
            .flat_map(|example| self.sequences(&example.encoded, view))
            .collect();
        let places = examples.iter().flat_map(|example| {
            (0..example.encoded.sequences() as u64)
                .map(move |sequence| [step, example.index as u64, index as u64, sequence])
        });
        let seeds: Vec<_> = places
            .map(|place| seed::derive(self.settings.seed, "dropout", &place))
            .collect();
        let branch = index
            .checked_sub(1)
            .map_or(Branch::Robust, Branch::Shortcut);
        let shared_seed = seed::derive(self.settings.seed, "shared dropout", &[step]);
        let batch = TokenBatch::new(&sequences).with_dropout(&seeds);
        network.read(branch, &batch.with_shared_dropout_seed(shared_seed))
    }

    /// Returns the index in `outputs` that fills each slot of each row, or one past the end for the logit 0.
    fn rows(&self, outputs: &Tensor<1>, view: View, examples: &[Variant]) -> Vec<Vec<usize>> {
        let [count] = outputs.dims();
        let examples = examples.iter().map(|example| &*example.encoded);
        // Reading the values makes a GPU wait, so it is done only when needed.
        let values: Vec<f32> = if examples.clone().any(|example| example.rows_need_outputs()) {
            outputs.to_data().iter().collect()
        } else {
            Vec::new()
        };
        let (mut rows, mut first) = (Vec::new(), 0);
        for example in examples {
            let own = example
                .rows(view, &|output| values[first + output])
                .into_iter();
            let place = |output: &Option<usize>| output.map_or(count, |output| first + output);
            rows.extend(own.map(|row| row.iter().map(place).collect()));
            first += (0..example.sequences())
                .map(|index| example.outputs(view, index))
                .sum::<usize>();
        }
        rows
    }

    /// Returns the mean summary vector of each of the examples' rows, `[rows, width]`.
    fn features(&self, reading: &Reading, examples: &[Variant], row_counts: &[usize]) -> Tensor<2> {
        let (mut of_rows, mut total) = (Vec::new(), 0);
        for (example, &rows) in examples.iter().zip(row_counts) {
            let example = &example.encoded;
            let own = example.summaries_of_rows(rows).into_iter();
            of_rows.extend(own.map(|own| total + own.start..total + own.end));
            total += (0..example.sequences())
                .map(|index| example.summaries(index))
                .sum::<usize>();
        }
        let shares = |own: &Range<usize>| {
            Vec::from_iter(
                (0..total).map(|summary| f32::from(own.contains(&summary)) / own.len() as f32),
            )
        };
        let shares = TensorData::new(
            Vec::from_iter(of_rows.iter().flat_map(shares)),
            [of_rows.len(), total],
        );
        Tensor::from_data(shares, &reading.scores.device()).matmul(reading.summaries())
    }

    fn variants(&self, examples: &[usize], step: u64) -> Vec<Variant<'_>> {
        let variants = &self.variants;
        examples
            .par_iter()
            .map(|&index| variants.at_step(step, index))
            .collect()
    }

    /// Fills in everything that a loss may need, except for the hidden states.
    fn complete(
        &self,
        input: &mut LossInput,
        parameters: &Parameters,
        pass: &Pass<usize>,
        examples: &[Variant],
    ) {
        let device = input.logits.robust.device();
        let tensor = |rows_of: &dyn Fn(&Variant) -> Vec<Vec<f32>>| {
            let rows = Vec::from_iter(examples.iter().flat_map(rows_of));
            let (counts, values) = (Vec::from_iter(rows.iter().map(Vec::len)), rows.concat());
            input.logits.slots.zero_masked(Slots::spread(
                Tensor::from_floats(&values[..], &device),
                &counts,
            ))
        };
        let AuxiliaryOutputs { bias, teacher } = self.auxiliary;
        input.bias = bias
            .as_ref()
            .map(|table| tensor(&|example| example.bias(&table[example.index])));
        input.teacher = teacher
            .as_ref()
            .map(|table| tensor(&|example| example.teacher(&table[example.index])));
        input.mean_gold_bias = bias.as_ref().map(|table| {
            let each = self
                .variants(pass.batch, pass.step)
                .into_iter()
                .map(|example| {
                    let rows = example.bias(&table[example.index]);
                    let golds = rows.iter().zip(example.encoded.targets());
                    golds.map(|(row, target)| row[target.gold]).sum::<f32>() / rows.len() as f32
                });
            each.sum::<f32>() / pass.batch.len() as f32
        });
        let own = parameters.iter().filter_map(|(name, weight)| {
            let name = name.strip_prefix(LOSS_WEIGHTS)?;
            Some((
                name.into(),
                weight
                    .values
                    .clone()
                    .reshape([weight.shape[0], weight.shape[1]]),
            ))
        });
        input.weights = own.collect();
        input.seed = seed::derive(
            self.settings.seed,
            "loss",
            &[pass.step, pass.examples[0] as u64],
        );
    }
}

impl Objective for TrainingObjective<'_> {
    type Example = usize;

    fn size(&self, &example: &usize) -> usize {
        self.examples[example].tokens(self.settings.mute)
    }

    fn losses(&self, parameters: &Parameters, pass: Pass<usize>) -> Result<Tensor<1>, Error> {
        let network = Network::new(self.settings, self.config, parameters, self.compute)?;
        let examples = &self.variants(pass.examples, pass.step);
        let targets = Vec::from_iter(examples.iter().map(|example| example.encoded.targets()));
        let row_counts: Vec<_> = targets.iter().map(Vec::len).collect();
        let targets = targets.concat();
        let with_states = self.loss.needs().states;
        let mut branches = Vec::new();
        let mut features = Vec::new();
        let mut slots = None;
        let mut states = None;
        let first_branch = usize::from(pass.step < self.shortcut_steps);
        let views = self.settings.views(true).into_iter().enumerate();
        for (index, view) in views.skip(first_branch) {
            let reading = self.read(&network, (index, view), examples, pass.step);
            let rows = self.rows(&reading.scores, view, examples);
            let device = reading.scores.device();
            slots.get_or_insert_with(|| live_slots(&rows, &targets, &device));
            if with_states {
                features.push(self.features(&reading, examples, &row_counts));
                states.get_or_insert_with(|| slot_states(&reading, &rows));
            }
            let outputs = Tensor::cat(vec![reading.scores, Tensor::zeros([1], &device)], 0);
            branches.push(Slots::fill(outputs, &rows));
        }

        let slots = slots.expect("there is a branch");
        let gold: Vec<_> = targets.iter().map(|target| target.gold).collect();
        if self.settings.has_shortcut_branches() {
            let own = branches
                .iter()
                .map(|it| slots.cross_entropy(it.clone(), &gold));
            let own = Vec::from_iter(own.map(|by_row| mean_of_rows(by_row, &row_counts)));
            for (branch, losses) in (first_branch..).zip(&own) {
                let first = pass.examples[0];
                self.branch_losses.record(branch, first, losses.clone());
            }
            if first_branch > 0 {
                return Ok(own
                    .into_iter()
                    .reduce(Tensor::add)
                    .expect("there is a branch"));
            }
        }

        let robust = branches.remove(0);
        let mut logits = BranchLogits::new(slots.clone(), robust.clone(), branches);
        logits.features = features;
        let mut input = LossInput::new(logits, gold);
        input.states = states;
        self.complete(&mut input, parameters, &pass, examples);
        let shortcuts = input.logits.shortcuts.iter().cloned();
        let shortcut_losses = shortcuts.map(|logits| slots.cross_entropy(logits, &input.gold));
        let mut by_row = shortcut_losses.fold(self.loss.per_row(&input), Tensor::add);
        if let Some(distillation) = &self.distillation {
            by_row = distillation.mix(by_row, (robust, &slots), examples, self.examples)?;
        }
        Ok(mean_of_rows(by_row, &row_counts))
    }
}

/// Returns each slot's hidden state. A node's "no" slot has no output, so it shares the state of "yes".
fn slot_states(reading: &Reading, rows: &[Vec<usize>]) -> SlotStates {
    let [outputs] = reading.scores.dims();
    let each = outputs / reading.states.dims()[0];
    let of_slots = rows.iter().map(|row| {
        let output = |&slot: &usize| {
            if slot == outputs {
                row[row.len() - 1]
            } else {
                slot
            }
        };
        row.iter().map(|slot| output(slot) / each).collect()
    });
    SlotStates::new(reading.states.clone(), of_slots.collect())
}

/// Averages losses from `[rows]` to `[examples]`, given how many rows each example has.
pub(super) fn mean_of_rows(losses: Tensor<1>, counts: &[usize]) -> Tensor<1> {
    let width = counts.iter().copied().max().unwrap_or(0);
    let shares = |&count: &usize| (0..width).map(move |row| f32::from(row < count) / count as f32);
    let shares: Vec<_> = counts.iter().flat_map(shares).collect();
    let shares = TensorData::new(shares, [counts.len(), width]);
    let shares = Tensor::from_data(shares, &losses.device());
    let weighted = Slots::spread(losses, counts) * shares;
    weighted.sum_dim(1).flatten(0, 1)
}

fn live_slots(rows: &[Vec<usize>], targets: &[Target], device: &Device) -> Slots {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let live = rows.iter().zip(targets).flat_map(|(row, target)| {
        (0..width).map(|slot| slot < row.len() && !target.ignored.contains(&slot))
    });
    let live = TensorData::new(live.collect::<Vec<_>>(), [rows.len(), width]);
    Slots::new(Tensor::from_data(live, device))
}
