//! The flags that choose the examples and the attacks of `eval`, `audit` and `compare`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cvcqa::{AttackOptions, Data};
use cvcqa_attacks::Position;
use cvcqa_engine::{Merge, Model};

use super::SplitArgs;

#[derive(clap::Args)]
pub(crate) struct EvalArgs {
    /// A catalogue name, a file or a folder [default: the run's own data and limit]
    #[arg(long)]
    pub(crate) data: Option<String>,
    #[command(flatten)]
    pub(crate) selection: SplitArgs,
    /// all, none, or attacks with commas, which --help lists [default: the run's own, or all]
    #[arg(long, value_name = "LIST", long_help = super::attack_help("all, none, or attacks with commas [default: the run's own, or all]. addonesent and hans are published files, and these are generated"))]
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

impl EvalArgs {
    /// Opens the data that was named, or else a run's own.
    pub(crate) fn data(&self, model: &Model) -> Result<Data> {
        match &self.data {
            Some(name) => self.selection.open(name),
            None => Ok(self
                .selection
                .apply(Data::of_run(model, &self.selection.reading.settings()?)?)),
        }
    }

    /// Opens the data that was named. `user` is the flag or command that has no run to take it from.
    pub(crate) fn named_data(&self, user: &str) -> Result<Data> {
        let name = self.data.as_ref();
        self.selection
            .open(name.with_context(|| format!("{user} needs --data"))?)
    }

    pub(crate) fn attacks(&self) -> AttackOptions {
        let mut attacks = AttackOptions::default();
        attacks.names.clone_from(&self.attacks);
        attacks.seed = self.attack_seed;
        attacks.position = self.position;
        attacks.wordnet.clone_from(&self.wordnet);
        if self.merge_labels == "sum" {
            attacks.merge = Merge::Sum;
        }
        attacks
    }
}
