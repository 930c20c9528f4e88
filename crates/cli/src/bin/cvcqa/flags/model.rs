//! The flags that say which model answers, and how.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cvcqa::internal::latest_run;
use cvcqa_engine::{Compute, Inference, Model, PredictOptions};

use super::finite;

#[derive(clap::Args)]
pub(crate) struct ModelArgs {
    /// A run folder, a fine-tuned model's hub name or folder, or for nodes hgnn, bm25 or first-k [default: the latest run]
    #[arg(long)]
    pub(crate) model: Option<PathBuf>,
    /// The names of a hub model's labels in its own order, if it calls them LABEL_0 and so on
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        help_heading = "Pairs"
    )]
    labels: Option<Vec<String>>,
    /// The tokens of a sequence [default: the run's own, or 384]
    #[arg(long, value_name = "N")]
    max_length: Option<usize>,
    /// The tokens that neighbouring windows share [default: the run's own, or a third of that]
    #[arg(long, value_name = "N", help_heading = "Spans")]
    overlap: Option<usize>,
    /// The longest answer [default: the run's own, or 30]
    #[arg(long, value_name = "N", help_heading = "Spans")]
    max_answer_tokens: Option<usize>,
    /// Whether "no answer" may be the answer [default: if the run was trained so, or the model's name says SQuAD 2]
    #[arg(long, value_parser = parse_switch(), num_args = 0..=1, default_missing_value = "on", help_heading = "Spans")]
    no_answer: Option<bool>,
    /// The score that a node must exceed [default: that of the run or of hgnn, or 0]
    #[arg(long, value_name = "SCORE", value_parser = finite, allow_negative_numbers = true, help_heading = "Nodes")]
    threshold: Option<f64>,
    /// The most nodes in an answer [default: any number for a run or hgnn, or 2]
    #[arg(long, value_name = "K", help_heading = "Nodes")]
    keep: Option<NonZeroUsize>,
}

impl ModelArgs {
    /// Opens the model that was named, or else the latest run.
    pub(crate) fn open(&self, compute: &Compute) -> Result<Model> {
        let name = self.model.clone().or_else(latest_run);
        let name = name
            .context("nothing has been trained from this folder: run `train`, or give --model")?;
        Ok(cvcqa::open_with(&name)
            .compute(compute)
            .maybe_labels(self.labels.as_deref())
            .run()?)
    }

    /// Fails if a flag was given that a server could not be made to obey.
    pub(crate) fn check_fits_endpoint(&self) -> Result<()> {
        let lengths = [self.max_length, self.overlap, self.max_answer_tokens];
        ensure!(
            self.labels.is_none() && lengths == [None; 3],
            "--labels, --max-length, --overlap and --max-answer-tokens are for local models; --param sets an endpoint's own fields"
        );
        Ok(())
    }

    pub(crate) fn options(&self) -> PredictOptions {
        let mut options = PredictOptions::default();
        options.max_length = self.max_length;
        options.overlap = self.overlap;
        options.max_answer_tokens = self.max_answer_tokens;
        options.abstains = self.no_answer;
        options.threshold = self.threshold.map(|threshold| threshold as f32);
        options.keep = self.keep.map(usize::from);
        options
    }
}

pub(crate) fn parse_switch() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["on", "off"]).map(|switch| switch == "on")
}

pub(crate) fn inference(
    names: &[&'static str],
) -> impl TypedValueParser<Value = Inference> + use<> {
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value(name.into()))
}
