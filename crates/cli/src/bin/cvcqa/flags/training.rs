//! The flags of `train` that are settings of the run.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cvcqa::ConfigOverrides;
use cvcqa_engine::{Bias, View};
use serde::Serialize;

use super::{Layout, finite};

/// The training flags. Each is a key of the configuration file too.
#[derive(clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) struct TrainingArgs {
    /// A TOML file of settings, named as these flags are; flags win over it
    #[arg(long, value_name = "FILE.toml")]
    #[serde(skip)]
    pub(crate) config: Option<PathBuf>,
    /// A catalogue name, a file or a folder [default: sample, which is generated]
    #[arg(long)]
    data: Option<String>,
    /// The data's format: jsonl, json, csv, tsv, parquet, xlsx, mctest, dream, race, squad, multirc, wikiqa or nli [default: detected]
    #[arg(long, help_heading = "Files")]
    format: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    layout: Layout,
    /// The data's task; select also takes the sentences of a span set [default: detected]
    #[arg(long, value_parser = ["choice", "span", "select", "pair"])]
    task: Option<String>,
    /// Take a seeded sample of this many examples from each split, test included (in a recipe, `limit` is for train and valid, and `sample` for test)
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// A hub name or a folder [default: sentence-transformers/all-MiniLM-L6-v2]
    #[arg(long)]
    backbone: Option<String>,
    /// ct is conventional training [default: cvc, or ct with --mute or --architecture]
    #[arg(long, value_parser = ["ct", "cvc", "reweight", "bias-product", "drift", "learned-mixin", "learned-mixin-h", "confidence-regularization", "qainfomax"])]
    method: Option<String>,
    /// Train and test without this: question, passage, entities, verbs, stop-words, premise, hypothesis or unshared, or several joined by +
    #[arg(long, value_name = "VIEW")]
    mute: Option<View>,
    /// The attacks to evaluate under: all, none, or a list, as for eval [default: all]
    #[arg(long, value_name = "LIST")]
    attacks: Option<String>,
    /// The attacks' seed, which --seed does not change [default: 2020]
    #[arg(long, value_name = "N")]
    attack_seed: Option<u64>,

    /// Also train on attacked copies of the training examples: all, none, or attacks with commas [default: none]
    #[arg(long, value_name = "LIST", help_heading = "Training")]
    augment: Option<String>,
    /// Each epoch, replace this share of the training examples with new counterfactual forms; alone, it means 1 [default: 0]
    #[arg(long, value_name = "SHARE", value_parser = finite, num_args = 0..=1, default_missing_value = "1", help_heading = "Training")]
    counterfactuals: Option<f64>,
    /// The share of the loss that holds a fine-tuned backbone to its own predictions [default: 0]
    #[arg(long, value_name = "SHARE", value_parser = finite, help_heading = "Spans")]
    self_distillation: Option<f64>,
    /// Plant a shortcut: train on the questions whose answer is in the first sentence, and test on the others
    #[arg(
        long,
        num_args = 0,
        default_missing_value = "true",
        help_heading = "Spans"
    )]
    position_split: Option<bool>,
    /// Train on this share of the training examples; valid and test stay whole [default: 1]
    #[arg(long, value_name = "SHARE", value_parser = finite, help_heading = "Training")]
    train_fraction: Option<f64>,
    /// Passes over the data [default: 2, or as many as --max-steps takes]
    #[arg(long, value_name = "N", help_heading = "Training")]
    epochs: Option<u64>,
    /// The most optimiser steps
    #[arg(long, value_name = "N", help_heading = "Training")]
    max_steps: Option<u64>,
    /// Examples in an optimiser step [default: 16]
    #[arg(long, value_name = "N", help_heading = "Training")]
    batch_size: Option<usize>,
    /// Accumulate a batch's gradients over passes of this many tokens [default: 3072; on GPUs, 16384]
    #[arg(long, value_name = "N", help_heading = "Training")]
    micro_batch_tokens: Option<usize>,
    /// The tokens of a sequence; a longer passage is cut, or else read in windows [default: 384; for nodes, 512]
    #[arg(long, value_name = "N", help_heading = "Training")]
    max_length: Option<usize>,
    /// For choices, on puts the question and option before the passage, which suits a backbone trained on spans [default: off, or an exported run's]
    #[arg(long, value_parser = ["on", "off"], help_heading = "Training")]
    question_first: Option<String>,
    /// The peak rate [default by backbone: tiny 2e-4, MiniLM 1e-4, base 3e-5, large 2e-5; bilstm and bidaf 1e-3, qanet 4e-4]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "Training")]
    learning_rate: Option<f64>,
    /// The share of steps that warm up [default: 0.1]
    #[arg(long, value_name = "SHARE", value_parser = finite, help_heading = "Training")]
    warmup: Option<f64>,
    /// AdamW's weight decay [default: 0]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "Training")]
    weight_decay: Option<f64>,
    /// The largest global norm of the gradients; 0 does not clip [default: 1]
    #[arg(long, value_name = "NORM", value_parser = finite, help_heading = "Training")]
    clip_norm: Option<f64>,
    /// The dropout rate [default: the backbone's]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "Training")]
    dropout: Option<f64>,
    /// Decides new weights, batches and dropout [default: 42]
    #[arg(long, value_name = "N", help_heading = "Training")]
    seed: Option<u64>,

    /// What each shortcut branch has muted, as in question,passage [default: question; for spans, entities,verbs; for pairs, unshared]
    #[arg(
        long,
        value_name = "VIEWS",
        value_delimiter = ',',
        help_heading = "CVC"
    )]
    shortcuts: Option<Vec<View>>,
    /// The bottom layers that the branches share [default: five sixths]
    #[arg(long, value_name = "N", help_heading = "CVC")]
    shared_layers: Option<usize>,
    /// First train only the shortcut branches, for this many further epochs [default: 0]
    #[arg(long, value_name = "N", help_heading = "CVC")]
    shortcut_epochs: Option<u64>,
    /// How several shortcuts enter the loss [default: le2]
    #[arg(long, value_parser = ["le", "le1", "le2"], help_heading = "CVC")]
    loss: Option<String>,
    /// log is the authors' code, literal the paper's equation [default: log]
    #[arg(long, value_parser = ["log", "literal"], help_heading = "CVC")]
    fusion: Option<String>,
    /// Where CVC-MV's c comes from; all but full are the paper's ablations [default: full]
    #[arg(long, value_parser = ["full", "constant", "js", "euclidean", "no-distance", "no-probabilities", "features"], help_heading = "CVC")]
    adaptor: Option<String>,
    /// The order in which the c-adaptor reads options [default: sorted; for nodes and pairs, positional]
    #[arg(long, value_parser = ["sorted", "positional"], help_heading = "CVC")]
    adaptor_input: Option<String>,
    /// The c-adaptor's c before fitting; the authors' is 0.5 [default: 1 / the number of options, or of reranked spans]
    #[arg(long, value_name = "C", value_parser = finite, help_heading = "CVC")]
    adaptor_start: Option<f64>,
    /// The most training examples that the c-adaptor is fitted on [default: 2000]
    #[arg(long, value_name = "N", help_heading = "CVC")]
    adaptor_examples: Option<usize>,
    /// The c-adaptor's epochs [default: 3]
    #[arg(long, value_name = "N", help_heading = "CVC")]
    adaptor_epochs: Option<u64>,
    /// The c-adaptor's learning rate [default: --learning-rate]
    #[arg(long, value_name = "RATE", value_parser = finite, help_heading = "CVC")]
    adaptor_learning_rate: Option<f64>,

    /// What to mute, or tfidf, position, overlap, hypothesis-only, cbow, hand, or a file of probabilities [default: question; for spans, tfidf; for pairs, overlap, or with drift hypothesis-only]
    #[arg(long, help_heading = "Debiasing baselines")]
    bias: Option<Bias>,
    /// frozen trains the bias model first; joint makes it CVC's shortcut branches [default: frozen]
    #[arg(long, value_parser = ["frozen", "joint"], help_heading = "Debiasing baselines")]
    bias_training: Option<String>,
    /// Another run's teacher.jsonl, for confidence-regularization [default: one is trained first]
    #[arg(long, value_name = "FILE", help_heading = "Debiasing baselines")]
    teacher: Option<PathBuf>,
    /// The weight of learned-mixin-h's penalty [default: 0.03; for spans, 2]
    #[arg(long, value_name = "WEIGHT", value_parser = finite, help_heading = "Debiasing baselines")]
    entropy_penalty: Option<f64>,

    /// The tokens that neighbouring windows share [default: a third of --max-length]
    #[arg(long, value_name = "N", help_heading = "Spans")]
    overlap: Option<usize>,
    /// The longest answer [default: 30]
    #[arg(long, value_name = "N", help_heading = "Spans")]
    max_answer_tokens: Option<usize>,
    /// What divides English questions; nlprule's data is downloaded [default: built-in]
    #[arg(long, value_parser = ["built-in", "nlprule"], help_heading = "Spans")]
    tagger: Option<String>,

    /// The network; all but hgnn are baselines [default: hgnn]
    #[arg(long, value_parser = ["hgnn", "bilstm", "bidaf", "qanet", "bilstm-tagger", "bert-tagger", "cross-encoder"], help_heading = "Nodes")]
    architecture: Option<String>,
    /// The width of a baseline that is not the backbone [default: bilstm 512, bidaf 200, qanet 256]
    #[arg(long, value_name = "N", help_heading = "Nodes")]
    width: Option<usize>,
    /// on tells such a baseline which words the question has too, which it cannot learn from a small set [default: off, as in the paper]
    #[arg(long, value_parser = ["on", "off"], num_args = 0..=1, default_missing_value = "on", help_heading = "Nodes")]
    word_match: Option<String>,
    /// on scores a tagger's nodes by their words' mean probability, under a tuned threshold [default: off, as in the paper]
    #[arg(long, value_parser = ["on", "off"], num_args = 0..=1, default_missing_value = "on", help_heading = "Nodes")]
    soft_tags: Option<String>,
    /// HGNN's hops; 0 is the encoder alone [default: 4, or a pre-trained backbone's]
    #[arg(long, value_name = "N", help_heading = "Nodes")]
    hops: Option<usize>,
    /// fused joins the kinds of edge in one layer, and pipeline gives each its own [default: fused]
    #[arg(long, value_parser = ["fused", "pipeline"], help_heading = "Nodes")]
    aggregation: Option<String>,
    /// The kinds of edge, with commas [default: all three]
    #[arg(long, value_parser = ["intra", "inter", "global"], value_delimiter = ',', help_heading = "Nodes")]
    edges: Option<Vec<String>>,
    /// off is the paper's layer [default: on]
    #[arg(long, value_parser = ["on", "off"], help_heading = "Nodes")]
    graph_residual: Option<String>,
    /// The graph layers' first weights [default: random]
    #[arg(long, value_parser = ["random", "identity"], help_heading = "Nodes")]
    graph_start: Option<String>,
    /// What a node's marker starts from: the mean of its tokens, or as in the paper its own state [default: mean]
    #[arg(long, value_parser = ["mean", "marker"], help_heading = "Nodes")]
    readout: Option<String>,
}

/// Merges the given flags with a configuration file; the flags take precedence.
pub(crate) fn overrides(file: Option<&Path>, flags: &impl Serialize) -> Result<ConfigOverrides> {
    let of_file = file.map(ConfigOverrides::from_file).transpose()?;
    Ok(of_file.unwrap_or_default().with_all(flags))
}
