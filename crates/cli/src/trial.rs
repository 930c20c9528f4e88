//! The examples and attacks that `eval`, `audit` and `compare` try a model on.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cvcqa_attacks::Position;
use cvcqa_data::Split;
use cvcqa_engine::{Evaluation, Merge, Model, RunFolder};

use crate::flags::Selection;
use crate::source::{Part, Source};
use crate::{attacks, models, note};

#[derive(clap::Args)]
#[group(id = "trial")]
pub(crate) struct Flags {
    /// A catalogue name, a file or a folder [default: the run's own data and limit]
    #[arg(long)]
    pub(crate) data: Option<String>,
    #[command(flatten)]
    pub(crate) selection: Selection,
    /// all, none, or some of adv1,adv2,adv3,adv4, of addsent,addonesent,addverb, of echo,lookalike, or hans [default: the run's own, or all]
    #[arg(long, value_name = "LIST")]
    pub(crate) attacks: Option<String>,
    /// The attacks' seed [default: the run's own]
    #[arg(long, value_name = "N")]
    attack_seed: Option<u64>,
    /// Where an added sentence or node goes: start, end or random [default: end; for nodes, random]
    #[arg(long)]
    position: Option<Position>,
    /// WordNet's folder, for generated sentences [default: found or downloaded]
    #[arg(long, value_name = "FOLDER", help_heading = "Spans")]
    wordnet: Option<PathBuf>,
    /// For a set with two labels, such as HANS: take the likeliest of three and then merge, or sum first
    #[arg(long, value_parser = ["argmax", "sum"], default_value = "argmax", help_heading = "Pairs")]
    merge_labels: String,
}

impl Flags {
    /// The examples that were named, or else a run's own test set.
    pub(crate) fn examples(&self, model: &Model) -> Result<(Source, Part)> {
        let (settings, mut selection) = (model.settings(), self.selection.clone());
        models::read_for(model, &mut selection.reading);
        let split = selection.split;
        let (source, part) = match &self.data {
            Some(data) => Source::select(data, selection)?,
            None => {
                ensure!(
                    !["", "-"].contains(&&*settings.data),
                    "the model does not name its data: give --data"
                );
                let limit = selection.limit.map(NonZeroUsize::get).or(settings.limit);
                let source = Source::open(
                    &settings.data,
                    selection.reading.or_that_of(settings)?,
                    limit,
                )?;
                let part = match split {
                    Some(split) => source.named(Some(split))?,
                    None => source.part(Split::Test)?,
                };
                (source, part)
            }
        };
        self.check_unseen(model, &source, &part)?;
        Ok((source, part))
    }

    /// Keeps examples that a run was trained on from passing for unseen ones.
    pub(crate) fn check_unseen(&self, model: &Model, source: &Source, part: &Part) -> Result<()> {
        let is_own =
            |run: &&RunFolder| source.dataset.spec() == run.settings().data && part.name != "dev";
        let Some(run) = model.run().filter(is_own) else {
            return Ok(());
        };
        let role = self
            .selection
            .split
            .map_or(Split::Test, |named| named.split);
        if ["all", "train"].contains(&part.name) {
            note(
                "warning: the run was trained on this data; --split test scores the part that it has not seen",
            );
        } else if source.holds_out(role) {
            ensure!(
                run.was_trained_on(&source.training_data_again(run.settings().limit)?),
                "{} has changed since training, so its held-out {role} examples cannot be found again; give other --data",
                source.dataset.name()
            );
        }
        Ok(())
    }

    /// The attacks that were named, or else a run's own.
    pub(crate) fn plan<'a>(
        &self,
        model: &Model,
        source: &Source,
        part: &Part,
    ) -> Result<Evaluation<'a>> {
        let settings = model.settings();
        let list = self.attacks.as_ref().unwrap_or(&settings.attacks);
        let attacker = attacks::attacker(
            self.attack_seed.unwrap_or(settings.attack_seed),
            self.position,
        );
        let mut evaluation = attacks::plan(list, attacker, self.wordnet.as_deref(), source, part)?;
        if self.merge_labels == "sum" {
            evaluation.merge = Merge::Sum;
        }
        Ok(evaluation)
    }
}
